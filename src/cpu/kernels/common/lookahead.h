/* Asks memory for the next piece's box while this piece is sampled, since copying a box would
 * otherwise only wait. A thread's next piece is as a rule the neighbour along x. */
#ifndef VW_CPU_KERNELS_COMMON_LOOKAHEAD_H
#define VW_CPU_KERNELS_COMMON_LOOKAHEAD_H

#include "cpu/kernels/sample/rows.h"

typedef struct vw_lookahead {
    const char *plane;
    int64_t row_bytes, row_stride, plane_stride;
    int y, height, rows_left, rows_per_step;
} vw_lookahead;

/* Spreads it over so many steps. It does nothing if `loaded` has no values. */
VW_FN vw_lookahead vw_look_ahead(const vw_stage *piece, const vw_real_box *loaded, int64_t steps)
{
    const vw_view *source = &piece->source.view;
    const int64_t *stride = source->stride;
    if (!loaded->values || stride[VW_X] <= 0 || stride[VW_X] > VW_CACHE_LINE / 4)
        return (vw_lookahead){0};
    int64_t first[3], size[3];
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &piece->source.window[a];
        const int64_t moved = vw_advance(piece->map.step[a][VW_X], piece->target.view.size[VW_X]);
        const int64_t start = loaded->first[a] + vw_nearest(moved, piece->map.bits) - window->start;
        first[a] = vw_max(start, 0);
        size[a] = vw_min(start + loaded->last_cell[a] + piece->taps[a], window->size) - first[a];
        if (size[a] <= 0)
            return (vw_lookahead){0};
    }
    const int64_t rows = size[VW_Y] * size[VW_Z];
    return (vw_lookahead){vw_value_at(source, first),
                          size[VW_X] * stride[VW_X],
                          stride[VW_Y],
                          stride[VW_Z],
                          .height = (int)size[VW_Y],
                          .rows_left = (int)rows,
                          .rows_per_step = (int)vw_ceil_div(rows, steps)};
}

VW_FN void vw_look_further(vw_lookahead *ahead)
{
    for (int i = 0; i < ahead->rows_per_step && ahead->rows_left > 0; i++, ahead->rows_left--) {
        vw_prefetch_bytes(ahead->plane + ahead->y * ahead->row_stride, ahead->row_bytes);
        if (++ahead->y == ahead->height) {
            ahead->y = 0;
            ahead->plane += ahead->plane_stride;
        }
    }
}

#endif
