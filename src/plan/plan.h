/* A plan: a validated job, reduced to what the engines need. It never changes once made. */
#ifndef VW_PLAN_PLAN_H
#define VW_PLAN_PLAN_H

#include "core/affine.h"
#include "math/boundary.h"
#include "math/position.h"

/* How one axis of the input is sampled. */
typedef struct vw_axis {
    int taps;         /* 1 also where every position is a whole index */
    bool prefiltered; /* the taps are B-spline coefficients */
    vw_window whole;  /* the window that holds the whole axis */
} vw_axis;

struct vw_plan {
    vw_image_info input, output; /* with at least one component and frame */
    vw_axis axis[3];
    vw_affine input_from_output; /* between indices. The reference computes with this */
    vw_position_map map;         /* the same in fixed point */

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
    return plan->axis[0].prefiltered || plan->axis[1].prefiltered || plan->axis[2].prefiltered;
}

/* The taps that make one output value. With one, values are picked and never mixed. */
static inline int vw_plan_taps(const vw_plan *plan)
{
    return plan->axis[0].taps * plan->axis[1].taps * plan->axis[2].taps;
}

/* Whether a device must have double-precision arithmetic to run the plan. */
static inline bool vw_plan_needs_double(const vw_plan *plan)
{
    const bool copies_bits = vw_plan_taps(plan) == 1 && plan->input.type == plan->output.type;
    return plan->real == VW_FLOAT64 ||
           (!copies_bits && (plan->input.type == VW_FLOAT64 || plan->output.type == VW_FLOAT64));
}

#endif
