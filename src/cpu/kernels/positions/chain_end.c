/* A chain's displacements and Jacobian, and the values that turn with it. The target holds reals.
 */
#include "cpu/kernels/common/load.h"
#include "plan/fields.h"

/* Nine values for each voxel of a chunk: a matrix row by row, or a vector in the first three. */
typedef struct entries {
    _Alignas(64) vw_real at[9][VW_CHUNK];
} entries;

VW_FN vw_mat3 matrix_of(const entries *from, int64_t i)
{
    vw_mat3 matrix;
    VW_UNROLL
    for (int k = 0; k < 9; k++)
        matrix.at[k / 3][k % 3] = from->at[k][i];
    return matrix;
}

VW_FN void set_matrix(entries *to, int64_t i, vw_mat3 matrix)
{
    VW_UNROLL
    for (int k = 0; k < 9; k++)
        to->at[k][i] = matrix.at[k / 3][k % 3];
}

/* The derivatives lie in scratch memory, as planar floats. A linear chain has none. */
VW_FN void load_jacobians(entries *restrict to, const vw_stage *piece, const int64_t voxel[3],
                          int64_t count, bool as_determinants)
{
    static const float none[VW_CHUNK];
    const vw_view *points = &piece->points;
    const float *restrict from = points->type ? (const float *)vw_value_at(points, voxel) : none;
    const int64_t across = points->stride[VW_COMPONENT] / (int64_t)sizeof(float);
    const vw_reorient_matrices matrices = piece->end->matrices;
    const vw_mat3 world_from_displacement = vw_mat3_of_affine(&piece->linear);
    for (int64_t i = 0; i < count; i++) {
        vw_mat3 derivative;
        VW_UNROLL
        for (int k = 0; k < 9; k++)
            derivative.at[k / 3][k % 3] = from[k * across + i];
        const vw_mat3 jacobian =
            vw_jacobian_of(matrices.jacobian, world_from_displacement, derivative);
        if (as_determinants)
            to->at[0][i] = vw_jacobian_value(jacobian, VW_JACOBIAN_DETERMINANT, 1, 0);
        else
            set_matrix(to, i, jacobian);
    }
}

static void store_row(char *to, int64_t stride, const vw_real *restrict from, int64_t count)
{
    if (stride == sizeof(vw_real))
        memcpy(to, from, (size_t)count * sizeof *from);
    for (int64_t i = 0; stride != sizeof(vw_real) && i < count; i++)
        memcpy(to + i * stride, from + i, sizeof *from);
}

static bool make_displacements(const vw_stage *piece, const int64_t voxel[3], int64_t count)
{
    const vw_view *points = &piece->points, *target = &piece->target.view;
    const int64_t axes = target->size[VW_COMPONENT], size = sizeof(vw_real);
    _Alignas(64) vw_real vectors[3][VW_CHUNK];
    for (int c = 0; c < 3; c++) {
        if (points->type && c < axes)
            vw_load_row(vectors[c], vw_value_at(points, voxel) + c * points->stride[VW_COMPONENT],
                        points->stride[VW_X], points->type, count);
        else
            memset(vectors[c], 0, (size_t)(count * size));
    }
    const vw_affine *linear = &piece->end->displacement;
    const vw_window *window = piece->target.window;
    double row_start[3] = {0, (double)(window[VW_Y].start + voxel[VW_Y]),
                           (double)(window[VW_Z].start + voxel[VW_Z])};
    vw_affine_apply(linear, row_start, row_start);
    const vw_vec3 start =
        vw_vec3_of((vw_real)row_start[0], (vw_real)row_start[1], (vw_real)row_start[2]);
    const vw_vec3 step = vw_mat3_column(vw_mat3_of_affine(linear), VW_X);
    const vw_mat3 world_from_displacement = vw_mat3_of_affine(&piece->linear);
    const vw_real first = (vw_real)(window[VW_X].start + voxel[VW_X]);
    for (int i = 0; i < (int)count; i++) {
        const vw_vec3 own = vw_mat3_apply(world_from_displacement,
                                          vw_vec3_of(vectors[0][i], vectors[1][i], vectors[2][i]));
        const vw_vec3 sum = vw_vec3_plus(vw_vec3_plus(start, first + (vw_real)i, step), 1, own);
        VW_EACH_AXIS(c)
            vectors[c][i] = sum.at[c];
    }
    char *restrict to = vw_value_at(target, voxel);
    if (axes == 3 && target->stride[VW_COMPONENT] == size && target->stride[VW_X] == 3 * size) {
        for (int64_t i = 0; i < count; i++)
            VW_EACH_AXIS(c)
                memcpy(to + (3 * i + c) * size, &vectors[c][i], sizeof(vw_real));
        return true;
    }
    for (int c = 0; c < axes; c++)
        store_row(to + c * target->stride[VW_COMPONENT], target->stride[VW_X], vectors[c], count);
    return true;
}

