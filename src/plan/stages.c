#include "plan/stages.h"

#include "math/prefilter.h"
#include "math/vote.h"

#include <string.h>

enum { SCRATCH_ALIGNMENT = 256 };

typedef struct builder {
    const vw_tile *tile;
    const vw_plan *plan;
    vw_scratch scratch; /* its offset is where the free part starts */
    vw_stages *stages;
} builder;

static void place_windows(vw_volume *volume, const vw_plan *plan, const vw_box *box)
{
    for (int a = 0; a < 3; a++) {
        volume->window[a] = plan->axis[a].whole;
        volume->window[a].start = box->start[a];
        volume->window[a].size = volume->view.size[a] = box->size[a];
    }
}

static vw_volume volume_of_block(const builder *b, const vw_block *block)
{
    vw_volume volume = {.view = block->view, .border = b->plan->constant};
    place_windows(&volume, b->plan, &block->box);
    const vw_box *frames = &b->tile->output.box;
    vw_view_narrow(&volume.view, VW_FRAME, frames->start[VW_FRAME] - block->box.start[VW_FRAME],
                   frames->size[VW_FRAME]);
    return volume;
}

vw_block vw_scratch_take(vw_scratch *scratch, const vw_box *box, vw_type type, int64_t components)
{
    vw_block block = vw_block_packed(scratch->base, box,
                                     &(vw_image_info){.type = type, .components = components});
    vw_view *view = &block.view;
    view->offset = vw_round_up(scratch->offset, SCRATCH_ALIGNMENT);
    view->stride[VW_X] = (int64_t)vw_type_size(type);
    view->stride[VW_Y] =
        view->stride[VW_X] * vw_round_up(box->size[VW_X], box->size[VW_X] < 128 ? 4 : 32);
    view->stride[VW_Z] = view->stride[VW_Y] * box->size[VW_Y];
    view->stride[VW_COMPONENT] = view->stride[VW_Z] * box->size[VW_Z];
    view->stride[VW_FRAME] = view->stride[VW_COMPONENT] * components;
    scratch->offset = view->offset + view->stride[VW_FRAME] * box->size[VW_FRAME];
    return block;
}

static vw_volume new_volume(builder *b, const vw_box *box)
{
    const vw_block block =
        vw_scratch_take(&b->scratch, box, b->plan->real, b->plan->input.components);
    b->stages->scratch_bytes = vw_max(b->stages->scratch_bytes, b->scratch.offset);
    return volume_of_block(b, &block);
}

static vw_stage *add_stage(builder *b, vw_stage_kind kind, const vw_volume *source,
                           const vw_volume *target)
{
    vw_stage *stage = &b->stages->stage[b->stages->count++];
    *stage = (vw_stage){.kind = kind,
                        .real = b->plan->real,
                        .source = *source,
                        .target = *target,
                        .outside = vw_encode(b->plan->fill, target->view.type, VW_ROUND_NEAREST, 0),
                        .rounding = b->plan->rounding,
                        .tolerance = b->tile->tolerance,
                        .range = b->tile->range,
                        .first_frame = b->tile->output.box.start[VW_FRAME]};
    return stage;
}

static void add_filter(builder *b, vw_stage_kind kind, const vw_volume *source,
                       const vw_volume *target, int reading)
{
    vw_stage *stage = add_stage(b, kind, source, target);
    stage->reading = reading;
    for (int a = 0; a < 3; a++)
        if ((a == VW_Z) == (kind == VW_STAGE_FILTER_DEPTH))
            stage->order[a] = b->plan->axis[a].prefilter;
}

