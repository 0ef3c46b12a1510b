#include "io/metadata/header_fields.h"
#include "io/diffusion/axes.h"
#include "io/diffusion/bvec.h"
#include "io/diffusion/keys.h"
#include "io/formats/nifti/nifti.h"
#include "io/metadata/dicom.h"
#include "io/metadata/freesurfer.h"
#include "io/metadata/geo_keys.h"
#include "io/metadata/palette.h"
#include "io/metadata/value_fields.h"
#include "io/registry.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What a header field depends on. A field is dropped when any of that changes. */
enum {
    STORAGE = 1,  /* how the input was stored, which the output states in its own way */
    ITK_COPY = 2, /* like STORAGE, but only in a header that ITK has filled from NIfTI's */
    VALUES = 4,   /* each voxel's value */
    GRID = 8,
    PLACE = 16, /* how the content lies in the world */
    MEANING = 32,
    STORE = 64 /* that the output is a Zarr store, as the input was */
};

/* A name has at most one '*'. The first row that fits counts, and unlisted fields are always kept.
 */
static const struct {
    int depends_on;
    const char *names[16];
} rules[] = {
    {STORAGE,
     {"qform_code", "sform_code", "ITK_InputFilterName", "ITK_original_*", "ITK_sform_corrected",
      "NRRD_kinds*", "NRRD_space*", "NRRD_centerings*", "NRRD_pixel_original_axis", VW_NIFTI_FORMS,
      VW_VECTOR_UNIT, VW_ALPHA_KEY, VW_NODATA_KEY, VW_SPACE_AXES_KEY, "*GeoKey"}},
    /* The Python package's Zarr reader and writer make and use these. */
    {STORE,
     {"zarr_source", "zarr_sides", "zarr_time", "zarr_level", "zarr_levels", "zarr_labels",
      VW_STORE_PALETTE_KEY}},
    {STORE | MEANING, {"zarr_omero", "zarr_image_label"}},
    {ITK_COPY,
     {"bitpix", "datatype", "dim[*", "pixdim[*", "vox_offset", "scl_*", "?form_code_name", "qfac",
      "quatern_*", "qoffset_*", "qto_xyz", "srow_*", "xyzt_units", "toffset", "nifti_type"}},
    {ITK_COPY, {"ITK_FileNotes"}},
    {VALUES, {"nrrd_min", "nrrd_max", "ElementMin", "ElementMax"}},
    /* Slice timing, the axes' labels, and the poses of a tracked sequence's slices. */
    {GRID,
     {"dim_info", "slice_code", "slice_start", "slice_end", "slice_duration", "nrrd_labels",
      "nrrd_thicknesses", "NRRD_thicknesses*", "NRRD_labels*", "Seq_Frame*", "Kinds",
      "UltrasoundImageOrientation", "ultrasound image orientation"}},
    /* DICOM's geometry, which ITK copies into headers. */
    {GRID,
     {"0018|0050", "0018|0088", "0020|0032", "0020|0037", "0020|1041", "0028|0010", "0028|0011",
      "0028|0030"}},
    {PLACE | MEANING, {"DWMRI_*", VW_FRAME_KEY}},
    {MEANING,
     {"Segment*", "intent_*", "cal_min", "cal_max", "nrrd_kind", "nrrd_sample_units", "nrrd_old_*",
      "ElementNBits", "ElementToIntensityFunction*", "0028|105*", "channel*_name", "channel*_color",
      "photometric_interpretation"}},
};

static bool fits(const char *name, const char *pattern)
{
    for (; *pattern != '*'; name++, pattern++) {
        if (!*name || (*name != *pattern && *pattern != '?'))
            return !*name && !*pattern;
    }
    const size_t length = strlen(name), tail = strlen(++pattern);
    return length >= tail && strcmp(name + length - tail, pattern) == 0;
}

static bool lists_other_frames(const vw_pair *field, const vw_image_info *output)
{
    if (!vw_name_is(field->name, "frame_times|frame_image_types|frame_echo_times_ms|"
                                 "frame_inversion_times_ms|frame_flip_angles|frame_b_values|"
                                 "frame_repetition_times_ms|frame_kvp"))
        return false;
    int64_t words = 1;
    for (const char *c = field->value; *c; c++)
        words += *c == ' ';
    return words != output->frames;
}

