/* ITK's text transforms (.tfm, .txt): comments, and lines of "Transform:", "Parameters:" and
 * "FixedParameters:". One line may hold a whole field, so the file is read a word at a time. */
#include "io/transforms/itk/itk.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* ITK does not require its signature, so a first line of "Transform:" counts too. */
static bool recognises(const char *head, int64_t count)
{
    const vw_head_text start = vw_head_as_text(head, count);
    const char *line = vw_skip_spaces(start.text);
    for (; *line == '#'; line = vw_skip_spaces(line + strcspn(line, "\r\n")))
        if (vw_starts_with(vw_skip_spaces(line + 1), "insight transform file"))
            return true;
    if (!vw_starts_with(line, "transform"))
        return false;
    line += strlen("transform");
    return vw_scan_char(&line, ':');
}

enum { END_OF_FILE = -1, LONGEST_WORD = 511 };

typedef struct scanner {
    vw_stream *stream;
    const char *bytes; /* the bytes that were peeked at and are not taken yet */
    int64_t count;
    int next; /* the character to take next, with any line end as '\n', or END_OF_FILE */
    bool after_return;
    int64_t line;
    char word[LONGEST_WORD + 1];
} scanner;

static vw_status advance(scanner *scan, vw_error *err)
{
    if (scan->count == 0) {
        VW_TRY(vw_stream_peek(scan->stream, 1, &scan->bytes, &scan->count, err));
        scan->stream->position += scan->count;
    }
    if (scan->count == 0) {
        scan->next = END_OF_FILE;
        return VW_OK;
    }
    const unsigned char c = (unsigned char)*scan->bytes++;
    scan->count--;
    scan->next = c == '\r' ? '\n' : c == '\n' && scan->after_return ? ' ' : c;
    scan->after_return = c == '\r';
    return VW_OK;
}

static bool at_line_end(const scanner *scan)
{
    return scan->next == '\n' || scan->next == END_OF_FILE;
}

static vw_status skip_blanks(scanner *scan, vw_error *err)
{
    while (!at_line_end(scan) && vw_is_space((char)scan->next))
        VW_TRY(advance(scan, err));
    return VW_OK;
}

/* Takes what comes before a blank or `stop`, and the blanks after it. */
static vw_status scan_word(scanner *scan, char stop, vw_error *err)
{
    int length = 0;
    while (!at_line_end(scan) && !vw_is_space((char)scan->next) && scan->next != stop) {
        if (length == LONGEST_WORD)
            return vw_fail(err, VW_EFORMAT, "line %" PRId64 " is damaged: a word does not end",
                           scan->line);
        scan->word[length++] = scan->next >= ' ' && scan->next <= '~' ? (char)scan->next : '?';
        VW_TRY(advance(scan, err));
    }
    scan->word[length] = '\0';
    return skip_blanks(scan, err);
}

static vw_status scan_numbers(scanner *scan, vw_numbers *numbers, vw_error *err)
{
    if (numbers->type)
        return vw_fail(err, VW_EFORMAT,
                       "line %" PRId64 ": \"%s:\" comes twice, with no \"Transform:\" between",
                       scan->line, scan->word);
    numbers->type = VW_FLOAT64;
    for (vw_text values = {0}; !at_line_end(scan) && scan->next != '#'; numbers->count++) {
        VW_TRY(scan_word(scan, '#', err));
        const char *cursor = scan->word;
        double number;
        if (!vw_scan_number(&cursor, &number) || *cursor)
            return vw_fail(err, VW_EFORMAT,
                           "line %" PRId64 ": \"%.40s\" is not a number; numbers have a decimal "
                           "point, and spaces between them",
                           scan->line, scan->word);
        vw_text_append(&values, &number, sizeof number);
        numbers->values = values.bytes;
        if (values.out_of_memory)
            return vw_fail_memory(err);
    }
    return VW_OK;
}

static vw_status scan_field(scanner *scan, vw_entries *entries, vw_error *err)
{
    VW_TRY(scan_word(scan, ':', err));
    if (vw_name_is(scan->word, "Fixed")) {
        VW_TRY(scan_word(scan, ':', err));
        if (vw_name_is(scan->word, "Parameters"))
            snprintf(scan->word, sizeof scan->word, "FixedParameters");
    }
    if (scan->next != ':' || !vw_name_is(scan->word, "Transform|Parameters|FixedParameters"))
        return vw_fail(err, VW_EFORMAT,
                       "line %" PRId64 " has \"%.40s\" where \"Transform:\", \"Parameters:\" or "
                       "\"FixedParameters:\" belongs",
                       scan->line, scan->word);
    VW_TRY(advance(scan, err));
    VW_TRY(skip_blanks(scan, err));
    vw_entry *entry;
    if (vw_name_is(scan->word, "Transform")) {
        VW_TRY(scan_word(scan, '#', err));
        return vw_entries_add(entries, scan->word, "line", scan->line, &entry, err);
    }
    if (entries->count == 0)
        return vw_fail(err, VW_EFORMAT, "line %" PRId64 ": \"%s:\" comes before any \"Transform:\"",
                       scan->line, scan->word);
    entry = &entries->items[entries->count - 1];
    const bool is_fixed = vw_name_is(scan->word, "FixedParameters");
    return scan_numbers(scan, is_fixed ? &entry->fixed : &entry->parameters, err);
}

static vw_status parse(const vw_transform_reading *reading, vw_entries *entries, vw_error *err)
{

    for (scanner scan = {.stream = reading->stream, .line = 1}; scan.next != END_OF_FILE;
         scan.line++) {
        VW_TRY(advance(&scan, err));
        VW_TRY(skip_blanks(&scan, err));
        while (!at_line_end(&scan) && scan.next != '#')
            VW_TRY(scan_field(&scan, entries, err));
        while (!at_line_end(&scan)) /* a comment */
            VW_TRY(advance(&scan, err));
    }
    return VW_OK;
}

static void print_numbers(vw_text *text, const char *name, const vw_numbers *numbers)
{
    vw_text_print(text, "\n%s:", name);
    for (int64_t i = 0; i < numbers->count; i++)
        vw_text_number(text, " ", vw_number(numbers, i));
}

static void print(int ndim, const double *rows, vw_text *text)
{
    double parameters[VW_MOST_ROW_VALUES];
    const vw_entry entry = vw_entry_of_rows(ndim, rows, parameters);
    vw_text_print(text, "#Insight Transform File V1.0\n#Transform 0\nTransform: ");
    vw_entry_print_type(&entry, text);
    print_numbers(text, "Parameters", &entry.parameters);
    print_numbers(text, "FixedParameters", &entry.fixed);
    vw_text_print(text, "\n");
}

static vw_status read_file(vw_transform_reading *reading, vw_error *err)
{
    return vw_itk_read(reading, parse, err);
}

const vw_transform_format vw_transform_format_itk_text = {.name = "ITK's .tfm",
                                                          .suffixes = {".tfm", ".txt"},
                                                          .is_text = true,
                                                          .holds_frames = true,
                                                          .recognises = recognises,
                                                          .read = read_file,
                                                          .print = print};
