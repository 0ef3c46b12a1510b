#include "run/route.h"

#include "core/error.h"
#include "core/slices.h"
#include "run/halve.h"
#include "run/room.h"
#include "run/survey.h"

/* Costs are in bytes of plain reading. Each run of bytes takes a call, and a page from the disk.
 * The others are factors. */
enum { RUN_COST = 4096, WRITING_COST = 3, PREPARING_COST = 4, CODEC_COST = 8, SPOOL_COST = 12 };

/* Frames, and planes that need few others, go through together, up to this much. */
enum { BATCH_BYTES = 16 << 20, LEAST_SLIDING_PLANES = 16 };

/* A sliding tile may take this many times the planes that one voxel needs. With fewer it would
 * repeat too much of the prefilter, and with more it would wait for the decoder. */
enum { SLIDING_DEPTHS = 3 };

/* Thicker slabs repeat less of the prefilter, whose halo an oblique job widens. */
enum { ALIGNED_SLAB_BYTES = 128 << 20, OBLIQUE_SLAB_BYTES = 512 << 20 };

static bool has_chunks(const vw_end *end)
{
    return end->chunk[VW_X] * end->chunk[VW_Y] * end->chunk[VW_Z] > 1;
}

static double cost_of_passing(const vw_end *end, const vw_box *box)
{
    if (vw_box_count(box) == 0)
        return 0;
    if (has_chunks(end)) {
        const vw_box chunks = vw_chunks_of(box, end->chunk);
        return CODEC_COST * (double)vw_box_count(&chunks) * (double)vw_end_chunk_bytes(end);
    }
    int64_t run = box->size[VW_X];
    for (int a = VW_Y; a < VW_BOX_AXES && box->size[a - 1] == end->info->grid.size[a - 1]; a++)
        run *= box->size[a];
    const int64_t runs = end->sequential ? 1 : vw_box_count(box) / run;
    return (double)vw_box_bytes(box, end->info) + (double)runs * RUN_COST;
}

/* Whether the device makes a copy of a tile's input before it samples that. */
static bool prepares_input(const vw_plan *plan)
{
    return vw_plan_prefilters(plan) || plan->missing.applies;
}

static double cost_of_order(const vw_route *route, const vw_box *output, const vw_order *order)
{
    const double input = (double)vw_box_bytes(&order->input, &route->plan->input);
    return cost_of_passing(&route->source, &order->input) + ((double)order->bytes - input) +
           (prepares_input(route->plan) ? PREPARING_COST * input : 0) +
           WRITING_COST * cost_of_passing(&route->sink, output);
}

static double cost_of_tile(const void *context, const vw_box *output)
{
    const vw_route *route = context;
    const vw_order order = vw_order_for(route->plan, &route->source, output);
    return cost_of_order(route, output, &order);
}

/* Blocks share no voxels, so shrinking gains nothing from holding more than a batch of rows. */
static bool shrinks_in_batches(const vw_route *route, const vw_box *box)
{
    const int64_t rows = route->source.sequential && route->plan->input.grid.size[VW_Z] > 1
                             ? box->size[VW_Z]
                             : box->size[VW_Z] * box->size[VW_Y];
    return vw_operation_of(route->plan)->reads_disjoint && rows > 1 &&
           !has_chunks(&route->source) && !has_chunks(&route->sink);
}

/* The sizes worth trying for a cell: those that cut the axis evenly, in whole chunks of the sink,
 * and then parts of a chunk. Returns the one after `size`, or 0. */
static int64_t next_smaller(const vw_route *route, int axis, int64_t size)
{
    const int64_t chunk = route->sink.chunk[axis];
    if (size <= chunk)
        return size > 1 ? vw_ceil_div(size, 2) : 0;
    const int64_t chunks = vw_ceil_div(route->box.size[axis], chunk),
                  each = vw_ceil_div(size, chunk);
    const int64_t cells = vw_ceil_div(chunks, vw_min(each - 1, each - each / 8));
    return vw_ceil_div(chunks, cells) * chunk;
}

