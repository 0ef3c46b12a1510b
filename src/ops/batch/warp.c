/* Warping batches, and its two derivatives. */
#include "core/error.h"
#include "ops/batch/checks.h"
#include "plan/batch/warping.h"
#include "plan/kernels.h"
#include "run/batch.h"

#include <inttypes.h>
#include <string.h>

static vw_status check_items(const vw_tensor *tensor, const char *name, const vw_tensor *values,
                             vw_error *err)
{
    const int64_t items = values->size[VW_FRAME];
    if (tensor->size[VW_FRAME] != 1 && tensor->size[VW_FRAME] != items)
        return vw_fail(err, VW_EINVAL,
                       "the %s has %" PRId64 " items; it needs one, or the batch's %" PRId64, name,
                       tensor->size[VW_FRAME], items);
    return VW_OK;
}

static vw_status check_matrix(const vw_tensor *matrix, const char *name, int ndim,
                              const vw_tensor *values, vw_error *err)
{
    VW_TRY(vw_check_float_tensor(matrix, name, 2, err));
    if (matrix->size[VW_X] != ndim + 1 || matrix->size[VW_Y] != ndim ||
        matrix->size[VW_COMPONENT] != 1)
        return vw_fail(err, VW_EINVAL,
                       "the %s has %" PRId64 " rows of %" PRId64 "; for %d axes it needs %d of %d",
                       name, matrix->size[VW_Y], matrix->size[VW_X], ndim, ndim, ndim + 1);
    return check_items(matrix, name, values, err);
}

static bool has_voxels_of(const vw_tensor *tensor, const vw_tensor *other)
{
    return memcmp(tensor->size, other->size, 3 * sizeof *tensor->size) == 0;
}

/* `like` is a tensor whose spatial axes it must have, or NULL. */
static vw_status check_field(const vw_tensor *field, const char *name, int ndim,
                             const vw_tensor *like, const vw_tensor *values, vw_error *err)
{
    VW_TRY(vw_check_float_tensor(field, name, ndim, err));
    if (field->size[VW_COMPONENT] != ndim)
        return vw_fail(err, VW_EINVAL,
                       "the %s has %" PRId64 " components; it needs %d, one for each axis", name,
                       field->size[VW_COMPONENT], ndim);
    if (like ? !has_voxels_of(field, like) : vw_voxels_of_item(values) && !vw_voxels_of_item(field))
        return vw_fail(err, VW_EINVAL, "the %s %s", name,
                       !like            ? "has an empty axis"
                       : like == values ? "must have the values' size"
                                        : "must have the field's size");
    return check_items(field, name, values, err);
}

static vw_status check_mapping(const vw_mapping *mapping, const vw_tensor *values,
                               const vw_resample_options *options, vw_error *err)
{
    const int ndim = mapping->ndim;
    const bool displaces = mapping->field_kind == VW_DISPLACEMENTS_FIELD;
    if (memchr(mapping->reserved, true, sizeof mapping->reserved))
        return vw_fail_newer_option(err, "vw_mapping");
    VW_TRY(vw_check_enum(mapping->field_kind, VW_GRID_TO_CENTERS, "vw_field_kind", err));
    if (mapping->field_interp && mapping->field_interp != VW_LINEAR &&
        !(displaces && mapping->field_interp == VW_BSPLINE3))
        return vw_fail(err, VW_EINVAL, "`field_interp` is linear or, for displacements, bspline3");
    if (mapping->matrix.type && options->index_matrix)
        return vw_fail(err, VW_EINVAL, "give a matrix in a tensor or an index matrix, not both");
    if (mapping->field_kind >= VW_GRID_TO_FACES && (mapping->matrix.type || options->index_matrix))
        return vw_fail(err, VW_EINVAL, "a grid takes no matrix");
    if ((mapping->matrix_tangent.type && !mapping->matrix.type) ||
        (mapping->field_tangent.type && !mapping->field.type))
        return vw_fail(err, VW_EINVAL, "there is a tangent of a matrix or field that is absent");
    if (mapping->matrix.type)
        VW_TRY(check_matrix(&mapping->matrix, "matrix", ndim, values, err));
    if (mapping->matrix_tangent.type)
        VW_TRY(check_matrix(&mapping->matrix_tangent, "matrix's tangent", ndim, values, err));
    if (mapping->field.type || !displaces)
        VW_TRY(check_field(&mapping->field, "field", ndim, displaces ? NULL : values, values, err));
    if (mapping->field_tangent.type)
        VW_TRY(check_field(&mapping->field_tangent, "field's tangent", ndim, &mapping->field,
                           values, err));
    return VW_OK;
}

/* A field with x as its first component. */
static vw_tensor with_x_first(const vw_tensor *field, bool z_first)
{
    vw_tensor turned = *field;
    if (field->type && z_first && field->size[VW_COMPONENT] > 1) {
        turned.offset += (field->size[VW_COMPONENT] - 1) * field->stride[VW_COMPONENT];
        turned.stride[VW_COMPONENT] *= -1;
    }
    return turned;
}

