/* Rectilinear grids: validating their nodes, and making the table that math/axis.h searches. */
#include "ops/ops.h"

#include "core/error.h"
#include "core/grid.h"
#include "math/axis.h"

#include <inttypes.h>
#include <stdlib.h>

static double sign_of(const double *nodes, int64_t count)
{
    return nodes[count - 1] < nodes[0] ? -1 : 1;
}

/* Enough bins for the narrowest cell to have its own, within reason, and one for the end. */
static vw_status count_bins(const double *nodes, int64_t count, int axis, int64_t *bins,
                            vw_error *err)
{
    enum { MOST_BINS_PER_CELL = 8 };
    if (!nodes)
        return vw_fail(err, VW_EINVAL, "a rectilinear grid needs nodes along %c too", 'x' + axis);
    const double sign = sign_of(nodes, count);
    double narrowest = INFINITY;
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(nodes[i] - nodes[0]))
            return vw_fail(err, VW_EINVAL, "node %" PRId64 " of the %c axis is not finite", i,
                           'x' + axis);
        const double width = i ? sign * (nodes[i] - nodes[i - 1]) : INFINITY;
        if (!(width >= 1e-300))
            return vw_fail(err, VW_EINVAL,
                           "the %c axis must strictly rise or fall, but node %" PRId64
                           " is %.15g, after %.15g",
                           'x' + axis, i, nodes[i], nodes[i - 1]);
        narrowest = fmin(narrowest, width);
    }
    *bins = 2 + (int64_t)fmin(fabs(nodes[count - 1] - nodes[0]) / narrowest,
                              (double)(MOST_BINS_PER_CELL * count));
    return VW_OK;
}

static void fill_axis(vw_grid_axis *along, double *nodes, const double *given, int64_t count,
                      int64_t bin_count)
{
    along->sign = sign_of(given, count);
    for (int64_t i = 0; i < count; i++)
        nodes[i] = along->sign * given[i];
    along->first = nodes[0];
    along->last = nodes[count - 1];
    along->share_per_unit = count > 1 ? 1 / (along->last - along->first) : 0;
    along->bins_per_unit = (double)(bin_count - 1) * along->share_per_unit;
    int64_t *bins = (int64_t *)(nodes + count);
    for (int64_t bin = 0, cell = 0; bin <= bin_count; bin++) {
        while (cell + 2 < count && vw_bin_of(along, nodes[cell + 1]) < bin)
            cell++;
        bins[bin] = cell;
    }
}

static vw_status tabulate_axes(const vw_grid *grid, const double *const axes[3], vw_image *table,
                               vw_error *err)
{
    const int ndim = grid->ndim;
    int64_t bins[3], starts[4] = {ndim * (int64_t)(sizeof(vw_grid_axis) / sizeof(double))};
    for (int a = 0; a < ndim; a++) {
        VW_TRY(count_bins(axes[a], grid->size[a], a, &bins[a], err));
        starts[a + 1] = starts[a] + grid->size[a] + bins[a] + 1;
    }
    const vw_image_info info = {vw_grid_of_size(1, &starts[ndim]), VW_UINT64, 1, .frames = 1};
    VW_TRY(vw_image_alloc(&info, table, err));
    vw_grid_axis *along = table->buffer.data;
    for (int a = 0; a < ndim; a++) {
        along[a].nodes_at = starts[a];
        fill_axis(&along[a], (double *)along + starts[a], axes[a], grid->size[a], bins[a]);
    }
    return VW_OK;
}

vw_status vw_plan_add_axes(vw_plan *plan, const vw_resample_options *given, vw_error *err)
{
    return vw_plan_coordinates(plan) == VW_ON_AXES
               ? tabulate_axes(&plan->input.grid, given->axes, &plan->positions.points.axes_table,
                               err)
               : VW_OK;
}

/* Makes the table of the nodes, counted in the grid's voxels. */
static vw_status tabulate_in_voxels(const vw_grid *grid, const double *const nodes[3],
                                    vw_shared_field *field, vw_error *err)
{
    int64_t size[3] = {1, 1, 1};
    for (int a = 0; a < grid->ndim; a++) {
        size[a] = nodes[a] ? grid->size[a] : 1;
        if (nodes[a] && sign_of(nodes[a], size[a]) < 0)
            return vw_fail(err, VW_EINVAL, "the nodes of the %c axis must rise", 'x' + a);
    }
    double *all = calloc((size_t)(size[0] + size[1] + size[2]), sizeof *all), *next = all;
    if (!all)
        return vw_fail(err, VW_ENOMEM, "out of memory for a transform");
    const double *axes[3] = {0};
    for (int a = 0; a < grid->ndim; next += size[a++]) {
        axes[a] = next;
        for (int64_t i = 0; nodes[a] && i < size[a]; i++)
            next[i] = nodes[a][i] / grid->spacing[a];
    }
    field->table_grid = vw_grid_of_size(grid->ndim, size);
    const vw_status status = tabulate_axes(&field->table_grid, axes, &field->image, err);
    free(all);
    return status;
}

vw_status vw_transform_append_rectilinear(vw_transform *transform, const vw_grid *grid,
                                          const double *const nodes[3], vw_error *err)
{
    if (!transform || !grid || !nodes)
        return vw_fail(err, VW_EINVAL, "the transform, the grid or the nodes are NULL");
    VW_TRY(vw_grid_validate(grid, err));
    const vw_grid whole = vw_grid_completed(grid);
    const vw_affine world_from_index = vw_grid_world_from_index(&whole),
                    identity = vw_affine_identity();
    vw_affine index_from_world;
    if (!vw_affine_invert(&world_from_index, &index_from_world))
        return vw_fail(err, VW_EINVAL, "the grid is singular");
    vw_shared_field field = {VW_HOLDS_NODES, .interp = VW_LINEAR, .release = free};
    VW_TRY(tabulate_in_voxels(&whole, nodes, &field, err));
    field.release_context = field.image.buffer.data;
    const vw_status status =
        vw_transform_append_link(transform, &index_from_world, &identity, &field, err);
    if (status == VW_OK)
        transform->last = world_from_index;
    else
        vw_image_free(&field.image);
    return status;
}
