/* Samplers. Each call makes a plan of its own, which finds the input already prepared. */
#include "core/error.h"
#include "ops/describe.h"
#include "ops/ops.h"
#include "run/buffers.h"
#include "run/sampler_state.h"

#include <stdlib.h>

struct vw_sampler {
    vw_image_info input;
    vw_resample_options
        options;               /* whose pointers lead to the copies below, or are never followed */
    vw_image mask, axes_table; /* for their shapes alone */
    vw_transform transform;
    vw_sampler_state state;
};

static vw_status plan_call(const vw_sampler *sampler, const vw_image_info *points, vw_type type,
                           bool gradient, vw_plan *plan, vw_error *err)
{
    vw_resample_options options = sampler->options;
    options.gradient = gradient;
    return vw_plan_sampling(plan, &sampler->input, points, type, &options, err);
}

static vw_status prepare(vw_sampler *sampler, const vw_image *input, const vw_run_options *run,
                         vw_error *err)
{
    vw_resample_options *options = &sampler->options;
    /* As many points as voxels is the guess on which "auto" chooses. */
    const vw_image_info points = {input->info.grid, VW_FLOAT32,
                                  .components = input->info.grid.ndim};
    const vw_type type = input->info.type == VW_FLOAT64 ? VW_FLOAT64 : VW_FLOAT32;
    options->precision =
        options->precision ? options->precision : vw_usual_precision(input->info.type);
    vw_plan plan;
    VW_TRY(plan_call(sampler, &points, type, false, &plan, err));
    VW_TRY(vw_plan_add_axes(&plan, options, err));
    const vw_status status =
        vw_run_prepare_sampler(&plan, &input->buffer, run, &sampler->state, err);
    sampler->axes_table.info = plan.positions.points.axes_table.info;
    vw_plan_release(&plan);
    return status;
}

static void forget_caller(vw_sampler *sampler)
{
    vw_resample_options *options = &sampler->options;
    if (options->mask) {
        sampler->mask = *options->mask;
        options->mask = &sampler->mask;
    }
    if (options->transform) { /* it is linear, and so has no fields to share */
        sampler->transform = *options->transform;
        options->transform = &sampler->transform;
    }
    options->input_range = NULL;
}

vw_status vw_sampler_create(const vw_image *input, const vw_resample_options *options,
                            const vw_run_options *run, vw_sampler **sampler, vw_error *err)
{
    if (!input || !sampler)
        return vw_fail(err, VW_EINVAL, "the input or the place for the sampler is NULL");
    *sampler = NULL;
    vw_sampler *made = calloc(1, sizeof *made);
    if (!made)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a sampler");
    made->input = input->info;
    vw_status status =
        vw_options_read(&made->options, sizeof made->options, options, "vw_resample_options", err);
    made->options.struct_size = sizeof made->options;
    if (status == VW_OK)
        status = prepare(made, input, run, err);
    if (status != VW_OK) {
        vw_sampler_free(made);
        return status;
    }
    forget_caller(made);
    *sampler = made;
    return VW_OK;
}

void vw_sampler_free(vw_sampler *sampler)
{
    if (sampler)
        vw_sampler_state_release(&sampler->state);
    free(sampler);
}

vw_status vw_sampler_sample(const vw_sampler *sampler, const vw_image *points,
                            const vw_image *values, bool gradient, const vw_run_options *run,
                            vw_error *err)
{
    if (!sampler || !points || !values)
        return vw_fail(err, VW_EINVAL, "the sampler, the points or the values are NULL");
    vw_plan plan;
    VW_TRY(plan_call(sampler, &points->info, values->info.type, gradient, &plan, err));
    VW_TRY(vw_check_output(&plan, values, err));
    plan.positions.points.axes_table = sampler->axes_table;
    plan.missing.mask.buffer.data = NULL;
    plan.input_range = sampler->state.range;
    return vw_run_sampler(&plan, &sampler->state, &points->buffer, &values->buffer, run, err);
}
