/* A sample errs by at most the precision's bound, as a share of the image's largest magnitude.
 * Every other result is a sum of samples or of their derivatives, times factors that are known. */
#include "check/batch/bounds.h"

#include "core/error.h"
#include "ops/batch/checks.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

typedef struct survey {
    vw_check_batch *job;
    const vw_batch_data *data;
    int threads;
    vw_plan plan;
    vw_guarded vectors[2]; /* the field and its tangent, at the values' size */
    vw_guarded by_vector;  /* what the errors of the gradient by those are in proportion to */
    vw_guarded ones, density;
    double steepness;   /* by how much a derivative can magnify a sample */
    double field_error; /* the most that rounding moves a vector of a coarse field */
    double most_shift;  /* the most that this moves a position, summed over the axes */
    double most_change; /* the most that the tangent does */
} survey;

static double largest_of(const vw_guarded *tensor)
{
    double largest = 0;
    for (int64_t i = vw_view_count(&tensor->view) - 1; i >= 0; i--) {
        const double magnitude = fabs(vw_guarded_value(tensor, i));
        largest = isfinite(magnitude) && magnitude > largest ? magnitude : largest;
    }
    return largest;
}

/* Scratch values in double precision, with the size of `like` but that many components. */
static vw_status alloc_doubles(const vw_tensor *like, int64_t components, vw_guarded *made,
                               vw_error *err)
{
    vw_tensor tensor = *like;
    tensor.type = VW_FLOAT64;
    tensor.size[VW_COMPONENT] = components;
    return vw_guarded_alloc_tensor(&tensor, VW_PLANAR, NULL, made, err);
}

/* ---- Fields ---------------------------------------------------------------------------------- */

/* Enlarges a field to the values' size as a warp by a matrix, or does the transpose of that. */
static vw_status enlarge(const survey *s, vw_batch_function function, const vw_guarded *field,
                         const vw_guarded *vectors, vw_error *err)
{
    const int ndim = s->job->ndim;
    const bool smooths = s->job->mapping.field_interp == VW_BSPLINE3;
    double rows[12] = {0};
    for (int a = 0; a < ndim; a++)
        rows[a * (ndim + 2)] =
            (double)(field->view.size[a] - 1) / (double)vw_max(vectors->view.size[a] - 1, 1);
    const vw_mapping mapping = {sizeof mapping, .ndim = ndim};
    const vw_resample_options options = {
        sizeof options, .interp = {smooths ? VW_BSPLINE3 : VW_LINEAR}, .boundary = {VW_MIRROR},
        .no_prefilter = true, .index_matrix = rows};
    const vw_batch_run run = {sizeof run, .threads = s->threads, .reference = true};
    const vw_tensor coarse = vw_tensor_of_view(&field->view),
                    fine = vw_tensor_of_view(&vectors->view);
    return function == VW_WARP_BATCH
               ? vw_warp_batch(&coarse, &mapping, &fine, &options, &run, err)
               : vw_splat_batch(&fine, &mapping, &coarse, &options, &run, err);
}

/* A vector that is not finite counts as 0, since the bounds matter only where it has no effect. */
static vw_status find_vectors(survey *s, int role, vw_guarded *vectors, vw_error *err)
{
    const vw_guarded *field = &s->data->input[role];
    if (!field->view.type)
        return VW_OK;
    VW_TRY(alloc_doubles(&s->job->tensor[role], s->job->ndim, vectors, err));
    for (int64_t i = vw_view_count(&field->view) - 1; i >= 0; i--) {
        const double value = vw_guarded_value(field, i);
        vw_guarded_set_value(vectors, i, isfinite(value) ? value : 0);
    }
    if (!s->job->is_coarse)
        return VW_OK;
    const vw_guarded coarse = *vectors;
    vw_tensor like = s->job->tensor[VW_VALUES];
    like.size[VW_FRAME] = field->view.size[VW_FRAME];
    vw_status status = alloc_doubles(&like, s->job->ndim, vectors, err);
    if (status == VW_OK)
        status = enlarge(s, VW_WARP_BATCH, &coarse, vectors, err);
    free(coarse.view.base);
    return status;
}

/* ---- Positions ------------------------------------------------------------------------------- */

/* An item's matrix and its tangent, with x first and the offsets in column `ndim`. For a grid, the
 * matrix is the step from its values to indices. */
typedef struct matrices {
    double entry[3][4], tangent[3][4];
} matrices;

