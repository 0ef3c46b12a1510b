#include "gpu/launch/batch_launch.h"

#include "core/view.h"
#include "math/batch/voxel.h"

enum { THREAD_BITS = 8, THREADS = 1 << THREAD_BITS, CHANNEL_AXIS = 3 };
enum { GROUPS_TO_FILL_A_GPU = 1024 };

/* What a kernel would like its groups to be. */
typedef struct shape {
    int x_bits, y_bits;     /* of the threads along those axes, if the values are that large */
    int run, run_axis;      /* the voxels of a thread */
    bool marches;           /* its voxels are neighbours, so only one thread lies along that axis */
    bool has_channel_lanes; /* threads may share a voxel, each with channels of its own */
    int64_t turns;          /* how often a thread takes its next channels */
} shape;

static int bits_for(int64_t count)
{
    return count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0;
}

static vw_divisor divisor_of(int64_t divisor)
{
    const int shift = bits_for(divisor);
    const uint64_t excess = ((uint64_t)1 << shift) - (uint64_t)divisor;
    return (vw_divisor){(vw_u32)divisor, (vw_u32)((excess << 32) / (uint64_t)divisor + 1),
                        (vw_u32)shift};
}

/* The most threads along a row, up to `most` bits, that leave few idle at its end. */
static int bits_along_row(int64_t length, int most)
{
    int bits = (int)vw_min(bits_for(length), most);
    while (bits > 3 && vw_round_up(length, 1 << bits) * 6 > length * 7)
        bits--;
    return bits;
}

static bool lies_in_quads(const vw_tensor *tensor)
{
    const int64_t quad = 4 * vw_size_of(tensor->type);
    int64_t low_bits = (intptr_t)tensor->data + tensor->offset;
    for (int a = 0; a < VW_COMPONENT; a++)
        low_bits |= tensor->size[a] > 1 ? tensor->stride[a] : 0;
    return vw_is_interleaved(tensor) && tensor->size[VW_COMPONENT] % 4 == 0 &&
           (low_bits | tensor->offset) % quad == 0;
}

/* A thread takes several channels at once, so that it has more loads in flight. */
static void take_channels(const vw_batch_stage *stage, vw_variant *variant, int most)
{
    while (stage->job.size[VW_COMPONENT] % most)
        most--;
    variant->channels = most;
    variant->source_quads = most == 4 && lies_in_quads(&stage->tensor[VW_IMAGE]);
    variant->target_quads = most == 4 && lies_in_quads(&stage->tensor[VW_VALUES]);
}

static void share_threads(const vw_batch_stage *stage, const shape *wanted, int channels,
                          int thread_bits, int bits[4])
{
    const int *size = stage->job.size;
    int64_t work[4] = {size[VW_X], size[VW_Y], size[VW_Z],
                       wanted->has_channel_lanes ? size[VW_COMPONENT] / channels : 1};
    work[wanted->run_axis] = wanted->marches ? 1 : vw_ceil_div(work[wanted->run_axis], wanted->run);
    const bool by_channels =
        vw_is_interleaved(&stage->tensor[VW_IMAGE]) && vw_is_interleaved(&stage->tensor[VW_VALUES]);
    bits[CHANNEL_AXIS] = by_channels ? bits_along_row(work[CHANNEL_AXIS], 5) : 0;
    bits[VW_X] = bits_along_row(work[VW_X], (int)vw_max(wanted->x_bits - bits[CHANNEL_AXIS], 2));
    bits[VW_Y] = bits[VW_Z] = 0;
    const int order[] = {VW_Y, VW_Z, VW_Y, VW_X, CHANNEL_AXIS};
    int left = thread_bits - bits[CHANNEL_AXIS] - bits[VW_X];
    for (int i = 0; i < 5; i++) {
        const int a = order[i],
                  most = i == 0 ? wanted->y_bits +
                                      vw_max(wanted->x_bits - bits[VW_X] - bits[CHANNEL_AXIS], 0)
                                : THREAD_BITS;
        const int more = (int)vw_clamp(vw_min(bits_for(work[a]), most) - bits[a], 0, left);
        bits[a] += more;
        left -= more;
    }
    bits[VW_X] += left;
}

