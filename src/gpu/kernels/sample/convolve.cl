/* One axis of the separable engine for general kernels. A group makes 32 columns, or 8 rows or
 * planes, along that axis. Its threads work out a batch of their taps together, and each then
 * applies them to a run of voxels across the axis. */
#include "gpu/kernels/positions/place.h"

#define AXIS VW_PASS_AXIS
#define STENCILS (AXIS == VW_X ? VW_THREADS_X : VW_THREADS / VW_THREADS_X)
#define BATCH (VW_THREADS / STENCILS)
#define RUN_STEP (VW_RUN_AXIS == VW_X ? VW_THREADS_X : VW_THREADS_Y)

VW_FN vw_index within_target(const vw_arguments *job, int axis, vw_index voxel)
{
    return vw_lesser(voxel, (vw_index)job->size[axis] - 1);
}

VW_KERNEL
{
    VW_SHARED vw_real weights[VW_THREADS];
    VW_SHARED vw_index places[VW_THREADS]; /* [tap of the batch][stencil] */
    const vw_arguments *job = &arguments;
    const vw_kernel *own_kernel = &job->sampling.kernels[AXIS];
    vw_index voxel[3], c;
    const vw_index frame = vw_find_piece_of_layer(job, voxel, &c);
    const vw_support support =
        vw_support_at(own_kernel, vw_shape(AXIS), &job->map, (vw_index)job->window[AXIS].length,
                      vw_aligned_position(
                          job, AXIS, within_target(job, AXIS, voxel[AXIS] + VW_THREAD % STENCILS)));

    VW_UNROLL
    for (int a = 0; a < 3; a++)
        voxel[a] += vw_thread_along(a);
    vw_index lines[VW_RUN];
    vw_real sums[VW_RUN], total = 0;
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++) {
        lines[i] = 0;
        sums[i] = 0;
        VW_UNROLL
        for (int a = 0; a < 3; a++)
            if (a != AXIS)
                lines[i] +=
                    within_target(job, a, voxel[a] + (a == VW_RUN_AXIS ? i * RUN_STEP : 0)) *
                    vw_source_stride(job, a);
    }

    const vw_source_pointer from = vw_source_layer(job, source, frame, c);
    for (int done = 0; done < job->pass_taps; done += BATCH) {
        const int tap = done + VW_THREAD / STENCILS;
        VW_BARRIER();
        if (tap < job->pass_taps) {
            weights[VW_THREAD] = vw_tap_weight(own_kernel, vw_shape(AXIS), &support, tap);
            places[VW_THREAD] = vw_locate(&job->window[AXIS], support.first + tap);
        }
        VW_BARRIER();
        const int count = (int)vw_lesser(BATCH, job->pass_taps - done);
        for (int k = 0; k < count; k++) {
            const int slot = k * STENCILS + (int)vw_thread_along(AXIS);
            const vw_real weight = weights[slot];
            const bool is_border = VW_HAS_BORDER && places[slot] < 0;
            const vw_index along = is_border ? 0 : places[slot] * vw_source_stride(job, AXIS);
            total += weight;
            VW_UNROLL
            for (int i = 0; i < VW_RUN; i++) {
                const vw_real value = vw_load(from + (lines[i] + along));
                sums[i] = weight == 0 ? sums[i]
                                      : vw_fma(weight, is_border ? vw_border(job) : value, sums[i]);
            }
        }
    }

    const vw_real scale = own_kernel->normalizes ? 1 / total : 1;
    bool exists = true, outside = false;
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        exists &= voxel[a] < (vw_index)job->size[a];
        outside |=
            a != VW_RUN_AXIS && vw_falls_outside(job, a, vw_aligned_position(job, a, voxel[a]));
    }
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++, voxel[VW_RUN_AXIS] += RUN_STEP) {
        const vw_i64 position = vw_aligned_position(job, VW_RUN_AXIS, voxel[VW_RUN_AXIS]);
        if (exists && voxel[VW_RUN_AXIS] < (vw_index)job->size[VW_RUN_AXIS])
            target[vw_layer_offset(&job->target, frame, c) + vw_voxel_offset(&job->target, voxel)] =
                outside || vw_falls_outside(job, VW_RUN_AXIS, position)
                    ? (vw_target_bits)job->outside
                    : vw_result(job, sums[i] * scale);
    }
}
