#include "io/diffusion/axes.h"

#include <math.h>

double vw_length_of(const double vector[3])
{
    return hypot(hypot(vector[0], vector[1]), vector[2]);
}

vw_affine vw_image_axes(const vw_grid *grid)
{
    vw_affine axes = vw_affine_identity();
    for (int row = 0; row < grid->ndim; row++)
        for (int column = 0; column < grid->ndim; column++)
            axes.matrix[row][column] = grid->direction[row][column];
    return axes;
}

static bool is_right_handed(const vw_affine *axes)
{
    double determinant = 0;
    for (int i = 0; i < 3; i++) {
        const double *next = axes->matrix[(i + 1) % 3], *last = axes->matrix[(i + 2) % 3];
        determinant += axes->matrix[i][0] * (next[1] * last[2] - next[2] * last[1]);
    }
    return determinant > 0;
}

vw_affine vw_fsl_axes(const vw_grid *grid)
{
    vw_affine axes = vw_image_axes(grid);
    if (is_right_handed(&axes))
        for (int row = 0; row < 3; row++)
            axes.matrix[row][VW_X] *= -1;
    return axes;
}

bool vw_axes_parse(const char *field, int ndim, vw_affine *axes)
{
    *axes = vw_affine_identity();
    if (!field)
        return true;
    double columns[3 * 3];
    if (!vw_parse_numbers(field, ndim * ndim, columns))
        return false;
    for (int i = 0; i < ndim * ndim; i++)
        axes->matrix[i % ndim][i / ndim] = columns[i];
    vw_affine inverse;
    return vw_affine_invert(axes, &inverse);
}

void vw_frame_add(vw_text *fields, const vw_affine *axes, int ndim)
{
    vw_text value = {0};
    for (int i = 0; i < ndim * ndim; i++)
        vw_text_number(&value, i ? " " : "", axes->matrix[i % ndim][i / ndim]);
    vw_pairs_add_built(fields, VW_FRAME_KEY, &value);
}

vw_affine vw_change_of_axes(const vw_affine *from, const vw_affine *rotation, const vw_affine *to)
{
    const vw_affine turned = rotation ? vw_affine_compose(rotation, from) : *from;
    vw_affine entries_from_world = vw_affine_identity();
    vw_affine_invert(to, &entries_from_world); /* a grid's axes and parsed ones all invert */
    return vw_affine_compose(&entries_from_world, &turned);
}

bool vw_snap_to_permutation(vw_affine *change)
{
    vw_affine whole = *change;
    for (int row = 0; row < 3; row++) {
        double ones = 0;
        for (int column = 0; column < 3; column++) {
            whole.matrix[row][column] = round(change->matrix[row][column]);
            ones += fabs(whole.matrix[row][column]);
            if (!(fabs(whole.matrix[row][column] - change->matrix[row][column]) < 1e-6))
                return false;
        }
        if (ones != 1)
            return false;
    }
    *change = whole;
    return true;
}
