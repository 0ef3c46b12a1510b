#include "run/tiles.h"

#include "core/error.h"
#include "core/system.h"
#include "run/survey.h"

static void halve_along(const vw_box *box, int axis, vw_box halves[2])
{
    halves[0] = halves[1] = *box;
    halves[0].size[axis] = box->size[axis] / 2;
    halves[1].start[axis] += halves[0].size[axis];
    halves[1].size[axis] -= halves[0].size[axis];
}

void vw_halve(const vw_plan *plan, const vw_box *box, bool in_order, vw_box halves[2])
{
    int best = VW_FRAME;
    while (best > VW_X && box->size[best] == 1)
        best--;
    int64_t least = INT64_MAX;
    for (int a = best; a >= VW_X && best != VW_FRAME && !in_order; a--) {
        if (box->size[a] == 1)
            continue;
        halve_along(box, a, halves);
        const vw_need first = vw_plan_need(plan, &halves[0]);
        const vw_need second = vw_plan_need(plan, &halves[1]);
        const int64_t read = vw_box_count(&first.voxels) + vw_box_count(&second.voxels);
        /* Long rows are faster, so a later axis must do clearly better. */
        if (read < least - least / 16) {
            least = read;
            best = a;
        }
    }
    halve_along(box, best, halves);
}

vw_status vw_check_fit(const vw_run *run, const vw_tile *tile, const char *name,
                       vw_footprint *needed, vw_error *err)
{
    const vw_backend *backend = run->choice.backend;
    *needed = backend->methods->footprint(backend, tile);
    if (needed->host_bytes > run->options.max_memory - run->held_bytes)
        return vw_fail(err, VW_ENOMEM, "the cap on memory is %s, but %s needs at least %s",
                       vw_bytes_text((double)run->options.max_memory).text, name,
                       vw_bytes_text((double)(needed->host_bytes + run->held_bytes)).text);
    if (needed->device_bytes > backend->device_limit || needed->too_large)
        return vw_fail(err, VW_ENOMEM, "%s may use %s of memory, but %s needs at least %s",
                       backend->id, vw_bytes_text((double)backend->device_limit).text, name,
                       vw_bytes_text((double)needed->device_bytes).text);
    return VW_OK;
}

/* A sampler keeps all its frames as one, so its tiles are cut between points alone. */
static vw_box divisible_part(const vw_tile *tile)
{
    vw_box box = tile->output.box;
    box.size[VW_FRAME] = tile->kept ? 1 : box.size[VW_FRAME];
    return box;
}

static bool is_divisible(const vw_tile *tile)
{
    const vw_box box = divisible_part(tile);
    return vw_box_count(&box) > 1;
}

/* Frames share nothing, nor do a sampler's points, so more memory buys them no speed. On the CPU,
 * fresh memory even costs some. */
static bool gains_by_halving(const vw_tile *tile, const vw_footprint *needed)
{
    enum { BATCH_BYTES = 512 << 20, CPU_POINTS_BYTES = 8 << 20 };
    if (tile->kept && !tile->kept->gpu)
        return is_divisible(tile) && needed->stage_bytes > CPU_POINTS_BYTES;
    return (tile->kept ? is_divisible(tile) : tile->output.box.size[VW_FRAME] > 1) &&
           needed->host_bytes + needed->device_bytes > BATCH_BYTES;
}

static vw_status run_tile(vw_run *run, const vw_tile *tile, vw_error *err);

static vw_status run_halves(vw_run *run, const vw_tile *tile, vw_error *err)
{
    vw_box halves[2];
    const vw_box box = divisible_part(tile);
    vw_halve(run->plan, &box, false, halves);
    for (int i = 0; i < 2; i++) {
        if (tile->kept)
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

static vw_status run_tile(vw_run *run, const vw_tile *tile, vw_error *err)
{
    enum { SMALLEST_RETRY_BYTES = 16 << 20 };
    vw_backend *backend = run->choice.backend;
    const vw_box *box = &tile->output.box;
    if (vw_tile_has_separate_frames(tile))
        return run_halves(run, tile, err);
    vw_footprint needed;
    vw_error cause;
    if (vw_check_fit(run, tile, "the smallest tile", &needed, &cause) != VW_OK) {
        VW_TRY(vw_bound_warps(run->plan, run->options.threads, err)); /* or no half needs less */
        return is_divisible(tile) ? run_halves(run, tile, err) : recover(run, tile, &cause, err);
    }
    if (gains_by_halving(tile, &needed))
        return run_halves(run, tile, err);

    run->in_hand = vw_box_count(box);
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
    run->report.tiles++;
    run->voxels_done += run->in_hand;
    return vw_run_report_progress(run, 0) ? VW_OK : vw_fail(err, VW_ECANCELLED, "cancelled");
}

vw_status vw_run_tiles(vw_run *run, const vw_tile *surveyed, const vw_block *output, vw_error *err)
{
    vw_tile tile = *surveyed;
    tile.output = *output;
    tile = vw_tile_crop(&tile, &output->box);
    const double start = vw_seconds();
    const vw_status status = run_tile(run, &tile, err);
    run->report.work_seconds += vw_seconds() - start;
    return status;
}
