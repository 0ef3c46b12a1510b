#include "io/formats/nifti/nifti.h"
#include "io/metadata/value_fields.h"
#include "io/text/text.h"

#include <float.h>
#include <math.h>

/* ---- Two forms in one header field ----------------------------------------------------------- */

/* The numbers of "nifti_forms" are qform_code, sform_code, qfac, quatern_b to _d, and then the
 * lengths: pixdim[1] to [3], qoffset_x to _z, and the three rows of the sform. */

enum { CODES = 2, QFAC = 2, QUATERN = 3, PIXDIM = 6, QOFFSET = 9, SROW = 12, NUMBERS = 24 };

static double *field_at(vw_nifti_header *header, int index)
{
    if (index >= SROW)
        return &header->srow[(index - SROW) / 4][(index - SROW) % 4];
    if (index >= QOFFSET)
        return &header->qoffset[index - QOFFSET];
    if (index >= PIXDIM)
        return &header->pixdim[index - PIXDIM + 1];
    return index >= QUATERN ? &header->quatern[index - QUATERN] : &header->pixdim[0];
}

/* Adds the header field "nifti_forms", with its lengths in millimetres. */
static void add_forms(vw_text *fields, const vw_nifti_header *header, double unit_mm)
{
    vw_nifti_header copy = *header;
    vw_text value = {0};
    vw_text_number(&value, "", fmax((double)header->qform_code, 0));
    vw_text_number(&value, " ", (double)header->sform_code);
    for (int i = QFAC; i < NUMBERS; i++)
        vw_text_number(&value, " ", *field_at(&copy, i) * (i >= PIXDIM ? unit_mm : 1));
    vw_pairs_add_built(fields, VW_NIFTI_FORMS, &value);
}

/* Sets a header's forms, their codes and its spacings. Returns false if `forms` is malformed. */
static bool parse_forms(const char *forms, double unit_mm, vw_nifti_header *header)
{
    double numbers[NUMBERS];
    if (!vw_parse_numbers(forms, NUMBERS, numbers))
        return false;
    for (int i = 0; i < CODES; i++)
        if (numbers[i] < 0 || numbers[i] > INT16_MAX)
            return false;
    header->qform_code = (int64_t)numbers[0];
    header->sform_code = (int64_t)numbers[1];
    for (int i = QFAC; i < NUMBERS; i++) {
        *field_at(header, i) = numbers[i] / (i >= PIXDIM ? unit_mm : 1);
        if (fabs(*field_at(header, i)) > FLT_MAX)
            return false;
    }
    return header->sform_code > 0;
}

/* ---- Forms and grids ------------------------------------------------------------------------- */

enum { SCANNER_SPACE = 1 };

static const double itk_tolerance = 1e-4;
static const double lps_from_ras[3] = {-1, -1, 1};

/* In this file a vw_grid also holds a qform or an sform: three axes with unit directions, in RAS
 * and in the file's unit. */
static vw_grid grid_of_pixdim(const vw_nifti_header *header)
{
    vw_grid grid = vw_grid_of_size(3, header->dim + 1);
    for (int a = 0; a < 3; a++) {
        const double spacing = header->pixdim[a + 1];
        const bool unset = spacing == 0 || (a >= header->dim[0] && !isfinite(spacing));
        grid.spacing[a] = unset ? 1 : spacing;
    }
    return grid;
}

static vw_grid grid_of_qform(const vw_nifti_header *header)
{
    double b = header->quatern[0], c = header->quatern[1], d = header->quatern[2], a = 0;
    const double squares = b * b + c * c + d * d;
    if (1 - squares < 1e-7) { /* a half turn, where the root would only magnify rounding */
        b /= sqrt(squares);
        c /= sqrt(squares);
        d /= sqrt(squares);
    } else {
        a = sqrt(1 - squares);
    }
    const double rotation[3][3] = {
        {a * a + b * b - c * c - d * d, 2 * (b * c - a * d), 2 * (b * d + a * c)},
        {2 * (b * c + a * d), a * a + c * c - b * b - d * d, 2 * (c * d - a * b)},
        {2 * (b * d - a * c), 2 * (c * d + a * b), a * a + d * d - b * b - c * c},
    };
    vw_grid grid = grid_of_pixdim(header);
    for (int row = 0; row < 3; row++) {
        grid.origin[row] = header->qoffset[row];
        for (int axis = 0; axis < 3; axis++)
            grid.direction[row][axis] = rotation[row][axis];
        if (header->pixdim[0] < 0)
            grid.direction[row][2] = -rotation[row][2];
    }
    return grid;
}

