/* A tile: the piece of a job that a device is handed in one go. */
#ifndef VW_PLAN_TILE_H
#define VW_PLAN_TILE_H

#include "core/view.h"
#include "plan/need.h"

/* Memory that holds a box of an image. */
typedef struct vw_block {
    vw_box box;
    vw_view view;
} vw_block;

static inline vw_block vw_block_crop(const vw_block *block, const vw_box *box)
{
    return (vw_block){*box, vw_view_crop(&block->view, &block->box, box)};
}

static inline vw_block vw_block_packed(void *base, const vw_box *box, const vw_image_info *info)
{
    return (vw_block){*box, vw_view_packed(base, box, info)};
}

/* Disjoint blocks of the input. */
typedef struct vw_input {
    const vw_block *blocks;
    int count;
} vw_input;

/* What a sampler keeps of its input. One tile makes it, and each later one uses it. */
typedef struct vw_sampler_state {
    bool ready;
    bool masked; /* as the tile that made it was */
    vw_limits range;
    void *memory;
    struct vw_gpu *gpu; /* that holds it, or NULL */
    struct vw_textures *textures;
} vw_sampler_state;

typedef struct vw_tile {
    const vw_plan *plan;
    vw_input input;                        /* covers the need */
    vw_block points;                       /* or displacements; they cover at least the output */
    const vw_block *aux_inputs;            /* blocks that cover the tile's need of each */
    const vw_sampler_state *sampler_state; /* a sampler's, or NULL */
    vw_block output;
    vw_need need;
    bool masked; /* the input has non-finite values, or its components lack different voxels */
    /* A tile that ignores the voxels that are missing or not finite is wrong where it reads one.
     * See run/patches.h. */
    enum { VW_MAY_IGNORE_GAPS, VW_IGNORES_GAPS, VW_HEEDS_GAPS } gaps;
    double tolerance; /* of VW_ROUND_TRUNCATE */
    vw_limits range;  /* of the input's values, for clipping */
} vw_tile;

static inline bool vw_tile_reads_input(const vw_tile *tile)
{
    return !tile->need.nothing && !(tile->sampler_state && tile->sampler_state->ready);
}

/* False if the tile is all fill. */
static inline bool vw_tile_is_computed(const vw_tile *tile)
{
    return !tile->need.nothing || !vw_plan_has_input(tile->plan);
}

static inline bool vw_tile_makes_output(const vw_tile *tile)
{
    return !tile->sampler_state || tile->sampler_state->ready;
}

/* Frames with their own matrices are separate jobs, unless they have warps to share. */
static inline bool vw_tile_has_separate_frames(const vw_tile *tile)
{
    return tile->plan->frames && !vw_plan_warp_count(tile->plan);
}

/* The box's voxels in frame 0, which is where points, displacements and fields lie. */
static inline vw_box vw_box_of_one_frame(const vw_box *box)
{
    vw_box first = *box;
    first.start[VW_FRAME] = 0;
    first.size[VW_FRAME] = 1;
    return first;
}

/* The same job on a box of the tile's output. One separate frame gets its own plan. */
vw_tile vw_tile_crop(const vw_tile *tile, const vw_box *box);

/* The points of the tile's own output. */
vw_block vw_tile_points(const vw_tile *tile);

/* Whether the input's blocks hold, between them, all of a box that may wrap. */
bool vw_input_covers(const vw_plan *plan, vw_input input, const vw_box *voxels);

/* Gives the blocks that hold such a box in `memory`, and returns their number. */
int vw_lay_out_input(const vw_plan *plan, const vw_box *box, void *memory,
                     vw_block blocks[VW_MAX_BOXES]);

/* The one block that holds all that the tile needs, or NULL if it takes several. */
const vw_block *vw_tile_single_block(const vw_tile *tile);

/* Fills a block of host memory, whose box may wrap, from the tile's input in host memory. */
void vw_tile_collect(const vw_tile *tile, const vw_block *to, int threads);

#endif