/* Returns the count of groups. */
static int64_t cut_into_groups(vw_batch_stage *stage, vw_variant *variant, const shape *wanted)
{
    vw_groups *groups = &stage->job.groups;
    const int *size = stage->job.size, channels = (int)vw_max(variant->channels, 1);
    share_threads(stage, wanted, channels, THREAD_BITS - variant->paired, groups->thread_bits);
    variant->run = wanted->marches ? 1 : wanted->run;
    variant->run_axis = wanted->run_axis;
    int64_t count = 1;
    for (int a = 0; a < 4; a++) {
        const int64_t length = size[a < 3 ? a : VW_COMPONENT];
        const int64_t of_thread = a == CHANNEL_AXIS       ? wanted->turns * channels
                                  : a == wanted->run_axis ? wanted->run
                                                          : 1;
        const int64_t piece = vw_min(of_thread << groups->thread_bits[a], INT32_MAX);
        groups->piece[a] = (int)piece;
        groups->pieces[a] = divisor_of(vw_ceil_div(length, piece));
        count *= groups->pieces[a].divisor;
    }
    groups->pieces_of_frame = (vw_u32)count;
    variant->components = vw_min(groups->piece[CHANNEL_AXIS], size[VW_COMPONENT]) >
                          channels << groups->thread_bits[CHANNEL_AXIS];
    return count * size[VW_FRAME];
}

/* The last axis that is not flat, and a run along it that leaves few voxels idle. */
static void choose_run(const vw_batch_stage *stage, shape *wanted, int run)
{
    const int *size = stage->job.size;
    wanted->run_axis = size[VW_Z] > 2 ? VW_Z : size[VW_Y] > 2 ? VW_Y : VW_X;
    const int64_t threads = wanted->run_axis == VW_Z ? 1 : wanted->run_axis == VW_Y ? 8 : THREADS;
    const int64_t values = vw_tensor_count(&stage->tensor[VW_VALUES]);
    while (run > 1 && (run * threads > size[wanted->run_axis] ||
                       values / run < THREADS * GROUPS_TO_FILL_A_GPU / 8))
        run /= 2;
    wanted->run = run;
}

/* A thread takes as many channels as still leaves enough groups, since it finds its taps once. */
static int64_t turns_of_thread(const vw_batch_stage *stage, const shape *wanted, int channels,
                               int64_t most)
{
    const int64_t threads = vw_tensor_count(&stage->tensor[VW_VALUES]) / wanted->run / channels;
    const int64_t all = stage->job.size[VW_COMPONENT] / channels;
    const int64_t limit =
        vw_clamp(threads / THREADS / (2 * GROUPS_TO_FILL_A_GPU), 1, vw_min(most, all));
    return vw_ceil_div(all, vw_ceil_div(all, limit));
}

static int taps_of(const vw_batch_stage *stage)
{
    return stage->form.taps[VW_X] * stage->form.taps[VW_Y] * stage->form.taps[VW_Z];
}

/* A light job has so few taps that the rest of a voxel's work counts, and a run shares some of
 * that. Without a field it shares the most, since its positions lie on a line. Many channels leave
 * little to share. */
static int run_of_light_job(const vw_batch_stage *stage)
{
    const int run = stage->form.type[VW_FIELD] ? 2 : 4, channels = stage->job.size[VW_COMPONENT];
    return channels == 1 ? 2 * run : channels <= 4 ? run : 1;
}

/* A matrix may turn the rows, and a wide kernel reads several, so their groups are nearer to
 * squares. */
static shape shape_of_gather(const vw_batch_stage *stage, vw_variant *variant)
{
    const vw_batch_form *form = &stage->form;
    const bool is_light = taps_of(stage) <= 8 && !vw_has_tangent(form) && !form->label_rule;
    const bool in_quads = lies_in_quads(&stage->tensor[VW_IMAGE]) && taps_of(stage) <= 16;
    take_channels(stage, variant, is_light || in_quads ? 4 : 1);
    shape wanted = {.x_bits = is_light && !vw_has_matrix(form) ? 5 : 4, .y_bits = 3};
    choose_run(stage, &wanted, is_light ? run_of_light_job(stage) : 1);
    /* Left to itself, NVIDIA's compiler takes 32 registers, and keeps too few loads in flight. */
    variant->registers = stage->real == VW_FLOAT64 || taps_of(stage) > 64 ? 0 : 64;
    return wanted;
}

