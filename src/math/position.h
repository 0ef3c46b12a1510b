/* Where an output voxel lies in the input, as a fixed-point index.
 *
 * A position is a sum of integers, one for each output axis, and each depends on that axis's
 * absolute index alone. So every device, tile and thread finds the same position, to the bit. */
#ifndef VW_MATH_POSITION_H
#define VW_MATH_POSITION_H

#include "math/real.h"

/* A position within 2^-16 of a half index is on it. */
#define VW_SNAP_BITS 16

/* The fraction bits that single and double precision want, and how many of the last ones the
 * weights ignore. Those take up the sum's rounding errors, so that a position that was meant to be
 * whole gives its neighbours a weight of exactly 0. */
#define VW_SINGLE_BITS 32
#define VW_SINGLE_KEPT_BITS 23
#define VW_DOUBLE_BITS 44
#define VW_DOUBLE_SPARE_BITS 3

/* The change in position from one output voxel to the next. `tail` holds 32 more fraction bits,
 * which keep the last voxel of a long axis as accurate as the first. */
typedef struct vw_step {
    vw_i64 head;
    vw_u64 tail;
} vw_step;

typedef struct vw_position_map {
    vw_i64 origin[3];   /* of output voxel 0, raised by half of what the weights ignore */
    vw_step step[3][3]; /* [input axis][output axis] */
    int bits;           /* after the point */
    int spare_bits;     /* of those, how many the weights ignore */
} vw_position_map;

/* What output index `index`, which is not negative, adds to a position. Monotonic in `index`. */
VW_FN vw_i64 vw_advance(vw_step step, vw_index index)
{
    const vw_u64 low = (vw_u32)index, tail = (vw_u32)step.tail;
#if VW_LONG_INDICES
    return index * step.head + (vw_i64)((vw_u64)(index >> 32) * tail + (low * tail >> 32));
#else
    return (vw_i64)low * step.head + (vw_i64)(low * tail >> 32);
#endif
}

VW_FN vw_i64 vw_position(const vw_position_map *map, int axis, vw_index x, vw_index y, vw_index z)
{
    return map->origin[axis] + vw_advance(map->step[axis][0], x) +
           vw_advance(map->step[axis][1], y) + vw_advance(map->step[axis][2], z);
}

/* The least and greatest position over the output voxels from `first` to `last`. */
VW_FN void vw_position_range(const vw_position_map *map, int axis, const vw_index first[3],
                             const vw_index last[3], vw_i64 *least, vw_i64 *greatest)
{
    *least = *greatest = map->origin[axis];
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        const vw_step step = map->step[axis][a];
        *least += vw_advance(step, step.head < 0 ? last[a] : first[a]);
        *greatest += vw_advance(step, step.head < 0 ? first[a] : last[a]);
    }
}

/* Moves a position so that its whole part is the middle tap, or the lower of the middle two. With
 * one tap that is the nearest voxel, and ties go up. */
VW_FN vw_i64 vw_centred(vw_i64 position, int bits, int taps)
{
    const vw_i64 midway = (vw_i64)1 << (bits - 1), snap = (vw_i64)1 << (bits - VW_SNAP_BITS);
    return position + (taps == 1 ? midway + snap : taps % 2 ? midway : 0);
}

/* The first of the `taps` voxels that make up the value at a position. */
VW_FN vw_index vw_first_tap(vw_i64 position, int bits, int taps)
{
    return (vw_index)(vw_centred(position, bits, taps) >> bits) - (taps - 1) / 2;
}

VW_FN vw_index vw_nearest(vw_i64 position, int bits)
{
    return vw_first_tap(position, bits, 1);
}

/* The fraction that gives those taps their weights, made by placing its bits in the mantissa of 1.
 */
VW_FN vw_real vw_fraction(vw_i64 position, int bits, int taps)
{
    position = vw_centred(position, bits, taps);
#if VW_REAL_IS_DOUBLE
    const vw_u64 kept = (vw_u64)position >> VW_DOUBLE_SPARE_BITS << VW_DOUBLE_SPARE_BITS;
    return vw_double_from_bits(vw_double_bits(1) | kept << (64 - bits) >> 12) - 1;
#else
    const vw_u32 kept = bits == 32 ? (vw_u32)position >> (32 - VW_SINGLE_KEPT_BITS)
                                   : (vw_u32)(position >> (bits - VW_SINGLE_KEPT_BITS)) & 0x7fffff;
    return vw_float_from_bits(vw_float_bits(1) | kept) - 1;
#endif
}

#endif
