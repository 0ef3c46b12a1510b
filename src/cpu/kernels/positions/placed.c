#include "cpu/kernels/positions/placed.h"

#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/positions/points.h"
#include "math/vote.h"

enum { MAX_RUNS = 256 };

static void load_points(double (*restrict to)[VW_RUN], const vw_stage *piece,
                        const char *restrict from, int count)
{
    vw_load_points(to, piece, from, count, 3);
}

/* Places the rare points: those far away or not finite, and those on an axis that repeats. */
static void place_carefully(vw_placed_run *run, const vw_stage *piece, int axis,
                            int64_t row_position, const int64_t *advance, const double *added)
{
    const vw_window *window = &piece->source.window[axis];
    for (int i = 0; i < VW_RUN; i++) {
        const int64_t moved = vw_fixed_point(vw_brought_near(window, added[i]), piece->map.bits);
        run->position[axis][i] = vw_repeat(window, row_position + advance[i] + moved);
        run->lost |= (uint32_t)!isfinite(added[i]) << i;
    }
}

static void place_along(vw_placed_run *restrict run, const vw_stage *piece, int axis,
                        int64_t row_position, const int64_t *advance, const double *added)
{
    const vw_window window = piece->source.window[axis];
    const double one = (double)vw_fixed_point(1, piece->map.bits);
    int64_t *positions = run->position[axis];
    int64_t far = 0, beyond = 0;
    for (int i = 0; i < VW_RUN; i++) {
        const bool near = vw_is_near(&window, added[i]);
        positions[i] = row_position + advance[i] + vw_whole_part((near ? added[i] : 0) * one);
        far |= !near;
        beyond |= (positions[i] < window.lowest) | (positions[i] > window.highest);
    }
    if (!(far | beyond))
        return;
    if (far || window.period)
        place_carefully(run, piece, axis, row_position, advance, added);
    uint64_t outside = 0;
    for (uint64_t i = 0; i < VW_RUN; i++) {
        const int64_t inside = vw_clamp(positions[i], window.lowest, window.highest);
        outside |= (uint64_t)(inside != positions[i]) << i;
        positions[i] = inside;
    }
    run->outside |= (uint32_t)outside;
}

/* Whether the map alone puts a whole run outside, so that it needs no positions. */
static bool lies_outside(const vw_stage *piece, const int64_t row_position[3],
                         int64_t (*advance)[VW_RUN])
{
    const bool only_fills = piece->kind == VW_STAGE_GENERAL || piece->kind == VW_STAGE_VOTE;
    bool lies = false;
    for (int a = 0; only_fills && !piece->points.type && a < 3; a++) {
        const int64_t first = row_position[a] + advance[a][0],
                      last = row_position[a] + advance[a][VW_RUN - 1];
        lies |= vw_is_outside(&piece->source.window[a], vw_min(first, last), vw_max(first, last));
    }
    return lies;
}

static void place_run(vw_placed_run *run, const vw_stage *piece, const int64_t voxel[3],
                      int64_t (*advance)[VW_RUN])
{
    const vw_window *target = piece->target.window;
    const int64_t *stride = piece->target.view.stride;
    run->offset =
        voxel[VW_X] * stride[VW_X] + voxel[VW_Y] * stride[VW_Y] + voxel[VW_Z] * stride[VW_Z];
    run->count = (int)vw_min(VW_RUN, target[VW_X].size - voxel[VW_X]);
    run->lost = 0;
    static const vw_run_points nothing = {0};
    _Alignas(64) vw_run_points added;
    const vw_view *points = &piece->points;
    run->points_offset = voxel[VW_X] * points->stride[VW_X] + voxel[VW_Y] * points->stride[VW_Y] +
                         voxel[VW_Z] * points->stride[VW_Z];
    if (points->type && voxel[VW_Z] + 1 < target[VW_Z].size)
        vw_prefetch_points(points, run->points_offset + points->stride[VW_Z]);
    if (points->type)
        load_points(added, piece, vw_view_data(points) + run->points_offset, run->count);
    int64_t row_position[3];
    for (int a = 0; a < 3; a++)
        row_position[a] = vw_position(&piece->map, a, 0, target[VW_Y].start + voxel[VW_Y],
                                      target[VW_Z].start + voxel[VW_Z]);
    const bool is_outside = lies_outside(piece, row_position, advance);
    run->outside = is_outside ? UINT32_MAX : 0;
    for (int a = 0; !is_outside && a < 3; a++) {
        place_along(run, piece, a, row_position[a], advance[a],
                    piece->points.type ? added[a] : nothing[a]);
        for (int i = 0; piece->kind == VW_STAGE_VOTE && i < VW_RUN; i++)
            run->position[a][i] = vw_snapped(run->position[a][i], piece->map.bits);
    }
    const uint32_t in_run = UINT32_MAX >> (VW_RUN - run->count);
    run->lost &= in_run;
    run->outside = (run->outside | run->lost) & in_run;
}

