/* From a map between indices, with its rounding errors, to the positions that the engines use. */

#include "core/error.h"
#include "math/prefilter.h"
#include "math/vote.h"
#include "plan/kernels.h"
#include "plan/operations.h"
#include "plan/plan.h"

enum { MIN_FRACTION_BITS = 26 };

static double last_index(const vw_plan *plan, int output_axis)
{
    return (double)(plan->output.grid.size[output_axis] - 1);
}

/* The range of one row of a map over the indices from `first` to `last`. */
static vw_limits row_range(const vw_affine *map, int row, const double first[3],
                           const double last[3])
{
    vw_limits range = {map->offset[row], map->offset[row]};
    for (int c = 0; c < 3; c++) {
        range.least += fmin(map->matrix[row][c] * first[c], map->matrix[row][c] * last[c]);
        range.greatest += fmax(map->matrix[row][c] * first[c], map->matrix[row][c] * last[c]);
    }
    return range;
}

static vw_limits range_over_output(const vw_plan *plan, const vw_affine *map, int row)
{
    const double first[3] = {0};
    const double last[3] = {last_index(plan, 0), last_index(plan, 1), last_index(plan, 2)};
    return row_range(map, row, first, last);
}

/* How far the positions along an axis stray from those of the nearest map onto whole indices. */
static double distance_from_whole(const vw_plan *plan, int axis)
{
    vw_affine excess = plan->positions.input_from_output;
    excess.offset[axis] -= round(excess.offset[axis]);
    for (int c = 0; c < 3; c++)
        excess.matrix[axis][c] -= round(excess.matrix[axis][c]);
    const vw_limits range = range_over_output(plan, &excess, axis);
    return fmax(-range.least, range.greatest);
}

double vw_span_along(const vw_affine *input_from_output, int axis)
{
    const double *row = input_from_output->matrix[axis];
    return hypot(hypot(row[0], row[1]), row[2]);
}

/* Widens the kernels that must average or antialias, and returns whether there were any. */
static bool widen_kernels(vw_plan *plan)
{
    /* Headers hold float32, which leaves a span that was meant to be 1 this far off. */
    const double noise = 0x1p-20;
    bool widened = false;
    for (int a = 0; a < 3; a++) {
        const double span = plan->span[a], limit = plan->antialias_above;
        if (plan->axis[a].interpolator->averages
                ? !vw_plan_has_points(plan) && fabs(span - 1) > noise
                : limit && span > limit * (1 + noise))
            vw_axis_widen(&plan->axis[a], span);
        widened |= plan->axis[a].widened;
    }
    return widened;
}

/* Snaps to whole indices the axes that nearly map onto them, and marks those in `whole`. A map
 * within `copy_distance` on every axis is a copy; one axis alone must be within `noise`. */
static void snap_to_whole(vw_plan *plan, double copy_distance, double noise, bool whole[3])
{
    bool copy = true;
    for (int a = 0; a < 3; a++)
        copy = copy && !vw_axis_smooths(&plan->axis[a]) &&
               distance_from_whole(plan, a) <= copy_distance;
    vw_affine *map = &plan->positions.input_from_output;
    for (int a = 0; a < 3; a++) {
        whole[a] = copy || distance_from_whole(plan, a) <= noise;
        if (!whole[a])
            continue;
        map->offset[a] = round(map->offset[a]);
        for (int c = 0; c < 3; c++)
            map->matrix[a][c] = round(map->matrix[a][c]);
    }
}

/* Zeroes the entries that move no position by more than rounding does. */
static void drop_noise(vw_plan *plan, double noise)
{
    for (int a = 0; a < 3; a++)
        for (int c = 0; c < 3; c++)
            if (fabs(plan->positions.input_from_output.matrix[a][c]) * last_index(plan, c) <=
                noise / 2)
                plan->positions.input_from_output.matrix[a][c] = 0;
}

/* Pairs each output axis with an input axis, trying the straight pairing first. */
static bool find_alignment(const vw_affine *map, int along[3])
{
    static const int orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                     {2, 1, 0}, {1, 2, 0}, {2, 0, 1}};
    for (int i = 0; i < VW_COUNT(orders); i++) {
        bool fits = true;
        for (int c = 0; c < 3; c++) {
            along[c] = orders[i][c];
            for (int a = 0; a < 3; a++)
                fits = fits && (a == along[c] || map->matrix[a][c] == 0);
        }
        if (fits)
            return true;
    }
    return false;
}

