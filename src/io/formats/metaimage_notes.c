#include "io/formats/metaimage_notes.h"

#include "io/alpha.h"

#include <string.h>

/* The fields that place or store the image. They are no notes, and no note may take their name. */
static const char own_names[] =
    "ObjectType|ObjectSubType|TransformType|NDims|DimSize|BinaryData|BinaryDataByteOrderMSB|"
    "ElementByteOrderMSB|CompressedData|CompressedDataSize|HeaderSize|TransformMatrix|Orientation|"
    "Rotation|Offset|Position|Origin|ImagePosition|SequenceID|CenterOfRotation|"
    "AnatomicalOrientation|ElementSpacing|ElementSize|ElementOrigin|ElementDirection|DistanceUnits|"
    "ElementNumberOfChannels|ElementType|ElementDataFile";

/* ITK's reader has buffers of these sizes. */
enum { LONGEST_NAME = 254, LONGEST_VALUE = 32000 };

bool vw_metaimage_is_own_field(const char *name)
{
    return vw_name_is(name, own_names);
}

void vw_metaimage_read_notes(const vw_fields *fields, vw_metadata *metadata)
{
    vw_fields_warn_of_repeats(fields, own_names);
    for (vw_pair field = {0}; vw_pairs_next(&fields->pairs, &field);)
        if (!vw_name_is(field.name, own_names))
            vw_pairs_add(&metadata->notes, field.name, field.value);
}

/* How many numbers ITK's reader insists on in a field, if any. */
static int numbers_in(const char *name)
{
    if (vw_name_is(name, "ID|ParentID|ElementMin|ElementMax|ElementNBits|"
                         "ElementToIntensityFunctionSlope|ElementToIntensityFunctionOffset"))
        return 1;
    return strcmp(name, "Color") == 0 ? 4 : 0;
}

/* ITK's reader ends a name at '=' or ':', and takes the next line for a value that is missing. */
static bool can_hold(const vw_note *note)
{
    const char *name = vw_skip_spaces(note->name), *value = note->value;
    if (!*name || *name == '#' || strpbrk(note->name, "=:\r\n") || strlen(name) > LONGEST_NAME ||
        vw_name_is(note->name, own_names))
        return false;
    double numbers[4];
    if (numbers_in(name))
        return !strpbrk(value, "\r\n") && vw_parse_numbers(value, numbers_in(name), numbers);
    size_t length = 0;
    for (const char *c = value; *c; c++)
        length += *c == '\n' || *c == '\r' ? 2 : 1;
    return value[strspn(value, "=: \t\v\f")] && length <= LONGEST_VALUE;
}

void vw_metaimage_print_notes(vw_writing *writing)
{
    vw_alpha_print(writing, " = ");
    for (size_t i = 0; i < writing->notes.count; i++) {
        vw_note *note = &writing->notes.items[i];
        if (!can_hold(note))
            continue;
        vw_text_print(&writing->header, "%s = ", note->name);
        vw_text_escaped(&writing->header, note->value, false);
        vw_text_print(&writing->header, "\n");
        note->is_lost = false;
    }
}
