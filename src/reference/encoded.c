/* Votes on packed keys, and colours weighted by their alpha. Both are encoded in 64 bits. */
#include "core/error.h"
#include "core/system.h"
#include "math/alpha.h"
#include "math/pack.h"
#include "plan/plan.h"
#include "reference/layer.h"

#include <stdlib.h>

typedef struct encoding {
    const vw_tile *tile;
    const vw_block *input;
    int64_t frame;
    int channels;
    vw_block encoded, result; /* packed */
} encoding;

static void index_in(const vw_box *box, int64_t number, int64_t index[3])
{
    for (int a = 0; a < 3; number /= box->size[a++])
        index[a] = box->start[a] + number % box->size[a];
}

/* Reads the channels from component `first` on, and returns whether they are valid together. */
static bool read_colour(const encoding *job, const int64_t index[3], int64_t first, uint64_t *bits)
{
    const vw_plan *plan = job->tile->plan;
    bool valid = true, is_nodata = plan->missing.has_nodata;
    for (int c = 0; c < job->channels; c++) {
        vw_layer layer = vw_layer_of(plan, job->input, job->frame, first + c), mask;
        int64_t held[3];
        vw_layer_locate(&layer, index, held);
        bits[c] = vw_layer_bits(&layer, held);
        vw_layer_mark_missing(&layer, &mask, job->tile, job->frame, first + c);
        layer.missing = NULL;
        valid &= isfinite(vw_layer_value(&layer, index)) != 0;
        is_nodata &= vw_same_value(bits[c], plan->missing.nodata_bits, layer.type);
    }
    return !plan->missing.applies || (valid && !is_nodata);
}

static void encode(const encoding *job)
{
    const vw_plan *plan = job->tile->plan;
    const vw_type type = plan->input.type;
    uint64_t *to = job->encoded.view.base, bits[VW_MAX_CHANNELS] = {0};
    for (int64_t i = 0; i < vw_box_count(&job->encoded.box); i++) {
        int64_t index[3];
        index_in(&job->encoded.box, i, index);
        for (int64_t first = 0; first < plan->input.components; first += job->channels) {
            const bool valid = read_colour(job, index, first, bits);
            const double alpha = valid ? vw_decode(bits[job->channels - 1], type) : NAN;
            uint64_t packed = 0;
            for (int c = 0; c < job->channels; c++) {
                packed = VW_WITH_CHANNEL(packed, vw_key_of(bits[c], type), type);
                if (vw_plan_premultiplies(plan))
                    *to++ = vw_double_bits(c < job->channels - 1 ? alpha * vw_decode(bits[c], type)
                                                                 : alpha);
            }
            if (vw_plan_packs(plan))
                *to++ = valid ? packed : VW_MISSING_KEY(8);
        }
    }
}

static uint64_t unpacked(const encoding *job, const uint64_t *voxel, int64_t component)
{
    const vw_plan *plan = job->tile->plan;
    const vw_missing *missing = &plan->missing;
    const uint64_t packed = voxel[component / job->channels];
    if (packed == VW_MISSING_KEY(8))
        return vw_stored_value(job->tile, NAN);
    if (packed == VW_OUTSIDE_KEY(8))
        return vw_encode(plan->fill, plan->output.type, VW_ROUND_NEAREST, 0);
    return vw_recode_valid(
        vw_unpacked_bits(packed, (int)(component % job->channels), job->channels, plan->input.type),
        plan->input.type, plan->output.type, plan->rounding, job->tile->tolerance,
        missing->has_nodata && job->channels == 1, missing->result, false);
}

static uint64_t straight(const encoding *job, const uint64_t *voxel, int64_t component)
{
    vw_plan plan = *job->tile->plan;
    plan.missing.has_nodata = false; /* a colour's channels do not step aside from it */
    vw_tile tile = *job->tile;
    tile.plan = &plan;
    const double alpha = vw_double_from_bits(voxel[job->channels - 1]);
    return vw_stored_value(&tile, component == job->channels - 1 ? alpha
                                  : alpha < plan.least_alpha
                                      ? 0
                                      : vw_double_from_bits(voxel[component]) / alpha);
}

static void decode(const encoding *job)
{
    const vw_plan *plan = job->tile->plan;
    const vw_block *output = &job->tile->output;
    const uint64_t *voxel = job->result.view.base;
    for (int64_t i = 0; i < vw_box_count(&output->box); i++) {
        int64_t index[3];
        index_in(&output->box, i, index);
        const vw_place at =
            vw_plan_has_windows(plan) ? (vw_place){0} : vw_find_place(job->tile, index);
        char *to = vw_view_data(&output->view);
        for (int a = 0; a < 3; a++)
            to += (index[a] - output->box.start[a]) * output->view.stride[a];
        for (int64_t c = 0; c < plan->output.components; c++) {
            const uint64_t bits =
                at.lost || (at.outside && !plan->extrapolates)
                    ? vw_encode(plan->fill, plan->output.type, VW_ROUND_NEAREST, 0)
                : vw_plan_packs(plan) ? unpacked(job, voxel, c)
                                      : straight(job, voxel, c);
            memcpy(to + c * output->view.stride[VW_COMPONENT], &bits,
                   vw_type_size(plan->output.type));
        }
        voxel += job->result.view.size[VW_COMPONENT];
    }
}

/* Each component goes alone, since the constant is premultiplied like any other colour. */
static vw_status run_components(const vw_team *team, const encoding *job, vw_plan plan,
                                vw_error *err)
{
    const int64_t components = plan.input.components;
    const double constant = plan.constant;
    plan.input.components = plan.output.components = 1;
    for (int64_t c = 0; c < components; c++) {
        const bool is_weighted = vw_plan_premultiplies(job->tile->plan) && c < components - 1;
        plan.constant = is_weighted ? constant * constant : constant;
        vw_tile tile = *job->tile;
        vw_block input = job->encoded;
        tile.plan = &plan;
        tile.output = job->result;
        vw_view_narrow(&input.view, VW_COMPONENT, c, 1);
        vw_view_narrow(&tile.output.view, VW_COMPONENT, c, 1);
        VW_TRY(vw_run_layers(team, &tile, &input, err));
    }
    return VW_OK;
}

vw_status vw_run_encoded(const vw_team *team, const vw_tile *tile, const vw_block *input,
                         vw_error *err)
{
    const vw_plan plan =
        vw_plan_encoded_as(tile->plan, vw_plan_packs(tile->plan) ? VW_UINT64 : VW_FLOAT64);
    vw_box voxels = tile->need.voxels;
    voxels.start[VW_FRAME] = tile->output.box.start[VW_FRAME];
    voxels.size[VW_FRAME] = 1;
    const encoding job = {
        tile,
        input,
        voxels.start[VW_FRAME],
        (int)vw_plan_channels(tile->plan),
        vw_block_packed(vw_alloc(vw_box_bytes(&voxels, &plan.input)), &voxels, &plan.input),
        vw_block_packed(vw_alloc(vw_box_bytes(&tile->output.box, &plan.output)), &tile->output.box,
                        &plan.output)};
    vw_status status = VW_OK;
    if (job.encoded.view.base && job.result.view.base) {
        encode(&job);
        status = run_components(team, &job, plan, err);
    } else {
        status = vw_fail(err, VW_ENOMEM, "there is no memory for the reference's encoded copy");
    }
    if (status == VW_OK)
        decode(&job);
    free(job.encoded.view.base);
    free(job.result.view.base);
    return status;
}
