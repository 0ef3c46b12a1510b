/* Samples a trial with any form. Its texture is the image with that many axes. */

#define always_inline noinline /* or every form at once takes half a minute to compile */
#include <voxwarp/sample.h>

#include "forms.h"

__kernel void probe(int form, int ndim, int interp, int4 size, int4 boundary, float fill,
                    int no_prefilter, float min_weight, __global const void *data,
                    __global const uchar *valid, __global const float *coefficients,
                    __read_only image1d_t line, __read_only image2d_t plane,
                    __read_only image3d_t volume, __global const float *points,
                    __global float4 *found)
{
    vw_voxels voxels =
        vw_voxels_packed(data, form == RGBA ? 16 : 4, size.x, size.y, size.z, boundary.x);
    voxels.boundary[1] = boundary.y;
    voxels.boundary[2] = boundary.z;
    voxels.fill = fill;
    voxels.no_prefilter = no_prefilter;
    const vw_mask mask = {valid, coefficients, true, min_weight};
    const size_t i = get_global_id(0);
    const float x = points[3 * i], y = points[3 * i + 1], z = points[3 * i + 2];
    const float point[3] = {x, y, z};
    if (form == TEXTURE)
        found[i] = ndim == 1   ? vw_sample_texture_1d(&voxels, line, interp, x)
                   : ndim == 2 ? vw_sample_texture_2d(&voxels, plane, interp, x, y)
                               : vw_sample_texture_3d(&voxels, volume, interp, x, y, z);
    else if (form == TEXTURE_RGBA)
        found[i] = ndim == 1   ? vw_sample_texture_rgba_1d(&voxels, line, interp, x)
                   : ndim == 2 ? vw_sample_texture_rgba_2d(&voxels, plane, interp, x, y)
                               : vw_sample_texture_rgba_3d(&voxels, volume, interp, x, y, z);
    else
        found[i] = sample_buffer(form, ndim, interp, &voxels, &mask, point);
}
