/* OME-TIFF's description: XML whose Image elements each have a Pixels element, which gives the
 * sizes, and whose TiffData elements say which page holds each plane. */
#include "io/formats/tiff/stack.h"
#include "io/formats/tiff/xml.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define vw_fail_ome(err, cause, ...)                                                              \
    vw_fail(err, VW_EFORMAT, "the OME description is damaged: " cause "; export the image again", \
            __VA_ARGS__)

/* `otherwise` is the attribute's text if it is absent. */
static vw_status read_integer(const vw_xml_element *element, const char *name,
                              const char *otherwise, int64_t least, int64_t *integer, vw_error *err)
{
    const char *given = vw_xml_attribute(element, name, otherwise), *cursor = given;
    if (!vw_scan_integer(&cursor, integer) || *vw_skip_spaces(cursor) || *integer < least)
        return vw_fail_ome(err, "%s is \"%.80s\"", name, given);
    return VW_OK;
}

/* Gives NaN if the attribute is absent. */
static vw_status read_number(const vw_xml_element *element, const char *name, double *number,
                             vw_error *err)
{
    const char *given = vw_xml_attribute(element, name, "NaN"), *cursor = given;
    if (!vw_scan_number(&cursor, number) || *vw_skip_spaces(cursor) || isinf(*number))
        return vw_fail_ome(err, "%s is \"%.80s\"", name, given);
    return VW_OK;
}

/* ---- Geometry -------------------------------------------------------------------------------- */

/* Positions and times count as even if they stray by less than this share of a step. */
static const double jitter = 0.1;

static const char no_unit[] = "reference frame";

/* Gives 0 if the attribute is absent. */
static vw_status read_step(const vw_xml_element *pixels, const char *name, double *step,
                           vw_error *err)
{
    VW_TRY(read_number(pixels, name, step, err));
    *step = isnan(*step) ? 0 : fabs(*step);
    return VW_OK;
}

/* `step` gets what the element states along x, y and z. */
static vw_status read_steps(const vw_xml_element *pixels, const vw_listener *listener,
                            vw_stack *stack, double step[3], vw_error *err)
{
    static const char *const names[] = {"PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"};
    double factor[3], interval;
    VW_TRY(read_step(pixels, "TimeIncrement", &interval, err));
    vw_stack_set_time_step(stack, interval, vw_xml_attribute(pixels, "TimeIncrementUnit", "s"),
                           listener);
    for (int a = 0; a < 3; a++)
        VW_TRY(read_step(pixels, names[a], &step[a], err));
    if (step[VW_X] == 0 && step[VW_Y] == 0 && step[VW_Z] == 0)
        return VW_OK;
    const char *const units[] = {vw_xml_attribute(pixels, "PhysicalSizeXUnit", "um"),
                                 vw_xml_attribute(pixels, "PhysicalSizeYUnit", "um"),
                                 vw_xml_attribute(pixels, "PhysicalSizeZUnit", "um")};
    vw_stack_set_units(stack, units, listener, factor);
    for (int a = 0; a < 3; a++)
        stack->spacing[a] = step[a] == 0 ? 1 : step[a] * factor[a];
    return VW_OK;
}

/* What the Plane elements state, in the stack's unit and in seconds. The rest is NaN. */
typedef struct plane_records {
    double unit_mm;   /* the stack's unit, or 0 if the pixels have no stated size */
    bool is_relative; /* the pixels' size is in OME's unit "reference frame" */
    double origin[3]; /* the first plane's position */
    double *depths;   /* the z of each slice of the first frame, even without a unit */
    double *times;    /* the time of each frame's first slice */
} plane_records;

