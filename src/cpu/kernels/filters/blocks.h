/* The blocks of source voxels that a shrink reduces to one voxel each. */
#ifndef VW_CPU_KERNELS_FILTERS_BLOCKS_H
#define VW_CPU_KERNELS_FILTERS_BLOCKS_H

#include "cpu/kernels/common/variant.h"

/* Where memory holds the first voxel of some blocks, and how far they reach within the image. */
typedef struct vw_blocks {
    int64_t held[3], size[3];
    int64_t channels; /* if several, they are interleaved, and x counts values and not voxels */
} vw_blocks;

/* `count` blocks along x, from one of the piece's voxels on. */
static inline vw_blocks vw_blocks_at(const vw_stage *piece, const int64_t voxel[3], int64_t count)
{
    vw_blocks found = {.channels = 1};
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &piece->source.window[a];
        const int64_t first = (piece->target.window[a].start + voxel[a]) * piece->taps[a];
        found.held[a] = first - window->start;
        found.size[a] = vw_min((a == VW_X ? count : 1) * piece->taps[a], window->length - first);
    }
    return found;
}

static inline void vw_place_row(const vw_blocks *blocks, int64_t row, int64_t held[3])
{
    held[VW_X] = blocks->held[VW_X];
    held[VW_Y] = blocks->held[VW_Y] + row % blocks->size[VW_Y];
    held[VW_Z] = blocks->held[VW_Z] + row / blocks->size[VW_Y];
}

/* Prefetches a later row, since the hardware prefetcher loses track at each change of plane. */
VW_FN void vw_prefetch_after_row(const vw_stage *layer, const vw_blocks *blocks, int64_t row)
{
    enum { BYTES_AHEAD = 4096 };
    const vw_view *source = &layer->source.view;
    const int64_t bytes = blocks->size[VW_X] * source->stride[VW_X];
    if (bytes <= 0 || source->stride[VW_X] > VW_CACHE_LINE)
        return;
    const int64_t rows = blocks->size[VW_Y] * blocks->size[VW_Z];
    const int64_t later = row + vw_ceil_div(BYTES_AHEAD, bytes);
    int64_t held[3];
    vw_place_row(blocks, later % rows, held);
    held[VW_Y] += later / rows * layer->taps[VW_Y];
    if (held[VW_Y] < source->size[VW_Y])
        vw_prefetch_bytes(vw_value_at(source, held), bytes);
}

typedef void (*vw_block_row_fn)(const vw_stage *layer, const vw_blocks *blocks, char *row,
                                void *scratch);

/* How many components are reduced together. One channel of a colour would not load in vectors. */
static inline int64_t vw_block_channels(const vw_stage *stage)
{
    const bool together = vw_has_colours(&stage->source.view) &&
                          vw_has_colours(&stage->target.view) && !stage->missing->applies &&
                          stage->window.reduction->parts <= 1 &&
                          stage->window.reduction->reduce != VW_REDUCE_MODE;
    return together ? stage->target.view.size[VW_COMPONENT] : 1;
}

/* Calls `visit` for each target row of each component, or of the channels reduced together. */
static inline bool vw_visit_block_rows(const vw_stage *piece, vw_block_row_fn visit, void *scratch)
{
    const int64_t *size = piece->target.view.size, channels = vw_block_channels(piece);
    for (int64_t c = 0; c < size[VW_COMPONENT]; c += channels) {
        vw_stage layer = vw_stage_component(piece, c);
        if (channels > 1) {
            layer.source = vw_flattened(&piece->source);
            layer.target = vw_flattened(&piece->target);
        }
        for (int64_t z = 0; z < size[VW_Z]; z++) {
            for (int64_t y = 0; y < size[VW_Y]; y++) {
                vw_blocks blocks = vw_blocks_at(piece, (int64_t[]){0, y, z}, size[VW_X]);
                blocks.channels = channels;
                blocks.held[VW_X] *= channels;
                blocks.size[VW_X] *= channels;
                visit(&layer, &blocks, vw_row_of(&layer.target.view, y, z), scratch);
            }
        }
    }
    return true;
}

/* A kernel whose pieces span up to `columns` of the source, and at least one block. */
static inline vw_cpu_kernel vw_blocks_kernel(const vw_stage *stage, int64_t columns,
                                             vw_piece_fn *run)
{
    enum { PIECE_VOXELS = 1 << 19 };
    const int64_t *size = stage->target.view.size;
    vw_cpu_kernel kernel = {run, .all_components = true, .grain = {0, 1, 1}};
    kernel.size[VW_X] = vw_even_piece(size[VW_X], vw_max(columns / stage->taps[VW_X], 1), 1);
    double room = PIECE_VOXELS / vw_stage_taps(stage) / (double)kernel.size[VW_X];
    for (int a = VW_Y; a <= VW_Z; room /= (double)kernel.size[a++])
        kernel.size[a] = vw_even_piece(size[a], vw_max((int64_t)room, 1), 1);
    return kernel;
}

/* The source's columns in a piece, with room for a partial block to be completed. */
static inline int64_t vw_block_columns(const vw_stage *stage, int64_t width)
{
    return vw_round_up(width * stage->taps[VW_X], VW_PAD);
}

/* A kernel that reduces whole rows, and takes `value_bytes` of scratch for each value of a row. */
static inline vw_cpu_kernel vw_block_rows_kernel(const vw_stage *stage, int64_t value_bytes,
                                                 vw_piece_fn *run)
{
    enum { ROW_VALUES = 2048 };
    const int64_t channels = vw_block_channels(stage);
    vw_cpu_kernel kernel = vw_blocks_kernel(stage, ROW_VALUES / channels, run);
    kernel.scratch_bytes = vw_block_columns(stage, kernel.size[VW_X] * channels) * value_bytes;
    return kernel;
}

/* Calls `function(..., factor)` with the usual factors as constants. */
#define VW_WITH_FACTOR(factor, function, ...)      \
    switch (factor) {                              \
    case 1: function(__VA_ARGS__, 1); break;       \
    case 2: function(__VA_ARGS__, 2); break;       \
    case 3: function(__VA_ARGS__, 3); break;       \
    case 4: function(__VA_ARGS__, 4); break;       \
    default: function(__VA_ARGS__, factor); break; \
    }

/* Calls `function(..., channels, factor)` for some blocks, with the channels as a constant too. */
#define VW_WITH_BLOCKS(blocks, factor, function, ...)                \
    switch ((blocks)->channels) {                                    \
    case 3: VW_WITH_FACTOR(factor, function, __VA_ARGS__, 3) break;  \
    case 4: VW_WITH_FACTOR(factor, function, __VA_ARGS__, 4) break;  \
    default: VW_WITH_FACTOR(factor, function, __VA_ARGS__, 1) break; \
    }

#endif
