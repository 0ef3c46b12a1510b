#include "preview/picture.h"

#include "messages.h"

#include <stdlib.h>

vw_status picture_create(int width, int height, colour backdrop, picture *sheet, vw_error *err)
{
    const size_t count = (size_t)width * (size_t)height;
    *sheet = (picture){width, height, malloc(count * sizeof(colour))};
    if (!sheet->pixels)
        return fail(err, VW_ENOMEM, "out of memory for a picture of %d x %d", width, height);
    for (size_t i = 0; i < count; i++)
        sheet->pixels[i] = backdrop;
    return VW_OK;
}

void picture_free(picture *sheet)
{
    free(sheet->pixels);
}

vw_image picture_as_image(const picture *sheet)
{
    const int64_t size[] = {sheet->width, sheet->height};
    const vw_image_info info = {
        .grid = vw_grid_of_size(2, size), .type = VW_UINT8, .components = 3};
    return (vw_image){.info = info, .buffer = vw_buffer_packed(sheet->pixels, &info)};
}
