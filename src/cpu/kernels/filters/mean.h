/* The means of sliding windows and of blocks. A window's cost does not grow with its size: running
 * sums go along z and then y, and sums double their length along x. Taps beyond a constant boundary
 * are summed as 0. The includer sets VW_SUMS_ARE_WHOLE and VW_MEAN_KERNEL. */
#ifndef VW_CPU_KERNELS_FILTERS_MEAN_H
#define VW_CPU_KERNELS_FILTERS_MEAN_H

#include "cpu/kernels/filters/blocks.h"
#include "cpu/kernels/filters/terms.h"

#include <string.h>

/* Columns of the source that are loaded together. */
typedef struct run_of_columns {
    int64_t held, count, place;
} run_of_columns;

/* Where the parts of the scratch memory start, in bytes, and their sizes in sums. */
typedef struct mean_layout {
    int64_t pitch, line, rows;
    int64_t depth_lines, height_lines; /* of state, for each running sum */
    int64_t twins, sums, end;          /* the runs of columns come first */
} mean_layout;

typedef struct mean_engine {
    const vw_stage *layer;
    mean_layout at;
    run_of_columns *runs;
    int64_t run_count;
    int64_t *twins; /* for each column, the one that it repeats, or -1 */
    bool has_twins;
    int64_t held_from, held_to;     /* the columns that memory holds as they stand */
    vw_sum *loaded[2], *doubled[2]; /* one line each, like the next four; loads alternate */
    vw_sum *zeros, *extended, *taps_along_x, *taps;
    vw_sum *along_y, *along_z; /* the state of the running sums */
    int64_t row, plane;        /* the current ones */
} mean_engine;

enum { SPARE_LINES = 8, ROWS_AHEAD = 3 };

static int64_t lines_to_slide(int taps, int64_t steps)
{
    return taps == 1 ? 0 : VW_SUMS_ARE_WHOLE ? 1 : 1 + vw_min(taps, steps);
}

static mean_layout lay_out_mean(const vw_stage *stage, const int64_t size[3])
{
    const int *taps = stage->taps;
    mean_layout at = {.pitch = vw_round_up(size[VW_X] + taps[VW_X] - 1, VW_PAD) + VW_PAD,
                      .rows = size[VW_Y] + taps[VW_Y] - 1,
                      .depth_lines = lines_to_slide(taps[VW_Z], size[VW_Z]),
                      .height_lines = lines_to_slide(taps[VW_Y], size[VW_Y])};
    at.line = at.pitch * stage->window.reduction->parts;
    at.twins = vw_round_up(taps[VW_X] * (int64_t)sizeof(run_of_columns), VW_CACHE_LINE);
    at.sums = at.twins + at.pitch * (int64_t)sizeof(int64_t);
    const int64_t lines = SPARE_LINES + at.height_lines + at.rows * at.depth_lines;
    /* Doubling reads a little past the end of a line. */
    at.end = at.sums + (lines * at.line + VW_PAD) * (int64_t)sizeof(vw_sum);
    return at;
}

/* A column beyond what memory holds is 0, repeats one that it does hold, or is loaded apart. */
static void find_columns(mean_engine *e)
{
    const vw_window *window = &e->layer->source.window[VW_X];
    const int taps = e->layer->taps[VW_X];
    const int64_t first = vw_window_start(e->layer->target.window[VW_X].start, taps);
    const int64_t count = e->layer->target.view.size[VW_X] + taps - 1;
    const int64_t offset = first - window->start;
    e->held_from = vw_clamp(-offset, 0, count);
    e->held_to = vw_clamp(window->size - offset, 0, count);
    e->run_count = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t held = vw_locate(window, first + i), twin = held - offset;
        const bool repeats = held >= 0 && twin != i && twin >= e->held_from && twin < e->held_to;
        e->twins[i] = repeats ? twin : -1;
        e->has_twins |= repeats;
        if (held < 0 || repeats)
            continue;
        run_of_columns *last = &e->runs[e->run_count - (e->run_count > 0)];
        if (e->run_count && last->place + last->count == i && last->held + last->count == held)
            last->count++;
        else
            e->runs[e->run_count++] = (run_of_columns){held, 1, i};
    }
}

