#include "run/memory_budget.h"

#include "core/error.h"
#include "core/system.h"

#include <inttypes.h>
#include <stdio.h>

/* What a process has yet to touch when a run begins: code, stacks and the buffers of files, and on
 * a GPU the compiler. A driver's own memory is resident by then. */
enum { UNTOUCHED_BYTES = 8 << 20, COMPILER_BYTES = 256 << 20, DRIVER_BYTES = 256 << 20 };

/* A sixteenth of the cap is left for the allocator's waste and for compression on many threads. */
enum { SLACK_DIVISOR = 16 };

int64_t vw_bytes_beside_run(const vw_run_options *options, const vw_backend *backend)
{
    if (!options->whole_process)
        return options->reserved_memory;
    return options->reserved_memory + vw_resident_bytes() + UNTOUCHED_BYTES +
           (backend->has_driver ? COMPILER_BYTES : 0);
}

bool vw_has_room_for_gpu(const vw_run_options *options)
{
    return !options->whole_process || vw_resident_bytes() + DRIVER_BYTES + COMPILER_BYTES <=
                                          (options->max_memory - options->reserved_memory) / 2;
}

int64_t vw_memory_budget(const vw_run *run)
{
    const int64_t cap = run->options.max_memory;
    return cap - (run->options.whole_process ? cap / SLACK_DIVISOR : 0) - run->held_bytes;
}

vw_footprint vw_worst_footprint(const vw_run *run, const vw_plan *plan, const vw_box *box)
{
    const vw_image_info points = vw_plan_points(plan);
    const vw_box voxels = vw_box_of_one_frame(box);
    vw_tile tile = {.plan = plan,
                    .aux_inputs = run->aux_inputs,
                    .points = vw_block_packed(NULL, &voxels, &points),
                    .output = vw_block_packed(NULL, box, &plan->output)};
    tile = vw_tile_crop(&tile, box);
    vw_block blocks[VW_MAX_BOXES];
    tile.input = (vw_input){blocks, vw_lay_out_input(plan, &tile.need.voxels, NULL, blocks)};
    tile.masked = vw_tile_may_need_mask(&tile);
    return run->choice.backend->methods->footprint(run->choice.backend, &tile);
}

/* A size in the form that --max-memory takes, rounded up. */
static vw_short_text cap_text(int64_t bytes)
{
    const bool is_large = bytes > 4 << 20;
    vw_short_text cap;
    snprintf(cap.text, sizeof cap.text, "%" PRId64 "%c",
             vw_ceil_div(bytes, is_large ? 1 << 20 : 1 << 10), is_large ? 'M' : 'K');
    return cap;
}

static vw_short_text cap_for(const vw_run *run, int64_t bytes)
{
    enum { VARIATION_BYTES = 1 << 20 }; /* of what is resident, from one process to the next */
    int64_t least = run->held_bytes + bytes;
    if (run->options.whole_process)
        least += least / (SLACK_DIVISOR - 1) + VARIATION_BYTES;
    return cap_text(least);
}

void vw_describe_low_cap(const vw_run *run, const char *name, int64_t bytes, int64_t ample_bytes,
                         vw_error *err)
{
    if (!err)
        return;
    const bool advises = ample_bytes > 2 * bytes;
    vw_error_set(err, VW_ENOMEM, "the cap on memory is %s, but %s needs a cap of at least %s%s%s",
                 vw_bytes_text((double)run->options.max_memory).text, name,
                 cap_for(run, bytes).text, advises ? "; for speed, allow " : "",
                 advises ? cap_for(run, ample_bytes).text : "");
}

vw_status vw_check_fit(const vw_run *run, const vw_footprint *needed, const char *name,
                       vw_error *err)
{
    const vw_backend *backend = run->choice.backend;
    const int64_t limit = needed->device_room ? vw_min(needed->device_room, backend->device_limit)
                                              : backend->device_limit;
    if (needed->host_bytes > vw_memory_budget(run))
        return vw_fail_for_cap(run, name, needed->host_bytes, err);
    if (needed->too_large && needed->device_bytes <= limit)
        return vw_fail(err, VW_ENOMEM, "%s is too large for one launch or texture of %s", name,
                       backend->id);
    if (needed->device_bytes > limit)
        return vw_fail(err, VW_ENOMEM, "%s may use %s of memory, but %s needs at least %s",
                       backend->id, vw_bytes_text((double)limit).text, name,
                       cap_text(needed->device_bytes).text);
    return VW_OK;
}
