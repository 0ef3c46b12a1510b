/* Resampling onto a grid: folds the job's geometry into one map between indices. */
#include "core/error.h"
#include "core/grid.h"
#include "core/transform.h"
#include "ops/describe.h"
#include "ops/ops.h"
#include "plan/mapping.h"

#include <stdlib.h>

static vw_status fold_geometry(vw_plan *plan, const vw_transform *transform, vw_error *err)
{
    const vw_grid output = vw_grid_in_unit(&plan->output.grid, plan->input.grid.unit_mm);
    const vw_affine world_from_output = vw_grid_world_from_index(&output);
    vw_affine world_from_input = vw_grid_world_from_index(&plan->input.grid);
    vw_affine moved, input_from_world;
    VW_TRY(vw_transform_check_ndim(transform, output.ndim, err));
    if (transform && transform->link_count)
        return vw_fail(err, VW_EINVAL, "fields are not applied yet");
    moved = transform ? transform->last : vw_affine_identity();
    moved = vw_affine_compose(&moved, &world_from_output);
    /* Subtracting the origins first keeps a grid far from the world's origin exact on itself. */
    for (int a = 0; a < 3; a++) {
        moved.offset[a] -= world_from_input.offset[a];
        world_from_input.offset[a] = 0;
    }
    if (!vw_affine_invert(&world_from_input, &input_from_world))
        return vw_fail(err, VW_EINVAL, "the input's grid is singular");
    plan->input_from_output = vw_affine_compose(&input_from_world, &moved);
    return VW_OK;
}

static void take_index_matrix(vw_plan *plan, const double *rows)
{
    const int ndim = plan->input.grid.ndim;
    plan->input_from_output = vw_affine_identity();
    for (int a = 0; a < ndim; a++, rows += ndim + 1) {
        for (int c = 0; c < ndim; c++)
            plan->input_from_output.matrix[a][c] = rows[c];
        plan->input_from_output.offset[a] = rows[ndim];
    }
}

vw_status vw_plan_resampling(vw_plan *plan, const vw_image_info *input, const vw_grid *grid,
                             vw_type type, const vw_resample_options *given, vw_error *err)
{
    vw_resample_options options;
    VW_TRY(vw_describe_job(plan, input, grid, type, given, &options, err));
    if (grid->ndim != input->grid.ndim)
        return vw_fail(err, VW_EINVAL, "the input has %d axes but the output grid has %d",
                       input->grid.ndim, grid->ndim);
    if (options.index_matrix && options.transform)
        return vw_fail(err, VW_EINVAL, "give an index matrix or a transform, not both");
    if (options.index_matrix)
        take_index_matrix(plan, options.index_matrix);
    else
        VW_TRY(fold_geometry(plan, options.transform, err));
    const vw_affine *map = &plan->input_from_output;
    for (int a = 0; a < 3; a++)
        if (!isfinite(map->offset[a] + map->matrix[a][0] + map->matrix[a][1] + map->matrix[a][2]))
            return vw_fail(err, VW_EINVAL,
                           "the matrix and offset from output to input are not finite");
    return vw_plan_settle_mapping(plan, options.precision, err);
}

vw_status vw_plan_resample(const vw_image_info *input, const vw_grid *output_grid,
                           vw_type output_type, const vw_resample_options *options, vw_plan **plan,
                           vw_error *err)
{
    if (!plan)
        return vw_fail(err, VW_EINVAL, "the place for the plan is NULL");
    *plan = NULL;
    vw_plan made;
    VW_TRY(vw_plan_resampling(&made, input, output_grid, output_type, options, err));
    *plan = malloc(sizeof made);
    if (!*plan)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a plan");
    **plan = made;
    return VW_OK;
}

vw_status vw_resample(const vw_image *input, const vw_image *output,
                      const vw_resample_options *options, const vw_run_options *run, vw_error *err)
{
    vw_plan plan;
    VW_TRY(vw_check_image_pair(input, output, err));
    VW_TRY(vw_plan_resampling(&plan, &input->info, &output->info.grid, output->info.type, options,
                              err));
    return vw_plan_run(&plan, &input->buffer, &output->buffer, run, err);
}