/* Gives line `index` of a running sum's input, or NULL if that line is all 0. */
typedef const vw_sum *(*line_fn)(mean_engine *e, int64_t index);

static void add_if_any(vw_sum *to, const vw_sum *line, int64_t length)
{
    if (line)
        add_line(to, line, length);
}

#if VW_SUMS_ARE_WHOLE
/* Leaves the sum of lines `step` to `step + taps - 1` at the start of `sums`. */
VW_FN void advance_running_sum(mean_engine *e, vw_sum *restrict sums, int64_t step, int taps,
                               int64_t lines, line_fn line)
{
    (void)lines;
    const int64_t length = e->at.line;
    if (step == 0)
        memset(sums, 0, (size_t)length * sizeof *sums);
    for (int64_t k = 0; step == 0 && k < taps - 1; k++)
        add_if_any(sums, line(e, k), length);
    const vw_sum *leaving = step ? line(e, step - 1) : NULL, *entering = line(e, step + taps - 1);
    leaving = leaving ? leaving : e->zeros;
    entering = entering ? entering : e->zeros;
    for (int64_t i = 0; i < vw_known_padded(length); i++)
        sums[i] += entering[i] - leaving[i];
}

VW_FN int64_t slot_of_sum(int64_t step, int taps)
{
    (void)step;
    (void)taps;
    return 0;
}
#else
/* Subtracting would never recover from a NaN or a huge value. So a window is the end of one block
 * of `taps` lines plus the start of the next, as van Herk, Gil and Werman do it for maxima. `sums`
 * holds the sum of that start, and then the sum of each end. */
VW_FN void advance_running_sum(mean_engine *e, vw_sum *restrict sums, int64_t step, int taps,
                               int64_t lines, line_fn line)
{
    const int64_t length = e->at.line;
    const size_t bytes = (size_t)length * sizeof *sums;
    if (step % taps) {
        add_if_any(sums, line(e, step + taps - 1), length);
        add_line(sums + (1 + step % taps) * length, sums, length);
        return;
    }
    memset(sums, 0, bytes);
    for (int64_t k = taps - 1; k >= 0; k--) {
        add_if_any(sums, line(e, step + k), length);
        if (1 + k < lines)
            memcpy(sums + (1 + k) * length, sums, bytes);
    }
    memset(sums, 0, bytes);
}

VW_FN int64_t slot_of_sum(int64_t step, int taps)
{
    return 1 + step % taps;
}
#endif

static int64_t held_along(const mean_engine *e, int axis, int64_t index)
{
    const vw_stage *layer = e->layer;
    return vw_locate(&layer->source.window[axis],
                     vw_window_start(layer->target.window[axis].start, layer->taps[axis]) + index);
}

static const vw_sum *source_line(mean_engine *e, int64_t plane)
{
    const int64_t y = held_along(e, VW_Y, e->row), z = held_along(e, VW_Z, plane);
    if (y < 0 || z < 0)
        return NULL;
    vw_sum *line = e->loaded[1];
    e->loaded[1] = e->loaded[0];
    const vw_window *window = e->layer->source.window;
    if (e->run_count) /* the hardware prefetcher loses track of rows in several planes */
        vw_prefetch_row(&e->layer->source, window[VW_X].start + e->runs->held,
                        window[VW_Y].start + y + ROWS_AHEAD, window[VW_Z].start + z,
                        e->runs->count);
    for (const run_of_columns *run = e->runs; run < e->runs + e->run_count; run++)
        load_terms(line + run->place, e->at.pitch, e->layer, (int64_t[]){run->held, y, z},
                   run->count);
    return e->loaded[0] = line;
}

