/* A vote on whole colours, or with missing data, runs on packed keys: one unsigned number for each
 * voxel, which holds the keys of its channels, with the first in the highest bits. */
#ifndef VW_MATH_PACK_H
#define VW_MATH_PACK_H

#include "math/rank.h"

/* Two packed keys of each size in bytes are marks. They are no value of a narrower type, and NaN in
 * a float. An integer or a colour of 64 bits leaves none free, so those marks are arbitrary. */
#define VW_MISSING_KEY(size) \
    ((size) == 8 ? 0xfffc0751de0751deUL : (size) == 4 ? 0xfffffffeUL : 0xfffeUL)
#define VW_OUTSIDE_KEY(size) (VW_MISSING_KEY(size) + 1)

/* Appends a channel's key. The shift is in two steps, since it may be by all 64 bits. */
#define VW_WITH_CHANNEL(packed, key, type) ((packed) << 1 << (8 * vw_size_of(type) - 1) | (key))

/* The stored bits of channel `c` of `channels`. */
VW_FN vw_key vw_unpacked_bits(vw_key packed, int c, int channels, int type)
{
    return vw_bits_of_key(packed >> (8 * vw_size_of(type) * (channels - 1 - c)) & vw_all_bits(type),
                          type);
}

#endif
