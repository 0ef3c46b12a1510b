/* It shares with the engines the plan and its decisions (which voxel is nearest, what is outside,
 * which position is whole), and none of their stages: it computes positions in floating point,
 * prefilters by convolution, and sums every tap of every voxel. */
#include "reference/reference.h"

#include "core/error.h"
#include "core/system.h"
#include "math/convert.h"
#include "math/point.h"
#include "math/prefilter.h"
#include "math/weights.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RADIUS = 48 }; /* where the response of the largest pole falls to 3e-18 */

/* One component of one frame. */
typedef struct volume {
    const char *data;
    int64_t stride[3];
    vw_type type;
    vw_window window[3];
    double border;
    int reading;
    double *owned;
} volume;

/* voxwarp runs on little-endian machines alone. */
static uint64_t bits_at(const volume *from, const int64_t held[3])
{
    uint64_t bits = 0;
    memcpy(&bits,
           from->data + held[0] * from->stride[0] + held[1] * from->stride[1] +
               held[2] * from->stride[2],
           vw_type_size(from->type));
    return bits;
}

/* The value at any index of the extended image. */
static double value_at(const volume *from, const int64_t index[3])
{
    int64_t held[3];
    for (int a = 0; a < 3; a++) {
        held[a] = vw_locate(&from->window[a], index[a]);
        if (held[a] < 0)
            return vw_read_as(from->border, from->reading);
    }
    return vw_read_as(vw_decode(bits_at(from, held), from->type), from->reading);
}

typedef struct convolution {
    volume from, to;
    int axis;
    double response[RADIUS + 1];
    double *lines; /* one for each worker */
} convolution;

static void convolve_line(void *context, int64_t number, int worker)
{
    const convolution *job = context;
    const vw_window *window = job->to.window;
    const int a = job->axis, b = (a + 1) % 3, c = (a + 2) % 3;
    const int64_t length = window[a].size + 2 * RADIUS;
    const int64_t along_b = number % window[b].size, along_c = number / window[b].size;
    double *line = job->lines + worker * length;
    int64_t index[3];
    index[b] = window[b].start + along_b;
    index[c] = window[c].start + along_c;
    for (int64_t i = 0; i < length; i++) {
        index[a] = window[a].start - RADIUS + i;
        line[i] = value_at(&job->from, index);
    }
    for (int64_t i = 0; i < window[a].size; i++) {
        double sum = 0;
        for (int k = RADIUS; k > 0; k--)
            sum += job->response[k] * (line[i + RADIUS - k] + line[i + RADIUS + k]);
        const int64_t offset =
            i * job->to.stride[a] + along_b * job->to.stride[b] + along_c * job->to.stride[c];
        job->to.owned[offset / (int64_t)sizeof(double)] = sum + job->response[0] * line[i + RADIUS];
    }
}

/* Filters a volume along one axis for one pole. Returns false without memory. */
static bool apply_pole(volume *image, int axis, double pole, int threads)
{
    convolution job = {.from = *image, .to = *image, .axis = axis};
    for (int k = 0; k <= RADIUS; k++)
        job.response[k] = (1 - pole) / (1 + pole) * pow(pole, k);
    vw_window *window = &job.to.window[axis];
    if (window->boundary == VW_CLAMP || window->boundary == VW_CONSTANT) {
        window->start -= RADIUS;
        window->size += 2 * RADIUS;
    }
    int64_t bytes = sizeof(double);
    for (int a = 0; a < 3; a++) {
        job.to.stride[a] = bytes;
        bytes *= job.to.window[a].size;
    }
    job.to.type = VW_FLOAT64;
    job.to.border = vw_read_as(image->border, image->reading);
    job.to.reading = VW_READ_VALUES;
    job.to.owned = vw_alloc(bytes);
    job.to.data = (const char *)job.to.owned;
    job.lines = vw_alloc(threads * (window->size + 2 * RADIUS) * (int64_t)sizeof(double));
    const bool allocated = job.to.owned && job.lines;
    if (allocated)
        vw_parallel_for(&(vw_team){.threads = threads},
                        bytes / (int64_t)sizeof(double) / window->size, convolve_line, &job);
    free(job.lines);
    free(image->owned);
    *image = job.to;
    return allocated;
}

