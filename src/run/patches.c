#include "run/patches.h"

#include "core/error.h"
#include "cpu/cpu.h"
#include "plan/aux_inputs.h"

#include <stdlib.h>

/* In voxels of the plain job. */
static double start_of_a_tile(const vw_run *run)
{
    return fmax(20000, run->choice.backend->launch_voxels);
}

/* Input that must first go to a GPU takes longer over that than over its gaps. */
bool vw_may_have_patches(const vw_run *run, const vw_tile *tile)
{
    const vw_plan *plan = tile->plan;
    const vw_backend *backend = run->choice.backend;
    const vw_box one_frame = vw_box_of_one_frame(&tile->output.box);
    const bool steps_aside = plan->missing.has_nodata && vw_is_integer(plan->output.type);
    bool may = (plan->missing.applies || tile->masked) && tile->gaps == VW_MAY_IGNORE_GAPS &&
               !steps_aside && backend->has_driver == run->input_on_gpu && !backend->is_reference &&
               vw_tile_reads_input(tile) &&
               (plan->kind == VW_OP_INTERPOLATE || plan->kind == VW_OP_GAUSSIAN) &&
               !plan->textured && !vw_plan_has_points(plan) && !vw_plan_encodes(plan) &&
               !vw_plan_has_constant(plan) &&
               (double)vw_box_count(&one_frame) >= 6.5 * start_of_a_tile(run);
    for (int a = 0; a < 3; a++)
        may &= plan->axis[a].whole.boundary != VW_WRAP && plan->axis[a].kernel.normalizes;
    return may && vw_tile_single_block(tile);
}

typedef struct search {
    const vw_plan *plan;
    double start_of_a_tile;
    vw_gaps gaps;
    vw_patches *patches;
} search;

/* In voxels of the plain job. */
static double plain_cost(const vw_plan *plan, const vw_box *box)
{
    const vw_need need = vw_plan_need(plan, box);
    return (double)vw_box_count(box) +
           (double)vw_box_count(&need.voxels) * (vw_plan_prefilters(plan) ? 0.5 : 0.2);
}

static double cost_with_gaps(const search *self, const vw_box *box)
{
    return 3 * plain_cost(self->plan, box) + self->start_of_a_tile;
}

static bool reads_a_gap(const search *self, const vw_box *box)
{
    const vw_need need = vw_plan_need(self->plan, box);
    vw_box shared;
    for (int i = 0; !need.nothing && i < self->gaps.count; i++)
        if (vw_box_intersect(&need.voxels, &self->gaps.box[i], &shared))
            return true;
    return false;
}

/* Adds the patches within a box, and returns their cost. Those of its halves are joined if that is
 * cheaper, or if the list would otherwise lack room for the search's later boxes. */
static double add_patches(search *self, const vw_box *box)
{
    enum { SMALLEST_SIDE = 6 };
    vw_patches *found = self->patches;
    if (!reads_a_gap(self, box))
        return 0;
    int axis = VW_X;
    for (int a = VW_Y; a <= VW_Z; a++)
        axis = box->size[a] >= box->size[axis] ? a : axis;
    const int first = found->count;
    if (box->size[axis] <= SMALLEST_SIDE ||
        (double)vw_box_count(box) <= self->start_of_a_tile / 80 || first + 2 > VW_MOST_PATCHES) {
        found->box[found->count++] = *box;
        return cost_with_gaps(self, box);
    }
    vw_box halves[2] = {*box, *box};
    halves[0].size[axis] /= 2;
    halves[1].start[axis] += halves[0].size[axis];
    halves[1].size[axis] -= halves[0].size[axis];
    double cost = add_patches(self, &halves[0]);
    cost += add_patches(self, &halves[1]);
    if (found->count == first)
        return 0;
    vw_box joined = found->box[first];
    for (int i = first + 1; i < found->count; i++)
        vw_box_extend(&joined, &found->box[i]);
    const double at_once = cost_with_gaps(self, &joined);
    if (at_once > cost && found->count < VW_MOST_PATCHES)
        return cost;
    found->box[first] = joined;
    found->count = first + 1;
    return at_once;
}

vw_status vw_find_patches(const vw_run *run, const vw_tile *tile, vw_patches *patches,
                          vw_error *err)
{
    const vw_plan *plan = tile->plan;
    const vw_box *needed = &tile->need.voxels, *all = &tile->output.box;
    const vw_block input = vw_block_crop(vw_tile_single_block(tile), needed);
    const vw_view mask = vw_mask_of_box(plan, tile->aux_inputs, needed);
    const vw_stage scan = vw_stage_of_range_scan(&input.view, plan->real, &plan->missing, &mask);
    search *self = malloc(sizeof *self);
    if (!self)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a run");
    self->plan = plan;
    self->start_of_a_tile = start_of_a_tile(run);
    self->patches = patches;
    patches->count = 0;
    vw_backend *backend = run->choice.backend;
    const vw_status status =
        run->input_on_gpu
            ? backend->methods->scan(backend, &scan, &(vw_limits){0}, &self->gaps, err)
            : vw_cpu_find_gaps(&scan, run->options.threads, &self->gaps, err);
    patches->pay = status == VW_OK && self->gaps.are_few;
    for (int i = 0; patches->pay && i < self->gaps.count; i++)
        for (int a = 0; a < VW_BOX_AXES; a++)
            self->gaps.box[i].start[a] += needed->start[a];
    patches->pay = patches->pay && add_patches(self, all) < 1.5 * plain_cost(plan, all);
    free(self);
    return status;
}
