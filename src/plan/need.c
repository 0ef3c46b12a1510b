#include "plan/need.h"

#include "core/view.h"
#include "math/point.h"
#include "math/prefilter.h"
#include "math/vote.h"
#include "plan/operations.h"

static bool meets_phase(vw_range indices, int64_t phase, int64_t period)
{
    return vw_modulo(phase - indices.first, period) <= indices.last - indices.first;
}

static vw_range folded(vw_range indices, const vw_window *whole)
{
    const int64_t length = whole->length, period = vw_fold_period(length, (int)whole->boundary);
    const int64_t a = vw_fold(indices.first, length, (int)whole->boundary);
    const int64_t b = vw_fold(indices.last, length, (int)whole->boundary);
    return (vw_range){meets_phase(indices, 0, period) ? 0 : vw_min(a, b),
                      meets_phase(indices, length - 1, period) ? length - 1 : vw_max(a, b)};
}

static vw_range wrapped(vw_range indices, int64_t length)
{
    const int64_t first = vw_modulo(indices.first, length), reach = indices.last - indices.first;
    return reach + 1 >= length ? (vw_range){0, length - 1} : (vw_range){first, first + reach};
}

vw_range vw_positions_of_box(const vw_position_map *map, int axis, const vw_box *box)
{
    int64_t last[3];
    for (int c = 0; c < 3; c++)
        last[c] = box->start[c] + box->size[c] - 1;
    vw_range positions;
    vw_position_range(map, axis, box->start, last, &positions.first, &positions.last);
    return positions;
}

vw_range vw_range_to_hold(vw_range indices, const vw_window *whole, int64_t margin)
{
    const int64_t least = -margin, greatest = whole->length - 1 + margin;
    switch (whole->boundary) {
    case VW_CONSTANT:
        return (vw_range){vw_max(indices.first, least), vw_min(indices.last, greatest)};
    case VW_CLAMP:
        return (vw_range){vw_clamp(indices.first, least, greatest),
                          vw_clamp(indices.last, least, greatest)};
    case VW_WRAP: return wrapped(indices, whole->length);
    default: return folded(indices, whole);
    }
}

vw_range vw_taps_used(const vw_window *window, int64_t least, int64_t greatest, int bits, int taps)
{
    if (vw_is_outside(window, least, greatest))
        return (vw_range){0, -1};
    const bool repeats = window->period && !vw_is_within(window, least, greatest);
    least = repeats ? window->lowest : vw_max(least, window->lowest);
    greatest = repeats ? window->highest : vw_min(greatest, window->highest);
    return (vw_range){vw_first_tap(least, bits, taps),
                      vw_first_tap(greatest, bits, taps) + taps - 1};
}

vw_range vw_kernel_taps_used(const vw_kernel *kernel, const vw_window *window,
                             const vw_position_map *map, int64_t least, int64_t greatest)
{
    const vw_support low = vw_support_at(kernel, kernel->shape, map, window->length, least);
    const vw_support high = vw_support_at(kernel, kernel->shape, map, window->length, greatest);
    return (vw_range){low.first, high.first + high.count - 1};
}

vw_limits vw_limits_through(const double row[3], const vw_limits displacement[3])
{
    vw_limits sum = {0, 0};
    for (int c = 0; c < 3; c++) {
        if (row[c] == 0) /* its limits may be endless */
            continue;
        sum.least += fmin(row[c] * displacement[c].least, row[c] * displacement[c].greatest);
        sum.greatest += fmax(row[c] * displacement[c].least, row[c] * displacement[c].greatest);
    }
    return sum;
}

/* What a warp's displacements add along a row of a matrix, within a box of the output. */
static vw_limits displacement_in(const vw_warp *warp, const double row[3], const vw_box *output)
{
    if (!warp->region_count)
        return vw_limits_through(row, warp->displacement);
    const vw_box frame = vw_box_of_one_frame(output);
    vw_limits found = {INFINITY, -INFINITY};
    for (int i = 0; i < warp->region_count; i++) {
        const vw_region *region = &warp->regions[i];
        const bool meets = vw_box_intersect(&frame, &region->box, &(vw_box){0});
        if (meets && region->parts)
            continue;
        if (meets)
            found = vw_limits_joined(found, vw_limits_through(row, region->displacement));
        i += region->parts;
    }
    return found;
}

