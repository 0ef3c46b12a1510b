/* A plan: a validated job, reduced to what the engines need. It never changes once made. */
#ifndef VW_PLAN_PLAN_H
#define VW_PLAN_PLAN_H

#include "core/affine.h"
#include "math/boundary.h"
#include "math/position.h"

/* How one axis of the input is sampled. */
typedef struct vw_axis {
    int taps;         /* 1 also where every position is a whole index */
    int prefilter;    /* the order of the B-spline whose coefficients the taps are, or 0 */
    vw_domain domain; /* or 0 */
    vw_window whole;  /* the window that holds the whole axis */
} vw_axis;

struct vw_plan {
    vw_image_info input, output; /* with at least one component and frame */
    vw_axis axis[3];
    vw_affine input_from_output; /* between indices. The reference computes with this */
    vw_position_map map;         /* the same in fixed point */

    /* Of the points that the positions come from instead, with a map of zeros; or 0. */
    vw_type points_type;

    /* If each output axis moves along one input axis at most, and no two along the same, the job is
     * aligned and `along` names those axes. */
    bool aligned;
    int along[3];

    bool misses_input;
    vw_type real;       /* of the arithmetic: VW_FLOAT32 or VW_FLOAT64 */
    double error_bound; /* the precision's promise */
    vw_rounding rounding;
    double fill;
};

static inline bool vw_plan_prefilters(const vw_plan *plan)
{
    return plan->axis[0].prefilter || plan->axis[1].prefilter || plan->axis[2].prefilter;
}

/* The taps that make one output value. */
static inline int vw_plan_taps(const vw_plan *plan)
{
    return plan->axis[0].taps * plan->axis[1].taps * plan->axis[2].taps;
}

/* Whether each output value is one of the input's, or the fill value. */
static inline bool vw_plan_picks(const vw_plan *plan)
{
    return vw_plan_taps(plan) == 1 && !vw_plan_prefilters(plan);
}

/* Whether a device must have double-precision arithmetic to run the plan. */
static inline bool vw_plan_needs_double(const vw_plan *plan)
{
    const bool copies_bits = vw_plan_picks(plan) && plan->input.type == plan->output.type;
    return plan->real == VW_FLOAT64 || plan->points_type == VW_FLOAT64 ||
           (!copies_bits && (plan->input.type == VW_FLOAT64 || plan->output.type == VW_FLOAT64));
}

/* The image that holds a plan's points. */
static inline vw_image_info vw_plan_points(const vw_plan *plan)
{
    return (vw_image_info){.grid = plan->output.grid,
                           .type = plan->points_type,
                           .components = plan->input.grid.ndim,
                           .frames = 1};
}

#endif
