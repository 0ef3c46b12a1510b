/* Shrinking to the commonest value. Small blocks compare all pairs, a run of blocks at a time.
 * Large ones count in a hash table. */
#include "cpu/kernels/blocks.h"
#include "cpu/kernels/keys.h"
#include "cpu/kernels/load.h"

enum { FEW = 32, RUN = 64, CHUNK = 256 };

/* A voxel that is missing, or beyond the image, has no vote. */
typedef struct ballots {
    _Alignas(64) vw_key key[FEW][RUN];
    vw_key votes[FEW][RUN];
} ballots;

static void cast_ballots(vw_key *key, vw_key *votes, const vw_stage *layer, const int64_t held[3],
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

/* The first ballot of each key collects the votes of the rest. */
static void compare_pairs(vw_key *restrict winner, const ballots *restrict all, int count)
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
            const bool wins =
                (votes[i] > most[i]) | ((votes[i] == most[i]) & (all->key[k][i] < winner[i]));
            winner[i] = wins ? all->key[k][i] : winner[i];
            most[i] = wins ? votes[i] : most[i];
        }
    }
}

static void elect_among_few(const vw_stage *layer, const vw_blocks *blocks, char *row,
                            void *scratch)
{
    ballots *all = scratch;
    const int64_t factor = layer->taps[VW_X], rows = blocks->size[VW_Y] * blocks->size[VW_Z];
    const int count = (int)(factor * rows);
    __builtin_memset(all->key, 0, (size_t)count * sizeof *all->key);
    __builtin_memset(all->votes, 0, (size_t)count * sizeof *all->votes);
    for (int k = 0; k < count; k++) {
        int64_t held[3];
        vw_place_row(blocks, k / factor, held);
        held[VW_X] += k % factor;
        if (k % factor < blocks->size[VW_X])
            cast_ballots(all->key[k], all->votes[k], layer, held, factor,
                         vw_ceil_div(blocks->size[VW_X] - k % factor, factor));
    }
    vw_key winner[RUN] = {0};
    compare_pairs(winner, all, count);
    const vw_type type = layer->source.view.type;
    for (int i = 0; i < RUN; i++)
        winner[i] = vw_bits_of_key(winner[i], type);
    const int64_t width = layer->target.view.size[VW_X];
    vw_real shares[RUN];
    for (int64_t i = 0; layer->missing->applies && i < width; i++) {
        vw_key valid = 0;
        for (int k = 0; k < count; k++)
            valid += all->votes[k][i];
        shares[i] =
            (vw_real)valid / (vw_real)(rows * vw_min(factor, blocks->size[VW_X] - i * factor));
    }
    vw_store_kept(layer, row, winner, shares, width);
}

/* A slot of the table. It is free unless it has the number of the block in hand. */
typedef struct tally {
    vw_key key;
    int64_t block, votes;
} tally;

typedef struct table {
    tally *slots;
    int bits;
    tally leader; /* with the block in hand */
    int64_t valid;
} table;

/* At most half of the slots are ever used. */
static int table_bits(const vw_stage *stage)
{
    return (int)fmin(ceil(log2(vw_stage_taps(stage))), 8 * vw_size_of(stage->source.view.type)) + 1;
}

static void add_votes(table *counts, vw_key key, int64_t votes)
{
    tally *leader = &counts->leader;
    uint64_t place = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - counts->bits);
    while (counts->slots[place].block == leader->block && counts->slots[place].key != key)
        place = (place + 1) & (((uint64_t)1 << counts->bits) - 1);
    tally *slot = &counts->slots[place];
    *slot = (tally){key, leader->block, votes + (slot->block == leader->block ? slot->votes : 0)};
    if (slot->votes > leader->votes || (slot->votes == leader->votes && key < leader->key))
        *leader = *slot;
    counts->valid += votes;
}

static void count_block(table *counts, const vw_stage *layer, const vw_blocks *block)
{
    vw_key same = 0; /* labels come in runs, which are counted at once */
    int64_t run = 0;
    for (int64_t k = 0; k < block->size[VW_Y] * block->size[VW_Z]; k++) {
        int64_t held[3];
        vw_place_row(block, k, held);
        for (int64_t left = block->size[VW_X]; left > 0; left -= CHUNK, held[VW_X] += CHUNK) {
            vw_key key[CHUNK], votes[CHUNK];
            cast_ballots(key, votes, layer, held, 1, vw_min(left, CHUNK));
            for (int64_t i = 0; i < vw_min(left, CHUNK); i++) {
                if (key[i] != same) {
                    add_votes(counts, same, run);
                    same = key[i];
                    run = 0;
                }
                run += (int64_t)votes[i];
            }
        }
    }
    add_votes(counts, same, run);
}

static void elect_among_many(const vw_stage *layer, const vw_blocks *blocks, char *row,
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
        const vw_real share = (vw_real)counts->valid /
                              (vw_real)(block.size[VW_X] * block.size[VW_Y] * block.size[VW_Z]);
        vw_store_kept(layer, row, &bits, &share, 1);
    }
}

static bool run_few(const vw_stage *piece, void *scratch)
{
    return vw_visit_block_rows(piece, elect_among_few, scratch);
}

static bool run_many(const vw_stage *piece, void *scratch)
{
    table counts = {scratch, .bits = table_bits(piece)};
    __builtin_memset(scratch, 0, sizeof(tally) << counts.bits);
    return vw_visit_block_rows(piece, elect_among_many, &counts);
}

vw_cpu_kernel vw_mode_kernel(const vw_stage *stage)
{
    const bool few = vw_stage_taps(stage) <= FEW;
    vw_cpu_kernel kernel =
        vw_blocks_kernel(stage, RUN * (int64_t)stage->taps[VW_X], few ? run_few : run_many);
    kernel.scratch_bytes = (int64_t)(few ? sizeof(ballots) : sizeof(tally) << table_bits(stage));
    return kernel;
}
