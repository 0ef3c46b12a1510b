/* Running a plan from a source to a sink. The input of each of the schedule's tiles is read once,
 * and the tile is then made and written in slabs. */
#include "core/error.h"
#include "core/slices.h"
#include "run/regions.h"
#include "run/schedule.h"
#include "run/tiles.h"

#include <stdlib.h>

/* The tiles' share of the progress, where a sweep of the input or output has 1. */
enum { WEIGHT_OF_TILES = 3 };

typedef struct stream {
    vw_run run;
    vw_endpoints endpoints;
    vw_schedule schedule;
    vw_fetcher fetcher;
    vw_spool input_spool, output_spool;
    vw_reusable slab;
} stream;

static vw_slices slabs_of(const stream *self, const vw_box *box, const vw_endpoint *sink)
{
    return vw_slices_in_chunks(box, sink->chunk,
                               self->schedule.output_bytes / vw_bytes_per_voxel(sink->info));
}

static vw_status make_tile(void *context, const vw_box *box, const vw_working_set *working_set,
                           vw_error *err)
{
    stream *self = context;
    const vw_endpoint *sink = &self->schedule.sink;
    vw_tile scanned;
    VW_TRY(vw_fetcher_read(&self->fetcher, working_set, err));
    VW_TRY(vw_run_whole_tile(&self->run, self->fetcher.input, &scanned, err));
    const vw_slices slabs = slabs_of(self, box, sink);
    for (int64_t i = 0; i < slabs.count; i++) {
        const vw_box slab = vw_slice(&slabs, i);
        const vw_block block = vw_block_packed(self->slab.data, &slab, sink->info);
        VW_TRY(vw_run_tiles(&self->run, &scanned, &block, err));
        VW_TRY(vw_endpoint_transfer(sink, &block, &self->run.report.write_seconds, err));
    }
    return VW_OK;
}

static vw_status spool_slice(void *context, vw_input slice, vw_error *err)
{
    stream *self = context;
    const vw_endpoint spool = vw_spool_sink(&self->input_spool, &self->run.plan->input);
    return vw_endpoint_transfer(&spool, slice.blocks, &self->run.report.read_seconds, err);
}

static vw_status deliver_spooled_output(stream *self, vw_error *err)
{
    const vw_endpoint *sink = &self->endpoints.sink,
                      spool = vw_spool_source(&self->output_spool, sink->info);
    const vw_slices slabs = slabs_of(self, &self->schedule.box, sink);
    vw_run_begin_phase(&self->run, 1, vw_box_count(&self->schedule.box));
    for (int64_t i = 0; i < slabs.count; i++) {
        const vw_box slab = vw_slice(&slabs, i);
        const vw_block block = vw_block_packed(self->slab.data, &slab, sink->info);
        VW_TRY(vw_endpoint_transfer(&spool, &block, &self->run.report.write_seconds, err));
        VW_TRY(vw_endpoint_transfer(sink, &block, &self->run.report.write_seconds, err));
        VW_TRY(vw_run_advance(&self->run, vw_box_count(&slab), err));
    }
    return VW_OK;
}

/* Reserves everything at the start, so that no job runs for hours and then finds the disk full. */
static vw_status take_memory_and_disk(stream *self, vw_error *err)
{
    vw_run *run = &self->run;
    const vw_schedule *schedule = &self->schedule;
    if (schedule->spools_input)
        VW_TRY(vw_spool_open(&self->input_spool, &run->plan->input, &schedule->spooled_input,
                             run->options.threads, err));
    if (schedule->spools_output)
        VW_TRY(vw_spool_open(&self->output_spool, &run->plan->output, &schedule->box,
                             run->options.threads, err));
    run->report.scratch_bytes =
        schedule->spools_input * vw_box_bytes(&schedule->spooled_input, &run->plan->input) +
        schedule->spools_output * vw_box_bytes(&schedule->box, &run->plan->output);
    run->is_admitted = true;
    run->held_bytes += schedule->fetch_bytes + schedule->output_bytes;
    VW_TRY(vw_reserve(&self->fetcher.memory, schedule->fetch_bytes, err));
    return vw_reserve(&self->slab, schedule->output_bytes, err);
}