static matrices matrices_of(const survey *s, int64_t item)
{
    const vw_check_batch *job = s->job;
    const vw_guarded *matrix = &s->data->input[VW_MATRIX],
                     *tangent = &s->data->input[VW_MATRIX_TANGENT];
    matrices found = {0};
    for (int a = 0; a < job->ndim; a++) {
        for (int c = 0; c <= job->ndim; c++) {
            found.entry[a][c] =
                matrix->view.type
                    ? vw_guarded_value(matrix, vw_index_of_entry(job, matrix, item, a, c))
                : job->has_index_matrix ? s->data->index_matrix[a * (job->ndim + 1) + c]
                                        : a == c;
            if (tangent->view.type)
                found.tangent[a][c] =
                    vw_guarded_value(tangent, vw_index_of_entry(job, tangent, item, a, c));
        }
        if (vw_check_batch_has_grid(job)) {
            const double last = (double)job->tensor[VW_IMAGE].size[a] - 1;
            found.entry[a][a] = (last + (job->mapping.field_kind == VW_GRID_TO_FACES)) / 2;
            found.entry[a][job->ndim] = last / 2;
        }
    }
    return found;
}

typedef struct mapped {
    double point[4], tangent[4]; /* what the matrix multiplies, and its change */
    double position[3];
    double change; /* the magnitudes of all the terms of the position's tangent */
    bool is_finite, is_huge;
} mapped;

static mapped map_voxel(const survey *s, const matrices *m, int64_t item, int64_t voxel)
{
    const vw_check_batch *job = s->job;
    const int64_t *size = job->tensor[VW_VALUES].size;
    mapped at = {.is_finite = true};
    at.point[job->ndim] = 1;
    for (int64_t a = 0, rest = voxel; a < job->ndim; rest /= size[a++]) {
        double vector[2] = {0, 0};
        for (int i = 0; i < 2; i++)
            if (s->vectors[i].view.type)
                vector[i] = vw_guarded_value(
                    &s->vectors[i],
                    vw_index_in(&s->vectors[i], item, vw_listed_axis(job, (int)a), voxel));
        const bool displaces = job->mapping.field_kind == VW_DISPLACEMENTS_FIELD;
        at.point[a] = vector[0] + (displaces ? (double)(rest % size[a]) : 0);
        at.tangent[a] = vector[1];
        at.is_huge |= fabs(at.point[a]) > VW_MAX_TENSOR_LENGTH;
    }
    for (int a = 0; a < job->ndim; a++) {
        for (int c = 0; c <= job->ndim; c++) {
            at.position[a] += m->entry[a][c] * at.point[c];
            at.change +=
                fabs(m->tangent[a][c] * at.point[c]) + fabs(m->entry[a][c] * at.tangent[c]);
        }
        at.is_finite &= isfinite(at.position[a]) != 0;
    }
    return at;
}

static double sum_of_row(const double row[4], int ndim)
{
    double sum = 0;
    for (int c = 0; c < ndim; c++)
        sum += fabs(row[c]);
    return sum;
}

/* Values or derivatives step at whole and half indices, and where a Gaussian is cut off. */
static bool is_near_step(const vw_axis *axis, double position, double margin)
{
    return fabs(remainder(position, 0.5)) < margin ||
           fabs(remainder(position - axis->half_width, 1)) < margin ||
           fabs(remainder(position + axis->half_width, 1)) < margin;
}

static bool is_doubtful(const survey *s, const matrices *m, const mapped *at)
{
    const vw_check_batch *job = s->job;
    /* A huge position is safe only where the image ends, and where it multiplies nothing. */
    bool is_safe = job->function == VW_WARP_BATCH && !vw_check_batch_has_tangent(job);
    bool is_near = false;
    for (int a = 0; a < job->ndim; a++) {
        const vw_boundary boundary = job->options.boundary[a];
        is_safe &= boundary == VW_FILL || boundary == VW_CLAMP || boundary == VW_CONSTANT;
        /* Ties have a margin of 2^-16, and a grid's positions are rounded as floats. */
        const double gain = sum_of_row(m->entry[a], job->ndim);
        const double margin =
            0x1p-15 + gain * (vw_check_batch_has_grid(job) ? 8 * FLT_EPSILON : s->field_error);
        is_near |= gain > 0 && is_near_step(&s->plan.axis[a], at->position[a], margin);
    }
    return at->is_huge ? !is_safe : is_near && !job->on_lattice;
}

/* ---- Gradients by the mapping ---------------------------------------------------------------- */

