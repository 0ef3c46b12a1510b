/* Taking points through a transform. */
#include "ops/ops.h"

#include "core/error.h"
#include "core/grid.h"
#include "core/system.h"
#include "core/view.h"
#include "math/axis.h"
#include "math/point.h"
#include "plan/aux_inputs.h"
#include "run/buffers.h"
#include "run/displacement_bounds.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH = 1 << 17 };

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

static vw_status sample_field(const vw_link *link, double *indices, double *vectors, int64_t count,
                              const vw_run_options *run, vw_error *err)
{
    const vw_shared_field *field = link->field;
    if (vw_field_is_rectilinear(field)) {
        const vw_grid *grid = &field->table_grid;
        for (int64_t i = 0; i < count; i++)
            for (int a = 0; a < grid->ndim; a++)
                *vectors++ = vw_displacement_to_index(field->image.buffer.data, a, grid->size[a],
                                                      *indices++);
        return VW_OK;
    }
    const vw_grid list = vw_grid_of_size(1, &count);
    vw_plan plan;
    VW_TRY(vw_describe_field_job(&plan, link, &list, err));
    plan.positions = (vw_positions){VW_AT_POINTS, .points.type = VW_FLOAT64};
    VW_TRY(vw_plan_settle_mapping(&plan, VW_DOUBLE, err));
    const vw_buffer points = vw_buffer_packed(indices, &plan.output);
    const vw_buffer values = vw_buffer_packed(vectors, &plan.output);
    return vw_run_whole(&plan, &field->image.buffer, &points, &values, run, err);
}

static vw_status store_vectors(void *vectors, const vw_part *part, vw_error *err)
{
    (void)err;
    const int64_t voxel_bytes = part->buffer.stride[VW_X];
    memcpy((char *)vectors + part->box.start[VW_X] * voxel_bytes,
           (const char *)part->buffer.data + part->buffer.offset,
           (size_t)(part->box.size[VW_X] * voxel_bytes));
    return VW_OK;
}

/* An inverse or a spline kernel is evaluated only on a grid. So the points become the first field
 * of a chain on a grid of one row, and that chain's last displacements are the vectors. */
static vw_status evaluate_field(const vw_link *link, double *points, double *vectors, int64_t count,
                                const vw_run_options *run, vw_error *err)
{
    const int ndim = vw_field_grid(link->field)->ndim;
    const vw_image_info list = {vw_grid_of_size(ndim, (int64_t[]){count, 1, 1}), VW_FLOAT64, ndim,
                                .frames = 1};
    vw_shared_field positions = {
        .image = {list, vw_buffer_packed(points, &list)}, .interp = VW_NEAREST, .users = 1};
    const vw_affine identity = vw_affine_identity();
    vw_transform chain = {
        ndim, 2, {{identity, .vectors = identity, .field = &positions}, *link}, identity};
    chain.links[1].before = identity;
    chain.links[1].bulk = (vw_affine){0};
    chain.links[1].added = false;
    vw_plan plan;
    VW_TRY(vw_plan_field(&plan, &chain, VW_DISPLACEMENT, &list.grid, VW_FLOAT64, err));
    plan.end.displacement = (vw_affine){0};
    plan.end.world_from_displacement = identity;
    const bool is_in_file = vw_aux_is_streamed(&plan, 1);
    vw_status status = is_in_file ? vw_bound_warps(&plan, 1, err) : VW_OK;
    if (status == VW_OK)
        status = vw_plan_stream(
            &plan, NULL, &(vw_sink){sizeof(vw_sink), .write = store_vectors, .context = vectors},
            run, err);
    vw_plan_release(&plan);
    if (status != VW_ENOMEM || !is_in_file || count == 1)
        return status;
    /* Fewer points reach less of the field. */
    const int64_t half = count / 2;
    VW_TRY(evaluate_field(link, points, vectors, half, run, err));
    return evaluate_field(link, points + half * ndim, vectors + half * ndim, count - half, run,
                          err);
}

/* A batch of points on its way through a chain. */
typedef struct batch {
    double *points;
    double *start, *at_field, *indices, *vectors; /* as many again, each */
    int64_t count;
    double unit_mm; /* 0 means each field's own unit */
    const vw_run_options *run;
} batch;

enum { ROOM_PER_VALUE = 4 };

static void add_all(const vw_affine *map, int ndim, double *from, double *to, int64_t count)
{
    apply_to_all(map, ndim, from, from, count);
    for (int64_t i = 0; i < count * ndim; i++)
        to[i] += from[i];
}

