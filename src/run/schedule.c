#include "run/schedule.h"

#include "core/error.h"
#include "core/slices.h"
#include "run/halve.h"
#include "run/memory_budget.h"

/* Costs are in bytes of plain reading. RUN_COST is for the system call and the disk page that each
 * contiguous run of bytes takes, and the others are factors. */
enum { RUN_COST = 4096, WRITING_COST = 3, PREPARING_COST = 4, CODEC_COST = 8, SPOOL_COST = 12 };

/* Frames, and planes that need few neighbours, are batched up to this size. */
enum { BATCH_BYTES = 16 << 20, LEAST_SLIDING_PLANES = 16 };

/* A sliding tile may take this many times the planes that one voxel needs. With fewer it would
 * repeat too much of the prefilter, and with more it would wait for the decoder. */
enum { SLIDING_DEPTHS = 3 };

/* Thicker slabs repeat less of the prefilter, whose halo an oblique job widens. */
enum { ALIGNED_SLAB_BYTES = 128 << 20, OBLIQUE_SLAB_BYTES = 512 << 20 };

static bool has_chunks(const vw_endpoint *endpoint)
{
    return endpoint->chunk[VW_X] * endpoint->chunk[VW_Y] * endpoint->chunk[VW_Z] > 1;
}

static double cost_of_passing(const vw_endpoint *endpoint, const vw_box *box)
{
    if (vw_box_count(box) == 0)
        return 0;
    if (has_chunks(endpoint)) {
        const vw_box chunks = vw_chunks_of(box, endpoint->chunk);
        return CODEC_COST * (double)vw_box_count(&chunks) *
               (double)vw_endpoint_chunk_bytes(endpoint);
    }
    int64_t run = box->size[VW_X];
    for (int a = VW_Y; a < VW_BOX_AXES && box->size[a - 1] == endpoint->info->grid.size[a - 1]; a++)
        run *= box->size[a];
    const int64_t runs = endpoint->sequential ? 1 : vw_box_count(box) / run;
    return (double)vw_box_bytes(box, endpoint->info) + (double)runs * RUN_COST;
}

/* Whether the device makes a copy of a tile's input before it samples that. */
static bool prepares_input(const vw_plan *plan)
{
    return vw_plan_prefilters(plan) || plan->missing.applies;
}

static double cost_of_working_set(const vw_schedule *schedule, const vw_box *output,
                                  const vw_working_set *working_set)
{
    const double input = (double)vw_box_bytes(&working_set->input, &schedule->plan->input);
    return cost_of_passing(&schedule->source, &working_set->input) +
           ((double)working_set->bytes - input) +
           (prepares_input(schedule->plan) ? PREPARING_COST * input : 0) +
           WRITING_COST * cost_of_passing(&schedule->sink, output);
}

static double cost_of_tile(const void *context, const vw_box *output)
{
    const vw_schedule *schedule = context;
    const vw_working_set working_set = vw_working_set_of(schedule->plan, &schedule->source, output);
    return cost_of_working_set(schedule, output, &working_set);
}

/* Blocks share no voxels, so shrinking gains nothing from holding more than a batch of rows. */
static bool shrinks_in_batches(const vw_schedule *schedule, const vw_box *box)
{
    const int64_t rows = schedule->source.sequential && schedule->plan->input.grid.size[VW_Z] > 1
                             ? box->size[VW_Z]
                             : box->size[VW_Z] * box->size[VW_Y];
    return vw_operation_of(schedule->plan)->reads_disjoint && rows > 1 &&
           !has_chunks(&schedule->source) && !has_chunks(&schedule->sink);
}

/* Returns the next cell size to try after `size`, or 0. The sizes cut the axis evenly in whole
 * chunks of the sink, and after that into fractions of a chunk. */
static int64_t next_smaller(const vw_schedule *schedule, int axis, int64_t size)
{
    const int64_t chunk = schedule->sink.chunk[axis];
    if (size <= chunk)
        return size > 1 ? vw_ceil_div(size, 2) : 0;
    const int64_t chunks = vw_ceil_div(schedule->box.size[axis], chunk),
                  each = vw_ceil_div(size, chunk);
    const int64_t cells = vw_ceil_div(chunks, vw_min(each - 1, each - each / 8));
    return vw_ceil_div(chunks, cells) * chunk;
}

/* The cell of that size in which a voxel lies, moved back if it would be cut short. */
static vw_box cell_around(const vw_schedule *schedule, const vw_box *voxel, const int64_t size[3])
{
    vw_box cell = *voxel;
    for (int a = 0; a < 3; a++) {
        const int64_t first = schedule->box.start[a], length = schedule->box.size[a];
        const int64_t chunk = schedule->sink.chunk[a];
        cell.size[a] = vw_min(size[a], length);
        const int64_t start =
            vw_clamp(voxel->start[a] - size[a] / 2, first, first + length - cell.size[a]);
        cell.start[a] = vw_max(start / chunk * chunk, first);
    }
    return cell;
}

