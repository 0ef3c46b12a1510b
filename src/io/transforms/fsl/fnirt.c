/* FNIRT's warps, from the reference's scaled voxels to the moving image's: fields of displacements
 * or of positions, and B-spline coefficients. */
#include "io/transforms/field_file.h"
#include "io/transforms/fsl/fsl.h"

#include <math.h>
#include <string.h>

enum {
    FIELD_INTENT = 2006,
    CUBIC_INTENT,
    COSINE_INTENT,
    QUADRATIC_INTENT,
    FIRST_TOPUP_INTENT = 2016,
    LAST_TOPUP_INTENT = 2018
};

/* A file being read. `field` is NULL once the transform has taken it over. */
typedef struct warp {
    vw_transform_reading *reading;
    vw_field_file *field;
    vw_fsl_space moving;
} warp;

static vw_field_file *hand_over(warp *self)
{
    vw_field_file *field = self->field;
    self->field = NULL;
    return field;
}

static bool has_prefix(const vw_transform_reading *reading, const char *prefix)
{
    return reading->prefix && strcmp(reading->prefix, prefix) == 0;
}

static int64_t intent_of(const vw_transform_reading *reading)
{
    return reading->nifti ? reading->nifti->intent_code : 0;
}

/* ---- Fields ---------------------------------------------------------------------------------- */

/* The field lies on the reference's grid, so its own header places it. FSL aligns any other
 * reference with it by their corners, and so does voxwarp if that is named. */
static vw_status place_field(warp *self, vw_fsl_space *own, vw_error *err)
{
    vw_transform_reading *reading = self->reading;
    vw_grid *grid = vw_field_file_grid(self->field);
    const vw_metadata *header = vw_reader_metadata(vw_field_file_reader(self->field));
    vw_registered_image image;
    VW_TRY(vw_describe_registered_image(grid, header, &image, err));
    VW_TRY(vw_fsl_space_of(&image, "the field", own, err));
    reading->reference_grid = *grid = image.grid;
    if (!reading->reference.is_named)
        return vw_transform_create(3, &reading->transform, err);
    vw_fsl_space reference;
    VW_TRY(vw_fsl_space_of(&reading->reference, "the reference image", &reference, err));
    const vw_affine to_field =
        vw_affine_compose(&own->world_from_scaled, &reference.scaled_from_world);
    return vw_reading_append(reading, &to_field, err);
}

