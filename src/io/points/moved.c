/* Writing points at new places: into the text that they were read from, or as another kind of file.
 */
#include "io/fs/atomic_file.h"
#include "io/fs/path.h"
#include "io/points/markups.h"
#include "io/points/points.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What a writing owns. It starts zeroed. */
typedef struct writing {
    vw_points moved; /* it borrows `markups` from the original */
    vw_row row;
    int64_t orientations; /* how many are left out */
    vw_fiducial *fiducials;
    vw_text names; /* which the fiducials point into */
    vw_text file;
} writing;

static const double *place_of(const vw_points *points, int64_t index)
{
    return (const double *)points->coordinates.buffer.data +
           index * points->coordinates.info.components;
}

/* ---- The same table with other numbers ------------------------------------------------------- */

/* The first of the four columns in which Slicer keeps an angle and an axis, or -1. */
static vw_status find_orientation(writing *job, const vw_table *layout, int64_t *column,
                                  vw_error *err)
{
    enum { USUAL_COLUMN = 4, FEWEST_CELLS = 11 };
    *column = layout->is_fcsv && layout->cell_count >= FEWEST_CELLS ? USUAL_COLUMN : -1;
    return layout->is_fcsv && layout->header ? vw_table_column(layout, "ow", &job->row, column, err)
                                             : VW_OK;
}

static bool is_nonzero(vw_cell cell)
{
    vw_numeral numeral;
    return vw_cell_numeral(cell, &numeral) && vw_numeral_value(&numeral) != 0;
}

static bool is_oriented(const vw_row *row, int64_t angle)
{
    return angle >= 0 && angle + 3 < row->count && is_nonzero(row->cells[angle]) &&
           (is_nonzero(row->cells[angle + 1]) || is_nonzero(row->cells[angle + 2]) ||
            is_nonzero(row->cells[angle + 3]));
}

static void put_coordinate(vw_text *text, const vw_points *points, vw_cell cell, double number)
{
    const bool needs_quotes =
        points->decimal_commas && points->layout.delimiter == ',' && !cell.quoted;
    const size_t start = text->length;
    vw_text_number(text, needs_quotes ? "\"" : "", isnan(number) ? NAN : number);
    char *mark = text->out_of_memory ? NULL : strchr(text->bytes + start, '.');
    if (mark && points->decimal_commas)
        *mark = ',';
    vw_text_append(text, "\"", needs_quotes);
}

/* Copies the text, but for the cells of the coordinates and of any orientation. */
static vw_status rewrite_table(writing *job, const vw_points *points, vw_error *err)
{
    const vw_table *layout = &points->layout;
    vw_text *text = &job->moved.text;
    vw_row *row = &job->row;
    int64_t angle;
    VW_TRY(find_orientation(job, layout, &angle, err));
    const char *copied = layout->text, *line = layout->body;
    for (int64_t i = 0; i < vw_points_count(points); i++, line = row->next) {
        VW_TRY(vw_table_next_row(layout, &line, row, err));
        const bool resets = is_oriented(row, angle);
        job->orientations += resets;
        for (int64_t c = 0; c < row->count; c++) {
            const int axis = vw_axis_in_column(layout, c);
            if (axis < 0 && !(resets && c >= angle && c <= angle + 3))
                continue;
            vw_text_append(text, copied, (size_t)(row->cells[c].start - copied));
            copied = row->cells[c].end;
            if (axis < 0)
                vw_text_append(text, c == angle + 3 ? "1" : "0", 1);
            else
                put_coordinate(text, points, row->cells[c],
                               place_of(&job->moved, i)[axis] *
                                   vw_space_sign(vw_points_are_ras(points), axis));
        }
    }
    vw_text_append(text, copied, strlen(copied));
    if (text->out_of_memory)
        return vw_fail_memory(err);
    job->moved.layout.text = text->bytes;
    job->moved.layout.header =
        layout->header ? text->bytes + (layout->header - layout->text) : NULL;
    job->moved.layout.body = text->bytes + (layout->body - layout->text);
    return VW_OK;
}

