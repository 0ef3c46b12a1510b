/* The voxels of a row: where their first taps lie in a box, and their weights. */
#ifndef VW_CPU_KERNELS_SAMPLE_STENCILS_H
#define VW_CPU_KERNELS_SAMPLE_STENCILS_H

#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/sample/rows.h"
#include "math/basis.h"

typedef struct vw_stencils {
    _Alignas(64) int cell[VW_RUN];
    vw_real weight[3][VW_MAX_TAPS][VW_RUN];
} vw_stencils;

VW_FN void vw_place_along(vw_stencils *restrict at, const vw_row *row, int axis,
                          const vw_real_box *from, int taps)
{
    const int bits = VW_REAL_IS_DOUBLE ? row->piece->map.bits : VW_SINGLE_BITS;
    const vw_real_box box = *from;
    const vw_basis basis = vw_stage_basis(row->piece, axis);
    /* In single precision a position's halves are its whole part and its fraction. */
    vw_u32 whole[VW_RUN] = {0}, fraction[VW_RUN];
#if VW_SHUFFLES_BY_HAND
    vw_split_sums(whole, fraction, row->position[axis], row->advance[axis], VW_RUN);
#endif
    for (int i = 0; i < VW_RUN; i++) {
        const int64_t position =
            VW_SHUFFLES_BY_HAND ? fraction[i] : row->position[axis] + row->advance[axis][i];
        const int cell =
            vw_cell_along(&box, axis, whole[i] + (vw_u32)vw_first_tap(position, bits, taps));
        at->cell[i] = axis == VW_X ? cell : at->cell[i] + cell;
        vw_real weight[VW_MAX_TAPS];
        vw_basis_weights(basis, vw_fraction(position, bits, taps), taps, weight);
        VW_UNROLL
        for (int k = 0; k < taps; k++)
            at->weight[axis][k][i] = weight[k];
    }
}

/* For as many taps along y as along x, and `depth` along z, which is that many or 1. */
VW_FN void vw_place_square(vw_stencils *at, const vw_row *row, const vw_real_box *from, int taps,
                           int depth)
{
    vw_place_along(at, row, VW_X, from, taps);
    vw_place_along(at, row, VW_Y, from, taps);
    if (depth > 1 || from->last_cell[VW_Z] > 0)
        vw_place_along(at, row, VW_Z, from, depth);
}

VW_FN vw_real vw_blend_along(const vw_stencils *at, int axis, int i, const vw_real *values,
                             int taps, bool careful)
{
    vw_real weight[VW_MAX_TAPS] = {0};
    VW_UNROLL
    for (int k = 0; k < taps; k++)
        weight[k] = at->weight[axis][k][i];
    return careful ? vw_blend_carefully(values, weight, taps) : vw_blend(values, weight, taps);
}

/* The linear blend of a voxel's corners, which are [z][y][x]. */
VW_FN vw_real vw_blend_corners(const vw_stencils *at, int i, vw_real corner[2][2][2], int depth,
                               bool careful)
{
    vw_real planes[2] = {0};
    VW_UNROLL
    for (int z = 0; z < depth; z++) {
        const vw_real rows[2] = {vw_blend_along(at, VW_X, i, corner[z][0], 2, careful),
                                 vw_blend_along(at, VW_X, i, corner[z][1], 2, careful)};
        planes[z] = vw_blend_along(at, VW_Y, i, rows, 2, careful);
    }
    return depth > 1 ? vw_blend_along(at, VW_Z, i, planes, depth, careful) : planes[0];
}

#endif
