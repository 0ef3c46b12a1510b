/* The widths and taps of a plan's kernels. */
#ifndef VW_PLAN_KERNELS_H
#define VW_PLAN_KERNELS_H

#include "plan/plan.h"

/* The most taps along an axis. A weighted sum along the axes may span the image many times over. */
enum { VW_MAX_WIDE_TAPS = 256, VW_MAX_SPANS = 32, VW_MAX_ALIGNED_TAPS = 1 << 22 };

/* Gives an axis the kernel that `interp` names. `sigma` and `alpha` are a Gaussian's. */
void vw_axis_set_kernel(vw_axis *axis, vw_interp interp, int radius, double sigma, double alpha);

/* Gives an axis VW_BELL, over the taps that it has. */
void vw_axis_set_bell(vw_axis *axis, double sigma);

/* Makes it that much wider, and normalises it. */
void vw_axis_widen(vw_axis *axis, double factor);

/* Whether it changes the image even at whole indices. */
bool vw_axis_smooths(const vw_axis *axis);

/* Whether it is other than a plain B-spline. */
bool vw_axis_is_wide(const vw_axis *axis);

/* Whether its results can lie beyond the values that they are made of. */
bool vw_axis_overshoots(const vw_axis *axis);

/* Sets the kernel's reach and rate, once the fixed point is known. */
void vw_axis_fix_kernel(vw_axis *axis, const vw_position_map *map);

/* How a rectilinear axis takes a fraction of a cell: VW_FRACTION_AS_IT_IS, ... */
int vw_plan_fraction_rule(const vw_plan *plan, int axis);

/* The same job with the weights whose valid share decides what is missing: linear ones, unless it
 * is a filter. */
vw_plan vw_plan_made_linear(const vw_plan *plan);

/* Whether that would change nothing. */
bool vw_plan_is_linear(const vw_plan *plan);

#endif
