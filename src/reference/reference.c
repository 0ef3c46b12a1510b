/* The reference shares with the engines the plan, its decisions (which voxel is nearest, what is
 * outside, which position is whole) and the scalar formulas of math/, which the tests hold to other
 * programs. It shares none of their stages: it computes positions in floating point, prefilters by
 * convolution, and sums every tap of every voxel. */
#include "reference/reference.h"

#include "core/error.h"
#include "core/system.h"
#include "math/score.h"
#include "plan/aux_inputs.h"
#include "plan/kernels.h"
#include "reference/layer.h"

#include <stdlib.h>

static bool is_finite_throughout(const vw_layer *image)
{
    const vw_window *window = image->window;
    int64_t held[3];
    for (held[2] = 0; held[2] < window[2].size; held[2]++)
        for (held[1] = 0; held[1] < window[1].size; held[1]++)
            for (held[0] = 0; held[0] < window[0].size; held[0]++)
                if (!isfinite(vw_decode(vw_layer_bits(image, held), image->type)))
                    return false;
    return isfinite(image->border);
}

typedef struct sampling {
    const vw_tile *tile;
    vw_plan linear;
    const vw_block *input;
    char *output;
    int64_t frame;
    int64_t component;
    int mode; /* VW_NORMALIZE_NOTHING, ... */
    vw_layer voxels, mask, term[VW_TERM_COUNT];
} sampling;

/* Samples the terms, or their derivatives along an axis, and undoes VW_MASKED_SCALE. */
static void sample_terms(const sampling *job, const vw_place *at, int axis,
                         double found[VW_TERM_COUNT])
{
    static const int counts[] = {
        [VW_NORMALIZE_NOTHING] = 1, [VW_NORMALIZE_NON_FINITE] = 3, [VW_NORMALIZE_MISSING] = 4};
    const bool missing = job->mode == VW_NORMALIZE_MISSING;
    for (int p = 0; p < counts[job->mode]; p++) {
        const vw_plan *plan = missing && p >= VW_TERM_PLAIN_VALUES ? &job->linear : job->tile->plan;
        int64_t nearest[3];
        vw_nearest_inside(plan, at, nearest);
        found[p] =
            at->outside
                ? (axis < 0 ? vw_layer_value(&job->term[p | VW_TERM_PLAIN_VALUES], nearest) : 0)
            : axis < 0 ? vw_layer_interpolate(&job->term[p], plan, at)
                       : vw_layer_derivative(&job->term[p], plan, at, axis);
        found[p] /= missing ? VW_MASKED_SCALE : 1;
    }
}

static double blend_voxel(const sampling *job, const vw_place *at, double gradient[3])
{
    const vw_plan *plan = job->tile->plan;
    const vw_missing *missing = &plan->missing;
    double terms[VW_TERM_COUNT] = {0}, derivatives[VW_TERM_COUNT] = {0};
    sample_terms(job, at, -1, terms);
    double value = vw_normalized_result(terms, job->mode, vw_plan_taps(plan) == 1,
                                        missing->min_weight, plan->tie_margin);
    for (int a = 0; plan->kind == VW_OP_DERIVATIVES && a < plan->input.grid.ndim; a++) {
        sample_terms(job, at, a, derivatives);
        const double derivative =
            vw_quotient_derivative(terms, derivatives, value, job->mode, plan->tie_margin);
        for (int c = 0; c < 3; c++)
            if (c == a || vw_plan_coordinates(plan) == VW_IN_WORLD)
                gradient[c] += derivative * at->per_coordinate[a][c];
    }
    return value;
}

static uint64_t sample_voxel(const sampling *job, const int64_t voxel[3], double gradient[3])
{
    const vw_tile *tile = job->tile;
    const vw_plan *plan = tile->plan;
    const vw_type type = plan->output.type;
    const vw_place at = vw_find_place(tile, voxel);
    if (tile->need.nothing || at.lost || (at.outside && !plan->extrapolates))
        return vw_encode(plan->fill, type, VW_ROUND_NEAREST, 0);
    if ((plan->missing.applies && plan->kind != VW_OP_VOTE) ||
        !(at.outside || vw_plan_keeps_values(plan)))
        return vw_stored_value(tile, blend_voxel(job, &at, gradient));
    const uint64_t bits = plan->kind == VW_OP_VOTE && !at.outside
                              ? vw_layer_vote(&job->voxels, plan, &at)
                              : vw_layer_pick(&job->voxels, plan, &at);
    return vw_recode(bits, plan->input.type, type, plan->rounding, tile->tolerance);
}

