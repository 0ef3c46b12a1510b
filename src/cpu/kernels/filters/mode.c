/* Shrinks by the mode. Small blocks compare all pairs, for a run of blocks at a time. Large ones
 * count in a hash table. */
#include "cpu/kernels/common/keys.h"
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/filters/blocks.h"

enum { FEW = 32, RUN = 64, CHUNK = 256 };

/* A voxel that is missing, or beyond the image, has no vote. */
typedef struct block_votes {
    _Alignas(64) vw_key key[FEW][RUN];
    vw_key votes[FEW][RUN];
} block_votes;

static void load_votes(vw_key *key, vw_key *votes, const vw_stage *layer, const int64_t held[3],
                       int64_t step, int64_t count)
{
    const vw_view *source = &layer->source.view;
    vw_load_keys(key, vw_value_at(source, held), step * source->stride[VW_X], source->type, count);
    vw_real values[CHUNK];
    const bool masks = layer->missing->applies;
    if (masks)
        vw_load_valid(values, layer, held, step, count);
    for (int64_t i = 0; i < count; i++)
        votes[i] = !masks || vw_is_finite(values[i]);
}

/* Where the count starts in a block of that size, whose voxels are numbered along x, y and z. In a
 * partial block that is the first voxel from where a whole one has its middle. */
static int64_t first_to_count(const vw_stage *layer, const int64_t size[3])
{
    const int64_t x = layer->taps[VW_X] / 2, y = layer->taps[VW_Y] / 2, z = layer->taps[VW_Z] / 2;
    const int64_t row = z * size[VW_Y] + vw_min(y, size[VW_Y]);
    const int64_t first = row * size[VW_X] + (y < size[VW_Y] ? vw_min(x, size[VW_X]) : 0);
    return first < size[VW_X] * size[VW_Y] * size[VW_Z] ? first : 0;
}

/* The first valid voxel with each key collects the votes of the later ones. */
static void compare_pairs(vw_key *restrict winner, const block_votes *restrict all, int count,
                          bool ties_to_smallest)
{
    vw_key most[RUN] = {0};
    for (int k = 0; k < count; k++) {
        vw_key votes[RUN] = {0};
        for (int j = k; j < count; j++) {
            VW_KEEP_LOOP
            for (int i = 0; i < RUN; i++)
                votes[i] += all->votes[j][i] & -(vw_key)(all->key[j][i] == all->key[k][i]);
        }
        for (int i = 0; i < RUN; i++) {
            const bool wins_tie =
                ties_to_smallest & (votes[i] == most[i]) & (all->key[k][i] < winner[i]);
            const bool wins = (all->votes[k][i] != 0) & ((votes[i] > most[i]) | wins_tie);
            winner[i] = wins ? all->key[k][i] : winner[i];
            most[i] = wins ? votes[i] : most[i];
        }
    }
}

static void mode_by_pairs(const vw_stage *layer, const vw_blocks *blocks, char *row, void *scratch)
{
    block_votes *all = scratch;
    const int64_t factor = layer->taps[VW_X], rows = blocks->size[VW_Y] * blocks->size[VW_Z];
    const int count = (int)(factor * rows);
    __builtin_memset(all->key, 0, (size_t)count * sizeof *all->key);
    __builtin_memset(all->votes, 0, (size_t)count * sizeof *all->votes);
    const int64_t first =
        first_to_count(layer, (int64_t[]){factor, blocks->size[VW_Y], blocks->size[VW_Z]});
    for (int k = 0; k < count; k++) {
        const int64_t voxel = (first + k) % count, x = voxel % factor;
        int64_t held[3];
        vw_place_row(blocks, voxel / factor, held);
        held[VW_X] += x;
        if (x < blocks->size[VW_X])
            load_votes(all->key[k], all->votes[k], layer, held, factor,
                       vw_ceil_div(blocks->size[VW_X] - x, factor));
    }
    vw_key winner[RUN] = {0};
    compare_pairs(winner, all, count, layer->window.label_rule == VW_TIES_TO_SMALLEST);
    const vw_type type = layer->source.view.type;
    for (int i = 0; i < RUN; i++)
        winner[i] = vw_bits_of_key(winner[i], type);
    const int64_t width = layer->target.view.size[VW_X];
    vw_real valid_fractions[RUN];
    for (int64_t i = 0; layer->missing->applies && i < width; i++) {
        vw_key valid = 0;
        for (int k = 0; k < count; k++)
            valid += all->votes[k][i];
        valid_fractions[i] =
            (vw_real)valid / (vw_real)(rows * vw_min(factor, blocks->size[VW_X] - i * factor));
    }
    vw_store_selected(layer, row, winner, valid_fractions, width);
}

