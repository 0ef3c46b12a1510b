#include "run/tiles.h"

#include "core/error.h"
#include "core/system.h"
#include "run/displacement_bounds.h"
#include "run/halve.h"
#include "run/memory_budget.h"
#include "run/saturation.h"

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

/* The CPU first collects input that comes in several blocks. With few taps that takes much of the
 * time, unless it stays in the cache. */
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

static vw_status run_tile(vw_run *run, const vw_tile *tile, vw_error *err);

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

/* Fails if halving is in vain. */
static vw_status check_smallest(const vw_run *run, const vw_tile *tile, vw_error *err)
{
    const vw_backend *backend = run->choice.backend;
    const vw_box divisible = divisible_part(tile);
    vw_box voxel = vw_neediest_voxel(tile->plan, &divisible);
    voxel.size[VW_FRAME] = tile->sampler_state ? tile->output.box.size[VW_FRAME] : 1;
    const vw_tile smallest = vw_tile_crop(tile, &voxel);
    vw_footprint needed = backend->methods->footprint(backend, &smallest);
    if (run->is_admitted && needed.host_bytes <= vw_memory_budget(run) + VW_GRACE_BYTES)
        needed.host_bytes = vw_memory_budget(run); /* which is negative if the grace is in use */
    return vw_check_fit(run, &needed, "the smallest tile", err);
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
        VW_TRY(vw_bound_warps(run->plan, run->options.threads, err)); /* or no half needs less */
        if (check_smallest(run, tile, &cause) != VW_OK)
            return recover(run, tile, &cause, err);
        if (is_divisible(tile))
            return run_halves(run, tile, err);
    }
    if (gains_by_halving(tile, &needed) || collects_too_much(run, tile, &needed))
        return run_halves(run, tile, err);

    run->in_hand = run->is_counting ? 0 : vw_box_count(box);
    bool needs_mask = false;
    const vw_status status = backend->methods->run(backend, tile, &needed, &needs_mask, &cause);
    if (status == VW_ENOMEM && needed.device_bytes > SMALLEST_RETRY_BYTES) {
        backend->device_limit = needed.device_bytes / 2; /* others are using the device */
        return run_tile(run, tile, err);
    }
    if (status != VW_OK)
        return recover(run, tile, &cause, err);
    if (needs_mask) {
        vw_tile masked = *tile;
        masked.masked = true;
        return run_tile(run, &masked, err);
    }
    VW_TRY(vw_run_advance(run, run->in_hand, err));
    if (run->is_counting)
        return VW_OK;
    run->report.tiles++;
    return vw_run_counts_saturated(run) && vw_tile_may_saturate(tile)
               ? vw_count_saturated(run, tile, run_tile, err)
               : VW_OK;
}

vw_status vw_run_tiles(vw_run *run, const vw_tile *scanned, const vw_block *output, vw_error *err)
{
    vw_tile tile = *scanned;
    tile.output = *output;
    tile = vw_tile_crop(&tile, &output->box);
    const double start = vw_seconds();
    /* Threads that meet the same fresh page would each clear it. Two seldom do. */
    if (!run->output_on_gpu && (run->options.threads > 2 || run->choice.backend->has_driver) &&
        vw_view_bytes(&output->view) <= vw_memory_size() / 2)
        vw_view_touch(&output->view, run->options.threads);
    const vw_status status = run_tile(run, &tile, err);
    run->report.work_seconds += vw_seconds() - start;
    return status;
}
