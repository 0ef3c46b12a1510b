/* The transpose of a warp. Each task owns a slab of the image, and adds to it from every piece that
 * reaches it, in the pieces' order. So the sums do not depend on the threads. */
#include "cpu/kernels/batch/chunk.h"
#include "cpu/kernels/common/simd.h"

/* The voxels along the image's last axis that a piece's taps may reach. */
typedef struct reach {
    int first, last;
} reach;

typedef struct splat_run {
    const vw_batch_stage *stage;
    vw_batch batch;
    vw_pieces pieces;
    int64_t channel_groups, slabs;
    reach *reaches; /* of each piece of each item, if there are several slabs */
    vw_workers workers;
} splat_run;

/* The offsets in a channel that a task owns. */
typedef struct slab {
    int64_t low, high;
} slab;

static void find_reach(void *context, int64_t task, int worker)
{
    const splat_run *run = context;
    const int axis = run->batch.form.axes - 1, taps = run->batch.form.taps[axis];
    const int length = run->stage->job.axis[axis].length;
    vw_chunk *chunk = vw_memory_of_worker(&run->workers, worker);
    vw_open_piece(chunk, run->stage, &run->batch, &run->pieces, (int)(task / run->pieces.count),
                  task % run->pieces.count);
    int least = INT32_MAX, greatest = INT32_MIN;
    while (vw_next_chunk(chunk)) {
        vw_place_chunk(chunk, axis);
        for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
            const int whole = (int)chunk->whole[axis][i], if_outside = -chunk->state[i];
            const int low = (whole & ~if_outside) | (INT32_MAX & if_outside);
            const int high = (whole & ~if_outside) | (INT32_MIN & if_outside);
            least = low < least ? low : least;
            greatest = high > greatest ? high : greatest;
        }
    }
    reach found = {length, -1};
    const int64_t first = (int64_t)least - taps / 2, last = (int64_t)greatest + taps / 2 + 1;
    if (last - first > 2 * (int64_t)length)
        found = (reach){0, length - 1};
    for (int64_t tap = first; tap <= last && last - first <= 2 * (int64_t)length; tap++) {
        const int voxel = vw_voxel_of_tap((int)tap, length, run->batch.form.boundary[axis]);
        if (voxel >= 0)
            found = (reach){(int)vw_min(found.first, voxel), (int)vw_max(found.last, voxel)};
    }
    run->reaches[task] = found;
}

/* A row of taps lies in one slab. `cell` is negative for the voxels that take no part. */
VW_FN void add_taps(vw_real *restrict sums, const vw_chunk *restrict chunk,
                    const int *restrict cell, const vw_real *restrict values, const int tap[3],
                    slab own, int count_along_x)
{
    _Alignas(64) vw_reals shares[2];
    const vw_real *along_y = chunk->weight[tap[VW_Y]][VW_Y][0],
                  *along_z = chunk->weight[tap[VW_Z]][VW_Z][0];
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
        VW_UNROLL
        for (int k = 0; k < count_along_x; k++)
            shares[k][i] =
                values[i] * (along_y[i] * along_z[i]) * chunk->weight[tap[VW_X] + k][VW_X][0][i];
    }
    const int offset = vw_offset_of_block_tap(chunk, tap);
    const int64_t lowest = vw_max(own.low - offset, 0),
                  span = vw_max(own.high - offset - lowest, 0);
    sums += offset;
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
        if ((uint64_t)(cell[i] - lowest) >= (uint64_t)span)
            continue;
        /* As one vector, a pair would wait for the store of the last one, which it overlaps. */
        sums[cell[i]] += shares[0][i];
        if (count_along_x > 1)
            sums[vw_scalar_index(cell[i]) + 1] += shares[1][i];
    }
}

