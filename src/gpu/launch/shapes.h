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

/* Makes each thread compute all the channels of a colour, where they are interleaved. */
void vw_launch_take_channels(const vw_stage *stage, vw_launch *launch);

/* Whether more components are interleaved than a thread makes at once. */
bool vw_has_interleaved_layers(const vw_stage *stage, const vw_launch *launch);

/* The axis of space with the shortest stride. */
int vw_densest_axis(const vw_view *view);

/* The most columns that a group of convolve_planes.cl could make, which may be none. */
int64_t vw_convolved_width(const vw_stage *stage);

/* These leave a stage without points the same job, with two axes of one side exchanged. */
void vw_stage_swap_source_axes(vw_stage *stage, int a, int b);
void vw_stage_swap_target_axes(vw_stage *stage, int a, int b);

/* An aligned stage with y and z exchanged. */
vw_stage vw_stage_swap_yz(const vw_stage *flat);

/* In the source's voxels, for an aligned stage. */
static inline double vw_step_along(const vw_stage *stage, int axis)
{
    return fabs(ldexp((double)stage->map.step[axis][axis].head, -stage->map.bits));
}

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

/* Plans the launch of a stage that samples or votes by its map, aligned or not. */
void vw_launch_plan_gather(const vw_stage *given, int64_t shared_bytes, vw_launch *launch);

/* Plans the launch of VW_STAGE_GAUSSIAN_FUSED, or of a stage with windows. */
void vw_launch_plan_filter(const vw_stage *stage, vw_launch *launch);

#endif
