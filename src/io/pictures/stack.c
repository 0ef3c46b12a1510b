#include "io/pictures/stack.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

int64_t vw_stack_planes(const int64_t size[VW_STACK_AXES])
{
    int64_t planes = 1;
    for (int a = 0; a < VW_STACK_AXES; a++)
        if (__builtin_mul_overflow(planes, size[a], &planes))
            return INT64_MAX;
    return planes;
}

void vw_spell_out(const char *text, size_t length, const vw_sign *signs, int count, char *plain,
                  size_t room)
{
    size_t used = 0;
    for (size_t at = 0; at < length && used + 1 < room;) {
        int i = 0;
        while (i < count && strncasecmp(text + at, signs[i].written, strlen(signs[i].written)) != 0)
            i++;
        if (i == count) {
            plain[used++] = text[at++];
            continue;
        }
        at += strlen(signs[i].written);
        for (const char *c = signs[i].plain; *c && used + 1 < room; c++)
            plain[used++] = *c;
    }
    plain[used] = '\0';
}

vw_status vw_stack_clear_pages(vw_stack *stack, vw_error *err)
{
    const int64_t planes = vw_stack_planes(stack->size);
    stack->page = planes <= VW_MOST_PAGES ? malloc((size_t)planes * sizeof *stack->page) : NULL;
    if (!stack->page)
        return vw_fail_memory(err);
    for (int64_t i = 0; i < planes; i++)
        stack->page[i] = -1;
    return VW_OK;
}

void vw_stack_assign(vw_stack *stack, const int order[VW_STACK_AXES],
                     const int64_t first[VW_STACK_AXES], int64_t page, int64_t count)
{
    const int64_t *size = stack->size;
    const int64_t stride[] = {1, size[VW_CHANNELS], size[VW_CHANNELS] * size[VW_SLICES]};
    int64_t start = 0;
    for (int i = VW_STACK_AXES - 1; i >= 0; i--)
        start = start * size[order[i]] + first[order[i]];
    count = vw_min(count, vw_stack_planes(size) - start);
    for (int64_t n = 0; n < count; n++) {
        int64_t plane = 0, rest = start + n;
        for (int i = 0; i < VW_STACK_AXES; i++) {
            plane += rest % size[order[i]] * stride[order[i]];
            rest /= size[order[i]];
        }
        stack->page[plane] = page + n;
    }
}

static const char inches[] = "in|inch|inches";

static double length_in_mm(const char *name, const vw_listener *listener)
{
    const double mm = vw_name_is(name, inches) ? 25.4 : vw_unit_in_mm(name);
    if (mm == 0 && !vw_name_is(name, "|pixel|pixels|px|reference frame"))
        vw_warn(listener, "\"%s\" is no unit of length that voxwarp knows, so it is left out",
                name);
    return mm;
}

void vw_stack_set_units(vw_stack *stack, const char *const names[3], const vw_listener *listener,
                        double factor[3])
{
    const double x_mm = length_in_mm(names[VW_X], listener);
    stack->unit_mm = vw_name_is(names[VW_X], inches) ? 1 : x_mm; /* few formats know inches */
    for (int a = 0; a < 3; a++) {
        const double mm =
            strcmp(names[a], names[VW_X]) == 0 ? x_mm : length_in_mm(names[a], listener);
        factor[a] = mm != 0 && x_mm != 0 ? mm / stack->unit_mm : 1;
    }
}

void vw_stack_set_time_step(vw_stack *stack, double step, const char *unit,
                            const vw_listener *listener)
{
    stack->time_step = step * vw_unit_in_seconds(unit);
    if (step != 0 && stack->time_step == 0)
        vw_warn(listener, "\"%s\" is no unit of time that voxwarp knows, so the step is left out",
                unit);
}

/* libtiff holds a resolution as a float. Finds the shortest length that would give the same one. */
static double tidy_length(double length)
{
    for (int digits = 0; digits < 7; digits++) {
        const int places = digits - (int)floor(log10(length));
        const double scale = pow(10, abs(places));
        const double tidy =
            places < 0 ? round(length / scale) * scale : round(length * scale) / scale;
        if (fabs(tidy / length - 1) < 1e-7)
            return tidy;
    }
    return length;
}

vw_status vw_stack_of_description(const char *text, const vw_pages *pages,
                                  const vw_listener *listener, vw_stack *stack, vw_error *err)
{
    *stack = (vw_stack){.format_name = "TIFF",
                        .size = {1, pages->count, 1},
                        .spacing = {1, 1, 1},
                        .unit_mm = pages->unit_mm ? 1 : 0};
    vw_pages tidied = *pages;
    for (int a = VW_X; a <= VW_Y; a++) {
        tidied.pixel[a] = tidy_length(pages->pixel[a]);
        if (pages->unit_mm)
            stack->spacing[a] = tidy_length(pages->pixel[a] * pages->unit_mm);
    }
    if (strncmp(text, "ImageJ=", 7) == 0 || strncmp(text, "SCIFIO=", 7) == 0)
        VW_TRY(vw_imagej_parse(text, &tidied, listener, stack, err));
    else if (vw_is_ome(text))
        VW_TRY(vw_ome_parse(text, &tidied, listener, stack, err));
    else if (strncmp(text, "{\"shape\":", 9) == 0)
        VW_TRY(vw_tifffile_parse(text, &tidied, listener, stack, err));
    stack->is_volume |= stack->size[VW_SLICES] > 1;
    return VW_OK;
}
