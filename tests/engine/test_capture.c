/* What a run asks of a GPU's driver, in and out of the capture of a CUDA graph. */
#include "stand_in.h"
#include "support.h"

enum { SIDE = 16 };
static float planes[3][SIDE * SIDE * 2];
static const double turn[6] = {0.9, 0.1, 0.3, -0.1, 0.9, 0.6};

static vw_image plane_on(void *stream, int number, vw_type type, int components)
{
    const vw_grid grid = vw_grid_of_size(2, (int64_t[]){SIDE, SIDE});
    return (vw_image){{.grid = grid, .type = type, .components = components},
                      {VW_MEMORY_CUDA, planes[number], .queue = stream}};
}

static void expect_calls(int launches, int events)
{
    assert_int_equal(stand_in_calls.launches, launches);
    assert_int_equal(stand_in_calls.events, events);
    stand_in_calls.launches = stand_in_calls.events = 0;
}

static void run_three_operations(void *stream)
{
    const vw_image input = plane_on(stream, 0, VW_FLOAT32, 1);
    const vw_image output = plane_on(stream, 1, VW_FLOAT32, 1);
    const vw_image points = plane_on(stream, 2, VW_FLOAT32, 2);
    const vw_resample_options turning = {sizeof turning, .index_matrix = turn};
    const vw_filter_options mean = {sizeof mean, .kind = VW_FILTER_MEAN, .window = {3, 3}};
    assert_ok(vw_resample(&input, &output, &turning, NULL, &error));
    assert_ok(vw_sample(&input, &points, &output, NULL, NULL, &error));
    assert_ok(vw_filter(&input, &output, &mean, NULL, &error));
}

/* This comes first, so that no earlier run has left a workspace. */
static void a_captured_run_is_only_its_launches(void **state)
{
    (void)state;
    run_three_operations(&captured_stream);
    expect_calls(3, 0);
    assert_int_equal(stand_in_calls.others, 0);
}

static void expect_refusal(const vw_image *input, const vw_image *output,
                           vw_resample_options options, bool wait, const char *cause)
{
    const vw_run_options run = {sizeof run, .wait = wait};
    options.struct_size = sizeof options;
    options.index_matrix = turn;
    assert_refused(vw_resample(input, output, &options, &run, &error), VW_EDEVICE, cause);
    expect_calls(0, 0);
    assert_int_equal(stand_in_calls.others, 0);
}

static void a_run_that_cannot_be_captured_says_why_and_queues_nothing(void **state)
{
    (void)state;
    const vw_image input = plane_on(&captured_stream, 0, VW_FLOAT32, 1);
    const vw_image output = plane_on(&captured_stream, 1, VW_FLOAT32, 1);
    const vw_image bytes = plane_on(&captured_stream, 0, VW_UINT8, 1);
    const vw_image elsewhere = plane_on(&plain_stream, 1, VW_FLOAT32, 1);
    const vw_image on_host = {output.info, {.data = planes[1]}};
    const vw_resample_options linear = {0}, cubic = {.interp = {VW_BSPLINE3}};
    expect_refusal(&input, &output, linear, true, "waits for the GPU; use voxwarp.torch");
    expect_refusal(&input, &on_host, linear, false, "copies to or from the host");
    expect_refusal(&input, &elsewhere, linear, false, "different streams");
    expect_refusal(&input, &output, cubic, false, "holds NaN");
    expect_refusal(&bytes, &output, cubic, false, "scratch memory");
    expect_refusal(&input, &output, (vw_resample_options){.precision = VW_TEXTURE}, false,
                   "textures");
    expect_refusal(&input, &output, (vw_resample_options){.interp = {VW_KEYS}, .clip = true}, false,
                   "range of its input");
}

static void only_a_run_that_takes_scratch_memory_has_events(void **state)
{
    (void)state;
    const vw_image bytes = plane_on(&plain_stream, 0, VW_UINT8, 1);
    const vw_image output = plane_on(&plain_stream, 1, VW_FLOAT32, 1);
    const vw_resample_options cubic = {sizeof cubic, .interp = {VW_BSPLINE3}, .index_matrix = turn};
    assert_ok(vw_resample(&bytes, &output, &cubic, NULL, &error));
    expect_calls(2, 1);
    run_three_operations(&plain_stream);
    expect_calls(3, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_captured_run_is_only_its_launches),
        cmocka_unit_test(a_run_that_cannot_be_captured_says_why_and_queues_nothing),
        cmocka_unit_test(only_a_run_that_takes_scratch_memory_has_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
