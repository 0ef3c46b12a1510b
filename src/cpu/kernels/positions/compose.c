/* Adds one warp's displacements, through a matrix, to the next warp's. */
#include "cpu/kernels/common/bits.h"
#include "cpu/kernels/common/variant.h"

VW_FN void add_scaled(double *restrict to, const char *from, int64_t stride, double factor,
                      int64_t count, vw_type type)
{
    for (int64_t x = 0; x < count; x++)
        to[x] += factor * vw_decode(vw_get_bits(from + x * stride, vw_size_of(type)), type);
}

static bool run(const vw_stage *piece, void *scratch)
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

vw_cpu_kernel vw_compose_kernel(const vw_stage *stage)
{
    (void)stage;
    return (vw_cpu_kernel){run, {1024, 64, 16}, .all_layers = true};
}
