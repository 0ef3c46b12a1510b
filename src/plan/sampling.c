/* The stages that make the output: a filter's windows, or samples of the prepared input. */
#include "plan/aux_inputs.h"
#include "plan/builder.h"
#include "plan/kernels.h"

#include <string.h>

static void end_cropped_axes(vw_stage *stage)
{
    for (int a = 0; a < 3; a++)
        if (stage->kernel[a].crops)
            stage->source.window[a].boundary = VW_CONSTANT;
}

static vw_stage *add_windows(vw_builder *b, vw_stage_kind kind, const vw_block *input)
{
    const vw_plan *plan = b->plan;
    const vw_box *needed = &b->tile->need.voxels;
    const vw_block voxels = plan->missing.applies ? vw_block_crop(input, needed) : *input;
    const vw_volume source = vw_volume_of_block(b, &voxels);
    const vw_volume output = vw_volume_of_block(b, &b->tile->output);
    vw_stage *stage = vw_add_stage(b, kind, &source, &output);
    stage->missing = &plan->missing;
    stage->mask = vw_mask_of_box(plan, b->tile->aux_inputs, needed);
    for (int a = 0; a < 3; a++) {
        stage->taps[a] = plan->axis[a].taps;
        stage->kernel[a] = plan->axis[a].kernel;
    }
    end_cropped_axes(stage);
    return stage;
}

void vw_add_gradient(vw_builder *b, const vw_block *input)
{
    add_windows(b, VW_STAGE_GRADIENT, input)->gradient = &b->plan->gradient;
}

void vw_add_reduction(vw_builder *b, const vw_block *input)
{
    const vw_plan *plan = b->plan;
    vw_stage *stage =
        add_windows(b, plan->kind == VW_OP_MEAN ? VW_STAGE_MEAN : VW_STAGE_SHRINK, input);
    stage->window.reduction = &plan->reduction;
    stage->window.label_rule = plan->label_rule;
    stage->window.constant_counts =
        vw_plan_has_constant(plan) && (!plan->missing.applies || vw_plan_constant_is_valid(plan));
}

typedef struct sampler {
    vw_builder *b;
    const vw_prepared *from;
    vw_view points; /* indices followed by their scales, or displacements */
    bool in_pairs;
} sampler;

static vw_view components_of(const vw_view *view, int64_t first, int64_t count)
{
    vw_view some = *view;
    vw_view_narrow(&some, VW_COMPONENT, first, count);
    return some;
}

static void set_locating(vw_stage *stage, const vw_plan *plan, const vw_volume *table)
{
    stage->coordinates = vw_plan_coordinates(plan);
    stage->axes_table = table->view;
    stage->linear = plan->positions.points.index_from_point;
    for (int a = 0; a < 3; a++) {
        stage->source.window[a].length = plan->input.grid.size[a];
        stage->fraction[a] = vw_plan_fraction_rule(plan, a);
    }
}

static vw_view add_locating(vw_builder *b, const vw_volume *table)
{
    const vw_plan *plan = b->plan;
    const vw_block points = vw_tile_points(b->tile);
    const bool scales = plan->kind == VW_OP_DERIVATIVES && vw_plan_coordinates(plan) == VW_ON_AXES;
    vw_volume located = {.view = vw_scratch_take(&b->scratch, &points.box, VW_FLOAT64,
                                                 plan->input.grid.ndim * (scales ? 2 : 1))
                                     .view};
    vw_place_windows(&located, plan, &points.box);
    vw_stage *stage = vw_add_stage(b, VW_STAGE_LOCATE, &located, &located);
    stage->real = VW_FLOAT64;
    stage->points = points.view;
    set_locating(stage, plan, table);
    return located.view;
}

