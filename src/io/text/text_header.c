#include "io/text/text_header.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Only the first line decides the kind of line end, since binary data may follow the header. */
vw_status vw_find_line_ends(vw_stream *stream, vw_error *err)
{
    const char *head;
    int64_t count, at = 0;
    VW_TRY(vw_stream_peek(stream, VW_HEAD_BYTES, &head, &count, err));
    while (at < count && head[at] != '\r' && head[at] != '\n')
        at++;
    while (at < count && head[at] == '\r')
        at++;
    stream->has_old_line_ends = at < count && head[at] != '\n';
    return VW_OK;
}

static vw_status read_lines(vw_text_header *header, vw_stream *stream, vw_line_fn take,
                            vw_error *err)
{
    enum { MOST_LINES = 1 << 20 }; /* every lookup of a field scans all lines */
    VW_TRY(vw_find_line_ends(stream, err));
    vw_text line = {0};
    vw_status status = VW_OK;
    int lines = 0;
    for (bool last = false, found; status == VW_OK && !last;) {
        status = vw_stream_line(stream, &line, &found, err);
        if (status == VW_OK && found && ++lines > MOST_LINES)
            status = vw_fail(err, VW_EFORMAT,
                             "the header does not end within %d lines, which is the most that "
                             "voxwarp reads; shorten it",
                             MOST_LINES);
        if (status != VW_OK || !found)
            break;
        for (size_t i = 0; i < line.length; i++) /* a NUL would hide the rest of its line */
            if (line.bytes[i] == '\0')
                line.bytes[i] = ' ';
        status = take(header, vw_trim(line.bytes), &last, err);
    }
    free(line.bytes);
    return status;
}

vw_status vw_header_read(vw_reading *reading, vw_line_fn take, vw_interpret_fn interpret,
                         vw_error *err)
{
    vw_text_header header = {.reading = reading};
    vw_status status = read_lines(&header, reading->stream, take, err);
    if (status == VW_OK)
        status = interpret(&header, reading, err);
    free(header.pairs.bytes);
    return status;
}

vw_status vw_header_add(vw_text_header *header, char *line, char separator, vw_error *err)
{
    char *split = strchr(line, separator);
    if (!split) {
        for (char *c = line; *c; c++) /* the line may be binary voxels */
            if ((unsigned char)*c > '~')
                *c = '?';
        return vw_fail(err, VW_EFORMAT,
                       "the header is damaged or cut short: the line \"%.40s\" has no '%c'", line,
                       separator);
    }
    *split = '\0';
    vw_pairs_add(&header->pairs, vw_trim(line), vw_trim(split + 1));
    return header->pairs.out_of_memory ? vw_fail_memory(err) : VW_OK;
}

const char *vw_header_value(const vw_text_header *header, const char *names)
{
    const char *found = NULL;
    for (vw_pair field = {0}; vw_pairs_next(&header->pairs, &field);)
        if (vw_name_is(field.name, names))
            found = field.value;
    return found;
}

void vw_header_warn_of_repeats(const vw_text_header *header, const char *names)
{
    while (*names) {
        char name[32];
        const int length = (int)strcspn(names, "|");
        snprintf(name, sizeof name, "%.*s", length, names);
        names += length + (names[length] == '|');
        const char *last = vw_header_value(header, name);
        for (vw_pair field = {0}; last && vw_pairs_next(&header->pairs, &field);) {
            if (!vw_name_is(field.name, name) || strcmp(field.value, last) == 0)
                continue;
            vw_warn(&header->reading->listener,
                    "the header gives \"%s\" as \"%.80s\" and as \"%.80s\"; the last is used, so "
                    "remove the wrong one",
                    name, field.value, last);
            return;
        }
    }
}

vw_status vw_header_fail(const vw_text_header *header, const char *names, const char *expected,
                         vw_error *err)
{
    const char *value = vw_header_value(header, names);
    const int name_length = (int)strcspn(names, "|");
    if (!value)
        return vw_fail(err, VW_EFORMAT,
                       "the header is incomplete: it lacks \"%.*s\", which must be %s", name_length,
                       names, expected);
    return vw_fail(err, VW_EFORMAT, "the header's \"%.*s\" is \"%.120s\"; it must be %s",
                   name_length, names, value, expected);
}

static vw_status fail_list(const vw_text_header *header, const char *names, int count,
                           const char *noun, vw_error *err)
{
    char expected[64];
    snprintf(expected, sizeof expected, "%d %s%s", count, noun, count == 1 ? "" : "s");
    return vw_header_fail(header, names, expected, err);
}

vw_status vw_header_numbers(const vw_text_header *header, const char *names, int count,
                            double *numbers, vw_error *err)
{
    const char *cursor = vw_header_value(header, names);
    if (!cursor)
        return VW_OK;
    int found = 0;
    while (found < count && vw_scan_number(&cursor, &numbers[found]))
        found++;
    return found == count && !*cursor ? VW_OK : fail_list(header, names, count, "number", err);
}

vw_status vw_header_integer(const vw_text_header *header, const char *names, int64_t least,
                            int64_t *integer, vw_error *err)
{
    const char *cursor = vw_header_value(header, names);
    if (!cursor || (vw_scan_integer(&cursor, integer) && !*cursor && *integer >= least))
        return VW_OK;
    char expected[64];
    snprintf(expected, sizeof expected, "a whole number from %" PRId64 " up", least);
    return vw_header_fail(header, names, expected, err);
}

vw_status vw_header_sizes(const vw_text_header *header, const char *names, int count,
                          int64_t *sizes, vw_error *err)
{
    const char *cursor = vw_header_value(header, names);
    int found = 0;
    while (cursor && found < count && vw_scan_integer(&cursor, &sizes[found]) && sizes[found] > 0)
        found++;
    if (cursor && found == count && !*cursor)
        return VW_OK;
    return fail_list(header, names, count, "positive whole number", err);
}
