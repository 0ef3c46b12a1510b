/* The gather engine for general kernels: a thread for each voxel, reading through the cache. */
#include "gpu/kernels/positions/place.h"
#include "gpu/kernels/sample/weigh.h"

/* A result that is not finite may be wrong. */
VW_FN vw_real sum_held_row(const vw_arguments *job, const vw_general_taps *taps,
                           vw_source_pointer row)
{
    const vw_source_pointer first = vw_first_of_row(job, taps, row);
    vw_real sum = 0;
    VW_ALONG_X
    for (int i = 0; i < VW_TAPS_X; i++)
        sum = vw_fma(taps->x[i], vw_load(first + i * vw_source_stride(job, VW_X)), sum);
    return sum;
}

VW_FN vw_real sum_any_row(const vw_arguments *job, const vw_general_taps *taps,
                          vw_source_pointer row, bool is_border)
{
    vw_real sum = 0;
    VW_ALONG_X
    for (int i = 0; i < VW_TAPS_X; i++) {
        const vw_index x = vw_locate(&job->window[VW_X], taps->first[VW_X] + i);
        if (taps->x[i] != 0)
            sum = vw_fma(taps->x[i],
                         is_border || (VW_HAS_BORDER && x < 0)
                             ? vw_border(job)
                             : vw_load(row + x * vw_source_stride(job, VW_X)),
                         sum);
    }
    return sum;
}

/* Most voxels lie clear of every edge, and need no boundary. */
VW_FN vw_real sum_held(const vw_arguments *job, const vw_general_taps *taps,
                       vw_source_pointer source)
{
    source +=
        (taps->first[VW_Y] - (vw_index)job->window[VW_Y].start) * vw_source_stride(job, VW_Y) +
        (taps->first[VW_Z] - (vw_index)job->window[VW_Z].start) * vw_source_stride(job, VW_Z);
    vw_real sum = 0;
    VW_LOOP
    for (int k = 0; k < VW_TAPS_Z; k++) {
        vw_real plane = 0;
        VW_ALONG_X
        for (int j = 0; j < VW_TAPS_Y; j++) {
            const vw_index row = j * vw_source_stride(job, VW_Y) + k * vw_source_stride(job, VW_Z);
            plane = vw_fma(taps->y[j], sum_held_row(job, taps, source + row), plane);
        }
        sum = vw_fma(taps->z[k], plane, sum);
    }
    return sum;
}

VW_FN vw_real sum_anywhere(const vw_arguments *job, const vw_general_taps *taps,
                           vw_source_pointer source)
{
    vw_real sum = 0;
    VW_LOOP
    for (int k = 0; k < taps->count[VW_Z]; k++) {
        vw_real plane = 0;
        VW_LOOP
        for (int j = 0; j < taps->count[VW_Y] && taps->z[k] != 0; j++) {
            vw_index row;
            const bool is_border = !vw_find_row(job, taps, j, k, &row);
            if (taps->y[j] != 0)
                plane = vw_fma(taps->y[j], sum_any_row(job, taps, source + row, is_border), plane);
        }
        sum = vw_fma(taps->z[k], plane, sum);
    }
    return sum;
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_i64 position[3];
    const bool inside = vw_place_inside(job, points, voxel, position);
    vw_real x[VW_TAPS_X], y[VW_TAPS_Y], z[VW_TAPS_Z];
    vw_general_taps taps = {{0}, {0}, false, x, y, z};
    if (inside)
        vw_weigh(job, position, &taps);
    const bool held = taps.x_held &&
                      vw_window_holds(&job->window[VW_Y], taps.first[VW_Y], VW_TAPS_Y) &&
                      vw_window_holds(&job->window[VW_Z], taps.first[VW_Z], VW_TAPS_Z);
    VW_EACH_OWN_LAYER(layer, vw_layers(job)) {
        const vw_source_pointer from = source + vw_offset_of_layer(job, &job->source, frame, layer);
        vw_real value = held ? sum_held(job, &taps, from) : 0;
        if (!held || !vw_is_finite(value))
            value = sum_anywhere(job, &taps, from);
        VW_STORE_ONCE(target + vw_offset_of_layer(job, &job->target, frame, layer) +
                          vw_voxel_offset(&job->target, voxel),
                      inside ? vw_result(job, value) : (vw_target_bits)job->outside);
    }
}
