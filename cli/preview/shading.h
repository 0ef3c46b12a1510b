/* From voxel values to colours: a grey window, true colour, or a colour for each label. */
#ifndef CLI_PREVIEW_SHADING_H
#define CLI_PREVIEW_SHADING_H

#include <voxwarp/io.h>

typedef struct colour {
    uint8_t red, green, blue;
} colour;

typedef struct shading {
    vw_value_kind kind;
    bool colours_labels; /* a mask needs no colours */
    bool rgb;            /* a voxel has three values */
    double black, white; /* the window */
} shading;

/* How many of an image's components show: three of RGB and RGBA, else the first. */
int64_t shown_components(int64_t components);

/* Whether the header asks for the least value to be white, as a radiograph's may. */
bool is_negative(const vw_reader *reader);

/* Judges by a sample of the volume's values. */
vw_status choose_shading(const vw_image *volume, vw_value_kind kind, bool inverts,
                         const vw_run_options *run, shading *shades, vw_error *err);

colour colour_of_label(double label);

colour shade(const shading *shades, const double *voxel);

#endif
