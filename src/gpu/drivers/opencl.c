/* OpenCL 1.2, through the ICD loader. */
#include "core/error.h"
#include "core/symbols.h"
#include "gpu/drivers/driver.h"
#include "gpu/drivers/opencl_api.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    VW_OPENCL_FUNCTIONS(VW_DECLARE_SYMBOL)
} api;

static vw_status checked(int result, const char *doing, vw_error *err)
{
    if (result == 0)
        return VW_OK;
    if (result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY ||
        result == CL_INVALID_BUFFER_SIZE)
        return vw_fail(err, VW_ENOMEM, "OpenCL failed to %s: out of memory", doing);
    if (result ==
        CL_OUT_OF_RESOURCES) /* what drivers say that back a buffer only at its first use */
        return vw_fail(err, VW_ENOMEM, "OpenCL failed to %s: out of memory or other resources",
                       doing);
    return vw_fail(err, VW_EDEVICE, "OpenCL failed to %s: error %d", doing, result);
}

/* Queries a device for a number of up to 64 bits. Returns 0 on failure. */
static uint64_t device_number(void *device, unsigned what)
{
    uint64_t number = 0;
    api.clGetDeviceInfo(device, what, sizeof number, &number, NULL);
    return number;
}

/* OpenCL counts compute units, whose width depends on their maker. */
static double lane_hertz_of(void *device)
{
    enum { NVIDIA = 0x10DE, AMD = 0x1002 };
    const uint64_t maker = device_number(device, CL_DEVICE_VENDOR_ID);
    const double lanes = maker == NVIDIA ? 128 : maker == AMD ? 64 : 8;
    return lanes * (double)device_number(device, CL_DEVICE_MAX_COMPUTE_UNITS) * 1e6 *
           (double)device_number(device, CL_DEVICE_MAX_CLOCK_FREQUENCY);
}

static void add_device(vw_gpu_list *list, void *device)
{
    enum { LARGEST_GROUP = 256, USUAL_DOUBLE_RATIO = 16 };
    char name[512] = "", driver[512] = "", version[512] = "";
    api.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    api.clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof driver, driver, NULL);
    api.clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof version, version, NULL);
    if (list->count == VW_MAX_GPUS || strcmp(version, "OpenCL 1.2") < 0 ||
        !device_number(device, CL_DEVICE_COMPILER_AVAILABLE) ||
        device_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE) < LARGEST_GROUP)
        return;
    vw_gpu_info info = {.handle = device,
                        .is_gpu = !(device_number(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU),
                        .has_double = device_number(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
                        .lane_hertz = lane_hertz_of(device),
                        .double_ratio = USUAL_DOUBLE_RATIO, /* which OpenCL does not report */
                        .memory = (int64_t)device_number(device, CL_DEVICE_GLOBAL_MEM_SIZE),
                        .largest_buffer =
                            (int64_t)device_number(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                        .shared_bytes = (int64_t)device_number(device, CL_DEVICE_LOCAL_MEM_SIZE)};
    for (int axes = 2; axes <= 3 && device_number(device, CL_DEVICE_IMAGE_SUPPORT); axes++)
        for (int a = 0; a < axes; a++)
            info.largest_texture[axes - 2][a] = (int64_t)device_number(
                device,
                (axes == 2 ? CL_DEVICE_IMAGE2D_MAX_WIDTH : CL_DEVICE_IMAGE3D_MAX_WIDTH) + a);
    snprintf(info.name, sizeof info.name, "%.127s", name);
    snprintf(info.compiler, sizeof info.compiler, "%.160s, %.80s", version, driver);
    /* GPUs come first, so that a plain "opencl" is one wherever there is one. */
    int at = list->count++;
    for (; at > 0 && info.is_gpu && !list->info[at - 1].is_gpu; at--)
        list->info[at] = list->info[at - 1];
    list->info[at] = info;
}

static vw_status find_devices(vw_gpu_list *list, vw_error *err)
{
    const vw_symbol symbols[] = {VW_OPENCL_FUNCTIONS(VW_LIST_SYMBOL)};
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return vw_fail(err, VW_EDEVICE, "the OpenCL loader (libOpenCL.so.1) is not installed");
    const char *missing = vw_load_symbols(library, symbols, VW_COUNT(symbols));
    if (missing)
        return vw_fail(err, VW_EDEVICE, "the OpenCL loader lacks %s; update it", missing);
    void *platforms[VW_MAX_GPUS], *devices[VW_MAX_GPUS];
    unsigned platform_count = 0;
    api.clGetPlatformIDs(VW_MAX_GPUS, platforms, &platform_count);
    for (unsigned p = 0; p < platform_count && p < VW_MAX_GPUS; p++) {
        unsigned count = 0;
        api.clGetDeviceIDs(platforms[p],
                           CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR,
                           VW_MAX_GPUS, devices, &count);
        for (unsigned d = 0; d < count && d < VW_MAX_GPUS; d++)
            add_device(list, devices[d]);
    }
    if (list->count == 0)
        return vw_fail(err, VW_EDEVICE,
                       "no driver offers an OpenCL 1.2 device; install the one for your GPU");
    return VW_OK;
}

static void list_devices(vw_gpu_list *list)
{
    find_devices(list, &list->absent);
}

static vw_status find_owner(const vw_buffer *buffer, int64_t low, int64_t high, void **device,
                            void **context, vw_error *err)
{
    void *queue = buffer->queue, *buffer_context;
    uint64_t properties;
    size_t bytes;
    if (!queue || api.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof *device, device, NULL) ||
        api.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof *context, context, NULL) ||
        api.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties,
                                  NULL) ||
        (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
        return vw_fail(err, VW_EINVAL, "an OpenCL buffer needs an in-order cl_command_queue");
    if (api.clGetMemObjectInfo(buffer->data, CL_MEM_SIZE, sizeof bytes, &bytes, NULL) ||
        api.clGetMemObjectInfo(buffer->data, CL_MEM_CONTEXT, sizeof buffer_context, &buffer_context,
                               NULL) ||
        buffer_context != *context)
        return vw_fail(err, VW_EINVAL, "the buffer is not a cl_mem of its queue's context");
    if (low < 0 || (uint64_t)high > bytes)
        return vw_fail(err, VW_EINVAL,
                       "the image takes bytes %" PRId64 " to %" PRId64 " of a cl_mem that has %zu",
                       low, high, bytes);
    return VW_OK;
}

static vw_status open_context(vw_context *context, vw_error *err)
{
    if (context->handle)
        return checked(api.clRetainContext(context->handle), "keep a context", err);
    int result;
    context->handle = api.clCreateContext(NULL, 1, &context->info->handle, NULL, NULL, &result);
    return checked(result, "start a device", err);
}

/* OpenCL has no current context. */
static vw_status enter(const vw_context *context, vw_error *err)
{
    (void)context;
    (void)err;
    return VW_OK;
}

static void leave(void)
{
}

static vw_status fail_with_log(void *program, void *device, vw_error *err)
{
    size_t size = 0;
    api.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        api.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    vw_error_set(err, VW_EDEVICE, "OpenCL failed to compile a kernel: %s", log ? log : "no log");
    free(log);
    return VW_EDEVICE;
}

static bool can_cap_registers(void *device)
{
    char extensions[8192] = "";
    api.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL);
    return strstr(extensions, "cl_nv_compiler_options") != NULL;
}

