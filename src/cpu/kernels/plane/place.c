/* Where the taps of a strip lie. */
#include "cpu/kernels/plane/strip.h"
#include "cpu/kernels/positions/placed.h"
#include "cpu/kernels/positions/points.h"

enum { BITS = VW_SINGLE_BITS };
static const int64_t ONE = INT64_C(1) << BITS;

VW_FN int64_t centred(const vw_stage *piece, int64_t position)
{
    return vw_centred(position, BITS, piece->taps[VW_X]);
}

/* Loads are of a power of two of bytes, and blends load at least four. */
static int voxels_loaded(const vw_stage *piece, int axis)
{
    const int64_t bytes = piece->source.view.stride[VW_X];
    const int taps = piece->taps[axis];
    return axis == VW_Y              ? taps
           : taps == 2 && bytes == 1 ? VW_LOADED_VOXELS
                                     : taps + (bytes % 3 == 0);
}

void vw_begin_strips(vw_strip_column *column, const vw_stage *piece, int64_t x)
{
    const vw_window *target = &piece->target.window[VW_X];
    column->piece = piece;
    column->x = x;
    column->count = (int)vw_min(VW_STRIP, target->size - x);
    for (int a = 0; a < 2; a++) {
        const vw_step step = piece->map.step[a][VW_X];
        for (int i = 0; i < vw_in_whole_runs(column->count); i++) {
            const int64_t advance =
                vw_advance(step, target->start + vw_min(x + i, target->size - 1));
            column->advance.whole[a][i] = (vw_u32)(advance >> BITS);
            column->advance.fraction[a][i] = (vw_u32)advance;
        }
        column->ends[a][0] = vw_advance(step, target->start + x);
        column->ends[a][1] = vw_advance(step, target->start + x + column->count - 1);
        const vw_window *window = &piece->source.window[a];
        int64_t lowest = centred(piece, window->lowest), highest = centred(piece, window->highest);
        if (window->boundary == VW_CONSTANT) { /* where all taps find it, it is like the fill */
            lowest = vw_max(lowest, (window->start - 1) * ONE);
            highest = vw_min(highest, (window->start + window->size) * ONE - 1);
        }
        column->lowest[a] = lowest;
        column->highest[a] = highest;
        const int64_t least = vw_max(window->start, ((lowest - 1) >> BITS) + 1);
        const int64_t end = vw_min(window->start + window->size - voxels_loaded(piece, a) + 1,
                                   (highest + 1) >> BITS);
        column->least[a] = (int)least;
        column->cells[a] = (int)vw_max(end - least, 0);
    }
}

VW_FN void set_sum(vw_split_positions *to, const vw_split_positions *from, int axis, int i,
                   vw_u32 whole, vw_u32 fraction)
{
    const vw_u32 sum = from->fraction[axis][i] + fraction;
    to->whole[axis][i] = from->whole[axis][i] + whole + (sum < fraction);
    to->fraction[axis][i] = sum;
}

/* Places the rare points: those far away or not finite. */
static void add_carefully(vw_strip *strip, const vw_strip_column *column, int axis, int first,
                          int64_t row_position, const double *added)
{
    const vw_window *window = &column->piece->source.window[axis];
    for (int i = 0; i < VW_RUN; i++) {
        const int64_t sum = row_position + vw_fixed_point(vw_brought_near(window, added[i]), BITS);
        set_sum(&strip->at, &column->advance, axis, first + i, (vw_u32)(sum >> BITS), (vw_u32)sum);
        strip->outside[first / VW_RUN] |= (uint32_t)!isfinite(added[i]) << i;
    }
}

/* Adding the bias leaves a coordinate in fixed point in the low bits. */
static void add_points(vw_strip *restrict strip, const vw_strip_column *restrict column,
                       const int64_t voxel[3], const int64_t row_position[2])
{
    const vw_stage *piece = column->piece;
    const vw_view *points = &piece->points;
    const double bias = 0x1.8p20;
    for (int first = 0; first < strip->count; first += VW_RUN) {
        const char *from = vw_value_at(points, voxel) + first * points->stride[VW_X];
        vw_prefetch_points(points, from - vw_view_data(points) + 2 * points->stride[VW_Y]);
        _Alignas(64) vw_run_points added;
        vw_load_points(added, piece, from, (int)vw_min(strip->count - first, VW_RUN), 2);
        for (int a = 0; a < 2; a++) {
            const uint64_t base = (uint64_t)row_position[a] - vw_double_bits(bias);
            const double reach = (double)vw_min(piece->source.window[a].far, 1 << 18);
            int64_t far = 0;
            for (int i = 0; i < VW_RUN; i++) {
                const uint64_t sum = base + vw_double_bits(added[a][i] + bias);
                set_sum(&strip->at, &column->advance, a, first + i, (vw_u32)(sum >> BITS),
                        (vw_u32)sum);
                far |= !(fabs(added[a][i]) <= reach);
            }
            if (far)
                add_carefully(strip, column, a, first, row_position[a], added[a]);
        }
    }
}

