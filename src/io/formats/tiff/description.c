/* Choosing the parser of a TIFF's description: ImageJ's, OME's or tifffile's. */
#include "io/formats/tiff/stack.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool vw_is_imagej(const char *text)
{
    return strncmp(text, "ImageJ=", 7) == 0 || strncmp(text, "SCIFIO=", 7) == 0;
}

bool vw_is_ome(const char *text)
{
    if (text[strspn(text, "\xef\xbb\xbf \t\r\n")] != '<') /* after any byte-order mark */
        return false;
    for (const char *name = text; (name = strstr(name + 1, "OME"));)
        if ((name[-1] == '<' || name[-1] == ':') && (name[3] == '>' || vw_is_space(name[3])))
            return true;
    return false;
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
                        .size = {1, vw_max(pages->count, 1), 1},
                        .spacing = {1, 1, 1},
                        .unit_mm = pages->unit_mm ? 1 : 0};
    vw_pages tidied = *pages;
    for (int a = VW_X; a <= VW_Y; a++) {
        tidied.pixel[a] = tidy_length(pages->pixel[a]);
        if (pages->unit_mm)
            stack->spacing[a] = tidy_length(pages->pixel[a] * pages->unit_mm);
    }
    if (vw_is_imagej(text))
        VW_TRY(vw_imagej_parse(text, &tidied, listener, stack, err));
    else if (vw_is_ome(text))
        VW_TRY(vw_ome_parse(text, &tidied, listener, stack, err));
    else if (*text == '{' || strncmp(text, "shape=(", 7) == 0)
        VW_TRY(vw_tifffile_parse(text, &tidied, listener, stack, err));
    stack->is_volume |= stack->size[VW_SLICES] > 1;
    return vw_metadata_is_whole(&stack->metadata) ? VW_OK : vw_fail_memory(err);
}

vw_status vw_tiff_describe(const char *description, const double pixel[2], double unit_mm,
                           const vw_read_options *options, vw_image_info *info,
                           vw_metadata **metadata, vw_error *err)
{
    if (!description || !pixel || !info || !metadata)
        return vw_fail(err, VW_EINVAL, "vw_tiff_describe was given NULL");
    *metadata = NULL;
    if (!(pixel[VW_X] > 1e-30 && pixel[VW_X] < 1e30 && pixel[VW_Y] > 1e-30 && pixel[VW_Y] < 1e30 &&
          unit_mm >= 0 && unit_mm < 1e30))
        return vw_fail(err, VW_EINVAL, "a pixel's size must lie between 1e-30 and 1e30");
    vw_read_options ours;
    VW_TRY(vw_options_read(&ours, sizeof ours, options, "vw_read_options", err));
    const vw_pages pages = {
        .size = {vw_max(info->grid.size[VW_X], 1), vw_max(info->grid.size[VW_Y], 1)},
        .samples = 1,
        .pixel = {pixel[VW_X], pixel[VW_Y]},
        .unit_mm = unit_mm,
        .series = ours.tiff_series};
    const vw_listener listener = {ours.warn, ours.warn_context, "the description"};
    vw_stack stack;
    vw_status status = vw_stack_of_description(description, &pages, &listener, &stack, err);
    if (status == VW_OK && !(*metadata = malloc(sizeof **metadata)))
        status = vw_fail_memory(err);
    if (status == VW_OK) {
        vw_stack_place(&stack, info);
        **metadata = stack.metadata;
        stack.metadata = (vw_metadata){0};
    }
    vw_stack_release(&stack);
    return status;
}