static uint64_t best_class(const sampling *job, const int64_t voxel[3])
{
    const vw_plan *plan = job->tile->plan;
    const vw_place at = vw_find_place(job->tile, voxel);
    if (job->tile->need.nothing || at.outside)
        return vw_encode(plan->fill, plan->output.type, VW_ROUND_NEAREST, 0);
    int64_t winner = 0;
    double best = -INFINITY;
    for (int64_t c = 0; c < plan->input.components; c++) {
        const vw_layer scores = vw_layer_of(plan, job->input, job->frame, c);
        const double score =
            vw_rounded_score(vw_layer_interpolate(&scores, plan, &at), plan->score_type);
        if (vw_score_beats(score, best)) {
            best = score;
            winner = c;
        }
    }
    return (uint64_t)winner;
}

static void put(const vw_view *view, char *voxel, int64_t component, uint64_t bits)
{
    memcpy(voxel + component * view->stride[VW_COMPONENT], &bits, vw_type_size(view->type));
}

static void make_voxel(const sampling *job, const int64_t voxel[3], char *to)
{
    const vw_plan *plan = job->tile->plan;
    const vw_view *view = &job->tile->output.view;
    const int64_t c = job->component;
    double gradient[4] = {0};
    if (plan->kind == VW_OP_GRADIENT) {
        const int length = vw_gradient_length(&plan->gradient);
        vw_layer_gradient(&job->voxels, plan, voxel, gradient);
        for (int i = 0; i < length; i++)
            put(view, to, c * length + i, vw_stored_value(job->tile, gradient[i]));
        return;
    }
    put(view, to, c,
        vw_plan_has_windows(plan)    ? vw_layer_reduce(&job->voxels, job->tile, voxel)
        : plan->kind == VW_OP_ARGMAX ? best_class(job, voxel)
                                     : sample_voxel(job, voxel, gradient));
    const int axes = plan->kind == VW_OP_DERIVATIVES ? plan->input.grid.ndim : 0;
    for (int a = 0; a < axes; a++)
        put(view, to, plan->input.components + c * axes + a,
            vw_encode(gradient[a], view->type, VW_ROUND_NEAREST, 0));
}

static void sample_row(void *context, int64_t row, int worker)
{
    (void)worker;
    const sampling *job = context;
    const vw_box *box = &job->tile->output.box;
    const int64_t *stride = job->tile->output.view.stride;
    const int64_t y = row % box->size[VW_Y], z = row / box->size[VW_Y];
    for (int64_t x = 0; x < box->size[VW_X]; x++)
        make_voxel(job, (int64_t[]){box->start[0] + x, box->start[1] + y, box->start[2] + z},
                   job->output + x * stride[0] + y * stride[1] + z * stride[2]);
}

void vw_layer_mark_missing(vw_layer *image, vw_layer *mask, const vw_tile *tile, int64_t frame,
                           int64_t component)
{
    const vw_plan *plan = tile->plan;
    const vw_image *aux = vw_plan_aux(plan, VW_AUX_MASK);
    image->missing = &plan->missing;
    image->border = vw_plan_constant_is_valid(plan) ? plan->constant : NAN;
    if (!aux)
        return;
    *mask = vw_layer_of(plan, &tile->aux_inputs[VW_AUX_MASK], frame % aux->info.frames,
                        component % aux->info.components);
    image->mask = mask;
}

static bool prepare_layers(sampling *job, const vw_block *input, int64_t frame, int threads)
{
    const vw_plan *plan = job->tile->plan;
    job->voxels = vw_layer_of(plan, input, frame, job->component);
    if (plan->missing.applies) {
        job->mode = VW_NORMALIZE_MISSING;
        job->linear = vw_plan_made_linear(plan);
        vw_layer_mark_missing(&job->voxels, &job->mask, job->tile, frame, job->component);
    } else if (vw_plan_prefilters(plan) && !is_finite_throughout(&job->voxels)) {
        job->mode = VW_NORMALIZE_NON_FINITE;
    }
    for (int p = 0; p < VW_TERM_COUNT; p++) {
        vw_layer *term = &job->term[p];
        *term = job->voxels;
        const bool plain = p >= VW_TERM_PLAIN_VALUES;
        if (job->mode == VW_NORMALIZE_MISSING || (job->mode == VW_NORMALIZE_NON_FINITE && !plain))
            term->reading = p % 2 == VW_TERM_MASK ? VW_READ_MASK : VW_READ_MASKED_VALUES;
        for (int a = 0; plain && job->mode == VW_NORMALIZE_MISSING && a < 3; a++)
            term->window[a].boundary = job->linear.axis[a].whole.boundary;
    }
    return vw_layer_prefilter(&job->term[VW_TERM_VALUES], plan, threads) &&
           (job->mode == VW_NORMALIZE_NOTHING ||
            vw_layer_prefilter(&job->term[VW_TERM_MASK], plan, threads));
}

