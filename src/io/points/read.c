/* Reading points, and the nodes of an axis, from text or an npy array. */
#include "io/points/markups.h"
#include "io/points/points.h"
#include "io/registry.h"
#include "io/storage.h"
#include "math/convert.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A file being read into `points`. */
typedef struct reading {
    vw_points *points;
    const char *letters;
    bool is_axis, is_elastix_list;
    vw_row row;
    vw_cell first_with[VW_MARK_COUNT]; /* the first coordinate that has each decimal mark */
} reading;

static vw_status allocate(reading *file, int64_t count, vw_error *err)
{
    const vw_image_info list = {.grid = vw_grid_of_size(1, &count),
                                .type = VW_FLOAT64,
                                .components = (int64_t)strlen(file->letters)};
    return vw_image_alloc(&list, &file->points->coordinates, err);
}

/* ---- Arrays ---------------------------------------------------------------------------------- */

static vw_status take_array(reading *file, const vw_image *array, vw_error *err)
{
    const int ndim = (int)strlen(file->letters);
    const vw_grid *shape = &array->info.grid;
    const int64_t columns = shape->ndim == 1 ? 1 : shape->size[VW_X];
    const int64_t rows = shape->size[shape->ndim - 1];
    if (file->is_axis && (shape->ndim > 2 || (columns > 1 && rows > 1)))
        return vw_fail(err, VW_EFORMAT, "the nodes of an axis must be an array of shape (n)");
    if (!file->is_axis && (shape->ndim > 2 || columns != ndim))
        return vw_fail(err, VW_EFORMAT,
                       "the points of a %dD image must be an array of shape (n, %d)%s", ndim, ndim,
                       shape->ndim == 2 && rows == ndim ? "; transpose this one" : "");
    VW_TRY(allocate(file, rows * columns / ndim, err));
    const vw_type type = file->points->stored_type = array->info.type;
    double *coordinates = file->points->coordinates.buffer.data;
    for (int64_t i = 0; i < rows * columns; i++)
        coordinates[i] = vw_decode(
            vw_value_bits((const char *)array->buffer.data + i * vw_size_of(type), type), type);
    return VW_OK;
}

static vw_status read_onward(void *stream, int64_t offset, char *bytes, int64_t count,
                             vw_error *err)
{
    (void)offset; /* a whole image is read in order */
    return vw_stream_read(stream, bytes, count, err);
}

/* Reads an npy array from the open stream, since a pipe cannot be opened twice. */
static vw_status read_array(reading *file, vw_stream *stream, vw_error *err)
{
    vw_reading npy = {.options = &(vw_read_options){0}, .stream = stream};
    vw_status status = vw_format_npy.read_header(&npy, err);
    if (status == VW_EINVAL) /* the npy format asks for a layout */
        return vw_fail(err, VW_EFORMAT, "the array has too many axes; give it a row a point");
    VW_TRY(status);
    vw_image array;
    VW_TRY(vw_image_alloc(&npy.info, &array, err));
    const vw_transfer transfer = {
        .storage = &npy.storage, .info = &npy.info, .mover = {read_onward, stream, 1}};
    status = vw_transfer_part(&transfer, &(vw_part){vw_box_of_image(&npy.info), array.buffer}, err);
    if (status == VW_OK)
        status = vw_stream_verify(stream, err);
    if (status == VW_OK)
        status = take_array(file, &array, err);
    vw_image_free(&array);
    return status;
}

/* ---- Text ------------------------------------------------------------------------------------ */

static vw_status read_number(reading *file, vw_cell cell, int axis, const char *line,
                             double *number, vw_error *err)
{
    const char *text = file->points->text.bytes;
    const vw_table *layout = &file->points->layout;
    const char *name = vw_coordinate_name(layout, layout->header_space, axis);
    vw_numeral numeral;
    if (cell.start == cell.end)
        return vw_fail_line(err, text, line, "%s is missing; fill it in, or remove the row", name);
    if (!vw_cell_numeral(cell, &numeral))
        return vw_fail_line(err, text, cell.start,
                            "%s is '%.*s', which is not a number; correct it, or remove the row",
                            name, VW_SHOWN(cell));
    if (!file->first_with[numeral.mark].start)
        file->first_with[numeral.mark] = cell;
    *number = vw_numeral_value(&numeral);
    return VW_OK;
}

