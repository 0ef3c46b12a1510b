/* The filters with windows: every tap of every voxel, with sums of 128 bits. */
#include "math/gradient.h"
#include "math/normalize.h"
#include "math/rank.h"
#include "math/window.h"
#include "reference/layer.h"

uint64_t vw_stored_value(const vw_tile *tile, double value)
{
    const vw_plan *plan = tile->plan;
    const vw_missing *missing = &plan->missing;
    if (missing->applies && isnan(value))
        return vw_is_integer(plan->output.type)
                   ? missing->result
                   : vw_encode(missing->keeps_nodata ? missing->nodata : NAN, plan->output.type, 0,
                               0);
    if (plan->clips)
        value = vw_clip(value, tile->range.least, tile->range.greatest);
    if (missing->has_nodata && vw_is_integer(plan->output.type))
        value = vw_avoid_nodata(value, missing->nodata, plan->output.type, plan->rounding,
                                tile->tolerance);
    return vw_encode(value, plan->output.type, plan->rounding, tile->tolerance);
}

__extension__ typedef __int128 wide;

/* The taps of one output voxel that are not cropped. */
typedef struct block {
    const vw_layer *image;
    int64_t first[3], size[3], count;
} block;

static block block_at(const vw_layer *image, const vw_plan *plan, const int64_t voxel[3])
{
    block made = {image, .count = 1};
    for (int a = 0; a < 3; a++) {
        const vw_axis *axis = &plan->axis[a];
        int64_t first = vw_plan_window_start(plan, a, voxel[a]), end = first + axis->taps;
        if (axis->kernel.crops) {
            first = vw_max(first, 0);
            end = vw_min(end, axis->whole.length);
        }
        made.first[a] = first;
        made.count *= made.size[a] = end - first;
    }
    return made;
}

typedef struct tap {
    double value;
    uint64_t bits;
    bool counts;
} tap;

static tap tap_of(const block *from, int64_t number)
{
    const vw_layer *image = from->image;
    int64_t index[3];
    for (int a = 0; a < 3; number /= from->size[a++])
        index[a] = from->first[a] + number % from->size[a];
    const double value = vw_layer_value(image, index);
    return (tap){value, vw_layer_label(image, index), !image->missing || isfinite(value)};
}

static wide whole_of(uint64_t bits, vw_type type)
{
    return bits > vw_integer_max(type) ? (int64_t)(bits | ~vw_integer_max(type)) : (wide)bits;
}

static uint64_t stored_whole(const vw_plan *plan, wide whole, bool is_below)
{
    const vw_type type = plan->output.type;
    const wide least = vw_integer_min(type), greatest = vw_integer_max(type);
    const uint64_t bits = (uint64_t)(whole < least ? least : whole > greatest ? greatest : whole);
    return plan->missing.has_nodata ? vw_step_aside(bits, plan->missing.result, type, is_below)
                                    : bits;
}

static uint64_t exact_mean(const vw_plan *plan, const block *taps, int64_t valid)
{
    wide sum = 0;
    for (int64_t i = 0; i < taps->count; i++) {
        const tap one = tap_of(taps, i);
        sum += one.counts ? whole_of(one.bits, plan->input.type) : 0;
    }
    if (!vw_is_integer(plan->output.type))
        return vw_encode((double)sum / (double)valid, plan->output.type, 0, 0);
    const wide twice_rest = 2 * (sum % valid), sign = sum < 0 ? -1 : 1;
    const bool away = plan->rounding == VW_ROUND_TRUNCATE ? false
                      : plan->rounding == VW_ROUND_NEAREST && sign == -1
                          ? -twice_rest > valid
                          : sign * twice_rest >= valid;
    const wide rounded = sum / valid + (away ? sign : 0);
    return stored_whole(plan, rounded, sum < rounded * valid);
}

static uint64_t plain_mean(const vw_tile *tile, const block *taps, int64_t valid)
{
    long double sum = 0;
    for (int64_t i = 0; i < taps->count; i++) {
        const tap one = tap_of(taps, i);
        sum += one.counts ? one.value : 0;
    }
    return vw_stored_value(tile, (double)(sum / valid));
}

