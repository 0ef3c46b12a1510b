/* What is asked of a GPU depends on the speed that it reports. No voxel is read here. */
#include "ops/ops.h"
#include "run/choose.h"
#include "stand_in.h"
#include "support.h"

#include <voxwarp/batch.h>

#include <string.h>

static const double turn[12] = {0.9, 0.1, 0, 0.3, -0.1, 0.9, 0.1, 0.6, 0, -0.1, 0.9, 0.5};

static vw_image cube_on_gpu(int64_t side, uintptr_t address)
{
    const vw_grid grid = vw_grid_of_size(3, (int64_t[]){side, side, side});
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the stand-in never reads it */
    return (vw_image){{.grid = grid, .type = VW_FLOAT32},
                      {.memory = VW_MEMORY_CUDA, .data = (void *)address}};
}

static int launches_to_turn(int64_t side, vw_interp interp)
{
    const vw_image input = cube_on_gpu(side, 1UL << 40), output = cube_on_gpu(side, 1UL << 41);
    const vw_resample_options options = {sizeof options, .interp = {interp}, .kernel_radius = 5,
                                         .index_matrix = turn};
    stand_in_calls.launches = 0;
    assert_ok(vw_resample(&input, &output, &options, NULL, &error));
    return stand_in_calls.launches;
}

/* A launch may have 1.5e9 taps on this GPU, and these jobs have 1.7e10. */
static void a_long_job_is_cut_into_short_launches(void **state)
{
    (void)state;
    assert_int_equal(launches_to_turn(256, VW_LINEAR), 1);
    assert_in_range(launches_to_turn(256, VW_LANCZOS), 12, 32);

    const int64_t size[5] = {256, 256, 256, 1, 1};
    const vw_tensor image =
        vw_tensor_packed(cube_on_gpu(1, 1UL << 40).buffer.data, VW_FLOAT32, size);
    const vw_tensor values =
        vw_tensor_packed(cube_on_gpu(1, 1UL << 41).buffer.data, VW_FLOAT32, size);
    const vw_mapping mapping = {sizeof mapping, .ndim = 3};
    const vw_resample_options options = {sizeof options, .interp = {VW_LANCZOS}, .kernel_radius = 5,
                                         .index_matrix = turn};
    const vw_batch_run run = {sizeof run, .memory = VW_MEMORY_CUDA};
    stand_in_calls.launches = 0;
    assert_ok(vw_warp_batch(&image, &mapping, &values, &options, &run, &error));
    assert_in_range(stand_in_calls.launches, 12, 32);
}

static void expect_choice(vw_precision precision, int threads, const char *id, const char *note)
{
    const vw_image_info info = cube_on_gpu(512, 0).info;
    const vw_resample_options options = {sizeof options, .interp = {VW_LANCZOS},
                                         .index_matrix = turn, .precision = precision};
    vw_plan *plan;
    assert_ok(vw_plan_resample(&info, &info.grid, 0, &options, &plan, &error));
    const vw_request request = {.device = "auto",
                                .plan = plan,
                                .box = vw_box_of_image(&plan->output),
                                .threads = threads,
                                .repeats = 1000};
    vw_choice choice;
    assert_ok(vw_device_choose(&request, &choice, &error));
    assert_string_equal(choice.backend->id, id);
    assert_non_null(strstr(choice.note, note));
    choice.backend->methods->close(choice.backend);
    vw_plan_free(plan);
}

static void auto_prices_each_gpu_by_its_speed(void **state)
{
    (void)state;
    expect_choice(VW_SINGLE, 32, "cuda:1", "");
    vw_gpu *real;
    if (vw_gpu_start(&vw_opencl_driver, 0, &real, &error) == VW_OK && real->context.info->is_gpu)
        skip();
    expect_choice(VW_DOUBLE, 32, "cpu", "the cpu is faster than discrete");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_job_is_cut_into_short_launches),
        cmocka_unit_test(auto_prices_each_gpu_by_its_speed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
