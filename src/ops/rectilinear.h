/* Rectilinear grids. */
#ifndef VW_OPS_RECTILINEAR_H
#define VW_OPS_RECTILINEAR_H

#include "plan/plan.h"

/* Validates the axes, and makes their table (see math/axis.h), to release with vw_image_free. */
vw_status vw_tabulate_axes(const vw_grid *grid, const double *const axes[3], vw_image *table,
                           vw_error *err);

#endif