static bool make_jacobians(const vw_stage *piece, const int64_t voxel[3], int64_t count)
{
    const vw_view *target = &piece->target.view;
    const int components = (int)target->size[VW_COMPONENT];
    entries found;
    if (piece->end->quantity == VW_JACOBIAN_MATRIX)
        load_jacobians(&found, piece, voxel, count, false);
    else
        load_jacobians(&found, piece, voxel, count, true);
    for (int64_t i = 0; piece->end->quantity == VW_LOG_JACOBIAN && i < count; i++)
        found.at[0][i] = VW_MATH(log)(found.at[0][i]);
    for (int c = 0; c < components; c++)
        store_row(vw_value_at(target, voxel) + c * target->stride[VW_COMPONENT],
                  target->stride[VW_X], found.at[vw_entry_of(c, components)], count);
    return true;
}

bool vw_run_quantity(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    return vw_visit_chunks(piece, piece->end->quantity == VW_DISPLACEMENT ? make_displacements
                                                                          : make_jacobians);
}

VW_FN void turn_all(entries *restrict values, const entries *restrict jacobians,
                    const vw_chain_end *end, int64_t count, int rank, int rule, bool is_uniform)
{
    const vw_reorient_matrices matrices = end->matrices;
    for (int64_t i = 0; i < count; i++)
        set_matrix(values, i,
                   vw_reoriented(&matrices, rank, rule, is_uniform,
                                 is_uniform ? vw_mat3_diagonal(1) : matrix_of(jacobians, i),
                                 matrix_of(values, i)));
}

VW_FN void turn_by_rule(entries *values, const entries *jacobians, const vw_chain_end *end,
                        int64_t count, int rank)
{
    if (end->form.is_uniform)
        turn_all(values, jacobians, end, count, rank, VW_BY_ROTATION, true);
    else if (end->form.rule == VW_BY_ROTATION)
        turn_all(values, jacobians, end, count, rank, VW_BY_ROTATION, false);
    else
        turn_all(values, jacobians, end, count, rank, VW_BY_PRINCIPAL_DIRECTION, false);
}

static bool reorient(const vw_stage *piece, const int64_t voxel[3], int64_t count)
{
    const vw_view *target = &piece->target.view;
    const int *component = piece->end->form.component;
    entries jacobians, values;
    if (!piece->end->form.is_uniform)
        load_jacobians(&jacobians, piece, voxel, count, false);
    for (int64_t frame = 0; frame < target->size[VW_FRAME]; frame++) {
        char *row = vw_value_at(target, voxel) + frame * target->stride[VW_FRAME];
        for (int k = 0; k < 9; k++) {
            if (component[k] >= 0)
                vw_load_row(values.at[k], row + component[k] * target->stride[VW_COMPONENT],
                            target->stride[VW_X], VW_REAL_TYPE, count);
            else
                memset(values.at[k], 0, (size_t)count * sizeof(vw_real));
        }
        if (piece->end->form.rank == 1)
            turn_by_rule(&values, &jacobians, piece->end, count, 1);
        else
            turn_by_rule(&values, &jacobians, piece->end, count, 2);
        for (int k = 0; k < 9; k++)
            if (component[k] >= 0)
                store_row(row + component[k] * target->stride[VW_COMPONENT], target->stride[VW_X],
                          values.at[k], count);
    }
    return true;
}

bool vw_run_reorient(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    return vw_visit_chunks(piece, reorient);
}
