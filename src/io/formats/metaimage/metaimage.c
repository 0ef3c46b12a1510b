/* MetaImage (.mha, .mhd): lines of "Name = value", of which the last says where the data are. A
 * fourth axis is time, as in ITK. */
#include "io/formats/data_files.h"
#include "io/metadata/value_fields.h"
#include "io/text/text_header.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* ---- Descriptive fields ---------------------------------------------------------------------- */

/* The fields that place or store the image. They are never copied from an input's header. */
static const char own_names[] =
    "ObjectType|ObjectSubType|TransformType|NDims|DimSize|BinaryData|BinaryDataByteOrderMSB|"
    "ElementByteOrderMSB|CompressedData|CompressedDataSize|HeaderSize|TransformMatrix|Orientation|"
    "Rotation|Offset|Position|Origin|ImagePosition|SequenceID|CenterOfRotation|"
    "AnatomicalOrientation|ElementSpacing|ElementSize|ElementOrigin|ElementDirection|DistanceUnits|"
    "ElementNumberOfChannels|ElementType|ElementDataFile";

/* ITK's reader has buffers of these sizes. */
enum { LONGEST_NAME = 254, LONGEST_VALUE = 32000 };

static bool is_own_field(const char *name)
{
    return vw_name_is(name, own_names);
}

static void read_fields(const vw_text_header *header, vw_metadata *metadata)
{
    vw_header_warn_of_repeats(header, own_names);
    for (vw_pair field = {0}; vw_pairs_next(&header->pairs, &field);)
        if (!vw_name_is(field.name, own_names))
            vw_pairs_add(&metadata->header_fields, field.name, field.value);
}

/* How many numbers ITK's reader requires in a field, or 0 if it takes any text. */
static int numbers_in(const char *name)
{
    if (vw_name_is(name, "ID|ParentID|ElementMin|ElementMax|ElementNBits|"
                         "ElementToIntensityFunctionSlope|ElementToIntensityFunctionOffset"))
        return 1;
    return strcmp(name, "Color") == 0 ? 4 : 0;
}

/* ITK's reader ends a name at '=' or ':', and takes the next line for a value that is missing. */
static bool can_hold(const vw_header_field *field)
{
    const char *name = vw_skip_spaces(field->name), *value = field->value;
    if (!*name || *name == '#' || strpbrk(field->name, "=:\r\n") || strlen(name) > LONGEST_NAME ||
        vw_name_is(field->name, own_names))
        return false;
    double numbers[4];
    if (numbers_in(name))
        return !strpbrk(value, "\r\n") && vw_parse_numbers(value, numbers_in(name), numbers);
    size_t length = 0;
    for (const char *c = value; *c; c++)
        length += *c == '\n' || *c == '\r' ? 2 : 1;
    return value[strspn(value, "=: \t\v\f")] && length <= LONGEST_VALUE;
}

static void print_fields(vw_writing *writing)
{
    vw_alpha_print(writing, " = ");
    for (size_t i = 0; i < writing->header_fields.count; i++) {
        vw_header_field *field = &writing->header_fields.items[i];
        if (!can_hold(field))
            continue;
        vw_text_print(&writing->header, "%s = ", field->name);
        vw_text_escaped(&writing->header, field->value, false);
        vw_text_print(&writing->header, "\n");
        field->is_lost = false;
    }
}

/* ---- The image ------------------------------------------------------------------------------- */

enum { MOST_AXES = 4 };

/* MET_LONG has four bytes on every platform. */
static const char *const type_names[] = {
    [VW_UINT8] = "MET_UCHAR",           [VW_INT8] = "MET_CHAR",
    [VW_UINT16] = "MET_USHORT",         [VW_INT16] = "MET_SHORT",
    [VW_UINT32] = "MET_UINT|MET_ULONG", [VW_INT32] = "MET_INT|MET_LONG",
    [VW_UINT64] = "MET_ULONG_LONG",     [VW_INT64] = "MET_LONG_LONG",
    [VW_FLOAT32] = "MET_FLOAT",         [VW_FLOAT64] = "MET_DOUBLE",
};

