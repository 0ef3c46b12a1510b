/* The grids of elastix: that of the result, and that of a B-spline's control points. */
#include "io/transforms/elastix/elastix.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

typedef struct key_name {
    char text[16];
} key_name;

static key_name name_of(const char *prefix, const char *rest)
{
    key_name name;
    snprintf(name.text, sizeof name.text, "%s%s", prefix, rest);
    return name;
}

vw_status vw_elastix_grid_read(const vw_keys *keys, const char *prefix, int ndim,
                               vw_elastix_grid *grid, vw_error *err)
{
    *grid = (vw_elastix_grid){ndim, .spacing = {1, 1, 1, 1}};
    double columns[4 * 4] = {0};
    for (int a = 0; a < ndim; a++)
        columns[a * ndim + a] = 1;
    VW_TRY(vw_keys_require(keys, name_of(prefix, "Size").text, err));
    VW_TRY(vw_keys_integers(keys, name_of(prefix, "Size").text, ndim, 1, INT_MAX, grid->size, err));
    VW_TRY(vw_keys_integers(keys, name_of(prefix, "Index").text, ndim, -INT_MAX, INT_MAX,
                            grid->index, err));
    VW_TRY(vw_keys_numbers(keys, name_of(prefix, "Spacing").text, ndim, grid->spacing, err));
    VW_TRY(vw_keys_numbers(keys, name_of(prefix, "Origin").text, ndim, grid->origin, err));
    VW_TRY(vw_keys_numbers(keys, name_of(prefix, "Direction").text, ndim * ndim, columns, err));
    for (int a = 0; a < ndim; a++) {
        if (grid->spacing[a] <= 0)
            return vw_fail(err, VW_EFORMAT, "%sSpacing has %g, which is not positive", prefix,
                           grid->spacing[a]);
        for (int r = 0; r < ndim; r++)
            grid->direction[r][a] = columns[a * ndim + r];
    }
    return VW_OK;
}

static bool has_own_last_axis(const vw_elastix_grid *grid)
{
    const int last = grid->ndim - 1;
    for (int a = 0; a <= last; a++) /* elastix has written as few as six decimals */
        if (fabs(grid->direction[a][last] - (a == last)) > 1e-6 ||
            fabs(grid->direction[last][a] - (a == last)) > 1e-6)
            return false;
    return true;
}

vw_status vw_elastix_grid_space(const vw_elastix_grid *grid, int ndim, vw_grid *space,
                                vw_error *err)
{
    if (ndim < grid->ndim && !has_own_last_axis(grid))
        return vw_fail(err, VW_EFORMAT,
                       "a grid's direction turns its last axis, so that axis is no series of "
                       "frames");
    *space = vw_grid_of_size(ndim, (int64_t[]){grid->size[0], grid->size[1], grid->size[2]});
    for (int r = 0; r < ndim; r++) {
        space->spacing[r] = grid->spacing[r];
        space->origin[r] = grid->origin[r];
        for (int c = 0; c < ndim; c++) {
            space->direction[r][c] = grid->direction[r][c];
            space->origin[r] += grid->direction[r][c] * grid->spacing[c] * grid->index[c];
        }
    }
    vw_error cause;
    if (vw_grid_validate(space, &cause) != VW_OK)
        return vw_fail(err, VW_EFORMAT, "a grid is damaged: %s", cause.message);
    return VW_OK;
}

double vw_elastix_grid_time(const vw_elastix_grid *grid, int64_t frame)
{
    const int last = grid->ndim - 1;
    return grid->origin[last] + grid->spacing[last] * (double)(grid->index[last] + frame);
}
