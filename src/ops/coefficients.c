/* B-spline coefficients: the prefilter, and then one tap at each voxel. */
#include "core/error.h"
#include "ops/describe.h"
#include "ops/ops.h"
#include "plan/kernels.h"
#include "plan/mapping.h"

vw_status vw_plan_coefficients(vw_plan *plan, const vw_image_info *input, vw_type type,
                               const vw_resample_options *given, vw_error *err)
{
    vw_resample_options options;
    VW_TRY(vw_describe_job(plan, input, &input->grid, type, given, &options, err));
    VW_TRY(vw_refuse_point_options(&options, err));
    if (options.transform || options.index_matrix || options.frame_matrices || options.no_prefilter)
        return vw_fail(err, VW_EINVAL, "coefficients take no transform, and need the prefilter");
    if (plan->missing.applies || plan->textured || plan->kind == VW_OP_ARGMAX || plan->has_alpha)
        return vw_fail(err, VW_EINVAL,
                       "coefficients take no missing data, alpha, argmax or texture precision");
    plan->positions.input_from_output = vw_affine_identity();
    plan->clips = false;
    for (int a = 0; a < 3; a++) {
        const int order = plan->axis[a].prefilter;
        vw_axis_set_plain(&plan->axis[a], VW_NEAREST);
        plan->axis[a].prefilter = order;
    }
    return vw_plan_settle_mapping(plan, options.precision, err);
}

vw_status vw_spline_coefficients(const vw_image *input, const vw_image *output,
                                 const vw_resample_options *options, const vw_run_options *run,
                                 vw_error *err)
{
    vw_plan plan;
    VW_TRY(vw_check_images(input, output, err));
    VW_TRY(vw_plan_coefficients(&plan, &input->info, output->info.type, options, err));
    VW_TRY(vw_check_output(&plan, output, err));
    return vw_plan_run(&plan, &input->buffer, &output->buffer, run, err);
}
