/* The gather engine, reading through the cache. A thread makes a run of VW_RUN voxels along
 * VW_RUN_AXIS. Those whose taps are held as they stand need no boundary and no branch, and have all
 * their loads in flight at once. The few that are neither so nor clearly outside follow one by one.
 */
#include "gpu/kernels/labels/label_keys.h"

#define RUN_STEP \
    (VW_RUN_AXIS == VW_X ? VW_THREADS_X : VW_RUN_AXIS == VW_Y ? VW_THREADS_Y : VW_THREADS_Z)
#define AXES (VW_FIRST_PLANE_ONLY ? 2 : 3) /* along which positions matter */
#define WHOLE_RUN ((1U << VW_RUN) - 1)

typedef struct run {
    vw_i64 position[VW_RUN][3]; /* counted from the first tap that is held */
    vw_index offset[VW_RUN];    /* from that tap to the voxel's first, or 0 unless it is held */
    vw_u32 held, undecided;     /* a bit for each voxel */
} run;

VW_FN vw_index first_tap(const vw_arguments *job, const run *placed, int i, int axis)
{
    return vw_first_tap(placed->position[i][axis], vw_bits(job), vw_taps(axis));
}

VW_FN bool is_among(vw_index tap, vw_i64 first, vw_i64 count)
{
    return VW_LONG_INDICES ? (vw_u64)tap - (vw_u64)first < (vw_u64)count
                           : (vw_u32)tap - (vw_u32)first < (vw_u32)count;
}

VW_FN bool is_held(const vw_arguments *job, const run *placed, int i)
{
    bool is = true;
    VW_UNROLL
    for (int a = 0; a < AXES; a++)
        is &= is_among(first_tap(job, placed, i, a), 0, job->tap_ranges[a].held_count);
    return is;
}

VW_FN bool may_be_inside(const vw_arguments *job, const run *placed, int i)
{
    bool may = true;
    VW_UNROLL
    for (int a = 0; a < AXES; a++)
        may &= is_among(first_tap(job, placed, i, a), job->tap_ranges[a].inside,
                        job->tap_ranges[a].inside_count);
    return may;
}

/* A run may go on past the target's end, where its voxels are made but not stored. */
VW_FN void place_run(const vw_arguments *job, const vw_index index[3], run *placed)
{
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        /* What vw_first_tap adds to each position is added once, and then cancels. */
        const vw_i64 centring = vw_centred(0, vw_bits(job), vw_taps(a));
        vw_walk walk = vw_walk_from(&job->map, a, index, VW_RUN_AXIS);
        walk.position = vw_opaque(walk.position + centring -
                                  job->tap_ranges[a].held * ((vw_i64)1 << vw_bits(job)));
        VW_UNROLL
        for (int i = 0; i < VW_RUN; i++) {
            const vw_i64 position = a < AXES ? walk.position - centring : 0;
            placed->position[i][a] = VW_VOTES ? vw_snapped(position, vw_bits(job)) : position;
            vw_walk_on(&walk, job->map.step[a][VW_RUN_AXIS], RUN_STEP);
        }
    }
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++) {
        vw_u64 offset = 0;
        VW_UNROLL
        for (int a = 0; a < AXES; a++)
            offset += (vw_u64)first_tap(job, placed, i, a) * (vw_u64)vw_source_stride(job, a);
        placed->offset[i] = (vw_index)offset;
    }
    placed->held = WHOLE_RUN;
    placed->undecided = 0;
    if (is_held(job, placed, 0) & is_held(job, placed, VW_RUN - 1))
        return;
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++) {
        if (!is_held(job, placed, i)) {
            placed->offset[i] = 0;
            placed->held ^= 1U << i;
            placed->undecided |= may_be_inside(job, placed, i) ? 1U << i : 0;
        }
    }
}

/* Stores all the run's voxels, and returns those that may be wrong. */
VW_FN vw_u32 sample_at_once(const vw_arguments *job, vw_source_pointer first_held,
                            vw_target_pointer target, const run *placed, int count)
{
    vw_target_bits results[VW_RUN][VW_CHANNELS];
    vw_u32 not_finite = 0;
    if (placed->held) {
        VW_UNROLL
        for (int i = 0; i < VW_RUN; i++) {
            const vw_source_pointer taps = first_held + placed->offset[i];
            if (VW_VOTES)
                results[i][0] = vw_vote_held(job, taps, placed->position[i]);
            else if (!vw_sample_held(job, taps, placed->position[i], results[i]))
                not_finite |= 1U << i;
        }
    }
    if (placed->held != WHOLE_RUN) {
        VW_UNROLL
        for (int i = 0; i < VW_RUN; i++)
            if (!(placed->held & 1U << i))
                vw_make_outside(job, results[i]);
    }
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++)
        if (i < count)
            vw_store_channels(
                job, target + i * RUN_STEP * (vw_index)job->target.stride[VW_RUN_AXIS], results[i]);
    return (placed->undecided | (not_finite & placed->held)) & ((1U << count) - 1);
}