/* There is no magic number, so look for a line that sets a field which headers have early. */
static bool recognises(const char *head, int64_t count)
{
    vw_head_text start = vw_head_as_text(head, count);
    for (char *rest = start.text; rest;) {
        char *line = strsep(&rest, "\r\n");
        const char *name = strsep(&line, "=:");
        if (line && vw_name_is(name, "ObjectType|NDims|DimSize"))
            return true;
    }
    return false;
}

/* Whether text starts with the name of a field that places or stores the image. */
static bool starts_with_own_field(const char *text, int64_t count)
{
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)vw_min(count, sizeof name), text);
    name[strcspn(name, " \t=:")] = '\0';
    return is_own_field(name);
}

/* A stray line, such as the rest of a comment, is skipped as in ITK, but a known field without its
 * '=' is an error. The header continues after the name of a data file, since people append fields.
 */
static vw_status take_line(vw_text_header *header, char *line, bool *last, vw_error *err)
{
    const int64_t length = (int64_t)strlen(line);
    const bool is_stray =
        !strpbrk(line, "=:") && vw_is_text(line, length) && !starts_with_own_field(line, length);
    if (is_stray || *line == '#' || (header->is_detached && !vw_is_text(line, length)))
        return VW_OK;
    VW_TRY(vw_header_add(header, line, strchr(line, '=') || !strchr(line, ':') ? '=' : ':', err));
    if (vw_name_is(line, "ElementDataFile")) {
        const char *name = vw_header_value(header, line);
        *last = vw_name_is(name, "LOCAL") || vw_names_a_list(name);
        header->is_detached = !*last;
    }
    return VW_OK;
}

/* Refuses a field that stands where the voxels must start. Voxels can look like a field, so a file
 * of exactly the right length passes. */
static vw_status refuse_late_field(vw_reading *reading, vw_error *err)
{
    const char *rest;
    int64_t count, bytes;
    VW_TRY(vw_reading_bytes(reading, &bytes, err));
    VW_TRY(vw_stream_peek(reading->stream, 64, &rest, &count, err));
    if (!starts_with_own_field(rest, count) || !memchr(rest, '=', (size_t)count) ||
        reading->stream->length - reading->stream->position == bytes)
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "a field follows \"ElementDataFile = LOCAL\", where the voxels must start; move "
                   "it above that line");
}

static vw_status read_flag(const vw_text_header *header, const char *names, bool *flag,
                           vw_error *err)
{
    const char *value = vw_header_value(header, names);
    if (value && !vw_name_is(value, "True|T|1|False|F|0"))
        return vw_header_fail(header, names, "True or False", err);
    if (value)
        *flag = vw_name_is(value, "True|T|1");
    return VW_OK;
}

static vw_status read_type(const vw_text_header *header, vw_reading *reading, vw_error *err)
{
    const char *value = vw_header_value(header, "ElementType");
    char name[32];
    snprintf(name, sizeof name, "%s", value ? value : "");
    char *suffix = strcasestr(name, "_ARRAY");
    if (suffix)
        *suffix = '\0';
    for (vw_type type = VW_UINT8; type <= VW_FLOAT64; type++)
        if (type_names[type] && vw_name_is(name, type_names[type]))
            reading->info.type = type;
    if (!reading->info.type)
        return vw_header_fail(header, "ElementType", "a type of number, such as MET_SHORT", err);
    reading->storage = vw_storage_packed(reading->info.type);
    return vw_header_integer(header, "ElementNumberOfChannels", 1, &reading->info.components, err);
}

