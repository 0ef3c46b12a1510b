#include "ops/chain.h"

#include "core/error.h"
#include "core/grid.h"
#include "math/field.h"
#include "ops/ops.h"

#include <stdlib.h>

vw_folded vw_folded_then(const vw_folded *folded, const vw_affine *member)
{
    vw_folded longer = *folded;
    longer.world_from_output = vw_affine_compose(member, &folded->world_from_output);
    longer.world_from_displacement = vw_affine_compose(member, &folded->world_from_displacement);
    longer.overall = vw_affine_compose(member, &folded->overall);
    for (int a = 0; a < 3; a++)
        longer.world_from_displacement.offset[a] = 0;
    return longer;
}

vw_status vw_end_chain(vw_plan *plan, const vw_folded *folded, const vw_grid *grid, vw_error *err)
{
    vw_affine world_from_index = vw_grid_world_from_index(grid), index_from_world;
    vw_folded ended = *folded;
    /* Subtracting the origins first keeps a grid far from the world's origin exact on itself. */
    for (int a = 0; a < 3; a++) {
        ended.world_from_output.offset[a] -= world_from_index.offset[a];
        world_from_index.offset[a] = 0;
    }
    if (!vw_affine_invert(&world_from_index, &index_from_world))
        return vw_fail(err, VW_EINVAL, "the input's grid is singular");
    ended = vw_folded_then(&ended, &index_from_world);
    plan->positions.input_from_output = ended.world_from_output;
    if (ended.displaced_by) {
        plan->positions.kind = VW_BY_CHAIN;
        plan->positions.chain.displaced_by = ended.displaced_by;
        plan->positions.chain.index_from_displacement = ended.world_from_displacement;
    }
    for (int a = 0; a < 3; a++) {
        /* A registration's field changes the scale a little, which must not turn antialiasing on.
         */
        const double linear = vw_span_along(&ended.world_from_output, a);
        const double overall = vw_span_along(&ended.overall, a);
        plan->span[a] = fmax(plan->span[a], fabs(overall - linear) > linear / 4 ? overall : linear);
    }
    return VW_OK;
}

/* From the derivative of a map by the output's index to that by its world point. */
static vw_status differentiate(const vw_plan *plan, const vw_affine *from_output,
                               float derivative[3][3], vw_error *err)
{
    const vw_grid output = vw_grid_in_unit(&plan->output.grid, plan->input.grid.unit_mm);
    vw_affine output_from_world = vw_grid_world_from_index(&output);
    if (!vw_affine_invert(&output_from_world, &output_from_world))
        return vw_fail(err, VW_EINVAL, "the output's grid is singular");
    const vw_affine from_world = vw_affine_compose(from_output, &output_from_world);
    vw_affine_to_floats(&from_world, derivative);
    return VW_OK;
}

vw_status vw_describe_chain_end(vw_plan *plan, const vw_folded *folded, vw_error *err)
{
    const vw_grid output = vw_grid_in_unit(&plan->output.grid, plan->input.grid.unit_mm);
    const vw_affine start = vw_grid_world_from_index(&output);
    plan->end.displacement = vw_affine_plus(&folded->world_from_output, -1, &start);
    plan->end.world_from_displacement = folded->world_from_displacement;
    for (int i = 0; vw_plan_differentiates_chain(plan) && i < vw_plan_warp_count(plan); i++)
        if (vw_field_is_rectilinear(vw_plan_warp(plan, i)->field))
            return vw_fail(err, VW_EINVAL,
                           "unevenly spaced voxels have no Jacobian, so their vectors and tensors "
                           "cannot be turned; make the spacing even first");
    return differentiate(plan, &folded->world_from_output, plan->end.matrices.jacobian, err);
}

/* Whether every voxel of the output lies on a node of a linear field that is the first warp. */
static bool lies_on_nodes(const vw_warp *warp)
{
    const vw_plan *sampling = &warp->sampling;
    const vw_affine *map = &sampling->positions.input_from_output;
    bool lies = !warp->previous && !warp->form.inverted && !warp->form.has_landmarks &&
                !warp->form.spline_order && warp->form.outside != VW_FIELD_NEAREST;
    for (int a = 0; a < 3; a++) {
        double off = fabs(remainder(map->offset[a], 1));
        for (int c = 0; c < 3; c++)
            off +=
                fabs(remainder(map->matrix[a][c], 1)) * (double)(sampling->output.grid.size[c] - 1);
        lies &= off <= VW_KINK_WIDTH / 2;
    }
    return lies;
}

