/* From world points, or coordinates on a rectilinear grid, to indices. */
#include "cpu/kernels/common/load.h"
#include "math/axis.h"
#include "math/point.h"

enum { CHUNK = 256 };

typedef vw_real chunk[3][CHUNK];

static void locate_in_world(const vw_stage *piece, chunk points, double *to, int64_t count)
{
    const vw_affine map = piece->linear;
    for (int a = 0; a < piece->points.size[VW_COMPONENT]; a++) {
        double *indices = to + a * piece->target.view.stride[VW_COMPONENT] / (int64_t)sizeof *to;
        for (int64_t i = 0; i < count; i++)
            indices[i] = vw_dot(map.matrix[a], points[0][i] - map.offset[0],
                                points[1][i] - map.offset[1], points[2][i] - map.offset[2]);
    }
}

static void locate_on_axes(const vw_stage *piece, chunk points, double *to, int64_t count)
{
    const vw_grid_axis *table = (const vw_grid_axis *)vw_view_data(&piece->axes_table);
    const int64_t axes = piece->points.size[VW_COMPONENT];
    const int64_t across = piece->target.view.stride[VW_COMPONENT] / (int64_t)sizeof *to;
    const bool scales = piece->target.view.size[VW_COMPONENT] > axes;
    for (int a = 0; a < axes; a++) {
        for (int64_t i = 0; i < count; i++) {
            const vw_on_axis found = vw_find_on_axis(table, a, piece->source.window[a].length,
                                                     points[a][i], piece->fraction[a]);
            to[a * across + i] = found.index;
            if (scales)
                to[(axes + a) * across + i] = found.scale;
        }
    }
}

bool vw_run_locate(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    const vw_view *points = &piece->points, *target = &piece->target.view;
    chunk loaded = {{0}};
    for (int64_t row = 0; row < target->size[VW_Y] * target->size[VW_Z]; row++) {
        const int64_t y = row % target->size[VW_Y], z = row / target->size[VW_Y];
        for (int64_t x = 0; x < target->size[VW_X]; x += CHUNK) {
            const int64_t count = vw_min(CHUNK, target->size[VW_X] - x);
            for (int a = 0; a < points->size[VW_COMPONENT]; a++)
                vw_load_row(loaded[a],
                            vw_row_of(points, y, z) + x * points->stride[VW_X] +
                                a * points->stride[VW_COMPONENT],
                            points->stride[VW_X], points->type, count);
            double *to = (double *)vw_row_of(target, y, z) + x;
            (piece->coordinates == VW_IN_WORLD ? locate_in_world : locate_on_axes)(piece, loaded,
                                                                                   to, count);
        }
    }
    return true;
}
