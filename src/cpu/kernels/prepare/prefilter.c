/* The B-spline prefilter. Along y and z it runs the recursion on whole rows at once. */
#include "math/prefilter.h"
#include "cpu/kernels/common/load.h"

#include <string.h>

enum { MAX_WIDTH = 512, MAX_HEIGHT = 128, DEPTH_BYTES = 256 << 10 };

/* Along x the recursion would not vectorise. There the filter is factored instead (cyclic
 * reduction) into stencils of three points that lie 1, 2, 4, ... apart. */
typedef struct cascade {
    int count;
    int64_t margin; /* how far they reach together, padded */
    struct {
        int64_t distance;
        vw_real gain;
    } stencil[12];
} cascade;

enum { FARTHEST_STENCIL = 32 };

static cascade cascade_of(int order)
{
    const double negligible = VW_REAL_IS_DOUBLE ? 1e-14 : 1e-7;
    cascade made = {0};
    for (int p = 0; p < VW_POLE_COUNT(order); p++) {
        double pole = vw_pole(order, p);
        for (int64_t distance = 1; fabs(pole) > negligible; distance *= 2) {
            made.stencil[made.count].distance = distance;
            made.stencil[made.count++].gain = (vw_real)(pole / ((1 + pole) * (1 + pole)));
            made.margin += distance;
            pole *= pole;
        }
    }
    made.margin = vw_round_up(made.margin, VW_PAD);
    return made;
}

static void read_as(vw_real *values, int64_t count, int reading)
{
    for (int64_t i = 0; reading != VW_READ_VALUES && i < count; i++)
        values[i] = vw_read_as(values[i], reading);
}

VW_FN void step_row(vw_real *restrict row, const vw_real *restrict state, int64_t width,
                    vw_real pole)
{
    for (int64_t x = 0; x < vw_known_padded(width); x++)
        row[x] = vw_prefilter_step(state[x], row[x], pole);
}

/* Filters in place `count` rows, which have a halo of rows before and after them. */
static void filter_across_rows(vw_real *rows, int64_t width, int64_t count, int order)
{
    const int64_t last = count + 2 * VW_HALO(order) - 1;
    for (int p = 0; p < VW_POLE_COUNT(order); p++)
        for (int64_t i = 1; i <= last; i++)
            step_row(rows + i * width, rows + (i - 1) * width, width, vw_pole(order, p));
    for (int p = 0; p < VW_POLE_COUNT(order); p++)
        for (int64_t i = last - 1; i >= VW_HALO(order); i--)
            step_row(rows + i * width, rows + (i + 1) * width, width, vw_pole(order, p));
}

VW_FN void apply_stencil(vw_real *restrict to, const vw_real *restrict from, int64_t count,
                         const cascade *of, int which)
{
    const vw_real gain = of->stencil[which].gain;
    const int64_t distance = of->stencil[which].distance;
    for (int64_t x = 0; x < count; x++)
        to[x] = vw_fma(gain, vw_fma(-2, from[x], from[x - distance] + from[x + distance]), from[x]);
}

/* `row` has a margin at both ends. FARTHEST_STENCIL values around it and `spare` are readable. */
static void filter_along_row(vw_real *to, vw_real *row, vw_real *spare, int64_t count,
                             int64_t width, const cascade *by)
{
    for (int s = 0; s < by->count - 1; s++) {
        apply_stencil(spare, row, vw_known_padded(width), by, s);
        vw_real *filtered = spare;
        spare = row;
        row = filtered;
    }
    apply_stencil(to, row + by->margin, count, by, by->count - 1);
}

static void zero_padding(vw_real *rows, int64_t count, int64_t used, int64_t width)
{
    for (int64_t i = 0; used < width && i < count; i++)
        memset(rows + i * width + used, 0, (size_t)(width - used) * sizeof *rows);
}

