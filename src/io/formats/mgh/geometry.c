#include "io/formats/mgh/geometry.h"

#include "io/metadata/freesurfer.h"

#include <math.h>

static const double lps_from_ras[3] = {-1, -1, 1};

static double length_of(double x, double y, double z)
{
    return sqrt(x * x + y * y + z * z);
}

vw_volume_geometry vw_geometry_of_floats(const int64_t size[3], const char *bytes)
{
    vw_volume_geometry geometry = {.size = {size[0], size[1], size[2]}};
    double *const triples[] = {geometry.voxel_size, geometry.axis[0], geometry.axis[1],
                               geometry.axis[2], geometry.centre};
    for (int i = 0; i < 3 * VW_COUNT(triples); i++)
        triples[i / 3][i % 3] = vw_big_float(bytes + i * sizeof(float));
    return geometry;
}

vw_grid vw_grid_of_geometry(const vw_volume_geometry *geometry)
{
    vw_grid grid = vw_grid_of_size(3, geometry->size);
    grid.unit_mm = 1;
    for (int r = 0; r < 3; r++)
        grid.origin[r] = lps_from_ras[r] * geometry->centre[r];
    for (int a = 0; a < 3; a++) {
        const double *axis = geometry->axis[a], length = length_of(axis[0], axis[1], axis[2]);
        /* A direction that float32 has rounded must not change a spacing of 1 to 0.99999994. */
        const double scale = fabs(length - 1) < 1e-6 ? 1 : length;
        grid.spacing[a] = geometry->voxel_size[a] * scale;
        for (int r = 0; r < 3; r++) {
            grid.direction[r][a] = lps_from_ras[r] * axis[r] / length + 0.0; /* no -0 */
            grid.origin[r] -= grid.direction[r][a] * grid.spacing[a] * (double)grid.size[a] / 2;
        }
    }
    for (int r = 0; r < 3; r++)
        grid.origin[r] += 0.0;
    return grid;
}

vw_volume_geometry vw_geometry_of_grid(const vw_grid *grid)
{
    vw_volume_geometry geometry;
    for (int r = 0; r < 3; r++)
        geometry.centre[r] = lps_from_ras[r] * grid->origin[r];
    for (int a = 0; a < 3; a++) {
        const double length =
            length_of(grid->direction[0][a], grid->direction[1][a], grid->direction[2][a]);
        geometry.size[a] = grid->size[a];
        geometry.voxel_size[a] = grid->spacing[a] * length;
        for (int r = 0; r < 3; r++) {
            geometry.axis[a][r] = lps_from_ras[r] * grid->direction[r][a] / length + 0.0;
            geometry.centre[r] +=
                geometry.axis[a][r] * geometry.voxel_size[a] * (double)grid->size[a] / 2;
        }
    }
    return geometry;
}

vw_volume_geometry vw_coronal_geometry(const int64_t size[3], const double voxel_size[3])
{
    return (vw_volume_geometry){{size[0], size[1], size[2]},
                                {voxel_size[0], voxel_size[1], voxel_size[2]},
                                .axis = {{-1, 0, 0}, {0, 0, -1}, {0, 1, 0}}};
}
