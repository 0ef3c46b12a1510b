#include "check/job.h"

#include "core/error.h"
#include "math/convert.h"
#include "ops/ops.h"

#include <math.h>
#include <stdlib.h>

/* Two families in five take a common interpolator, and the others take each in turn. */
static vw_interp interp_of_family(int family)
{
    static const vw_interp common[] = {VW_CUBIC, VW_LINEAR, VW_NEAREST, VW_LABEL, VW_LINEAR};
    int count = 1;
    while (vw_enum_name(VW_ENUM_INTERP, count + 1))
        count++;
    if (family % 5 < 2)
        return common[(family / 5 * 2 + family % 5) % VW_COUNT(common)];
    return count - (family / 5 * 3 + family % 5 - 2) % count;
}

static void choose_interpolators(vw_resample_options *options, vw_random *random, int family)
{
    const vw_interp own = interp_of_family(family);
    const bool mixed = !vw_check_votes(own) && vw_random_one_in(random, 6);
    for (int a = 0; a < 3; a++) {
        const vw_interp other = mixed ? interp_of_family(vw_random_int(random, 0, 99)) : own;
        const bool suits = !vw_check_votes(other) && vw_interpolator_of(other)->has_basis >=
                                                         vw_interpolator_of(own)->has_basis;
        options->interp[a] = suits ? other : own;
        options->kernel_sigma[a] =
            vw_random_one_in(random, 2) ? 0 : vw_random_real(random, 0.2, 1.5);
    }
    options->kernel_radius = vw_random_one_in(random, 2) ? 0 : vw_random_int(random, 1, 7);
    options->kernel_alpha = vw_random_one_in(random, 2) ? 0 : vw_random_int(random, 1, 3);
    options->kernel_a = vw_random_one_in(random, 2) ? 0 : vw_random_real(random, -1, -0.3);
    options->unnormalized = vw_random_one_in(random, 3) && !mixed;
    options->clip = vw_random_one_in(random, 4);
}

/* Chooses fields, motion and antialiasing, which only a resampling onto a grid has. */
static void choose_mapping(vw_check_job *job, vw_random *random, int family)
{
    if (family % 3 == 1)
        vw_check_chain_choose(
            &job->chain, vw_random_one_in(random, 2) ? 1 : vw_random_int(random, 2, 3), random);
    job->chain.moves_frames = family % 7 == 1;
    job->options.antialias = family % 4 == 1 || family % 8 == 2;
}

static void choose_sampling(vw_check_job *job, vw_random *random, int family)
{
    vw_resample_options *options = &job->options;
    job->coordinates = (vw_coordinates)(family / 5 % 3);
    const bool takes_own = job->coordinates != VW_ON_AXES || options->interp[0] == VW_LABEL;
    for (int a = 0; !takes_own && a < 3; a++)
        options->interp[a] = vw_random_one_in(random, 4) ? VW_NEAREST : VW_LINEAR;
    options->gradient = !vw_check_votes(options->interp[0]) && family / 5 % 2 == 1;
    if (options->gradient && vw_is_integer(job->type))
        job->type = vw_random_one_in(random, 2) ? VW_FLOAT32 : VW_FLOAT64;
}

static void choose_missing(vw_check_job *job, vw_random *random)
{
    static const vw_type mask_types[] = {VW_UINT8, VW_UINT8, VW_FLOAT32, VW_INT64};
    job->has_mask = vw_random_one_in(random, 2);
    job->options.has_nodata = !job->has_mask || vw_random_one_in(random, 3);
    job->options.nodata = !vw_is_integer(job->input.type) && vw_random_one_in(random, 2) ? NAN : 7;
    job->options.nodata_is_stated = vw_random_one_in(random, 3);
    job->options.unnormalized = false;
    job->mask.info.type = mask_types[vw_random_int(random, 0, VW_COUNT(mask_types) - 1)];
}

