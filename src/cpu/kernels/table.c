/* Which kernel does which stage. */
#include "cpu/kernels/load.h"
#include "cpu/kernels/store.h"

static vw_cpu_kernel choose_sampling(const vw_stage *stage)
{
    if (stage->votes)
        return vw_vote_kernel(stage);
    if (stage->wide)
        return stage->aligned ? vw_convolve_kernel(stage) : vw_wide_kernel(stage);
    if (stage->points.type)
        return vw_points_kernel(stage);
    if (vw_stage_picks(stage))
        return vw_nearest_kernel(stage);
    return stage->aligned ? vw_separable_kernel(stage) : vw_gather_kernel(stage);
}

static vw_cpu_kernel choose_reduction(const vw_stage *stage)
{
    switch (stage->filter->reduce) {
    case VW_REDUCE_MEAN:
        return vw_is_integer(stage->filter->sum_type) ? vw_whole_mean_kernel(stage)
                                                      : vw_real_mean_kernel(stage);
    case VW_REDUCE_MODE: return vw_mode_kernel(stage);
    default: return vw_extremes_kernel(stage);
    }
}

static vw_cpu_kernel choose(const vw_stage *stage)
{
    switch (stage->kind) {
    case VW_STAGE_PREFILTER_PLANES: return vw_planes_kernel(stage);
    case VW_STAGE_PREFILTER_DEPTH: return vw_depth_kernel(stage);
    case VW_STAGE_EXTRAPOLATE: return vw_extrapolate_kernel(stage);
    case VW_STAGE_CARRY: return vw_carry_kernel(stage);
    case VW_STAGE_RECTILINEAR: return vw_rectilinear_kernel(stage);
    case VW_STAGE_MASK: return vw_mask_kernel(stage);
    case VW_STAGE_LOCATE: return vw_locate_kernel(stage);
    case VW_STAGE_SLOPES: return vw_slopes_kernel(stage);
    case VW_STAGE_FINISH: return vw_finish_kernel(stage);
    case VW_STAGE_PACK:
    case VW_STAGE_UNPACK: return vw_pack_kernel(stage);
    case VW_STAGE_PREMULTIPLY:
    case VW_STAGE_UNPREMULTIPLY: return vw_alpha_kernel(stage);
    case VW_STAGE_ARGMAX: return vw_argmax_kernel(stage);
    case VW_STAGE_BLUR: return vw_blur_kernel(stage);
    case VW_STAGE_GRADIENT: return vw_gradient_kernel(stage);
    case VW_STAGE_MEAN:
    case VW_STAGE_SHRINK: return choose_reduction(stage);
    default: return choose_sampling(stage);
    }
}

extern const vw_cpu_kernels vw_kernels;
const vw_cpu_kernels vw_kernels = {choose, vw_interleave, vw_range_of_plane, vw_needs_fallback};
