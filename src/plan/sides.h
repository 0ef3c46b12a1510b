/* A plan's *sides*: what it reads beside its input and points. */
#ifndef VW_PLAN_SIDES_H
#define VW_PLAN_SIDES_H

#include "plan/tile.h"

/* The warps' fields come first. */
enum { VW_SIDE_MASK = VW_MAX_FIELDS, VW_SIDE_AXES, VW_SIDE_COUNT };

/* NULL if the plan has no such side. */
const vw_image *vw_plan_side(const vw_plan *plan, int side);

/* Whether it has one that is read from a source, a box at a time. */
static inline bool vw_side_is_streamed(const vw_plan *plan, int side)
{
    const vw_image *image = vw_plan_side(plan, side);
    return image && image->buffer.memory == VW_MEMORY_SOURCE;
}

static inline const char *vw_side_name(int side)
{
    return side == VW_SIDE_MASK ? "mask" : side == VW_SIDE_AXES ? "axis table" : "field";
}

static inline vw_part vw_whole_part(const vw_image *image)
{
    return (vw_part){vw_box_of_image(&image->info), image->buffer};
}

/* What a tile needs of a side that its plan has. It may be empty. */
vw_box vw_side_need(const vw_tile *tile, int side);

/* The mask of a box of the input, repeated over its frames and components as needed. It has no type
 * if there is no mask. */
vw_view vw_mask_of_box(const vw_plan *plan, const vw_block *sides, const vw_box *box);

#endif
