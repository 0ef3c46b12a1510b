/* One axis of a long Gaussian. A group makes a stretch of 32 lines along that axis. They pass
 * through shared memory for a batch of taps at a time, and a thread sums a run of VW_RUN voxels of
 * one line in its registers. */
#include "gpu/kernels/positions/place.h"
#include "math/blur.h"

#define AXIS VW_PASS_AXIS
#define ACROSS (AXIS == VW_X ? VW_Y : VW_X)
#define LINES 32
#define STRETCH (VW_THREADS / LINES * VW_RUN)
#define BATCH (6 * VW_RUN)
#define PITCH (STRETCH + BATCH + 1) /* odd, so that the lines lie in every bank */

enum { BORDER = -1, CROPPED = -2 };

typedef struct __attribute__((aligned(16))) tile {
    vw_real weight[BATCH], scale[STRETCH], values[LINES * PITCH];
    vw_index held[VW_THREADS]; /* where memory holds each place of the lines */
} tile;

/* What a thread loads or stores in a turn, of lines of some length. Neighbouring threads lie along
 * x, so that they coalesce. */
VW_FN int line_of(int turn, int length)
{
    return AXIS == VW_X ? turn * (VW_THREADS / length) + VW_THREAD / length : VW_THREAD % LINES;
}

VW_FN int place_of(int turn, int length)
{
    return AXIS == VW_X ? VW_THREAD % length : turn * (VW_THREADS / LINES) + VW_THREAD / LINES;
}

VW_FN bool crops(const vw_arguments *job)
{
    return VW_HAS_BORDER && job->sampling.kernels[AXIS].crops;
}

VW_FN void plan_batch(const vw_arguments *job, vw_index first, int length, int done, int count,
                      VW_LOCAL tile *shared)
{
    const vw_window *window = &job->window[AXIS];
    const vw_index index = first + done + vw_lesser(VW_THREAD, length + count - 2);
    const bool is_cropped = crops(job) && (index < 0 || index >= (vw_index)window->length);
    shared->held[VW_THREAD] = is_cropped ? CROPPED : vw_locate(window, index);
    if (VW_THREAD < count) /* weights that sum to less than 1 cannot overflow */
        shared->weight[VW_THREAD] =
            vw_blur_weight(&job->sampling.kernels[AXIS], job->pass_taps, done + VW_THREAD) /
            (vw_real)(job->pass_taps + 1);
}

/* No load waits for a branch, so that many are in flight at once. */
VW_FN void load_batch(const vw_arguments *job, vw_source_pointer from, int lines,
                      VW_LOCAL tile *shared)
{
    const int places = AXIS == VW_X ? VW_THREADS : STRETCH + BATCH;
    const int turns = LINES * places / VW_THREADS;
    if (AXIS == VW_X && VW_THREAD >= STRETCH + BATCH)
        return;
    vw_real values[LINES];
    VW_UNROLL
    for (int i = 0; i < turns; i++) {
        const int line = line_of(i, places), place = place_of(i, places);
        /* NOLINTNEXTLINE(clang-analyzer-core.*): other threads filled the tile */
        const vw_index held = shared->held[place];
        const vw_real value =
            vw_load(from + (vw_lesser(line, lines - 1) * vw_source_stride(job, ACROSS) +
                            (VW_HAS_BORDER && held < 0 ? 0 : held) * vw_source_stride(job, AXIS)));
        values[i] = !VW_HAS_BORDER || held >= 0 ? value : held == BORDER ? vw_border(job) : 0;
    }
    VW_UNROLL
    for (int i = 0; i < turns; i++)
        shared->values[line_of(i, places) * PITCH + place_of(i, places)] = values[i];
}

