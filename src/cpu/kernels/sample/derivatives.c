/* Samples a value and its derivatives from the same taps. It reads the source in place, one tap of
 * a whole run at a time. */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/positions/placed.h"
#include "cpu/kernels/sample/weigh.h"
#include "math/kernel.h"

#include <string.h>

typedef struct axis_taps {
    int count;
    vw_axis_stencils *weights, *derivatives;
    int64_t (*held)[VW_RUN]; /* by vw_locate */
} axis_taps;

/* A run's value, and then its derivatives along the axes that have been summed so far. */
typedef vw_real sums[4][VW_RUN];

static int64_t axis_bytes(int taps)
{
    return 2 * vw_stencils_bytes(taps) + taps * (int64_t)sizeof(int64_t[VW_RUN]);
}

static void place_taps(const axis_taps *taps, const vw_stage *piece, int axis,
                       const int64_t *position)
{
    vw_weigh_with_derivatives(taps->weights, taps->derivatives, piece, axis, position);
    const vw_window window = piece->source.window[axis];
    for (int k = 0; k < taps->count; k++) {
        int64_t beyond = 0;
        for (int i = 0; i < VW_RUN; i++) {
            taps->held[k][i] = taps->weights->first[i] + k - window.start;
            beyond |= (uint64_t)taps->held[k][i] >= (uint64_t)window.size;
        }
        for (int i = 0; beyond && i < VW_RUN; i++)
            taps->held[k][i] = vw_locate(&window, taps->weights->first[i] + k);
    }
}

VW_FN void add_weighted(vw_real *restrict to, const vw_real *weight, const vw_real *values)
{
    for (int i = 0; i < VW_RUN; i++)
        to[i] = vw_plus_weighted(to[i], weight[i], values[i], false);
}

/* Adds tap `k` along `axis`. `tap` has been summed along the lower axes already. */
VW_FN void add_tap(sums to, sums tap, const axis_taps *taps, int axis, int k)
{
    VW_UNROLL
    for (int s = 0; s <= axis; s++)
        add_weighted(to[s], taps[axis].weights->weight[k], tap[s]);
    add_weighted(to[axis + 1], taps[axis].derivatives->weight[k], tap[0]);
}

static void load_tap(vw_real *to, const vw_volume *source, const int64_t *x, const int64_t *y,
                     const int64_t *z)
{
    const int64_t *stride = source->view.stride;
    int64_t offsets[VW_RUN], any_border = 0;
    for (int i = 0; i < VW_RUN; i++) {
        const int64_t sign = x[i] | y[i] | z[i];
        offsets[i] = sign < 0 ? 0 : x[i] * stride[VW_X] + y[i] * stride[VW_Y] + z[i] * stride[VW_Z];
        any_border |= sign;
    }
    vw_load_scattered(to, vw_view_data(&source->view), offsets, source->view.type, VW_RUN);
    for (int i = 0; any_border < 0 && i < VW_RUN; i++)
        to[i] = (x[i] | y[i] | z[i]) < 0 ? (vw_real)source->border : to[i];
}

static void sum_taps(sums total, const vw_volume *source, const axis_taps taps[3])
{
    for (int z = 0; z < taps[VW_Z].count; z++) {
        _Alignas(64) sums plane = {{0}};
        for (int y = 0; y < taps[VW_Y].count; y++) {
            _Alignas(64) sums row, voxel;
            memset(row, 0, 2 * sizeof *row);
            for (int x = 0; x < taps[VW_X].count; x++) {
                load_tap(voxel[0], source, taps[VW_X].held[x], taps[VW_Y].held[y],
                         taps[VW_Z].held[z]);
                add_tap(row, voxel, taps, VW_X, x);
            }
            add_tap(plane, row, taps, VW_Y, y);
        }
        add_tap(total, plane, taps, VW_Z, z);
    }
}

static void sample_run(const vw_stage *layer, const vw_placed_run *run, const axis_taps taps[3])
{
    const vw_view *target = &layer->target.view;
    _Alignas(64) sums total = {{0}};
    sum_taps(total, &layer->source, taps);
    char *row = vw_view_data(target) + run->offset;
    for (int s = 0; s <= layer->points.size[VW_COMPONENT]; s++) {
        for (uint32_t left = run->outside; left; left &= left - 1)
            total[s][__builtin_ctz(left)] = 0;
        memcpy(row + s * target->size[VW_COMPONENT] * target->stride[VW_COMPONENT], total[s],
               (size_t)run->count * sizeof **total);
    }
    vw_fill_outside(layer, row, run);
}

static bool run_piece(const vw_stage *piece, void *scratch)
{
    const vw_placed placed = vw_place_piece(piece, scratch);
    axis_taps taps[3];
    char *memory = placed.spare;
    for (int a = 0; a < 3; memory += axis_bytes(piece->taps[a++])) {
        const int64_t bytes = vw_stencils_bytes(piece->taps[a]);
        taps[a] = (axis_taps){piece->taps[a], (void *)memory, (void *)(memory + bytes),
                              (void *)(memory + 2 * bytes)};
    }
    vw_stage layer = *piece;
    for (const vw_placed_run *run = placed.runs; run < placed.runs + placed.count; run++) {
        for (int a = 0; a < 3; a++)
            place_taps(&taps[a], piece, a, run->position[a]);
        for (int64_t index = 0; index < vw_layer_count(piece); index++) {
            vw_select_layer(&layer, piece, index);
            sample_run(&layer, run, taps);
        }
    }
    return true;
}

vw_cpu_kernel vw_derivatives_kernel(const vw_stage *stage)
{
    const int *taps = stage->taps;
    return vw_placed_kernel(
        stage, run_piece, axis_bytes(taps[VW_X]) + axis_bytes(taps[VW_Y]) + axis_bytes(taps[VW_Z]));
}
