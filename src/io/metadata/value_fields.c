#include "io/metadata/value_fields.h"
#include "core/grid.h"
#include "io/diffusion/tensors.h"
#include "io/metadata/freesurfer.h"
#include "io/metadata/palette.h"
#include "math/holds.h"

#include <string.h>

/* ---- Alpha ----------------------------------------------------------------------------------- */

static const char *const names[] = {[VW_ALPHA_NONE] = "none",
                                    [VW_ALPHA_STRAIGHT] = "straight",
                                    [VW_ALPHA_PREMULTIPLIED] = "premultiplied"};

/* Sets the metadata's alpha from VW_ALPHA_KEY, if that is there and fits the components. */
static void read_alpha(vw_metadata *metadata, int64_t components)
{
    const char *value =
        components > 1 ? vw_pairs_find(&metadata->header_fields, VW_ALPHA_KEY) : NULL;
    for (vw_alpha alpha = VW_ALPHA_NONE; value && alpha <= VW_ALPHA_PREMULTIPLIED; alpha++) {
        if (vw_name_is(value, names[alpha])) {
            metadata->alpha = alpha;
            metadata->is_color |= components == 4;
        }
    }
}

void vw_alpha_print(vw_writing *writing, const char *separator)
{
    if (vw_writing_has_alpha(writing) || (writing->like.is_color && writing->info.components == 4))
        vw_text_print(&writing->header, VW_ALPHA_KEY "%s%s\n", separator,
                      names[writing->like.alpha]);
}

bool vw_writing_is_rgba(const vw_writing *writing)
{
    return writing->like.is_color && writing->info.components == 4 &&
           writing->like.alpha == VW_ALPHA_STRAIGHT;
}

bool vw_writing_has_alpha(const vw_writing *writing)
{
    return writing->like.alpha == VW_ALPHA_STRAIGHT ||
           writing->like.alpha == VW_ALPHA_PREMULTIPLIED;
}

void vw_writing_drop_alpha(const vw_writing *writing, const char *format_name)
{
    if (vw_writing_has_alpha(writing))
        vw_warn(&writing->listener,
                "%s cannot state that this image's last component is a %s alpha; write .nrrd to "
                "keep that",
                format_name, names[writing->like.alpha]);
}

/* ---- The no-data value ----------------------------------------------------------------------- */

bool vw_metadata_nodata(const vw_metadata *metadata, double *nodata)
{
    const char *text = vw_metadata_key(metadata, VW_NODATA_KEY);
    double number;
    if (!text || !vw_scan_number(&text, &number) || *vw_skip_spaces(text))
        return false;
    if (nodata)
        *nodata = number;
    return true;
}

static double as_stored(double value, vw_type type)
{
    return vw_is_integer(type) ? value : vw_decode(vw_encode(value, type, 0, 0), type);
}

void vw_nodata_add(vw_text *pairs, double nodata, vw_type type)
{
    if (!vw_type_holds(type, nodata))
        return;
    if (isnan(nodata))
        vw_pairs_add(pairs, VW_NODATA_KEY, "nan");
    else
        vw_pairs_add_number(pairs, VW_NODATA_KEY, as_stored(nodata, type));
}

/* Rounds the no-data value to the voxels' type, or clears it if that type cannot hold it. */
static void fit_nodata_to_type(vw_metadata *metadata, vw_type type)
{
    double nodata;
    if (!vw_metadata_nodata(metadata, &nodata))
        return;
    if (!vw_type_holds(type, nodata))
        vw_pairs_add(&metadata->header_fields, VW_NODATA_KEY, "");
    else if (as_stored(nodata, type) != nodata)
        vw_nodata_add(&metadata->header_fields, nodata, type);
}

/* ---- The unit of vectors --------------------------------------------------------------------- */

bool vw_may_be_field(const vw_image_info *info)
{
    const vw_grid *grid = &info->grid;
    /* NIfTI does not tell a 2D image from a single slice. */
    const bool is_flat = grid->ndim == 2 || (grid->ndim == 3 && grid->size[VW_Z] == 1);
    return grid->ndim > 1 && (info->components == 3 || (info->components == 2 && is_flat)) &&
           info->frames <= 1 && info->type != VW_UINT8 && info->type != VW_UINT16;
}

