/* Finding the table in a text. A header is a line that names every coordinate. Without one, the
 * table starts at the first row of numbers. Lines above it are a title, unless one could be a row
 * with a typing error, which must be reported and not skipped. */
#include "io/fs/path.h"
#include "io/points/points.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* ---- Finding the table ----------------------------------------------------------------------- */

/* The delimiters, in the order that breaks ties. The comma is last, as it is also a decimal mark.
 */
static const char delimiters[] = "\t; ,";

enum { MOST_TOP_LINES = 200 };

/* The first lines that are not empty. */
typedef struct top_lines {
    const char *start[MOST_TOP_LINES];
    int count;
} top_lines;

static void find_top_lines(const char *text, top_lines *top)
{
    for (top->count = 0; *text && top->count < MOST_TOP_LINES; text = vw_next_line(text))
        if (strspn(text, " \t,;\"") < strcspn(text, "\r\n"))
            top->start[top->count++] = text;
}

static bool starts_with_hash(const char *line)
{
    return *vw_skip_blanks(line) == '#';
}

static bool holds_number(vw_cell cell)
{
    vw_numeral numeral;
    return vw_cell_numeral(cell, &numeral);
}

static int64_t count_numbers(const vw_row *row)
{
    int64_t numbers = 0;
    for (int64_t c = 0; c < row->width; c++)
        numbers += holds_number(row->cells[c]);
    return numbers;
}

static int coordinate_count(const vw_table *layout)
{
    return (int)strlen(layout->letters);
}

/* The coordinates' names for a message, such as "x, y, z". */
typedef struct name_list {
    char text[8];
} name_list;

static name_list coordinate_names(const vw_table *layout)
{
    name_list names;
    snprintf(names.text, sizeof names.text, "%.*s", 3 * coordinate_count(layout) - 2,
             &"x, y, z"[3 * (*layout->letters - 'x')]);
    return names;
}

static bool row_fits(const vw_table *layout, const vw_row *row)
{
    bool fits = layout->delimiter == ' ' ? row->count == layout->cell_count
                                         : row->width <= layout->cell_count;
    for (int a = 0; fits && a < coordinate_count(layout); a++)
        fits = holds_number(vw_row_cell(row, layout->column[a]));
    return fits;
}

/* A row may start with a hash too: a label such as #12, or a spreadsheet's #N/A. */
static bool is_comment(const vw_table *layout, const char *line, const vw_row *row)
{
    if (!starts_with_hash(line))
        return false;
    const char *word = vw_skip_blanks(line) + 1;
    const size_t capitals = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    const bool is_error_value = capitals > 0 && word[capitals] && strchr("/!?", word[capitals]);
    return !is_error_value && (vw_is_space(*word) || !row_fits(layout, row));
}

vw_status vw_table_next_row(const vw_table *layout, const char **cursor, vw_row *row, vw_error *err)
{
    for (; **cursor; *cursor = vw_next_line(*cursor)) {
        VW_TRY(vw_row_split(row, *cursor, layout->delimiter, err));
        if (row->width > 0 && !is_comment(layout, *cursor, row))
            return VW_OK;
    }
    row->width = 0;
    return VW_OK;
}

/* Splits a line by the delimiter that finds the most numbers in it. */
static vw_status split_for_numbers(const char *line, vw_row *row, char *delimiter, int64_t *numbers,
                                   vw_error *err)
{
    *numbers = -1;
    for (const char *tried = delimiters; *tried; tried++) {
        VW_TRY(vw_row_split(row, line, *tried, err));
        const int64_t found = count_numbers(row);
        if (found > *numbers) {
            *numbers = found;
            *delimiter = *tried;
        }
    }
    return vw_row_split(row, line, *delimiter, err);
}

