/* Warps a batch: interpolating, copying or voting. */
#include "cpu/kernels/batch/chunk.h"

/* ---- Interpolating --------------------------------------------------------------------------- */

static void add_pair(vw_chunk *restrict chunk, const int tap[3], bool is_single)
{
    const vw_real *left = chunk->weight[tap[VW_X]][VW_X][0],
                  *right = chunk->weight[tap[VW_X] + !is_single][VW_X][0];
    const vw_real *along_y = chunk->weight[tap[VW_Y]][VW_Y][0],
                  *along_z = chunk->weight[tap[VW_Z]][VW_Z][0];
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++)
        chunk->values[2][i] =
            vw_fma(along_y[i] * along_z[i],
                   vw_fma(right[i], chunk->values[1][i], left[i] * chunk->values[0][i]),
                   chunk->values[2][i]);
}

static void sum_taps(vw_chunk *chunk, const char *image)
{
    memset(chunk->values[2], 0, sizeof(vw_reals));
    int tap[3];
    for (tap[VW_Z] = 0; !chunk->all_state && tap[VW_Z] < chunk->width[VW_Z]; tap[VW_Z]++)
        for (tap[VW_Y] = 0; tap[VW_Y] < chunk->width[VW_Y]; tap[VW_Y]++)
            for (tap[VW_X] = 0; tap[VW_X] < chunk->width[VW_X]; tap[VW_X] += 2) {
                const bool is_single = tap[VW_X] + 1 == chunk->width[VW_X];
                vw_load_tap_pair(chunk->values[0], chunk->values[1], chunk, image, tap, is_single);
                add_pair(chunk, tap, is_single);
            }
}

/* Gives the same bits as sum_taps. */
VW_FN void sum_corners(vw_chunk *restrict chunk, const vw_real *image, int depth)
{
    for (int first = 0, count = vw_lanes_of(chunk); first < count; first += VW_PAIRS) {
        _Alignas(64) vw_corners corner;
        vw_load_corners(corner, image, chunk->step, chunk->cell + first, depth);
        VW_KEEP_LOOP
        for (int lane = 0; lane < VW_PAIRS; lane++) {
            const int i = first + lane;
            vw_real sum = 0;
            VW_UNROLL
            for (int row = 0; row < 2 * depth; row++) {
                const int y = row % 2, z = row / 2;
                sum = vw_fma(chunk->weight[y][VW_Y][0][i] * chunk->weight[z][VW_Z][0][i],
                             vw_fma(chunk->weight[1][VW_X][0][i], corner[z][y][1][lane],
                                    chunk->weight[0][VW_X][0][i] * corner[z][y][0][lane]),
                             sum);
            }
            chunk->values[2][i] = sum;
        }
    }
}

static void interpolate(vw_chunk *chunk, int channel)
{
    const char *image = vw_channel_of(chunk->batch, VW_IMAGE, chunk->item, channel);
    vw_prefetch_taps(chunk, image);
    if (chunk->all_state || !vw_has_corner_pairs(chunk))
        sum_taps(chunk, image);
    else if (chunk->width[VW_Z] == 2)
        sum_corners(chunk, (const vw_real *)image, 2);
    else
        sum_corners(chunk, (const vw_real *)image, 1);
    vw_real *sums = chunk->values[2];
    const vw_real fill = vw_fill_value(chunk->batch);
    int suspect = 0;
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
        suspect |= !vw_is_finite(sums[i]);
        sums[i] = chunk->state[i] & VW_IS_OUTSIDE ? fill : sums[i];
    }
    vw_store_chunk(sums, chunk, VW_VALUES, channel);
    /* A tap of weight 0 may have spoilt a sum that is not finite. */
    for (int i = 0; suspect && i < chunk->count; i++)
        if (!vw_is_finite(sums[i]) && !(chunk->state[i] & (VW_IS_OUTSIDE | VW_IS_STRAY)))
            vw_warp_stray(chunk, i, channel, channel + 1);
}

/* ---- Copying and voting ---------------------------------------------------------------------- */

/* The bits of voxels or their keys, as wide as any type. */
typedef uint64_t wide_bits[VW_CHUNK];

