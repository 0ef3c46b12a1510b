/* Transforms that are stored as images: displacement fields, and npy arrays of matrices. */
#include "io/formats/nifti/nifti.h"
#include "io/transforms/field_file.h"
#include "io/transforms/registry.h"
#include "io/transforms/text_matrix.h"

#include <inttypes.h>
#include <string.h>

/* ---- Other programs' fields ------------------------------------------------------------------ */

/* Fails unless a NIfTI image is laid out and marked as ITK's fields are, or is no field at all. */
static vw_status check_intent(const vw_image_info *info, int intent_code, vw_error *err)
{
    if (info->components == 1 && info->frames == 3)
        return vw_fail(err, VW_EFORMAT,
                       "a field of three volumes does not say whose it is; put a prefix before its "
                       "name: %s",
                       vw_list_prefixes(true).text);
    if (info->components > 1 && intent_code != VW_VECTOR_INTENT &&
        intent_code != VW_RAS_DISPLACEMENT_INTENT)
        return vw_fail(
            err, VW_EFORMAT,
            "the intent code is %d, so what the vectors mean is unknown; for "
            "displacements set it to 1007 (LPS, as ITK and ANTs write) or 1006 (RAS), or "
            "put a prefix before the name: %s",
            intent_code, vw_list_prefixes(true).text);
    return VW_OK;
}

/* NRRD and MetaImage keep NIfTI's intent as a key, by which a converted field still tells that it
 * is not ITK's. */
static vw_status check_intent_name(const vw_metadata *metadata, vw_error *err)
{
    const char *name = vw_metadata_key(metadata, "intent_name");
    if (!name || !(vw_starts_with(name, "nreg_") || strcmp(name, VW_SPM_MAPPING) == 0))
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "the intent name %.16s marks a field of NiftyReg or SPM; give it as NIfTI",
                   name);
}

/* ---- Displacement fields --------------------------------------------------------------------- */

/* Unless a layout is given, an array's last axis holds the vectors. */
static vw_status open_field(const char *path, vw_read_options options, vw_reader **reader,
                            vw_error *err)
{
    if (options.layout)
        return vw_reader_open(path, &options, reader, err);
    static const char *const layouts[] = {"zyxc", "yxc", NULL};
    vw_status status = VW_EINVAL; /* the npy format refuses a layout of the wrong length so */
    for (int i = 0; i < VW_COUNT(layouts) && status == VW_EINVAL; i++) {
        options.layout = layouts[i];
        status = vw_reader_open(path, &options, reader, err);
    }
    return status;
}

static vw_status describe_field(const vw_reader *reader, vw_image_info *info, vw_error *err)
{
    *info = *vw_reader_info(reader);
    const char *format = vw_reader_format(reader);
    VW_TRY(check_intent_name(vw_reader_metadata(reader), err));
    if (strstr(format, "NIfTI")) {
        const int intent_code = vw_metadata_code(vw_reader_metadata(reader), "intent_code");
        VW_TRY(check_intent(info, intent_code, err));
        info->grid = vw_grid_of_nifti_field(info);
    }
    const int ndim = info->grid.ndim;
    if (strcmp(format, "npy") == 0 && ndim == 2 && info->components > 2 &&
        info->components == info->grid.size[VW_X])
        return vw_fail(err, VW_EFORMAT,
                       "this seems to be a list of matrices; to give each frame its own, use "
                       "`frame_transforms`");
    if (info->components != ndim || info->frames != 1 || ndim == 1)
        return vw_fail(err, VW_EFORMAT,
                       "this is an image, but no displacement field: that has a component for each "
                       "of its 2 or 3 axes, and one frame (here: axes %d, components %" PRId64
                       ", frames %" PRId64 ")",
                       ndim, info->components, info->frames);
    if (info->type == VW_UINT8 || info->type == VW_UINT16)
        return vw_fail(err, VW_EFORMAT,
                       "this is an image of %s, such as colours, and no displacement field",
                       vw_type_name(info->type));
    return VW_OK;
}

/* 3D Slicer marks a field that moves the content, and so leads from the input to the output. */
static vw_status check_direction(const vw_reader *reader, bool *is_modeling, vw_error *err)
{
    const char *type = vw_metadata_key(vw_reader_metadata(reader), "displacement field type");
    *is_modeling = type && vw_name_is(type, "modeling");
    if (!type || *is_modeling || vw_name_is(type, "resampling"))
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "the displacement field type is \"%.40s\", and neither resampling nor modeling",
                   type);
}

