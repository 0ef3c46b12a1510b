/* Means of small windows and blocks, from bytes to bytes, whose sums fit 16 bits. */
#include "cpu/kernels/bytes/rows.h"
#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/filters/blocks.h"

enum { MOST_TERMS = 128 }; /* so that a sum, with half its count, is under 2^15 */
enum { MOST_VALUES = 4096, BLOCK = 32 };

/* (sum + half) * factor >> 16 >> shift is the nearest mean, with halves rounded up. */
typedef struct divisor {
    uint16_t half, factor;
    int shift;
} divisor;

/* For a count of 2 or more. */
static divisor divisor_of(int64_t count)
{
    const int shift = 31 - __builtin_clz((unsigned)count - 1);
    return (divisor){(uint16_t)(count / 2),
                     (uint16_t)vw_ceil_div(INT64_C(1) << (16 + shift), count), shift};
}

/* Compilers would widen the products, so the wide instruction sets do this by hand. */
VW_FN void divide_block(uint8_t *restrict to, const uint16_t *restrict sums, divisor by)
{
#if defined(__AVX2__)
    __m256i means[2];
    VW_UNROLL
    for (int k = 0; k < 2; k++) {
        const __m256i raised = _mm256_add_epi16(_mm256_loadu_si256((const __m256i *)sums + k),
                                                _mm256_set1_epi16((short)by.half));
        means[k] = _mm256_srl_epi16(_mm256_mulhi_epu16(raised, _mm256_set1_epi16((short)by.factor)),
                                    _mm_cvtsi32_si128(by.shift));
    }
    _mm256_storeu_si256((__m256i *)to,
                        _mm256_permute4x64_epi64(_mm256_packus_epi16(means[0], means[1]), 0xd8));
#else
    for (int i = 0; i < BLOCK; i++)
        to[i] = (uint8_t)((uint32_t)(sums[i] + by.half) * by.factor >> 16 >> by.shift);
#endif
}

/* Reads whole blocks of sums. */
static void divide(uint8_t *restrict to, const uint16_t *restrict sums, int64_t count, divisor by)
{
    int64_t x = 0;
    for (; x + BLOCK <= count; x += BLOCK)
        divide_block(to + x, sums + x, by);
    uint8_t last[BLOCK];
    divide_block(last, sums + x, by);
    memcpy(to + x, last, (size_t)(count - x));
}

static uint8_t divided_slowly(int64_t sum, int64_t count)
{
    return (uint8_t)((sum + count / 2) / vw_max(count, 1));
}

/* ---- Sliding windows in a plane -------------------------------------------------------------- */

/* Each has room for a window's other columns, and for a block beyond those. */
typedef struct lines {
    _Alignas(64) uint16_t columns[MOST_VALUES + MOST_TERMS * VW_MOST_CHANNELS + 2 * BLOCK];
    uint16_t sums[MOST_VALUES + 2 * BLOCK];
    uint8_t entering[MOST_VALUES + MOST_TERMS * VW_MOST_CHANNELS];
    uint8_t leaving[MOST_VALUES + MOST_TERMS * VW_MOST_CHANNELS];
} lines;

static void sum_along_x(lines *own, int64_t count, int64_t channels, int taps)
{
    typedef uint16_t shorts __attribute__((vector_size(BLOCK), aligned(2), may_alias));
    for (int64_t x = 0; x < count; x += 2 * BLOCK) {
        shorts sum[4] = {0};
        for (int k = 0; k < taps; k++) {
            VW_UNROLL
            for (int v = 0; v < 4; v++)
                sum[v] += ((const shorts *)(own->columns + x + k * channels))[v];
        }
        VW_UNROLL
        for (int v = 0; v < 4; v++)
            ((shorts *)(own->sums + x))[v] = sum[v];
    }
}

