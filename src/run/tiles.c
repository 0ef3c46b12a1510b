#include "run/tiles.h"

#include "core/error.h"
#include "core/system.h"
#include "run/displacement_bounds.h"
#include "run/halve.h"
#include "run/memory_budget.h"
#include "run/patches.h"

#include <float.h>
#include <stdlib.h>

static vw_status run_tile(vw_run *run, const vw_tile *tile, vw_error *err);

/* ---- Counting the results that the output's type cannot hold --------------------------------- */

static bool saturates(double value, vw_type type, vw_rounding rounding)
{
    return !isnan(value) &&
           !vw_type_holds(type, vw_is_integer(type) ? vw_round(value, (int)rounding, 0) : value);
}

static vw_limits range_of_type(vw_type type)
{
    if (vw_is_integer(type))
        return (vw_limits){(double)vw_integer_min(type), (double)vw_integer_max(type)};
    const double most = type == VW_FLOAT16 ? 65504 : type == VW_FLOAT64 ? DBL_MAX : FLT_MAX;
    return (vw_limits){-most, most};
}

static bool may_saturate(const vw_plan *plan, vw_limits input)
{
    const vw_type type = plan->output.type;
    if (vw_operation_of(plan)->results == VW_RESULTS_OF_ANY_SIZE)
        return vw_is_integer(type) || type == VW_FLOAT16;
    return vw_operation_of(plan)->results == VW_RESULTS_LIKE_INPUT && type != plan->input.type &&
           input.least <= input.greatest &&
           (saturates(input.least, type, plan->rounding) ||
            saturates(input.greatest, type, plan->rounding));
}

/* Whether the run is asked to count, and its types leave something to find. */
static bool run_counts_saturated(const vw_run *run)
{
    return run->options.count_saturated && !run->output_on_gpu &&
           may_saturate(run->plan, range_of_type(run->plan->input.type));
}

typedef struct counting {
    vw_run *run;
    vw_type narrow;
    vw_reusable floats;
} counting;

static vw_status count_in(counting *self, const vw_tile *tile, const vw_box *box, vw_error *err)
{
    const vw_plan *plan = tile->plan;
    if (vw_box_bytes(box, &plan->output) > self->floats.bytes && vw_box_count(box) > 1) {
        vw_box halves[2];
        const vw_halving by_need = vw_halving_by_need(plan);
        vw_halve(&by_need, box, halves);
        VW_TRY(count_in(self, tile, &halves[0], err));
        return count_in(self, tile, &halves[1], err);
    }
    VW_TRY(vw_reserve(&self->floats, vw_box_bytes(box, &plan->output), err));
    vw_tile piece = vw_tile_crop(tile, box);
    piece.output = vw_block_packed(self->floats.data, box, &plan->output);
    VW_TRY(run_tile(self->run, &piece, err));
    const void *values = self->floats.data;
    for (int64_t i = vw_view_count(&piece.output.view) - 1; i >= 0; i--)
        self->run->report.saturated += saturates(
            plan->real == VW_FLOAT64 ? ((const double *)values)[i] : ((const float *)values)[i],
            self->narrow, plan->rounding);
    return VW_OK;
}

/* Makes a finished tile again in floats, a piece at a time, and adds its count to the report. */
static vw_status count_saturated(vw_run *run, const vw_tile *tile, vw_error *err)
{
    enum { LEAST_BYTES = 256 << 10, AMPLE_BYTES = 16 << 20 };
    vw_plan plan = *tile->plan;
    plan.output.type = plan.real;
    vw_missing_end_as_nan(&plan.missing, plan.real);
    vw_tile again = *tile;
    again.plan = &plan;

    counting self = {run, tile->plan->output.type, {0}};
    const int64_t bytes = vw_min(vw_box_bytes(&tile->output.box, &plan.output),
                                 vw_clamp(vw_memory_budget(run) / 4, LEAST_BYTES, AMPLE_BYTES));
    VW_TRY(vw_reserve(&self.floats, bytes, err));
    const int64_t held = bytes > LEAST_BYTES ? bytes : 0; /* the least is within VW_GRACE_BYTES */
    run->held_bytes += held;
    run->is_remaking = true;
    const vw_status status = count_in(&self, &again, &tile->output.box, err);
    run->is_remaking = false;
    run->held_bytes -= held;
    free(self.floats.data);
    return status;
}

/* ---- Tiles ----------------------------------------------------------------------------------- */

/* A sampler keeps all its frames as one, so its tiles are cut between points alone. */
static vw_box divisible_part(const vw_tile *tile)
{
    vw_box box = tile->output.box;
    box.size[VW_FRAME] = tile->sampler_state ? 1 : box.size[VW_FRAME];
    return box;
}

static bool is_divisible(const vw_tile *tile)
{
    const vw_box box = divisible_part(tile);
    return vw_box_count(&box) > 1;
}

