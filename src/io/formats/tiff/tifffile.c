/* The description that Python's tifffile writes: {"shape": [5, 30, 64, 64], "axes": "TZYX"}, with
 * whatever else its caller added. */
#include "io/formats/tiff/stack.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

enum { MOST_AXES = 64 };

/* The axes that are longer than 1, slowest first. An unnamed one has the letter 'q'. */
typedef struct shape {
    int count;
    int64_t size[MOST_AXES];
    char letter[MOST_AXES];
} shape;

static void add_axis(shape *axes, int64_t size, char letter)
{
    axes->size[axes->count] = size;
    axes->letter[axes->count] = letter == 'i' ? 'q' : letter;
    axes->count += size > 1;
}

static const char *string_of(const json_t *fields, const char *key, const char *otherwise)
{
    const char *string = json_string_value(json_object_get(fields, key));
    return string ? string : otherwise;
}

static double length_of(const json_t *fields, const char *key)
{
    return fabs(json_number_value(json_object_get(fields, key)));
}

/* The letters of "axes", or NULL unless there is one for each of `count` axes. */
static const char *letters_of(const json_t *fields, size_t count)
{
    const char *letters = string_of(fields, "axes", "");
    return strlen(letters) == count ? letters : NULL;
}

static bool read_shape(const json_t *fields, shape *axes)
{
    const json_t *sizes = json_object_get(fields, "shape");
    const size_t count = json_array_size(sizes);
    const char *letters = letters_of(fields, count);
    for (size_t i = 0; i < count && count <= MOST_AXES; i++) {
        const double size = json_number_value(json_array_get(sizes, i));
        if (size < 1 || size > UINT32_MAX)
            return false;
        add_axis(axes, (int64_t)size, letters ? vw_lower_case(letters[i]) : 'q');
    }
    return count > 0 && count <= MOST_AXES;
}

/* Takes the axes of a page off the end. Returns false if the shape is another picture's, as after
 * an editor has cropped the file, or if it calls those axes something else. */
static bool take_page_axes(const vw_pages *pages, shape *axes, vw_stack *stack)
{
    shape page = {0};
    add_axis(&page, pages->is_planar ? pages->samples : 1, 's');
    add_axis(&page, pages->size[VW_Y], 'y');
    add_axis(&page, pages->size[VW_X], 'x');
    add_axis(&page, pages->is_planar ? 1 : pages->samples, 's');
    bool are_named_alike = true;
    while (page.count > 0) {
        if (axes->count == 0 || axes->size[--axes->count] != page.size[--page.count])
            return false;
        const char letter = axes->letter[axes->count], own = page.letter[page.count];
        are_named_alike &= letter == 'q' || (own == 's' ? !strchr("tzyx", letter) : letter == own);
    }
    if (!are_named_alike)
        stack->dialect = "a TIFF whose pages are not the planes of tifffile's axes";
    return are_named_alike;
}

static vw_status arrange_pages(const shape *axes, const vw_pages *pages, vw_stack *stack,
                               vw_error *err)
{
    int64_t size[VW_STACK_AXES] = {1, 1, 1};
    int order[VW_STACK_AXES], placed = 0;
    for (int i = axes->count - 1; i >= 0; i--) {
        const char letter = axes->letter[i];
        const int axis = letter == 'c' ? VW_CHANNELS : letter == 't' ? VW_TIMES : VW_SLICES;
        if (size[axis] > 1 || !strchr("ctzq", letter)) {
            stack->dialect = "a TIFF of further or unnamed axes, as tifffile writes it";
            return VW_OK;
        }
        size[axis] = axes->size[i];
        order[placed++] = axis;
    }
    stack->described_pages = vw_stack_planes(size);
    if (pages->count < 2 || size[VW_CHANNELS] * size[VW_TIMES] == 1)
        return VW_OK;
    if (stack->described_pages != pages->count)
        return vw_fail(err, VW_EFORMAT,
                       "tifffile's description has %" PRId64 " planes, but the file holds %" PRId64
                       " pages; copy or save it again",
                       stack->described_pages, pages->count);
    for (int axis = 0; axis < VW_STACK_AXES; axis++)
        if (size[axis] == 1)
            order[placed++] = axis;
    memcpy(stack->size, size, sizeof size);
    VW_TRY(vw_stack_clear_pages(stack, err));
    vw_stack_assign(stack, order, (const int64_t[VW_STACK_AXES]){0}, 0, pages->count);
    return VW_OK;
}

