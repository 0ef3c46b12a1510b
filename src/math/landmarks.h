/* What one landmark of a spline adds to a vector, and to its derivative. See vw_spline_kernel. */
#ifndef VW_MATH_LANDMARKS_H
#define VW_MATH_LANDMARKS_H

#include "math/matrix.h"

#ifdef VW_ON_HOST
#include <voxwarp/fields.h>
#endif

/* A field's vector at some place, and how that changes along each of the field's axes. */
typedef struct vw_field_sample {
    vw_vec3 vector;
    vw_mat3 derivative; /* [component][axis] */
} vw_field_sample;

VW_FN vw_field_sample vw_constant_sample(vw_real value)
{
    const vw_field_sample sample = {{{value, value, value}}, {{{0}}}};
    return sample;
}

VW_FN bool vw_kernel_is_elastic(int spline)
{
    return spline == VW_ELASTIC_BODY || spline == VW_ELASTIC_BODY_RECIPROCAL;
}

/* Each kernel is radial(r) I + along(r) x x^T, where x is the offset from the landmark. The slopes
 * are the two functions' derivatives over r. All of them count as 0 on the landmark itself. */
VW_FN vw_field_sample vw_plus_landmark(vw_field_sample sum, int spline, vw_real alpha, vw_vec3 x,
                                       vw_vec3 weight)
{
    const vw_real square = vw_vec3_dot(x, x), r = VW_MATH(sqrt)(square);
    const bool is_off = square > VW_REAL(1e-30);
    const vw_real reciprocal = (is_off ? 1 : 0) / (is_off ? r : 1);
    const bool is_cubic = spline == VW_VOLUME_SPLINE || spline == VW_ELASTIC_BODY;
    const vw_real scale = vw_kernel_is_elastic(spline) ? alpha : 1;
    vw_real radial = scale * (is_cubic ? square * r : r);
    vw_real radial_slope = scale * (is_cubic ? 3 * r : reciprocal);
    if (spline == VW_THIN_PLATE_R2LOGR) {
        const vw_real logarithm = VW_MATH(log)(is_off ? r : 1);
        radial = square * logarithm;
        radial_slope = 2 * logarithm + 1;
    }
    const vw_vec3 zero = vw_vec3_of(0, 0, 0);
    sum.vector = vw_vec3_plus(sum.vector, radial, weight);
    sum.derivative =
        vw_mat3_plus_outer(sum.derivative, vw_vec3_plus(zero, radial_slope, weight), x);
    if (!vw_kernel_is_elastic(spline))
        return sum;
    const vw_real along = is_cubic ? -3 * r : -reciprocal, projection = vw_vec3_dot(x, weight);
    const vw_real along_slope = is_cubic ? -3 * reciprocal : reciprocal * reciprocal * reciprocal;
    sum.vector = vw_vec3_plus(sum.vector, along * projection, x);
    sum.derivative = vw_mat3_plus_outer(
        vw_mat3_plus(sum.derivative, along * projection, vw_mat3_diagonal(1)), x,
        vw_vec3_plus(vw_vec3_plus(zero, along, weight), along_slope * projection, x));
    return sum;
}

#endif
