/* Plain B-splines at points, or under displacements. */
#include "cpu/kernels/positions/placed.h"
#include "cpu/kernels/sample/rows.h"

/* Returns whether the source can serve as a box in place, as prefiltered coefficients can. */
static bool as_box(const vw_stage *layer, vw_real_box *box)
{
    const vw_view *view = &layer->source.view;
    const int64_t size = sizeof(vw_real);
    *box = (vw_real_box){.values = (const vw_real *)vw_view_data(view),
                         .pitch = (int)(view->stride[VW_Y] / size),
                         .plane = (int)(view->stride[VW_Z] / size)};
    vw_view one_layer = *view;
    one_layer.size[VW_FRAME] = one_layer.size[VW_COMPONENT] = 1;
    int64_t low, high;
    vw_view_span(&one_layer, &low, &high);
    bool suits = view->type == VW_REAL_TYPE && view->stride[VW_X] == size &&
                 high - low < INT32_MAX &&
                 ((intptr_t)box->values | view->stride[VW_Y] | view->stride[VW_Z]) % size == 0;
    for (int a = 0; a < 3; a++) {
        box->first[a] = layer->source.window[a].start;
        box->last_cell[a] = (int)layer->source.window[a].size - vw_box_taps(layer, a);
        suits &= box->last_cell[a] >= 0;
    }
    return suits;
}

/* Whether a position's taps are not all in the box. */
VW_FN bool is_stray(const vw_stage *layer, const vw_real_box *box, int axis, int64_t position)
{
    const uint64_t cell =
        vw_first_tap(position, layer->map.bits, layer->taps[axis]) - box->first[axis];
    return cell > (uint64_t)box->last_cell[axis];
}

/* Returns a bit for each voxel whose taps are not all in the box. */
static uint32_t find_strays(const vw_row *row, const vw_real_box *box)
{
    uint64_t strays = 0;
    for (int a = 0; a < 3; a++)
        for (uint64_t i = 0; i < VW_RUN; i++)
            strays |= (uint64_t)is_stray(row->piece, box, a, row->advance[a][i]) << i;
    return (uint32_t)strays;
}

/* Scattered points miss the cache, and the processor alone looks only a few voxels ahead. */
VW_FN void prefetch_taps(const vw_stage *layer, const vw_placed_run *run, const vw_real_box *box)
{
    int cell[VW_RUN];
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        for (int i = 0; i < VW_RUN; i++)
            cell[i] =
                (a > 0 ? cell[i] : 0) +
                vw_cell_along(box, a,
                              vw_first_tap(run->position[a][i], layer->map.bits, layer->taps[a]));
    for (int64_t z = 0; z < layer->taps[VW_Z]; z++)
        for (int64_t y = 0; y < layer->taps[VW_Y]; y++)
            for (int i = 0; i < VW_RUN; i++)
                __builtin_prefetch(box->values + cell[i] + y * box->pitch + z * box->plane, 0, 2);
}

typedef struct source {
    enum { DIRECTLY, IN_PLACE, LOADED } access;
    vw_real_box box;
    bool has_strays;
} source;

static void sample_run(const vw_stage *layer, const vw_placed_run *run, const source *from,
                       char *target)
{
    const vw_row row = {layer, run->position, {0}};
    const vw_span all = {0, run->count};
    if (vw_stage_is_nearest(layer)) {
        vw_pick_directly(target, &row, all);
        return;
    }
    _Alignas(64) vw_real values[VW_RUN];
    const uint32_t wanted = ~run->outside & UINT32_MAX >> (VW_RUN - run->count);
    uint32_t strays = from->has_strays ? find_strays(&row, &from->box) & wanted : 0;
    if (from->access == DIRECTLY || __builtin_popcount(strays) > VW_RUN / 4) {
        vw_sample_directly(values, &row, all);
    } else {
        vw_sample_box(values, &row, &from->box);
        for (; strays; strays &= strays - 1) {
            const int64_t i = __builtin_ctz(strays);
            vw_sample_directly(values, &row, (vw_span){i, i + 1});
        }
    }
    vw_store_row(layer, target, all, values);
}

static source open_source(const vw_placed *placed, const vw_stage *layer)
{
    source from = {.access = DIRECTLY};
    vw_tap_box taps;
    if (placed->all_outside || vw_stage_is_nearest(layer) || layer->map.bits < VW_SINGLE_BITS)
        return from;
    if (vw_box_of_taps(layer, placed->least, placed->greatest, (int64_t)placed->count * VW_RUN,
                       &taps) &&
        vw_box_row(layer, taps.size[VW_X]) * taps.size[VW_Y] * taps.size[VW_Z] <=
            vw_box_room(layer))
        return (source){LOADED, vw_load_taps(layer, placed->least, placed->greatest, placed->spare),
                        false};
    from.access = as_box(layer, &from.box) ? IN_PLACE : DIRECTLY;
    for (int a = 0; from.access == IN_PLACE && a < 3; a++)
        from.has_strays |= is_stray(layer, &from.box, a, placed->least[a]) ||
                           is_stray(layer, &from.box, a, placed->greatest[a]);
    return from;
}

static bool run_piece(const vw_stage *piece, void *scratch)
{
    const vw_placed placed = vw_place_piece(piece, scratch);
    vw_stage layer = *piece;
    for (int64_t index = 0; index < vw_layer_count(piece); index++) {
        vw_select_layer(&layer, piece, index);
        const source from = open_source(&placed, &layer);
        char *target = vw_view_data(&layer.target.view);
        const vw_real_box *moves =
            piece->displacements && from.access == LOADED ? &from.box : &(vw_real_box){0};
        vw_lookahead ahead = vw_lookahead_begin(&layer, moves, placed.count);
        for (int i = 0; i < placed.count; i++) {
            const vw_placed_run *run = &placed.runs[i];
            vw_prefetch_step(&ahead);
            if (index == 0)
                vw_prefetch_points(&piece->points,
                                   run->points_offset +
                                       piece->points.size[VW_X] * piece->points.stride[VW_X]);
            if (i + VW_ROWS_AHEAD < placed.count)
                vw_prefetch_target(&layer, target + run[VW_ROWS_AHEAD].offset, run->count);
            if (from.access == IN_PLACE && i + 1 < placed.count)
                prefetch_taps(&layer, run + 1, &from.box);
            if (!vw_run_is_outside(run))
                sample_run(&layer, run, &from, target + run->offset);
            vw_fill_outside(&layer, target + run->offset, run);
        }
    }
    return true;
}

vw_cpu_kernel vw_points_kernel(const vw_stage *stage)
{
    return vw_placed_kernel(stage, run_piece, 0);
}
