/* NumPy's .npy: a Python dictionary that gives the type and shape, then the array. */
#include "io/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
static const char axis_letters[] = "xyztc"; /* VW_X ... VW_COMPONENT */
enum { MAGIC_BYTES = sizeof magic - 1, LONGEST_DICTIONARY = 16 << 10 };

static const char *const type_codes[] = {
    [VW_UINT8] = "u1",   [VW_INT8] = "i1",    [VW_UINT16] = "u2",  [VW_INT16] = "i2",
    [VW_UINT32] = "u4",  [VW_INT32] = "i4",   [VW_UINT64] = "u8",  [VW_INT64] = "i8",
    [VW_FLOAT16] = "f2", [VW_FLOAT32] = "f4", [VW_FLOAT64] = "f8",
};

/* The image's axis for each of the array's, slowest first. */
typedef struct layout {
    int count;
    int axis[VW_VIEW_AXES];
    bool has[VW_VIEW_AXES];
} layout;

static vw_status parse_layout(const char *letters, layout *result, vw_error *err)
{
    *result = (layout){0};
    for (const char *c = letters; *c; c++) {
        const char *known = strchr(axis_letters, vw_lower_case(*c));
        if (!known || result->has[known - axis_letters])
            return vw_fail(err, VW_EINVAL,
                           "the layout \"%s\" must be made of t, z, y, x and c, each at most once",
                           letters);
        result->has[known - axis_letters] = true;
        result->axis[result->count++] = (int)(known - axis_letters);
    }
    if (!result->has[VW_X] || (result->has[VW_Z] && !result->has[VW_Y]))
        return vw_fail(err, VW_EINVAL, "the layout \"%s\" must have x, and y if it has z", letters);
    return VW_OK;
}

static void set_order(vw_storage *storage, const layout *axes, bool fortran_order)
{
    int fastest_first[VW_VIEW_AXES];
    for (int i = 0; i < axes->count; i++)
        fastest_first[i] = axes->axis[fortran_order ? i : axes->count - 1 - i];
    vw_storage_set_order(storage, fastest_first, axes->count);
}

static bool recognises(const char *head, int64_t count)
{
    return count >= MAGIC_BYTES && memcmp(head, magic, MAGIC_BYTES) == 0;
}

static vw_status fail_damaged(const char *part, vw_error *err)
{
    return vw_fail(err, VW_EFORMAT, "the npy header's %s is damaged; save the array again", part);
}

static vw_status read_dictionary(vw_stream *stream, char *dictionary, vw_error *err)
{
    unsigned char start[MAGIC_BYTES + 2], length_bytes[4] = {0};
    VW_TRY(vw_stream_read(stream, start, sizeof start, err));
    const int version = start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return vw_fail(
            err, VW_EFORMAT,
            "the npy header has version %d, and voxwarp reads 1 to 3; save the array again",
            version);
    VW_TRY(vw_stream_read(stream, length_bytes, version == 1 ? 2 : 4, err));
    const int64_t length = (int64_t)vw_load_uint(length_bytes, 4, false);
    if (length >= LONGEST_DICTIONARY)
        return vw_fail(err, VW_EFORMAT,
                       "the npy header is longer than the %d KiB that voxwarp reads; save an array "
                       "of plain numbers",
                       LONGEST_DICTIONARY >> 10);
    dictionary[length] = '\0';
    return vw_stream_read(stream, dictionary, length, err);
}

/* The dictionary's text from a key's value on, or "" if the key is missing. */
static const char *value_of(const char *dictionary, const char *key)
{
    const char *found = strstr(dictionary, key);
    const char *colon = found ? strchr(found, ':') : NULL;
    return colon ? vw_skip_spaces(colon + 1) : "";
}

static vw_status read_type(const char *dictionary, vw_reading *reading, vw_error *err)
{
    vw_storage *storage = &reading->storage;
    const char *cursor = value_of(dictionary, "descr");
    char descr[16];
    if (!vw_scan_word(&cursor, descr, sizeof descr) || !descr[0])
        return fail_damaged("type", err);
    const char *code = descr + (strchr("<>|=", descr[0]) != NULL);
    storage->swapped = descr[0] == (VW_BIG_ENDIAN_HOST ? '<' : '>');
    storage->boolean = strcmp(code, "b1") == 0;
    reading->metadata.values = storage->boolean ? VW_VALUES_LABELS : VW_VALUES_UNKNOWN;
    if (storage->boolean)
        code = "u1";
    for (storage->type = VW_UINT8; storage->type <= VW_FLOAT64; storage->type++)
        if (strcmp(code, type_codes[storage->type]) == 0)
            return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "voxwarp does not read arrays of type \"%s\"; save integers or real floats",
                   descr[0] == '[' ? "structured" : descr);
}

