/* The picture that a preview draws, with its panels side by side. */
#ifndef CLI_PREVIEW_PICTURE_H
#define CLI_PREVIEW_PICTURE_H

#include "preview/panels.h"
#include "preview/shading.h"

/* The backdrop's grey is not quite black, so that an image's edge shows. */
enum { BACKDROP = 16 };

typedef struct picture {
    int width, height;
    colour *pixels; /* row by row, from the top. Release them with free */
    int panel_count;
    vw_grid panels[MAX_PANELS];
    int lefts[MAX_PANELS];
} picture;

/* A blank picture with the panels of that volume. */
vw_status picture_create(const vw_grid *volume, picture *sheet, vw_error *err);

/* The first pixel of one row of a panel. */
colour *panel_row(const picture *sheet, int panel, int y);

vw_status picture_write(const picture *sheet, const char *path, vw_error *err);

#endif