static vw_status build(const vw_context *context, void *program, int registers, void **kernel,
                       vw_error *err)
{
    void *device = context->info->handle;
    char options[128] = "-cl-std=CL1.2 -w";
    const size_t usual = strlen(options);
    if (registers && can_cap_registers(device))
        snprintf(options + usual, sizeof options - usual,
                 " -DVW_REGISTERS_ARE_CAPPED -cl-nv-maxrregcount=%d", registers);
    if (api.clBuildProgram(program, 1, &device, options, NULL, NULL) != 0)
        return fail_with_log(program, device, err);
    int result;
    *kernel = api.clCreateKernel(program, "vw_main", &result);
    return checked(result, "find a kernel", err);
}

/* Gives nothing in a caller's context of several devices, which has a binary for each. */
static void fetch_binary(void *program, vw_binary *binary)
{
    size_t size;
    if (api.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) || !size)
        return;
    char *data = malloc(size);
    if (data && api.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof data, &data, NULL) == 0)
        *binary = (vw_binary){data, size};
    else
        free(data);
}

static vw_status compile(const vw_context *context, const char *source, int registers,
                         void **kernel, vw_binary *binary, vw_error *err)
{
    int result;
    void *program = api.clCreateProgramWithSource(context->handle, 1, &source, NULL, &result);
    VW_TRY(checked(result, "take a kernel's source", err));
    const vw_status status = build(context, program, registers, kernel, err);
    if (status == VW_OK)
        fetch_binary(program, binary);
    api.clReleaseProgram(program);
    return status;
}

static vw_status load(const vw_context *context, const vw_binary *binary, int registers,
                      void **kernel, vw_error *err)
{
    int result;
    void *program = api.clCreateProgramWithBinary(context->handle, 1, &context->info->handle,
                                                  &binary->size, &binary->data, NULL, &result);
    VW_TRY(checked(result, "load a kernel", err));
    const vw_status status = build(context, program, registers, kernel, err);
    api.clReleaseProgram(program);
    return status;
}

