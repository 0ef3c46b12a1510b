#include "ops/chain.h"

#include "core/error.h"
#include "core/grid.h"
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

/* A displacement is kept in the unit of its own warp's field. */
static vw_status add_warp(vw_plan *plan, const vw_link *link, vw_folded *folded, vw_error *err)
{
    vw_warp *warp = vw_plan_warp(plan, plan->positions.chain.warp_count++);
    *warp = (vw_warp){.field = vw_field_share(link->field)};
    const vw_grid *own_grid = vw_field_grid(link->field);
    const vw_grid grid = vw_grid_in_unit(own_grid, plan->input.grid.unit_mm);
    const double unit = grid.spacing[0] / own_grid->spacing[0];

    *folded = vw_folded_then(folded, &link->before);
    VW_TRY(vw_describe_field_job(&warp->sampling, link->field, &plan->output.grid, err));
    VW_TRY(vw_end_chain(&warp->sampling, folded, &grid, err));
    VW_TRY(vw_plan_settle_mapping(&warp->sampling, VW_DOUBLE, err));

    *folded = vw_folded_then(folded, &link->bulk);
    for (int r = 0; r < 3; r++) {
        warp->displacement[r] =
            r < grid.ndim ? (vw_limits){-INFINITY, INFINITY} : (vw_limits){0, 0};
        for (int c = 0; c < 3; c++) {
            warp->from_previous.matrix[r][c] = folded->world_from_displacement.matrix[r][c] / unit;
            folded->world_from_displacement.matrix[r][c] = r == c ? unit : 0;
        }
    }
    folded->displaced_by = warp;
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
    for (int i = 0; i < transform->link_count; i++)
        VW_TRY(add_warp(plan, &transform->links[i], folded, err));
    *folded = vw_folded_then(folded, &transform->last);
    return vw_plan_warp_count(plan) && plan->antialias_above
               ? vw_fit_matrix(transform, &output, &folded->overall, err)
               : VW_OK;
}
