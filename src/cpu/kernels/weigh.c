#include "cpu/kernels/weigh.h"

#include <string.h>

typedef struct supports {
    _Alignas(64) vw_real whole[VW_RUN], fraction[VW_RUN], sum[VW_RUN];
} supports;

VW_FN void weigh_taps(vw_stencils *restrict to, supports *restrict at, vw_kernel kernel, int taps,
                      int shape)
{
    for (int k = 0; k < taps; k++) {
        for (int i = 0; i < VW_RUN; i++) {
            const vw_support support = {0, to->count[i], at->whole[i], at->fraction[i]};
            to->weight[k][i] = vw_tap_weight(&kernel, shape, &support, k);
            at->sum[i] += to->weight[k][i];
        }
    }
}

void vw_weigh(vw_stencils *stencils, const vw_stage *piece, int axis,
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
#define WEIGH(shape) \
    case shape: weigh_taps(stencils, &at, kernel, taps, shape); break
    switch (kernel.shape) {
        WEIGH(VW_BSPLINE1);
        WEIGH(VW_BSPLINE2);
        WEIGH(VW_BSPLINE3);
        WEIGH(VW_BSPLINE4);
        WEIGH(VW_BSPLINE5);
        WEIGH(VW_LANCZOS);
        WEIGH(VW_HAMMING);
        WEIGH(VW_COSINE);
        WEIGH(VW_WELCH);
        WEIGH(VW_BLACKMAN);
        WEIGH(VW_GAUSSIAN);
    default: weigh_taps(stencils, &at, kernel, taps, VW_NEAREST); break;
    }
    for (int i = 0; i < VW_RUN; i++)
        at.sum[i] = 1 / at.sum[i];
    for (int k = 0; kernel.normalizes && k < taps; k++)
        for (int i = 0; i < VW_RUN; i++)
            stencils->weight[k][i] *= at.sum[i];
    memset(stencils->weight + taps, 0,
           (size_t)(vw_round_up(taps, VW_TAP_GROUP) - taps) * sizeof *stencils->weight);
}
