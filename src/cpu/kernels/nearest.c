/* Sampling with one tap: finds each voxel's offset in the source, and copies its bits. */
#include "cpu/kernels/bits.h"
#include "cpu/kernels/load.h"
#include "cpu/kernels/rows.h"

enum { MAX_WIDTH = 1024 };

VW_FN void copy_scattered(char *restrict to, int64_t stride, const char *from,
                          const int64_t *offsets, vw_span span, int size)
{
#pragma GCC unroll 4
    for (int64_t i = span.from; i < span.to; i++)
        vw_put_bits(to + i * stride, vw_get_bits(from + offsets[i], size), size);
}

static void convert_scattered(const vw_stage *piece, char *row, const char *from,
                              const int64_t *offsets, vw_span span)
{
    const vw_type source = piece->source.view.type, target = piece->target.view.type;
    if (vw_is_integer(source) && vw_is_integer(target) && vw_size_of(source) > 2) {
        for (int64_t i = span.from; i < span.to; i++) {
            const uint64_t bits = vw_get_bits(from + offsets[i], vw_size_of(source));
            vw_put_bits(row + i * piece->target.view.stride[VW_X],
                        vw_recode(bits, source, target, VW_ROUND_NEAREST, 0), vw_size_of(target));
        }
        return;
    }
    vw_real values[MAX_WIDTH];
    vw_load_scattered(values, from, offsets + span.from, source, span.to - span.from);
    vw_store_row(piece, row, span, values);
}

static void pick_row(const vw_stage *piece, char *row, const char *from, const int64_t *offsets,
                     vw_span span)
{
    const int64_t stride = piece->target.view.stride[VW_X];
    if (piece->source.view.type != piece->target.view.type) {
        convert_scattered(piece, row, from, offsets, span);
        return;
    }
    switch (vw_size_of(piece->source.view.type)) {
    case 1: copy_scattered(row, stride, from, offsets, span, 1); break;
    case 2: copy_scattered(row, stride, from, offsets, span, 2); break;
    case 4: copy_scattered(row, stride, from, offsets, span, 4); break;
    default: copy_scattered(row, stride, from, offsets, span, 8); break;
    }
}

VW_FN int64_t offset_along(const vw_stage *piece, int axis, int64_t position)
{
    const vw_window *window = &piece->source.window[axis];
    return vw_locate(window, vw_nearest(vw_repeat(window, position), piece->map.bits)) *
           piece->source.view.stride[axis];
}

static bool run_aligned(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    const vw_view *source = &piece->source.view, *target = &piece->target.view;
    const int size = vw_size_of(target->type);
    const vw_span inside[3] = {vw_aligned_inside(piece, VW_X), vw_aligned_inside(piece, VW_Y),
                               vw_aligned_inside(piece, VW_Z)};
    const vw_span span = inside[VW_X];
    int64_t offsets[MAX_WIDTH];
    bool contiguous = source->type == target->type && target->stride[VW_X] == size;
    for (int64_t x = span.from; x < span.to; x++) {
        offsets[x] = offset_along(piece, VW_X, vw_aligned_position(piece, VW_X, x));
        contiguous &= offsets[x] == offsets[span.from] + (x - span.from) * size;
    }
    for (int64_t z = 0; z < target->size[VW_Z]; z++) {
        for (int64_t y = 0; y < target->size[VW_Y]; y++) {
            char *row = vw_row_of(target, y, z);
            const bool crosses =
                span.from < span.to && vw_span_has(inside[VW_Y], y) && vw_span_has(inside[VW_Z], z);
            vw_fill_around(piece, row, crosses ? span : (vw_span){0, 0});
            if (!crosses)
                continue;
            const char *from = vw_view_data(source) +
                               offset_along(piece, VW_Y, vw_aligned_position(piece, VW_Y, y)) +
                               offset_along(piece, VW_Z, vw_aligned_position(piece, VW_Z, z));
            if (contiguous)
                memcpy(row + span.from * size, from + offsets[span.from],
                       (size_t)((span.to - span.from) * size));
            else
                pick_row(piece, row, from, offsets, span);
        }
    }
    return true;
}

/* Whether the voxels that are inside need no boundary, and 32 bits hold each factor of an offset.
 */
static bool offsets_are_linear(const vw_walk *walk)
{
    const vw_stage *piece = walk->piece;
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &piece->source.window[a];
        const vw_range used =
            vw_taps_used(window, walk->least[a], walk->greatest[a], piece->map.bits, 1);
        const int64_t stride = piece->source.view.stride[a];
        if (!vw_window_holds(window, used.first, used.last - used.first + 1) ||
            stride != (int)stride)
            return false;
    }
    return piece->map.bits == VW_SINGLE_BITS && !walk->repeats;
}

static void find_linear_offsets(int64_t *restrict offsets, const vw_walk *walk,
                                const int64_t position[3])
{
    const vw_field *source = &walk->piece->source;
    int64_t start = 0;
    for (int a = 0; a < 3; a++)
        start += source->window[a].start * source->view.stride[a];
    for (int i = 0; i < VW_RUN; i++) {
        int64_t offset = -start;
        VW_UNROLL
        for (int a = 0; a < 3; a++)
            offset += (int64_t)(int)vw_nearest(position[a] + walk->advance[a][i], VW_SINGLE_BITS) *
                      (int)source->view.stride[a];
        offsets[i] = offset;
    }
}

void vw_pick_directly(char *row, const vw_walk *walk, const int64_t position[3], vw_span span)
{
    int64_t offsets[VW_RUN] = {0};
    for (int a = 0; a < 3; a++)
        for (int64_t i = span.from; i < span.to; i++)
            offsets[i] += offset_along(walk->piece, a, position[a] + walk->advance[a][i]);
    pick_row(walk->piece, row, vw_view_data(&walk->piece->source.view), offsets, span);
}

static bool run_oblique(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    const vw_view *target = &piece->target.view;
    vw_walk walk;
    vw_walk_begin(&walk, piece);
    const bool linear = offsets_are_linear(&walk);
    for (int64_t z = 0; z < target->size[VW_Z]; z++) {
        for (int64_t y = 0; y < target->size[VW_Y]; y++) {
            char *row = vw_row_of(target, y, z);
            int64_t position[3], offsets[VW_RUN];
            const vw_span inside = vw_walk_row(&walk, y, z, position);
            vw_fill_around(piece, row, inside);
            if (inside.from == inside.to)
                continue;
            if (linear) {
                find_linear_offsets(offsets, &walk, position);
                pick_row(piece, row, vw_view_data(&piece->source.view), offsets, inside);
            } else {
                vw_pick_directly(row, &walk, position, inside);
            }
        }
    }
    return true;
}

vw_cpu_kernel vw_nearest_kernel(const vw_stage *stage)
{
    enum { CACHE_LINE = 64 };
    const int64_t *size = stage->target.view.size;
    const int64_t stride = stage->source.view.stride[VW_X];
    const int64_t depth = vw_min(size[VW_Z], 16);
    if (!stage->aligned)
        return (vw_cpu_kernel){run_oblique, {VW_RUN, 512 / depth, depth}, 0};
    /* Where rows run across the source, each cache line must serve the rows around it too. */
    if (stride >= CACHE_LINE || stride <= -CACHE_LINE)
        return (vw_cpu_kernel){run_aligned, {64, 32, 32}, 0};
    return (vw_cpu_kernel){run_aligned, {vw_even_piece(size[VW_X], MAX_WIDTH, 64), 64, 4}, 0};
}