static void find_extremes(const vw_placed_run *runs, int count, int64_t least[3],
                          int64_t greatest[3])
{
    for (int a = 0; a < 3; a++) {
        int64_t low[VW_RUN], high[VW_RUN];
        for (int i = 0; i < VW_RUN; i++) {
            low[i] = VW_ENDLESS;
            high[i] = -VW_ENDLESS;
        }
        for (const vw_placed_run *run = runs; run < runs + count; run++) {
            if (vw_run_is_outside(run))
                continue;
            for (int i = 0; i < VW_RUN; i++) {
                low[i] = vw_min(low[i], run->position[a][i]);
                high[i] = vw_max(high[i], run->position[a][i]);
            }
        }
        least[a] = VW_ENDLESS;
        greatest[a] = -VW_ENDLESS;
        for (int i = 0; i < VW_RUN; i++) {
            least[a] = vw_min(least[a], low[i]);
            greatest[a] = vw_max(greatest[a], high[i]);
        }
    }
}

vw_placed vw_place_piece(const vw_stage *piece, void *scratch)
{
    const vw_window *target = piece->target.window;
    vw_placed_run *runs = scratch, *run = runs;
    int64_t voxel[3], advance[3][VW_RUN];
    for (voxel[VW_X] = 0; voxel[VW_X] < target[VW_X].size; voxel[VW_X] += VW_RUN) {
        for (int a = 0; a < 3; a++) {
            const vw_step step = piece->map.step[a][VW_X];
            if (voxel[VW_X] > 0 && !step.head && !step.tail) /* as for plain points */
                continue;
            for (int i = 0; i < VW_RUN; i++)
                advance[a][i] = vw_advance(
                    step, target[VW_X].start + vw_min(voxel[VW_X] + i, target[VW_X].size - 1));
        }
        for (voxel[VW_Z] = 0; voxel[VW_Z] < target[VW_Z].size; voxel[VW_Z]++) {
            for (voxel[VW_Y] = 0; voxel[VW_Y] < target[VW_Y].size; voxel[VW_Y]++) {
                place_run(run++, piece, voxel, advance);
            }
        }
    }
    vw_placed placed = {piece, runs, (int)(run - runs), .spare = run};
    find_extremes(runs, placed.count, placed.least, placed.greatest);
    placed.all_outside = placed.least[VW_X] > placed.greatest[VW_X];
    return placed;
}

static double values_reached(const vw_stage *stage, const int64_t size[3])
{
    return vw_stage_reach(stage, VW_X, size) * vw_stage_reach(stage, VW_Y, size) *
           vw_stage_reach(stage, VW_Z, size);
}

/* Keeps runs whole, unless they cross the box so obliquely that fewer rows hardly shrink it. */
static void halve_block(const vw_stage *stage, int64_t size[3])
{
    const int across = size[VW_Y] > size[VW_Z] ? VW_Y : VW_Z;
    int64_t fewer_rows[3] = {size[VW_X], size[VW_Y], size[VW_Z]};
    fewer_rows[across] = vw_max(size[across] / 2, 1);
    const bool gains = values_reached(stage, fewer_rows) < 0.65 * values_reached(stage, size);
    if (size[VW_X] > VW_RUN)
        size[VW_X] = vw_round_up(size[VW_X] / 2, VW_RUN);
    else if (size[across] > 1 && (gains || size[VW_X] <= 2 * size[across]))
        size[across] /= 2;
    else
        size[VW_X] /= 2;
}

