#include "run/regions.h"

#include "core/error.h"
#include "math/prefilter.h"
#include "plan/axis_order.h"
#include "run/displacement_bounds.h"
#include "run/fetcher.h"
#include "run/halve.h"
#include "run/memory_budget.h"

#include <stdlib.h>

/* As shares of the budget: what one voxel may need before regions pay, what it may need within a
 * region, and what one warp's regions may take. */
enum { VOXEL_DIVISOR = 16, REGION_DIVISOR = 64, LIST_DIVISOR = 16 };

bool vw_regions_pay(const vw_run *run, const vw_endpoint *source, const vw_box *box)
{
    const vw_plan *plan = run->plan;
    /* A GPU may find the job's displacements in pairs of floats, and so not as a survey does. */
    if (!vw_plan_displaced_by(plan) || run->choice.backend->has_driver)
        return false;
    const vw_box voxel = vw_neediest_voxel(plan, box), frame = vw_box_of_one_frame(box);
    const vw_working_set least = vw_working_set_of(plan, source, &voxel),
                         all = vw_working_set_of(plan, source, &frame);
    const int64_t budget = vw_memory_budget(run);
    const bool needs_all = vw_box_count(&least.input) == vw_box_count(&all.input);
    /* If any voxel needs all of the input, and that fits, it is read only once. */
    return least.bytes > budget / VOXEL_DIVISOR &&
           !(needs_all &&
             least.bytes + vw_worst_footprint(run, plan, &voxel).host_bytes <= budget / 2);
}

typedef struct survey {
    vw_run *run;
    const vw_plan *displaced; /* the plan whose positions the displacements move */
    vw_image_info vectors;
    int64_t budget;
    vw_region *regions;
    int count, room;
} survey;

/* Whether a voxel needs little, wherever within these limits it is displaced to. */
static bool is_narrow(const survey *self, const vw_limits displacement[3])
{
    const vw_plan *plan = self->displaced;
    double voxels = 1, undisplaced = 1;
    for (int a = 0; a < 3; a++) {
        const vw_axis *axis = &plan->axis[a];
        const vw_limits moved = vw_limits_through(
            plan->positions.chain.index_from_displacement.matrix[a], displacement);
        const double taps = axis->taps + 2 * VW_HALO_OF(axis->prefilter, plan->real == VW_FLOAT64);
        voxels *= fmin(moved.greatest - moved.least + taps, (double)axis->whole.length);
        undisplaced *= fmin(taps, (double)axis->whole.length);
    }
    return voxels <= 2 * undisplaced ||
           voxels * (double)vw_bytes_per_voxel(&plan->input) * REGION_DIVISOR <=
               (double)self->budget;
}

static vw_status make_room(survey *self, vw_error *err)
{
    const int64_t most =
        vw_min(self->budget / LIST_DIVISOR / (int64_t)sizeof(vw_region), INT32_MAX);
    const int room = (int)vw_min(2 * (int64_t)self->room + 64, most);
    vw_region *regions =
        room > self->room ? realloc(self->regions, (size_t)room * sizeof *regions) : NULL;
    if (!regions)
        return vw_fail(err, VW_ENOMEM, "there is no memory for the regions of a field");
    self->regions = regions;
    self->room = room;
    return VW_OK;
}

/* A voxel whose displacement is not finite reads nothing, so any limits will do for it. */
static vw_status scan(const vw_block *vectors, vw_region *region, vw_error *err)
{
    const vw_block own = vw_block_crop(vectors, &region->box);
    vw_limits *limits = region->displacement;
    limits[0] = limits[1] = limits[2] = (vw_limits){INFINITY, -INFINITY};
    VW_TRY(vw_widen_by_vectors(&own.view, 1, limits, err));
    for (int c = 0; c < 3; c++)
        if (limits[c].least > limits[c].greatest)
            limits[c] = (vw_limits){0, 0};
    return VW_OK;
}

static double longest_side(const void *context, const vw_box *box)
{
    (void)context;
    return (double)vw_max(vw_max(box->size[VW_X], box->size[VW_Y]), box->size[VW_Z]);
}

/* Appends the region of a box, and those of its halves unless it is narrow. A large box is bounded
 * through its halves, so that few voxels are scanned twice. */
