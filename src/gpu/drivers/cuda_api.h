/* The part of CUDA's driver interface that voxwarp uses, so that building needs no toolkit. */
#ifndef VW_GPU_DRIVERS_CUDA_API_H
#define VW_GPU_DRIVERS_CUDA_API_H

#include <stddef.h>

/* CUDA_ARRAY3D_DESCRIPTOR */
typedef struct cuda_array_shape {
    size_t size[3];
    int format;
    unsigned channels, flags;
} cuda_array_shape;

/* CUDA_MEMCPY3D */
typedef struct cuda_copy {
    struct {
        size_t corner[3], level;
        int memory_type;
        void *host, *device, *array, *reserved;
        size_t pitch, height;
    } from, to;
    size_t row_bytes, height, depth;
} cuda_copy;

/* CUDA_RESOURCE_DESC */
typedef struct cuda_resource {
    int type;
    void *array;
    int reserved[30];
    unsigned flags;
} cuda_resource;

/* CUDA_TEXTURE_DESC */
typedef struct cuda_sampling {
    int address_mode[3], filter_mode;
    int others[22];
} cuda_sampling;

/* Device addresses are pointers here, which is the same on 64-bit machines. */
/* clang-format off */
#define VW_CUDA_FUNCTIONS(apply)                                                                 \
    apply(int, cuInit, (unsigned flags))                                                         \
    apply(int, cuDriverGetVersion, (int *version))                                               \
    apply(int, cuGetErrorString, (int result, const char **text))                                \
    apply(int, cuDeviceGetCount, (int *count))                                                   \
    apply(int, cuDeviceGet, (int *device, int ordinal))                                          \
    apply(int, cuDeviceGetName, (char *name, int size, int device))                              \
    apply(int, cuDeviceGetAttribute, (int *value, int attribute, int device))                    \
    apply(int, cuDeviceTotalMem_v2, (size_t *bytes, int device))                                 \
    apply(int, cuDevicePrimaryCtxRetain, (void **context, int device))                           \
    apply(int, cuCtxPushCurrent_v2, (void *context))                                             \
    apply(int, cuCtxPopCurrent_v2, (void **context))                                             \
    apply(int, cuPointerGetAttribute, (void *value, int attribute, const void *address))         \
    apply(int, cuModuleLoadData, (void **module, const void *image))                             \
    apply(int, cuModuleGetFunction, (void **function, void *module, const char *name))           \
    apply(int, cuLaunchKernel, (void *function, unsigned groups_x, unsigned groups_y,            \
                                unsigned groups_z, unsigned threads_x, unsigned threads_y,       \
                                unsigned threads_z, unsigned shared_bytes, void *stream,         \
                                const void **arguments, void **extra))                           \
    apply(int, cuMemGetInfo_v2, (size_t *free_bytes, size_t *all_bytes))                         \
    apply(int, cuMemAlloc_v2, (void **address, size_t bytes))                                    \
    apply(int, cuMemFree_v2, (void *address))                                                    \
    apply(int, cuMemHostAlloc, (void **address, size_t bytes, unsigned flags))                   \
    apply(int, cuMemFreeHost, (void *address))                                                   \
    apply(int, cuMemcpyHtoDAsync_v2, (void *to, const void *from, size_t bytes, void *stream))   \
    apply(int, cuMemcpyDtoHAsync_v2, (void *to, const void *from, size_t bytes, void *stream))   \
    apply(int, cuArray3DCreate_v2, (void **array, const cuda_array_shape *shape))                \
    apply(int, cuArrayDestroy, (void *array))                                                    \
    apply(int, cuMemcpy3DAsync_v2, (const cuda_copy *copy, void *stream))                        \
    apply(int, cuTexObjectCreate, (void **texture, const cuda_resource *resource,                \
                                   const cuda_sampling *sampling, const void *view))             \
    apply(int, cuTexObjectDestroy, (void *texture))                                              \
    apply(int, cuStreamCreate, (void **stream, unsigned flags))                                  \
    apply(int, cuStreamDestroy_v2, (void *stream))                                               \
    apply(int, cuStreamSynchronize, (void *stream))                                              \
    apply(int, cuStreamIsCapturing, (void *stream, int *status))                                 \
    apply(int, cuStreamWaitEvent, (void *stream, void *event, unsigned flags))                   \
    apply(int, cuEventCreate, (void **event, unsigned flags))                                    \
    apply(int, cuEventRecord, (void *event, void *stream))                                       \
    apply(int, cuEventSynchronize, (void *event))                                                \
    apply(int, cuEventDestroy_v2, (void *event))
/* clang-format on */

enum {
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_NOT_INITIALIZED = 3,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
    CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO = 87,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH = 22, /* its height follows */
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH = 24, /* its height and depth follow */
    CU_AD_FORMAT_FLOAT = 0x20,
    CU_MEMORYTYPE_DEVICE = 2,
    CU_MEMORYTYPE_ARRAY = 3,
    CU_RESOURCE_TYPE_ARRAY = 0,
    CU_TR_ADDRESS_MODE_CLAMP = 1,
    CU_TR_FILTER_MODE_LINEAR = 1,
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
    CU_STREAM_NON_BLOCKING = 1,
    CU_STREAM_CAPTURE_STATUS_NONE = 0,
    CU_EVENT_DISABLE_TIMING = 2
};

#endif
