/* The stages that take a whole chain's displacements, or their derivatives. */
#include "plan/builder.h"

static void add_end(vw_builder *b, vw_stage_kind kind)
{
    const vw_plan *plan = b->plan;
    const vw_volume output = vw_volume_of_block(b, &b->tile->output);
    vw_stage *stage = vw_add_stage(b, kind, &output, &output);
    vw_stage_take_positions(stage, plan);
    stage->real = plan->output.type;
    stage->in_pairs = b->scratch.has_pairs && vw_plan_uses_pairs(plan);
    stage->warped = vw_plan_warp_count(plan) ? b->tile : NULL;
}

void vw_add_field(vw_builder *b, const vw_block *input)
{
    (void)input;
    add_end(b, VW_STAGE_QUANTITY);
}

void vw_add_reorientation(vw_builder *b)
{
    const vw_chain_end *end = &b->plan->end;
    bool turns = !end->form.is_uniform;
    for (int i = 0; i < 9; i++)
        turns |= end->matrices.output_from_world[i / 3][i % 3] != (i / 3 == i % 3);
    if (turns)
        add_end(b, VW_STAGE_REORIENT);
}
