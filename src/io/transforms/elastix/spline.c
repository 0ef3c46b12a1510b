/* B-splines: plain, cyclic along the last axis, and cut at one time. */
#include "io/transforms/elastix/elastix.h"
#include "math/kernel.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Fields in memory ------------------------------------------------------------------------ */

vw_status vw_elastix_field_alloc(const vw_grid *grid, vw_image *field, vw_error *err)
{
    const vw_image_info info = {*grid, VW_FLOAT64, .components = grid->ndim};
    int64_t bytes;
    VW_TRY(vw_image_bytes(&info, &bytes, err));
    *field = (vw_image){info, vw_buffer_packed(calloc((size_t)bytes, 1), &info)};
    for (int axis = VW_X; axis <= VW_Z; axis++)
        field->buffer.stride[axis] /= grid->ndim;
    field->buffer.stride[VW_COMPONENT] = bytes / grid->ndim;
    return field->buffer.data ? VW_OK : vw_fail_memory(err);
}

vw_status vw_elastix_field_append(vw_image *field, vw_field_options options,
                                  vw_transform *transform, vw_error *err)
{
    options.struct_size = sizeof options;
    options.half_open = options.interp != VW_LINEAR;
    options.release = free;
    options.release_context = field->buffer.data;
    const vw_status status = vw_transform_append_field(transform, field, &options, err);
    if (status != VW_OK)
        free(field->buffer.data);
    return status;
}

/* ---- The control points' grid ---------------------------------------------------------------- */

/* ITK lists the size, the origin, the spacing, and the direction row by row. */
static vw_status read_itk_grid(const vw_keys *keys, int ndim, vw_elastix_grid *grid, vw_error *err)
{
    double fixed[(3 + 4) * 4] = {0};
    VW_TRY(vw_keys_numbers(keys, "ITKTransformFixedParameters", (3 + ndim) * ndim, fixed, err));
    *grid = (vw_elastix_grid){.ndim = ndim};
    for (int a = 0; a < ndim; a++) {
        if (fixed[a] < 1 || fixed[a] > INT_MAX || fixed[a] != floor(fixed[a]) ||
            fixed[2 * ndim + a] <= 0)
            return vw_fail(err, VW_EFORMAT,
                           "ITKTransformFixedParameters has no size or spacing of a grid");
        grid->size[a] = (int)fixed[a];
        grid->origin[a] = fixed[ndim + a];
        grid->spacing[a] = fixed[2 * ndim + a];
        memcpy(grid->direction[a], fixed + (3 + a) * ndim, (size_t)ndim * sizeof *fixed);
    }
    return VW_OK;
}

vw_status vw_elastix_spline_read(const vw_elastix_file *file, int ndim, vw_elastix_spline *spline,
                                 vw_error *err)
{
    const vw_keys *keys = &file->keys;
    *spline = (vw_elastix_spline){.order = 3, .points = 1};
    VW_TRY(vw_keys_integers(keys, "BSplineTransformSplineOrder", 1, 1, 3, &spline->order, err));
    VW_TRY(vw_keys_count(keys, "ITKTransformFixedParameters")
               ? read_itk_grid(keys, ndim, &spline->grid, err)
               : vw_elastix_grid_read(keys, "Grid", ndim, &spline->grid, err));
    for (int a = 0; a < ndim; a++)
        spline->points *= spline->grid.size[a];
    return VW_OK;
}

/* ---- The three forms ------------------------------------------------------------------------- */

/* The values of one component at one index of the last axis. */
static const double *layer_of(const vw_elastix_member *member, const vw_elastix_spline *spline,
                              int component, int64_t index)
{
    const int64_t points = (int64_t)spline->points,
                  depth = spline->grid.size[spline->grid.ndim - 1];
    return member->file->parameters + component * points + index * (points / depth);
}

static vw_status make_plain(const vw_elastix_member *member, const vw_grid *grid, vw_image *field,
                            vw_error *err)
{
    VW_TRY(vw_elastix_field_alloc(grid, field, err));
    memcpy(field->buffer.data, member->file->parameters,
           (size_t)member->file->parameter_count * sizeof(double));
    return VW_OK;
}

