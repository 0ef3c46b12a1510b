/* The one stage of a filter with windows. */
#include "plan/aux_inputs.h"
#include "plan/builder.h"

void vw_end_cropped_axes(vw_stage *stage)
{
    for (int a = 0; a < 3; a++)
        if (stage->kernel[a].crops)
            stage->source.window[a].boundary = VW_CONSTANT;
}

static vw_stage *add_windows(vw_builder *b, vw_stage_kind kind, const vw_block *input)
{
    const vw_plan *plan = b->plan;
    const vw_box *needed = &b->tile->need.voxels;
    const vw_block voxels = plan->missing.applies ? vw_block_crop(input, needed) : *input;
    const vw_volume source = vw_volume_of_block(b, &voxels);
    const vw_volume output = vw_volume_of_block(b, &b->tile->output);
    vw_stage *stage = vw_add_stage(b, kind, &source, &output);
    stage->missing = &plan->missing;
    stage->mask = vw_mask_of_box(plan, b->tile->aux_inputs, needed);
    for (int a = 0; a < 3; a++) {
        stage->taps[a] = plan->axis[a].taps;
        stage->kernel[a] = plan->axis[a].kernel;
    }
    vw_end_cropped_axes(stage);
    return stage;
}

void vw_add_gradient(vw_builder *b, const vw_block *input)
{
    add_windows(b, VW_STAGE_GRADIENT, input)->gradient = &b->plan->gradient;
}

void vw_add_reduction(vw_builder *b, const vw_block *input)
{
    const vw_plan *plan = b->plan;
    vw_stage *stage =
        add_windows(b, plan->kind == VW_OP_MEAN ? VW_STAGE_MEAN : VW_STAGE_SHRINK, input);
    stage->window.reduction = &plan->reduction;
    stage->window.label_rule = plan->label_rule;
    stage->window.constant_counts =
        vw_plan_has_constant(plan) && (!plan->missing.applies || vw_plan_constant_is_valid(plan));
}