/* A list of spacings follows the array's spatial axes. A single number is along z, as in ImageJ. */
static void read_spacing(const json_t *fields, double step[3])
{
    const json_t *list = json_object_get(fields, "spacing");
    const size_t count = json_array_size(list);
    const char *letters = letters_of(fields, count);
    if (!letters && count >= 2 && count <= 3)
        letters = &"zyx"[3 - count];
    step[VW_Z] = length_of(fields, "spacing");
    for (size_t i = 0; letters && i < count; i++) {
        const int axis = vw_lower_case(letters[i]) - 'x';
        if (axis >= VW_X && axis <= VW_Z)
            step[axis] = fabs(json_number_value(json_array_get(list, i)));
    }
}

/* tifffile itself gives these keys no meaning. It accepts them for ImageJ's and OME's descriptions,
 * so people pass them for other files too. */
static void read_geometry(const json_t *fields, const vw_pages *pages, const vw_listener *listener,
                          vw_stack *stack)
{
    static const char *const ome_keys[][2] = {{"PhysicalSizeX", "PhysicalSizeXUnit"},
                                              {"PhysicalSizeY", "PhysicalSizeYUnit"},
                                              {"PhysicalSizeZ", "PhysicalSizeZUnit"}};
    const bool has_increment = length_of(fields, "TimeIncrement") != 0;
    vw_stack_set_time_step(stack, length_of(fields, has_increment ? "TimeIncrement" : "finterval"),
                           string_of(fields, has_increment ? "TimeIncrementUnit" : "tunit", "s"),
                           listener);

    /* Inches are only tifffile's default for a resolution, whereas other units were asked for. */
    const bool tags_rule = pages->unit_mm != 0 && pages->unit_mm != 25.4;
    const char *unit_of_tags = tags_rule ? vw_unit_name(pages->unit_mm, VW_UNIT_ASCII) : NULL;
    const char *unit = string_of(fields, "unit", NULL), *units[3];
    double step[3] = {0}, factor[3];
    bool is_stated = unit != NULL;
    read_spacing(fields, step);
    for (int a = 0; a < 3; a++) {
        units[a] = unit ? unit : unit_of_tags ? unit_of_tags : "";
        if (length_of(fields, ome_keys[a][0]) != 0) {
            step[a] = length_of(fields, ome_keys[a][0]);
            units[a] = string_of(fields, ome_keys[a][1], "um");
        }
        is_stated |= step[a] != 0;
    }
    if (!is_stated)
        return;
    vw_stack_set_units(stack, units, listener, factor);
    for (int a = 0; a < 3; a++)
        stack->spacing[a] = step[a] != 0 ? step[a] * factor[a]
                            : a == VW_Z  ? 1
                            : tags_rule && stack->unit_mm != 0
                                ? pages->pixel[a] * pages->unit_mm / stack->unit_mm
                                : pages->pixel[a] * factor[a];
}

static vw_status read_fields(const json_t *fields, const vw_pages *pages,
                             const vw_listener *listener, vw_stack *stack, vw_error *err)
{
    shape axes = {0};
    if (!read_shape(fields, &axes))
        return VW_OK;
    read_geometry(fields, pages, listener, stack);
    if (json_is_true(json_object_get(fields, "truncated")))
        stack->dialect = "a TIFF of which tifffile has listed only the first page";
    if (!take_page_axes(pages, &axes, stack))
        return VW_OK;
    return arrange_pages(&axes, pages, stack, err);
}

vw_status vw_tifffile_parse(const char *text, const vw_pages *pages, const vw_listener *listener,
                            vw_stack *stack, vw_error *err)
{
    if (*text != '{') { /* the old form is "shape=(5, 30, 64, 64)" */
        int commas = 0;
        for (const char *c = text; *c; c++)
            commas += *c == ',';
        if (commas - (pages->samples > 1) > 2)
            stack->dialect = "a TIFF of unnamed axes, as old versions of tifffile wrote it";
        return VW_OK;
    }
    if (strlen(text) > VW_LONGEST_HEADER)
        return vw_fail(err, VW_EFORMAT, "the description is longer than 64 MiB; save it without");
    json_error_t error = {0};
    json_t *fields = json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    if (!fields && (!*error.text || json_error_code(&error) == json_error_out_of_memory))
        return vw_fail_memory(err);
    if (!fields && strncmp(text, "{\"shape\":", 9) == 0) /* Python writes NaN, which JSON lacks */
        stack->dialect = "a TIFF whose description by tifffile is not strict JSON";
    const vw_status status = fields ? read_fields(fields, pages, listener, stack, err) : VW_OK;
    json_decref(fields);
    return status;
}
