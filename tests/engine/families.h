/* Picking families of vw_check's jobs by the stages that they run. A seed names a family. */
#ifndef VW_TESTS_FAMILIES_H
#define VW_TESTS_FAMILIES_H

#include "check/batch/job.h"
#include "plan/warps.h"
#include "whole_tile.h"

#include <stdio.h>
#include <stdlib.h>

typedef vw_status (*stage_visitor)(void *context, const vw_stage *stage, vw_error *err);

static vw_error family_error;

static inline void require(vw_status status)
{
    if (status != VW_OK) {
        puts(family_error.message);
        exit(EXIT_FAILURE);
    }
}

/* Plans the first job of a family without running it, and visits each of its stages. */
static inline void visit_stages(int seed, stage_visitor visit, void *context)
{
    vw_check_job job = vw_check_job_make(seed, 0);
    vw_plan plan;
    require(vw_check_job_plan(&job, &plan, &family_error));
    const vw_box from = vw_box_of_image(&plan.input);
    const vw_block input = vw_block_packed(NULL, &from, &plan.input);
    vw_block aux_inputs[VW_AUX_COUNT];
    const vw_tile tile = whole_tile(&job, &plan, aux_inputs);
    vw_stages stages;
    vw_stages_plan(&tile, &input, (vw_scratch){0}, &stages);
    for (const vw_stage *stage = stages.stage; stage < stages.stage + stages.count; stage++)
        require(stage->warped
                    ? vw_warped_expand(stage, (vw_scratch){0}, visit, context, &family_error)
                    : visit(context, stage, &family_error));
    vw_check_job_release(&job, &plan);
}

static inline bool print_mismatch(void *seed, const vw_check_result *result)
{
    if (result->mismatch)
        printf("seed %d: %s: %s\n", *(int *)seed, result->job, result->mismatch);
    return true;
}

/* Checks the first job of a family, and returns whether it differs from the reference. */
static inline bool family_fails(const char *device, int seed)
{
    const vw_check_options options = {
        sizeof options,         device, .seed = seed, .jobs = 1, .report = print_mismatch,
        .report_context = &seed};
    int mismatches;
    require(vw_check(&options, &mismatches, &family_error));
    return mismatches;
}

#endif
