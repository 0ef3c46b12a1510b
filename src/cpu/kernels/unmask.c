/* The last stage of a masked tile. */
#include "cpu/kernels/store.h"
#include "math/prefilter.h"

enum { MAX_WIDTH = 1024 };

static bool run(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    const bool lone = vw_stage_picks(piece);
    const vw_view *target = &piece->target.view;
    for (int64_t z = 0; z < target->size[VW_Z]; z++) {
        for (int64_t y = 0; y < target->size[VW_Y]; y++) {
            const vw_window *from = piece->source.window, *to = piece->target.window;
            const vw_real *values = (const vw_real *)vw_row_of(
                                        &piece->source.view, to[VW_Y].start - from[VW_Y].start + y,
                                        to[VW_Z].start - from[VW_Z].start + z) +
                                    (to[VW_X].start - from[VW_X].start);
            const vw_real *mask = values + piece->spacing / (int64_t)sizeof *values;
            const vw_real *unfiltered = mask + (mask - values);
            vw_real result[MAX_WIDTH];
            for (int64_t x = 0; x < target->size[VW_X]; x++)
                result[x] = vw_masked_result(values[x], mask[x], unfiltered[x], lone);
            char *row = vw_row_of(target, y, z);
            vw_store_row(piece, row, (vw_span){0, target->size[VW_X]}, result);
            for (int64_t x = 0; x < target->size[VW_X]; x++)
                if (isnan(mask[x]))
                    vw_fill_row(piece, row, (vw_span){x, x + 1});
        }
    }
    return true;
}

vw_cpu_kernel vw_unmask_kernel(const vw_stage *stage)
{
    (void)stage;
    return (vw_cpu_kernel){run, {MAX_WIDTH, 64, 4}, .scratch_bytes = 0};
}
