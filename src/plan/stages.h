/* A tile as a list of stages. The CPU and the GPUs run the same list, each with its own kernels. */
#ifndef VW_PLAN_STAGES_H
#define VW_PLAN_STAGES_H

#include "plan/tile.h"

/* Values in memory, and what stands around them. A stage's source and target hold the same frames
 * and components. */
typedef struct vw_volume {
    vw_view view;
    vw_window window[3]; /* of a target, only the start and size count */
    double border;       /* the constant of VW_CONSTANT */
} vw_volume;

typedef enum vw_stage_kind {
    VW_STAGE_FILTER_PLANES, /* the prefilter along x, y or both */
    VW_STAGE_FILTER_DEPTH,  /* the prefilter along z */
    VW_STAGE_SAMPLE,
    VW_STAGE_EXTRAPOLATE, /* gives just the outside voxels the nearest value */
    VW_STAGE_PASS,        /* wide, aligned sampling along `pass_axis` alone */
    VW_STAGE_CARRY,       /* adds `index_from_shift` times the points to the target's vectors */
    VW_STAGE_UNMASK       /* vw_masked_result of three samplings, which lie `spacing` bytes apart */
} vw_stage_kind;

typedef struct vw_stage {
    vw_stage_kind kind;
    vw_type real;
    vw_volume source, target;

    /* Filters. */
    int order[3]; /* of the B-spline, or 0 along an axis that is left alone */
    int reading;  /* VW_READ_VALUES, ... */

    /* Sampling. If it is aligned, the source's axes are in the target's order. */
    vw_position_map map;
    vw_view points; /* one for each voxel of the target, if it has a type */
    bool shifts;    /* they go through this matrix, and add to the map's positions */
    vw_affine index_from_shift;
    int taps[3];
    vw_kernel kernel[3];
    bool aligned, wide, votes;
    bool finite;           /* so is every value of the source */
    uint64_t border_label; /* the source's border in its own type, for a vote */
    int pass_axis;

    /* If the shifts have yet to be made, the tile whose warps make them. See warps.h. */
    const vw_tile *warped;
    int64_t first_frame; /* of the target, in the whole output */

    /* Sampling and unmasking. */
    uint64_t outside; /* the bits of an outside voxel */
    vw_rounding rounding;
    double tolerance;
    bool clips;
    vw_limits range;
    int64_t spacing;
} vw_stage;

enum { VW_MAX_STAGES = 9 };

typedef struct vw_stages {
    vw_stage stage[VW_MAX_STAGES];
    int count;
    int64_t scratch_bytes; /* where the scratch memory in use ends */
} vw_stages;

/* Memory for what passes between stages. With a NULL base, planning only measures it. */
typedef struct vw_scratch {
    void *base;
    int64_t offset;
    bool filters_in_place; /* the source and target of VW_STAGE_FILTER_DEPTH may share their rows */
} vw_scratch;

/* Takes scratch memory for a box of values, with each component apart and rows that suit vector
 * loads. */
vw_block vw_scratch_take(vw_scratch *scratch, const vw_box *box, vw_type type, int64_t components);

/* `input` holds all that the tile needs, on the device that will run the stages, as does
 * `tile->output`. It may be NULL if the tile needs nothing. */
void vw_stages_plan(const vw_tile *tile, const vw_block *input, vw_scratch scratch,
                    vw_stages *stages);

/* Whether an unmasked tile must be run again, masked, if its prefilter meets a NaN or infinity. */
bool vw_tile_may_need_mask(const vw_tile *tile);

static inline bool vw_stage_picks(const vw_stage *stage)
{
    return stage->taps[0] == 1 && stage->taps[1] == 1 && stage->taps[2] == 1;
}

static inline double vw_stage_taps(const vw_stage *stage)
{
    return (double)stage->taps[0] * stage->taps[1] * stage->taps[2];
}

/* The target's voxels and frames, in the whole output. */
vw_box vw_stage_box(const vw_stage *stage);

/* The same stage on a part of that. */
vw_stage vw_stage_crop(const vw_stage *stage, const vw_box *box);

/* Gives a stage the positions of a plan that differs from its own in nothing else. */
void vw_stage_take_positions(vw_stage *stage, const vw_plan *plan);

/* The most taps along a source axis that a box of target voxels of that size can reach. */
double vw_stage_reach(const vw_stage *stage, int axis, const int64_t size[3]);

#endif
