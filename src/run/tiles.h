/* Cutting work into tiles that keep within the caps on memory. */
#ifndef VW_RUN_TILES_H
#define VW_RUN_TILES_H

#include "run/run.h"

/* Fills `output` from the input that `scanned` holds. */
vw_status vw_run_tiles(vw_run *run, const vw_tile *scanned, const vw_block *output, vw_error *err);

#endif
