/* Sampling at points. */
#include "core/error.h"
#include "ops/describe.h"
#include "ops/ops.h"
#include "plan/mapping.h"
#include "run/buffers.h"

vw_status vw_plan_sampling(vw_plan *plan, const vw_image_info *input, const vw_image_info *points,
                           vw_type type, const vw_resample_options *given, vw_error *err)
{
    vw_resample_options options;
    VW_TRY(vw_describe_job(plan, input, &points->grid, type, given, &options, err));
    if (options.transform || options.index_matrix || options.frame_matrices)
        return vw_fail(err, VW_EINVAL, "points are indices, and take no transform");
    if (points->type != VW_FLOAT32 && points->type != VW_FLOAT64)
        return vw_fail(err, VW_EINVAL, "the points must be float32 or float64");
    if ((points->components ? points->components : 1) != input->grid.ndim || points->frames > 1)
        return vw_fail(err, VW_EINVAL,
                       "the points must be one frame of %d components, one for each axis",
                       input->grid.ndim);
    plan->points_type = points->type;
    return vw_plan_settle_mapping(plan, options.precision, err);
}

vw_status vw_sample(const vw_image *input, const vw_image *points, const vw_image *values,
                    const vw_resample_options *options, const vw_run_options *run, vw_error *err)
{
    VW_TRY(vw_check_image_pair(input, values, err));
    if (!points)
        return vw_fail(err, VW_EINVAL, "the points are NULL");
    VW_TRY(vw_check_same_size(&values->info.grid, &points->info.grid, "the points and the values",
                              err));
    vw_plan plan;
    VW_TRY(vw_plan_sampling(&plan, &input->info, &points->info, values->info.type, options, err));
    return vw_run_whole(&plan, &input->buffer, &points->buffer, &values->buffer, run, err);
}
