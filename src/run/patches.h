/* Missing data and NaN cost several times the plain job. Where few voxels are such gaps, a tile is
 * made as if it had none, and only the boxes of it that read one, its patches, are made again. */
#ifndef VW_RUN_PATCHES_H
#define VW_RUN_PATCHES_H

#include "run/run.h"

enum { VW_MOST_PATCHES = 64 };

typedef struct vw_patches {
    bool pay; /* or else the tile must heed its gaps throughout */
    int count;
    vw_box box[VW_MOST_PATCHES];
} vw_patches;

/* Whether the tile heeds gaps, and away from them gives what the plain job does. */
bool vw_may_have_patches(const vw_run *run, const vw_tile *tile);

vw_status vw_find_patches(const vw_run *run, const vw_tile *tile, vw_patches *patches,
                          vw_error *err);

#endif