static void choose_image(vw_check_job *job, vw_random *random, int family)
{
    static const vw_type types[] = {VW_FLOAT32, VW_INT16,   VW_FLOAT64, VW_UINT8,   VW_FLOAT16,
                                    VW_INT64,   VW_FLOAT32, VW_UINT16,  VW_INT32,   VW_INT8,
                                    VW_UINT64,  VW_FLOAT32, VW_UINT32,  VW_BFLOAT16};
    vw_resample_options *options = &job->options;
    job->input.grid.ndim = vw_random_one_in(random, 4) ? vw_random_int(random, 1, 2) : 3;
    job->input.type = types[family % VW_COUNT(types)];
    job->type = vw_random_one_in(random, 2) ? job->input.type
                                            : (vw_type)vw_random_int(random, VW_UINT8, VW_BFLOAT16);
    job->input.components = vw_random_one_in(random, 3) ? vw_random_int(random, 2, 4) : 1;
    options->precision =
        vw_random_one_in(random, 3) ? vw_random_int(random, VW_SINGLE, VW_DOUBLE) : 0;
    options->rounding = vw_random_one_in(random, 3)
                            ? vw_random_int(random, VW_ROUND_TRUNCATE, VW_ROUND_HALF_AWAY)
                            : 0;
    job->scrambled = vw_random_one_in(random, 3);
}

/* Votes may get whole colours, and blends an alpha channel. */
static void choose_colours(vw_check_job *job, vw_random *random, bool votes)
{
    vw_resample_options *options = &job->options;
    const int64_t most_in_key = 8 / (int64_t)vw_type_size(job->input.type);
    if (votes && most_in_key > 1 && vw_random_one_in(random, 2))
        job->input.components = vw_random_int(random, 2, (int)vw_min(most_in_key, 4));
    else if (job->input.components == 1 || options->gradient || vw_random_one_in(random, 2))
        return;
    options->is_color = votes && vw_colours_fit_keys(&job->input);
    options->has_alpha = !votes;
    options->clip &= votes; /* it would hide the alpha by which an error is judged */
    options->unnormalized = false;
}

/* Operations, interpolators and input types come round in turn, so a short check meets most. */
static void choose_interpolating(vw_check_job *job, vw_random *random, int family)
{
    vw_resample_options *options = &job->options;
    choose_image(job, random, family);
    choose_interpolators(options, random, family);
    job->operation = family % 5 == 4    ? VW_CHECK_SAMPLE
                     : family % 11 == 8 ? VW_CHECK_COEFFICIENTS
                                        : VW_CHECK_RESAMPLE;
    job->points_type = vw_random_one_in(random, 2) ? VW_FLOAT32 : VW_FLOAT64;
    options->no_prefilter = vw_random_one_in(random, 6) && job->operation != VW_CHECK_COEFFICIENTS;
    if (family % 2 == 0)
        job->geometry = vw_random_one_in(random, 4) ? VW_TURNED_IN_PLANE : VW_OBLIQUE;
    else
        job->geometry = vw_random_one_in(random, 3) ? VW_TURNED_SQUARELY : VW_ALIGNED;
    if (job->operation == VW_CHECK_RESAMPLE)
        choose_mapping(job, random, family);
    if (job->operation == VW_CHECK_SAMPLE)
        choose_sampling(job, random, family);
    if (job->operation == VW_CHECK_COEFFICIENTS)
        return;
    const bool votes = vw_check_votes(options->interp[0]);
    const bool picks = !vw_interp_traits(options->interp[0]);
    const bool has_missing = family % 6 == 3 || ((votes || picks) && vw_random_one_in(random, 3));
    options->gradient &= !(has_missing && picks);
    if (has_missing)
        choose_missing(job, random);
    choose_colours(job, random, votes);
    const bool takes_any_rule =
        options->interp[0] == VW_LABEL && !options->antialias && !has_missing && !options->is_color;
    if (votes)
        options->label_rule = vw_random_int(
            random, takes_any_rule ? VW_HALF_OR_ZERO : VW_TIES_TO_NEAREST, VW_TIES_TO_SMALLEST);
}

