/* The blocks of a shrinking. */
#ifndef VW_GPU_KERNELS_FILTERS_BLOCKS_H
#define VW_GPU_KERNELS_FILTERS_BLOCKS_H

#include "gpu/kernels/filters/terms.h"

/* Their first voxel, and how far they reach within the image. */
typedef struct vw_blocks {
    vw_cursor first;
    vw_index size[3];
} vw_blocks;

/* `count` blocks along x, from one of the target's voxels on. */
VW_FN vw_blocks vw_blocks_at(const vw_arguments *job, vw_cursor layer, const vw_index voxel[3],
                             int count)
{
    vw_blocks found = {layer};
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &job->window[a];
        const vw_index first = ((vw_index)job->start[a] + voxel[a]) * job->taps[a];
        found.first = vw_moved(job, found.first, a, first - (vw_index)window->start);
        found.size[a] =
            vw_lesser((a == VW_X ? count : 1) * job->taps[a], (vw_index)window->length - first);
    }
    return found;
}

#endif
