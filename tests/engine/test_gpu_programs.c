/* Holds each GPU to the reference, on jobs of vw_check that between them run every program.
 * Compiling takes nearly all the time, so they are the first job of each of many families.
 * With the argument "batches", it runs only the jobs on those. */
#include "batch_variants.h"
#include "core/error.h"
#include "families.h"
#include "gpu/compile/kernel_cache.h"
#include "gpu_stages.h"

#include <stdlib.h>
#include <string.h>

/* The least is one round of the interpolators. */
enum { LEAST_FAMILIES = 28, MOST_FAMILIES = 150, FIELD_FAMILIES = 10 };

static bool only_batches, lacks_double, has_run[VW_PROGRAM_COUNT];
static bool has_seen[VW_PROGRAM_COUNT][32]; /* by the paths of note_path */

/* The linker sends the library's calls of vw_gpu_kernel through here. */
__typeof__(vw_gpu_kernel) __real_vw_gpu_kernel, __wrap_vw_gpu_kernel;

vw_status __wrap_vw_gpu_kernel(vw_gpu *gpu, const vw_variant *variant, void **kernel,
                               double *seconds, vw_error *err)
{
    has_run[variant->program] = true;
    assert_false(lacks_double && vw_variant_has_double(variant));
    return __real_vw_gpu_kernel(gpu, variant, kernel, seconds, err);
}

static int first_idle_program(void)
{
    int program = 0;
    while (program < VW_PROGRAM_COUNT && has_run[program])
        program++;
    return program;
}

static void check_family(const char *device, int seed)
{
    if (family_fails(device, seed))
        fail_msg("voxwarp check --device %s --seed %d --jobs 1", device, seed);
}

static bool brings_a_program;

static vw_status note_program(void *job, const vw_stage *stage, vw_error *err)
{
    (void)job;
    (void)err;
    if (stage->kind == VW_STAGE_BIND)
        return VW_OK;
    vw_launch launch;
    vw_launch_plan(stage, VW_BRICK_BYTES, &launch);
    brings_a_program |= !has_run[launch.variant.program];
    return VW_OK;
}

/* A scan for the range, and a second run with textures, are not among a job's stages. */
static bool is_worth_compiling(int seed)
{
    vw_check_job job = vw_check_job_make(seed, 0);
    vw_plan plan;
    assert_ok(vw_check_job_plan(&job, &plan, &error));
    brings_a_program = (plan.clips && !has_run[VW_PROGRAM_SCAN]) ||
                       (job.suits_textures && !has_run[VW_PROGRAM_TEXTURE]);
    expand_job(&job, &plan, note_program);
    vw_check_job_release(&job, &plan);
    return brings_a_program;
}

/* The ways in which the programs for batches go through their voxels and share memory. */
static void note_path(void *is_new, const vw_variant *variant)
{
    const int path = (variant->cells > 0) | (variant->form.sum_words > 0) << 1 |
                     (variant->sums_matrix || variant->transposes) << 2 |
                     (variant->form.label_rule > 0) << 3 |
                     (variant->source_quads && variant->program == VW_PROGRAM_WARP) << 4;
    *(bool *)is_new |= !has_seen[variant->program][path];
    has_seen[variant->program][path] = true;
}

/* The jobs span a few groups, but are small enough for a simulator. */
static void check_batches(const vw_device_info *device)
{
    enum { FAMILIES = 3000, LEAST_VALUES = 600, MOST_VALUES = 4000 };
    for (int seed = VW_FIRST_BATCH_SEED; seed < VW_FIRST_BATCH_SEED + FAMILIES; seed++) {
        const vw_check_batch job =
            vw_check_batch_make(seed, 0, &(vw_gpu_info){.has_double = device->has_double});
        const int64_t values = vw_tensor_count(&job.tensor[VW_VALUES]);
        bool is_new = false;
        if (vw_check_batch_compiles_quickly(&job) && values >= LEAST_VALUES &&
            values + vw_tensor_count(&job.tensor[VW_IMAGE]) <= MOST_VALUES)
            visit_batch_variants(&job, note_path, &is_new);
        if (is_new)
            check_family(device->id, seed);
    }
}