VW_FN void sample_one(const vw_arguments *job, vw_source_pointer source, vw_target_pointer target,
                      const vw_index first[3], int along)
{
    vw_index index[3] = {first[VW_X], first[VW_Y], first[VW_Z]};
    index[VW_RUN_AXIS] += along;
    vw_i64 position[3] = {0};
    VW_UNROLL
    for (int a = 0; a < AXES; a++)
        position[a] = vw_position(&job->map, a, index[VW_X], index[VW_Y], index[VW_Z]);
    vw_target_bits result[VW_CHANNELS];
    if (VW_VOTES)
        result[0] = vw_vote_anywhere(job, source, position);
    else
        vw_sample_anywhere(job, source, position, result);
    vw_store_channels(job, target + along * (vw_index)job->target.stride[VW_RUN_AXIS], result);
}

VW_FN bool piece_is_outside(const vw_arguments *job, const vw_index piece[3])
{
    bool is = false;
    VW_UNROLL
    for (int a = 0; a < AXES; a++) {
        vw_i64 least, greatest;
        vw_positions_of_piece(job, a, piece, &least, &greatest);
        is |= vw_is_outside(&job->window[a], least, greatest);
    }
    return is;
}

/* The threads take whole rows here, which are quicker to store than the pieces of several. */
VW_FN void fill_piece(const vw_arguments *job, vw_target_pointer target, const vw_index piece[3],
                      vw_index frame)
{
    const vw_u32 width = VW_THREADS_X * (VW_RUN_AXIS == VW_X ? VW_RUN : 1),
                 height = VW_THREADS_Y * (VW_RUN_AXIS == VW_Y ? VW_RUN : 1);
    vw_target_bits outside[VW_CHANNELS];
    vw_make_outside(job, outside);
    VW_EACH_OWN_LAYER(c, vw_components(job)) {
        const vw_target_pointer to = vw_target_in_layer(job, target, frame, c, piece);
        VW_UNROLL
        for (vw_u32 i = 0; i < VW_RUN; i++) {
            const vw_u32 place = ((vw_u32)VW_THREAD + i * VW_THREADS) / VW_LAYER_THREADS;
            const vw_index voxel[3] = {(vw_index)(place % width),
                                       (vw_index)(place / width % height),
                                       (vw_index)(place / width / height)};
            bool exists = true;
            VW_UNROLL
            for (int a = 0; a < 3; a++)
                exists &= voxel[a] < (vw_index)job->size[a] - piece[a];
            if (exists)
                vw_store_channels(job, to + vw_voxel_offset(&job->target, voxel), outside);
        }
    }
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], index[3], first_held = 0;
    const vw_index frame = vw_find_piece(job, voxel);
    if (VW_MOSTLY_OUTSIDE && piece_is_outside(job, voxel)) {
        fill_piece(job, target, voxel, frame);
        return;
    }
    if (!vw_enter_piece(job, voxel))
        return;
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        index[a] = (vw_index)job->start[a] + voxel[a];
    VW_UNROLL
    for (int a = 0; a < AXES; a++)
        first_held +=
            (vw_index)(job->tap_ranges[a].held - job->window[a].start) * vw_source_stride(job, a);
    const vw_index left = (vw_index)job->size[VW_RUN_AXIS] - 1 - voxel[VW_RUN_AXIS];
    const int count = (int)vw_lesser(left, (VW_RUN - 1) * RUN_STEP) / RUN_STEP + 1;
    run placed;
    place_run(job, index, &placed);

    VW_EACH_OWN_LAYER(c, vw_components(job)) {
        const vw_source_pointer from = source + vw_layer_offset(&job->source, frame, c);
        const vw_target_pointer to = vw_target_in_layer(job, target, frame, c, voxel);
        vw_u32 undecided = sample_at_once(job, vw_source_layer(job, source + first_held, frame, c),
                                          to, &placed, count);
        VW_LOOP
        while (undecided) {
            const int last = 31 - (int)VW_LEADING_ZEROS(undecided);
            sample_one(job, from, to, index, last * RUN_STEP);
            undecided ^= 1U << last;
        }
    }
}