/* Taps beyond `count` must not even be multiplied by 0, since they may be NaN. */
VW_FN void add_taps(VW_LOCAL const tile *shared, int done, int count, vw_real sums[VW_RUN])
{
    VW_LOCAL const vw_real *run =
        shared->values + VW_THREAD % LINES * PITCH + VW_THREAD / LINES * VW_RUN + done;
    vw_real line[2 * VW_RUN - 1];
    VW_UNROLL
    for (int i = 0; i < VW_RUN - 1; i++)
        line[i] = run[i];
    VW_UNROLL
    for (int k = 0; k < VW_RUN; k++) {
        if (k == count)
            break;
        const vw_real weight = shared->weight[done + k];
        line[VW_RUN - 1 + k] = run[VW_RUN - 1 + k];
        VW_UNROLL
        for (int i = 0; i < VW_RUN; i++)
            sums[i] = vw_fma(weight, line[i + k], sums[i]);
    }
}

VW_FN void add_batch(VW_LOCAL const tile *shared, int count, vw_real sums[VW_RUN])
{
    const int in_whole_runs = count & -VW_RUN;
    VW_LOOP
    for (int done = 0; done < in_whole_runs; done += VW_RUN)
        add_taps(shared, done, VW_RUN, sums);
    if (in_whole_runs < count)
        add_taps(shared, in_whole_runs, count - in_whole_runs, sums);
}

VW_FN vw_real weight_that_counts(const vw_arguments *job, VW_LOCAL const tile *shared,
                                 vw_index first, int count)
{
    const int from = crops(job) ? (int)vw_clamp(-first, 0, count) : 0;
    const int to =
        crops(job) ? (int)vw_clamp((vw_index)job->window[AXIS].length - first, 0, count) : count;
    vw_real total = 0;
    for (int k = from; k < to; k++)
        /* NOLINTNEXTLINE(clang-analyzer-core.*): other threads filled the tile */
        total += shared->weight[k];
    return total;
}

VW_KERNEL
{
    VW_SHARED tile shared;
    const vw_arguments *job = &arguments;
    vw_index voxel[3], c;
    const vw_index frame = vw_find_piece_of_layer(job, voxel, &c);
    const int taps = job->pass_taps, lines = vw_piece_length(job, ACROSS, voxel);
    const int length = vw_piece_length(job, AXIS, voxel);
    const int third = VW_X + VW_Y + VW_Z - AXIS - ACROSS;
    const vw_source_pointer from =
        vw_source_layer(job,
                        source + (voxel[ACROSS] * vw_source_stride(job, ACROSS) +
                                  voxel[third] * vw_source_stride(job, third)),
                        frame, c);
    const vw_index first = vw_window_start(
        vw_nearest(vw_aligned_position(job, AXIS, voxel[AXIS]), vw_bits(job)), taps);

    const int totals = crops(job) ? STRETCH : 1; /* that differ */
    vw_real sums[VW_RUN] = {0}, total = 0;
    for (int done = 0; done < taps; done += BATCH) {
        const int count = (int)vw_lesser(BATCH, taps - done);
        plan_batch(job, first, length, done, count, &shared);
        VW_BARRIER();
        load_batch(job, from, lines, &shared);
        VW_BARRIER();
        if (VW_THREAD / LINES * VW_RUN < length)
            add_batch(&shared, count, sums);
        if (VW_THREAD < totals)
            total += weight_that_counts(job, &shared, first + done + VW_THREAD, count);
        VW_BARRIER();
    }

    if (VW_THREAD < totals)
        shared.scale[VW_THREAD] = 1 / total;
    /* The results too pass through shared memory if a thread's run lies along x. */
    VW_UNROLL
    for (int i = 0; i < VW_RUN * (AXIS == VW_X); i++)
        shared.values[VW_THREAD % LINES * PITCH + VW_THREAD / LINES * VW_RUN + i] = sums[i];
    VW_BARRIER();
    const vw_target_pointer to = vw_target_in_layer(job, target, frame, c, voxel);
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++) {
        const int line = line_of(i, STRETCH);
        const int place = AXIS == VW_X ? place_of(i, STRETCH) : VW_THREAD / LINES * VW_RUN + i;
        const vw_real sum = AXIS == VW_X ? shared.values[line * PITCH + place] : sums[i];
        const vw_target_bits result = vw_result(job, sum * shared.scale[crops(job) ? place : 0]);
        if (line < lines && place < length)
            to[line * (vw_index)job->target.stride[ACROSS] +
               place * (vw_index)job->target.stride[AXIS]] = result;
    }
}