static void check_every_program(const char *back_end)
{
    vw_device_info device = {.struct_size = sizeof device};
    for (int i = 0; strncmp(device.id, back_end, strlen(back_end)) != 0; i++)
        assert_true(vw_device_describe(i, &device));
    if (*device.absent) {
        if (getenv("VOXWARP_TEST_ALL") && strcmp(back_end, "opencl") == 0)
            fail_msg("%s", device.absent);
        skip();
    }

    memset(has_run, 0, sizeof has_run);
    memset(has_seen, 0, sizeof has_seen);
    check_batches(&device);
    if (only_batches)
        return;
    for (int family = 0; family < FIELD_FAMILIES; family++)
        check_family(device.id, VW_FIRST_FIELD_SEED + family);
    int seed = 0;
    while (seed < LEAST_FAMILIES)
        check_family(device.id, seed++);
    /* Without double precision, vw_check leaves out rectilinear grids and their programs. */
    if (!device.has_double)
        return;
    for (; seed < MOST_FAMILIES; seed++)
        if (is_worth_compiling(seed))
            check_family(device.id, seed);
    if (first_idle_program() < VW_PROGRAM_COUNT)
        fail_msg("no job of vw_check runs program %d", first_idle_program());
}

static void every_program_matches_the_reference_on_cuda(void **state)
{
    (void)state;
    check_every_program("cuda");
}

static void every_program_matches_the_reference_on_opencl(void **state)
{
    (void)state;
    check_every_program("opencl");
}

/* The device's description is changed to deny double precision, and to make it so slow that most
 * jobs are cut into several launches. */
static void jobs_match_the_reference_on_a_weak_gpu(void **state)
{
    (void)state;
    const vw_gpu_list *list;
    if (only_batches || vw_gpu_list_of(&vw_opencl_driver, &list, &error) != VW_OK) {
        skip();
        return;
    }
    vw_gpu_info *weak = (vw_gpu_info *)list->info;
    weak->has_double = false;
    weak->lane_hertz = 1e7;
    lacks_double = true;
    for (int family = 0; family < LEAST_FAMILIES; family += 2)
        check_family("opencl", family);
    for (int family = 0; family < FIELD_FAMILIES; family += 3)
        check_family("opencl", VW_FIRST_FIELD_SEED + family);
    weak->lane_hertz = 1e5;
    memset(has_seen, 0, sizeof has_seen);
    check_batches(&(vw_device_info){.id = "opencl"});

    static int32_t voxels[8 * 8 * 8], turned[8 * 8 * 8];
    const vw_image_info info = {.grid = vw_grid_of_size(3, (int64_t[]){8, 8, 8}), .type = VW_INT32};
    const vw_image input = {info, {.data = voxels}}, output = {info, {.data = turned}};
    const double turn[12] = {0.9, 0.1, 0, 0.3, -0.1, 0.9, 0, 0.6, 0, 0, 1, 0.5};
    vw_resample_options options = {sizeof options, .index_matrix = turn, .values = VW_VALUES_CT};
    const vw_run_options run = {sizeof run, .device = "opencl"};
    assert_ok(vw_resample(&input, &output, &options, &run, &error));
    assert_int_equal(turned[VW_COUNT(turned) - 1], -1000);
    options.values = VW_VALUES_PLAIN;
    assert_refused(vw_resample(&input, &output, &options, &run, &error), VW_EDEVICE,
                   "lacks double precision");
}

int main(int argc, char **argv)
{
    only_batches = argc > 1 && strcmp(argv[1], "batches") == 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_program_matches_the_reference_on_cuda),
        cmocka_unit_test(every_program_matches_the_reference_on_opencl),
        cmocka_unit_test(jobs_match_the_reference_on_a_weak_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