static vw_status apply_link(const vw_link *link, const batch *all, vw_error *err)
{
    const vw_grid *own_grid = vw_field_grid(link->field),
                  grid = vw_grid_in_unit(own_grid, all->unit_mm);
    const int ndim = grid.ndim;
    const int64_t count = all->count;
    const double unit = grid.spacing[0] / own_grid->spacing[0];
    apply_to_all(&link->before, ndim, link->added ? all->start : all->points, all->at_field, count);
    if (link->inverted || link->field->content == VW_HOLDS_LANDMARKS) {
        const vw_affine identity = vw_affine_identity(),
                        into_own_unit = vw_affine_linear_part(&identity, 1 / unit);
        apply_to_all(&into_own_unit, ndim, all->at_field, all->indices, count);
        VW_TRY(evaluate_field(link, all->indices, all->vectors, count, all->run, err));
    } else {
        vw_affine index_from_world = vw_grid_world_from_index(&grid);
        if (!vw_affine_invert(&index_from_world, &index_from_world))
            return vw_fail(err, VW_EINVAL, "the field's grid is singular");
        apply_to_all(&index_from_world, ndim, all->at_field, all->indices, count);
        VW_TRY(sample_field(link, all->indices, all->vectors, count, all->run, err));
    }
    if (link->added) {
        apply_to_all(&link->carried, ndim, all->points, all->points, count);
        add_all(&link->bulk, ndim, all->at_field, all->points, count);
    } else {
        apply_to_all(&link->bulk, ndim, all->at_field, all->points, count);
    }
    const vw_affine world_from_vector = vw_affine_linear_part(&link->vectors, unit);
    add_all(&world_from_vector, ndim, all->vectors, all->points, count);
    return VW_OK;
}

/* `room` has space for ROOM_PER_VALUE times the points. */
static vw_status apply_chain(const vw_transform *transform, double unit_mm, double *points,
                             int64_t count, double *room, const vw_run_options *run, vw_error *err)
{
    const int64_t values = count * transform->ndim;
    const batch all = {points,  room, room + values, room + 2 * values, room + 3 * values, count,
                       unit_mm, run};
    if (transform->link_count > 1)
        memcpy(all.start, points, (size_t)values * sizeof *points);
    for (int i = 0; i < transform->link_count; i++)
        VW_TRY(apply_link(&transform->links[i], &all, err));
    apply_to_all(&transform->last, transform->ndim, points, points, count);
    return VW_OK;
}

vw_status vw_transform_points(const vw_transform *transform, const double *points, double *mapped,
                              int64_t count, const vw_run_options *run, vw_error *err)
{
    if (!transform || count < 0 || (count > 0 && (!points || !mapped)))
        return vw_fail(err, VW_EINVAL, "vw_transform_points was given NULL, or a negative count");
    const int ndim = transform->ndim;
    double *room = vw_alloc(ROOM_PER_VALUE * vw_min(count, BATCH) * ndim * (int64_t)sizeof *room);
    if (!room)
        return vw_fail(err, VW_ENOMEM, "there is no memory to transform points");
    vw_status status = VW_OK;
    for (int64_t done = 0; done < count && status == VW_OK; done += BATCH) {
        const int64_t size = vw_min(BATCH, count - done);
        double *some = mapped + done * ndim;
        memmove(some, points + done * ndim, (size_t)(size * ndim) * sizeof *some);
        status = apply_chain(transform, 0, some, size, room, run, err);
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

/* NaN if no value is finite. Reorders the values. */
static double finite_median(double *values, int64_t count)
{
    size_t found = 0;
    for (int64_t i = 0; i < count; i++) {
        values[found] = values[i];
        found += fabs(values[found]) < VW_LEAST_GAP_MARK;
    }
    qsort(values, found, sizeof *values, compare_doubles);
    return found ? values[found / 2] : NAN;
}

/* The median change in one coordinate between lattice neighbours, which are `apart` in the list. */
static double median_step(const double *coordinate, int ndim, int64_t count, int64_t apart)
{
    double steps[LATTICE_POINTS];
    for (int64_t i = 0; i < count; i++) {
        const bool has_next =
            i / apart % ACROSS < ACROSS - 1 && fabs(coordinate[i * ndim]) < VW_LEAST_GAP_MARK;
        steps[i] = has_next ? coordinate[(i + apart) * ndim] - coordinate[i * ndim] : NAN;
    }
    return finite_median(steps, count);
}

static void fit_offset(vw_affine *world_from_index, int ndim, double (*indices)[3],
                       const double *points, int64_t count)
{
    for (int r = 0; r < ndim; r++) {
        double offsets[LATTICE_POINTS];
        for (int64_t i = 0; i < count; i++)
            offsets[i] = points[i * ndim + r] - vw_dot(world_from_index->matrix[r], indices[i][0],
                                                       indices[i][1], indices[i][2]);
        const double offset = finite_median(offsets, count);
        world_from_index->offset[r] = isfinite(offset) ? offset : world_from_index->offset[r];
    }
}

vw_status vw_fit_matrix(const vw_transform *transform, const vw_grid *grid,
                        vw_affine *world_from_index, vw_error *err)
{
    const int ndim = grid->ndim;
    int64_t count = 1, apart[3];
    for (int a = 0; a < ndim; count *= ACROSS)
        apart[a++] = count;
    double indices[LATTICE_POINTS][3] = {0}, points[3 * LATTICE_POINTS],
           room[ROOM_PER_VALUE * 3 * LATTICE_POINTS];
    for (int64_t i = 0; i < count; i++) {
        double *index = indices[i], point[3];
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
    fit_offset(world_from_index, ndim, indices, points, count);
    return VW_OK;
}
