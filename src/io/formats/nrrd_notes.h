/* The fields of a NRRD header that describe rather than place, and its keys, to and from notes. */
#ifndef VW_IO_NRRD_NOTES_H
#define VW_IO_NRRD_NOTES_H

#include "io/formats/nrrd_axes.h"

/* If a header's line is "key:=value", adds its note and returns true. The line is changed. */
bool vw_nrrd_take_key(char *line, vw_metadata *metadata);

void vw_nrrd_read_notes(const vw_fields *fields, const vw_nrrd_axes *axes, vw_reading *reading);

/* The kind of the axis of components. */
const char *vw_nrrd_component_kind(vw_writing *writing);

/* Appends the fields, which must follow those of the axes, and the keys. */
void vw_nrrd_print_notes(vw_writing *writing);

/* See vw_format.field_of_note. */
const char *vw_nrrd_field_of_note(const char *note);

#endif
