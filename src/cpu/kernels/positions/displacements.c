/* The stages that write displacements. */
#include "cpu/kernels/common/variant.h"
#include "math/axis.h"
#include "math/point.h"

VW_FN void add_scaled(double *restrict to, const char *from, int64_t stride, double factor,
                      int64_t count, vw_type type)
{
    for (int64_t x = 0; x < count; x++)
        to[x] += factor * vw_decode(vw_get_bits(from + x * stride, vw_size_of(type)), type);
}

/* Adds one warp's displacements, through a matrix, to the next warp's. */
bool vw_run_compose(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    const vw_view *before = &piece->points, *target = &piece->target.view;
    const int64_t axes = target->size[VW_COMPONENT], width = target->size[VW_X];
    for (int64_t row = 0; row < target->size[VW_Y] * target->size[VW_Z]; row++) {
        const int64_t y = row % target->size[VW_Y], z = row / target->size[VW_Y];
        for (int64_t r = 0; r < axes; r++) {
            double *to = (double *)(vw_row_of(target, y, z) + r * target->stride[VW_COMPONENT]);
            for (int64_t c = 0; c < axes; c++) {
                const char *from = vw_row_of(before, y, z) + c * before->stride[VW_COMPONENT];
                const double factor = piece->linear.matrix[r][c];
                if (before->type == VW_FLOAT64)
                    add_scaled(to, from, before->stride[VW_X], factor, width, VW_FLOAT64);
                else
                    add_scaled(to, from, before->stride[VW_X], factor, width, VW_FLOAT32);
            }
        }
    }
    return true;
}

static double earlier_displacement(const vw_stage *piece, int axis, int64_t x, int64_t y, int64_t z)
{
    const vw_view *before = &piece->points;
    double displacement[3] = {0};
    for (int c = 0; c < before->size[VW_COMPONENT]; c++) {
        const char *at =
            vw_row_of(before, y, z) + x * before->stride[VW_X] + c * before->stride[VW_COMPONENT];
        displacement[c] = vw_decode(vw_get_bits(at, vw_size_of(before->type)), before->type);
    }
    return vw_dot(piece->linear.matrix[axis], displacement[0], displacement[1], displacement[2]);
}

static void displace_row(const vw_stage *piece, int axis, int64_t y, int64_t z, double *to)
{
    const vw_grid_axis *table = (const vw_grid_axis *)vw_view_data(&piece->axes_table);
    const vw_window *target = piece->target.window;
    const vw_step step = piece->map.step[axis][VW_X];
    const int64_t length = piece->source.window[axis].length;
    const bool varies = length > 1 && (piece->displacements || step.head || step.tail);
    const int64_t count = varies ? target[VW_X].size : 1;
    for (int64_t x = 0; x < count; x++) {
        const int64_t position = vw_position(&piece->map, axis, target[VW_X].start + x,
                                             target[VW_Y].start + y, target[VW_Z].start + z);
        const double added = piece->displacements ? earlier_displacement(piece, axis, x, y, z) : 0;
        to[x] = vw_displacement_to_index(table, axis, length,
                                         vw_index_of(&piece->map, position) + added);
    }
    for (int64_t x = count; x < target[VW_X].size; x++)
        to[x] = to[0];
}

/* Makes the displacements that take positions on an even grid to indices on a rectilinear one. */
bool vw_run_rectilinear(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    const vw_view *target = &piece->target.view;
    for (int64_t z = 0; z < target->size[VW_Z]; z++)
        for (int64_t y = 0; y < target->size[VW_Y]; y++)
            for (int a = 0; a < target->size[VW_COMPONENT]; a++)
                displace_row(
                    piece, a, y, z,
                    (double *)(vw_row_of(target, y, z) + a * target->stride[VW_COMPONENT]));
    return true;
}
