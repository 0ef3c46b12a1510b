/* One axis of a long Gaussian. A group makes a stretch of 32 lines along that axis. They pass
 * through shared memory for a batch of taps at a time, and a thread sums a run of VW_RUN voxels of
 * one line in its registers. */
#include "gpu/kernels/positions/place.h"
#include "math/blur.h"

#define AXIS VW_PASS_AXIS
#define ACROSS (AXIS == VW_X ? VW_Y : VW_X)
#define LINES 32
#define STRETCH (VW_THREADS / LINES * VW_RUN)
#define BATCH (4 * VW_RUN)
#define PITCH (STRETCH + BATCH + 1) /* odd, so that the lines lie in every bank */

typedef struct tile {
    vw_real values[LINES * PITCH], weight[BATCH], scale[STRETCH];
} tile;

/* Neighbouring threads must lie along x, so that their loads and stores coalesce. */
VW_FN int line_of(int i, int length)
{
    return AXIS == VW_X ? i / length : i % LINES;
}

VW_FN int place_of(int i, int length)
{
    return AXIS == VW_X ? i % length : i / LINES;
}

/* A tap that is cropped counts as 0. */
VW_FN void load_batch(const vw_arguments *job, vw_source_pointer from, int lines, vw_index first,
                      VW_LOCAL tile *shared)
{
    const vw_window *window = &job->window[AXIS];
    const bool crops = job->sampling.kernels[AXIS].crops;
    _Pragma("unroll 8") for (int i = VW_THREAD; i < LINES * (STRETCH + BATCH); i += VW_THREADS)
    {
        const int line = line_of(i, STRETCH + BATCH), place = place_of(i, STRETCH + BATCH);
        const vw_index index = first + place, held = vw_locate(window, index);
        const bool is_border = VW_HAS_BORDER && held < 0;
        const vw_real value =
            vw_load(from + (vw_lesser(line, lines - 1) * vw_source_stride(job, ACROSS) +
                            (is_border ? 0 : held) * vw_source_stride(job, AXIS)));
        const bool is_cropped = crops && (index < 0 || index >= (vw_index)window->length);
        shared->values[line * PITCH + place] = is_cropped ? 0 : is_border ? vw_border(job) : value;
    }
}

/* Taps beyond `count` must not even be multiplied by 0, since they may be NaN. */
VW_FN void add_batch(VW_LOCAL const tile *shared, int count, vw_real sums[VW_RUN])
{
    VW_LOCAL const vw_real *run =
        shared->values + VW_THREAD % LINES * PITCH + VW_THREAD / LINES * VW_RUN;
    VW_LOOP
    for (int done = 0; done < count; done += VW_RUN) {
        vw_real line[2 * VW_RUN - 1];
        VW_UNROLL
        for (int i = 0; i < 2 * VW_RUN - 1; i++)
            line[i] = run[done + i];
        VW_UNROLL
        for (int k = 0; k < VW_RUN; k++) {
            if (done + k == count)
                break;
            const vw_real weight = shared->weight[done + k];
            VW_UNROLL
            for (int i = 0; i < VW_RUN; i++)
                sums[i] = vw_fma(weight, line[i + k], sums[i]);
        }
    }
}

VW_FN vw_real weight_that_counts(const vw_arguments *job, VW_LOCAL const tile *shared,
                                 vw_index first, int count)
{
    const bool crops = job->sampling.kernels[AXIS].crops;
    const int from = crops ? (int)vw_clamp(-first, 0, count) : 0;
    const int to =
        crops ? (int)vw_clamp((vw_index)job->window[AXIS].length - first, 0, count) : count;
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
    vw_index voxel[3];
    const vw_index layer = vw_find_piece(job, voxel);
    const vw_index frame = layer / vw_components(job), c = layer - frame * vw_components(job);
    const int taps = job->pass_taps, lines = vw_piece_length(job, ACROSS, voxel);
    const int third = VW_X + VW_Y + VW_Z - AXIS - ACROSS;
    const vw_source_pointer from = source + vw_layer_offset(&job->source, frame, c) +
                                   (voxel[ACROSS] * vw_source_stride(job, ACROSS) +
                                    voxel[third] * vw_source_stride(job, third));
    const vw_index first = vw_window_start(
        vw_nearest(vw_aligned_position(job, AXIS, voxel[AXIS]), vw_bits(job)), taps);

    vw_real sums[VW_RUN] = {0}, total = 0;
    for (int done = 0; done < taps; done += BATCH) {
        const int count = (int)vw_lesser(BATCH, taps - done);
        load_batch(job, from, lines, first + done, &shared);
        if (VW_THREAD < count) /* weights that sum to less than 1 cannot overflow */
            shared.weight[VW_THREAD] =
                vw_blur_weight(&job->sampling.kernels[AXIS], taps, done + VW_THREAD) /
                (vw_real)(taps + 1);
        VW_BARRIER();
        add_batch(&shared, count, sums);
        if (VW_THREAD < STRETCH)
            total += weight_that_counts(job, &shared, first + done + VW_THREAD, count);
        VW_BARRIER();
    }

    if (VW_THREAD < STRETCH)
        shared.scale[VW_THREAD] = 1 / total;
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++)
        shared.values[VW_THREAD % LINES * PITCH + VW_THREAD / LINES * VW_RUN + i] = sums[i];
    VW_BARRIER();
    const vw_target_pointer to =
        target + vw_layer_offset(&job->target, frame, c) + vw_voxel_offset(&job->target, voxel);
    const int length = vw_piece_length(job, AXIS, voxel);
    VW_UNROLL
    for (int i = VW_THREAD; i < LINES * STRETCH; i += VW_THREADS) {
        const int line = line_of(i, STRETCH), place = place_of(i, STRETCH);
        if (line < lines && place < length)
            to[line * (vw_index)job->target.stride[ACROSS] +
               place * (vw_index)job->target.stride[AXIS]] =
                vw_result(job, shared.values[line * PITCH + place] * shared.scale[place]);
    }
}
