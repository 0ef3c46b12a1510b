/* Taking points through a transform. */
#include "ops/ops.h"

#include "core/error.h"
#include "core/grid.h"
#include "core/system.h"
#include "core/view.h"
#include "math/axis.h"
#include "run/buffers.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH = 1 << 18 };

static void apply_to_all(const vw_affine *map, int ndim, const double *from, double *to,
                         int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        double point[3] = {0};
        memcpy(point, from + i * ndim, (size_t)ndim * sizeof *point);
        vw_affine_apply(map, point, point);
        memcpy(to + i * ndim, point, (size_t)ndim * sizeof *point);
    }
}

static vw_status sample_field(const vw_shared_field *field, double *indices, double *vectors,
                              int64_t count, const vw_run_options *run, vw_error *err)
{
    if (vw_field_is_rectilinear(field)) {
        const vw_grid *grid = &field->nodes_grid;
        for (int64_t i = 0; i < count; i++)
            for (int a = 0; a < grid->ndim; a++)
                *vectors++ = vw_displacement_to_index(field->image.buffer.data, a, grid->size[a],
                                                      *indices++);
        return VW_OK;
    }
    const vw_grid list = vw_grid_of_size(1, &count);
    vw_plan plan;
    VW_TRY(vw_describe_field_job(&plan, field, &list, err));
    plan.positions = (vw_positions){VW_AT_POINTS, .points.type = VW_FLOAT64};
    VW_TRY(vw_plan_settle_mapping(&plan, VW_DOUBLE, err));
    const vw_buffer points = vw_buffer_packed(indices, &plan.output);
    const vw_buffer values = vw_buffer_packed(vectors, &plan.output);
    return vw_run_whole(&plan, &field->image.buffer, &points, &values, run, err);
}

/* `room` has space for twice `count` points. A `unit_mm` of 0 means the field's own unit. */
static vw_status apply_link(const vw_link *link, double unit_mm, double *points, int64_t count,
                            double *room, const vw_run_options *run, vw_error *err)
{
    const vw_grid *own_grid = vw_field_grid(link->field), grid = vw_grid_in_unit(own_grid, unit_mm);
    const int ndim = grid.ndim;
    vw_affine index_from_world = vw_grid_world_from_index(&grid);
    if (!vw_affine_invert(&index_from_world, &index_from_world))
        return vw_fail(err, VW_EINVAL, "the field's grid is singular");
    double *indices = room, *vectors = room + count * ndim;
    apply_to_all(&link->before, ndim, points, points, count);
    apply_to_all(&index_from_world, ndim, points, indices, count);
    VW_TRY(sample_field(link->field, indices, vectors, count, run, err));
    apply_to_all(&link->bulk, ndim, points, points, count);
    for (int64_t i = 0; i < count * ndim; i++)
        points[i] += vectors[i] * (grid.spacing[0] / own_grid->spacing[0]);
    return VW_OK;
}

static vw_status apply_chain(const vw_transform *transform, double unit_mm, double *points,
                             int64_t count, double *room, const vw_run_options *run, vw_error *err)
{
    for (int i = 0; i < transform->link_count; i++)
        VW_TRY(apply_link(&transform->links[i], unit_mm, points, count, room, run, err));
    apply_to_all(&transform->last, transform->ndim, points, points, count);
    return VW_OK;
}

vw_status vw_transform_points(const vw_transform *transform, const double *points, double *mapped,
                              int64_t count, const vw_run_options *run, vw_error *err)
{
    if (!transform || count < 0 || (count > 0 && (!points || !mapped)))
        return vw_fail(err, VW_EINVAL, "vw_transform_points was given NULL, or a negative count");
    const int ndim = transform->ndim;
    double *room = vw_alloc(2 * vw_min(count, BATCH) * ndim * (int64_t)sizeof *room);
    if (!room)
        return vw_fail(err, VW_ENOMEM, "there is no memory to transform points");
    vw_status status = VW_OK;
    for (int64_t done = 0; done < count && status == VW_OK; done += BATCH) {
        const int64_t size = vw_min(BATCH, count - done);
        double *batch = mapped + done * ndim;
        memmove(batch, points + done * ndim, (size_t)(size * ndim) * sizeof *batch);
        status = apply_chain(transform, 0, batch, size, room, run, err);
    }
    free(room);
    return status;
}

/* A coarse lattice averages out a field's noise, and a median ignores the jump at its edge. */
enum { ACROSS = 6, LATTICE_POINTS = ACROSS * ACROSS * ACROSS };

static int compare_doubles(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* The median change in one coordinate between lattice neighbours, which are `apart` in the list. */
static double median_step(const double *coordinate, int ndim, int64_t count, int64_t apart)
{
    double steps[LATTICE_POINTS];
    size_t found = 0;
    for (int64_t i = 0; i < count; i++) {
        if (i / apart % ACROSS == ACROSS - 1)
            continue;
        steps[found] = coordinate[(i + apart) * ndim] - coordinate[i * ndim];
        found += isfinite(steps[found]);
    }
    qsort(steps, found, sizeof *steps, compare_doubles);
    return found ? steps[found / 2] : NAN;
}

vw_status vw_fit_matrix(const vw_transform *transform, const vw_grid *grid,
                        vw_affine *world_from_index, vw_error *err)
{
    const int ndim = grid->ndim;
    int64_t count = 1, apart[3];
    for (int a = 0; a < ndim; count *= ACROSS)
        apart[a++] = count;
    double points[3 * LATTICE_POINTS], room[6 * LATTICE_POINTS];
    for (int64_t i = 0; i < count; i++) {
        double index[3] = {0}, point[3];
        for (int a = 0; a < ndim; a++)
            index[a] =
                (double)((grid->size[a] - 1) * (2 * (i / apart[a] % ACROSS) + 1)) / (2 * ACROSS);
        vw_grid_point(grid, index, point);
        memcpy(points + i * ndim, point, (size_t)ndim * sizeof *point);
    }
    /* No cap is known yet, so a field that is in a file is read in small boxes. */
    const vw_run_options run = {sizeof run, "auto", .threads = 1, .max_memory = 2 << 20};
    VW_TRY(apply_chain(transform, grid->unit_mm, points, count, room, &run, err));
    for (int c = 0; c < ndim; c++) {
        for (int r = 0; r < ndim; r++) {
            const double step = median_step(points + r, ndim, count, apart[c]) * ACROSS /
                                (double)(grid->size[c] - 1);
            if (isfinite(step))
                world_from_index->matrix[r][c] = step;
        }
    }
    return VW_OK;
}
