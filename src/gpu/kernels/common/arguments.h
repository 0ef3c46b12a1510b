/* What the host tells every kernel, and the shapes that both must agree on. */
#ifndef VW_GPU_KERNELS_COMMON_ARGUMENTS_H
#define VW_GPU_KERNELS_COMMON_ARGUMENTS_H

#include "math/field_matrices.h"
#include "math/kernel.h"
#include "math/prefilter.h"
#include "math/strides.h"

/* Two ranges of a voxel's first tap along one axis. */
typedef struct vw_tap_ranges {
    vw_i64 held, held_count;     /* the voxel is inside, and memory holds its taps as they stand */
    vw_i64 inside, inside_count; /* the voxel may be inside. This is counted from `held` */
} vw_tap_ranges;

/* A vw_stage, in fields whose layout is the same in C, CUDA and OpenCL C. */
typedef struct vw_arguments {
    vw_strides source, target, points;
    vw_i64 table_offset;
    vw_window window[3];                  /* of the source */
    vw_i64 start[3], size[3];             /* of the target */
    vw_i64 components, source_components; /* normalize.cl has the mask's in the second */
    vw_i64 frames, frames_in_turn;        /* frames across the launch, and in each thread */
    vw_position_map map;
    union {
        /* Bits of doubles, or of pairs of floats: the matrix, then the offset. A gradient and
         * the end of a chain have their matrix here, as vw_real. */
        vw_u64 linear[4][3];
        vw_tap_ranges tap_ranges[3]; /* of gather.cl */
    };
    union {
        struct {
            vw_kernel kernels[3];
            vw_u64 missing;                             /* bits of the target's type */
            vw_u64 border_label, nodata;                /* bits of the source's type */
            vw_u64 min_weight, term_scale, least_alpha; /* bits of vw_real */
        } sampling;
        vw_field_matrices field;
        vw_reorient_matrices end;
        vw_u64 displacement[4][3]; /* of a chain without its warps, laid out as `linear` */
    };
    vw_u64 outside;                     /* bits of the target's type */
    vw_u64 border, tolerance, range[2]; /* bits of vw_real */
    vw_u64 ticket; /* raises a flag in the readback; 0 if the host will not look at those */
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

/* The shared memory of gather_shared.cl: all that OpenCL gives a group on NVIDIA's cards. */
#define VW_BRICK_BYTES (47 << 10)
#define VW_BRICK_SIZE(axis, taps) ((axis) == VW_Z ? 2 : (taps) == 4 ? 4 : (axis) == VW_X ? 8 : 2)

/* A general kernel is compiled for its exact count of taps up to this, and beyond for a power of
 * two. */
#define VW_MAX_UNROLLED_TAPS 12

/* The most planes that a group of separable.cl makes. */
#define VW_MAX_MARCH 64

/* A group of prefilter.cl or gaussian_fused.cl makes this many columns, and reads a margin more for
 * a filter along x. */
#define VW_STRIP_WIDTH 128
#define VW_PREFILTER_MARGIN(order, is_double) ((VW_HALO_OF(order, is_double) + 15) & ~15)
#define VW_STRIP_RUN(is_double) ((is_double) ? 16 : 32)

/* A mean of up to this many bytes can be rounded in one step. */
#define VW_MAX_BYTES_IN_MEAN 400

/* A group of mean.cl holds this many sums along x, which limits the window that it can take. */
#define VW_MEAN_SLOTS 2048
#define VW_MAX_DOUBLED_TAPS (VW_MEAN_SLOTS / 2)

/* A group of convolve_planes.cl reads up to so many of the source's columns. It has room for so
 * many taps of all its columns, and of all its rows. */
#define VW_CONVOLVED_SPAN 256
#define VW_CONVOLVED_X_TAPS 1280
#define VW_CONVOLVED_Y_TAPS 512

/* The flags that kernels raise in the readback. See vw_outcome. */
enum { VW_FLAG_NEEDS_MASK, VW_FLAG_WRONG_AT_GAPS, VW_FLAG_COUNT };

/* What each group of scan.cl leaves in the readback. Without gaps, the last lies before the first.
 */
typedef struct vw_scanned {
    vw_u64 least, greatest; /* bits of vw_real */
    int first_gap[3], last_gap[3];
} vw_scanned;

#define VW_MAX_SCANNED_PIECES 1024

#endif
