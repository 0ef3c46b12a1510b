/* A tile as a list of stages. The CPU and the GPUs run the same list, each with its own kernels. */
#ifndef VW_PLAN_STAGES_H
#define VW_PLAN_STAGES_H

#include "math/blur.h"
#include "math/normalize.h"
#include "plan/tile.h"

/* Values in memory, and what stands around them. A stage's source and target hold the same frames
 * and, unless its kind says otherwise, components. */
typedef struct vw_volume {
    vw_view view;
    vw_window window[3];   /* of a target, only the start and size count */
    double border;         /* the constant of VW_CONSTANT */
    uint64_t border_label; /* the same in the view's own type, for votes and exact sums */
    bool is_finite;        /* no value is NaN or infinite, so taps of weight 0 need no guard */
} vw_volume;

/* The kinds are listed by the member of the stage's union that they use. */
typedef enum vw_stage_kind {
    /* `prepare` */
    VW_STAGE_PREFILTER_PLANES, /* the prefilter along x, y or both */
    VW_STAGE_PREFILTER_DEPTH,  /* the prefilter along z */
    VW_STAGE_MASK, /* the valid values or their mask, which may be one for all components */

    /* None: these make positions. */
    VW_STAGE_LOCATE,      /* from the points to indices, and then any scales */
    VW_STAGE_COMPOSE,     /* adds `linear` times the points to the target's vectors */
    VW_STAGE_RECTILINEAR, /* the displacements from the positions to their indices in `axes_table`
                           */

    /* `warp`: these take the field's derivative too. See math/field.h. */
    VW_STAGE_EVALUATE, /* the vectors of an inverted field, or of a spline kernel */
    VW_STAGE_JACOBIAN, /* from the earlier displacement's derivative to this one's, in place */

    /* `end`. Their points are the chain's displacements, or the derivatives of those. */
    VW_STAGE_QUANTITY, /* a vw_field_quantity */
    VW_STAGE_REORIENT, /* in place */

    /* `sample`. The first four take their weights from a basis, and the next five tap by tap. */
    VW_STAGE_NEAREST,   /* one tap, by the map */
    VW_STAGE_SEPARABLE, /* an aligned map */
    VW_STAGE_GATHER,    /* any other map */
    VW_STAGE_POINTS,    /* at points, or under displacements */
    VW_STAGE_CONVOLVE,  /* an aligned map */
    VW_STAGE_PASS,      /* one axis of a convolution: `pass_axis` */
    VW_STAGE_GENERAL,   /* any other positions */
    VW_STAGE_VOTE,
    VW_STAGE_DERIVATIVES, /* after the values come as many components again for each axis */
    VW_STAGE_EXTRAPOLATE, /* gives just the outside voxels the nearest value */
    VW_STAGE_ARGMAX,      /* samples each of the source's components, and labels the highest */

    /* `sample`, on a GPU alone: these sample a field into pairs of floats. */
    VW_STAGE_FIELD,
    VW_STAGE_FIELD_PASS, /* one axis of an aligned map: `pass_axis` */

    /* `texture`, on a GPU alone. */
    VW_STAGE_BIND, /* puts the source into textures */
    VW_STAGE_TEXTURE,

    /* `normalize` */
    VW_STAGE_NORMALIZE, /* combines the source's terms; derivatives follow the target */

    /* `encode`, between the same indices. */
    VW_STAGE_PACK,
    VW_STAGE_PREMULTIPLY,
    VW_STAGE_UNPACK,
    VW_STAGE_UNPREMULTIPLY,

    /* `window` */
    VW_STAGE_GAUSSIAN_FUSED, /* a short Gaussian or box along all axes at once */
    VW_STAGE_MEAN,
    VW_STAGE_RUNNING_SUM, /* a GPU's sums along `pass_axis`, with a component for each part */
    VW_STAGE_SHRINK,

    /* `gradient` */
    VW_STAGE_GRADIENT /* makes several components of each */
} vw_stage_kind;

typedef struct vw_normalization {
    int mode;                     /* VW_NORMALIZE_NOTHING, ... */
    int64_t first[VW_TERM_COUNT]; /* the first component of each term */
    int64_t masks;                /* a mask term's components, without its derivatives */
    int derivative_axes;
    bool one_tap;
    vw_view scales; /* of the derivatives on a rectilinear grid, if it has a type */
} vw_normalization;

