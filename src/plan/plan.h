/* A plan: a validated job, reduced to what the engines need. It never changes once threads can
 * share it; until then a run may add the bounds of its warps (run/displacement_bounds.h). */
#ifndef VW_PLAN_PLAN_H
#define VW_PLAN_PLAN_H

#include "core/transform.h"
#include "math/field_matrices.h"
#include "math/holds.h"
#include "math/kernel.h"
#include "math/window.h"

/* A row of the table in plan/interpolators.c. Its weights are in math/kernel.h. */
typedef struct vw_interpolator {
    const char *name;
    int shape;         /* its row of VW_EACH_KERNEL */
    unsigned traits;   /* of vw_interp_trait */
    double half_width; /* in voxels. 0 if the radius or the sigma sets it */
    int prefilter;     /* the order of the B-spline whose coefficients it weighs, or 0 */
    bool has_basis;    /* math/basis.h gives all its weights at once, so the fast kernels take it */
    bool smooths;      /* it changes an image even at whole indices */
    bool overshoots;   /* its results can lie beyond the values that they are made of */
    bool averages;     /* on a grid, it becomes the mean over each output voxel */
    /* What its taps beyond the image do under VW_FILL, as in ITK: VW_CLAMP, VW_MIRROR or VW_CROP.
     */
    vw_boundary edge;
} vw_interpolator;

/* NULL if `interp` is no vw_interp. */
const vw_interpolator *vw_interpolator_of(vw_interp interp);

/* The sampled Gaussian of the filter. */
extern const vw_interpolator vw_gaussian_filter;

