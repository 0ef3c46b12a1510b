/* Cutting work into tiles that keep within the caps on memory. */
#ifndef VW_RUN_TILES_H
#define VW_RUN_TILES_H

#include "run/run.h"

/* Starts a tile with `input` and its range of values, to be cropped to any box of the output. */
vw_status vw_run_whole_tile(vw_run *run, vw_input input, vw_tile *tile, vw_error *err);

/* Fills `output` from such a tile's input, in as many smaller tiles as the caps demand. */
vw_status vw_run_tiles(vw_run *run, const vw_tile *scanned, const vw_block *output, vw_error *err);

#endif