/* Both threads of a pair find the taps, which only many channels repay. */
static bool suits_pairs(const vw_batch_stage *stage)
{
    const vw_batch_form *form = &stage->form;
    return form->taps[VW_X] == 2 && form->taps[VW_Y] == 2 && form->taps[VW_Z] == 2 &&
           form->type[VW_FIELD] && !vw_has_tangent(form) && !form->label_rule &&
           stage->job.size[VW_COMPONENT] >= 8 && !vw_is_interleaved(&stage->tensor[VW_IMAGE]);
}

static int64_t shape_warp(vw_batch_stage *stage, vw_variant *variant, bool has_shuffles)
{
    shape wanted = shape_of_gather(stage, variant);
    variant->paired = has_shuffles && suits_pairs(stage);
    if (variant->paired) {
        wanted = (shape){.x_bits = 4, .y_bits = 2};
        choose_run(stage, &wanted, 2);
    }
    wanted.has_channel_lanes = !variant->paired;
    wanted.turns = turns_of_thread(stage, &wanted, variant->channels, INT32_MAX);
    return cut_into_groups(stage, variant, &wanted);
}

static int64_t shape_gradient(vw_batch_stage *stage, vw_variant *variant)
{
    shape wanted = shape_of_gather(stage, variant);
    wanted.turns = stage->job.size[VW_COMPONENT] / variant->channels;
    variant->target_quads = false;
    variant->sums_matrix = stage->job.partial_count > 0;
    const int64_t pieces = cut_into_groups(stage, variant, &wanted);
    return variant->sums_matrix && pieces <= INT32_MAX
               ? (int64_t)stage->job.partial_count * stage->job.size[VW_FRAME]
               : pieces;
}

static int64_t shape_splat(vw_batch_stage *stage, vw_variant *variant, int64_t shared_bytes)
{
    /* A mask of 32 bits says which of a group's channels go direct. */
    enum { MOST_TURNS = 32, SPARE_BYTES = 256 };
    /* A volume's cells fill most of the 48 KiB that a group may have. A picture needs fewer. */
    const int cells = stage->form.axes == 3 ? 11000 : 6000;
    const vw_batch_form *form = &stage->form;
    const bool has_cells =
        stage->real == VW_FLOAT32 && !vw_has_tangent(form) && taps_of(stage) > 1 &&
        vw_max(form->taps[VW_X], vw_max(form->taps[VW_Y], form->taps[VW_Z])) <= 8;
    shape wanted = {.x_bits = form->axes == 3 ? 4 : 5, .y_bits = 3};
    choose_run(stage, &wanted, !has_cells ? 1 : taps_of(stage) >= 64 ? 2 : 4);
    wanted.turns = turns_of_thread(stage, &wanted, 1, MOST_TURNS);
    variant->cells = has_cells ? (int)vw_min(cells, (shared_bytes - SPARE_BYTES) / 4) : 0;
    variant->registers = has_cells && taps_of(stage) <= 64 ? 64 : 0;
    return cut_into_groups(stage, variant, &wanted);
}

static int64_t shape_elementwise(vw_batch_stage *stage, vw_variant *variant)
{
    shape wanted = {.x_bits = THREAD_BITS, .y_bits = THREAD_BITS, .turns = 1};
    choose_run(stage, &wanted, vw_has_tangent(&stage->form) ? 1 : 8);
    return cut_into_groups(stage, variant, &wanted);
}

