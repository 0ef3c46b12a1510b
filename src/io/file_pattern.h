/* Numbered file names, as headers give them: "slice%03d.raw 1 40 1". */
#ifndef VW_IO_FILE_PATTERN_H
#define VW_IO_FILE_PATTERN_H

#include "io/text.h"

typedef struct vw_file_pattern {
    const char *text;
    size_t length;                   /* of the name, without the numbers after it */
    size_t number_start, number_end; /* where its "%03d" is */
    int width, digits;               /* the least characters, and the least of them digits */
    bool pads_with_zeros;
    int64_t numbers[4]; /* the first, the last, the step, and the axes in a file */
    int number_count;
} vw_file_pattern;

/* `is_pattern` is false for a plain name. Fails for a faulty pattern. The result points into
 * `text`. */
vw_status vw_file_pattern_parse(const char *text, vw_file_pattern *pattern, bool *is_pattern,
                                vw_error *err);

/* How many names the pattern's range has, or `open_ended` if it has no last number. */
int64_t vw_file_pattern_count(const vw_file_pattern *pattern, int64_t open_ended);

/* Appends the name at a place in the range. */
void vw_file_pattern_print(const vw_file_pattern *pattern, int64_t index, vw_text *name);

#endif
