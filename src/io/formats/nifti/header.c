#include "io/formats/nifti/nifti.h"

#include "io/storage.h"

#include <string.h>

enum { EXTENSION_FLAG_BYTES = 4 };
enum { MILLISECONDS = 16, MICROSECONDS = 24 };

static const struct {
    int32_t size;
    size_t magic_offset, magic_bytes;
    char magic[2][9]; /* for attached and for detached data */
} versions[] = {
    {348, 344, 4, {"n+1", "ni1"}},
    {VW_NIFTI_LARGEST_HEADER, 4, 8, {"n+2\0\r\n\032\n", "ni2\0\r\n\032\n"}},
};

typedef struct field {
    size_t member;
    int count;
    bool is_integer; /* the member is int64_t, and not double */
    vw_nifti_place in_version[2];
} field;

#define INTEGERS(name, count) offsetof(vw_nifti_header, name), count, true
#define REALS(name, count) offsetof(vw_nifti_header, name), count, false

static const field fields[] = {
    {INTEGERS(dim, 8), {{40, VW_INT16}, {16, VW_INT64}}},
    {INTEGERS(intent_code, 1), {{68, VW_INT16}, {504, VW_INT32}}},
    {INTEGERS(datatype, 1), {{70, VW_INT16}, {12, VW_INT16}}},
    {INTEGERS(bitpix, 1), {{72, VW_INT16}, {14, VW_INT16}}},
    {REALS(pixdim, 8), {{76, VW_FLOAT32}, {104, VW_FLOAT64}}},
    {REALS(vox_offset, 1), {{108, VW_FLOAT32}, {168, VW_INT64}}},
    {REALS(scl_slope, 1), {{112, VW_FLOAT32}, {176, VW_FLOAT64}}},
    {REALS(scl_inter, 1), {{116, VW_FLOAT32}, {184, VW_FLOAT64}}},
    {INTEGERS(xyzt_units, 1), {{123, VW_UINT8}, {500, VW_INT32}}},
    {REALS(toffset, 1), {{136, VW_FLOAT32}, {216, VW_FLOAT64}}},
    {INTEGERS(qform_code, 1), {{252, VW_INT16}, {344, VW_INT32}}},
    {INTEGERS(sform_code, 1), {{254, VW_INT16}, {348, VW_INT32}}},
    {REALS(quatern, 3), {{256, VW_FLOAT32}, {352, VW_FLOAT64}}},
    {REALS(qoffset, 3), {{268, VW_FLOAT32}, {376, VW_FLOAT64}}},
    {REALS(srow, 12), {{280, VW_FLOAT32}, {400, VW_FLOAT64}}},
};

int vw_nifti_version(const char *head, int64_t count)
{
    uint32_t size = 0;
    if (count >= (int64_t)sizeof size)
        memcpy(&size, head, sizeof size);
    for (int v = 0; v < VW_COUNT(versions); v++)
        if (size == (uint32_t)versions[v].size ||
            __builtin_bswap32(size) == (uint32_t)versions[v].size)
            return v + 1;
    return 0;
}

int64_t vw_nifti_header_bytes(int version)
{
    return versions[version - 1].size + EXTENSION_FLAG_BYTES;
}

bool vw_nifti_unit_is_time(const vw_nifti_header *header)
{
    return (header->xyzt_units & VW_NIFTI_TIME_BITS) <= MICROSECONDS;
}

double vw_nifti_seconds(const vw_nifti_header *header)
{
    const int64_t unit = header->xyzt_units & VW_NIFTI_TIME_BITS;
    return unit == MILLISECONDS ? 1e-3 : unit == MICROSECONDS ? 1e-6 : 1;
}

double vw_nifti_number(const vw_nifti_header *header, const vw_nifti_place *place, int index)
{
    const size_t size = vw_type_size(place->type);
    char stored[sizeof(double)];
    double number;
    memcpy(stored, header->bytes + place->offset + index * size, size);
    if (header->swapped)
        vw_values_swap(stored, size, 1);
    vw_values_scale((char *)&number, VW_FLOAT64, stored,
                    &(vw_storage){.type = place->type, .slope = 1}, 1);
    return number;
}