/* A slot of the hash table. It is free unless `block` is the number of the current block. */
typedef struct tally {
    vw_key key;
    int64_t block, votes;
    int64_t met_after; /* valid voxels counted before the key first appeared */
} tally;

typedef struct table {
    tally *slots;
    int bits;
    tally leader; /* of the current block */
    int64_t valid;
    bool ties_to_smallest;
} table;

/* At most half of the slots are ever used. */
static int table_bits(const vw_stage *stage)
{
    return (int)fmin(ceil(log2(vw_stage_taps(stage))), 8 * vw_size_of(stage->source.view.type)) + 1;
}

static void add_votes(table *counts, vw_key key, int64_t votes)
{
    if (!votes)
        return;
    tally *leader = &counts->leader;
    uint64_t place = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - counts->bits);
    while (counts->slots[place].block == leader->block && counts->slots[place].key != key)
        place = (place + 1) & (((uint64_t)1 << counts->bits) - 1);
    tally *slot = &counts->slots[place];
    if (slot->block != leader->block)
        *slot = (tally){key, leader->block, 0, counts->valid};
    slot->votes += votes;
    const bool wins_tie =
        counts->ties_to_smallest ? key < leader->key : slot->met_after < leader->met_after;
    if (slot->votes > leader->votes || (slot->votes == leader->votes && wins_tie))
        *leader = *slot;
    counts->valid += votes;
}

static void count_block(table *counts, const vw_stage *layer, const vw_blocks *block)
{
    vw_key same = 0; /* labels come in runs, which are counted at once */
    int64_t run = 0;
    const int64_t width = block->size[VW_X], rows = block->size[VW_Y] * block->size[VW_Z];
    const int64_t first = first_to_count(layer, block->size);
    int64_t row = first / width, x = first % width;
    for (int64_t left = width * rows; left > 0;) {
        const int64_t count = vw_min(vw_min(width - x, CHUNK), left);
        int64_t held[3];
        vw_place_row(block, row, held);
        held[VW_X] += x;
        vw_key key[CHUNK], votes[CHUNK];
        load_votes(key, votes, layer, held, 1, count);
        for (int64_t i = 0; i < count; i++) {
            if (key[i] != same) {
                add_votes(counts, same, run);
                same = key[i];
                run = 0;
            }
            run += (int64_t)votes[i];
        }
        left -= count;
        x += count;
        if (x == width) {
            x = 0;
            row = row + 1 < rows ? row + 1 : 0;
        }
    }
    add_votes(counts, same, run);
}

static void mode_by_hashing(const vw_stage *layer, const vw_blocks *blocks, char *row,
                            void *scratch)
{
    table *counts = scratch;
    const int64_t factor = layer->taps[VW_X];
    for (int64_t x = 0; x < blocks->size[VW_X];
         x += factor, row += layer->target.view.stride[VW_X]) {
        vw_blocks block = *blocks;
        block.held[VW_X] += x;
        block.size[VW_X] = vw_min(factor, blocks->size[VW_X] - x);
        counts->leader = (tally){.block = counts->leader.block + 1};
        counts->valid = 0;
        count_block(counts, layer, &block);
        const vw_key bits = vw_bits_of_key(counts->leader.key, layer->source.view.type);
        const vw_real valid_fraction =
            (vw_real)counts->valid /
            (vw_real)(block.size[VW_X] * block.size[VW_Y] * block.size[VW_Z]);
        vw_store_selected(layer, row, &bits, &valid_fraction, 1);
    }
}

static bool run_few(const vw_stage *piece, void *scratch)
{
    return vw_visit_block_rows(piece, mode_by_pairs, scratch);
}

static bool run_many(const vw_stage *piece, void *scratch)
{
    table counts = {scratch, .bits = table_bits(piece),
                    .ties_to_smallest = piece->window.label_rule == VW_TIES_TO_SMALLEST};
    __builtin_memset(scratch, 0, sizeof(tally) << counts.bits);
    return vw_visit_block_rows(piece, mode_by_hashing, &counts);
}

vw_cpu_kernel vw_mode_kernel(const vw_stage *stage)
{
    const bool few = vw_stage_taps(stage) <= FEW;
    vw_cpu_kernel kernel =
        vw_blocks_kernel(stage, RUN * (int64_t)stage->taps[VW_X], few ? run_few : run_many);
    kernel.scratch_bytes =
        (int64_t)(few ? sizeof(block_votes) : sizeof(tally) << table_bits(stage));
    return kernel;
}
