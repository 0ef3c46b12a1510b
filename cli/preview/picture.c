#include "preview/picture.h"

#include "interrupt.h"
#include "messages.h"

#include <voxwarp/io.h>

#include <stdlib.h>

enum { PANEL_GAP = 8 };

vw_status picture_create(const vw_grid *volume, picture *sheet, vw_error *err)
{
    *sheet = (picture){.width = 1, .height = 1};
    sheet->panel_count = plan_panels(volume, sheet->panels);
    for (int i = 0; i < sheet->panel_count; i++) {
        const int64_t *size = sheet->panels[i].size;
        sheet->lefts[i] = i ? sheet->width + PANEL_GAP : 0;
        sheet->width = sheet->lefts[i] + (int)size[VW_X];
        if (sheet->height < size[VW_Y])
            sheet->height = (int)size[VW_Y];
    }
    const size_t count = (size_t)sheet->width * (size_t)sheet->height;
    sheet->pixels = malloc(count * sizeof(colour));
    if (!sheet->pixels)
        return fail(err, VW_ENOMEM, "out of memory for a picture of %d x %d", sheet->width,
                    sheet->height);
    for (size_t i = 0; i < count; i++)
        sheet->pixels[i] = (colour){BACKDROP, BACKDROP, BACKDROP};
    return VW_OK;
}

colour *panel_row(const picture *sheet, int panel, int y)
{
    const int top = (sheet->height - (int)sheet->panels[panel].size[VW_Y]) / 2;
    return &sheet->pixels[(top + y) * sheet->width + sheet->lefts[panel]];
}

vw_status picture_write(const picture *sheet, const char *path, vw_error *err)
{
    const int64_t size[] = {sheet->width, sheet->height};
    const vw_image_info info = {
        .grid = vw_grid_of_size(2, size), .type = VW_UINT8, .components = 3};
    const vw_image image = {info, vw_buffer_packed(sheet->pixels, &info)};
    const vw_write_options options = {
        .struct_size = sizeof options, .format = "png", .progress = is_uninterrupted};
    return vw_write(path, &image, &options, err);
}