/* What points or displacements may add to the map's positions along an axis. */
static vw_range scatter_of(const vw_plan *plan, int axis, const vw_box *output)
{
    const vw_window *whole = &plan->axis[axis].whole;
    const int bits = plan->positions.map.bits;
    if (vw_plan_has_points(plan) && plan->positions.points.is_bounded) {
        vw_limits within = plan->positions.points.within[axis];
        if (vw_window_ends(whole)) /* even points outside need the kernels, for their derivatives */
            within = (vw_limits){fmin(within.least, (double)whole->length - 1),
                                 fmax(within.greatest, 0)};
        return (vw_range){vw_fixed_point(within.least - 1, bits),
                          vw_fixed_point(within.greatest + 1, bits)};
    }
    if (vw_plan_displaced_by(plan)) {
        vw_limits displacement =
            displacement_in(vw_plan_displaced_by(plan),
                            plan->positions.chain.index_from_displacement.matrix[axis], output);
        if (vw_window_ends(whole) && isfinite(displacement.greatest - displacement.least))
            displacement = (vw_limits){vw_brought_near(whole, displacement.least),
                                       vw_brought_near(whole, displacement.greatest)};
        const int64_t rounding = (int64_t)1 << (bits - VW_SNAP_BITS);
        if (vw_is_near(whole, displacement.least) && vw_is_near(whole, displacement.greatest))
            return (vw_range){vw_fixed_point(displacement.least, bits) - rounding,
                              vw_fixed_point(displacement.greatest, bits) + rounding};
    }
    return (vw_range){-(whole->far << bits), whole->far << bits};
}

vw_range vw_taps_of_windows(const vw_plan *plan, int a, const vw_box *output)
{
    const int64_t last = vw_plan_window_start(plan, a, output->start[a] + output->size[a] - 1);
    return (vw_range){vw_plan_window_start(plan, a, output->start[a]),
                      last + plan->axis[a].taps - 1};
}

vw_range vw_taps_of_positions(const vw_plan *plan, int a, const vw_box *output)
{
    const vw_axis *axis = &plan->axis[a];
    const vw_window *whole = &axis->whole;
    const int bits = plan->positions.map.bits;
    const vw_range mapped = vw_positions_of_box(&plan->positions.map, a, output);
    const vw_range scatter = scatter_of(plan, a, output);
    int64_t least = mapped.first + scatter.first, greatest = mapped.last + scatter.last;
    if (!whole->period && (plan->extrapolates || !vw_is_outside(whole, least, greatest))) {
        least = vw_clamp(least, whole->lowest, whole->highest);
        greatest = vw_clamp(greatest, whole->lowest, whole->highest);
    }
    if (!plan->general_kernel || vw_is_outside(whole, least, greatest))
        return vw_taps_used(whole, least, greatest, bits, axis->taps);
    return vw_kernel_taps_used(&axis->kernel, whole, &plan->positions.map,
                               plan->kind == VW_OP_VOTE ? vw_snapped(least, bits) : least,
                               plan->kind == VW_OP_VOTE ? vw_snapped(greatest, bits) : greatest);
}

/* A mask, or an encoded copy, is matched with the input voxel by voxel, so neither may wrap. */
static vw_range unwrapped_for_mask(vw_range voxels, const vw_plan *plan, int axis)
{
    const int64_t length = plan->axis[axis].whole.length;
    const bool is_matched = plan->missing.applies || vw_plan_encodes(plan);
    return is_matched && voxels.last >= length ? (vw_range){0, length - 1} : voxels;
}

static bool set_axis(vw_box *box, int axis, vw_range indices)
{
    box->start[axis] = indices.first;
    box->size[axis] = indices.last - indices.first + 1;
    return box->size[axis] > 0;
}

