/* The programs and shapes of the gather engine, whose positions come from the map alone. */
#include "gpu/launch/shapes.h"
#include "plan/need.h"

#include <stdlib.h>

/* Whether 0 can stand for every position along z, as it can in 2D. */
static bool stays_in_first_plane(const vw_stage *stage)
{
    const vw_window *depth = &stage->source.window[VW_Z];
    const vw_box box = vw_stage_box(stage);
    const vw_range z = vw_positions_of_box(&stage->map, VW_Z, &box);
    return stage->taps[VW_Z] == 1 && depth->start == 0 && depth->size > 0 && z.first >= 0 &&
           vw_nearest(z.last, stage->map.bits) == 0 && vw_is_within(depth, 0, z.last);
}

/* A vote moves its position before it finds its taps, which `slack` allows for. */
static vw_tap_ranges tap_ranges_of(const vw_stage *stage, int axis, int64_t longest)
{
    const vw_window *window = &stage->source.window[axis];
    const int bits = stage->map.bits, taps = stage->taps[axis];
    const int64_t slack = stage->kind == VW_STAGE_VOTE ? (int64_t)1 << (bits - VW_SNAP_BITS) : 0;
    const int64_t first =
        vw_max(window->start, vw_first_tap(window->lowest + slack - 1, bits, taps) + 1);
    const int64_t last = vw_min(window->start + window->size - taps,
                                vw_first_tap(window->highest - slack + 1, bits, taps) - 1);
    const int64_t held = first <= last ? first : window->start;
    const int64_t least =
        window->period
            ? -longest
            : vw_clamp(vw_first_tap(window->lowest - slack, bits, taps), -longest, longest);
    const int64_t greatest =
        window->period
            ? longest
            : vw_clamp(vw_first_tap(window->highest + slack, bits, taps), -longest, longest);
    return (vw_tap_ranges){held, vw_max(last - first + 1, 0), least - held,
                           vw_max(greatest - least + 1, 0)};
}

/* The box around the positions of a turned cube is at most five times as large. */
static bool is_mostly_outside(const vw_stage *stage)
{
    const vw_box box = vw_stage_box(stage);
    double share_inside = 1;
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &stage->source.window[a];
        const vw_range all = vw_positions_of_box(&stage->map, a, &box);
        const double inside =
            (double)vw_min(all.last, window->highest) - (double)vw_max(all.first, window->lowest);
        if (!window->period && all.first < all.last)
            share_inside *= fmax(inside, 0) / ((double)all.last - (double)all.first);
    }
    return share_inside < 1.0 / 6;
}

/* Rows that lie a multiple of the cache's line apart meet in its banks, so a warp should read few.
 * That can be had only while the target's rows follow them. */
static bool needs_wide_warps(const vw_stage *stage)
{
    const double along = fabs((double)stage->map.step[VW_X][VW_X].head),
                 across = hypot((double)stage->map.step[VW_Y][VW_X].head,
                                (double)stage->map.step[VW_Z][VW_X].head);
    return stage->source.view.stride[VW_Y] % 128 == 0 && across < 0.75 * along;
}

/* A warp of 8 x 4 voxels reads few of the source's rows at any angle. A piece must be long along x
 * all the same, since the ends of its rows are slow to store, so a thread's run then goes that way.
 */
static void choose_threads(const vw_stage *stage, vw_launch *launch, int threads[3])
{
    vw_variant *variant = &launch->variant;
    const int64_t *size = stage->target.view.size;
    const bool thin = size[VW_Z] < 3, keeps_rows = stage->map.step[VW_Y][VW_X].head == 0 &&
                                                   stage->map.step[VW_Z][VW_X].head == 0;
    const bool runs_along_x = !keeps_rows && size[VW_X] >= 24 && !variant->channels &&
                              !vw_has_interleaved_layers(stage, launch) && !needs_wide_warps(stage);
    variant->run_axis = runs_along_x ? VW_X : thin ? VW_Y : VW_Z;
    threads[VW_X] = runs_along_x ? 8 : keeps_rows && size[VW_X] > 16 ? 32 : 16;
    threads[VW_Z] = runs_along_x && !thin ? 4 : 1;
    threads[VW_Y] = (threads[VW_Z] > 1 && vw_stage_is_nearest(stage) ? 256 : 128) / threads[VW_X] /
                    threads[VW_Z];
}

static void choose_run(const vw_stage *stage, const int threads[3], vw_launch *launch)
{
    vw_variant *variant = &launch->variant;
    const double taps = vw_stage_taps(stage);
    const int axis = variant->run_axis;
    const bool runs_far = taps == 1 || (taps <= 9 && (axis == VW_Y || threads[VW_Z] > 1));
    variant->run = taps > (variant->channels ? 4 : 64)                 ? 1
                   : runs_far && !variant->votes && !variant->channels ? 8
                                                                       : 4;
    while (variant->run > 1 && variant->run / 2 * threads[axis] >= stage->target.view.size[axis])
        variant->run /= 2;
    if (taps == 8 && axis == VW_Z && !variant->votes && !variant->channels &&
        !variant->components && !variant->real_is_double && !variant->long_indices)
        variant->registers = 40;
}

