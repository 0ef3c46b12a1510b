/* The prefixes ras:, for the matrices of NiftyReg, greedy and c3d, and positions:. Both kinds of
 * file lead from the reference to the moving image. */
#include "io/transforms/ras.h"

#include "io/transforms/text_matrix.h"

#include <inttypes.h>
#include <stdlib.h>

vw_affine vw_affine_of_ras(const vw_affine *in_ras)
{
    return vw_affine_product(&vw_lps_from_ras, in_ras, &vw_lps_from_ras);
}

/* ---- Matrices -------------------------------------------------------------------------------- */

static vw_status affine_of_text(const vw_text_matrix *text, vw_affine *map, vw_error *err)
{
    if (text->rows == text->columns && (text->rows == 3 || text->rows == 4))
        return vw_affine_of_homogeneous(text->columns - 1, text->values, map, err);
    if (text->rows != 3 || text->columns != 4)
        return vw_fail(err, VW_EFORMAT,
                       "a matrix in RAS has 4 or 3 rows of 4 numbers, or in 2D 3 rows of 3 (here: "
                       "rows %" PRId64 ", columns %d)",
                       text->rows, text->columns);
    *map = vw_affine_of_rows(3, text->values);
    return VW_OK;
}

/* NiftyReg writes 4 x 4 numbers for 2D images too. */
static bool is_for_plane(const vw_transform_reading *reading, const vw_affine *map)
{
    return (reading->moving.grid.ndim == 2 || reading->reference.grid.ndim == 2) &&
           map->matrix[VW_Z][VW_X] == 0 && map->matrix[VW_Z][VW_Y] == 0 && map->offset[VW_Z] == 0;
}

static vw_status read_between(vw_transform_reading *reading, const vw_program_spaces *spaces,
                              vw_error *err)
{
    vw_text_matrix text;
    vw_affine map;
    vw_status status = vw_text_matrix_read(reading->stream, &text, err);
    if (status == VW_OK)
        status = affine_of_text(&text, &map, err);
    free(text.values);
    VW_TRY(status);
    VW_TRY(vw_frames_alloc(reading, is_for_plane(reading, &map) ? 2 : text.columns - 1, 1, err));
    map = vw_affine_of_ras(&map);
    map = vw_affine_product(&spaces->input_from_program, &map, &spaces->program_from_output);
    return vw_frame_set(reading, 0, &map, err);
}

vw_status vw_read_ras_matrix(vw_transform_reading *reading, vw_error *err)
{
    vw_program_spaces spaces;
    VW_TRY(vw_program_spaces_of(reading, NULL, &spaces, err));
    return read_between(reading, &spaces, err);
}

/* greedy places an image as ITK does, and the matrix does not say whether it is greedy's. */
static vw_status check_one_place(const vw_transform_reading *reading,
                                 const vw_registered_image *image, const char *role, vw_error *err)
{
    if (!vw_lies_at(image, &image->sform_from_index))
        return vw_fail(err, VW_EFORMAT,
                       "the %s image's sform is not where ITK has it; choose `nifti_form` sform "
                       "for a matrix of NiftyReg, or qform for one of greedy",
                       role);
    if (vw_is_unplaced(image))
        vw_warn(&reading->listener,
                "the %s image states no orientation; taking its axes as LPS, as greedy does and "
                "NiftyReg does not",
                role);
    return VW_OK;
}

static vw_status read_bare_matrix(vw_transform_reading *reading, vw_error *err)
{
    VW_TRY(check_one_place(reading, &reading->moving, "moving", err));
    VW_TRY(check_one_place(reading, &reading->reference, "reference", err));
    const vw_program_spaces as_itk = {vw_affine_identity(), vw_affine_identity()};
    return read_between(reading, &as_itk, err);
}

const vw_transform_format vw_transform_format_ras = {.name = "a matrix in RAS",
                                                     .prefixes = {{"ras", "NiftyReg, greedy"}},
                                                     .is_text = true,
                                                     .takes_images = true,
                                                     .read = read_bare_matrix};

/* ---- Positions ------------------------------------------------------------------------------- */

vw_status vw_append_ras_positions(const vw_transform_reading *reading, vw_field_file *field,
                                  vw_transform *transform, vw_error *err)
{
    (void)reading;
    const vw_field_options options = {.outside = VW_FIELD_UNDEFINED};
    return vw_field_file_append_positions(field, &vw_lps_from_ras, NULL, options, transform, err);
}

vw_status vw_read_ras_positions(vw_transform_reading *reading, vw_error *err)
{
    if (reading->nifti && reading->nifti->intent_code == VW_RAS_DISPLACEMENT_INTENT)
        return vw_name_file(
            "", reading->path,
            vw_fail(err, VW_EFORMAT, "the intent code 1006 means displacements, not positions"),
            err);
    return vw_read_in_program_space(reading, NULL, vw_append_ras_positions, err);
}

const vw_transform_format vw_transform_format_positions = {
    .name = "a field of positions",
    .prefixes = {{"positions", "in RAS, as MRtrix's"}},
    .is_image = true,
    .takes_images = true,
    .names_path = true,
    .read = vw_read_ras_positions};
