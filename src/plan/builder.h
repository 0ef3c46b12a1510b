/* Listing a tile's stages: first those that prepare its input, then those that sample that. */
#ifndef VW_PLAN_BUILDER_H
#define VW_PLAN_BUILDER_H

#include "plan/operations.h"
#include "plan/stages.h"

typedef struct vw_builder {
    const vw_tile *tile;
    const vw_plan *plan;
    vw_scratch scratch, sampler_state; /* each one's offset is where its free memory starts */
    bool is_prepared; /* a sampler has run the stages now being added, so they are dropped */
    vw_stages *stages;
    uint64_t outside; /* the bits of an outside voxel of the tile's output */
} vw_builder;

/* The volumes to sample, indexed by VW_TERM_VALUES, ... Those that the mode omits have no type. */
typedef struct vw_prepared {
    int mode; /* VW_NORMALIZE_NOTHING, ... */
    vw_volume term[VW_TERM_COUNT];
    vw_volume voxels; /* the input, if extrapolation needs it */
    vw_volume axes_table;
} vw_prepared;

vw_prepared vw_add_preparation(vw_builder *b, const vw_block *input);

/* The stages of each operation, for plan/operations.c. */
void vw_add_sampling(vw_builder *b, const vw_block *input);
void vw_add_gradient(vw_builder *b, const vw_block *input);
void vw_add_reduction(vw_builder *b, const vw_block *input);
void vw_add_field(vw_builder *b, const vw_block *input);

/* Adds the stage that turns the finished output's vectors or tensors. */
void vw_add_reorientation(vw_builder *b);

/* Adds any operation's stages, between those that encode its input and decode its result. */
void vw_add_encoded_job(vw_builder *b, const vw_block *input);

/* The tile's frames of a block, with the plan's boundaries around it. */
vw_volume vw_volume_of_block(const vw_builder *b, const vw_block *block);
void vw_place_windows(vw_volume *volume, const vw_plan *plan, const vw_box *box);

/* Takes memory for a box of values from `b->scratch` or `b->sampler_state`. */
vw_volume vw_new_volume(vw_builder *b, vw_scratch *from, const vw_box *box, vw_type type,
                        int64_t components);

vw_stage *vw_add_stage(vw_builder *b, vw_stage_kind kind, const vw_volume *source,
                       const vw_volume *target);

#endif
