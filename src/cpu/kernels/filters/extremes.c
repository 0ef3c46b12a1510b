/* Shrinks by minimum or maximum. A row of blocks is reduced to one line, and then along x. */
#include "cpu/kernels/common/keys.h"
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/filters/blocks.h"

/* The scratch memory has two lines of keys and two of reals, which are as wide as keys. */
enum { LINES = 4 };

VW_FN void rank_blocks(vw_key *restrict to, const vw_key *restrict columns, int64_t count,
                       int channels, int64_t factor)
{
    for (int64_t x = 0; x < count; x += channels) {
        vw_key highest[4] = {0};
        for (int64_t k = 0; k < factor; k++) {
            const vw_key *column = columns + x * factor + k * channels;
            for (int c = 0; c < channels; c++)
                highest[c] = column[c] > highest[c] ? column[c] : highest[c];
        }
        for (int c = 0; c < channels; c++)
            to[x + c] = highest[c];
    }
}

static void find_valid_fractions(vw_real *valid_fractions, const vw_real *valid,
                                 const vw_blocks *blocks, int64_t factor)
{
    for (int64_t x = 0; x < blocks->size[VW_X]; x += factor) {
        const int64_t columns = vw_min(factor, blocks->size[VW_X] - x);
        double sum = 0;
        for (int64_t k = 0; k < columns; k++)
            sum += valid[x + k];
        *valid_fractions++ =
            (vw_real)(sum / (double)(columns * blocks->size[VW_Y] * blocks->size[VW_Z]));
    }
}

static void reduce_blocks(const vw_stage *layer, const vw_blocks *blocks, char *row, void *scratch)
{
    const vw_view *source = &layer->source.view;
    const int64_t width = layer->target.view.size[VW_X], pitch = vw_block_columns(layer, width);
    const int64_t count = blocks->size[VW_X];
    const bool least = layer->window.reduction->reduce == VW_REDUCE_MIN,
               masks = layer->missing->applies;
    vw_key *restrict highest = scratch, *restrict ranks = highest + pitch;
    vw_real *restrict valid = (vw_real *)(ranks + pitch), *restrict values = valid + pitch;
    __builtin_memset(highest, 0, (size_t)pitch * sizeof *highest);
    __builtin_memset(valid, 0, masks ? (size_t)pitch * sizeof *valid : 0);
    for (int64_t k = 0; k < blocks->size[VW_Y] * blocks->size[VW_Z]; k++) {
        int64_t held[3];
        vw_place_row(blocks, k, held);
        vw_prefetch_after_row(layer, blocks, k);
        vw_load_ranks(ranks, vw_value_at(source, held), source->stride[VW_X], source->type, count,
                      least);
        if (masks)
            vw_load_valid(values, layer, held, 1, count);
        for (int64_t i = 0; masks && i < count; i++) {
            ranks[i] = vw_is_finite(values[i]) ? ranks[i] : 0;
            valid[i] += vw_is_finite(values[i]) ? 1 : 0;
        }
        for (int64_t i = 0; i < count; i++)
            highest[i] = ranks[i] > highest[i] ? ranks[i] : highest[i];
    }
    VW_WITH_BLOCKS(blocks, layer->taps[VW_X], rank_blocks, ranks, highest, width)
    const vw_type type = source->type;
    for (int64_t x = 0; x < width; x++)
        ranks[x] = vw_bits_of_rank(ranks[x], type, least);
    if (masks)
        find_valid_fractions(values, valid, blocks, layer->taps[VW_X]);
    vw_store_selected(layer, row, ranks, values, width);
}

static bool run(const vw_stage *piece, void *scratch)
{
    return vw_visit_block_rows(piece, reduce_blocks, scratch);
}

vw_cpu_kernel vw_extremes_kernel(const vw_stage *stage)
{
    return vw_block_rows_kernel(stage, LINES * (int64_t)sizeof(vw_key), run);
}
