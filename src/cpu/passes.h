/* A long Gaussian, as a pass along each axis. */
#ifndef VW_CPU_PASSES_H
#define VW_CPU_PASSES_H

#include "plan/stages.h"

enum { VW_MOST_NODES = 10 };

/* The weights of one pass, which sum to 1.
 *
 * Over a block of half a sigma, a Gaussian is a polynomial of low degree. So the voxels of a block
 * can be shared out among a few of them, its nodes, by Lagrange's weights. A window then weighs
 * only the nodes of the blocks that it covers whole, and costs about the root of its length. */
typedef struct vw_line_filter {
    int taps;             /* odd, and centred */
    const double *weight; /* [tap] */
    const double *before; /* [tap]: the sum of the earlier weights, and at the end of all */
    int block, nodes;     /* both 0 if every tap is weighed */
    int node[VW_MOST_NODES];
    const double *share; /* [voxel of a block][node] */
    bool is_in_place;    /* the pass overwrites its source, so a piece must take whole lines */
} vw_line_filter;

typedef struct vw_passes {
    vw_stage stage[3];
    vw_line_filter filter[3];
    int count;
} vw_passes;

/* Any other stage is its own one pass. The passes point to `made` and into `scratch`; if that has
 * no base, they only serve to measure it. */
void vw_plan_passes(const vw_stage *stage, vw_scratch *scratch, vw_passes *made);

#endif