static int dependence_of(const vw_pair *field, const vw_image_info *output)
{
    if (lists_other_frames(field, output))
        return STORAGE;
    vw_palette palette;
    if (strcmp(field->name, VW_PALETTE_KEY) == 0 && vw_palette_parse(field->value, &palette))
        return vw_can_index(output, &palette) ? MEANING : STORAGE;
    if (strcmp(field->name, "modality") == 0 && strcmp(field->value, "DWMRI") == 0)
        return PLACE | MEANING; /* with this modality, readers demand the gradients */
    if (strcmp(field->name, "intent_code") == 0 && strcmp(field->value, "1007") == 0)
        return STORAGE; /* NIfTI's way to say that there are components */
    if (strcmp(field->name, VW_MODALITY_KEY) == 0 && vw_name_is(field->value, "SEG"))
        return MEANING;
    for (int r = 0; r < VW_COUNT(rules); r++)
        for (const char *const *pattern = rules[r].names; *pattern; pattern++)
            if (fits(field->name, *pattern))
                return rules[r].depends_on;
    return 0;
}

static int dependence_of_extension(int code)
{
    enum { AFNI = 4, COMMENT = 6, MIND_FIRST = 18, MIND_LAST = 26 };
    if (code == VW_DICOM_EXTENSION || code == AFNI ||
        code == VW_FREESURFER_EXTENSION) /* these extensions repeat the geometry */
        return GRID | MEANING;
    if (code >= MIND_FIRST && code <= MIND_LAST) /* diffusion gradients */
        return PLACE | MEANING;
    return code == COMMENT ? 0 : MEANING;
}

static int what_changed(const vw_metadata *source, vw_change change, const vw_image_info *info)
{
    int changed = STORAGE;
    if (vw_is_itk_copy_of_nifti(source))
        changed |= ITK_COPY;
    if (change >= VW_CHANGE_VALUES)
        changed |= VALUES;
    if (change == VW_CHANGE_PLACE || source->grid_stamp != vw_grid_stamp(info) ||
        vw_metadata_code(source, "zarr_level")) /* a store's keys are about its finest level */
        changed |= VALUES | GRID;
    if (change == VW_CHANGE_PLACE)
        changed |= PLACE;
    if (change == VW_CHANGE_MEANING || source->components != info->components)
        changed |= VALUES | MEANING;
    return changed;
}

/* Slicer's parameters are "name|value|description&", one after the other. */
static void print_without_parameter(vw_text *text, const char *parameters, const char *name)
{
    for (size_t length; *parameters; parameters += length) {
        length = strcspn(parameters, "&");
        length += parameters[length] == '&';
        if (strncmp(parameters, name, strlen(name)) != 0)
            vw_text_append(text, parameters, length);
    }
}

/* Updates 3D Slicer's fields. Slicer crops each segment to its extent, so an extent that is no
 * longer known becomes the whole grid. */
static void add_updated(vw_text *pairs, const vw_pair *field, int changed, const vw_grid *grid)
{
    vw_text value = {0};
    if (changed & VALUES && fits(field->name, "Segment*_Extent"))
        vw_text_print(&value, "0 %" PRId64 " 0 %" PRId64 " 0 %" PRId64, grid->size[0] - 1,
                      grid->size[1] - 1, grid->size[2] - 1);
    else if (changed & GRID && fits(field->name, "Segmentation_ReferenceImageExtentOffset"))
        vw_text_print(&value, "0 0 0");
    else if (changed & GRID && fits(field->name, "Segmentation_ConversionParameters"))
        print_without_parameter(&value, field->value, "Reference image geometry|");
    else
        vw_text_append(&value, field->value, strlen(field->value));
    vw_pairs_add_built(pairs, field->name, &value);
}

