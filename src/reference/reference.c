/* It shares with the engines the plan and its decisions (which voxel is nearest, what is outside,
 * which position is whole), and none of their stages: it computes positions in floating point,
 * prefilters by convolution, and sums every tap of every voxel. */
#include "reference/reference.h"

#include "core/error.h"
#include "core/system.h"
#include "reference/layer.h"

#include <stdlib.h>

static char *layer_data(const vw_block *block, int64_t frame, int64_t component)
{
    return vw_view_data(&block->view) + component * block->view.stride[VW_COMPONENT] +
           (frame - block->box.start[VW_FRAME]) * block->view.stride[VW_FRAME];
}

vw_layer vw_layer_of(const vw_plan *plan, const vw_block *input, int64_t frame, int64_t component)
{
    vw_layer layer = {.data = layer_data(input, frame, component),
                      .type = input->view.type,
                      .border = plan->constant};
    for (int a = 0; a < 3; a++) {
        layer.stride[a] = input->view.stride[a];
        layer.window[a] = plan->axis[a].whole;
        layer.window[a].start = input->box.start[a];
        layer.window[a].size = input->box.size[a];
    }
    return layer;
}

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
    char *output;
    vw_layer voxels, coefficients, mask;
    bool masked;
} sampling;

static uint64_t sample_voxel(const sampling *job, const int64_t voxel[3])
{
    const vw_tile *tile = job->tile;
    const vw_plan *plan = tile->plan;
    const vw_type type = plan->output.type;
    const vw_place at = vw_find_place(tile, voxel);
    if (tile->need.nothing || at.lost || (at.outside && !plan->extrapolates))
        return vw_encode(plan->fill, type, VW_ROUND_NEAREST, 0);
    if (at.outside || vw_plan_keeps_values(plan)) {
        const uint64_t bits = plan->votes && !at.outside ? vw_layer_vote(&job->voxels, plan, &at)
                                                         : vw_layer_pick(&job->voxels, plan, &at);
        return vw_recode(bits, plan->input.type, type, plan->rounding, tile->tolerance);
    }
    double value = vw_layer_interpolate(&job->coefficients, plan, &at);
    if (job->masked)
        value = vw_masked_result(value, vw_layer_interpolate(&job->mask, plan, &at),
                                 vw_layer_interpolate(&job->voxels, plan, &at),
                                 vw_plan_taps(plan) == 1);
    if (plan->clips)
        value = vw_clip(value, tile->range.least, tile->range.greatest);
    return vw_encode(value, type, plan->rounding, tile->tolerance);
}

static void sample_row(void *context, int64_t row, int worker)
{
    (void)worker;
    const sampling *job = context;
    const vw_box *box = &job->tile->output.box;
    const vw_view *view = &job->tile->output.view;
    const int64_t y = row % box->size[VW_Y], z = row / box->size[VW_Y];
    for (int64_t x = 0; x < box->size[VW_X]; x++) {
        const int64_t voxel[3] = {box->start[0] + x, box->start[1] + y, box->start[2] + z};
        const uint64_t bits = sample_voxel(job, voxel);
        memcpy(job->output + x * view->stride[0] + y * view->stride[1] + z * view->stride[2], &bits,
               vw_type_size(view->type));
    }
}

static bool prepare_layers(sampling *job, vw_layer voxels, int threads)
{
    const vw_plan *plan = job->tile->plan;
    job->masked = vw_plan_prefilters(plan) && !is_finite_throughout(&voxels);
    job->voxels = job->coefficients = job->mask = voxels;
    job->coefficients.reading = job->masked ? VW_READ_MASKED_VALUES : VW_READ_VALUES;
    job->mask.reading = VW_READ_MASK;
    return vw_layer_prefilter(&job->coefficients, plan, threads) &&
           (!job->masked || vw_layer_prefilter(&job->mask, plan, threads));
}

static vw_status run_layer(const vw_team *team, const vw_tile *tile, const vw_block *input,
                           int64_t frame, int64_t component, vw_error *err)
{
    sampling job = {.tile = tile, .output = layer_data(&tile->output, frame, component)};
    const int64_t rows = tile->output.box.size[VW_Y] * tile->output.box.size[VW_Z];
    vw_status status = VW_OK;
    if (!tile->need.nothing &&
        !prepare_layers(&job, vw_layer_of(tile->plan, input, frame, component), team->threads))
        status = vw_fail(err, VW_ENOMEM, "there is no memory for the reference's coefficients");
    else if (!vw_parallel_for(team, rows, sample_row, &job))
        status = vw_fail(err, VW_ECANCELLED, "cancelled");
    free(job.coefficients.owned);
    free(job.mask.owned);
    return status;
}

static vw_status run(vw_backend *backend, const vw_tile *tile, const vw_footprint *needed,
                     bool *needs_mask, vw_error *err)
{
    (void)needed;
    (void)needs_mask;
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
    const vw_box *box = &tile->output.box;
    vw_status status = VW_OK;
    for (int64_t f = box->start[VW_FRAME]; f < box->start[VW_FRAME] + box->size[VW_FRAME]; f++) {
        vw_tile frame = *tile;
        frame.plan = tile->plan->frames ? &tile->plan->frames[f] : tile->plan;
        for (int64_t c = 0; c < info->components && !status; c++)
            status = run_layer(&backend->team, &frame, input, f, c, err);
    }
    free(collected.view.base);
    return status;
}

/* The reference is for checking, and keeps to no cap on memory. */
static vw_footprint footprint(const vw_backend *backend, const vw_tile *tile)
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
    static const vw_backend_methods methods = {footprint, run, NULL, close_reference};
    *backend = malloc(sizeof **backend);
    if (!*backend)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a run");
    **backend = (vw_backend){.methods = &methods, .id = "reference", .name = "plain C"};
    return VW_OK;
}