/* Whether a line is one integer, such as a year or a count of the points. In 1D that is a point. */
static bool is_numeric_title(const vw_table *layout, const char *line)
{
    const char *start = vw_skip_blanks(line), *end = start + strspn(start, "0123456789");
    return coordinate_count(layout) > 1 && end > start &&
           strspn(end, delimiters) == strcspn(end, "\r\n");
}

static vw_status find_line_of_numbers(const vw_table *layout, const top_lines *top, vw_row *row,
                                      int *index, vw_error *err)
{
    for (*index = 0; *index < top->count; ++*index) {
        char delimiter;
        int64_t numbers;
        VW_TRY(split_for_numbers(top->start[*index], row, &delimiter, &numbers, err));
        if (numbers > 0 && numbers == row->width && !is_numeric_title(layout, top->start[*index]))
            break;
    }
    return VW_OK;
}

/* ---- With a header --------------------------------------------------------------------------- */

const char *vw_coordinate_name(const vw_table *layout, vw_point_space space, int axis)
{
    static const char *const names[][3] = {[VW_SPACE_UNSTATED] = {"x", "y", "z"},
                                           [VW_SPACE_LPS] = {"l", "p", "s"},
                                           [VW_SPACE_RAS] = {"r", "a", "s"},
                                           [VW_SPACE_INDEX] = {"index_x", "index_y", "index_z"}};
    return names[space][layout->letters[axis] - 'x'];
}

/* Without brackets, a rare unit's symbol is more likely short for something else: "x_pt". */
static bool is_everyday_unit(const char *name)
{
    const double mm = vw_unit_in_mm(name);
    return mm >= 1e-9 && mm <= 1e6 && vw_unit_name(mm, VW_UNIT_NGFF);
}

/* "x", "X (mm)", "x [deg]", "x/um" and "x_mm" name x. "x_error" does not. */
static bool names_coordinate(vw_cell cell, const char *coordinate, vw_unit_text *unit)
{
    char text[sizeof unit->text];
    if (cell.end - cell.start >= (int64_t)sizeof text)
        return false;
    snprintf(text, sizeof text, "%.*s", (int)(cell.end - cell.start), cell.start);
    char *name = vw_trim(text);
    if (strncasecmp(name, coordinate, strlen(coordinate)) != 0)
        return false;
    char *rest = vw_trim(name + strlen(coordinate));
    char *closing = *rest == '(' || *rest == '[' ? strpbrk(rest, ")]") : NULL;
    if (closing && closing[1])
        return false;
    if (closing)
        *closing = '\0';
    const bool has_suffix = closing || *rest == '_' || *rest == '/';
    snprintf(unit->text, sizeof unit->text, "%s", has_suffix ? vw_trim(rest + 1) : "");
    return !*rest || closing || is_everyday_unit(unit->text);
}

typedef struct header_guess {
    vw_table layout;
    int named;            /* how many of the coordinates have a column */
    const char *repeated; /* a name that two columns have, or NULL */
    bool mixes_units;     /* the columns state different units of length */
    bool fits_body;       /* the row below has numbers in those columns */
} header_guess;

static void match_names(const vw_row *row, header_guess *guess)
{
    vw_table *layout = &guess->layout;
    for (int a = 0; a < coordinate_count(layout); a++) {
        const char *name = vw_coordinate_name(layout, layout->header_space, a);
        int matches = 0;
        for (int64_t c = 0; c < row->width; c++) {
            vw_unit_text unit;
            if (!names_coordinate(row->cells[c], name, &unit))
                continue;
            const double unit_mm = vw_unit_in_mm(unit.text);
            matches++;
            layout->column[a] = c;
            guess->mixes_units |= guess->named > 0 && unit_mm != layout->unit_mm;
            layout->unit_mm = unit_mm;
            layout->unit[a] = unit;
        }
        guess->named += matches > 0;
        if (matches > 1)
            guess->repeated = name;
    }
}

