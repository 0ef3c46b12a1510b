/* An RGB picture in memory. */
#ifndef CLI_PREVIEW_PICTURE_H
#define CLI_PREVIEW_PICTURE_H

#include <voxwarp/voxwarp.h>

typedef struct colour {
    uint8_t red, green, blue;
} colour;

typedef struct picture {
    int width, height;
    colour *pixels; /* row by row, from the top */
} picture;

vw_status picture_create(int width, int height, colour backdrop, picture *sheet, vw_error *err);
void picture_free(picture *sheet);

/* A view of the same pixels. */
vw_image picture_as_image(const picture *sheet);

#endif
