#include "check/compare.h"

#include "math/score.h"

#include <inttypes.h>
#include <stdio.h>

/* Conversion never reorders values, so the ends of the allowed range stay its ends. */
bool vw_could_round_to(vw_type type, vw_rounding rounding, double found, double exact,
                       double allowed)
{
    const double tolerance = fmin(allowed / 10, 1);
    const double least = vw_decode(vw_encode(exact - allowed, type, rounding, tolerance), type);
    const double most = vw_decode(vw_encode(exact + allowed, type, rounding, tolerance), type);
    return isnan(least) ? isnan(found) : found >= least && found <= most;
}

static bool is_within(const vw_plan *plan, double found, double exact, double allowed)
{
    return vw_could_round_to(plan->output.type, plan->rounding, found, exact, allowed);
}

/* A narrower type's own rounding would hide the device's error. */
static bool shows_error(const vw_plan *plan)
{
    return plan->output.type == VW_FLOAT64 ||
           (plan->output.type == VW_FLOAT32 && plan->error_bound > 1e-6);
}

void vw_describe_mismatch(vw_verdict *verdict, const vw_view *view, int64_t index, double found,
                          double exact)
{
    int64_t at[VW_VIEW_AXES];
    for (int a = 0; a < VW_VIEW_AXES; a++) {
        at[a] = index % view->size[a];
        index /= view->size[a];
    }
    snprintf(verdict->mismatch, sizeof verdict->mismatch,
             "voxel (%" PRId64 ", %" PRId64 ", %" PRId64 ") of frame %d, component %d, is %.17g, "
             "not %.17g",
             at[VW_X], at[VW_Y], at[VW_Z], (int)at[VW_FRAME], (int)at[VW_COMPONENT], found, exact);
}

bool vw_bits_must_match(const vw_plan *plan)
{
    if (plan->kind == VW_OP_ARGMAX || vw_plan_sums_exactly(plan))
        return vw_is_integer(plan->output.type);
    return vw_plan_keeps_values(plan) && !vw_plan_reorients(plan) &&
           (plan->input.type == plan->output.type || vw_is_integer(plan->output.type));
}

/* An integer has no NaN, and a valid one steps aside from the no-data value. */
static bool agrees_with_missing(const vw_plan *plan, double found, double exact, double allowed)
{
    const vw_missing *missing = &plan->missing;
    if (isnan(exact))
        return found == vw_decode(missing->result, plan->output.type);
    if (plan->has_alpha)
        return is_within(plan, found, exact, allowed);
    if (!missing->has_nodata || exact == plan->fill)
        return is_within(plan, found, exact, allowed) ||
               (missing->has_nodata && exact == missing->nodata && fabs(found - exact) == 1);
    return found != missing->nodata && (is_within(plan, found, exact, allowed) ||
                                        (fabs(found - missing->nodata) == 1 &&
                                         is_within(plan, missing->nodata, exact, allowed)));
}

static bool agrees(const vw_plan *plan, uint64_t found, uint64_t expected, double allowed)
{
    if (vw_bits_must_match(plan))
        return found == expected;
    const double exact = vw_decode(expected, VW_FLOAT64);
    if (plan->missing.applies && vw_is_integer(plan->output.type))
        return agrees_with_missing(plan, vw_decode(found, plan->output.type), exact, allowed);
    /* An integer may round twice on its way to a float, and a NaN may lose its payload. */
    if (vw_plan_keeps_values(plan))
        allowed = isfinite(exact) ? fabs(exact) * 0x1p-24 : 0;
    return is_within(plan, vw_decode(found, plan->output.type), exact, allowed);
}

/* A colour is the quotient of two sums, and so errs the more the less its alpha is. Near the alpha
 * that counts as transparent it may be anything. */
