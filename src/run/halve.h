/* Cutting a box of the output in two. */
#ifndef VW_RUN_HALVE_H
#define VW_RUN_HALVE_H

#include "plan/need.h"

typedef struct vw_halving {
    double (*cost)(const void *context, const vw_box *box);
    const void *context;
    const int64_t *chunk; /* optional: no chunk is cut while there is a seam between two */
    bool in_order;        /* the second half continues the first in (frame, z, y, x) order */
} vw_halving;

/* Halves a box of several voxels: between frames if it can, and else where that costs least. */
void vw_halve(const vw_halving *how, const vw_box *box, vw_box halves[2]);

/* The halving that repeats the least input. */
vw_halving vw_halving_by_need(const vw_plan *plan);

/* The voxel of a box that needs the most input, as far as a short search can tell. */
vw_box vw_neediest_voxel(const vw_plan *plan, const vw_box *box);

#endif
