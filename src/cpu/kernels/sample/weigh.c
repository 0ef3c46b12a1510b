#include "cpu/kernels/sample/weigh.h"

#include "math/kernel.h"

#include <string.h>

typedef struct supports {
    _Alignas(64) vw_real whole[VW_RUN], fraction[VW_RUN], sum[VW_RUN];
} supports;

VW_FN void weigh_taps(vw_axis_stencils *restrict to, supports *restrict at, vw_kernel kernel,
                      int taps, int shape)
{
    for (int k = 0; k < taps; k++) {
        for (int i = 0; i < VW_RUN; i++) {
            const vw_support support = {0, to->count[i], at->whole[i], at->fraction[i]};
            to->weight[k][i] = vw_tap_weight(&kernel, shape, &support, k);
            at->sum[i] += to->weight[k][i];
        }
    }
}

static supports weigh(vw_axis_stencils *stencils, const vw_stage *piece, int axis,
                      const int64_t position[VW_RUN])
{
    const vw_kernel kernel = piece->kernel[axis];
    const vw_position_map map = {.bits = piece->map.bits, .spare_bits = piece->map.spare_bits};
    const int64_t length = piece->source.window[axis].length;
    const int taps = piece->taps[axis];
    supports at;
    for (int i = 0; i < VW_RUN; i++) {
        const vw_support support = vw_support_at(&kernel, kernel.shape, &map, length, position[i]);
        stencils->first[i] = support.first;
        stencils->count[i] = support.count;
        at.whole[i] = support.whole;
        at.fraction[i] = support.fraction;
        at.sum[i] = 0;
    }
#define WEIGH(shape, weight, derivative) \
    case shape: weigh_taps(stencils, &at, kernel, taps, shape); break;
    switch (kernel.shape) {
        VW_EACH_KERNEL(WEIGH)
    }
    vw_real scale[VW_RUN];
    for (int i = 0; i < VW_RUN; i++)
        scale[i] = 1 / at.sum[i];
    for (int k = 0; kernel.normalizes && k < taps; k++)
        for (int i = 0; i < VW_RUN; i++)
            stencils->weight[k][i] *= scale[i];
    memset(stencils->weight + taps, 0,
           (size_t)(vw_round_up(taps, VW_TAP_GROUP) - taps) * sizeof *stencils->weight);
    return at;
}

void vw_weigh(vw_axis_stencils *stencils, const vw_stage *piece, int axis,
              const int64_t position[VW_RUN])
{
    weigh(stencils, piece, axis, position);
}

VW_FN void find_derivatives(vw_axis_stencils *restrict to, const vw_axis_stencils *of,
                            const supports *at, vw_kernel kernel, int taps, int shape)
{
    for (int k = 0; k < taps; k++) {
        for (int i = 0; i < VW_RUN; i++) {
            const vw_support support = {0, of->count[i], at->whole[i], at->fraction[i]};
            to->weight[k][i] = vw_tap_derivative(&kernel, shape, &support, k);
        }
    }
}

void vw_weigh_with_derivatives(vw_axis_stencils *stencils, vw_axis_stencils *derivatives,
                               const vw_stage *piece, int axis, const int64_t position[VW_RUN])
{
    const supports at = weigh(stencils, piece, axis, position);
    const vw_kernel kernel = piece->kernel[axis];
    const int taps = piece->taps[axis];
    if (kernel.shape == VW_BSPLINE1)
        find_derivatives(derivatives, stencils, &at, kernel, taps, VW_BSPLINE1);
    else if (kernel.shape == VW_BSPLINE3)
        find_derivatives(derivatives, stencils, &at, kernel, taps, VW_BSPLINE3);
    else
        find_derivatives(derivatives, stencils, &at, kernel, taps, kernel.shape);
    vw_real sum[VW_RUN] = {0};
    for (int k = 0; k < taps; k++)
        for (int i = 0; i < VW_RUN; i++)
            sum[i] += derivatives->weight[k][i];
    for (int k = 0; kernel.normalizes && k < taps; k++)
        for (int i = 0; i < VW_RUN; i++)
            derivatives->weight[k][i] = vw_normalized_derivative(
                derivatives->weight[k][i], stencils->weight[k][i], at.sum[i], sum[i]);
}