/* Does again the voxels from `x` on whose windows are cropped, in one direction. */
static void average_at_edge(uint8_t *to, const vw_stage *piece, const uint16_t *columns, int rows,
                            int64_t x, int direction)
{
    const int64_t *size = piece->target.view.size, channels = size[VW_COMPONENT];
    const int taps = piece->taps[VW_X];
    for (; x >= 0 && x < size[VW_X]; x += direction) {
        const int count =
            vw_taps_on_voxels(&piece->source.window[VW_X],
                              vw_window_start(piece->target.window[VW_X].start + x, taps), taps);
        if (count == taps && rows * taps > 1)
            return;
        for (int64_t i = x * channels; i < (x + 1) * channels; i++) {
            int64_t sum = 0;
            for (int k = 0; k < taps; k++)
                sum += columns[i + k * channels];
            to[i] = divided_slowly(sum, (int64_t)count * rows);
        }
    }
}

static void average_plane(const vw_stage *piece, lines *restrict own, int64_t z)
{
    const vw_window *target = piece->target.window;
    const int *taps = piece->taps;
    const int64_t channels = piece->target.view.size[VW_COMPONENT];
    const int64_t voxels = target[VW_X].size + taps[VW_X] - 1, values = voxels * channels;
    const int64_t left = vw_window_start(target[VW_X].start, taps[VW_X]),
                  top = vw_window_start(target[VW_Y].start, taps[VW_Y]);
    memset(own->columns, 0, (size_t)(values + 2 * BLOCK) * sizeof *own->columns);
    memset(own->leaving, 0, (size_t)values);
    for (int64_t y = 1 - taps[VW_Y]; y < target[VW_Y].size; y++) {
        int64_t first[3] = {left, top + y + taps[VW_Y] - 1, target[VW_Z].start + z};
        vw_load_byte_row(own->entering, &piece->source, first, voxels);
        first[VW_Y] -= taps[VW_Y];
        if (y > 0)
            vw_load_byte_row(own->leaving, &piece->source, first, voxels);
        for (int64_t i = 0; i < values; i++)
            own->columns[i] = (uint16_t)(own->columns[i] + own->entering[i] - own->leaving[i]);
        if (y < 0)
            continue;
        uint8_t *row = (uint8_t *)vw_row_of(&piece->target.view, y, z);
        const int rows = vw_taps_on_voxels(&piece->source.window[VW_Y], top + y, taps[VW_Y]);
        sum_along_x(own, target[VW_X].size * channels, channels, taps[VW_X]);
        if (rows * taps[VW_X] > 1)
            divide(row, own->sums, target[VW_X].size * channels,
                   divisor_of((int64_t)rows * taps[VW_X]));
        average_at_edge(row, piece, own->columns, rows, 0, 1);
        average_at_edge(row, piece, own->columns, rows, target[VW_X].size - 1, -1);
    }
}

static bool run_windows(const vw_stage *piece, void *scratch)
{
    for (int64_t z = 0; z < piece->target.view.size[VW_Z]; z++)
        average_plane(piece, scratch, z);
    return true;
}

/* ---- Blocks ---------------------------------------------------------------------------------- */

VW_FN void sum_columns(uint16_t *restrict to, const uint16_t *restrict columns, int64_t count,
                       int channels, int64_t factor)
{
    for (int64_t x = 0; x < count; x += channels) {
        uint16_t sum[VW_MOST_CHANNELS] = {0};
        for (int64_t k = 0; k < factor; k++)
            for (int c = 0; c < channels; c++)
                sum[c] = (uint16_t)(sum[c] + columns[x * factor + k * channels + c]);
        for (int c = 0; c < channels; c++)
            to[x + c] = sum[c];
    }
}

static const uint8_t *row_of_blocks(const vw_stage *layer, const vw_blocks *blocks, int64_t row)
{
    int64_t held[3];
    vw_place_row(blocks, row, held);
    if (blocks->size[VW_Z] > 1)
        vw_prefetch_after_row(layer, blocks, row);
    return (const uint8_t *)vw_value_at(&layer->source.view, held);
}

