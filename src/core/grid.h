/* Grids as affine maps. */
#ifndef VW_CORE_GRID_H
#define VW_CORE_GRID_H

#include "core/affine.h"

#include <voxwarp/voxwarp.h>

/* The same grid with its unused axes set to size 1, spacing 1, origin 0 and the identity. */
vw_grid vw_grid_completed(const vw_grid *grid);

/* The same grid in another unit of length. Unchanged if either unit is unknown. */
vw_grid vw_grid_in_unit(const vw_grid *grid, double unit_mm);

vw_affine vw_grid_world_from_index(const vw_grid *grid);

#endif
