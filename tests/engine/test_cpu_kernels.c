/* Holds the SIMD path that $VOXWARP_SIMD names to the reference, on few enough jobs of vw_check for
 * a sanitizer or an emulator, but on each of its kernels. It does without cmocka, so that it can be
 * built for another processor. */
#include "check/job.h"
#include "cpu/isa.h"
#include "plan/aux_inputs.h"
#include "plan/warps.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    USUAL_FAMILIES = 57, /* every filter, and every interpolator, aligned and oblique */
    ALL_FAMILIES = 1000, /* of the rest, only those that bring a rare kernel are run */
    RUNS_PER_KERNEL = 2,
    MAX_KERNELS = 256,
    EXIT_SKIPPED = 77
};

static const vw_isa *isa;
static vw_error error;

static struct {
    vw_cpu_kernel kernel;
    int runs;
} tally[MAX_KERNELS];

static void require(vw_status status)
{
    if (status != VW_OK) {
        puts(error.message);
        exit(EXIT_FAILURE);
    }
}

static vw_status note_stage(void *is_rare, const vw_stage *stage, vw_error *err)
{
    if (stage->warped)
        return vw_warped_expand(stage, (vw_scratch){0}, note_stage, is_rare, err);
    const vw_cpu_kernel kernel = vw_isa_kernel(isa, stage);
    int i = 0;
    while (tally[i].runs && tally[i].kernel.run != kernel.run)
        i++;
    tally[i].kernel = kernel;
    *(bool *)is_rare |= ++tally[i].runs <= RUNS_PER_KERNEL;
    return VW_OK;
}

/* Plans the first job of a family, without running it. */
static bool brings_a_rare_kernel(int seed)
{
    vw_check_job job = vw_check_job_make(seed, 0);
    vw_plan plan;
    require(vw_check_job_plan(&job, &plan, &error));
    const vw_image_info points = vw_plan_points(&plan);
    const vw_box from = vw_box_of_image(&plan.input), to = vw_box_of_image(&plan.output);
    const vw_block input = vw_block_packed(NULL, &from, &plan.input);
    vw_block aux_inputs[VW_AUX_COUNT] = {0};
    for (int i = 0; i < VW_AUX_COUNT; i++) {
        const vw_image *aux = vw_plan_aux(&plan, i);
        if (aux) {
            const vw_box all = vw_box_of_image(&aux->info);
            aux_inputs[i] = vw_block_packed(NULL, &all, &aux->info);
        }
    }
    const vw_tile tile = {.plan = &plan,
                          .points = vw_block_packed(NULL, &to, &points),
                          .aux_inputs = aux_inputs,
                          .output = vw_block_packed(NULL, &to, &plan.output),
                          .need = vw_plan_need(&plan, &to),
                          .masked = job.non_finite};
    vw_stages stages;
    vw_stages_plan(&tile, &input, (vw_scratch){0}, &stages);
    bool is_rare = false;
    for (int s = 0; s < stages.count; s++)
        require(note_stage(&is_rare, &stages.stage[s], &error));
    vw_check_job_release(&job, &plan);
    return is_rare;
}

static bool print_mismatch(void *seed, const vw_check_result *result)
{
    if (result->mismatch)
        printf("seed %d: %s: %s\n", *(int *)seed, result->job, result->mismatch);
    return true;
}

int main(void)
{
    if (vw_isa_choose(&isa, &error) != VW_OK) {
        puts(error.message);
        return EXIT_SKIPPED;
    }
    int jobs = 0, failures = 0;
    for (int seed = 0; seed < ALL_FAMILIES; seed++) {
        if (!brings_a_rare_kernel(seed) && seed >= USUAL_FAMILIES)
            continue;
        const vw_check_options options = {
            sizeof options,         "cpu", .seed = seed, .jobs = 1, .report = print_mismatch,
            .report_context = &seed};
        int mismatches;
        require(vw_check(&options, &mismatches, &error));
        failures += mismatches;
        jobs++;
    }
    printf("%s: %d mismatches in %d jobs\n", isa->name, failures, jobs);
    return failures > 0;
}
