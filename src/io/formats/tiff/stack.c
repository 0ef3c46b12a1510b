#include "io/formats/tiff/stack.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t vw_stack_planes(const int64_t size[VW_STACK_AXES])
{
    int64_t planes = 1;
    for (int a = 0; a < VW_STACK_AXES; a++)
        if (__builtin_mul_overflow(planes, size[a], &planes))
            return INT64_MAX;
    return planes;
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

static double length_in_mm(const char *name, const vw_listener *listener)
{
    const double mm = vw_unit_in_mm(name);
    if (mm == 0 && !vw_name_is(name, "|pixel|pixels|px|reference frame"))
        vw_warn(listener, "\"%.40s\" is no unit of length that voxwarp knows, so it is left out",
                name);
    return mm;
}

void vw_stack_set_units(vw_stack *stack, const char *const names[3], const vw_listener *listener,
                        double factor[3])
{
    const double x_mm = length_in_mm(names[VW_X], listener);
    stack->unit_mm = x_mm == 25.4 ? 1 : x_mm; /* few formats know inches */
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
        vw_warn(listener,
                "\"%.40s\" is no unit of time that voxwarp knows, so the step is left out", unit);
}

static void add_channel_field(vw_stack *stack, int64_t channel, const char *property,
                              const char *value)
{
    char key[48];
    snprintf(key, sizeof key, "channel%" PRId64 "_%s", channel, property);
    vw_pairs_add(&stack->metadata.header_fields, key, value);
}

void vw_stack_name_channel(vw_stack *stack, int64_t channel, const char *name)
{
    if (*name)
        add_channel_field(stack, channel, "name", name);
}

void vw_stack_colour_channel(vw_stack *stack, int64_t channel, uint32_t rgb)
{
    char digits[12];
    snprintf(digits, sizeof digits, "%06" PRIX32, rgb);
    add_channel_field(stack, channel, "color", digits);
}

void vw_stack_release(vw_stack *stack)
{
    free(stack->page);
    vw_metadata_release(&stack->metadata);
}

void vw_stack_place(const vw_stack *stack, vw_image_info *info)
{
    vw_grid *grid = &info->grid;
    grid->unit_mm = stack->unit_mm;
    for (int a = 0; a < 3; a++) { /* even a 2D image keeps z, for a folder of slices */
        grid->spacing[a] = fabs(stack->spacing[a]);
        grid->direction[a][a] = stack->spacing[a] < 0 ? -1 : 1;
        grid->origin[a] = stack->origin[a];
    }
    info->time_step = info->frames > 1 ? stack->time_step : 0;
    info->time_origin = info->frames > 1 ? stack->time_origin : 0;
}