/* Adds the stages that make the B-spline coefficients, and returns where those will be. */
static vw_volume add_prefilter(builder *b, const vw_volume *voxels, int reading)
{
    const vw_need *need = &b->tile->need;
    const bool planes = b->plan->axis[VW_X].prefilter || b->plan->axis[VW_Y].prefilter;
    const bool both = planes && b->plan->axis[VW_Z].prefilter;
    const bool in_place = both && b->scratch.filters_in_place;

    vw_box room = need->taps;
    if (in_place)
        room.size[VW_Z] = vw_max(room.size[VW_Z], need->voxels.size[VW_Z]);
    vw_volume coefficients = new_volume(b, &room);
    place_windows(&coefficients, b->plan, &need->taps);
    coefficients.border = vw_read_as(voxels->border, reading);
    if (!both) {
        add_filter(b, planes ? VW_STAGE_FILTER_PLANES : VW_STAGE_FILTER_DEPTH, voxels,
                   &coefficients, reading);
        return coefficients;
    }

    vw_box halfway_box = need->taps;
    halfway_box.start[VW_Z] = need->voxels.start[VW_Z];
    halfway_box.size[VW_Z] = need->voxels.size[VW_Z];
    vw_volume halfway = in_place ? coefficients : new_volume(b, &halfway_box);
    place_windows(&halfway, b->plan, &halfway_box);
    halfway.border = coefficients.border;
    add_filter(b, VW_STAGE_FILTER_PLANES, voxels, &halfway, reading);
    add_filter(b, VW_STAGE_FILTER_DEPTH, &halfway, &coefficients, VW_READ_VALUES);
    return coefficients;
}

/* An aligned job's flips and turns cost nothing: they only reorder the source's axes. */
static vw_stage *add_sampling(builder *b, const vw_volume *source, const vw_volume *target,
                              bool finite)
{
    const vw_plan *plan = b->plan;
    vw_stage *stage = add_stage(b, VW_STAGE_SAMPLE, source, target);
    stage->map = plan->map;
    stage->aligned = plan->aligned;
    stage->wide = plan->wide;
    stage->votes = plan->votes;
    if (plan->votes)
        stage->border_label = vw_label_bits(source->border, source->view.type);
    stage->finite = finite;
    stage->shifts = plan->shifted_by != NULL;
    stage->index_from_shift = plan->index_from_shift;
    if (plan->warps)
        stage->warped = b->tile;
    else if (vw_plan_scatters(plan))
        stage->points = vw_tile_points(b->tile).view;
    for (int a = 0; a < 3; a++) {
        const int from = plan->aligned ? plan->along[a] : a;
        stage->taps[a] = plan->axis[from].taps;
        stage->kernel[a] = plan->axis[from].kernel;
        stage->source.window[a] = source->window[from];
        stage->source.view.size[a] = source->view.size[from];
        stage->source.view.stride[a] = source->view.stride[from];
        stage->map.origin[a] = plan->map.origin[from];
        memcpy(stage->map.step[a], plan->map.step[from], sizeof stage->map.step[a]);
    }
    return stage;
}

static void add_extrapolation(builder *b, const vw_volume *voxels, const vw_volume *output)
{
    vw_stage *stage = add_sampling(b, voxels, output, false);
    stage->kind = VW_STAGE_EXTRAPOLATE;
    stage->wide = stage->votes = false;
    stage->taps[0] = stage->taps[1] = stage->taps[2] = 1;
}

/* Filling is sampling an image without voxels. */
static void add_filling(builder *b, const vw_volume *output)
{
    vw_volume empty = {.view = output->view};
    for (int a = 0; a < 3; a++)
        empty.window[a] = (vw_window){.boundary = VW_CONSTANT, .lowest = VW_ENDLESS};
    vw_stage *stage = add_stage(b, VW_STAGE_SAMPLE, &empty, output);
    stage->real = VW_FLOAT32;
    stage->map.bits = VW_SINGLE_BITS;
    stage->aligned = true;
    stage->taps[0] = stage->taps[1] = stage->taps[2] = 1;
}

static void add_masked_sampling(builder *b, const vw_volume *voxels, const vw_volume *output)
{
    const vw_box *box = &b->tile->output.box;
    const vw_volume values = new_volume(b, box), mask = new_volume(b, box);
    const vw_volume unfiltered = new_volume(b, box);
    const int64_t coefficients_offset = b->scratch.offset;

    vw_volume coefficients = add_prefilter(b, voxels, VW_READ_MASKED_VALUES);
    add_sampling(b, &coefficients, &values, true);
    b->scratch.offset = coefficients_offset;
    coefficients = add_prefilter(b, voxels, VW_READ_MASK);
    /* A mask of NaN tells the last stage that a voxel is outside. */
    add_sampling(b, &coefficients, &mask, true)->outside =
        vw_encode(NAN, b->plan->real, VW_ROUND_NEAREST, 0);
    add_sampling(b, voxels, &unfiltered, false);
    vw_stage *last = add_stage(b, VW_STAGE_UNMASK, &values, output);
    last->spacing = mask.view.offset - values.view.offset;
    last->taps[VW_X] = vw_plan_taps(b->plan) > 1 ? 2 : 1; /* all that matters is whether it picks */
    last->taps[VW_Y] = last->taps[VW_Z] = 1;
}