/* A cell's cost per voxel at the worse of two places, or infinity if it does not fit. */
static double cost_of_cell(const vw_schedule *schedule, const vw_box places[2],
                           const int64_t size[3])
{
    double worst = 0;
    for (int i = 0; i < 2; i++) {
        const vw_box cell = cell_around(schedule, &places[i], size);
        const vw_working_set working_set =
            vw_working_set_of(schedule->plan, &schedule->source, &cell);
        if (working_set.bytes > schedule->tile_limit)
            return INFINITY;
        worst = fmax(worst, cost_of_working_set(schedule, &cell, &working_set) /
                                (double)vw_box_count(&cell));
    }
    return worst;
}

/* Searches for the cheapest tile shape. Greedy halving alone would never cut rows, and so would end
 * with thin tiles that read far more than they write. */
static void choose_cell(vw_schedule *schedule, const vw_box *neediest)
{
    const int64_t *whole = schedule->box.size;
    vw_box places[2] = {*neediest, *neediest};
    for (int a = 0; a < 3; a++) {
        places[1].start[a] = schedule->box.start[a] + whole[a] / 2;
        schedule->cell[a] = schedule->sink.chunk[a];
    }
    if (schedule->sink.sequential || cost_of_cell(schedule, places, whole) < INFINITY)
        return;
    double least = INFINITY;
    int64_t size[3] = {0};
    for (size[VW_X] = whole[VW_X]; size[VW_X];
         size[VW_X] = next_smaller(schedule, VW_X, size[VW_X])) {
        for (size[VW_Y] = whole[VW_Y]; size[VW_Y];
             size[VW_Y] = next_smaller(schedule, VW_Y, size[VW_Y])) {
            double cost = INFINITY;
            for (int64_t z = whole[VW_Z]; z && cost == INFINITY;
                 z = next_smaller(schedule, VW_Z, z)) {
                size[VW_Z] = z;
                cost = cost_of_cell(schedule, places, size);
            }
            if (cost < least) {
                least = cost;
                for (int a = 0; a < 3; a++) /* cells count from the image's start, not the box's */
                    schedule->cell[a] =
                        size[a] < whole[a] ? size[a] : schedule->plan->output.grid.size[a];
            }
            if (cost < INFINITY && size[VW_Z] == whole[VW_Z])
                break;
        }
    }
}

static int64_t start_in_source(const vw_schedule *schedule, const vw_box *output)
{
    const vw_box whole = vw_box_of_image(&schedule->plan->input);
    const vw_working_set working_set = vw_working_set_of(schedule->plan, &schedule->source, output);
    return vw_voxels_before(&working_set.input, &whole);
}

static vw_status walk(const vw_schedule *schedule, const vw_box *box, vw_tile_fn visit,
                      void *context, vw_error *err)
{
    const vw_working_set working_set = vw_working_set_of(schedule->plan, &schedule->source, box);
    const bool slides = schedule->sliding_planes &&
                        working_set.input.size[VW_Z] > schedule->sliding_planes &&
                        box->size[VW_Z] > 1;
    const bool batched = working_set.bytes > BATCH_BYTES &&
                         (box->size[VW_FRAME] > 1 || shrinks_in_batches(schedule, box) || slides);
    if (vw_box_count(box) == 1 || (working_set.bytes <= schedule->tile_limit && !batched))
        return visit(context, box, &working_set, err);
    const vw_box cells = vw_chunks_of(box, schedule->cell);
    const vw_halving how = {cost_of_tile, schedule,
                            vw_box_count(&cells) > 1 ? schedule->cell : schedule->sink.chunk,
                            schedule->sink.sequential || batched};
    vw_box halves[2];
    vw_halve(&how, box, halves);
    const int first = schedule->source.sequential && !schedule->sink.sequential &&
                      start_in_source(schedule, &halves[1]) < start_in_source(schedule, &halves[0]);
    VW_TRY(walk(schedule, &halves[first], visit, context, err));
    return walk(schedule, &halves[!first], visit, context, err);
}

vw_status vw_schedule_walk(const vw_schedule *schedule, vw_tile_fn visit, void *context,
                           vw_error *err)
{
    return walk(schedule, &schedule->box, visit, context, err);
}

/* A walk that moves no voxels and only adds up costs. VW_ENOMEM ends it once it cannot win. */
typedef struct dry_run {
    vw_run *run;
    vw_schedule schedule;
    int64_t most_bytes, first_held, end_held;
    double cost, cost_to_beat;
    bool holds_all_input;
} dry_run;

