/* A chain's displacements and Jacobian, and the values that turn with it, a voxel at a time. */
#include "plan/fields.h"
#include "core/error.h"
#include "reference/layer.h"

static char *value_at(const vw_block *output, const int64_t voxel[3], int component)
{
    char *value = vw_view_data(&output->view) + component * output->view.stride[VW_COMPONENT];
    for (int a = 0; a < 3; a++)
        value += (voxel[a] - output->box.start[a]) * output->view.stride[a];
    return value;
}

static void put(const vw_block *output, const int64_t voxel[3], int component, double value)
{
    const uint64_t bits = vw_encode(value, output->view.type, VW_ROUND_NEAREST, 0);
    memcpy(value_at(output, voxel, component), &bits, vw_type_size(output->view.type));
}

static void reorient(const vw_tile *tile, const int64_t voxel[3], vw_mat3 jacobian)
{
    const vw_chain_end *end = &tile->plan->end;
    const int *component = end->form.component;
    vw_mat3 entries = vw_mat3_diagonal(0);
    for (int i = 0; i < 9; i++)
        if (component[i] >= 0)
            entries.at[i / 3][i % 3] = vw_value_in_memory(
                value_at(&tile->output, voxel, component[i]), (int)tile->output.view.type);
    entries = vw_reoriented(&end->matrices, end->form.rank, end->form.rule, end->form.is_uniform,
                            jacobian, entries);
    for (int i = 0; i < 9; i++)
        if (component[i] >= 0)
            put(&tile->output, voxel, component[i], entries.at[i / 3][i % 3]);
}

static void end_voxel(const vw_tile *tile, const int64_t voxel[3])
{
    const vw_plan *plan = tile->plan;
    const vw_chain_end *end = &plan->end;
    double displacement[3], linear[3];
    vw_mat3 derivative = vw_mat3_diagonal(0);
    vw_find_displacement(tile, voxel, displacement,
                         vw_plan_differentiates_chain(plan) ? &derivative : NULL);
    const vw_mat3 jacobian = vw_jacobian_of(
        end->matrices.jacobian, vw_mat3_of_affine(&end->world_from_displacement), derivative);
    if (vw_plan_reorients(plan)) {
        reorient(tile, voxel, jacobian);
        return;
    }
    vw_affine_apply(&end->world_from_displacement, displacement, displacement);
    vw_affine_apply(&end->displacement,
                    (double[]){(double)voxel[0], (double)voxel[1], (double)voxel[2]}, linear);
    for (int c = 0; c < plan->output.components; c++)
        put(&tile->output, voxel, c,
            end->quantity == VW_DISPLACEMENT
                ? linear[c] + displacement[c]
                : vw_jacobian_value(jacobian, (int)end->quantity, (int)plan->output.components, c));
}

static void end_row(void *context, int64_t row, int worker)
{
    (void)worker;
    const vw_tile *tile = context;
    const vw_box *box = &tile->output.box;
    for (int64_t x = 0; x < box->size[VW_X]; x++)
        end_voxel(tile, (int64_t[]){box->start[VW_X] + x, box->start[VW_Y] + row % box->size[VW_Y],
                                    box->start[VW_Z] + row / box->size[VW_Y]});
}

vw_status vw_run_chain_end(const vw_team *team, const vw_tile *tile, vw_error *err)
{
    const int64_t rows = tile->output.box.size[VW_Y] * tile->output.box.size[VW_Z];
    return vw_parallel_for(team, rows, end_row, (void *)tile)
               ? VW_OK
               : vw_fail(err, VW_ECANCELLED, "cancelled");
}