static void copy_what_holds(vw_writing *writing, const vw_metadata *source)
{
    vw_header_fields *fields = &writing->header_fields;
    int changed = what_changed(source, writing->options->change, &writing->info);
    if (!vw_external_output_format(writing->path, writing->options->format))
        changed |= STORE;
    const vw_metadata *stated = changed & MEANING ? &(vw_metadata){0} : source;
    writing->like.is_color = stated->is_color;
    writing->like.alpha = stated->alpha;
    writing->like.values = stated->values;
    double nodata;
    if (!writing->options->nodata && vw_metadata_nodata(stated, &nodata))
        vw_nodata_add(&fields->pairs, nodata, writing->info.type);
    const vw_value_kind given = writing->options->values;
    if (source->values == VW_VALUES_LABELS && given && given != VW_VALUES_LABELS)
        changed |= VALUES | MEANING;
    const bool hides_tags = !writing->options->keep_dicom_tags;
    bool has_hidden_tags = false;
    const int turned = source->is_turned ? PLACE : 0; /* which no extension ever is */
    int stale = 0;
    for (vw_pair field = {0}; vw_pairs_next(&source->header_fields, &field);) {
        const int reasons = dependence_of(&field, &writing->info) & changed & ~turned;
        if (!reasons && hides_tags && vw_is_dicom_key(field.name))
            has_hidden_tags = true;
        else if (!reasons)
            add_updated(&fields->pairs, &field, changed, &writing->info.grid);
        stale |= reasons;
    }
    vw_extension next;
    for (size_t at = 0; vw_extension_at(&source->extensions, at, &next); at += (size_t)next.bytes) {
        const int reasons = dependence_of_extension(next.code) & changed;
        const char *bytes = source->extensions.bytes + at;
        vw_tags tags;
        if (!reasons && hides_tags && vw_is_dicom_extension(&next, bytes))
            has_hidden_tags = true;
        else if (!reasons)
            vw_text_append(&fields->extensions, bytes, (size_t)next.bytes);
        else if (reasons == GRID && vw_tags_of_extension(&next, bytes, &tags))
            vw_tags_append_regridded(&fields->extensions, tags, changed & PLACE);
        stale |= reasons;
    }
    if (has_hidden_tags)
        vw_warn(&writing->listener,
                "the DICOM tags in the input's header are left out, since they may identify the "
                "patient; `keep_dicom_tags` keeps them");
    if (stale & PLACE)
        vw_warn(&writing->listener,
                "the header's measurement frame and any diffusion gradients are left out, since "
                "the transform moved the content but did not turn them; add turned ones");
}

/* Other formats keep NIfTI's space codes as header fields, unless they are NIfTI's defaults. */
static void add_space_codes(vw_text *pairs, const vw_metadata *like)
{
    if (like->qform_code == like->sform_code && like->qform_code <= 1)
        return;
    vw_pairs_add_number(pairs, "qform_code", like->qform_code);
    vw_pairs_add_number(pairs, "sform_code", like->sform_code);
}

/* Whether the loss of a field deserves a warning. Lost geometry has a warning of its own. */
static bool would_be_missed(const vw_pair *field, vw_value_kind values)
{
    if (strcmp(field->name, VW_NODATA_KEY) ==
        0) /* NaN, and a value below air's in CT, need no key */
        return values != VW_VALUES_CT && strcmp(field->value, "nan") != 0;
    return *field->value && !fits(field->name, "?form_code") && !fits(field->name, VW_NIFTI_FORMS);
}

static int compare_places(const void *a, const void *b)
{
    const char *first = ((const vw_header_field *)a)->name,
               *second = ((const vw_header_field *)b)->name;
    return (first > second) - (first < second);
}

static int compare_names(const void *a, const void *b)
{
    const int order =
        strcmp(((const vw_header_field *)a)->name, ((const vw_header_field *)b)->name);
    return order ? order : compare_places(a, b);
}

/* Keeps the last of several fields with one name, since some readers refuse repeats. */
static vw_status list_fields(vw_header_fields *fields, vw_value_kind values, vw_error *err)
{
    size_t count = 0;
    for (vw_pair pair = {0}; vw_pairs_next(&fields->pairs, &pair);)
        count++;
    if (count == 0)
        return VW_OK;
    vw_header_field *items = fields->items = calloc(count, sizeof *items);
    if (!items)
        return vw_fail_memory(err);
    count = 0;
    for (vw_pair pair = {0}; vw_pairs_next(&fields->pairs, &pair); count++)
        items[count] =
            (vw_header_field){pair.name, pair.value, .is_lost = would_be_missed(&pair, values)};
    qsort(items, count, sizeof *items, compare_names);
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || strcmp(items[i].name, items[i + 1].name) != 0)
            items[fields->count++] = items[i];
    qsort(items, fields->count, sizeof *items, compare_places);
    return VW_OK;
}

/* The caller's options override what any header states. */
static void override_stated(vw_writing *writing)
{
    const vw_write_options *options = writing->options;
    vw_metadata *stated = &writing->like;
    stated->components = writing->info.components;
    if (options->values)
        stated->values = options->values;
    if (options->alpha)
        stated->alpha = options->alpha;
    if (options->alpha && vw_writing_has_alpha(writing))
        stated->is_color = stated->components == 4;
    vw_metadata_fit_alpha(stated);
}

