/* Sampling with one tap: finds each voxel's offset in the source, and copies its bits. */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/positions/placed.h"
#include "cpu/kernels/positions/walk.h"
#include "cpu/kernels/sample/rows.h"

#include <stdlib.h>

enum { MAX_WIDTH = 1024 };

VW_FN void copy_scattered(char *restrict to, int64_t stride, const char *from,
                          const int64_t *offsets, vw_span span, int64_t bytes)
{
#pragma GCC unroll 4
    for (int64_t i = span.from; i < span.to; i++)
        memcpy(to + i * stride, from + offsets[i], (size_t)bytes);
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

void vw_pick_row(const vw_stage *piece, char *row, const char *from, const int64_t *offsets,
                 vw_span span)
{
    const int64_t stride = piece->target.view.stride[VW_X];
    if (piece->source.view.type != piece->target.view.type) {
        convert_scattered(piece, row, from, offsets, span);
        return;
    }
    VW_WITH_SIZE(piece->source.view.type, copy_scattered, row, stride, from, offsets, span)
}

VW_FN int64_t offset_along(const vw_stage *piece, int axis, int64_t position)
{
    const vw_window *window = &piece->source.window[axis];
    return vw_locate(window, vw_nearest(vw_repeat(window, position), piece->map.bits)) *
           piece->source.view.stride[axis];
}

/* The channels that are copied as one voxel, since they lie side by side in both images. */
static int64_t channels_in_voxel(const vw_stage *stage)
{
    return stage->source.view.type == stage->target.view.type
               ? vw_interleaved_channels(stage, INT64_MAX)
               : 1;
}

static void copy_voxels(char *to, const char *from, const int64_t *offsets, vw_span span,
                        int64_t bytes)
{
    VW_WITH_VOXEL_BYTES(bytes, copy_scattered, to, bytes, from, offsets, span)
}

/* Where the image grows, a row or a plane that repeats the one before is copied from that. */
static void pick_plane(const vw_stage *piece, const int64_t *offsets, vw_span span, vw_span rows,
                       int64_t z, bool is_copy, bool repeats_plane)
{
    const vw_view *source = &piece->source.view, *target = &piece->target.view;
    const int64_t channels = channels_in_voxel(piece), bytes = channels * vw_size_of(target->type);
    const bool is_dense = target->stride[VW_X] == bytes;
    const char *plane =
        vw_view_data(source) + offset_along(piece, VW_Z, vw_aligned_position(piece, VW_Z, z));
    const char *before = NULL;
    for (int64_t y = rows.from; y < rows.to; y++) {
        const char *from = plane + offset_along(piece, VW_Y, vw_aligned_position(piece, VW_Y, y));
        char *row = vw_row_of(target, y, z), *start = row + span.from * bytes;
        const size_t length = (size_t)((span.to - span.from) * bytes);
        if (is_copy)
            memcpy(start, from + offsets[span.from], length);
        else if (is_dense && (from == before || repeats_plane))
            memcpy(start, start - target->stride[from == before ? VW_Y : VW_Z], length);
        else if (channels > 1)
            copy_voxels(row, from, offsets, span, bytes);
        else
            vw_pick_row(piece, row, from, offsets, span);
        before = from;
    }
}

static bool run_aligned(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    const vw_span inside[3] = {vw_aligned_inside(piece, VW_X), vw_aligned_inside(piece, VW_Y),
                               vw_aligned_inside(piece, VW_Z)};
    const vw_span span = inside[VW_X];
    int64_t offsets[MAX_WIDTH];
    for (int64_t x = span.from; x < span.to; x++)
        offsets[x] = offset_along(piece, VW_X, vw_aligned_position(piece, VW_X, x));
    const int64_t channels = channels_in_voxel(piece);
    const vw_stage flat = vw_with_flat_target(piece, channels);
    const int64_t bytes = channels * vw_size_of(piece->target.view.type);
    bool is_copy = piece->target.view.stride[VW_X] == bytes &&
                   piece->source.view.type == piece->target.view.type;
    for (int64_t x = span.from; is_copy && x < span.to; x++)
        is_copy = offsets[x] == offsets[span.from] + (x - span.from) * bytes;
    const vw_span values[3] = {{span.from * channels, span.to * channels}, inside[VW_Y]};
    for (int64_t z = 0; z < piece->target.view.size[VW_Z]; z++) {
        const bool crosses = span.from < span.to && vw_span_has(inside[VW_Z], z);
        if (crosses)
            pick_plane(piece, offsets, span, inside[VW_Y], z, is_copy,
                       z > inside[VW_Z].from &&
                           offset_along(piece, VW_Z, vw_aligned_position(piece, VW_Z, z)) ==
                               offset_along(piece, VW_Z, vw_aligned_position(piece, VW_Z, z - 1)));
        vw_aligned_fill_around(&flat, z, values, crosses);
    }
    return true;
}

/* Where a piece needs no boundary, its offsets are linear in its voxels' indices. */
typedef struct linear_source {
    const char *corner; /* the voxel at `first` */
    int first[3], stride[3];
    int64_t ahead; /* bytes to what the rows a little further on will read */
} linear_source;

/* Fills a zeroed struct. Fails if the piece needs the boundary, or if 32 bits do not hold its
 * offsets. */
static bool find_linear_source(const vw_walk *walk, linear_source *found)
{
    const vw_stage *piece = walk->piece;
    const bool flat = piece->target.view.size[VW_Z] == 1;
    if (piece->map.bits != VW_SINGLE_BITS || walk->repeats || walk->all_outside)
        return false;
    found->corner = vw_view_data(&piece->source.view);
    int64_t reach = 0;
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &piece->source.window[a];
        const vw_range used =
            vw_taps_used(window, walk->least[a], walk->greatest[a], VW_SINGLE_BITS, 1);
        const int64_t stride = piece->source.view.stride[a], count = used.last - used.first + 1;
        if (!vw_window_holds(window, used.first, count))
            return false;
        reach += count * (stride < 0 ? -stride : stride);
        found->corner += (used.first - window->start) * stride;
        found->first[a] = (int)used.first;
        found->stride[a] = (int)stride;
        const int64_t further = vw_advance(piece->map.step[a][flat ? VW_Y : VW_Z], flat ? 8 : 2);
        found->ahead += vw_clamp(vw_nearest(further, VW_SINGLE_BITS), -count, count) * stride;
    }
    return reach <= INT32_MAX;
}