static vw_status read_plane(const vw_xml_element *plane, int64_t z, int64_t t,
                            plane_records *records, vw_error *err)
{
    static const char *const names[][2] = {{"PositionX", "PositionXUnit"},
                                           {"PositionY", "PositionYUnit"},
                                           {"PositionZ", "PositionZUnit"}};
    if (z == 0) {
        VW_TRY(read_number(plane, "DeltaT", &records->times[t], err));
        const double seconds = vw_unit_in_seconds(vw_xml_attribute(plane, "DeltaTUnit", "s"));
        records->times[t] *= seconds ? seconds : NAN;
    }
    for (int a = 0; a < 3 && t == 0; a++) {
        double position;
        VW_TRY(read_number(plane, names[a][0], &position, err));
        const char *unit = vw_xml_attribute(plane, names[a][1], no_unit);
        const double mm = vw_unit_in_mm(unit);
        const bool is_length = mm != 0 && records->unit_mm != 0;
        position *= is_length ? mm / records->unit_mm : 1;
        if (z == 0 && (is_length || (records->is_relative && strcmp(unit, no_unit) == 0)))
            records->origin[a] = position;
        if (a == VW_Z)
            records->depths[z] = position;
    }
    return VW_OK;
}

static vw_status read_planes(const vw_xml_element *pixels, const int64_t *modulo,
                             const vw_stack *stack, plane_records *records, vw_error *err)
{
    VW_XML_EACH(plane, pixels, "Plane") {
        int64_t c, z, t;
        VW_TRY(read_integer(plane, "TheC", "0", 0, &c, err));
        VW_TRY(read_integer(plane, "TheZ", "0", 0, &z, err));
        VW_TRY(read_integer(plane, "TheT", "0", 0, &t, err));
        const bool is_first_channel = !c && !(z % modulo[VW_SLICES]) && !(t % modulo[VW_TIMES]);
        z /= modulo[VW_SLICES];
        t /= modulo[VW_TIMES];
        if (is_first_channel && z < stack->size[VW_SLICES] && t < stack->size[VW_TIMES])
            VW_TRY(read_plane(plane, z, t, records, err));
    }
    return VW_OK;
}

/* The mean step between values, or 0 unless all are present and they rise or fall throughout. */
static double mean_step(const double *values, int64_t count)
{
    const double step = count < 2 ? 0 : (values[count - 1] - values[0]) / (double)(count - 1);
    for (int64_t i = 1; i < count; i++)
        if (!((values[i] - values[i - 1]) * step > 0))
            return 0;
    return isfinite(step) ? step : 0;
}

static bool is_even(const double *values, int64_t count, double step)
{
    for (int64_t i = 1; i < count; i++)
        if (fabs(values[i] - values[0] - (double)i * step) > jitter * fabs(step))
            return false;
    return true;
}

/* A stated step outranks even positions, since it may be corrected for refraction. Positions
 * without a unit serve only to detect uneven slices. */
static void place_slices(const plane_records *records, bool states_step, vw_stack *stack)
{
    for (int a = 0; a < 3; a++)
        stack->origin[a] = isfinite(records->origin[a]) ? records->origin[a] : 0;
    const int64_t count = stack->size[VW_SLICES];
    const double *depths = records->depths, step = mean_step(depths, count);
    const bool has_unit = !isnan(records->origin[VW_Z]);
    if (step == 0)
        return;
    const bool is_uneven = !is_even(depths, count, step);
    if (is_uneven || (has_unit && !states_step))
        stack->spacing[VW_Z] = fabs(step);
    if (has_unit)
        stack->spacing[VW_Z] = copysign(stack->spacing[VW_Z], step);
    if (is_uneven && !stack->dialect)
        stack->dialect = "an OME-TIFF whose slices lie unevenly";
    for (int64_t z = 0; is_uneven && z < count; z++)
        vw_text_append(&stack->metadata.nodes[VW_Z], &(double){fabs(depths[z] - depths[0])},
                       sizeof(double));
}

