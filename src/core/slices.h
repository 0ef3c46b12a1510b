/* Cutting a box into slices, and the stretches and chunks of an image that hold a box. */
#ifndef VW_CORE_SLICES_H
#define VW_CORE_SLICES_H

#include "core/view.h"

/* Slices follow each other in (frame, z, y, x) order. Unless they are made of chunks, each is
 * contiguous in the box's packed memory. */
typedef struct vw_slices {
    vw_box box;
    int64_t chunk[3];
    int axis; /* slices span the axes before it, `thickness` chunks of it, and one of each after */
    int64_t thickness, count;
} vw_slices;

/* Even slices of at most `voxels` each, which is positive. */
vw_slices vw_slices_of(const vw_box *box, int64_t voxels);

/* Slices of whole chunks of the image, if `voxels` is enough for one chunk. */
vw_slices vw_slices_in_chunks(const vw_box *box, const int64_t chunk[3], int64_t voxels);

vw_box vw_slice(const vw_slices *slices, int64_t index);

/* The chunks that a box touches, counted in chunks. */
vw_box vw_chunks_of(const vw_box *box, const int64_t chunk[3]);

/* A *stretch* is a box whose voxels follow each other in the image's (frame, z, y, x) order. This
 * is the smallest that holds a box, which may run past the image's end into its beginning. */
vw_box vw_stretch_around(const vw_box *box, const vw_box *image);

/* The longest stretch of at most `voxels` that starts after `first` voxels of the image. */
vw_box vw_stretch_from(int64_t first, int64_t voxels, const vw_box *image);

/* How many of the image's voxels come before the box's first. */
int64_t vw_voxels_before(const vw_box *box, const vw_box *image);

#endif