void vw_vector_unit_print(vw_text *header, const char *separator, const vw_image_info *info,
                          double scale)
{
    if (scale == 1 || !vw_may_be_field(info))
        return;
    vw_text_print(header, VW_VECTOR_UNIT);
    vw_text_number(header, separator, info->grid.unit_mm);
    vw_text_print(header, "\n");
}

void vw_vector_unit_restore(const vw_metadata *metadata, vw_image_info *info)
{
    const char *field = vw_pairs_find(&metadata->header_fields, VW_VECTOR_UNIT);
    double unit_mm;
    if (field && vw_may_be_field(info) && vw_parse_numbers(field, 1, &unit_mm) && unit_mm > 0)
        info->grid = vw_grid_in_unit(&info->grid, unit_mm);
}

/* ---- Labels ---------------------------------------------------------------------------------- */

static bool field_is(const vw_metadata *metadata, const char *name, const char *spellings)
{
    const char *value = vw_pairs_find(&metadata->header_fields, name);
    return value && vw_name_is(value, spellings);
}

/* 3D Slicer's keys are "Segment0_ID" and so on. */
static bool describes_segment(const char *name)
{
    if (strncmp(name, "Segment", strlen("Segment")) != 0)
        return false;
    const char *number = name + strlen("Segment"), *rest = number + strspn(number, "0123456789");
    return rest > number && *rest == '_' && vw_name_is(rest, "ID|Name|LabelValue");
}

/* The key that names what the voxels hold was renamed in Slicer 5.3. A fractional labelmap holds
 * the share of each voxel that a segment covers. */
static bool has_segments(const vw_metadata *metadata)
{
    const char *stored =
        vw_pairs_find(&metadata->header_fields, "Segmentation_SourceRepresentation");
    if (!stored)
        stored = vw_pairs_find(&metadata->header_fields, "Segmentation_MasterRepresentation");
    if (stored)
        return vw_name_is(stored, "Binary labelmap");
    for (vw_pair field = {0}; vw_pairs_next(&metadata->header_fields, &field);)
        if (describes_segment(field.name))
            return true;
    return false;
}

static bool has_freesurfer_labels(const vw_text *extensions)
{
    vw_tags tags;
    return vw_find_tags(extensions, &tags) && tags.intent == VW_FREESURFER_LABELS;
}

static bool is_dicom_segmentation(const vw_metadata *metadata)
{
    return field_is(metadata, VW_MODALITY_KEY, "SEG") &&
           !field_is(metadata, "0062|0001", "FRACTIONAL");
}

static bool indexes_palette(const vw_metadata *metadata, const vw_image_info *info)
{
    vw_palette palette;
    return vw_palette_parse(vw_pairs_find(&metadata->header_fields, VW_PALETTE_KEY), &palette) &&
           vw_can_index(info, &palette);
}

/* Whether the header fields mark the image as labels. They never state another kind: ITK copies a
 * scan's keys onto the masks that are made from it, so a modality among them proves nothing. */
static bool states_labels(const vw_metadata *metadata, const vw_image_info *info)
{
    enum { LABEL_INTENT = 1002, NEURONAME_INTENT = 1003 };
    const int intent = vw_metadata_code(metadata, "intent_code");
    return intent == LABEL_INTENT || intent == NEURONAME_INTENT || has_segments(metadata) ||
           has_freesurfer_labels(&metadata->extensions) || is_dicom_segmentation(metadata) ||
           indexes_palette(metadata, info);
}

void vw_metadata_complete(vw_metadata *metadata, const vw_image_info *info)
{
    metadata->grid_stamp = vw_grid_stamp(info);
    metadata->components = vw_max(info->components, 1);
    if (!metadata->qform_code && !metadata->sform_code) {
        metadata->qform_code = vw_metadata_code(metadata, "qform_code");
        metadata->sform_code = vw_metadata_code(metadata, "sform_code");
    }
    metadata->is_anatomical |=
        info->grid.ndim == 3 && (metadata->qform_code || metadata->sform_code);
    if (states_labels(metadata, info))
        metadata->values = VW_VALUES_LABELS;
    vw_tensors_complete(metadata, info);
    fit_nodata_to_type(metadata, info->type);
    read_alpha(metadata, metadata->components);
    vw_metadata_fit_alpha(metadata);
}