/* The cell of that size in which a voxel lies, moved back if it would be cut short. */
static vw_box cell_around(const vw_route *route, const vw_box *voxel, const int64_t size[3])
{
    vw_box cell = *voxel;
    for (int a = 0; a < 3; a++) {
        const int64_t first = route->box.start[a], length = route->box.size[a];
        const int64_t chunk = route->sink.chunk[a];
        cell.size[a] = vw_min(size[a], length);
        const int64_t start =
            vw_clamp(voxel->start[a] - size[a] / 2, first, first + length - cell.size[a]);
        cell.start[a] = vw_max(start / chunk * chunk, first);
    }
    return cell;
}

/* For each voxel, at the worse of two places. It is infinite if such a cell does not fit. */
static double cost_of_cell(const vw_route *route, const vw_box places[2], const int64_t size[3])
{
    double worst = 0;
    for (int i = 0; i < 2; i++) {
        const vw_box cell = cell_around(route, &places[i], size);
        const vw_order order = vw_order_for(route->plan, &route->source, &cell);
        if (order.bytes > route->tile_limit)
            return INFINITY;
        worst = fmax(worst, cost_of_order(route, &cell, &order) / (double)vw_box_count(&cell));
    }
    return worst;
}

/* Halving alone would be short-sighted. It would never cut rows, say, and so end with thin tiles
 * that need far more input than they give output. */
static void choose_cell(vw_route *route, const vw_box *neediest)
{
    const int64_t *whole = route->box.size;
    vw_box places[2] = {*neediest, *neediest};
    for (int a = 0; a < 3; a++) {
        places[1].start[a] = route->box.start[a] + whole[a] / 2;
        route->cell[a] = route->sink.chunk[a];
    }
    if (route->sink.sequential || cost_of_cell(route, places, whole) < INFINITY)
        return;
    double least = INFINITY;
    int64_t size[3] = {0};
    for (size[VW_X] = whole[VW_X]; size[VW_X]; size[VW_X] = next_smaller(route, VW_X, size[VW_X])) {
        for (size[VW_Y] = whole[VW_Y]; size[VW_Y];
             size[VW_Y] = next_smaller(route, VW_Y, size[VW_Y])) {
            double cost = INFINITY;
            for (int64_t z = whole[VW_Z]; z && cost == INFINITY; z = next_smaller(route, VW_Z, z)) {
                size[VW_Z] = z;
                cost = cost_of_cell(route, places, size);
            }
            if (cost < least) {
                least = cost;
                for (int a = 0; a < 3; a++) /* cells count from the image's start, not the box's */
                    route->cell[a] =
                        size[a] < whole[a] ? size[a] : route->plan->output.grid.size[a];
            }
            if (cost < INFINITY && size[VW_Z] == whole[VW_Z])
                break;
        }
    }
}

static int64_t start_in_source(const vw_route *route, const vw_box *output)
{
    const vw_box whole = vw_box_of_image(&route->plan->input);
    const vw_order order = vw_order_for(route->plan, &route->source, output);
    return vw_voxels_before(&order.input, &whole);
}

static vw_status walk(const vw_route *route, const vw_box *box, vw_tile_fn visit, void *context,
                      vw_error *err)
{
    const vw_order order = vw_order_for(route->plan, &route->source, box);
    const bool slides = route->sliding_planes && order.input.size[VW_Z] > route->sliding_planes &&
                        box->size[VW_Z] > 1;
    const bool batched = order.bytes > BATCH_BYTES &&
                         (box->size[VW_FRAME] > 1 || shrinks_in_batches(route, box) || slides);
    if (vw_box_count(box) == 1 || (order.bytes <= route->tile_limit && !batched))
        return visit(context, box, &order, err);
    const vw_box cells = vw_chunks_of(box, route->cell);
    const vw_halving how = {cost_of_tile, route,
                            vw_box_count(&cells) > 1 ? route->cell : route->sink.chunk,
                            route->sink.sequential || batched};
    vw_box halves[2];
    vw_halve(&how, box, halves);
    const int first = route->source.sequential && !route->sink.sequential &&
                      start_in_source(route, &halves[1]) < start_in_source(route, &halves[0]);
    VW_TRY(walk(route, &halves[first], visit, context, err));
    return walk(route, &halves[!first], visit, context, err);
}