/* Uneven frames have no step, unless one is stated. Their times are kept in a header field. */
static void time_frames(const double *times, vw_stack *stack)
{
    const int64_t count = stack->size[VW_TIMES];
    const double step = mean_step(times, count);
    if (count > 1 && isfinite(times[0]))
        stack->time_origin = times[0];
    if (step <= 0)
        return;
    if (is_even(times, count, step)) {
        stack->time_step = stack->time_step != 0 ? stack->time_step : step;
        return;
    }
    vw_text list = {0};
    for (int64_t t = 0; t < count; t++)
        vw_text_number(&list, t ? " " : "", times[t]);
    vw_pairs_add_built(&stack->metadata.header_fields, "frame_times", &list);
}

/* Sets the spacing, origin and times of a stack that has its sizes. `modulo` says how many of OME's
 * planes along each axis make one step of the stack. */
static vw_status read_geometry(const vw_xml_element *pixels, const int64_t modulo[VW_STACK_AXES],
                               const vw_listener *listener, vw_stack *stack, vw_error *err)
{
    double step[3];
    VW_TRY(read_steps(pixels, listener, stack, step, err));
    const int64_t slices = stack->size[VW_SLICES], count = slices + stack->size[VW_TIMES];
    double *values = calloc((size_t)count, sizeof *values);
    if (!values)
        return vw_fail_memory(err);
    for (int64_t i = 0; i < count; i++)
        values[i] = NAN;
    plane_records records = {step[VW_X] != 0 ? stack->unit_mm : 0,
                             strcmp(vw_xml_attribute(pixels, "PhysicalSizeXUnit", ""), no_unit) ==
                                 0,
                             {NAN, NAN, NAN},
                             values,
                             values + slices};
    const vw_status status = read_planes(pixels, modulo, stack, &records, err);
    if (status == VW_OK) {
        place_slices(&records, step[VW_Z] != 0, stack);
        time_frames(records.times, stack);
    }
    free(values);
    return status;
}

static const char axis_letters[] = "CZT"; /* VW_CHANNELS ... VW_TIMES */

/* ---- Files and images ------------------------------------------------------------------------ */

static const vw_xml_element *pixels_of(const vw_xml_element *image)
{
    const vw_xml_element *pixels = vw_xml_child(image, "Pixels", NULL);
    return vw_xml_child(pixels, "MetadataOnly", NULL) ? NULL : pixels;
}

static bool starts_with_same_word(const char *a, const char *b)
{
    const size_t length = strcspn(a, " \t\r\n");
    return length == strcspn(b, " \t\r\n") && strncmp(a, b, length) == 0;
}

/* Names change when files are copied, so a file is known by its UUID. */
static bool spans_files(const vw_xml_element *root)
{
    const char *own = vw_xml_attribute(root, "UUID", NULL), *first_name = NULL;
    for (const vw_xml_element *each = root + 1; each <= root + root->descendants; each++) {
        if (strcmp(each->name, "UUID") != 0 || strcmp(each[-1].name, "TiffData") != 0)
            continue;
        const char *name = vw_xml_attribute(each, "FileName", "");
        own = own ? own : each->text;
        first_name = first_name ? first_name : name;
        if (*each->text ? !starts_with_same_word(each->text, own) : strcmp(name, first_name) != 0)
            return true;
    }
    return vw_xml_child(root, "BinaryOnly", NULL) != NULL;
}

/* A slide scanner's pictures of the whole slide are read only when they are asked for. */
static bool is_overview(const char *name)
{
    return vw_name_is(name, "label|label image|macro|macro image|overview|thumbnail");
}

