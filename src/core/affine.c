#include "core/affine.h"

#include "core/grid.h"

#include <math.h>
#include <string.h>

vw_affine vw_affine_identity(void)
{
    return (vw_affine){.matrix = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
}

vw_affine vw_affine_of_rows(int ndim, const double *rows)
{
    vw_affine map = vw_affine_identity();
    for (int r = 0; r < ndim; r++, rows += ndim + 1) {
        for (int c = 0; c < ndim; c++)
            map.matrix[r][c] = rows[c];
        map.offset[r] = rows[ndim];
    }
    return map;
}

vw_affine vw_grid_world_from_index(const vw_grid *grid)
{
    const vw_grid full = vw_grid_completed(grid);
    vw_affine map;
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++)
            map.matrix[r][c] = full.direction[r][c] * full.spacing[c];
        map.offset[r] = full.origin[r];
    }
    return map;
}

bool vw_affine_is_finite(const vw_affine *map)
{
    for (int r = 0; r < 3; r++)
        if (!isfinite(map->offset[r] + map->matrix[r][0] + map->matrix[r][1] + map->matrix[r][2]))
            return false;
    return true;
}

vw_affine vw_affine_compose(const vw_affine *second, const vw_affine *first)
{
    vw_affine result = {0};
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            for (int k = 0; k < 3; k++)
                result.matrix[r][c] += second->matrix[r][k] * first->matrix[k][c];
    vw_affine_apply(second, first->offset, result.offset);
    return result;
}

vw_affine vw_affine_plus(const vw_affine *map, double factor, const vw_affine *other)
{
    vw_affine sum = *map;
    for (int r = 0; r < 3; r++) {
        sum.offset[r] += factor * other->offset[r];
        for (int c = 0; c < 3; c++)
            sum.matrix[r][c] += factor * other->matrix[r][c];
    }
    return sum;
}

vw_affine vw_affine_linear_part(const vw_affine *map, double factor)
{
    vw_affine linear = {0};
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            linear.matrix[r][c] = factor * map->matrix[r][c];
    return linear;
}

void vw_affine_to_floats(const vw_affine *map, float rows[3][3])
{
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            rows[r][c] = (float)map->matrix[r][c];
}

bool vw_affine_invert(const vw_affine *map, vw_affine *inverse)
{
    const double(*m)[3] = map->matrix;
    vw_affine result = {0};
    double determinant = 0, magnitude = 0;
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++) {
            const double plus = m[(r + 1) % 3][(c + 1) % 3] * m[(r + 2) % 3][(c + 2) % 3];
            const double minus = m[(r + 1) % 3][(c + 2) % 3] * m[(r + 2) % 3][(c + 1) % 3];
            result.matrix[c][r] = plus - minus;
            if (r == 0) {
                determinant += m[0][c] * (plus - minus);
                magnitude += fabs(m[0][c]) * (fabs(plus) + fabs(minus));
            }
        }
    /* Measured against its own terms, so that no scaling of an axis looks singular. */
    if (!(fabs(determinant) > 1e-12 * magnitude))
        return false;
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++) {
            result.matrix[r][c] /= determinant;
            result.offset[r] -= result.matrix[r][c] * map->offset[c];
        }
        if (!isfinite(result.offset[r]))
            return false;
    }
    *inverse = result;
    return true;
}

void vw_affine_apply(const vw_affine *map, const double point[3], double mapped[3])
{
    double result[3];
    for (int r = 0; r < 3; r++)
        result[r] = map->matrix[r][0] * point[0] + map->matrix[r][1] * point[1] +
                    map->matrix[r][2] * point[2] + map->offset[r];
    memcpy(mapped, result, sizeof result);
}