/* The one choice of an engine, for the CPU and the GPUs alike. */
static vw_stage_kind interpolation_engine(const vw_plan *plan)
{
    /* The nearest-neighbour kernels ignore the constant, which missing data needs. */
    if (plan->general_kernel ||
        (plan->missing.applies && vw_plan_taps(plan) == 1 && vw_plan_has_constant(plan)))
        return plan->axis_aligned ? VW_STAGE_CONVOLVE : VW_STAGE_GENERAL;
    if (vw_plan_scatters(plan))
        return VW_STAGE_POINTS;
    return vw_plan_taps(plan) == 1 ? VW_STAGE_NEAREST
           : plan->axis_aligned    ? VW_STAGE_SEPARABLE
                                   : VW_STAGE_GATHER;
}

static vw_stage_kind engine_of(const vw_plan *plan)
{
    const int64_t longest =
        vw_max(plan->axis[0].taps, vw_max(plan->axis[1].taps, plan->axis[2].taps));
    switch (plan->kind) {
    case VW_OP_INTERPOLATE: return interpolation_engine(plan);
    case VW_OP_VOTE: return VW_STAGE_VOTE;
    case VW_OP_DERIVATIVES: return VW_STAGE_DERIVATIVES;
    case VW_OP_ARGMAX: return VW_STAGE_ARGMAX;
    case VW_OP_GAUSSIAN:
        return longest <= VW_MAX_FUSED_TAPS ? VW_STAGE_GAUSSIAN_FUSED : VW_STAGE_CONVOLVE;
    case VW_OP_FIELD:
    case VW_OP_GRADIENT:
    case VW_OP_MEAN:
    case VW_OP_SHRINK: break; /* they have no positions to sample at */
    }
    __builtin_unreachable();
}

/* An aligned job's flips and turns cost nothing: they only reorder the source's axes. */
static vw_stage *add_sampling(const sampler *s, vw_stage_kind kind, const vw_plan *plan,
                              const vw_volume *source, const vw_volume *target)
{
    vw_stage *stage = vw_add_stage(s->b, kind, source, target);
    stage->map = plan->positions.map;
    if (kind == VW_STAGE_VOTE)
        stage->missing = &plan->missing;
    stage->displacements = vw_plan_displaced_by(plan) != NULL;
    if (stage->displacements)
        stage->linear = plan->positions.chain.index_from_displacement;
    stage->in_pairs = s->in_pairs;
    stage->warped = vw_plan_warp_count(plan) ? s->b->tile : NULL;
    if (s->points.type)
        stage->points = components_of(&s->points, 0, plan->input.grid.ndim);
    for (int a = 0; a < 3; a++) {
        const int from = plan->axis_aligned ? plan->along[a] : a;
        stage->taps[a] = plan->axis[from].taps;
        stage->kernel[a] = plan->axis[from].kernel;
        stage->source.window[a] = source->window[from];
        stage->source.window[a].boundary = plan->axis[from].whole.boundary;
        stage->source.view.size[a] = source->view.size[from];
        stage->source.view.stride[a] = source->view.stride[from];
        stage->map.origin[a] = plan->positions.map.origin[from];
        memcpy(stage->map.step[a], plan->positions.map.step[from], sizeof stage->map.step[a]);
    }
    if (s->in_pairs && vw_plan_has_points(plan)) /* every kernel then takes world points */
        set_locating(stage, plan, &s->from->axes_table);
    if (kind == VW_STAGE_GAUSSIAN_FUSED) {
        stage->window.constant_counts = vw_plan_has_constant(plan);
        end_cropped_axes(stage);
    } else if (kind == VW_STAGE_TEXTURE) {
        stage->texture.axes = plan->input.grid.ndim;
    } else {
        stage->sample.axis_aligned = plan->axis_aligned;
        stage->sample.label_rule = plan->label_rule;
        stage->sample.score_type = kind == VW_STAGE_ARGMAX ? plan->score_type : 0;
    }
    return stage;
}

static void add_extrapolation(const sampler *s, const vw_volume *voxels, const vw_volume *output)
{
    vw_stage *stage = add_sampling(s, VW_STAGE_EXTRAPOLATE, s->b->plan, voxels, output);
    stage->source.is_finite = false;
    stage->target.view.size[VW_COMPONENT] = voxels->view.size[VW_COMPONENT];
    stage->taps[0] = stage->taps[1] = stage->taps[2] = 1;
}

