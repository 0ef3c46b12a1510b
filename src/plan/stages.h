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
    VW_STAGE_UNMASK /* vw_masked_result of three samplings, which lie `spacing` bytes apart */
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
    int taps[3];
    bool aligned;
    bool finite; /* so is every value of the source */

    /* Sampling and unmasking. */
    uint64_t outside; /* the bits of an outside voxel */
    vw_rounding rounding;
    double tolerance;
    int64_t spacing;
} vw_stage;

enum { VW_MAX_STAGES = 8 };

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

/* `input` holds all that the tile needs, on the device that will run the stages, as does
 * `tile->output`. It may be NULL if the tile needs nothing. */
void vw_stages_plan(const vw_tile *tile, const vw_block *input, vw_scratch scratch,
                    vw_stages *stages);

/* Whether an unmasked tile must be run again, masked, if its prefilter meets a NaN or infinity. */
bool vw_tile_may_need_mask(const vw_tile *tile);

static inline bool vw_stage_picks(const vw_stage *stage)
{
    return stage->taps[0] * stage->taps[1] * stage->taps[2] == 1;
}

/* The most taps along a source axis that a box of target voxels of that size can reach. */
double vw_stage_reach(const vw_stage *stage, int axis, const int64_t size[3]);

#endif
