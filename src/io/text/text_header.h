/* The named fields of a text header. Names are compared as vw_name_is does. */
#ifndef VW_IO_TEXT_HEADER_H
#define VW_IO_TEXT_HEADER_H

#include "io/format.h"

typedef struct vw_text_header {
    vw_text pairs;
    bool is_detached;    /* the header is known to be all of its file */
    vw_reading *reading; /* its stream is just past the last line that was read */
} vw_text_header;

/* Makes a field of a line (which is trimmed, and may be changed), or passes over it. Sets `last`
 * if the header ends there. */
typedef vw_status (*vw_line_fn)(vw_text_header *header, char *line, bool *last, vw_error *err);

/* Describes the image that a header's fields tell of. */
typedef vw_status (*vw_interpret_fn)(const vw_text_header *header, vw_reading *reading,
                                     vw_error *err);

/* Takes lines up to the header's last, or to the end of the stream, then interprets them. */
vw_status vw_header_read(vw_reading *reading, vw_line_fn take, vw_interpret_fn interpret,
                         vw_error *err);

/* Splits a line at its first `separator`, and adds the two parts. `line` becomes the name. */
vw_status vw_header_add(vw_text_header *header, char *line, char separator, vw_error *err);

/* The value of the last field with one of these names ("Offset|Origin"), or NULL. */
const char *vw_header_value(const vw_text_header *header, const char *names);

/* Warns of the first of these fields that the header gives again with another value. */
void vw_header_warn_of_repeats(const vw_text_header *header, const char *names);

/* Fails for the field's absence, or because its value is not what was `expected`. */
vw_status vw_header_fail(const vw_text_header *header, const char *names, const char *expected,
                         vw_error *err);

/* These read exactly `count` numbers, or one integer. An absent field leaves the result as it is.
 */
vw_status vw_header_numbers(const vw_text_header *header, const char *names, int count,
                            double *numbers, vw_error *err);
vw_status vw_header_integer(const vw_text_header *header, const char *names, int64_t least,
                            int64_t *integer, vw_error *err);

/* Reads exactly `count` positive integers from a field that must be present. */
vw_status vw_header_sizes(const vw_text_header *header, const char *names, int count,
                          int64_t *sizes, vw_error *err);

/* Sets the stream's `has_old_line_ends`, by its next line. */
vw_status vw_find_line_ends(vw_stream *stream, vw_error *err);

#endif
