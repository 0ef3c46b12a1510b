/* --tensors and --vectors, and whatever else turns with the input. */
#ifndef CLI_TURNING_H
#define CLI_TURNING_H

#include "arguments.h"

#include <voxwarp/diffusion.h>

/* Starts zeroed. Release `chosen` with vw_turning_free. */
typedef struct input_turning {
    vw_turning *chosen;
    bool groups_frames; /* the files hold each component as a volume */
} input_turning;

/* If the flags say that the input's volumes are tensors or vectors, makes them its components. */
vw_status group_frames(const arguments *args, vw_reader *input, input_turning *turning,
                       vw_error *err);

/* Gives the options their reorientation. They have their transforms already. `input` is NULL for
 * raw frames. */
vw_status choose_turning(const arguments *args, const vw_reader *input, const vw_image_info *info,
                         const vw_grid *output, vw_resample_options *options,
                         input_turning *turning, vw_error *err);

/* Whether a flag says that the values are tensors or vectors, and so neither labels nor a scan. */
bool names_directions(const arguments *args);

#endif