static vw_status launch_kernel(void *queue, const vw_kernel_call *call, vw_error *err)
{
    /* A cl_kernel holds its arguments, so threads must not set them at the same time. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const size_t group[3] = {call->threads, 1, 1};
    const size_t all[3] = {call->groups[0] * group[0], call->groups[1], call->groups[2]};
    pthread_mutex_lock(&lock);
    int result =
        api.clSetKernelArg(call->kernel, call->buffer_count, call->argument_bytes, call->arguments);
    for (int i = 0; i < call->buffer_count && result == 0; i++)
        result = api.clSetKernelArg(call->kernel, i, sizeof call->buffers[i], &call->buffers[i]);
    if (result == 0)
        result =
            api.clEnqueueNDRangeKernel(queue, call->kernel, 3, NULL, all, group, 0, NULL, NULL);
    pthread_mutex_unlock(&lock);
    return checked(result, "launch a kernel", err);
}

/* OpenCL cannot report free memory, so this is a guess. */
static int64_t free_bytes(const vw_context *context)
{
    return context->info->memory / 2;
}

static vw_status alloc(const vw_context *context, int64_t bytes, void **buffer, vw_error *err)
{
    int result;
    *buffer = api.clCreateBuffer(context->handle, CL_MEM_READ_WRITE, bytes, NULL, &result);
    return checked(result, "allocate device memory", err);
}

static void release(void *buffer)
{
    api.clReleaseMemObject(buffer);
}

static vw_status pin(const vw_context *context, void *queue, int64_t bytes, vw_pinned *pinned,
                     vw_error *err)
{
    int result;
    void *buffer = api.clCreateBuffer(context->handle, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                      bytes, NULL, &result);
    VW_TRY(checked(result, "pin host memory", err));
    char *data = api.clEnqueueMapBuffer(queue, buffer, true, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                                        0, NULL, NULL, &result);
    if (result == 0)
        *pinned = (vw_pinned){data, buffer};
    else
        release(buffer);
    return checked(result, "map pinned memory", err);
}

static void unpin(void *queue, const vw_pinned *pinned)
{
    api.clEnqueueUnmapMemObject(queue, pinned->handle, pinned->data, 0, NULL, NULL);
    api.clFinish(queue);
    release(pinned->handle);
}

static vw_status upload(void *queue, void *buffer, int64_t offset, const void *from, int64_t bytes,
                        vw_error *err)
{
    return checked(
        api.clEnqueueWriteBuffer(queue, buffer, false, offset, bytes, from, 0, NULL, NULL),
        "upload", err);
}

static vw_status download(void *queue, void *to, void *buffer, int64_t offset, int64_t bytes,
                          vw_error *err)
{
    return checked(api.clEnqueueReadBuffer(queue, buffer, false, offset, bytes, to, 0, NULL, NULL),
                   "download", err);
}

static vw_status new_texture(const vw_context *context, vw_texture *texture, vw_error *err)
{
    const vw_texture_shape *shape = &texture->shape;
    const unsigned format[] = {shape->channels == 1 ? CL_R : CL_RGBA, CL_FLOAT};
    const opencl_image_shape image = {
        shape->axes == 3 ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D,
        .size = {shape->size[VW_X], shape->size[VW_Y], shape->size[VW_Z]}};
    int result;
    texture->object =
        api.clCreateImage(context->handle, CL_MEM_READ_ONLY, format, &image, NULL, &result);
    return checked(result, "allocate a texture", err);
}

static vw_status fill_texture(void *queue, const vw_texture *texture, void *buffer, int64_t offset,
                              vw_error *err)
{
    const int64_t *size = texture->shape.size;
    const size_t corner[3] = {0}, region[3] = {size[VW_X], size[VW_Y], size[VW_Z]};
    return checked(api.clEnqueueCopyBufferToImage(queue, buffer, texture->object, offset, corner,
                                                  region, 0, NULL, NULL),
                   "fill a texture", err);
}

static void release_texture(const vw_texture *texture)
{
    api.clReleaseMemObject(texture->object);
}

static vw_status new_queue(const vw_context *context, void **queue, vw_error *err)
{
    int result;
    *queue = api.clCreateCommandQueue(context->handle, context->info->handle, 0, &result);
    return checked(result, "create a queue", err);
}

static void release_queue(void *queue)
{
    api.clReleaseCommandQueue(queue);
}

static vw_status synchronize(void *queue, vw_error *err)
{
    return checked(api.clFinish(queue), "finish its work", err);
}

static vw_status is_capturing(void *queue, bool *capturing, vw_error *err)
{
    (void)queue;
    (void)err;
    *capturing = false;
    return VW_OK;
}

static vw_status record_event(void *queue, void **event, vw_error *err)
{
    VW_TRY(checked(api.clEnqueueMarkerWithWaitList(queue, 0, NULL, event), "mark a queue", err));
    api.clFlush(queue); /* a queue that waits for an unflushed event would hang */
    return VW_OK;
}

static vw_status wait_event(void *queue, void *event, vw_error *err)
{
    return checked(api.clEnqueueBarrierWithWaitList(queue, 1, &event, NULL), "order two queues",
                   err);
}

static vw_status synchronize_event(void *event, vw_error *err)
{
    return checked(api.clWaitForEvents(1, &event), "finish its work", err);
}

static void release_event(void *event)
{
    api.clReleaseEvent(event);
}

const vw_driver vw_opencl_driver = {
    .name = "opencl",
    .memory = VW_MEMORY_OPENCL,
    .start_seconds = 0.6,
    VW_DRIVER_METHODS,
};
