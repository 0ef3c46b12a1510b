#include "io/formats/nrrd/nrrd.h"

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
    const char *field, *note;
    bool is_number;
} plain_fields[] = {
    {"content", "nrrd_content", false}, {"sample units", "nrrd_sample_units", false},
    {"min", "nrrd_min", true},          {"max", "nrrd_max", true},
    {"old min", "nrrd_old_min", true},  {"old max", "nrrd_old_max", true},
};

/* As notes, these have a word for each of the axes below, whether the image has it or not. */
typedef struct axis_field {
    const char *field, *note, *blank;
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

const char *vw_nrrd_field_of_note(const char *note)
{
    for (int i = 0; i < VW_COUNT(plain_fields); i++)
        if (strcmp(note, plain_fields[i].note) == 0)
            return plain_fields[i].field;
    for (int i = 0; i < VW_COUNT(axis_fields); i++)
        if (strcmp(note, axis_fields[i].note) == 0)
            return axis_fields[i].field;
    if (strcmp(note, "nrrd_kind") == 0)
        return "kinds";
    if (strcmp(note, "nrrd_space_unit") == 0)
        return "space units";
    return strcmp(note, "nrrd_measurement_frame") == 0 ? "measurement frame" : NULL;
}

static const char *known_kind(const char *name, int64_t components)
{
    for (int i = 0; i < VW_COUNT(kinds); i++)
        if (vw_name_is(name, kinds[i].name) &&
            (!kinds[i].components || kinds[i].components == components))
            return kinds[i].name;
    return NULL;
}

/* Is the text, up to any colon, the name of a field? */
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

/* A label in its quotes, or a thickness. */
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
    vw_pairs_add(&metadata->notes, unescape(vw_trim(line)), unescape(vw_trim(split + 2)));
    return true;
}

/* 3D Slicer's sequences have keys such as "axis 3 index values". Components are written first. */
static void renumber_axis_keys(vw_text *notes, int component_axis)
{
    char prefix[24];
    snprintf(prefix, sizeof prefix, "axis %d ", component_axis);
    for (vw_pair note = {0}; component_axis < 10 && vw_pairs_next(notes, &note);)
        if (strncmp(note.name, prefix, strlen(prefix)) == 0)
            notes->bytes[note.name - notes->bytes + strlen("axis ")] = '0';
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
            warn_of_damage(reading, entry->field);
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
    vw_pairs_add_built(&reading->metadata.notes, entry->note, &value);
}

/* The note has the frame's columns in LPS. Gradients and tensors without a frame are in the
 * header's own space, so they need one if that is another. */
static void read_frame(const char *cursor, const vw_nrrd_axes *axes, vw_reading *reading)
{
    vw_text *notes = &reading->metadata.notes;
    const char *kind = vw_pairs_find(notes, "nrrd_kind");
    const bool needs_frame =
        vw_pairs_find(notes, "DWMRI_b-value") || (kind && strstr(kind, "matrix"));
    if (!cursor && !(needs_frame && (axes->lps_sign[0] < 0 || axes->lps_sign[1] < 0)))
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
    vw_pairs_add_built(notes, "nrrd_measurement_frame", &value);
}

/* A field that NRRD lacks may be a key that misses its "=", or a slip of the pen. */
static void read_unknown_fields(const vw_fields *fields, vw_reading *reading)
{
    bool warned = false;
    for (vw_pair field = {0}; vw_pairs_next(&fields->pairs, &field);) {
        if (vw_name_is(field.name, field_names))
            continue;
        vw_pairs_add(&reading->metadata.notes, field.name, field.value);
        if (!warned)
            vw_warn(&reading->listener,
                    "NRRD has no field \"%.40s\", so it is taken as a key; check its spelling",
                    field.name);
        warned = true;
    }
}

void vw_nrrd_read_notes(const vw_fields *fields, const vw_nrrd_axes *axes, vw_reading *reading)
{
    vw_text *notes = &reading->metadata.notes;
    reading->metadata.is_anatomical = axes->is_anatomical;
    vw_fields_warn_of_repeats(fields, field_names);
    read_unknown_fields(fields, reading);
    for (int i = 0; i < VW_COUNT(plain_fields); i++)
        if (vw_field(fields, plain_fields[i].field))
            vw_pairs_add(notes, plain_fields[i].note, vw_field(fields, plain_fields[i].field));
    for (const axis_field *entry = axis_fields; entry < axis_fields + VW_COUNT(axis_fields);
         entry++)
        if (vw_field(fields, entry->field))
            read_axis_field(vw_field(fields, entry->field), entry, axes, reading);
    for (int a = 0; a < axes->count; a++) {
        if (axes->role[a] != VW_COMPONENT)
            continue;
        renumber_axis_keys(notes, a);
        reading->metadata.is_color = vw_name_is(axes->kind[a], "RGB-color|RGBA-color");
        const bool follows_from_key =
            vw_name_is(axes->kind[a], "4-color") && vw_pairs_find(notes, VW_ALPHA_KEY);
        if (!follows_from_key && known_kind(axes->kind[a], axes->size[a]))
            vw_pairs_add(notes, "nrrd_kind", known_kind(axes->kind[a], axes->size[a]));
    }
    read_frame(vw_field(fields, "measurement frame"), axes, reading);
}

