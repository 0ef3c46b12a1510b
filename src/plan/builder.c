#include "plan/builder.h"

void vw_place_windows(vw_volume *volume, const vw_plan *plan, const vw_box *box)
{
    for (int a = 0; a < 3; a++) {
        volume->window[a] = plan->axis[a].whole;
        volume->window[a].start = box->start[a];
        volume->window[a].size = volume->view.size[a] = box->size[a];
    }
}

vw_volume vw_volume_of_block(const vw_builder *b, const vw_block *block)
{
    vw_volume volume = {
        .view = block->view, .border = b->plan->constant, .border_label = b->plan->constant_label};
    vw_place_windows(&volume, b->plan, &block->box);
    const vw_box *frames = &b->tile->output.box;
    vw_view_narrow(&volume.view, VW_FRAME, frames->start[VW_FRAME] - block->box.start[VW_FRAME],
                   frames->size[VW_FRAME]);
    return volume;
}

vw_volume vw_new_volume(vw_builder *b, vw_scratch *from, const vw_box *box, vw_type type,
                        int64_t components)
{
    const vw_block block = vw_scratch_take(from, box, type, components);
    return vw_volume_of_block(b, &block);
}

vw_stage *vw_add_stage(vw_builder *b, vw_stage_kind kind, const vw_volume *source,
                       const vw_volume *target)
{
    vw_stage *stage = &b->stages->stage[b->stages->count];
    b->stages->count += !b->is_prepared;
    *stage = (vw_stage){.kind = kind,
                        .real = b->plan->real,
                        .source = *source,
                        .target = *target,
                        .outside = b->outside,
                        .rounding = b->plan->rounding,
                        .tolerance = b->tile->tolerance,
                        .range = b->tile->range,
                        .first_frame = b->tile->output.box.start[VW_FRAME]};
    return stage;
}
