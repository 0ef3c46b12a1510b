/* Loads stored values as reals. */
#ifndef VW_CPU_KERNELS_COMMON_LOAD_H
#define VW_CPU_KERNELS_COMMON_LOAD_H

#include "cpu/kernels/common/variant.h"

void vw_load_row(vw_real *to, const char *from, int64_t stride, vw_type type, int64_t count)
    VW_PER_VARIANT(vw_load_row);

/* Loads the values at `from` plus each offset in bytes. */
void vw_load_scattered(vw_real *to, const char *from, const int64_t *offsets, vw_type type,
                       int64_t count) VW_PER_VARIANT(vw_load_scattered);

/* Loads any box of the extended image, into rows that are `pitch` values apart. Several channels
 * must fill their rows without gaps, and stay interleaved. */
void vw_load_interleaved(vw_real *to, int64_t pitch, const vw_volume *from, const int64_t first[3],
                         const int64_t size[3], int64_t channels)
    VW_PER_VARIANT(vw_load_interleaved);

static inline void vw_load_box(vw_real *to, int64_t pitch, const vw_volume *from,
                               const int64_t first[3], const int64_t size[3])
{
    vw_load_interleaved(to, pitch, from, first, size, 1);
}

/* Loads every `step`th value from `held` on, in the source of a stage with windows. Missing values
 * come out as NaN or infinity. */
void vw_load_valid(vw_real *values, const vw_stage *layer, const int64_t held[3], int64_t step,
                   int64_t count) VW_PER_VARIANT(vw_load_valid);

/* Sets `gaps` to NaN where the colour whose channels start at component `first` is missing, and to
 * 0 elsewhere. */
void vw_find_gaps(vw_real *gaps, const vw_stage *piece, const int64_t voxel[3], int64_t first,
                  int64_t count) VW_PER_VARIANT(vw_find_gaps);

/* The range of the valid values in one plane of a range scan, over all its components. */
vw_limits vw_range_of_plane(const vw_stage *plane) VW_PER_VARIANT(vw_range_of_plane);

/* Extends the box of each cell in a bar of a range scan by its gaps. */
void vw_gaps_of_cells(const vw_stage *scan, const vw_box *bar, vw_box *of_cells)
    VW_PER_VARIANT(vw_gaps_of_cells);

/* Prefetches `count` values of a row, as far as memory holds them. */
VW_FN void vw_prefetch_row(const vw_volume *from, int64_t x, int64_t y, int64_t z, int64_t count)
{
    const vw_window *window = from->window;
    const int64_t stride = from->view.stride[VW_X];
    const int64_t at[3] = {vw_max(x - window[VW_X].start, 0), y - window[VW_Y].start,
                           z - window[VW_Z].start};
    const int64_t held = vw_min(x + count - window[VW_X].start, window[VW_X].size) - at[VW_X];
    if (held > 0 && stride > 0 && stride <= VW_CACHE_LINE && at[VW_Y] >= 0 &&
        at[VW_Y] < window[VW_Y].size && at[VW_Z] >= 0 && at[VW_Z] < window[VW_Z].size)
        vw_prefetch_bytes(vw_value_at(&from->view, at), held * stride);
}

#endif
