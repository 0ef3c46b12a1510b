#include "io/formats/tiff/stack.h"

#include "io/formats/tiff/xml.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SCHEMA "http://www.openmicroscopy.org/Schemas/OME/2016-06"

const char *vw_ome_type_name(vw_type type)
{
    switch (type) {
    case VW_INT64:
    case VW_UINT64: return NULL;
    case VW_FLOAT32: return "float";
    case VW_FLOAT64: return "double";
    default: return vw_type_name(type);
    }
}

/* OME's colour is RRGGBBAA as a signed number. A field that is not RRGGBB is reported as lost. */
static void describe_colour(vw_header_field *field, vw_text *xml)
{
    if (!field || strlen(field->value) != 6 || strspn(field->value, "0123456789abcdefABCDEF") != 6)
        return;
    field->is_lost = false;
    const uint32_t rgba = (uint32_t)strtoul(field->value, NULL, 16) << 8 | UINT8_MAX;
    vw_text_print(xml, " Color=\"%" PRId32 "\"", (int32_t)rgba);
}

void vw_ome_describe_channels(vw_writing *writing, int64_t samples, vw_text *xml)
{
    for (int64_t c = 0; c < writing->info.components / samples; c++) {
        vw_text_print(xml, "<Channel ID=\"Channel:0:%" PRId64 "\" SamplesPerPixel=\"%" PRId64 "\"",
                      c, samples);
        vw_header_field *name =
            samples == 1 ? vw_find_channel_field(&writing->header_fields, c, "name") : NULL;
        if (name) {
            name->is_lost = false;
            vw_text_print(xml, " Name=\"");
            vw_text_xml(xml, name->value);
            vw_text_print(xml, "\"");
        }
        if (samples == 1)
            describe_colour(vw_find_channel_field(&writing->header_fields, c, "color"), xml);
        vw_text_print(xml, "/>\n");
    }
}

static void describe_quantity(vw_text *xml, const char *name, double number, const char *unit)
{
    vw_text_print(xml, " %s=", name);
    vw_text_number(xml, "\"", number);
    vw_text_print(xml, "\" %sUnit=\"%s\"", name, unit);
}

static void describe_lengths(vw_text *xml, const char *const names[3], const double lengths[3],
                             const vw_stack *stack)
{
    const char *unit =
        stack->unit_mm ? vw_unit_name(stack->unit_mm, VW_UNIT_OME) : "reference frame";
    for (int a = 0; a < (stack->is_volume ? 3 : 2); a++)
        describe_quantity(xml, names[a], lengths[a], unit);
}

static bool all_are(const double lengths[3], double value)
{
    return lengths[VW_X] == value && lengths[VW_Y] == value && lengths[VW_Z] == value;
}

/* OME states positions and times only for planes. Of too many planes, only the first is listed. */
static void describe_planes(const vw_stack *stack, double time_origin, vw_text *xml)
{
    enum { MOST_PLANES = 1 << 17 };
    static const char *const names[] = {"PositionX", "PositionY", "PositionZ"};
    const int64_t *size = stack->size;
    const double *origin = stack->origin;
    const bool is_moved = !all_are(origin, 0);
    const bool is_late = size[VW_TIMES] > 1 && time_origin != 0;
    const int64_t count = vw_stack_planes(size) <= MOST_PLANES ? vw_stack_planes(size) : 1;
    for (int64_t plane = 0; (is_moved || is_late) && plane < count; plane++) {
        const int64_t slice = plane / size[VW_CHANNELS];
        const int64_t z = slice % size[VW_SLICES], t = slice / size[VW_SLICES];
        const double position[] = {origin[VW_X], origin[VW_Y],
                                   origin[VW_Z] + (double)z * stack->spacing[VW_Z]};
        vw_text_print(xml, "<Plane TheC=\"%" PRId64 "\" TheZ=\"%" PRId64 "\" TheT=\"%" PRId64 "\"",
                      plane % size[VW_CHANNELS], z, t);
        if (is_moved)
            describe_lengths(xml, names, position, stack);
        if (is_late && (t == 0 || stack->time_step != 0))
            describe_quantity(xml, "DeltaT", time_origin + (double)t * stack->time_step, "s");
        vw_text_print(xml, "/>\n");
    }
}

void vw_ome_describe(const vw_image_info *stored, const vw_stack *stack, const vw_text *channels,
                     vw_text *xml)
{
    static const char *const names[] = {"PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"};
    const int64_t *size = stored->grid.size;
    vw_text_print(xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                       "<OME xmlns=\"" SCHEMA "\" "
                       "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" "
                       "xsi:schemaLocation=\"" SCHEMA " " SCHEMA "/ome.xsd\" Creator=\"voxwarp\">\n"
                       "<Image ID=\"Image:0\">\n");
    vw_text_print(xml,
                  "<Pixels ID=\"Pixels:0\" DimensionOrder=\"XYCZT\" Type=\"%s\" BigEndian=\"%s\" "
                  "Interleaved=\"%s\" SizeX=\"%" PRId64 "\" SizeY=\"%" PRId64 "\" SizeC=\"%" PRId64
                  "\" SizeZ=\"%" PRId64 "\" SizeT=\"%" PRId64 "\"",
                  vw_ome_type_name(stored->type), VW_BIG_ENDIAN_HOST ? "true" : "false",
                  stored->components > stack->size[VW_CHANNELS] ? "true" : "false", size[VW_X],
                  size[VW_Y], stored->components, size[VW_Z], stored->frames);
    if (stack->unit_mm != 0 || !all_are(stack->spacing, 1) || !all_are(stack->origin, 0))
        describe_lengths(xml, names, stack->spacing, stack);
    if (stack->time_step != 0)
        describe_quantity(xml, "TimeIncrement", stack->time_step, "s");
    vw_text_print(xml, ">\n");
    vw_text_append(xml, channels->bytes, channels->length);
    vw_text_print(xml, "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/>\n",
                  vw_stack_planes(stack->size));
    describe_planes(stack, stored->time_origin, xml);
    vw_text_print(xml, "</Pixels>\n</Image>\n</OME>");
}
