/* The colours that a file gives its labels. */
#ifndef CLI_PREVIEW_LABEL_COLOURS_H
#define CLI_PREVIEW_LABEL_COLOURS_H

#include "preview/shading.h"

#include <voxwarp/io.h>

/* Starts zeroed. */
typedef struct label_colours {
    struct label_colour *entries; /* sorted */
    size_t count;
} label_colours;

/* From 3D Slicer's segments, or else from a palette. */
vw_status read_label_colours(const vw_metadata *header, label_colours *colours, vw_error *err);
void label_colours_free(label_colours *colours);

/* A label that the file gives no colour has that of its number. */
colour colour_in_file(const label_colours *colours, int64_t layer, double label);

#endif
