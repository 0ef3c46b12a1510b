#include "io/formats/nifti_header.h"

#include "io/values.h"

#include <string.h>

enum { EXTENSION_FLAG_BYTES = 4, LARGEST_HEADER = 540 };

static const struct {
    int32_t size;
    size_t magic_offset, magic_bytes;
    char magic[2][9]; /* attached, detached */
} versions[] = {
    {348, 344, 4, {"n+1", "ni1"}},
    {LARGEST_HEADER, 4, 8, {"n+2\0\r\n\032\n", "ni2\0\r\n\032\n"}},
};

typedef struct field {
    size_t member;
    int count;
    bool is_integer; /* the member is int64_t, and not double */
    struct place {
        size_t offset;
        vw_type type;
    } in_version[2];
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

static void decode_field(const field *entry, char *bytes, vw_nifti_header *header)
{
    const struct place *place = &entry->in_version[header->version - 1];
    char *stored = bytes + place->offset, *member = (char *)header + entry->member;
    const vw_storage storage = {.type = place->type, .slope = 1};
    double numbers[12];
    if (header->swapped)
        vw_values_swap(stored, vw_type_size(place->type), entry->count);
    vw_values_scale((char *)numbers, VW_FLOAT64, stored, &storage, entry->count);
    for (int i = 0; i < entry->count; i++) {
        if (entry->is_integer) /* sizes that a double rounds are refused in any case */
            ((int64_t *)member)[i] = numbers[i] < 0x1p63 ? (int64_t)numbers[i] : INT64_MAX;
        else
            ((double *)member)[i] = numbers[i];
    }
}

vw_status vw_nifti_header_read(vw_stream *stream, vw_nifti_header *header, vw_error *err)
{
    char bytes[LARGEST_HEADER];
    int32_t size;
    VW_TRY(vw_stream_read(stream, bytes, sizeof size, err));
    memcpy(&size, bytes, sizeof size);
    const int v = vw_nifti_version(bytes, sizeof size) == 2;
    VW_TRY(vw_stream_read(stream, bytes + sizeof size, versions[v].size - sizeof size, err));

    const char *magic = bytes + versions[v].magic_offset;
    *header = (vw_nifti_header){
        .version = v + 1,
        .swapped = size != versions[v].size,
        .detached = memcmp(magic, versions[v].magic[true], 4) == 0,
    };
    if (!header->detached && memcmp(magic, versions[v].magic[false], 4) != 0)
        return vw_fail(err, VW_EFORMAT,
                       "this seems to be Analyze 7.5, which voxwarp does not read, or a damaged "
                       "NIfTI header; convert it to NIfTI first");
    for (int i = 0; i < VW_COUNT(fields); i++)
        decode_field(&fields[i], bytes, header);
    return VW_OK;
}

static void store_number(char *stored, vw_type type, double number)
{
    switch (type) {
    case VW_UINT8: memcpy(stored, &(uint8_t){(uint8_t)number}, 1); break;
    case VW_INT16: memcpy(stored, &(int16_t){(int16_t)number}, 2); break;
    case VW_INT32: memcpy(stored, &(int32_t){(int32_t)number}, 4); break;
    case VW_INT64: memcpy(stored, &(int64_t){(int64_t)number}, 8); break;
    case VW_FLOAT32: memcpy(stored, &(float){(float)number}, 4); break;
    default: memcpy(stored, &number, 8); break;
    }
}

void vw_nifti_header_append(vw_text *bytes, const vw_nifti_header *header)
{
    const int v = header->version - 1;
    char encoded[LARGEST_HEADER + EXTENSION_FLAG_BYTES] = {0};
    store_number(encoded, VW_INT32, versions[v].size);
    memcpy(encoded + versions[v].magic_offset, versions[v].magic[header->detached],
           versions[v].magic_bytes);
    for (const field *entry = fields; entry < fields + VW_COUNT(fields); entry++) {
        const struct place *place = &entry->in_version[v];
        const char *member = (const char *)header + entry->member;
        for (int i = 0; i < entry->count; i++)
            store_number(encoded + place->offset + i * vw_type_size(place->type), place->type,
                         entry->is_integer ? (double)((const int64_t *)member)[i]
                                           : ((const double *)member)[i]);
    }
    vw_text_append(bytes, encoded, (size_t)vw_nifti_header_bytes(header->version));
}
