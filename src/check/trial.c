#include "check/trial.h"

#include "core/error.h"
#include "math/convert.h"

/* Noise is the hardest case. Wide integers are sometimes small, so that a unit matters. */
static void make_voxels(vw_trial *t)
{
    static const double oddities[] = {NAN, NAN, INFINITY, -INFINITY};
    const vw_type type = t->job.input.type;
    vw_random *random = &t->job.random;
    /* A texture errs in proportion to its coefficients, which noise of both signs makes too large.
     */
    const bool one_sign = t->plan.textured && vw_plan_prefilters(&t->plan);
    const bool overflows = t->plan.has_alpha && vw_type_size(type) == 8; /* a float32's square */
    const bool full_range =
        !one_sign && !overflows && vw_is_integer(type) && vw_random_one_in(random, 2);
    const double amplitude = vw_random_one_in(random, 2) ? 120 : 3000;
    if (vw_plan_has_constant(&t->plan) && isfinite(t->plan.constant))
        t->largest = fabs(t->plan.constant);
    for (int64_t i = vw_view_count(&t->input.view) - 1; i >= 0; i--) {
        const double value = t->job.non_finite && vw_random_one_in(random, 300)
                                 ? oddities[vw_random_int(random, 0, VW_COUNT(oddities) - 1)]
                                 : vw_random_real(random, one_sign ? 0 : -amplitude, amplitude);
        const uint64_t bits = full_range ? vw_random_bits(random) : vw_encode(value, type, 0, 0);
        vw_guarded_set(&t->input, i, bits);
        if (isfinite(value))
            t->largest = fmax(t->largest, fabs(vw_decode(bits, type)));
    }
}

/* Turns the noise into a few labels, or a few dozen, in runs that are short or very long. */
static void make_labels(vw_trial *t)
{
    vw_random *random = &t->job.random;
    const int64_t count = vw_view_count(&t->input.view);
    const int labels = (int)vw_min(vw_random_one_in(random, 4) ? 40 : 4, count);
    const int run = vw_random_one_in(random, 3) ? 3000 : 3;
    for (int64_t i = labels, label = 0; i < count; i++) {
        label = vw_random_one_in(random, run) ? vw_random_int(random, 0, labels - 1) : label;
        vw_guarded_set(&t->input, i, vw_guarded_get(&t->input, label));
    }
}

/* Mostly in and around the image, with some on ties and some that are absurd. */
static vw_status make_points(vw_trial *t, vw_error *err)
{
    static const double oddities[] = {NAN, INFINITY, -INFINITY, 1e30, -3e9, 123456.75};
    /* On its way from the world, a far point that is not outside loses digits. */
    const int last_oddity = VW_COUNT(oddities) - (t->job.coordinates == VW_IN_WORLD ? 3 : 1);
    vw_random *random = &t->job.random;
    const vw_image_info info = vw_plan_points(&t->plan);
    VW_TRY(vw_guarded_alloc(&info, t->job.scrambled, random, &t->points, err));
    const int64_t count = vw_view_count(&t->points.view);
    const double beyond = vw_random_one_in(random, 2) ? 0 : 0.3;
    for (int64_t i = 0; i < count; i++) {
        const int64_t axis = i * info.components / count;
        const double last = (double)t->plan.input.grid.size[axis] - 1;
        double x = vw_random_real(random, -beyond * (last + 3), last + beyond * (last + 3));
        if (vw_random_one_in(random, 10))
            x = round(2 * x) / 2;
        if (vw_random_one_in(random, 200))
            x = oddities[vw_random_int(random, 0, last_oddity)];
        vw_guarded_set(&t->points, i, vw_encode(x, info.type, 0, 0));
    }
    return VW_OK;
}

/* Long runs of missing voxels, and lone ones. Half of the time, all components lack the same. */
static void make_gaps(vw_trial *t)
{
    vw_check_job *job = &t->job;
    vw_random *random = &job->random;
    const int64_t count = vw_view_count(&t->input.view), layer = count / job->input.components;
    const int run = vw_random_one_in(random, 2) ? 400 : 4;
    const bool alike = vw_random_one_in(random, 2);
    const uint64_t nodata = vw_encode(job->options.nodata, job->input.type, 0, 0);
    bool gap = false;
    for (int64_t i = 0; job->options.has_nodata && i < (alike ? layer : count); i++) {
        gap = vw_random_one_in(random, run) ? vw_random_one_in(random, 4) : gap;
        for (int64_t same = i; gap && same < count; same += alike ? layer : count)
            vw_guarded_set(&t->input, same, nodata);
    }
    for (int64_t i = 0; job->has_mask && i < vw_view_count(&job->mask_values.view); i++) {
        gap = vw_random_one_in(random, run) ? vw_random_one_in(random, 4) : gap;
        vw_guarded_set(&job->mask_values, i, vw_encode(gap ? -0.0 : 3, job->mask.info.type, 0, 0));
    }
}

/* The last class becomes the first one's twin, which must never win. */
static void repeat_class(vw_trial *t)
{
    const int64_t count = vw_view_count(&t->input.view), layer = count / t->job.input.components;
    for (int64_t i = 0; i < layer; i++)
        vw_guarded_set(&t->input, count - layer + i, vw_guarded_get(&t->input, i));
}

vw_status vw_trial_make_data(vw_trial *t, vw_error *err)
{
    vw_check_job *job = &t->job;
    VW_TRY(vw_guarded_alloc(&t->plan.input, job->scrambled, &job->random, &t->input, err));
    make_voxels(t);
    if (vw_check_votes(job->options.interp[0]) || job->filter.reduce == VW_REDUCE_MODE ||
        (job->options.argmax && vw_random_one_in(&job->random, 2)))
        make_labels(t);
    if (job->options.argmax && vw_random_one_in(&job->random, 3))
        repeat_class(t);
    if (t->plan.missing.applies)
        make_gaps(t);
    return vw_plan_has_points(&t->plan) ? make_points(t, err) : VW_OK;
}
