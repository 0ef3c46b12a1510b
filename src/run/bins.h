/* Sampling an input that is too large to have at once, or to prepare for a few points. The points
 * are sorted into bins, each of which needs only a box of it. */
#ifndef VW_RUN_BINS_H
#define VW_RUN_BINS_H

#include "run/fetcher.h"

/* Whether sampling at points in host memory needs bins. `input` is the whole image. */
bool vw_needs_bins(const vw_run *run, const vw_buffer *input);

vw_status vw_run_bins(vw_run *run, const vw_buffer *input, const vw_block *points,
                      const vw_block *values, vw_error *err);

#endif