/* In NIfTI, a diffusion scan is a series of volumes with a .bvec beside it. */
static vw_status restate_diffusion(vw_writing *writing, vw_error *err)
{
    vw_text *fields = &writing->header_fields.pairs;
    vw_image_info *info = &writing->info;
    vw_tensors_restate(writing->format->tensors, fields, info, &writing->tensors);
    if (writing->format->tensors != VW_TENSORS_AS_NIFTI || writing->tensors.components ||
        (info->components > 1 && info->frames > 1) || info->grid.ndim != 3 ||
        !vw_can_have_bvec(writing))
        return VW_OK;
    VW_TRY(vw_keys_to_bvec(fields, info->components * info->frames, &writing->bvec_of_keys, err));
    if (vw_has_bvec(&writing->bvec_of_keys) && info->components > 1)
        vw_writing_ungroup_frames(writing);
    return VW_OK;
}

vw_status vw_header_fields_choose(vw_writing *writing, vw_error *err)
{
    const vw_write_options *options = writing->options;
    const vw_metadata *like = options->like, *source = options->source;
    if ((unsigned)options->change > VW_CHANGE_MEANING)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_change", (int)options->change);
    VW_TRY(vw_check_stated(options->values, options->alpha, err));
    if (like)
        writing->like = (vw_metadata){.qform_code = like->qform_code,
                                      .sform_code = like->sform_code,
                                      .is_color = like->is_color};
    if (like && like->components == writing->info.components)
        writing->like.alpha = like->alpha;
    writing->like.is_anatomical =
        (like && like->is_anatomical) || (source && source->is_anatomical);
    if (source)
        copy_what_holds(writing, source);
    vw_header_fields *fields = &writing->header_fields;
    if (source && !source->has_plain_tensors && writing->format)
        VW_TRY(restate_diffusion(writing, err));
    override_stated(writing);
    if (options->nodata)
        vw_nodata_add(&fields->pairs, *options->nodata, writing->info.type);
    add_space_codes(&fields->pairs, &writing->like);
    const char *forms = like ? vw_pairs_find(&like->header_fields, VW_NIFTI_FORMS) : NULL;
    if (forms && vw_nifti_forms_hold(forms, &writing->info.grid))
        vw_pairs_add(&fields->pairs, VW_NIFTI_FORMS, forms);
    VW_TRY(vw_geo_keys_choose(options, &fields->pairs, err));
    if (fields->pairs.out_of_memory || fields->extensions.out_of_memory)
        return vw_fail_memory(err);
    return list_fields(fields, writing->like.values, err);
}

static const char *name_of_extensions(const vw_text *extensions)
{
    vw_extension first;
    if (!vw_extension_at(extensions, 0, &first))
        return "";
    const bool is_alone = (size_t)first.bytes == extensions->length;
    return is_alone && first.code == VW_FREESURFER_EXTENSION ? "FreeSurfer tags"
                                                             : "NIfTI extensions";
}

void vw_warn_of_lost_fields(const vw_writing *writing)
{
    enum { MOST_NAMED = 3 };
    const vw_header_fields *fields = &writing->header_fields;
    char names[200] = "";
    size_t lost = 0, length = 0;
    for (size_t i = 0; i < fields->count; i++)
        if (fields->items[i].is_lost && lost++ < MOST_NAMED)
            length +=
                (size_t)snprintf(names + length, sizeof names - length, "%s\"%.40s\"",
                                 length ? ", " : "", vw_native_field_name(fields->items[i].name));
    if (lost > MOST_NAMED)
        snprintf(names + length, sizeof names - length, " and %zu more", lost - MOST_NAMED);
    if (lost || fields->extensions.length)
        vw_warn(&writing->listener,
                "a %s file cannot hold the input's %s%s%s; write the input's format to keep %s",
                writing->suffix, names, lost && fields->extensions.length ? ", nor its " : "",
                name_of_extensions(&fields->extensions),
                lost == 1 && !fields->extensions.length ? "it" : "them");
}

void vw_header_fields_release(vw_header_fields *fields)
{
    free(fields->items);
    free(fields->pairs.bytes);
    free(fields->extensions.bytes);
}