static void take_index_matrix(vw_batch_stage *stage, const double *rows, vw_type real)
{
    const vw_affine matrix = vw_affine_of_rows(stage->form.axes, rows);
    stage->form.has_index_matrix = true;
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++) {
            const double entry = c < 3 ? matrix.matrix[r][c] : matrix.offset[r];
            float parts[2];
            vw_split_in_floats(entry, parts);
            stage->job.index_matrix[r][c] =
                real == VW_FLOAT64
                    ? vw_double_bits(entry)
                    : (uint64_t)vw_float_bits(parts[1]) << 32 | vw_float_bits(parts[0]);
        }
}

static vw_status plan_enlarging(vw_resizing *enlarging, const vw_mapping *mapping,
                                const vw_tensor *values, vw_type real, vw_error *err)
{
    const int ndim = mapping->ndim;
    const bool smooths = mapping->field_interp == VW_BSPLINE3;
    if (!mapping->field.type || (has_voxels_of(&mapping->field, values) && !smooths))
        return VW_OK;
    const vw_image_info field = vw_info_of_channel(&mapping->field, ndim);
    const vw_grid grid = vw_info_of_channel(values, ndim).grid;
    double rows[12] = {0};
    for (int a = 0; a < ndim; a++)
        rows[a * (ndim + 2)] =
            (double)(field.grid.size[a] - 1) / fmax((double)(grid.size[a] - 1), 1);
    const vw_resample_options options = {sizeof options,
                                         .interp = {smooths ? VW_BSPLINE3 : VW_LINEAR},
                                         .boundary = {smooths ? VW_MIRROR : VW_CLAMP},
                                         .precision = vw_usual_precision(real),
                                         .no_prefilter = true,
                                         .index_matrix = rows};
    vw_plan plan;
    VW_TRY(vw_plan_resampling(&plan, &field, &grid, real, &options, err));
    *enlarging = vw_resizing_of(&plan, &(vw_resizing){0});
    return VW_OK;
}

/* Values that are only copied need no precision. But on the CPU, a label is held in an integer as
 * wide as a real. */
static vw_type choose_real(const vw_plan *plan, const vw_mapping *mapping, vw_precision asked,
                           vw_precision usual, bool keeps_values, bool on_gpu)
{
    const bool has_wide_labels =
        vw_type_size(plan->input.type) == 8 && !on_gpu && plan->kind == VW_OP_VOTE;
    const bool meets_doubles =
        mapping->matrix.type == VW_FLOAT64 || mapping->field.type == VW_FLOAT64;
    const bool copies =
        keeps_values && (plan->input.type == VW_FLOAT64) == (plan->output.type == VW_FLOAT64);
    const bool is_double =
        asked ? asked == VW_DOUBLE : meets_doubles || (usual == VW_DOUBLE && !copies);
    return is_double || has_wide_labels ? VW_FLOAT64 : VW_FLOAT32;
}

typedef enum job_kind { WARP, SPLAT, GRADIENT } job_kind;

static vw_status check_kernels(const vw_plan *plan, const vw_resample_options *options,
                               bool is_derivative, vw_error *err)
{
    if (options->antialias)
        return vw_fail(err, VW_EINVAL,
                       "a warp of a batch, or with gradients, takes no `antialias`");
    if (is_derivative && plan->kind == VW_OP_VOTE)
        return vw_fail(err, VW_EINVAL, "a vote on labels has no gradient and no transpose");
    for (int a = 0; a < 3; a++)
        if (plan->axis[a].taps > VW_MAX_WARP_TAPS)
            return vw_fail(
                err, VW_EINVAL,
                "the kernel spans %.0f voxels along %c, and a warp of a batch takes at most %d",
                ceil(2 * plan->axis[a].half_width), 'x' + a, VW_MAX_WARP_TAPS);
    return VW_OK;
}

