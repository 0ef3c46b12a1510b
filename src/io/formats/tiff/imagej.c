/* ImageJ's description and its two private tags. */
#include "io/formats/tiff/stack.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* ---- The description ------------------------------------------------------------------------- */

/* ImageJ's description: lines of key=value, as Java's properties. */

static const char *const size_keys[] = {"channels", "slices", "frames"};
static const char *const origin_keys[] = {"xorigin", "yorigin", "zorigin"};

/* ImageJ uses a palette only for display, so this key marks one that belongs to the values. ImageJ
 * drops the key when it saves a file. */
static const char palette_key[] = "voxwarp_palette";

typedef struct value {
    bool found;
    char text[64];
} value;

/* Java escapes the micro and angstrom signs, and old versions of ImageJ wrote them in Latin-1. */
static const struct {
    const char *written, *plain;
} signs[] = {{"\\u00B5", "u"},        {"\\u03BC", "u"},        {"\xc2\xb5", "u"},   {"\xb5", "u"},
             {"\\u00C5", "angstrom"}, {"\\u212B", "angstrom"}, {"\xc5", "angstrom"}};

/* Copies `length` bytes, with their signs spelled plainly. What exceeds `room` is cut off. */
static void spell_out(const char *text, size_t length, char *plain, size_t room)
{
    size_t used = 0;
    for (size_t at = 0; at < length && used + 1 < room;) {
        int i = 0;
        while (i < VW_COUNT(signs) &&
               strncasecmp(text + at, signs[i].written, strlen(signs[i].written)) != 0)
            i++;
        if (i == VW_COUNT(signs)) {
            plain[used++] = text[at++];
            continue;
        }
        at += strlen(signs[i].written);
        for (const char *c = signs[i].plain; *c && used + 1 < room; c++)
            plain[used++] = *c;
    }
    plain[used] = '\0';
}

static value value_of(const char *text, const char *key, const char *otherwise)
{
    value result = {.found = false};
    snprintf(result.text, sizeof result.text, "%s", otherwise);
    for (const char *line = text; *line; line = vw_skip_spaces(line + strcspn(line, "\r\n"))) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        const char *start = line + strlen(key);
        if (!vw_scan_char(&start, '='))
            continue;
        start += strspn(start, " \t");
        result.found = true;
        spell_out(start, strcspn(start, "\r\n"), result.text, sizeof result.text);
    }
    return result;
}

static bool is_set(const char *text, const char *key)
{
    return strcmp(value_of(text, key, "").text, "true") == 0;
}

static vw_status fail_value(const char *key, const value *given, vw_error *err)
{
    return vw_fail(err, VW_EFORMAT,
                   "ImageJ's description is damaged: %s is \"%s\"; save the image again", key,
                   given->text);
}

static vw_status read_number(const char *text, const char *key, const char *otherwise,
                             double *number, vw_error *err)
{
    const value given = value_of(text, key, otherwise);
    return vw_parse_numbers(given.text, 1, number) ? VW_OK : fail_value(key, &given, err);
}

/* Gives 0 if the key is absent. */
static vw_status read_count(const char *text, const char *key, int64_t *count, vw_error *err)
{
    const value given = value_of(text, key, "0");
    const char *cursor = given.text;
    const bool is_valid =
        vw_scan_integer(&cursor, count) && !*vw_skip_spaces(cursor) && *count >= 0;
    return is_valid ? VW_OK : fail_value(key, &given, err);
}

static vw_status read_sizes(const char *text, const vw_pages *pages, const vw_listener *listener,
                            vw_stack *stack, vw_error *err)
{
    int64_t images, size[VW_STACK_AXES];
    VW_TRY(read_count(text, "images", &images, err));
    for (int a = 0; a < VW_STACK_AXES; a++)
        VW_TRY(read_count(text, size_keys[a], &size[a], err));
    const bool states_slices = size[VW_SLICES] > 0;
    for (int a = 0; a < VW_STACK_AXES; a++)
        size[a] = vw_max(size[a], 1);

    /* Beyond 4 GB ImageJ lists only the first page. */
    const int64_t planes = pages->more_may_follow ? vw_max(images, 1) : pages->count;
    if (!states_slices)
        size[VW_SLICES] = vw_max(planes / vw_stack_planes(size), 1);
    if (size[VW_CHANNELS] == pages->samples && vw_stack_planes(size) / pages->samples == planes)
        size[VW_CHANNELS] = 1; /* ImageJ counts the samples of 16-bit RGB as channels */
    if (vw_stack_planes(size) == planes) {
        memcpy(stack->size, size, sizeof size);
        stack->is_volume = states_slices;
        if (images <= planes * pages->samples)
            return VW_OK;
    }
    stack->size[VW_CHANNELS] = stack->size[VW_TIMES] = 1;
    stack->size[VW_SLICES] = planes;
    vw_warn(listener,
            "ImageJ's description does not match the file's %" PRId64
            " pages, so those are read as slices; check that none is missing",
            planes);
    return VW_OK;
}

