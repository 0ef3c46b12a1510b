/* Cutting work into tiles that keep within the caps on memory. */
#ifndef VW_RUN_TILES_H
#define VW_RUN_TILES_H

#include "run/run.h"

/* Fills `output` from the input that `surveyed` holds. */
vw_status vw_run_tiles(vw_run *run, const vw_tile *surveyed, const vw_block *output, vw_error *err);

/* Gives a tile's footprint, and fails if that is over a cap. `name` says what the tile is. */
vw_status vw_check_fit(const vw_run *run, const vw_tile *tile, const char *name,
                       vw_footprint *needed, vw_error *err);

/* Halves a box of several voxels: between frames if it can, and else where that repeats the least
 * input. With `in_order`, the second half continues the first in (frame, z, y, x) order. */
void vw_halve(const vw_plan *plan, const vw_box *box, bool in_order, vw_box halves[2]);

#endif