static vw_status run_layer(const vw_team *team, const vw_tile *tile, const vw_block *input,
                           int64_t frame, int64_t component, vw_error *err)
{
    sampling job = {.tile = tile,
                    .input = input,
                    .output = vw_layer_data(&tile->output, frame, 0),
                    .frame = frame,
                    .component = component};
    const int64_t rows = tile->output.box.size[VW_Y] * tile->output.box.size[VW_Z];
    vw_status status = VW_OK;
    if (!tile->need.nothing && !prepare_layers(&job, input, frame, team->threads))
        status = vw_fail(err, VW_ENOMEM, "there is no memory for the reference's coefficients");
    else if (!vw_parallel_for(team, rows, sample_row, &job))
        status = vw_fail(err, VW_ECANCELLED, "cancelled");
    free(job.term[VW_TERM_VALUES].owned);
    free(job.term[VW_TERM_MASK].owned);
    return status;
}

vw_status vw_run_layers(const vw_team *team, const vw_tile *tile, const vw_block *input,
                        vw_error *err)
{
    for (int64_t c = 0; c < (tile->plan->kind == VW_OP_ARGMAX ? 1 : tile->plan->input.components);
         c++)
        VW_TRY(run_layer(team, tile, input, tile->output.box.start[VW_FRAME], c, err));
    return VW_OK;
}

static vw_status run(vw_backend *backend, const vw_tile *tile, const vw_footprint *needed,
                     vw_outcome *outcome, vw_error *err)
{
    (void)needed;
    (void)outcome;
    if (!vw_plan_has_input(tile->plan))
        return vw_run_chain_end(&backend->team, tile, err);
    const vw_image_info *info = &tile->plan->input;
    const vw_block *input = vw_tile_single_block(tile);
    vw_block collected = vw_block_packed(NULL, &tile->need.voxels, info);
    if (!input) {
        collected.view.base = vw_alloc(vw_view_bytes(&collected.view));
        if (!collected.view.base)
            return vw_fail(err, VW_ENOMEM, "there is no memory to join the input's parts");
        vw_tile_collect(tile, &collected, backend->team.threads);
        input = &collected;
    }
    vw_box box = tile->output.box;
    const int64_t end = box.start[VW_FRAME] + box.size[VW_FRAME];
    vw_status status = VW_OK;
    for (box.size[VW_FRAME] = 1; box.start[VW_FRAME] < end && !status; box.start[VW_FRAME]++) {
        vw_tile frame = *tile;
        frame.plan = tile->plan->frames ? &tile->plan->frames[box.start[VW_FRAME]] : tile->plan;
        frame.output = vw_block_crop(&tile->output, &box);
        const bool encodes = vw_plan_encodes(frame.plan) && !tile->need.nothing;
        status = (encodes ? vw_run_encoded : vw_run_layers)(&backend->team, &frame, input, err);
        if (status == VW_OK && vw_plan_reorients(frame.plan) && !tile->need.nothing)
            status = vw_run_chain_end(&backend->team, &frame, err);
    }
    free(collected.view.base);
    return status;
}

/* The reference is for checking, and keeps to no cap on memory. */
static vw_footprint footprint(vw_backend *backend, const vw_tile *tile)
{
    (void)backend;
    (void)tile;
    return (vw_footprint){0};
}

static void close_reference(vw_backend *backend)
{
    free(backend);
}

vw_status vw_reference_open(vw_backend **backend, vw_error *err)
{
    static const vw_backend_methods methods = {footprint, run, .close = close_reference};
    *backend = malloc(sizeof **backend);
    if (!*backend)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a run");
    **backend = (vw_backend){
        .methods = &methods, .is_reference = true, .id = "reference", .name = "plain C"};
    return VW_OK;
}