static void choose_argmax(vw_check_job *job, vw_random *random)
{
    static const vw_type score_types[] = {0, 0, VW_FLOAT16, VW_BFLOAT16};
    job->options.argmax = true;
    job->options.score_type = score_types[vw_random_int(random, 0, VW_COUNT(score_types) - 1)];
    for (int a = 0; a < 3; a++)
        job->options.interp[a] = vw_random_one_in(random, 5) ? VW_NEAREST : VW_LINEAR;
    job->type = vw_random_one_in(random, 2) ? VW_UINT8 : vw_random_int(random, VW_INT8, VW_INT64);
    job->input.components = vw_random_int(random, 1, 9);
    job->geometry = vw_random_one_in(random, 3) ? VW_TURNED_SQUARELY : VW_ALIGNED;
}

/* Every third family is a filter or an argmax. */
static void choose_family(vw_check_job *job, vw_random *random, int family)
{
    enum { TURNS_PER_ARGMAX = 9 };
    const int turn = family / 3;
    if (family % 3 < 2) {
        choose_interpolating(job, random, family - turn);
        return;
    }
    choose_image(job, random, turn);
    if (turn % TURNS_PER_ARGMAX == TURNS_PER_ARGMAX - 2) {
        choose_argmax(job, random);
        return;
    }
    vw_check_filter_choose(job, random, turn - (turn + 1) / TURNS_PER_ARGMAX);
    if (job->filter.kind != VW_FILTER_GRADIENT && vw_random_one_in(random, 3))
        choose_missing(job, random);
    const bool votes = job->filter.kind == VW_FILTER_SHRINK && job->filter.reduce == VW_REDUCE_MODE;
    choose_colours(job, random, votes);
    if (votes && vw_random_one_in(random, 3))
        job->options.label_rule = VW_TIES_TO_SMALLEST;
}

void vw_check_choose_sizes(vw_random *random, int ndim, int64_t size[3])
{
    static const int longest[] = {0, 3000, 200, 50};
    for (int a = 0; a < ndim; a++)
        size[a] = vw_random_one_in(random, 8) ? vw_random_int(random, 1, 3)
                                              : vw_random_int(random, 4, longest[ndim]);
    if (ndim > 1 && vw_random_one_in(random, 6)) {
        for (int a = 0; a < ndim; a++)
            size[a] = size[a] / 4 + 1;
        size[vw_random_int(random, 0, ndim - 1)] = vw_random_int(random, 130, 1100);
    }
}

static void rotate(vw_grid *grid, int a, int b, double cosine, double sine)
{
    for (int row = 0; row < grid->ndim && b < grid->ndim; row++) {
        const double along_a = grid->direction[row][a], along_b = grid->direction[row][b];
        grid->direction[row][a] = cosine * along_a + sine * along_b;
        grid->direction[row][b] = cosine * along_b - sine * along_a;
    }
}

static void choose_direction(vw_random *random, int kind, vw_grid *grid)
{
    static const int planes[3][2] = {{VW_X, VW_Y}, {VW_X, VW_Z}, {VW_Y, VW_Z}};
    for (int p = 0; p < (kind == VW_TURNED_IN_PLANE ? 1 : 3); p++) {
        const double angle = vw_random_real(random, -M_PI, M_PI);
        if (kind == VW_OBLIQUE || kind == VW_TURNED_IN_PLANE)
            rotate(grid, planes[p][0], planes[p][1], cos(angle), sin(angle));
        else if (kind == VW_TURNED_SQUARELY && angle > 0)
            rotate(grid, planes[p][0], planes[p][1], 0, 1);
    }
    for (int a = 0; a < grid->ndim; a++)
        if (vw_random_one_in(random, 4))
            for (int row = 0; row < grid->ndim; row++)
                grid->direction[row][a] = -grid->direction[row][a];
}