static vw_status choose_image(const vw_xml_element *root, const char *series,
                              const vw_listener *listener, vw_stack *stack,
                              const vw_xml_element **chosen, vw_error *err)
{
    int64_t count = 0, matches = 0;
    char list[200] = "";
    VW_XML_EACH(image, root, "Image") {
        if (!pixels_of(image))
            continue;
        const char *name = vw_xml_attribute(image, "Name", "");
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, count++);
        if (series ? strcmp(series, number) == 0 || strcmp(series, name) == 0
                   : count == 1 || !is_overview(name)) {
            *chosen = matches++ ? *chosen : image;
        }
        const size_t length = strlen(list);
        if (count <= 4)
            snprintf(list + length, sizeof list - length, "%s%s \"%.30s\"", length ? ", " : "",
                     number, name);
    }
    if (count == 0)
        return vw_fail_ome(err, "%s", "it has no Pixels element");
    if (count > 1)
        stack->unread = "several images";
    stack->has_chosen = true;
    if (matches == 1)
        return VW_OK;
    const char *more = count > 4 ? ", ..." : "";
    if (series)
        return vw_fail(err, VW_EINVAL, "the file holds %" PRId64 " image%s; choose one of %s%s",
                       count, count > 1 ? "s" : "", list, more);
    vw_warn(
        listener,
        "the file holds several images, and the first is read; `tiff_series` chooses among %s%s",
        list, more);
    return VW_OK;
}

/* ---- Planes ---------------------------------------------------------------------------------- */

static vw_status read_order(const vw_xml_element *pixels, int order[VW_STACK_AXES], vw_error *err)
{
    const char *given = vw_xml_attribute(pixels, "DimensionOrder", "");
    const bool starts_well = strlen(given) == 5 && strncmp(given, "XY", 2) == 0;
    for (int a = 0; a < VW_STACK_AXES; a++) {
        const char *letter = starts_well ? strchr(given, axis_letters[a]) : NULL;
        if (!letter)
            return vw_fail_ome(err, "DimensionOrder is \"%.80s\"", given);
        order[letter - given - 2] = a;
    }
    return VW_OK;
}

static vw_status read_sizes(const vw_xml_element *pixels, const vw_pages *pages, vw_stack *stack,
                            vw_error *err)
{
    static const char *const names[] = {"SizeC", "SizeZ", "SizeT"};
    int64_t size[VW_STACK_AXES];
    for (int a = 0; a < VW_STACK_AXES; a++)
        VW_TRY(read_integer(pixels, names[a], "", 1, &size[a], err));
    VW_TRY(read_integer(pixels, "SizeX", "0", 0, &stack->page_size[VW_X], err));
    VW_TRY(read_integer(pixels, "SizeY", "0", 0, &stack->page_size[VW_Y], err));
    /* SizeC counts red, green and blue apart. The first page may be another image's. */
    int64_t samples = pages->samples;
    const vw_xml_element *channel = vw_xml_child(pixels, "Channel", NULL);
    if (channel && stack->unread)
        VW_TRY(read_integer(channel, "SamplesPerPixel", "1", 1, &samples, err));
    if (size[VW_CHANNELS] % samples == 0)
        size[VW_CHANNELS] /= samples;
    if (!pages->count && vw_stack_planes(size) > VW_MOST_PAGES)
        return vw_fail(err, VW_EFORMAT, "the image has more than %d planes; split it",
                       VW_MOST_PAGES);
    if (pages->count && vw_stack_planes(size) > pages->count)
        return vw_fail(err, VW_EFORMAT,
                       "the file is truncated: its OME description has %" PRId64
                       " channels, %" PRId64 " slices and %" PRId64 " frames, but it holds %" PRId64
                       " pages; copy or export it again",
                       size[VW_CHANNELS], size[VW_SLICES], size[VW_TIMES], pages->count);
    memcpy(stack->size, size, sizeof size);
    return VW_OK;
}

