/* Running a plan from a source to a sink. The input of each of the route's tiles is read once, and
 * the tile is then made and written in slabs. */
#include "core/error.h"
#include "core/slices.h"
#include "run/route.h"
#include "run/survey.h"
#include "run/tiles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How long the tiles take, beside a sweep of the input or of the output. */
enum { WEIGHT_OF_TILES = 3 };

typedef struct stream {
    vw_run run;
    vw_ends ends;
    vw_route route;
    vw_supply supply;
    vw_spool input_spool, output_spool;
    vw_reusable slab;
} stream;

static vw_slices slabs_of(const stream *self, const vw_box *box, const vw_end *sink)
{
    return vw_slices_in_chunks(box, sink->chunk,
                               self->route.output_bytes / vw_bytes_per_voxel(sink->info));
}

static vw_status make_tile(void *context, const vw_box *box, const vw_order *order, vw_error *err)
{
    stream *self = context;
    const vw_end *sink = &self->route.sink;
    vw_tile surveyed;
    VW_TRY(vw_supply_fetch(&self->supply, order, err));
    VW_TRY(vw_run_survey(&self->run, self->supply.input, &surveyed, err));
    const vw_slices slabs = slabs_of(self, box, sink);
    for (int64_t i = 0; i < slabs.count; i++) {
        const vw_box slab = vw_slice(&slabs, i);
        const vw_block block = vw_block_packed(self->slab.data, &slab, sink->info);
        VW_TRY(vw_run_tiles(&self->run, &surveyed, &block, err));
        VW_TRY(vw_end_pass(sink, &block, &self->run.report.write_seconds, err));
    }
    return VW_OK;
}

static vw_status spool_slice(void *context, vw_input slice, vw_error *err)
{
    stream *self = context;
    const vw_end spool = vw_spool_sink(&self->input_spool, &self->run.plan->input);
    return vw_end_pass(&spool, slice.blocks, &self->run.report.read_seconds, err);
}

static vw_status deliver_spooled_output(stream *self, vw_error *err)
{
    const vw_end *sink = &self->ends.sink, spool = vw_spool_source(&self->output_spool, sink->info);
    const vw_slices slabs = slabs_of(self, &self->route.box, sink);
    vw_run_begin_phase(&self->run, 1, vw_box_count(&self->route.box));
    for (int64_t i = 0; i < slabs.count; i++) {
        const vw_box slab = vw_slice(&slabs, i);
        const vw_block block = vw_block_packed(self->slab.data, &slab, sink->info);
        VW_TRY(vw_end_pass(&spool, &block, &self->run.report.write_seconds, err));
        VW_TRY(vw_end_pass(sink, &block, &self->run.report.write_seconds, err));
        VW_TRY(vw_run_advance(&self->run, vw_box_count(&slab), err));
    }
    return VW_OK;
}

/* All of it comes first, so that no job runs for hours and then finds the disk too small. */
static vw_status take_memory_and_disk(stream *self, vw_error *err)
{
    vw_run *run = &self->run;
    const vw_route *route = &self->route;
    if (route->spools_input)
        VW_TRY(vw_spool_open(&self->input_spool, &run->plan->input, &route->spooled_input,
                             run->options.threads, err));
    if (route->spools_output)
        VW_TRY(vw_spool_open(&self->output_spool, &run->plan->output, &route->box,
                             run->options.threads, err));
    run->report.scratch_bytes =
        route->spools_input * vw_box_bytes(&route->spooled_input, &run->plan->input) +
        route->spools_output * vw_box_bytes(&route->box, &run->plan->output);
    run->is_admitted = true;
    run->held_bytes += route->supply_bytes + route->output_bytes;
    VW_TRY(vw_reserve(&self->supply.memory, route->supply_bytes, err));
    return vw_reserve(&self->slab, route->output_bytes, err);
}

static vw_status follow_route(stream *self, vw_error *err)
{
    vw_run *run = &self->run;
    const vw_route *route = &self->route;
    vw_supply *supply = &self->supply;
    *supply = (vw_supply){.run = run, .source = self->ends.source};
    VW_TRY(take_memory_and_disk(self, err));
    vw_run_expect_phases(run, route->spools_input + route->sweeps_for_range + WEIGHT_OF_TILES +
                                  route->spools_output);
    if (route->spools_input)
        VW_TRY(vw_supply_sweep(supply, &route->spooled_input, false, spool_slice, self, err));
    supply->source = route->source;
    if (route->sweeps_for_range)
        VW_TRY(vw_supply_find_range(supply, err));
    vw_run_begin_phase(run, WEIGHT_OF_TILES, vw_box_count(&route->box));
    VW_TRY(vw_route_walk(route, make_tile, self, err));
    vw_spool_close(&self->input_spool);
    return route->spools_output ? deliver_spooled_output(self, err) : VW_OK;
}

vw_status vw_plan_stream(const vw_plan *plan, const vw_source *source, const vw_sink *sink,
                         const vw_run_options *run, vw_error *err)
{
    if (!plan)
        return vw_fail(err, VW_EINVAL, "vw_plan_stream needs a plan, a source and a sink");
    stream self = {0};
    vw_request request = {.plan = plan, .reads_sources = true};
    VW_TRY(vw_end_of_source(source, &plan->input, &self.ends.source, err));
    VW_TRY(vw_end_of_sink(sink, &plan->output, &self.ends.sink, &request.box, err));
    self.ends.spooled_source = vw_spool_source(&self.input_spool, &plan->input);
    self.ends.spooled_sink = vw_spool_sink(&self.output_spool, &plan->output);
    VW_TRY(vw_run_begin(&self.run, request, run, err));
    if (self.run.options.whole_process) /* a decoder holds a chunk, both packed and unpacked */
        self.run.held_bytes += 2 * vw_end_chunk_bytes(&self.ends.source);
    vw_status status = vw_route_choose(&self.run, &self.ends, &request.box, &self.route, err);
    if (status == VW_OK)
        status = follow_route(&self, err);
    vw_run_end(&self.run);
    vw_spool_close(&self.input_spool);
    vw_spool_close(&self.output_spool);
    free(self.supply.memory.data);
    free(self.slab.data);
    return status;
}
