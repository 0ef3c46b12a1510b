/* What the public API lets a caller ask of a plan. */
#include "plan/plan.h"

#include "core/error.h"
#include "core/view.h"
#include "plan/need.h"

#include <stdlib.h>

void vw_plan_release(vw_plan *plan)
{
    switch (plan->positions.kind) {
    case VW_BY_MATRIX: break;
    case VW_AT_POINTS: vw_image_free(&plan->positions.points.axes_table); break;
    case VW_BY_CHAIN:
        for (int i = 0; i < vw_plan_warp_count(plan); i++)
            vw_field_leave(vw_plan_warp(plan, i)->field);
        free(plan->positions.chain.warps);
        plan->positions.chain = (vw_chain_positions){0};
        break;
    }
    free(plan->frames);
    plan->frames = NULL;
}

vw_status vw_plan_keep(vw_plan *made, vw_plan **plan, vw_error *err)
{
    *plan = malloc(sizeof *made);
    if (!*plan) {
        vw_plan_release(made);
        return vw_fail(err, VW_ENOMEM, "there is no memory for a plan");
    }
    **plan = *made;
    return VW_OK;
}

void vw_plan_free(vw_plan *plan)
{
    if (plan)
        vw_plan_release(plan);
    free(plan);
}

const vw_image_info *vw_plan_output(const vw_plan *plan)
{
    return &plan->output;
}

bool vw_plan_misses_input(const vw_plan *plan)
{
    return plan->misses_input;
}

static bool reaches_outside(const vw_plan *plan)
{
    const vw_box everything = vw_box_of_image(&plan->output);
    bool reaches = plan->misses_input;
    for (int a = 0; a < 3 && !reaches && !plan->extrapolates; a++) {
        const vw_range at = vw_positions_of_box(&plan->positions.map, a, &everything);
        reaches = !vw_is_within(&plan->axis[a].whole, at.first, at.last);
    }
    return reaches;
}

bool vw_plan_uses_fill(const vw_plan *plan)
{
    const bool fills_gaps =
        plan->missing.applies && !plan->missing.has_nodata && vw_is_integer(plan->output.type);
    bool uses = fills_gaps || vw_plan_scatters(plan) || vw_plan_has_constant(plan);
    for (int64_t f = 0; !vw_plan_has_windows(plan) && f < (plan->frames ? plan->input.frames : 1);
         f++)
        uses = uses || reaches_outside(plan->frames ? &plan->frames[f] : plan);
    return uses;
}

vw_status vw_plan_input_boxes(const vw_plan *plan, const vw_box *output, vw_box boxes[VW_MAX_BOXES],
                              int *count, vw_error *err)
{
    if (!plan || !output || !boxes || !count)
        return vw_fail(err, VW_EINVAL, "vw_plan_input_boxes was given NULL");
    const vw_box everything = vw_box_of_image(&plan->output);
    if (!vw_box_contains(&everything, output))
        return vw_fail(err, VW_EINVAL, "the output box is empty or reaches outside the output");
    const vw_need need = vw_plan_need(plan, output);
    vw_unwrapped pieces[VW_MAX_BOXES];
    *count = vw_plan_unwrap(plan, &need.voxels, pieces);
    for (int i = 0; i < *count; i++)
        boxes[i] = pieces[i].in_image;
    return VW_OK;
}
