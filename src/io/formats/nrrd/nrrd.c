/* NRRD (.nrrd, .nhdr): lines of "field: value" up to an empty one. The definition is at
 * https://teem.sourceforge.net/nrrd/format.html. */
#include "io/formats/nrrd/nrrd.h"
#include "io/formats/data_files.h"

#include <stdio.h>
#include <string.h>

/* The first spelling is the one written. */
static const char *const type_names[] = {
    [VW_UINT8] = "uint8|uint8_t|uchar|unsigned char",
    [VW_INT8] = "int8|int8_t|signed char",
    [VW_UINT16] = "uint16|uint16_t|ushort|unsigned short|unsigned short int",
    [VW_INT16] = "int16|int16_t|short|short int|signed short|signed short int",
    [VW_UINT32] = "uint32|uint32_t|uint|unsigned int",
    [VW_INT32] = "int32|int32_t|int|signed int",
    [VW_UINT64] = "uint64|uint64_t|ulonglong|unsigned long long|unsigned long long int",
    [VW_INT64] = "int64|int64_t|long long|long long int|signed long long|signed long long int",
    [VW_FLOAT32] = "float|float32",
    [VW_FLOAT64] = "double|float64",
};

static const char *const encoding_names[] = {
    [VW_ENCODING_RAW] = "raw",         [VW_ENCODING_DEFLATE] = "gzip|gz",
    [VW_ENCODING_BZIP2] = "bzip2|bz2", [VW_ENCODING_ZERO_RUNS] = "zrl",
    [VW_ENCODING_HEX] = "hex",         [VW_ENCODING_NUMBERS] = "ascii|text|txt",
};

static bool recognises(const char *head, int64_t count)
{
    for (; count > 0 && vw_is_space(*head); count--)
        head++;
    return count >= 5 && vw_starts_with(head, "nrrd0");
}

static bool has_data_file_line(const char *bytes, int64_t count)
{
    for (int64_t at = 0; at < count; at++) {
        if (at > 0 && bytes[at - 1] != '\n' && bytes[at - 1] != '\r')
            continue;
        char name[32], *value = name;
        snprintf(name, sizeof name, "%.*s", (int)vw_min(count - at, sizeof name - 1), bytes + at);
        strsep(&value, ":");
        if (value && vw_name_is(name, "data file"))
            return true;
    }
    return false;
}

/* The type of this name, or 0. */
static vw_type type_named(const char *name)
{
    for (vw_type type = VW_UINT8; name && type <= VW_FLOAT64; type++)
        if (type_names[type] && vw_name_is(name, type_names[type]))
            return type;
    return 0;
}

/* Whether the fields so far describe exactly this many bytes of voxels. */
static bool describes_bytes(const vw_text_header *header, int64_t bytes)
{
    const char *sizes = vw_header_value(header, "sizes");
    const vw_type type = type_named(vw_header_value(header, "type"));
    int64_t product = type ? (int64_t)vw_type_size(type) : 0;
    for (int64_t size; sizes && vw_scan_integer(&sizes, &size);)
        if (__builtin_mul_overflow(product, size, &product))
            return false;
    return sizes && product == bytes;
}

/* Tells whether the rest of the file continues a detached header. Voxels can look like header
 * lines, and only their length tells them apart, so a rest of unknown length is taken for voxels.
 */
static vw_status check_rest(const vw_text_header *header, bool *is_header, vw_error *err)
{
    enum { SAMPLE = VW_STREAM_WINDOW / 2 };
    vw_stream *stream = header->reading->stream;
    const char *rest;
    int64_t count;
    VW_TRY(vw_stream_peek(stream, SAMPLE, &rest, &count, err));
    const int64_t length = count < SAMPLE ? count : stream->length - stream->position;
    *is_header =
        vw_is_text(rest, count) &&
        (vw_header_value(header, "data file") ||
         (has_data_file_line(rest, count) && length > 0 && !describes_bytes(header, length)));
    return VW_OK;
}

/* An empty line ends an attached header. In a detached header it means nothing. */
static vw_status take_empty_line(vw_text_header *header, bool *last, vw_error *err)
{
    if (header->pairs.length == 0 || header->is_detached)
        return VW_OK;
    VW_TRY(check_rest(header, &header->is_detached, err));
    *last = !header->is_detached;
    return VW_OK;
}

