/* Sampling at points. */
#include "core/error.h"
#include "core/grid.h"
#include "math/convert.h"
#include "ops/describe.h"
#include "ops/ops.h"
#include "ops/rectilinear.h"
#include "plan/mapping.h"
#include "run/buffers.h"

#include <inttypes.h>

/* Index = matrix * (point - offset), which keeps points far from the world's origin exact. */
static vw_status describe_world(vw_plan *plan, const vw_transform *transform, vw_error *err)
{
    VW_TRY(vw_transform_check_ndim(transform, plan->input.grid.ndim, err));
    if (transform && transform->link_count)
        return vw_fail(err, VW_EINVAL,
                       "points go through a linear transform alone; map them through a warp first");
    vw_affine point_from_index = vw_grid_world_from_index(&plan->input.grid),
              undo = vw_affine_identity();
    const bool inverts = !transform || vw_affine_invert(&transform->last, &undo);
    point_from_index = vw_affine_compose(&undo, &point_from_index);
    if (!inverts || !vw_affine_invert(&point_from_index, &plan->positions.points.index_from_point))
        return vw_fail(err, VW_EINVAL, "the transform is too close to singular");
    for (int a = 0; a < 3; a++)
        plan->positions.points.index_from_point.offset[a] = point_from_index.offset[a];
    plan->positions.points.coordinates = VW_IN_WORLD;
    return VW_OK;
}

static vw_status describe_rectilinear(vw_plan *plan, vw_error *err)
{
    for (int a = 0; a < plan->input.grid.ndim; a++) {
        vw_axis *axis = &plan->axis[a];
        if (axis->kernel.shape != VW_NEAREST && axis->kernel.shape != VW_BSPLINE1)
            return vw_fail(err, VW_EINVAL,
                           "a rectilinear grid takes the interpolators nearest, linear and label "
                           "alone");
        if (!axis->follows_itk && (axis->whole.boundary != VW_CLAMP || axis->domain))
            return vw_fail(err, VW_EINVAL,
                           "a rectilinear grid takes the boundary fill or clamp alone");
        axis->whole.boundary = VW_CLAMP;
        axis->domain = axis->follows_itk ? VW_DOMAIN_CENTERS : 0;
    }
    plan->positions.points.coordinates = VW_ON_AXES;
    return VW_OK;
}

static vw_status describe_coordinates(vw_plan *plan, const vw_resample_options *options,
                                      vw_error *err)
{
    if (plan->kind == VW_OP_ARGMAX || options->antialias)
        return vw_fail(err, VW_EINVAL, "%s is for resampling onto a grid",
                       plan->kind == VW_OP_ARGMAX ? "argmax" : "antialias");
    const bool has_axes = options->axes[0] || options->axes[1] || options->axes[2];
    if (options->index_matrix || options->frame_matrices)
        return vw_fail(err, VW_EINVAL, "points take no index matrix and no frame transforms");
    if (options->transform && !options->world)
        return vw_fail(err, VW_EINVAL, "only world points take a transform");
    if (options->world && has_axes)
        return vw_fail(err, VW_EINVAL, "points are in world space or on axes, not both");
    return has_axes         ? describe_rectilinear(plan, err)
           : options->world ? describe_world(plan, options->transform, err)
                            : VW_OK;
}

static vw_status describe_gradient(vw_plan *plan, vw_error *err)
{
    if (plan->kind == VW_OP_VOTE || plan->textured || plan->has_alpha)
        return vw_fail(err, VW_EINVAL, "%s no gradient",
                       plan->kind == VW_OP_VOTE ? "labels have"
                       : plan->textured         ? "textures give"
                                                : "colours that are weighted by alpha have");
    if (vw_is_integer(plan->output.type))
        return vw_fail(err, VW_EINVAL, "a gradient needs a float type, not %s",
                       vw_type_name(plan->output.type));
    plan->kind = VW_OP_DERIVATIVES;
    plan->output.components *= 1 + plan->input.grid.ndim;
    for (int a = 0; a < 3; a++) /* a tap that is about to gain weight has a derivative already */
        plan->axis[a].kernel.closed = !plan->axis[a].interpolator->smooths;
    return VW_OK;
}

vw_status vw_plan_sampling(vw_plan *plan, const vw_image_info *input, const vw_image_info *points,
                           vw_type type, const vw_resample_options *given, vw_error *err)
{
    vw_resample_options options;
    VW_TRY(vw_describe_job(plan, input, &points->grid, type, given, &options, err));
    if (points->type != VW_FLOAT32 && points->type != VW_FLOAT64)
        return vw_fail(err, VW_EINVAL, "the points must be float32 or float64");
    if ((points->components ? points->components : 1) != input->grid.ndim || points->frames > 1)
        return vw_fail(err, VW_EINVAL,
                       "the points must be one frame of %d components, one for each axis",
                       input->grid.ndim);
    plan->positions = (vw_positions){VW_AT_POINTS, .points.type = points->type};
    if (!vw_is_integer(plan->output.type))
        vw_missing_end_as_nan(&plan->missing, plan->output.type);
    VW_TRY(describe_coordinates(plan, &options, err));
    if (options.gradient)
        VW_TRY(describe_gradient(plan, err));
    return vw_plan_settle_mapping(plan, options.precision, err);
}

vw_status vw_plan_add_axes(vw_plan *plan, const vw_resample_options *given, vw_error *err)
{
    return vw_plan_coordinates(plan) == VW_ON_AXES
               ? vw_tabulate_axes(&plan->input.grid, given->axes,
                                  &plan->positions.points.axes_table, err)
               : VW_OK;
}

vw_status vw_sample(const vw_image *input, const vw_image *points, const vw_image *values,
                    const vw_resample_options *options, const vw_run_options *run, vw_error *err)
{
    if (!input || !points || !values)
        return vw_fail(err, VW_EINVAL, "the input, the points or the values are NULL");
    vw_plan plan;
    VW_TRY(vw_plan_sampling(&plan, &input->info, &points->info, values->info.type, options, err));
    VW_TRY(vw_check_output(&plan, values, err));
    VW_TRY(vw_plan_add_axes(&plan, options, err));
    const vw_status status =
        vw_run_whole(&plan, &input->buffer, &points->buffer, &values->buffer, run, err);
    vw_plan_release(&plan);
    return status;
}
