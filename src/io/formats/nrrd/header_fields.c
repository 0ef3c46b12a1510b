#include "io/formats/nrrd/nrrd.h"

#include "io/diffusion/axes.h"
#include "io/metadata/value_fields.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char field_names[] =
    "dimension|type|block size|encoding|endian|content|min|max|old min|old max|data file|line skip|"
    "byte skip|number|sample units|sizes|spacings|thicknesses|axis mins|axis maxs|centers|"
    "centerings|labels|units|kinds|space|space dimension|space units|space origin|"
    "space directions|measurement frame";

static const struct {
    const char *in_nrrd, *name;
    bool is_number;
} plain_fields[] = {
    {"content", "nrrd_content", false}, {"sample units", "nrrd_sample_units", false},
    {"min", "nrrd_min", true},          {"max", "nrrd_max", true},
    {"old min", "nrrd_old_min", true},  {"old max", "nrrd_old_max", true},
};

/* In the metadata, these fields have a word for each axis of `written_order`, even an absent one.
 */
typedef struct axis_field {
    const char *in_nrrd, *name, *blank;
} axis_field;

static const axis_field axis_fields[] = {{"labels", "nrrd_labels", "\"\""},
                                         {"thicknesses", "nrrd_thicknesses", "nan"}};
static const int written_order[VW_VIEW_AXES] = {VW_COMPONENT, VW_X, VW_Y, VW_Z, VW_FRAME};

/* Kinds of components beside vectors and RGB, and how many they have; 0 for any number. */
static const struct {
    const char *name;
    int components;
} kinds[] = {
    {"list", 0},
    {"point", 0},
    {"covariant-vector", 0},
    {"normal", 0},
    {"complex", 2},
    {"2-vector", 2},
    {"3-color", 3},
    {"HSV-color", 3},
    {"XYZ-color", 3},
    {"4-color", 4},
    {"3-vector", 3},
    {"3-gradient", 3},
    {"3-normal", 3},
    {"4-vector", 4},
    {"quaternion", 4},
    {"2D-symmetric-matrix", 3},
    {"2D-masked-symmetric-matrix", 4},
    {"2D-matrix", 4},
    {"2D-masked-matrix", 5},
    {"3D-symmetric-matrix", 6},
    {"3D-masked-symmetric-matrix", 7},
    {"3D-matrix", 9},
    {"3D-masked-matrix", 10},
};

const char *vw_nrrd_field_name(const char *name)
{
    for (int i = 0; i < VW_COUNT(plain_fields); i++)
        if (strcmp(name, plain_fields[i].name) == 0)
            return plain_fields[i].in_nrrd;
    for (int i = 0; i < VW_COUNT(axis_fields); i++)
        if (strcmp(name, axis_fields[i].name) == 0)
            return axis_fields[i].in_nrrd;
    if (strcmp(name, "nrrd_kind") == 0)
        return "kinds";
    if (strcmp(name, "nrrd_space_unit") == 0)
        return "space units";
    return strcmp(name, VW_FRAME_KEY) == 0 ? "measurement frame" : NULL;
}

static const char *known_kind(const char *name, int64_t components)
{
    for (int i = 0; i < VW_COUNT(kinds); i++)
        if (vw_name_is(name, kinds[i].name) &&
            (!kinds[i].components || kinds[i].components == components))
            return kinds[i].name;
    return NULL;
}

/* Whether the text, up to any colon, is the name of one of NRRD's fields. */
static bool starts_as_field(const char *text)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)vw_min((int64_t)strcspn(text, ":"), 63), text);
    return vw_name_is(name, field_names);
}

typedef struct word {
    const char *start;
    size_t length;
} word;

/* Scans a label with its quotes, or a thickness. */
static bool scan_axis_word(const char **cursor, const axis_field *entry, word *found)
{
    const char *start = vw_skip_spaces(*cursor), *end = start;
    if (*entry->blank == '"') {
        if (*end++ != '"')
            return false;
        for (; *end != '"'; end += end[0] == '\\' && end[1] == '"' ? 2 : 1)
            if (!*end || *end == '\n' || *end == '\r')
                return false;
        end++;
    } else {
        double number;
        if (!vw_scan_number(&end, &number) || number < 0 || isinf(number))
            return false;
    }
    *found = (word){start, (size_t)(end - start)};
    *cursor = end;
    return true;
}

/* ---- Reading --------------------------------------------------------------------------------- */

static char *unescape(char *text)
{
    char *to = text;
    for (const char *c = text; *c; c++) {
        const bool is_escape = c[0] == '\\' && (c[1] == 'n' || c[1] == '\\');
        c += is_escape;
        *to++ = is_escape && *c == 'n' ? '\n' : *c;
    }
    *to = '\0';
    return text;
}

bool vw_nrrd_take_key(char *line, vw_metadata *metadata)
{
    char *split = strstr(line, ":=");
    if (!split || (split != strchr(line, ':') && starts_as_field(line)))
        return false;
    *split = '\0';
    vw_pairs_add(&metadata->header_fields, unescape(vw_trim(line)), unescape(vw_trim(split + 2)));
    return true;
}