static void add_each_tap(vw_real *sums, const vw_chunk *chunk, const int *cell,
                         const vw_real *values, slab own)
{
    int tap[3];
    for (tap[VW_Z] = 0; tap[VW_Z] < chunk->width[VW_Z]; tap[VW_Z]++)
        for (tap[VW_Y] = 0; tap[VW_Y] < chunk->width[VW_Y]; tap[VW_Y]++)
            for (tap[VW_X] = 0; tap[VW_X] < chunk->width[VW_X]; tap[VW_X] += 2) {
                if (tap[VW_X] + 1 < chunk->width[VW_X])
                    add_taps(sums, chunk, cell, values, tap, own, 2);
                else
                    add_taps(sums, chunk, cell, values, tap, own, 1);
            }
}

/* Each pair is one vector. The voxels take turns out of order, since a pair would wait for the
 * store of its neighbour's, which it overlaps. */
VW_FN void add_corners(vw_real *restrict sums, const vw_chunk *restrict chunk,
                       const int *restrict cell, const vw_real *restrict values, slab own,
                       int depth)
{
    enum { VOXELS_APART = 4 };
    typedef vw_real pair
        __attribute__((vector_size(2 * sizeof(vw_real)), aligned(sizeof(vw_real)), may_alias));
    _Alignas(64) vw_real shares[2][2][2 * VW_CHUNK_PITCH];
    const int count = vw_lanes_of(chunk);
    for (int i = 0; i < count; i++) {
        VW_UNROLL
        for (int k = 0; k < 4 * depth; k++) {
            const int x = k % 2, y = k / 2 % 2, z = k / 4;
            shares[z][y][2 * i + x] =
                values[i] * (chunk->weight[y][VW_Y][0][i] * chunk->weight[z][VW_Z][0][i]) *
                chunk->weight[x][VW_X][0][i];
        }
    }
    const int64_t step_y = chunk->step[VW_Y], step_z = chunk->step[VW_Z];
    for (int first = 0; first < VOXELS_APART; first++)
        for (int i = first; i < count; i += VOXELS_APART) {
            const int64_t at = cell[i];
            const bool owns_all = at >= own.low && at + step_y + (depth - 1) * step_z < own.high;
            VW_UNROLL
            for (int row = 0; row < 2 * depth; row++) {
                const int64_t offset = at + row % 2 * step_y + row / 2 * step_z;
                if (__builtin_expect(owns_all, true) ||
                    (at >= 0 && offset >= own.low && offset < own.high))
                    *(pair *)(sums + offset) += *(const pair *)&shares[row / 2][row % 2][2 * i];
            }
        }
}

static void splat_channel(vw_chunk *chunk, int channel, slab own)
{
    vw_real *sums = (vw_real *)vw_channel_of(chunk->batch, VW_IMAGE, chunk->item, channel);
    vw_prefetch_taps(chunk, (const char *)sums);
    vw_real *values = chunk->values[0];
    vw_load_chunk(values, chunk, VW_VALUES, channel);
    /* A value that is not finite must not reach the taps of weight 0. */
    _Alignas(64) vw_ints cell;
    int any_stray = 0;
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
        const int state =
            (chunk->state[i] & ~VW_IS_FOLDED) | (vw_is_finite(values[i]) ? 0 : VW_IS_STRAY);
        cell[i] = state ? -1 : chunk->cell[i];
        any_stray |= state == VW_IS_STRAY;
    }
    if (!vw_has_corner_pairs(chunk))
        add_each_tap(sums, chunk, cell, values, own);
    else if (chunk->width[VW_Z] == 2)
        add_corners(sums, chunk, cell, values, own, 2);
    else
        add_corners(sums, chunk, cell, values, own, 1);
    for (int i = 0; any_stray && i < vw_lanes_of(chunk); i++)
        if (cell[i] < 0 && !(chunk->state[i] & VW_IS_OUTSIDE))
            vw_splat_stray(chunk, i, channel, own.low, own.high);
}