static void decode_field(const field *entry, vw_nifti_header *header)
{
    char *member = (char *)header + entry->member;
    for (int i = 0; i < entry->count; i++) {
        const double number = vw_nifti_number(header, &entry->in_version[header->version - 1], i);
        if (entry->is_integer) /* a size that a double would round is refused later */
            ((int64_t *)member)[i] = number < 0x1p63 ? (int64_t)number : INT64_MAX;
        else
            ((double *)member)[i] = number;
    }
}

static void decode_intent(vw_nifti_header *header)
{
    static const field parameters = {REALS(intent_p, 3), {{56, VW_FLOAT32}, {80, VW_FLOAT64}}};
    decode_field(&parameters, header);
    memcpy(header->intent_name, header->bytes + (header->version == 1 ? 328 : 508),
           sizeof header->intent_name - 1);
    memcpy(header->descrip, header->bytes + (header->version == 1 ? 148 : 240),
           sizeof header->descrip - 1);
}

/* Analyze uses the bytes of NIfTI's newer fields for other things. The scale is kept, since SPM
 * stores one in the same place. */
static void forget_later_fields(vw_nifti_header *header)
{
    enum { UNIT_OFFSET = 56 };
    const char *unit = header->bytes + UNIT_OFFSET;
    header->intent_code = header->qform_code = header->sform_code = 0;
    header->toffset = 0;
    header->xyzt_units = vw_starts_with(unit, "mm")   ? VW_NIFTI_MILLIMETRES
                         : vw_starts_with(unit, "um") ? VW_NIFTI_MICRONS
                                                      : 0;
}

vw_status vw_nifti_header_read(vw_stream *stream, vw_nifti_header *header, vw_error *err)
{
    *header = (vw_nifti_header){0};
    char *bytes = header->bytes;
    int32_t size;
    VW_TRY(vw_stream_read(stream, bytes, sizeof size, err));
    memcpy(&size, bytes, sizeof size);
    const int v = vw_nifti_version(bytes, sizeof size) == 2;
    VW_TRY(vw_stream_read(stream, bytes + sizeof size, versions[v].size - sizeof size, err));

    const char *magic = bytes + versions[v].magic_offset;
    header->version = v + 1;
    header->swapped = size != versions[v].size;
    header->detached = memcmp(magic, versions[v].magic[false], 4) != 0;
    header->is_analyze = header->detached && memcmp(magic, versions[v].magic[true], 4) != 0;
    if (header->is_analyze && header->version == 2)
        return vw_fail(err, VW_EFORMAT,
                       "the NIfTI-2 header is damaged: it lacks its signature; copy or download "
                       "the file again");
    for (int i = 0; i < VW_COUNT(fields); i++)
        decode_field(&fields[i], header);
    if (header->is_analyze)
        forget_later_fields(header);
    else
        decode_intent(header);
    return VW_OK;
}

void vw_nifti_set_number(vw_nifti_header *header, const vw_nifti_place *place, int index,
                         double number)
{
    char *stored = header->bytes + place->offset + index * vw_type_size(place->type);
    switch (place->type) {
    case VW_UINT8: memcpy(stored, &(uint8_t){(uint8_t)number}, 1); break;
    case VW_INT16: memcpy(stored, &(int16_t){(int16_t)number}, 2); break;
    case VW_INT32: memcpy(stored, &(int32_t){(int32_t)number}, 4); break;
    case VW_INT64: memcpy(stored, &(int64_t){(int64_t)number}, 8); break;
    case VW_FLOAT32: memcpy(stored, &(float){(float)number}, 4); break;
    default: memcpy(stored, &number, 8); break;
    }
}

void vw_nifti_header_append(vw_text *text, vw_nifti_header *header, bool has_extensions)
{
    const int v = header->version - 1;
    vw_nifti_set_number(header, &(vw_nifti_place){0, VW_INT32}, 0, versions[v].size);
    memcpy(header->bytes + versions[v].magic_offset, versions[v].magic[header->detached],
           versions[v].magic_bytes);
    for (const field *entry = fields; entry < fields + VW_COUNT(fields); entry++) {
        const char *member = (const char *)header + entry->member;
        for (int i = 0; i < entry->count; i++)
            vw_nifti_set_number(header, &entry->in_version[v], i,
                                entry->is_integer ? (double)((const int64_t *)member)[i]
                                                  : ((const double *)member)[i]);
    }
    vw_text_append(text, header->bytes, (size_t)versions[v].size);
    vw_text_append(text, (char[EXTENSION_FLAG_BYTES]){has_extensions}, EXTENSION_FLAG_BYTES);
}