/* Neighbours usually map close together, so a piece is the largest block whose box fits. */
vw_cpu_kernel vw_placed_kernel(const vw_stage *stage, vw_piece_fn *run, int64_t own_bytes)
{
    const int64_t *target = stage->target.view.size;
    vw_cpu_kernel kernel = {run, .all_layers = true};
    int64_t *size = kernel.size;
    size[VW_Z] = vw_min(target[VW_Z], 16);
    size[VW_Y] = vw_min(target[VW_Y], size[VW_Z] > 4 ? 16 : 64);
    size[VW_X] = vw_min(MAX_RUNS / (size[VW_Y] * size[VW_Z]) * VW_RUN, target[VW_X]);
    while (vw_stage_is_general(stage) && size[VW_X] * size[VW_Y] * size[VW_Z] > 1 &&
           values_reached(stage, size) > (double)vw_box_room(stage))
        halve_block(stage, size);
    const int64_t runs = vw_ceil_div(size[VW_X], VW_RUN) * size[VW_Y] * size[VW_Z];
    kernel.scratch_bytes = runs * (int64_t)sizeof(vw_placed_run) + own_bytes +
                           (vw_box_room(stage) + VW_PAD) * (int64_t)sizeof(vw_real);
    return kernel;
}

bool vw_box_of_taps(const vw_stage *piece, const int64_t least[3], const int64_t greatest[3],
                    int64_t voxels, vw_tap_box *box)
{
    double values = 1;
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &piece->source.window[a];
        vw_range taps =
            vw_stage_is_general(piece)
                ? vw_kernel_taps_used(&piece->kernel[a], window, &piece->map, least[a], greatest[a])
                : vw_taps_used(window, least[a], greatest[a], piece->map.bits, piece->taps[a]);
        box->first[a] = taps.first;
        box->size[a] = taps.last - taps.first + 1;
        values *= (double)box->size[a];
    }
    /* Starting a row of a box costs as much as copying a few dozen values. */
    const double alone =
        (double)voxels * (32 + piece->taps[VW_X]) * piece->taps[VW_Y] * piece->taps[VW_Z];
    return values <= fmin((double)vw_box_room(piece), alone);
}

static void sample_alone(const vw_stage *layer, const vw_placed_run *run,
                         const vw_box_reader *reader, void *self)
{
    int64_t least[3], greatest[3];
    vw_tap_box box;
    find_extremes(run, 1, least, greatest);
    if (vw_box_of_taps(layer, least, greatest, run->count, &box)) {
        reader->load(self, layer, &box);
        reader->sample(self, &box, (vw_span){0, run->count});
        return;
    }
    for (int i = 0; i < run->count; i++) {
        const int64_t position[3] = {run->position[0][i], run->position[1][i], run->position[2][i]};
        vw_box_of_taps(layer, position, position, 1, &box);
        reader->load(self, layer, &box);
        reader->sample(self, &box, (vw_span){i, i + 1});
    }
}

void vw_visit_boxes(const vw_placed *placed, const vw_box_reader *reader, void *self)
{
    const vw_stage *piece = placed->piece;
    vw_tap_box box;
    const bool shared =
        !placed->all_outside && vw_box_of_taps(piece, placed->least, placed->greatest,
                                               (int64_t)placed->count * VW_RUN, &box);
    vw_stage layer = *piece;
    for (int64_t index = 0; index < vw_layer_count(piece); index++) {
        vw_select_layer(&layer, piece, index);
        if (shared)
            reader->load(self, &layer, &box);
        for (const vw_placed_run *run = placed->runs; run < placed->runs + placed->count; run++) {
            char *row = vw_view_data(&layer.target.view) + run->offset;
            if (!vw_run_is_outside(run)) {
                reader->begin_run(self, run);
                if (shared)
                    reader->sample(self, &box, (vw_span){0, run->count});
                else
                    sample_alone(&layer, run, reader, self);
                reader->end_run(self, &layer, row, run->count);
            }
            vw_fill_outside(&layer, row, run);
        }
    }
}