/* The `i`th value of a row, or the sum of its `i`th pair. */
VW_FN uint16_t term_of(const uint8_t *row, int64_t i, bool in_pairs)
{
    if (!in_pairs)
        return row[i];
    const uint16_t pair = (uint16_t)vw_get_bits((const char *)row + 2 * i, 2);
    return (uint16_t)((pair & 0xff) + (pair >> 8));
}

VW_FN void sum_rows(uint16_t *restrict columns, const vw_stage *layer, const vw_blocks *blocks,
                    bool in_pairs)
{
    const int64_t count = blocks->size[VW_X] >> in_pairs,
                  rows = blocks->size[VW_Y] * blocks->size[VW_Z];
    const uint8_t *first = row_of_blocks(layer, blocks, 0);
    const uint8_t *second = rows % 2 ? NULL : row_of_blocks(layer, blocks, 1);
    for (int64_t i = 0; i < count; i++)
        columns[i] =
            (uint16_t)(term_of(first, i, in_pairs) + (second ? term_of(second, i, in_pairs) : 0));
    for (int64_t k = 2 - rows % 2; k < rows; k += 2) {
        first = row_of_blocks(layer, blocks, k);
        second = row_of_blocks(layer, blocks, k + 1);
        for (int64_t i = 0; i < count; i++)
            columns[i] =
                (uint16_t)(columns[i] + term_of(first, i, in_pairs) + term_of(second, i, in_pairs));
    }
}

static void average_blocks(const vw_stage *layer, const vw_blocks *blocks, char *row, void *scratch)
{
    const int64_t count = blocks->size[VW_X], rows = blocks->size[VW_Y] * blocks->size[VW_Z];
    const int64_t factor = layer->taps[VW_X], channels = blocks->channels;
    lines *own = scratch;
    uint16_t *columns = own->columns;
    if (factor == 2 && channels == 1 && count % 2 == 0) {
        sum_rows(columns, layer, blocks, true);
        divide((uint8_t *)row, columns, count / 2, divisor_of(2 * rows));
        return;
    }
    sum_rows(columns, layer, blocks, false);
    const int64_t whole = factor * rows > 1 ? count / (factor * channels) * channels : 0;
    VW_WITH_BLOCKS(blocks, factor, sum_columns, own->sums, columns, whole)
    if (whole)
        divide((uint8_t *)row, own->sums, whole, divisor_of(factor * rows));
    for (int64_t x = whole; x < layer->target.view.size[VW_X]; x++) {
        int64_t sum = 0, terms = 0;
        for (int64_t i = (x - x % channels) * factor + x % channels; terms < factor && i < count;
             i += channels, terms++)
            sum += columns[i];
        row[x] = (char)divided_slowly(sum, terms * rows);
    }
}

static bool run_blocks(const vw_stage *piece, void *scratch)
{
    return vw_visit_block_rows(piece, average_blocks, scratch);
}

vw_cpu_kernel vw_byte_mean_kernel(const vw_stage *stage)
{
    const int64_t *size = stage->target.view.size, channels = size[VW_COMPONENT];
    if (!vw_reads_byte_rows(stage) || stage->target.view.type != VW_UINT8 ||
        stage->rounding != VW_ROUND_NEAREST || stage->window.reduction->parts > 1 ||
        stage->window.constant_counts || vw_stage_taps(stage) > MOST_TERMS)
        return (vw_cpu_kernel){0};
    if (stage->kind == VW_STAGE_SHRINK && channels == vw_block_channels(stage)) {
        vw_cpu_kernel kernel = vw_blocks_kernel(stage, MOST_VALUES / channels, run_blocks);
        kernel.scratch_bytes = sizeof(lines);
        return kernel;
    }
    if (stage->kind == VW_STAGE_SHRINK || stage->taps[VW_Z] > 1)
        return (vw_cpu_kernel){0};
    return (vw_cpu_kernel){run_windows,
                           {vw_even_piece(size[VW_X], MOST_VALUES / channels, 1), 128, 4},
                           .scratch_bytes = sizeof(lines),
                           .all_components = true,
                           .grain = {0, 1, 1}};
}