/* `budget` is the planes that may still be assigned, so that repeats cannot take long. */
static vw_status read_run(const vw_xml_element *run, const int *order, const vw_pages *pages,
                          vw_stack *stack, int64_t *budget, vw_error *err)
{
    static const char *const names[] = {"FirstC", "FirstZ", "FirstT"};
    int64_t first[VW_STACK_AXES], page, count;
    for (int a = 0; a < VW_STACK_AXES; a++) {
        VW_TRY(read_integer(run, names[a], "0", 0, &first[a], err));
        if (first[a] >= stack->size[a])
            return vw_fail_ome(err, "%s is %" PRId64 ", beyond the image", names[a], first[a]);
    }
    const char *count_name = vw_xml_attribute(run, "NumPlanes", NULL) ? "NumPlanes" : "PlaneCount";
    VW_TRY(read_integer(run, "IFD", "0", 0, &page, err));
    VW_TRY(read_integer(run, count_name, "1", 0, &count, err));
    if (!vw_xml_attribute(run, "IFD", NULL) && !vw_xml_attribute(run, count_name, NULL))
        count = pages->count;
    if (count > pages->count - page)
        return vw_fail_ome(err, "it names pages beyond the file's %" PRId64, pages->count);
    *budget -= vw_min(count, vw_stack_planes(stack->size));
    if (*budget < 0)
        return vw_fail_ome(err, "%s", "it lists the same planes again and again");
    vw_stack_assign(stack, order, first, page, count);
    return VW_OK;
}

static vw_status read_runs(const vw_xml_element *pixels, const int *order, const vw_pages *pages,
                           vw_stack *stack, vw_error *err)
{
    VW_TRY(vw_stack_clear_pages(stack, err));
    const int64_t planes = vw_stack_planes(stack->size);
    int64_t budget = 4 * planes + VW_MOST_PAGES;
    VW_XML_EACH(run, pixels, "TiffData")
        VW_TRY(read_run(run, order, pages, stack, &budget, err));
    if (!vw_xml_child(pixels, "TiffData", NULL) && !stack->unread)
        vw_stack_assign(stack, order, (const int64_t[VW_STACK_AXES]){0}, 0, planes);
    for (int64_t i = 0; i < planes; i++)
        if (stack->page[i] < 0)
            return vw_fail_ome(err, "no page holds plane %" PRId64 " of %" PRId64, i + 1, planes);
    return VW_OK;
}

/* ---- Further axes ---------------------------------------------------------------------------- */

/* A Modulo annotation hides a further axis, such as lifetimes or angles, within z or t. */
static vw_status read_modulo_size(const vw_xml_element *along, int64_t outer_size, int64_t *size,
                                  vw_error *err)
{
    double start, end, step, count = 0;
    VW_TRY(read_number(along, "Start", &start, err));
    VW_TRY(read_number(along, "End", &end, err));
    VW_TRY(read_number(along, "Step", &step, err));
    VW_XML_EACH(label, along, "Label")
        count++;
    if (count == 0)
        count = floor((end - start) / (isnan(step) ? 1 : step) + 1e-3) + 1;
    if (!(count >= 1 && count <= (double)outer_size) || outer_size % (int64_t)count != 0)
        return vw_fail_ome(err, "%s does not divide its axis of %" PRId64, along->name, outer_size);
    *size = (int64_t)count;
    return VW_OK;
}

static vw_status read_modulo(const vw_xml_element *root, const vw_xml_element *image,
                             const vw_stack *stack, int64_t modulo[VW_STACK_AXES], vw_error *err)
{
    static const char *const names[] = {[VW_SLICES] = "ModuloAlongZ", [VW_TIMES] = "ModuloAlongT"};
    const vw_xml_element *annotations = vw_xml_child(root, "StructuredAnnotations", NULL);
    const vw_xml_element *found = NULL;
    int64_t budget = 16 * (int64_t)VW_XML_MOST_ELEMENTS; /* bounds the elements searched */
    VW_XML_EACH(annotation, annotations, "XMLAnnotation") {
        const vw_xml_element *each =
            vw_xml_child(vw_xml_child(annotation, "Value", NULL), "Modulo", NULL);
        if (!each)
            continue;
        if ((budget -= image->descendants) < 0)
            return vw_fail_ome(err, "%s", "it has too many Modulo annotations");
        const char *id = vw_xml_attribute(annotation, "ID", "");
        VW_XML_EACH(reference, image, "AnnotationRef")
            found = strcmp(id, vw_xml_attribute(reference, "ID", "")) == 0 ? each : found;
    }
    for (int a = VW_SLICES; a <= VW_TIMES; a++) {
        const vw_xml_element *along = vw_xml_child(found, names[a], NULL);
        if (along)
            VW_TRY(read_modulo_size(along, stack->size[a], &modulo[a], err));
    }
    return VW_OK;
}

