#include "check/job.h"

#include "core/error.h"
#include "math/convert.h"
#include "ops/ops.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FAMILY_SIZE = 8 };

typedef enum geometry { OBLIQUE, TURNED_IN_PLANE, ALIGNED, TURNED_SQUARELY } geometry;

static const char *const geometry_names[] = {"oblique", "turned in plane", "aligned",
                                             "turned squarely"};

/* Its length is odd, so each interpolator meets both engines in turn. */
static const vw_interp interp_cycle[] = {VW_CUBIC, VW_LINEAR,   VW_NEAREST, VW_BSPLINE5, VW_LINEAR,
                                         VW_CUBIC, VW_BSPLINE2, VW_NEAREST, VW_BSPLINE4};

/* Operations, interpolators and input types come round in turn, so a short check misses none. */
static geometry choose_family(vw_check_job *job, vw_random *random, int family)
{
    static const vw_type types[] = {VW_FLOAT32, VW_INT16,   VW_FLOAT64, VW_UINT8,   VW_FLOAT16,
                                    VW_INT64,   VW_FLOAT32, VW_UINT16,  VW_INT32,   VW_INT8,
                                    VW_UINT64,  VW_FLOAT32, VW_UINT32,  VW_BFLOAT16};
    vw_resample_options *options = &job->options;
    job->input.grid.ndim = vw_random_one_in(random, 4) ? vw_random_int(random, 1, 2) : 3;
    job->input.type = types[family % VW_COUNT(types)];
    job->type = vw_random_one_in(random, 2) ? job->input.type
                                            : (vw_type)vw_random_int(random, VW_UINT8, VW_BFLOAT16);
    job->input.components = vw_random_one_in(random, 4) ? vw_random_int(random, 2, 4) : 1;
    const bool mixed = vw_random_one_in(random, 6);
    for (int a = 0; a < 3; a++)
        options->interp[a] = mixed ? (vw_interp)vw_random_int(random, VW_NEAREST, VW_BSPLINE5)
                                   : interp_cycle[family % VW_COUNT(interp_cycle)];
    job->operation = family % 5 == 4    ? VW_CHECK_SAMPLE
                     : family % 11 == 8 ? VW_CHECK_COEFFICIENTS
                                        : VW_CHECK_RESAMPLE;
    job->points_type = vw_random_one_in(random, 2) ? VW_FLOAT32 : VW_FLOAT64;
    options->no_prefilter = vw_random_one_in(random, 6) && job->operation != VW_CHECK_COEFFICIENTS;
    options->precision =
        vw_random_one_in(random, 3) ? vw_random_int(random, VW_SINGLE, VW_DOUBLE) : 0;
    options->rounding = vw_random_one_in(random, 3)
                            ? vw_random_int(random, VW_ROUND_TRUNCATE, VW_ROUND_HALF_AWAY)
                            : 0;
    job->scrambled = vw_random_one_in(random, 3);
    if (family % 2 == 0)
        return vw_random_one_in(random, 4) ? TURNED_IN_PLANE : OBLIQUE;
    return vw_random_one_in(random, 3) ? TURNED_SQUARELY : ALIGNED;
}

/* Mostly odd sizes of a few kernel tiles, with some very short axes and some long ones. */
static void choose_sizes(vw_random *random, int ndim, int64_t size[3])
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

static void turn(vw_grid *grid, int a, int b, double cosine, double sine)
{
    for (int row = 0; row < grid->ndim && b < grid->ndim; row++) {
        const double along_a = grid->direction[row][a], along_b = grid->direction[row][b];
        grid->direction[row][a] = cosine * along_a + sine * along_b;
        grid->direction[row][b] = cosine * along_b - sine * along_a;
    }
}

static void choose_direction(vw_random *random, geometry kind, vw_grid *grid)
{
    static const int planes[3][2] = {{VW_X, VW_Y}, {VW_X, VW_Z}, {VW_Y, VW_Z}};
    for (int p = 0; p < (kind == TURNED_IN_PLANE ? 1 : 3); p++) {
        const double angle = vw_random_real(random, -M_PI, M_PI);
        if (kind == OBLIQUE || kind == TURNED_IN_PLANE)
            turn(grid, planes[p][0], planes[p][1], cos(angle), sin(angle));
        else if (kind == TURNED_SQUARELY && angle > 0)
            turn(grid, planes[p][0], planes[p][1], 0, 1);
    }
    for (int a = 0; a < grid->ndim; a++)
        if (vw_random_one_in(random, 4))
            for (int row = 0; row < grid->ndim; row++)
                grid->direction[row][a] = -grid->direction[row][a];
}

/* Simple ratios and half steps put many positions on ties and on whole indices. */
static void choose_grids(vw_check_job *job, geometry kind)
{
    static const double simple[] = {0.5, 1, 2, 0.25, 1.5, 3};
    vw_random *random = &job->random;
    const int ndim = job->input.grid.ndim;
    int64_t size[3];
    choose_sizes(random, ndim, size);
    job->input.grid = vw_grid_of_size(ndim, size);
    choose_sizes(random, ndim, size);
    vw_grid *grid = &job->grid;
    *grid = vw_grid_of_size(ndim, size);
    choose_direction(random, kind, grid);
    const bool on_ties = vw_random_one_in(random, 3);
    const double widest = vw_random_one_in(random, 5) ? 7 : 1.5;
    for (int a = 0; a < ndim; a++)
        grid->spacing[a] = on_ties ? simple[vw_random_int(random, 0, VW_COUNT(simple) - 1)]
                                   : vw_random_real(random, 0.3, widest);
    double input_centre[3], centre[3];
    vw_grid_centre(&job->input.grid, input_centre);
    vw_grid_centre(grid, centre);
    const double shift = vw_random_one_in(random, 8) ? 3 : 0.5;
    for (int a = 0; a < ndim; a++) {
        const double origin = input_centre[a] * (1 + vw_random_real(random, -shift, shift)) -
                              centre[a] + vw_random_real(random, -0.4, 0.4);
        grid->origin[a] = on_ties ? round(2 * origin) / 2 : origin;
    }
}

