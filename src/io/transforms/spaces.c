#include "io/transforms/spaces.h"

#include "core/grid.h"
#include "io/reader.h"

#include <math.h>

bool vw_is_unplaced(const vw_registered_image *image)
{
    if (!image->grid.ndim || image->is_orientated)
        return false;
    /* MetaImage names no space either, so the numbers must be the defaults too. */
    bool is_default = true;
    for (int a = 0; a < 3; a++)
        is_default &= image->grid.origin[a] == 0 && image->grid.direction[a][a] == 1;
    return is_default;
}

bool vw_lies_at(const vw_registered_image *image, const vw_affine *placed)
{
    bool is_same = true;
    for (int r = 0; r < 3; r++) {
        is_same &= placed->offset[r] == image->world_from_index.offset[r];
        for (int c = 0; c < 3; c++)
            is_same &= placed->matrix[r][c] == image->world_from_index.matrix[r][c];
    }
    return is_same;
}

static vw_status program_from_world(const vw_registered_image *image, const char *role,
                                    vw_placing_fn place, vw_affine *map, vw_error *err)
{
    *map = vw_affine_identity();
    if (!image->grid.ndim)
        return VW_OK;
    if (vw_is_unplaced(image))
        return vw_fail(err, VW_EFORMAT,
                       "the %s image states no orientation, and programs differ on where it then "
                       "lies; give it the sform that the registration assumed",
                       role);
    const vw_affine placed = place ? place(&image->sform_from_index) : image->sform_from_index;
    if (vw_lies_at(image, &placed))
        return VW_OK;
    VW_TRY(vw_invert_stated(&image->world_from_index, map, err));
    *map = vw_affine_compose(&placed, map);
    return VW_OK;
}

vw_status vw_program_spaces_of(const vw_transform_reading *reading, vw_placing_fn place,
                               vw_program_spaces *spaces, vw_error *err)
{
    vw_affine program_from_input;
    VW_TRY(program_from_world(&reading->moving, "moving", place, &program_from_input, err));
    VW_TRY(vw_invert_stated(&program_from_input, &spaces->input_from_program, err));
    return program_from_world(&reading->reference, "reference", place, &spaces->program_from_output,
                              err);
}

/* A file states its grids in single precision, or in a few decimals. */
static bool lies_on(const vw_registered_image *image, const vw_grid *stated)
{
    if (image->grid.ndim != 3 || stated->ndim != 3)
        return false;
    const vw_affine placed = vw_grid_world_from_index(stated), *sform = &image->sform_from_index;
    bool is_same = true;
    for (int r = 0; r < 3; r++) {
        is_same &= image->grid.size[r] == stated->size[r] &&
                   fabs(placed.offset[r] - sform->offset[r]) < 1e-2;
        for (int c = 0; c < 3; c++)
            is_same &= fabs(placed.matrix[r][c] - sform->matrix[r][c]) < 1e-4;
    }
    return is_same;
}

static bool has_other_role(const vw_registered_image *image, const vw_grid *own,
                           const vw_grid *other)
{
    return own->ndim && lies_on(image, other) && !lies_on(image, own);
}

void vw_warn_if_reversed(const vw_transform_reading *reading)
{
    const vw_grid *moving = &reading->moving_grid, *reference = &reading->reference_grid;
    /* An image may be moved within its own grid, so one image in its right place settles it. */
    if (lies_on(&reading->moving, moving) || lies_on(&reading->reference, reference))
        return;
    if (has_other_role(&reading->moving, moving, reference) ||
        has_other_role(&reading->reference, reference, moving))
        vw_warn(&reading->listener,
                "by the grids that this states, the moving image and the reference have changed "
                "places; check whether it should be inverted");
}

vw_status vw_open_by_sform(const vw_transform_reading *reading, vw_field_file **field,
                           vw_error *err)
{
    vw_read_options options = *reading->options;
    const bool has_sform = reading->nifti && reading->nifti->sform_code > 0;
    options.nifti_form = has_sform ? VW_NIFTI_FORM_SFORM : 0;
    VW_TRY(vw_field_file_open(reading->path, &options, field, err));
    const vw_image_info *info = vw_reader_info(vw_field_file_reader(*field));
    if (reading->nifti)
        *vw_field_file_grid(*field) = vw_grid_of_nifti_field(info);
    if (info->grid.unit_mm == 0 || info->grid.unit_mm == 1)
        return VW_OK;
    vw_field_file_close(*field);
    return vw_name_file("", reading->path,
                        vw_fail(err, VW_EFORMAT, "the field's lengths must be in millimetres"),
                        err);
}

vw_status vw_append_stated(const vw_transform_reading *reading, const vw_affine *map,
                           vw_transform *transform, vw_error *err)
{
    return vw_name_file("", reading->path, vw_append_affine(transform, map, err), err);
}

vw_status vw_read_in_program_space(vw_transform_reading *reading, vw_placing_fn place,
                                   vw_append_fn append, vw_error *err)
{
    const char *path = reading->path;
    vw_program_spaces spaces;
    vw_field_file *field;
    VW_TRY(vw_name_file("", path, vw_program_spaces_of(reading, place, &spaces, err), err));
    VW_TRY(vw_open_by_sform(reading, &field, err));
    const int ndim = vw_field_file_grid(field)->ndim;
    vw_status status =
        vw_name_file("", path, vw_transform_create(ndim, &reading->transform, err), err);
    if (status == VW_OK)
        status = vw_append_stated(reading, &spaces.program_from_output, reading->transform, err);
    if (status != VW_OK) {
        vw_field_file_close(field);
        return status;
    }
    VW_TRY(append(reading, field, reading->transform, err));
    return vw_append_stated(reading, &spaces.input_from_program, reading->transform, err);
}