VW_FN void store_bits_of(const vw_chunk *chunk, const uint64_t *bits, int channel, int size)
{
    const vw_batch *batch = chunk->batch;
    const int64_t stride = vw_byte_stride(batch, VW_VALUES, VW_X);
    const uint64_t outside = batch->job->outside;
    for (const vw_segment *row = chunk->segment; row < chunk->segment + chunk->segment_count;
         row++) {
        char *to = vw_address_in(batch, VW_VALUES, chunk->item, channel, row->voxel);
        for (int i = row->at, end = i + row->count; i < end; i++, to += stride)
            vw_put_bits(to, chunk->state[i] & VW_IS_OUTSIDE ? outside : bits[i], size);
    }
}

/* Stores voxels of the image's type. */
static void store_bits(const vw_chunk *chunk, uint64_t *bits, int channel)
{
    const vw_batch *batch = chunk->batch;
    for (int i = 0; batch->form.type[VW_IMAGE] != batch->form.type[VW_VALUES] && i < chunk->count;
         i++)
        bits[i] = vw_copied_bits(batch, bits[i]);
    VW_WITH_SIZE(batch->form.type[VW_VALUES], store_bits_of, chunk, bits, channel)
}

VW_FN void load_bits(uint64_t *restrict to, const vw_chunk *chunk, const char *image, int size)
{
    for (int i = 0, count = chunk->count; i < count; i++)
        to[i] = vw_get_bits(image + (int64_t)chunk->cell[i] * size, size);
}

static void copy(const vw_chunk *chunk, int channel)
{
    wide_bits bits;
    const char *image = vw_channel_of(chunk->batch, VW_IMAGE, chunk->item, channel);
    VW_WITH_SIZE(chunk->batch->form.type[VW_IMAGE], load_bits, bits, chunk, image)
    store_bits(chunk, bits, channel);
}

/* The voxels of a chunk whose taps disagree, side by side, so that they vote in vectors. */
typedef struct ballots {
    _Alignas(64) vw_key key[VW_MAX_BALLOTS][VW_CHUNK_PITCH];
    vw_reals ahead[3]; /* the weight of the second tap along each axis */
    vw_key winner[VW_CHUNK_PITCH];
    int voxel[VW_CHUNK], count;
} ballots;

/* Gives each voxel its first tap's bits, and lists those that need a vote. */
VW_FN void collect_ballots(ballots *restrict votes, uint64_t *restrict bits, const vw_chunk *chunk,
                           const char *image, const int64_t offset[VW_MAX_BALLOTS], int size)
{
    int count = 0;
    for (int i = 0; i < chunk->count; i++) {
        const char *cell = image + (int64_t)chunk->cell[i] * size;
        vw_key key[VW_MAX_BALLOTS], differences = 0;
        VW_UNROLL
        for (int k = 0; k < VW_MAX_BALLOTS; k++) {
            key[k] = (vw_key)vw_get_bits(cell + offset[k] * size, size);
            differences |= key[k] ^ key[0];
        }
        bits[i] = key[0];
        if (!differences || chunk->state[i] & VW_IS_OUTSIDE)
            continue;
        VW_UNROLL
        for (int k = 0; k < VW_MAX_BALLOTS; k++)
            votes->key[k][count] = key[k];
        votes->voxel[count++] = i;
    }
    votes->count = count;
}

VW_FN void count_ballots(ballots *restrict votes, vw_key zero, int rule)
{
    for (int i = 0, count = (int)vw_known_padded(votes->count + VW_PAD - 1); i < count; i++) {
        vw_key key[VW_MAX_BALLOTS];
        vw_real weight[VW_MAX_BALLOTS];
        VW_UNROLL
        for (int k = 0; k < VW_MAX_BALLOTS; k++) {
            key[k] = votes->key[k][i];
            weight[k] = 1;
            VW_EACH_AXIS(a)
                weight[k] *= k >> a & 1 ? votes->ahead[a][i] : 1 - votes->ahead[a][i];
        }
        votes->winner[i] = vw_vote_of_few(key, weight, VW_MAX_BALLOTS, rule, zero);
    }
}

