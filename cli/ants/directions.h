/* The vectors and tensors of -e, which turn with the image as they do in ANTs. */
#ifndef CLI_ANTS_DIRECTIONS_H
#define CLI_ANTS_DIRECTIONS_H

#include "ants/input.h"

#include <voxwarp/diffusion.h>

/* Starts zeroed, and stays so for other kinds of image. It points into itself. Release `header`
 * with vw_metadata_free. */
typedef struct ants_directions {
    vw_reorientation reorientation;
    double input_axes[9], output_axes[9];
    int stored_component[9]; /* where the input's file has each entry of a tensor */
    double fill;
    vw_metadata *header; /* of an output of tensors */
} ants_directions;

/* Gives the options their reorientation, and a fill value that suits it. */
vw_status ants_directions_choose(const ants_input *input, const vw_grid *output,
                                 vw_resample_options *options, ants_directions *directions,
                                 vw_error *err);

/* These change a part in place: one that has been read, and one that is to be written. */
void ants_directions_prepare(const ants_directions *directions, const vw_part *part,
                             const vw_image_info *input);
void ants_directions_finish(const ants_directions *directions, const vw_part *part,
                            const vw_image_info *output);

#endif