/* As in FSL, the values are positions if they vary less once each voxel's own is subtracted. */
static vw_status tell_convention(warp *self, const vw_fsl_space *own, bool *is_absolute,
                                 vw_error *err)
{
    const vw_transform_reading *reading = self->reading;
    *is_absolute = has_prefix(reading, "fsl-abs");
    if (*is_absolute || has_prefix(reading, "fsl-rel"))
        return VW_OK;
    const vw_affine negation = {.matrix = {{-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}};
    const vw_affine less_own = vw_affine_compose(&negation, &own->scaled_from_index);
    double as_stored, as_displacements;
    VW_TRY(vw_field_file_spread(self->field, &(vw_affine){0}, &as_stored, err));
    VW_TRY(vw_field_file_spread(self->field, &less_own, &as_displacements, err));
    const double clear_ratio = 1.5;
    *is_absolute = as_stored > clear_ratio * as_displacements;
    const bool is_marked = intent_of(reading) == FIELD_INTENT;
    if (is_marked ? !*is_absolute : *is_absolute || as_displacements > clear_ratio * as_stored)
        return VW_OK;
    return vw_name_file(
        "", reading->path,
        vw_fail(err, VW_EFORMAT,
                "%s; put fsl-rel: before the name for displacements, or fsl-abs: for positions",
                is_marked ? "the header says that the field is relative, but it seems absolute"
                          : "the values do not show whether the field is relative or absolute"),
        err);
}

static vw_status read_field(warp *self, vw_error *err)
{
    vw_transform_reading *reading = self->reading;
    vw_fsl_space own;
    bool is_absolute;
    VW_TRY(vw_field_file_open(reading->path, reading->options, &self->field, err));
    VW_TRY(vw_name_file("", reading->path, place_field(self, &own, err), err));
    VW_TRY(tell_convention(self, &own, &is_absolute, err));
    vw_affine turn = self->moving.world_from_scaled;
    memset(turn.offset, 0, sizeof turn.offset);
    const vw_affine from_point = vw_affine_compose(&turn, &own.scaled_from_world);
    return vw_field_file_append_positions(
        hand_over(self), &self->moving.world_from_scaled, is_absolute ? NULL : &from_point,
        (vw_field_options){.outside = VW_FIELD_NEAREST}, reading->transform, err);
}

/* ---- Coefficients ---------------------------------------------------------------------------- */

/* Their header holds no geometry. It has the knots' spacing in pixdim, the reference's voxel sizes
 * in the intent's parameters, its size in the qform's offsets, and FLIRT's matrix in the sform. */

/* A template of another resolution has the same corners, and so the same scaled voxels. */
static vw_status check_reference(const vw_nifti_header *header,
                                 const vw_registered_image *reference, vw_error *err)
{
    bool fits = true;
    for (int a = 0; a < 3; a++) {
        const double voxel = fmax(header->intent_p[a], reference->pixdim[a]);
        fits &= fabs(header->qoffset[a] * header->intent_p[a] -
                     (double)reference->grid.size[a] * reference->pixdim[a]) < voxel;
    }
    if (fits || reference->is_named)
        return VW_OK;
    return vw_fail(err, VW_EINVAL,
                   "this was made for a reference of %g x %g x %g voxels of %g x %g x %g mm, which "
                   "the job's grid is not; name it, as in FILE,reference=IMAGE",
                   header->qoffset[0], header->qoffset[1], header->qoffset[2], header->intent_p[0],
                   header->intent_p[1], header->intent_p[2]);
}

/* The first knot lies one spacing before the first voxel, unless there is one on every voxel. */
static vw_status place_knots(const vw_nifti_header *header, vw_grid *grid, vw_error *err)
{
    *grid = vw_grid_of_size(3, header->dim + 1);
    for (int a = 0; a < 3; a++) {
        const double voxels = round(header->pixdim[a + 1]);
        if (!(voxels >= 1) || !(header->intent_p[a] > 0))
            return vw_fail(err, VW_EFORMAT,
                           "the header lacks the knots' spacing or the reference's voxel size, as "
                           "if another program had saved it; use the file that FNIRT wrote");
        grid->spacing[a] = voxels * header->intent_p[a];
        grid->origin[a] = voxels == 1 ? 0 : -grid->spacing[a];
    }
    return vw_grid_validate(grid, NULL) == VW_OK
               ? VW_OK
               : vw_fail(err, VW_EFORMAT, "the header is damaged: the knots form no grid");
}

/* The spline is added to the inverse of FLIRT's matrix, which does not turn it. */
static vw_status prepare_spline(warp *self, double *bulk, vw_error *err)
{
    vw_transform_reading *reading = self->reading;
    const vw_nifti_header *header = reading->nifti;
    const vw_image_info *stored = vw_reader_info(vw_field_file_reader(self->field));
    if (header->dim[0] < 4 || stored->grid.ndim != 3)
        return vw_fail(err, VW_EFORMAT, "FNIRT's coefficients are three volumes, and this is not");
    vw_fsl_space reference;
    VW_TRY(place_knots(header, vw_field_file_grid(self->field), err));
    VW_TRY(vw_need_reference(reading, err));
    VW_TRY(check_reference(header, &reading->reference, err));
    VW_TRY(vw_fsl_space_of(&reading->reference, "the reference image", &reference, err));
    double rows[VW_MOST_ROW_VALUES];
    memcpy(rows, header->srow, sizeof rows);
    vw_affine initial = vw_affine_of_rows(3, rows);
    VW_TRY(vw_invert_stated(&initial, &initial, err));
    vw_rows_of_affine(3, &initial, bulk);
    return vw_reading_append(reading, &reference.scaled_from_world, err);
}

static vw_status read_coefficients(warp *self, vw_error *err)
{
    vw_transform_reading *reading = self->reading;
    const int order = intent_of(reading) == CUBIC_INTENT ? 3 : 2;
    vw_read_options quiet = *reading->options;
    quiet.warn = NULL; /* of the two forms, which disagree */
    quiet.nifti_form = VW_NIFTI_FORM_AUTO;
    double bulk[VW_MOST_ROW_VALUES];
    VW_TRY(vw_field_file_open(reading->path, &quiet, &self->field, err));
    VW_TRY(vw_name_file("", reading->path, prepare_spline(self, bulk, err), err));
    /* FNIRT leaves out knots that the last voxels reach, and takes those as 0. */
    vw_field_file_pad(self->field, order);
    const vw_field_options options = {.interp = order == 3 ? VW_BSPLINE3 : VW_BSPLINE2,
                                      .bulk = bulk};
    VW_TRY(vw_field_file_append(hand_over(self), NULL, options, reading->transform, err));
    return vw_name_file("", reading->path,
                        vw_reading_append(reading, &self->moving.world_from_scaled, err), err);
}

/* ---- The format ------------------------------------------------------------------------------ */

static bool is_of_topup(int64_t intent)
{
    return intent >= FIRST_TOPUP_INTENT && intent <= LAST_TOPUP_INTENT;
}

static bool recognises_nifti(const vw_nifti_header *header)
{
    const int64_t intent = header->intent_code;
    return (intent >= FIELD_INTENT && intent <= QUADRATIC_INTENT) || is_of_topup(intent);
}

static vw_status prepare(warp *self, vw_error *err)
{
    const vw_transform_reading *reading = self->reading;
    if (intent_of(reading) == COSINE_INTENT)
        return vw_refuse_transform("a file of FNIRT's cosine coefficients",
                                   "make a field of it with fnirtfileutils --withaff", err);
    if (is_of_topup(intent_of(reading)))
        return vw_refuse_transform("an off-resonance field of FSL's topup",
                                   "write a warp for each scan with topup --dfout", err);
    if (!reading->nifti || reading->nifti->dim[4] != 3 || reading->nifti->dim[0] < 4)
        return vw_fail(err, VW_EFORMAT,
                       "a warp of FSL's is a NIfTI file of three volumes, and this is not; one of "
                       "ITK's or ANTs' needs no prefix");
    VW_TRY(vw_need_moving(reading, err));
    return vw_fsl_space_of(&reading->moving, "the moving image", &self->moving, err);
}

static vw_status read_warp(vw_transform_reading *reading, vw_error *err)
{
    warp self = {.reading = reading};
    VW_TRY(vw_name_file("", reading->path, prepare(&self, err), err));
    const bool is_spline =
        intent_of(reading) == CUBIC_INTENT || intent_of(reading) == QUADRATIC_INTENT;
    const vw_status status = (is_spline ? read_coefficients : read_field)(&self, err);
    vw_field_file_close(self.field);
    return status;
}

const vw_transform_format vw_transform_format_fnirt = {
    .name = "a warp of FSL's",
    .prefixes = {{"fsl", "FNIRT"}, {"fsl-rel", "relative"}, {"fsl-abs", "absolute"}},
    .is_image = true,
    .takes_images = true,
    .names_path = true,
    .recognises_nifti = recognises_nifti,
    .read = read_warp};