/* R starts each row with its name, in quotes, and gives that column no heading. */
static bool match_row_names(vw_table *layout, const vw_row *row)
{
    vw_table shifted = *layout;
    shifted.has_row_names = true;
    shifted.cell_count++;
    for (int a = 0; a < coordinate_count(layout); a++)
        shifted.column[a]++;
    const bool matches = row->count == shifted.cell_count && row->width == row->count &&
                         row->cells[0].quoted && !row->cells[shifted.column[0]].quoted &&
                         row_fits(&shifted, row);
    if (matches)
        *layout = shifted;
    return matches;
}

/* The body has the header's delimiter, except where a script wrote the header by itself. */
static vw_status match_body(header_guess *guess, vw_row *row, vw_error *err)
{
    vw_table *layout = &guess->layout;
    for (int i = -1; i < (int)strlen(delimiters); i++) {
        const char *first = layout->body;
        layout->delimiter = i < 0 ? layout->header_delimiter : delimiters[i];
        VW_TRY(vw_table_next_row(layout, &first, row, err));
        guess->fits_body = row_fits(layout, row) && (i < 0 || row->count == layout->cell_count);
        if (i < 0 && *layout->header == '"' && !guess->fits_body)
            guess->fits_body = match_row_names(layout, row);
        if (guess->fits_body)
            return VW_OK;
    }
    layout->delimiter = layout->header_delimiter;
    return VW_OK;
}

static vw_status try_header(const char *line, char delimiter, header_guess *guess, vw_row *row,
                            vw_error *err)
{
    vw_table *layout = &guess->layout;
    /* NumPy writes its header as a comment. */
    const char *hash = vw_skip_blanks(line);
    const bool is_column_name = hash[0] == '#' && hash[1] == delimiter && delimiter != ' ';
    layout->header = hash[0] == '#' && !is_column_name ? hash + 1 : line;
    static const char slicer[] = "# columns = ";
    if (strncmp(hash, slicer, strlen(slicer)) == 0)
        layout->header = hash + strlen(slicer);
    layout->header_delimiter = delimiter;
    VW_TRY(vw_row_split(row, layout->header, delimiter, err));
    layout->body = row->next;
    layout->cell_count = row->count;
    match_names(row, guess);
    return guess->named == coordinate_count(layout) ? match_body(guess, row, err) : VW_OK;
}

/* Takes the first header that fits the row below it. If none does, it takes the last header, so
 * that the rows fail with their line numbers. */
static vw_status find_header(vw_table *layout, const top_lines *top, int line_count, vw_row *row,
                             vw_error *err)
{
    header_guess best = {.layout = *layout};
    for (int i = 0; i < line_count && !best.fits_body; i++)
        for (const char *delimiter = delimiters; *delimiter && !best.fits_body; delimiter++) {
            header_guess guess = {.layout = *layout};
            VW_TRY(try_header(top->start[i], *delimiter, &guess, row, err));
            /* A title may be a sentence about x, y and z. */
            const bool is_prose = *delimiter == ' ' && guess.layout.cell_count > 2 * guess.named;
            if (guess.named == coordinate_count(layout) && (guess.fits_body || !is_prose))
                best = guess;
        }
    *layout = best.layout;
    if (best.repeated)
        return vw_fail_line(err, layout->text, layout->header,
                            "two columns are named %s; rename or remove one", best.repeated);
    if (best.mixes_units)
        return vw_fail_line(
            err, layout->text, layout->header, "%s",
            "the coordinates differ in their units; give them the same one, or none");
    return VW_OK;
}

/* Whether the cells from `first` on count 0, 1, 2 and so on. */
static bool numbers_columns(const vw_row *row, int64_t first)
{
    bool counts = row->width > 1;
    for (int64_t c = first; counts && c < row->width; c++) {
        vw_numeral numeral;
        counts = vw_cell_numeral(row->cells[c], &numeral) && numeral.mark == VW_MARK_NONE &&
                 vw_numeral_value(&numeral) == (double)(c - first);
    }
    return counts;
}

