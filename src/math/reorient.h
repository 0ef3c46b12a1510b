/* Turning a vector or a tensor with the image. See vw_reorientation. */
#ifndef VW_MATH_REORIENT_H
#define VW_MATH_REORIENT_H

#include "math/field_matrices.h"
#include "math/matrix.h"

#ifdef VW_ON_HOST
#include <voxwarp/fields.h>
#endif

/* The orthogonal factor of a matrix's polar decomposition, by Newton's method with Higham's
 * scaling. Five steps reach single precision from a condition of 1000. */
VW_FN vw_mat3 vw_nearest_rotation(vw_mat3 m)
{
    VW_UNROLL
    for (int i = 0; i < (VW_REAL_IS_DOUBLE ? 7 : 5); i++) {
        const vw_mat3 other = vw_mat3_transposed(vw_mat3_inverse(m));
        const vw_real balance =
            VW_MATH(sqrt)(VW_MATH(sqrt)(vw_mat3_square_norm(other) / vw_mat3_square_norm(m)));
        m = vw_mat3_plus(vw_mat3_scaled(m, balance / 2), VW_REAL(0.5) / balance, other);
    }
    return m;
}

typedef struct vw_eigensystem {
    vw_mat3 values;  /* on its diagonal */
    vw_mat3 vectors; /* its columns */
} vw_eigensystem;

/* Jacobi's rotation, which clears the entry at (p, q). */
VW_FN vw_eigensystem vw_jacobi_rotation(vw_eigensystem now, int p, int q)
{
    const int r = 3 - p - q;
    const vw_real off = now.values.at[p][q], gap = now.values.at[q][q] - now.values.at[p][p];
    const vw_real span = VW_MATH(fabs)(gap) + VW_MATH(sqrt)(vw_fma(gap, gap, 4 * off * off));
    const vw_real tangent = (gap < 0 ? -2 : 2) * off / (span + VW_REAL(1e-18));
    const vw_real cosine = 1 / VW_MATH(sqrt)(vw_fma(tangent, tangent, 1)), sine = tangent * cosine;
    const vw_real rp = now.values.at[r][p], rq = now.values.at[r][q];
    now.values.at[p][p] -= tangent * off;
    now.values.at[q][q] += tangent * off;
    now.values.at[p][q] = now.values.at[q][p] = 0;
    now.values.at[r][p] = now.values.at[p][r] = vw_fma(cosine, rp, -sine * rq);
    now.values.at[r][q] = now.values.at[q][r] = vw_fma(sine, rp, cosine * rq);
    VW_EACH_AXIS(i) {
        const vw_real ip = now.vectors.at[i][p], iq = now.vectors.at[i][q];
        now.vectors.at[i][p] = vw_fma(cosine, ip, -sine * iq);
        now.vectors.at[i][q] = vw_fma(sine, ip, cosine * iq);
    }
    return now;
}

/* The values come out divided by the largest entry, so that their squares stay in range. */
VW_FN vw_eigensystem vw_eigensystem_of(vw_mat3 tensor)
{
    vw_real largest = VW_REAL(1e-30);
    VW_EACH_AXIS(r)
        VW_EACH_AXIS(c) {
            const vw_real size = VW_MATH(fabs)(tensor.at[r][c]);
            largest = size > largest ? size : largest;
        }
    vw_eigensystem system = {vw_mat3_scaled(tensor, 1 / largest), vw_mat3_diagonal(1)};
    VW_UNROLL
    for (int sweep = 0; sweep < (VW_REAL_IS_DOUBLE ? 5 : 4); sweep++)
        system =
            vw_jacobi_rotation(vw_jacobi_rotation(vw_jacobi_rotation(system, 0, 1), 0, 2), 1, 2);
    return system;
}

/* The rotation that keeps the first eigenvector along its image under `forward`, and the second in
 * the plane of both images. */
VW_FN vw_mat3 vw_principal_rotation(vw_mat3 forward, vw_mat3 tensor)
{
    const vw_eigensystem system = vw_eigensystem_of(tensor);
    const vw_real a = system.values.at[0][0], b = system.values.at[1][1],
                  c = system.values.at[2][2];
    const vw_vec3 of_a = vw_mat3_column(system.vectors, 0),
                  of_b = vw_mat3_column(system.vectors, 1),
                  of_c = vw_mat3_column(system.vectors, 2);
    const vw_vec3 first =
        vw_vec3_either((a >= b) & (a >= c), of_a, vw_vec3_either(b >= c, of_b, of_c));
    const vw_vec3 third =
        vw_vec3_either((c <= a) & (c <= b), of_c, vw_vec3_either(b <= a, of_b, of_a));
    const vw_vec3 second = vw_vec3_cross(third, first);

    const vw_vec3 new_first = vw_vec3_normalized(vw_mat3_apply(forward, first));
    const vw_vec3 new_third =
        vw_vec3_normalized(vw_vec3_cross(new_first, vw_mat3_apply(forward, second)));
    vw_mat3 rotation = vw_mat3_plus_outer(vw_mat3_diagonal(0), new_first, first);
    rotation = vw_mat3_plus_outer(rotation, vw_vec3_cross(new_third, new_first), second);
    return vw_mat3_plus_outer(rotation, new_third, third);
}

VW_FN vw_mat3 vw_turned_tensor(vw_mat3 turn, vw_mat3 tensor)
{
    return vw_mat3_product(vw_mat3_product(turn, tensor), vw_mat3_transposed(turn));
}

/* The matrix that turns a voxel's entries. A vector's are the first row of `entries`. Where the
 * chain has no inverse or is not finite, only the axes change. */
VW_FN vw_mat3 vw_turn_of_voxel(const vw_reorient_matrices *matrices, int rank, int rule,
                               vw_mat3 jacobian, vw_mat3 entries)
{
    const vw_mat3 world_from_input = vw_mat3_of_floats(matrices->world_from_input);
    vw_mat3 turn;
    if (rule == VW_BY_ROTATION)
        turn = vw_mat3_transposed(vw_nearest_rotation(jacobian));
    else if (rank == 1)
        turn = vw_mat3_inverse(jacobian);
    else
        turn = vw_principal_rotation(vw_mat3_inverse(jacobian),
                                     vw_turned_tensor(world_from_input, entries));
    turn = vw_mat3_either(vw_is_finite(vw_mat3_square_norm(turn)), turn, vw_mat3_diagonal(1));
    return vw_mat3_product(vw_mat3_of_floats(matrices->output_from_world),
                           vw_mat3_product(turn, world_from_input));
}

VW_FN vw_mat3 vw_reoriented(const vw_reorient_matrices *matrices, int rank, int rule,
                            bool is_uniform, vw_mat3 jacobian, vw_mat3 entries)
{
    const vw_mat3 turn = is_uniform ? vw_mat3_of_floats(matrices->output_from_world)
                                    : vw_turn_of_voxel(matrices, rank, rule, jacobian, entries);
    return rank == 1 ? vw_mat3_product(entries, vw_mat3_transposed(turn))
                     : vw_turned_tensor(turn, entries);
}

#endif