/* 3D Slicer's sequences have keys such as "axis 3 index values". The component axis is written
 * first, so its keys get the number 0. */
static void renumber_axis_keys(vw_text *fields, int component_axis)
{
    char prefix[24];
    snprintf(prefix, sizeof prefix, "axis %d ", component_axis);
    for (vw_pair field = {0}; component_axis < 10 && vw_pairs_next(fields, &field);)
        if (strncmp(field.name, prefix, strlen(prefix)) == 0)
            fields->bytes[field.name - fields->bytes + strlen("axis ")] = '0';
}

static void warn_of_damage(const vw_reading *reading, const char *field)
{
    vw_warn(&reading->listener, "the header's \"%s\" is damaged, and is left out", field);
}

static void read_axis_field(const char *cursor, const axis_field *entry, const vw_nrrd_axes *axes,
                            vw_reading *reading)
{
    word by_role[VW_VIEW_AXES] = {0}, found;
    for (int a = 0; a < axes->count; a++) {
        if (!scan_axis_word(&cursor, entry, &found)) {
            warn_of_damage(reading, entry->in_nrrd);
            return;
        }
        if (axes->role[a] != VW_NO_ROLE)
            by_role[axes->role[a]] = found;
    }
    vw_text value = {0};
    for (int i = 0; i < VW_VIEW_AXES; i++) {
        found = by_role[written_order[i]];
        vw_text_print(&value, "%s%s", i ? " " : "", found.start ? "" : entry->blank);
        if (found.start)
            vw_text_append(&value, found.start, found.length);
    }
    vw_pairs_add_built(&reading->metadata.header_fields, entry->name, &value);
}

/* Stores the measurement frame's columns in LPS. Gradients and tensors without a frame are in the
 * header's own space, so they get a frame if that space is not LPS. Other components may be
 * vectors, so for those the space's axes are noted. */
static void read_frame(const char *cursor, const vw_nrrd_axes *axes, vw_reading *reading)
{
    vw_text *fields = &reading->metadata.header_fields;
    const char *kind = vw_pairs_find(fields, "nrrd_kind");
    const bool is_frame =
        cursor || vw_pairs_find(fields, VW_B_VALUE_KEY) || (kind && strstr(kind, "matrix"));
    const bool is_lps = axes->lps_sign[0] > 0 && axes->lps_sign[1] > 0;
    if (!cursor && (is_lps || (!is_frame && reading->info.components <= 1)))
        return;
    double columns[VW_NRRD_MOST_COORDINATES][VW_NRRD_MOST_COORDINATES] = {{1}, {0, 1}, {0, 0, 1}};
    for (int c = 0; cursor && c < vw_max(axes->coordinates, 1); c++) {
        if (!vw_nrrd_scan_vector(&cursor, axes->coordinates, columns[c])) {
            warn_of_damage(reading, "measurement frame");
            return;
        }
    }
    const int ndim = reading->info.grid.ndim;
    vw_text value = {0};
    for (int c = 0; c < ndim; c++)
        for (int row = 0; row < ndim; row++)
            vw_text_number(&value, c || row ? " " : "", columns[c][row] * axes->lps_sign[row]);
    vw_pairs_add_built(fields, is_frame ? VW_FRAME_KEY : VW_SPACE_AXES_KEY, &value);
}

/* An unknown field may be a key that lacks its "=", or a typing error, so it is kept as a key. */
static void read_unknown_fields(const vw_text_header *header, vw_reading *reading)
{
    bool warned = false;
    for (vw_pair field = {0}; vw_pairs_next(&header->pairs, &field);) {
        if (vw_name_is(field.name, field_names))
            continue;
        vw_pairs_add(&reading->metadata.header_fields, field.name, field.value);
        if (!warned)
            vw_warn(&reading->listener,
                    "NRRD has no field \"%.40s\", so it is taken as a key; check its spelling",
                    field.name);
        warned = true;
    }
}

void vw_nrrd_read_fields(const vw_text_header *header, const vw_nrrd_axes *axes,
                         vw_reading *reading)
{
    vw_text *fields = &reading->metadata.header_fields;
    reading->metadata.is_anatomical = axes->is_anatomical;
    vw_header_warn_of_repeats(header, field_names);
    read_unknown_fields(header, reading);
    for (int i = 0; i < VW_COUNT(plain_fields); i++)
        if (vw_header_value(header, plain_fields[i].in_nrrd))
            vw_pairs_add(fields, plain_fields[i].name,
                         vw_header_value(header, plain_fields[i].in_nrrd));
    for (const axis_field *entry = axis_fields; entry < axis_fields + VW_COUNT(axis_fields);
         entry++)
        if (vw_header_value(header, entry->in_nrrd))
            read_axis_field(vw_header_value(header, entry->in_nrrd), entry, axes, reading);
    for (int a = 0; a < axes->count; a++) {
        if (axes->role[a] != VW_COMPONENT)
            continue;
        renumber_axis_keys(fields, a);
        reading->metadata.is_color = vw_name_is(axes->kind[a], "RGB-color|RGBA-color");
        const bool follows_from_key =
            vw_name_is(axes->kind[a], "4-color") && vw_pairs_find(fields, VW_ALPHA_KEY);
        if (!follows_from_key && known_kind(axes->kind[a], axes->size[a]))
            vw_pairs_add(fields, "nrrd_kind", known_kind(axes->kind[a], axes->size[a]));
    }
    read_frame(vw_header_value(header, "measurement frame"), axes, reading);
}

