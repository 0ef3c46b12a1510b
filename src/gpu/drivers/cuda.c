/* CUDA, through the driver's library. It works in each device's primary context, as the CUDA
 * runtime and the frameworks on top of it do. */
#include "core/error.h"
#include "core/symbols.h"
#include "gpu/compile/nvrtc.h"
#include "gpu/drivers/cuda_api.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    VW_CUDA_FUNCTIONS(VW_DECLARE_SYMBOL)
} api;

/* What a vw_gpu_info's handle points to. */
static struct card {
    int device, capability;
} cards[VW_MAX_GPUS];

static vw_status checked(int result, const char *doing, vw_error *err)
{
    if (result == 0)
        return VW_OK;
    const char *text = NULL;
    api.cuGetErrorString(result, &text);
    return vw_fail(err, result == CUDA_ERROR_OUT_OF_MEMORY ? VW_ENOMEM : VW_EDEVICE,
                   "CUDA failed to %s: %s", doing, text ? text : "unknown error");
}

static int attribute(const struct card *card, int which)
{
    int value = 0;
    api.cuDeviceGetAttribute(&value, which, card->device);
    return value;
}

static vw_status describe_card(int ordinal, vw_gpu_info *info, vw_error *err)
{
    enum { LANES = 128 }; /* of a multiprocessor. Volta's and Turing's have half as many */
    struct card *card = &cards[ordinal];
    size_t memory = 0;
    VW_TRY(checked(api.cuDeviceGet(&card->device, ordinal), "find a device", err));
    api.cuDeviceTotalMem_v2(&memory, card->device);
    card->capability = 10 * attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                       attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    *info = (vw_gpu_info){
        .handle = card,
        .is_gpu = true,
        .has_double = true,
        .has_shuffles = true,
        .lane_hertz = 1e3 * attribute(card, CU_DEVICE_ATTRIBUTE_CLOCK_RATE) * LANES *
                      attribute(card, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .double_ratio = attribute(card, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
        .memory = (int64_t)memory,
        .largest_buffer = (int64_t)memory,
        .shared_bytes = attribute(card, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)};
    for (int axes = 2; axes <= 3; axes++) {
        const int width = axes == 2 ? CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH
                                    : CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH;
        for (int a = 0; a < axes; a++)
            info->largest_texture[axes - 2][a] = attribute(card, width + a);
    }
    return checked(api.cuDeviceGetName(info->name, sizeof info->name, card->device),
                   "name a device", err);
}

/* One compiler serves all the cards if it can, and otherwise the newer ones. */
static vw_status load_compiler(vw_gpu_info *info, int count, vw_error *err)
{
    int driver = 0, nvrtc, oldest = INT_MAX, newest = 0;
    api.cuDriverGetVersion(&driver);
    for (int i = 0; i < count; i++) {
        oldest = (int)vw_min(oldest, cards[i].capability);
        newest = (int)vw_max(newest, cards[i].capability);
    }
    if (vw_nvrtc_load(driver / 1000, oldest, &nvrtc, NULL) != VW_OK)
        VW_TRY(vw_nvrtc_load(driver / 1000, newest, &nvrtc, err));
    for (int i = 0; i < count; i++)
        snprintf(info[i].compiler, sizeof info[i].compiler, "CUDA %d, NVRTC %d, sm_%d", driver,
                 nvrtc, cards[i].capability);
    return VW_OK;
}

static vw_status find_devices(vw_gpu_list *list, vw_error *err)
{
    const vw_symbol symbols[] = {VW_CUDA_FUNCTIONS(VW_LIST_SYMBOL)};
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return vw_fail(err, VW_EDEVICE, "NVIDIA's driver (libcuda.so.1) is not installed");
    const char *missing = vw_load_symbols(library, symbols, VW_COUNT(symbols));
    if (missing)
        return vw_fail(err, VW_EDEVICE, "NVIDIA's driver lacks %s; update it", missing);
    const int started = api.cuInit(0);
    if (started == CUDA_ERROR_NOT_INITIALIZED)
        return vw_fail(err, VW_EDEVICE,
                       "CUDA does not start, as happens after a fork from a process that used it");
    VW_TRY(checked(started, "start", err));
    int count = 0;
    api.cuDeviceGetCount(&count);
    if (count == 0)
        return vw_fail(err, VW_EDEVICE, "NVIDIA's driver sees no card");
    count = (int)vw_min(count, VW_MAX_GPUS);
    for (int i = 0; i < count; i++)
        VW_TRY(describe_card(i, &list->info[i], err));
    VW_TRY(load_compiler(list->info, count, err));
    list->count = count;
    return VW_OK;
}

static void list_devices(vw_gpu_list *list)
{
    find_devices(list, &list->absent);
}

static vw_status find_owner(const vw_buffer *buffer, int64_t low, int64_t high, void **device,
                            void **context, vw_error *err)
{
    const char *data = buffer->data;
    int first, last;
    if (api.cuPointerGetAttribute(&first, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, data + low) != 0 ||
        api.cuPointerGetAttribute(&last, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, data + high - 1) !=
            0 ||
        first != last || first < 0 || first >= VW_MAX_GPUS)
        return vw_fail(err, VW_EINVAL, "the buffer at %p does not lie in one CUDA device's memory",
                       buffer->data);
    *device = &cards[first];
    *context = NULL;
    return VW_OK;
}

static vw_status open_context(vw_context *context, vw_error *err)
{
    const struct card *card = context->info->handle;
    return checked(api.cuDevicePrimaryCtxRetain(&context->handle, card->device), "start a device",
                   err);
}

static vw_status enter(const vw_context *context, vw_error *err)
{
    return checked(api.cuCtxPushCurrent_v2(context->handle), "select a device", err);
}

static void leave(void)
{
    void *ours;
    api.cuCtxPopCurrent_v2(&ours);
}

static vw_status load(const vw_context *context, const vw_binary *binary, int registers,
                      void **kernel, vw_error *err)
{
    (void)registers; /* the source has the limit, as launch bounds */
    (void)context;
    void *module;
    VW_TRY(checked(api.cuModuleLoadData(&module, binary->data), "load a kernel", err));
    return checked(api.cuModuleGetFunction(kernel, module, "vw_main"), "find a kernel", err);
}

static vw_status compile(const vw_context *context, const char *source, int registers,
                         void **kernel, vw_binary *binary, vw_error *err)
{
    const struct card *card = context->info->handle;
    VW_TRY(vw_nvrtc_compile(source, card->capability, binary, err));
    return load(context, binary, registers, kernel, err);
}

static vw_status launch_kernel(void *queue, const vw_kernel_call *call, vw_error *err)
{
    const void *parameters[VW_MAX_KERNEL_BUFFERS + 1];
    for (int i = 0; i < call->buffer_count; i++)
        parameters[i] = &call->buffers[i];
    parameters[call->buffer_count] = call->arguments;
    return checked(api.cuLaunchKernel(call->kernel, call->groups[0], call->groups[1],
                                      call->groups[2], call->threads, 1, 1, 0, queue, parameters,
                                      NULL),
                   "launch a kernel", err);
}

static int64_t free_bytes(const vw_context *context)
{
    size_t spare, all;
    return api.cuMemGetInfo_v2(&spare, &all) == 0 ? (int64_t)spare : context->info->memory / 2;
}

static vw_status alloc(const vw_context *context, int64_t bytes, void **buffer, vw_error *err)
{
    (void)context;
    return checked(api.cuMemAlloc_v2(buffer, bytes), "allocate device memory", err);
}

static void release(void *buffer)
{
    api.cuMemFree_v2(buffer);
}

static vw_status pin(const vw_context *context, void *queue, int64_t bytes, vw_pinned *pinned,
                     vw_error *err)
{
    (void)context;
    (void)queue;
    VW_TRY(checked(api.cuMemHostAlloc(&pinned->handle, bytes, 0), "pin host memory", err));
    pinned->data = pinned->handle;
    return VW_OK;
}

static void unpin(void *queue, const vw_pinned *pinned)
{
    (void)queue;
    api.cuMemFreeHost(pinned->handle);
}

static vw_status upload(void *queue, void *buffer, int64_t offset, const void *from, int64_t bytes,
                        vw_error *err)
{
    return checked(api.cuMemcpyHtoDAsync_v2((char *)buffer + offset, from, bytes, queue), "upload",
                   err);
}

static vw_status download(void *queue, void *to, void *buffer, int64_t offset, int64_t bytes,
                          vw_error *err)
{
    return checked(api.cuMemcpyDtoHAsync_v2(to, (char *)buffer + offset, bytes, queue), "download",
                   err);
}

static vw_status new_texture(const vw_context *context, vw_texture *texture, vw_error *err)
{
    (void)context;
    const vw_texture_shape *shape = &texture->shape;
    const cuda_array_shape array = {
        {shape->size[VW_X], shape->size[VW_Y], shape->axes == 3 ? shape->size[VW_Z] : 0},
        CU_AD_FORMAT_FLOAT,
        .channels = shape->channels};
    VW_TRY(checked(api.cuArray3DCreate_v2(&texture->storage, &array), "allocate a texture", err));
    const cuda_resource resource = {CU_RESOURCE_TYPE_ARRAY, .array = texture->storage};
    const cuda_sampling sampling = {
        {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP},
        .filter_mode = CU_TR_FILTER_MODE_LINEAR};
    const vw_status status = checked(
        api.cuTexObjectCreate(&texture->object, &resource, &sampling, NULL), "make a texture", err);
    if (status != VW_OK)
        api.cuArrayDestroy(texture->storage);
    return status;
}

static vw_status fill_texture(void *queue, const vw_texture *texture, void *buffer, int64_t offset,
                              vw_error *err)
{
    const int64_t *size = texture->shape.size;
    const size_t row_bytes = size[VW_X] * texture->shape.channels * sizeof(float);
    const cuda_copy copy = {{.memory_type = CU_MEMORYTYPE_DEVICE,
                             .device = (char *)buffer + offset,
                             .pitch = row_bytes,
                             .height = size[VW_Y]},
                            {.memory_type = CU_MEMORYTYPE_ARRAY, .array = texture->storage},
                            row_bytes,
                            size[VW_Y],
                            size[VW_Z]};
    return checked(api.cuMemcpy3DAsync_v2(&copy, queue), "fill a texture", err);
}

static void release_texture(const vw_texture *texture)
{
    api.cuTexObjectDestroy(texture->object);
    api.cuArrayDestroy(texture->storage);
}

static vw_status new_queue(const vw_context *context, void **queue, vw_error *err)
{
    (void)context;
    return checked(api.cuStreamCreate(queue, CU_STREAM_NON_BLOCKING), "create a stream", err);
}

static void release_queue(void *queue)
{
    api.cuStreamDestroy_v2(queue);
}

static vw_status synchronize(void *queue, vw_error *err)
{
    return checked(api.cuStreamSynchronize(queue), "finish its work", err);
}

static vw_status is_capturing(void *queue, bool *capturing, vw_error *err)
{
    int status;
    VW_TRY(checked(api.cuStreamIsCapturing(queue, &status), "look at a stream", err));
    *capturing = status != CU_STREAM_CAPTURE_STATUS_NONE;
    return VW_OK;
}

static void release_event(void *event)
{
    api.cuEventDestroy_v2(event);
}

static vw_status record_event(void *queue, void **event, vw_error *err)
{
    void *made;
    VW_TRY(checked(api.cuEventCreate(&made, CU_EVENT_DISABLE_TIMING), "create an event", err));
    const vw_status status = checked(api.cuEventRecord(made, queue), "record an event", err);
    if (status == VW_OK)
        *event = made;
    else
        release_event(made);
    return status;
}

static vw_status wait_event(void *queue, void *event, vw_error *err)
{
    return checked(api.cuStreamWaitEvent(queue, event, 0), "order two streams", err);
}

static vw_status synchronize_event(void *event, vw_error *err)
{
    return checked(api.cuEventSynchronize(event), "finish its work", err);
}

const vw_driver vw_cuda_driver = {
    .name = "cuda",
    .memory = VW_MEMORY_CUDA,
    .start_seconds = 0.35,
    VW_DRIVER_METHODS,
};