static double column_product(const vw_grid *grid, int a, int b)
{
    double sum = 0;
    for (int row = 0; row < 3; row++)
        sum += grid->direction[row][a] * grid->direction[row][b];
    return sum;
}

/* Moves the lengths of the direction's columns into the spacing. */
static void normalise(vw_grid *grid)
{
    for (int a = 0; a < 3; a++) {
        const double length = sqrt(column_product(grid, a, a));
        grid->spacing[a] *= length;
        for (int row = 0; row < 3; row++)
            grid->direction[row][a] = length == 0 ? row == a : grid->direction[row][a] / length;
    }
}

static vw_grid grid_of_sform(const vw_nifti_header *header)
{
    vw_grid grid = vw_grid_of_size(3, header->dim + 1);
    for (int row = 0; row < 3; row++) {
        grid.origin[row] = header->srow[row][3];
        for (int a = 0; a < 3; a++)
            grid.direction[row][a] = header->srow[row][a];
    }
    normalise(&grid);
    for (int64_t a = header->dim[0]; a < 3; a++)
        if (grid.spacing[a] == 0) /* an absent axis need not have a column */
            grid.spacing[a] = 1;
    return grid;
}

static bool is_orthogonal(const vw_grid *grid)
{
    for (int a = 0; a < 3; a++)
        if (!(fabs(column_product(grid, a, (a + 1) % 3)) <= itk_tolerance) ||
            !(grid->spacing[a] > 0))
            return false;
    return true;
}

/* Whether two affine matrices agree in every entry, within `tolerance`. */
static bool forms_agree(const vw_grid *a, const vw_grid *b, double tolerance)
{
    bool agree = true;
    for (int row = 0; row < 3; row++) {
        agree &= fabs(a->origin[row] - b->origin[row]) <= tolerance;
        for (int c = 0; c < 3; c++)
            agree &= fabs(a->direction[row][c] * a->spacing[c] -
                          b->direction[row][c] * b->spacing[c]) <= tolerance;
    }
    return agree;
}

static bool differs_from_pixdim(const vw_grid *sform, const vw_nifti_header *header)
{
    const vw_grid pixdim = grid_of_pixdim(header);
    bool differs = false;
    for (int a = 0; a < 3 && a < header->dim[0]; a++)
        differs |= !(fabs(pixdim.spacing[a] / sform->spacing[a] - 1) <= 10 * itk_tolerance);
    return differs;
}

/* ITK takes the spacing from pixdim, sign and all, even with the sform's direction. */
static void take_pixdim(vw_grid *sform, const vw_nifti_header *header, const vw_reading *reading)
{
    const vw_grid pixdim = grid_of_pixdim(header);
    const bool differs = differs_from_pixdim(sform, header);
    if (differs && reading->options->nifti_form == VW_NIFTI_FORM_SFORM)
        return;
    if (differs)
        vw_warn(&reading->listener, "the sform and pixdim give different spacings; using pixdim, "
                                    "as ITK does (`nifti_form` sform takes the sform's)");
    for (int a = 0; a < 3; a++)
        sform->spacing[a] = a < header->dim[0] ? pixdim.spacing[a] : fabs(pixdim.spacing[a]);
}

/* Chooses between the forms as ITK does, except that a sheared sform is taken where ITK fails. */
static bool prefers_sform(const vw_nifti_header *header, const vw_grid *sform, const vw_grid *qform)
{
    if (header->sform_code <= 0 || header->qform_code <= 0)
        return header->sform_code > 0;
    return is_orthogonal(sform) &&
           (header->sform_code == SCANNER_SPACE || forms_agree(sform, qform, itk_tolerance));
}

static double unit_mm_of(const vw_nifti_header *header)
{
    const int64_t unit = header->xyzt_units & VW_NIFTI_SPACE_BITS;
    return unit == VW_NIFTI_METRES ? 1e3 : unit == VW_NIFTI_MICRONS ? 1e-3 : 1;
}