/* The reference visits every tap, so a general kernel gets a smaller output. */
static void spare_reference(const vw_check_job *job, vw_grid *grid)
{
    const vw_resample_options *options = &job->options;
    const int radius = options->kernel_radius ? options->kernel_radius : 3;
    double work = (double)job->input.components * (job->ends_chain ? 24 : 1);
    for (int a = 0; a < grid->ndim; a++) {
        const unsigned traits = vw_interp_traits(options->interp[a]);
        const double taps = traits & VW_INTERP_TAKES_SIGMA    ? 8
                            : traits & VW_INTERP_TAKES_RADIUS ? 2 * radius
                                                              : 3;
        work *= (double)grid->size[a] * taps * (options->antialias ? fmax(grid->spacing[a], 1) : 1);
    }
    for (int a = grid->ndim - 1; work > 6e6 && grid->size[0] * grid->size[1] * grid->size[2] > 1;
         a = (a + 1) % grid->ndim) {
        const int64_t smaller = vw_max(grid->size[a] * 3 / 4, 1);
        work *= (double)smaller / (double)grid->size[a];
        grid->size[a] = smaller;
    }
}

/* Simple ratios and half steps put many positions on ties and on whole indices. */
static void choose_grids(vw_check_job *job)
{
    static const double simple[] = {0.5, 1, 2, 0.25, 1.5, 3};
    vw_random *random = &job->random;
    const int ndim = job->input.grid.ndim;
    int64_t size[3];
    vw_check_choose_sizes(random, ndim, size);
    job->input.grid = vw_grid_of_size(ndim, size);
    vw_check_choose_sizes(random, ndim, size);
    vw_grid *grid = &job->grid;
    *grid = vw_grid_of_size(ndim, size);
    choose_direction(random, job->geometry, grid);
    const bool on_ties = vw_random_one_in(random, 3);
    const double widest = vw_random_one_in(random, 5) ? 7 : 1.5;
    for (int a = 0; a < ndim; a++)
        grid->spacing[a] = on_ties ? simple[vw_random_int(random, 0, VW_COUNT(simple) - 1)]
                                   : vw_random_real(random, 0.3, widest);
    spare_reference(job, grid);
    double input_centre[3], centre[3];
    vw_grid_center(&job->input.grid, input_centre);
    vw_grid_center(grid, centre);
    const double off_centre = vw_random_one_in(random, 8) ? 3 : 0.5;
    for (int a = 0; a < ndim; a++) {
        const double origin =
            input_centre[a] * (1 + vw_random_real(random, -off_centre, off_centre)) - centre[a] +
            vw_random_real(random, -0.4, 0.4);
        grid->origin[a] = on_ties ? round(2 * origin) / 2 : origin;
    }
}

static void choose_edges(vw_check_job *job)
{
    vw_random *random = &job->random;
    const int style = vw_random_int(random, 0, 2);
    const vw_boundary shared = style ? vw_random_int(random, VW_CLAMP, VW_CONSTANT) : VW_FILL;
    for (int a = 0; a < 3; a++)
        job->options.boundary[a] = job->coordinates == VW_ON_AXES ? (style ? VW_FILL : VW_CLAMP)
                                   : style == 2
                                       ? (vw_boundary)vw_random_int(random, VW_FILL, VW_CONSTANT)
                                       : shared;
    const bool own_domains = vw_random_one_in(random, 5) && job->coordinates != VW_ON_AXES;
    bool is_general = job->options.antialias || job->options.gradient || job->options.has_nodata ||
                      job->has_mask,
         has_constant = false;
    for (int a = 0; a < 3; a++) {
        const vw_interpolator *chosen = vw_interpolator_of(job->options.interp[a]);
        is_general |=
            chosen && (!chosen->has_basis || chosen->averages || chosen->traits & VW_INTERP_VOTES);
        has_constant |= job->options.boundary[a] == VW_CONSTANT;
    }
    for (int a = 0; own_domains && a < 3; a++)
        job->options.domain[a] = vw_random_int(random, VW_DOMAIN_FACES,
                                               is_general ? VW_DOMAIN_CENTERS : VW_DOMAIN_REPEATED);
    job->options.extrapolate = (own_domains || !has_constant) && vw_random_one_in(random, 5);
    job->options.has_constant = own_domains && vw_random_one_in(random, 2);
    job->options.unnormalized &= !has_constant || job->options.has_constant;
}

