#include "plan/aux_inputs.h"

const vw_image *vw_plan_aux(const vw_plan *plan, int aux)
{
    if (aux < VW_MAX_FIELDS)
        return aux < vw_plan_warp_count(plan) ? &vw_plan_warp(plan, aux)->field->image : NULL;
    const vw_image *image = aux == VW_AUX_MASK         ? &plan->missing.mask
                            : vw_plan_has_points(plan) ? &plan->positions.points.axes_table
                                                       : NULL;
    return image && image->buffer.data ? image : NULL;
}

static vw_box in_mask(const vw_plan *plan, const vw_box *box)
{
    return plan->missing.mask.info.frames == 1 ? vw_box_of_one_frame(box) : *box;
}

/* math/field.h may take a tap more than the plan that samples the field, and that may have dropped
 * one. An inverse looks as far as its vectors can reach. */
static vw_box need_of_field(const vw_plan *plan, const vw_warp *warp, const vw_box *voxels)
{
    enum { MORE_TAPS = 2 };
    vw_box box = vw_plan_need(&warp->sampling, voxels).voxels;
    if (!vw_box_count(&box) || !(warp->form.inverted || vw_plan_differentiates_chain(plan)))
        return box;
    for (int a = 0; a < 3; a++) {
        const int64_t length = warp->sampling.input.grid.size[a];
        const int64_t margin =
            MORE_TAPS + (int64_t)fmin(ceil((double)warp->matrices.reach[a]), (double)length);
        const int64_t end = vw_min(box.start[a] + box.size[a] + margin, length);
        box.start[a] = vw_max(box.start[a] - margin, 0);
        box.size[a] = end - box.start[a];
    }
    return box;
}

vw_box vw_aux_need(const vw_tile *tile, int aux)
{
    const vw_plan *plan = tile->plan;
    if (!vw_tile_reads_input(tile) && vw_plan_has_input(plan))
        return (vw_box){0};
    if (aux == VW_AUX_MASK)
        return in_mask(plan, &tile->need.voxels);
    if (aux == VW_AUX_AXES || vw_plan_warp(plan, aux)->field->content != VW_HOLDS_VECTORS)
        return vw_box_of_image(&vw_plan_aux(plan, aux)->info);
    const vw_box voxels = vw_box_of_one_frame(&tile->output.box);
    return need_of_field(plan, vw_plan_warp(plan, aux), &voxels);
}

vw_view vw_mask_of_box(const vw_plan *plan, const vw_block *aux_inputs, const vw_box *box)
{
    if (!vw_plan_aux(plan, VW_AUX_MASK))
        return (vw_view){0};
    const vw_box own = in_mask(plan, box);
    vw_view mask = vw_block_crop(&aux_inputs[VW_AUX_MASK], &own).view;
    for (int a = VW_FRAME; a <= VW_COMPONENT; a++)
        mask.stride[a] = mask.size[a] > 1 ? mask.stride[a] : 0;
    return mask;
}