static bool border_is_finite(const vw_plan *plan)
{
    return isfinite(plan->constant) || !vw_plan_has_constant(plan);
}

bool vw_tile_may_need_mask(const vw_tile *tile)
{
    return !tile->masked && !tile->need.nothing && vw_plan_prefilters(tile->plan) &&
           !vw_is_integer(tile->plan->input.type);
}

void vw_stages_plan(const vw_tile *tile, const vw_block *input, vw_scratch scratch,
                    vw_stages *stages)
{
    const vw_plan *plan = tile->plan;
    builder b = {tile, plan, scratch, stages};
    stages->count = 0;
    stages->scratch_bytes = scratch.offset;
    const vw_volume output = volume_of_block(&b, &tile->output);
    if (tile->need.nothing) {
        add_filling(&b, &output);
        return;
    }
    const vw_volume voxels = volume_of_block(&b, input);
    if (!vw_plan_prefilters(plan)) {
        add_sampling(&b, &voxels, &output,
                     vw_is_integer(plan->input.type) && border_is_finite(plan));
    } else if (tile->masked || !border_is_finite(plan)) {
        add_masked_sampling(&b, &voxels, &output);
    } else {
        const vw_volume coefficients = add_prefilter(&b, &voxels, VW_READ_VALUES);
        add_sampling(&b, &coefficients, &output, true);
    }
    stages->stage[stages->count - 1].clips = plan->clips;
    if (plan->extrapolates)
        add_extrapolation(&b, &voxels, &output);
}

vw_box vw_stage_box(const vw_stage *stage)
{
    const vw_window *window = stage->target.window;
    return (vw_box){
        {window[VW_X].start, window[VW_Y].start, window[VW_Z].start, stage->first_frame},
        {window[VW_X].size, window[VW_Y].size, window[VW_Z].size,
         stage->target.view.size[VW_FRAME]}};
}

vw_stage vw_stage_crop(const vw_stage *stage, const vw_box *box)
{
    vw_stage part = *stage;
    for (int a = 0; a < 3; a++) {
        const int64_t first = box->start[a] - stage->target.window[a].start;
        part.target.window[a].start = box->start[a];
        part.target.window[a].size = box->size[a];
        vw_view_narrow(&part.target.view, a, first, box->size[a]);
        vw_view_narrow(&part.points, a, first, box->size[a]);
    }
    const int64_t first = box->start[VW_FRAME] - stage->first_frame;
    part.first_frame = box->start[VW_FRAME];
    vw_view_narrow(&part.source.view, VW_FRAME, first, box->size[VW_FRAME]);
    vw_view_narrow(&part.target.view, VW_FRAME, first, box->size[VW_FRAME]);
    return part;
}

void vw_stage_take_positions(vw_stage *stage, const vw_plan *plan)
{
    stage->map = plan->map;
    stage->index_from_shift = plan->index_from_shift;
    for (int a = 0; a < 3; a++) {
        const vw_window held = stage->source.window[a];
        stage->source.window[a] = plan->axis[a].whole;
        stage->source.window[a].start = held.start;
        stage->source.window[a].size = held.size;
        stage->kernel[a] = plan->axis[a].kernel;
    }
}

double vw_stage_reach(const vw_stage *stage, int axis, const int64_t size[3])
{
    double span = 0;
    for (int c = 0; c < 3; c++)
        span += (fabs((double)stage->map.step[axis][c].head) + 1) * (double)(size[c] - 1);
    return ceil(span / (double)((int64_t)1 << stage->map.bits)) + stage->taps[axis];
}