/* pandas numbers the columns that have no names, and starts each row with its index. */
static vw_status find_numbered_header(vw_table *layout, const char *line, vw_row *row,
                                      vw_error *err)
{
    vw_table tried = *layout;
    tried.delimiter = *line;
    VW_TRY(vw_row_split(row, line, tried.delimiter, err));
    if (!numbers_columns(row, 1) || row->cells[0].start != row->cells[0].end ||
        row->width <= coordinate_count(layout))
        return VW_OK;
    tried.header = line;
    tried.header_delimiter = tried.delimiter;
    tried.body = row->next;
    tried.cell_count = row->count;
    tried.number_count = row->width - 1;
    for (int a = 0; a < 3; a++)
        tried.column[a] = 1 + a;
    const char *first = tried.body;
    VW_TRY(vw_table_next_row(&tried, &first, row, err));
    if (row->width > 0 && row->cells[0].end > row->cells[0].start)
        *layout = tried;
    return VW_OK;
}

/* ---- Without one ----------------------------------------------------------------------------- */

/* Sets the layout from one line. `number_count` ends up too small if the line is not a table's row.
 */
static vw_status model_on_line(vw_table *layout, const char *line, vw_row *row, vw_error *err)
{
    int64_t numbers, first = 0;
    VW_TRY(split_for_numbers(line, row, &layout->delimiter, &numbers, err));
    while (first < row->width && !holds_number(row->cells[first]))
        first++;
    for (int a = 0; a < 3; a++)
        layout->column[a] = first + a;
    layout->body = line;
    layout->cell_count = row->count;
    layout->number_count = 0;
    while (!starts_with_hash(line) && holds_number(vw_row_cell(row, first + layout->number_count)))
        layout->number_count++;
    return VW_OK;
}

/* Prefers a line that the next one resembles, since a title may hold numbers too. */
static vw_status find_model_row(vw_table *layout, const top_lines *top, vw_row *row, vw_error *err)
{
    vw_table tried = *layout;
    for (int i = 0; i < top->count; i++) {
        VW_TRY(model_on_line(&tried, top->start[i], row, err));
        if (tried.number_count < coordinate_count(layout))
            continue;
        const bool only_numbers = tried.number_count == row->width;
        const char *next = row->next;
        VW_TRY(vw_table_next_row(&tried, &next, row, err));
        const bool is_sure = only_numbers || row_fits(&tried, row);
        if (is_sure || !layout->body)
            *layout = tried;
        if (is_sure)
            break;
    }
    return VW_OK;
}

static bool resembles_row(const vw_table *layout, const vw_row *row)
{
    const char *first = vw_row_cell(row, 0).start;
    first += strspn(first, "+-.");
    const int signs = (row->count == layout->cell_count) + (*first >= '0' && *first <= '9') +
                      (2 * count_numbers(row) >= row->width);
    return signs >= 2;
}

/* A line right above the numbers, with a word for each column, is a header with unknown names. It
 * is refused, since the order of its coordinates is unknown. */
static vw_status check_line_above(const vw_table *layout, const char *line, const vw_row *row,
                                  vw_error *err)
{
    if (row->width < 2 || row->count != layout->cell_count || row->width < layout->number_count)
        return VW_OK;
    return vw_fail_line(err, layout->text, line,
                        "the header must name the columns %s; rename them, or start the line with "
                        "# to take them in order",
                        coordinate_names(layout).text);
}

/* Without an index column, pandas' header 0,1,2 looks like a point. It is refused if the next row
 * has only decimals, since pandas would have written a point as 0.0,1.0,2.0. */