static vw_status simulate_tile(void *context, const vw_box *output,
                               const vw_working_set *working_set, vw_error *err)
{
    dry_run *self = context;
    vw_schedule *schedule = &self->schedule;
    const vw_box whole = vw_box_of_image(&schedule->plan->input);
    const int64_t count = vw_box_count(&working_set->input);
    int64_t bytes = working_set->bytes;
    if (schedule->source.sequential) {
        const int64_t first =
            count ? vw_voxels_before(&working_set->input, &whole) : self->first_held;
        if (first < self->first_held)
            return VW_ENOMEM;
        /* What an earlier tile has read beyond this one must stay too. */
        bytes += vw_max(self->end_held - (first + count), 0) *
                 vw_bytes_per_voxel(&schedule->plan->input);
        self->first_held = first;
        self->end_held = vw_max(self->end_held, first + count);
    }
    self->holds_all_input &= count == vw_box_count(&whole);
    schedule->fetch_bytes = vw_max(schedule->fetch_bytes, vw_round_up(bytes, VW_CACHE_LINE));
    self->cost += cost_of_working_set(schedule, output, working_set);
    if (schedule->fetch_bytes > self->most_bytes || self->cost >= self->cost_to_beat)
        return VW_ENOMEM;
    return vw_run_advance(self->run, 0, err);
}

/* All that the tiles may read, as one box that does not wrap. */
static vw_box input_to_spool(const vw_run *run, const vw_endpoint *source, const vw_box *output)
{
    const vw_box whole = vw_box_of_image(&run->plan->input);
    const vw_box box = vw_working_set_of(run->plan, source, output).input;
    return vw_run_lacks_range(run) || !vw_box_contains(&whole, &box) ? whole : box;
}

static vw_status simulate(dry_run *self, const vw_endpoints *endpoints, const vw_box *neediest,
                          vw_error *err)
{
    vw_schedule *schedule = &self->schedule;
    schedule->source = schedule->spools_input ? endpoints->spooled_source : endpoints->source;
    schedule->sink = schedule->spools_output ? endpoints->spooled_sink : endpoints->sink;
    if (schedule->spools_input) {
        schedule->spooled_input = input_to_spool(self->run, &endpoints->source, &schedule->box);
        self->cost +=
            cost_of_passing(&endpoints->source, &schedule->spooled_input) +
            SPOOL_COST * (double)vw_box_bytes(&schedule->spooled_input, endpoints->source.info);
    }
    if (schedule->spools_output)
        self->cost += WRITING_COST * cost_of_passing(&endpoints->sink, &schedule->box) +
                      SPOOL_COST * (double)vw_box_bytes(&schedule->box, endpoints->sink.info);
    choose_cell(schedule, neediest);
    VW_TRY(vw_schedule_walk(schedule, simulate_tile, self, err));
    schedule->sweeps_for_range = vw_run_lacks_range(self->run) && !self->holds_all_input;
    const bool is_stuck = schedule->source.sequential && !schedule->source.rewinds;
    return schedule->sweeps_for_range && is_stuck ? VW_ENOMEM : VW_OK;
}

/* Sizes the output's slabs from what the fetcher leaves, sparing most for the device's stages. */
static void share_out(vw_schedule *schedule, const vw_endpoints *endpoints, int64_t spare)
{
    const vw_plan *plan = schedule->plan;
    const vw_box frame = vw_box_of_one_frame(&schedule->box);
    const int64_t voxel = vw_bytes_per_voxel(&plan->output),
                  chunk = vw_endpoint_chunk_bytes(&endpoints->sink);
    const int64_t slab = schedule->sliding_planes && !vw_plan_prefilters(plan) ? BATCH_BYTES
                         : plan->axis_aligned                                  ? ALIGNED_SLAB_BYTES
                                                                               : OBLIQUE_SLAB_BYTES;
    const int64_t useful = vw_min(slab, vw_max(vw_box_bytes(&frame, &plan->output), BATCH_BYTES));
    schedule->output_bytes =
        vw_max(vw_min(useful, spare / 3), chunk <= spare / 4 * 3 ? chunk : voxel);
    schedule->output_bytes =
        vw_min(schedule->output_bytes, vw_box_bytes(&schedule->box, &plan->output));
    /* A sweep goes faster in larger slices than small tiles would give it. */
    if (schedule->spools_input || schedule->sweeps_for_range)
        schedule->fetch_bytes =
            vw_max(schedule->fetch_bytes, vw_min(schedule->tile_limit, BATCH_BYTES));
}

