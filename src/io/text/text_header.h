/* The named fields of a text header. Names are compared as vw_name_is does. */
#ifndef VW_IO_TEXT_HEADER_H
#define VW_IO_TEXT_HEADER_H

#include "io/format.h"

typedef struct vw_fields {
    vw_text pairs;
    bool is_detached;    /* the header is known to be all of its file */
    vw_reading *reading; /* whose stream is just past the last line taken */
} vw_fields;

/* Makes a field of a line (which is trimmed, and may be changed), or passes over it. Sets `last`
 * if the header ends there. */
typedef vw_status (*vw_line_fn)(vw_fields *fields, char *line, bool *last, vw_error *err);

/* Describes the image that a header's fields tell of. */
typedef vw_status (*vw_fields_fn)(const vw_fields *fields, vw_reading *reading, vw_error *err);

/* Takes lines up to the header's last, or to the end of the stream, then interprets them. */
vw_status vw_fields_read(vw_reading *reading, vw_line_fn take, vw_fields_fn interpret,
                         vw_error *err);

/* Splits a line at its first `separator`, and adds the two parts. `line` becomes the name. */
vw_status vw_fields_add(vw_fields *fields, char *line, char separator, vw_error *err);

/* The value of the last field with one of these names ("Offset|Origin"), or NULL. */
const char *vw_field(const vw_fields *fields, const char *names);

/* Warns of the first of these fields that the header gives again with another value. */
void vw_fields_warn_of_repeats(const vw_fields *fields, const char *names);

/* Fails for the field's absence, or because its value is not what was `expected`. */
vw_status vw_field_fail(const vw_fields *fields, const char *names, const char *expected,
                        vw_error *err);

/* Exactly `count` values. They stay as they are if the field is absent. */
vw_status vw_field_numbers(const vw_fields *fields, const char *names, int count, double *numbers,
                           vw_error *err);
vw_status vw_field_integer(const vw_fields *fields, const char *names, int64_t least,
                           int64_t *integer, vw_error *err);

/* Exactly `count` positive integers, which must be there. */
vw_status vw_field_sizes(const vw_fields *fields, const char *names, int count, int64_t *sizes,
                         vw_error *err);

#endif