/* The search for an inverse gets some room beyond where a solution can lie. */
static vw_status describe_inverse(vw_warp *warp, const vw_link *link, const vw_grid *grid,
                                  const vw_affine *world_from_vector, vw_error *err)
{
    enum { MOST_REACH = 1 << 17 };
    const vw_affine identity = vw_affine_identity(),
                    shift = vw_affine_plus(&link->guess, -1, &identity);
    vw_affine_to_floats(&shift, warp->matrices.guess);
    vw_affine index_from_vector = vw_grid_world_from_index(grid);
    if (!vw_affine_invert(&index_from_vector, &index_from_vector))
        return vw_fail(err, VW_EINVAL, "the field's grid is singular");
    index_from_vector = vw_affine_compose(&index_from_vector, world_from_vector);
    vw_affine_to_floats(&index_from_vector, warp->matrices.index_from_vector);
    for (int a = 0; a < 3; a++) {
        double reach = 0;
        for (int c = 0; c < 3; c++)
            reach += fabs(index_from_vector.matrix[a][c]) * link->largest[c];
        warp->matrices.reach[a] = (float)fmin(1.25 * reach + 1, MOST_REACH);
        warp->matrices.guess_offset[a] = (float)link->guess.offset[a];
        warp->sampling.axis[a].search = warp->matrices.reach[a];
    }
    return VW_OK;
}

static vw_field_form form_of(const vw_link *link, bool has_earlier)
{
    const vw_shared_field *field = link->field;
    return (vw_field_form){
        .axes = vw_field_grid(field)->ndim,
        .spline_order = field->interp >= VW_BSPLINE1 ? (int)(field->interp - VW_BSPLINE0) : 0,
        .stacked = field->stacked,
        .outside = (int)field->outside,
        .has_landmarks = field->content == VW_HOLDS_LANDMARKS,
        .spline_kernel = (int)field->landmarks.kernel,
        .inverted = link->inverted,
        .has_earlier = has_earlier};
}

/* A displacement is kept in the terms of its own warp's vectors. `start` is the chain without any
 * of its members. */
static vw_status add_warp(vw_plan *plan, const vw_link *link, const vw_folded *start,
                          vw_folded *folded, vw_error *err)
{
    vw_warp *warp = vw_plan_warp(plan, plan->positions.chain.warp_count++);
    *warp = (vw_warp){.field = vw_field_share(link->field),
                      .previous = folded->displaced_by,
                      .form = form_of(link, folded->displaced_by)};
    const vw_grid *own_grid = vw_field_grid(link->field);
    const vw_grid grid = vw_grid_in_unit(own_grid, plan->input.grid.unit_mm);
    const vw_affine world_from_vector =
        vw_affine_linear_part(&link->vectors, grid.spacing[0] / own_grid->spacing[0]);
    vw_affine vector_from_world;
    if (!vw_affine_invert(&world_from_vector, &vector_from_world))
        return vw_fail(err, VW_EINVAL, "the transform is too close to singular");

    const vw_folded at_field = vw_folded_then(link->added ? start : folded, &link->before);
    VW_TRY(vw_describe_field_job(&warp->sampling, link, &plan->output.grid, err));
    VW_TRY(vw_end_chain(&warp->sampling, &at_field, &grid, err));
    if (link->inverted)
        VW_TRY(describe_inverse(warp, link, &grid, &world_from_vector, err));
    /* Settling drops the steps along an axis of one voxel, which still has a derivative. */
    VW_TRY(differentiate(plan, &warp->sampling.positions.input_from_output,
                         warp->matrices.index_from_world, err));
    VW_TRY(vw_plan_settle_mapping(&warp->sampling, VW_DOUBLE, err));

    const vw_folded moved = vw_folded_then(&at_field, &link->bulk);
    *folded = link->added ? vw_folded_then(folded, &link->carried) : moved;
    if (link->added) {
        folded->world_from_output =
            vw_affine_plus(&folded->world_from_output, 1, &moved.world_from_output);
        folded->overall = vw_affine_plus(&folded->overall, 1, &moved.overall);
    }
    warp->from_previous = vw_affine_compose(&vector_from_world, &folded->world_from_displacement);
    folded->world_from_displacement = world_from_vector;
    folded->displaced_by = warp;
    for (int c = 0; c < 3; c++)
        warp->displacement[c] =
            c < grid.ndim ? (vw_limits){-INFINITY, INFINITY} : (vw_limits){0, 0};

    warp->form.on_nodes = lies_on_nodes(warp);
    vw_affine_to_floats(&warp->from_previous, warp->matrices.from_previous);
    return VW_OK;
}

vw_status vw_fold_chain(vw_plan *plan, const vw_transform *transform, vw_folded *folded,
                        vw_error *err)
{
    const vw_grid output = vw_grid_in_unit(&plan->output.grid, plan->input.grid.unit_mm);
    *folded = (vw_folded){.world_from_output = vw_grid_world_from_index(&output)};
    folded->overall = folded->world_from_output;
    if (!transform)
        return VW_OK;
    VW_TRY(vw_transform_check_ndim(transform, output.ndim, err));
    if (transform->link_count) {
        plan->positions.kind = VW_BY_CHAIN;
        plan->positions.chain.warps = malloc((size_t)transform->link_count * sizeof(vw_warp));
        if (!plan->positions.chain.warps)
            return vw_fail(err, VW_ENOMEM, "there is no memory for a plan");
    }
    const vw_folded start = *folded;
    for (int i = 0; i < transform->link_count; i++)
        VW_TRY(add_warp(plan, &transform->links[i], &start, folded, err));
    *folded = vw_folded_then(folded, &transform->last);
    return VW_OK;
}
