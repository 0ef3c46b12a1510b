/* Grids as affine maps. */
#ifndef VW_CORE_GRID_H
#define VW_CORE_GRID_H

#include "core/affine.h"

#include <voxwarp/voxwarp.h>

/* The same grid with its unused axes set to size 1, spacing 1, origin 0 and the identity. */
static inline vw_grid vw_grid_completed(const vw_grid *grid)
{
    vw_grid result = vw_grid_of_size(grid->ndim, grid->size);
    result.unit_mm = grid->unit_mm;
    for (int a = 0; a < grid->ndim && a < 3; a++) {
        result.spacing[a] = grid->spacing[a];
        result.origin[a] = grid->origin[a];
        for (int c = 0; c < grid->ndim && c < 3; c++)
            result.direction[a][c] = grid->direction[a][c];
    }
    return result;
}

/* The same image on its completed grid, with at least one component and one frame. */
static inline vw_image_info vw_info_completed(const vw_image_info *info)
{
    vw_image_info result = *info;
    result.grid = vw_grid_completed(&info->grid);
    result.components = info->components ? info->components : 1;
    result.frames = info->frames ? info->frames : 1;
    return result;
}

/* The same grid in another unit of length. Unchanged if either unit is unknown. */
static inline vw_grid vw_grid_in_unit(const vw_grid *grid, double unit_mm)
{
    vw_grid result = *grid;
    if (grid->unit_mm == 0 || unit_mm == 0)
        return result;
    const double factor = grid->unit_mm / unit_mm;
    for (int a = 0; a < grid->ndim; a++) {
        result.spacing[a] *= factor;
        result.origin[a] *= factor;
    }
    result.unit_mm = unit_mm;
    return result;
}

/* Fails unless `info` describes an image that memory could address. */
static inline vw_status vw_check_info(const vw_image_info *info, vw_error *err)
{
    return vw_image_bytes(info, &(int64_t){0}, err);
}

vw_affine vw_grid_world_from_index(const vw_grid *grid);

#endif