static bool prefilter(volume *image, const vw_plan *plan, int threads)
{
    for (int a = 0; a < 3; a++)
        for (int p = 0; p < VW_POLE_COUNT(plan->axis[a].prefilter); p++)
            if (!apply_pole(image, a, vw_pole(plan->axis[a].prefilter, p), threads))
                return false;
    return true;
}

static bool is_finite_throughout(const volume *image)
{
    const vw_window *window = image->window;
    int64_t held[3];
    for (held[2] = 0; held[2] < window[2].size; held[2]++)
        for (held[1] = 0; held[1] < window[1].size; held[1]++)
            for (held[0] = 0; held[0] < window[0].size; held[0]++)
                if (!isfinite(vw_decode(bits_at(image, held), image->type)))
                    return false;
    return isfinite(image->border);
}

typedef struct stencil {
    int taps[3];
    int64_t first[3];
    double weight[3][VW_MAX_TAPS];
} stencil;

/* Gives an output voxel's position twice: as exactly as a double can, and as the plan has it.
 * Returns false for a point that is not finite. */
static bool find_position(const vw_tile *tile, const int64_t voxel[3], double exact[3],
                          int64_t position[3])
{
    const vw_plan *plan = tile->plan;
    const double index[3] = {(double)voxel[0], (double)voxel[1], (double)voxel[2]};
    vw_affine_apply(&plan->input_from_output, index, exact);
    for (int a = 0; a < 3; a++)
        position[a] = vw_position(&plan->map, a, voxel[0], voxel[1], voxel[2]);
    for (int a = 0; plan->points_type && a < plan->input.grid.ndim; a++) {
        const vw_box box = {{voxel[0], voxel[1], voxel[2]}, {1, 1, 1, 1}};
        const vw_view point = vw_block_crop(&tile->points, &box).view;
        const volume coordinate = {vw_view_data(&point) + a * point.stride[VW_COMPONENT],
                                   .type = point.type};
        const double x = vw_decode(bits_at(&coordinate, (int64_t[3]){0}), point.type);
        if (!isfinite(x))
            return false;
        exact[a] = vw_brought_near(&plan->axis[a].whole, x);
        position[a] = vw_position_of_coordinate(&plan->map, a, exact[a]);
    }
    return true;
}

/* Returns false if the output voxel is outside. */
static bool place_stencil(const vw_tile *tile, const int64_t voxel[3], stencil *placed)
{
    const vw_position_map *map = &tile->plan->map;
    double exact[3];
    int64_t position[3];
    if (!find_position(tile, voxel, exact, position))
        return false;
    for (int a = 0; a < 3; a++) {
        const vw_axis *axis = &tile->plan->axis[a];
        if (vw_is_outside(&axis->whole, position[a], position[a]))
            return false;
        const int64_t inside = vw_repeat(&axis->whole, position[a]);
        const double x = exact[a] + (double)((inside - position[a]) >> map->bits);
        const int64_t fraction =
            vw_centred(inside, map->bits, axis->taps) & (((int64_t)1 << map->bits) - 1);
        placed->taps[a] = axis->taps;
        placed->first[a] = vw_first_tap(inside, map->bits, axis->taps);
        const double t = x - (double)placed->first[a] - 0.5 * (axis->taps - 2);
        vw_weights(fraction >> map->spare_bits ? t : 0, axis->taps, placed->weight[a]);
    }
    return true;
}

