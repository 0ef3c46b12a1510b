/* What a kernel for batches is told, and how it reads and writes its tensors. The structs have the
 * same layout in C, CUDA and OpenCL C. */
#ifndef VW_MATH_BATCH_JOB_H
#define VW_MATH_BATCH_JOB_H

#include "math/convert.h"
#include "math/kernel.h"
#include "math/strides.h"

#ifdef VW_ON_HOST
#include <voxwarp/batch.h>
#endif

/* What each tensor is for. A resizing reads the image and writes the values, as a warp does. */
enum {
    VW_IMAGE,
    VW_VALUES,
    VW_MATRIX,
    VW_FIELD,
    VW_MATRIX_TANGENT,
    VW_FIELD_TANGENT,
    VW_FIELD_GRADIENT,
    VW_PARTIALS, /* the results of a reduction: sums for a matrix's gradient, or exponents */
    VW_TABLES,
    VW_ROLE_COUNT
};

/* The settings that a GPU compiles a kernel for, and that the CPU branches on. All are ints. */
typedef struct vw_batch_form {
    int axes;
    int type[VW_ROLE_COUNT]; /* 0 if a tensor is absent */
    int taps[3];             /* a resizing has its tables' widths, and 0 for an axis left alone */
    int shape[3];
    int boundary[3]; /* of the taps; never VW_FILL */
    int bounded[3];  /* a position beyond the image's faces is outside */
    int field_kind;
    int field_taps; /* along the last axis, if the field is interpolated there; else 0 */
    int z_first;
    int has_index_matrix;
    int grid_boundary; /* the boundary that a grid's positions are folded by first, or 0 */
    int fuses_grid;    /* a grid's value becomes an index with one fused multiply-add */
    int copies;        /* each value is one voxel's bits */
    int label_rule;    /* of a vote, or 0 */
    int rounding;
    int has_fill;  /* the taps beyond the image hold a constant other than 0 */
    int sum_words; /* a splat sums each voxel in this many 64-bit integers, or in a real if 0 */
} vw_batch_form;

/* One axis of the image that a warp samples. */
typedef struct vw_warp_axis {
    vw_kernel weighing;
    float half_width[2]; /* their sum, in voxels */
    int length;
    float end;     /* the length again */
    float padding; /* the coefficients that a prefilter has added before the image's first voxel */
    /* Positions whose whole part is at or beyond these have all their taps beyond the image. On an
     * axis that repeats, they are moved by multiples of `cycle` to within these. */
    float lowest, highest, cycle;
} vw_warp_axis;

/* A banded matrix that resizes one axis. It has `rows` values each of: the row's first tap, as an
 * int; the weight of the fill value; and the weight of each tap in turn. */
typedef struct vw_table {
    vw_i64 offset; /* in the tensor VW_TABLES, which holds reals */
    int rows, columns, width;
    int wraps; /* a tap's index may be up to `columns` too low or too high */
} vw_table;

/* Dividing a number below 2^31 by a constant, with a multiplication (Granlund and Montgomery). */
typedef struct vw_divisor {
    vw_u32 divisor, multiplier, shift;
} vw_divisor;

/* How a GPU's groups share the work, along x, y, z and the components. Frames come last. */
typedef struct vw_groups {
    vw_divisor pieces[4];
    int piece[4];       /* what one group makes */
    int thread_bits[4]; /* the base-2 logarithm of the group's threads */
    vw_u32 first;       /* the launch's first group */
    vw_u32 pieces_of_frame;
} vw_groups;

typedef struct vw_batch_job {
    vw_strides layout[VW_TABLES]; /* of the roles before that one */
    vw_warp_axis axis[3];
    vw_table table[3];
    vw_u64 index_matrix[3][4]; /* the bits of a double, or of two floats that sum to it */
    vw_u64 outside;            /* the fill value's bits in the values' type */
    vw_u64 fill_label;         /* the same in the image's type */
    vw_u64 fill;               /* the same as a vw_real */
    int size[5];               /* of the values */
    int partial_count;         /* the partial sums of each item's gradient by the matrix */
    int sum_bits;              /* a splat's integer sums give the largest value this many bits */
    int unused;
    vw_groups groups;
} vw_batch_job;

