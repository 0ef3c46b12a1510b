/* Sampling straight from the source, one tap of a whole row at a time. */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/sample/rows.h"
#include "math/basis.h"

/* The taps along one axis of the span's voxels. */
typedef struct axis_taps {
    int count;
    int64_t offset[VW_MAX_TAPS][VW_RUN];
    vw_real weight[VW_MAX_TAPS][VW_RUN];
    uint32_t borders[VW_MAX_TAPS]; /* a bit for each voxel whose tap is the constant */
} axis_taps;

VW_FN void weigh(axis_taps *restrict placed, int64_t *restrict first, const int64_t *positions,
                 int64_t count, int bits, vw_basis basis, int taps)
{
    for (int64_t i = 0; i < count; i++) {
        vw_real weight[VW_MAX_TAPS];
        vw_basis_weights(basis, vw_fraction(positions[i], bits, taps), taps, weight);
        VW_UNROLL
        for (int k = 0; k < taps; k++)
            placed->weight[k][i] = weight[k];
        first[i] = vw_first_tap(positions[i], bits, taps);
    }
}

static void place_taps(axis_taps *taps, const vw_row *row, int axis, vw_span span)
{
    const vw_stage *piece = row->piece;
    const vw_window window = piece->source.window[axis];
    const int64_t count = span.to - span.from, stride = piece->source.view.stride[axis];
    int64_t positions[VW_RUN], first[VW_RUN];
    for (int64_t i = 0; i < count; i++)
        positions[i] = vw_repeat(&window, row->position[axis] + row->advance[axis][span.from + i]);
    taps->count = piece->taps[axis];
    VW_WITH_TAPS(taps->count, weigh, taps, first, positions, count, piece->map.bits,
                 vw_stage_basis(piece, axis))
    for (int k = 0; k < taps->count; k++) {
        taps->borders[k] = 0;
        for (int64_t i = 0; i < count; i++)
            taps->offset[k][i] = (first[i] + k - window.start) * stride;
    }
    for (int64_t i = 0; i < count; i++) {
        if (vw_window_holds(&window, first[i], taps->count))
            continue;
        for (int k = 0; k < taps->count; k++) {
            const int64_t held = vw_locate(&window, first[i] + k);
            taps->offset[k][i] = vw_max(held, 0) * stride;
            taps->borders[k] |= (uint32_t)(held < 0) << i;
        }
    }
}

VW_FN void blend_of(vw_real *restrict to, vw_real (*from)[VW_RUN], const axis_taps *by,
                    int64_t count, int taps)
{
    for (int64_t i = 0; i < count; i++) {
        vw_real values[VW_MAX_TAPS], weights[VW_MAX_TAPS];
        VW_UNROLL
        for (int k = 0; k < taps; k++) {
            values[k] = from[k][i]; /* NOLINT(clang-analyzer-core.uninitialized.Assign) */
            weights[k] = by->weight[k][i];
        }
        to[i] = vw_blend_carefully(values, weights, taps);
    }
}

static void blend(vw_real *to, vw_real (*from)[VW_RUN], const axis_taps *by, int64_t count)
{
    VW_WITH_TAPS(by->count, blend_of, to, from, by, count)
}

static void load_tap(vw_real *to, const vw_volume *source, const axis_taps taps[3], int x, int y,
                     int z, int64_t count)
{
    int64_t offsets[VW_RUN];
    for (int64_t i = 0; i < count; i++)
        offsets[i] = taps[VW_X].offset[x][i] + taps[VW_Y].offset[y][i] + taps[VW_Z].offset[z][i];
    vw_load_scattered(to, vw_view_data(&source->view), offsets, source->view.type, count);
    uint32_t borders = taps[VW_X].borders[x] | taps[VW_Y].borders[y] | taps[VW_Z].borders[z];
    for (; borders; borders &= borders - 1)
        to[__builtin_ctz(borders)] = (vw_real)source->border;
}

/* Prefetching lets the cache misses of scattered voxels overlap, over all their rows of taps. */
VW_FN void prefetch_rows(const vw_volume *source, const axis_taps taps[3], int64_t count)
{
    const char *data = vw_view_data(&source->view);
    for (int z = 0; z < taps[VW_Z].count; z++)
        for (int y = 0; y < taps[VW_Y].count; y++)
            for (int64_t i = 0; i < count; i++)
                __builtin_prefetch(data + taps[VW_X].offset[0][i] + taps[VW_Y].offset[y][i] +
                                   taps[VW_Z].offset[z][i]);
}

void vw_sample_directly(vw_real values[VW_RUN], const vw_row *row, vw_span span)
{
    const int64_t count = span.to - span.from;
    axis_taps taps[3];
    for (int a = 0; a < 3; a++)
        place_taps(&taps[a], row, a, span);
    prefetch_rows(&row->piece->source, taps, count);
    vw_real voxels[VW_MAX_TAPS][VW_RUN], rows[VW_MAX_TAPS][VW_RUN], planes[VW_MAX_TAPS][VW_RUN];
    for (int z = 0; z < taps[VW_Z].count; z++) {
        for (int y = 0; y < taps[VW_Y].count; y++) {
            for (int x = 0; x < taps[VW_X].count; x++)
                load_tap(voxels[x], &row->piece->source, taps, x, y, z, count);
            blend(rows[y], voxels, &taps[VW_X], count);
        }
        blend(planes[z], rows, &taps[VW_Y], count);
    }
    blend(values + span.from, planes, &taps[VW_Z], count);
}