/* The CPU first copies input that comes in several blocks into one. With few taps that copy takes
 * much of the time, unless it stays in the cache. */
static bool collects_too_much(const vw_run *run, const vw_tile *tile, const vw_footprint *needed)
{
    enum { BYTES_PER_THREAD = 2 << 20 };
    const vw_plan *plan = tile->plan;
    return tile->input.count > 1 && !run->choice.backend->has_driver && vw_plan_taps(plan) <= 8 &&
           !vw_plan_prefilters(plan) && !vw_plan_warp_count(plan) && !vw_tile_single_block(tile) &&
           needed->stage_bytes > (int64_t)BYTES_PER_THREAD * run->options.threads &&
           is_divisible(tile);
}

/* Frames share nothing, nor do a sampler's points, so more memory buys them no speed. On the CPU,
 * fresh memory even costs some. */
static bool gains_by_halving(const vw_tile *tile, const vw_footprint *needed)
{
    enum { BATCH_BYTES = 512 << 20, CPU_POINTS_BYTES = 8 << 20 };
    if (tile->sampler_state && !tile->sampler_state->gpu)
        return is_divisible(tile) && needed->stage_bytes > CPU_POINTS_BYTES;
    return (tile->sampler_state ? is_divisible(tile) : tile->output.box.size[VW_FRAME] > 1) &&
           needed->host_bytes + needed->device_bytes > BATCH_BYTES;
}

static vw_status run_halves(vw_run *run, const vw_tile *tile, vw_error *err)
{
    vw_box halves[2];
    const vw_box box = divisible_part(tile);
    const vw_halving by_need = vw_halving_by_need(tile->plan);
    vw_halve(&by_need, &box, halves);
    for (int i = 0; i < 2; i++) {
        if (tile->sampler_state)
            halves[i].size[VW_FRAME] = tile->output.box.size[VW_FRAME];
        const vw_tile half = vw_tile_crop(tile, &halves[i]);
        VW_TRY(run_tile(run, &half, err));
    }
    return VW_OK;
}

static vw_status recover(vw_run *run, const vw_tile *tile, const vw_error *cause, vw_error *err)
{
    if (cause->status == VW_ECANCELLED || !run->choice.may_fall_back)
        return vw_fail(err, cause->status, "%s", cause->message);
    VW_TRY(vw_run_fall_back(run, cause, err));
    return run_tile(run, tile, err);
}

/* Fails if even one voxel's tile would not fit, so that halving is in vain. */
static vw_status check_smallest(const vw_run *run, const vw_tile *tile, vw_error *err)
{
    vw_backend *backend = run->choice.backend;
    const vw_box divisible = divisible_part(tile);
    vw_box voxel = vw_neediest_voxel(tile->plan, &divisible);
    voxel.size[VW_FRAME] = tile->sampler_state ? tile->output.box.size[VW_FRAME] : 1;
    const vw_tile smallest = vw_tile_crop(tile, &voxel);
    vw_footprint needed = backend->methods->footprint(backend, &smallest);
    if (run->is_admitted && needed.host_bytes <= vw_memory_budget(run) + VW_GRACE_BYTES)
        needed.host_bytes = vw_memory_budget(run); /* which is negative if the grace is in use */
    return vw_check_fit(run, &needed, "the smallest tile", err);
}

static vw_status finish_tile(vw_run *run, const vw_tile *tile, vw_error *err)
{
    VW_TRY(vw_run_advance(run, run->in_hand, err));
    if (run->is_remaking)
        return VW_OK;
    run->report.tiles++;
    return run_counts_saturated(run) && !tile->need.nothing && may_saturate(tile->plan, tile->range)
               ? count_saturated(run, tile, err)
               : VW_OK;
}

static bool may_patch(const vw_run *run, const vw_tile *tile)
{
    return !run->is_remaking && !run_counts_saturated(run) && vw_may_have_patches(run, tile);
}

/* Sets `is_done` unless the tile has too many gaps. If it `is_begun`, only its patches are left. */
static vw_status run_patched(vw_run *run, const vw_tile *tile, bool is_begun, bool *is_done,
                             vw_error *err)
{
    vw_patches patches;
    VW_TRY(vw_find_patches(run, tile, &patches, err));
    *is_done = patches.pay;
    if (!patches.pay)
        return VW_OK;
    vw_tile plain = *tile;
    plain.gaps = VW_IGNORES_GAPS;
    vw_status status = is_begun ? finish_tile(run, tile, err) : run_tile(run, &plain, err);
    run->is_remaking = true;
    for (int i = 0; i < patches.count && status == VW_OK; i++) {
        const vw_tile patch = vw_tile_crop(tile, &patches.box[i]);
        status = run_tile(run, &patch, err);
    }
    run->is_remaking = false;
    return status;
}

