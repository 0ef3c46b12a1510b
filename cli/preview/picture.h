/* An RGB picture in memory, and as a PNG file. */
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

/* The version of libpng, or NULL if this build lacks it. */
const char *picture_library_version(void);

/* Fails unless `path` names a PNG file and this build can write one. */
vw_status picture_check_path(const char *path, vw_error *err);

/* An existing file stays as it is unless the whole picture is written. */
vw_status picture_write(const picture *sheet, const char *path, vw_error *err);

#endif