static void drop_needless_taps(vw_plan *plan, const bool whole[3])
{
    const bool copy = whole[0] && whole[1] && whole[2];
    for (int a = 0; a < 3; a++) {
        vw_axis *axis = &plan->axis[a];
        const bool uniform = axis->whole.length == 1 && axis->whole.boundary != VW_CONSTANT &&
                             axis->kernel.normalizes;
        /* The gather engine is fastest with the same taps along x and y. */
        const bool pays = plan->axis_aligned || copy || a == VW_Z || vw_axis_is_general(axis);
        if (pays && (copy || !plan->textured) &&
            (uniform || (whole[a] && !vw_axis_smooths(axis))) &&
            (axis->taps > 1 || !axis->prefilter)) {
            vw_axis_set_plain(axis, VW_NEAREST);
            axis->blends = false;
        }
        /* One tap never blends with the constant, which can then be copied like the fill. */
        if (axis->taps == 1 && !axis->prefilter && axis->whole.boundary == VW_CONSTANT &&
            !plan->missing.applies) {
            axis->whole.boundary = VW_CLAMP;
            axis->domain = axis->domain ? axis->domain : VW_DOMAIN_FACES;
        }
    }
}

/* With missing data, one tap becomes a vote among the linear taps, which never blends them. Points
 * whose axes were all dropped are left out, since they may ask for a gradient. */
static vw_status pick_nearest_valid(vw_plan *plan, vw_error *err)
{
    if (!plan->missing.applies || vw_plan_taps(plan) > 1 ||
        (vw_plan_has_points(plan) && !plan->axis[VW_X].blends && plan->kind != VW_OP_VOTE))
        return VW_OK;
    if (plan->kind == VW_OP_DERIVATIVES)
        return vw_fail(err, VW_EINVAL, "with missing data, nearest has no gradient; choose linear");
    *plan = vw_plan_made_linear(plan);
    plan->kind = VW_OP_VOTE;
    plan->label_rule = VW_NEAREST_VALID;
    plan->is_color &= vw_colours_fit_keys(&plan->input);
    return VW_OK;
}

/* A kernel that is not summed along the axes costs the product of its taps. Antialiasing widens it
 * only as far as the output shrinks, so the limit goes by the larger image. */
static vw_status check_all_taps(const vw_plan *plan, vw_error *err)
{
    enum { MOST_PER_VOXEL = 64 * 64 * 64 };
    const double always_allowed = 0x1p36; /* some seconds of one core */
    double taps = 1, input = 1, output = 1;
    for (int a = 0; a < 3; a++) {
        const vw_axis *axis = &plan->axis[a];
        taps *= (double)(axis->kernel.crops ? vw_min(axis->taps, axis->whole.length) : axis->taps);
        input *= (double)plan->input.grid.size[a];
        output *= (double)plan->output.grid.size[a];
    }
    const double most = fmax(always_allowed, MOST_PER_VOXEL * fmax(input, output)) / output;
    if (taps <= most)
        return VW_OK;
    return vw_fail(err, VW_EINVAL,
                   "the kernel covers %.0f voxels, and a job of this size takes at most %.0f; "
                   "name a narrower interpolator, or smooth the image first",
                   taps, floor(most));
}

/* Sets the properties that depend on the taps that are left, and checks their number. */
static vw_status derive_properties(vw_plan *plan, vw_error *err)
{
    bool overshoots = false;
    if (vw_plan_is_nearest(plan)) /* a vote of one tap is a copy */
        plan->kind = VW_OP_INTERPOLATE;
    const bool sums_along_axes = plan->axis_aligned && plan->kind != VW_OP_VOTE;
    plan->general_kernel = plan->kind == VW_OP_VOTE || plan->kind == VW_OP_DERIVATIVES;
    for (int a = 0; a < 3; a++) {
        vw_axis *axis = &plan->axis[a];
        plan->general_kernel |= vw_axis_is_general(axis);
        overshoots |= vw_axis_overshoots(axis);
        if (vw_operation_of(plan)->is_filter) /* filters check their own taps */
            continue;
        if (axis->kernel.crops &&
            axis->taps > VW_MAX_GENERAL_TAPS) { /* it has none beyond the image */
            axis->half_width = fmin(axis->half_width, (double)axis->whole.length + 1);
            axis->taps = (int)vw_clamp(axis->whole.length, VW_MAX_GENERAL_TAPS, axis->taps);
        }
        const int limit = sums_along_axes ? (int)vw_clamp(VW_MAX_SPANS * axis->whole.length,
                                                          VW_MAX_GENERAL_TAPS, VW_MAX_ALIGNED_TAPS)
                                          : VW_MAX_GENERAL_TAPS;
        if (axis->taps > limit)
            return vw_fail(
                err, VW_EINVAL,
                "the kernel spans %.0f voxels along %c, and such a job takes at most %d; "
                "shrink the image in steps, or name a narrower interpolator",
                ceil(2 * axis->half_width), 'x' + a, limit);
    }
    if (!sums_along_axes && !vw_operation_of(plan)->is_filter)
        VW_TRY(check_all_taps(plan, err));
    plan->clips &= overshoots;
    plan->textured &= plan->axis[VW_X].taps > 1 && !plan->general_kernel;
    /* With less valid weight than this, a vote could not tell a majority from a tie. */
    plan->missing.min_weight =
        fmax(plan->missing.min_weight, plan->kind == VW_OP_VOTE ? 0x1p-10 : 0);
    for (int a = 0; (plan->general_kernel || plan->missing.applies) && a < 3; a++)
        if (plan->axis[a].domain == VW_DOMAIN_REPEATED)
            return vw_fail(err, VW_EINVAL,
                           "VW_DOMAIN_REPEATED takes plain B-splines alone, without a gradient or "
                           "missing data");
    return VW_OK;
}

