#include "gpu/launch/expand_filters.h"

#include "core/error.h"
#include "gpu/kernels/common/arguments.h"
#include "gpu/launch/shapes.h"
#include "math/blur.h"

/* A launch of blur.cl has many taps along x and one other axis, and a few along the third. */
static bool blurs_at_once(const vw_stage *stage)
{
    enum { FEW_TAPS = 5 };
    return vw_min(stage->taps[VW_Y], stage->taps[VW_Z]) <= FEW_TAPS;
}

static vw_stage narrowed_to_windows(const vw_stage *stage)
{
    vw_stage narrowed = *stage;
    for (int a = 0; a < 3; a++) {
        const vw_window *target = &stage->target.window[a];
        const int64_t first = vw_window_start(target->start, stage->taps[a]);
        vw_stage_narrow_source(&narrowed, a,
                               (vw_range){first, first + target->size + stage->taps[a] - 2});
    }
    return narrowed;
}

/* Splits off a stage that does one axis into scratch memory, and leaves the others as the source
 * has them. `rest` reads on from there. */
static vw_stage split_off(vw_stage *rest, int axis, vw_scratch *scratch, vw_type type, int parts)
{
    vw_stage pass = *rest;
    vw_box box = vw_stage_box(rest);
    for (int a = 0; a < 3; a++) {
        if (a != axis)
            pass.target.window[a] = rest->source.window[a];
        box.size[a] = pass.target.window[a].size;
    }
    pass.pass_axis = axis;
    pass.target.view =
        vw_scratch_take(scratch, &box, type, parts * rest->target.view.size[VW_COMPONENT]).view;
    rest->source.view = pass.target.view;
    rest->source.window[axis].start = box.start[axis];
    rest->source.window[axis].size = box.size[axis];
    rest->mask = (vw_view){0};
    return pass;
}

vw_status vw_gpu_expand_gaussian(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
                                 void *context, vw_error *err)
{
    if (blurs_at_once(stage))
        return take(context, stage, err);
    vw_stage rest = narrowed_to_windows(stage);
    vw_stage along_z = split_off(&rest, VW_Z, scratch, stage->real, 1);
    along_z.taps[VW_X] = along_z.taps[VW_Y] = rest.taps[VW_Z] = 1;
    VW_TRY(take(context, &along_z, err));
    return take(context, &rest, err);
}

/* Floats cannot slide in registers, but adding every tap is quicker while memory takes the time. */
static bool blurs_better(const vw_stage *mean)
{
    enum { MAX_REAL_TAPS = 25, MAX_COUNT = 1 << 23 };
    const vw_reduction_plan *filter = mean->window.reduction;
    const int64_t in_plane = vw_max(mean->taps[VW_X], mean->taps[VW_Y]);
    if (filter->parts > 1)
        return false;
    if (!vw_is_integer(filter->sum_type))
        return vw_max(in_plane, mean->taps[VW_Z]) <= MAX_REAL_TAPS;
    return in_plane <= VW_MAX_FUSED_TAPS && vw_stage_taps(mean) <= MAX_COUNT &&
           vw_type_size(filter->sum_type) <= vw_type_size(mean->real);
}

/* The narrowest type that holds sums of so many voxels. */
static vw_type type_of_sums(const vw_reduction_plan *filter, double voxels)
{
    const bool is_signed = vw_is_signed_integer(filter->voxel_type);
    if (!vw_is_integer(filter->sum_type))
        return filter->sum_type;
    if (vw_largest_sum(filter, voxels) <= (is_signed ? 0x1p15 : 0x1p16))
        return is_signed ? VW_INT16 : VW_UINT16;
    return vw_largest_sum(filter, voxels) <= 0x1p31 ? VW_INT32 : filter->sum_type;
}

vw_status vw_gpu_expand_mean(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
                             void *context, vw_error *err)
{
    enum { FEW_TAPS = 3 };
    const int *taps = stage->taps;
    vw_stage rest = narrowed_to_windows(stage);
    const bool blurs = blurs_better(stage);
    if (blurs) {
        rest.kind = VW_STAGE_GAUSSIAN_FUSED;
        if (!vw_is_integer(stage->window.reduction->sum_type) ||
            (vw_min(taps[VW_Y], taps[VW_Z]) <= FEW_TAPS && taps[VW_Z] <= VW_MAX_FUSED_TAPS))
            return vw_gpu_expand_gaussian(&rest, scratch, take, context, err);
    }
    double voxels = 1;
    for (int a = VW_Z; a >= (blurs ? VW_Z : VW_X); a--) {
        if (taps[a] <= (a == VW_X ? VW_MAX_DOUBLED_TAPS : 1))
            continue;
        voxels *= taps[a];
        vw_stage slide = split_off(&rest, a, scratch, type_of_sums(stage->window.reduction, voxels),
                                   stage->window.reduction->parts);
        slide.kind = VW_STAGE_RUNNING_SUM;
        VW_TRY(take(context, &slide, err));
        rest.window.reads_sums = true;
        rest.window.summed_along_x = a == VW_X;
    }
    return take(context, &rest, err);
}
