/* What `voxwarp ants` writes on the reference's grid. The last operand names the file. */
#ifndef CLI_ANTS_OUTPUTS_H
#define CLI_ANTS_OUTPUTS_H

#include "arguments.h"

/* The first operand, resampled. */
vw_status ants_write_image(const arguments *args, const vw_transform *transform, vw_error *err);

/* The type in which ANTs would compute, and which it writes by default. */
static inline vw_type ants_real_type(const arguments *args)
{
    return arg_find(args, OPT_ANTS_FLOAT) ? VW_FLOAT32 : VW_FLOAT64;
}

#endif
