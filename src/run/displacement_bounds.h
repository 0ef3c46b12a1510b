/* Bounding displacements, so that a box of the output needs only a box of the input. */
#ifndef VW_RUN_DISPLACEMENT_BOUNDS_H
#define VW_RUN_DISPLACEMENT_BOUNDS_H

#include "plan/plan.h"

/* Scans the fields, up to the first that is on a GPU. A plan that threads share must have been
 * bounded already, and is then left unchanged. `threads` may be 0. */
vw_status vw_bound_warps(const vw_plan *plan, int threads, vw_error *err);

/* Widens the limits of each component to hold its finite values in a field on the host, or in a
 * source. */
vw_status vw_widen_by_field(const vw_image *field, int threads, vw_limits own[3], vw_error *err);

/* Whether the scan is likely to save work, or to show that the output misses the input. A run
 * `copies_input` if it reads it from a source or sends it to a GPU. */
bool vw_bounding_pays(const vw_plan *plan, bool copies_input);

#endif