/* With missing data, few voxels fall back on linear values, so only those are computed. The two
 * masks that select them lie in the target's volume, at these offsets in components. */
typedef struct vw_fallback {
    int64_t masks; /* the components of each; 0 if the stage is no fallback */
    int64_t to_mask, to_plain_mask;
    double min_weight;
} vw_fallback;

typedef struct vw_stage {
    vw_stage_kind kind;
    vw_type real;
    vw_volume source, target;
    int64_t first_frame; /* of the target, in the whole output */

    /* The source's missing data. The mask applies if it has a type, and has the source's
     * indices. */
    const vw_missing *missing;
    vw_view mask;

    /* The positions. If they are aligned, the source's axes are in the target's order. */
    vw_position_map map;
    vw_view points; /* one for each voxel of the target, if it has a type */
    vw_coordinates coordinates;
    bool displacements; /* the points are displacements, which add to the map's positions */
    bool in_pairs;      /* `linear` is applied in pairs of floats, and not in doubles */
    vw_affine linear;   /* takes displacements or world points to indices */
    vw_view axes_table;
    int fraction[3];       /* VW_FRACTION_AS_IT_IS, ... */
    const vw_tile *warped; /* the tile whose warps must first make the displacements, or NULL */

    /* The taps. An axis whose kernel crops has VW_CONSTANT, but the constant gets no weight. */
    vw_kernel kernel[3];
    int taps[3];
    int pass_axis; /* the stage's axis, where a device takes the axes in turn */

    /* How results are stored. */
    uint64_t outside; /* the bits of an outside voxel */
    double tolerance;
    vw_rounding rounding;
    bool clips;
    vw_limits range;

    union {
        struct {
            int reading;  /* VW_READ_VALUES, ... */
            int order[3]; /* of the B-spline, or 0 along an axis that is left alone */
        } prepare;
        struct {
            bool axis_aligned;
            int label_rule;
            vw_type score_type;
            vw_fallback fallback;
            const struct vw_line_filter *line_filter; /* of a pass on the CPU */
        } sample;
        struct {
            int axes;
            int64_t first; /* each texture holds a few components of one frame */
        } texture;
        vw_normalization normalize;
        struct {
            vw_type voxel_type; /* the input's */
            int channels;       /* the components that go together */
            double least_alpha;
        } encode;
        struct {
            const vw_reduction_plan *reduction; /* NULL for a Gaussian */
            int label_rule;
            bool constant_counts; /* on axes that do not crop, the constant is not missing data */
            bool reads_sums;      /* the source comes from VW_STAGE_RUNNING_SUM */
            bool summed_along_x;  /* the source is complete but for the division */
        } window;
        const vw_gradient_plan *gradient;
        const vw_warp *warp;
        const vw_chain_end *end;
    };
} vw_stage;

enum { VW_MAX_STAGES = 20 };

typedef struct vw_stages {
    vw_stage stage[VW_MAX_STAGES];
    int count;
    int first_with_terms, count_with_terms; /* the stages that make and normalise terms */
    int64_t scratch_bytes;                  /* where the scratch memory in use ends */
    int64_t sampler_bytes;
    vw_plan encoded_plan; /* the stages of an encoded job point to this plan and tile */
    vw_tile encoded_tile;
} vw_stages;

/* Memory for what passes between stages. With a NULL base, planning only measures it. */
typedef struct vw_scratch {
    void *base;
    int64_t offset;
    bool prefilters_in_place; /* VW_STAGE_PREFILTER_DEPTH may write the rows that it reads */
    bool locates_in_passing;  /* plain B-splines need no VW_STAGE_LOCATE before them */
    bool has_pairs;           /* the kernels can find positions in pairs of floats */
} vw_scratch;

/* Takes scratch memory for a box, with planar components and rows padded for vector loads. */
vw_block vw_scratch_take(vw_scratch *scratch, const vw_box *box, vw_type type, int64_t components);

/* `input` holds all that the tile needs, on the device that will run the stages, as does
 * `tile->output`. It may be NULL if the tile reads none. */
void vw_stages_plan(const vw_tile *tile, const vw_block *input, vw_scratch scratch,
                    vw_stages *stages);

/* Whether a back end may find that the tile must be run again as `masked`. */
bool vw_tile_may_need_mask(const vw_tile *tile);

static inline bool vw_stage_is_nearest(const vw_stage *stage)
{
    return stage->taps[0] == 1 && stage->taps[1] == 1 && stage->taps[2] == 1;
}