static double allowed_in_colour(const vw_plan *plan, const vw_guarded *expected, int64_t i,
                                double allowed, double largest)
{
    const int64_t count = vw_view_count(&expected->view), layer = count / plan->output.components;
    if (!vw_plan_premultiplies(plan) || i >= count - layer)
        return allowed;
    const double colour = vw_decode(vw_guarded_get(expected, i), VW_FLOAT64);
    const double alpha = vw_decode(vw_guarded_get(expected, count - layer + i % layer), VW_FLOAT64);
    if (fabs(alpha - plan->least_alpha) <= allowed)
        return INFINITY;
    return alpha < plan->least_alpha || !isfinite(alpha + colour)
               ? 0
               : allowed * (largest + fabs(colour)) / (alpha - allowed);
}

vw_verdict vw_compare(const vw_plan *plan, const vw_guarded *found, const vw_guarded *expected,
                      const vw_guarded *also_right, double largest, double steepness)
{
    enum { GRADIENT_GAIN = 10 };
    double allowed = plan->error_bound * largest;
    const bool measures = !vw_plan_keeps_values(plan) && shows_error(plan) && allowed > 0;
    vw_verdict verdict = {0};
    const int64_t count = vw_view_count(&found->view);
    for (int64_t i = 0; i < count && !*verdict.mismatch; i++) {
        if (plan->kind == VW_OP_DERIVATIVES &&
            i == count / plan->output.components * plan->input.components)
            allowed *= GRADIENT_GAIN * steepness;
        const uint64_t bits = vw_guarded_get(found, i), expected_bits = vw_guarded_get(expected, i);
        const double value = vw_decode(bits, found->view.type);
        const double exact = vw_decode(expected_bits, expected->view.type);
        const double own = allowed_in_colour(plan, expected, i, allowed, largest);
        if (isinf(own) && isfinite(allowed))
            continue;
        if (!agrees(plan, bits, expected_bits, own) &&
            !(also_right && agrees(plan, bits, vw_guarded_get(also_right, i),
                                   allowed_in_colour(plan, also_right, i, allowed, largest))))
            vw_describe_mismatch(&verdict, &found->view, i, value, exact);
        else if (measures && own > 0 && isfinite(value - exact))
            verdict.error_share = fmax(verdict.error_share, fabs(value - exact) / own);
    }
    return verdict;
}

/* Classes with identical scores get identical errors, so only their ties hold on a device too. */
static bool are_twins(const vw_guarded *scores, int64_t count, int64_t one, int64_t other)
{
    for (int64_t i = 0; i < count; i++)
        if (vw_guarded_get(scores, one * count + i) != vw_guarded_get(scores, other * count + i))
            return false;
    return true;
}

/* Whether errors of up to `allowed` could make that class the winner at voxel `i` of `count`. */
static bool could_win(const vw_plan *plan, const vw_guarded *scores, int64_t i, int64_t count,
                      int64_t label, double allowed)
{
    const double own = vw_decode(vw_guarded_get(scores, label * count + i), VW_FLOAT64);
    const double at_most = vw_rounded_score(own + allowed, plan->score_type);
    bool could = true;
    for (int64_t c = 0; c < plan->input.components; c++) {
        const double other = vw_decode(vw_guarded_get(scores, c * count + i), VW_FLOAT64);
        const double at_least = vw_rounded_score(other - allowed, plan->score_type);
        could &= c < label
                     ? at_least < at_most && !(other == own && are_twins(scores, count, c, label))
                     : at_least <= at_most;
    }
    return could;
}

vw_verdict vw_compare_classes(const vw_plan *plan, const vw_guarded *found,
                              const vw_guarded *expected, const vw_guarded *scores, double largest)
{
    vw_verdict verdict = {0};
    const int64_t count = vw_view_count(&found->view);
    for (int64_t i = 0; i < count && !*verdict.mismatch; i++) {
        const uint64_t label = vw_guarded_get(found, i), best = vw_guarded_get(expected, i);
        if (label != best &&
            !(label < (uint64_t)plan->input.components &&
              could_win(plan, scores, i, count, (int64_t)label, plan->error_bound * largest)))
            vw_describe_mismatch(&verdict, &found->view, i, (double)label, (double)best);
    }
    return verdict;
}
