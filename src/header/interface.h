/* ---- The interface ---------------------------------------------------------------------------
 *
 * Coordinates are continuous indices: the centre of voxel i lies at i. Any coordinate is safe, and
 * one that is NaN or infinite takes the fill value. `interp` is VW_NEAREST, VW_LINEAR or VW_CUBIC.
 * Give it as a constant, and the compiler drops the others.
 *
 * VW_CUBIC takes the voxels as coefficients, made by vw_spline_coefficients with the same
 * boundaries and fill value. The results are then those of vw_sample on the original image. */

/* An image of 1 to 3 axes in the caller's memory. The entries of absent axes are ignored. */
typedef struct vw_voxels {
    const VW_GLOBAL void *data; /* the first voxel. Each must be aligned to its own size */
    int size[3];                /* 1 to 2^24, beyond which a float cannot name every voxel */
    vw_i64 stride[3];           /* bytes to the next voxel along x, y and z; of either sign */
    int boundary[3];            /* a vw_boundary. 0 takes the first one's value, or VW_FILL */
    float fill;                 /* for every channel */
    bool no_prefilter;          /* VW_CUBIC is given the image as it is, and smooths it */
} vw_voxels;

/* Voxels without gaps, x fastest, with a fill value of 0. Give absent axes a size of 1. */
VW_FN vw_voxels vw_voxels_packed(const VW_GLOBAL void *data, int voxel_bytes, int nx, int ny,
                                 int nz, int boundary);

/* A voxel is a float. */
VW_FN float vw_sample_1d(const vw_voxels *voxels, int interp, float x);
VW_FN float vw_sample_2d(const vw_voxels *voxels, int interp, float x, float y);
VW_FN float vw_sample_3d(const vw_voxels *voxels, int interp, float x, float y, float z);

/* Four channels, named x, y, z and w, which are never mixed. */
#if defined(VW_IN_OPENCL) || defined(__CUDACC__)
typedef float4 vw_rgba;
#else
typedef struct vw_rgba {
    float x, y, z, w;
} vw_rgba;
#endif

/* A voxel is four floats. */
VW_FN vw_rgba vw_sample_rgba_1d(const vw_voxels *voxels, int interp, float x);
VW_FN vw_rgba vw_sample_rgba_2d(const vw_voxels *voxels, int interp, float x, float y);
VW_FN vw_rgba vw_sample_rgba_3d(const vw_voxels *voxels, int interp, float x, float y, float z);

/* A voxel is four unsigned bytes, and results run from 0 to 255. Bytes cannot hold coefficients, so
 * `no_prefilter` is implied. */
VW_FN vw_rgba vw_sample_rgba8_1d(const vw_voxels *voxels, int interp, float x);
VW_FN vw_rgba vw_sample_rgba8_2d(const vw_voxels *voxels, int interp, float x, float y);
VW_FN vw_rgba vw_sample_rgba8_3d(const vw_voxels *voxels, int interp, float x, float y, float z);

/* Which voxels are missing: those where `valid` is 0, and all that are not finite. Both arrays have
 * the image's size, without gaps, whatever the image's own strides. */
typedef struct vw_mask {
    const VW_GLOBAL unsigned char *valid; /* may be NULL */
    /* For VW_CUBIC, unless `no_prefilter` is set: two floats a voxel, aligned to 8 bytes. They are
     * the coefficients of (value, 1) at valid voxels and (0, 0) at missing ones. */
    const VW_GLOBAL float *coefficients;
    bool has_min_weight;
    float min_weight; /* default: 0.5 */
} vw_mask;

/* A voxel is a float of the image itself, even for VW_CUBIC. Missing voxels have no effect. The
 * result is NaN where less than `min_weight` of the linear weights are valid, or none. */
VW_FN float vw_sample_masked_1d(const vw_voxels *voxels, const vw_mask *mask, int interp, float x);
VW_FN float vw_sample_masked_2d(const vw_voxels *voxels, const vw_mask *mask, int interp, float x,
                                float y);
VW_FN float vw_sample_masked_3d(const vw_voxels *voxels, const vw_mask *mask, int interp, float x,
                                float y, float z);

#ifdef VW_HAS_TEXTURES

/* The voxels lie in a texture, whose values must be finite, and `data` and `stride` are ignored. A
 * vw_texture is an OpenCL image, or a cudaTextureObject_t over an array, with cudaFilterModeLinear
 * and coordinates that are not normalised. Its address mode does not matter. */
VW_TEXTURE_FN float vw_sample_texture_1d(const vw_voxels *voxels, vw_texture_1d texture, int interp,
                                         float x);
VW_TEXTURE_FN float vw_sample_texture_2d(const vw_voxels *voxels, vw_texture_2d texture, int interp,
                                         float x, float y);
VW_TEXTURE_FN float vw_sample_texture_3d(const vw_voxels *voxels, vw_texture_3d texture, int interp,
                                         float x, float y, float z);

/* The same with four channels. Normalised bytes give 0 to 1, and want `no_prefilter`. */
VW_TEXTURE_FN vw_rgba vw_sample_texture_rgba_1d(const vw_voxels *voxels, vw_texture_1d texture,
                                                int interp, float x);
VW_TEXTURE_FN vw_rgba vw_sample_texture_rgba_2d(const vw_voxels *voxels, vw_texture_2d texture,
                                                int interp, float x, float y);
VW_TEXTURE_FN vw_rgba vw_sample_texture_rgba_3d(const vw_voxels *voxels, vw_texture_3d texture,
                                                int interp, float x, float y, float z);

#endif