static bool is_bounded(const vw_axis *axis)
{
    return axis->domain == VW_DOMAIN_FACES || axis->domain == VW_DOMAIN_CENTERS;
}

/* Whether a face of the input has the whole output far beyond it, which may be too far for fixed
 * point. */
static bool is_far_from_input(const vw_plan *plan)
{
    for (int a = 0; a < 3; a++) {
        const double margin = 2 * VW_MAX_HALO + plan->axis[a].half_width;
        const vw_window *whole = &plan->axis[a].whole;
        const vw_limits at = range_over_output(plan, &plan->positions.input_from_output, a);
        const bool ends_in_fill = !plan->axis[a].domain && whole->boundary == VW_CONSTANT &&
                                  !vw_plan_ends_in_missing(plan, a);
        if ((is_bounded(&plan->axis[a]) || ends_in_fill) &&
            (at.greatest < -margin || at.least > (double)whole->length + margin))
            return true;
    }
    return false;
}

/* Whether a face of the output has the whole input beyond it, as when they pass at an angle. */
static bool is_beside_input(const vw_plan *plan)
{
    vw_affine output_from_input;
    if (!vw_affine_invert(&plan->positions.input_from_output, &output_from_input))
        return false;
    double first[3], last[3];
    for (int a = 0; a < 3; a++) {
        if (a < plan->input.grid.ndim && !is_bounded(&plan->axis[a]))
            return false;
        first[a] = -0.501;
        last[a] = (double)plan->axis[a].whole.length - 0.499;
    }
    for (int c = 0; c < 3; c++) {
        const vw_limits at = row_range(&output_from_input, c, first, last);
        if (at.greatest < 0 || at.least > last_index(plan, c))
            return true;
    }
    return false;
}

/* A bound on what the map gives along an axis, and on the terms that it sums. */
static double map_reach(const vw_plan *plan, int axis)
{
    double reach = fabs(plan->positions.input_from_output.offset[axis]);
    for (int c = 0; c < 3; c++)
        reach += fabs(plan->positions.input_from_output.matrix[axis][c]) * last_index(plan, c);
    return reach;
}

/* A distance that takes any position beyond the image and a kernel's reach, or spans a period. */
static double far_distance(const vw_plan *plan, int axis)
{
    return ceil(map_reach(plan, axis) + plan->axis[axis].search) +
           4 * (double)plan->axis[axis].whole.length + VW_MAX_GENERAL_TAPS;
}

/* A bound on every position and on the input's indices. */
static double largest_index(const vw_plan *plan)
{
    double largest = 1;
    for (int a = 0; a < 3; a++) {
        const double reach = map_reach(plan, a) +
                             (plan->general_kernel ? plan->axis[a].half_width : 0) +
                             (vw_plan_scatters(plan) ? far_distance(plan, a) : 0);
        largest = fmax(largest, fmax(reach, (double)plan->axis[a].whole.length));
    }
    return largest;
}

static void set_limits(vw_axis *axis, int bits)
{
    vw_window *whole = &axis->whole;
    const int64_t last = (whole->length - 1) << bits, snap = (int64_t)1 << (bits - VW_SNAP_BITS);
    whole->lowest = -VW_ENDLESS;
    whole->highest = VW_ENDLESS;
    if (axis->domain == VW_DOMAIN_FACES) { /* where the nearest voxel is one of the image's */
        whole->lowest = -vw_centred(0, bits, 1);
        whole->highest = whole->lowest + (whole->length << bits) - 1;
    } else if (axis->domain) {
        const int64_t inset = llround(ldexp(axis->inset, bits));
        whole->lowest = inset - snap;
        whole->highest = last - inset + (axis->half_open ? -snap - 1 : snap);
        whole->period = axis->domain == VW_DOMAIN_REPEATED ? last : 0;
    }
}

