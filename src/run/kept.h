/* Preparing a sampler's input, once. */
#ifndef VW_RUN_KEPT_H
#define VW_RUN_KEPT_H

#include "plan/tile.h"

/* Fills a zeroed `kept`, on the device that the options choose. Release it after a failure too. */
vw_status vw_run_keep(const vw_plan *plan, const vw_buffer *input, const vw_run_options *options,
                      vw_kept *kept, vw_error *err);
void vw_kept_release(vw_kept *kept);

#endif