static void elect(ballots *restrict votes, const vw_chunk *chunk)
{
    const vw_batch_form *form = &chunk->batch->form;
    const int type = form->type[VW_IMAGE], count = votes->count;
    for (int k = 0; k < VW_MAX_BALLOTS; k++) {
        memset(votes->key[k] + count, 0, VW_PAD * sizeof(vw_key));
        for (int i = 0; i < count; i++)
            votes->key[k][i] = vw_key_of(votes->key[k][i], type);
    }
    for (int a = 0; a < 3; a++) {
        memset(votes->ahead[a], 0, (size_t)(count + VW_PAD) * sizeof(vw_real));
        for (int i = 0; a < form->axes && i < count; i++)
            votes->ahead[a][i] = chunk->fraction[a][votes->voxel[i]];
    }
    const vw_key zero = vw_key_of(0, type);
    if (form->label_rule == VW_TIES_TO_NEAREST)
        count_ballots(votes, zero, VW_TIES_TO_NEAREST);
    else if (form->label_rule == VW_TIES_TO_SMALLEST)
        count_ballots(votes, zero, VW_TIES_TO_SMALLEST);
    else
        count_ballots(votes, zero, VW_HALF_OR_ZERO);
}

static void vote(const vw_chunk *chunk, int channel)
{
    const vw_batch *batch = chunk->batch;
    const int type = batch->form.type[VW_IMAGE];
    const char *image = vw_channel_of(batch, VW_IMAGE, chunk->item, channel);
    int64_t offset[VW_MAX_BALLOTS];
    for (int k = 0; k < VW_MAX_BALLOTS; k++)
        offset[k] = vw_offset_of_block_tap(chunk, (int[]){k & 1, k >> 1 & 1, k >> 2});
    vw_prefetch_taps(chunk, image);
    ballots votes;
    wide_bits bits;
    VW_WITH_SIZE(type, collect_ballots, &votes, bits, chunk, image, offset)
    elect(&votes, chunk);
    for (int i = 0; i < votes.count; i++)
        bits[votes.voxel[i]] = vw_bits_of_key(votes.winner[i], type);
    store_bits(chunk, bits, channel);
    /* Folding changes the order of the taps, which settles ties. */
    for (int i = 0; i < votes.count; i++)
        if (chunk->state[votes.voxel[i]] == VW_IS_FOLDED)
            vw_warp_stray(chunk, votes.voxel[i], channel, channel + 1);
}

/* ---- The stage ------------------------------------------------------------------------------- */

typedef struct warp_run {
    const vw_batch_stage *stage;
    vw_batch batch;
    vw_pieces pieces;
    int64_t channel_groups;
    vw_workers workers;
} warp_run;

static void warp_chunk(vw_chunk *chunk, int first, int end)
{
    const vw_batch_form *form = &chunk->batch->form;
    vw_place_chunk(chunk, 0);
    vw_weigh_chunk(chunk, 1);
    chunk->all_state &= VW_IS_OUTSIDE;
    for (int c = first; c < end; c++) {
        if (form->label_rule)
            vote(chunk, c);
        else if (form->copies)
            copy(chunk, c);
        else
            interpolate(chunk, c);
    }
    for (int i = 0; chunk->any_state & VW_IS_STRAY && i < chunk->count; i++)
        if (chunk->state[i] & VW_IS_STRAY)
            vw_warp_stray(chunk, i, first, end);
}

static void run_task(void *context, int64_t task, int worker)
{
    const warp_run *run = context;
    vw_chunk *chunk = vw_memory_of_worker(&run->workers, worker);
    const int64_t layer = task / run->pieces.count, group = layer % run->channel_groups;
    const int64_t channels = run->stage->job.size[VW_COMPONENT];
    const int first = (int)(group * channels / run->channel_groups);
    const int end = (int)((group + 1) * channels / run->channel_groups);
    vw_open_piece(chunk, run->stage, &run->batch, &run->pieces, (int)(layer / run->channel_groups),
                  task % run->pieces.count);
    while (vw_next_chunk(chunk)) {
        for (int i = 0; chunk->all_stray && i < chunk->count; i++)
            vw_warp_stray(chunk, i, first, end);
        if (!chunk->all_stray)
            warp_chunk(chunk, first, end);
    }
}

bool vw_run_warp(const vw_batch_stage *stage, int threads)
{
    threads = vw_threads_for(stage, threads);
    warp_run run = {stage, vw_batch_of(stage), vw_pieces_of(stage),
                    .workers = vw_hire_workers(threads, sizeof(vw_chunk))};
    if (!run.workers.memory)
        return false;
    const int64_t pieces = run.pieces.count * stage->job.size[VW_FRAME];
    run.channel_groups = vw_min(vw_ceil_div(threads, pieces), stage->job.size[VW_COMPONENT]);
    vw_parallel_for(&run.workers.team, pieces * run.channel_groups, run_task, &run);
    free(run.workers.memory);
    return true;
}