/* The errors of all voxels have random signs, so those of a matrix's gradient add as squares. */
static void weigh_gradient(const survey *s, const matrices *m, const mapped *at, int64_t item,
                           int64_t voxel, double squares[4])
{
    const vw_check_batch *job = s->job;
    const vw_guarded *values = &s->data->input[VW_VALUES];
    double by_position = 0;
    for (int64_t c = 0; c < values->view.size[VW_COMPONENT]; c++) {
        const double value = vw_guarded_value(values, vw_index_in(values, item, c, voxel));
        by_position += isfinite(value) ? s->steepness * fabs(value) : 0;
    }
    const bool counts = at->is_finite && by_position > 0;
    const double factor = vw_check_batch_has_tangent(job) ? s->steepness * at->change : 1;
    for (int c = 0; c <= job->ndim; c++) {
        double column = 0;
        for (int a = 0; a < job->ndim; a++)
            column += factor * fabs(m->entry[a][c]) + fabs(m->tangent[a][c]);
        if (c < job->ndim)
            vw_guarded_set_value(&s->by_vector,
                                 vw_index_in(&s->by_vector, item, vw_listed_axis(job, c), voxel),
                                 counts ? by_position * column : 0);
        /* A point errs in proportion to the field, even where the voxel's index cancels that. */
        const double point = fabs(at->point[c]) + (c < job->ndim) * s->field_error / FLT_EPSILON;
        const double term = by_position * (factor * point + fabs(at->tangent[c]));
        squares[c] += counts ? term * term : 0;
    }
}

static void survey_item(survey *s, int64_t item, vw_batch_bounds *bounds)
{
    const vw_check_batch *job = s->job;
    const vw_guarded *values = &s->data->input[VW_VALUES];
    const int64_t voxels = vw_voxels_of_item(&job->tensor[VW_VALUES]);
    const matrices m = matrices_of(s, item);
    double squares[4] = {0}, gain = 0;
    for (int64_t voxel = 0; voxel < voxels; voxel++) {
        const mapped at = map_voxel(s, &m, item, voxel);
        const bool doubted = at.is_finite && is_doubtful(s, &m, &at);
        bounds->is_doubtful[item * voxels + voxel] = doubted;
        for (int64_t c = 0; doubted && c < values->view.size[VW_COMPONENT]; c++)
            vw_guarded_set_value(values, vw_index_in(values, item, c, voxel), 0);
        if (at.is_finite && !doubted && vw_check_batch_has_tangent(job))
            s->most_change = fmax(s->most_change, at.change);
        if (job->function == VW_MAPPING_GRADIENT)
            weigh_gradient(s, &m, &at, item, voxel, squares);
    }
    for (int a = 0; a < job->ndim; a++)
        gain += sum_of_row(m.entry[a], job->ndim);
    s->most_shift = isfinite(gain) ? fmax(s->most_shift, gain * s->field_error) : s->most_shift;
    for (int c = 0; c <= job->ndim; c++)
        bounds->of_matrix[c] = fmax(bounds->of_matrix[c], sqrt(squares[c]));
}

static vw_status survey_mapping(survey *s, vw_batch_bounds *bounds, vw_error *err)
{
    const vw_check_batch *job = s->job;
    const vw_tensor *values = &job->tensor[VW_VALUES];
    VW_TRY(find_vectors(s, VW_FIELD, &s->vectors[0], err));
    VW_TRY(find_vectors(s, VW_FIELD_TANGENT, &s->vectors[1], err));
    if (job->function == VW_MAPPING_GRADIENT)
        VW_TRY(alloc_doubles(values, job->ndim, &s->by_vector, err));
    bounds->is_doubtful = calloc((size_t)(vw_voxels_of_item(values) * values->size[VW_FRAME] + 1),
                                 sizeof *bounds->is_doubtful);
    if (!bounds->is_doubtful)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a job's images");
    /* Along each axis, the weights and their sum each round by about a unit in the last place. */
    if (job->is_coarse && !job->on_lattice)
        s->field_error = 2 * job->ndim * FLT_EPSILON * largest_of(&s->data->input[VW_FIELD]);
    for (int64_t item = 0; item < values->size[VW_FRAME]; item++)
        survey_item(s, item, bounds);
    return VW_OK;
}

static vw_status bound_gradients(survey *s, double of_sample, vw_batch_bounds *bounds,
                                 vw_error *err)
{
    for (int c = 0; c <= s->job->ndim; c++)
        bounds->of_matrix[c] *= of_sample;
    if (!s->job->by_field)
        return VW_OK;
    for (int64_t i = vw_view_count(&s->by_vector.view) - 1; i >= 0; i--)
        vw_guarded_set_value(&s->by_vector, i, of_sample * vw_guarded_value(&s->by_vector, i));
    vw_tensor like = s->job->tensor[VW_FIELD];
    like.size[VW_FRAME] = s->job->tensor[VW_VALUES].size[VW_FRAME];
    VW_TRY(alloc_doubles(&like, s->job->ndim, &bounds->of_field, err));
    return enlarge(s, VW_SPLAT_BATCH, &bounds->of_field, &s->by_vector, err);
}

