/* Bounding displacements, so that a box of the output needs only a box of the input. */
#ifndef VW_RUN_DISPLACEMENT_BOUNDS_H
#define VW_RUN_DISPLACEMENT_BOUNDS_H

#include "core/view.h"
#include "plan/plan.h"

/* Scans the fields, up to the first that is on a GPU. A plan that threads share must have been
 * bounded already, and is then left unchanged. `threads` may be 0. */
vw_status vw_bound_warps(const vw_plan *plan, int threads, vw_error *err);

/* Widens the limits of each component to hold its finite values. */
vw_status vw_widen_by_vectors(const vw_view *vectors, int threads, vw_limits own[3], vw_error *err);

/* The same for a field on the host, or in a source. */
vw_status vw_widen_by_field(const vw_image *field, int threads, vw_limits own[3], vw_error *err);

/* Whether the scan is likely to save work, or to show that the output misses the input. The input
 * is copied if a run reads it from a source or sends it to a GPU. */
typedef enum vw_bounding { VW_GAINS_NOTHING, VW_PAYS_IF_COPIED, VW_PAYS } vw_bounding;
vw_bounding vw_gain_of_bounding(const vw_plan *plan);

#endif
