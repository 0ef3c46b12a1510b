/* What the host tells every kernel, and the shapes that both must agree on. */
#ifndef VW_GPU_KERNELS_COMMON_ARGUMENTS_H
#define VW_GPU_KERNELS_COMMON_ARGUMENTS_H

#include "math/kernel.h"
#include "math/prefilter.h"

/* Where a view's values lie in its buffer, counted in values. */
typedef struct vw_strides {
    vw_i64 offset;
    vw_i64 stride[5];
} vw_strides;

/* A vw_stage, in fields whose layout is the same in C, CUDA and OpenCL C. */
typedef struct vw_arguments {
    vw_strides source, target, points;
    vw_i64 table_offset;
    vw_window window[3];                  /* of the source */
    vw_i64 start[3], size[3];             /* of the target */
    vw_i64 components, source_components; /* the second, when finishing, those of a mask */
    vw_i64 frames,
        frames_in_turn; /* side by side in the launch, and one after another in a thread */
    vw_position_map map;
    /* Bits of doubles: the matrix, then the offset. A gradient has its turn here, as vw_real. */
    vw_u64 linear[4][3];
    vw_kernel kernels[3];
    vw_u64 outside, missing;     /* bits of the target's type */
    vw_u64 border_label, nodata; /* bits of the source's */
    vw_u64 border, tolerance, range[2], min_weight, term_scale, least_alpha; /* bits of vw_real */
    vw_u64 ticket; /* a kernel that meets what needs a masked tile leaves this in its notes */
    int piece[3];  /* the target voxels that one group makes */
    int pieces[3]; /* how many of those there are along each axis */
    int first_of_term[4];
    int taps[3];
    int reading, pass_taps;
    unsigned char has_nodata, coordinates, fraction[3], sweeps, unused[6];
} vw_arguments;

#ifdef VW_ON_HOST
_Static_assert(sizeof(vw_arguments) + 5 * sizeof(void *) <= 1024,
               "all that OpenCL promises a kernel");
#endif

/* The shared memory of bricks.cl: all that OpenCL gives a group on NVIDIA's cards. */
#define VW_BRICK_BYTES (47 << 10)

/* A kernel for wide stencils is compiled for its count of taps up to this, and beyond for a power
 * of two. */
#define VW_MAX_UNROLLED_TAPS 12

/* The most planes that a group of separable.cl makes. */
#define VW_MAX_MARCH 64

/* A group of prefilter.cl or blur.cl makes this many columns, and reads a margin more for a filter
 * along x. */
#define VW_STRIP_WIDTH 128
#define VW_PREFILTER_MARGIN(order, is_double) ((VW_HALO_OF(order, is_double) + 15) & ~15)
#define VW_STRIP_RUN(is_double) ((is_double) ? 16 : 32)

/* A mean of so many bytes can be rounded in one step. */
#define VW_MAX_BYTES_IN_MEAN 400

/* The sums that a group of mean.cl has along x, and so the longest window that suits it. */
#define VW_MEAN_SLOTS 2048
#define VW_MAX_DOUBLED_TAPS (VW_MEAN_SLOTS / 2)

/* The numbers that kernels can leave for the host. */
#define VW_READBACK_COUNT 1024

#endif