static vw_key extreme(const block *taps, bool least)
{
    vw_key highest = 0;
    for (int64_t i = 0; i < taps->count; i++) {
        const tap one = tap_of(taps, i);
        const vw_key rank = vw_rank_of(one.bits, taps->image->type, least);
        highest = one.counts && rank > highest ? rank : highest;
    }
    return vw_bits_of_rank(highest, taps->image->type, least);
}

/* Finds the commonest key by counting each in rising order. */
static vw_key mode(const vw_plan *plan, const block *taps, int64_t uncounted)
{
    const int whole[3] = {plan->axis[0].taps, plan->axis[1].taps, plan->axis[2].taps};
    const int64_t *size = taps->size;
    vw_key from = 0, winner = 0;
    for (int64_t most = 0, fewest_steps = 0; uncounted > 0 && uncounted >= most;) {
        vw_key next = ~(vw_key)0;
        int64_t count = 0, steps = INT64_MAX;
        for (int64_t i = 0; i < taps->count; i++) {
            const tap one = tap_of(taps, i);
            const vw_key key = vw_key_of(one.bits, taps->image->type);
            if (!one.counts || key < from || key > next)
                continue;
            const int64_t own = vw_steps_from_middle(whole, i % size[0], i / size[0] % size[1],
                                                     i / size[0] / size[1]);
            count = key == next ? count + 1 : 1;
            steps = key == next ? vw_min(steps, own) : own;
            next = key;
        }
        if (count > most ||
            (count == most && steps < fewest_steps && plan->label_rule != VW_TIES_TO_SMALLEST)) {
            winner = next;
            most = count;
            fewest_steps = steps;
        }
        uncounted -= count;
        from = next + 1;
    }
    return vw_bits_of_key(winner, taps->image->type);
}

uint64_t vw_layer_reduce(const vw_layer *image, const vw_tile *tile, const int64_t voxel[3])
{
    const vw_plan *plan = tile->plan;
    const vw_missing *missing = &plan->missing;
    const block taps = block_at(image, plan, voxel);
    int64_t valid = missing->applies ? 0 : taps.count;
    for (int64_t i = 0; missing->applies && i < taps.count; i++)
        valid += tap_of(&taps, i).counts;
    if (valid == 0 ||
        vw_is_missing((double)valid / (double)taps.count, missing->min_weight, plan->tie_margin))
        return vw_stored_value(tile, NAN);
    if (plan->reduction.reduce == VW_REDUCE_MEAN)
        return vw_plan_sums_exactly(plan) ? exact_mean(plan, &taps, valid)
                                          : plain_mean(tile, &taps, valid);
    const vw_type from = plan->input.type, to = plan->output.type;
    const vw_key bits = plan->reduction.reduce == VW_REDUCE_MODE
                            ? mode(plan, &taps, valid)
                            : extreme(&taps, plan->reduction.reduce == VW_REDUCE_MIN);
    if (vw_is_integer(from) && vw_is_integer(to))
        return stored_whole(plan, whole_of(bits, from), false);
    return from == to ? bits : vw_stored_value(tile, vw_decode(bits, from));
}

void vw_layer_gradient(const vw_layer *image, const vw_plan *plan, const int64_t voxel[3],
                       double result[4])
{
    const vw_gradient_plan *filter = &plan->gradient;
    const vw_cross_weights cross = vw_cross_weights_of(filter->stencil);
    const double by_distance[] = {cross.centre, cross.edge, cross.corner};
    double derivative[3] = {0}, vector[3] = {0};
    for (int k = 0; k < VW_NEIGHBOURS; k++) {
        const int step[3] = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
        const int steps = (step[0] != 0) + (step[1] != 0) + (step[2] != 0);
        const int64_t index[3] = {voxel[0] + step[0], voxel[1] + step[1], voxel[2] + step[2]};
        for (int a = 0; a < 3; a++)
            if (step[a] && by_distance[steps - 1] != 0)
                derivative[a] += step[a] * by_distance[steps - 1] * vw_layer_value(image, index);
    }
    for (int row = 0; row < 3; row++) {
        for (int a = 0; a < 3; a++)
            vector[row] += filter->turn[row][a] != 0 ? filter->turn[row][a] * derivative[a] : 0;
        result[row] = vector[row];
    }
    const bool has_nan = isnan(vector[0]) || isnan(vector[1]) || isnan(vector[2]);
    result[filter->vector_length] = has_nan ? NAN : hypot(hypot(vector[0], vector[1]), vector[2]);
}
