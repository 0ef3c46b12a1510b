/* The checks of what a person has typed, which every front end makes alike. The operations
 * themselves are more lenient, since a program may well fill in an option that goes unused. */
#include "core/error.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static vw_status refuse_kernel_option(const char *name, vw_interp_trait trait, vw_error *err)
{
    char takers[256] = "";
    for (vw_interp each = 1; vw_enum_name(VW_ENUM_INTERP, each); each++)
        if (vw_interp_traits(each) & trait)
            snprintf(takers + strlen(takers), sizeof takers - strlen(takers), "%s%s",
                     *takers ? " or " : "", vw_enum_name(VW_ENUM_INTERP, each));
    return vw_fail(err, VW_EINVAL, "`%s` would have no effect; it needs `interp` %s", name, takers);
}

vw_status vw_refuse_unused_options(const vw_resample_options *given, vw_error *err)
{
    vw_resample_options options;
    VW_TRY(vw_options_read(&options, sizeof options, given, "vw_resample_options", err));
    const struct {
        const char *name;
        double value;
        vw_interp_trait trait;
    } kernel_options[] = {
        {"kernel_radius", options.kernel_radius, VW_INTERP_TAKES_RADIUS},
        {"kernel_sigma", options.kernel_sigma[0], VW_INTERP_TAKES_SIGMA},
        {"kernel_alpha", options.kernel_alpha, VW_INTERP_TAKES_SIGMA},
        {"kernel_a", options.kernel_a, VW_INTERP_TAKES_A},
    };
    unsigned traits = 0;
    for (int a = 0; a < 3; a++)
        traits |= vw_interp_traits(options.interp[a]);
    for (int i = 0; i < VW_COUNT(kernel_options); i++)
        if (kernel_options[i].value != 0 && !(traits & kernel_options[i].trait))
            return refuse_kernel_option(kernel_options[i].name, kernel_options[i].trait, err);
    if (options.has_min_weight && !options.has_nodata && !options.mask)
        return vw_fail(err, VW_EINVAL,
                       "`min_weight` would have no effect; it needs `nodata` or `mask`");
    return VW_OK;
}

vw_status vw_transform_append_grid_rotation(vw_transform *transform, const vw_grid *grid,
                                            const double *degrees, int count, vw_error *err)
{
    VW_TRY(vw_grid_validate(grid, err));
    const int needed = grid->ndim == 3 ? 3 : 1;
    if (!degrees || (count != 1 && count != needed))
        return vw_fail(err, VW_EINVAL, "give three angles in 3D and one in 2D, not %d in %dD",
                       degrees ? count : 0, grid->ndim);
    if (count < needed && degrees[0] != 0)
        return vw_fail(err, VW_EINVAL,
                       "one angle names no axis in 3D; to turn about z, give 0,0,%.15g",
                       degrees[0]);
    double angles[3] = {0}, centre[3];
    memcpy(angles, degrees, (size_t)count * sizeof *degrees);
    vw_grid_center(grid, centre);
    return vw_transform_append_rotation(transform, angles, centre, err);
}

bool vw_grids_match(const vw_grid *grid, const vw_grid *other)
{
    const double tolerance_voxels = 1e-2; /* NIfTI holds its geometry in single precision */
    if (grid->ndim != other->ndim || vw_grid_validate(grid, NULL) != VW_OK ||
        vw_grid_validate(other, NULL) != VW_OK ||
        memcmp(grid->size, other->size, (size_t)grid->ndim * sizeof *grid->size) != 0)
        return false;
    const double scale = grid->unit_mm && other->unit_mm ? other->unit_mm / grid->unit_mm : 1;
    double finest = INFINITY, farthest = 0;
    /* The corners are the point beyond the last voxel along each axis, and the first voxel. */
    for (int corner = 0; corner <= grid->ndim; corner++) {
        double index[3] = {0}, ours[3], theirs[3];
        if (corner < grid->ndim) {
            index[corner] = (double)grid->size[corner];
            finest = fmin(finest, grid->spacing[corner]);
        }
        vw_grid_point(grid, index, ours);
        vw_grid_point(other, index, theirs);
        for (int a = 0; a < grid->ndim; a++)
            farthest = fmax(farthest, fabs(ours[a] - scale * theirs[a]));
    }
    return farthest <= tolerance_voxels * finest;
}
