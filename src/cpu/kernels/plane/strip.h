/* Nearest and linear sampling within a plane. It reads the source in place, a strip of a row at a
 * time, and needs only 32 bits for each number. */
#ifndef VW_CPU_KERNELS_PLANE_STRIP_H
#define VW_CPU_KERNELS_PLANE_STRIP_H

#include "cpu/kernels/positions/walk.h"

enum { VW_STRIP = 8 * VW_RUN };

/* A load from a first tap spans at most this many voxels. */
enum { VW_LOADED_VOXELS = 4 };

/* Positions along x and y, in their high and low halves. */
typedef struct vw_split_positions {
    _Alignas(64) vw_u32 whole[2][VW_STRIP];
    vw_u32 fraction[2][VW_STRIP];
} vw_split_positions;

/* Each array is filled to a multiple of VW_RUN, by repeating the last voxel. */
typedef struct vw_strip {
    vw_split_positions at; /* centred, so that the whole part is the first tap */

    int first[VW_STRIP]; /* bytes from the start of the plane to the first tap, if interior */

    uint32_t outside[VW_STRIP / VW_RUN]; /* a bit for each voxel */
    int strays[VW_STRIP]; /* the voxels that are neither outside nor in the interior */
    int count, outside_count, stray_count;
} vw_strip;

/* What the strips of a piece share, if they start at one x. */
typedef struct vw_strip_column {
    vw_split_positions advance;
    int64_t ends[2][2]; /* the advance of the first voxel and of the last */
    const vw_stage *piece;
    int64_t x;
    int count;
    /* The first taps of the interior: memory holds all that is loaded from there. */
    int least[2], cells[2];
    int64_t lowest[2], highest[2]; /* the centred positions that are inside */
} vw_strip_column;

void vw_begin_strips(vw_strip_column *column, const vw_stage *piece, int64_t x)
    VW_PER_VARIANT(vw_begin_strips);

void vw_place_strip(vw_strip *strip, const vw_strip_column *column, int64_t y, int64_t z)
    VW_PER_VARIANT(vw_place_strip);

/* Gives a kernel without `run` for a stage that it does not serve. */
vw_kernel_for_stage vw_plane_kernel VW_PER_VARIANT(vw_plane_kernel);

/* Tells the compiler that a loop over a strip needs no remainder. */
VW_FN int vw_in_whole_runs(int count)
{
    return (count + VW_RUN - 1) & -VW_RUN;
}

#endif