/* A comma is a decimal mark only if nothing suggests that it sets off thousands. */
static vw_status choose_decimal_mark(reading *file, vw_error *err)
{
    vw_points *points = file->points;
    const char *text = points->text.bytes;
    const vw_cell point = file->first_with[VW_MARK_POINT], sure = file->first_with[VW_MARK_COMMA];
    const vw_cell comma = sure.start ? sure : file->first_with[VW_MARK_DOUBTFUL_COMMA];
    const bool semicolons = points->layout.delimiter == ';';
    points->decimal_commas = comma.start || (semicolons && !point.start);
    if (comma.start && point.start)
        return vw_fail_line(err, text, comma.start,
                            "'%.*s' has a comma, but '%.*s' in line %" PRId64
                            " has a point; use one decimal mark, and none for thousands",
                            VW_SHOWN(comma), VW_SHOWN(point), vw_line_number(text, point.start));
    if (comma.start && !sure.start && !semicolons)
        return vw_fail_line(err, text, comma.start,
                            "the comma in '%.*s' is ambiguous: it may mark decimals or thousands; "
                            "write decimal points, and nothing for thousands",
                            VW_SHOWN(comma));
    return VW_OK;
}

/* Unless spaces are the delimiter, an empty cell keeps its place, so only extra cells are an error.
 */
static vw_status check_cell_count(const vw_table *layout, const vw_row *row, const char *line,
                                  vw_error *err)
{
    const bool too_many = row->width > layout->cell_count;
    if (!too_many && (layout->delimiter != ' ' || row->count == layout->cell_count))
        return VW_OK;
    return vw_fail_line(err, layout->text, line,
                        "the row has %" PRId64 " columns, but the table has %" PRId64 "; %s",
                        row->width, layout->cell_count,
                        too_many && layout->delimiter == ','
                            ? "put quotes round text or numbers that hold a comma"
                            : "give every row the same columns");
}

static vw_status read_rows(reading *file, vw_error *err)
{
    vw_points *points = file->points;
    const vw_table *layout = &points->layout;
    vw_row *row = &file->row;
    VW_TRY(allocate(file, vw_line_number(layout->body, strchr(layout->body, '\0')), err));
    double *next = points->coordinates.buffer.data;
    int64_t count = 0;
    for (const char *line = layout->body;; line = row->next, count++) {
        VW_TRY(vw_table_next_row(layout, &line, row, err));
        if (row->width == 0)
            break;
        VW_TRY(check_cell_count(layout, row, line, err));
        for (int a = 0; file->letters[a]; a++)
            VW_TRY(read_number(file, vw_row_cell(row, layout->column[a]), a, line, next++, err));
        points->width = vw_max(points->width, row->width);
    }
    points->coordinates.info.grid.size[VW_X] = count;
    if (count == 0)
        return vw_fail_line(err, layout->text, layout->header ? layout->header : layout->body, "%s",
                            "no row of numbers follows the header");
    return VW_OK;
}

/* Reads an axis without a header, whose nodes are in one row or in one column. */
static vw_status read_bare_axis(reading *file, vw_error *err)
{
    vw_table *layout = &file->points->layout;
    vw_row *row = &file->row;
    VW_TRY(vw_row_split(row, layout->body, layout->delimiter, err));
    const char *second = row->next;
    VW_TRY(vw_table_next_row(layout, &second, row, err));
    if (row->width > 0) {
        /* In a single column, a comma can only be a decimal mark. */
        if (layout->delimiter == ',' && layout->cell_count == 2) {
            layout->delimiter = '\t';
            layout->cell_count = 1;
        } else if (layout->number_count > 1) {
            return vw_fail_line(err, layout->text, layout->body,
                                "there are several columns; name one of them %s in a header",
                                file->letters);
        }
        return read_rows(file, err);
    }
    VW_TRY(vw_row_split(row, layout->body, layout->delimiter, err));
    const int64_t first = layout->column[0], count = vw_max(row->width - first, 1);
    VW_TRY(allocate(file, count, err));
    double *nodes = file->points->coordinates.buffer.data;
    for (int64_t i = 0; i < count; i++)
        VW_TRY(read_number(file, vw_row_cell(row, first + i), 0, layout->body, &nodes[i], err));
    return VW_OK;
}

/* A table without column names must not have more numbers than coordinates, or it is ambiguous. */
static vw_status check_spare_numbers(reading *file, vw_error *err)
{
    const vw_table *layout = &file->points->layout;
    const int ndim = (int)strlen(file->letters);
    if (layout->number_count <= ndim)
        return VW_OK;
    if (!layout->header && layout->delimiter == ',' && layout->number_count == 2 * ndim &&
        !strchr(layout->body, '.'))
        return vw_fail_line(err, layout->text, layout->body, "%s",
                            "the commas are ambiguous: they may mark decimals or part columns; "
                            "name the columns in a header, or write decimal points");
    return vw_fail_line(err, layout->text, layout->body,
                        "there are %" PRId64 " numbers for %d coordinates; name the columns in a "
                        "header, such as id,x,y,z",
                        layout->number_count, ndim);
}

static void convert_to_lps(vw_points *points)
{
    double *next = points->coordinates.buffer.data;
    for (int64_t i = 0; i < vw_points_count(points); i++)
        for (const char *letter = points->layout.letters; *letter; letter++)
            *next++ *= vw_space_sign(true, *letter - 'x');
}

