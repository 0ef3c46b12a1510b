/* Sampling at points. Each row of points is a walk of its own. */
#include "cpu/kernels/bits.h"
#include "cpu/kernels/rows.h"
#include "math/point.h"

/* Coefficients, and images that happen to be like them, are a box already. */
static bool as_box(const vw_stage *piece, vw_real_box *box)
{
    const vw_view *view = &piece->source.view;
    const int64_t size = sizeof(vw_real);
    *box = (vw_real_box){.values = (const vw_real *)vw_view_data(view),
                         .pitch = (int)(view->stride[VW_Y] / size),
                         .plane = (int)(view->stride[VW_Z] / size)};
    int64_t low, high;
    vw_view_span(view, &low, &high);
    bool suits = view->type == VW_REAL_TYPE && view->stride[VW_X] == size &&
                 high - low < INT32_MAX &&
                 ((intptr_t)box->values | view->stride[VW_Y] | view->stride[VW_Z]) % size == 0 &&
                 piece->map.bits >= VW_SINGLE_BITS;
    for (int a = 0; a < 3; a++) {
        box->first[a] = piece->source.window[a].start;
        box->last_cell[a] = (int)piece->source.window[a].size - vw_box_taps(piece, a);
        suits &= box->last_cell[a] >= 0;
    }
    return suits;
}

VW_FN void load_coordinates(double *restrict to, const char *from, int64_t stride, int64_t count,
                            vw_type type)
{
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits = vw_get_bits(from + i * stride, vw_size_of(type));
        to[i] = type == VW_FLOAT64 ? vw_double_from_bits(bits) : vw_float_from_bits((vw_u32)bits);
    }
}

/* Sets the positions along one axis, and returns a bit for each point that is outside. Those are
 * given a position that is harmless to sample. */
static uint32_t place_points(vw_walk *walk, int axis, const char *row, int64_t count)
{
    const vw_stage *piece = walk->piece;
    const vw_window window = piece->source.window[axis];
    const vw_position_map map = piece->map;
    int64_t *positions = walk->advance[axis];
    double x[VW_RUN] = {0};
    if (piece->points.type == VW_FLOAT64)
        load_coordinates(x, row, piece->points.stride[VW_X], count, VW_FLOAT64);
    else
        load_coordinates(x, row, piece->points.stride[VW_X], count, VW_FLOAT32);

    const double far = (double)vw_far_index(window.length);
    int64_t unusual = 0;
    for (int i = 0; i < VW_RUN; i++) {
        const bool near = fabs(x[i]) <= far;
        positions[i] = vw_position_of_coordinate(&map, axis, near ? x[i] : 0);
        unusual |= !near | (positions[i] < window.lowest) | (positions[i] > window.highest);
    }
    uint32_t outside = 0;
    for (int i = 0; unusual && i < count; i++) {
        const int64_t position =
            vw_position_of_coordinate(&map, axis, vw_brought_near(&window, x[i]));
        const bool is_outside = !isfinite(x[i]) || vw_is_outside(&window, position, position);
        positions[i] = is_outside ? 0 : vw_repeat(&window, position);
        outside |= (uint32_t)is_outside << i;
    }
    return outside;
}

/* A bit for each point whose taps are not all in the box. */
static uint32_t find_strays(const vw_walk *walk, const vw_real_box *box)
{
    const vw_stage *piece = walk->piece;
    uint64_t strays = 0;
    for (int a = 0; a < 3; a++)
        for (uint64_t i = 0; i < VW_RUN; i++) {
            const uint64_t cell =
                vw_first_tap(walk->advance[a][i], piece->map.bits, piece->taps[a]) - box->first[a];
            strays |= (uint64_t)(cell > (uint64_t)box->last_cell[a]) << i;
        }
    return (uint32_t)strays;
}

static void sample_points(const vw_walk *walk, const vw_real_box *box, char *row, int64_t count,
                          uint32_t outside)
{
    static const int64_t origin[3] = {0};
    const vw_span all = {0, count};
    if (vw_stage_picks(walk->piece)) {
        vw_pick_directly(row, walk, origin, all);
        return;
    }
    _Alignas(64) vw_real values[VW_RUN];
    uint32_t strays = box ? find_strays(walk, box) & ~outside & UINT32_MAX >> (VW_RUN - count) : 0;
    if (!box || __builtin_popcount(strays) > VW_RUN / 4) {
        vw_sample_directly(values, walk, origin, all);
    } else {
        vw_sample_box(values, walk, origin, box);
        for (; strays; strays &= strays - 1) {
            const int64_t i = __builtin_ctz(strays);
            vw_sample_directly(values, walk, origin, (vw_span){i, i + 1});
        }
    }
    vw_store_row(walk->piece, row, all, values);
}

static void run_row(vw_walk *walk, const vw_real_box *box, int64_t y, int64_t z)
{
    const vw_stage *piece = walk->piece;
    const vw_view *points = &piece->points, *target = &piece->target.view;
    for (int64_t x = 0; x < target->size[VW_X]; x += VW_RUN) {
        const int64_t count = vw_min(VW_RUN, target->size[VW_X] - x);
        const char *coordinates = vw_row_of(points, y, z) + x * points->stride[VW_X];
        char *row = vw_row_of(target, y, z) + x * target->stride[VW_X];
        uint32_t outside = 0;
        for (int a = 0; a < points->size[VW_COMPONENT]; a++)
            outside |= place_points(walk, a, coordinates + a * points->stride[VW_COMPONENT], count);
        if (__builtin_popcount(outside) < count)
            sample_points(walk, box, row, count, outside);
        for (; outside; outside &= outside - 1)
            vw_fill_row(piece, row, (vw_span){__builtin_ctz(outside), __builtin_ctz(outside) + 1});
    }
}

static bool run(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    vw_walk walk = {.piece = piece};
    vw_real_box box;
    const bool boxed = as_box(piece, &box);
    for (int64_t z = 0; z < piece->target.view.size[VW_Z]; z++)
        for (int64_t y = 0; y < piece->target.view.size[VW_Y]; y++)
            run_row(&walk, boxed ? &box : NULL, y, z);
    return true;
}

/* Neighbours in a grid of points usually lie close together, so pieces are blocks. */
vw_cpu_kernel vw_points_kernel(const vw_stage *stage)
{
    enum { POINTS = 16384 };
    const int64_t *size = stage->target.view.size;
    const int64_t height = vw_min(size[VW_Y], 16), depth = vw_min(size[VW_Z], 8);
    return (vw_cpu_kernel){run, {vw_round_up(POINTS / (height * depth), VW_RUN), height, depth}, 0};
}