static vw_status follow_schedule(stream *self, vw_error *err)
{
    vw_run *run = &self->run;
    const vw_schedule *schedule = &self->schedule;
    vw_fetcher *fetcher = &self->fetcher;
    *fetcher = (vw_fetcher){.run = run, .source = self->endpoints.source};
    VW_TRY(take_memory_and_disk(self, err));
    vw_run_expect_phases(run, schedule->spools_input + schedule->sweeps_for_range +
                                  WEIGHT_OF_TILES + schedule->spools_output);
    if (schedule->spools_input)
        VW_TRY(vw_fetcher_sweep(fetcher, &schedule->spooled_input, false, spool_slice, self, err));
    fetcher->source = schedule->source;
    if (schedule->sweeps_for_range)
        VW_TRY(vw_fetcher_find_range(fetcher, err));
    vw_run_begin_phase(run, WEIGHT_OF_TILES, vw_box_count(&schedule->box));
    VW_TRY(vw_schedule_walk(schedule, make_tile, self, err));
    vw_spool_close(&self->input_spool);
    return schedule->spools_output ? deliver_spooled_output(self, err) : VW_OK;
}

/* Clears `is_admitted` if the cap is too low for regions. The refusal is then left to the plan as
 * it is, since the cap that it names must do whatever the regions turn out to be. */
static vw_status run_by_regions(stream *self, const vw_box *box, bool *is_admitted, vw_error *err)
{
    vw_run *run = &self->run;
    const vw_plan *given = run->plan;
    vw_plan bounded;
    vw_status status = vw_find_regions(run, box, vw_plan_stream, &bounded, err);
    *is_admitted = status != VW_ENOMEM;
    VW_TRY(status);
    run->plan = &bounded;
    status = vw_schedule_choose(run, &self->endpoints, box, &self->schedule, err);
    *is_admitted = status != VW_ENOMEM;
    if (status == VW_OK)
        status = follow_schedule(self, err);
    run->plan = given;
    vw_release_regions(run, &bounded);
    return status;
}

static vw_status run_box(stream *self, const vw_box *box, vw_error *err)
{
    if (vw_regions_pay(&self->run, &self->endpoints.spooled_source, box)) {
        bool is_admitted;
        const vw_status status = run_by_regions(self, box, &is_admitted, err);
        if (is_admitted)
            return status;
    }
    VW_TRY(vw_schedule_choose(&self->run, &self->endpoints, box, &self->schedule, err));
    return follow_schedule(self, err);
}

vw_status vw_plan_stream(const vw_plan *plan, const vw_source *source, const vw_sink *sink,
                         const vw_run_options *run, vw_error *err)
{
    if (!plan)
        return vw_fail(err, VW_EINVAL, "vw_plan_stream needs a plan, a source and a sink");
    stream self = {0};
    vw_request request = {.plan = plan, .reads_sources = true};
    const vw_image nothing = {.info = plan->input};
    VW_TRY(vw_plan_has_input(plan)
               ? vw_endpoint_of_source(source, &plan->input, &self.endpoints.source, err)
               : vw_endpoint_of_image(&nothing, &self.endpoints.source, err));
    VW_TRY(vw_endpoint_of_sink(sink, &plan->output, &self.endpoints.sink, &request.box, err));
    self.endpoints.spooled_source = vw_spool_source(&self.input_spool, &plan->input);
    self.endpoints.spooled_sink = vw_spool_sink(&self.output_spool, &plan->output);
    VW_TRY(vw_run_begin(&self.run, request, run, err));
    if (self.run.options.whole_process) /* a decoder holds a chunk, both packed and unpacked */
        self.run.held_bytes += 2 * vw_endpoint_chunk_bytes(&self.endpoints.source);
    const vw_status status = run_box(&self, &request.box, err);
    vw_run_end(&self.run);
    vw_spool_close(&self.input_spool);
    vw_spool_close(&self.output_spool);
    free(self.fetcher.memory.data);
    free(self.slab.data);
    return status;
}