static vw_status add_region(survey *self, const vw_block *vectors, const vw_box *box, vw_error *err)
{
    enum { SCANNED_VOXELS = 1 << 16 };
    if (self->count == self->room)
        VW_TRY(make_room(self, err));
    const int place = self->count++;
    vw_region region = {.box = *box};
    const bool is_scanned = vw_box_count(box) <= SCANNED_VOXELS;
    if (is_scanned)
        VW_TRY(scan(vectors, &region, err));
    if (!is_scanned || (vw_box_count(box) > 1 && !is_narrow(self, region.displacement))) {
        vw_box halves[2];
        vw_halve(&(vw_halving){.cost = longest_side}, box, halves);
        VW_TRY(add_region(self, vectors, &halves[0], err));
        const int second = self->count;
        VW_TRY(add_region(self, vectors, &halves[1], err));
        for (int c = 0; c < 3; c++)
            region.displacement[c] = vw_limits_joined(self->regions[place + 1].displacement[c],
                                                      self->regions[second].displacement[c]);
        if (is_narrow(self, region.displacement))
            self->count = place + 1;
    }
    region.parts = self->count - place - 1;
    self->regions[place] = region;
    return VW_OK;
}

static vw_status add_slab(void *context, const vw_part *part, vw_error *err)
{
    survey *self = context;
    const vw_block vectors = {part->box, vw_view_of_part(part, &self->vectors)};
    VW_TRY(add_region(self, &vectors, &part->box, err));
    return vw_run_advance(self->run, 0, err);
}

/* Gives regions to the warp that displaces one of the plans of a chain. */
static vw_status survey_warp(vw_run *run, const vw_plan *chain, const vw_plan *displaced,
                             const vw_box *box, vw_stream_fn stream, vw_error *err)
{
    const int ndim = chain->input.grid.ndim;
    const int number = (int)(vw_plan_displaced_by(displaced) - vw_plan_warp(chain, 0));
    const vw_plan field = {
        VW_OP_FIELD,
        .input = {vw_grid_of_size(ndim, (int64_t[]){1, 1, 1}), VW_FLOAT64, ndim, .frames = 1},
        .output = {chain->output.grid, VW_FLOAT64, ndim, .frames = 1},
        .positions = {VW_BY_CHAIN,
                      .chain = {.warps = vw_plan_warp(chain, 0), .warp_count = number + 1}},
        .end.world_from_displacement = vw_affine_identity(),
        .real = VW_FLOAT64};
    survey self = {run, displaced, field.output, .budget = vw_memory_budget(run)};
    const vw_box frame = vw_box_of_one_frame(box);
    const vw_sink sink = {sizeof sink, add_slab, &self, .box = &frame};
    const vw_run_options options = {.struct_size = sizeof options,
                                    .device = run->choice.backend->id,
                                    .threads = run->options.threads,
                                    .max_memory =
                                        vw_max(self.budget - self.budget / LIST_DIVISOR, 1)};
    const vw_status status = stream(&field, NULL, &sink, &options, err);
    vw_plan_warp(chain, number)->regions = self.regions;
    vw_plan_warp(chain, number)->region_count = self.count;
    run->held_bytes += self.count * (int64_t)sizeof(vw_region);
    return status;
}

vw_status vw_find_regions(vw_run *run, const vw_box *box, vw_stream_fn stream, vw_plan *bounded,
                          vw_error *err)
{
    static const vw_axis_order same = {{VW_X, VW_Y, VW_Z, VW_FRAME, VW_COMPONENT},
                                       {VW_X, VW_Y, VW_Z, VW_FRAME, VW_COMPONENT}};
    VW_TRY(vw_plan_reorder(run->plan, &same, bounded, err));
    vw_status status = VW_OK;
    for (int i = 0; i < vw_plan_warp_count(bounded) && status == VW_OK; i++) {
        const vw_plan *sampling = &vw_plan_warp(bounded, i)->sampling;
        if (vw_aux_is_streamed(bounded, i) && vw_plan_displaced_by(sampling))
            status = survey_warp(run, bounded, sampling, box, stream, err);
    }
    if (status == VW_OK)
        status = survey_warp(run, bounded, bounded, box, stream, err);
    if (status != VW_OK)
        vw_release_regions(run, bounded);
    return status;
}

void vw_release_regions(vw_run *run, vw_plan *bounded)
{
    for (int i = 0; i < vw_plan_warp_count(bounded); i++) {
        run->held_bytes -= vw_plan_warp(bounded, i)->region_count * (int64_t)sizeof(vw_region);
        free(vw_plan_warp(bounded, i)->regions);
    }
    vw_reordered_plan_release(bounded);
}
