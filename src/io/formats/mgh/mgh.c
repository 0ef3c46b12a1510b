/* FreeSurfer's MGH, which through gzip is MGZ: a header of 284 bytes, the voxels and a trailer. All
 * numbers are big-endian. */
#include "io/formats/mgh/mgh.h"

#include "core/grid.h"
#include "io/formats/mgh/geometry.h"
#include "io/fs/path.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { SIZES = 4, TYPE = 20, HAS_GEOMETRY = 28, GEOMETRY = 30, HEADER_BYTES = 284 }; /* offsets */

static const struct {
    int32_t code;
    vw_type type;
} types[] = {{0, VW_UINT8}, {1, VW_INT32}, {3, VW_FLOAT32}, {4, VW_INT16}, {10, VW_UINT16}};

/* Each component is a frame of its own. */
static const int volume_order[] = {VW_X, VW_Y, VW_Z, VW_COMPONENT, VW_FRAME};

/* The format has no magic number, so the sizes and the type must be plausible too. */
int vw_mgh_intent(const char *head, int64_t count)
{
    enum { LAST_TYPE = 15, LAST_INTENT = 15, UNKNOWN_INTENT = 0xffff };
    if (count < GEOMETRY || head[3] != 1 || (uint32_t)vw_big_int32(head + TYPE) > LAST_TYPE)
        return -1;
    for (int i = 0; i < 4; i++)
        if (vw_big_int32(head + SIZES + i * sizeof(int32_t)) < 1)
            return -1;
    const int intent = (int)vw_load_uint(head + 1, 2, true);
    return intent == UNKNOWN_INTENT ? 0 : intent <= LAST_INTENT && !head[0] ? intent : -1;
}

static bool recognises(const char *head, int64_t count)
{
    return vw_mgh_intent(head, count) >= 0;
}

/* ---- Reading --------------------------------------------------------------------------------- */

static vw_status read_values(const char *header, vw_reading *reading, vw_error *err)
{
    const int32_t code = vw_big_int32(header + TYPE);
    for (int i = 0; i < VW_COUNT(types); i++) {
        if (types[i].code != code)
            continue;
        reading->info.type = types[i].type;
        reading->storage = vw_storage_packed(types[i].type);
        reading->storage.swapped = !VW_BIG_ENDIAN_HOST && types[i].type != VW_UINT8;
        return VW_OK;
    }
    return vw_fail(
        err, VW_EFORMAT,
        "voxwarp does not read MGH's type %" PRId32 "; save it with mri_convert -odt float", code);
}

static void read_geometry(const char *header, vw_reading *reading)
{
    int64_t size[4];
    for (int i = 0; i < 4; i++)
        size[i] = vw_big_int32(header + SIZES + i * sizeof(int32_t));
    const bool is_stated = header[HAS_GEOMETRY] || header[HAS_GEOMETRY + 1];
    const vw_volume_geometry geometry = is_stated ? vw_geometry_of_floats(size, header + GEOMETRY)
                                                  : vw_coronal_geometry(size, (double[]){1, 1, 1});
    reading->info.grid = vw_grid_of_geometry(&geometry);
    reading->info.frames = size[VW_FRAME];
    reading->info.components = 1;
    reading->metadata.is_anatomical = true;
    if (!is_stated)
        vw_warn(&reading->listener, "the header states no geometry; taking coronal voxels of 1 mm "
                                    "about the origin, as FreeSurfer does");
}

/* A compressed file is so decoded twice, since its time step and tags come after the voxels. */
static vw_status read_header(vw_reading *reading, vw_error *err)
{
    vw_stream *stream = reading->stream;
    char header[HEADER_BYTES];
    int64_t bytes;
    reading->format_name = "MGH";
    VW_TRY(vw_stream_read(stream, header, sizeof header, err));
    VW_TRY(read_values(header, reading, err));
    read_geometry(header, reading);
    VW_TRY(vw_reading_bytes(reading, &bytes, err));
    const int64_t start = stream->position;
    VW_TRY(vw_stream_check_room(stream, bytes, err));
    VW_TRY(vw_stream_skip(stream, bytes, err));
    VW_TRY(vw_mgh_read_trailer(reading, vw_mgh_intent(header, sizeof header), err));
    stream->position = start;
    reading->has_trailer = true;
    return VW_OK;
}

/* ---- Writing --------------------------------------------------------------------------------- */

