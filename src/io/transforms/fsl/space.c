#include "io/transforms/fsl/fsl.h"

/* LPS is a half turn from RAS, so it has the same handedness. */
static bool is_right_handed(const vw_affine *world_from_index)
{
    const double(*m)[3] = world_from_index->matrix;
    double determinant = 0;
    for (int c = 0; c < 3; c++)
        determinant += m[0][c] * (m[1][(c + 1) % 3] * m[2][(c + 2) % 3] -
                                  m[1][(c + 2) % 3] * m[2][(c + 1) % 3]);
    return determinant > 0;
}

vw_status vw_fsl_space_of(const vw_registered_image *image, const char *role, vw_fsl_space *space,
                          vw_error *err)
{
    if (!image->is_orientated)
        return vw_fail(err, VW_EFORMAT,
                       "%s states no orientation, and FSL's own tools differ on which way its "
                       "first axis then runs; give it the qform that FSL assumed",
                       role);
    vw_affine scaled = {0}, index_from_world;
    for (int a = 0; a < 3; a++)
        scaled.matrix[a][a] = image->pixdim[a];
    if (is_right_handed(&image->sform_from_index)) {
        scaled.matrix[VW_X][VW_X] = -image->pixdim[VW_X];
        scaled.offset[VW_X] = (double)(image->grid.size[VW_X] - 1) * image->pixdim[VW_X];
    }
    VW_TRY(vw_invert_stated(&image->world_from_index, &index_from_world, err));
    space->scaled_from_index = scaled;
    space->scaled_from_world = vw_affine_compose(&scaled, &index_from_world);
    return vw_invert_stated(&space->scaled_from_world, &space->world_from_scaled, err);
}