vw_status vw_route_walk(const vw_route *route, vw_tile_fn visit, void *context, vw_error *err)
{
    return walk(route, &route->box, visit, context, err);
}

/* A walk that only counts. VW_ENOMEM ends it early, where the route cannot win. */
typedef struct rehearsal {
    vw_run *run;
    vw_route route;
    int64_t most_bytes, first_held, end_held;
    double cost, cost_to_beat;
    bool holds_all_input;
} rehearsal;

static vw_status rehearse_tile(void *context, const vw_box *output, const vw_order *order,
                               vw_error *err)
{
    rehearsal *self = context;
    vw_route *route = &self->route;
    const vw_box whole = vw_box_of_image(&route->plan->input);
    const int64_t count = vw_box_count(&order->input);
    int64_t bytes = order->bytes;
    if (route->source.sequential) {
        const int64_t first = count ? vw_voxels_before(&order->input, &whole) : self->first_held;
        if (first < self->first_held)
            return VW_ENOMEM;
        /* What an earlier tile has read beyond this one must stay too. */
        bytes +=
            vw_max(self->end_held - (first + count), 0) * vw_bytes_per_voxel(&route->plan->input);
        self->first_held = first;
        self->end_held = vw_max(self->end_held, first + count);
    }
    self->holds_all_input &= count == vw_box_count(&whole);
    route->supply_bytes = vw_max(route->supply_bytes, vw_round_up(bytes, VW_CACHE_LINE));
    self->cost += cost_of_order(route, output, order);
    if (route->supply_bytes > self->most_bytes || self->cost >= self->cost_to_beat)
        return VW_ENOMEM;
    return vw_run_advance(self->run, 0, err);
}

/* All that the tiles may read, as one box that does not wrap. */
static vw_box input_to_spool(const vw_run *run, const vw_end *source, const vw_box *output)
{
    const vw_box whole = vw_box_of_image(&run->plan->input);
    const vw_box box = vw_order_for(run->plan, source, output).input;
    return vw_run_lacks_range(run) || !vw_box_contains(&whole, &box) ? whole : box;
}

static vw_status rehearse(rehearsal *self, const vw_ends *ends, const vw_box *neediest,
                          vw_error *err)
{
    vw_route *route = &self->route;
    route->source = route->spools_input ? ends->spooled_source : ends->source;
    route->sink = route->spools_output ? ends->spooled_sink : ends->sink;
    if (route->spools_input) {
        route->spooled_input = input_to_spool(self->run, &ends->source, &route->box);
        self->cost += cost_of_passing(&ends->source, &route->spooled_input) +
                      SPOOL_COST * (double)vw_box_bytes(&route->spooled_input, ends->source.info);
    }
    if (route->spools_output)
        self->cost += WRITING_COST * cost_of_passing(&ends->sink, &route->box) +
                      SPOOL_COST * (double)vw_box_bytes(&route->box, ends->sink.info);
    choose_cell(route, neediest);
    VW_TRY(vw_route_walk(route, rehearse_tile, self, err));
    route->sweeps_for_range = vw_run_lacks_range(self->run) && !self->holds_all_input;
    const bool is_stuck = route->source.sequential && !route->source.rewinds;
    return route->sweeps_for_range && is_stuck ? VW_ENOMEM : VW_OK;
}