static void pick_linearly(char *target, const vw_row *row, vw_span span, const linear_source *from)
{
    int64_t offsets[VW_RUN];
    for (int i = 0; i < VW_RUN; i++) {
        vw_u32 offset = 0; /* unsigned, since it may overflow for a voxel that is outside */
        VW_UNROLL
        for (int a = 0; a < 3; a++)
            offset += ((vw_u32)vw_nearest(row->position[a] + row->advance[a][i], VW_SINGLE_BITS) -
                       from->first[a]) *
                      from->stride[a];
        offsets[i] = (int)offset;
    }
    for (int64_t i = span.from; i < span.to; i += 4)
        __builtin_prefetch(from->corner + offsets[i] + from->ahead);
    vw_pick_row(row->piece, target, from->corner, offsets, span);
}

/* As offset_along for a whole row: in vectors, and again for the voxels that need the boundary. */
static void add_offsets(int64_t *restrict offsets, const vw_row *row, int axis, vw_span span)
{
    const vw_stage *piece = row->piece;
    const vw_window *window = &piece->source.window[axis];
    const int64_t start = window->start, stride = piece->source.view.stride[axis];
    const uint64_t size = window->period ? 0 : (uint64_t)window->size;
    const int64_t position = row->position[axis], *advance = row->advance[axis];
    const int bits = piece->map.bits;
    uint64_t strays = 0;
    for (uint64_t i = 0; i < VW_RUN; i++) {
        const uint64_t held = vw_nearest(position + advance[i], bits) - start;
        const uint64_t is_stray = held >= size;
        offsets[i] += (int64_t)(held & (is_stray - 1)) * stride;
        strays |= is_stray << i;
    }
    strays &= (UINT64_C(1) << span.to) - (UINT64_C(1) << span.from);
    for (; strays; strays &= strays - 1) {
        const int i = __builtin_ctzll(strays);
        offsets[i] += offset_along(piece, axis, position + advance[i]);
    }
}