static vw_status check_first_row(const vw_table *layout, vw_row *row, vw_error *err)
{
    VW_TRY(vw_row_split(row, layout->body, layout->delimiter, err));
    if (!numbers_columns(row, 0))
        return VW_OK;
    const char *second = row->next;
    VW_TRY(vw_table_next_row(layout, &second, row, err));
    bool all_decimals = row->width > 0;
    for (int64_t c = 0; all_decimals && c < row->width; c++) {
        vw_numeral numeral;
        all_decimals = vw_cell_numeral(row->cells[c], &numeral) && numeral.mark != VW_MARK_NONE;
    }
    if (!all_decimals)
        return VW_OK;
    return vw_fail_line(err, layout->text, layout->body,
                        "this may be a point or the numbers of the columns, as pandas writes them; "
                        "name the columns %s, in its place or above it",
                        coordinate_names(layout).text);
}

static vw_status find_bare_table(vw_table *layout, const top_lines *top, int line_of_numbers,
                                 vw_row *row, vw_error *err)
{
    VW_TRY(find_model_row(layout, top, row, err));
    if (!layout->body && top->count == 0)
        return vw_fail(err, VW_EFORMAT, "the file is empty");
    if (!layout->body)
        return vw_fail_line(
            err, layout->text, top->start[vw_min(line_of_numbers, top->count - 1)],
            "expected numbers for %s, with commas, semicolons, tabs or spaces between them",
            coordinate_names(layout).text);
    VW_TRY(check_first_row(layout, row, err));
    const char *above = NULL;
    for (int i = 0; i < top->count && top->start[i] < layout->body; i++) {
        VW_TRY(vw_row_split(row, top->start[i], layout->delimiter, err));
        if (is_comment(layout, top->start[i], row))
            continue;
        if (is_numeric_title(layout, top->start[i]))
            return vw_fail_line(err, layout->text, top->start[i], "%s",
                                "a single number may be the count of a list of elastix; if so, "
                                "write point or index above it, and else start the line with #");
        above = top->start[i];
        if (i == line_of_numbers || resembles_row(layout, row)) {
            layout->body = above;
            return VW_OK;
        }
    }
    if (!above)
        return VW_OK;
    VW_TRY(vw_row_split(row, above, layout->delimiter, err));
    return check_line_above(layout, above, row, err);
}

/* x, y and z come first, since r and a beside them may be a radius and an angle. For that reason
 * too, the anatomical letters count only as all three. */
static vw_status find_header_of_any_space(vw_table *layout, const top_lines *top, int line_count,
                                          vw_row *row, vw_error *err)
{
    for (int space = VW_SPACE_UNSTATED; space <= VW_SPACE_INDEX && !layout->header; space++) {
        if ((space == VW_SPACE_LPS || space == VW_SPACE_RAS) && coordinate_count(layout) < 3)
            continue;
        vw_table tried = *layout;
        tried.header_space = (vw_point_space)space;
        VW_TRY(find_header(&tried, top, line_count, row, err));
        if (tried.header) {
            tried.space = tried.header_space ? tried.header_space : layout->space;
            *layout = tried;
        }
    }
    return VW_OK;
}

vw_status vw_table_find(vw_table *layout, const char *start, vw_row *row, vw_error *err)
{
    top_lines top;
    int line_of_numbers;
    find_top_lines(start, &top);
    VW_TRY(find_line_of_numbers(layout, &top, row, &line_of_numbers, err));
    VW_TRY(find_header_of_any_space(layout, &top, line_of_numbers, row, err));
    for (int i = 0; !layout->header && i <= line_of_numbers && i < top.count; i++)
        if (strchr(delimiters, *top.start[i]))
            VW_TRY(find_numbered_header(layout, top.start[i], row, err));
    return layout->header ? VW_OK : find_bare_table(layout, &top, line_of_numbers, row, err);
}

int vw_axis_in_column(const vw_table *layout, int64_t column)
{
    for (int a = 0; layout->letters[a]; a++)
        if (layout->column[a] == column)
            return a;
    return -1;
}

