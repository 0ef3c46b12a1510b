/* Stacks, which have a transform of one dimension fewer for each slice or frame. A frame gets its
 * own member. For a volume they become one field, whose slices are apart. */
#include "io/transforms/elastix/elastix.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct stack {
    int count;
    double origin, spacing; /* along the last axis */
    int64_t block;          /* the parameters of one member */
    const double *parameters;
} stack;

static vw_status read_stack(const vw_elastix_member *member, double block, stack *read,
                            vw_error *err)
{
    const vw_elastix_file *file = member->file;
    *read = (stack){.spacing = 1, .parameters = file->parameters};
    VW_TRY(vw_keys_require(&file->keys, "NumberOfSubTransforms", err));
    VW_TRY(
        vw_keys_integers(&file->keys, "NumberOfSubTransforms", 1, 1, INT_MAX, &read->count, err));
    VW_TRY(vw_keys_numbers(&file->keys, "StackOrigin", 1, &read->origin, err));
    VW_TRY(vw_keys_numbers(&file->keys, "StackSpacing", 1, &read->spacing, err));
    if (read->spacing <= 0)
        return vw_fail(err, VW_EFORMAT, "StackSpacing is %g, which is not positive", read->spacing);
    VW_TRY(vw_elastix_check_count(file, block * read->count, err));
    read->block = (int64_t)block;
    return VW_OK;
}

static const double *parameters_at(const stack *members, double time)
{
    const double nearest = floor((time - members->origin) / members->spacing + 0.5);
    return members->parameters +
           (int64_t)fmin(fmax(nearest, 0), members->count - 1) * members->block;
}

/* Gives a 2D grid the stack's own axis as its third. */
static vw_grid stacked(vw_grid grid, const stack *members)
{
    grid.ndim = 3;
    grid.size[VW_Z] = members->count;
    grid.origin[VW_Z] = members->origin;
    grid.spacing[VW_Z] = members->spacing;
    return grid;
}

static double *slice_of(const vw_image *field, int component, int64_t z)
{
    const int64_t *stride = field->buffer.stride;
    return (double *)field->buffer.data +
           (component * stride[VW_COMPONENT] + z * stride[VW_Z]) / (int64_t)sizeof(double);
}

/* ---- B-splines ------------------------------------------------------------------------------- */

vw_status vw_elastix_append_spline_stack(const vw_elastix_member *member, vw_transform *transform,
                                         vw_error *err)
{
    const int ndim = member->elastix->ndim - 1;
    vw_elastix_spline spline;
    stack members;
    vw_grid grid;
    VW_TRY(vw_elastix_spline_read(member->file, ndim, &spline, err));
    VW_TRY(read_stack(member, spline.points * ndim, &members, err));
    VW_TRY(vw_elastix_grid_space(&spline.grid, ndim, &grid, err));
    const vw_field_options options = {.interp = (vw_interp)(VW_BSPLINE0 + spline.order),
                                      .stacked = member->ndim > ndim};
    if (options.stacked)
        grid = stacked(grid, &members);
    vw_image field;
    VW_TRY(vw_elastix_field_alloc(&grid, &field, err));
    const size_t points = (size_t)spline.points;
    for (int64_t z = 0; z < (options.stacked ? members.count : 1); z++) {
        const double *values = options.stacked ? members.parameters + z * members.block
                                               : parameters_at(&members, member->time);
        for (int c = 0; c < ndim; c++)
            memcpy(slice_of(&field, c, z), values + c * points, points * sizeof *values);
    }
    return vw_elastix_field_append(&field, options, transform, err);
}

/* ---- Matrices -------------------------------------------------------------------------------- */

/* A matrix is exactly a linear field of four nodes, but only between them. Their vectors grow with
 * the square, and so does rounding error, which is why it is not simply huge. */
