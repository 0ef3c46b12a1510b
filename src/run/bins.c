#include "run/bins.h"

#include "core/error.h"
#include "core/slices.h"
#include "math/axis.h"
#include "math/convert.h"
#include "math/point.h"
#include "math/prefilter.h"
#include "run/memory_budget.h"
#include "run/tiles.h"

#include <stdlib.h>
#include <string.h>

typedef struct placed_point {
    double index[3];
    int64_t point_offset, value_offset; /* in the caller's buffers */
} placed_point;

typedef struct bin {
    placed_point *points;
    int64_t count, first_frame, frames;
} bin;

typedef struct binning {
    vw_run *run;
    vw_fetcher fetcher;
    const vw_view *points, *values;
    vw_reusable placed, gathered, sampled;
} binning;

/* Finds a point's continuous index. A bin's need has a margin, so this may be inexact. */
static void place(const vw_plan *plan, const vw_view *points, placed_point *point)
{
    const vw_point_positions *given = &plan->positions.points;
    double *x = point->index;
    for (int a = 0; a < plan->input.grid.ndim; a++) {
        uint64_t bits = 0;
        const char *at =
            vw_view_data(points) + point->point_offset + a * points->stride[VW_COMPONENT];
        memcpy(&bits, at, vw_type_size(points->type));
        x[a] = vw_decode(bits, points->type);
        if (vw_plan_coordinates(plan) == VW_IN_WORLD)
            x[a] -= given->index_from_point.offset[a];
        else if (vw_plan_coordinates(plan) == VW_ON_AXES)
            x[a] = vw_find_on_axis(given->axes_table.buffer.data, a, plan->input.grid.size[a], x[a],
                                   VW_FRACTION_AS_IT_IS)
                       .index;
    }
    const double world[3] = {x[0], x[1], x[2]};
    for (int a = 0; a < 3; a++) {
        if (vw_plan_coordinates(plan) == VW_IN_WORLD)
            x[a] = vw_dot(given->index_from_point.matrix[a], world[0], world[1], world[2]);
        x[a] = vw_brought_near(&plan->axis[a].whole, x[a]);
    }
}

static void place_all(binning *self, const vw_box *box, placed_point *point)
{
    for (int64_t z = box->start[VW_Z]; z < box->start[VW_Z] + box->size[VW_Z]; z++)
        for (int64_t y = box->start[VW_Y]; y < box->start[VW_Y] + box->size[VW_Y]; y++)
            for (int64_t x = box->start[VW_X]; x < box->start[VW_X] + box->size[VW_X]; x++) {
                const int64_t *from = self->points->stride, *to = self->values->stride;
                *point =
                    (placed_point){.point_offset = x * from[VW_X] + y * from[VW_Y] + z * from[VW_Z],
                                   .value_offset = x * to[VW_X] + y * to[VW_Y] + z * to[VW_Z]};
                place(self->run->plan, self->points, point++);
            }
}

/* The plan for a list of the bin's points alone. */
static vw_plan plan_for(const vw_plan *whole, const bin *some)
{
    vw_plan plan = *whole;
    plan.output.grid = vw_grid_of_size(1, &some->count);
    plan.positions.points.is_bounded = true;
    for (int a = 0; a < 3; a++) {
        vw_limits *within = &plan.positions.points.within[a];
        *within = (vw_limits){INFINITY, -INFINITY};
        for (int64_t i = 0; i < some->count; i++) {
            const double x = some->points[i].index[a];
            within->least = x < within->least ? x : within->least;
            within->greatest = x > within->greatest ? x : within->greatest;
        }
    }
    return plan;
}

/* Halves a bin between frames, or else across the axis along which its points spread most. Returns
 * false if they lie too close together for that to help. */
static bool split(const bin *some, const vw_plan *plan, bin halves[2])
{
    halves[0] = halves[1] = *some;
    if (some->frames > 1) {
        halves[0].frames /= 2;
        halves[1].first_frame += halves[0].frames;
        halves[1].frames -= halves[0].frames;
        return true;
    }
    int axis = VW_Z;
    const vw_limits *within = plan->positions.points.within;
    for (int a = VW_Y; a >= VW_X; a--)
        if (within[a].greatest - within[a].least > within[axis].greatest - within[axis].least)
            axis = a;
    if (within[axis].greatest - within[axis].least < 1)
        return false;
    const double middle = (within[axis].least + within[axis].greatest) / 2;
    int64_t below = 0;
    for (int64_t i = 0; i < some->count; i++) {
        const placed_point point = some->points[i];
        if (point.index[axis] < middle) {
            some->points[i] = some->points[below];
            some->points[below++] = point;
        }
    }
    halves[0].count = below;
    halves[1].points += below;
    halves[1].count -= below;
    return true;
}

