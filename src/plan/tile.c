#include "plan/tile.h"

vw_tile vw_tile_crop(const vw_tile *tile, const vw_box *box)
{
    vw_tile piece = *tile;
    piece.output = vw_block_crop(&tile->output, box);
    if (vw_tile_has_separate_frames(tile) && box->size[VW_FRAME] == 1)
        piece.plan = &tile->plan->frames[box->start[VW_FRAME]];
    piece.need = vw_plan_need(piece.plan, box);
    return piece;
}

vw_block vw_tile_points(const vw_tile *tile)
{
    const vw_box box = vw_box_of_one_frame(&tile->output.box);
    return vw_block_crop(&tile->points, &box);
}

bool vw_input_covers(const vw_plan *plan, vw_input input, const vw_box *voxels)
{
    vw_unwrapped pieces[VW_MAX_BOXES];
    const int count = vw_plan_unwrap(plan, voxels, pieces);
    int64_t covered = 0;
    vw_box shared;
    for (int p = 0; p < count; p++)
        for (int b = 0; b < input.count; b++)
            if (vw_box_intersect(&pieces[p].in_image, &input.blocks[b].box, &shared))
                covered += vw_box_count(&shared);
    return covered == vw_box_count(voxels);
}

int vw_lay_out_input(const vw_plan *plan, const vw_box *box, void *memory,
                     vw_block blocks[VW_MAX_BOXES])
{
    vw_unwrapped pieces[VW_MAX_BOXES];
    const int count = vw_plan_unwrap(plan, box, pieces);
    int64_t offset = 0;
    for (int i = 0; i < count; i++) {
        blocks[i] = vw_block_packed(memory, &pieces[i].in_image, &plan->input);
        blocks[i].view.offset = offset;
        offset += vw_view_bytes(&blocks[i].view);
    }
    return count;
}

const vw_block *vw_tile_single_block(const vw_tile *tile)
{
    for (int b = 0; b < tile->input.count; b++)
        if (vw_input_covers(tile->plan, (vw_input){&tile->input.blocks[b], 1}, &tile->need.voxels))
            return &tile->input.blocks[b];
    return NULL;
}

void vw_tile_collect(const vw_tile *tile, const vw_block *to, int threads)
{
    vw_unwrapped pieces[VW_MAX_BOXES];
    const int count = vw_plan_unwrap(tile->plan, &to->box, pieces);
    for (int p = 0; p < count; p++) {
        const vw_block piece = {pieces[p].in_image, vw_block_crop(to, &pieces[p].in_box).view};
        for (int b = 0; b < tile->input.count; b++) {
            vw_box shared;
            if (!vw_box_intersect(&piece.box, &tile->input.blocks[b].box, &shared))
                continue;
            const vw_block target = vw_block_crop(&piece, &shared);
            const vw_block source = vw_block_crop(&tile->input.blocks[b], &shared);
            vw_view_copy(&target.view, &source.view, threads);
        }
    }
}