static vw_status read_table(reading *file, const char *path, vw_error *err)
{
    vw_points *points = file->points;
    vw_table *layout = &points->layout;
    layout->text = points->text.bytes;
    int64_t stated_count = -1;
    const char *start = file->is_axis ? layout->text : vw_skip_elastix_lines(layout, &stated_count);
    VW_TRY(vw_table_find(layout, start, &file->row, err));
    VW_TRY(vw_apply_slicer_comments(layout, path, err));
    const bool is_bare_axis = file->is_axis && !layout->header;
    VW_TRY(is_bare_axis ? read_bare_axis(file, err) : read_rows(file, err));
    VW_TRY(choose_decimal_mark(file, err));
    vw_grid *list = &points->coordinates.info.grid;
    if (stated_count >= 0 && stated_count != list->size[VW_X])
        return vw_fail_line(err, layout->text, layout->text,
                            "the count is %" PRId64 ", but %" PRId64 " points follow; correct it",
                            stated_count, list->size[VW_X]);
    if (layout->space == VW_SPACE_RAS)
        convert_to_lps(points);
    list->unit_mm = layout->unit_mm;
    return is_bare_axis ? VW_OK : check_spare_numbers(file, err);
}

/* Unlike a table, a list for transformix need not have a line for each point. */
static vw_status read_elastix_list(reading *file, vw_error *err)
{
    vw_table *layout = &file->points->layout;
    const char *text = file->points->text.bytes, *cursor = vw_skip_spaces(text);
    const int ndim = (int)strlen(file->letters);
    layout->space = vw_starts_with(cursor, "point") ? VW_SPACE_LPS : VW_SPACE_INDEX;
    if (layout->space == VW_SPACE_LPS || vw_starts_with(cursor, "index"))
        cursor += strlen("index");
    int64_t count;
    if (!vw_scan_integer(&cursor, &count) || count < 1 || (*cursor && !vw_is_space(*cursor)))
        return vw_fail_line(err, text, vw_skip_spaces(cursor), "%s",
                            "expected the word point or index, and the count of the points");
    /* The text bounds the count, which therefore cannot ask for much memory. */
    VW_TRY(allocate(file, vw_min(count, (int64_t)strlen(cursor) + 1), err));
    double *numbers = file->points->coordinates.buffer.data;
    int64_t found = 0;
    for (double number; *(cursor = vw_skip_spaces(cursor)); found++) {
        const vw_cell word = {cursor, cursor + strcspn(cursor, " \t\r\n"), false};
        if (!vw_scan_number(&cursor, &number) || cursor != word.end || !isfinite(number))
            return vw_fail_line(err, text, word.start, "'%.*s' is not a finite number",
                                VW_SHOWN(word));
        if (found / ndim < count)
            numbers[found] = number;
    }
    if (found / ndim != count || found % ndim)
        return vw_fail(err, VW_EFORMAT,
                       "the count is %" PRId64 ", but %" PRId64
                       " numbers follow, for points in %dD",
                       count, found, ndim);
    file->points->stored_type = VW_FLOAT64;
    file->points->width = ndim;
    for (int a = 0; a < ndim; a++)
        layout->column[a] = a;
    return VW_OK;
}

static vw_status read_markups(reading *file, vw_error *err)
{
    vw_points *points = file->points;
    points->markups = points->text;
    points->text = (vw_text){0};
    VW_TRY(vw_markups_list(&points->markups, &points->text, &points->layout, err));
    VW_TRY(read_rows(file, err));
    if (points->layout.space == VW_SPACE_RAS)
        convert_to_lps(points);
    points->coordinates.info.grid.unit_mm = points->layout.unit_mm;
    return VW_OK;
}

static vw_status read_text(reading *file, const char *path, vw_stream **stream, vw_error *err)
{
    VW_TRY(vw_csv_load(stream, &file->points->text, err));
    const char *start = file->points->text.bytes;
    if (file->is_elastix_list)
        return read_elastix_list(file, err);
    const bool is_json = vw_scan_char(&start, '{') && vw_scan_char(&start, '"');
    return is_json && !file->is_axis ? read_markups(file, err) : read_table(file, path, err);
}

/* ---- Any file -------------------------------------------------------------------------------- */

