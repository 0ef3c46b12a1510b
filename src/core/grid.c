#include "core/grid.h"

#include "core/error.h"

#include <inttypes.h>
#include <math.h>

vw_grid vw_grid_of_size(int ndim, const int64_t *size)
{
    vw_grid grid = {.ndim = ndim};
    for (int a = 0; a < 3; a++) {
        grid.size[a] = a < ndim ? size[a] : 1;
        grid.spacing[a] = 1;
        grid.direction[a][a] = 1;
    }
    return grid;
}

vw_status vw_grid_validate(const vw_grid *grid, vw_error *err)
{
    if (!grid)
        return vw_fail(err, VW_EINVAL, "the grid is NULL");
    if (grid->ndim < 1 || grid->ndim > 3)
        return vw_fail(err, VW_EINVAL, "a grid has 1 to 3 axes, not %d", grid->ndim);
    for (int a = 0; a < grid->ndim; a++) {
        if (grid->size[a] < 1)
            return vw_fail(err, VW_EINVAL, "the size along %c is %" PRId64 "; it must be positive",
                           'x' + a, grid->size[a]);
        if (!(grid->spacing[a] > 0) || isinf(grid->spacing[a]))
            return vw_fail(err, VW_EINVAL,
                           "the spacing along %c is %g; it must be positive and finite", 'x' + a,
                           grid->spacing[a]);
        if (!isfinite(grid->origin[a]))
            return vw_fail(err, VW_EINVAL, "the origin's %c is %g; it must be finite", 'x' + a,
                           grid->origin[a]);
    }
    if (!(grid->unit_mm >= 0) || isinf(grid->unit_mm))
        return vw_fail(err, VW_EINVAL, "the unit is %g mm; it must be positive, or 0 if unknown",
                       grid->unit_mm);
    vw_affine map = vw_grid_world_from_index(grid);
    if (!vw_affine_invert(&map, &map))
        return vw_fail(err, VW_EINVAL,
                       "the direction is singular or not finite; its columns must be independent");
    return VW_OK;
}

void vw_grid_point(const vw_grid *grid, const double index[3], double point[3])
{
    const vw_affine world_from_index = vw_grid_world_from_index(grid);
    double used[3];
    for (int a = 0; a < 3; a++)
        used[a] = a < grid->ndim ? index[a] : 0;
    vw_affine_apply(&world_from_index, used, point);
}

void vw_grid_center(const vw_grid *grid, double point[3])
{
    double index[3] = {0};
    for (int a = 0; a < grid->ndim && a < 3; a++)
        index[a] = 0.5 * (double)(grid->size[a] - 1);
    vw_grid_point(grid, index, point);
}