static vw_status make_fixed_point(vw_plan *plan, vw_error *err)
{
    const bool single = plan->real == VW_FLOAT32;
    const double largest = largest_index(plan);
    if (!(largest < ldexp(1, 61 - MIN_FRACTION_BITS)))
        return vw_fail(err, VW_EINVAL,
                       "the output reaches input index %.3g, and voxwarp stops at %.3g; check the "
                       "transform and the two grids",
                       largest, ldexp(1, 61 - MIN_FRACTION_BITS));
    vw_position_map *map = &plan->positions.map;
    map->bits = (int)fmin(single ? VW_SINGLE_BITS : VW_DOUBLE_BITS, 60 - ilogb(largest));
    map->spare_bits = single ? map->bits - VW_SINGLE_KEPT_BITS : VW_DOUBLE_SPARE_BITS;
    for (int a = 0; a < 3; a++) {
        set_limits(&plan->axis[a], map->bits);
        vw_axis_fix_kernel(&plan->axis[a], map);
        plan->axis[a].whole.far = vw_plan_scatters(plan) ? (int64_t)far_distance(plan, a) : 0;
        map->origin[a] = llround(ldexp(plan->positions.input_from_output.offset[a], map->bits)) +
                         ((int64_t)1 << (map->spare_bits - 1));
        for (int c = 0; c < 3; c++) {
            const double step = ldexp(plan->positions.input_from_output.matrix[a][c], map->bits);
            const double tail = fmin(ldexp(step - floor(step), 32), UINT32_MAX);
            map->step[a][c] = (vw_step){(int64_t)floor(step), (uint64_t)tail};
        }
    }
    return VW_OK;
}

/* Copying a value needs double precision only to convert it to or from float64. A sum of very many
 * taps needs it to meet single precision's error bound, as does the steep edge of a narrow area. */
static vw_type choose_real(const vw_plan *plan, vw_precision precision)
{
    enum { MAX_SINGLE_TAPS = 1024 };
    if (vw_plan_keeps_values(plan))
        return (plan->input.type == VW_FLOAT64) != (plan->output.type == VW_FLOAT64) ? VW_FLOAT64
                                                                                     : VW_FLOAT32;
    for (int a = 0; a < 3; a++)
        if (plan->axis[a].taps > MAX_SINGLE_TAPS ||
            (plan->axis[a].kernel.shape == VW_AREA && plan->axis[a].parameter < 1.0 / 8))
            return VW_FLOAT64;
    return precision == VW_DOUBLE ? VW_FLOAT64 : VW_FLOAT32;
}

static void settle_linear_map(vw_plan *plan, bool single, bool widened, bool whole[3])
{
    const double noise = single ? 0x1p-24 : 0x1p-41, copy_distance = single ? 0x1p-16 : 0x1p-40;
    plan->misses_input = !plan->extrapolates && (is_far_from_input(plan) || is_beside_input(plan));
    /* A widened kernel is too smooth to feel the tilt that float32 headers leave between grids. */
    drop_noise(plan, widened ? copy_distance : noise);
    snap_to_whole(plan, copy_distance, noise, whole);
    plan->axis_aligned = find_alignment(&plan->positions.input_from_output, plan->along);
}

vw_status vw_plan_settle_mapping(vw_plan *plan, vw_precision precision, vw_error *err)
{
    if (!vw_affine_is_finite(&plan->positions.input_from_output))
        return vw_fail(err, VW_EINVAL, "the matrix and offset from output to input are not finite");
    bool whole[3] = {false};
    const bool widened = widen_kernels(plan);
    if (!vw_plan_scatters(plan))
        settle_linear_map(plan, precision != VW_DOUBLE, widened, whole);
    drop_needless_taps(plan, whole);
    VW_TRY(pick_nearest_valid(plan, err));
    VW_TRY(derive_properties(plan, err));
    plan->axis_aligned &= !plan->textured; /* a texture's axes cannot be reordered */
    plan->real = choose_real(plan, precision);
    if (plan->misses_input)
        return VW_OK;
    VW_TRY(make_fixed_point(plan, err));
    const vw_box everything = vw_box_of_image(&plan->output);
    plan->misses_input = !vw_plan_scatters(plan) && vw_plan_need(plan, &everything).nothing;
    return VW_OK;
}

vw_status vw_plan_resettle_mapping(vw_plan *plan, vw_error *err)
{
    bool whole[3];
    for (int a = 0; a < 3; a++)
        whole[a] = !vw_plan_scatters(plan) && distance_from_whole(plan, a) == 0;
    if (plan->axis_aligned)
        find_alignment(&plan->positions.input_from_output, plan->along);
    drop_needless_taps(plan, whole);
    return make_fixed_point(plan, err);
}
