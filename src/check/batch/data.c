#include "check/batch/data.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

/* ---- Voxels and values ----------------------------------------------------------------------- */

static double any_non_finite(vw_random *random)
{
    static const double values[] = {NAN, INFINITY, -INFINITY};
    return values[vw_random_int(random, 0, VW_COUNT(values) - 1)];
}

static void make_noise(const vw_guarded *tensor, double amplitude, bool non_finite,
                       vw_random *random)
{
    for (int64_t i = vw_view_count(&tensor->view) - 1; i >= 0; i--)
        vw_guarded_set_value(tensor, i,
                             non_finite && vw_random_one_in(random, 500)
                                 ? any_non_finite(random)
                                 : vw_random_real(random, -amplitude, amplitude));
}

static void make_image(vw_check_batch *job, const vw_guarded *image)
{
    vw_random *random = &job->random;
    make_noise(image, 120, job->non_finite && !vw_check_batch_transposes(job), random);
    const bool full_range = vw_check_batch_copies(job) && vw_is_integer(image->view.type) &&
                            job->tensor[VW_VALUES].type == image->view.type;
    for (int64_t i = 0; full_range && i < vw_view_count(&image->view); i++)
        vw_guarded_set(image, i, vw_random_bits(random));
    if (vw_check_votes(job->options.interp[0]))
        vw_guarded_make_labels(image, random);
}

/* ---- Matrices and fields --------------------------------------------------------------------- */

static double rounded_to(double value, double step)
{
    return step * round(value / step);
}

/* Single precision takes a tensor of doubles as floats, so it gets values that lose nothing. */
static void set_number(const vw_check_batch *job, const vw_guarded *tensor, int64_t i, double value)
{
    vw_guarded_set_value(tensor, i, job->options.precision == VW_SINGLE ? (float)value : value);
}

/* A row that takes the values' box to about the image's, sheared and perhaps flipped. */
static void make_row(vw_check_batch *job, int a, double shear, double row[4])
{
    vw_random *random = &job->random;
    const int64_t *values = job->tensor[VW_VALUES].size;
    const double length = (double)job->tensor[VW_IMAGE].size[a];
    const bool is_zero = job->is_singular && vw_random_one_in(random, 2);
    double offset = length * vw_random_real(random, 0.3, 0.7) - 0.5;
    for (int c = 0; c < job->ndim; c++) {
        const double share = c != a                        ? vw_random_real(random, -shear, shear)
                             : vw_random_one_in(random, 4) ? -1
                                                           : vw_random_real(random, 0.7, 1.4);
        const double entry =
            is_zero ? 0 : share * length / (double)vw_max(values[c], values[a] + 1);
        row[c] = job->on_lattice ? rounded_to(entry, 0.25) : entry;
        offset -= row[c] * (double)(values[c] - 1) / 2;
    }
    row[job->ndim] = job->on_lattice ? rounded_to(offset, 0.25) : offset;
}

static void make_matrices(vw_check_batch *job, vw_batch_data *data)
{
    const vw_guarded *matrix = &data->input[VW_MATRIX];
    const double shear = vw_random_one_in(&job->random, 4) ? 0 : 0.6;
    for (int a = 0; job->has_index_matrix && a < job->ndim; a++)
        make_row(job, a, shear, &data->index_matrix[a * (job->ndim + 1)]);
    job->options.index_matrix = job->has_index_matrix ? data->index_matrix : NULL;
    for (int64_t item = 0; item < matrix->view.size[VW_FRAME]; item++)
        for (int a = 0; a < job->ndim; a++) {
            double row[4];
            make_row(job, a, shear, row);
            if (job->odd_positions && item == 1 && vw_random_one_in(&job->random, 3))
                row[vw_random_int(&job->random, 0, job->ndim)] = any_non_finite(&job->random);
            for (int c = 0; c <= job->ndim; c++)
                set_number(job, matrix, vw_index_of_entry(job, matrix, item, a, c), row[c]);
        }
}

/* The field's value along an axis that takes the place `from` of the values to the place `to`. Both
 * run from 0 at the first voxel to 1 at the last. */
static double field_value(const vw_check_batch *job, int a, double from, double to)
{
    if (vw_check_batch_has_grid(job)) {
        /* In 3D, a GPU fuses the step to an index and the CPU does not, so it must be exact. */
        const double step = job->on_lattice ? 0x1p-4 : job->ndim == 3 ? 0x1p-10 : 0x1p-60;
        return rounded_to(2 * to - 1, step);
    }
    const bool has_matrix = job->has_index_matrix || job->tensor[VW_MATRIX].type;
    const double last = (double)job->tensor[VW_VALUES].size[a] - 1;
    const double point = to * (double)job->tensor[has_matrix ? VW_VALUES : VW_IMAGE].size[a] - 0.5;
    const double value = job->mapping.field_kind == VW_POINTS_FIELD ? point : point - from * last;
    return job->on_lattice ? rounded_to(value, job->is_coarse ? 1 : 0.125) : value;
}

static double odd_position(vw_check_batch *job)
{
    static const double huge[] = {1e30, -1e30, -3e9, 0x1p31};
    /* Rounding decides whether a huge position meets a NaN, or cancels in a coarse field. */
    return job->non_finite || job->is_coarse || vw_random_one_in(&job->random, 2)
               ? any_non_finite(&job->random)
               : huge[vw_random_int(&job->random, 0, VW_COUNT(huge) - 1)];
}