/* One more period lies on each side, which is farther than elastix itself wraps around. */
static vw_status make_cyclic(const vw_elastix_member *member, const vw_elastix_spline *spline,
                             vw_grid grid, vw_image *field, vw_error *err)
{
    enum { PERIODS = 3 };
    const int last = grid.ndim - 1;
    double first[3] = {0}, origin[3];
    first[last] = -(double)grid.size[last];
    vw_grid_point(&grid, first, origin);
    memcpy(grid.origin, origin, sizeof origin);
    grid.size[last] *= PERIODS;
    VW_TRY(vw_elastix_field_alloc(&grid, field, err));
    const size_t points = (size_t)spline->points;
    for (int copy = 0; copy < PERIODS * grid.ndim; copy++)
        memcpy((double *)field->buffer.data + copy * points,
               layer_of(member, spline, copy / PERIODS, 0), points * sizeof(double));
    return VW_OK;
}

/* Summing along time leaves the control points of a B-spline in space. */
static vw_status make_frame(const vw_elastix_member *member, const vw_elastix_spline *spline,
                            bool is_cyclic, const vw_grid *grid, vw_image *field, vw_error *err)
{
    const int last = member->ndim, depth = spline->grid.size[last];
    const int64_t layer = (int64_t)spline->points / depth;
    VW_TRY(vw_elastix_field_alloc(grid, field, err));
    const double index =
        (member->time - vw_elastix_grid_time(&spline->grid, 0)) / spline->grid.spacing[last];
    const double first = floor(index - (spline->order - 1) / 2.0);
    if (!isfinite(first) || (!is_cyclic && (first < 0 || first + spline->order >= depth)))
        return VW_OK;
    for (int tap = 0; tap <= spline->order; tap++) {
        const double weight = vw_bspline(index - (first + tap), spline->order + 1);
        const int64_t wrapped = ((int64_t)fmod(first, depth) + tap + depth) % depth;
        double *sums = field->buffer.data;
        for (int c = 0; c < last; c++, sums += layer) {
            const double *values = layer_of(member, spline, c, wrapped);
            for (int64_t i = 0; i < layer; i++)
                sums[i] += weight * values[i];
        }
    }
    return VW_OK;
}

static vw_status check_keeps_time(const vw_elastix_member *member, const vw_elastix_spline *spline,
                                  vw_error *err)
{
    const double *shifts = layer_of(member, spline, spline->grid.ndim - 1, 0);
    for (int64_t i = 0; i < (int64_t)spline->points; i++)
        if (shifts[i] != 0)
            return vw_fail(err, VW_EFORMAT,
                           "this %dD %s moves points along its last axis, which voxwarp does not "
                           "apply to a series or a cycle",
                           spline->grid.ndim, member->file->class_name);
    return VW_OK;
}

vw_status vw_elastix_append_spline(const vw_elastix_member *member, vw_transform *transform,
                                   vw_error *err)
{
    const int ndim = member->elastix->ndim;
    const bool is_frame = member->ndim < ndim;
    bool is_cyclic = false;
    vw_elastix_spline spline;
    vw_grid grid;
    VW_TRY(vw_keys_flag(&member->file->keys, "UseCyclicTransform", &is_cyclic, err));
    VW_TRY(vw_elastix_spline_read(member->file, ndim, &spline, err));
    VW_TRY(vw_elastix_check_count(member->file, spline.points * ndim, err));
    VW_TRY(vw_elastix_grid_space(&spline.grid, member->ndim, &grid, err));
    if (is_cyclic && spline.grid.index[ndim - 1] != 0)
        return vw_fail(err, VW_EFORMAT, "a cyclic B-spline's GridIndex must end in 0");
    if (is_frame || is_cyclic)
        VW_TRY(check_keeps_time(member, &spline, err));
    vw_image field;
    VW_TRY(is_frame    ? make_frame(member, &spline, is_cyclic, &grid, &field, err)
           : is_cyclic ? make_cyclic(member, &spline, grid, &field, err)
                       : make_plain(member, &grid, &field, err));
    const vw_field_options options = {.interp = (vw_interp)(VW_BSPLINE0 + spline.order)};
    return vw_elastix_field_append(&field, options, transform, err);
}
