/* A plan's auxiliary inputs: the fields, mask and axis table that it reads beside its input. */
#ifndef VW_PLAN_AUX_INPUTS_H
#define VW_PLAN_AUX_INPUTS_H

#include "plan/tile.h"

/* Auxiliary inputs are numbered with the warps' fields first. */
enum { VW_AUX_MASK = VW_MAX_FIELDS, VW_AUX_AXES, VW_AUX_COUNT };

/* NULL if the plan lacks that auxiliary input. */
const vw_image *vw_plan_aux(const vw_plan *plan, int aux);

/* Whether the plan has that auxiliary input and reads it from a source, a box at a time. */
static inline bool vw_aux_is_streamed(const vw_plan *plan, int aux)
{
    const vw_image *image = vw_plan_aux(plan, aux);
    return image && image->buffer.memory == VW_MEMORY_SOURCE;
}

static inline const char *vw_aux_name(int aux)
{
    return aux == VW_AUX_MASK ? "mask" : aux == VW_AUX_AXES ? "axis table" : "field";
}

static inline vw_part vw_whole_part(const vw_image *image)
{
    return (vw_part){vw_box_of_image(&image->info), image->buffer};
}

/* What a tile needs of an auxiliary input that its plan has. It may be empty. */
vw_box vw_aux_need(const vw_tile *tile, int aux);

/* The mask of a box of the input, repeated over its frames and components as needed. It has no type
 * if there is no mask. */
vw_view vw_mask_of_box(const vw_plan *plan, const vw_block *aux_inputs, const vw_box *box);

#endif
