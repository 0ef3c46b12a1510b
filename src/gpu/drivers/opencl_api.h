/* The part of OpenCL 1.2 that voxwarp uses, so that building needs no OpenCL headers. */
#ifndef VW_GPU_DRIVERS_OPENCL_API_H
#define VW_GPU_DRIVERS_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

/* cl_image_desc */
typedef struct opencl_image_shape {
    unsigned type;
    size_t size[3], layers, pitch[2];
    unsigned levels, samples;
    void *buffer;
} opencl_image_shape;

/* clang-format off */
#define VW_OPENCL_FUNCTIONS(apply)                                                               \
    apply(int, clGetPlatformIDs, (unsigned room, void **platforms, unsigned *count))             \
    apply(int, clGetDeviceIDs, (void *platform, uint64_t type, unsigned room, void **devices,    \
                                unsigned *count))                                                \
    apply(int, clGetDeviceInfo, (void *device, unsigned what, size_t room, void *value,          \
                                 size_t *size))                                                  \
    apply(int, clGetCommandQueueInfo, (void *queue, unsigned what, size_t room, void *value,     \
                                       size_t *size))                                            \
    apply(int, clGetMemObjectInfo, (void *buffer, unsigned what, size_t room, void *value,       \
                                    size_t *size))                                               \
    apply(void *, clCreateContext, (const intptr_t *properties, unsigned count,                  \
                                    void *const *devices, void *notify, void *data, int *result))\
    apply(int, clRetainContext, (void *context))                                                 \
    apply(void *, clCreateProgramWithSource, (void *context, unsigned count, const char **texts, \
                                              const size_t *lengths, int *result))               \
    apply(void *, clCreateProgramWithBinary, (void *context, unsigned count,                     \
                                              void *const *devices, const size_t *sizes,         \
                                              char *const *binaries, int *results, int *result)) \
    apply(int, clBuildProgram, (void *program, unsigned count, void *const *devices,             \
                                const char *options, void *notify, void *data))                  \
    apply(int, clGetProgramBuildInfo, (void *program, void *device, unsigned what, size_t room,  \
                                       void *value, size_t *size))                               \
    apply(int, clGetProgramInfo, (void *program, unsigned what, size_t room, void *value,        \
                                  size_t *size))                                                 \
    apply(int, clReleaseProgram, (void *program))                                                \
    apply(void *, clCreateKernel, (void *program, const char *name, int *result))                \
    apply(int, clSetKernelArg, (void *kernel, unsigned index, size_t size, const void *value))   \
    apply(int, clEnqueueNDRangeKernel, (void *queue, void *kernel, unsigned axes,                \
                                        const size_t *offset, const size_t *all_threads,         \
                                        const size_t *group_threads, unsigned count,             \
                                        void *const *after, void **event))                       \
    apply(void *, clCreateBuffer, (void *context, uint64_t flags, size_t bytes, void *host,      \
                                   int *result))                                                 \
    apply(void *, clCreateImage, (void *context, uint64_t flags, const unsigned format[2],       \
                                  const opencl_image_shape *shape, void *host, int *result))     \
    apply(int, clEnqueueCopyBufferToImage, (void *queue, void *buffer, void *image,              \
                                            size_t offset, const size_t *corner,                 \
                                            const size_t *size, unsigned count,                  \
                                            void *const *after, void **event))                   \
    apply(int, clReleaseMemObject, (void *buffer))                                               \
    apply(void *, clEnqueueMapBuffer, (void *queue, void *buffer, unsigned blocking,             \
                                       uint64_t flags, size_t offset, size_t bytes,              \
                                       unsigned count, void *const *after, void **event,         \
                                       int *result))                                             \
    apply(int, clEnqueueUnmapMemObject, (void *queue, void *buffer, void *mapped,                \
                                         unsigned count, void *const *after, void **event))      \
    apply(int, clEnqueueWriteBuffer, (void *queue, void *buffer, unsigned blocking,              \
                                      size_t offset, size_t bytes, const void *from,             \
                                      unsigned count, void *const *after, void **event))         \
    apply(int, clEnqueueReadBuffer, (void *queue, void *buffer, unsigned blocking,               \
                                     size_t offset, size_t bytes, void *to, unsigned count,      \
                                     void *const *after, void **event))                          \
    apply(void *, clCreateCommandQueue, (void *context, void *device, uint64_t properties,       \
                                         int *result))                                           \
    apply(int, clReleaseCommandQueue, (void *queue))                                             \
    apply(int, clFlush, (void *queue))                                                           \
    apply(int, clFinish, (void *queue))                                                          \
    apply(int, clEnqueueMarkerWithWaitList, (void *queue, unsigned count, void *const *after,    \
                                             void **event))                                      \
    apply(int, clEnqueueBarrierWithWaitList, (void *queue, unsigned count, void *const *after,   \
                                              void **event))                                     \
    apply(int, clWaitForEvents, (unsigned count, void *const *events))                           \
    apply(int, clReleaseEvent, (void *event))
/* clang-format on */

enum {
    CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
    CL_OUT_OF_RESOURCES = -5,
    CL_OUT_OF_HOST_MEMORY = -6,
    CL_INVALID_BUFFER_SIZE = -61,

    CL_DEVICE_TYPE_CPU = 1 << 1,
    CL_DEVICE_TYPE_GPU = 1 << 2,
    CL_DEVICE_TYPE_ACCELERATOR = 1 << 3,
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0,
    CL_MEM_READ_WRITE = 1 << 0,
    CL_MEM_READ_ONLY = 1 << 2,
    CL_MEM_ALLOC_HOST_PTR = 1 << 4,
    CL_MAP_READ = 1 << 0,
    CL_MAP_WRITE = 1 << 1,

    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_VENDOR_ID = 0x1001,
    CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    CL_DEVICE_MAX_CLOCK_FREQUENCY = 0x100C,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
    CL_DEVICE_IMAGE2D_MAX_WIDTH = 0x1011, /* its height follows */
    CL_DEVICE_IMAGE3D_MAX_WIDTH = 0x1013, /* its height and depth follow */
    CL_DEVICE_IMAGE_SUPPORT = 0x1016,
    CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
    CL_DEVICE_COMPILER_AVAILABLE = 0x1028,
    CL_DEVICE_NAME = 0x102B,
    CL_DRIVER_VERSION = 0x102D,
    CL_DEVICE_VERSION = 0x102F,
    CL_DEVICE_EXTENSIONS = 0x1030,
    CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032,
    CL_QUEUE_CONTEXT = 0x1090,
    CL_QUEUE_DEVICE = 0x1091,
    CL_QUEUE_PROPERTIES = 0x1093,
    CL_R = 0x10B0,
    CL_RGBA = 0x10B5,
    CL_FLOAT = 0x10DE,
    CL_MEM_OBJECT_IMAGE2D = 0x10F1,
    CL_MEM_OBJECT_IMAGE3D = 0x10F2,
    CL_MEM_SIZE = 0x1102,
    CL_MEM_CONTEXT = 0x1106,
    CL_PROGRAM_BINARY_SIZES = 0x1165,
    CL_PROGRAM_BINARIES = 0x1166,
    CL_PROGRAM_BUILD_LOG = 0x1183
};

#endif