static vw_status square_about_centre(const vw_elastix_member *member, vw_grid *square,
                                     vw_error *err)
{
    enum { REACH = 8 }; /* from the centre, in distances to the result's farthest corner */
    const vw_elastix *elastix = member->elastix;
    vw_grid result;
    double centre[3] = {0}, middle[3], diagonal = 0;
    VW_TRY(vw_keys_numbers(&member->file->keys, "CenterOfRotationPoint", 2, centre, err));
    if (!elastix->grid.ndim)
        return vw_fail(err, VW_EFORMAT, "a stack of matrices needs the result's Size");
    VW_TRY(vw_elastix_grid_space(&elastix->grid, 3, &result, err));
    vw_grid_center(&result, middle);
    for (int a = 0; a < 3; a++)
        diagonal = hypot(diagonal, (double)result.size[a] * result.spacing[a] *
                                       hypot(result.direction[VW_X][a], result.direction[VW_Y][a]));
    const double reach =
        REACH * (diagonal / 2 + hypot(middle[VW_X] - centre[VW_X], middle[VW_Y] - centre[VW_Y]));
    *square = vw_grid_of_size(2, (int64_t[]){2, 2});
    for (int a = 0; a < 2; a++) {
        square->origin[a] = centre[a] - reach;
        square->spacing[a] = 2 * reach;
    }
    return VW_OK;
}

static void fill_slice(const vw_image *field, int64_t z, const double *rows)
{
    const vw_affine map = vw_affine_of_rows(2, rows);
    const vw_grid *grid = &field->info.grid;
    for (int64_t y = 0, node = 0; y < grid->size[VW_Y]; y++) {
        for (int64_t x = 0; x < grid->size[VW_X]; x++, node++) {
            double point[3], mapped[3];
            vw_grid_point(grid, (double[]){(double)x, (double)y, 0}, point);
            vw_affine_apply(&map, point, mapped);
            for (int c = 0; c < 2; c++)
                slice_of(field, c, z)[node] = mapped[c] - point[c];
        }
    }
}

static vw_status append_linear_field(const vw_elastix_member *member, vw_elastix_linear kind,
                                     const stack *members, vw_transform *transform, vw_error *err)
{
    const bool only_shifts = kind == VW_ELASTIX_TRANSLATION; /* so one node is enough */
    vw_grid grid = vw_grid_of_size(2, (int64_t[]){1, 1});
    if (!only_shifts)
        VW_TRY(square_about_centre(member, &grid, err));
    grid = stacked(grid, members);
    vw_image field;
    VW_TRY(vw_elastix_field_alloc(&grid, &field, err));
    for (int64_t z = 0; z < members->count; z++) {
        double rows[VW_MOST_ROW_VALUES];
        const vw_status status = vw_elastix_linear_rows(
            member->file, kind, 2, members->parameters + z * members->block, rows, err);
        if (status != VW_OK) {
            free(field.buffer.data);
            return status;
        }
        fill_slice(&field, z, rows);
    }
    /* A B-spline of order 1 ends at its nodes, where a linear field would go on for half a cell. */
    const vw_field_options options = {.interp = only_shifts ? VW_LINEAR : VW_BSPLINE1,
                                      .outside =
                                          only_shifts ? VW_FIELD_NEAREST : VW_FIELD_UNDEFINED,
                                      .stacked = true};
    return vw_elastix_field_append(&field, options, transform, err);
}

vw_status vw_elastix_append_linear_stack(const vw_elastix_member *member, vw_elastix_linear kind,
                                         vw_transform *transform, vw_error *err)
{
    const int ndim = member->elastix->ndim - 1;
    stack members;
    VW_TRY(read_stack(member, vw_elastix_linear_count(kind, ndim), &members, err));
    if (member->ndim > ndim)
        return append_linear_field(member, kind, &members, transform, err);
    double rows[VW_MOST_ROW_VALUES];
    VW_TRY(vw_elastix_linear_rows(member->file, kind, ndim, parameters_at(&members, member->time),
                                  rows, err));
    return vw_transform_append_matrix(transform, rows, err);
}
