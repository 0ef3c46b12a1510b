/* Text as rows of cells, the way spreadsheets and scripts save it, and the numbers in them. */
#ifndef VW_IO_POINTS_CSV_H
#define VW_IO_POINTS_CSV_H

#include "io/stream/encoding.h"

/* A stretch of the text, without its quotes and outer blanks. */
typedef struct vw_cell {
    const char *start, *end;
    bool quoted; /* a quote inside it is doubled */
} vw_cell;

/* Starts zeroed, and is used again for row after row. Release `cells` with free. */
typedef struct vw_row {
    vw_cell *cells;
    int64_t count, capacity;
    int64_t width;    /* the count without the empty cells at the end; 0 for an empty row */
    const char *next; /* where the next row starts */
} vw_row;

/* Reads the rest of a stream. Fails if it is over 1 GiB, or holds a NUL, which no text does. */
vw_status vw_csv_load(vw_stream **stream, vw_text *text, vw_error *err);

/* Splits the row that starts at `start`. A space as the delimiter stands for any run of blanks. */
vw_status vw_row_split(vw_row *row, const char *start, char delimiter, vw_error *err);

/* Beyond the row's end, cells are empty. */
vw_cell vw_row_cell(const vw_row *row, int64_t column);

/* Appends the text in quotes, as one cell. */
void vw_append_quoted(vw_text *csv, const char *text);

const char *vw_skip_blanks(const char *text);
const char *vw_next_line(const char *text);

/* The number, from 1, of the line that `place` is in. It scans the text, so it is for messages. */
int64_t vw_line_number(const char *text, const char *place);

/* Fails with VW_EFORMAT and a message that starts with the line of `place`. */
#define vw_fail_line(err, text, place, format, ...) \
    vw_fail(err, VW_EFORMAT, "line %" PRId64 ": " format, vw_line_number(text, place), __VA_ARGS__)

/* The arguments that show the start of a cell through "%.*s". */
#define VW_SHOWN(cell) (int)vw_min((cell).end - (cell).start, 40), (cell).start

typedef enum vw_decimal_mark {
    VW_MARK_NONE,
    VW_MARK_POINT,
    VW_MARK_COMMA,
    VW_MARK_DOUBTFUL_COMMA, /* as in 1,234, where it may set off the thousands */
    VW_MARK_COUNT
} vw_decimal_mark;

typedef struct vw_numeral {
    char text[96]; /* the number as C spells it */
    vw_decimal_mark mark;
    bool is_word; /* the number is nan or inf */
} vw_numeral;

/* Whether the cell holds a number and nothing else. */
bool vw_cell_numeral(vw_cell cell, vw_numeral *numeral);

double vw_numeral_value(const vw_numeral *numeral);

#endif
