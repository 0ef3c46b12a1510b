/* The fields of a NIfTI header that describe rather than place, and its extensions. */
#ifndef VW_IO_NIFTI_NOTES_H
#define VW_IO_NIFTI_NOTES_H

#include "io/format.h"
#include "io/formats/nifti_header.h"

/* The stream must be just past the header. It goes no further than the first voxel. */
vw_status vw_nifti_read_notes(const vw_nifti_header *header, vw_reading *reading, vw_error *err);

/* Sets the fields of a header that is otherwise complete, and appends it with its extensions. */
void vw_nifti_print_with_notes(vw_nifti_header *header, vw_writing *writing);

/* See vw_format.field_of_note. */
const char *vw_nifti_field_of_note(const char *note);

#endif
