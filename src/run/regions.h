/* Bounding displacements for each region of the output. One wild vector widens a field's own
 * bounds, and so the need of every tile; this confines it to the voxels that it displaces. */
#ifndef VW_RUN_REGIONS_H
#define VW_RUN_REGIONS_H

#include "run/endpoints.h"
#include "run/run.h"

/* Whether the run would spend much of its cap on the input around each tile of `box`. */
bool vw_regions_pay(const vw_run *run, const vw_endpoint *source, const vw_box *box);

/* vw_plan_stream, which is the caller of these. */
typedef vw_status (*vw_stream_fn)(const vw_plan *plan, const vw_source *source, const vw_sink *sink,
                                  const vw_run_options *options, vw_error *err);

/* Makes a copy of the run's plan whose warps have regions that cover `box`, by evaluating the chain
 * there. Their memory is added to the run's `held_bytes`. Fails with VW_ENOMEM if the cap is too
 * low for that. */
vw_status vw_find_regions(vw_run *run, const vw_box *box, vw_stream_fn stream, vw_plan *bounded,
                          vw_error *err);
void vw_release_regions(vw_run *run, vw_plan *bounded);

#endif
