/* Writing points and their values as CSV, always with commas between cells and decimal points. */
#include "io/fs/atomic_file.h"
#include "io/points/points.h"
#include "io/storage.h"
#include "math/convert.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FLUSH_BYTES = 256 << 10 };

/* ---- Cells ----------------------------------------------------------------------------------- */

/* The shortest decimal that reads back as this float. Powers of ten are exact up to 1e22, so the
 * quotient is the double that its digits spell. Beyond them, the float's own digits do. */
static double shortest_decimal(float value)
{
    if (!(fabsf(value) > 1e-13f && fabsf(value) < 1e9f))
        return value;
    double scale = 1;
    while (fabs(value * scale) < 1e5)
        scale *= 10;
    while ((float)(rint(value * scale) / scale) != value)
        scale *= 10;
    return rint(value * scale) / scale;
}

static void put_float(vw_text *csv, double value, vw_type type)
{
    if (isnan(value)) /* NaN is written without a sign */
        vw_text_append(csv, "nan", 3);
    else
        vw_text_number(csv, "", vw_size_of(type) < 8 ? shortest_decimal((float)value) : value);
}

static void put_value(vw_text *csv, const char *value, vw_type type)
{
    const uint64_t bits = vw_value_bits(value, type);
    if (type == VW_INT64)
        vw_text_print(csv, "%" PRId64, (int64_t)bits);
    else if (type == VW_UINT64)
        vw_text_print(csv, "%" PRIu64, bits);
    else if (vw_is_integer(type))
        vw_text_print(csv, "%" PRId64, (int64_t)vw_decode(bits, type));
    else
        put_float(csv, vw_decode(bits, type), type);
}

/* Whether a number is an identifier that a spreadsheet would damage: it has a leading zero, or more
 * than 15 digits. */
static bool is_identifier(const vw_numeral *numeral)
{
    const size_t digits = strspn(numeral->text, "0123456789");
    return !numeral->text[digits] && (digits > 15 || (digits > 1 && *numeral->text == '0'));
}

/* Whether a spreadsheet would take text for a number, a date or a time: 007, 1-2, 3:45 pm, MAR1. */
static bool looks_like_value(vw_cell cell)
{
    static const char words[] =
        "am|pm|jan|january|feb|february|mar|march|apr|april|may|jun|june|jul|july|aug|august|"
        "sep|sept|september|oct|october|nov|november|dec|december";
    vw_numeral numeral;
    if (vw_cell_numeral(cell, &numeral) && numeral.mark <= VW_MARK_POINT)
        return is_identifier(&numeral);
    bool has_digit = false;
    for (const char *c = cell.start; c < cell.end;) {
        char word[12] = "";
        for (size_t n = 0;
             n + 1 < sizeof word && c < cell.end && !strchr("0123456789 -/:.,%$()", *c); n++)
            word[n] = *c++;
        if (*word && !vw_name_is(word, words))
            return false;
        if (!*word)
            has_digit |= strchr("0123456789", *c++) != NULL;
    }
    return has_digit;
}

/* A spreadsheet runs a cell that starts with one of = + - @ as a formula, in quotes or not. After
 * an apostrophe it is text. Semicolons and tabs are quoted for those that would split there. */
static void put_text(vw_text *csv, vw_cell cell)
{
    const char *first = vw_skip_spaces(cell.start);
    bool needs_quotes = false;
    for (const char *c = cell.start; c < cell.end; c++)
        needs_quotes |= strchr(",;\t\"\r\n", *c) != NULL;
    vw_text_append(csv, "\"", needs_quotes);
    vw_text_append(csv, "'",
                   (first < cell.end && strchr("=+-@", *first)) || looks_like_value(cell));
    for (const char *c = cell.start; c < cell.end; c++) {
        vw_text_append(csv, c, 1);
        vw_text_append(csv, c, *c == '"' && !cell.quoted);
    }
    vw_text_append(csv, "\"", needs_quotes);
}

/* Numbers keep their digits. Outside the coordinates, a comma is a decimal mark only if the
 * coordinates use one. */