static const vw_sum *line_summed_along_z(mean_engine *e, int64_t row)
{
    const int taps = e->layer->taps[VW_Z];
    e->row = row;
    if (taps == 1)
        return source_line(e, e->plane);
    return held_along(e, VW_Y, row) < 0
               ? NULL
               : e->along_z + (row * e->at.depth_lines + slot_of_sum(e->plane, taps)) * e->at.line;
}

/* Turns sums of `reach` values into sums of twice as many, plus one if `one_more`. */
VW_FN void double_sums(vw_sum *restrict to, const vw_sum *sums, const vw_sum *values, int64_t reach,
                       bool one_more, int64_t count)
{
    for (int64_t x = 0; x < vw_known_padded(count + VW_PAD - 1); x++)
        to[x] = sums[x] + sums[x + reach] + (one_more ? values[x + 2 * reach] : 0);
}

/* Copies a line, and fills in the columns that the boundary makes copies of others. */
static vw_sum *extend(mean_engine *e, const vw_sum *line, int64_t count)
{
    memcpy(e->extended, line, (size_t)e->at.line * sizeof *line);
    for (vw_sum *values = e->extended; values < e->extended + e->at.line; values += e->at.pitch)
        for (int64_t i = e->held_from ? 0 : e->held_to; i < count;
             i = i + 1 == e->held_from ? e->held_to : i + 1)
            values[i] = values[e->twins[i] < 0 ? i : e->twins[i]];
    return e->extended;
}

static vw_sum *sum_along_x(mean_engine *e, const vw_sum *line)
{
    const int taps = e->layer->taps[VW_X];
    const int64_t pitch = e->at.pitch, count = e->layer->target.view.size[VW_X] + taps - 1;
    if (taps == 1)
        return extend(e, line, count);
    const vw_sum *values = e->has_twins ? extend(e, line, count) : line, *sums = values;
    for (int bit = 30 - __builtin_clz((unsigned)taps); bit >= 0; bit--) {
        vw_sum *to = e->doubled[bit & 1];
        const int64_t reach = taps >> (bit + 1), left = count - (taps >> bit) + 1;
        for (int64_t at = 0; at < e->at.line; at += pitch)
            if (taps >> bit & 1)
                double_sums(to + at, sums + at, values + at, reach, true, left);
            else
                double_sums(to + at, sums + at, NULL, reach, false, left);
        sums = to;
    }
    return e->doubled[0];
}

static vw_sum taps_on_voxels(const vw_stage *layer, int axis, int64_t i)
{
    const int taps = layer->taps[axis];
    return (vw_sum)vw_taps_on_voxels(&layer->source.window[axis],
                                     vw_window_start(layer->target.window[axis].start + i, taps),
                                     taps);
}

static void store_row_of_means(mean_engine *e, vw_sum *line, int64_t y)
{
    const vw_stage *layer = e->layer;
    const int64_t width = layer->target.view.size[VW_X];
    const vw_sum of_y = taps_on_voxels(layer, VW_Y, y),
                 of_z = taps_on_voxels(layer, VW_Z, e->plane);
    const vw_sum across = (layer->kernel[VW_Y].crops ? of_y : (vw_sum)layer->taps[VW_Y]) *
                          (layer->kernel[VW_Z].crops ? of_z : (vw_sum)layer->taps[VW_Z]);
    const vw_sum *of_x = e->taps_along_x, all_of_x = (vw_sum)layer->taps[VW_X];
    const bool crops = layer->kernel[VW_X].crops;
    for (int64_t x = 0; x < width; x++)
        e->taps[x] = (crops ? of_x[x] : all_of_x) * across;
    for (int part = 0; layer->window.constant_counts && part < layer->window.reduction->parts;
         part++) {
        const vw_sum term = vw_term_of_constant(
            layer->source.border_label, (vw_real)layer->source.border, layer->source.view.type,
            part, (vw_real)layer->window.reduction->term_scale);
        vw_sum *sums = line + part * e->at.pitch;
        for (int64_t x = 0; x < width; x++)
            sums[x] = vw_with_terms(sums[x], term, e->taps[x] - of_x[x] * (of_y * of_z));
    }
    store_means(layer, vw_row_of(&layer->target.view, y, e->plane), line, e->at.pitch, e->taps,
                width);
}

