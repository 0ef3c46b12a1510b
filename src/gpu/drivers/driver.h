/* What CUDA and OpenCL each provide. Everything else about GPUs is written once, above this. */
#ifndef VW_GPU_DRIVERS_DRIVER_H
#define VW_GPU_DRIVERS_DRIVER_H

#include "gpu/launch/launch.h"

enum { VW_MAX_GPUS = 32 };

typedef struct vw_gpu_info {
    void *handle; /* the driver's own name for the device */
    char name[128];
    char compiler[256]; /* all that a compiled kernel depends on, but for its source */
    bool is_gpu, has_double;
    bool has_shuffles; /* neighbouring threads can swap registers */
    double lane_hertz; /* its clock times the floats that it multiplies at once */
    int double_ratio;  /* how many times as long doubles take */
    int64_t memory, largest_buffer, shared_bytes;
    int64_t largest_texture[2][3]; /* in 2D and in 3D; 0 if it has none */
} vw_gpu_info;

/* A rough speed, on which an H100 has 1. An H100 too takes twice as long for doubles. */
static inline double vw_gpu_speed(const vw_gpu_info *info, vw_type real)
{
    const double h100_lane_hertz = 3.3e13;
    const double slowing = real == VW_FLOAT64 ? fmax(info->double_ratio / 2.0, 1) : 1;
    return info->lane_hertz / h100_lane_hertz / slowing;
}

/* The taps that take the device about a tenth of a second. A launch should have no more, since the
 * watchdog of a GPU that drives a display ends the context of one that takes a second or two. */
static inline double vw_gpu_taps_of_launch(const vw_gpu_info *info, vw_type real)
{
    return 1.5e11 * vw_gpu_speed(info, real);
}

typedef struct vw_gpu_list {
    vw_gpu_info info[VW_MAX_GPUS];
    int count;
    vw_error absent; /* why there are none */
} vw_gpu_list;

typedef struct vw_context {
    const vw_gpu_info *info;
    void *handle;
} vw_context;

typedef struct vw_binary {
    char *data; /* to release with free */
    size_t size;
} vw_binary;

/* Host memory that a device can reach directly. */
typedef struct vw_pinned {
    char *data;
    void *handle;
} vw_pinned;

typedef struct vw_texture_shape {
    int64_t size[3];
    int channels, axes; /* 1 or 4 floats, in 2 or 3 axes */
} vw_texture_shape;

/* A texture, which interpolates linearly at coordinates in texels. */
typedef struct vw_texture {
    vw_texture_shape shape;
    void *object; /* what a kernel takes */
    void *storage;
} vw_texture;

enum { VW_MAX_KERNEL_BUFFERS = 9 };

/* A kernel's parameters are some buffers, which may be NULL, and then one struct. */
typedef struct vw_kernel_call {
    void *kernel;
    int64_t groups[3];
    int threads; /* in a group */
    int buffer_count;
    void *buffers[VW_MAX_KERNEL_BUFFERS];
    const void *arguments;
    size_t argument_bytes;
} vw_kernel_call;

/* All of a launch's call but its kernel. */
static inline vw_kernel_call vw_call_of_launch(const vw_launch *launch, void *readback)
{
    return (vw_kernel_call){
        .groups = {launch->groups[VW_X], launch->groups[VW_Y], launch->groups[VW_Z]},
        .threads = vw_launch_threads(launch),
        .buffer_count = 5,
        .buffers = {launch->source, launch->target, launch->points, launch->table, readback},
        .arguments = &launch->arguments,
        .argument_bytes = sizeof launch->arguments};
}

/* Queues run in order. Copies and launches return at once. A lack of memory is VW_ENOMEM. */
typedef struct vw_driver {
    const char *name;
    vw_memory memory;
    double start_seconds; /* what loading it and starting a device usually take */

    /* Loads the driver. Called once. */
    void (*list)(vw_gpu_list *list);

    /* Finds the device that holds the bytes [low, high) of a caller's buffer, and the context that
     * they belong to, or NULL if `open` gives the right one by itself. */
    vw_status (*find_owner)(const vw_buffer *buffer, int64_t low, int64_t high, void **device,
                            void **context, vw_error *err);

    /* Makes a context, or keeps the one that `context->handle` names. It is never closed. */
    vw_status (*open)(vw_context *context, vw_error *err);

    /* A thread must make all the calls below between `enter` and `leave`. */
    vw_status (*enter)(const vw_context *context, vw_error *err);
    void (*leave)(void);

    /* `binary` comes back empty if the driver has none to give. `registers` is the variant's. */
    vw_status (*compile)(const vw_context *context, const char *source, int registers,
                         void **kernel, vw_binary *binary, vw_error *err);
    vw_status (*load)(const vw_context *context, const vw_binary *binary, int registers,
                      void **kernel, vw_error *err);
    vw_status (*launch)(void *queue, const vw_kernel_call *call, vw_error *err);

    int64_t (*free_bytes)(const vw_context *context); /* or a guess */
    vw_status (*alloc)(const vw_context *context, int64_t bytes, void **buffer, vw_error *err);
    void (*release)(void *buffer);
    vw_status (*pin)(const vw_context *context, void *queue, int64_t bytes, vw_pinned *pinned,
                     vw_error *err);
    void (*unpin)(void *queue, const vw_pinned *pinned);
    vw_status (*upload)(void *queue, void *buffer, int64_t offset, const void *from, int64_t bytes,
                        vw_error *err);
    vw_status (*download)(void *queue, void *to, void *buffer, int64_t offset, int64_t bytes,
                          vw_error *err);

    /* Makes a texture of its `shape`, and fills it from texels that lie without gaps. */
    vw_status (*new_texture)(const vw_context *context, vw_texture *texture, vw_error *err);
    vw_status (*fill_texture)(void *queue, const vw_texture *texture, void *buffer, int64_t offset,
                              vw_error *err);
    void (*release_texture)(const vw_texture *texture);

    vw_status (*new_queue)(const vw_context *context, void **queue, vw_error *err);
    void (*release_queue)(void *queue);

    /* Waits for all the work in a queue. It needs no event, so it works without memory. */
    vw_status (*synchronize)(void *queue, vw_error *err);

    /* Whether a queue's work is being captured in a graph, to be run later. */
    vw_status (*is_capturing)(void *queue, bool *capturing, vw_error *err);

    /* An event completes when the work that its queue held at recording is done. */
    vw_status (*record_event)(void *queue, void **event, vw_error *err);
    vw_status (*wait_event)(void *queue, void *event, vw_error *err);
    vw_status (*synchronize_event)(void *event, vw_error *err);
    void (*release_event)(void *event);
} vw_driver;

/* Both drivers give their static functions the same names, so neither can leave a method out. */
#define VW_DRIVER_METHODS                                                                     \
    .list = list_devices, .find_owner = find_owner, .open = open_context, .enter = enter,     \
    .leave = leave, .compile = compile, .load = load, .launch = launch_kernel,                \
    .free_bytes = free_bytes, .alloc = alloc, .release = release, .pin = pin, .unpin = unpin, \
    .upload = upload, .download = download, .new_texture = new_texture,                       \
    .fill_texture = fill_texture, .release_texture = release_texture, .new_queue = new_queue, \
    .release_queue = release_queue, .synchronize = synchronize, .record_event = record_event, \
    .wait_event = wait_event, .synchronize_event = synchronize_event,                         \
    .release_event = release_event, .is_capturing = is_capturing

extern const vw_driver vw_cuda_driver, vw_opencl_driver;

#endif
