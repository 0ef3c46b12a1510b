/* Planning a job of vw_check as a GPU would, without one. */
#ifndef VW_TESTS_GPU_STAGES_H
#define VW_TESTS_GPU_STAGES_H

#include "gpu/memory/staging.h"
#include "support.h"
#include "whole_tile.h"

/* Hands `take` each stage that a GPU would launch for a job, with the job as the context. */
static inline void expand_job(vw_check_job *job, const vw_plan *plan, vw_stage_fn take)
{
    vw_block aux_inputs[VW_AUX_COUNT];
    const vw_tile tile = whole_tile(job, plan, aux_inputs);
    const vw_staging staged = vw_staging_of(&(vw_resident){0}, &tile, NULL);
    const vw_tile slab = vw_slab_of(&tile, &staged, 0);
    assert_ok(vw_slab_expand(&slab, &staged, &(vw_footprint){0}, take, job, &error));
}

#endif