/* Copies the values of one voxel of `list` from or to their place in the caller's buffer. */
static void copy_voxel(const vw_block *list, int64_t index, const vw_view *theirs, int64_t offset,
                       bool to_them)
{
    const vw_view *ours = &list->view;
    for (int64_t f = 0; f < ours->size[VW_FRAME]; f++)
        for (int64_t c = 0; c < ours->size[VW_COMPONENT]; c++) {
            char *in_list = vw_view_data(ours) + index * ours->stride[VW_X] +
                            f * ours->stride[VW_FRAME] + c * ours->stride[VW_COMPONENT];
            char *in_place = vw_view_data(theirs) + offset +
                             (list->box.start[VW_FRAME] + f) * theirs->stride[VW_FRAME] +
                             c * theirs->stride[VW_COMPONENT];
            memcpy(to_them ? in_place : in_list, to_them ? in_list : in_place,
                   vw_type_size(ours->type));
        }
}

static vw_status sample_bin(binning *self, const bin *some, const vw_plan *plan, const vw_box *box,
                            const vw_working_set *working_set, vw_error *err)
{
    vw_fetcher *fetcher = &self->fetcher;
    VW_TRY(vw_fetcher_read(fetcher, working_set, err));
    /* The input is cropped, since each bin's range scan would otherwise cover all of it. */
    const vw_box whole = vw_box_of_image(&plan->input);
    const bool crops = !fetcher->source.pass && vw_box_contains(&whole, &working_set->input);
    const vw_block needed =
        crops ? vw_block_crop(fetcher->blocks, &working_set->input) : (vw_block){0};
    vw_tile tile;
    VW_TRY(
        vw_run_whole_tile(self->run, crops ? (vw_input){&needed, 1} : fetcher->input, &tile, err));

    const vw_image_info info = vw_plan_points(plan);
    const vw_box list = vw_box_of_one_frame(box);
    const vw_block values = vw_block_packed(self->sampled.data, box, &plan->output);
    tile.plan = plan;
    tile.points = vw_block_packed(self->gathered.data, &list, &info);
    for (int64_t i = 0; i < some->count; i++)
        copy_voxel(&tile.points, i, self->points, some->points[i].point_offset, false);
    VW_TRY(vw_run_tiles(self->run, &tile, &values, err));
    for (int64_t i = 0; i < some->count; i++)
        copy_voxel(&values, i, self->values, some->points[i].value_offset, true);
    return VW_OK;
}

/* Whether preparing all the voxels that some points need, by a prefilter or a mask, costs far more
 * than preparing those around each. */
static bool prepares_in_vain(const vw_plan *plan, int64_t points)
{
    enum { START_OF_A_BIN = 4096 }; /* takes as long as preparing this many voxels */
    if (!vw_plan_prefilters(plan) && !plan->missing.applies && !vw_plan_encodes(plan))
        return false;
    const vw_need need = vw_plan_need(plan, &(vw_box){.size = {1, 1, 1, 1}});
    double around_each = 1;
    for (int a = 0; a < 3; a++) {
        const vw_axis *axis = &plan->axis[a];
        const int64_t halo = VW_HALO_OF(axis->prefilter, plan->real == VW_FLOAT64);
        around_each *= (double)vw_min(axis->taps + 2 * halo + 4, axis->whole.length);
    }
    return (double)vw_box_count(&need.voxels) > 2 * (double)points * (around_each + START_OF_A_BIN);
}

static vw_status run_bin(binning *self, const bin *some, vw_error *err)
{
    enum { READING_PER_POINT = 1 << 20 }; /* bytes; above this, seeking each point is cheaper */
    vw_run *run = self->run;
    const vw_plan plan = plan_for(run->plan, some);
    const vw_box box = {{0, 0, 0, some->first_frame}, {some->count, 1, 1, some->frames}};
    const vw_working_set working_set = vw_working_set_of(&plan, &self->fetcher.source, &box);
    const vw_footprint needed = vw_worst_footprint(run, &plan, &box);
    const bool can_be_read = working_set.bytes <= self->fetcher.memory.bytes;
    const bool is_sparse = working_set.bytes / READING_PER_POINT > some->count * some->frames ||
                           prepares_in_vain(&plan, some->count);
    bin halves[2];
    const bool is_too_large =
        !can_be_read || is_sparse || vw_check_fit(run, &needed, "", NULL) != VW_OK;
    if (!is_too_large || !split(some, &plan, halves)) {
        if (!can_be_read)
            return vw_fail_for_cap(run, "the smallest tile", working_set.bytes + needed.host_bytes,
                                   err);
        const int64_t done_before = run->voxels_done;
        const vw_status status = sample_bin(self, some, &plan, &box, &working_set, err);
        /* Other processes may have taken device memory since the bin was found to fit. */
        if (status != VW_ENOMEM || vw_check_fit(run, &needed, "", NULL) == VW_OK ||
            !split(some, &plan, halves))
            return status;
        run->voxels_done = done_before;
    }
    VW_TRY(run_bin(self, &halves[0], err));
    return run_bin(self, &halves[1], err);
}

static bool reads_sources(const vw_plan *plan, const vw_buffer *input)
{
    return input->memory == VW_MEMORY_SOURCE || vw_aux_is_streamed(plan, VW_AUX_MASK);
}

