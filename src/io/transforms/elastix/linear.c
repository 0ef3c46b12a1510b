/* The linear classes. Four have the parameters of a class of ITK's, and the other two are turned
 * into its AffineTransform. */
#include "io/transforms/elastix/elastix.h"
#include "io/transforms/itk/itk.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

int vw_elastix_linear_count(vw_elastix_linear kind, int ndim)
{
    const int angles = ndim == 2 ? 1 : 3;
    switch (kind) {
    case VW_ELASTIX_TRANSLATION: return ndim;
    case VW_ELASTIX_EULER: return angles + ndim;
    case VW_ELASTIX_SIMILARITY: return angles + 1 + ndim;
    case VW_ELASTIX_AFFINE:
    case VW_ELASTIX_AFFINE_LOG: return (ndim + 1) * ndim;
    case VW_ELASTIX_AFFINE_DTI: return angles + 3 * ndim;
    }
    return 0;
}

static void multiply(vw_affine *product, vw_affine factor)
{
    *product = vw_affine_compose(product, &factor);
}

/* Scaling and squaring: the series converges in a few terms for a small enough matrix. */
static vw_affine exponential(int ndim, const double *entries)
{
    enum { TERMS = 16 };
    double largest = 0;
    for (int i = 0; i < ndim * ndim; i++)
        largest = fmax(largest, fabs(entries[i]));
    const int squarings = largest > 0.125 ? ilogb(largest) + 4 : 0;
    vw_affine small = {0}, sum = vw_affine_identity();
    for (int i = 0; i < ndim * ndim; i++)
        small.matrix[i / ndim][i % ndim] = ldexp(entries[i], -squarings);
    for (int term = TERMS; term > 0; term--) {
        multiply(&sum, small);
        for (int r = 0; r < 3; r++)
            for (int c = 0; c < 3; c++)
                sum.matrix[r][c] = sum.matrix[r][c] / term + (r == c);
    }
    for (int i = 0; i < squarings; i++)
        multiply(&sum, sum);
    return sum;
}

/* The parameters are angles, shears and scales. Its rotations are left-handed. */
static vw_affine matrix_of_dti(int ndim, const double *parameters)
{
    vw_affine product = vw_affine_identity();
    for (int axis = ndim == 2 ? VW_Z : VW_X; axis <= VW_Z; axis++)
        multiply(&product, vw_rotation_about(axis, -*parameters++));
    for (int row = 0; row < ndim; row++) {
        vw_affine shear = vw_affine_identity();
        shear.matrix[row][(row + ndim - 1) % ndim] = *parameters++;
        multiply(&product, shear);
    }
    vw_affine scale = vw_affine_identity();
    for (int a = 0; a < ndim; a++)
        scale.matrix[a][a] = *parameters++;
    multiply(&product, scale);
    return product;
}

/* ITK's fixed parameters: the centre and, for three Euler angles, whether their order is ZYX. */
static vw_status read_fixed(const vw_elastix_file *file, vw_elastix_linear kind, int ndim,
                            vw_numbers *fixed, vw_error *err)
{
    const vw_keys *keys = &file->keys;
    const bool has_order = kind == VW_ELASTIX_EULER && ndim == 3;
    if (kind == VW_ELASTIX_TRANSLATION)
        return VW_OK;
    static const char itk_key[] = "ITKTransformFixedParameters";
    const char *key = vw_keys_count(keys, itk_key) ? itk_key : "CenterOfRotationPoint";
    double *values = fixed->values;
    bool is_zyx = false;
    VW_TRY(vw_keys_flag(keys, "ComputeZYX", &is_zyx, err));
    values[3] = is_zyx;
    fixed->count = ndim + has_order;
    const bool lists_order = has_order && vw_keys_count(keys, itk_key) == 4;
    VW_TRY(vw_keys_require(keys, key, err));
    return vw_keys_numbers(keys, key, ndim + lists_order, values, err);
}

vw_status vw_elastix_linear_rows(const vw_elastix_file *file, vw_elastix_linear kind, int ndim,
                                 const double *parameters, double *rows, vw_error *err)
{
    const int count = vw_elastix_linear_count(kind, ndim);
    double values[VW_MOST_ROW_VALUES], fixed[4] = {0};
    memcpy(values, parameters, (size_t)count * sizeof *values);
    vw_entry entry = {.class_name = "AffineTransform",
                      .ndim = ndim,
                      .parameters = {values, VW_FLOAT64, count},
                      .fixed = {fixed, VW_FLOAT64, 0}};
    VW_TRY(read_fixed(file, kind, ndim, &entry.fixed, err));
    if (kind == VW_ELASTIX_TRANSLATION) {
        snprintf(entry.class_name, sizeof entry.class_name, "TranslationTransform");
    } else if (kind == VW_ELASTIX_EULER || kind == VW_ELASTIX_SIMILARITY) {
        snprintf(entry.class_name, sizeof entry.class_name, "%s%dDTransform",
                 kind == VW_ELASTIX_EULER ? "Euler" : "Similarity", ndim);
    } else if (kind != VW_ELASTIX_AFFINE) {
        const vw_affine map = kind == VW_ELASTIX_AFFINE_LOG ? exponential(ndim, parameters)
                                                            : matrix_of_dti(ndim, parameters);
        for (int i = 0; i < ndim * ndim; i++)
            values[i] = map.matrix[i / ndim][i % ndim];
        memcpy(values + ndim * ndim, parameters + count - ndim, (size_t)ndim * sizeof *values);
        entry.parameters.count = (ndim + 1) * ndim;
    }
    return vw_entry_rows(&entry, rows, err);
}
