/* ---- Sampling buffers ------------------------------------------------------------------------ */
#include "header/load.h"
#include "math/missing.h"

/* Every format is blended as four channels. The compiler drops those that nobody reads. */
typedef struct vw_line {
    float x[VW_CUBIC_TAPS], y[VW_CUBIC_TAPS], z[VW_CUBIC_TAPS], w[VW_CUBIC_TAPS];
} vw_line;

VW_FN void vw_line_set(vw_line *line, int k, vw_rgba value)
{
    line->x[k] = value.x;
    line->y[k] = value.y;
    line->z[k] = value.z;
    line->w[k] = value.w;
}

VW_FN float vw_blend_channel(const float *value, const float *weight, int taps)
{
    const float quick = vw_blend(value, weight, taps);
    return taps == 1 || vw_is_finite(quick) ? quick : vw_blend_carefully(value, weight, taps);
}

VW_FN vw_rgba vw_line_blend(const vw_line *line, const float *weight, int taps)
{
    return vw_rgba_of(
        vw_blend_channel(line->x, weight, taps), vw_blend_channel(line->y, weight, taps),
        vw_blend_channel(line->z, weight, taps), vw_blend_channel(line->w, weight, taps));
}

VW_FN vw_rgba vw_gather_row(const vw_voxels *voxels, const vw_mask *mask, vw_format format,
                            vw_row row, const vw_taps *along_x, int taps)
{
    vw_line values;
    VW_UNROLL
    for (int k = 0; k < taps; k++) {
        /* A load that is always made need not wait for a branch. */
        const vw_index x = along_x->voxel[k];
        const vw_rgba value = vw_load(voxels, mask, format, row, x < 0 ? 0 : x);
        vw_line_set(&values, k, x < 0 ? vw_border(voxels, format) : value);
    }
    return vw_line_blend(&values, along_x->weight, taps);
}

VW_FN vw_rgba vw_gather(const vw_voxels *voxels, const vw_mask *mask, vw_format format,
                        const vw_stencil *at, int ndim, int taps)
{
    const int taps_y = vw_taps_along(1, ndim, taps), taps_z = vw_taps_along(2, ndim, taps);
    vw_line planes, rows;
    VW_UNROLL
    for (int k = 0; k < taps_z; k++) {
        VW_UNROLL
        for (int j = 0; j < taps_y; j++) {
            const vw_index y = at->axis[1].voxel[j], z = at->axis[2].voxel[k];
            const vw_row row = vw_row_at(voxels, ndim, y < 0 ? 0 : y, z < 0 ? 0 : z);
            const vw_rgba value = vw_gather_row(voxels, mask, format, row, &at->axis[0], taps);
            vw_line_set(&rows, j, y < 0 || z < 0 ? vw_border(voxels, format) : value);
        }
        vw_line_set(&planes, k, vw_line_blend(&rows, at->axis[1].weight, taps_y));
    }
    return vw_line_blend(&planes, at->axis[2].weight, taps_z);
}

/* Returns false if the point is outside. */
VW_FN bool vw_interpolate(const vw_voxels *voxels, const vw_mask *mask, vw_format format, int ndim,
                          int taps, const float *point, vw_rgba *result)
{
    const bool prefiltered = format != VW_FORMAT_RGBA8 && !voxels->no_prefilter;
    const vw_stencil at = vw_stencil_at(voxels, ndim, taps, prefiltered, point);
    *result = at.is_outside ? vw_rgba_of_all(voxels->fill)
                            : vw_gather(voxels, mask, format, &at, ndim, taps);
    return !at.is_outside;
}

VW_FN vw_rgba vw_sample_buffer(const vw_voxels *voxels, vw_format format, int interp, int ndim,
                               float x, float y, float z)
{
    const float point[3] = {x, y, z};
    vw_rgba result;
    switch (vw_taps_of(interp)) { /* so that every loop has a constant length */
    case 1: vw_interpolate(voxels, 0, format, ndim, 1, point, &result); break;
    case 2: vw_interpolate(voxels, 0, format, ndim, 2, point, &result); break;
    default: vw_interpolate(voxels, 0, format, ndim, 4, point, &result); break;
    }
    return result;
}

VW_FN float vw_sample_masked(const vw_voxels *voxels, const vw_mask *mask, int interp, int ndim,
                             float x, float y, float z)
{
    const float point[3] = {x, y, z};
    vw_rgba linear, own;
    if (!vw_interpolate(voxels, mask, VW_FORMAT_MASKED, ndim, 2, point, &linear))
        return voxels->fill;
    if (vw_is_missing(linear.y, mask->has_min_weight ? mask->min_weight : 0.5f, VW_TIE_MARGIN))
        return vw_float_from_bits(0x7fc00000); /* NVRTC has no NAN */
    if (vw_taps_of(interp) == 1)
        vw_interpolate(voxels, mask, VW_FORMAT_MASKED, ndim, 1, point, &own);
    else if (vw_taps_of(interp) == 2)
        own = linear;
    else if (voxels->no_prefilter)
        vw_interpolate(voxels, mask, VW_FORMAT_MASKED, ndim, 4, point, &own);
    else
        vw_interpolate(voxels, mask, VW_FORMAT_MASKED_COEFFICIENTS, ndim, 4, point, &own);
    return vw_needs_linear(own.y, VW_TIE_MARGIN) ? linear.x / linear.y : own.x / own.y;
}