static void make_component(vw_check_batch *job, const vw_guarded *field, int64_t item, int a)
{
    vw_random *random = &job->random;
    const int64_t *size = field->view.size;
    const double amplitude = vw_random_real(random, 0, 0.15);
    const double beyond = vw_random_one_in(random, 4) ? 2 : 0.1;
    double frequency[3], start = vw_random_real(random, 0, 2 * M_PI);
    for (int c = 0; c < 3; c++)
        frequency[c] = vw_random_real(random, -6, 6);
    for (int64_t voxel = 0; voxel < size[VW_X] * size[VW_Y] * size[VW_Z]; voxel++) {
        double place[3], phase = start;
        for (int64_t c = 0, rest = voxel; c < 3; rest /= size[c++]) {
            place[c] = (double)(rest % size[c]) / (double)vw_max(size[c] - 1, 1);
            phase += frequency[c] * place[c];
        }
        const double to = job->is_smooth ? place[a] + amplitude * sin(phase)
                                         : vw_random_real(random, -beyond, 1 + beyond);
        set_number(job, field, vw_index_in(field, item, vw_listed_axis(job, a), voxel),
                   job->odd_positions && vw_random_one_in(random, 200)
                       ? odd_position(job)
                       : field_value(job, a, place[a], to));
    }
}

/* ---- All of a job ---------------------------------------------------------------------------- */

static vw_status allocate(vw_check_batch *job, int role, vw_guarded *tensor, vw_error *err)
{
    const vw_layout layout = role <= VW_VALUES ? job->layout : job->field_layout;
    VW_TRY(vw_guarded_alloc_tensor(&job->tensor[role], layout, &job->random, tensor, err));
    const bool only_frames = role == VW_MATRIX, all_axes = vw_random_one_in(&job->random, 4);
    const int axis = only_frames ? VW_FRAME : vw_random_int(&job->random, VW_X, VW_COMPONENT);
    for (int a = 0; role == job->broadcast && a < VW_VIEW_AXES; a++)
        if (a == axis || (all_axes && !only_frames))
            tensor->view.stride[a] = 0;
    return VW_OK;
}

vw_status vw_batch_data_make(vw_check_batch *job, vw_batch_data *data, vw_error *err)
{
    vw_guarded *input = data->input;
    for (int role = 0; role < VW_BATCH_INPUTS; role++)
        if (job->tensor[role].type)
            VW_TRY(allocate(job, role, &input[role], err));
    make_image(job, &input[VW_IMAGE]);
    if (job->function != VW_WARP_BATCH && job->function != VW_RESIZE_BATCH)
        make_noise(&input[VW_VALUES], 1, job->non_finite, &job->random);
    make_matrices(job, data);
    for (int64_t item = 0; item < input[VW_FIELD].view.size[VW_FRAME]; item++)
        for (int a = 0; a < job->ndim; a++)
            make_component(job, &input[VW_FIELD], item, a);
    make_noise(&input[VW_MATRIX_TANGENT], 0.01, false, &job->random);
    make_noise(&input[VW_FIELD_TANGENT], 0.1, false, &job->random);
    return VW_OK;
}

void vw_batch_data_release(vw_batch_data *data)
{
    for (int role = 0; role < VW_BATCH_INPUTS; role++)
        free(data->input[role].view.base);
}

vw_status vw_call_batch(const vw_check_batch *job, vw_batch_function function,
                        const vw_tensor input[VW_BATCH_INPUTS], const vw_tensor result[2],
                        const vw_batch_run *run, vw_error *err)
{
    const vw_tensor *image = &input[VW_IMAGE], *values = &input[VW_VALUES];
    const vw_resample_options *options = &job->options;
    vw_mapping mapping = job->mapping;
    mapping.matrix = input[VW_MATRIX];
    mapping.field = input[VW_FIELD];
    mapping.matrix_tangent = input[VW_MATRIX_TANGENT];
    mapping.field_tangent = input[VW_FIELD_TANGENT];
    switch (function) {
    case VW_WARP_BATCH: return vw_warp_batch(image, &mapping, result, options, run, err);
    case VW_SPLAT_BATCH: return vw_splat_batch(values, &mapping, result, options, run, err);
    case VW_MAPPING_GRADIENT:
        return vw_mapping_gradient(image, &mapping, values, result[0].type ? &result[0] : NULL,
                                   result[1].type ? &result[1] : NULL, options, run, err);
    case VW_RESIZE_BATCH: return vw_resize_batch(image, &job->scaling, result, options, run, err);
    case VW_RESIZE_GRADIENT:
        return vw_resize_gradient(values, &job->scaling, result, options, run, err);
    }
    __builtin_unreachable();
}

vw_status vw_call_reference(const vw_check_batch *job, vw_batch_function function,
                            const vw_guarded input[VW_BATCH_INPUTS], const vw_guarded result[2],
                            int threads, vw_error *err)
{
    vw_tensor inputs[VW_BATCH_INPUTS];
    for (int role = 0; role < VW_BATCH_INPUTS; role++)
        inputs[role] = vw_tensor_of_view(&input[role].view);
    const vw_tensor results[2] = {vw_tensor_of_view(&result[0].view),
                                  vw_tensor_of_view(&result[1].view)};
    const vw_batch_run run = {sizeof run, .threads = threads, .reference = true};
    return vw_call_batch(job, function, inputs, results, &run, err);
}