static bool run_planes(const vw_stage *piece, void *scratch)
{
    const vw_window *target = piece->target.window;
    const cascade along_x = cascade_of(piece->prepare.order[VW_X]);
    const int64_t margin = along_x.margin, halo = VW_HALO(piece->prepare.order[VW_Y]);
    const int64_t width = vw_round_up(target[VW_X].size + 2 * margin, VW_PAD);
    const int64_t size[3] = {target[VW_X].size + 2 * margin, target[VW_Y].size + 2 * halo, 1};
    /* The stencils stray into the neighbouring rows, but only for values that go unused. */
    vw_real *spare = (vw_real *)scratch + FARTHEST_STENCIL,
            *rows = spare + width + FARTHEST_STENCIL;
    memset(scratch, 0, (size_t)(width + 2 * FARTHEST_STENCIL) * sizeof *rows);
    memset(rows + width * size[VW_Y], 0, FARTHEST_STENCIL * sizeof *rows);

    bool finite = true;
    for (int64_t z = 0; z < target[VW_Z].size; z++) {
        const int64_t first[3] = {target[VW_X].start - margin, target[VW_Y].start - halo,
                                  target[VW_Z].start + z};
        vw_load_box(rows, width, &piece->source, first, size);
        zero_padding(rows, size[VW_Y], size[VW_X], width);
        read_as(rows, width * size[VW_Y], piece->prepare.reading);
        if (halo)
            filter_across_rows(rows, width, target[VW_Y].size, piece->prepare.order[VW_Y]);

        for (int64_t y = 0; y < target[VW_Y].size; y++) {
            vw_real *to = (vw_real *)vw_row_of(&piece->target.view, y, z);
            vw_real *row = rows + (halo + y) * width;
            if (margin)
                filter_along_row(to, row, spare, target[VW_X].size, width, &along_x);
            else
                memcpy(to, row, (size_t)target[VW_X].size * sizeof *to);
            finite &= vw_all_finite(to, target[VW_X].size);
        }
    }
    return finite;
}

vw_cpu_kernel vw_planes_kernel(const vw_stage *stage)
{
    const int64_t *size = stage->target.view.size;
    const int64_t width = vw_even_piece(size[VW_X], MAX_WIDTH, VW_PAD);
    const int64_t height = vw_even_piece(size[VW_Y], MAX_HEIGHT, 1);
    const int64_t values = (width + 2 * cascade_of(stage->prepare.order[VW_X]).margin) *
                               (height + 2 * VW_HALO(stage->prepare.order[VW_Y]) + 1) +
                           3 * FARTHEST_STENCIL;
    return (vw_cpu_kernel){run_planes,
                           {width, height, vw_ceil_div(MAX_WIDTH * MAX_HEIGHT, width * height)},
                           .scratch_bytes = values * (int64_t)sizeof(vw_real)};
}

/* Reads whole columns before it writes them, so the source and the target may be the same rows. */
static bool run_depth(const vw_stage *piece, void *scratch)
{
    const vw_window *target = piece->target.window;
    const int64_t width = vw_round_up(target[VW_X].size, VW_PAD);
    const int64_t halo = VW_HALO(piece->prepare.order[VW_Z]);
    const int64_t size[3] = {target[VW_X].size, 1, target[VW_Z].size + 2 * halo};
    vw_real *rows = scratch;
    bool finite = true;
    for (int64_t y = 0; y < target[VW_Y].size; y++) {
        const int64_t first[3] = {target[VW_X].start, target[VW_Y].start + y,
                                  target[VW_Z].start - halo};
        vw_load_box(rows, width, &piece->source, first, size);
        zero_padding(rows, size[VW_Z], size[VW_X], width);
        read_as(rows, width * size[VW_Z], piece->prepare.reading);
        filter_across_rows(rows, width, target[VW_Z].size, piece->prepare.order[VW_Z]);
        finite &= vw_all_finite(rows + halo * width, width);
        for (int64_t z = 0; z < target[VW_Z].size; z++)
            memcpy(vw_row_of(&piece->target.view, y, z), rows + (halo + z) * width,
                   (size_t)target[VW_X].size * sizeof *rows);
    }
    return finite;
}

vw_cpu_kernel vw_depth_kernel(const vw_stage *stage)
{
    const int64_t *size = stage->target.view.size;
    const int64_t column_bytes =
        (size[VW_Z] + 2 * VW_HALO(stage->prepare.order[VW_Z])) * (int64_t)sizeof(vw_real);
    const int64_t limit = vw_clamp(DEPTH_BYTES / column_bytes, VW_PAD, MAX_WIDTH);
    const int64_t width = vw_even_piece(size[VW_X], limit, VW_PAD);
    return (vw_cpu_kernel){
        run_depth, {width, 4, size[VW_Z]}, .scratch_bytes = width * column_bytes};
}