vw_status vw_table_column(const vw_table *layout, const char *spellings, vw_row *row,
                          int64_t *column, vw_error *err)
{
    *column = -1;
    VW_TRY(vw_row_split(row, layout->header ? layout->header : "", layout->header_delimiter, err));
    for (int64_t c = 0; c < row->width && *column < 0; c++) {
        char heading[48];
        snprintf(heading, sizeof heading, "%.*s", VW_SHOWN(row->cells[c]));
        if (vw_name_is(heading, spellings))
            *column = c + layout->has_row_names;
    }
    return VW_OK;
}

/* ---- 3D Slicer and elastix ------------------------------------------------------------------- */

/* What a spreadsheet may put round a word that is alone in its row. */
static const char padding[] = " \t\r\n,;\"";

const char *vw_skip_elastix_lines(vw_table *layout, int64_t *count)
{
    enum { WORD_LENGTH = 5 };
    const char *word = layout->text + strspn(layout->text, padding);
    const bool is_index = strncasecmp(word, "index", WORD_LENGTH) == 0;
    if (is_index || strncasecmp(word, "point", WORD_LENGTH) == 0) {
        const char *after = word + WORD_LENGTH, *cursor = after + strspn(after, padding);
        if (cursor > after && vw_scan_integer(&cursor, count) && *count >= 0 &&
            strspn(cursor, padding) >= strcspn(cursor, "\r\n")) {
            layout->space = is_index ? VW_SPACE_INDEX : VW_SPACE_LPS;
            return vw_next_line(cursor);
        }
    }
    *count = -1;
    return layout->text;
}

/* What follows `key` where that starts a comment above the rows; else NULL. */
static const char *find_comment(const vw_table *layout, const char *key)
{
    for (const char *line = layout->text; line < layout->body; line = vw_next_line(line)) {
        const char *hash = line + strspn(line, " \t,;\"");
        if (*hash != '#')
            continue;
        const char *word = vw_skip_blanks(hash + 1);
        if (strncasecmp(word, key, strlen(key)) == 0)
            return word + strlen(key);
    }
    return NULL;
}

static bool is_slicers(const vw_table *layout, const char *path)
{
    return vw_path_ends_with(path, ".fcsv") || vw_path_ends_with(path, ".fcsv.gz") ||
           find_comment(layout, "Markups fiducial file") ||
           find_comment(layout, "Fiducial List file") || find_comment(layout, "columns = id") ||
           find_comment(layout, "columns = label");
}

/* Older files of 3D Slicer give the coordinate system as a number. */
static vw_status read_system(vw_table *layout, const char *comment, vw_error *err)
{
    char name[16];
    const char *start = comment + strspn(comment, " \t=:");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, padding), start);
    if (!vw_name_is(name, "lps|1|ras|0"))
        return vw_fail_line(
            err, layout->text, comment,
            "the coordinate system '%s' is neither LPS nor RAS; for indices, remove "
            "the line and name the columns index_x, index_y and index_z",
            name);
    const vw_point_space space = vw_name_is(name, "lps|1") ? VW_SPACE_LPS : VW_SPACE_RAS;
    if (layout->space && layout->space != space)
        return vw_fail_line(err, layout->text, comment,
                            "the coordinate system '%s' is not the one that the columns name; "
                            "correct either",
                            name);
    layout->space = space;
    return VW_OK;
}

vw_status vw_apply_slicer_comments(vw_table *layout, const char *path, vw_error *err)
{
    const char *system = find_comment(layout, "CoordinateSystem");
    if (system)
        VW_TRY(read_system(layout, system, err));
    layout->is_fcsv = is_slicers(layout, path);
    if (!layout->is_fcsv)
        return VW_OK;
    if (!layout->space) /* files that name no system are old, and in RAS */
        layout->space = VW_SPACE_RAS;
    if (!layout->header) {
        /* In every version of Slicer's format the coordinates follow a name, which may be a number.
         */
        for (int a = 0; a < 3 && layout->number_count > 3; a++)
            layout->column[a] = 1 + a;
        layout->number_count = (int64_t)strlen(layout->letters);
    }
    return VW_OK;
}
