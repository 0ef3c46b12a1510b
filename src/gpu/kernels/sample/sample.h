/* Sampling one voxel straight from the source, with kernels that have a basis. */
#ifndef VW_GPU_KERNELS_SAMPLE_SAMPLE_H
#define VW_GPU_KERNELS_SAMPLE_SAMPLE_H

#include "gpu/kernels/positions/place.h"
#include "math/basis.h"

/* The taps along one axis, with the boundary applied. */
typedef struct vw_stencil {
    vw_index offset[VW_MAX_TAPS];
    bool is_border[VW_MAX_TAPS];
    vw_real weight[VW_MAX_TAPS];
} vw_stencil;

VW_FN void vw_weigh_position(const vw_arguments *job, int axis, vw_i64 position, vw_real *weight)
{
    vw_basis_weights(vw_basis_of(&job->sampling.kernels[axis], vw_shape(axis)),
                     vw_fraction(position, vw_bits(job), vw_taps(axis)), vw_taps(axis), weight);
}

VW_FN void vw_place_stencil(const vw_arguments *job, int axis, vw_i64 position, vw_stencil *at)
{
    const vw_index first = vw_first_tap(position, vw_bits(job), vw_taps(axis));
    vw_weigh_position(job, axis, position, at->weight);
    VW_UNROLL
    for (int k = 0; k < vw_taps(axis); k++) {
        const vw_index held = vw_locate(&job->window[axis], first + k);
        at->is_border[k] = VW_HAS_BORDER && held < 0;
        at->offset[k] = at->is_border[k] ? 0 : held * vw_source_stride(job, axis);
    }
}

VW_FN vw_real vw_blend_any(const vw_real *value, const vw_real *weight, int taps)
{
    const vw_real quick = vw_blend(value, weight, taps);
    if (VW_FINITE || vw_is_finite(quick))
        return quick;
    return vw_blend_carefully(value, weight, taps);
}

VW_FN void vw_sample_plane(const vw_arguments *job, vw_source_pointer plane,
                           const vw_stencil *along_x, const vw_stencil *along_y, vw_real *result)
{
    vw_real values[VW_CHANNELS][VW_TAPS_Y][VW_TAPS_X];
    VW_UNROLL
    for (int y = 0; y < VW_TAPS_Y; y++) {
        VW_UNROLL
        for (int x = 0; x < VW_TAPS_X; x++) {
            vw_source_bits bits[VW_CHANNELS];
            vw_load_channels(job, plane + (along_y->offset[y] + along_x->offset[x]), bits);
            VW_EACH_CHANNEL(c)
                values[c][y][x] = along_x->is_border[x] || along_y->is_border[y]
                                      ? vw_border(job)
                                      : vw_decode(bits[c], VW_SOURCE_TYPE);
        }
    }
    VW_EACH_CHANNEL(c) {
        vw_real rows[VW_TAPS_Y];
        VW_UNROLL
        for (int y = 0; y < VW_TAPS_Y; y++)
            rows[y] = vw_blend_any(values[c][y], along_x->weight, VW_TAPS_X);
        result[c] = vw_blend_any(rows, along_y->weight, VW_TAPS_Y);
    }
}

VW_FN void vw_pick(const vw_arguments *job, vw_source_pointer voxel, vw_target_bits *result)
{
    vw_source_bits bits[VW_CHANNELS];
    vw_load_channels(job, voxel, bits);
    VW_EACH_CHANNEL(c)
        result[c] = vw_convert(job, bits[c]);
}

VW_FN void vw_blend_held_row(const vw_arguments *job, vw_source_pointer row, const vw_real *weight,
                             vw_real *result)
{
    vw_real values[VW_CHANNELS][VW_TAPS_X];
    VW_UNROLL
    for (int x = 0; x < VW_TAPS_X; x++) {
        vw_source_bits bits[VW_CHANNELS];
        vw_load_channels(job, row + x * vw_source_stride(job, VW_X), bits);
        VW_EACH_CHANNEL(c)
            values[c][x] = vw_decode(bits[c], VW_SOURCE_TYPE);
    }
    VW_EACH_CHANNEL(c)
        result[c] = vw_blend(values[c], weight, VW_TAPS_X);
}

/* Samples taps that need no boundary. Returns false if a result was not finite, and may thus be
 * wrong. */