bool vw_needs_bins(const vw_run *run, const vw_buffer *input)
{
    enum { MOST_GROWTH = 256 }; /* from the input's bytes to those of any stages */
    const vw_plan *plan = run->plan;
    const vw_box whole = vw_box_of_image(&plan->input), point = {.size = {1, 1, 1, 1}};
    const vw_box values = vw_box_of_image(&plan->output);
    if (reads_sources(plan, input) ||
        prepares_in_vain(plan, vw_box_count(&values) / plan->output.frames))
        return true;
    if (vw_box_bytes(&whole, &plan->input) < vw_min(vw_memory_budget(run), 1 << 30) / MOST_GROWTH &&
        !run->options.max_device_memory)
        return false;
    const vw_footprint needed = vw_worst_footprint(run, plan, &point);
    return vw_check_fit(run, &needed, "", NULL) != VW_OK;
}

/* Divides the memory budget. The minimum is what an unsplittable bin needs, in the middle or where
 * an axis wraps. Of the rest, the lists of points get a quarter and the fetcher a third. */
static vw_status share_out(binning *self, bool has_fetcher, int64_t *batch, vw_error *err)
{
    vw_run *run = self->run;
    vw_plan plan = *run->plan;
    plan.positions.points.is_bounded = true;
    for (int a = 0; a < 3; a++) {
        const bool wraps = plan.axis[a].whole.boundary == VW_WRAP;
        const double at = wraps ? 0 : (double)(plan.input.grid.size[a] - 1) / 2;
        plan.positions.points.within[a] = (vw_limits){at - 1, at + 1};
    }
    const vw_box point = {.size = {1, 1, 1, 1}}, whole = vw_box_of_image(&plan.input);
    const int64_t least_fetch = vw_working_set_of(&plan, &self->fetcher.source, &point).bytes;
    const vw_image_info points = vw_plan_points(&plan);
    const int64_t value_bytes = plan.output.frames * vw_bytes_per_voxel(&plan.output);
    const int64_t each = (int64_t)sizeof(placed_point) + vw_bytes_per_voxel(&points) + value_bytes;
    const int64_t least = least_fetch + each + vw_worst_footprint(run, &plan, &point).host_bytes;
    const int64_t spare = vw_memory_budget(run) - least;
    if (spare < 0)
        return vw_fail_for_cap(run, "the smallest tile", least, err);
    *batch = vw_min(1 + spare / 4 / each, vw_view_count(self->points) / points.components);
    const vw_box all_frames = {.size = {1, 1, 1, whole.size[VW_FRAME]}};
    const int64_t most_fetch =
        vw_working_set_of(run->plan, &self->fetcher.source, &all_frames).bytes;
    const int64_t fetcher = has_fetcher ? vw_min(least_fetch + spare / 3, most_fetch) : 0;
    run->is_admitted = true;
    run->held_bytes += *batch * each + fetcher;
    VW_TRY(vw_reserve(&self->placed, *batch * (int64_t)sizeof(placed_point), err));
    VW_TRY(vw_reserve(&self->gathered, *batch * vw_bytes_per_voxel(&points), err));
    VW_TRY(vw_reserve(&self->sampled, *batch * value_bytes, err));
    return vw_reserve(&self->fetcher.memory, fetcher, err);
}

static vw_status run_batches(binning *self, const vw_buffer *input, vw_error *err)
{
    vw_run *run = self->run;
    const vw_plan *plan = run->plan;
    int64_t batch;
    VW_TRY(share_out(self, reads_sources(plan, input), &batch, err));
    vw_run_expect_phases(run, 1 + vw_run_lacks_range(run));
    if (vw_run_lacks_range(run))
        VW_TRY(vw_fetcher_find_range(&self->fetcher, err));
    const vw_box values = vw_box_of_image(&plan->output), points = vw_box_of_one_frame(&values);
    const vw_slices batches = vw_slices_of(&points, batch);
    vw_run_begin_phase(run, 1, vw_box_count(&values));
    for (int64_t i = 0; i < batches.count; i++) {
        const vw_box box = vw_slice(&batches, i);
        const bin all = {(placed_point *)self->placed.data, vw_box_count(&box), 0,
                         plan->output.frames};
        place_all(self, &box, all.points);
        VW_TRY(run_bin(self, &all, err));
    }
    return VW_OK;
}

vw_status vw_run_bins(vw_run *run, const vw_buffer *input, const vw_block *points,
                      const vw_block *values, vw_error *err)
{
    binning self = {run, {.run = run}, &points->view, &values->view, .placed = {0}};
    const vw_image image = {run->plan->input, *input};
    const vw_part whole = vw_whole_part(&image);
    VW_TRY(vw_endpoint_of_image(&image, &self.fetcher.source, err));
    self.fetcher.blocks[0] = (vw_block){whole.box, vw_view_of_part(&whole, &image.info)};
    self.fetcher.input = (vw_input){self.fetcher.blocks, 1};
    const vw_status status = run_batches(&self, input, err);
    free(self.fetcher.memory.data);
    free(self.placed.data);
    free(self.gathered.data);
    free(self.sampled.data);
    return status;
}
