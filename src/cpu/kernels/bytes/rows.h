/* Pictures of 8 bits, whose kernels work on rows of interleaved bytes as memory has them. */
#ifndef VW_CPU_KERNELS_BYTES_ROWS_H
#define VW_CPU_KERNELS_BYTES_ROWS_H

#include "cpu/kernels/common/variant.h"

static inline bool vw_reads_byte_rows(const vw_stage *stage)
{
    return !VW_REAL_IS_DOUBLE && stage->source.view.type == VW_UINT8 &&
           stage->source.view.size[VW_COMPONENT] <= VW_MOST_CHANNELS &&
           vw_has_packed_rows(&stage->source.view) && vw_has_packed_rows(&stage->target.view);
}

/* Copies `count` voxels of the extended source, with 0 in place of the constant. */
static inline void vw_load_byte_row(uint8_t *to, const vw_volume *from, const int64_t first[3],
                                    int64_t count)
{
    const vw_window *window = from->window;
    const int64_t channels = from->view.size[VW_COMPONENT];
    const int64_t y = vw_locate(&window[VW_Y], first[VW_Y]),
                  z = vw_locate(&window[VW_Z], first[VW_Z]);
    if (y < 0 || z < 0) {
        memset(to, 0, (size_t)(count * channels));
        return;
    }
    const char *row = vw_row_of(&from->view, y, z);
    for (int64_t x = 0, run; x < count; x += run) {
        const int64_t held = vw_locate(&window[VW_X], first[VW_X] + x);
        run = vw_window_holds(&window[VW_X], first[VW_X] + x, 1)
                  ? vw_min(count - x, window[VW_X].size - held)
                  : 1;
        if (held < 0)
            memset(to + x * channels, 0, (size_t)channels);
        else
            memcpy(to + x * channels, row + held * channels, (size_t)(run * channels));
    }
}

/* Those voxels where they lie, if `slack` more bytes can be read there, and else their copy. */
static inline const uint8_t *vw_byte_row(uint8_t *copy, const vw_volume *from,
                                         const int64_t first[3], int64_t count, int64_t slack)
{
    const vw_window *window = from->window;
    const int64_t *stride = from->view.stride;
    const int64_t at[3] = {first[VW_X] - window[VW_X].start, vw_locate(&window[VW_Y], first[VW_Y]),
                           vw_locate(&window[VW_Z], first[VW_Z])};
    if (at[VW_Y] >= 0 && at[VW_Z] >= 0 && vw_window_holds(&window[VW_X], first[VW_X], count)) {
        const int64_t row_bytes = window[VW_X].size * stride[VW_X];
        const bool runs_on = stride[VW_Y] == row_bytes && at[VW_Y] + 1 < window[VW_Y].size;
        if ((at[VW_X] + count) * stride[VW_X] + slack <= (1 + runs_on) * row_bytes)
            return (const uint8_t *)vw_value_at(&from->view, at);
    }
    vw_load_byte_row(copy, from, first, count);
    return copy;
}

/* Each gives a kernel without `run` for a stage that it does not serve. */
vw_kernel_for_stage vw_byte_resizing_kernel VW_PER_VARIANT(vw_byte_resizing_kernel);
vw_kernel_for_stage vw_byte_mean_kernel VW_PER_VARIANT(vw_byte_mean_kernel);

#endif
