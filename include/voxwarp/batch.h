/* Batches: warping and resizing with their derivatives, for training and for registration.
 *
 * These functions work between voxel indices, and each item of a batch has its own positions. All
 * the tensors of a call lie in one device's memory. On a GPU a call only queues kernels: it never
 * waits or reads a value back and, given `get_scratch`, allocates nothing. So a CUDA graph can
 * capture it, once an earlier call has compiled its kernels.
 *
 * Of vw_resample_options they take `interp`, `boundary`, `fill`, `precision`, `rounding`,
 * `no_prefilter`, `label_rule` and the kernel's options, and refuse the rest unless said below.
 * Double precision is used only for `precision`, for a tensor's type, and for a resizing with over
 * 1024 taps or with an area that is enlarged over 8 times. */
#ifndef VOXWARP_BATCH_H
#define VOXWARP_BATCH_H

#include <voxwarp/voxwarp.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The caller's memory, by VW_X ... VW_COMPONENT. Frames are the items of the batch, and components
 * its channels. An absent axis has size 1, and a size of 0 makes the tensor empty.
 *
 * Unlike a vw_buffer's, the strides always mean what they say: an input's may all be 0. They and
 * the address are multiples of the size of a value. An output must not overlap itself or an input.
 */
typedef struct vw_tensor {
    void *data;     /* a host pointer, a CUDA pointer (primary context), or a cl_mem */
    int64_t offset; /* bytes from `data` to the first value */
    vw_type type;   /* 0 if the tensor is absent */
    int64_t size[5];
    int64_t stride[5]; /* bytes */
} vw_tensor;

/* Memory without gaps, laid out as [frame][component][z][y][x]. */
VW_API vw_tensor vw_tensor_packed(void *data, vw_type type, const int64_t size[5]);

/* The longest axis of a tensor, and the most taps of a warp's kernel along one. */
enum { VW_MAX_TENSOR_LENGTH = 1 << 24, VW_MAX_WARP_TAPS = 32 };

typedef struct vw_batch_run {
    size_t struct_size;
    vw_memory memory; /* where the tensors lie: the host, CUDA or OpenCL */
    void *queue;      /* the CUDA stream (NULL: the default one), or an in-order cl_command_queue */
    int threads;      /* of the CPU. Default: vw_get_num_threads */
    /* A splat on a GPU sums in integers, and so gives the same bits each time. All else does that
     * anyway. Its scratch memory is twice the image's size in the job's precision. */
    bool deterministic;
    bool reference; /* the slow, plain implementation, for tensors on the host */
    bool reserved[2];
    /* Gives memory on the tensors' device for the call's kernels, aligned to 16 bytes, or NULL to
     * fail the call. It is asked at most once, before any work. Default: the library's memory. */
    void *(*get_scratch)(void *context, int64_t bytes);
    void *scratch_context;
} vw_batch_run;

/* ---- Warping --------------------------------------------------------------------------------- */

/* What the vectors of a field are. With M the matrix, output voxel o lies at this input index: */
typedef enum vw_field_kind {
    VW_DISPLACEMENTS_FIELD = 0, /* M (o + field(o), 1) */
    VW_POINTS_FIELD,            /* M (field(o), 1) */
    /* The grid of PyTorch's grid_sample, in which -1 and 1 are the image's outer faces, or the
     * centres of its end voxels. It takes no matrix, and brings PyTorch's rules for rounding, ties,
     * derivatives at the edges and taps of weight 0. */
    VW_GRID_TO_FACES,
    VW_GRID_TO_CENTERS
} vw_field_kind;

/* Where each item's output voxels lie in its image. A position that is not finite gives the fill
 * value and has no derivative. The tensors are floats, with a frame for each item or one for all.
 */
typedef struct vw_mapping {
    size_t struct_size;
    int ndim; /* 1 to 3 */
    vw_field_kind field_kind;
    /* The rows of [M | t]: ndim + 1 along x and ndim along y. It may be singular. Without it, the
     * options' `index_matrix` serves all items, or else the identity. */
    vw_tensor matrix;
    /* A component for each axis. Displacements may have another size than the output, and then span
     * it from the centre of its first voxel to that of its last. */
    vw_tensor field;
    /* For such a field: VW_LINEAR (the default), or VW_BSPLINE3 for coefficients that are mirrored
     * at the ends. Those are smoothed even at the output's own size. */
    vw_interp field_interp;
    bool z_first; /* the tensors' rows, columns and components list the axes as C arrays do */
    bool reserved[3];
    /* A change to the matrix and to the field, each of its tensor's type and size. With either, a
     * function gives the derivative of its result in that direction. */
    vw_tensor matrix_tangent, field_tangent;
} vw_mapping;

/* Fills `values` by sampling `image`. Both have the same frames and components, and any types. A
 * voxel that is not finite spoils the values whose taps of non-zero weight touch it and, under a
 * prefilter, perhaps its whole channel. */
VW_API vw_status vw_warp_batch(const vw_tensor *image, const vw_mapping *mapping,
                               const vw_tensor *values, const vw_resample_options *options,
                               const vw_batch_run *run, vw_error *err);

/* The transpose of vw_warp_batch: fills `image` with each value spread over its taps. Given the
 * gradient of a loss by the values, that is its gradient by the image. The fill value plays no
 * part, and both tensors are floats. */
VW_API vw_status vw_splat_batch(const vw_tensor *values, const vw_mapping *mapping,
                                const vw_tensor *image, const vw_resample_options *options,
                                const vw_batch_run *run, vw_error *err);

/* Given the gradient of a loss by vw_warp_batch's values, fills its gradients by the matrix and by
 * the field. Either may be NULL. Each has its tensor's size, but always a frame for each item. At a
 * kink the derivative is the one toward the next index. */
VW_API vw_status vw_mapping_gradient(const vw_tensor *image, const vw_mapping *mapping,
                                     const vw_tensor *by_values, const vw_tensor *by_matrix,
                                     const vw_tensor *by_field, const vw_resample_options *options,
                                     const vw_batch_run *run, vw_error *err);

/* ---- Resizing -------------------------------------------------------------------------------- */

typedef struct vw_scaling {
    size_t struct_size;
    int ndim; /* 1 to 3 */
    vw_align align;
    /* The rules of PyTorch's interpolate, in place of the options' boundary. VW_ALIGN_CENTERS is
     * its `align_corners`. VW_NEAREST is its "nearest" under VW_ALIGN_ORIGIN and else
     * "nearest-exact", VW_KEYS is "bicubic", and VW_AREA is adaptive average pooling. */
    bool as_pytorch;
    bool reserved[7];
    /* Under those rules, the `scale_factor` that sets the step along an axis; or 0. */
    double factor[3];
} vw_scaling;

/* Fills `output` with `input` at its size, as vw_resample would on the grid from vw_grid_derive. It
 * also takes the options `antialias` and `values`, but no vote. */
VW_API vw_status vw_resize_batch(const vw_tensor *input, const vw_scaling *scaling,
                                 const vw_tensor *output, const vw_resample_options *options,
                                 const vw_batch_run *run, vw_error *err);

/* Its transpose: given the gradient of a loss by the output, fills the one by the input. */
VW_API vw_status vw_resize_gradient(const vw_tensor *by_output, const vw_scaling *scaling,
                                    const vw_tensor *by_input, const vw_resample_options *options,
                                    const vw_batch_run *run, vw_error *err);

#ifdef __cplusplus
}
#endif

#endif