static void put_cell(vw_text *csv, const vw_points *points, vw_cell cell, int64_t column)
{
    vw_numeral numeral;
    if (vw_cell_numeral(cell, &numeral) &&
        (vw_axis_in_column(&points->layout, column) >= 0 ||
         (!numeral.is_word && !is_identifier(&numeral) &&
          (numeral.mark <= VW_MARK_POINT || points->decimal_commas))))
        vw_text_append(csv, numeral.text, strlen(numeral.text));
    else
        put_text(csv, cell);
}

/* ---- Rows ------------------------------------------------------------------------------------ */

typedef struct writing {
    const vw_points *points;
    const vw_image *values;
    int64_t value_count; /* the values in each row */
    int64_t width;       /* the columns before the values */
    vw_row row;
    vw_text csv; /* what is yet to go to the file */
} writing;

/* Every cell is put with a comma after it, and the row's last comma becomes its end. */
static void end_row(vw_text *csv)
{
    if (!csv->out_of_memory)
        csv->bytes[csv->length - 1] = '\n';
}

static bool has_column(const vw_row *header, const char *name, const char *suffix)
{
    const size_t length = strlen(name), extra = strlen(suffix);
    bool found = false;
    for (int64_t c = 0; c < header->width && !found; c++) {
        const vw_cell cell = header->cells[c];
        found = (size_t)(cell.end - cell.start) == length + extra &&
                memcmp(cell.start, name, length) == 0 &&
                memcmp(cell.start + length, suffix, extra) == 0;
    }
    return found;
}

/* If an input column has the same name, the value's gets a number: value_2. */
static vw_status put_value_name(writing *table, const char *name, vw_error *err)
{
    char suffix[16] = "";
    for (int n = 2; has_column(&table->row, name, suffix); n++)
        snprintf(suffix, sizeof suffix, "_%d", n);
    vw_text unique = {0};
    vw_text_print(&unique, "%s%s", name, suffix);
    if (!unique.out_of_memory)
        put_text(&table->csv, (vw_cell){unique.bytes, unique.bytes + unique.length, false});
    free(unique.bytes);
    return unique.out_of_memory ? vw_fail_memory(err) : VW_OK;
}

/* The output lacks the input's comments, so the columns' names must state the space. In 1D and 2D,
 * LPS is written as x and y, since l and p alone would not be read back. */
static void put_column_name(writing *table, int64_t column)
{
    const vw_table *layout = &table->points->layout;
    const int axis = vw_axis_in_column(layout, column + layout->has_row_names);
    const bool is_planar_lps = layout->space == VW_SPACE_LPS && strlen(layout->letters) < 3;
    const vw_point_space space = is_planar_lps ? VW_SPACE_UNSTATED : layout->space;
    if (axis < 0 || (layout->header && space == layout->header_space)) {
        put_text(&table->csv, vw_row_cell(&table->row, column));
        return;
    }
    char name[sizeof(vw_unit_text) + 16];
    const char *unit = layout->unit[axis].text;
    const int length = snprintf(name, sizeof name, *unit ? "%s (%s)" : "%s%s",
                                vw_coordinate_name(layout, space, axis), unit);
    put_text(&table->csv, (vw_cell){name, name + length, false});
}

static vw_status put_header(writing *table, const char *const *names, vw_error *err)
{
    const vw_table *layout = &table->points->layout;
    VW_TRY(vw_row_split(&table->row, layout->header ? layout->header : "", layout->header_delimiter,
                        err));
    table->width = vw_max(table->width, table->row.width + layout->has_row_names);
    vw_text_append(&table->csv, ",", layout->has_row_names);
    for (int64_t c = 0; c < table->width - layout->has_row_names; c++) {
        put_column_name(table, c);
        vw_text_append(&table->csv, ",", 1);
    }
    for (int64_t v = 0; v < table->value_count; v++) {
        VW_TRY(put_value_name(table, names[v], err));
        vw_text_append(&table->csv, ",", 1);
    }
    end_row(&table->csv);
    return VW_OK;
}