static vw_status read_geometry(const char *text, const vw_pages *pages, const vw_listener *listener,
                               vw_stack *stack, vw_error *err)
{
    const char *unit_of_tags = pages->unit_mm == 0 ? "" : pages->unit_mm == 10 ? "cm" : "inch";
    const value x = value_of(text, "unit", unit_of_tags);
    const value y = value_of(text, "yunit", x.text), z = value_of(text, "zunit", x.text);
    double factor[3], step[3] = {pages->pixel[VW_X], pages->pixel[VW_Y]};
    vw_stack_set_units(stack, (const char *const[]){x.text, y.text, z.text}, listener, factor);
    VW_TRY(read_number(text, "spacing", "1", &step[VW_Z], err));
    if (pages->unit_mm == 10 && strcmp(x.text, "um") == 0) /* here ImageJ takes the tags' unit */
        factor[VW_X] = factor[VW_Y] = 1e4;
    for (int a = 0; a < 3; a++) {
        double index_of_zero;
        VW_TRY(read_number(text, origin_keys[a], "0", &index_of_zero, err));
        stack->spacing[a] = step[a] == 0 ? 1 : fabs(step[a]) * factor[a];
        stack->origin[a] = 0 - index_of_zero * stack->spacing[a];
    }
    if (is_set(text, "inverty")) { /* y rises upward, by default from the last row */
        const double height = (double)(pages->size[VW_Y] - 1) * stack->spacing[VW_Y];
        stack->origin[VW_Y] = stack->origin[VW_Y] != 0 ? -stack->origin[VW_Y] : height;
        stack->spacing[VW_Y] *= -1;
    }
    return VW_OK;
}

static vw_status read_calibration(const char *text, vw_calibration *calibration, vw_error *err)
{
    const bool has_coefficients = value_of(text, "c1", "").found;
    VW_TRY(read_count(text, "cf", &calibration->function, err));
    for (int i = 0; i < VW_COUNT(calibration->coefficients); i++)
        VW_TRY(read_number(text, (const char[]){'c', (char)('0' + i), '\0'}, "0",
                           &calibration->coefficients[i], err));
    calibration->clips_at_zero = is_set(text, "zeroclip");
    return vw_calibration_validate(calibration, has_coefficients, err);
}

vw_status vw_imagej_parse(const char *text, const vw_pages *pages, const vw_listener *listener,
                          vw_stack *stack, vw_error *err)
{
    double interval;
    stack->format_name = "ImageJ TIFF";
    stack->is_measured = !value_of(text, palette_key, "").found;
    if (pages->count)
        VW_TRY(read_sizes(text, pages, listener, stack, err));
    VW_TRY(read_geometry(text, pages, listener, stack, err));
    VW_TRY(read_number(text, "finterval", "0", &interval, err));
    vw_stack_set_time_step(stack, interval, value_of(text, "tunit", "sec").text, listener);
    return read_calibration(text, &stack->calibration, err);
}

static void describe_number(vw_text *text, const char *key, double number)
{
    vw_text_print(text, "%s=", key);
    vw_text_number(text, "", number);
    vw_text_print(text, "\n");
}