static vw_status plan_warping(vw_warping *warping, job_kind kind, const vw_tensor *image,
                              const vw_mapping *given_mapping, const vw_tensor *values,
                              const vw_resample_options *given, const vw_batch_run *run,
                              vw_error *err)
{
    const bool on_gpu = run->memory != VW_MEMORY_HOST;
    vw_mapping mapping;
    vw_resample_options own, options;
    VW_TRY(vw_options_read(&mapping, sizeof mapping, given_mapping, "vw_mapping", err));
    VW_TRY(vw_read_batch_options(&own, given, err));
    VW_TRY(vw_check_pair(image, values, mapping.ndim, err));
    VW_TRY(check_mapping(&mapping, values, &own, err));
    const bool is_derivative =
        kind != WARP || mapping.matrix_tangent.type || mapping.field_tangent.type;
    if (is_derivative)
        VW_TRY(vw_check_float_tensor(values, "values", mapping.ndim, err));
    if (kind == SPLAT) {
        VW_TRY(vw_check_float_tensor(image, "image", mapping.ndim, err));
        own.fill = 0;
        own.has_fill = true;
    }
    const vw_image_info input = vw_info_of_channel(image, mapping.ndim);
    const vw_grid grid = vw_info_of_channel(values, mapping.ndim).grid;
    vw_plan plan;
    VW_TRY(vw_describe_job(&plan, &input, &grid, values->type, &own, &options, err));
    VW_TRY(check_kernels(&plan, &options, is_derivative, err));

    const bool keeps_values = !is_derivative && vw_plan_keeps_values(&plan);
    const vw_type real = run->reference ? VW_FLOAT64
                                        : choose_real(&plan, &mapping, own.precision,
                                                      options.precision, keeps_values, on_gpu);
    *warping = (vw_warping){
        .z_first = mapping.z_first,
        .stage = {.real = real,
                  .form = {mapping.ndim, .field_kind = mapping.field_kind,
                           .z_first = mapping.z_first && mapping.matrix.type,
                           /* PyTorch's CPU kernel for volumes is built without that instruction. */
                           .fuses_grid = on_gpu || mapping.ndim < 3,
                           .copies = keeps_values && plan.kind != VW_OP_VOTE},
                  .tensor = {[VW_IMAGE] = *image,
                             [VW_VALUES] = *values,
                             [VW_MATRIX] = mapping.matrix,
                             [VW_MATRIX_TANGENT] = mapping.matrix_tangent,
                             [VW_FIELD] = with_x_first(&mapping.field, mapping.z_first),
                             [VW_FIELD_TANGENT] =
                                 with_x_first(&mapping.field_tangent, mapping.z_first)}}};
    if (options.index_matrix)
        take_index_matrix(&warping->stage, options.index_matrix, real);
    vw_describe_warp_axes(warping, &plan, real);
    return plan_enlarging(&warping->enlarging, &mapping, values, real, err);
}

static vw_status run_warping(vw_warping *warping, vw_list_stages_fn list, const vw_batch_run *run,
                             vw_error *err)
{
    vw_tensor tensors[VW_ROLE_COUNT];
    memcpy(tensors, warping->stage.tensor, sizeof tensors);
    tensors[VW_PARTIALS] = warping->by_matrix;
    tensors[VW_FIELD_GRADIENT] = warping->by_field;
    return vw_run_batch(list, warping, warping->stage.real, tensors, VW_ROLE_COUNT, run, err);
}

static vw_status warp_or_splat(job_kind kind, const vw_tensor *image, const vw_mapping *mapping,
                               const vw_tensor *values, const vw_resample_options *options,
                               const vw_batch_run *given, vw_error *err)
{
    vw_batch_run run;
    vw_warping warping;
    VW_TRY(vw_read_batch_run(&run, given, err));
    VW_TRY(plan_warping(&warping, kind, image, mapping, values, options, &run, err));
    return run_warping(&warping, kind == WARP ? vw_list_warp : vw_list_splat, &run, err);
}

vw_status vw_warp_batch(const vw_tensor *image, const vw_mapping *mapping, const vw_tensor *values,
                        const vw_resample_options *options, const vw_batch_run *run, vw_error *err)
{
    return warp_or_splat(WARP, image, mapping, values, options, run, err);
}

vw_status vw_splat_batch(const vw_tensor *values, const vw_mapping *mapping, const vw_tensor *image,
                         const vw_resample_options *options, const vw_batch_run *run, vw_error *err)
{
    return warp_or_splat(SPLAT, image, mapping, values, options, run, err);
}

static vw_status take_gradients(vw_warping *warping, const vw_tensor *by_matrix,
                                const vw_tensor *by_field, vw_error *err)
{
    const vw_tensor *tensor = warping->stage.tensor, *values = &tensor[VW_VALUES];
    const int ndim = warping->stage.form.axes;
    if ((by_matrix && !tensor[VW_MATRIX].type) || (by_field && !tensor[VW_FIELD].type))
        return vw_fail(err, VW_EINVAL,
                       "a gradient was asked for by a matrix or field that is absent");
    if (by_matrix) {
        VW_TRY(check_matrix(by_matrix, "gradient by the matrix", ndim, values, err));
        warping->by_matrix = *by_matrix;
    }
    if (by_field) {
        VW_TRY(
            check_field(by_field, "gradient by the field", ndim, &tensor[VW_FIELD], values, err));
        warping->by_field = with_x_first(by_field, warping->z_first);
    }
    if ((by_matrix && by_matrix->size[VW_FRAME] != values->size[VW_FRAME]) ||
        (by_field && by_field->size[VW_FRAME] != values->size[VW_FRAME]))
        return vw_fail(err, VW_EINVAL, "a gradient needs a frame for each item");
    return VW_OK;
}

vw_status vw_mapping_gradient(const vw_tensor *image, const vw_mapping *mapping,
                              const vw_tensor *by_values, const vw_tensor *by_matrix,
                              const vw_tensor *by_field, const vw_resample_options *options,
                              const vw_batch_run *given, vw_error *err)
{
    vw_batch_run run;
    vw_warping warping;
    VW_TRY(vw_read_batch_run(&run, given, err));
    VW_TRY(plan_warping(&warping, GRADIENT, image, mapping, by_values, options, &run, err));
    VW_TRY(take_gradients(&warping, by_matrix, by_field, err));
    return run_warping(&warping, vw_list_mapping_gradient, &run, err);
}