static void shape_gather(const vw_stage *stage, vw_launch *launch)
{
    vw_variant *variant = &launch->variant;
    int threads[3];
    vw_launch_take_channels(stage, launch);
    choose_threads(stage, launch, threads);
    choose_run(stage, threads, launch);
    variant->first_plane_only = stays_in_first_plane(stage);
    variant->mostly_outside = is_mostly_outside(stage);
    int piece[3] = {threads[VW_X], threads[VW_Y], threads[VW_Z]};
    piece[variant->run_axis] *= variant->run;
    vw_launch_shape(launch, VW_PROGRAM_GATHER, threads, piece);
    for (int a = 0; a < 3; a++) {
        vw_tap_ranges *ranges = &launch->arguments.tap_ranges[a];
        *ranges = tap_ranges_of(stage, a, variant->long_indices ? (int64_t)1 << 61 : 1 << 30);
        /* Past the target's end, such steps could overflow into a voxel that is held. */
        const double travel =
            fabs((double)stage->map.step[a][variant->run_axis].head) * piece[variant->run_axis];
        if (travel > ldexp(1, (int)vw_min(29 + stage->map.bits, 61)))
            ranges->held_count = 0;
    }
}

static bool rows_are_aligned(const vw_stage *stage)
{
    const vw_view *view = &stage->source.view;
    const int64_t quad = 4 * (int64_t)vw_type_size(stage->real);
    bool aligned = view->type == stage->real && 4 * view->stride[VW_X] == quad &&
                   (intptr_t)view->base % quad == 0 && view->offset % quad == 0;
    for (int a = VW_Y; a < VW_VIEW_AXES; a++)
        aligned &= view->size[a] == 1 || view->stride[a] % quad == 0;
    return aligned;
}

static double brick_bytes(const vw_stage *stage, const int piece[3])
{
    const int64_t size[3] = {piece[VW_X], piece[VW_Y], piece[VW_Z]};
    double bytes = 32.0 * (double)vw_type_size(stage->real);
    for (int a = 0; a < 3; a++) {
        const int taps = stage->taps[a], brick = VW_BRICK_SIZE(a, taps);
        const int padding = (int)vw_round_up(taps, brick) - taps + (a == VW_X ? 3 : 0);
        bytes *= ceil((vw_stage_reach(stage, a, size) + padding) / brick);
    }
    return bytes;
}

/* Takes the piece that copies least for each voxel. Returns false if none pays or fits. */
static bool shape_gather_shared(const vw_stage *stage, vw_launch *launch)
{
    const int threads[3] = {8, 4, 4};
    double least_copied = 0.375 * vw_stage_taps(stage) * (double)vw_type_size(stage->real);
    int piece[3] = {threads[VW_X]};
    for (piece[VW_Y] = threads[VW_Y]; piece[VW_Y] <= 32; piece[VW_Y] += threads[VW_Y]) {
        for (piece[VW_Z] = threads[VW_Z]; piece[VW_Z] <= 32; piece[VW_Z] += threads[VW_Z]) {
            const double bytes = brick_bytes(stage, piece);
            const double copied = bytes / piece[VW_X] /
                                  (double)vw_min(piece[VW_Y], stage->target.view.size[VW_Y]) /
                                  (double)vw_min(piece[VW_Z], stage->target.view.size[VW_Z]);
            if (bytes > VW_BRICK_BYTES)
                break;
            if (copied < least_copied) {
                least_copied = copied;
                vw_launch_shape(launch, VW_PROGRAM_GATHER_SHARED, threads, piece);
                launch->variant.aligned_rows = rows_are_aligned(stage);
            }
        }
    }
    return launch->variant.program == VW_PROGRAM_GATHER_SHARED;
}

/* Groups follow each other along x and y. They share the cache only if the source's rows run that
 * way too, so the target's z may have to take the place of y. */
void vw_launch_plan_gather(const vw_stage *given, int64_t shared_bytes, vw_launch *launch)
{
    vw_stage stage = *given;
    vw_stage_swap_source_axes(&stage, VW_X, vw_densest_axis(&stage.source.view));
    const vw_step *step = stage.map.step[VW_X];
    if (stage.target.view.size[VW_Z] >= 8 &&
        llabs(step[VW_Z].head) > vw_max(llabs(step[VW_Y].head), llabs(step[VW_X].head) / 2))
        vw_stage_swap_target_axes(&stage, VW_Y, VW_Z);
    vw_launch_describe(&stage, launch);
    const int *taps = stage.taps;
    const bool has_many_taps =
        taps[VW_X] >= 4 && taps[VW_Y] == taps[VW_X] && taps[VW_Z] == taps[VW_X];
    if (!has_many_taps || launch->variant.repeats || shared_bytes < VW_BRICK_BYTES ||
        !shape_gather_shared(&stage, launch))
        shape_gather(&stage, launch);
}
