/* A plan: a validated job, reduced to what the engines need. Once threads can share it, it
 * never changes; until then a run may still add the bounds of its warps (run/bounds.h). */
#ifndef VW_PLAN_PLAN_H
#define VW_PLAN_PLAN_H

#include "core/transform.h"
#include "math/holds.h"
#include "math/kernel.h"
#include "math/window.h"
#include "plan/interpolators.h"

/* How one axis of the input is sampled. */
typedef struct vw_axis {
    int taps;         /* at most. 1 also where every position is a whole index */
    int prefilter;    /* the order of the B-spline whose coefficients the taps are, or 0 */
    vw_domain domain; /* or 0 */
    double inset;     /* voxels that VW_DOMAIN_CENTERS leaves out at each end */
    bool half_open;   /* and whether it leaves out the upper end itself */
    vw_window whole;  /* the window that holds the whole axis */
    const vw_interpolator *interpolator;
    vw_kernel kernel;
    double half_width, rate, parameter; /* the kernel's `reach` in voxels, and its two numbers */
    bool widened;
    bool follows_itk; /* its boundary was VW_FILL */
    bool blends;      /* its positions fall between voxels, as far as the plan can tell */
} vw_axis;

/* The least and greatest of some values. Empty if least > greatest. */
typedef struct vw_limits {
    double least, greatest;
} vw_limits;

static inline vw_limits vw_limits_joined(vw_limits a, vw_limits b)
{
    return (vw_limits){fmin(a.least, b.least), fmax(a.greatest, b.greatest)};
}

typedef struct vw_missing {
    bool applies, has_nodata; /* NaN needs no test of its own, and does not count */
    bool keeps_nodata; /* a missing output is `nodata` and not NaN, though its type is a float */
    double nodata, min_weight;
    uint64_t nodata_bits; /* in the input's type */
    uint64_t result;      /* the bits of a missing output */
    vw_image mask;        /* completed, or all zero */
} vw_missing;

static inline void vw_missing_end_as_nan(vw_missing *missing, vw_type float_type)
{
    missing->keeps_nodata = false;
    missing->result = vw_encode(NAN, float_type, VW_ROUND_NEAREST, 0);
}

/* What a filter does beyond its axes' taps. The Gaussian is a resampling with VW_SAMPLED_GAUSSIAN.
 * The others have *windows* of those taps, and no positions. */
typedef struct vw_filtering {
    vw_filter_kind kind; /* or 0 */
    vw_reduction reduce;
    vw_type voxel_type; /* the input's */

    /* Of a mean. See math/sum.h. */
    vw_type sum_type;
    int parts;
    double term_scale;

    /* Of a gradient. See math/gradient.h. */
    vw_gradient_stencil stencil;
    int vector_length; /* 0 if only the magnitude is wanted */
    bool magnitude;
    double turn[3][3];
} vw_filtering;

static inline int vw_gradient_length(const vw_filtering *filter)
{
    return filter->vector_length + filter->magnitude;
}

typedef enum vw_coordinates { VW_AT_INDICES, VW_IN_WORLD, VW_ON_AXES } vw_coordinates;

typedef struct vw_warp vw_warp;

struct vw_plan {
    vw_image_info input, output; /* with at least one component and frame */
    vw_axis axis[3];
    vw_affine input_from_output; /* between indices. The reference computes with this */
    vw_position_map map;         /* the same in fixed point */

    /* Of the points that the positions come from instead, with a map of zeros; or 0. */
    vw_type points_type;
    vw_coordinates coordinates;
    vw_affine index_from_point; /* in world space: index = matrix * (point - offset) */
    vw_image axes_table;        /* on axes: see math/axis.h */
    vw_limits points_within[3]; /* their indices, if `bounds_points` */
    bool bounds_points;
    bool gradient; /* then it is wide, and the output has more components */

    /* If a warp's shifts add to the positions: that warp, and the matrix that takes them there. */
    const vw_warp *shifted_by;
    vw_affine index_from_shift;

    vw_warp *warps; /* the transform's fields, in order */
    int warp_count;

    /* If frames have their own matrices, a plan for each. They share this one's warps. */
    vw_plan *frames;

    /* If each output axis moves along one input axis at most, and no two along the same, the job is
     * aligned and `along` names those axes. */
    bool aligned;
    int along[3];

    bool wide;      /* it takes the axes' kernels, since it is more than plain B-splines */
    bool votes;     /* then it is wide too */
    int label_rule; /* a vw_label_rule, or VW_NEAREST_VALID */
    /* A kernel is widened by its axis's span, the input voxels that an output voxel covers there,
     * if that is more than `antialias_above`; never if that is 0. */
    double span[3], antialias_above;
    double least_alpha; /* see math/alpha.h */
    bool is_color, has_alpha;
    bool extrapolates, textured;
    bool argmax;
    vw_type score_type;
    vw_filtering filter;
    vw_missing missing;
    vw_limits input_range; /* to clip to; empty unless the caller gave it */
    bool clips;