typedef struct vw_batch {
#ifdef VW_ON_HOST
    vw_batch_form form;
#endif
    const vw_batch_job *job;
    VW_GLOBAL char *data[VW_ROLE_COUNT];
} vw_batch;

/* A GPU's form is a global constant, so that each function folds before it is inlined. */
#if defined(__OPENCL_VERSION__)
typedef __constant const vw_batch_form *vw_form_pointer;
__constant vw_batch_form vw_the_form = VW_FORM;
#define vw_form_of(batch) (&vw_the_form)
#elif defined(__CUDACC__)
typedef const vw_batch_form *vw_form_pointer;
static __device__ constexpr vw_batch_form vw_the_form = VW_FORM;
#define vw_form_of(batch) (&vw_the_form)
#else
typedef const vw_batch_form *vw_form_pointer;
#define vw_form_of(batch) (&(batch)->form)
#endif

/* Visits the taps with x fastest. `k` is an array of three ints. */
#define VW_EACH_TAP(taps, k)                                                   \
    VW_TAP_LOOP for ((k)[VW_Z] = 0; (k)[VW_Z] < (taps)[VW_Z]; (k)[VW_Z]++)     \
        VW_TAP_LOOP for ((k)[VW_Y] = 0; (k)[VW_Y] < (taps)[VW_Y]; (k)[VW_Y]++) \
            VW_TAP_LOOP for ((k)[VW_X] = 0; (k)[VW_X] < (taps)[VW_X]; (k)[VW_X]++)

#ifdef VW_ON_HOST
#define VW_TAP_LOOP
#define VW_MAY_ALIAS __attribute__((may_alias))
/* The host has no constant form to fold, so inlining or unrolling these would only make code. */
#define VW_GENERIC_FN static __attribute__((noinline, unused))
#define VW_KEEP_ROLLED _Pragma("GCC unroll 1")
#define VW_UNROLL_ON_GPU VW_KEEP_ROLLED
#else
/* A few taps are unrolled, so that their weights stay in registers. */
#if VW_TAPS_X * VW_TAPS_Y * VW_TAPS_Z <= 8
#define VW_TAP_LOOP VW_UNROLL
#else
#define VW_TAP_LOOP VW_KEEP_ROLLED
#endif
#define VW_KEEP_ROLLED _Pragma("unroll 1")
#define VW_MAY_ALIAS
#define VW_GENERIC_FN VW_FN
#define VW_UNROLL_ON_GPU VW_UNROLL
#endif
typedef unsigned short VW_MAY_ALIAS vw_stored2;
typedef vw_u32 VW_MAY_ALIAS vw_stored4;
typedef vw_u64 VW_MAY_ALIAS vw_stored8;

VW_FN vw_u64 vw_read_bits(VW_GLOBAL const char *values, vw_index offset, int type)
{
    switch (vw_size_of(type)) {
    case 1: return ((VW_GLOBAL const unsigned char *)values)[offset];
    case 2: return ((VW_GLOBAL const vw_stored2 *)values)[offset];
    case 4: return ((VW_GLOBAL const vw_stored4 *)values)[offset];
    default: return ((VW_GLOBAL const vw_stored8 *)values)[offset];
    }
}

VW_FN void vw_write_bits(VW_GLOBAL char *values, vw_index offset, int type, vw_u64 bits)
{
    switch (vw_size_of(type)) {
    case 1: ((VW_GLOBAL unsigned char *)values)[offset] = (unsigned char)bits; break;
    case 2: ((VW_GLOBAL vw_stored2 *)values)[offset] = (unsigned short)bits; break;
    case 4: ((VW_GLOBAL vw_stored4 *)values)[offset] = (vw_u32)bits; break;
    default: ((VW_GLOBAL vw_stored8 *)values)[offset] = bits; break;
    }
}

