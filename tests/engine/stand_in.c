#include "stand_in.h"

#include "gpu/drivers/driver.h"

#include <stdio.h>
#include <stdlib.h>

stand_in_tally stand_in_calls;
int captured_stream, plain_stream;

static vw_gpu_info gpu_of_speed(const char *name, double lane_hertz)
{
    vw_gpu_info info = {.is_gpu = true,
                        .has_double = true,
                        .lane_hertz = lane_hertz,
                        .double_ratio = 64,
                        .memory = (int64_t)1 << 36,
                        .largest_buffer = (int64_t)1 << 36,
                        .largest_texture = {{4096, 4096}}};
    snprintf(info.name, sizeof info.name, "%s", name);
    return info;
}

static void list_devices(vw_gpu_list *list)
{
    list->count = 2;
    list->info[0] = gpu_of_speed("integrated", 3.3e11);
    list->info[0].handle = &stand_in_calls;
    list->info[1] = gpu_of_speed("discrete", 1e13);
}

static vw_status find_owner(const vw_buffer *buffer, int64_t low, int64_t high, void **device,
                            void **context, vw_error *err)
{
    (void)buffer, (void)low, (void)high, (void)err;
    *device = &stand_in_calls;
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
    *kernel = &stand_in_calls;
    return VW_OK;
}

static vw_status launch(void *queue, const vw_kernel_call *call, vw_error *err)
{
    (void)queue, (void)call, (void)err;
    stand_in_calls.launches++;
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
    stand_in_calls.others++;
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
    stand_in_calls.others++;
    return VW_OK;
}

static vw_status new_queue(const vw_context *context, void **queue, vw_error *err)
{
    (void)context, (void)err;
    stand_in_calls.others++;
    *queue = &stand_in_calls;
    return VW_OK;
}

static vw_status synchronize(void *queue, vw_error *err)
{
    (void)queue, (void)err;
    stand_in_calls.others++;
    return VW_OK;
}

static vw_status record_event(void *queue, void **event, vw_error *err)
{
    (void)err;
    stand_in_calls.events++;
    *event = queue;
    return VW_OK;
}

static vw_status wait_event(void *queue, void *event, vw_error *err)
{
    (void)queue, (void)event, (void)err;
    stand_in_calls.events++;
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