/* Filling is sampling an image without voxels. */
static void add_filling(vw_builder *b, const vw_volume *output)
{
    vw_volume empty = {.view = output->view};
    for (int a = 0; a < 3; a++)
        empty.window[a] = (vw_window){.boundary = VW_CONSTANT, .lowest = VW_ENDLESS};
    vw_stage *stage = vw_add_stage(b, VW_STAGE_NEAREST, &empty, output);
    stage->real = VW_FLOAT32;
    stage->map.bits = VW_SINGLE_BITS;
    stage->sample.axis_aligned = true;
    stage->taps[0] = stage->taps[1] = stage->taps[2] = 1;
}

/* Samples each term into components of one volume, which a last stage normalises. */
static vw_stage *add_terms(const sampler *s, const vw_volume *output)
{
    vw_builder *b = s->b;
    const vw_plan *plan = b->plan;
    const vw_prepared *from = s->from;
    const bool missing = from->mode == VW_NORMALIZE_MISSING;
    const int count = missing && vw_plan_is_linear(plan) ? VW_TERM_PLAIN_VALUES : VW_TERM_COUNT;
    const int slots = plan->kind == VW_OP_DERIVATIVES ? 1 + plan->input.grid.ndim : 1;
    int64_t first[VW_TERM_COUNT + 1] = {0};
    for (int p = 0; p < count; p++)
        first[p + 1] = first[p] + slots * from->term[p].view.size[VW_COMPONENT];
    const vw_volume terms =
        vw_new_volume(b, &b->scratch, &b->tile->output.box, plan->real, first[count]);
    const vw_plan linear = missing ? vw_plan_made_linear(plan) : *plan;
    const int64_t masks = from->term[VW_TERM_MASK].view.size[VW_COMPONENT];
    b->stages->first_with_terms = b->stages->count;
    /* The fallback comes after the masks that say where it is needed. */
    static const int order[] = {VW_TERM_VALUES, VW_TERM_MASK, VW_TERM_PLAIN_MASK,
                                VW_TERM_PLAIN_VALUES};
    for (int i = 0; i < count; i++) {
        const int p = order[i];
        if (!from->term[p].view.type)
            continue;
        vw_volume term = terms;
        term.view = components_of(&terms.view, first[p], from->term[p].view.size[VW_COMPONENT]);
        const vw_plan *weights = p < VW_TERM_PLAIN_VALUES ? plan : &linear;
        vw_stage *stage = add_sampling(s, engine_of(weights), weights, &from->term[p], &term);
        stage->outside = VW_OUTSIDE_MARK(plan->real == VW_FLOAT64);
        if (missing && p == VW_TERM_PLAIN_VALUES && plan->kind != VW_OP_DERIVATIVES)
            stage->sample.fallback =
                (vw_fallback){masks, first[VW_TERM_MASK] - first[p],
                              first[VW_TERM_PLAIN_MASK] - first[p], plan->missing.min_weight};
        if (missing && plan->extrapolates)
            add_extrapolation(s, &from->term[p | VW_TERM_PLAIN_VALUES], &term);
    }

    vw_stage *last = vw_add_stage(b, VW_STAGE_NORMALIZE, &terms, output);
    b->stages->count_with_terms = b->stages->count - b->stages->first_with_terms;
    last->target.view.size[VW_COMPONENT] = plan->input.components;
    last->normalize = (vw_normalization){.mode = from->mode,
                                         .masks = masks,
                                         .derivative_axes = slots - 1,
                                         .one_tap = vw_plan_taps(plan) == 1};
    for (int p = 0; p < VW_TERM_COUNT; p++)
        last->normalize.first[p] = from->term[p].view.type ? first[p % count] : 0;
    last->missing = &plan->missing;
    last->coordinates = vw_plan_coordinates(plan);
    last->in_pairs = s->in_pairs;
    if (vw_plan_has_points(plan))
        last->linear = plan->positions.points.index_from_point;
    if (plan->kind == VW_OP_DERIVATIVES && vw_plan_coordinates(plan) == VW_ON_AXES)
        last->normalize.scales = components_of(&s->points, slots - 1, slots - 1);
    return last;
}

