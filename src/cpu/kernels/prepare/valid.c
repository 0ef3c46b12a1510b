/* Tells valid voxels from missing ones, for masks, filters and range scans. */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/simd.h"

VW_FN void mark_missing_of_size(vw_real *restrict values, const char *from, int64_t stride,
                                int64_t count, uint64_t missing_bits, vw_type type, int size)
{
    for (int64_t i = 0; stride == size && i < count; i++)
        values[i] =
            vw_same_value(vw_get_bits(from + i * size, size), missing_bits, type) ? NAN : values[i];
    for (int64_t i = 0; stride != size && i < count; i++)
        values[i] = vw_same_value(vw_get_bits(from + i * stride, size), missing_bits, type)
                        ? NAN
                        : values[i];
}

/* Sets `values` to NaN wherever the view's row at `from` holds `missing_bits`. */
static void mark_missing(vw_real *values, const char *from, const vw_view *view, int64_t step,
                         int64_t count, uint64_t missing_bits)
{
    const int64_t stride = step * view->stride[VW_X];
    VW_WITH_SIZE(view->type, mark_missing_of_size, values, from, stride, count, missing_bits,
                 view->type)
}

static void load_and_mark(vw_real *values, const vw_stage *piece, const char *from,
                          const char *of_mask, int64_t step, int64_t count)
{
    const vw_view *source = &piece->source.view;
    vw_load_row(values, from, step * source->stride[VW_X], source->type, count);
    if (piece->missing->has_nodata)
        mark_missing(values, from, source, step, count, piece->missing->nodata_bits);
    if (of_mask)
        mark_missing(values, of_mask, &piece->mask, step, count, 0);
}

void vw_load_valid(vw_real *values, const vw_stage *layer, const int64_t held[3], int64_t step,
                   int64_t count)
{
    load_and_mark(values, layer, vw_value_at(&layer->source.view, held),
                  layer->mask.type ? vw_value_at(&layer->mask, held) : NULL, step, count);
}

/* Loads from the target's `voxel` on. Missing values come out as NaN or infinity. */
static void load_valid(vw_real *values, const vw_stage *piece, const int64_t voxel[3], int64_t c,
                       int64_t count)
{
    const vw_view *mask = &piece->mask;
    load_and_mark(
        values, piece, vw_source_at(piece, voxel) + c * piece->source.view.stride[VW_COMPONENT],
        mask->type ? vw_value_at(mask, voxel) + c * mask->stride[VW_COMPONENT] : NULL, 1, count);
}

void vw_find_gaps(vw_real *gaps, const vw_stage *piece, const int64_t voxel[3], int64_t first,
                  int64_t count)
{
    const vw_view *source = &piece->source.view, *mask = &piece->mask;
    const bool has_nodata = piece->missing->has_nodata;
    vw_real values[VW_CHUNK];
    int nodata_channels[VW_CHUNK];
    for (int64_t i = 0; i < count; i++)
        gaps[i] = (vw_real)(nodata_channels[i] = 0);
    for (int64_t c = first; c < first + piece->encode.channels; c++) {
        const char *from = vw_source_at(piece, voxel) + c * source->stride[VW_COMPONENT];
        vw_load_row(values, from, source->stride[VW_X], source->type, count);
        for (int64_t i = 0; i < count; i++)
            gaps[i] = vw_is_finite(values[i]) ? gaps[i] : NAN;
        if (mask->type)
            mark_missing(gaps, vw_value_at(mask, voxel) + c * mask->stride[VW_COMPONENT], mask, 1,
                         count, 0);
        if (has_nodata)
            mark_missing(values, from, source, 1, count, piece->missing->nodata_bits);
        for (int64_t i = 0; has_nodata && i < count; i++)
            nodata_channels[i] += isnan(values[i]) != 0;
    }
    for (int64_t i = 0; has_nodata && i < count; i++)
        gaps[i] = nodata_channels[i] == piece->encode.channels ? NAN : gaps[i];
}