/* How one axis of the input is sampled. */
typedef struct vw_axis {
    int taps;         /* the most per position; 1 where all positions are whole */
    int prefilter;    /* the order of the B-spline whose coefficients the taps are, or 0 */
    vw_domain domain; /* or 0 */
    double inset;     /* voxels that VW_DOMAIN_CENTERS leaves out at each end */
    bool half_open;   /* VW_DOMAIN_CENTERS leaves out the upper end itself */
    vw_window whole;  /* the window that holds the whole axis */
    const vw_interpolator *interpolator;
    vw_kernel kernel;
    double half_width, rate, parameter; /* `kernel`'s reach (in voxels), rate and parameter */
    double search; /* how far from its position an inverse may look, in voxels */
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
    bool applies, has_nodata; /* a no-data value of NaN does not set `has_nodata` */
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

/* How a mean or a shrinking reduces each window. See math/sum.h. */
typedef struct vw_reduction_plan {
    vw_reduction reduce;
    vw_type voxel_type; /* the input's */
    vw_type sum_type;   /* 0 unless it is a mean */
    int parts;          /* the sums that are kept for each voxel */
    double term_scale;
} vw_reduction_plan;

/* See math/gradient.h. */
typedef struct vw_gradient_plan {
    vw_gradient_stencil stencil;
    int vector_length; /* 0 if only the magnitude is wanted */
    bool magnitude;
    double turn[3][3]; /* from the derivatives along the axes to the vector */
} vw_gradient_plan;

static inline int vw_gradient_length(const vw_gradient_plan *gradient)
{
    return gradient->vector_length + gradient->magnitude;
}

/* What the last stage of a field, or a reorientation, needs of the whole chain T. */
typedef struct vw_chain_end {
    vw_field_quantity quantity;
    vw_affine displacement;            /* T(p) - p of each output index, but for the warps' */
    vw_affine world_from_displacement; /* takes the last warp's displacement to what it adds */
    vw_reorient_form form;
    vw_reorient_matrices matrices; /* a field uses just the `jacobian` */
} vw_chain_end;

typedef enum vw_coordinates { VW_AT_INDICES, VW_IN_WORLD, VW_ON_AXES } vw_coordinates;

/* A list of points, one for each output voxel. */
typedef struct vw_point_positions {
    vw_type type;
    vw_coordinates coordinates;
    vw_affine index_from_point; /* in world space: index = matrix * (point - offset) */
    vw_image axes_table;        /* on axes: see math/axis.h */
    bool is_bounded;            /* their indices are known to lie `within` these limits */
    vw_limits within[3];
} vw_point_positions;

typedef struct vw_warp vw_warp;

/* A chain with fields, which displace each voxel from where the matrix puts it. */
typedef struct vw_chain_positions {
    const vw_warp *displaced_by; /* the last warp, whose displacements are added */
    vw_affine index_from_displacement;
    vw_warp *warps; /* in order. The plan that samples one of them has none of its own */
    int warp_count;
} vw_chain_positions;

/* Where in the input each output voxel lies: by a matrix, plus what its kind adds to that. */
typedef struct vw_positions {
    enum { VW_BY_MATRIX, VW_AT_POINTS, VW_BY_CHAIN } kind;
    vw_affine input_from_output; /* between indices; zero at points. The reference uses this */
    vw_position_map map;         /* the same in fixed point */
    union {
        vw_point_positions points;
        vw_chain_positions chain;
    };
} vw_positions;

/* Each has a row in plan/operations.c. */
typedef enum vw_operation_kind {
    VW_OP_INTERPOLATE,
    VW_OP_VOTE,
    VW_OP_DERIVATIVES, /* the interpolated values, and then their derivatives by the position */
    VW_OP_ARGMAX,
    VW_OP_GAUSSIAN, /* an interpolation at whole indices, with VW_SAMPLED_GAUSSIAN */
    VW_OP_FIELD,    /* a chain's displacements or Jacobian. It has no input */
    VW_OP_GRADIENT, /* this and the next two read windows of taps, and have no positions */
    VW_OP_MEAN,
    VW_OP_SHRINK
} vw_operation_kind;

enum { VW_OP_COUNT = VW_OP_SHRINK + 1 };

struct vw_plan {
    vw_operation_kind kind;
    union {
        vw_type score_type;          /* of an argmax: what scores are rounded to, or 0 */
        vw_gradient_plan gradient;   /* of VW_OP_GRADIENT */
        vw_reduction_plan reduction; /* of VW_OP_MEAN and VW_OP_SHRINK */
    };
    vw_image_info input, output; /* with at least one component and frame */
    vw_axis axis[3];
    vw_positions positions;

    vw_chain_end end;

    /* If frames have their own matrices, a plan for each. They share this one's warps. */
    vw_plan *frames;

    /* A job is axis-aligned if each output axis moves along at most one input axis, and no two
     * along the same. `along` then names those input axes. */
    bool axis_aligned;
    int along[3];
    bool general_kernel; /* no basis serves the job, so each tap's weight is computed */

    /* A kernel is widened by its axis's span, the input voxels that an output voxel covers there,
     * if that is more than `antialias_above`; never if that is 0. */
    double span[3], antialias_above;

    /* What the values are. */
    vw_missing missing;
    bool is_color, has_alpha;
    double least_alpha; /* see math/alpha.h */
    int label_rule;     /* of a vote or a mode: a vw_label_rule, or VW_NEAREST_VALID */

    /* What lies outside the input. */
    bool misses_input, extrapolates;
    double fill, constant;
    uint64_t constant_label; /* the constant's bits in the input's type, for a vote */

    /* The arithmetic. */
    vw_type real; /* VW_FLOAT32 or VW_FLOAT64 */
    vw_rounding rounding;
    bool textured, clips;
    vw_limits input_range; /* to clip to; empty unless the caller gave it */
    double error_bound;    /* the largest error allowed, relative to the largest value */
    double tie_margin;     /* of the reference's votes and thresholds, which vw_check varies */
};

/* The bounds of a warp's displacements in a box of the output. In a list, a region is followed by
 * its `parts`: its two halves, each with its own parts. */
typedef struct vw_region {
    vw_box box;
    vw_limits displacement[3];
    int parts;
} vw_region;

/* One field of a transform. All that is linear in a chain is folded into position maps, which
 * leaves each voxel a small displacement: `from_previous` times the last warp's, plus this field's
 * vector. */
struct vw_warp {
    vw_shared_field *field;
    vw_plan sampling;        /* of the field at each output voxel, as float64 or pairs of floats */
    const vw_warp *previous; /* or NULL. It displaces `sampling`, unless the two are added */
    vw_affine from_previous;
    vw_field_form form; /* these two are for math/field.h */
    vw_field_matrices matrices;
    vw_limits displacement[3]; /* its bounds, which are infinite until `bounded` */
    vw_region *regions;        /* closer bounds, in one run's own copy; see run/regions.h */
    int region_count;
    bool bounded;
};

/* Snaps `input_from_output`, widens the kernels or drops needless taps, and sets the fixed-point
 * map, `axis_aligned`, `along`, `general_kernel`, `misses_input` and `real`. */
vw_status vw_plan_settle_mapping(vw_plan *plan, vw_precision precision, vw_error *err);

/* Does again what depends on the order of the axes, once that has changed. */
vw_status vw_plan_resettle_mapping(vw_plan *plan, vw_error *err);

/* The input voxels along an axis that one output voxel covers, even if it has no neighbour. */
double vw_span_along(const vw_affine *input_from_output, int axis);

/* Frees what a plan owns, but not the plan. */
void vw_plan_release(vw_plan *plan);

/* Moves a plan to memory of its own, for vw_plan_free. After a failure it has been released. */
vw_status vw_plan_keep(vw_plan *made, vw_plan **plan, vw_error *err);

static inline bool vw_plan_has_input(const vw_plan *plan)
{
    return plan->kind != VW_OP_FIELD;
}

static inline bool vw_plan_reorients(const vw_plan *plan)
{
    return plan->end.form.rank != 0;
}

/* Whether the plan needs the derivative of its chain. */
static inline bool vw_plan_differentiates_chain(const vw_plan *plan)
{
    return vw_plan_reorients(plan) || plan->end.quantity != VW_DISPLACEMENT;
}

static inline bool vw_plan_reduces(const vw_plan *plan)
{
    return plan->kind == VW_OP_MEAN || plan->kind == VW_OP_SHRINK;
}

static inline bool vw_plan_has_windows(const vw_plan *plan)
{
    return plan->kind == VW_OP_GRADIENT || vw_plan_reduces(plan);
}

/* The first tap in the window of an output index. */
static inline int64_t vw_plan_window_start(const vw_plan *plan, int axis, int64_t index)
{
    const int taps = plan->axis[axis].taps;
    return plan->kind == VW_OP_SHRINK ? index * taps : vw_window_start(index, taps);
}

static inline bool vw_plan_sums_exactly(const vw_plan *plan)
{
    return vw_plan_reduces(plan) && plan->reduction.sum_type &&
           vw_is_integer(plan->reduction.sum_type);
}

static inline bool vw_plan_has_points(const vw_plan *plan)
{
    return plan->positions.kind == VW_AT_POINTS;
}

/* VW_AT_INDICES also for a plan without points. */
static inline vw_coordinates vw_plan_coordinates(const vw_plan *plan)
{
    return vw_plan_has_points(plan) ? plan->positions.points.coordinates : VW_AT_INDICES;
}

static inline int vw_plan_warp_count(const vw_plan *plan)
{
    return plan->positions.kind == VW_BY_CHAIN ? plan->positions.chain.warp_count : 0;
}

static inline vw_warp *vw_plan_warp(const vw_plan *plan, int number)
{
    return &plan->positions.chain.warps[number];
}

/* The warp whose displacements add to the positions, or NULL. */
static inline const vw_warp *vw_plan_displaced_by(const vw_plan *plan)
{
    return plan->positions.kind == VW_BY_CHAIN ? plan->positions.chain.displaced_by : NULL;
}

/* Whether positions come from a buffer, and not from the map alone. */
static inline bool vw_plan_scatters(const vw_plan *plan)
{
    return plan->positions.kind != VW_BY_MATRIX;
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
static inline bool vw_plan_is_nearest(const vw_plan *plan)
{
    return vw_plan_taps(plan) == 1 && !vw_plan_prefilters(plan) && !plan->missing.applies &&
           plan->kind != VW_OP_DERIVATIVES && plan->kind != VW_OP_ARGMAX;
}

/* Whether each output value is one of the input's, or the fill value. */
static inline bool vw_plan_keeps_values(const vw_plan *plan)
{
    return plan->kind == VW_OP_VOTE || vw_plan_is_nearest(plan) ||
           (vw_plan_reduces(plan) && plan->reduction.reduce != VW_REDUCE_MEAN);
}

/* Whether the plan votes on packed keys. See math/pack.h. */
static inline bool vw_plan_packs(const vw_plan *plan)
{
    return plan->kind == VW_OP_VOTE ? plan->is_color || plan->missing.applies
                                    : plan->is_color && vw_plan_reduces(plan) &&
                                          plan->reduction.reduce == VW_REDUCE_MODE;
}

/* Whether the plan blends colours that are weighted by their alpha. See math/alpha.h. */
static inline bool vw_plan_premultiplies(const vw_plan *plan)
{
    return plan->has_alpha && !vw_plan_keeps_values(plan);
}

/* Whether the plan works on an encoded copy of its input. See plan/encoded.c. */
static inline bool vw_plan_encodes(const vw_plan *plan)
{
    return vw_plan_packs(plan) || vw_plan_premultiplies(plan);
}

static inline bool vw_colours_fit_keys(const vw_image_info *image)
{
    return image->components * (int64_t)vw_type_size(image->type) <= 8;
}

/* The components that are encoded together. */
static inline int64_t vw_plan_channels(const vw_plan *plan)
{
    return plan->is_color ? plan->input.components : 1;
}

/* The ordinary job inside an encoded one, between two images of `type`. */
vw_plan vw_plan_encoded_as(const vw_plan *plan, vw_type type);

static inline bool vw_plan_has_constant(const vw_plan *plan)
{
    return plan->axis[0].whole.boundary == VW_CONSTANT ||
           plan->axis[1].whole.boundary == VW_CONSTANT ||
           plan->axis[2].whole.boundary == VW_CONSTANT;
}

/* Whether the constant is a valid value, and not missing data. */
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
bool vw_plan_needs_double(const vw_plan *plan);

/* Whether its positions need that, whatever its precision and its points' type. */
bool vw_plan_positions_need_double(const vw_plan *plan);

/* Whether a GPU takes the plan's displacements or world points to positions in pairs of floats. See
 * gpu/kernels/positions/pair.h. */
bool vw_plan_uses_pairs(const vw_plan *plan);

/* The type of a view that holds pairs of floats. */
#define VW_FLOAT_PAIR VW_UINT64

/* The image that holds a plan's points. */
static inline vw_image_info vw_plan_points(const vw_plan *plan)
{
    return (vw_image_info){.grid = plan->output.grid,
                           .type = plan->positions.points.type,
                           .components = plan->input.grid.ndim,
                           .frames = 1};
}

#endif
