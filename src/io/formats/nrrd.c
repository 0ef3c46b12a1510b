/* NRRD (.nrrd, .nhdr): lines of "field: value" up to an empty one. The definition is at
 * https://teem.sourceforge.net/nrrd/format.html. */
#include "io/formats/nrrd_axes.h"

#include <stdlib.h>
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
    [VW_FLOAT32] = "float",
    [VW_FLOAT64] = "double",
};

static bool recognises(const char *head, int64_t count)
{
    return count >= 5 && memcmp(head, "NRRD0", 5) == 0;
}

static vw_status take_line(vw_fields *fields, char *line, bool *last, vw_error *err)
{
    const char *colon = strchr(line, ':');
    const bool is_key_and_value = colon && colon[1] == '=';
    const bool has_key_with_colon = strstr(line, ":=") && !strstr(line, ": ");
    *last = !*line;
    if (*last || *line == '#' || is_key_and_value || has_key_with_colon ||
        (!colon && recognises(line, (int64_t)strlen(line))))
        return VW_OK;
    const bool starts_list =
        colon && strncmp(vw_skip_spaces(colon + 1), "LIST", 4) == 0 && !strchr(colon, '.');
    VW_TRY(vw_fields_add(fields, line, ':', err));
    *last = starts_list && vw_name_is(line, "data file"); /* names of files follow, not fields */
    return VW_OK;
}

static vw_status read_type(const vw_fields *fields, vw_reading *reading, vw_error *err)
{
    const char *name = vw_field(fields, "type");
    for (vw_type type = VW_UINT8; name && type <= VW_FLOAT64; type++) {
        if (type_names[type] && vw_name_is(name, type_names[type])) {
            reading->info.type = reading->storage.type = type;
            return VW_OK;
        }
    }
    return vw_field_fail(fields, "type", "a type of number, such as int16 or float", err);
}

static vw_status read_byte_order(const vw_fields *fields, vw_storage *storage, vw_error *err)
{
    if (vw_type_size(storage->type) == 1)
        return VW_OK;
    const char *endian = vw_field(fields, "endian");
    if (!endian || !vw_name_is(endian, "little|big"))
        return vw_field_fail(fields, "endian", "little or big", err);
    storage->swapped = vw_name_is(endian, "big") != VW_BIG_ENDIAN_HOST;
    return VW_OK;
}

static vw_status skip_lines(vw_stream *stream, int64_t count, vw_error *err)
{
    vw_text line = {0};
    vw_status status = VW_OK;
    for (bool found = true; status == VW_OK && found && count > 0; count--)
        status = vw_stream_line(stream, &line, &found, err);
    free(line.bytes);
    return status;
}

static vw_status open_data(const vw_fields *fields, vw_reading *reading, vw_error *err)
{
    const char *encoding = vw_field(fields, "encoding");
    if (encoding && vw_name_is(encoding, "bzip2|bz2|hex|zrl"))
        return vw_fail(err, VW_EFORMAT,
                       "voxwarp does not read NRRD's %s encoding; save the image as raw or gzip",
                       encoding);
    if (!encoding || !vw_name_is(encoding, "raw|gzip|gz|ascii|text|txt"))
        return vw_field_fail(fields, "encoding", "raw, gzip or ascii", err);
    const bool is_text = vw_name_is(encoding, "ascii|text|txt");
    int64_t lines = 0, bytes = 0;
    VW_TRY(vw_field_integer(fields, "line skip", 0, &lines, err));
    VW_TRY(vw_field_integer(fields, "byte skip", is_text ? 0 : -1, &bytes, err));
    if (!is_text)
        VW_TRY(read_byte_order(fields, &reading->storage, err));

    const char *name = vw_field(fields, "data file");
    if (name)
        VW_TRY(vw_reading_detach_named(reading, name, err));
    VW_TRY(skip_lines(reading->stream, lines, err));
    if (vw_name_is(encoding, "gzip|gz"))
        VW_TRY(vw_stream_inflate(&reading->stream, err));
    VW_TRY(vw_reading_skip(reading, bytes, err));
    return is_text ? vw_stream_parse_numbers(&reading->stream, reading->info.type, err) : VW_OK;
}

static vw_status interpret(const vw_fields *fields, vw_reading *reading, vw_error *err)
{
    VW_TRY(read_type(fields, reading, err));
    VW_TRY(vw_nrrd_read_axes(fields, reading, err));
    return open_data(fields, reading, err);
}

static vw_status read_header(vw_reading *reading, vw_error *err)
{
    reading->format_name = "NRRD";
    return vw_fields_read(reading, take_line, interpret, err);
}

static vw_status make_header(vw_writing *writing, vw_error *err)
{
    const bool compress = writing->options->compress;
    vw_text *header = &writing->header;
    vw_writing_widen_halves(writing, "NRRD");
    writing->compression = compress ? VW_GZIP : VW_UNCOMPRESSED;
    const char *type_name = type_names[writing->storage.type];
    vw_text_print(header, "NRRD0004\ntype: %.*s\n", (int)strcspn(type_name, "|"), type_name);
    vw_nrrd_print_axes(writing);
    vw_text_print(header, "endian: %s\nencoding: %s\n", VW_BIG_ENDIAN_HOST ? "big" : "little",
                  compress ? "gzip" : "raw");
    if (strcmp(writing->ending, ".nrrd") == 0) {
        vw_text_print(header, "\n");
        return VW_OK;
    }
    VW_TRY(vw_writing_detach(writing, ".nhdr", compress ? ".raw.gz" : ".raw", err));
    return vw_writing_name_data(writing, "data file: ", err);
}

static const char *const endings[] = {".nrrd", ".nhdr", NULL};

const vw_format vw_format_nrrd = {recognises, read_header, make_header, endings};