void vw_imagej_describe(const vw_stack *stack, vw_text *text)
{
    const int64_t *size = stack->size;
    vw_text_print(text, "ImageJ=1.11a\nimages=%" PRId64 "\n", vw_stack_planes(size));
    for (int a = 0; a < VW_STACK_AXES; a++)
        if (size[a] > 1 || (a == VW_SLICES && stack->is_volume))
            vw_text_print(text, "%s=%" PRId64 "\n", size_keys[a], size[a]);
    if (size[VW_CHANNELS] > 1 || size[VW_TIMES] > 1)
        vw_text_print(text, "hyperstack=true\n");
    if (size[VW_CHANNELS] > 1)
        vw_text_print(text, "mode=grayscale\n");
    if (stack->has_palette)
        vw_text_print(text, "%s=true\n", palette_key);
    vw_text_print(text, "unit=%s\n",
                  stack->unit_mm ? vw_unit_name(stack->unit_mm, VW_UNIT_ASCII) : "pixel");
    if (stack->is_volume)
        describe_number(text, "spacing", stack->spacing[VW_Z]);
    if (stack->time_step != 0)
        describe_number(text, "finterval", stack->time_step);
    for (int a = 0; a < 3; a++)
        if (stack->origin[a] != 0)
            describe_number(text, origin_keys[a], -stack->origin[a] / stack->spacing[a]);
}

/* ---- Channels -------------------------------------------------------------------------------- */

/* The names and colours of channels, in ImageJ's own two tags. One holds parts, and the other their
 * lengths. The first part is "IJIJ", then the type and count of each run of later parts. */

/* A label is UTF-16. Only its first line is a name. */
static void name_channel(bool is_big_endian, const uint8_t *label, size_t length, int64_t channel,
                         vw_stack *stack)
{
    char name[256] = "", *from = (char *)label, *to = name;
    iconv_t state = iconv_open("UTF-8", is_big_endian ? "UTF-16BE" : "UTF-16LE");
    if (state == (iconv_t)-1) {
        stack->metadata.header_fields.out_of_memory |= errno == ENOMEM;
        return;
    }
    iconv(state, &from, &length, &to, &(size_t){sizeof name - 1});
    iconv_close(state);
    name[strcspn(name, "\r\n")] = '\0';
    vw_stack_name_channel(stack, channel, name);
}

/* Labels belong to planes, and name the channels if every slice and frame repeats them. */
static void read_labels(bool is_big_endian, const uint8_t *labels, const uint32_t *lengths,
                        vw_stack *stack)
{
    const int64_t channels = stack->size[VW_CHANNELS];
    const uint8_t *earlier = labels, *later = labels;
    for (int64_t i = 0; i < vw_stack_planes(stack->size); later += lengths[i++]) {
        if (i < channels)
            continue;
        if (lengths[i] != lengths[i - channels] || memcmp(earlier, later, lengths[i]) != 0)
            return;
        earlier += lengths[i];
    }
    for (int64_t c = 0; c < channels; labels += lengths[c++])
        name_channel(is_big_endian, labels, lengths[c], c, stack);
}

/* A lookup table has 256 reds, then the greens and the blues. Its last entry is its colour. */
static void read_tables(const uint8_t *tables, const uint32_t *lengths, vw_stack *stack)
{
    for (int64_t c = 0; c < stack->size[VW_CHANNELS]; tables += lengths[c++])
        if (lengths[c] == 3 * 256)
            vw_stack_colour_channel(stack, c,
                                    (uint32_t)(tables[255] << 16 | tables[511] << 8 | tables[767]));
}

void vw_imagej_read_channels(const uint8_t *bytes, int64_t length, const uint32_t *lengths,
                             int64_t count, vw_stack *stack)
{
    enum { MAGIC = 0x494a494a, LABELS = 0x6c61626c, TABLES = 0x6c757473 };
    for (int64_t i = 0; i < count; i++)
        length -= lengths[i];
    if (count == 0 || length < 0 || lengths[0] < 4 || stack->size[VW_CHANNELS] == 1)
        return;
    const bool is_big_endian = bytes[0] == 'I';
    if (vw_load_uint(bytes, 4, is_big_endian) != MAGIC)
        return;
    const uint8_t *part = bytes + lengths[0];
    for (int64_t at = 4, first = 1; at + 8 <= lengths[0]; at += 8) {
        const int64_t type = (int64_t)vw_load_uint(bytes + at, 4, is_big_endian),
                      run = (int64_t)vw_load_uint(bytes + at + 4, 4, is_big_endian);
        if (run > count - first)
            return;
        if (type == LABELS && run == vw_stack_planes(stack->size))
            read_labels(is_big_endian, part, lengths + first, stack);
        if (type == TABLES && run == stack->size[VW_CHANNELS])
            read_tables(part, lengths + first, stack);
        for (const int64_t end = first + run; first < end; first++)
            part += lengths[first];
    }
}
