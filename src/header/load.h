/* ---- Reading one voxel from a buffer --------------------------------------------------------- */
#include "header/stencil.h"

typedef enum vw_format {
    VW_FORMAT_FLOAT,
    VW_FORMAT_RGBA,
    VW_FORMAT_RGBA8,
    /* These two give the masked value in x, and the mask in y. */
    VW_FORMAT_MASKED,
    VW_FORMAT_MASKED_COEFFICIENTS
} vw_format;

VW_FN vw_rgba vw_rgba_of(float x, float y, float z, float w)
{
    const vw_rgba rgba = {x, y, z, w};
    return rgba;
}

VW_FN vw_rgba vw_rgba_of_all(float value)
{
    return vw_rgba_of(value, value, value, value);
}

/* A device loads a voxel as one vector. The host's compiler does that unasked. */
VW_FN vw_rgba vw_load_pair(const VW_GLOBAL float *pair)
{
#ifdef VW_ON_DEVICE
    const float2 both = *(const VW_GLOBAL float2 *)pair;
    return vw_rgba_of(both.x, both.y, 0, 0);
#else
    return vw_rgba_of(pair[0], pair[1], 0, 0);
#endif
}

VW_FN vw_rgba vw_load_rgba(const VW_GLOBAL float *voxel)
{
#ifdef VW_ON_DEVICE
    return *(const VW_GLOBAL float4 *)voxel;
#else
    return vw_rgba_of(voxel[0], voxel[1], voxel[2], voxel[3]);
#endif
}

VW_FN vw_rgba vw_load_rgba8(const VW_GLOBAL unsigned char *voxel)
{
#ifdef VW_ON_DEVICE
    const uchar4 bytes = *(const VW_GLOBAL uchar4 *)voxel;
    return vw_rgba_of(bytes.x, bytes.y, bytes.z, bytes.w);
#else
    return vw_rgba_of(voxel[0], voxel[1], voxel[2], voxel[3]);
#endif
}

VW_FN vw_rgba vw_with_mask(float value, bool is_valid)
{
    return is_valid && vw_has_finite_bits(value) ? vw_rgba_of(value, 1, 0, 0) : vw_rgba_of_all(0);
}

/* Where a row of voxels starts: in the image's bytes, and among the voxels of a packed mask. */
typedef struct vw_row {
    vw_i64 offset, number;
} vw_row;

VW_FN vw_row vw_row_at(const vw_voxels *voxels, int ndim, vw_index y, vw_index z)
{
    const vw_row row = {(ndim > 1 ? y * voxels->stride[1] : 0) +
                            (ndim > 2 ? z * voxels->stride[2] : 0),
                        ((ndim > 2 ? (vw_i64)z * voxels->size[1] : 0) + y) * voxels->size[0]};
    return row;
}

VW_FN vw_rgba vw_load(const vw_voxels *voxels, const vw_mask *mask, vw_format format, vw_row row,
                      vw_index x)
{
    if (format == VW_FORMAT_MASKED_COEFFICIENTS)
        return vw_load_pair(mask->coefficients + 2 * (row.number + x));
    const VW_GLOBAL unsigned char *bytes =
        (const VW_GLOBAL unsigned char *)voxels->data + (row.offset + x * voxels->stride[0]);
    if (format == VW_FORMAT_RGBA8)
        return vw_load_rgba8(bytes);
    const VW_GLOBAL float *floats = (const VW_GLOBAL float *)(const VW_GLOBAL void *)bytes;
    if (format == VW_FORMAT_RGBA)
        return vw_load_rgba(floats);
    if (format == VW_FORMAT_MASKED)
        return vw_with_mask(*floats, !mask->valid || mask->valid[row.number + x]);
    return vw_rgba_of(*floats, 0, 0, 0);
}

/* What VW_CONSTANT puts beyond the image. */
VW_FN vw_rgba vw_border(const vw_voxels *voxels, vw_format format)
{
    return format == VW_FORMAT_MASKED || format == VW_FORMAT_MASKED_COEFFICIENTS
               ? vw_with_mask(voxels->fill, true)
               : vw_rgba_of_all(voxels->fill);
}
