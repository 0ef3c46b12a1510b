/* NIfTI-1 and NIfTI-2 (.nii, .nii.gz, .hdr with .img), and reading Analyze 7.5. */
#include "io/formats/nifti/nifti.h"
#include "io/formats/data_files.h"
#include "io/fs/path.h"
#include "io/metadata/value_fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct datatype {
    int code;
    vw_type type;
    int colours; /* how many values lie together in a voxel */
} datatype;

static const datatype datatypes[] = {
    {2, VW_UINT8, 1},    {256, VW_INT8, 1},   {512, VW_UINT16, 1},  {4, VW_INT16, 1},
    {768, VW_UINT32, 1}, {8, VW_INT32, 1},    {1280, VW_UINT64, 1}, {1024, VW_INT64, 1},
    {16, VW_FLOAT32, 1}, {64, VW_FLOAT64, 1}, {128, VW_UINT8, 3},   {2304, VW_UINT8, 4},
};

/* Each component of a vector is a volume of its own. */
static const int vector_order[] = {VW_X, VW_Y, VW_Z, VW_FRAME, VW_COMPONENT};

/* The suffixes of a pair of files, indexed by whether it is gzipped. */
static const char *const header_suffixes[] = {".hdr", ".hdr.gz"};
static const char *const data_suffixes[] = {".img", ".img.gz"};

static bool recognises(const char *head, int64_t count)
{
    return vw_nifti_version(head, count) != 0;
}

/* The path of a pair's other file. It is gzipped like this one, unless only the other variant
 * exists. `path` has one of the `suffixes`. Returns NULL without memory. */
static char *partner_of(const char *path, const char *const *suffixes, const char *const *partners)
{
    const bool gzipped = vw_path_ends_with(path, suffixes[true]);
    char *alike = vw_path_as_found(vw_path_with_suffix(path, suffixes[gzipped], partners[gzipped]));
    char *other = vw_path_with_suffix(path, suffixes[gzipped], partners[!gzipped]);
    if (alike && access(alike, F_OK) != 0)
        other = vw_path_as_found(other);
    const bool take_other =
        !other || (alike && access(alike, F_OK) != 0 && access(other, F_OK) == 0);
    free(take_other ? alike : other);
    return take_other ? other : alike;
}

vw_status vw_nifti_header_of_data(const char *path, char **header_path, vw_error *err)
{
    *header_path = NULL;
    if (!vw_path_ends_with(path, ".img") && !vw_path_ends_with(path, ".img.gz"))
        return VW_OK;
    char *partner = partner_of(path, data_suffixes, header_suffixes);
    if (!partner)
        return vw_fail_memory(err);
    if (access(path, F_OK) == 0 && access(partner, F_OK) == 0)
        *header_path = partner;
    else
        free(partner);
    return VW_OK;
}

/* Sets the sizes of absent axes to 1. */
static vw_status check_sizes(vw_nifti_header *header, vw_error *err)
{
    if (!(header->vox_offset >= 0 && header->vox_offset < 0x1p62))
        return vw_fail(err, VW_EFORMAT, "the header is damaged: vox_offset is %g",
                       header->vox_offset);
    int64_t *dim = header->dim;
    if (dim[0] < 1 || dim[0] > 7)
        return vw_fail(err, VW_EFORMAT,
                       "the header is damaged: dim[0] is %" PRId64 "; it must be 1 to 7", dim[0]);
    for (int i = 1; i <= 7; i++) {
        if (i > dim[0] || (i > 3 && dim[i] == 0))
            dim[i] = 1;
        if (dim[i] < 1)
            return vw_fail(err, VW_EFORMAT,
                           "the header is damaged: dim[%d] is %" PRId64 "; it must be positive", i,
                           dim[i]);
    }
    if (dim[6] > 1 || dim[7] > 1)
        return vw_fail(err, VW_EFORMAT,
                       "voxwarp does not read a sixth or seventh axis (as in CIFTI); split the "
                       "image along it");
    return VW_OK;
}

