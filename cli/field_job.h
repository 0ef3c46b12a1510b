/* Writing a transform's displacements or its Jacobian as an image. */
#ifndef CLI_FIELD_JOB_H
#define CLI_FIELD_JOB_H

#include "arguments.h"

#include <voxwarp/fields.h>
#include <voxwarp/io.h>

/* Streams it into the command's last operand. `like` is the file that the grid comes from, or NULL.
 */
vw_status write_transform_field(const arguments *args, const vw_transform *transform,
                                vw_field_quantity quantity, const vw_grid *grid, vw_type type,
                                const vw_reader *like, vw_error *err);

#endif
