/* Compiles for CUDA, which takes no GPU, a sample of the variants that vw_check reaches. */
#include "check/job.h"
#include "gpu/compile/nvrtc.h"
#include "gpu/memory/staging.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

enum { JOBS = 6000, PER_PROGRAM = 4, MAX_VARIANTS = 128, HOPPER = 90, UNKNOWN_CARD = 999 };

static vw_variant variants[MAX_VARIANTS];
static int variant_count, of_program[VW_PROGRAM_COUNT];

static void note_variant(const vw_variant *variant)
{
    for (int i = 0; i < variant_count; i++)
        if (memcmp(&variants[i], variant, sizeof *variant) == 0)
            return;
    if (of_program[variant->program] == PER_PROGRAM)
        return;
    of_program[variant->program]++;
    variants[variant_count++] = *variant;
}

static vw_status note_stage(void *context, const vw_stage *stage, vw_error *err)
{
    (void)err;
    const vw_check_job *job = context;
    if (stage->kind == VW_STAGE_BIND)
        return VW_OK;
    vw_launch launch;
    vw_launch_plan(stage, VW_BRICK_BYTES, &launch);
    launch.variant.long_indices = job->in_parts; /* no job is large enough to ask for it */
    note_variant(&launch.variant);
    return VW_OK;
}

static void note_variants_of(vw_check_job *job)
{
    vw_plan made, *plan = &made;
    assert_ok(vw_check_job_plan(job, plan, &error));
    const vw_image_info points = vw_plan_points(plan);
    const vw_box from = vw_box_of_image(&plan->input), to = vw_box_of_image(&plan->output);
    const vw_block input = vw_block_packed(NULL, &from, &plan->input);
    const vw_block aux_inputs[VW_AUX_COUNT] = {0};
    const vw_tile tile = {.plan = plan,
                          .points = vw_block_packed(NULL, &to, &points),
                          .output = vw_block_packed(NULL, &to, &plan->output),
                          .aux_inputs = aux_inputs,
                          .need = vw_plan_need(plan, &to),
                          .masked = job->non_finite};
    const vw_staging staged = vw_staging_of(&(vw_resident){0}, &tile, NULL);
    const vw_tile slab = vw_slab_of(&tile, &staged, 0);
    assert_ok(vw_slab_expand(&slab, &staged, &(vw_footprint){0}, note_stage, job, &error));
    vw_launch launch;
    const vw_stage survey = vw_stage_of_range_scan(
        &input.view, plan->input.type == VW_FLOAT64 ? VW_FLOAT64 : VW_FLOAT32, NULL, &(vw_view){0});
    vw_launch_plan_range(&survey, &launch);
    note_variant(&launch.variant);
    vw_check_job_release(job, plan);
}

static vw_binary compile(const vw_variant *variant, int capability)
{
    char *source = vw_variant_source(variant);
    vw_binary binary;
    assert_ok(vw_nvrtc_compile(source, capability, &binary, &error));
    free(source);
    return binary;
}

static void every_program_compiles_in_many_variants(void **state)
{
    (void)state;
    need_nvrtc();
    for (int i = 0; i < JOBS; i += 7) { /* families have eight jobs, so it misses none */
        vw_check_job job = vw_check_job_make(0, i);
        job.options.precision = i % 2 && job.suits_textures ? VW_TEXTURE : job.options.precision;
        note_variants_of(&job);
    }

    for (int i = 0; i < variant_count; i++) {
        const vw_binary cubin = compile(&variants[i], HOPPER);
        assert_memory_equal(cubin.data, "\177ELF", 4);
        free(cubin.data);
    }
    for (int program = 0; program < VW_PROGRAM_COUNT; program++)
        assert_int_equal(of_program[program], PER_PROGRAM);

    const vw_binary ptx = compile(&variants[0], UNKNOWN_CARD);
    assert_non_null(strstr(ptx.data, ".entry vw_main"));
    free(ptx.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_program_compiles_in_many_variants)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
