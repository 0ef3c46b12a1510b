/* Vectors and matrices of three dimensions, as values. Fewer dimensions keep the identity in the
 * rest. Nothing here branches, so a loop over voxels vectorises. */
#ifndef VW_MATH_MATRIX_H
#define VW_MATH_MATRIX_H

#include "math/real.h"

typedef struct vw_vec3 {
    vw_real at[3];
} vw_vec3;

typedef struct vw_mat3 {
    vw_real at[3][3]; /* [row][column] */
} vw_mat3;

VW_FN vw_vec3 vw_vec3_of(vw_real x, vw_real y, vw_real z)
{
    const vw_vec3 vector = {{x, y, z}};
    return vector;
}

/* a + factor * b */
VW_FN vw_vec3 vw_vec3_plus(vw_vec3 a, vw_real factor, vw_vec3 b)
{
    VW_EACH_AXIS(r)
        a.at[r] = vw_fma(factor, b.at[r], a.at[r]);
    return a;
}

VW_FN vw_real vw_vec3_dot(vw_vec3 a, vw_vec3 b)
{
    return vw_fma(a.at[2], b.at[2], vw_fma(a.at[1], b.at[1], a.at[0] * b.at[0]));
}

VW_FN vw_vec3 vw_vec3_cross(vw_vec3 a, vw_vec3 b)
{
    vw_vec3 cross;
    VW_EACH_AXIS(r)
        cross.at[r] =
            vw_fma(a.at[(r + 1) % 3], b.at[(r + 2) % 3], -a.at[(r + 2) % 3] * b.at[(r + 1) % 3]);
    return cross;
}

VW_FN vw_vec3 vw_vec3_normalized(vw_vec3 a)
{
    return vw_vec3_plus(vw_vec3_of(0, 0, 0), 1 / VW_MATH(sqrt)(vw_vec3_dot(a, a)), a);
}

VW_FN vw_vec3 vw_vec3_either(bool takes_first, vw_vec3 first, vw_vec3 second)
{
    VW_EACH_AXIS(r)
        first.at[r] = takes_first ? first.at[r] : second.at[r];
    return first;
}

VW_FN vw_mat3 vw_mat3_diagonal(vw_real value)
{
    const vw_mat3 diagonal = {{{value, 0, 0}, {0, value, 0}, {0, 0, value}}};
    return diagonal;
}

VW_FN vw_mat3 vw_mat3_of_floats(const float rows[3][3])
{
    vw_mat3 matrix;
    VW_EACH_AXIS(r)
        VW_EACH_AXIS(c)
            matrix.at[r][c] = rows[r][c];
    return matrix;
}

VW_FN vw_vec3 vw_mat3_row(vw_mat3 m, int r)
{
    return vw_vec3_of(m.at[r][0], m.at[r][1], m.at[r][2]);
}

VW_FN vw_vec3 vw_mat3_column(vw_mat3 m, int c)
{
    return vw_vec3_of(m.at[0][c], m.at[1][c], m.at[2][c]);
}

VW_FN vw_mat3 vw_mat3_transposed(vw_mat3 m)
{
    vw_mat3 transposed;
    VW_EACH_AXIS(r)
        VW_EACH_AXIS(c)
            transposed.at[r][c] = m.at[c][r];
    return transposed;
}

/* a + factor * b */
VW_FN vw_mat3 vw_mat3_plus(vw_mat3 a, vw_real factor, vw_mat3 b)
{
    VW_EACH_AXIS(r)
        VW_EACH_AXIS(c)
            a.at[r][c] = vw_fma(factor, b.at[r][c], a.at[r][c]);
    return a;
}

VW_FN vw_mat3 vw_mat3_scaled(vw_mat3 m, vw_real factor)
{
    VW_EACH_AXIS(r)
        VW_EACH_AXIS(c)
            m.at[r][c] *= factor;
    return m;
}

/* m + a b^T */
VW_FN vw_mat3 vw_mat3_plus_outer(vw_mat3 m, vw_vec3 a, vw_vec3 b)
{
    VW_EACH_AXIS(r)
        VW_EACH_AXIS(c)
            m.at[r][c] = vw_fma(a.at[r], b.at[c], m.at[r][c]);
    return m;
}

VW_FN vw_vec3 vw_mat3_apply(vw_mat3 m, vw_vec3 v)
{
    return vw_vec3_of(vw_vec3_dot(vw_mat3_row(m, 0), v), vw_vec3_dot(vw_mat3_row(m, 1), v),
                      vw_vec3_dot(vw_mat3_row(m, 2), v));
}

VW_FN vw_mat3 vw_mat3_product(vw_mat3 a, vw_mat3 b)
{
    vw_mat3 product;
    VW_EACH_AXIS(r)
        VW_EACH_AXIS(c)
            product.at[r][c] = vw_vec3_dot(vw_mat3_row(a, r), vw_mat3_column(b, c));
    return product;
}

VW_FN vw_mat3 vw_mat3_either(bool takes_first, vw_mat3 first, vw_mat3 second)
{
    VW_EACH_AXIS(r)
        VW_EACH_AXIS(c)
            first.at[r][c] = takes_first ? first.at[r][c] : second.at[r][c];
    return first;
}

/* The sum of the squares of the entries. */
VW_FN vw_real vw_mat3_square_norm(vw_mat3 m)
{
    vw_real sum = 0;
    VW_EACH_AXIS(r)
        sum += vw_vec3_dot(vw_mat3_row(m, r), vw_mat3_row(m, r));
    return sum;
}

VW_FN vw_real vw_mat3_determinant(vw_mat3 m)
{
    return vw_vec3_dot(vw_mat3_row(m, 0), vw_vec3_cross(vw_mat3_row(m, 1), vw_mat3_row(m, 2)));
}

/* Not finite if the matrix is singular. */
VW_FN vw_mat3 vw_mat3_inverse(vw_mat3 m)
{
    vw_mat3 adjugate;
    VW_EACH_AXIS(c) {
        const vw_vec3 column =
            vw_vec3_cross(vw_mat3_row(m, (c + 1) % 3), vw_mat3_row(m, (c + 2) % 3));
        VW_EACH_AXIS(r)
            adjugate.at[r][c] = column.at[r];
    }
    return vw_mat3_scaled(adjugate, 1 / vw_mat3_determinant(m));
}

#endif