static vw_status choose_form(const vw_nifti_header *header, vw_reading *reading, vw_grid *form,
                             vw_error *err)
{
    const vw_nifti_form asked = reading->options->nifti_form;
    const bool has_sform = header->sform_code > 0, has_qform = header->qform_code > 0;
    if ((asked == VW_NIFTI_FORM_SFORM && !has_sform) ||
        (asked == VW_NIFTI_FORM_QFORM && !has_qform))
        return vw_fail(err, VW_EFORMAT, "the file has no %s; leave out `nifti_form`",
                       asked == VW_NIFTI_FORM_SFORM ? "sform" : "qform");
    const vw_grid sform = grid_of_sform(header), qform = grid_of_qform(header);
    const bool use_sform =
        asked ? asked == VW_NIFTI_FORM_SFORM : prefers_sform(header, &sform, &qform);
    *form = use_sform ? sform : qform;
    if (use_sform && is_orthogonal(form))
        take_pixdim(form, header, reading);

    vw_metadata *codes = &reading->metadata;
    codes->qform_code = has_qform ? (int)header->qform_code : 0;
    codes->sform_code = has_sform ? (int)header->sform_code : 0;
    /* Near a half turn, a float quaternion is good to a thousandth and no better. */
    const double noise = 2e-3 * fmax(fmax(sform.spacing[0], sform.spacing[1]), sform.spacing[2]);
    const bool disagree = has_sform && has_qform && !forms_agree(&sform, &qform, noise);
    /* FSL goes by pixdim, which a sheared sform's grid does not tell. */
    const bool loses_pixdim =
        use_sform && !is_orthogonal(form) && differs_from_pixdim(form, header);
    /* If the user has chosen a form, the output gets only that one. */
    if (!asked && (disagree || loses_pixdim || (has_sform && !forms_agree(&sform, form, noise))))
        add_forms(&codes->header_fields, header, unit_mm_of(header));
    if (disagree) {
        /* The other form's code names a space that the grid is not in. */
        codes->qform_code = codes->sform_code = use_sform ? codes->sform_code : codes->qform_code;
        if (!asked)
            vw_warn(&reading->listener,
                    "the qform and the sform disagree; using the %s, as ITK does (choose with "
                    "`nifti_form` sform|qform)",
                    use_sform ? "sform" : "qform");
    }
    return VW_OK;
}

/* A header of fewer than three axes still gives a 3D grid if they leave the xy plane or the x axis.
 */
static int count_axes(const vw_nifti_header *header, const vw_grid *grid)
{
    int ndim = (int)vw_min(header->dim[0], 3);
    /* Vectors need dim[0] = 5, so a 2D field shows only by its default third axis. */
    if (header->dim[0] >= 5 && header->dim[3] == 1 && header->dim[4] == 1 && grid->origin[2] == 0 &&
        grid->spacing[2] == 1)
        ndim = 2;
    for (int a = 0; a < ndim; a++)
        for (int row = ndim; row < 3; row++)
            if (fabs(grid->direction[row][a]) > itk_tolerance)
                return 3;
    return ndim;
}

static void read_times(const vw_nifti_header *header, vw_image_info *info)
{
    if (header->dim[4] == 1 || !vw_nifti_unit_is_time(header))
        return;
    const double seconds = vw_nifti_seconds(header);
    info->time_step = header->pixdim[4] * seconds;
    info->time_origin = header->toffset * seconds;
}

vw_status vw_nifti_read_geometry(const vw_nifti_header *header, vw_reading *reading, vw_error *err)
{
    vw_grid form = grid_of_pixdim(header);
    const bool has_form = header->qform_code > 0 || header->sform_code > 0;
    if (has_form || reading->options->nifti_form)
        VW_TRY(choose_form(header, reading, &form, err));

    const int64_t unit = header->xyzt_units & VW_NIFTI_SPACE_BITS;
    vw_grid *grid = &reading->info.grid;
    *grid = vw_grid_of_size(count_axes(header, &form), form.size);
    const bool keeps_unit = vw_may_be_field(&reading->info); /* see VW_VECTOR_UNIT */
    const double scale = keeps_unit ? 1 : unit_mm_of(header);
    if (unit >= VW_NIFTI_METRES && unit <= VW_NIFTI_MICRONS)
        grid->unit_mm = keeps_unit ? unit_mm_of(header) : 1;
    for (int row = 0; row < grid->ndim; row++) {
        const double sign = has_form ? lps_from_ras[row] : 1;
        grid->spacing[row] = form.spacing[row] * scale;
        grid->origin[row] = sign * form.origin[row] * scale + 0.0; /* the sum turns -0 into 0 */
        for (int a = 0; a < grid->ndim; a++)
            grid->direction[row][a] = sign * form.direction[row][a] + 0.0;
    }
    read_times(header, &reading->info);
    return VW_OK;
}