static int64_t shape_pass(vw_batch_stage *stage, vw_variant *variant, int axis)
{
    const int *size = stage->job.size;
    variant->program = VW_PROGRAM_RESIZE_PASS;
    variant->pass_axis = axis;
    variant->form.taps[axis] = variant->taps[axis] = 1; /* any width */
    take_channels(stage, variant,
                  vw_is_interleaved(&stage->tensor[VW_IMAGE]) || stage->form.axes == 1 ? 4 : 1);
    /* Threads along the table's axis read the same voxels, and so share the cache. */
    shape wanted = {5, axis == VW_Z ? 0 : THREAD_BITS, .has_channel_lanes = true, .turns = 1};
    wanted.run_axis = axis == VW_Y ? (size[VW_Z] > 2 ? VW_Z : VW_X) : VW_Y;
    const int threads_along_run = wanted.run_axis == VW_X ? 32 : axis == VW_X ? 8 : 1;
    const int64_t lines = size[wanted.run_axis] / threads_along_run;
    wanted.run = variant->channels > 1 || lines < 2 ? 1 : lines < 4 ? 2 : 4;
    return cut_into_groups(stage, variant, &wanted);
}

static int64_t shape_resize(vw_batch_stage *stage, vw_variant *variant)
{
    for (int a = 0; a < 3; a++)
        if (stage->form.taps[a] > VW_WIDEST_FUSED_TABLE)
            return shape_pass(stage, variant, a);
    const int along = stage->form.axes == 3 ? VW_Z : VW_Y;
    const int of_plane = variant->taps[VW_X] * variant->taps[VW_Y + VW_Z - along];
    /* A thread keeps about this many loads in flight, which 64 registers hold. */
    enum { LOADS = 16, LONGEST_MARCH = 32 };
    take_channels(stage, variant,
                  lies_in_quads(&stage->tensor[VW_IMAGE]) ? 4
                                                          : (int)vw_clamp(LOADS / of_plane, 1, 4));
    if (stage->real == VW_FLOAT32)
        variant->registers = of_plane * variant->channels <= LOADS ? 64 : 128;
    variant->unit_stride = stage->job.layout[VW_IMAGE].stride[VW_X] == 1;
    const int64_t threads = vw_tensor_count(&stage->tensor[VW_VALUES]) / variant->channels;
    const int64_t longest =
        vw_clamp(threads / THREADS / (2 * GROUPS_TO_FILL_A_GPU), 1, LONGEST_MARCH);
    const int64_t length = stage->job.size[along];
    const shape wanted = {.x_bits = 6,
                          .y_bits = THREAD_BITS,
                          .run = (int)vw_ceil_div(length, vw_ceil_div(length, longest)),
                          .run_axis = along,
                          .marches = true,
                          .has_channel_lanes = true,
                          .turns = 1};
    return cut_into_groups(stage, variant, &wanted);
}

static int64_t shape_clear(vw_batch_stage *stage, vw_variant *variant)
{
    const vw_tensor *image = &stage->tensor[VW_IMAGE];
    const int64_t words = vw_tensor_count(image) * vw_size_of(image->type) / 4;
    stage->job.layout[VW_IMAGE] = (vw_strides){image->offset / 4, {1, words}};
    *variant = (vw_variant){.program = VW_PROGRAM_CLEAR,
                            .source_type = VW_INT32,
                            .target_type = VW_INT32,
                            .taps = {1, 1, 1},
                            .threads = {THREADS, 1, 1},
                            .run = 8};
    return vw_ceil_div(words, (int64_t)THREADS * variant->run);
}

static int64_t shape_tables(const vw_batch_stage *stage, vw_variant *variant)
{
    enum { ROWS_OF_A_GROUP = 32 };
    variant->transposes = stage->kind == VW_BATCH_TRANSPOSE;
    variant->threads[VW_X] = ROWS_OF_A_GROUP;
    int64_t rows = 0;
    for (const vw_table_recipe *recipe = stage->tables.recipe; recipe < stage->tables.recipe + 3;
         recipe++)
        rows = vw_max(rows, variant->transposes ? recipe->transposed.rows : recipe->table.rows);
    return vw_ceil_div(rows, ROWS_OF_A_GROUP);
}

