/* Affine maps of three dimensions. Fewer dimensions keep the identity in the rest. */
#ifndef VW_CORE_AFFINE_H
#define VW_CORE_AFFINE_H

#include <stdbool.h>

/* p -> matrix * p + offset. Named by what it maps, as in `world_from_index`. */
typedef struct vw_affine {
    double matrix[3][3];
    double offset[3];
} vw_affine;

vw_affine vw_affine_identity(void);

/* From the `ndim` rows of [M | t]. */
vw_affine vw_affine_of_rows(int ndim, const double *rows);

bool vw_affine_is_finite(const vw_affine *map);

/* p -> second(first(p)). */
vw_affine vw_affine_compose(const vw_affine *second, const vw_affine *first);

/* p -> map(p) + factor * other(p). */
vw_affine vw_affine_plus(const vw_affine *map, double factor, const vw_affine *other);

/* p -> factor * matrix * p, without the offset. */
vw_affine vw_affine_linear_part(const vw_affine *map, double factor);

/* Rounds the matrix. */
void vw_affine_to_floats(const vw_affine *map, float rows[3][3]);

/* Returns false if the map is singular to working precision, or not finite. */
bool vw_affine_invert(const vw_affine *map, vw_affine *inverse);

/* `point` and `mapped` may be the same array. */
void vw_affine_apply(const vw_affine *map, const double point[3], double mapped[3]);

#endif