static vw_need need_under_one_map(const vw_plan *plan, const vw_box *output)
{
    const vw_need nothing = {.nothing = true};
    if (plan->misses_input || !vw_plan_has_input(plan))
        return nothing;
    vw_need need = {.taps = *output, .voxels = *output};
    for (int a = 0; a < 3; a++) {
        const vw_axis *axis = &plan->axis[a];
        const int64_t halo = VW_HALO_OF(axis->prefilter, plan->real == VW_FLOAT64);
        /* Unbounded points need the whole image, so one sampler can serve all their plans. */
        const int64_t beyond = axis->whole.length + halo;
        vw_range used = vw_plan_has_points(plan) && !plan->positions.points.is_bounded
                            ? (vw_range){-beyond, 2 * beyond}
                            : vw_operation_of(plan)->taps(plan, a, output);
        if (used.first > used.last)
            return nothing;
        if (plan->missing.applies && axis->blends) /* for the linear taps */
            used = (vw_range){used.first - 1, used.last + 1};
        if (vw_plan_ends_in_missing(plan, a)) /* the stages need one voxel to mark it missing */
            used = (vw_range){vw_min(used.first, axis->whole.length - 1), vw_max(used.last, 0)};
        const vw_range taps = vw_range_to_hold(used, &axis->whole, halo);
        const vw_range voxels = unwrapped_for_mask(
            vw_range_to_hold((vw_range){taps.first - halo, taps.last + halo}, &axis->whole, 0),
            plan, a);
        if (!set_axis(&need.taps, a, taps) || !set_axis(&need.voxels, a, voxels))
            return nothing;
    }
    return need;
}

static void grow_to_hold(vw_box *box, const vw_box *other, const vw_plan *plan)
{
    for (int a = 0; a < 3; a++) {
        const vw_range both = {
            vw_min(box->start[a], other->start[a]),
            vw_max(box->start[a] + box->size[a], other->start[a] + other->size[a]) - 1};
        const vw_window *whole = &plan->axis[a].whole;
        set_axis(box, a, whole->boundary == VW_WRAP ? wrapped(both, whole->length) : both);
    }
}

vw_need vw_plan_need(const vw_plan *plan, const vw_box *output)
{
    if (!plan->frames)
        return need_under_one_map(plan, output);
    vw_need all = {.nothing = true};
    for (int64_t f = 0; f < output->size[VW_FRAME]; f++) {
        const vw_need one = need_under_one_map(&plan->frames[output->start[VW_FRAME] + f], output);
        if (all.nothing) {
            all = one;
        } else if (!one.nothing) {
            grow_to_hold(&all.taps, &one.taps, plan);
            grow_to_hold(&all.voxels, &one.voxels, plan);
        }
    }
    return all;
}

int vw_plan_unwrap(const vw_plan *plan, const vw_box *voxels, vw_unwrapped pieces[VW_MAX_BOXES])
{
    if (vw_box_count(voxels) == 0)
        return 0;
    int count = 1;
    pieces[0] = (vw_unwrapped){*voxels, *voxels};
    for (int a = 0; a < 3; a++) {
        const int64_t length = plan->axis[a].whole.length;
        const int64_t beyond = voxels->start[a] + voxels->size[a] - length;
        const bool all_beyond = voxels->start[a] >= length;
        for (int i = 0; all_beyond && i < count; i++)
            pieces[i].in_image.start[a] -= length;
        if (beyond <= 0 || all_beyond)
            continue;
        for (int i = 0; i < count; i++) {
            vw_unwrapped *before = &pieces[i], *after = &pieces[count + i];
            *after = *before;
            before->in_image.size[a] = before->in_box.size[a] = voxels->size[a] - beyond;
            after->in_image.size[a] = after->in_box.size[a] = beyond;
            after->in_image.start[a] = 0;
            after->in_box.start[a] = length;
        }
        count *= 2;
    }
    return count;
}
