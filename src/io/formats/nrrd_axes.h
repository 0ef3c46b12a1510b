/* The fields of a NRRD header that say what its axes mean and where they lie. */
#ifndef VW_IO_NRRD_AXES_H
#define VW_IO_NRRD_AXES_H

#include "io/fields.h"
#include "io/format.h"

/* Sets the grid, components, frames, times and the order of the stored axes. */
vw_status vw_nrrd_read_axes(const vw_fields *fields, vw_reading *reading, vw_error *err);

/* Appends the fields for a packed image. */
void vw_nrrd_print_axes(vw_writing *writing);

#endif
