/* The programs and shapes of the filters. All have their groups in one row. */
#include "gpu/launch/shapes.h"

static void plan_gradient(const vw_stage *stage, vw_launch *launch)
{
    const vw_gradient_plan *filter = stage->gradient;
    const vw_stage upright = vw_stage_upright(stage);
    vw_launch_describe(&upright, launch);
    vw_variant *variant = &launch->variant;
    variant->stencil = filter->stencil;
    variant->derivative_axes = filter->vector_length;
    variant->channels = vw_gradient_length(filter);
    variant->target_quads = variant->channels == 4 && vw_lies_in_quads(&stage->target.view);
    launch->arguments.components /= variant->channels;
    for (int row = 0; row < 3; row++) {
        for (int a = 0; a < 3; a++) {
            const int before = a != VW_X && vw_stage_is_flat(stage) ? VW_Y + VW_Z - a : a;
            launch->arguments.linear[row][a] =
                vw_encode(filter->turn[row][before], stage->real, 0, 0);
        }
    }
    vw_launch_shape_march(launch, VW_PROGRAM_GRADIENT);
}

static void describe_sums(const vw_stage *stage, vw_launch *launch)
{
    vw_launch_describe(stage, launch);
    vw_variant *variant = &launch->variant;
    variant->sum_type = stage->window.reduction ? stage->window.reduction->sum_type : 0;
    variant->sums_are_small = stage->window.reduction &&
                              vw_is_integer(stage->window.reduction->sum_type) &&
                              vw_largest_sum(stage->window.reduction, vw_stage_taps(stage)) <=
                                  (variant->real_is_double ? 0x1p52 : 0x1p23);
    variant->means_bytes = variant->sums_are_small && !stage->window.constant_counts &&
                           variant->target_type == (int)stage->window.reduction->voxel_type &&
                           vw_type_size(variant->target_type) == 1 &&
                           variant->rounding == VW_ROUND_NEAREST &&
                           vw_stage_taps(stage) <= VW_MAX_BYTES_IN_MEAN;
    variant->components = variant->usual_bits = variant->finite = false;
}

/* Taps along z are loaded one by one, so y and z are swapped if y has fewer. */
static void plan_gaussian_fused(const vw_stage *stage, vw_launch *launch)
{
    const int64_t *size = stage->target.view.size;
    const int *taps = stage->taps;
    const bool swaps =
        taps[VW_Z] != taps[VW_Y] ? taps[VW_Z] > taps[VW_Y] : size[VW_Y] < vw_min(size[VW_Z], 8);
    const vw_stage swapped = swaps && !stage->window.reads_sums ? vw_stage_swap_yz(stage) : *stage;
    describe_sums(&swapped, launch);
    vw_variant *variant = &launch->variant;
    if (stage->window.reads_sums)
        variant->taps[VW_Z] = 1;
    variant->run = swapped.target.view.size[VW_Y] < 4 ? 1 : VW_STRIP_RUN(variant->real_is_double);
    vw_launch_shape(launch, VW_PROGRAM_GAUSSIAN_FUSED,
                    (int[]){VW_STRIP_WIDTH + (int)vw_round_up(taps[VW_X] - 1, 32), 1, 1},
                    (int[]){VW_STRIP_WIDTH, variant->run, 1});
}

/* The programs but gaussian_fused.cl take the window's size as an argument, not as a setting. */
static void describe_windows(const vw_stage *stage, vw_launch *launch)
{
    const vw_reduction_plan *filter = stage->window.reduction;
    vw_launch_describe(stage, launch);
    vw_variant *variant = &launch->variant;
    variant->mode = stage->missing->applies ? VW_NORMALIZE_MISSING : VW_NORMALIZE_NOTHING;
    variant->reduce = filter->reduce;
    variant->voxel_type = filter->voxel_type;
    variant->sum_type = filter->sum_type;
    variant->parts = filter->parts;
    variant->reads_sums = stage->window.reads_sums;
    variant->taps[VW_X] = variant->taps[VW_Y] = variant->taps[VW_Z] = 2;
    variant->point_axes = 0;
    launch->arguments.sampling.term_scale = vw_encode(filter->term_scale, stage->real, 0, 0);
}

/* A stretch is at least twice the window, so that starting its sums is the smaller cost. */
static void shape_running_sum(const vw_stage *stage, vw_launch *launch)
{
    enum { THREADS_TO_FILL_A_GPU = 1 << 19, LEAST_STRETCH = 32, MAX_STRETCH = 1 << 29 };
    const int64_t *size = stage->target.view.size;
    const int axis = stage->pass_axis, other = axis == VW_Y ? VW_Z : VW_Y;
    launch->variant.pass_axis = axis;
    launch->variant.constant_counts = false;
    launch->arguments.components /= stage->window.reduction->parts;
    int threads[3] = {axis == VW_X ? 1 : size[VW_X] < 96 ? 32 : 128, 1, 1};
    threads[other] = size[other] < 4 ? 1 : 128 / threads[VW_X];
    const int64_t stretch =
        vw_clamp(vw_view_count(&stage->target.view) / THREADS_TO_FILL_A_GPU,
                 vw_max(LEAST_STRETCH, 2 * (int64_t)stage->taps[axis]), MAX_STRETCH);
    int piece[3] = {threads[VW_X], threads[VW_Y], threads[VW_Z]};
    piece[axis] = (int)vw_ceil_div(size[axis], vw_ceil_div(size[axis], stretch));
    vw_launch_shape(launch, VW_PROGRAM_RUNNING_SUM, threads, piece);
}