/* What the supply leaves goes to the slabs, and most of it to the device's own stages. */
static void share_out(vw_route *route, const vw_ends *ends, int64_t spare)
{
    const vw_plan *plan = route->plan;
    const vw_box frame = vw_box_of_one_frame(&route->box);
    const int64_t voxel = vw_bytes_per_voxel(&plan->output),
                  chunk = vw_end_chunk_bytes(&ends->sink);
    const int64_t slab = route->sliding_planes && !vw_plan_prefilters(plan) ? BATCH_BYTES
                         : plan->aligned                                    ? ALIGNED_SLAB_BYTES
                                                                            : OBLIQUE_SLAB_BYTES;
    const int64_t useful = vw_min(slab, vw_max(vw_box_bytes(&frame, &plan->output), BATCH_BYTES));
    route->output_bytes = vw_max(vw_min(useful, spare / 3), chunk <= spare / 4 * 3 ? chunk : voxel);
    route->output_bytes = vw_min(route->output_bytes, vw_box_bytes(&route->box, &plan->output));
    /* A sweep goes faster in larger slices than small tiles would give it. */
    if (route->spools_input || route->sweeps_for_range)
        route->supply_bytes = vw_max(route->supply_bytes, vw_min(route->tile_limit, BATCH_BYTES));
}

/* Whether the output's planes follow the input's as those are decoded, so that holding more of
 * either gains nothing. Other sources may hold their axes, or their components, in any order. */
static bool planes_follow(const vw_run *run, const vw_ends *ends)
{
    const vw_plan *plan = run->plan;
    const int64_t boundary = plan->axis[VW_Z].whole.boundary;
    const bool stays_in_order = plan->aligned &&
                                plan->positions.input_from_output.matrix[VW_Z][VW_Z] > 0 &&
                                (plan->axis[VW_Z].follows_itk || boundary == VW_CLAMP);
    return stays_in_order && ends->source.sequential && plan->input.components == 1 &&
           !vw_run_lacks_range(run) && !has_chunks(&ends->sink);
}

vw_status vw_route_choose(vw_run *run, const vw_ends *ends, const vw_box *box, vw_route *route,
                          vw_error *err)
{
    const vw_plan *plan = run->plan;
    const vw_box voxel = vw_neediest_voxel(plan, box);
    const vw_order least = vw_order_for(plan, &ends->spooled_source, &voxel);
    const int64_t beside_supply =
        vw_bytes_per_voxel(&plan->output) + vw_worst_footprint(run, plan, &voxel).host_bytes;
    const int64_t most_bytes = vw_run_room(run) - beside_supply;
    const int64_t least_bytes = vw_max(least.bytes, vw_least_for_sweep(plan));
    if (least_bytes > most_bytes)
        return vw_fail_for_cap(run, "the smallest tile", least_bytes + beside_supply, err);

    const bool is_light = !plan->missing.applies && !vw_operation_of(plan)->is_filter &&
                          !plan->wide && !run->choice.backend->has_driver;
    const bool is_lean = is_light && !vw_plan_prefilters(plan);
    const int64_t batch = vw_max(LEAST_SLIDING_PLANES, SLIDING_DEPTHS * least.input.size[VW_Z]);
    /* The most spools come first, since that route always works, and cuts the others short. */
    const vw_route blank = {.plan = plan,
                            .box = *box,
                            .sliding_planes = is_light && planes_follow(run, ends) ? batch : 0,
                            .tile_limit =
                                most_bytes - (most_bytes - least_bytes) / (is_lean ? 4 : 2),
                            .supply_bytes = least_bytes};
    double best = INFINITY;
    for (int input = ends->source.sequential || has_chunks(&ends->source); input >= 0; input--)
        for (int output = ends->sink.sequential || has_chunks(&ends->sink); output >= 0; output--) {
            rehearsal trial = {run, blank, most_bytes + (best == INFINITY ? VW_GRACE_BYTES : 0),
                               .cost_to_beat = best, .holds_all_input = true};
            trial.route.spools_input = input;
            trial.route.spools_output = output;
            const vw_status status = rehearse(&trial, ends, &voxel, err);
            if (status == VW_ENOMEM && best == INFINITY)
                return vw_fail_for_cap(run, "the smallest tile",
                                       trial.route.supply_bytes + beside_supply, err);
            if (status == VW_ENOMEM)
                continue;
            VW_TRY(status);
            *route = trial.route;
            best = trial.cost;
        }
    share_out(route, ends, vw_max(most_bytes - route->supply_bytes, 0));
    return VW_OK;
}