static void average_plane(mean_engine *e)
{
    const int *taps = e->layer->taps;
    const mean_layout *at = &e->at;
    for (e->row = 0; taps[VW_Z] > 1 && e->row < at->rows; e->row++)
        if (held_along(e, VW_Y, e->row) >= 0)
            advance_running_sum(e, e->along_z + e->row * at->depth_lines * at->line, e->plane,
                                taps[VW_Z], at->depth_lines, source_line);
    for (int64_t y = 0; y < e->layer->target.view.size[VW_Y]; y++) {
        const vw_sum *line = e->along_y + slot_of_sum(y, taps[VW_Y]) * at->line;
        if (taps[VW_Y] > 1)
            advance_running_sum(e, e->along_y, y, taps[VW_Y], at->height_lines,
                                line_summed_along_z);
        else
            line = line_summed_along_z(e, y);
        store_row_of_means(e, sum_along_x(e, line), y);
    }
}

static bool run_mean(const vw_stage *piece, void *scratch)
{
    const int64_t *size = piece->target.view.size;
    const mean_layout at = lay_out_mean(piece, size);
    char *memory = scratch;
    vw_sum *lines = (vw_sum *)(memory + at.sums);
    mean_engine e = {.layer = piece,
                     .at = at,
                     .runs = scratch,
                     .twins = (int64_t *)(memory + at.twins),
                     .loaded = {lines, lines + 6 * at.line},
                     .zeros = lines + 7 * at.line,
                     .doubled = {lines + at.line, lines + 2 * at.line},
                     .extended = lines + 3 * at.line,
                     .taps_along_x = lines + 4 * at.line,
                     .taps = lines + 5 * at.line,
                     .along_y = lines + SPARE_LINES * at.line,
                     .along_z = lines + (SPARE_LINES + at.height_lines) * at.line};
    memset(lines, 0, (size_t)(at.end - at.sums));
    find_columns(&e);
    for (int64_t x = 0; x < size[VW_X]; x++)
        e.taps_along_x[x] = taps_on_voxels(piece, VW_X, x);
    for (int64_t c = 0; c < size[VW_COMPONENT]; c++) {
        const vw_stage layer = vw_stage_component(piece, c);
        e.layer = &layer;
        for (e.plane = 0; e.plane < size[VW_Z]; e.plane++)
            average_plane(&e);
    }
    return true;
}

/* A piece is at least as long as the window, so that starting its sums costs no more than sliding
 * them. Real sums round the same only if their blocks of `taps` lines start at the same places. */
static vw_cpu_kernel mean_kernel(const vw_stage *stage)
{
    const int64_t *size = stage->target.view.size;
    const int64_t least[3] = {size[VW_Y] > 1 ? 512 : 4096, 64, 128};
    vw_cpu_kernel kernel = {run_mean, .all_components = true};
    for (int a = 0; a < 3; a++) {
        const int64_t taps = stage->taps[a];
        kernel.grain[a] = a == VW_X ? 0 : taps;
        kernel.size[a] = vw_min(size[a], vw_even_piece(size[a], vw_max(least[a], 2 * taps),
                                                       VW_SUMS_ARE_WHOLE || a == VW_X ? 1 : taps));
    }
    kernel.scratch_bytes = lay_out_mean(stage, kernel.size).end;
    return kernel;
}

/* Shrinking by the mean sums a row of blocks down to one line, and then that line along x. */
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

vw_cpu_kernel VW_MEAN_KERNEL(const vw_stage *stage)
{
    return stage->kind == VW_STAGE_MEAN ? mean_kernel(stage) : block_mean_kernel(stage);
}

#endif
