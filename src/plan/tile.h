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

typedef struct vw_tile {
    const vw_plan *plan;
    vw_input input;  /* covers the need */
    vw_block points; /* if the plan has them: those of the whole output, or more */
    vw_block output;
    vw_need need;
    bool masked;      /* the prefilter has met values that are not finite */
    double tolerance; /* of VW_ROUND_TRUNCATE */
} vw_tile;

/* The same job on a box of the tile's output. */
vw_tile vw_tile_crop(const vw_tile *tile, const vw_box *box);

/* The points of the tile's own output. */
vw_block vw_tile_points(const vw_tile *tile);

/* Whether the input's blocks hold, between them, all of a box that may wrap. */
bool vw_input_covers(const vw_plan *plan, vw_input input, const vw_box *voxels);

/* The one block that holds all that the tile needs, or NULL if it takes several. */
const vw_block *vw_tile_single_block(const vw_tile *tile);

/* Fills a block of host memory, whose box may wrap, from the tile's input in host memory. */
void vw_tile_collect(const vw_tile *tile, const vw_block *to, int threads);

#endif
