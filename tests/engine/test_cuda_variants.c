/* Compiles for NVIDIA's and AMD's cards, which takes no GPU, a sample of the variants that vw_check
 * reaches. */
#include "batch_variants.h"
#include "core/error.h"
#include "gpu/compile/nvrtc.h"
#include "gpu_stages.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

enum {
    JOBS = 6000,
    FIELD_JOBS = 600,
    PER_PROGRAM = 4,
    PER_BATCH_PROGRAM = 2,
    MAX_VARIANTS = PER_PROGRAM * VW_PROGRAM_COUNT,
    PASCAL = 61,
    BLACKWELL = 120,
    UNKNOWN_CARD = 999
};

static vw_variant variants[MAX_VARIANTS];
static int variant_count, of_program[VW_PROGRAM_COUNT];
static bool is_for_batches[VW_PROGRAM_COUNT];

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

static void note_batch_variant(void *has_long_indices, const vw_variant *variant)
{
    vw_variant noted = *variant;
    noted.long_indices = *(bool *)has_long_indices;
    is_for_batches[noted.program] = true;
    if (of_program[noted.program] < PER_BATCH_PROGRAM)
        note_variant(&noted);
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
    expand_job(job, plan, note_stage);
    const vw_box from = vw_box_of_image(&plan->input);
    const vw_block input = vw_block_packed(NULL, &from, &plan->input);
    vw_launch launch;
    const vw_stage survey = vw_stage_of_range_scan(
        &input.view, plan->input.type == VW_FLOAT64 ? VW_FLOAT64 : VW_FLOAT32, NULL, &(vw_view){0});
    vw_launch_plan_scan(&survey, &launch);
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

static int collect_variants(void **state)
{
    (void)state;
    for (int i = 0; i < JOBS; i += 7) { /* families have eight jobs, so it misses none */
        vw_check_job job = vw_check_job_make(0, i);
        job.options.precision = i % 2 && job.suits_textures ? VW_TEXTURE : job.options.precision;
        note_variants_of(&job);
        vw_check_job field = vw_check_job_make(VW_FIRST_FIELD_SEED, i);
        if (i < FIELD_JOBS)
            note_variants_of(&field);
        const vw_check_batch batch = vw_check_batch_make(0, i, &(vw_gpu_info){.has_double = true});
        visit_batch_variants(&batch, note_batch_variant, &(bool){i % 2});
    }
    for (int program = 0; program < VW_PROGRAM_COUNT; program++)
        assert_int_equal(of_program[program],
                         is_for_batches[program] ? PER_BATCH_PROGRAM : PER_PROGRAM);
    return 0;
}

/* How many variants of the same program come before one. */
static int rank_of(int index)
{
    int rank = 0;
    for (int i = 0; i < index; i++)
        rank += variants[i].program == variants[index].program;
    return rank;
}

static void expect_machine_code(const vw_variant *variant, int capability)
{
    const vw_binary cubin = compile(variant, capability);
    assert_memory_equal(cubin.data, "\177ELF", 4);
    free(cubin.data);
}

static void every_program_compiles_for_new_cards(void **state)
{
    (void)state;
    const int newest = need_nvrtc(NEWEST_CUDA, HOPPER) >= 1208 ? BLACKWELL : HOPPER;
    for (int i = 0; i < variant_count; i++)
        if (rank_of(i) > 0)
            expect_machine_code(&variants[i], rank_of(i) == 1 ? newest : HOPPER);
    const vw_binary ptx = compile(&variants[0], UNKNOWN_CARD);
    assert_non_null(strstr(ptx.data, ".entry vw_main"));
    free(ptx.data);
}

static void every_program_compiles_for_an_old_card_with_nvrtc_11(void **state)
{
    (void)state;
    assert_int_equal(need_nvrtc(11, PASCAL) / 100, 11);
    for (int i = 0; i < variant_count; i++)
        if (rank_of(i) == 0)
            expect_machine_code(&variants[i], PASCAL);
}

static void an_old_card_gets_a_compiler_that_knows_it(void **state)
{
    (void)state;
    need_nvrtc(11, PASCAL);
    assert_in_range(need_nvrtc(NEWEST_CUDA, PASCAL), 1102, 1299);
    expect_machine_code(&variants[0], PASCAL);
    assert_refused(vw_nvrtc_load(NEWEST_CUDA, 20, &(int){0}, &error), VW_EDEVICE,
                   "too new for a card of compute capability 2.0");
}

/* AMD's drivers compile with Clang too. Without their libraries, built-in functions stay calls. */
static void every_program_compiles_for_amd(void **state)
{
    (void)state;
    /* NOLINTNEXTLINE(cert-env33-c): the command is a constant */
    if (system("clang --version >/dev/null 2>&1") != 0 && !getenv("VOXWARP_TEST_ALL"))
        skip();
    for (int i = 0; i < variant_count; i++) {
        if (rank_of(i) != 1)
            continue;
        char *source = vw_variant_source(&variants[i]);
        /* NOLINTNEXTLINE(cert-env33-c) */
        FILE *clang = popen("clang -x cl -cl-std=CL1.2 -D__OPENCL_VERSION__=120 -w -O2 -nogpulib "
                            "--target=amdgcn-amd-amdhsa -mcpu=gfx1030 -c -o /dev/null -",
                            "w");
        assert_non_null(clang);
        fputs(source, clang);
        free(source);
        assert_int_equal(pclose(clang), 0);
    }
}

static bool compiled_in_floats[VW_PROGRAM_COUNT];

/* Every variant must leave doubles switched off, and one of each program is compiled to see that
 * this leaves none. */
static void refuse_doubles_in(void *compiles, const vw_variant *variant)
{
    char *source = vw_variant_source(variant);
    assert_non_null(strstr(source, "#define VW_HAS_DOUBLE 0\n"));
    free(source);
    if (*(bool *)compiles && !compiled_in_floats[variant->program]) {
        compiled_in_floats[variant->program] = true;
        const vw_binary ptx = compile(variant, UNKNOWN_CARD);
        assert_true(variant->program == VW_PROGRAM_CLEAR || strstr(ptx.data, ".f32"));
        assert_null(strstr(ptx.data, ".f64"));
        free(ptx.data);
    }
}

static vw_status refuse_doubles(void *context, const vw_stage *stage, vw_error *err)
{
    (void)context, (void)err;
    if (stage->kind == VW_STAGE_BIND)
        return VW_OK;
    vw_launch launch;
    vw_launch_plan(stage, VW_BRICK_BYTES, &launch);
    refuse_doubles_in(&(bool){launch.variant.in_pairs}, &launch.variant);
    return VW_OK;
}

static bool has_table(const vw_check_chain *chain)
{
    bool has = false;
    for (int i = 0; i < chain->link_count; i++)
        has |= chain->links[i].is_rectilinear || chain->links[i].has_landmarks;
    return has;
}

static void float32_jobs_have_no_doubles(void **state)
{
    (void)state;
    need_nvrtc(NEWEST_CUDA, HOPPER);
    for (int i = 0; i < JOBS + FIELD_JOBS; i += 7) {
        vw_check_job job =
            i < JOBS ? vw_check_job_make(0, i) : vw_check_job_make(VW_FIRST_FIELD_SEED, i - JOBS);
        if (job.input.type != VW_FLOAT32 || job.type != VW_FLOAT32 ||
            job.operation == VW_CHECK_FILTER || job.coordinates == VW_ON_AXES ||
            has_table(&job.chain))
            continue;
        job.options.precision = VW_SINGLE;
        job.points_type = VW_FLOAT32;
        vw_plan plan;
        assert_ok(vw_check_job_plan(&job, &plan, &error));
        assert_false(vw_plan_needs_double(&plan));
        expand_job(&job, &plan, refuse_doubles);
        vw_check_job_release(&job, &plan);
    }
    static const vw_program of_warps[] = {
        VW_PROGRAM_FIELD,    VW_PROGRAM_FIELD_PASS, VW_PROGRAM_COMPOSE,
        VW_PROGRAM_POINTS,   VW_PROGRAM_GENERAL,    VW_PROGRAM_EVALUATE,
        VW_PROGRAM_JACOBIAN, VW_PROGRAM_QUANTITY,   VW_PROGRAM_REORIENT};
    for (int i = 0; i < VW_COUNT(of_warps); i++)
        assert_true(compiled_in_floats[of_warps[i]]);
}

static void batches_of_narrower_types_have_no_doubles(void **state)
{
    (void)state;
    need_nvrtc(NEWEST_CUDA, HOPPER);
    for (int i = 0; i < JOBS; i += 7) {
        const vw_check_batch job = vw_check_batch_make(0, i, &(vw_gpu_info){.has_double = false});
        visit_batch_variants(&job, refuse_doubles_in, &(bool){true});
    }
    assert_true(compiled_in_floats[VW_PROGRAM_SPLAT]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_program_compiles_for_new_cards),
        cmocka_unit_test(every_program_compiles_for_an_old_card_with_nvrtc_11),
        cmocka_unit_test(an_old_card_gets_a_compiler_that_knows_it),
        cmocka_unit_test(every_program_compiles_for_amd),
        cmocka_unit_test(float32_jobs_have_no_doubles),
        cmocka_unit_test(batches_of_narrower_types_have_no_doubles),
    };
    return cmocka_run_group_tests(tests, collect_variants, NULL);
}