/* Whether the output's planes follow the input's as those are decoded, so that holding more of
 * either gains nothing. Other sources may hold their axes, or their components, in any order. */
static bool planes_follow(const vw_run *run, const vw_endpoints *endpoints)
{
    const vw_plan *plan = run->plan;
    const int64_t boundary = plan->axis[VW_Z].whole.boundary;
    const bool stays_in_order = plan->axis_aligned &&
                                plan->positions.input_from_output.matrix[VW_Z][VW_Z] > 0 &&
                                (plan->axis[VW_Z].follows_itk || boundary == VW_CLAMP);
    return stays_in_order && endpoints->source.sequential && plan->input.components == 1 &&
           !vw_run_lacks_range(run) && !has_chunks(&endpoints->sink);
}

/* Also names the cap for tiles so large that their margins and their count cost little. One
 * voxel needs `reach`. */
static vw_status refuse_cap(const vw_run *run, const vw_endpoints *endpoints, const vw_box *box,
                            const vw_box *reach, int64_t least_bytes, vw_error *err)
{
    enum { ROW = 1024, VOXELS = 1 << 20 };
    vw_box tile = *box;
    tile.size[VW_FRAME] = 1;
    double room = VOXELS;
    for (int a = 0; a < 3; room /= (double)tile.size[a++]) {
        const double even = a == VW_X ? ROW : a == VW_Y && box->size[VW_Z] > 1 ? sqrt(room) : room;
        tile.size[a] = vw_min(box->size[a], vw_max((int64_t)even, 2 * reach->size[a]));
        tile.start[a] = box->start[a] + (box->size[a] - tile.size[a]) / 2;
    }
    const int64_t ample =
        2 * vw_working_set_of(run->plan, &endpoints->spooled_source, &tile).bytes +
        vw_worst_footprint(run, run->plan, &tile).host_bytes +
        vw_box_bytes(&tile, &run->plan->output);
    vw_describe_low_cap(run, "the smallest tile", least_bytes, ample, err);
    return VW_ENOMEM;
}

vw_status vw_schedule_choose(vw_run *run, const vw_endpoints *endpoints, const vw_box *box,
                             vw_schedule *schedule, vw_error *err)
{
    const vw_plan *plan = run->plan;
    const vw_box voxel = vw_neediest_voxel(plan, box);
    const vw_working_set least = vw_working_set_of(plan, &endpoints->spooled_source, &voxel);
    const int64_t beside_fetch =
        vw_bytes_per_voxel(&plan->output) + vw_worst_footprint(run, plan, &voxel).host_bytes;
    const int64_t most_bytes = vw_memory_budget(run) - beside_fetch;
    const int64_t least_bytes = vw_max(least.bytes, vw_least_for_sweep(plan));
    if (least_bytes > most_bytes)
        return refuse_cap(run, endpoints, box, &least.input, least_bytes + beside_fetch, err);

    const bool is_light = !plan->missing.applies && !vw_operation_of(plan)->is_filter &&
                          !plan->general_kernel && !run->choice.backend->has_driver;
    const bool is_lean = is_light && !vw_plan_prefilters(plan);
    const int64_t batch = vw_max(LEAST_SLIDING_PLANES, SLIDING_DEPTHS * least.input.size[VW_Z]);
    /* The schedule with the most spools always works, so it goes first and bounds the others. */
    const vw_schedule blank = {
        .plan = plan,
        .box = *box,
        .sliding_planes = is_light && planes_follow(run, endpoints) ? batch : 0,
        .tile_limit = most_bytes - (most_bytes - least_bytes) / (is_lean ? 4 : 2),
        .fetch_bytes = least_bytes};
    double best = INFINITY;
    for (int input = endpoints->source.sequential || has_chunks(&endpoints->source); input >= 0;
         input--)
        for (int output = endpoints->sink.sequential || has_chunks(&endpoints->sink); output >= 0;
             output--) {
            dry_run trial = {run, blank, most_bytes + (best == INFINITY ? VW_GRACE_BYTES : 0),
                             .cost_to_beat = best, .holds_all_input = true};
            trial.schedule.spools_input = input;
            trial.schedule.spools_output = output;
            const vw_status status = simulate(&trial, endpoints, &voxel, err);
            if (status == VW_ENOMEM && best == INFINITY)
                return refuse_cap(run, endpoints, box, &least.input,
                                  trial.schedule.fetch_bytes + beside_fetch, err);
            if (status == VW_ENOMEM)
                continue;
            VW_TRY(status);
            *schedule = trial.schedule;
            best = trial.cost;
        }
    share_out(schedule, endpoints, vw_max(most_bytes - schedule->fetch_bytes, 0));
    return VW_OK;
}
