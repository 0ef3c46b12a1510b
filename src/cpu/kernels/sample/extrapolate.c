/* Gives the voxels that are outside the nearest value that is inside. */
#include "cpu/kernels/positions/placed.h"
#include "cpu/kernels/sample/rows.h"

static bool is_all_inside(const vw_stage *piece)
{
    if (piece->points.type)
        return false;
    vw_walk walk;
    vw_walk_begin(&walk, piece);
    return walk.all_inside;
}

static bool run_piece(const vw_stage *piece, void *scratch)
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
    return vw_placed_kernel(stage, run_piece, 0);
}