/* Puts the row at the cursor, and moves on to the next. */
static vw_status put_carried_cells(writing *table, const char **cursor, vw_error *err)
{
    VW_TRY(vw_table_next_row(&table->points->layout, cursor, &table->row, err));
    *cursor = table->row.next;
    for (int64_t c = 0; c < table->width; c++) {
        put_cell(&table->csv, table->points, vw_row_cell(&table->row, c), c);
        vw_text_append(&table->csv, ",", 1);
    }
    return VW_OK;
}

static void put_coordinates(writing *table, int64_t index)
{
    const vw_image *list = &table->points->coordinates;
    const vw_type stored = table->points->stored_type;
    const double *point = (const double *)list->buffer.data + index * list->info.components;
    for (int a = 0; a < list->info.components; a++) {
        put_float(&table->csv, point[a] * vw_space_sign(vw_points_are_ras(table->points), a),
                  vw_is_integer(stored) ? VW_FLOAT64 : stored);
        vw_text_append(&table->csv, ",", 1);
    }
}

static void put_values(writing *table, int64_t index)
{
    const vw_image *values = table->values;
    const vw_view view =
        vw_view_of_part(&(vw_part){vw_box_of_image(&values->info), values->buffer}, &values->info);
    const char *first = vw_view_data(&view) + index * view.stride[VW_X];
    for (int64_t v = 0; v < table->value_count; v++) {
        put_value(&table->csv, first + v * view.stride[VW_COMPONENT], view.type);
        vw_text_append(&table->csv, ",", 1);
    }
}

static vw_status write_table(writing *table, const char *const *names, vw_atomic_file *file,
                             vw_error *err)
{
    const vw_points *points = table->points;
    const int64_t count = vw_points_count(points);
    const char *cursor = points->layout.body;
    if (points->layout.header || points->layout.space)
        VW_TRY(put_header(table, names, err));
    for (int64_t i = 0, written = 0; i < count; i++) {
        if (cursor)
            VW_TRY(put_carried_cells(table, &cursor, err));
        else
            put_coordinates(table, i);
        if (table->values)
            put_values(table, i);
        end_row(&table->csv);
        if (table->csv.out_of_memory)
            return vw_fail_memory(err);
        if (table->csv.length >= FLUSH_BYTES || i == count - 1) {
            VW_TRY(vw_atomic_write(file, written, table->csv.bytes, table->csv.length, err));
            written += (int64_t)table->csv.length;
            table->csv.length = 0;
        }
    }
    return vw_atomic_commit(file, err);
}

vw_status vw_points_write_csv(const char *path, const vw_points *points, const vw_image *values,
                              const char *const *names, vw_error *err)
{
    writing table = {.points = points,
                     .values = values,
                     .value_count = values ? vw_max(values->info.components, 1) : 0,
                     .width = points->width};
    vw_atomic_file *file;
    vw_status status = path ? vw_atomic_open(path, &file, err) : vw_atomic_open_stdout(&file, err);
    if (status == VW_OK)
        status = write_table(&table, names, file, err);
    vw_atomic_close(file);
    free(table.row.cells);
    free(table.csv.bytes);
    return status;
}

vw_status vw_points_write(const char *path, const vw_points *points, const vw_image *values,
                          const char *const *names, vw_error *err)
{
    if (!points || !values || !names)
        return vw_fail(err, VW_EINVAL, "vw_points_write was given NULL");
    const vw_image_info *info = &values->info;
    int64_t bytes;
    VW_TRY(vw_image_bytes(info, &bytes, err));
    if (info->grid.ndim != 1 || info->grid.size[VW_X] != vw_points_count(points) ||
        info->frames > 1 || values->buffer.memory != VW_MEMORY_HOST || !values->buffer.data)
        return vw_fail(err, VW_EINVAL,
                       "the values must be one frame in host memory, with a voxel for each point");
    return vw_name_file("", path ? path : "standard output",
                        vw_points_write_csv(path, points, values, names, err), err);
}