/* ---- Transposes ------------------------------------------------------------------------------ */

/* The most weight that the transpose adds to one voxel, if that is over 1. */
static vw_status find_density(survey *s, double *density, vw_error *err)
{
    vw_check_batch plain = *s->job;
    plain.options.no_prefilter = true;
    VW_TRY(alloc_doubles(&plain.tensor[VW_VALUES], 1, &s->ones, err));
    VW_TRY(alloc_doubles(&plain.tensor[VW_IMAGE], 1, &s->density, err));
    for (int64_t i = vw_view_count(&s->ones.view) - 1; i >= 0; i--)
        vw_guarded_set_value(&s->ones, i, 1);
    const vw_guarded input[VW_BATCH_INPUTS] = {[VW_VALUES] = s->ones,
                                               [VW_MATRIX] = s->data->input[VW_MATRIX],
                                               [VW_FIELD] = s->data->input[VW_FIELD]};
    VW_TRY(vw_call_reference(&plain, plain.function, input, (vw_guarded[2]){s->density}, s->threads,
                             err));
    *density = fmax(largest_of(&s->density), 1);
    return VW_OK;
}

/* ---- All of a job ---------------------------------------------------------------------------- */

/* No derivative of a band-limited signal is over pi times its largest value (Bernstein). Only a
 * narrow Gaussian is steeper. */
static vw_status describe_kernels(survey *s, vw_error *err)
{
    const vw_check_batch *job = s->job;
    const vw_image_info image = vw_info_of_channel(&job->tensor[VW_IMAGE], job->ndim);
    vw_resample_options wanted = job->options, options;
    wanted.precision = vw_check_batch_is_double(job) ? VW_DOUBLE : VW_SINGLE;
    VW_TRY(vw_describe_job(&s->plan, &image, &image.grid, VW_FLOAT64, &wanted, &options, err));
    for (int a = 0; a < job->ndim; a++) {
        s->steepness = fmax(s->steepness, M_PI * fmax(s->plan.axis[a].rate, 1));
        /* Such a kernel's second derivative is a finite difference, as good as this. */
        if (!s->plan.axis[a].interpolator->has_basis && job->function == VW_MAPPING_GRADIENT &&
            vw_check_batch_has_tangent(job))
            s->plan.error_bound = wanted.precision == VW_DOUBLE ? 1e-9 : 1e-4;
    }
    return VW_OK;
}

static vw_status find_bounds(survey *s, vw_batch_bounds *bounds, vw_error *err)
{
    const vw_check_batch *job = s->job;
    VW_TRY(describe_kernels(s, err));
    if (!vw_check_batch_resizes(job))
        VW_TRY(survey_mapping(s, bounds, err));
    const double rounding = vw_check_batch_is_double(job) ? DBL_EPSILON / FLT_EPSILON : 1;
    const double share = s->plan.error_bound + s->steepness * s->most_shift * rounding;
    const double by_tangent = vw_check_batch_has_tangent(job) ? s->steepness * s->most_change : 1;
    const double constant = vw_plan_has_constant(&s->plan) ? fabs(job->options.fill) : 0;
    const double largest = fmax(largest_of(&s->data->input[VW_IMAGE]), constant);
    bounds->of_values = share * largest * by_tangent;
    if (job->function == VW_MAPPING_GRADIENT)
        return bound_gradients(s, share * largest, bounds, err);
    if (!vw_check_batch_transposes(job))
        return VW_OK;
    double density;
    VW_TRY(find_density(s, &density, err));
    bounds->of_image = share * largest_of(&s->data->input[VW_VALUES]) * density * by_tangent;
    return VW_OK;
}

vw_status vw_batch_bounds_find(vw_check_batch *job, const vw_batch_data *data, int threads,
                               vw_batch_bounds *bounds, vw_error *err)
{
    survey s = {job, data, .threads = threads};
    const vw_status status = find_bounds(&s, bounds, err);
    const vw_guarded *own[] = {&s.vectors[0], &s.vectors[1], &s.by_vector, &s.ones, &s.density};
    for (int i = 0; i < VW_COUNT(own); i++)
        free(own[i]->view.base);
    return status;
}

void vw_batch_bounds_release(vw_batch_bounds *bounds)
{
    free(bounds->of_field.view.base);
    free(bounds->is_doubtful);
}
