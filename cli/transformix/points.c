/* The list outputpoints.txt of transformix. */
#include "job.h"
#include "messages.h"
#include "transformix/outputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A grid's way back from the world to elastix's indices. */
typedef struct indexing {
    int ndim;
    double rows[3 * 4];
} indexing;

static vw_status find_indexing(const vw_grid *grid, const int64_t first_index[3], indexing *found,
                               vw_error *err)
{
    const int ndim = found->ndim = grid->ndim;
    double rows[3 * 4], zero[3] = {0};
    for (int a = 0; a < ndim; a++)
        zero[a] = -(double)first_index[a];
    double origin[3];
    vw_grid_point(grid, zero, origin);
    for (int r = 0; r < ndim; r++) {
        for (int c = 0; c < ndim; c++)
            rows[r * (ndim + 1) + c] = grid->direction[r][c] * grid->spacing[c];
        rows[r * (ndim + 1) + ndim] = origin[r];
    }
    vw_transform *forward = NULL, *back = NULL;
    vw_status status = vw_transform_create(ndim, &forward, err);
    if (status == VW_OK)
        status = vw_transform_create(ndim, &back, err);
    if (status == VW_OK)
        status = vw_transform_append_matrix(forward, rows, err);
    if (status == VW_OK)
        status = vw_transform_append_inverse(back, forward, err);
    if (status == VW_OK)
        vw_transform_matrix(back, found->rows);
    vw_transform_free(forward);
    vw_transform_free(back);
    return status;
}

static double round_half_up(double number)
{
    return floor(number + 0.5);
}

static void print_index(FILE *text, const char *name, const indexing *grid, const double *point)
{
    fprintf(text, "\t; %s = [ ", name);
    for (int r = 0; r < grid->ndim; r++) {
        const double *row = grid->rows + r * (grid->ndim + 1);
        double index = row[grid->ndim];
        for (int c = 0; c < grid->ndim; c++)
            index += row[c] * point[c];
        fprintf(text, "%.0f ", round_half_up(index));
    }
    fputc(']', text);
}

static void print_vector(FILE *text, const char *name, int ndim, const double *vector)
{
    fprintf(text, "\t; %s = [ ", name);
    for (int a = 0; a < ndim; a++)
        fprintf(text, "%f ", vector[a]);
    fputc(']', text);
}

typedef struct point_job {
    vw_points *listed;
    int64_t count;
    double *points, *mapped;
    indexing fixed, moving; /* the moving one has no axes without an input */
    char *text;
    size_t length;
} point_job;

static void place_points(const vw_elastix_result *result, point_job *list)
{
    const int ndim = result->ndim;
    memcpy(list->points, vw_points_coordinates(list->listed)->buffer.data,
           (size_t)(list->count * ndim) * sizeof(double));
    if (vw_points_space(list->listed) != VW_SPACE_INDEX)
        return;
    for (double *point = list->points; point < list->points + list->count * ndim; point += ndim) {
        double index[3] = {0}, place[3];
        for (int a = 0; a < ndim; a++)
            index[a] = round_half_up(point[a]) - (double)result->first_index[a];
        vw_grid_point(&result->grid, index, place);
        memcpy(point, place, (size_t)ndim * sizeof *place);
    }
}

static vw_status print_points(point_job *list, vw_error *err)
{
    const int ndim = list->fixed.ndim;
    FILE *text = open_memstream(&list->text, &list->length);
    for (int64_t i = 0; text && i < list->count; i++) {
        const double *point = list->points + i * ndim, *mapped = list->mapped + i * ndim;
        double shift[3];
        for (int a = 0; a < ndim; a++)
            shift[a] = (float)(mapped[a] - point[a]);
        fprintf(text, "Point\t%" PRId64, i);
        print_index(text, "InputIndex", &list->fixed, point);
        print_vector(text, "InputPoint", ndim, point);
        print_index(text, "OutputIndexFixed", &list->fixed, mapped);
        print_vector(text, "OutputPoint", ndim, mapped);
        print_vector(text, "Deformation", ndim, shift);
        if (list->moving.ndim)
            print_index(text, "OutputIndexMoving", &list->moving, mapped);
        fputc('\n', text);
    }
    const bool is_whole = text && !ferror(text);
    if ((text && fclose(text) != 0) || !is_whole || !list->text)
        return fail(err, VW_ENOMEM, "out of memory for the points");
    return VW_OK;
}

static vw_status map_points(const arguments *args, const registration *work, const char *path,
                            point_job *list, vw_error *err)
{
    const vw_elastix_result *result = &work->result;
    TRY(vw_points_read_elastix(path, result->ndim, &list->listed, err));
    list->count = vw_points_coordinates(list->listed)->info.grid.size[VW_X];
    list->points = calloc((size_t)list->count, (size_t)result->ndim * sizeof(double));
    list->mapped = calloc((size_t)list->count, (size_t)result->ndim * sizeof(double));
    if (!list->points || !list->mapped)
        return fail(err, VW_ENOMEM, "out of memory for the points");
    place_points(result, list);
    const vw_run_options run = run_options_from_flags(args);
    TRY(vw_transform_points(work->transform, list->points, list->mapped, list->count, &run, err));
    TRY(find_indexing(&result->grid, result->first_index, &list->fixed, err));
    if (work->input)
        TRY(find_indexing(&work->input_info.grid, (int64_t[3]){0}, &list->moving, err));
    TRY(print_points(list, err));
    return write_text(output_path(args), list->text, list->length, err);
}

vw_status transformix_write_points(const arguments *args, const registration *work,
                                   const char *path, vw_error *err)
{
    point_job list = {0};
    const vw_status status = map_points(args, work, path, &list, err);
    free(list.text);
    free(list.mapped);
    free(list.points);
    vw_points_free(list.listed);
    return status;
}
