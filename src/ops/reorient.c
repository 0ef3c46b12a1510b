/* Vectors and tensors that turn with the image. */
#include "core/error.h"
#include "core/grid.h"
#include "ops/chain.h"
#include "ops/ops.h"
#include "plan/fields.h"

#include <inttypes.h>

static vw_status check_job(const vw_plan *plan, vw_error *err)
{
    if (plan->output.type != VW_FLOAT32 && plan->output.type != VW_FLOAT64)
        return vw_fail(err, VW_EINVAL,
                       "vectors and tensors that turn need the type float32 or float64, not %s",
                       vw_type_name(plan->output.type));
    if (plan->kind == VW_OP_ARGMAX || plan->is_color)
        return vw_fail(err, VW_EINVAL, "scores and colours cannot be turned");
    const double missing = vw_decode(plan->missing.result, plan->output.type);
    if ((plan->fill != 0 && !isnan(plan->fill)) ||
        (plan->missing.applies && missing != 0 && !isnan(missing)))
        return vw_fail(err, VW_EINVAL,
                       "vectors and tensors that turn take only 0 or NaN as the fill value, and as "
                       "the output's no-data value");
    return VW_OK;
}

/* An entry may share its component only with its mirror image. */
static vw_status list_components(vw_plan *plan, const vw_reorientation *given, vw_error *err)
{
    const int ndim = plan->input.grid.ndim, count = given->rank == 1 ? ndim : ndim * ndim;
    int *own = plan->end.form.component;
    for (int i = 0; i < 9; i++)
        own[i] = -1;
    for (int i = 0; i < count; i++) {
        const int component = given->component[i];
        if (component < 0 || component >= plan->input.components)
            return vw_fail(
                err, VW_EINVAL,
                "a %dD %s cannot have an entry in component %d of an image with %" PRId64, ndim,
                given->rank == 1 ? "vector" : "tensor", component, plan->input.components);
        for (int j = 0; j < i; j++)
            if (given->component[j] == component && j != i % ndim * ndim + i / ndim)
                return vw_fail(err, VW_EINVAL, "entries %d and %d cannot share component %d", j, i,
                               component);
        own[i / ndim * 3 + i % ndim] = component;
    }
    return VW_OK;
}

static vw_affine matrix_of(int ndim, const double *rows)
{
    vw_affine matrix = vw_affine_identity();
    for (int i = 0; rows && i < ndim * ndim; i++)
        matrix.matrix[i / ndim][i % ndim] = rows[i];
    return matrix;
}

/* Under a linear chain every voxel turns alike, unless its own eigenvectors decide. */
static void fold_uniform_turn(vw_chain_end *end)
{
    vw_reorient_matrices *matrices = &end->matrices;
    const vw_mat3 turn =
        vw_turn_of_voxel(matrices, end->form.rank, end->form.rule,
                         vw_mat3_of_floats(matrices->jacobian), vw_mat3_diagonal(1));
    end->form.is_uniform = true;
    /* Exact zeros let a mere change of axes move the entries as they are. */
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            matrices->output_from_world[r][c] =
                fabs(turn.at[r][c]) < 0x1p-24 ? 0 : (float)turn.at[r][c];
}

vw_status vw_describe_reorientation(vw_plan *plan, const vw_folded *folded,
                                    const vw_reorientation *given, vw_error *err)
{
    vw_reorientation wanted;
    VW_TRY(vw_options_read(&wanted, sizeof wanted, given, "vw_reorientation", err));
    VW_TRY(vw_check_enum(wanted.rule, VW_BY_PRINCIPAL_DIRECTION, "vw_reorient_rule", err));
    if (wanted.rank != 1 && wanted.rank != 2)
        return vw_fail(err, VW_EINVAL, "what turns has the rank 1 or 2, not %d", wanted.rank);
    VW_TRY(check_job(plan, err));
    vw_chain_end *end = &plan->end;
    end->form = (vw_reorient_form){.rank = wanted.rank, .rule = (int)wanted.rule};
    VW_TRY(list_components(plan, &wanted, err));

    const int ndim = plan->input.grid.ndim;
    const vw_affine world_from_input = matrix_of(ndim, wanted.input_axes),
                    world_from_output = matrix_of(ndim, wanted.output_axes);
    vw_affine output_from_world, unused;
    if (!vw_affine_invert(&world_from_input, &unused) ||
        !vw_affine_invert(&world_from_output, &output_from_world))
        return vw_fail(err, VW_EINVAL,
                       "the axes along which the vectors or tensors are measured are singular or "
                       "not finite");
    vw_affine_to_floats(&world_from_input, end->matrices.world_from_input);
    vw_affine_to_floats(&output_from_world, end->matrices.output_from_world);
    VW_TRY(vw_describe_chain_end(plan, folded, err));
    if (!vw_plan_warp_count(plan) && (wanted.rank == 1 || wanted.rule == VW_BY_ROTATION))
        fold_uniform_turn(end);
    return VW_OK;
}

vw_status vw_transform_rotation(const vw_transform *transform, const vw_grid *grid,
                                double *rotation, vw_error *err)
{
    VW_TRY(vw_grid_validate(grid, err));
    if (!rotation)
        return vw_fail(err, VW_EINVAL, "the place for the rotation is NULL");
    VW_TRY(vw_transform_check_ndim(transform, grid->ndim, err));
    vw_affine linear = transform ? transform->last : vw_affine_identity();
    if (transform && transform->link_count) {
        const vw_grid whole = vw_grid_completed(grid);
        vw_affine index_from_world = linear = vw_grid_world_from_index(&whole);
        if (!vw_affine_invert(&index_from_world, &index_from_world))
            return vw_fail(err, VW_EINVAL, "the grid is singular");
        for (int i = 0; i < transform->link_count; i++) {
            const vw_link *link = &transform->links[i];
            if (link->added)
                continue;
            linear = vw_affine_compose(&link->before, &linear);
            linear = vw_affine_compose(&link->bulk, &linear);
        }
        linear = vw_affine_compose(&transform->last, &linear);
        VW_TRY(vw_fit_matrix(transform, &whole, &linear, err));
        linear = vw_affine_compose(&linear, &index_from_world);
    }
    const vw_mat3 turn = vw_mat3_transposed(vw_nearest_rotation(vw_mat3_of_affine(&linear)));
    if (!isfinite(vw_mat3_square_norm(turn)))
        return vw_fail(err, VW_EINVAL, "the transform is too close to singular to turn anything");
    for (int i = 0; i < grid->ndim * grid->ndim; i++)
        rotation[i] = turn.at[i / grid->ndim][i % grid->ndim];
    return VW_OK;
}