static vw_status read_geometry(const vw_text_header *header, vw_image_info *info, vw_error *err)
{
    int64_t dimensions = 0, size[MOST_AXES];
    VW_TRY(vw_header_integer(header, "NDims", 1, &dimensions, err));
    if (dimensions < 1 || dimensions > MOST_AXES)
        return vw_header_fail(header, "NDims", "1, 2, 3, or 4 with time", err);
    const int count = (int)dimensions, ndim = count < 3 ? count : 3;
    double spacing[MOST_AXES] = {1, 1, 1, 1}, origin[MOST_AXES] = {0};
    double columns[MOST_AXES * MOST_AXES] = {0};
    for (int a = 0; a < count; a++)
        columns[a * count + a] = 1;
    const char *spacing_name =
        vw_header_value(header, "ElementSpacing") ? "ElementSpacing" : "ElementSize";
    VW_TRY(vw_header_sizes(header, "DimSize", count, size, err));
    VW_TRY(vw_header_numbers(header, spacing_name, count, spacing, err));
    VW_TRY(vw_header_numbers(header, "Offset|Position|Origin", count, origin, err));
    VW_TRY(
        vw_header_numbers(header, "ImagePosition", count, origin, err)); /* overrides, as in ITK */
    VW_TRY(vw_header_numbers(header, "TransformMatrix|Orientation|Rotation", count * count, columns,
                             err));

    const char *unit = vw_header_value(header, "DistanceUnits");
    info->grid = vw_grid_of_size(ndim, size);
    info->grid.unit_mm = unit ? vw_unit_in_mm(unit) : 0;
    for (int a = 0; a < ndim; a++) {
        info->grid.spacing[a] = spacing[a];
        info->grid.origin[a] = origin[a];
        for (int row = 0; row < ndim; row++)
            info->grid.direction[row][a] = columns[a * count + row];
        if (count > ndim && (columns[a * count + ndim] != 0 || columns[ndim * count + a] != 0))
            return vw_header_fail(header, "TransformMatrix|Orientation|Rotation",
                                  "a matrix that keeps time apart from space", err);
    }
    if (count > ndim) {
        info->frames = size[VW_FRAME];
        info->time_step = spacing[VW_FRAME];
        info->time_origin = origin[VW_FRAME];
    }
    return VW_OK;
}

static vw_status open_data(const vw_text_header *header, vw_reading *reading, vw_error *err)
{
    bool binary = true, compressed = false, big_endian = false;
    int64_t skip = 0;
    VW_TRY(read_flag(header, "BinaryData", &binary, err));
    VW_TRY(read_flag(header, "CompressedData", &compressed, err));
    VW_TRY(read_flag(header, "ElementByteOrderMSB", &big_endian, err));
    VW_TRY(read_flag(header, "BinaryDataByteOrderMSB", &big_endian, err));
    VW_TRY(vw_header_integer(header, "HeaderSize", -1, &skip, err));
    const char *name = vw_header_value(header, "ElementDataFile");
    if (!name)
        return vw_header_fail(header, "ElementDataFile", "LOCAL or the name of a file", err);
    reading->storage.swapped = binary && big_endian != VW_BIG_ENDIAN_HOST;
    vw_data_layout form = {
        .encoding = !binary      ? VW_ENCODING_NUMBERS
                    : compressed ? VW_ENCODING_DEFLATE
                                 : VW_ENCODING_RAW,
        .type = reading->info.type,
        .byte_skip = binary && !compressed ? skip : vw_max(skip, 0),
    };
    if (vw_name_is(name, "LOCAL")) {
        VW_TRY(refuse_late_field(reading, err));
        if (skip > 0) /* HeaderSize counts from the file's start, so it includes this header */
            form.byte_skip = vw_max(skip - reading->stream->position, 0);
        return vw_data_attached(reading, &form, err);
    }
    const vw_box whole = vw_box_of_image(&reading->info);
    int64_t axes = 0;
    VW_TRY(vw_header_integer(header, "NDims", 1, &axes, err));
    return vw_data_named(reading, name, whole.size, (int)axes, &form, err);
}

