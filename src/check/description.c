/* A job of vw_check, in words. */
#include "check/batch/job.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void say(vw_check_description *line,
                                                      const char *format, ...)
{
    const size_t used = strlen(line->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line->text + used, sizeof line->text - used, format, arguments);
    va_end(arguments);
}

static void say_image(vw_check_description *line, const vw_grid *grid, vw_type type)
{
    for (int a = 0; a < grid->ndim; a++)
        say(line, "%s%" PRId64, a ? "x" : " ", grid->size[a]);
    say(line, " %s", vw_type_name(type));
}

/* Says nothing of a value that is left at its default of 0. */
static void say_choice(vw_check_description *line, const char *before, vw_enum enumeration,
                       int value)
{
    if (value)
        say(line, "%s%s", before, vw_enum_name(enumeration, value));
}

static void say_filter(vw_check_description *line, const vw_check_job *job)
{
    const vw_filter_options *filter = &job->filter;
    say(line, "%s", vw_enum_name(VW_ENUM_FILTER_KIND, filter->kind));
    say_image(line, &job->input.grid, job->input.type);
    say(line, " to %s,", vw_type_name(job->type));
    for (int a = 0; a < job->input.grid.ndim; a++) {
        say(line, " %.3g", (double)filter->window[a] + filter->sigma[a]);
        say_choice(line, "/", VW_ENUM_BOUNDARY, job->options.boundary[a]);
    }
    if (filter->kind == VW_FILTER_GRADIENT)
        say(line, ", %s %s%s", vw_enum_name(VW_ENUM_GRADIENT_STENCIL, filter->stencil),
            vw_enum_name(VW_ENUM_GRADIENT_OUTPUT, filter->output),
            filter->physical ? ", physical" : "");
    if (filter->kind == VW_FILTER_SHRINK)
        say(line, ", %s%s", vw_enum_name(VW_ENUM_REDUCTION, filter->reduce),
            filter->keep_remainder ? ", remainder kept" : "");
}

static void say_interpolation(vw_check_description *line, const vw_check_job *job)
{
    static const char *const operations[] = {"resample", "sample", "coefficients of"};
    static const char *const geometries[] = {"oblique", "turned in plane", "aligned",
                                             "turned squarely"};
    const vw_resample_options *options = &job->options;
    say(line, "%s", options->argmax ? "argmax of" : operations[job->operation]);
    say_image(line, &job->input.grid, job->input.type);
    say(line, " to");
    say_image(line, &job->grid, job->type);
    if (job->operation != VW_CHECK_COEFFICIENTS)
        say(line, ", %s,",
            job->operation == VW_CHECK_SAMPLE ? vw_type_name(job->points_type)
                                              : geometries[job->geometry]);
    for (int a = 0; a < job->input.grid.ndim; a++) {
        say(line, " %s", vw_enum_name(VW_ENUM_INTERP, options->interp[a]));
        say_choice(line, "/", VW_ENUM_BOUNDARY, options->boundary[a]);
        say_choice(line, "/", VW_ENUM_DOMAIN, options->domain[a]);
    }
    say_choice(line, ", scores as ", VW_ENUM_TYPE, options->score_type);
}

static void say_field(vw_check_description *line, const vw_check_job *job)
{
    static const char *const quantities[] = {"displacement", "determinant", "log determinant",
                                             "Jacobian"};
    say(line, "%s on", quantities[job->quantity]);
    say_image(line, &job->grid, job->type);
}

static void say_link(vw_check_description *line, const vw_check_link *link)
{
    static const char *const outsides[] = {"", "/nearest", "/undefined"};
    say(line, " %s%s%s%s%s",
        link->inverted ? "inverse "
        : link->added  ? "added "
                       : "",
        link->stacked ? "stacked " : "",
        link->is_rectilinear  ? "rectilinear"
        : link->has_landmarks ? "landmarks"
                              : vw_enum_name(VW_ENUM_INTERP, link->interp),
        outsides[link->outside], link->grid == VW_ON_OUTPUT_GRID ? " on the grid" : "");
}

