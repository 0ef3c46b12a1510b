#include "ops/rectilinear.h"

#include "core/error.h"
#include "math/axis.h"

#include <inttypes.h>

static double sign_of(const double *nodes, int64_t count)
{
    return nodes[count - 1] < nodes[0] ? -1 : 1;
}

/* Enough bins for the narrowest cell to have its own, within reason. */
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
    *bins = 1 + (int64_t)fmin(fabs(nodes[count - 1] - nodes[0]) / narrowest,
                              (double)(MOST_BINS_PER_CELL * count));
    return VW_OK;
}

static void fill_axis(double *header, double *nodes, const double *given, int64_t count,
                      int64_t bin_count)
{
    header[VW_AXIS_SIGN] = sign_of(given, count);
    for (int64_t i = 0; i < count; i++)
        nodes[i] = header[VW_AXIS_SIGN] * given[i];
    header[VW_AXIS_BINS] = (double)bin_count;
    header[VW_AXIS_BINS_PER_UNIT] =
        count > 1 ? (double)bin_count / (nodes[count - 1] - nodes[0]) : 0;
    double *bins = nodes + count;
    for (int64_t bin = 0, cell = 0; bin <= bin_count; bin++) {
        while (cell + 2 < count &&
               vw_bin_of(nodes[cell + 1] - nodes[0], header[VW_AXIS_BINS_PER_UNIT],
                         (double)bin_count) < bin)
            cell++;
        bins[bin] = (double)cell;
    }
}

vw_status vw_tabulate_axes(const vw_grid *grid, const double *const axes[3], vw_image *table,
                           vw_error *err)
{
    int64_t bins[3], starts[4] = {3 * VW_AXIS_HEADER};
    for (int a = 0; a < grid->ndim; a++) {
        VW_TRY(count_bins(axes[a], grid->size[a], a, &bins[a], err));
        starts[a + 1] = starts[a] + grid->size[a] + bins[a] + 1;
    }
    const vw_image_info info = {vw_grid_of_size(1, &starts[grid->ndim]), VW_FLOAT64, 1,
                                .frames = 1};
    VW_TRY(vw_image_alloc(&info, table, err));
    double *values = table->buffer.data;
    for (int i = 0; i < 3 * VW_AXIS_HEADER; i++)
        values[i] = 0;
    for (int a = 0; a < grid->ndim; a++) {
        values[a * VW_AXIS_HEADER + VW_AXIS_START] = (double)starts[a];
        fill_axis(values + a * VW_AXIS_HEADER, values + starts[a], axes[a], grid->size[a], bins[a]);
    }
    return VW_OK;
}
