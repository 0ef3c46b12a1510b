/* The gather engine, reading through the cache. A thread makes a run of VW_RUN voxels along
 * VW_RUN_AXIS. If it is whole, and its taps are held as they stand, it needs no boundary and no
 * branch, and has all its loads in flight at once. */
#include "gpu/kernels/sample/sample.h"

#define RUN_STEP (VW_RUN_AXIS == VW_Y ? VW_THREADS_Y : 1)
#define AXES (VW_FIRST_PLANE_ONLY ? 2 : 3) /* along which positions matter */

typedef struct run {
    vw_i64 position[3]; /* without the term of the run's own axis */
    vw_index first;     /* index in the whole output */
    int last;           /* counted from `first` */
} run;

VW_FN vw_i64 position_in_run(const vw_arguments *job, const run *along, int axis, int i)
{
    if (axis >= AXES)
        return 0;
    return along->position[axis] + vw_advance(job->map.step[axis][VW_RUN_AXIS], along->first + i);
}

VW_FN vw_target_pointer place_in_run(const vw_arguments *job, vw_target_pointer target, int i)
{
    return target + i * (vw_index)job->target.stride[VW_RUN_AXIS];
}

/* Returns false if a result was not finite, and may thus be wrong. */
VW_FN bool sample_held_run(const vw_arguments *job, vw_source_pointer source,
                           vw_target_pointer target, const run *along)
{
    vw_target_bits results[VW_RUN][VW_CHANNELS];
    bool finite = true;
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++) {
        vw_i64 position[3] = {0};
        vw_index offset = 0;
        VW_UNROLL
        for (int a = 0; a < AXES; a++) {
            position[a] = position_in_run(job, along, a, i * RUN_STEP);
            const vw_index first = vw_first_tap(position[a], vw_bits(job), vw_taps(a));
            offset += (first - (vw_index)job->window[a].start) * vw_source_stride(job, a);
        }
        finite &= vw_sample_held(job, source + offset, position, results[i]);
    }
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++)
        vw_store_channels(job, place_in_run(job, target, i * RUN_STEP), results[i]);
    return finite;
}

VW_FN void sample_run(const vw_arguments *job, vw_source_pointer source, vw_target_pointer target,
                      const run *along)
{
    bool held = along->last == (VW_RUN - 1) * RUN_STEP, outside = false;
    VW_UNROLL
    for (int a = 0; a < AXES; a++) {
        const vw_i64 start = position_in_run(job, along, a, 0);
        const vw_i64 end = position_in_run(job, along, a, along->last);
        const bool rises = job->map.step[a][VW_RUN_AXIS].head >= 0;
        const vw_i64 least = rises ? start : end, greatest = rises ? end : start;
        const vw_index first = vw_first_tap(least, vw_bits(job), vw_taps(a));
        const vw_index last = vw_first_tap(greatest, vw_bits(job), vw_taps(a));
        held &= vw_window_holds(&job->window[a], first, last - first + vw_taps(a));
        held &= vw_is_within(&job->window[a], least, greatest);
        outside |= vw_is_outside(&job->window[a], least, greatest);
    }
    if (held && sample_held_run(job, source, target, along))
        return;
    VW_LOOP
    for (int i = 0; i <= along->last; i += RUN_STEP) {
        vw_target_bits result[VW_CHANNELS];
        vw_make_outside(job, result);
        if (!outside) {
            const vw_i64 position[3] = {position_in_run(job, along, VW_X, i),
                                        position_in_run(job, along, VW_Y, i),
                                        position_in_run(job, along, VW_Z, i)};
            vw_sample_anywhere(job, source, position, result);
        }
        vw_store_channels(job, place_in_run(job, target, i), result);
    }
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], index[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        index[a] = (vw_index)job->start[a] + voxel[a];
    run along;
    along.first = index[VW_RUN_AXIS];
    along.last = (int)vw_lesser((VW_RUN - 1) * RUN_STEP,
                                (vw_index)job->size[VW_RUN_AXIS] - 1 - voxel[VW_RUN_AXIS]) &
                 -RUN_STEP;
    index[VW_RUN_AXIS] = 0;
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        along.position[a] = vw_position(&job->map, a, index[VW_X], index[VW_Y], index[VW_Z]);

    VW_LOOP
    for (vw_index c = 0; c < vw_components(job); c++)
        sample_run(job, source + vw_layer_offset(&job->source, frame, c),
                   target + vw_layer_offset(&job->target, frame, c) +
                       vw_voxel_offset(&job->target, voxel),
                   &along);
}
