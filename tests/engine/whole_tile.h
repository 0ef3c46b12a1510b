/* A job of vw_check as one tile without memory, for planning its stages. */
#ifndef VW_TESTS_WHOLE_TILE_H
#define VW_TESTS_WHOLE_TILE_H

#include "check/job.h"
#include "plan/aux_inputs.h"

/* The tile points at `aux_inputs`, which this fills. */
static inline vw_tile whole_tile(const vw_check_job *job, const vw_plan *plan,
                                 vw_block aux_inputs[VW_AUX_COUNT])
{
    const vw_image_info points = vw_plan_points(plan);
    const vw_box to = vw_box_of_image(&plan->output);
    for (int i = 0; i < VW_AUX_COUNT; i++) {
        const vw_image *aux = vw_plan_aux(plan, i);
        aux_inputs[i] = (vw_block){0};
        if (aux) {
            const vw_box all = vw_box_of_image(&aux->info);
            aux_inputs[i] = vw_block_packed(NULL, &all, &aux->info);
        }
    }
    return (vw_tile){.plan = plan,
                     .points = vw_block_packed(NULL, &to, &points),
                     .output = vw_block_packed(NULL, &to, &plan->output),
                     .aux_inputs = aux_inputs,
                     .need = vw_plan_need(plan, &to),
                     .masked = job->non_finite};
}

#endif