static vw_status read_file(reading *file, const char *path, const vw_read_options *given,
                           vw_error *err)
{
    vw_read_options options;
    VW_TRY(vw_options_read(&options, sizeof options, given, "vw_read_options", err));
    file->points = calloc(1, sizeof *file->points);
    vw_stream *stream = NULL;
    const char *head;
    int64_t count;
    vw_status status = file->points ? vw_stream_open_unpacked(path, &stream, &head, &count, err)
                                    : vw_fail_memory(err);
    if (status == VW_OK) {
        file->points->layout.letters = file->letters;
        status = vw_format_npy.recognises(head, count) && !file->is_elastix_list
                     ? read_array(file, stream, err)
                     : read_text(file, path, &stream, err);
    }
    vw_stream_close(stream);
    free(file->row.cells);
    if (status != VW_OK) {
        vw_name_file("", path, status, err);
        vw_points_free(file->points);
        file->points = NULL;
    }
    return status;
}

static vw_status read_points(reading file, const char *path, int ndim,
                             const vw_read_options *options, vw_points **points, vw_error *err)
{
    static const char *const letters[] = {"x", "xy", "xyz"};
    if (!path || !points || ndim < 1 || ndim > 3)
        return vw_fail(err, VW_EINVAL, "vw_points_read was given NULL, or an ndim outside 1 to 3");
    file.letters = letters[ndim - 1];
    const vw_status status = read_file(&file, path, options, err);
    *points = file.points;
    return status;
}

vw_status vw_points_read(const char *path, int ndim, const vw_read_options *options,
                         vw_points **points, vw_error *err)
{
    return read_points((reading){0}, path, ndim, options, points, err);
}

vw_status vw_points_read_elastix(const char *path, int ndim, vw_points **points, vw_error *err)
{
    return read_points((reading){.is_elastix_list = true}, path, ndim, NULL, points, err);
}

/* The nodes change rather than the points, so that a gradient is per unit of the points. */
static vw_status convert_nodes(vw_points *nodes, const vw_points *points, int axis, vw_error *err)
{
    const char *own = vw_points_unit(nodes, VW_X), *wanted = vw_points_unit(points, axis);
    if (!*own || !*wanted || strcmp(own, wanted) == 0)
        return VW_OK;
    vw_grid *list = &nodes->coordinates.info.grid;
    const double wanted_mm = points->layout.unit_mm;
    if (list->unit_mm == 0 || wanted_mm == 0)
        return vw_fail(err, VW_EFORMAT,
                       "the nodes are in '%s' and the points in '%s', but only lengths are "
                       "converted; give both the same unit",
                       own, wanted);
    double *values = nodes->coordinates.buffer.data;
    for (int64_t i = 0; i < list->size[VW_X]; i++)
        values[i] *= list->unit_mm / wanted_mm;
    list->unit_mm = wanted_mm;
    return VW_OK;
}

static vw_status read_axis(const vw_points *points, const char *path, int axis,
                           const vw_read_options *options, vw_image *nodes, vw_error *err)
{
    static const char *const letters[] = {"x", "y", "z"};
    if (!path || !nodes || axis < VW_X || axis > VW_Z)
        return vw_fail(err, VW_EINVAL, "vw_axis_read was given NULL, or an axis outside 0 to 2");
    *nodes = (vw_image){0};
    reading file = {.letters = letters[axis], .is_axis = true};
    VW_TRY(read_file(&file, path, options, err));
    const vw_status status = convert_nodes(file.points, points, axis, err);
    if (status == VW_OK) {
        *nodes = file.points->coordinates;
        file.points->coordinates = (vw_image){0};
    }
    vw_points_free(file.points);
    return vw_name_file("", path, status, err);
}

vw_status vw_axis_read(const char *path, int axis, const vw_read_options *options, vw_image *nodes,
                       vw_error *err)
{
    return read_axis(NULL, path, axis, options, nodes, err);
}

vw_status vw_axis_read_for(const vw_points *points, const char *path, int axis, vw_image *nodes,
                           vw_error *err)
{
    return read_axis(points, path, axis, NULL, nodes, err);
}

vw_point_space vw_points_space(const vw_points *points)
{
    return points ? points->layout.space : VW_SPACE_UNSTATED;
}

vw_status vw_points_assume_ras(vw_points *points, vw_error *err)
{
    if (!points)
        return vw_fail(err, VW_EINVAL, "vw_points_assume_ras was given NULL");
    if (vw_points_are_ras(points))
        return VW_OK;
    if (points->layout.space)
        return vw_fail(err, VW_EINVAL, "the file holds %s, which do not go with `ras`",
                       points->layout.space == VW_SPACE_LPS ? "world points in LPS" : "indices");
    points->assumes_ras = true;
    convert_to_lps(points);
    return VW_OK;
}

const char *vw_points_unit(const vw_points *points, int axis)
{
    return points && axis >= VW_X && axis <= VW_Z ? points->layout.unit[axis].text : "";
}

const vw_image *vw_points_coordinates(const vw_points *points)
{
    return points ? &points->coordinates : NULL;
}

void vw_points_free(vw_points *points)
{
    if (!points)
        return;
    vw_image_free(&points->coordinates);
    free(points->text.bytes);
    free(points->markups.bytes);
    free(points);
}