static void read_scaling(const vw_nifti_header *header, vw_reading *reading)
{
    vw_storage *storage = &reading->storage;
    const bool has_slope = isfinite(header->scl_slope) && header->scl_slope != 0;
    const bool is_float = storage->type == VW_FLOAT32 || storage->type == VW_FLOAT64;
    storage->slope = has_slope ? header->scl_slope : 1;
    storage->intercept = has_slope && isfinite(header->scl_inter) ? header->scl_inter : 0;
    storage->ras_vectors = header->intent_code == VW_RAS_DISPLACEMENT_INTENT &&
                           (header->dim[5] == 2 || header->dim[5] == 3);
    storage->scaled =
        storage->slope != 1 || storage->intercept != 0 || (storage->ras_vectors && !is_float);
    if (storage->scaled && !is_float)
        reading->info.type = VW_FLOAT32;
}

/* Whether the intent rules out labels. Any image of several components is written as vectors, so
 * vectors of integers may still be layers of labels. */
static bool states_amounts(int64_t intent, vw_type type)
{
    enum { FIRST_STATISTIC = 2, LAST_STATISTIC = 24 };
    return (intent >= FIRST_STATISTIC && intent <= LAST_STATISTIC) ||
           intent == VW_RAS_DISPLACEMENT_INTENT ||
           (intent == VW_VECTOR_INTENT && (type == VW_FLOAT32 || type == VW_FLOAT64));
}

static vw_status read_values(const vw_nifti_header *header, vw_reading *reading, vw_error *err)
{
    const datatype *found = datatypes;
    while (found < datatypes + VW_COUNT(datatypes) && found->code != header->datatype)
        found++;
    if (found == datatypes + VW_COUNT(datatypes)) {
        const int64_t code = header->datatype;
        return vw_fail(err, VW_EFORMAT,
                       "voxwarp does not read NIfTI's datatype %" PRId64
                       "%s; save integers or real floats",
                       code, code == 32 || code == 1792 || code == 2048 ? " (complex)" : "");
    }
    if (found->colours > 1 && header->dim[5] > 1)
        return vw_fail(err, VW_EFORMAT, "voxwarp does not read vectors of colours; split them");
    reading->info.type = found->type;
    reading->info.frames = header->dim[4];
    reading->info.components = header->dim[5] * found->colours;
    reading->metadata.is_color = found->colours > 1;
    reading->storage = vw_storage_packed(found->type);
    reading->storage.swapped = header->swapped;
    if (found->colours == 1) {
        vw_storage_set_order(&reading->storage, vector_order, VW_COUNT(vector_order));
        read_scaling(header, reading);
    }
    if (states_amounts(header->intent_code, reading->info.type))
        reading->metadata.values = VW_VALUES_PLAIN;
    return VW_OK;
}

static vw_status check_named_as_pair(const vw_nifti_header *header, const char *path, vw_error *err)
{
    if (!header->detached || vw_path_ends_with(path, ".hdr") || vw_path_ends_with(path, ".hdr.gz"))
        return VW_OK;
    return vw_fail(err, VW_EFORMAT, "this is %s; name it .hdr, beside its .img",
                   header->is_analyze ? "a damaged NIfTI file, or the header of an Analyze pair"
                                      : "the header of a NIfTI pair");
}

static vw_status open_data(const vw_nifti_header *header, vw_reading *reading, vw_error *err)
{
    const int64_t offset = (int64_t)header->vox_offset;
    if (!header->detached) {
        const int64_t start = vw_max(offset, vw_nifti_header_bytes(header->version));
        return vw_stream_skip(reading->stream, start - reading->stream->position, err);
    }
    VW_TRY(vw_stream_verify(reading->stream, err));
    return vw_data_detached(reading, partner_of(reading->path, header_suffixes, data_suffixes),
                            &(vw_data_layout){.byte_skip = offset}, err);
}