/* A voxel's first tap along an axis, counted from the first of the interior. */
VW_FN vw_u32 cell_of(const vw_strip *strip, const vw_strip_column *column, int axis, int i)
{
    return strip->at.whole[axis][i] - column->least[axis];
}

VW_FN vw_u32 is_stray(const vw_strip *strip, const vw_strip_column *column, int i)
{
    const vw_u32 x = cell_of(strip, column, 0, i), y = cell_of(strip, column, 1, i);
    return (x >= (vw_u32)column->cells[0]) | (y >= (vw_u32)column->cells[1]);
}

/* Returns whether the strip is interior. */
static bool find_first_taps(vw_strip *restrict strip, const vw_strip_column *restrict column)
{
    const vw_volume *source = &column->piece->source;
    const vw_u32 stride[2] = {(vw_u32)source->view.stride[VW_X], (vw_u32)source->view.stride[VW_Y]};
    const vw_u32 corner = (vw_u32)(column->least[0] - source->window[VW_X].start) * stride[0] +
                          (vw_u32)(column->least[1] - source->window[VW_Y].start) * stride[1];
    vw_u32 strays = 0;
    for (int i = 0, count = vw_in_whole_runs(strip->count); i < count; i++) {
        strays |= is_stray(strip, column, i);
        strip->first[i] = (int)(corner + cell_of(strip, column, 0, i) * stride[0] +
                                cell_of(strip, column, 1, i) * stride[1]);
    }
    return !strays;
}

VW_FN vw_u32 lies_beyond(const vw_strip *strip, const vw_strip_column *column, int axis, int i)
{
    const int64_t lowest = column->lowest[axis], highest = column->highest[axis];
    const int low = (int)(lowest >> BITS), high = (int)(highest >> BITS);
    const int whole = (int)strip->at.whole[axis][i];
    const vw_u32 fraction = strip->at.fraction[axis][i];
    return (whole < low) | ((whole == low) & (fraction < (vw_u32)lowest)) | (whole > high) |
           ((whole == high) & (fraction > (vw_u32)highest));
}

/* Voxels that are not in the interior are sent to the start of the plane, which is safe to read. */
static void sort_out_run(vw_strip *restrict strip, const vw_strip_column *restrict column, int run)
{
    const int first = run * VW_RUN;
    vw_u32 outside = 0, strays = 0;
    for (int i = 0; i < VW_RUN; i++) {
        const vw_u32 stray = is_stray(strip, column, first + i);
        strip->first[first + i] &= (int)stray - 1;
        strays |= stray << i;
    }
    for (int i = 0; strays && i < VW_RUN; i++)
        outside |=
            (lies_beyond(strip, column, 0, first + i) | lies_beyond(strip, column, 1, first + i))
            << i;
    const uint32_t in_run = UINT32_MAX >> vw_max(first + VW_RUN - strip->count, 0);
    strip->outside[run] = (strip->outside[run] | outside) & in_run;
    for (strays &= ~strip->outside[run] & in_run; strays; strays &= strays - 1)
        strip->strays[strip->stray_count++] = first + __builtin_ctz(strays);
    strip->outside_count += __builtin_popcount(strip->outside[run]);
}

/* Under a map alone, positions only ever rise or fall, so two voxels bound those between them. */
static bool ends_lie_outside(const vw_strip_column *column, const int64_t row_position[2])
{
    bool lie = false;
    for (int a = 0; a < 2; a++) {
        const int64_t first = row_position[a] + column->ends[a][0],
                      last = row_position[a] + column->ends[a][1];
        lie |= vw_max(first, last) < column->lowest[a] || vw_min(first, last) > column->highest[a];
    }
    return lie;
}

void vw_place_strip(vw_strip *restrict strip, const vw_strip_column *restrict column, int64_t y,
                    int64_t z)
{
    const vw_stage *piece = column->piece;
    const vw_window *target = piece->target.window;
    strip->count = column->count;
    strip->outside_count = strip->stray_count = 0;
    int64_t row_position[2];
    for (int a = 0; a < 2; a++)
        row_position[a] = centred(
            piece, vw_position(&piece->map, a, 0, target[VW_Y].start + y, target[VW_Z].start + z));
    if (!piece->points.type && ends_lie_outside(column, row_position)) {
        strip->outside_count = strip->count;
        return;
    }
    for (int a = 0; !piece->points.type && a < 2; a++)
        for (int i = 0, count = vw_in_whole_runs(strip->count); i < count; i++)
            set_sum(&strip->at, &column->advance, a, i, (vw_u32)(row_position[a] >> BITS),
                    (vw_u32)row_position[a]);
    memset(strip->outside, 0, sizeof strip->outside);
    if (piece->points.type)
        add_points(strip, column, (int64_t[]){column->x, y, z}, row_position);
    bool is_interior = find_first_taps(strip, column);
    for (int run = 0; run < VW_STRIP / VW_RUN; run++)
        is_interior &= !strip->outside[run];
    for (int run = 0; !is_interior && run * VW_RUN < strip->count; run++)
        sort_out_run(strip, column, run);
}
