/* Sampling at points, one for each thread. Components share a point's position. */
#include "gpu/kernels/sample.h"

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3];
    const vw_index frame = vw_find_piece(job, voxel);
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        voxel[a] += vw_thread_along(a);
        if (voxel[a] >= (vw_index)job->size[a])
            return;
    }
    vw_i64 position[3];
    vw_index first_tap = 0;
    bool finite = true, held = true;
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &job->window[a];
        const vw_coordinate x =
            a < VW_POINT_AXES
                ? points[vw_layer_offset(&job->points, 0, a) + vw_voxel_offset(&job->points, voxel)]
                : 0;
        finite &= isfinite(x) != 0;
        position[a] = vw_position_of_coordinate(&job->map, a, vw_brought_near(window, x));
        const vw_index first = vw_first_tap(position[a], vw_bits(job), vw_taps(a));
        held &= vw_window_holds(window, first, vw_taps(a)) &&
                vw_is_within(window, position[a], position[a]);
        first_tap += held ? (first - (vw_index)window->start) * vw_source_stride(job, a) : 0;
    }

    VW_LOOP
    for (vw_index c = 0; c < vw_components(job); c++) {
        const vw_source_pointer layer = source + vw_layer_offset(&job->source, frame, c);
        const vw_real quick =
            held && !VW_PICKS ? vw_interpolate_held(job, layer + first_tap, position) : 0;
        vw_target_bits result = (vw_target_bits)job->outside;
        if (finite && held && (VW_FINITE || vw_is_finite(quick)))
            result = VW_PICKS ? vw_pick(job, layer + first_tap) : vw_result(job, quick);
        else if (finite)
            result = vw_sample_anywhere(job, layer, position);
        VW_STORE_ONCE(target + vw_layer_offset(&job->target, frame, c) +
                          vw_voxel_offset(&job->target, voxel),
                      result);
    }
}
