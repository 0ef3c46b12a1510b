/* Planning a job of vw_check as a GPU would, without one. */
#ifndef VW_TESTS_GPU_STAGES_H
#define VW_TESTS_GPU_STAGES_H

#include "check/job.h"
#include "gpu/memory/staging.h"
#include "plan/aux_inputs.h"
#include "support.h"

/* Hands `take` each stage that a GPU would launch for a job, with the job as the context. */
static inline void expand_job(vw_check_job *job, const vw_plan *plan, vw_stage_fn take)
{
    const vw_image_info points = vw_plan_points(plan);
    const vw_box to = vw_box_of_image(&plan->output);
    vw_block aux_inputs[VW_AUX_COUNT] = {0};
    for (int i = 0; i < VW_AUX_COUNT; i++) {
        const vw_image *aux = vw_plan_aux(plan, i);
        if (aux) {
            const vw_box all = vw_box_of_image(&aux->info);
            aux_inputs[i] = vw_block_packed(NULL, &all, &aux->info);
        }
    }
    const vw_tile tile = {.plan = plan,
                          .points = vw_block_packed(NULL, &to, &points),
                          .output = vw_block_packed(NULL, &to, &plan->output),
                          .aux_inputs = aux_inputs,
                          .need = vw_plan_need(plan, &to),
                          .masked = job->non_finite};
    const vw_staging staged = vw_staging_of(&(vw_resident){0}, &tile, NULL);
    const vw_tile slab = vw_slab_of(&tile, &staged, 0);
    assert_ok(vw_slab_expand(&slab, &staged, &(vw_footprint){0}, take, job, &error));
}

#endif