void vw_pick_directly(char *target, const vw_row *row, vw_span span)
{
    int64_t offsets[VW_RUN] = {0};
    for (int a = 0; a < 3; a++)
        add_offsets(offsets, row, a, span);
    vw_pick_row(row->piece, target, vw_view_data(&row->piece->source.view), offsets, span);
}

static bool run_oblique(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    const vw_view *target = &piece->target.view;
    vw_walk walk;
    vw_walk_begin(&walk, piece);
    linear_source source = {0};
    const bool linear = find_linear_source(&walk, &source);
    for (int64_t z = 0; z < target->size[VW_Z]; z++) {
        for (int64_t y = 0; y < target->size[VW_Y]; y++) {
            vw_row row;
            const vw_span inside = vw_walk_row(&walk, y, z, &row);
            if (inside.from == inside.to)
                continue;
            if (linear)
                pick_linearly(vw_row_of(target, y, z), &row, inside, &source);
            else
                vw_pick_directly(vw_row_of(target, y, z), &row, inside);
        }
    }
    return true;
}

vw_cpu_kernel vw_nearest_kernel(const vw_stage *stage)
{
    const int64_t *size = stage->target.view.size;
    const int64_t stride = stage->source.view.stride[VW_X];

    if (!stage->sample.axis_aligned)
        return (vw_cpu_kernel){
            run_oblique, {VW_RUN, VW_MAX_ROWS, VW_MAX_ROWS / 2}, .scratch_bytes = 0};
    const int64_t channels = channels_in_voxel(stage);
    vw_cpu_kernel kernel = {
        run_aligned, {64, 32, 32}, .all_components = channels > 1, .grain = {0, 1, 1}};
    /* Where rows run across the source, each cache line must serve the rows around it too. */
    if (llabs(stride) < VW_CACHE_LINE) {
        kernel.size[VW_X] = vw_even_piece(size[VW_X], MAX_WIDTH, 64);
        kernel.size[VW_Y] = 64;
        kernel.size[VW_Z] = 8;
    }
    return kernel;
}

static bool is_all_inside(const vw_stage *piece)
{
    if (piece->points.type)
        return false;
    vw_walk walk;
    vw_walk_begin(&walk, piece);
    return walk.all_inside;
}

/* Gives the voxels that are outside the nearest value that is inside. */
static bool run_extrapolation(const vw_stage *piece, void *scratch)
{
    if (is_all_inside(piece))
        return true;
    const vw_placed placed = vw_place_piece(piece, scratch);
    vw_stage layer = *piece;
    for (int64_t index = 0; index < vw_layer_count(piece); index++) {
        vw_select_layer(&layer, piece, index);
        for (const vw_placed_run *run = placed.runs; run < placed.runs + placed.count; run++) {
            const vw_row row = {&layer, run->position, {0}};
            for (uint64_t left = run->outside & ~run->lost; left;)
                vw_pick_directly(vw_view_data(&layer.target.view) + run->offset, &row,
                                 vw_take_span(&left));
        }
    }
    return true;
}

vw_cpu_kernel vw_extrapolate_kernel(const vw_stage *stage)
{
    return vw_placed_kernel(stage, run_extrapolation, 0);
}
