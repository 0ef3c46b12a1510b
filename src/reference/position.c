/* Where each output voxel lies, in floating point. */
#include "math/point.h"
#include "reference/layer.h"

static vw_place place_of(const vw_plan *plan, const int64_t voxel[3], const double added[3])
{
    vw_place at = {.lost = !isfinite(added[0]) || !isfinite(added[1]) || !isfinite(added[2])};
    const double index[3] = {(double)voxel[0], (double)voxel[1], (double)voxel[2]};
    vw_affine_apply(&plan->input_from_output, index, at.exact);
    at.outside = at.lost || plan->misses_input;
    for (int a = 0; a < 3 && !plan->misses_input; a++) {
        const vw_window *whole = &plan->axis[a].whole;
        const double near = vw_brought_near(whole, added[a]);
        const int64_t position = vw_position(&plan->map, a, voxel[0], voxel[1], voxel[2]) +
                                 vw_fixed_point(near, plan->map.bits);
        at.outside |= vw_is_outside(whole, position, position);
        at.position[a] = vw_repeat(whole, position);
        at.exact[a] += near + (double)((at.position[a] - position) >> plan->map.bits);
    }
    return at;
}

static vw_place shifted_place(const vw_plan *plan, const int64_t voxel[3], const double shift[3])
{
    double added[3];
    vw_affine_apply(&plan->index_from_shift, shift, added);
    return place_of(plan, voxel, added);
}

static void find_shift(const vw_tile *tile, const int64_t voxel[3], double shift[3])
{
    for (int i = 0; i < tile->plan->warp_count; i++) {
        const vw_warp *warp = &tile->plan->warps[i];
        const vw_place at = shifted_place(&warp->sampling, voxel, shift);
        vw_affine_apply(&warp->carried, shift, shift);
        for (int c = 0; !at.outside && c < warp->sampling.input.components; c++) {
            const vw_layer field = vw_layer_of(&warp->sampling, &tile->fields[i], 0, c);
            shift[c] += vw_layer_interpolate(&field, &warp->sampling, &at);
        }
    }
}

vw_place vw_find_place(const vw_tile *tile, const int64_t voxel[3])
{
    const vw_plan *plan = tile->plan;
    double vector[3] = {0};
    if (!plan->points_type) {
        find_shift(tile, voxel, vector);
        return shifted_place(plan, voxel, vector);
    }
    for (int a = 0; a < plan->input.grid.ndim; a++) {
        const vw_layer coordinates = vw_layer_of(plan, &tile->points, 0, a);
        vector[a] = vw_decode(vw_layer_bits(&coordinates, voxel), coordinates.type);
    }
    return place_of(plan, voxel, vector);
}