static vw_status read_field(vw_transform_reading *reading, vw_error *err)
{
    vw_reader *reader;
    vw_field_file *field;
    VW_TRY(open_field(reading->path, *reading->options, &reader, err));
    VW_TRY(vw_field_file_of_reader(reader, reading->options, &field, err));
    vw_image_info info;
    bool is_modeling;
    vw_status status = describe_field(reader, &info, err);
    if (status == VW_OK)
        status = check_direction(reader, &is_modeling, err);
    if (status == VW_OK)
        status = vw_transform_create(info.grid.ndim, &reading->transform, err);
    if (vw_name_file("", reading->path, status, err) != VW_OK) {
        vw_field_file_close(field);
        return status;
    }
    *vw_field_file_grid(field) = info.grid;
    if (!is_modeling)
        return vw_field_file_append(field, NULL, (vw_field_options){0}, reading->transform, err);
    /* Slicer's fields carry on beyond their faces, so the inverse holds up to those. */
    const vw_field_options options = {.outside = VW_FIELD_NEAREST};
    VW_TRY(vw_field_file_append(field, NULL, options, reading->transform, err));
    return vw_name_file("", reading->path, vw_invert_file_transform(&reading->transform, err), err);
}

/* ---- A matrix for each frame ----------------------------------------------------------------- */

static vw_status take_matrix(const vw_image *array, int64_t frame, vw_transform_reading *reading,
                             vw_error *err)
{
    const int ndim = reading->ndim, side = ndim + 1;
    const vw_storage as_stored = {.type = array->info.type, .slope = 1};
    const char *stored = (const char *)array->buffer.data + frame * array->buffer.stride[VW_Z];
    double matrix[4 * 4];
    vw_values_scale((char *)matrix, VW_FLOAT64, stored, &as_stored, side * side);
    vw_affine map;
    VW_TRY(vw_affine_of_homogeneous(ndim, matrix, &map, err));
    return vw_frame_set(reading, frame, &map, err);
}

static vw_status take_array(const vw_image *array, vw_transform_reading *reading, vw_error *err)
{
    const int64_t *size = array->info.grid.size;
    VW_TRY(vw_frames_alloc(reading, (int)size[VW_X] - 1, size[VW_Z], err));
    for (int64_t i = 0; i < reading->frames; i++)
        if (take_matrix(array, i, reading, err) != VW_OK)
            return vw_fail(err, VW_EFORMAT, "matrix %" PRId64 ": %s", i, err ? err->message : "");
    return VW_OK;
}

static bool holds_matrices(const vw_reader *reader)
{
    const vw_image_info *info = vw_reader_info(reader);
    const int64_t side = info->grid.size[VW_X];
    return strcmp(vw_reader_format(reader), "npy") == 0 && info->type != VW_FLOAT16 &&
           info->grid.ndim == 3 && (side == 3 || side == 4) && info->grid.size[VW_Y] == side;
}

static vw_status read_array(vw_transform_reading *reading, vw_error *err)
{
    const char *path = reading->path;
    vw_reader *reader;
    vw_status status = vw_reader_open(path, NULL, &reader, err);
    /* VW_EINVAL is how an array of more than three axes is refused. */
    const bool misfits = status == VW_OK ? !holds_matrices(reader) : status == VW_EINVAL;
    vw_reader_close(reader);
    if (misfits)
        return vw_name_file(
            "", path,
            vw_fail(err, VW_EFORMAT,
                    "the frames' transforms must be an ITK list, or an npy array of "
                    "n x 4 x 4 (in 2D, n x 3 x 3) in float32 or float64"),
            err);
    VW_TRY(status);
    vw_image array;
    VW_TRY(vw_read(path, NULL, &array, err));
    status = vw_name_file("", path, take_array(&array, reading, err), err);
    vw_image_free(&array);
    return status;
}

/* ---- The format ------------------------------------------------------------------------------ */

static vw_status read_image(vw_transform_reading *reading, vw_error *err)
{
    return reading->per_frame ? read_array(reading, err) : read_field(reading, err);
}

/* The registry gives it every image that no other format takes. */
const vw_transform_format vw_transform_format_image = {.name = "an image of displacements",
                                                       .is_image = true,
                                                       .holds_frames = true,
                                                       .names_path = true,
                                                       .read = read_image};