vw_check_description vw_check_job_describe(const vw_check_job *job)
{
    vw_check_description made = {""}, *line = &made;
    const vw_resample_options *options = &job->options;
    if (job->operation == VW_CHECK_FILTER)
        say_filter(line, job);
    else if (job->operation == VW_CHECK_FIELD)
        say_field(line, job);
    else
        say_interpolation(line, job);
    say(line, ", fill %g, components %" PRId64 ", frames %" PRId64 "%s%s%s%s", options->fill,
        job->input.components, job->input.frames, options->no_prefilter ? ", no prefilter" : "",
        job->non_finite ? ", with NaN" : "", job->scrambled ? ", strided" : "",
        job->in_parts ? ", in parts" : "");
    say(line, "%s%s%s%s", options->antialias ? ", antialiased" : "",
        options->clip ? ", clipped" : "", options->extrapolate ? ", extrapolated" : "",
        job->chain.moves_frames ? ", with motion" : "");
    say_choice(line, ", ", VW_ENUM_PRECISION, options->precision);
    say_choice(line, ", rounding ", VW_ENUM_ROUNDING, options->rounding);
    say_choice(line, ", ties ", VW_ENUM_LABEL_RULE, options->label_rule);
    say(line, "%s%s", options->is_color ? ", whole colours" : "",
        options->has_alpha ? ", alpha" : "");
    static const char *const coordinates[] = {"", ", world points", ", rectilinear"};
    say(line, "%s%s%s%s%s", coordinates[job->coordinates], options->gradient ? ", gradient" : "",
        options->has_nodata ? ", no-data value" : "", job->has_mask ? ", mask" : "",
        job->through_sampler && job->operation == VW_CHECK_SAMPLE ? ", through a sampler" : "");
    if (job->reorientation.rank)
        say(line, ", %s turned by %s", job->reorientation.rank == 1 ? "vectors" : "tensors",
            job->reorientation.rule == VW_BY_ROTATION ? "rotation" : "principal direction");
    for (int i = 0; i < job->chain.link_count; i++) {
        say(line, "%s", i ? "," : ", through fields:");
        say_link(line, &job->chain.links[i]);
    }
    return made;
}

/* ---- Batches --------------------------------------------------------------------------------- */

static void say_tensor(vw_check_description *line, const char *before, const vw_tensor *tensor,
                       int ndim)
{
    if (!tensor->type)
        return;
    say(line, "%s %" PRId64 " of", before, tensor->size[VW_FRAME]);
    vw_grid grid = {.ndim = ndim};
    memcpy(grid.size, tensor->size, sizeof grid.size);
    say_image(line, &grid, tensor->type);
}

static void say_mapping(vw_check_description *line, const vw_check_batch *job)
{
    static const char *const fields[] = {", displacements", ", points", ", grid to faces",
                                         ", grid to centers"};
    const vw_tensor *tensor = job->tensor;
    say_tensor(line, ", matrix", &tensor[VW_MATRIX], 2);
    say_tensor(line, fields[job->mapping.field_kind], &tensor[VW_FIELD], job->ndim);
    say_choice(line, " ", VW_ENUM_INTERP, job->mapping.field_interp);
    say(line, "%s%s%s%s%s%s", job->has_index_matrix ? ", index matrix" : "",
        job->mapping.z_first ? ", z first" : "",
        tensor[VW_MATRIX_TANGENT].type ? ", matrix tangent" : "",
        tensor[VW_FIELD_TANGENT].type ? ", field tangent" : "", job->by_matrix ? ", by matrix" : "",
        job->by_field ? ", by field" : "");
    say(line, "%s%s%s%s%s", tensor[VW_FIELD].type && !job->is_smooth ? ", scattered" : "",
        job->is_singular ? ", singular" : "", job->on_lattice ? ", on ties" : "",
        job->odd_positions ? ", odd positions" : "", job->deterministic ? ", deterministic" : "");
}

vw_check_description vw_check_batch_describe(const vw_check_batch *job)
{
    static const char *const functions[] = {"warp", "splat into", "mapping gradient of", "resize",
                                            "resize gradient of"};
    static const char *const layouts[] = {"planar", "interleaved", "strided"};
    vw_check_description made = {""}, *line = &made;
    const vw_resample_options *options = &job->options;
    say_tensor(line, functions[job->function], &job->tensor[VW_IMAGE], job->ndim);
    say_tensor(line, ", values", &job->tensor[VW_VALUES], job->ndim);
    say(line, ", channels %" PRId64 " %s,", job->tensor[VW_IMAGE].size[VW_COMPONENT],
        layouts[job->layout]);
    for (int a = 0; a < job->ndim; a++) {
        say(line, " %s", vw_enum_name(VW_ENUM_INTERP, options->interp[a]));
        say_choice(line, "/", VW_ENUM_BOUNDARY, options->boundary[a]);
    }
    if (vw_check_batch_resizes(job))
        say(line, ", align %s%s%s%s", vw_enum_name(VW_ENUM_ALIGN, job->scaling.align),
            job->scaling.as_pytorch ? ", as PyTorch" : "",
            job->scaling.factor[VW_X] != 0 ? ", by factors" : "",
            options->antialias ? ", antialiased" : "");
    else
        say_mapping(line, job);
    say(line, ", fill %g%s%s%s%s", options->fill, options->no_prefilter ? ", no prefilter" : "",
        job->non_finite ? ", with NaN" : "", job->broadcast >= 0 ? ", broadcast" : "",
        job->gives_scratch ? ", caller's scratch" : "");
    say_choice(line, ", ", VW_ENUM_PRECISION, options->precision);
    say_choice(line, ", ties ", VW_ENUM_LABEL_RULE, options->label_rule);
    return made;
}
