/* What the host tells every kernel, and the shapes that both must agree on. */
#ifndef VW_GPU_KERNELS_ARGUMENTS_H
#define VW_GPU_KERNELS_ARGUMENTS_H

#include "math/kernel.h"
#include "math/prefilter.h"

/* Where a view's values lie in its buffer, counted in values. */
typedef struct vw_layout {
    vw_i64 offset;
    vw_i64 stride[5];
} vw_layout;

/* A vw_stage, in fields whose layout is the same in C, CUDA and OpenCL C. */
typedef struct vw_arguments {
    vw_layout source, target, points;
    vw_window window[3];      /* of the source */
    vw_i64 start[3], size[3]; /* of the target */
    vw_i64 components;
    vw_i64 frames,
        frames_in_turn; /* side by side in the launch, and one after another in a thread */
    vw_position_map map;
    vw_u64 index_from_shift[3][3]; /* bits of doubles */
    vw_kernel kernels[3];
    vw_u64 outside;                     /* bits of the target's type */
    vw_u64 border_label;                /* bits of the source's */
    vw_u64 border, tolerance, range[2]; /* bits of vw_real */
    vw_i64 spacing;
    vw_u64 ticket; /* a filter that meets a value that is not finite leaves this in its notes */
    int piece[3];  /* the target voxels that one group makes */
    int pieces[3]; /* how many of those there are along each axis */
    int reading, pass_taps;
} vw_arguments;

/* The shared memory of bricks.cl: all that OpenCL gives a group on NVIDIA's cards. */
#define VW_BRICK_BYTES (47 << 10)

/* A kernel for wide stencils is compiled for this many taps exactly, or for a power of two. */
#define VW_MAX_UNROLLED_TAPS 12

/* The most planes that a group of separable.cl makes. */
#define VW_MAX_MARCH 64

/* A group of filter.cl makes this many columns, and with a filter along x reads a margin more. */
#define VW_FILTER_WIDTH 128
#define VW_FILTER_MARGIN(order, is_double) ((VW_HALO_OF(order, is_double) + 15) & ~15)
#define VW_FILTER_RUN(is_double) ((is_double) ? 16 : 32)

/* The numbers that kernels can leave for the host. */
#define VW_NOTE_COUNT 1024

#endif
