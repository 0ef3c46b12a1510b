/* A box cut into slices that follow each other in (frame, z, y, x) order, so that each is one
 * stretch of the box's packed memory. */
#ifndef VW_CORE_SLICES_H
#define VW_CORE_SLICES_H

#include "core/view.h"

typedef struct vw_slices {
    vw_box box;
    int axis; /* slices span the axes before it, `thickness` of it, and one of each after it */
    int64_t thickness, count;
} vw_slices;

/* Even slices of at most `voxels` each, which is positive. */
static inline vw_slices vw_slices_of(const vw_box *box, int64_t voxels)
{
    vw_slices slices = {.box = *box};
    for (; slices.axis < VW_FRAME && voxels >= box->size[slices.axis]; slices.axis++)
        voxels /= box->size[slices.axis];
    slices.count = vw_ceil_div(box->size[slices.axis], voxels);
    slices.thickness = vw_ceil_div(box->size[slices.axis], slices.count);
    for (int a = slices.axis + 1; a < VW_BOX_AXES; a++)
        slices.count *= box->size[a];
    return slices;
}

static inline vw_box vw_slice(const vw_slices *slices, int64_t index)
{
    vw_box slice = slices->box;
    for (int a = slices->axis; a < VW_BOX_AXES; a++) {
        const int64_t thickness = a == slices->axis ? slices->thickness : 1;
        const int64_t across = vw_ceil_div(slice.size[a], thickness);
        const int64_t first = index % across * thickness;
        index /= across;
        slice.start[a] += first;
        slice.size[a] = vw_min(thickness, slice.size[a] - first);
    }
    return slice;
}

#endif