/* ---- Writing --------------------------------------------------------------------------------- */

/* Notes may come from any header, so each is checked before it becomes a field. */

const char *vw_nrrd_component_kind(vw_writing *writing)
{
    const int64_t components = writing->info.components;
    if (writing->like.is_color && (components == 3 || components == 4))
        return components == 3               ? "RGB-color"
               : vw_writing_is_rgba(writing) ? "RGBA-color"
                                             : "4-color";
    vw_note *note = vw_note_named(&writing->notes, "nrrd_kind");
    const char *kind = note ? known_kind(note->value, components) : NULL;
    if (kind)
        note->is_lost = false;
    return kind ? kind : "vector";
}

static void print_plain_fields(vw_writing *writing)
{
    for (int i = 0; i < VW_COUNT(plain_fields); i++) {
        vw_note *note = vw_note_named(&writing->notes, plain_fields[i].note);
        double number = 0;
        if (!note || !*vw_skip_spaces(note->value) ||
            (plain_fields[i].is_number && !vw_parse_numbers(note->value, 1, &number)))
            continue;
        vw_text_print(&writing->header, "%s: ", plain_fields[i].field);
        if (plain_fields[i].is_number)
            vw_text_number(&writing->header, "", number);
        else
            vw_text_escaped(&writing->header, note->value, false);
        vw_text_print(&writing->header, "\n");
        note->is_lost = false;
    }
}

static void print_axis_field(vw_writing *writing, const axis_field *entry)
{
    vw_note *note = vw_note_named(&writing->notes, entry->note);
    const char *cursor = note ? note->value : "";
    word words[VW_VIEW_AXES];
    for (int i = 0; i < VW_VIEW_AXES; i++)
        if (!scan_axis_word(&cursor, entry, &words[i]))
            return;
    const vw_image_info *info = &writing->info;
    const bool has_axis[] = {info->components > 1, true, info->grid.ndim > 1, info->grid.ndim > 2,
                             info->frames > 1};
    vw_text_print(&writing->header, "%s:", entry->field);
    for (int i = 0; i < VW_VIEW_AXES; i++)
        if (has_axis[i])
            vw_text_print(&writing->header, " %.*s", (int)words[i].length, words[i].start);
    vw_text_print(&writing->header, "\n");
    note->is_lost = false;
}

static void print_frame(vw_writing *writing)
{
    vw_note *note = vw_note_named(&writing->notes, "nrrd_measurement_frame");
    const int ndim = writing->info.grid.ndim, coordinates = ndim + (writing->info.frames > 1);
    double columns[3 * 3];
    if (!note || !vw_parse_numbers(note->value, ndim * ndim, columns))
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
        header->bytes[strlen("NRRD000")] = '5'; /* the version that brought this field */
    note->is_lost = false;
}

/* pynrrd takes a key that has a field's name for that field. */
static bool can_be_key(const char *name)
{
    name = vw_skip_spaces(name);
    return *name && *name != '#' && *name != ':' && !strstr(name, ":=") && !starts_as_field(name) &&
           strncmp(name, "nrrd_", strlen("nrrd_")) != 0;
}

void vw_nrrd_print_notes(vw_writing *writing)
{
    print_plain_fields(writing);
    for (int i = 0; i < VW_COUNT(axis_fields); i++)
        print_axis_field(writing, &axis_fields[i]);
    print_frame(writing);
    if (!vw_writing_is_rgba(writing))
        vw_alpha_print(writing, ":=");
    for (size_t i = 0; i < writing->notes.count; i++) {
        vw_note *note = &writing->notes.items[i];
        if (!can_be_key(note->name))
            continue;
        vw_text_escaped(&writing->header, note->name, true);
        vw_text_print(&writing->header, ":=");
        vw_text_escaped(&writing->header, note->value, true);
        vw_text_print(&writing->header, "\n");
        note->is_lost = false;
    }
}
