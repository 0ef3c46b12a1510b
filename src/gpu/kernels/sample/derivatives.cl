/* A value and its derivatives, from the same taps: a thread for each point. */
#include "gpu/kernels/positions/place.h"
#include "math/kernel.h"

#if VW_TAPS_X * VW_TAPS_Y * VW_TAPS_Z <= 64
#define ALONG_AXIS VW_UNROLL
#else
#define ALONG_AXIS VW_LOOP
#endif

typedef struct tap {
    vw_real weight, derivative;
    vw_index held; /* by vw_locate */
} tap;

VW_FN void place_taps(const vw_arguments *job, int axis, vw_i64 position, tap *taps)
{
    const vw_kernel *own_kernel = &job->sampling.kernels[axis];
    const vw_support support = vw_support_at(own_kernel, vw_shape(axis), &job->map,
                                             (vw_index)job->window[axis].length, position);
    vw_real weights = 0, derivatives = 0;
    ALONG_AXIS
    for (int k = 0; k < vw_taps(axis); k++) {
        taps[k].weight = vw_tap_weight(own_kernel, vw_shape(axis), &support, k);
        taps[k].derivative = vw_tap_derivative(own_kernel, vw_shape(axis), &support, k);
        taps[k].held = vw_locate(&job->window[axis], support.first + k);
        weights += taps[k].weight;
        derivatives += taps[k].derivative;
    }
    if (!own_kernel->normalizes)
        return;
    ALONG_AXIS
    for (int k = 0; k < vw_taps(axis); k++) {
        taps[k].weight /= weights;
        taps[k].derivative =
            vw_normalized_derivative(taps[k].derivative, taps[k].weight, weights, derivatives);
    }
}

VW_FN vw_real plus_weighted(vw_real sum, vw_real weight, vw_real value)
{
    return vw_plus_weighted(sum, weight, value, VW_FINITE);
}

/* `from` is a value and its derivatives along the axes before this one. */
VW_FN void add_tap(vw_real *to, const vw_real *from, tap by, int axis)
{
    VW_UNROLL
    for (int s = 0; s <= axis; s++)
        to[s] = plus_weighted(to[s], by.weight, from[s]);
    to[axis + 1] = plus_weighted(to[axis + 1], by.derivative, from[0]);
}

VW_FN void sum_taps(const vw_arguments *job, vw_source_pointer source, const tap *x, const tap *y,
                    const tap *z, vw_real total[4])
{
    ALONG_AXIS
    for (int k = 0; k < VW_TAPS_Z; k++) {
        vw_real plane[3] = {0, 0, 0};
        ALONG_AXIS
        for (int j = 0; j < VW_TAPS_Y; j++) {
            vw_real row[2] = {0, 0};
            ALONG_AXIS
            for (int i = 0; i < VW_TAPS_X; i++) {
                const vw_index offset = x[i].held * vw_source_stride(job, VW_X) +
                                        y[j].held * vw_source_stride(job, VW_Y) +
                                        z[k].held * vw_source_stride(job, VW_Z);
                const vw_real value = VW_HAS_BORDER && (x[i].held | y[j].held | z[k].held) < 0
                                          ? vw_border(job)
                                          : vw_load(source + offset);
                add_tap(row, &value, x[i], VW_X);
            }
            add_tap(plane, row, y[j], VW_Y);
        }
        add_tap(total, plane, z[k], VW_Z);
    }
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_i64 position[3];
    const bool inside = vw_place_inside(job, points, voxel, position);
    tap x[VW_TAPS_X], y[VW_TAPS_Y], z[VW_TAPS_Z];
    place_taps(job, VW_X, inside ? position[VW_X] : 0, x);
    place_taps(job, VW_Y, inside ? position[VW_Y] : 0, y);
    place_taps(job, VW_Z, inside ? position[VW_Z] : 0, z);
    VW_LOOP
    for (vw_index layer = 0; layer < vw_layers(job); layer++) {
        vw_real total[4] = {0, 0, 0, 0};
        if (inside)
            sum_taps(job, source + vw_offset_of_layer(job, &job->source, frame, layer), x, y, z,
                     total);
        const vw_target_pointer to = target + vw_offset_of_layer(job, &job->target, frame, layer) +
                                     vw_voxel_offset(&job->target, voxel);
        VW_UNROLL
        for (int s = 0; s <= VW_POINT_AXES; s++)
            to[s * job->components * job->target.stride[VW_COMPONENT]] =
                inside || s > 0 ? vw_result(job, total[s]) : (vw_target_bits)job->outside;
    }
}
