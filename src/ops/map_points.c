/* Taking points through a transform. */
#include "core/error.h"
#include "core/grid.h"
#include "core/system.h"
#include "core/view.h"
#include "ops/chain.h"
#include "plan/mapping.h"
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
    const vw_grid list = vw_grid_of_size(1, &count);
    vw_plan plan;
    VW_TRY(vw_describe_field_job(&plan, field, &list, err));
    plan.points_type = VW_FLOAT64;
    VW_TRY(vw_plan_settle_mapping(&plan, VW_DOUBLE, err));
    const vw_buffer points = vw_buffer_packed(indices, &plan.output);
    const vw_buffer values = vw_buffer_packed(vectors, &plan.output);
    return vw_run_whole(&plan, &field->image.buffer, &points, &values, run, err);
}

/* `room` holds twice as many points. */
static vw_status apply_link(const vw_link *link, int ndim, double *points, int64_t count,
                            double *room, const vw_run_options *run, vw_error *err)
{
    vw_affine index_from_world = vw_grid_world_from_index(&link->field->image.info.grid);
    if (!vw_affine_invert(&index_from_world, &index_from_world))
        return vw_fail(err, VW_EINVAL, "the field's grid is singular");
    double *indices = room, *vectors = room + count * ndim;
    apply_to_all(&link->before, ndim, points, points, count);
    apply_to_all(&index_from_world, ndim, points, indices, count);
    VW_TRY(sample_field(link->field, indices, vectors, count, run, err));
    apply_to_all(&link->bulk, ndim, points, points, count);
    for (int64_t i = 0; i < count * ndim; i++)
        points[i] += vectors[i];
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
        for (int i = 0; i < transform->link_count && status == VW_OK; i++)
            status = apply_link(&transform->links[i], ndim, batch, size, room, run, err);
        apply_to_all(&transform->last, ndim, batch, batch, size);
    }
    free(room);
    return status;
}