static double determinant(const double m[3][3])
{
    return m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) -
           m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0]) +
           m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]);
}

static void set_qform(vw_nifti_header *header, const vw_grid *form)
{
    header->pixdim[0] = determinant(form->direction) < 0 ? -1 : 1;
    double r[3][3];
    for (int row = 0; row < 3; row++) {
        header->qoffset[row] = form->origin[row];
        for (int a = 0; a < 3; a++)
            r[row][a] = form->direction[row][a] * (a == 2 ? header->pixdim[0] : 1);
    }
    /* Four times the products of the quaternion's parts. Each row is a multiple of the quaternion,
     * and the one with the largest diagonal entry is the most accurate. */
    const double products[4][4] = {
        {1 + r[0][0] + r[1][1] + r[2][2], r[2][1] - r[1][2], r[0][2] - r[2][0], r[1][0] - r[0][1]},
        {r[2][1] - r[1][2], 1 + r[0][0] - r[1][1] - r[2][2], r[0][1] + r[1][0], r[0][2] + r[2][0]},
        {r[0][2] - r[2][0], r[0][1] + r[1][0], 1 - r[0][0] + r[1][1] - r[2][2], r[1][2] + r[2][1]},
        {r[1][0] - r[0][1], r[0][2] + r[2][0], r[1][2] + r[2][1], 1 - r[0][0] - r[1][1] + r[2][2]},
    };
    int best = 0;
    for (int i = 1; i < 4; i++)
        if (products[i][i] > products[best][best])
            best = i;
    const double *q = products[best];
    const double length = sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
    for (int i = 0; i < 3; i++)
        header->quatern[i] = q[i + 1] / (q[0] < 0 ? -length : length);
}

/* Rounds a number to NIfTI-1's float. Without volatile, GCC 12's vectoriser drops the rounding. */
static double as_stored(double number)
{
    const volatile float stored = (float)number;
    return stored;
}

/* Whether NIfTI-1's float quaternion gives this form back, which it does not near a half turn. */
static bool qform_is_faithful(const vw_nifti_header *header, const vw_grid *form)
{
    vw_nifti_header stored = *header;
    for (int i = 0; i < 3; i++)
        stored.quatern[i] = as_stored(header->quatern[i]);
    const vw_grid qform = grid_of_qform(&stored);
    return forms_agree(&qform, form, itk_tolerance / 2);
}

static void set_codes(vw_nifti_header *header, const vw_grid *form, const vw_writing *writing)
{
    const vw_metadata *like = &writing->like;
    const bool has_codes = like->qform_code || like->sform_code;
    header->qform_code = has_codes ? like->qform_code : SCANNER_SPACE;
    header->sform_code = has_codes ? like->sform_code : SCANNER_SPACE;
    if (is_orthogonal(form) && qform_is_faithful(header, form))
        return;
    /* The qform is inexact, so readers must take the sform. Beside a qform, ITK does so only if the
     * sform is in scanner space. */
    if (!header->sform_code)
        header->sform_code = header->qform_code;
    if (!is_orthogonal(form) || header->sform_code != SCANNER_SPACE)
        header->qform_code = 0;
}

/* A microscope's stage can be millions of voxels from the origin, which is too far for a float. */
static void check_float_origin(const vw_grid *form, const vw_writing *writing)
{
    double shift = 0, finest = INFINITY;
    for (int a = 0; a < form->ndim; a++) {
        shift = fmax(shift, fabs(as_stored(form->origin[a]) - form->origin[a]));
        finest = fmin(finest, form->spacing[a]);
    }
    if (shift > 0.01 * finest)
        vw_warn(&writing->listener,
                "NIfTI-1 rounds the origin by %.2g voxels; write .nrrd or .mha to keep it exact",
                shift / finest);
}

/* Axes that are nearly parallel may be rounded into one plane. */
static vw_status check_float_axes(vw_nifti_header header, vw_error *err)
{
    for (int row = 0; row < 3; row++)
        for (int a = 0; a < 3; a++)
            header.srow[row][a] = as_stored(header.srow[row][a]);
    const vw_grid sform = grid_of_sform(&header);
    if (vw_grid_validate(&sform, NULL) == VW_OK)
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "NIfTI-1's floats cannot tell the grid's axes apart; write .nrrd or .mha");
}