/* Returns false if components that share one mask differ in which voxels are valid. */
static bool mask_row(const vw_stage *piece, const int64_t voxel[3], int64_t count)
{
    const vw_view *target = &piece->target.view;
    const bool wants_mask = piece->prepare.reading == VW_READ_MASK;
    int differences = 0;
    for (int64_t c = 0; c < piece->source.view.size[VW_COMPONENT]; c++) {
        vw_real values[VW_CHUNK];
        load_valid(values, piece, voxel, c, count);
        const bool has_own = c < target->size[VW_COMPONENT];
        vw_real *to = (vw_real *)(vw_row_of(target, voxel[VW_Y], voxel[VW_Z]) +
                                  (has_own ? c : 0) * target->stride[VW_COMPONENT]) +
                      voxel[VW_X];
        for (int64_t i = 0; has_own && i < count; i++)
            to[i] = !vw_is_finite(values[i]) ? 0 : wants_mask ? 1 : values[i];
        for (int64_t i = 0; !has_own && i < count; i++)
            differences |= vw_is_finite(values[i]) != (to[i] != 0);
    }
    return !differences;
}

bool vw_run_mask(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    return vw_visit_chunks(piece, mask_row);
}

vw_limits vw_range_of_plane(const vw_stage *plane)
{
    vw_real values[VW_CHUNK], least[VW_CHUNK], greatest[VW_CHUNK];
    for (int i = 0; i < VW_CHUNK; i++) {
        least[i] = INFINITY;
        greatest[i] = -INFINITY;
    }
    const int64_t *size = plane->target.view.size;
    for (int64_t line = 0; line < size[VW_Y] * size[VW_COMPONENT]; line++) {
        for (int64_t x = 0; x < size[VW_X]; x += VW_CHUNK) {
            const int64_t count = vw_min(VW_CHUNK, size[VW_X] - x);
            load_valid(values, plane, (int64_t[]){x, line / size[VW_COMPONENT], 0},
                       line % size[VW_COMPONENT], count);
            for (int64_t i = 0; i < count; i++) {
                const vw_real value = vw_is_finite(values[i]) ? values[i] : NAN;
                least[i] = value < least[i] ? value : least[i];
                greatest[i] = value > greatest[i] ? value : greatest[i];
            }
        }
    }
    for (int half = VW_CHUNK / 2; half > 0; half /= 2) {
        for (int i = 0; i < half; i++) {
            least[i] = least[i + half] < least[i] ? least[i + half] : least[i];
            greatest[i] = greatest[i + half] > greatest[i] ? greatest[i + half] : greatest[i];
        }
    }
    return (vw_limits){least[0], greatest[0]};
}

static void note_gaps(vw_box *of_cells, const vw_real *values, const vw_box *row)
{
    for (int64_t from = 0; from < row->size[VW_X]; from += VW_GAP_CELL) {
        int64_t first = from, end = vw_min(from + VW_GAP_CELL, row->size[VW_X]);
        while (first < end && vw_is_finite(values[first]))
            first++;
        while (first < end && vw_is_finite(values[end - 1]))
            end--;
        vw_box gap = *row;
        gap.start[VW_X] += first;
        gap.size[VW_X] = end - first;
        if (first < end)
            vw_box_extend(&of_cells[from / VW_GAP_CELL], &gap);
    }
}

void vw_gaps_of_cells(const vw_stage *scan, const vw_box *bar, vw_box *of_cells)
{
    enum { ROW = VW_GAP_CELL * VW_GAP_CELLS_IN_ROW };
    _Alignas(64) vw_real values[ROW] = {0};
    const vw_view *source = &scan->source.view, *mask = &scan->mask;
    const int64_t components = source->size[VW_COMPONENT], count = bar->size[VW_X];
    vw_box row = *bar;
    row.size[VW_Y] = row.size[VW_Z] = 1;
    for (int64_t layer = 0; layer < components * bar->size[VW_FRAME]; layer++) {
        const int64_t c = layer % components, frame = layer / components;
        const int64_t in_source =
                          c * source->stride[VW_COMPONENT] + frame * source->stride[VW_FRAME],
                      in_mask = c * mask->stride[VW_COMPONENT] + frame * mask->stride[VW_FRAME];
        for (int64_t z = 0; z < bar->size[VW_Z]; z++)
            for (int64_t y = 0; y < bar->size[VW_Y]; y++) {
                row.start[VW_Y] = bar->start[VW_Y] + y;
                row.start[VW_Z] = bar->start[VW_Z] + z;
                load_and_mark(values, scan, vw_value_at(source, row.start) + in_source,
                              mask->type ? vw_value_at(mask, row.start) + in_mask : NULL, 1, count);
                if (!vw_vectors_are_finite(values, (int)vw_round_up(count, VW_PAD)))
                    note_gaps(of_cells, values, &row);
            }
    }
}
