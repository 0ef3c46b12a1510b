#include "gpu/unfold_filters.h"

#include "core/error.h"
#include "gpu/kernels/arguments.h"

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
    rest->points = (vw_view){0};
    return pass;
}

vw_status vw_gpu_unfold_blur(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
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

/* The greatest magnitude that a part of a sum of so many voxels can have. */
static double largest_sum(const vw_filtering *filter, double voxels)
{
    return voxels * ldexp(1, vw_integer_digits(filter->voxel_type));
}

/* Adding every tap is quicker than sliding while memory is what takes the time. */
static bool blurs_better(const vw_stage *mean)
{
    enum { MAX_WHOLE_TAPS = 15, MAX_REAL_TAPS = 25 };
    const vw_filtering *filter = mean->filter;
    const int64_t longest = vw_max(mean->taps[VW_X], vw_max(mean->taps[VW_Y], mean->taps[VW_Z]));
    if (filter->parts > 1)
        return false;
    if (!vw_is_integer(filter->sum_type))
        return longest <= MAX_REAL_TAPS;
    /* A real must tell the mean from the nearest half. */
    const double exact_below = mean->real == VW_FLOAT64 ? 0x1p51 : 0x1p22;
    return longest <= MAX_WHOLE_TAPS && blurs_at_once(mean) &&
           largest_sum(filter, vw_stage_taps(mean)) <= exact_below;
}

/* The narrowest type that holds sums of so many voxels. */
static vw_type type_of_sums(const vw_filtering *filter, double voxels)
{
    const bool is_signed = vw_is_signed_integer(filter->voxel_type);
    if (!vw_is_integer(filter->sum_type))
        return filter->sum_type;
    if (largest_sum(filter, voxels) <= (is_signed ? 0x1p15 : 0x1p16))
        return is_signed ? VW_INT16 : VW_UINT16;
    return largest_sum(filter, voxels) <= 0x1p31 ? VW_INT32 : filter->sum_type;
}

vw_status vw_gpu_unfold_mean(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
                             void *context, vw_error *err)
{
    vw_stage rest = narrowed_to_windows(stage);
    if (blurs_better(stage)) {
        rest.kind = VW_STAGE_BLUR;
        return vw_gpu_unfold_blur(&rest, scratch, take, context, err);
    }
    double voxels = 1;
    for (int a = VW_Z; a >= VW_X; a--) {
        if (stage->taps[a] <= (a == VW_X ? VW_MAX_DOUBLED_TAPS : 1))
            continue;
        voxels *= stage->taps[a];
        vw_stage slide =
            split_off(&rest, a, scratch, type_of_sums(stage->filter, voxels), stage->filter->parts);
        slide.kind = VW_STAGE_SLIDE;
        VW_TRY(take(context, &slide, err));
        rest.reads_sums = true;
        rest.summed_along_x = a == VW_X;
    }
    return take(context, &rest, err);
}
