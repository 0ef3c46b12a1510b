/* Where each output voxel lies, in floating point. */
#include "math/axis.h"
#include "math/point.h"
#include "plan/fields.h"
#include "plan/kernels.h"
#include "reference/layer.h"

static vw_place place_of(const vw_plan *plan, const int64_t voxel[3], const double added[3])
{
    vw_place at = {.lost = !isfinite(added[0]) || !isfinite(added[1]) || !isfinite(added[2])};
    const double index[3] = {(double)voxel[0], (double)voxel[1], (double)voxel[2]};
    vw_affine_apply(&plan->positions.input_from_output, index, at.exact);
    at.outside = at.lost || plan->misses_input;
    for (int a = 0; a < 3 && !plan->misses_input; a++) {
        const vw_window *whole = &plan->axis[a].whole;
        const double near = vw_brought_near(whole, added[a]);
        const int64_t position =
            vw_position(&plan->positions.map, a, voxel[0], voxel[1], voxel[2]) +
            vw_fixed_point(near, plan->positions.map.bits);
        at.outside |= vw_is_outside(whole, position, position);
        at.position[a] = vw_repeat(whole, position);
        at.exact[a] += near + (double)((at.position[a] - position) >> plan->positions.map.bits);
    }
    return at;
}

static vw_place displaced_place(const vw_plan *plan, const int64_t voxel[3],
                                const double displacement[3])
{
    double added[3] = {0};
    if (vw_plan_displaced_by(plan))
        vw_affine_apply(&plan->positions.chain.index_from_displacement, displacement, added);
    return place_of(plan, voxel, added);
}

/* Finds a cell by binary search, independently of the table's bins. */
static int64_t cell_of(const double *nodes, int64_t length, double x)
{
    int64_t cell = 0;
    for (int64_t step = (int64_t)1 << 40; step > 0; step /= 2)
        cell += cell + step < length - 1 && nodes[cell + step] <= x ? step : 0;
    return cell;
}

static double displacement_to_index(const vw_block *table, int axis, int64_t length,
                                    double coordinate)
{
    const double *nodes = vw_nodes_of((const vw_grid_axis *)vw_view_data(&table->view), axis);
    const double x = fmin(fmax(coordinate, nodes[0]), nodes[length - 1]);
    if (length == 1)
        return -x;
    const int64_t cell = cell_of(nodes, length, x);
    return (double)cell + (x - nodes[cell]) / (nodes[cell + 1] - nodes[cell]) - x;
}

static vw_field_sample evaluate(const vw_warp *warp, const vw_block *block, const vw_place *at,
                                bool differentiates)
{
    if (at->outside)
        return vw_sample_outside(warp->form);
    const vw_layer held = vw_layer_of(&warp->sampling, block, 0, 0);
    vw_field field = vw_field_in_view(warp, &block->view, held.window);
    field.form.on_nodes = false;
    return vw_sample_warp(&field, &warp->matrices, at->position, warp->sampling.positions.map.bits,
                          differentiates);
}

static double component_at(const vw_warp *warp, const vw_block *block, const vw_place *at, int c)
{
    const vw_plan *sampling = &warp->sampling;
    if (at->outside)
        return sampling->fill;
    if (vw_field_is_rectilinear(warp->field))
        return displacement_to_index(block, c, sampling->input.grid.size[c], at->exact[c]);
    if (warp->form.inverted || warp->form.has_landmarks)
        return evaluate(warp, block, at, false).vector.at[c];
    const vw_layer field = vw_layer_of(sampling, block, 0, c);
    return vw_layer_interpolate(&field, sampling, at);
}

void vw_find_displacement(const vw_tile *tile, const int64_t voxel[3], double displacement[3],
                          vw_mat3 *derivative)
{
    displacement[0] = displacement[1] = displacement[2] = 0;
    for (int i = 0; i < vw_plan_warp_count(tile->plan); i++) {
        const vw_warp *warp = vw_plan_warp(tile->plan, i);
        const vw_plan *sampling = &warp->sampling;
        const vw_block *block = &tile->aux_inputs[i];
        const vw_place at = displaced_place(sampling, voxel, displacement);
        if (derivative)
            *derivative = vw_chain_rule(
                &warp->matrices, evaluate(warp, block, &at, true).derivative, warp->previous,
                vw_plan_displaced_by(sampling)
                    ? vw_mat3_of_affine(&sampling->positions.chain.index_from_displacement)
                    : vw_mat3_diagonal(0),
                *derivative);
        vw_affine_apply(&warp->from_previous, displacement, displacement);
        for (int c = 0; c < sampling->input.components; c++)
            displacement[c] += component_at(warp, block, &at, c);
    }
}

static vw_on_axis find_on_axis(const vw_plan *plan, int axis, double coordinate)
{
    const vw_grid_axis *table = plan->positions.points.axes_table.buffer.data;
    const double *nodes = vw_nodes_of(table, axis), x = coordinate * table[axis].sign;
    const int64_t length = plan->input.grid.size[axis];
    if (!isfinite(x) || x < nodes[0] || x > nodes[length - 1])
        return (vw_on_axis){!isfinite(x) ? NAN : x < nodes[0] ? -1 : (double)length, 0};
    if (length == 1)
        return (vw_on_axis){0, 0};
    return vw_in_cell(nodes, cell_of(nodes, length, x), table[axis].sign, x,
                      vw_plan_fraction_rule(plan, axis));
}

static vw_place place_point(const vw_plan *plan, const int64_t voxel[3], double point[3])
{
    vw_affine derivatives = vw_affine_identity();
    if (vw_plan_coordinates(plan) == VW_IN_WORLD) {
        memcpy(derivatives.matrix, plan->positions.points.index_from_point.matrix,
               sizeof derivatives.matrix);
        for (int a = 0; a < 3; a++)
            point[a] -= plan->positions.points.index_from_point.offset[a];
        vw_affine_apply(&derivatives, point, point);
    }
    for (int a = 0; vw_plan_coordinates(plan) == VW_ON_AXES && a < plan->input.grid.ndim; a++) {
        const vw_on_axis found = find_on_axis(plan, a, point[a]);
        point[a] = found.index;
        derivatives.matrix[a][a] = found.scale;
    }
    vw_place at = place_of(plan, voxel, point);
    memcpy(at.per_coordinate, derivatives.matrix, sizeof derivatives.matrix);
    return at;
}

vw_place vw_find_place(const vw_tile *tile, const int64_t voxel[3])
{
    const vw_plan *plan = tile->plan;
    double vector[3] = {0};
    if (!vw_plan_has_points(plan)) {
        vw_find_displacement(tile, voxel, vector, NULL);
        return displaced_place(plan, voxel, vector);
    }
    for (int a = 0; a < plan->input.grid.ndim; a++) {
        const vw_layer coordinates = vw_layer_of(plan, &tile->points, 0, a);
        vector[a] = vw_decode(vw_layer_bits(&coordinates, voxel), coordinates.type);
    }
    return place_point(plan, voxel, vector);
}