static vw_status take_line(vw_text_header *header, char *line, bool *last, vw_error *err)
{
    if (!*line)
        return take_empty_line(header, last, err);
    const char *colon = strchr(line, ':');
    if (*line == '#' || (!colon && recognises(line, (int64_t)strlen(line))) ||
        vw_nrrd_take_key(line, &header->reading->metadata))
        return VW_OK;
    const bool starts_list = colon && vw_names_a_list(vw_skip_spaces(colon + 1));
    VW_TRY(vw_header_add(header, line, ':', err));
    *last = starts_list && vw_name_is(line, "data file"); /* names of files follow, not fields */
    return VW_OK;
}

static vw_status read_type(const vw_text_header *header, vw_reading *reading, vw_error *err)
{
    reading->info.type = reading->storage.type = type_named(vw_header_value(header, "type"));
    if (reading->info.type)
        return VW_OK;
    return vw_header_fail(header, "type", "a type of number, such as int16 or float", err);
}

static vw_status read_byte_order(const vw_text_header *header, vw_storage *storage, vw_error *err)
{
    if (vw_type_size(storage->type) == 1)
        return VW_OK;
    const char *endian = vw_header_value(header, "endian");
    if (!endian || !vw_name_is(endian, "little|big"))
        return vw_header_fail(header, "endian", "little or big", err);
    storage->swapped = vw_name_is(endian, "big") != VW_BIG_ENDIAN_HOST;
    return VW_OK;
}

static vw_status read_form(const vw_text_header *header, vw_storage *storage, vw_data_layout *form,
                           vw_error *err)
{
    const char *name = vw_header_value(header, "encoding");
    int found = 0;
    while (found < VW_COUNT(encoding_names) && !(name && vw_name_is(name, encoding_names[found])))
        found++;
    if (found == VW_COUNT(encoding_names))
        return vw_header_fail(header, "encoding", "raw, gzip, bzip2, zrl, hex or ascii", err);
    *form = (vw_data_layout){
        .encoding = (vw_encoding)found,
        .type = storage->type,
        .skips_decoded = found == VW_ENCODING_DEFLATE || found == VW_ENCODING_BZIP2,
    };
    const bool can_skip_to_end = found == VW_ENCODING_RAW || form->skips_decoded;
    VW_TRY(vw_header_integer(header, "line skip", 0, &form->line_skip, err));
    VW_TRY(vw_header_integer(header, "byte skip", can_skip_to_end ? -1 : 0, &form->byte_skip, err));
    return found == VW_ENCODING_NUMBERS ? VW_OK : read_byte_order(header, storage, err);
}

static vw_status interpret(const vw_text_header *header, vw_reading *reading, vw_error *err)
{
    vw_nrrd_axes axes;
    vw_data_layout form;
    VW_TRY(read_type(header, reading, err));
    VW_TRY(vw_nrrd_read_axes(header, &axes, reading, err));
    VW_TRY(read_form(header, &reading->storage, &form, err));
    vw_nrrd_read_fields(header, &axes, reading);
    const char *name = vw_header_value(header, "data file");
    return name ? vw_data_named(reading, name, axes.size, axes.count, &form, err)
                : vw_data_attached(reading, &form, err);
}

static vw_status read_header(vw_reading *reading, vw_error *err)
{
    reading->format_name = "NRRD";
    return vw_header_read(reading, take_line, interpret, err);
}

static vw_status make_header(vw_writing *writing, vw_error *err)
{
    const bool compress = writing->options->compress;
    vw_text *header = &writing->header;
    VW_TRY(vw_writing_check_range(writing, err));
    vw_writing_widen_halves(writing, "NRRD");
    writing->compression = compress ? VW_GZIP : VW_UNCOMPRESSED;
    const char *type_name = type_names[writing->storage.type];
    vw_text_print(header, "NRRD0004\ntype: %.*s\n", (int)strcspn(type_name, "|"), type_name);
    vw_nrrd_print_axes(writing, vw_nrrd_component_kind(writing));
    vw_text_print(header, "endian: %s\nencoding: %s\n", VW_BIG_ENDIAN_HOST ? "big" : "little",
                  compress ? "gzip" : "raw");
    vw_nrrd_print_fields(writing);
    if (strcmp(writing->suffix, ".nrrd") == 0) {
        vw_text_print(header, "\n");
        return VW_OK;
    }
    writing->header_suffix = ".nhdr";
    writing->data_suffix = compress ? ".raw.gz" : ".raw";
    writing->data_field = "data file: ";
    return VW_OK;
}

const vw_format vw_format_nrrd = {.name = "NRRD",
                                  .suffixes = {".nrrd", ".nhdr"},
                                  .is_text = true,
                                  .tensors = VW_TENSORS_AS_NRRD,
                                  .recognises = recognises,
                                  .read_header = read_header,
                                  .make_header = make_header,
                                  .native_field_name = vw_nrrd_field_name};
