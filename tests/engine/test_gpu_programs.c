/* Holds each GPU to the reference, on jobs of vw_check that between them run every program.
 * Compiling takes nearly all the time, so they are the first job of each of many families. */
#include "gpu/compile/kernel_cache.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

/* The least is one round of the interpolators. */
enum { LEAST_FAMILIES = 28, MOST_FAMILIES = 150 };

static bool has_run[VW_PROGRAM_COUNT];

/* The linker sends the library's calls of vw_gpu_kernel through here. */
__typeof__(vw_gpu_kernel) __real_vw_gpu_kernel, __wrap_vw_gpu_kernel;

vw_status __wrap_vw_gpu_kernel(vw_gpu *gpu, const vw_variant *variant, void **kernel,
                               double *seconds, vw_error *err)
{
    has_run[variant->program] = true;
    return __real_vw_gpu_kernel(gpu, variant, kernel, seconds, err);
}

static int first_idle_program(void)
{
    int program = 0;
    while (program < VW_PROGRAM_COUNT && has_run[program])
        program++;
    return program;
}

static bool print_mismatch(void *context, const vw_check_result *result)
{
    (void)context;
    if (result->mismatch)
        print_error("%s: %s\n", result->job, result->mismatch);
    return true;
}

/* A seed names the family that a check starts with. */
static void check_family(const char *device, int seed)
{
    const vw_check_options options = {sizeof options, device, .seed = seed, .jobs = 1,
                                      .report = print_mismatch};
    int mismatches;
    assert_ok(vw_check(&options, &mismatches, &error));
    if (mismatches)
        fail_msg("voxwarp check --device %s --seed %d --jobs 1", device, seed);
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
    int seed = 0;
    while (seed < LEAST_FAMILIES)
        check_family(device.id, seed++);
    /* Without double precision, vw_check leaves out rectilinear grids and their programs. */
    if (!device.has_double)
        return;
    while (first_idle_program() < VW_PROGRAM_COUNT) {
        if (seed == MOST_FAMILIES)
            fail_msg("no job of vw_check runs program %d", first_idle_program());
        check_family(device.id, seed++);
    }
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_program_matches_the_reference_on_cuda),
        cmocka_unit_test(every_program_matches_the_reference_on_opencl),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
