/* What the shapes of launches have in common. */
#ifndef VW_GPU_LAUNCH_SHAPES_H
#define VW_GPU_LAUNCH_SHAPES_H

#include "gpu/launch/launch.h"

/* Fills in the settings and arguments that do not depend on the program or its shape. */
void vw_launch_describe(const vw_stage *stage, vw_launch *launch);

/* Each group of `threads` makes a `piece` of the target. */
void vw_launch_shape(vw_launch *launch, vw_program program, const int threads[3],
                     const int piece[3]);

/* Each thread marches along z. */
void vw_launch_shape_march(vw_launch *launch, vw_program program);

/* Puts a launch's groups in one row, repeated for each component. */
void vw_launch_line_up(vw_launch *launch);

/* Whether each voxel's components are one aligned vector of four. */
bool vw_lies_in_quads(const vw_view *view);

/* An aligned stage with y and z exchanged. */
vw_stage vw_stage_swap_yz(const vw_stage *flat);

/* Whether a stage is too thin for a march along z, unless y and z are swapped. */
static inline bool vw_stage_is_flat(const vw_stage *stage)
{
    const int64_t *size = stage->target.view.size;
    return size[VW_Z] < 4 && size[VW_Y] > size[VW_Z];
}

static inline vw_stage vw_stage_upright(const vw_stage *stage)
{
    return vw_stage_is_flat(stage) ? vw_stage_swap_yz(stage) : *stage;
}

/* The greatest magnitude that a part of a sum of so many voxels can have. */
static inline double vw_largest_sum(const vw_reduction_plan *filter, double voxels)
{
    return voxels * ldexp(1, vw_integer_digits(filter->voxel_type));
}

/* Plans the launch of VW_STAGE_GAUSSIAN_FUSED, or of a stage with windows. */
void vw_launch_plan_filter(const vw_stage *stage, vw_launch *launch);

#endif
