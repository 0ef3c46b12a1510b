/* The range of an image's values. */
#include "core/error.h"
#include "ops/ops.h"
#include "plan/aux_inputs.h"
#include "run/fetcher.h"
#include "run/memory_budget.h"
#include "run/run.h"

#include <stdlib.h>

static vw_status sweep(vw_run *run, vw_fetcher *fetcher, vw_error *err)
{
    enum { AMPLE_BYTES = 16 << 20 };
    const int64_t ample = vw_max(AMPLE_BYTES, 2 * vw_endpoint_chunk_bytes(&fetcher->source));
    const int64_t least = vw_least_for_sweep(run->plan) + 3 * (int64_t)VW_CACHE_LINE;
    if (fetcher->source.pass || vw_aux_is_streamed(run->plan, VW_AUX_MASK))
        VW_TRY(
            vw_reserve(&fetcher->memory, vw_max(vw_min(vw_memory_budget(run), ample), least), err));
    vw_run_expect_phases(run, 1);
    return vw_fetcher_find_range(fetcher, err);
}

vw_status vw_find_range(const vw_image *image, const vw_resample_options *missing,
                        const vw_run_options *options, double range[2], vw_error *err)
{
    vw_resample_options given, read;
    VW_TRY(vw_options_read(&given, sizeof given, missing, "vw_resample_options", err));
    if (!image || !range)
        return vw_fail(err, VW_EINVAL, "the image or the place for its range is NULL");
    const vw_resample_options gaps = {sizeof gaps, .has_nodata = given.has_nodata,
                                      .nodata = given.nodata, .mask = given.mask};
    vw_plan plan;
    VW_TRY(vw_describe_job(&plan, &image->info, &image->info.grid, 0, &gaps, &read, err));
    plan.real = read.precision == VW_DOUBLE ? VW_FLOAT64 : VW_FLOAT32;
    plan.misses_input = true; /* it makes no output, so no GPU is worth starting */

    vw_run run;
    vw_fetcher fetcher = {.run = &run};
    const vw_part whole = {vw_box_of_image(&plan.input), image->buffer};
    vw_request request = {.plan = &plan, .box = {.size = {1, 1, 1, 1}}, .reads_sources = true};
    if (image->buffer.memory == VW_MEMORY_SOURCE) {
        VW_TRY(vw_endpoint_of_source(image->buffer.data, &plan.input, &fetcher.source, err));
    } else {
        VW_TRY(vw_endpoint_of_image(&(vw_image){plan.input, image->buffer}, &fetcher.source, err));
        fetcher.source.info = &plan.input;
        VW_TRY(vw_check_part(&whole, &plan.input, "input", fetcher.blocks, err));
        VW_TRY(
            vw_find_holder(&request, &image->buffer, fetcher.blocks, &request.resident.input, err));
    }
    VW_TRY(vw_run_begin(&run, request, options, err));
    const vw_status status = sweep(&run, &fetcher, err);
    range[0] = run.range.least;
    range[1] = run.range.greatest;
    vw_run_end(&run);
    free(fetcher.memory.data);
    return status;
}