static void splat_piece(vw_chunk *chunk, int first, int end, slab own)
{
    while (vw_next_chunk(chunk)) {
        if (chunk->all_stray) {
            for (int c = first; c < end; c++)
                for (int i = 0; i < chunk->count; i++)
                    vw_splat_stray(chunk, i, c, own.low, own.high);
            continue;
        }
        vw_place_chunk(chunk, 0);
        if (chunk->all_state & VW_IS_OUTSIDE)
            continue;
        vw_weigh_chunk(chunk, 1);
        for (int c = first; c < end; c++)
            splat_channel(chunk, c, own);
    }
}

static void run_task(void *context, int64_t task, int worker)
{
    const splat_run *run = context;
    const vw_batch_job *job = &run->stage->job;
    const int64_t number = task % run->slabs, group = task / run->slabs % run->channel_groups;
    const int item = (int)(task / run->slabs / run->channel_groups);
    const int first = (int)(group * job->size[VW_COMPONENT] / run->channel_groups);
    const int end = (int)((group + 1) * job->size[VW_COMPONENT] / run->channel_groups);
    const int64_t length = job->axis[run->batch.form.axes - 1].length;
    const int64_t plane = vw_voxels_of_item(&run->stage->tensor[VW_IMAGE]) / length;
    const int64_t from = number * length / run->slabs, to = (number + 1) * length / run->slabs;
    const slab own = {from * plane, to * plane};
    for (int c = first; c < end; c++)
        memset((vw_real *)vw_channel_of(&run->batch, VW_IMAGE, item, c) + own.low, 0,
               (size_t)(own.high - own.low) * sizeof(vw_real));
    vw_chunk *chunk = vw_memory_of_worker(&run->workers, worker);
    for (int64_t piece = 0; piece < run->pieces.count; piece++) {
        const reach *reached =
            run->reaches ? &run->reaches[item * run->pieces.count + piece] : NULL;
        if (reached && (reached->last < from || reached->first >= to))
            continue;
        vw_open_piece(chunk, run->stage, &run->batch, &run->pieces, item, piece);
        splat_piece(chunk, first, end, own);
    }
}

/* Slabs repeat the pieces that straddle them, and groups of channels repeat all positions. So items
 * are shared out first, then channels if there are several for each thread, and last slabs. */
static void share_out(splat_run *run, int threads)
{
    enum { CHANNELS_FOR_A_GROUP = 4, THINNEST_SLAB = 4 };
    const vw_batch_job *job = &run->stage->job;
    const int axis = run->batch.form.axes - 1;
    const int64_t items = job->size[VW_FRAME], channels = job->size[VW_COMPONENT];
    const int64_t wanted = items >= 4 * threads ? 1
                                                : vw_ceil_div(threads, items) *
                                                      (items % threads && items > threads ? 2 : 1);
    const int64_t most_slabs = axis == VW_X ? 1 : vw_max(job->axis[axis].length / THINNEST_SLAB, 1);
    const bool by_channels = channels >= CHANNELS_FOR_A_GROUP * wanted;
    run->slabs = by_channels ? 1 : vw_min(wanted, most_slabs);
    run->channel_groups = vw_min(vw_ceil_div(wanted, run->slabs), channels);
}

bool vw_run_splat(const vw_batch_stage *stage, int threads)
{
    threads = vw_threads_for(stage, threads);
    splat_run run = {stage, vw_batch_of(stage), vw_pieces_of(stage),
                     .workers = vw_hire_workers(threads, sizeof(vw_chunk))};
    share_out(&run, threads);
    const int64_t items = stage->job.size[VW_FRAME], pieces = items * run.pieces.count;
    run.reaches = run.slabs > 1 ? vw_alloc(pieces * (int64_t)sizeof(reach)) : NULL;
    const bool has_memory = run.workers.memory && (run.reaches || run.slabs == 1);
    if (has_memory && run.reaches)
        vw_parallel_for(&run.workers.team, pieces, find_reach, &run);
    if (has_memory)
        vw_parallel_for(&run.workers.team, items * run.channel_groups * run.slabs, run_task, &run);
    free(run.reaches);
    free(run.workers.memory);
    return has_memory;
}