    bool misses_input;
    vw_type real;       /* of the arithmetic: VW_FLOAT32 or VW_FLOAT64 */
    double error_bound; /* the precision's promise */
    double tie_margin;  /* of the reference's votes and thresholds, which vw_check varies */
    vw_rounding rounding;
    double fill, constant;
    uint64_t constant_label; /* the constant's bits in the input's type, for a vote */
};

/* One field of a transform. All that is linear in a chain is folded into position maps, which
 * leaves a small *shift* of each voxel: `carried` times the last warp's shift, plus this field's
 * vector. */
struct vw_warp {
    vw_shared_field *field;
    vw_plan sampling; /* of the field at each output voxel, as float64 */
    vw_affine carried;
    vw_limits shift[3]; /* what it lies within; endless until `bounded` */
    bool bounded;
};

/* Frees what a plan owns, but not the plan. */
void vw_plan_release(vw_plan *plan);

/* Moves a plan to memory of its own, for vw_plan_free. After a failure it has been released. */
vw_status vw_plan_keep(vw_plan *made, vw_plan **plan, vw_error *err);

static inline bool vw_plan_has_windows(const vw_plan *plan)
{
    return plan->filter.kind && plan->filter.kind != VW_FILTER_GAUSSIAN;
}

/* The first tap in the window of an output index. */
static inline int64_t vw_plan_window_start(const vw_plan *plan, int axis, int64_t index)
{
    const int taps = plan->axis[axis].taps;
    return plan->filter.kind == VW_FILTER_SHRINK ? index * taps : vw_window_start(index, taps);
}

static inline bool vw_plan_sums_exactly(const vw_plan *plan)
{
    return plan->filter.sum_type && vw_is_integer(plan->filter.sum_type);
}

/* Whether positions come from a buffer, and not from the map alone. */
static inline bool vw_plan_scatters(const vw_plan *plan)
{
    return plan->points_type || plan->shifted_by;
}

static inline bool vw_plan_prefilters(const vw_plan *plan)
{
    return plan->axis[0].prefilter || plan->axis[1].prefilter || plan->axis[2].prefilter;
}

/* The taps that make one output value. */
static inline double vw_plan_taps(const vw_plan *plan)
{
    return (double)plan->axis[0].taps * plan->axis[1].taps * plan->axis[2].taps;
}

/* Whether each output value is copied from one voxel, or is the fill value. */
static inline bool vw_plan_picks(const vw_plan *plan)
{
    return vw_plan_taps(plan) == 1 && !vw_plan_prefilters(plan) && !plan->missing.applies &&
           !plan->gradient && !plan->argmax;
}

/* Whether each output value is one of the input's, or the fill value. */
static inline bool vw_plan_keeps_values(const vw_plan *plan)
{
    return plan->votes || vw_plan_picks(plan) || plan->filter.reduce != VW_REDUCE_MEAN;
}

/* Whether it votes on packed keys. See math/pack.h. */
static inline bool vw_plan_packs(const vw_plan *plan)
{
    return plan->votes ? plan->is_color || plan->missing.applies
                       : plan->is_color && plan->filter.reduce == VW_REDUCE_MODE;
}

/* Whether it blends colours that are weighted by their alpha. See math/alpha.h. */
static inline bool vw_plan_premultiplies(const vw_plan *plan)
{
    return plan->has_alpha && !vw_plan_keeps_values(plan);
}

/* Whether it works on its input in one of those two forms. See encoded.h. */
static inline bool vw_plan_encodes(const vw_plan *plan)
{
    return vw_plan_packs(plan) || vw_plan_premultiplies(plan);
}

static inline bool vw_plan_has_constant(const vw_plan *plan)
{
    return plan->axis[0].whole.boundary == VW_CONSTANT ||
           plan->axis[1].whole.boundary == VW_CONSTANT ||
           plan->axis[2].whole.boundary == VW_CONSTANT;
}

/* Whether the constant is other than missing data. */
static inline bool vw_plan_constant_is_valid(const vw_plan *plan)
{
    return isfinite(plan->constant) &&
           !(plan->missing.has_nodata && plan->constant == plan->missing.nodata);
}

/* Whether what lies beyond an axis is missing data, and so not the fill value. */
static inline bool vw_plan_ends_in_missing(const vw_plan *plan, int axis)
{
    return plan->missing.applies && plan->axis[axis].whole.boundary == VW_CONSTANT &&
           !vw_plan_constant_is_valid(plan);
}

/* Whether a device must have double-precision arithmetic to run the plan. */
static inline bool vw_plan_needs_double(const vw_plan *plan)
{
    const bool copies_bits =
        vw_plan_keeps_values(plan) && !vw_plan_packs(plan) && plan->input.type == plan->output.type;
    return plan->real == VW_FLOAT64 || plan->points_type == VW_FLOAT64 || plan->shifted_by ||
           plan->coordinates != VW_AT_INDICES || plan->missing.mask.info.type == VW_FLOAT64 ||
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