static void choose_edges(vw_check_job *job)
{
    vw_random *random = &job->random;
    const int style = vw_random_int(random, 0, 2);
    const vw_boundary shared = style ? vw_random_int(random, VW_CLAMP, VW_CONSTANT) : VW_FILL;
    for (int a = 0; a < 3; a++)
        job->options.boundary[a] =
            style == 2 ? (vw_boundary)vw_random_int(random, VW_FILL, VW_CONSTANT) : shared;
    const bool own_domains = vw_random_one_in(random, 5);
    for (int a = 0; own_domains && a < 3; a++)
        job->options.domain[a] = vw_random_int(random, VW_DOMAIN_FACES, VW_DOMAIN_REPEATED);
    job->options.fill = !vw_is_integer(job->type) && vw_random_one_in(random, 8)
                            ? NAN
                            : (double)vw_random_int(random, 0, 100);
}

__attribute__((format(printf, 2, 3))) static void say(vw_check_job *job, const char *format, ...)
{
    const size_t used = strlen(job->description);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(job->description + used, sizeof job->description - used, format, arguments);
    va_end(arguments);
}

static void say_image(vw_check_job *job, const vw_grid *grid, vw_type type)
{
    for (int a = 0; a < grid->ndim; a++)
        say(job, "%s%" PRId64, a ? "x" : " ", grid->size[a]);
    say(job, " %s", vw_type_name(type));
}

static void describe(vw_check_job *job, geometry kind)
{
    static const char *const interps[] = {"",         "nearest",  "linear",   "cubic",
                                          "bspline0", "bspline1", "bspline2", "bspline3",
                                          "bspline4", "bspline5"};
    static const char *const domains[] = {"", "/faces", "/centers", "/repeated"};
    static const char *const roundings[] = {"", ", truncated", ", halves away"};
    static const char *const operations[] = {"resample", "sample", "coefficients of"};
    static const char *const boundaries[] = {"",        "fill", "clamp",   "mirror",
                                             "reflect", "wrap", "constant"};
    static const char *const precisions[] = {"", ", single", ", double"};
    const vw_resample_options *options = &job->options;
    say(job, "%s", operations[job->operation]);
    say_image(job, &job->input.grid, job->input.type);
    say(job, " to");
    say_image(job, &job->grid, job->type);
    if (job->operation != VW_CHECK_COEFFICIENTS)
        say(job, ", %s,",
            job->operation == VW_CHECK_SAMPLE ? vw_type_name(job->points_type)
                                              : geometry_names[kind]);
    for (int a = 0; a < job->input.grid.ndim; a++)
        say(job, " %s/%s%s", interps[options->interp[a]], boundaries[options->boundary[a]],
            domains[options->domain[a]]);
    say(job, ", fill %g, components %" PRId64 ", frames %" PRId64 "%s%s%s%s%s%s", options->fill,
        job->input.components, job->input.frames, precisions[options->precision],
        options->no_prefilter ? ", no prefilter" : "", roundings[options->rounding],
        job->non_finite ? ", with NaN" : "", job->scrambled ? ", strided" : "",
        job->in_parts ? ", in parts" : "");
}

vw_check_job vw_check_job_make(uint64_t seed, int index)
{
    vw_check_job job = {.options = {.struct_size = sizeof job.options},
                        .random = vw_random_start(seed, 2 * (uint64_t)index)};
    const int family = index / FAMILY_SIZE;
    vw_random shared = vw_random_start(seed, 2 * (uint64_t)family + 1);
    const geometry kind = choose_family(&job, &shared, family + (int)(seed % 1000));
    choose_grids(&job, kind);
    choose_edges(&job);
    vw_random *random = &job.random;
    job.input.frames = vw_random_one_in(random, 5) ? vw_random_int(random, 2, 3) : 1;
    job.non_finite = !vw_is_integer(job.input.type) && vw_random_one_in(random, 3);
    if (job.operation == VW_CHECK_COEFFICIENTS)
        job.grid = job.input.grid;
    if (job.operation == VW_CHECK_SAMPLE)
        job.grid = vw_grid_of_size(vw_random_int(random, 1, 3), job.grid.size);
    job.in_parts = vw_random_one_in(random, 4) && job.operation != VW_CHECK_SAMPLE;
    job.points_on_device = vw_random_one_in(random, 2);
    job.input_on_device = vw_random_one_in(random, 2);
    job.output_on_device = vw_random_one_in(random, 2);
    describe(&job, kind);
    return job;
}

vw_status vw_check_job_plan(const vw_check_job *job, vw_plan *plan, vw_error *err)
{
    const vw_image_info points = {
        .grid = job->grid, .type = job->points_type, .components = job->input.grid.ndim};
    if (job->operation == VW_CHECK_SAMPLE)
        return vw_plan_sampling(plan, &job->input, &points, job->type, &job->options, err);
    if (job->operation == VW_CHECK_COEFFICIENTS)
        return vw_plan_coefficients(plan, &job->input, job->type, &job->options, err);
    return vw_plan_resampling(plan, &job->input, &job->grid, job->type, &job->options, err);
}