static vw_status move_points(writing *job, const vw_points *points, const double *places,
                             vw_error *err)
{
    vw_points *moved = &job->moved;
    *moved = *points;
    moved->text = (vw_text){0};
    moved->coordinates = (vw_image){0};
    moved->stored_type = VW_FLOAT64;
    if (moved->layout.space == VW_SPACE_INDEX)
        moved->layout.space = VW_SPACE_LPS;
    const vw_image_info *list = &points->coordinates.info;
    VW_TRY(vw_image_alloc(list, &moved->coordinates, err));
    memcpy(moved->coordinates.buffer.data, places,
           (size_t)(vw_points_count(points) * list->components) * sizeof *places);
    return points->layout.body ? rewrite_table(job, points, err) : VW_OK;
}

/* ---- Other kinds of file --------------------------------------------------------------------- */

/* Appends the cell's text, and its NUL. */
static void add_name(vw_text *names, vw_cell cell)
{
    for (const char *c = cell.start; c < cell.end; c += *c == '"' && cell.quoted ? 2 : 1)
        vw_text_append(names, c, 1);
    vw_text_append(names, "", 1);
}

/* Lists each point's label and description. Without a column for labels, they are numbered. */
static vw_status list_names(writing *job, vw_error *err)
{
    static const char *const headings[] = {"label", "name", "id"};
    const vw_table *layout = &job->moved.layout;
    const char *line = layout->body;
    const bool starts_with_name =
        line && (layout->has_row_names || (!layout->header && layout->column[0] > 0));
    int64_t label = -1, description;
    for (int i = 0; i < VW_COUNT(headings) && label < 0; i++)
        VW_TRY(vw_table_column(layout, headings[i], &job->row, &label, err));
    VW_TRY(vw_table_column(layout, "desc|description", &job->row, &description, err));
    for (int64_t i = 0; i < vw_points_count(&job->moved); i++) {
        if (line) {
            VW_TRY(vw_table_next_row(layout, &line, &job->row, err));
            line = job->row.next;
        }
        if (label < 0 && !starts_with_name)
            vw_text_print(&job->names, "%" PRId64, i + 1);
        add_name(&job->names, label < 0 && !starts_with_name
                                  ? (vw_cell){0}
                                  : vw_row_cell(&job->row, vw_max(label, 0)));
        add_name(&job->names, description < 0 ? (vw_cell){0} : vw_row_cell(&job->row, description));
    }
    return job->names.out_of_memory ? vw_fail_memory(err) : VW_OK;
}

/* Slicer's points have three coordinates, in millimetres. */
static vw_status list_fiducials(writing *job, vw_error *err)
{
    const vw_points *moved = &job->moved;
    const double unit_mm = moved->layout.unit_mm != 0 ? moved->layout.unit_mm : 1;
    VW_TRY(list_names(job, err));
    job->fiducials = calloc((size_t)vw_points_count(moved), sizeof *job->fiducials);
    if (!job->fiducials)
        return vw_fail_memory(err);
    vw_pair names = {0};
    for (int64_t i = 0; vw_pairs_next(&job->names, &names); i++) {
        job->fiducials[i] = (vw_fiducial){names.name, names.value, {0}};
        for (int a = 0; a < moved->coordinates.info.components; a++)
            job->fiducials[i].position[a] = place_of(moved, i)[a] * unit_mm;
    }
    return VW_OK;
}

static vw_status print_fcsv(writing *job, vw_error *err)
{
    VW_TRY(list_fiducials(job, err));
    vw_text_print(&job->file,
                  "# Markups fiducial file version = 4.11\n# CoordinateSystem = LPS\n"
                  "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n");
    for (int64_t i = 0; i < vw_points_count(&job->moved); i++) {
        const vw_fiducial *fiducial = &job->fiducials[i];
        if (strpbrk(fiducial->label, "\r\n") || strpbrk(fiducial->description, "\r\n"))
            return vw_fail(err, VW_EFORMAT,
                           "the text of point %" PRId64 " has several lines, which Slicer does not "
                           "read in .fcsv; write .mrk.json",
                           i + 1);
        vw_text_print(&job->file, "%" PRId64, i + 1);
        for (int a = 0; a < 3; a++)
            vw_text_number(&job->file, ",", fiducial->position[a]);
        vw_text_print(&job->file, ",0,0,0,1,1,1,0,");
        vw_append_quoted(&job->file, fiducial->label);
        vw_text_append(&job->file, ",", 1);
        vw_append_quoted(&job->file, fiducial->description);
        vw_text_append(&job->file, ",\n", 2);
    }
    return VW_OK;
}