static vw_status read_header(vw_reading *reading, vw_error *err)
{
    vw_nifti_header header;
    VW_TRY(vw_nifti_header_read(reading->stream, &header, err));
    reading->format_name = header.is_analyze     ? "Analyze"
                           : header.version == 1 ? "NIfTI-1"
                                                 : "NIfTI-2";
    VW_TRY(check_named_as_pair(&header, reading->path, err));
    VW_TRY(check_sizes(&header, err));
    VW_TRY(read_values(&header, reading, err));
    VW_TRY(vw_nifti_read_geometry(&header, reading, err));
    VW_TRY(vw_nifti_read_fields(&header, reading, err));
    VW_TRY(open_data(&header, reading, err));
    if (header.is_analyze)
        vw_warn(&reading->listener,
                "programs differ on where an Analyze image lies; taking its axes as LPS and its "
                "origin as 0, as ITK does, so check left and right, and front and back");
    return VW_OK;
}

/* With the intent of vectors it would pass for ITK's field, which differs on oblique grids. */
static bool is_warp_of_afni(const vw_writing *writing)
{
    const vw_metadata *source = writing->options->source;
    const vw_text *extensions = &writing->header_fields.extensions;
    return source && vw_metadata_code(source, "intent_code") == 0 &&
           vw_has_afni_warp_labels(extensions->bytes, extensions->length);
}

static void set_values(vw_nifti_header *header, vw_writing *writing)
{
    const vw_image_info *info = &writing->info;
    const bool is_color = writing->like.is_color && info->type == VW_UINT8 &&
                          (info->components == 3 || vw_writing_is_rgba(writing));
    if (!is_color || info->components == 3)
        vw_writing_drop_alpha(writing, "NIfTI");
    const int64_t colours = is_color ? info->components : 1, vector = info->components / colours;
    for (int i = 0; i < VW_COUNT(datatypes); i++)
        if (datatypes[i].type == writing->storage.type && datatypes[i].colours == colours)
            header->datatype = datatypes[i].code;
    header->bitpix = 8 * colours * (int64_t)vw_type_size(writing->storage.type);
    header->scl_slope = 1;
    if (vector > 1) {
        header->intent_code = is_warp_of_afni(writing) ? 0 : VW_VECTOR_INTENT;
        vw_storage_set_order(&writing->storage, vector_order, VW_COUNT(vector_order));
    }
    const int64_t *size = info->grid.size;
    const int64_t count = vector > 1 ? 5 : info->frames > 1 ? 4 : info->grid.ndim;
    const int64_t dim[8] = {count, size[0], size[1], size[2], info->frames, vector, 1, 1};
    memcpy(header->dim, dim, sizeof dim);
    for (int i = 1; i <= 7; i++)
        if (dim[i] > INT16_MAX)
            header->version = 2;
}

static vw_status make_header(vw_writing *writing, vw_error *err)
{
    const bool gzipped = vw_path_ends_with(writing->suffix, ".gz");
    vw_nifti_header header = {.version = 1,
                              .detached = strncmp(writing->suffix, ".nii", 4) != 0,
                              .pixdim = {1, 1, 1, 1, 1, 1, 1, 1}};
    VW_TRY(vw_writing_check_range(writing, err));
    vw_writing_widen_halves(writing, "NIfTI");
    set_values(&header, writing);
    if (header.version == 2)
        vw_warn(&writing->listener, "an axis longer than 32767 needs NIfTI-2, which ITK 5 does "
                                    "not read; write .nrrd or .mha for programs built on it");
    VW_TRY(vw_nifti_set_geometry(&header, writing, err));
    vw_nifti_print_header(&header, writing);
    writing->compression = gzipped ? VW_GZIP : VW_UNCOMPRESSED;
    writing->compress_header = gzipped;
    if (header.detached) {
        writing->header_suffix = header_suffixes[gzipped];
        writing->data_suffix = data_suffixes[gzipped];
    }
    return VW_OK;
}

const vw_format vw_format_nifti = {.name = "NIfTI",
                                   .suffixes = {".nii.gz", ".nii", ".hdr"},
                                   .other_suffixes = {".hdr.gz", ".img", ".img.gz"},
                                   .tensors = VW_TENSORS_AS_NIFTI,
                                   .recognises = recognises,
                                   .read_header = read_header,
                                   .make_header = make_header,
                                   .native_field_name = vw_nifti_field_name};