VW_FN vw_real vw_read_real(VW_GLOBAL const char *values, vw_index offset, int type)
{
    return vw_decode(vw_read_bits(values, offset, type), type);
}

/* The first value of one channel of one item. */
VW_FN VW_GLOBAL char *vw_channel_of(const vw_batch *batch, int role, int item, int channel)
{
    return batch->data[role] + vw_layer_offset(&batch->job->layout[role], item, channel) *
                                   vw_size_of(vw_form_of(batch)->type[role]);
}

VW_GENERIC_FN vw_real vw_get_value(const vw_batch *batch, int role, int item, int channel,
                                   const vw_index voxel[3])
{
    return vw_read_real(vw_channel_of(batch, role, item, channel),
                        vw_voxel_offset(&batch->job->layout[role], voxel),
                        vw_form_of(batch)->type[role]);
}

VW_GENERIC_FN void vw_set_bits(const vw_batch *batch, int role, int item, int channel,
                               const vw_index voxel[3], vw_u64 bits)
{
    vw_write_bits(vw_channel_of(batch, role, item, channel),
                  vw_voxel_offset(&batch->job->layout[role], voxel), vw_form_of(batch)->type[role],
                  bits);
}

VW_GENERIC_FN vw_u64 vw_bits_of_value(const vw_batch *batch, int role, vw_real value)
{
    return vw_encode(value, vw_form_of(batch)->type[role], vw_form_of(batch)->rounding, 0);
}

/* The values' bits for a voxel of the image that is copied. */
VW_GENERIC_FN vw_u64 vw_copied_bits(const vw_batch *batch, vw_u64 bits)
{
    return vw_recode(bits, vw_form_of(batch)->type[VW_IMAGE], vw_form_of(batch)->type[VW_VALUES],
                     vw_form_of(batch)->rounding, 0);
}

/* Whether the voxels that are copied would not survive a trip through a real. */
VW_FN bool vw_copies_wide_bits(vw_form_pointer form)
{
    const int type = form->type[VW_IMAGE];
    return form->copies && vw_size_of(type) > (vw_is_integer(type) ? 2 : (int)sizeof(vw_real));
}

VW_FN vw_real vw_fill_value(const vw_batch *batch)
{
    return vw_decode(batch->job->fill, VW_REAL_TYPE);
}

/* ---- Tables ---------------------------------------------------------------------------------- */

/* A GPU applies wider tables one axis at a time. */
enum { VW_WIDEST_FUSED_TABLE = 8 };

enum { VW_FIRST_TAP_COLUMN, VW_FILL_COLUMN, VW_WEIGHT_COLUMN };

VW_FN VW_GLOBAL vw_real *vw_table_column(VW_GLOBAL char *tables, const vw_table *table, int column)
{
    return (VW_GLOBAL vw_real *)tables + table->offset + (vw_i64)column * table->rows;
}

VW_FN VW_GLOBAL int *vw_first_taps(VW_GLOBAL char *tables, const vw_table *table)
{
    return (VW_GLOBAL int *)vw_table_column(tables, table, VW_FIRST_TAP_COLUMN);
}

VW_FN vw_real vw_table_weight(VW_GLOBAL char *tables, const vw_table *table, int row, int tap)
{
    return vw_table_column(tables, table, VW_WEIGHT_COLUMN + tap)[row];
}

/* The voxel of a tap in a table that wraps. */
VW_FN int vw_wrapped_tap(const vw_table *table, int tap)
{
    return tap < 0 ? tap + table->columns : tap >= table->columns ? tap - table->columns : tap;
}

/* The share of the fill value in a voxel, given its share so far and that along another axis. */
VW_FN vw_real vw_joined_share(vw_real share, vw_real other)
{
    return vw_fma(1 - share, other, share);
}

#endif
