/* vw_check: random jobs on a device, against the reference. */
#include "check/batch/trial.h"
#include "check/images.h"
#include "check/job.h"
#include "core/error.h"
#include "math/convert.h"
#include "math/vote.h"
#include "plan/tile.h"
#include "run/buffers.h"
#include "run/choose.h"
#include "run/displacement_bounds.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_JOBS = 600 };

typedef struct trial {
    vw_check_job job;
    vw_run_options run;
    vw_plan plan;
    vw_guarded input, points, found;
    vw_guarded expected, also_right; /* they differ where a weight is on the verge of a threshold */
    vw_guarded scores;               /* of each class, for an argmax */
    vw_mirror input_mirror, points_mirror, found_mirror, mask_mirror,
        field_mirrors[VW_CHECK_MAX_FIELDS];
    double largest; /* of the valid values */
} trial;

/* ---- A job's data ---------------------------------------------------------------------------- */

/* Noise is the hardest case. Wide integers are sometimes small, so that a unit matters. */
static void make_voxels(trial *t)
{
    static const double oddities[] = {NAN, NAN, INFINITY, -INFINITY};
    const vw_type type = t->job.input.type;
    vw_random *random = &t->job.random;
    /* A texture errs in proportion to its coefficients, which noise of both signs inflates. */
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

/* Points lie mostly in and around the image, with some on ties and some at absurd values. */
/* Where an axis repeats, rounding alone decides the value at a world point of 1e30, and pairs of
 * floats do not round as doubles do. */
static double farthest_point(const vw_plan *plan)
{
    bool ends = true;
    for (int a = 0; a < 3; a++)
        ends &= vw_window_ends(&plan->axis[a].whole);
    return ends || !vw_plan_uses_pairs(plan) ? 1e30 : 1e5;
}

static vw_status make_points(trial *t, vw_error *err)
{
    const double oddities[] = {NAN, INFINITY, -INFINITY, farthest_point(&t->plan), -3e9, 123456.75};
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

/* Makes long runs of missing voxels and lone ones, half of the time in all components alike. */
static void make_gaps(trial *t)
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
static void repeat_class(trial *t)
{
    const int64_t count = vw_view_count(&t->input.view), layer = count / t->job.input.components;
    for (int64_t i = 0; i < layer; i++)
        vw_guarded_set(&t->input, count - layer + i, vw_guarded_get(&t->input, i));
}

static vw_status make_data(trial *t, vw_error *err)
{
    vw_check_job *job = &t->job;
    VW_TRY(vw_guarded_alloc(&t->plan.input, job->scrambled, &job->random, &t->input, err));
    make_voxels(t);
    if (vw_check_votes(job->options.interp[0]) || job->filter.reduce == VW_REDUCE_MODE ||
        (job->options.argmax && vw_random_one_in(&job->random, 2)))
        vw_guarded_make_labels(&t->input, &job->random);
    if (job->options.argmax && vw_random_one_in(&job->random, 3))
        repeat_class(t);
    if (t->plan.missing.applies)
        make_gaps(t);
    return vw_plan_has_points(&t->plan) ? make_points(t, err) : VW_OK;
}

/* ---- Running it ------------------------------------------------------------------------------ */

static void revise_plan(vw_plan *plan, vw_type type, double tie_margin)
{
    plan->output.type = type;
    plan->tie_margin = tie_margin;
    for (int64_t f = 0; plan->frames && f < plan->input.frames; f++)
        revise_plan(&plan->frames[f], type, tie_margin);
}

/* The reference writes float64, and so loses nothing, unless the bits must match. */
static vw_status run_reference(trial *t, double tie_margin, vw_guarded *result, vw_error *err)
{
    vw_plan *plan = &t->plan;
    const vw_type type = plan->output.type;
    revise_plan(plan, vw_bits_must_match(plan) ? type : VW_FLOAT64, tie_margin);
    VW_TRY(vw_guarded_alloc(&plan->output, false, &t->job.random, result, err));
    const vw_buffer input = vw_buffer_of_view(&t->input.view);
    const vw_buffer output = vw_buffer_of_view(&result->view);
    const vw_run_options run = {sizeof run, "reference", .threads = t->run.threads};
    const vw_buffer points = vw_buffer_of_view(&t->points.view);
    VW_TRY(
        vw_run_whole(plan, &input, vw_plan_has_points(plan) ? &points : NULL, &output, &run, err));
    revise_plan(plan, type, VW_TIE_MARGIN);
    return VW_OK;
}

/* Runs the job on the reference without its argmax, and with NaN outside. */
static vw_status score_classes(trial *t, vw_error *err)
{
    const vw_plan own = t->plan;
    t->plan.kind = VW_OP_INTERPOLATE;
    t->plan.output.components = own.input.components;
    t->plan.output.type = VW_FLOAT64;
    t->plan.fill = NAN;
    const vw_status status = run_reference(t, VW_TIE_MARGIN, &t->scores, err);
    t->plan = own;
    return status;
}

/* A job in parts also tests the bounds on its displacements. */
static vw_status hand_over_aux_inputs(trial *t, vw_gpu *gpu, vw_error *err)
{
    if (t->job.in_parts)
        VW_TRY(vw_bound_warps(&t->plan, t->run.threads, err));
    for (int i = 0; i < vw_plan_warp_count(&t->plan); i++) {
        if (!t->job.chain.fields[i].view.base)
            continue;
        vw_mirror *mirror = &t->field_mirrors[i];
        *mirror = (vw_mirror){.gpu = t->job.fields_on_device ? gpu : NULL,
                              .image = &t->job.chain.fields[i]};
        VW_TRY(vw_mirror_upload(mirror, err));
        vw_plan_warp(&t->plan, i)->field->image.buffer =
            vw_mirror_buffer(mirror, &mirror->image->view);
    }
    if (!t->job.has_mask)
        return VW_OK;
    VW_TRY(vw_mirror_upload(&t->mask_mirror, err));
    t->job.mask.buffer = t->plan.missing.mask.buffer =
        vw_mirror_buffer(&t->mask_mirror, &t->job.mask_values.view);
    for (int64_t f = 0; t->plan.frames && f < t->plan.input.frames; f++)
        t->plan.frames[f].missing.mask = t->plan.missing.mask;
    return VW_OK;
}

static vw_part part_of(const vw_mirror *mirror, const vw_image_info *info, const vw_box *box)
{
    const vw_block whole = {vw_box_of_image(info), mirror->image->view};
    const vw_block block = vw_block_crop(&whole, box);
    return (vw_part){*box, vw_mirror_buffer(mirror, &block.view)};
}

static vw_status run_sampler(trial *t, const vw_buffer *input, const vw_buffer *points,
                             const vw_buffer *output, vw_error *err)
{
    vw_resample_options options = t->job.options;
    if (!options.precision)
        options.precision = t->plan.error_bound < 1e-6 ? VW_DOUBLE : VW_SINGLE;
    vw_sampler *sampler;
    VW_TRY(vw_sampler_create(&(vw_image){t->plan.input, *input}, &options, &t->run, &sampler, err));
    const vw_status status =
        vw_sampler_sample(sampler, &(vw_image){vw_plan_points(&t->plan), *points},
                          &(vw_image){t->plan.output, *output}, options.gradient, &t->run, err);
    vw_sampler_free(sampler);
    return status;
}

/* A part gets just the input that the plan names, unless that would change the job: a GPU takes its
 * input in one piece, and clipping and truncation's tolerance depend on all the input at hand. */
static vw_status run_part(trial *t, const vw_box *box, vw_error *err)
{
    vw_box boxes[VW_MAX_BOXES];
    int count;
    VW_TRY(vw_plan_input_boxes(&t->plan, box, boxes, &count, err));
    if (!t->job.in_parts || t->plan.rounding == VW_ROUND_TRUNCATE || t->plan.clips ||
        (t->input_mirror.gpu && count > 1)) {
        boxes[0] = vw_box_of_image(&t->plan.input);
        count = 1;
    }
    vw_part inputs[VW_MAX_BOXES];
    for (int i = 0; i < count; i++)
        inputs[i] = part_of(&t->input_mirror, &t->plan.input, &boxes[i]);
    const vw_part output = part_of(&t->found_mirror, &t->plan.output, box);
    if (!vw_plan_has_points(&t->plan))
        return vw_plan_run_part(&t->plan, inputs, count, &output, &t->run, err);
    const vw_buffer points = vw_mirror_buffer(&t->points_mirror, &t->points.view);
    if (t->job.through_sampler && strcmp(t->run.device, "reference") != 0)
        return run_sampler(t, &inputs[0].buffer, &points, &output.buffer, err);
    return vw_run_whole(&t->plan, &inputs[0].buffer, &points, &output.buffer, &t->run, err);
}

static vw_status run_device(trial *t, vw_error *err)
{
    VW_TRY(vw_mirror_upload(&t->input_mirror, err));
    VW_TRY(vw_mirror_upload(&t->found_mirror, err));
    VW_TRY(vw_mirror_upload(&t->points_mirror, err));
    const vw_box whole = vw_box_of_image(&t->plan.output);
    const int64_t across = t->job.in_parts ? 2 : 1;
    for (int corner = 0; corner < across * across * across; corner++) {
        vw_box box = whole;
        for (int a = 0; a < 3; a++) {
            const int64_t half = corner >> a & 1;
            box.start[a] = half * whole.size[a] / across;
            box.size[a] = (half + 1) * whole.size[a] / across - box.start[a];
        }
        if (vw_box_count(&box) > 0)
            VW_TRY(run_part(t, &box, err));
    }
    return vw_mirror_download(&t->found_mirror, err);
}

static vw_status run_trial(trial *t, vw_gpu *gpu, vw_verdict *verdict, vw_error *err)
{
    vw_check_job *job = &t->job;
    VW_TRY(vw_check_job_plan(job, &t->plan, err));
    VW_TRY(make_data(t, err));
    VW_TRY(vw_guarded_alloc(&t->plan.output, job->scrambled, &job->random, &t->found, err));
    t->points_mirror =
        (vw_mirror){.gpu = job->points_on_device && vw_plan_has_points(&t->plan) ? gpu : NULL,
                    .image = &t->points};
    t->mask_mirror = (vw_mirror){.gpu = job->input_on_device && job->has_mask ? gpu : NULL,
                                 .image = &job->mask_values};
    t->input_mirror = (vw_mirror){.gpu = job->input_on_device ? gpu : NULL, .image = &t->input};
    t->found_mirror = (vw_mirror){.gpu = job->output_on_device ? gpu : NULL, .image = &t->found};
    VW_TRY(run_reference(t, VW_TIE_MARGIN / 2, &t->expected, err));
    if (vw_check_votes(job->options.interp[0]) || t->plan.missing.applies)
        VW_TRY(run_reference(t, VW_TIE_MARGIN * 2, &t->also_right, err));
    if (t->plan.kind == VW_OP_ARGMAX)
        VW_TRY(score_classes(t, err));
    VW_TRY(hand_over_aux_inputs(t, gpu, err));
    VW_TRY(run_device(t, err));
    const double largest = t->largest * vw_check_filter_gain(&t->plan);
    *verdict =
        job->ends_chain ? vw_compare_fields(&t->plan, &t->found, &t->expected)
        : t->plan.kind == VW_OP_ARGMAX
            ? vw_compare_classes(&t->plan, &t->found, &t->expected, &t->scores, largest)
            : vw_compare(&t->plan, &t->found, &t->expected,
                         t->also_right.view.base ? &t->also_right : NULL, largest, job->steepness);
    if (!*verdict->mismatch && !vw_guarded_is_intact(&t->found))
        strcpy(verdict->mismatch, "memory beside the output's values was written");
    return VW_OK;
}

static void end_trial(trial *t)
{
    vw_mirror_release(&t->input_mirror);
    vw_mirror_release(&t->found_mirror);
    vw_mirror_release(&t->points_mirror);
    vw_mirror_release(&t->mask_mirror);
    free(t->points.view.base);
    free(t->input.view.base);
    free(t->found.view.base);
    free(t->expected.view.base);
    free(t->also_right.view.base);
    free(t->scores.view.base);
    for (int i = 0; i < VW_CHECK_MAX_FIELDS; i++)
        vw_mirror_release(&t->field_mirrors[i]);
    vw_check_job_release(&t->job, &t->plan);
}

/* A device without double precision still gets the job's shapes, boundaries and warps. */
static void spare_double(vw_check_job *job)
{
    job->options.precision = VW_SINGLE;
    job->points_type = VW_FLOAT32;
    job->input.type = job->input.type == VW_FLOAT64 ? VW_FLOAT32 : job->input.type;
    job->type = job->type == VW_FLOAT64 ? VW_FLOAT32 : job->type;
    for (int i = 0; i < job->chain.link_count; i++)
        job->chain.links[i].is_rectilinear = job->chain.links[i].has_landmarks = false;
    if (job->operation == VW_CHECK_FILTER) { /* only these types have sums that never need it */
        job->input.type = vw_type_size(job->input.type) == 1 ? job->input.type : VW_INT16;
        job->type = VW_INT16;
        job->non_finite = false;
        job->options.fill = job->options.nodata = 7;
    }
    job->coordinates = job->coordinates == VW_ON_AXES ? VW_AT_INDICES : job->coordinates;
}

/* What vw_check knows of its device, and has found so far. */
typedef struct checker {
    vw_check_options options;
    vw_gpu *gpu;
    bool is_reference;
    int mismatches;
} checker;

static vw_status report_job(checker *c, int index, const vw_check_description *description,
                            const vw_verdict *verdict, vw_error *err)
{
    const vw_check_options *options = &c->options;
    const vw_check_result result = {.struct_size = sizeof result,
                                    .index = index,
                                    .count = options->jobs,
                                    .job = description->text,
                                    .device = c->gpu            ? c->gpu->id
                                              : c->is_reference ? "reference"
                                                                : "cpu",
                                    .mismatch = *verdict->mismatch ? verdict->mismatch : NULL,
                                    .error_share = verdict->error_share};
    c->mismatches += result.mismatch != NULL;
    if (options->report && !options->report(options->report_context, &result))
        return vw_fail(err, VW_ECANCELLED, "cancelled");
    return VW_OK;
}

static vw_status check_image_job(const checker *c, uint64_t seed, int number,
                                 vw_check_description *description, vw_verdict *verdict,
                                 vw_error *err)
{
    const vw_check_options *options = &c->options;
    vw_gpu *gpu = c->gpu;
    trial t = {.job = vw_check_job_make(seed, number),
               .run = {sizeof t.run, options->device ? options->device : getenv("VOXWARP_DEVICE"),
                       .threads = options->threads}};
    if (gpu && !gpu->context.info->has_double)
        spare_double(&t.job);
    if (t.job.suits_textures && gpu && gpu->context.info->largest_texture[1][VW_Z])
        t.job.options.precision = VW_TEXTURE;
    *description = vw_check_job_describe(&t.job);
    const vw_status status = run_trial(&t, gpu, verdict, err);
    end_trial(&t);
    return status;
}

static vw_status check_batch_job(const checker *c, int number, vw_check_description *description,
                                 vw_verdict *verdict, vw_error *err)
{
    vw_check_batch job =
        vw_check_batch_make(c->options.seed, number, c->gpu ? c->gpu->context.info : NULL);
    *description = vw_check_batch_describe(&job);
    const vw_batch_run run = {sizeof run, .threads = c->options.threads,
                              .reference = c->is_reference};
    return vw_try_batch(&job, c->gpu, &run, verdict, err);
}

/* Of six families, the fifth is of jobs on batches, and the sixth ends chains. Each kind numbers
 * its own jobs. */
static vw_status check_job(checker *c, int index, vw_error *err)
{
    enum { FAMILY = VW_CHECK_FAMILY_SIZE, ON_IMAGES = 4 * FAMILY, ROUND = ON_IMAGES + 2 * FAMILY };
    const uint64_t seed = c->options.seed;
    const int round = index / ROUND, turn = index % ROUND,
              among_rare = round * FAMILY + turn % FAMILY;
    vw_check_description description;
    vw_verdict verdict = {0};
    if (seed >= VW_FIRST_BATCH_SEED)
        VW_TRY(check_batch_job(c, index, &description, &verdict, err));
    else if (seed >= VW_FIRST_FIELD_SEED)
        VW_TRY(check_image_job(c, seed, index, &description, &verdict, err));
    else if (turn < ON_IMAGES)
        VW_TRY(check_image_job(c, seed, round * ON_IMAGES + turn, &description, &verdict, err));
    else if (turn < ON_IMAGES + FAMILY)
        VW_TRY(check_batch_job(c, among_rare, &description, &verdict, err));
    else
        VW_TRY(check_image_job(c, VW_FIRST_FIELD_SEED + seed, among_rare, &description, &verdict,
                               err));
    return report_job(c, index, &description, &verdict, err);
}

vw_status vw_check(const vw_check_options *options, int *mismatches, vw_error *err)
{
    vw_check_options given;
    VW_TRY(vw_options_read(&given, sizeof given, options, "vw_check_options", err));
    if (!mismatches || given.jobs < 0)
        return vw_fail(err, VW_EINVAL, "vw_check was given NULL, or a negative number of jobs");
    vw_device_name name;
    VW_TRY(vw_device_parse(given.device, &name, err));
    if (name.kind == VW_DEVICE_AUTO)
        return vw_fail(err, VW_EINVAL, "name the device to check: cpu, cuda[:N] or opencl[:N]");
    given.jobs = given.jobs ? given.jobs : DEFAULT_JOBS;
    checker c = {given, .is_reference = name.kind == VW_DEVICE_REFERENCE};
    if (name.kind == VW_DEVICE_GPU)
        VW_TRY(vw_device_start(&name, &c.gpu, err));
    vw_status status = VW_OK;
    for (int i = 0; i < given.jobs && status == VW_OK; i++)
        status = check_job(&c, i, err);
    *mismatches = c.mismatches;
    return status;
}
