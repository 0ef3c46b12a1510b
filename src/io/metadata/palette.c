#include "io/metadata/palette.h"

#include "math/convert.h"

#include <string.h>

void vw_palette_reset(vw_palette *palette, int count)
{
    *palette = (vw_palette){.count = count};
    for (int i = 0; i < VW_PALETTE_ENTRIES; i++)
        palette->rgba[i][3] = UINT8_MAX;
}

static bool scan_entry(const char **cursor, uint8_t rgba[4])
{
    for (int c = 0; c < 4; c++, *cursor += 2) {
        const char *digits = *cursor;
        if (vw_hex_digit(digits[0]) < 0 || vw_hex_digit(digits[1]) < 0)
            return false;
        rgba[c] = (uint8_t)(16 * vw_hex_digit(digits[0]) + vw_hex_digit(digits[1]));
    }
    return !**cursor || vw_is_space(**cursor);
}

bool vw_palette_parse(const char *value, vw_palette *palette)
{
    vw_palette_reset(palette, 0);
    if (!value)
        return false;
    int count = 0;
    for (value = vw_skip_spaces(value); *value; value = vw_skip_spaces(value))
        if (count == VW_PALETTE_ENTRIES || !scan_entry(&value, palette->rgba[count++]))
            return false;
    palette->count = count;
    return count > 0;
}

void vw_palette_add_field(const vw_palette *palette, vw_metadata *metadata)
{
    vw_text value = {0};
    for (int i = 0; i < palette->count; i++) {
        const uint8_t *rgba = palette->rgba[i];
        vw_text_print(&value, "%s%02x%02x%02x%02x", i ? " " : "", rgba[0], rgba[1], rgba[2],
                      rgba[3]);
    }
    if (palette->count)
        vw_pairs_add_built(&metadata->header_fields, VW_PALETTE_KEY, &value);
}

int vw_metadata_palette(const vw_metadata *metadata, uint8_t rgba[256][4])
{
    vw_palette palette;
    if (vw_metadata_value_kind(metadata) != VW_VALUES_LABELS || metadata->components != 1 ||
        !vw_palette_parse(vw_pairs_find(&metadata->header_fields, VW_PALETTE_KEY), &palette))
        return 0;
    if (rgba)
        memcpy(rgba, palette.rgba, sizeof palette.rgba);
    return palette.count;
}

bool vw_palette_is_grey(const vw_palette *palette)
{
    for (int i = 0; i < palette->count; i++)
        if (palette->rgba[i][0] != palette->rgba[i][1] ||
            palette->rgba[i][0] != palette->rgba[i][2])
            return false;
    return true;
}

bool vw_palette_is_opaque(const vw_palette *palette)
{
    for (int i = 0; i < palette->count; i++)
        if (palette->rgba[i][3] != UINT8_MAX)
            return false;
    return true;
}

bool vw_can_index(const vw_image_info *info, const vw_palette *palette)
{
    return info->components <= 1 && vw_is_integer(info->type) &&
           (info->type != VW_INT8 || palette->count <= INT8_MAX + 1);
}

bool vw_palette_merge(vw_palette *palette, const vw_palette *other)
{
    const int64_t shared = vw_min(palette->count, other->count);
    if (shared == 0 ||
        memcmp(palette->rgba, other->rgba, (size_t)shared * sizeof *other->rgba) != 0)
        return false;
    if (other->count > palette->count)
        *palette = *other;
    return true;
}

/* A negative index reads as a large one, which lies past the palette's end. */
static uint64_t index_at(const char *indices, size_t size, int64_t i)
{
    return size == 1   ? ((const uint8_t *)indices)[i]
           : size == 2 ? ((const uint16_t *)indices)[i]
           : size == 4 ? ((const uint32_t *)indices)[i]
                       : ((const uint64_t *)indices)[i];
}

void vw_palette_apply(const vw_palette *palette, const char *indices, vw_type type,
                      const vw_view *colours)
{
    static const uint8_t black[4] = {0, 0, 0, UINT8_MAX};
    const int64_t *size = colours->size, *stride = colours->stride;
    const size_t index_bytes = vw_type_size(type);
    for (int64_t row = 0; row < size[VW_Y] * size[VW_Z] * size[VW_FRAME]; row++) {
        const int64_t plane = row / size[VW_Y];
        char *pixel = vw_view_data(colours) + row % size[VW_Y] * stride[VW_Y] +
                      plane % size[VW_Z] * stride[VW_Z] + plane / size[VW_Z] * stride[VW_FRAME];
        for (int64_t x = 0; x < size[VW_X]; x++, pixel += stride[VW_X]) {
            const uint64_t index = index_at(indices, index_bytes, row * size[VW_X] + x);
            const uint8_t *rgba = index < VW_PALETTE_ENTRIES ? palette->rgba[index] : black;
            for (int64_t c = 0; c < size[VW_COMPONENT]; c++)
                pixel[c * stride[VW_COMPONENT]] = (char)rgba[c];
        }
    }
}

/* The Zarr reader also gives a store's colours as 3D Slicer's segments. The palette now holds those
 * colours, so only the segments' names count as lost. */
static void take_store_palette(vw_writing *writing, vw_palette *palette)
{
    const char *colours = vw_metadata_key(writing->options->source, VW_STORE_PALETTE_KEY);
    if (writing->like.values != VW_VALUES_LABELS || writing->info.type != VW_UINT8 ||
        writing->info.components != 1 || !vw_palette_parse(colours, palette))
        return;
    for (size_t i = 0; i < writing->header_fields.count; i++) {
        vw_header_field *field = &writing->header_fields.items[i];
        if (strstr(field->name, "Segment") == field->name && !strstr(field->name, "_Name"))
            field->is_lost = false;
    }
}

void vw_writing_take_palette(vw_writing *writing, const char *format_name, vw_palette *palette)
{
    vw_header_field *field = vw_find_field(&writing->header_fields, VW_PALETTE_KEY);
    palette->count = 0;
    if (!field)
        take_store_palette(writing, palette);
    if (!field || !vw_palette_parse(field->value, palette))
        return;
    field->is_lost = false;
    if (writing->info.type == VW_UINT8)
        return;
    palette->count = 0;
    vw_warn(
        &writing->listener,
        "the palette is left out, since a %s gets one only for uint8; write that type, or .nrrd",
        format_name);
}
