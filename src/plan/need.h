/* The one question that drives all tiling: which input does this box of the output need? */
#ifndef VW_PLAN_NEED_H
#define VW_PLAN_NEED_H

#include "plan/plan.h"

/* Under VW_WRAP these boxes start in the image, and may run past its end into its beginning. */
typedef struct vw_need {
    bool nothing;  /* every voxel is the fill value, and the boxes are empty */
    vw_box taps;   /* what is interpolated. B-spline coefficients can lie outside the image */
    vw_box voxels; /* the input that those are made from */
} vw_need;

vw_need vw_plan_need(const vw_plan *plan, const vw_box *output);

/* Indices along one axis, both ends included. Empty if first > last. */
typedef struct vw_range {
    int64_t first, last;
} vw_range;

/* The indices along an axis that a box of the output reads, before any boundary applies. */
vw_range vw_taps_of_positions(const vw_plan *plan, int axis, const vw_box *output);
vw_range vw_taps_of_windows(const vw_plan *plan, int axis, const vw_box *output);

/* The least and greatest position along an axis that a map gives the voxels of a box. */
vw_range vw_positions_of_box(const vw_position_map *map, int axis, const vw_box *box);

/* What memory must hold for vw_locate to find these indices. Where the extension is constant, the
 * values still vary for `margin` beyond the image. */
vw_range vw_range_to_hold(vw_range indices, const vw_window *whole, int64_t margin);

/* The taps of those positions from `least` to `greatest` that are inside. */
vw_range vw_taps_used(const vw_window *window, int64_t least, int64_t greatest, int bits, int taps);

/* vw_taps_used for a general kernel, whose positions must be inside. */
vw_range vw_kernel_taps_used(const vw_kernel *kernel, const vw_window *window,
                             const vw_position_map *map, int64_t least, int64_t greatest);

/* The range of `row` times a displacement that lies within `displacement`. */
vw_limits vw_limits_through(const double row[3], const vw_limits displacement[3]);

/* A piece of a box of voxels that does not wrap. */
typedef struct vw_unwrapped {
    vw_box in_image;
    vw_box in_box; /* the same voxels, at the indices that the box has for them */
} vw_unwrapped;

/* Cuts a box where it wraps past the image's end, and returns the number of pieces. */
int vw_plan_unwrap(const vw_plan *plan, const vw_box *voxels, vw_unwrapped pieces[VW_MAX_BOXES]);

#endif