static vw_status read_shape(const char *dictionary, int64_t *shape, int *count, vw_error *err)
{
    const char *cursor = value_of(dictionary, "shape");
    if (!vw_scan_char(&cursor, '('))
        return fail_damaged("shape", err);
    for (*count = 0; !vw_scan_char(&cursor, ')'); vw_scan_char(&cursor, ',')) {
        if (*count == VW_VIEW_AXES)
            return vw_fail(err, VW_EFORMAT, "the array has more than 5 axes; save it with fewer");
        if (!vw_scan_integer(&cursor, &shape[*count]))
            return fail_damaged("shape", err);
        if (shape[(*count)++] < 1)
            return vw_fail(err, VW_EFORMAT, "the array is empty; an image needs a voxel");
    }
    return *count ? VW_OK : vw_fail(err, VW_EFORMAT, "the array is one number, not an image");
}

static vw_status choose_layout(const char *letters, int count, layout *axes, vw_error *err)
{
    static const char *const usual[] = {"x", "yx", "zyx"};
    if (!letters && count > 3)
        return vw_fail(err, VW_EINVAL, "the array has %d axes; name them with `layout`, such as %s",
                       count, count == 4 ? "zyxc or tzyx" : "tzyxc or tczyx");
    VW_TRY(parse_layout(letters ? letters : usual[count - 1], axes, err));
    if (axes->count != count)
        return vw_fail(err, VW_EINVAL, "the layout \"%s\" names %d axes, but the array has %d",
                       letters, axes->count, count);
    return VW_OK;
}

static vw_status read_header(vw_reading *reading, vw_error *err)
{
    char dictionary[LONGEST_DICTIONARY];
    int64_t shape[VW_VIEW_AXES], size[VW_VIEW_AXES] = {1, 1, 1, 1, 1};
    int count;
    layout axes;
    VW_TRY(read_dictionary(reading->stream, dictionary, err));
    VW_TRY(read_type(dictionary, reading, err));
    for (char *c = dictionary; (c = strchr(c, 'L'));) /* Python 2 wrote 64L */
        *c = ' ';
    VW_TRY(read_shape(dictionary, shape, &count, err));
    const char *fortran_order = value_of(dictionary, "fortran_order");
    if (strncmp(fortran_order, "True", 4) != 0 && strncmp(fortran_order, "False", 5) != 0)
        return fail_damaged("order", err);
    VW_TRY(choose_layout(reading->options->layout, count, &axes, err));
    set_order(&reading->storage, &axes, fortran_order[0] == 'T');
    for (int i = 0; i < count; i++)
        size[axes.axis[i]] = shape[i];
    reading->format_name = "npy";
    reading->info = (vw_image_info){
        .grid = vw_grid_of_size(1 + axes.has[VW_Y] + axes.has[VW_Z], size),
        .type = reading->storage.type,
        .components = size[VW_COMPONENT],
        .frames = size[VW_FRAME],
    };
    return VW_OK;
}

/* Pads the dictionary so that the array is aligned, and states its length. */
static void close_header(vw_text *header)
{
    enum { ALIGNMENT = 64, PREAMBLE = MAGIC_BYTES + 4 };
    const int padding = (int)(vw_round_up((int64_t)header->length + 1, ALIGNMENT) - header->length);
    vw_text_print(header, "%*s", padding, "\n");
    if (header->out_of_memory)
        return;
    header->bytes[PREAMBLE - 2] = (char)((header->length - PREAMBLE) & 0xff);
    header->bytes[PREAMBLE - 1] = (char)((header->length - PREAMBLE) >> 8);
}

static vw_status make_header(vw_writing *writing, vw_error *err)
{
    const vw_image_info *info = &writing->info;
    const int64_t size[] = {info->grid.size[0], info->grid.size[1], info->grid.size[2],
                            info->frames, info->components};
    char usual[VW_VIEW_AXES + 1];
    snprintf(usual, sizeof usual, "%s%s%s", info->frames > 1 ? "t" : "",
             &"zyx"[3 - info->grid.ndim], info -> components > 1 ? "c" : "");
    const char *letters = writing->options->layout ? writing->options->layout : usual;
    layout axes;
    VW_TRY(parse_layout(letters, &axes, err));
    for (int a = 0; a < VW_VIEW_AXES; a++)
        if (size[a] > 1 && !axes.has[a])
            return vw_fail(err, VW_EINVAL, "the layout \"%s\" lacks %c; this image has \"%s\"",
                           letters, axis_letters[a], usual);
    set_order(&writing->storage, &axes, false);
    vw_writing_drop_geometry(writing, "npy");

    vw_text *header = &writing->header;
    const int byte_order = vw_type_size(info->type) == 1 ? '|' : VW_BIG_ENDIAN_HOST ? '>' : '<';
    vw_text_append(header, magic, MAGIC_BYTES);
    vw_text_append(header, "\1\0\0\0", 4); /* version 1.0, and room for the length */
    vw_text_print(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (", byte_order,
                  type_codes[info->type]);
    for (int i = 0; i < axes.count; i++)
        vw_text_print(header, "%s%" PRId64, i ? ", " : "", size[axes.axis[i]]);
    vw_text_print(header, "%s), }", axes.count == 1 ? "," : "");
    close_header(header);
    return VW_OK;
}

const vw_format vw_format_npy = {.name = "npy",
                                 .suffixes = {".npy"},
                                 .recognises = recognises,
                                 .read_header = read_header,
                                 .make_header = make_header};
