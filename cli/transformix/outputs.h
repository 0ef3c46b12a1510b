/* The files that transformix makes. Each function writes the last operand. */
#ifndef CLI_TRANSFORMIX_OUTPUTS_H
#define CLI_TRANSFORMIX_OUTPUTS_H

#include "transformix/registration.h"

#include <voxwarp/fields.h>

vw_status transformix_write_result(const arguments *args, const registration *work, vw_error *err);

vw_status transformix_write_field(const arguments *args, const registration *work,
                                  vw_field_quantity quantity, vw_error *err);

/* Maps the points that the file at `path` lists. */
vw_status transformix_write_points(const arguments *args, const registration *work,
                                   const char *path, vw_error *err);

#endif
