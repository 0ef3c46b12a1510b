/* Plain B-splines at points, or under displacements. A thread makes a run of VW_RUN voxels along
 * VW_RUN_AXIS, so that it has many loads in flight. */
#if ((VW_DISPLACEMENTS && VW_RUN > 1) || (VW_LOCATES == VW_ON_AXES && VW_CHANNELS == 1)) && \
    !VW_REAL_IS_DOUBLE && !VW_COMPONENTS && !VW_LONG_INDICES
/* A whole matrix of pairs would spill out of 40 registers. */
#define VW_RESIDENT_THREADS (VW_IN_PAIRS && !VW_DIAGONAL ? 1280 : 1536)
#endif

#include "gpu/kernels/sample/sample.h"
#if VW_LOCATES && !VW_IN_PAIRS
#include "gpu/kernels/positions/located.h"
#endif

#define RUN_STEP (VW_RUN_AXIS == VW_Y ? VW_THREADS_Y : 1)

typedef struct point_list {
    vw_points_pointer values;
    vw_table_pointer table;
} point_list;

VW_FN void load_added(const vw_arguments *job, point_list points, const vw_index voxel[3],
                      vw_component added[3])
{
    vw_load_point(job, points.values, voxel, added);
#if VW_LOCATES && !VW_IN_PAIRS
    const vw_coordinate point[3] = {added[0], added[1], added[2]};
    VW_UNROLL
    for (int a = 0; a < VW_POINT_AXES; a++)
        added[a] = vw_located(job, points.table, point, a).index;
#endif
}

typedef struct held_run {
    vw_i64 position[VW_RUN][3];
    vw_index first_tap[VW_RUN];
} held_run;

/* A short run repeats its last voxel. */
VW_FN void find_in_run(const vw_arguments *job, const vw_index first[3], int i, vw_index voxel[3])
{
    const vw_index last = ((vw_index)job->size[VW_RUN_AXIS] - 1 - first[VW_RUN_AXIS]) & -RUN_STEP;
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        voxel[a] = first[a] + (a == VW_RUN_AXIS ? vw_lesser(i * RUN_STEP, last) : 0);
}

/* Returns whether every voxel is inside, with taps that memory holds as they stand. */
VW_FN bool place_run(const vw_arguments *job, point_list points, const vw_index first[3],
                     held_run *run)
{
    bool held = true;
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++) {
        vw_index voxel[3];
        vw_component added[3];
        find_in_run(job, first, i, voxel);
        load_added(job, points, voxel, added);
        vw_i64 shift[3] = {0}, offset = 0;
        held &= vw_near_shift(job, added, shift);
        VW_UNROLL
        for (int a = 0; a < 3; a++) {
            const vw_window *window = &job->window[a];
            const vw_i64 position = vw_mapped_position(job, a, voxel) + shift[a];
            const vw_index tap = vw_first_tap(position, vw_bits(job), vw_taps(a));
            held &= vw_window_holds(window, tap, vw_taps(a)) &
                    (VW_HOLDS_ONLY_INSIDE || vw_is_within(window, position, position));
            offset += (vw_i64)(tap - (vw_index)window->start) * vw_source_stride(job, a);
            run->position[i][a] = position;
        }
        run->first_tap[i] = (vw_index)offset;
    }
    return held;
}

/* Returns false if a result was not finite, and may thus be wrong. */
VW_FN bool sample_held_run(const vw_arguments *job, vw_source_pointer source,
                           vw_target_pointer target, const vw_index first[3], const held_run *run)
{
    vw_target_bits results[VW_RUN][VW_CHANNELS];
    bool finite = true;
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++)
        finite &= vw_sample_held(job, source + run->first_tap[i], run->position[i], results[i]);
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++) {
        vw_index voxel[3];
        find_in_run(job, first, i, voxel);
        vw_store_channels(job, target + vw_voxel_offset(&job->target, voxel), results[i]);
    }
    return finite;
}

VW_FN void sample_any_run(const vw_arguments *job, vw_source_pointer source,
                          vw_target_pointer target, point_list points, const vw_index first[3])
{
    VW_LOOP
    for (int i = 0; i < VW_RUN; i++) {
        vw_index voxel[3];
        vw_component added[3];
        vw_i64 position[3];
        find_in_run(job, first, i, voxel);
        load_added(job, points, voxel, added);
        vw_target_bits result[VW_CHANNELS];
        vw_make_outside(job, result);
        if (vw_place_with(job, voxel, added, position))
            vw_sample_anywhere(job, source, position, result);
        vw_store_channels(job, target + vw_voxel_offset(&job->target, voxel), result);
    }
}

/* A point's index along the last axis. On a rectilinear grid, as if its nodes were even. */
VW_FN vw_coordinate rough_depth(const vw_arguments *job, point_list points, const vw_index voxel[3])
{
    const int last = VW_POINT_AXES - 1;
#if VW_LOCATES == VW_IN_WORLD || VW_IN_PAIRS
    vw_component added[3];
    load_added(job, points, voxel, added);
    return vw_rough_shift(job, added, last);
#else
    const vw_coordinate given = vw_load_coordinate(job, points.values, voxel, last);
#if VW_LOCATES == VW_ON_AXES
    return vw_share_of_axis(vw_axes_of(job, points.table) + last, given) *
           (double)job->window[last].length;
#else
    return given;
#endif
#endif
}

VW_FN void sample_run(const vw_arguments *job, vw_source_pointer source, vw_target_pointer target,
                      point_list points, const vw_index first[3], vw_index frame)
{
    held_run run;
    const bool held = place_run(job, points, first, &run);
    VW_EACH_OWN_LAYER(layer, vw_layers(job)) {
        const vw_source_pointer from = source + vw_offset_of_layer(job, &job->source, frame, layer);
        const vw_target_pointer to = target + vw_offset_of_layer(job, &job->target, frame, layer);
        if (!held || !sample_held_run(job, from, to, first, &run))
            sample_any_run(job, from, to, points, first);
    }
}

/* Scattered points would miss the cache, so they are done in sweeps, each over one slab of the
 * source. A group whose first two points lie close together does all of its own in the first. */
VW_FN void sweep_piece(const vw_arguments *job, vw_source_pointer source, vw_target_pointer target,
                       point_list points, vw_index voxel[3], int sweep)
{
    vw_index first[3];
    vw_find_piece(job, first);
    const vw_index end = vw_lesser(first[VW_X] + job->piece[VW_X], (vw_index)job->size[VW_X]);
    const vw_index second[3] = {vw_lesser(first[VW_X] + 1, end - 1), first[VW_Y], first[VW_Z]};
    const bool together =
        fabs(rough_depth(job, points, first) - rough_depth(job, points, second)) < 2;
    if (together && sweep > 0)
        return;
    const float sweeps_per_voxel =
        (float)job->sweeps / (float)job->window[VW_POINT_AXES - 1].length;
    VW_LOOP
    for (; voxel[VW_X] < end; voxel[VW_X] += VW_THREADS_X) {
        const float slab = (float)rough_depth(job, points, voxel) * sweeps_per_voxel;
        if (together || sweep == (int)fmin(fmax(slab, 0.0f), (float)(job->sweeps - 1)))
            sample_run(job, source, target, points, voxel, 0);
    }
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    const point_list list = {points, axes_table};
    if (VW_SWEEPS) /* sweeps take the place of frames in the launch */
        sweep_piece(job, source, target, list, voxel, (int)frame);
    else
        sample_run(job, source, target, list, voxel, frame);
}