static vw_status print_markups(writing *job, vw_error *err)
{
    if (job->moved.markups.bytes)
        return vw_markups_print_moved(&job->moved, &job->file, &job->orientations, err);
    VW_TRY(list_fiducials(job, err));
    return vw_markups_print_new(job->fiducials, vw_points_count(&job->moved), &job->file, err);
}

static void print_elastix_list(const vw_points *moved, vw_text *list)
{
    vw_text_print(list, "point\n%" PRId64, vw_points_count(moved));
    for (int64_t i = 0; i < vw_points_count(moved); i++)
        for (int a = 0; a < moved->coordinates.info.components; a++)
            vw_text_number(list, a ? " " : "\n", place_of(moved, i)[a]);
    vw_text_append(list, "\n", 1);
}

/* An array cannot state its space, so it is in that of the points' own file. */
static vw_status write_array(const char *path, vw_points *moved, vw_error *err)
{
    double *next = moved->coordinates.buffer.data;
    for (int64_t i = 0; i < vw_points_count(moved); i++)
        for (int a = 0; a < moved->coordinates.info.components; a++)
            *next++ *= vw_space_sign(vw_points_are_ras(moved), a);
    moved->coordinates.info.grid.unit_mm = 0;
    return vw_write(path, &moved->coordinates, NULL, err);
}

/* ---- Choosing the kind ----------------------------------------------------------------------- */

static vw_status write_as_named(writing *job, const char *path, const vw_points *original,
                                vw_error *err)
{
    const vw_points *moved = &job->moved;
    const bool is_fcsv = moved->layout.is_fcsv;
    const bool is_world_table = moved->layout.body && !is_fcsv && !moved->markups.bytes &&
                                original->layout.space != VW_SPACE_INDEX;
    if (!path || !strchr(vw_path_name(path), '.') || vw_path_ends_with(path, ".csv"))
        return vw_points_write_csv(path, moved, NULL, NULL, err);
    if (vw_path_ends_with(path, ".json")) {
        VW_TRY(print_markups(job, err));
    } else if (vw_path_ends_with(path, ".fcsv")) {
        if (is_fcsv)
            return vw_atomic_write_text(path, &moved->text, err);
        VW_TRY(print_fcsv(job, err));
    } else if (is_world_table &&
               (vw_path_ends_with(path, ".txt") || vw_path_ends_with(path, ".tsv"))) {
        return vw_atomic_write_text(path, &moved->text, err);
    } else if (vw_path_ends_with(path, ".txt")) {
        print_elastix_list(moved, &job->file);
    } else {
        return vw_fail(err, VW_EINVAL,
                       "give a name that ends in .csv, .txt, .npy, .fcsv or .mrk.json");
    }
    return vw_atomic_write_text(path, &job->file, err);
}

vw_status vw_points_write_moved(const char *path, const vw_points *points, const double *places,
                                vw_warning_fn warn, void *warn_context, vw_error *err)
{
    if (!points || !places)
        return vw_fail(err, VW_EINVAL, "vw_points_write_moved was given NULL");
    const char *name = path ? path : "standard output";
    writing job = {0};
    vw_status status = vw_name_file("", name, move_points(&job, points, places, err), err);
    if (status == VW_OK)
        status = path && vw_path_ends_with(path, ".npy")
                     ? write_array(path, &job.moved, err)
                     : vw_name_file("", name, write_as_named(&job, path, points, err), err);
    if (status == VW_OK && job.orientations > 0 && warn) {
        char message[sizeof err->message];
        snprintf(message, sizeof message,
                 "%s: the orientations of %" PRId64 " of the points are left out, since they do "
                 "not move with them",
                 name, job.orientations);
        warn(warn_context, message);
    }
    vw_image_free(&job.moved.coordinates);
    free(job.moved.text.bytes);
    free(job.row.cells);
    free(job.fiducials);
    free(job.names.bytes);
    free(job.file.bytes);
    return status;
}
