/* vw_check's jobs on whole chains: their displacements and Jacobians, and values that turn. */
#include "check/compare.h"
#include "check/job.h"
#include "core/error.h"
#include "ops/ops.h"

static void choose_links(vw_check_chain *chain, vw_random *random, int family)
{
    vw_check_chain_choose(chain, family % 7 == 6 ? 0 : 1 + family / 2 % VW_CHECK_MAX_FIELDS,
                          random);
    for (int i = 0; i < chain->link_count; i++) {
        vw_check_link *link = &chain->links[i];
        link->is_rectilinear = false;
        link->outside = vw_random_one_in(random, 2)
                            ? vw_random_int(random, VW_FIELD_NEAREST, VW_FIELD_UNDEFINED)
                            : VW_FIELD_ZERO;
        link->stacked = vw_random_one_in(random, 8);
        link->has_landmarks = vw_random_one_in(random, 7);
        link->inverted = !link->stacked && vw_random_one_in(random, 3);
        link->added = !link->inverted && vw_random_one_in(random, 4);
    }
}

static void choose_reorientation(vw_check_job *job, vw_random *random)
{
    const int ndim = job->input.grid.ndim;
    vw_reorientation *wanted = &job->reorientation;
    *wanted = (vw_reorientation){
        sizeof *wanted, .rank = vw_random_one_in(random, 3) ? 1 : 2,
        .rule = vw_random_int(random, VW_BY_ROTATION, VW_BY_PRINCIPAL_DIRECTION)};
    job->input.components = vw_random_int(random, 0, 1); /* one that does not turn */
    for (int r = 0; r < (wanted->rank == 1 ? 1 : ndim); r++) {
        for (int c = r; c < ndim; c++) {
            wanted->component[r * ndim + c] = (int)job->input.components++;
            if (wanted->rank == 2)
                wanted->component[c * ndim + r] = wanted->component[r * ndim + c];
        }
    }
    job->input.type = vw_random_one_in(random, 4) ? VW_INT16 : job->type;
    job->options.interp[0] = job->options.interp[1] = job->options.interp[2] =
        vw_random_int(random, VW_NEAREST, VW_CUBIC);
    job->chain.moves_frames = vw_random_one_in(random, 4);
}

void vw_check_field_choose(vw_check_job *job, vw_random *random, int family)
{
    static const vw_field_quantity quantities[] = {VW_DISPLACEMENT, VW_JACOBIAN_DETERMINANT,
                                                   VW_JACOBIAN_MATRIX, VW_DISPLACEMENT,
                                                   VW_LOG_JACOBIAN};
    job->input.grid.ndim = vw_random_one_in(random, 4) ? vw_random_int(random, 1, 2) : 3;
    job->type = job->input.type = vw_random_one_in(random, 3) ? VW_FLOAT64 : VW_FLOAT32;
    job->geometry = vw_random_int(random, VW_OBLIQUE, VW_TURNED_SQUARELY);
    job->scrambled = vw_random_one_in(random, 3);
    job->input.components = 1;
    job->ends_chain = true;
    choose_links(&job->chain, random, family);
    job->operation = family % 3 == 2 ? VW_CHECK_RESAMPLE : VW_CHECK_FIELD;
    if (job->operation == VW_CHECK_FIELD)
        job->quantity = quantities[(family - family / 3) % VW_COUNT(quantities)];
    else
        choose_reorientation(job, random);
}

vw_status vw_check_field_plan(vw_check_job *job, vw_plan *plan, vw_error *err)
{
    if (job->operation == VW_CHECK_FIELD)
        return vw_plan_field(plan, job->chain.transform, job->quantity, &job->grid, job->type, err);
    const int ndim = job->grid.ndim;
    double axes[9];
    for (int i = 0; i < ndim * ndim; i++)
        axes[i] = job->grid.direction[i / ndim][i % ndim];
    vw_reorientation wanted = job->reorientation;
    *(vw_random_one_in(&job->random, 2) ? &wanted.input_axes : &wanted.output_axes) = axes;
    vw_resample_options options = job->options;
    options.reorientation = &wanted;
    return vw_plan_resampling(plan, &job->input, &job->grid, job->type, &options, err);
}

static double largest_finite(const vw_guarded *image)
{
    double largest = 0;
    for (int64_t i = vw_view_count(&image->view) - 1; i >= 0; i--) {
        const double value = fabs(vw_guarded_value(image, i));
        largest = isfinite(value) ? fmax(largest, value) : largest;
    }
    return largest;
}

/* A derivative is good to single precision, of vectors that may be a hundred of their grid's steps
 * long. An inverse is promised to a hundredth of a voxel, and is held to a fifth of that. */
static double allowed_share(const vw_plan *plan, bool has_inverse)
{
    const bool differentiates = vw_plan_differentiates_chain(plan);
    bool has_landmarks = false;
    for (int i = 0; i < vw_plan_warp_count(plan); i++)
        has_landmarks |= vw_plan_warp(plan, i)->form.has_landmarks;
    return has_inverse      ? 2e-3
           : differentiates ? 1e-4
                            : fmax(plan->error_bound, has_landmarks ? 1e-9 : 0);
}

vw_verdict vw_compare_fields(const vw_plan *plan, const vw_guarded *found,
                             const vw_guarded *expected)
{
    bool has_inverse = false;
    for (int i = 0; i < vw_plan_warp_count(plan); i++)
        has_inverse |= vw_plan_warp(plan, i)->form.inverted != 0;
    const bool is_in_voxels = has_inverse && !vw_plan_differentiates_chain(plan);
    const double allowed =
        allowed_share(plan, has_inverse) * (is_in_voxels ? 1 : fmax(largest_finite(expected), 1));
    /* What follows an inverse may jump, at a kink or where a field ends, within the inverse's own
     * error. So there one value in 200 may differ. */
    const int64_t count = vw_view_count(&found->view);
    int64_t spare = has_inverse ? plan->output.components + count / 200 : 0;
    vw_verdict verdict = {0};
    for (int64_t i = 0; i < count && !*verdict.mismatch; i++) {
        double value = vw_guarded_value(found, i), exact = vw_guarded_value(expected, i);
        if (plan->end.quantity ==
            VW_LOG_JACOBIAN) { /* it magnifies the error of a small determinant */
            value = exp(value);
            exact = exp(exact);
        }
        if (fabs(value - exact) <= allowed)
            verdict.error_share = fmax(verdict.error_share, fabs(value - exact) / allowed);
        else if ((isfinite(value) || isfinite(exact)) && --spare < 0)
            vw_describe_mismatch(&verdict, &found->view, i, value, exact);
    }
    return verdict;
}
