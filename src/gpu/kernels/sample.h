/* Sampling one voxel straight from the source, with plain B-splines. */
#ifndef VW_GPU_KERNELS_SAMPLE_H
#define VW_GPU_KERNELS_SAMPLE_H

#include "gpu/kernels/place.h"
#include "math/weights.h"

/* The taps along one axis, with the boundary applied. */
typedef struct vw_stencil {
    vw_index offset[VW_MAX_TAPS];
    bool is_border[VW_MAX_TAPS];
    vw_real weight[VW_MAX_TAPS];
} vw_stencil;

VW_FN void vw_place_stencil(const vw_arguments *job, int axis, vw_i64 position, vw_stencil *at)
{
    const vw_index first = vw_first_tap(position, vw_bits(job), vw_taps(axis));
    vw_weights(vw_fraction(position, vw_bits(job), vw_taps(axis)), vw_taps(axis), at->weight);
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

VW_FN vw_real vw_sample_plane(const vw_arguments *job, vw_source_pointer plane,
                              const vw_stencil *along_x, const vw_stencil *along_y)
{
    vw_real values[VW_TAPS_Y][VW_TAPS_X], rows[VW_TAPS_Y];
    VW_UNROLL
    for (int y = 0; y < VW_TAPS_Y; y++) {
        VW_UNROLL
        for (int x = 0; x < VW_TAPS_X; x++) {
            const vw_real value = vw_load(plane + (along_y->offset[y] + along_x->offset[x]));
            values[y][x] = along_x->is_border[x] || along_y->is_border[y] ? vw_border(job) : value;
        }
    }
    VW_UNROLL
    for (int y = 0; y < VW_TAPS_Y; y++)
        rows[y] = vw_blend_any(values[y], along_x->weight, VW_TAPS_X);
    return vw_blend_any(rows, along_y->weight, VW_TAPS_Y);
}

/* For taps that memory holds as they stand. A result that is not finite may be wrong. */
VW_FN vw_real vw_interpolate_held(const vw_arguments *job, vw_source_pointer first_tap,
                                  const vw_i64 position[3])
{
    vw_real weight[3][VW_MAX_TAPS], planes[VW_TAPS_Z];
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        vw_weights(vw_fraction(position[a], vw_bits(job), vw_taps(a)), vw_taps(a), weight[a]);
    VW_UNROLL
    for (int z = 0; z < VW_TAPS_Z; z++) {
        vw_real rows[VW_TAPS_Y];
        VW_UNROLL
        for (int y = 0; y < VW_TAPS_Y; y++) {
            const vw_source_pointer row =
                first_tap + (z * vw_source_stride(job, VW_Z) + y * vw_source_stride(job, VW_Y));
            vw_real values[VW_TAPS_X];
            VW_UNROLL
            for (int x = 0; x < VW_TAPS_X; x++)
                values[x] = vw_load(row + x * vw_source_stride(job, VW_X));
            rows[y] = vw_blend(values, weight[VW_X], VW_TAPS_X);
        }
        planes[z] = vw_blend(rows, weight[VW_Y], VW_TAPS_Y);
    }
    return vw_blend(planes, weight[VW_Z], VW_TAPS_Z);
}

/* The same for any taps, as the target's type. Returns false if the result may be wrong. */
VW_FN bool vw_sample_held(const vw_arguments *job, vw_source_pointer first_tap,
                          const vw_i64 position[3], vw_target_bits *result)
{
    if (VW_PICKS) {
        *result = vw_convert(job, *first_tap);
        return true;
    }
    const vw_real value = vw_interpolate_held(job, first_tap, position);
    *result = vw_result(job, value);
    return VW_FINITE || vw_is_finite(value);
}

/* Right for any position, boundary and values. The kernels have quicker ways for the usual ones. */
VW_FN vw_target_bits vw_sample_anywhere(const vw_arguments *job, vw_source_pointer source,
                                        const vw_i64 position[3])
{
    if (vw_any_outside(job, position))
        return (vw_target_bits)job->outside;
    vw_stencil x, y, z;
    vw_place_stencil(job, VW_X, vw_repeated(job, VW_X, position[VW_X]), &x);
    vw_place_stencil(job, VW_Y, vw_repeated(job, VW_Y, position[VW_Y]), &y);
    vw_place_stencil(job, VW_Z, vw_repeated(job, VW_Z, position[VW_Z]), &z);
    if (VW_PICKS)
        return vw_convert(job, source[x.offset[0] + y.offset[0] + z.offset[0]]);
    /* A loop keeps the code short. Shifting the arrays along keeps them in registers. */
    vw_real planes[VW_TAPS_Z] = {0};
    VW_LOOP
    for (int i = 0; i < VW_TAPS_Z; i++) {
        const vw_real plane =
            z.is_border[0] ? vw_border(job) : vw_sample_plane(job, source + z.offset[0], &x, &y);
        VW_UNROLL
        for (int k = 0; k < VW_TAPS_Z - 1; k++) {
            planes[k] = planes[k + 1];
            z.offset[k] = z.offset[k + 1];
            z.is_border[k] = z.is_border[k + 1];
        }
        planes[VW_TAPS_Z - 1] = plane;
    }
    return vw_result(job, vw_blend_any(planes, z.weight, VW_TAPS_Z));
}

#endif
