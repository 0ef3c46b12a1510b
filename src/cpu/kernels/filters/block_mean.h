/* Shrinking by the mean: a row of blocks is summed down to one line, and that along x. */
#ifndef VW_CPU_KERNELS_FILTERS_BLOCK_MEAN_H
#define VW_CPU_KERNELS_FILTERS_BLOCK_MEAN_H

#include "cpu/kernels/filters/blocks.h"
#include "cpu/kernels/filters/terms.h"

enum { BLOCK_LINES = 3 };

VW_FN void sum_blocks(vw_sum *restrict to, const vw_sum *restrict columns, int64_t count,
                      int channels, int64_t factor)
{
    for (int64_t x = 0; x < count; x += channels) {
        vw_sum sum[4] = {0};
        for (int64_t k = 0; k < factor; k++)
            for (int c = 0; c < channels; c++)
                sum[c] += columns[x * factor + k * channels + c];
        for (int c = 0; c < channels; c++)
            to[x + c] = sum[c];
    }
}

static void average_blocks(const vw_stage *layer, const vw_blocks *blocks, char *row, void *scratch)
{
    const int64_t width = layer->target.view.size[VW_X], factor = layer->taps[VW_X];
    const int64_t pitch = vw_block_columns(layer, width),
                  line = pitch * layer->window.reduction->parts;
    const int64_t height = blocks->size[VW_Y], rows = height * blocks->size[VW_Z];
    vw_sum *columns = scratch, *terms = columns + line;
    /* Floats are summed a plane at a time, which keeps their sums short. */
    vw_sum *of_plane = VW_SUMS_ARE_WHOLE ? columns : terms + line;
    __builtin_memset(scratch, 0, (size_t)(BLOCK_LINES * line) * sizeof *columns);
    for (int64_t k = 0; k < rows; k++) {
        int64_t held[3];
        vw_place_row(blocks, k, held);
        vw_prefetch_after_row(layer, blocks, k);
        load_terms(terms, pitch, layer, held, blocks->size[VW_X]);
        add_line(of_plane, terms, line);
        if (!VW_SUMS_ARE_WHOLE && k % height == height - 1) {
            add_line(columns, of_plane, line);
            __builtin_memset(of_plane, 0, (size_t)line * sizeof *columns);
        }
    }
    for (int64_t at = 0; at < line; at += pitch)
        VW_WITH_BLOCKS(blocks, factor, sum_blocks, terms + at, columns + at, width)
    vw_sum *taps = columns;
    for (int64_t x = 0; x < width; x++)
        taps[x] = (vw_sum)(factor * rows);
    const int64_t last = width - blocks->channels;
    const int64_t last_columns = (blocks->size[VW_X] - last * factor) / blocks->channels;
    for (int64_t x = last; x < width; x++)
        taps[x] = (vw_sum)(last_columns * rows);
    store_means(layer, row, terms, pitch, taps, width);
}

static bool run_block_mean(const vw_stage *piece, void *scratch)
{
    return vw_visit_block_rows(piece, average_blocks, scratch);
}

static vw_cpu_kernel block_mean_kernel(const vw_stage *stage)
{
    const int64_t term_bytes = stage->window.reduction->parts * (int64_t)sizeof(vw_sum);
    return vw_block_rows_kernel(stage, BLOCK_LINES * term_bytes, run_block_mean);
}

#endif
