/* MRtrix's linear transforms, and the full warps of mrregister. Its deformation fields bear no mark
 * that tells them from its displacements, and so take the prefix positions:. */
#include "io/fs/path.h"
#include "io/transforms/ras.h"
#include "io/transforms/text_matrix.h"

#include <stdlib.h>

#ifdef VW_JANSSON_VERSION
#include <jansson.h>
#endif

/* ---- Linear transforms ----------------------------------------------------------------------- */

static bool recognises_linear(const char *head, int64_t count)
{
    return vw_has_comment(head, count, "command_history:");
}

const vw_transform_format vw_transform_format_mrtrix_linear = {.name = "a matrix of MRtrix",
                                                               .prefixes = {{"ras", NULL}},
                                                               .is_text = true,
                                                               .takes_images = true,
                                                               .recognises = recognises_linear,
                                                               .read = vw_read_ras_matrix};

/* ---- The JSON file beside a full warp -------------------------------------------------------- */

/* Each leads from the space midway between the two images. */
typedef struct halves {
    vw_affine moving_from_midway, reference_from_midway;
} halves;

#ifdef VW_JANSSON_VERSION

/* MRtrix writes a row as a string of numbers or, if it can parse that itself, as a list. */
static bool read_row(const json_t *row, double numbers[4])
{
    if (json_is_string(row))
        return vw_parse_numbers(json_string_value(row), 4, numbers);
    return json_unpack((json_t *)row, "[FFFF!]", numbers, numbers + 1, numbers + 2, numbers + 3) ==
           0;
}

static vw_status read_half(const json_t *document, const char *key, vw_affine *half, vw_error *err)
{
    const json_t *list = json_object_get(document, key);
    double rows[3 * 4];
    for (size_t r = 0; r < 3; r++)
        if (json_array_size(list) != 3 || !read_row(json_array_get(list, r), rows + 4 * r))
            return vw_fail(err, VW_EFORMAT, "\"%s\" must be 3 rows of 4 numbers", key);
    const vw_affine in_ras = vw_affine_of_rows(3, rows);
    *half = vw_affine_of_ras(&in_ras);
    return vw_check_rows(3, rows, err);
}

static vw_status parse_halves(const vw_text *json, halves *both, vw_error *err)
{
    json_error_t error = {0};
    json_t *document = json_loadb(json->length ? json->bytes : "", json->length, 0, &error);
    if (!document && (!*error.text || json_error_code(&error) == json_error_out_of_memory))
        return vw_fail_memory(err);
    if (!document)
        return vw_fail(err, VW_EFORMAT, "line %d: the JSON is damaged: %s", error.line, error.text);
    vw_status status = read_half(document, "linear1", &both->moving_from_midway, err);
    if (status == VW_OK)
        status = read_half(document, "linear2", &both->reference_from_midway, err);
    json_decref(document);
    return status;
}

#else

#define parse_halves(json, both, err)                                                       \
    ((void)(both), vw_fail(err, VW_EFORMAT,                                                 \
                           "voxwarp was built without jansson, which this needs; make one " \
                           "field of the warp with warpconvert"))

#endif

static vw_status read_json(const char *path, halves *both, vw_error *err)
{
    enum { MOST_BYTES = 1 << 20 };
    vw_stream *stream = NULL;
    vw_text json = {0};
    const char *head;
    int64_t count, left = MOST_BYTES + 1;
    vw_status status = vw_stream_open(path, &stream, err);
    if (status == VW_OK)
        status = vw_stream_to_text(&stream, &head, &count, err);
    if (status == VW_OK)
        status = vw_stream_append_to(stream, &left, &json, err);
    if (status == VW_OK)
        status = json.out_of_memory ? vw_fail_memory(err)
                 : left == 0        ? vw_fail(err, VW_EFORMAT, "this is longer than 1 MiB")
                                    : parse_halves(&json, both, err);
    free(json.bytes);
    vw_stream_close(stream);
    return status;
}

static vw_status read_halves(const char *warp_path, halves *both, vw_error *err)
{
    const char *suffix = vw_path_ends_with(warp_path, ".nii.gz") ? ".nii.gz"
                         : vw_path_ends_with(warp_path, ".nii")  ? ".nii"
                                                                 : "";
    char *path = vw_path_with_suffix(warp_path, suffix, ".json");
    if (!path)
        return vw_fail_memory(err);
    const vw_status status =
        vw_name_file("its matrices in ", vw_path_name(path), read_json(path, both, err), err);
    free(path);
    return status;
}

/* ---- Full warps ------------------------------------------------------------------------------ */

/* The four fields of positions along the fifth axis. Each lies in the midway space, and leads to
 * where a matrix takes over, or back from there. */
enum { TO_MOVING, FROM_MOVING, TO_REFERENCE, FROM_REFERENCE, FIELDS };

static bool recognises_full_warp(const vw_nifti_header *header)
{
    return vw_starts_with(header->descrip, "mrtrix") && header->dim[0] == 5 &&
           header->dim[4] == 3 && header->dim[5] == FIELDS;
}

static vw_status append_first_half(const vw_transform_reading *reading, halves *both,
                                   vw_transform *transform, vw_error *err)
{
    vw_affine midway_from_reference;
    vw_status status = read_halves(reading->path, both, err);
    if (status == VW_OK)
        status = vw_invert_stated(&both->reference_from_midway, &midway_from_reference, err);
    VW_TRY(vw_name_file("", reading->path, status, err));
    VW_TRY(vw_append_stated(reading, &midway_from_reference, transform, err));
    vw_field_file *field;
    VW_TRY(vw_open_by_sform(reading, &field, err));
    vw_field_file_pick(field, FROM_REFERENCE);
    return vw_append_ras_positions(reading, field, transform, err);
}

static vw_status append_full_warp(const vw_transform_reading *reading, vw_field_file *field,
                                  vw_transform *transform, vw_error *err)
{
    halves both;
    const vw_status status = append_first_half(reading, &both, transform, err);
    if (status != VW_OK) {
        vw_field_file_close(field);
        return status;
    }
    vw_field_file_pick(field, TO_MOVING);
    VW_TRY(vw_append_ras_positions(reading, field, transform, err));
    return vw_append_stated(reading, &both.moving_from_midway, transform, err);
}

static vw_status read_full_warp(vw_transform_reading *reading, vw_error *err)
{
    return vw_read_in_program_space(reading, NULL, append_full_warp, err);
}

const vw_transform_format vw_transform_format_mrtrix_full_warp = {.name = "a full warp of MRtrix",
                                                                  .is_image = true,
                                                                  .takes_images = true,
                                                                  .names_path = true,
                                                                  .recognises_nifti =
                                                                      recognises_full_warp,
                                                                  .read = read_full_warp};