/* ---- Writing --------------------------------------------------------------------------------- */

/* Header fields may come from any format, so each is checked before it is written. */

const char *vw_nrrd_component_kind(vw_writing *writing)
{
    const int64_t components = writing->info.components;
    if (writing->like.is_color && (components == 3 || components == 4))
        return components == 3               ? "RGB-color"
               : vw_writing_is_rgba(writing) ? "RGBA-color"
                                             : "4-color";
    vw_header_field *field = vw_find_field(&writing->header_fields, "nrrd_kind");
    const char *kind = field ? known_kind(field->value, components) : NULL;
    if (kind)
        field->is_lost = false;
    return kind ? kind : "vector";
}

static void print_plain_fields(vw_writing *writing)
{
    for (int i = 0; i < VW_COUNT(plain_fields); i++) {
        vw_header_field *field = vw_find_field(&writing->header_fields, plain_fields[i].name);
        double number = 0;
        if (!field || !*vw_skip_spaces(field->value) ||
            (plain_fields[i].is_number && !vw_parse_numbers(field->value, 1, &number)))
            continue;
        vw_text_print(&writing->header, "%s: ", plain_fields[i].in_nrrd);
        if (plain_fields[i].is_number)
            vw_text_number(&writing->header, "", number);
        else
            vw_text_escaped(&writing->header, field->value, false);
        vw_text_print(&writing->header, "\n");
        field->is_lost = false;
    }
}

static void print_axis_field(vw_writing *writing, const axis_field *entry)
{
    vw_header_field *field = vw_find_field(&writing->header_fields, entry->name);
    const char *cursor = field ? field->value : "";
    word words[VW_VIEW_AXES];
    for (int i = 0; i < VW_VIEW_AXES; i++)
        if (!scan_axis_word(&cursor, entry, &words[i]))
            return;
    const vw_image_info *info = &writing->info;
    const bool has_axis[] = {info->components > 1, true, info->grid.ndim > 1, info->grid.ndim > 2,
                             info->frames > 1};
    vw_text_print(&writing->header, "%s:", entry->in_nrrd);
    for (int i = 0; i < VW_VIEW_AXES; i++)
        if (has_axis[i])
            vw_text_print(&writing->header, " %.*s", (int)words[i].length, words[i].start);
    vw_text_print(&writing->header, "\n");
    field->is_lost = false;
}

static void print_frame(vw_writing *writing)
{
    vw_header_field *field = vw_find_field(&writing->header_fields, VW_FRAME_KEY);
    const int ndim = writing->info.grid.ndim, coordinates = ndim + (writing->info.frames > 1);
    double columns[3 * 3];
    if (!field || !vw_parse_numbers(field->value, ndim * ndim, columns))
        return;
    vw_text *header = &writing->header;
    vw_text_print(header, "measurement frame:");
    for (int c = 0; c < coordinates; c++) {
        for (int row = 0; row < coordinates; row++)
            vw_text_number(header, row ? "," : " (",
                           c < ndim && row < ndim ? columns[c * ndim + row] : c == row);
        vw_text_print(header, ")");
    }
    vw_text_print(header, "\n");
    if (!header->out_of_memory)
        header->bytes[strlen("NRRD000")] = '5'; /* the measurement frame needs version 5 */
    field->is_lost = false;
}

/* A key must not have the name of a field, since pynrrd would take it for that field. */
static bool can_be_key(const char *name)
{
    name = vw_skip_spaces(name);
    return *name && *name != '#' && *name != ':' && !strstr(name, ":=") && !starts_as_field(name) &&
           strncmp(name, "nrrd_", strlen("nrrd_")) != 0;
}

void vw_nrrd_print_fields(vw_writing *writing)
{
    print_plain_fields(writing);
    for (int i = 0; i < VW_COUNT(axis_fields); i++)
        print_axis_field(writing, &axis_fields[i]);
    print_frame(writing);
    if (!vw_writing_is_rgba(writing))
        vw_alpha_print(writing, ":=");
    for (size_t i = 0; i < writing->header_fields.count; i++) {
        vw_header_field *field = &writing->header_fields.items[i];
        if (!can_be_key(field->name))
            continue;
        vw_text_escaped(&writing->header, field->name, true);
        vw_text_print(&writing->header, ":=");
        vw_text_escaped(&writing->header, field->value, true);
        vw_text_print(&writing->header, "\n");
        field->is_lost = false;
    }
}
