/* A chain's displacements or Jacobian on a grid. */
#include "core/error.h"
#include "ops/chain.h"
#include "ops/ops.h"
#include "run/displacement_bounds.h"

static vw_status describe_field(vw_plan *plan, vw_field_quantity quantity, const vw_grid *grid,
                                vw_type type, vw_error *err)
{
    VW_TRY(vw_check_enum(quantity, VW_JACOBIAN_MATRIX, "vw_field_quantity", err));
    VW_TRY(vw_grid_validate(grid, err));
    if (type != VW_FLOAT32 && type != VW_FLOAT64)
        return vw_fail(err, VW_EINVAL, "a transform's field is float32 or float64, not %s",
                       vw_type_name(type) ? vw_type_name(type) : "an unknown type");
    const int ndim = grid->ndim;
    /* An input of one voxel, which is never read, gives the plan its axes and its unit. */
    vw_image_info input = {vw_grid_of_size(ndim, (int64_t[]){1, 1, 1}), type,
                           .components = quantity == VW_DISPLACEMENT      ? ndim
                                         : quantity == VW_JACOBIAN_MATRIX ? ndim * ndim
                                                                          : 1};
    input.grid.unit_mm = grid->unit_mm;
    vw_resample_options options;
    VW_TRY(vw_describe_job(plan, &input, grid, type, NULL, &options, err));
    plan->kind = VW_OP_FIELD;
    plan->end.quantity = quantity;
    plan->real = type;
    return VW_OK;
}

vw_status vw_plan_field(vw_plan *plan, const vw_transform *transform, vw_field_quantity quantity,
                        const vw_grid *grid, vw_type type, vw_error *err)
{
    if (!transform)
        return vw_fail(err, VW_EINVAL, "the transform is NULL");
    VW_TRY(describe_field(plan, quantity, grid, type ? type : VW_FLOAT32, err));
    vw_folded chain;
    vw_status status = vw_fold_chain(plan, transform, &chain, err);
    if (status == VW_OK)
        status = vw_describe_chain_end(plan, &chain, err);
    if (status != VW_OK)
        vw_plan_release(plan);
    return status;
}

vw_status vw_plan_transform_field(const vw_transform *transform, vw_field_quantity quantity,
                                  const vw_grid *grid, vw_type output_type, vw_plan **plan,
                                  vw_error *err)
{
    if (!plan)
        return vw_fail(err, VW_EINVAL, "the place for the plan is NULL");
    *plan = NULL;
    vw_plan made;
    VW_TRY(vw_plan_field(&made, transform, quantity, grid, output_type, err));
    const vw_status status = vw_bound_warps(&made, 0, err);
    if (status != VW_OK) {
        vw_plan_release(&made);
        return status;
    }
    return vw_plan_keep(&made, plan, err);
}

vw_status vw_transform_field(const vw_transform *transform, vw_field_quantity quantity,
                             const vw_image *output, const vw_run_options *run, vw_error *err)
{
    if (!output)
        return vw_fail(err, VW_EINVAL, "the output image is NULL");
    vw_plan plan;
    VW_TRY(vw_plan_field(&plan, transform, quantity, &output->info.grid, output->info.type, err));
    vw_status status = vw_check_output(&plan, output, err);
    if (status == VW_OK)
        status = vw_plan_run(&plan, NULL, &output->buffer, run, err);
    vw_plan_release(&plan);
    return status;
}
