/* The widths and taps of a plan's kernels. */
#ifndef VW_PLAN_KERNELS_H
#define VW_PLAN_KERNELS_H

#include "plan/plan.h"

/* The most taps along an axis. A weighted sum along the axes may span the image many times over. */
enum { VW_MAX_GENERAL_TAPS = 256, VW_MAX_SPANS = 32, VW_MAX_ALIGNED_TAPS = 1 << 22 };

/* In voxels. A narrower area would be lost in the rounding of positions. */
#define VW_NARROWEST_AREA 0x1p-12

/* What the caller has chosen for a kernel. Each interpolator takes those that its traits name. */
typedef struct vw_kernel_options {
    double radius, sigma, alpha, a;
    bool prefilters, normalizes;
} vw_kernel_options;

void vw_axis_set_kernel(vw_axis *axis, const vw_interpolator *chosen,
                        const vw_kernel_options *given);

/* vw_axis_set_kernel for VW_NEAREST or VW_LINEAR, which have no options. */
void vw_axis_set_plain(vw_axis *axis, vw_interp interp);

/* Gives an axis the sampled Gaussian, over the taps that it has. */
void vw_axis_set_gaussian_filter(vw_axis *axis, double sigma);

/* Widens the axis's kernel by `factor`, and normalises it. */
void vw_axis_widen(vw_axis *axis, double factor);

/* Whether the kernel changes the image even at whole indices. */
bool vw_axis_smooths(const vw_axis *axis);

/* Whether the kernel lacks a basis, so that each tap's weight is computed separately. */
bool vw_axis_is_general(const vw_axis *axis);

/* Whether the kernel's results can lie beyond the range of its taps' values. */
bool vw_axis_overshoots(const vw_axis *axis);

/* Gives two floats whose sum is the number, for a GPU that lacks doubles. */
void vw_split_in_floats(double number, float parts[2]);

/* Sets the kernel's reach and rate, once the fixed point is known. */
void vw_axis_fix_kernel(vw_axis *axis, const vw_position_map *map);

/* How a rectilinear axis takes a fraction of a cell: VW_FRACTION_AS_IT_IS, ... */
int vw_plan_fraction_rule(const vw_plan *plan, int axis);

/* The job with linear weights, whose valid share decides what is missing. A filter keeps its
 * own. */
vw_plan vw_plan_made_linear(const vw_plan *plan);

/* Whether vw_plan_made_linear would change nothing. */
bool vw_plan_is_linear(const vw_plan *plan);

#endif