/* Filters and argmax take few of the choices of choose_edges. */
static void choose_plain_edges(vw_check_job *job)
{
    if (job->operation == VW_CHECK_FILTER)
        vw_check_filter_fit(job);
    for (int a = 0; job->options.argmax && a < 3; a++)
        job->options.boundary[a] = vw_random_int(&job->random, VW_FILL, VW_WRAP);
}

static double choose_fill(vw_check_job *job)
{
    vw_random *random = &job->random;
    return !vw_is_integer(job->type) && !vw_check_votes(job->options.interp[0]) &&
                   vw_random_one_in(random, 8)
               ? NAN
               : (double)vw_random_int(random, 0, 100);
}

static bool suits_textures(const vw_check_job *job)
{
    const vw_resample_options *options = &job->options;
    const vw_interp interp = options->interp[0];
    for (int a = 0; a < 3; a++) /* such an axis is not interpolated */
        if (options->domain[a] == VW_DOMAIN_REPEATED && job->input.grid.size[a] == 1)
            return false;
    return (interp == VW_LINEAR || interp == VW_CUBIC) && options->interp[1] == interp &&
           options->interp[2] == interp && job->operation != VW_CHECK_COEFFICIENTS &&
           !job->non_finite && !isnan(options->fill) && !job->has_mask && !options->has_nodata &&
           !options->gradient && !options->antialias && !options->argmax && !options->has_alpha;
}

vw_check_job vw_check_job_make(uint64_t seed, int index)
{
    vw_check_job job = {.options = {.struct_size = sizeof job.options},
                        .random = vw_random_start(seed, 2 * (uint64_t)index)};
    const int family = index / VW_CHECK_FAMILY_SIZE;
    vw_random shared = vw_random_start(seed, 2 * (uint64_t)family + 1);
    (seed >= VW_FIRST_FIELD_SEED ? vw_check_field_choose
                                 : choose_family)(&job, &shared, family + (int)(seed % 1000));
    choose_grids(&job);
    if (job.operation == VW_CHECK_FILTER || job.options.argmax)
        choose_plain_edges(&job);
    else if (!job.ends_chain)
        choose_edges(&job);
    job.options.fill = job.ends_chain ? 0 : choose_fill(&job);
    job.options.constant = job.options.has_constant && !job.options.unnormalized ? index % 50 : 0;
    vw_random *random = &job.random;
    job.input.frames = vw_random_one_in(random, job.chain.moves_frames ? 1 : 5)
                           ? vw_random_int(random, 2, VW_CHECK_MAX_FRAMES)
                           : 1;
    /* Where a widened kernel crosses 0, rounding decides whether a NaN is one of its taps. */
    job.non_finite = !job.ends_chain && !vw_is_integer(job.input.type) && !job.options.antialias &&
                     vw_random_one_in(random, 3);
    job.chain.non_finite = vw_random_one_in(random, 5);
    job.fields_on_device = vw_random_one_in(random, 2);
    if (job.operation == VW_CHECK_COEFFICIENTS)
        job.grid = job.input.grid;
    if (job.operation == VW_CHECK_SAMPLE)
        job.grid = vw_grid_of_size(vw_random_int(random, 1, 3), job.grid.size);
    job.in_parts = vw_random_one_in(random, 4) && job.operation != VW_CHECK_SAMPLE;
    job.points_on_device = vw_random_one_in(random, 2);
    job.input_on_device = vw_random_one_in(random, 2);
    job.output_on_device = vw_random_one_in(random, 2);
    job.through_sampler = vw_random_one_in(random, 2);
    job.options.has_min_weight = vw_random_one_in(random, 2);
    job.options.min_weight = vw_random_one_in(random, 2) ? 1 : vw_random_real(random, 0.2, 1);
    job.suits_textures = vw_random_one_in(random, 2) && !job.ends_chain && suits_textures(&job);
    return job;
}