static vw_status interpret(const vw_text_header *header, vw_reading *reading, vw_error *err)
{
    const char *object = vw_header_value(header, "ObjectType");
    if (object && !vw_name_is(object, "Image"))
        return vw_header_fail(header, "ObjectType", "Image", err);
    VW_TRY(read_geometry(header, &reading->info, err));
    VW_TRY(read_type(header, reading, err));
    read_fields(header, &reading->metadata);
    return open_data(header, reading, err);
}

static vw_status read_header(vw_reading *reading, vw_error *err)
{
    reading->format_name = "MetaImage";
    return vw_header_read(reading, take_line, interpret, err);
}

static void print_geometry(vw_text *header, const vw_image_info *info, int count)
{
    const vw_grid *grid = &info->grid;
    const char *unit = vw_unit_name(grid->unit_mm, VW_UNIT_ASCII);
    const bool keeps_unit = unit && vw_name_is(unit, "um|mm|cm");
    const double scale = keeps_unit || grid->unit_mm == 0 ? 1 : grid->unit_mm;
    const double time_step = info->time_step > 0 ? info->time_step : 1;

    vw_text_print(header, "TransformMatrix =");
    for (int a = 0; a < count; a++)
        for (int row = 0; row < count; row++)
            vw_text_number(header, " ", a < 3 && row < 3 ? grid->direction[row][a] : a == row);
    vw_text_print(header, "\nOffset =");
    for (int a = 0; a < count; a++)
        vw_text_number(header, " ", a < 3 ? grid->origin[a] * scale : info->time_origin);
    vw_text_print(header, "\nElementSpacing =");
    for (int a = 0; a < count; a++)
        vw_text_number(header, " ", a < 3 ? grid->spacing[a] * scale : time_step);
    if (grid->unit_mm != 0)
        vw_text_print(header, "\nDistanceUnits = %s", keeps_unit ? unit : "mm");
    vw_text_print(header, "\nDimSize =");
    for (int a = 0; a < count; a++)
        vw_text_print(header, " %" PRId64, a < 3 ? grid->size[a] : info->frames);
    vw_text_print(header, "\n");
    vw_vector_unit_print(header, " = ", info, scale);
}

static vw_status make_header(vw_writing *writing, vw_error *err)
{
    const vw_image_info *info = &writing->info;
    const bool compress = writing->options->compress;
    const int count = info->frames > 1 ? MOST_AXES : info->grid.ndim;
    vw_text *header = &writing->header;
    VW_TRY(vw_writing_check_range(writing, err));
    vw_writing_widen_halves(writing, "MetaImage");
    vw_text_print(header,
                  "ObjectType = Image\nNDims = %d\nBinaryData = True\n"
                  "BinaryDataByteOrderMSB = %s\nCompressedData = %s\n",
                  count, VW_BIG_ENDIAN_HOST ? "True" : "False", compress ? "True" : "False");
    if (compress) { /* without CompressedDataSize, ITK reads garbage */
        writing->compression = VW_ZLIB;
        vw_text_print(header, "CompressedDataSize = ");
        writing->size_field = header->length;
        vw_text_print(header, "%*s\n", VW_SIZE_FIELD, "");
    }
    print_geometry(header, info, count);
    print_fields(writing);
    if (info->components > 1)
        vw_text_print(header, "ElementNumberOfChannels = %" PRId64 "\n", info->components);
    const char *type_name = type_names[writing->storage.type];
    vw_text_print(header, "ElementType = %.*s\n", (int)strcspn(type_name, "|"), type_name);
    if (strcmp(writing->suffix, ".mha") == 0) {
        vw_text_print(header, "ElementDataFile = LOCAL\n");
        return VW_OK;
    }
    writing->header_suffix = ".mhd";
    writing->data_suffix = compress ? ".zraw" : ".raw";
    writing->data_field = "ElementDataFile = ";
    return VW_OK;
}

const vw_format vw_format_metaimage = {.name = "MetaImage",
                                       .suffixes = {".mha", ".mhd"},
                                       .is_text = true,
                                       .tensors = VW_TENSORS_AS_NRRD,
                                       .recognises = recognises,
                                       .read_header = read_header,
                                       .make_header = make_header};