/* A Modulo axis is folded into the channels as a faster index, in the order of its outer axis. */
static vw_status unfold_modulo(const int64_t *modulo, const int *order, vw_stack *stack,
                               vw_error *err)
{
    const int64_t channels = stack->size[VW_CHANNELS], slices = stack->size[VW_SLICES];
    const int64_t along_z = modulo[VW_SLICES], along_t = modulo[VW_TIMES];
    int64_t *size = stack->size, *folded = stack->page;
    size[VW_CHANNELS] *= along_z * along_t;
    size[VW_SLICES] /= along_z;
    size[VW_TIMES] /= along_t;
    if (!folded)
        return VW_OK;
    const bool z_is_faster = order[order[0] == VW_CHANNELS] == VW_SLICES;
    const vw_status status = vw_stack_clear_pages(stack, err);
    for (int64_t i = 0; status == VW_OK && i < vw_stack_planes(size); i++) {
        const int64_t z = i / channels % slices, t = i / channels / slices;
        const int64_t further =
            z_is_faster ? t % along_t * along_z + z % along_z : z % along_z * along_t + t % along_t;
        const int64_t slice = t / along_t * size[VW_SLICES] + z / along_z;
        stack->page[(slice * channels + i % channels) * along_z * along_t + further] = folded[i];
    }
    free(folded);
    return status;
}

/* ---- The whole ------------------------------------------------------------------------------- */

/* Names and colours are read only if each channel is one component. A colour is a signed RGBA. */
static void read_channels(const vw_xml_element *pixels, vw_stack *stack)
{
    int64_t count = 0, components = 0, rgba;
    VW_XML_EACH(channel, pixels, "Channel")
        count++;
    read_integer(pixels, "SizeC", "", 1, &components, NULL);
    if (count != components || count != stack->size[VW_CHANNELS])
        return;
    count = 0;
    VW_XML_EACH(channel, pixels, "Channel") {
        vw_stack_name_channel(stack, count, vw_xml_attribute(channel, "Name", ""));
        if (read_integer(channel, "Color", "", INT32_MIN, &rgba, NULL) == VW_OK)
            vw_stack_colour_channel(stack, count, (uint32_t)rgba >> 8);
        count++;
    }
}

static vw_status read_document(const vw_xml_element *root, const vw_pages *pages,
                               const vw_listener *listener, vw_stack *stack, vw_error *err)
{
    stack->format_name = "OME-TIFF";
    stack->is_measured = true;
    if (spans_files(root)) {
        stack->dialect = "one of several OME-TIFF files";
        stack->unread = "the description that joins it to other OME-TIFF files";
    }
    const vw_xml_element *image = NULL;
    VW_TRY(choose_image(root, pages->series, listener, stack, &image, err));
    const vw_xml_element *pixels = pixels_of(image);
    int order[VW_STACK_AXES];
    int64_t modulo[] = {1, 1, 1};
    VW_TRY(read_sizes(pixels, pages, stack, err));
    VW_TRY(read_order(pixels, order, err));
    if (pages->count)
        VW_TRY(read_runs(pixels, order, pages, stack, err));
    VW_TRY(read_modulo(root, image, stack, modulo, err));
    VW_TRY(unfold_modulo(modulo, order, stack, err));
    read_channels(pixels, stack);
    return read_geometry(pixels, modulo, listener, stack, err);
}

vw_status vw_ome_parse(const char *text, const vw_pages *pages, const vw_listener *listener,
                       vw_stack *stack, vw_error *err)
{
    vw_xml xml;
    vw_status status = vw_xml_parse(text, "the OME description", &xml, err);
    if (status == VW_OK && strcmp(xml.root->name, "OME") == 0)
        status = read_document(xml.root, pages, listener, stack, err);
    vw_xml_release(&xml);
    return status;
}