static double interpolate(const volume *image, const stencil *at)
{
    double sum = 0;
    for (int k = 0; k < at->taps[2]; k++)
        for (int j = 0; j < at->taps[1]; j++)
            for (int i = 0; i < at->taps[0]; i++) {
                const double weight = at->weight[0][i] * at->weight[1][j] * at->weight[2][k];
                const int64_t index[3] = {at->first[0] + i, at->first[1] + j, at->first[2] + k};
                if (weight != 0)
                    sum += weight * value_at(image, index);
            }
    return sum;
}

typedef struct sampling {
    const vw_tile *tile;
    char *output;
    volume voxels, coefficients, mask;
    bool masked;
} sampling;

static uint64_t sample_voxel(const sampling *job, const int64_t voxel[3])
{
    const vw_plan *plan = job->tile->plan;
    const vw_type type = plan->output.type;
    stencil at;
    if (job->tile->need.nothing || !place_stencil(job->tile, voxel, &at))
        return vw_encode(plan->fill, type, VW_ROUND_NEAREST, 0);
    if (vw_plan_picks(plan)) {
        int64_t held[3];
        for (int a = 0; a < 3; a++)
            held[a] = vw_locate(&job->voxels.window[a], at.first[a]);
        return vw_recode(bits_at(&job->voxels, held), plan->input.type, type, plan->rounding,
                         job->tile->tolerance);
    }
    double value = interpolate(&job->coefficients, &at);
    if (job->masked)
        value = vw_masked_result(value, interpolate(&job->mask, &at),
                                 interpolate(&job->voxels, &at), vw_plan_taps(plan) == 1);
    return vw_encode(value, type, plan->rounding, job->tile->tolerance);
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

static char *layer_of(const vw_block *block, int64_t frame, int64_t component)
{
    return vw_view_data(&block->view) + component * block->view.stride[VW_COMPONENT] +
           (frame - block->box.start[VW_FRAME]) * block->view.stride[VW_FRAME];
}

static bool prepare_volumes(sampling *job, const vw_block *input, const char *data, int threads)
{
    const vw_plan *plan = job->tile->plan;
    job->voxels = (volume){.data = data, .type = plan->input.type, .border = plan->fill};
    for (int a = 0; a < 3; a++) {
        job->voxels.stride[a] = input->view.stride[a];
        job->voxels.window[a] = plan->axis[a].whole;
        job->voxels.window[a].start = input->box.start[a];
        job->voxels.window[a].size = input->box.size[a];
    }
    job->masked = vw_plan_prefilters(plan) && !is_finite_throughout(&job->voxels);
    job->coefficients = job->mask = job->voxels;
    job->coefficients.reading = job->masked ? VW_READ_MASKED_VALUES : VW_READ_VALUES;
    job->mask.reading = VW_READ_MASK;
    return prefilter(&job->coefficients, plan, threads) &&
           (!job->masked || prefilter(&job->mask, plan, threads));
}

static vw_status run_layer(const vw_team *team, const vw_tile *tile, const vw_block *input,
                           int64_t frame, int64_t component, vw_error *err)
{
    sampling job = {.tile = tile, .output = layer_of(&tile->output, frame, component)};
    const int64_t rows = tile->output.box.size[VW_Y] * tile->output.box.size[VW_Z];
    vw_status status = VW_OK;
    if (!tile->need.nothing &&
        !prepare_volumes(&job, input, layer_of(input, frame, component), team->threads))
        status = vw_fail(err, VW_ENOMEM, "there is no memory for the reference's coefficients");
    else if (!vw_parallel_for(team, rows, sample_row, &job))
        status = vw_fail(err, VW_ECANCELLED, "cancelled");
    free(job.coefficients.owned);
    free(job.mask.owned);
    return status;
}

static vw_status run(vw_backend *backend, const vw_tile *tile, bool *needs_mask, vw_error *err)
{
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
    for (int64_t f = 0; f < box->size[VW_FRAME] && !status; f++)
        for (int64_t c = 0; c < info->components && !status; c++)
            status = run_layer(&backend->team, tile, input, box->start[VW_FRAME] + f, c, err);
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
