#include "io/points/csv.h"

#include <stdlib.h>
#include <string.h>

/* ---- The text -------------------------------------------------------------------------------- */

vw_status vw_csv_load(vw_stream **stream, vw_text *text, vw_error *err)
{
    enum { PIECE = 1 << 20 }; /* so that a long or endless file of other bytes is not read whole */
    enum { MOST_BYTES = 1 << 30 };
    const char *head;
    int64_t count, left = 0;
    VW_TRY(vw_stream_to_text(stream, &head, &count, err));
    while (left == 0) {
        const size_t known = text->length;
        left = PIECE;
        VW_TRY(vw_stream_append_to(*stream, &left, text, err));
        if (text->out_of_memory)
            return vw_fail_memory(err);
        if (strlen(text->bytes + known) != text->length - known)
            return vw_fail(err, VW_EFORMAT,
                           "this is neither text nor an npy array; save it as CSV, in UTF-8");
        if (text->length > MOST_BYTES)
            return vw_fail(err, VW_EFORMAT,
                           "the text is over 1 GiB, which is the most that voxwarp reads; save the "
                           "points as an npy array, or in several files");
    }
    return VW_OK;
}

static bool ends_line(char c)
{
    return c == '\n' || c == '\r' || c == '\0';
}

const char *vw_skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

const char *vw_next_line(const char *text)
{
    while (!ends_line(*text))
        text++;
    text += *text == '\r';
    return text + (*text == '\n');
}

int64_t vw_line_number(const char *text, const char *place)
{
    int64_t line = 1;
    for (; text < place; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return line;
}

/* ---- Rows ------------------------------------------------------------------------------------ */

static bool ends_cell(char c, char delimiter)
{
    return c == delimiter || ends_line(c) || (c == '\t' && delimiter == ' ');
}

static const char *skip_padding(const char *text, char delimiter)
{
    while ((*text == ' ' || *text == '\t') && !ends_cell(*text, delimiter))
        text++;
    return text;
}

/* The quote that closes the cell, or NULL if the opening one turns out to be part of its text. */
static const char *closing_quote(const char *opening, char delimiter)
{
    const char *quote = strchr(opening + 1, '"');
    while (quote && quote[1] == '"')
        quote = strchr(quote + 2, '"');
    return quote && ends_cell(*skip_padding(quote + 1, delimiter), delimiter) ? quote : NULL;
}

/* Leaves the cursor at the delimiter or the line's end. */
static vw_cell take_cell(const char **cursor, char delimiter)
{
    const char *start = skip_padding(*cursor, delimiter);
    const char *quote = *start == '"' ? closing_quote(start, delimiter) : NULL;
    if (quote) {
        *cursor = skip_padding(quote + 1, delimiter);
        return (vw_cell){start + 1, quote, true};
    }
    const char *end = start;
    while (!ends_cell(*end, delimiter))
        end++;
    *cursor = end;
    while (end > start && vw_is_space(end[-1]))
        end--;
    return (vw_cell){start, end, false};
}

static vw_status add_cell(vw_row *row, vw_cell cell, vw_error *err)
{
    if (row->count == row->capacity) {
        const int64_t capacity = 2 * row->capacity + 16;
        vw_cell *grown = realloc(row->cells, (size_t)capacity * sizeof *grown);
        if (!grown)
            return vw_fail_memory(err);
        row->cells = grown;
        row->capacity = capacity;
    }
    row->cells[row->count++] = cell;
    if (cell.end > cell.start)
        row->width = row->count;
    return VW_OK;
}

vw_status vw_row_split(vw_row *row, const char *start, char delimiter, vw_error *err)
{
    row->count = row->width = 0;
    for (const char *cursor = start;; cursor++) {
        if (delimiter == ' ')
            cursor = vw_skip_blanks(cursor);
        if (delimiter != ' ' || !ends_line(*cursor))
            VW_TRY(add_cell(row, take_cell(&cursor, delimiter), err));
        if (ends_line(*cursor)) {
            row->next = vw_next_line(cursor);
            return VW_OK;
        }
    }
}

vw_cell vw_row_cell(const vw_row *row, int64_t column)
{
    return column < row->count ? row->cells[column] : (vw_cell){row->next, row->next, false};
}

void vw_append_quoted(vw_text *csv, const char *text)
{
    vw_text_append(csv, "\"", 1);
    for (; *text; text++) {
        vw_text_append(csv, text, 1);
        vw_text_append(csv, text, *text == '"');
    }
    vw_text_append(csv, "\"", 1);
}

/* ---- Numbers --------------------------------------------------------------------------------- */

static char *skip_digits(char *text)
{
    while (*text >= '0' && *text <= '9')
        text++;
    return text;
}

/* Copies the cell without its padding, and with a hyphen for a typeset minus sign. */
static bool copy_cell(vw_cell cell, vw_numeral *numeral)
{
    static const char minus[] = "\u2212", no_break_space[] = "\u00a0";
    char *to = numeral->text;
    for (const char *from = cell.start; from < cell.end; from++) {
        if (to == numeral->text + sizeof numeral->text - 1)
            return false;
        *to = *from;
        if (*from == *minus && strncmp(from, minus, strlen(minus)) == 0) {
            *to = '-';
            from += strlen(minus) - 1;
        } else if (*from == *no_break_space && from[1] == no_break_space[1]) {
            *to = ' ';
            from++;
        }
        to += to > numeral->text || *to != ' ';
    }
    while (to > numeral->text && to[-1] == ' ')
        to--;
    *to = '\0';
    return true;
}

static vw_decimal_mark comma_between(const char *whole, const char *comma, const char *end)
{
    const bool may_group =
        comma > whole && comma - whole <= 3 && *whole != '0' && end - comma == 4 && !*end;
    return may_group ? VW_MARK_DOUBTFUL_COMMA : VW_MARK_COMMA;
}

bool vw_cell_numeral(vw_cell cell, vw_numeral *numeral)
{
    if (!copy_cell(cell, numeral))
        return false;
    char *whole = numeral->text + (*numeral->text == '-' || *numeral->text == '+');
    char *mark = skip_digits(whole), *end = mark;
    numeral->mark = VW_MARK_NONE;
    numeral->is_word = false;
    if (*mark == '.' || *mark == ',') {
        end = skip_digits(mark + 1);
        if (end == mark + 1 && (mark == whole || *mark == ','))
            return false;
        numeral->mark = *mark == '.' ? VW_MARK_POINT : comma_between(whole, mark, end);
        *mark = '.';
    } else if (mark == whole) {
        numeral->is_word = true;
        return !strpbrk(whole, " \t-_") && vw_name_is(whole, "nan|inf|infinity");
    }
    if (vw_lower_case(*end) != 'e')
        return !*end;
    char *exponent = end + 1 + (end[1] == '-' || end[1] == '+');
    end = skip_digits(exponent);
    return end > exponent && !*end;
}

double vw_numeral_value(const vw_numeral *numeral)
{
    const char *cursor = numeral->text;
    double value;
    vw_scan_number(&cursor, &value);
    return value;
}