static vw_status choose_type(vw_writing *writing, int32_t *code, vw_error *err)
{
    vw_writing_widen_halves(writing, "MGH");
    const vw_type type = writing->storage.type;
    writing->storage.swapped = !VW_BIG_ENDIAN_HOST && type != VW_UINT8;
    vw_storage_set_order(&writing->storage, volume_order, VW_COUNT(volume_order));
    for (int i = 0; i < VW_COUNT(types); i++) {
        *code = types[i].code;
        if (types[i].type == type)
            return VW_OK;
    }
    return vw_fail(err, VW_EINVAL, "MGH cannot hold %s; make the image %s, or write .nii.gz",
                   vw_type_name(type), type == VW_FLOAT64 ? "float32" : "int32");
}

static vw_status list_sizes(const vw_writing *writing, int64_t sizes[4], vw_error *err)
{
    const vw_image_info *info = &writing->info;
    if (info->components > 1 && info->frames > 1)
        return vw_fail(err, VW_EINVAL, "MGH cannot hold both components and frames; write .nii.gz");
    if (info->components > 1)
        vw_warn(&writing->listener, "MGH has no components, so they are written as frames");
    for (int i = 0; i < 4; i++) {
        sizes[i] = i < 3 ? info->grid.size[i] : info->components * info->frames;
        if (sizes[i] > INT32_MAX)
            return vw_fail(err, VW_EINVAL, "an axis is too long for MGH; write .nrrd");
    }
    return VW_OK;
}

/* Returns the longest side of the volume. */
static double append_geometry(vw_text *header, const vw_grid *grid)
{
    const vw_grid in_mm = vw_grid_in_unit(grid, 1);
    const vw_volume_geometry geometry = vw_geometry_of_grid(&in_mm);
    const double *const triples[] = {geometry.voxel_size, geometry.axis[0], geometry.axis[1],
                                     geometry.axis[2], geometry.centre};
    vw_append_big(header, true, GEOMETRY - HAS_GEOMETRY);
    for (int i = 0; i < 3 * VW_COUNT(triples); i++)
        vw_append_big_float(header, triples[i / 3][i % 3]);
    double longest = 0;
    for (int a = 0; a < 3; a++)
        longest = fmax(longest, geometry.voxel_size[a] * (double)geometry.size[a]);
    return longest;
}

/* In NIfTI, FreeSurfer's warp holds displacements in RAS, which have been read into LPS. Its tags
 * still say RAS. */
static void restore_ras_of_warp(vw_writing *writing, int intent)
{
    vw_header_field *code = vw_find_field(&writing->header_fields, "intent_code");
    if (intent != VW_FREESURFER_WARP || !code || strcmp(code->value, "1006") != 0 ||
        writing->info.components != 3 || writing->info.type != VW_FLOAT32)
        return;
    writing->storage.ras_vectors = true;
    code->is_lost = false;
}

/* Only FreeSurfer's own intent is passed on, since nibabel refuses a file that has any. */
static vw_status make_header(vw_writing *writing, vw_error *err)
{
    vw_text *header = &writing->header;
    int32_t type;
    int64_t sizes[4];
    vw_tags tags;
    VW_TRY(vw_writing_check_range(writing, err));
    VW_TRY(choose_type(writing, &type, err));
    VW_TRY(list_sizes(writing, sizes, err));
    vw_find_tags(&writing->header_fields.extensions, &tags);
    restore_ras_of_warp(writing, tags.intent);
    vw_append_big(header, (uint64_t)tags.intent << 8 | 1, 4);
    for (int i = 0; i < 4; i++)
        vw_append_big(header, (uint64_t)sizes[i], 4);
    vw_append_big(header, (uint64_t)type, 4);
    vw_append_big(header, 1, 4); /* the degrees of freedom */
    const double field_of_view = append_geometry(header, &writing->info.grid);
    while (header->length < HEADER_BYTES && !header->out_of_memory)
        vw_append_big(header, 0, 1);
    vw_mgh_make_trailer(writing, field_of_view);
    writing->compress_header = vw_path_ends_with(writing->suffix, "gz");
    writing->compression = writing->compress_header ? VW_GZIP : VW_UNCOMPRESSED;
    return VW_OK;
}

const vw_format vw_format_mgh = {.name = "MGH",
                                 .suffixes = {".mgz"},
                                 .other_suffixes = {".mgh", ".mgh.gz"},
                                 .recognises = recognises,
                                 .read_header = read_header,
                                 .make_header = make_header};