/* Takes the width that leaves the fewest slots idle. */
static void shape_mean(const vw_stage *stage, vw_launch *launch)
{
    enum { TURNS = 8, WIDTHS_TO_TRY = 4 };
    const int64_t *size = stage->target.view.size;
    const int taps = launch->arguments.pass_taps =
        stage->window.summed_along_x ? 1 : stage->taps[VW_X];
    const int64_t fewest = vw_ceil_div(size[VW_X], VW_MEAN_SLOTS - taps + 1);
    int64_t most_made = 0;
    for (int64_t across = fewest; across < WIDTHS_TO_TRY * fewest; across += fewest) {
        const int64_t width = vw_ceil_div(size[VW_X], across);
        const int64_t rows = vw_min(VW_MEAN_SLOTS / (width + taps - 1), size[VW_Y]);
        if (width * rows <= most_made)
            continue;
        most_made = width * rows;
        const int64_t height = vw_ceil_div(size[VW_Y], vw_ceil_div(size[VW_Y], TURNS * rows));
        vw_launch_shape(launch, VW_PROGRAM_MEAN, (int[]){256, 1, 1},
                        (int[]){(int)width, (int)vw_round_up(height, rows), 1});
    }
}

static void shape_shrink(const vw_stage *stage, vw_launch *launch)
{
    enum { RUN = 4, MAX_BATCH = 5, ROWS_PER_THREAD = 32 };
    const int64_t *size = stage->target.view.size;
    const int *taps = stage->taps;
    vw_variant *variant = &launch->variant;
    if (variant->reduce != VW_REDUCE_MEAN) { /* its sums are a rank, and a count of what is valid */
        const bool is_long = vw_type_size(variant->source_type) == 8 || variant->long_indices;
        variant->sum_type = is_long ? VW_INT64 : VW_INT32;
        variant->parts = stage->missing->applies ? VW_SUM_OF_VALID + 1 : 1;
    }
    variant->run = RUN;
    variant->taps[VW_Y] =
        (int)vw_ceil_div(taps[VW_Y], vw_ceil_div(taps[VW_Y], variant->parts > 1 ? 2 : MAX_BATCH));
    const int across = size[VW_X] * taps[VW_X] <= 256 && taps[VW_X] <= 64 ? 32 : 128;
    const int64_t width =
        vw_ceil_div(size[VW_X], vw_ceil_div(size[VW_X], vw_max(RUN * across / taps[VW_X], 1)));
    const int64_t turns = vw_ceil_div(ROWS_PER_THREAD, (int64_t)taps[VW_Y] * taps[VW_Z]);
    vw_launch_shape(launch, VW_PROGRAM_SHRINK, (int[]){across, 128 / across, 1},
                    (int[]){(int)width, 128 / across * (int)turns, 1});
}

static void shape_mode(const vw_stage *stage, vw_launch *launch)
{
    enum { MAX_VOXELS_FOR_A_THREAD = 512 };
    const int height = stage->target.view.size[VW_Y] < 4 ? 1 : 4,
              threads[3] = {128 / height, height, 1};
    const int team = stage->taps[VW_X] > 32 || stage->taps[VW_Y] < 4 ? 64 : 16;
    launch->variant.label_rule = stage->window.label_rule;
    launch->variant.run = vw_stage_taps(stage) <= MAX_VOXELS_FOR_A_THREAD;
    if (launch->variant.run)
        vw_launch_shape(launch, VW_PROGRAM_MODE, threads, threads);
    else
        vw_launch_shape(launch, VW_PROGRAM_MODE, (int[]){team, 64 / team, 1}, (int[]){1, 1, 1});
}

static void plan_windows(const vw_stage *stage, vw_launch *launch)
{
    describe_windows(stage, launch);
    if (stage->kind == VW_STAGE_RUNNING_SUM)
        shape_running_sum(stage, launch);
    else if (stage->kind == VW_STAGE_MEAN)
        shape_mean(stage, launch);
    else if (stage->window.reduction->reduce == VW_REDUCE_MODE)
        shape_mode(stage, launch);
    else
        shape_shrink(stage, launch);
}

void vw_launch_plan_filter(const vw_stage *stage, vw_launch *launch)
{
    if (stage->kind == VW_STAGE_GRADIENT)
        plan_gradient(stage, launch);
    else if (stage->kind == VW_STAGE_GAUSSIAN_FUSED)
        plan_gaussian_fused(stage, launch);
    else
        plan_windows(stage, launch);
    vw_launch_line_up(launch);
}
