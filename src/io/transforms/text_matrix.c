#include "io/transforms/text_matrix.h"

#include "core/view.h"
#include "io/text/text_header.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char separators[] = " \t\r\v\f,";

static vw_status parse_row(const char *line, double row[VW_MOST_TEXT_COLUMNS], int *count,
                           vw_error *err)
{
    for (*count = 0; *(line += strspn(line, separators)); ++*count) {
        if (*count == VW_MOST_TEXT_COLUMNS)
            return vw_fail(err, VW_EFORMAT, "a matrix has at most %d numbers in a row",
                           VW_MOST_TEXT_COLUMNS);
        const char *word = line;
        if (!vw_scan_number(&line, &row[*count]) || !isfinite(row[*count]) || *line == ')')
            return vw_fail(err, VW_EFORMAT, "\"%.*s\" is no finite number",
                           (int)vw_min((int64_t)strcspn(word, separators), 40), word);
    }
    return VW_OK;
}

static vw_status add_row(const vw_text *line, vw_text *values, vw_text_matrix *matrix,
                         vw_error *err)
{
    double row[VW_MOST_TEXT_COLUMNS];
    int count;
    if (line->length == 0)
        return VW_OK;
    if (memchr(line->bytes, '\0', line->length))
        return vw_fail(err, VW_EFORMAT, "this is no text");
    line->bytes[strcspn(line->bytes, "#")] = '\0';
    VW_TRY(parse_row(line->bytes, row, &count, err));
    if (count == 0)
        return VW_OK;
    if (matrix->rows > 0 && count != matrix->columns)
        return vw_fail(err, VW_EFORMAT, "this row has %d numbers, but those before it have %d",
                       count, matrix->columns);
    if (matrix->rows == VW_MOST_TEXT_ROWS)
        return vw_fail(err, VW_EFORMAT, "a file of matrices has at most %d rows",
                       VW_MOST_TEXT_ROWS);
    matrix->columns = count;
    matrix->rows++;
    vw_text_append(values, row, sizeof *row * (size_t)count);
    return VW_OK;
}

static vw_status read_rows(vw_stream *stream, vw_text *line, vw_text *values,
                           vw_text_matrix *matrix, vw_error *err)
{
    VW_TRY(vw_find_line_ends(stream, err));
    for (int64_t number = 1;; number++) {
        bool found;
        VW_TRY(vw_stream_line(stream, line, &found, err));
        if (!found)
            break;
        if (add_row(line, values, matrix, err) != VW_OK)
            return vw_fail(err, VW_EFORMAT, "line %" PRId64 ": %s", number,
                           err ? err->message : "");
    }
    if (values->out_of_memory)
        return vw_fail_memory(err);
    return matrix->rows ? VW_OK : vw_fail(err, VW_EFORMAT, "the file holds no numbers");
}

vw_status vw_text_matrix_read(vw_stream *stream, vw_text_matrix *matrix, vw_error *err)
{
    vw_text line = {0}, values = {0};
    *matrix = (vw_text_matrix){0};
    const vw_status status = read_rows(stream, &line, &values, matrix, err);
    matrix->values = (void *)values.bytes;
    free(line.bytes);
    return status;
}

vw_status vw_affine_of_homogeneous(int ndim, const double *values, vw_affine *map, vw_error *err)
{
    const int side = ndim + 1;
    for (int c = 0; c < side; c++) /* the tolerance allows for an inversion in float32 */
        if (!(fabs(values[ndim * side + c] - (c == ndim)) <= 1e-5))
            return vw_fail(err, VW_EFORMAT, "the last row must be 0 0 %s1; is it transposed?",
                           ndim == 3 ? "0 " : "");
    *map = vw_affine_of_rows(ndim, values);
    return VW_OK;
}

bool vw_is_text_matrix(const char *head, int64_t count)
{
    enum { FEWEST_NUMBERS = 2 * 3 };
    const vw_head_text start = vw_head_as_text(head, count);
    const char *text = start.text;
    int numbers = 0;
    for (double number; *(text = vw_skip_spaces(text));) {
        if (*text == '#')
            text += strcspn(text, "\r\n");
        else if (vw_scan_number(&text, &number))
            numbers++;
        else if (!vw_scan_char(&text, ','))
            break;
    }
    /* The end of a long file's head may cut a number short, as in "1e-". */
    const bool is_cut = count >= VW_HEAD_BYTES && !strpbrk(text, " \t\r\n");
    return numbers >= FEWEST_NUMBERS && (!*text || is_cut);
}

bool vw_has_comment(const char *head, int64_t count, const char *words)
{
    const vw_head_text start = vw_head_as_text(head, count);
    for (const char *line = start.text; vw_scan_char(&line, '#'); line += strcspn(line, "\r\n"))
        if (vw_starts_with(vw_skip_spaces(line), words))
            return true;
    return false;
}