/* The form of a completed grid, with its lengths times `scale`. */
static vw_grid form_of_grid(const vw_grid *grid, double scale)
{
    vw_grid form = *grid;
    normalise(&form);
    for (int row = 0; row < 3; row++) {
        form.spacing[row] *= row < form.ndim ? scale : 1;
        form.origin[row] *= lps_from_ras[row] * scale;
        for (int a = 0; a < 3; a++)
            form.direction[row][a] *= lps_from_ras[row];
    }
    return form;
}

bool vw_nifti_forms_hold(const char *forms, const vw_grid *grid)
{
    vw_nifti_header header = {.dim = {grid->ndim, 1, 1, 1}};
    vw_reading reading = {.options = &(vw_read_options){0}};
    vw_grid chosen;
    const bool is_read =
        parse_forms(forms, 1, &header) && choose_form(&header, &reading, &chosen, NULL) == VW_OK;
    vw_metadata_release(&reading.metadata);
    if (!is_read)
        return false;
    const vw_grid form = form_of_grid(grid, grid->unit_mm == 0 ? 1 : grid->unit_mm);
    /* The rounding of a text header or of a change of unit is far below this. */
    const double tolerance = 1e-7 * form.spacing[VW_X];
    for (int a = grid->ndim; a < 3; a++) { /* a 2D grid has no position along z */
        chosen.spacing[a] = form.spacing[a];
        chosen.origin[a] = form.origin[a];
        for (int i = 0; i < 3; i++) {
            chosen.direction[i][a] = form.direction[i][a];
            chosen.direction[a][i] = form.direction[a][i];
        }
    }
    return forms_agree(&chosen, &form, tolerance);
}

bool vw_nifti_sform_of_forms(const char *forms, vw_grid *sform, double pixdim[3])
{
    vw_nifti_header header = {.dim = {3, 1, 1, 1}};
    if (!parse_forms(forms, 1, &header))
        return false;
    const vw_grid in_ras = grid_of_sform(&header), listed = grid_of_pixdim(&header);
    *sform = form_of_grid(&in_ras, 1); /* the change between RAS and LPS is its own inverse */
    for (int a = 0; a < 3; a++)
        pixdim[a] = fabs(listed.spacing[a]);
    return true;
}

/* Restores an input's differing qform and sform. Returns false if it had only one form. */
static bool set_both_forms(vw_nifti_header *header, const vw_writing *writing)
{
    const vw_header_field *forms = vw_find_field(&writing->header_fields, VW_NIFTI_FORMS);
    vw_nifti_header both = *header;
    if (!forms || !parse_forms(forms->value, unit_mm_of(header), &both))
        return false;
    *header = both;
    return true;
}

vw_status vw_nifti_set_geometry(vw_nifti_header *header, const vw_writing *writing, vw_error *err)
{
    const vw_image_info *info = &writing->info;
    const char *name = vw_unit_name(info->grid.unit_mm, VW_UNIT_ASCII);
    const int unit = !name                    ? VW_NIFTI_MILLIMETRES
                     : vw_name_is(name, "m")  ? VW_NIFTI_METRES
                     : vw_name_is(name, "um") ? VW_NIFTI_MICRONS
                                              : VW_NIFTI_MILLIMETRES;
    const double scale =
        unit == VW_NIFTI_MILLIMETRES && info->grid.unit_mm != 0 ? info->grid.unit_mm : 1;
    const vw_grid form = form_of_grid(&info->grid, scale);
    for (int row = 0; row < 3; row++) {
        header->pixdim[row + 1] = form.spacing[row];
        header->srow[row][3] = form.origin[row];
        for (int a = 0; a < 3; a++)
            header->srow[row][a] = form.direction[row][a] * form.spacing[a];
    }
    set_qform(header, &form);
    header->xyzt_units = unit | VW_NIFTI_SECONDS;
    if (!set_both_forms(header, writing))
        set_codes(header, &form, writing);
    if (!is_orthogonal(&form))
        vw_warn(&writing->listener, "the grid is sheared, which NIfTI's sform holds but ITK "
                                    "refuses there; write .nrrd or .mha for programs built on ITK");
    header->vector_unit_mm = scale != 1 && vw_may_be_field(info) ? scale : 0;
    if (header->version == 1)
        check_float_origin(&form, writing);
    header->pixdim[4] = info->time_step;
    header->toffset = info->time_origin;
    return header->version == 1 ? check_float_axes(*header, err) : VW_OK;
}