/* Nodes over the range of the indices, even or crowded toward one end, rising or falling. */
static vw_status make_axes(vw_check_job *job, vw_error *err)
{
    for (int a = 0; a < job->input.grid.ndim; a++) {
        const int64_t last = job->input.grid.size[a] - 1;
        const double power =
            vw_random_one_in(&job->random, 3) ? 1 : vw_random_real(&job->random, 0.5, 2);
        const bool falls = vw_random_one_in(&job->random, 3);
        double *nodes = job->nodes[a] = calloc((size_t)last + 1, sizeof *nodes);
        if (!nodes)
            return vw_fail(err, VW_ENOMEM, "there is no memory for a job's axes");
        for (int64_t i = 0; last > 0 && i <= last; i++) {
            nodes[i] = pow((double)(falls ? last - i : i), power) / pow((double)last, power - 1);
            job->steepness = fmax(job->steepness, i ? 1 / fabs(nodes[i] - nodes[i - 1]) : 0);
        }
        job->options.axes[a] = nodes;
    }
    return VW_OK;
}

static vw_status plan_sampling(vw_check_job *job, vw_plan *plan, vw_error *err)
{
    const int ndim = job->input.grid.ndim;
    job->steepness = 1;
    if (job->coordinates == VW_ON_AXES)
        VW_TRY(make_axes(job, err));
    if (job->coordinates == VW_IN_WORLD) {
        job->options.world = true;
        job->input.grid.origin[VW_X] = -0.7;
        job->input.grid.spacing[ndim - 1] = 1.1;
        job->input.grid.direction[0][ndim - 1] += 0.1;
        VW_TRY(vw_transform_create(ndim, &job->chain.transform, err));
        VW_TRY(vw_transform_append_translation(job->chain.transform, (double[]){0.3, -1, 2}, err));
        job->options.transform = job->chain.transform;
    }
    const vw_image_info points = {.grid = job->grid, .type = job->points_type, .components = ndim};
    VW_TRY(vw_plan_sampling(plan, &job->input, &points, job->type, &job->options, err));
    return vw_plan_add_axes(plan, &job->options, err);
}

static vw_status make_mask(vw_check_job *job, vw_error *err)
{
    vw_image_info *info = &job->mask.info;
    info->grid = job->input.grid;
    info->components = vw_random_one_in(&job->random, 3) ? job->input.components : 1;
    info->frames = vw_random_one_in(&job->random, 2) ? job->input.frames : 1;
    VW_TRY(vw_guarded_alloc(info, job->scrambled, &job->random, &job->mask_values, err));
    job->mask.buffer = vw_buffer_of_view(&job->mask_values.view);
    job->options.mask = &job->mask;
    return VW_OK;
}

vw_status vw_check_job_plan(vw_check_job *job, vw_plan *plan, vw_error *err)
{
    if (job->has_mask)
        VW_TRY(make_mask(job, err));
    if (job->operation == VW_CHECK_SAMPLE)
        return plan_sampling(job, plan, err);
    if (job->operation == VW_CHECK_FILTER)
        return vw_check_filter_plan(job, plan, err);
    if (job->operation == VW_CHECK_COEFFICIENTS)
        return vw_plan_coefficients(plan, &job->input, job->type, &job->options, err);
    VW_TRY(vw_check_chain_make(&job->chain, &job->grid, job->input.frames, job->scrambled,
                               &job->random, &job->options, err));
    if (job->ends_chain)
        return vw_check_field_plan(job, plan, err);
    return vw_plan_resampling(plan, &job->input, &job->grid, job->type, &job->options, err);
}

void vw_check_job_release(vw_check_job *job, vw_plan *plan)
{
    vw_plan_release(plan);
    vw_check_chain_release(&job->chain);
    free(job->mask_values.view.base);
    for (int a = 0; a < 3; a++)
        free(job->nodes[a]);
}
