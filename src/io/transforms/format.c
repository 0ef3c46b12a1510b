/* The steps that several formats of transform files share. */
#include "io/transforms/format.h"

#include "core/grid.h"

#include <stdlib.h>
#include <string.h>

const vw_affine vw_lps_from_ras = {.matrix = {{-1, 0, 0}, {0, -1, 0}, {0, 0, 1}}};

vw_status vw_describe_registered_image(const vw_grid *grid, const vw_metadata *metadata,
                                       vw_registered_image *image, vw_error *err)
{
    VW_TRY(vw_grid_validate(grid, err));
    if (grid->unit_mm != 0 && grid->unit_mm != 1)
        return vw_fail(err, VW_EFORMAT,
                       "its lengths are not in millimetres, as this transform's are; convert it "
                       "to NIfTI");
    image->grid = vw_grid_completed(grid);
    bool is_placed = false;
    for (int r = 0; r < grid->ndim; r++)
        for (int c = 0; c < grid->ndim; c++)
            is_placed |= grid->origin[r] != 0 || grid->direction[r][c] != (r == c);
    image->is_orientated = is_placed || !metadata || metadata->is_anatomical;
    vw_grid sform = image->grid;
    memcpy(image->pixdim, sform.spacing, sizeof image->pixdim);
    const char *forms = vw_metadata_key(metadata, VW_NIFTI_FORMS);
    if (forms && vw_nifti_forms_hold(forms, grid))
        vw_nifti_sform_of_forms(forms, &sform, image->pixdim);
    image->world_from_index = vw_grid_world_from_index(&image->grid);
    image->sform_from_index = vw_grid_world_from_index(&sform);
    return VW_OK;
}

static vw_status need_image(const vw_registered_image *image, const char *key, const char *role,
                            vw_error *err)
{
    if (image->grid.ndim)
        return VW_OK;
    return vw_fail(err, VW_EINVAL,
                   "this transform holds only for the grid of the image that was %s, which nothing "
                   "here gives; name it, as in FILE,%s=IMAGE",
                   role, key);
}

vw_status vw_need_moving(const vw_transform_reading *reading, vw_error *err)
{
    return need_image(&reading->moving, "moving", "moved", err);
}

vw_status vw_need_reference(const vw_transform_reading *reading, vw_error *err)
{
    return need_image(&reading->reference, "reference", "its reference", err);
}

vw_affine vw_affine_product(const vw_affine *a, const vw_affine *b, const vw_affine *c)
{
    const vw_affine b_c = vw_affine_compose(b, c);
    return vw_affine_compose(a, &b_c);
}

void vw_rows_of_affine(int ndim, const vw_affine *map, double *rows)
{
    for (int r = 0; r < ndim; r++, rows += ndim + 1) {
        for (int c = 0; c < ndim; c++)
            rows[c] = map->matrix[r][c];
        rows[ndim] = map->offset[r];
    }
}

vw_status vw_append_affine(vw_transform *transform, const vw_affine *map, vw_error *err)
{
    const int ndim = vw_transform_ndim(transform);
    double rows[VW_MOST_ROW_VALUES];
    vw_rows_of_affine(ndim, map, rows);
    VW_TRY(vw_check_rows(ndim, rows, err));
    return vw_transform_append_matrix(transform, rows, err);
}

vw_status vw_reading_append(vw_transform_reading *reading, const vw_affine *map, vw_error *err)
{
    if (!reading->transform)
        VW_TRY(vw_transform_create(3, &reading->transform, err));
    return vw_append_affine(reading->transform, map, err);
}

vw_status vw_frames_alloc(vw_transform_reading *reading, int ndim, int64_t frames, vw_error *err)
{
    reading->ndim = ndim;
    reading->frames = frames;
    reading->rows = calloc((size_t)frames, sizeof(double) * ndim * (ndim + 1));
    return reading->rows ? VW_OK : vw_fail_memory(err);
}

double *vw_frame_rows(const vw_transform_reading *reading, int64_t frame)
{
    return reading->rows + frame * reading->ndim * (reading->ndim + 1);
}

vw_status vw_invert_stated(const vw_affine *map, vw_affine *inverse, vw_error *err)
{
    if (!vw_affine_is_finite(map))
        return vw_fail(err, VW_EFORMAT, "the matrix is not finite");
    if (!vw_affine_invert(map, inverse))
        return vw_fail(err, VW_EFORMAT, "the matrix is singular: it flattens the image");
    return VW_OK;
}

vw_status vw_check_rows(int ndim, const double *rows, vw_error *err)
{
    vw_affine map = vw_affine_of_rows(ndim, rows);
    return vw_invert_stated(&map, &map, err);
}

vw_status vw_frame_set(vw_transform_reading *reading, int64_t frame, const vw_affine *map,
                       vw_error *err)
{
    double *rows = vw_frame_rows(reading, frame);
    vw_rows_of_affine(reading->ndim, map, rows);
    return vw_check_rows(reading->ndim, rows, err);
}

vw_status vw_invert_file_transform(vw_transform **transform, vw_error *err)
{
    vw_transform *forward = *transform;
    *transform = NULL;
    vw_status status = vw_transform_create(vw_transform_ndim(forward), transform, err);
    if (status == VW_OK)
        status = vw_transform_append_inverse(*transform, forward, err);
    vw_transform_free(forward);
    /* What is a wrong argument there is here the file's content. */
    return status == VW_EINVAL ? vw_fail(err, VW_EFORMAT, "%s", err ? err->message : "") : status;
}
