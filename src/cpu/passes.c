#include "cpu/passes.h"

#include <stdlib.h>
#include <string.h>

/* Taps further out than this find what nearer ones do. */
static int64_t longest_radius(const vw_window *window)
{
    switch (window->boundary) {
    case VW_WRAP: return window->length / 2;
    case VW_MIRROR: return window->length - 1;
    default: return window->length;
    }
}

/* The tap within that radius that finds the same voxel. */
static int64_t folded_tap(const vw_window *window, int64_t tap, int64_t radius)
{
    if (llabs(tap) <= radius)
        return tap;
    if (window->boundary == VW_CLAMP || window->boundary == VW_CONSTANT)
        return vw_clamp(tap, -radius, radius);
    const int64_t period = window->boundary == VW_WRAP ? window->length : vw_max(2 * radius, 1);
    return ((tap + radius) % period + period) % period - radius;
}

/* Chebyshev's nodes, moved to voxels. */
static void share_out(vw_line_filter *filter, double *share)
{
    const int *node = filter->node, count = filter->nodes;
    for (int n = 0; n < count; n++)
        filter->node[n] =
            (int)lround((filter->block - 1) * (1 - cos(M_PI * (n + 0.5) / count)) / 2);
    filter->share = share;
    for (int voxel = 0; voxel < filter->block; voxel++)
        for (int n = 0; n < count; n++, share++) {
            *share = 1;
            for (int other = 0; other < count; other++)
                *share *= other == n ? 1 : (double)(voxel - node[other]) / (node[n] - node[other]);
        }
}

static double *take_doubles(vw_scratch *scratch, int64_t count)
{
    const vw_view view =
        vw_scratch_take(scratch, &(vw_box){.size = {count, 1, 1, 1}}, VW_FLOAT64, 1).view;
    return view.base ? (double *)vw_view_data(&view) : NULL;
}

static vw_line_filter filter_of(const vw_stage *pass, vw_scratch *scratch)
{
    const int axis = pass->pass_axis;
    const vw_window *window = &pass->source.window[axis];
    const bool in_double = pass->real == VW_FLOAT64;
    const double rate = (double)pass->kernel[axis].rate[0] + pass->kernel[axis].rate[1];
    const double sigma = M_SQRT1_2 / rate, sigmas_to_underflow = in_double ? 37 : 13;
    const int64_t radius = (int64_t)fmin(pass->taps[axis] >> 1, sigmas_to_underflow * sigma);
    const int64_t folded = vw_min(radius, longest_radius(window));

    /* These many nodes keep the error to a fiftieth of each precision's bound. */
    const int nodes = in_double ? VW_MOST_NODES : 6;
    const double block = floor(fmin(sigma / 2, sqrt(2.0 * nodes * (double)radius)));
    const double cost_in_blocks = 2 * nodes * (double)radius / block + 2 * block +
                                  4 * nodes * (1 + 2 * (double)radius / (double)window->length);
    const bool has_blocks = block >= 4 * nodes && cost_in_blocks < 2 * (double)folded;

    const int64_t kept = has_blocks ? radius : folded;
    vw_line_filter made = {.taps = (int)(2 * kept + 1),
                           .block = has_blocks ? (int)block : 0,
                           .nodes = has_blocks ? nodes : 0};
    double *weight = take_doubles(scratch, 2 * made.taps + 1 + made.block * made.nodes);
    if (!weight)
        return made;
    double *before = weight + made.taps, sum = 0;
    memset(weight, 0, (size_t)(made.taps + 1) * sizeof *weight);
    for (int64_t tap = -radius; tap <= radius; tap++) {
        const double each = exp(-pow((double)tap * rate, 2));
        weight[kept + folded_tap(window, tap, kept)] += each;
        sum += each;
    }
    for (int k = 0; k < made.taps; k++)
        before[k + 1] = before[k] + (weight[k] /= sum);
    made.weight = weight;
    made.before = before;
    share_out(&made, before + made.taps + 1);
    return made;
}

static bool is_long_gaussian(const vw_stage *stage)
{
    bool is = false;
    for (int a = 0; stage->kind == VW_STAGE_CONVOLVE && a < 3; a++)
        is |= stage->taps[a] > 1 && stage->kernel[a].shape == VW_SAMPLED_GAUSSIAN;
    return is;
}

/* A piece then takes whole lines, which must fit the cache. */
static bool can_go_in_place(const vw_stage *rest, int axis)
{
    enum { LONGEST_LINE = 4096 };
    const vw_window *from = &rest->source.window[axis], *to = &rest->target.window[axis];
    return from->start == to->start && from->size == to->size && to->size <= LONGEST_LINE;
}

void vw_plan_passes(const vw_stage *stage, vw_scratch *scratch, vw_passes *made)
{
    made->stage[0] = *stage;
    made->count = !is_long_gaussian(stage);
    if (made->count)
        return;
    vw_stage rest = vw_stage_narrowed_to_windows(stage);
    rest.kind = VW_STAGE_PASS;
    const int last = stage->taps[VW_X] > 1 ? VW_X : stage->taps[VW_Y] > 1 ? VW_Y : VW_Z;
    for (int axis = VW_Z; axis >= last; axis--) {
        if (stage->taps[axis] == 1)
            continue;
        vw_stage *pass = &made->stage[made->count];
        const bool is_in_place = axis != last && made->count && can_go_in_place(&rest, axis);
        if (axis == last) {
            *pass = rest;
        } else if (is_in_place) {
            *pass = rest;
            pass->target = rest.source;
        } else {
            *pass = vw_stage_split_off(&rest, axis, scratch, stage->real, 1);
        }
        pass->pass_axis = axis;
        if (pass->kernel[axis].crops) {
            pass->source.window[axis].boundary = VW_CONSTANT;
            pass->source.border = 0;
        }
        made->filter[made->count] = filter_of(pass, scratch);
        made->filter[made->count].is_in_place = is_in_place;
        pass->sample.line_filter = &made->filter[made->count++];
    }
}
