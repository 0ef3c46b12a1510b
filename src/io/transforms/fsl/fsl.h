/* FSL's coordinates, the scaled voxels: an index times the voxel size, where the first axis counts
 * from its far end if the image is stored in a right-handed order. Origins and rotations play no
 * part, so a transform holds only for the two grids that it was made with. */
#ifndef VW_IO_TRANSFORMS_FSL_H
#define VW_IO_TRANSFORMS_FSL_H

#include "io/transforms/format.h"

typedef struct vw_fsl_space {
    vw_affine scaled_from_index, scaled_from_world, world_from_scaled;
} vw_fsl_space;

/* `role` names the image in errors, as "the moving image" does. */
vw_status vw_fsl_space_of(const vw_registered_image *image, const char *role, vw_fsl_space *space,
                          vw_error *err);

#endif
