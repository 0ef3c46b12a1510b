/* Which jobs a GPU runs without double precision. */
#include "plan/plan.h"

/* Sums in pairs of floats are good to about 42 bits, and a position needs 22 after the point. */
enum { MAX_INDEX_IN_PAIRS = 1 << 20 };

static bool indices_fit_pairs(const vw_plan *plan)
{
    bool fit = true;
    for (int a = 0; a < 3; a++)
        fit &= plan->axis[a].whole.far <= MAX_INDEX_IN_PAIRS;
    return fit;
}

static bool warps_fit_pairs(const vw_plan *plan)
{
    bool fit = indices_fit_pairs(plan);
    for (int64_t f = 0; plan->frames && f < plan->input.frames; f++)
        fit &= indices_fit_pairs(&plan->frames[f]);
    for (int i = 0; i < vw_plan_warp_count(plan); i++) {
        const vw_warp *warp = vw_plan_warp(plan, i);
        const vw_type type = warp->field->image.info.type;
        fit &= indices_fit_pairs(&warp->sampling) && warp->field->content == VW_HOLDS_VECTORS &&
               !(vw_is_integer(type) && vw_type_size(type) > 2);
    }
    return fit;
}

static bool world_fits_pairs(const vw_plan *plan)
{
    const vw_affine *map = &plan->positions.points.index_from_point;
    bool fits = indices_fit_pairs(plan);
    for (int a = 0; a < 3; a++)
        for (int c = 0; c < 3; c++)
            fits &= fabs(map->matrix[a][c] * map->offset[c]) <= MAX_INDEX_IN_PAIRS;
    return fits;
}

bool vw_plan_positions_need_double(const vw_plan *plan)
{
    if (!vw_plan_has_points(plan))
        return vw_plan_scatters(plan) && !warps_fit_pairs(plan);
    return vw_plan_coordinates(plan) == VW_ON_AXES ||
           (vw_plan_coordinates(plan) == VW_IN_WORLD && !world_fits_pairs(plan));
}

bool vw_plan_needs_double(const vw_plan *plan)
{
    const bool copies_bits = vw_plan_keeps_values(plan) && !vw_plan_packs(plan) &&
                             !vw_plan_reorients(plan) && plan->input.type == plan->output.type;
    return plan->real == VW_FLOAT64 || vw_plan_positions_need_double(plan) ||
           (vw_plan_has_points(plan) && plan->positions.points.type == VW_FLOAT64) ||
           plan->missing.mask.info.type == VW_FLOAT64 ||
           (!copies_bits && (plan->input.type == VW_FLOAT64 || plan->output.type == VW_FLOAT64));
}

bool vw_plan_uses_pairs(const vw_plan *plan)
{
    return (vw_plan_warp_count(plan) || vw_plan_coordinates(plan) == VW_IN_WORLD) &&
           !vw_plan_needs_double(plan);
}