VW_FN bool vw_sample_held(const vw_arguments *job, vw_source_pointer first_tap,
                          const vw_i64 position[3], vw_target_bits *result)
{
    if (VW_IS_NEAREST) {
        vw_pick(job, first_tap, result);
        return true;
    }
    vw_real weight[3][VW_MAX_TAPS], planes[VW_CHANNELS][VW_TAPS_Z];
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        vw_weigh_position(job, a, position[a], weight[a]);
    VW_UNROLL
    for (int z = 0; z < VW_TAPS_Z; z++) {
        vw_real rows[VW_CHANNELS][VW_TAPS_Y], row[VW_CHANNELS];
        VW_UNROLL
        for (int y = 0; y < VW_TAPS_Y; y++) {
            vw_blend_held_row(
                job,
                first_tap + (z * vw_source_stride(job, VW_Z) + y * vw_source_stride(job, VW_Y)),
                weight[VW_X], row);
            VW_EACH_CHANNEL(c)
                rows[c][y] = row[c];
        }
        VW_EACH_CHANNEL(c)
            planes[c][z] = vw_blend(rows[c], weight[VW_Y], VW_TAPS_Y);
    }
    bool finite = true;
    VW_EACH_CHANNEL(c) {
        const vw_real value = vw_blend(planes[c], weight[VW_Z], VW_TAPS_Z);
        finite &= VW_FINITE || vw_is_finite(value);
        result[c] = vw_result(job, value);
    }
    return finite;
}

/* Shifts a new plane into the last few of each channel. Indexing a ring would move them out of
 * registers. */
VW_FN void vw_push_plane(const vw_arguments *job, vw_source_pointer plane, bool is_border,
                         const vw_stencil *x, const vw_stencil *y, vw_real (*planes)[VW_TAPS_Z])
{
    vw_real newest[VW_CHANNELS] = {0};
    if (!is_border)
        vw_sample_plane(job, plane, x, y, newest);
    VW_EACH_CHANNEL(c) {
        VW_UNROLL
        for (int k = 0; k < VW_TAPS_Z - 1; k++)
            planes[c][k] = planes[c][k + 1];
        planes[c][VW_TAPS_Z - 1] = is_border ? vw_border(job) : newest[c];
    }
}

VW_FN void vw_blend_planes(const vw_arguments *job, vw_real (*planes)[VW_TAPS_Z],
                           const vw_real *weight, vw_target_bits *result)
{
    VW_EACH_CHANNEL(c)
        result[c] = vw_result(job, vw_blend_any(planes[c], weight, VW_TAPS_Z));
}

VW_FN void vw_make_outside(const vw_arguments *job, vw_target_bits *result)
{
    VW_EACH_CHANNEL(c)
        result[c] = (vw_target_bits)job->outside;
}

/* Samples at any position, with any boundary and values. The usual cases have quicker paths. */
VW_FN void vw_sample_anywhere(const vw_arguments *job, vw_source_pointer source,
                              const vw_i64 position[3], vw_target_bits *result)
{
    if (vw_any_outside(job, position)) {
        vw_make_outside(job, result);
        return;
    }
    vw_stencil x, y, z;
    vw_place_stencil(job, VW_X, vw_repeated(job, VW_X, position[VW_X]), &x);
    vw_place_stencil(job, VW_Y, vw_repeated(job, VW_Y, position[VW_Y]), &y);
    vw_place_stencil(job, VW_Z, vw_repeated(job, VW_Z, position[VW_Z]), &z);
    if (VW_IS_NEAREST) {
        vw_pick(job, source + (x.offset[0] + y.offset[0] + z.offset[0]), result);
        return;
    }
    /* A loop keeps the code short. Shifting the arrays along keeps them in registers. */
    vw_real planes[VW_CHANNELS][VW_TAPS_Z] = {{0}};
    VW_LOOP
    for (int i = 0; i < VW_TAPS_Z; i++) {
        vw_push_plane(job, source + z.offset[0], z.is_border[0], &x, &y, planes);
        VW_UNROLL
        for (int k = 0; k < VW_TAPS_Z - 1; k++) {
            z.offset[k] = z.offset[k + 1];
            z.is_border[k] = z.is_border[k + 1];
        }
    }
    vw_blend_planes(job, planes, z.weight, result);
}

#endif