void vw_plan_batch_launch(vw_batch_stage *stage, const vw_gpu_info *device, vw_variant *variant,
                          int64_t groups[2])
{
    static const vw_program programs[] = {[VW_BATCH_TABULATE] = VW_PROGRAM_TABULATE,
                                          [VW_BATCH_TRANSPOSE] = VW_PROGRAM_TABULATE,
                                          [VW_BATCH_RESIZE] = VW_PROGRAM_RESIZE,
                                          [VW_BATCH_WARP] = VW_PROGRAM_WARP,
                                          [VW_BATCH_SPLAT] = VW_PROGRAM_SPLAT,
                                          [VW_BATCH_DIFFERENTIATE] = VW_PROGRAM_MAPPING_GRADIENT,
                                          [VW_BATCH_SUM_PARTIALS] = VW_PROGRAM_SUM_PARTIALS,
                                          [VW_BATCH_CLEAR] = VW_PROGRAM_CLEAR,
                                          [VW_BATCH_FIND_EXPONENTS] = VW_PROGRAM_EXPONENTS,
                                          [VW_BATCH_CONVERT_SUMS] = VW_PROGRAM_CONVERT_SUMS};
    const vw_batch_form *form = &stage->form;
    *variant = (vw_variant){programs[stage->kind],
                            form->type[VW_IMAGE] ? form->type[VW_IMAGE] : (int)stage->real,
                            form->type[VW_VALUES] ? form->type[VW_VALUES] : (int)stage->real,
                            stage->real == VW_FLOAT64,
                            .threads = {THREADS, 1, 1},
                            .run = 1,
                            .long_indices = !vw_has_short_offsets(stage),
                            .form = *form};
    for (int a = 0; a < 3; a++)
        variant->taps[a] = (int)vw_max(form->taps[a], 1);
    groups[1] = 1;
    switch (stage->kind) {
    case VW_BATCH_TABULATE:
    case VW_BATCH_TRANSPOSE:
        groups[0] = shape_tables(stage, variant);
        groups[1] = 3;
        break;
    case VW_BATCH_RESIZE: groups[0] = shape_resize(stage, variant); break;
    case VW_BATCH_PREFILTER: __builtin_unreachable();
    case VW_BATCH_WARP: groups[0] = shape_warp(stage, variant, device->has_shuffles); break;
    case VW_BATCH_SPLAT: groups[0] = shape_splat(stage, variant, device->shared_bytes); break;
    case VW_BATCH_DIFFERENTIATE: groups[0] = shape_gradient(stage, variant); break;
    case VW_BATCH_SUM_PARTIALS:
        groups[0] = stage->tensor[VW_MATRIX].size[VW_FRAME] * VW_MATRIX_ENTRIES;
        break;
    case VW_BATCH_CLEAR: groups[0] = shape_clear(stage, variant); break;
    case VW_BATCH_FIND_EXPONENTS:
    case VW_BATCH_CONVERT_SUMS: groups[0] = shape_elementwise(stage, variant); break;
    }
}

void vw_plan_prefilter_launch(const vw_batch_stage *stage, int64_t shared_bytes, vw_launch *launch)
{
    vw_stage pass = {.kind = stage->form.taps[VW_Z] ? VW_STAGE_PREFILTER_DEPTH
                                                    : VW_STAGE_PREFILTER_PLANES,
                     .real = stage->real,
                     .source = {vw_view_of_tensor(&stage->tensor[VW_IMAGE]),
                                .border = vw_decode(stage->job.fill, stage->real)},
                     .target.view = vw_view_of_tensor(&stage->tensor[VW_VALUES])};
    for (int a = 0; a < 3; a++) {
        const int64_t length = pass.source.view.size[a], padded = pass.target.view.size[a];
        pass.prepare.order[a] = stage->form.taps[a];
        pass.source.window[a] =
            (vw_window){0, length, length,
                        .boundary = pass.prepare.order[a] ? stage->form.boundary[a] : VW_CLAMP};
        pass.target.window[a] = (vw_window){.start = (length - padded) / 2, .size = padded};
    }
    vw_launch_plan(&pass, shared_bytes, launch);
}