static void add_all_sampling(vw_builder *b, const vw_prepared *from)
{
    const vw_plan *plan = b->plan;
    const vw_volume output = vw_volume_of_block(b, &b->tile->output);
    sampler s = {b, from, .in_pairs = b->scratch.has_pairs && vw_plan_uses_pairs(plan)};
    const bool direct = from->mode == VW_NORMALIZE_NOTHING && plan->kind != VW_OP_DERIVATIVES;
    const bool locates = vw_plan_coordinates(plan) != VW_AT_INDICES && !s.in_pairs;
    const bool in_passing = locates && b->scratch.locates_in_passing && direct &&
                            !plan->general_kernel && !plan->textured && !plan->extrapolates;
    if (locates && !in_passing)
        s.points = add_locating(b, &from->axes_table);
    else if (vw_plan_scatters(plan) && !vw_plan_warp_count(plan))
        s.points = vw_tile_points(b->tile).view;
    const vw_stage_kind engine = plan->textured ? VW_STAGE_TEXTURE : engine_of(plan);
    vw_stage *last = direct ? add_sampling(&s, engine, plan, &from->term[VW_TERM_VALUES], &output)
                            : add_terms(&s, &output);
    if (in_passing)
        set_locating(last, plan, &from->axes_table);
    last->clips = plan->clips;
    if (plan->extrapolates && from->mode != VW_NORMALIZE_MISSING)
        add_extrapolation(&s, &from->voxels, &output);
}

bool vw_tile_may_need_mask(const vw_tile *tile)
{
    const vw_plan *plan = tile->plan;
    const bool has_floats = !vw_is_integer(plan->input.type);
    if (tile->gaps == VW_IGNORES_GAPS) /* huge values overflow a prefilter, unless it is masked */
        return vw_plan_prefilters(plan);
    if (tile->masked || !vw_tile_reads_input(tile) || vw_plan_has_windows(plan))
        return false;
    if (plan->missing.applies) /* encoding leaves a voxel missing in all its components or none */
        return !vw_plan_encodes(plan) &&
               plan->input.components > vw_max(plan->missing.mask.info.components, 1) &&
               (has_floats || plan->missing.has_nodata);
    return vw_plan_prefilters(plan) && has_floats;
}

void vw_add_sampling(vw_builder *b, const vw_block *input)
{
    const vw_prepared prepared = vw_add_preparation(b, input);
    b->is_prepared = false;
    if (vw_tile_makes_output(b->tile))
        add_all_sampling(b, &prepared);
}

void vw_stages_plan(const vw_tile *tile, const vw_block *input, vw_scratch scratch,
                    vw_stages *stages)
{
    const vw_sampler_state *sampler_state = tile->sampler_state;
    vw_builder b = {tile,
                    tile->plan,
                    scratch,
                    {.base = sampler_state ? sampler_state->memory : NULL},
                    .is_prepared = sampler_state && sampler_state->ready,
                    .stages = stages,
                    .outside =
                        vw_encode(tile->plan->fill, tile->plan->output.type, VW_ROUND_NEAREST, 0)};
    stages->count = stages->first_with_terms = stages->count_with_terms = 0;
    stages->scratch_bytes = 0;
    if (!vw_tile_is_computed(tile)) {
        const vw_volume output = vw_volume_of_block(&b, &tile->output);
        add_filling(&b, &output);
    } else {
        (vw_plan_encodes(tile->plan) ? vw_add_encoded_job
                                     : vw_operation_of(tile->plan)->add_stages)(&b, input);
        if (vw_plan_reorients(tile->plan))
            vw_add_reorientation(&b);
    }
    stages->scratch_bytes = vw_max(stages->scratch_bytes, b.scratch.offset);
    stages->sampler_bytes = b.sampler_state.offset;
}
