/* Which kernel does which stage. */
#include "cpu/kernels/load.h"

static vw_cpu_kernel choose(const vw_stage *stage)
{
    switch (stage->kind) {
    case VW_STAGE_FILTER_PLANES: return vw_planes_kernel(stage);
    case VW_STAGE_FILTER_DEPTH: return vw_depth_kernel(stage);
    case VW_STAGE_UNMASK: return vw_unmask_kernel(stage);
    default:
        return stage->points.type      ? vw_points_kernel(stage)
               : vw_stage_picks(stage) ? vw_nearest_kernel(stage)
               : stage->aligned        ? vw_separable_kernel(stage)
                                       : vw_gather_kernel(stage);
    }
}

extern const vw_cpu_kernels vw_kernels;
const vw_cpu_kernels vw_kernels = {choose, vw_largest_in_row};