static inline vw_basis vw_stage_basis(const vw_stage *stage, int axis)
{
    return vw_basis_of(&stage->kernel[axis], stage->kernel[axis].shape);
}

static inline double vw_stage_taps(const vw_stage *stage)
{
    return (double)stage->taps[0] * stage->taps[1] * stage->taps[2];
}

/* Which member of its union a stage uses. */
typedef enum vw_stage_family {
    VW_PREPARES,
    VW_MAKES_POSITIONS,
    VW_EVALUATES_WARP,
    VW_ENDS_CHAIN,
    VW_SAMPLES,
    VW_USES_TEXTURES,
    VW_NORMALIZES,
    VW_ENCODES,
    VW_SUMS_WINDOWS,
    VW_DIFFERENTIATES
} vw_stage_family;

vw_stage_family vw_stage_family_of(const vw_stage *stage);

/* Whether the stage's points are the derivatives of displacements: nine floats, row by row. */
static inline bool vw_stage_takes_derivatives(const vw_stage *stage)
{
    return stage->kind == VW_STAGE_REORIENT ||
           (stage->kind == VW_STAGE_QUANTITY && stage->end->quantity != VW_DISPLACEMENT);
}

/* Whether the stage reads a window of taps for each voxel, in place of a position map. */
static inline bool vw_stage_has_windows(const vw_stage *stage)
{
    return stage->kind == VW_STAGE_GRADIENT || stage->kind == VW_STAGE_MEAN ||
           stage->kind == VW_STAGE_RUNNING_SUM || stage->kind == VW_STAGE_SHRINK;
}

/* Whether the stage interpolates each target component from the same component of the source. */
static inline bool vw_stage_interpolates(const vw_stage *stage)
{
    return vw_stage_family_of(stage) == VW_SAMPLES && stage->kind != VW_STAGE_DERIVATIVES &&
           stage->kind != VW_STAGE_EXTRAPOLATE && stage->kind != VW_STAGE_ARGMAX;
}

/* Whether a stage at points or under displacements computes its weights tap by tap. */
static inline bool vw_stage_is_general(const vw_stage *stage)
{
    return stage->kind == VW_STAGE_GENERAL || stage->kind == VW_STAGE_VOTE ||
           stage->kind == VW_STAGE_DERIVATIVES;
}

enum { VW_TEXTURE_CHANNELS = 4 };

static inline int64_t vw_textures_of_frame(const vw_stage *stage)
{
    return vw_ceil_div(stage->source.view.size[VW_COMPONENT], VW_TEXTURE_CHANNELS);
}

/* The target's voxels and frames, in the whole output. */
vw_box vw_stage_box(const vw_stage *stage);

/* The stage that fills a target with the values at its own indices in the extended source. */
vw_stage vw_stage_of_copy(const vw_volume *source, const vw_volume *target);

/* A stage that describes what a range scan reads. `missing` may be NULL, and `mask` typeless. */
vw_stage vw_stage_of_range_scan(const vw_view *view, vw_type real, const vw_missing *missing,
                                const vw_view *mask);

/* The same stage on a box within vw_stage_box. */
vw_stage vw_stage_crop(const vw_stage *stage, const vw_box *box);

/* Crops a stage with terms to some planes. All slabs keep their terms in the same memory. */
vw_stage vw_stage_slab(const vw_stage *stage, int64_t first, int64_t depth);

/* Leaves in the source of an aligned stage only what some taps along an axis need. */
void vw_stage_narrow_source(vw_stage *stage, int axis, vw_range taps);

/* The same stage of a filter, with only what its windows need left in its source. */
vw_stage vw_stage_narrowed_to_windows(const vw_stage *stage);

/* Splits off a stage that does one axis into scratch memory, and leaves the others as the source
 * has them. `rest` reads on from there. */
vw_stage vw_stage_split_off(vw_stage *rest, int axis, vw_scratch *scratch, vw_type type, int parts);

/* A stage with windows, on one of its source's components. */
vw_stage vw_stage_component(const vw_stage *stage, int64_t component);

/* Gives a stage the positions of a plan that differs from its own in nothing else. */
void vw_stage_take_positions(vw_stage *stage, const vw_plan *plan);

/* The most taps along a source axis that a box of target voxels of that size can reach. */
double vw_stage_reach(const vw_stage *stage, int axis, const int64_t size[3]);

#endif
