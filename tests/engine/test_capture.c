/* What a run asks of a GPU's driver, in and out of the capture of a CUDA graph. The driver here is
 * a stand-in that runs nothing, and counts its calls. */
#include "support.h"

#include "gpu/drivers/driver.h"

#include <stdlib.h>

static struct {
    int launches, events;
    int others; /* calls that allocate, copy or wait, which would spoil a capture as events do */
} calls;

static int captured_stream, plain_stream;

static void list_devices(vw_gpu_list *list)
{
    list->count = 1;
    list->info[0] = (vw_gpu_info){.handle = &calls,
                                  .has_double = true,
                                  .memory = 1 << 30,
                                  .largest_buffer = 1 << 30,
                                  .largest_texture = {{4096, 4096}}};
}

static vw_status find_owner(const vw_buffer *buffer, int64_t low, int64_t high, void **device,
                            void **context, vw_error *err)
{
    (void)buffer, (void)low, (void)high, (void)err;
    *device = &calls;
    *context = NULL;
    return VW_OK;
}

static vw_status open_context(vw_context *context, vw_error *err)
{
    (void)context, (void)err;
    return VW_OK;
}

static vw_status enter(const vw_context *context, vw_error *err)
{
    (void)context, (void)err;
    return VW_OK;
}

static void leave(void)
{
}

static vw_status compile(const vw_context *context, const char *source, int registers,
                         void **kernel, vw_binary *binary, vw_error *err)
{
    (void)context, (void)source, (void)registers, (void)binary, (void)err;
    *kernel = &calls;
    return VW_OK;
}

static vw_status launch(void *queue, const vw_kernel_call *call, vw_error *err)
{
    (void)queue, (void)call, (void)err;
    calls.launches++;
    return VW_OK;
}

static vw_status is_capturing(void *queue, bool *capturing, vw_error *err)
{
    (void)err;
    *capturing = queue == &captured_stream;
    return VW_OK;
}

static vw_status alloc(const vw_context *context, int64_t bytes, void **buffer, vw_error *err)
{
    (void)context, (void)err;
    calls.others++;
    *buffer = calloc(1, (size_t)bytes);
    return VW_OK;
}

static vw_status pin(const vw_context *context, void *queue, int64_t bytes, vw_pinned *pinned,
                     vw_error *err)
{
    (void)queue;
    const vw_status status = alloc(context, bytes, &pinned->handle, err);
    pinned->data = pinned->handle;
    return status;
}

static vw_status upload(void *queue, void *buffer, int64_t offset, const void *from, int64_t bytes,
                        vw_error *err)
{
    (void)queue, (void)buffer, (void)offset, (void)from, (void)bytes, (void)err;
    calls.others++;
    return VW_OK;
}

static vw_status new_queue(const vw_context *context, void **queue, vw_error *err)
{
    (void)context, (void)err;
    calls.others++;
    *queue = &calls;
    return VW_OK;
}

static vw_status synchronize(void *queue, vw_error *err)
{
    (void)queue, (void)err;
    calls.others++;
    return VW_OK;
}

static vw_status record_event(void *queue, void **event, vw_error *err)
{
    (void)err;
    calls.events++;
    *event = queue;
    return VW_OK;
}

static vw_status wait_event(void *queue, void *event, vw_error *err)
{
    (void)queue, (void)event, (void)err;
    calls.events++;
    return VW_OK;
}

const vw_driver __wrap_vw_cuda_driver = {.name = "cuda",
                                         .memory = VW_MEMORY_CUDA,
                                         .list = list_devices,
                                         .find_owner = find_owner,
                                         .open = open_context,
                                         .enter = enter,
                                         .leave = leave,
                                         .compile = compile,
                                         .launch = launch,
                                         .is_capturing = is_capturing,
                                         .alloc = alloc,
                                         .release = free,
                                         .pin = pin,
                                         .upload = upload,
                                         .new_queue = new_queue,
                                         .synchronize = synchronize,
                                         .record_event = record_event,
                                         .wait_event = wait_event};

/* ---- The tests ------------------------------------------------------------------------------- */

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
    assert_int_equal(calls.launches, launches);
    assert_int_equal(calls.events, events);
    calls.launches = calls.events = 0;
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
    assert_int_equal(calls.others, 0);
}

static void expect_refusal(const vw_image *input, const vw_image *output,
                           vw_resample_options options, bool wait, const char *cause)
{
    const vw_run_options run = {sizeof run, .wait = wait};
    options.struct_size = sizeof options;
    options.index_matrix = turn;
    assert_refused(vw_resample(input, output, &options, &run, &error), VW_EDEVICE, cause);
    expect_calls(0, 0);
    assert_int_equal(calls.others, 0);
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