static vw_status run_masked(vw_run *run, const vw_tile *tile, vw_outcome outcome, vw_error *err)
{
    vw_tile masked = *tile;
    masked.masked = true;
    masked.gaps = tile->gaps == VW_MAY_IGNORE_GAPS ? VW_MAY_IGNORE_GAPS : VW_HEEDS_GAPS;
    bool is_done = false;
    if (outcome == VW_WRONG_AT_GAPS && may_patch(run, &masked)) {
        VW_TRY(run_patched(run, &masked, true, &is_done, err));
        masked.gaps = VW_HEEDS_GAPS;
    }
    return is_done ? VW_OK : run_tile(run, &masked, err);
}

static vw_status run_tile(vw_run *run, const vw_tile *tile, vw_error *err)
{
    enum { SMALLEST_RETRY_BYTES = 16 << 20 };
    vw_backend *backend = run->choice.backend;
    const vw_box *box = &tile->output.box;
    if (vw_tile_has_separate_frames(tile))
        return run_halves(run, tile, err);
    const vw_footprint needed = backend->methods->footprint(backend, tile);
    vw_error cause;
    if (vw_check_fit(run, &needed, "", NULL) != VW_OK) {
        VW_TRY(vw_bound_warps(run->plan, run->options.threads, err)); /* so halves need less */
        if (check_smallest(run, tile, &cause) != VW_OK)
            return recover(run, tile, &cause, err);
        if (is_divisible(tile))
            return run_halves(run, tile, err);
    }
    if (gains_by_halving(tile, &needed) || collects_too_much(run, tile, &needed) ||
        (needed.too_long && is_divisible(tile)))
        return run_halves(run, tile, err);
    if (may_patch(run, tile)) {
        bool is_done;
        VW_TRY(run_patched(run, tile, false, &is_done, err));
        if (is_done)
            return VW_OK;
    }

    run->in_hand = run->is_remaking ? 0 : vw_box_count(box);
    vw_outcome outcome = VW_COMPLETE;
    const vw_status status = backend->methods->run(backend, tile, &needed, &outcome, &cause);
    if (status == VW_ENOMEM && needed.device_bytes > SMALLEST_RETRY_BYTES) {
        backend->device_limit = needed.device_bytes / 2; /* others are using the device */
        return run_tile(run, tile, err);
    }
    if (status != VW_OK)
        return recover(run, tile, &cause, err);
    return outcome == VW_COMPLETE ? finish_tile(run, tile, err)
                                  : run_masked(run, tile, outcome, err);
}

static bool truncates_fractions(const vw_plan *plan)
{
    return plan->rounding == VW_ROUND_TRUNCATE && vw_is_integer(plan->output.type) &&
           !(vw_plan_keeps_values(plan) && vw_is_integer(plan->input.type)) &&
           !vw_plan_sums_exactly(plan) && vw_operation_of(plan)->results != VW_RESULTS_ARE_CLASSES;
}

vw_status vw_run_whole_tile(vw_run *run, vw_input input, vw_tile *tile, vw_error *err)
{
    const vw_plan *plan = run->plan;
    const vw_box whole = vw_box_of_image(&plan->input);
    if (vw_run_lacks_range(run) && !vw_input_covers(plan, input, &whole))
        return vw_fail(err, VW_EINVAL, "to clip a part of the output, give the input's range");
    vw_limits range = run->range;
    if (!run->has_range && (plan->clips || truncates_fractions(plan) || run_counts_saturated(run)))
        VW_TRY(vw_run_find_range(run, input, &range, err));
    if (vw_plan_has_constant(plan) && vw_plan_constant_is_valid(plan))
        range = vw_limits_joined(range, (vw_limits){plan->constant, plan->constant});
    const double largest = fmax(fmax(-range.least, range.greatest), 0);
    *tile = (vw_tile){
        .plan = plan,
        .input = input,
        .aux_inputs = run->aux_inputs,
        .tolerance = vw_plan_sums_exactly(plan) ? 0 : fmin(largest * plan->error_bound / 10, 1),
        .range = range};
    return VW_OK;
}

vw_status vw_run_tiles(vw_run *run, const vw_tile *scanned, const vw_block *output, vw_error *err)
{
    vw_tile tile = *scanned;
    tile.output = *output;
    tile = vw_tile_crop(&tile, &output->box);
    const double start = vw_seconds();
    /* Threads that fault on the same fresh page each clear it. With two, that is rare. */
    if (!run->output_on_gpu && (run->options.threads > 2 || run->choice.backend->has_driver) &&
        vw_view_bytes(&output->view) <= vw_memory_size() / 2)
        vw_view_touch(&output->view, run->options.threads);
    const vw_status status = run_tile(run, &tile, err);
    run->report.work_seconds += vw_seconds() - start;
    return status;
}
