/* Every function of <voxwarp/sample.h> behind one call, in C, CUDA and OpenCL C. Include that
 * first. */
#ifndef VW_TESTS_HEADER_FORMS_H
#define VW_TESTS_HEADER_FORMS_H

enum { FLOATS, RGBA, RGBA8, MASKED, TEXTURE, TEXTURE_RGBA, FORMS };

#ifdef __CUDACC__
#define ON_ANY_DEVICE __host__ __device__ __forceinline__
#else
#define ON_ANY_DEVICE inline
#endif

static ON_ANY_DEVICE vw_rgba in_all_channels(float value)
{
    const vw_rgba rgba = {value, value, value, value};
    return rgba;
}

/* The member of a family of functions for that many axes. */
#define AT_POINT(family, ndim, point, ...)                            \
    ((ndim) == 1   ? family##_1d(__VA_ARGS__, (point)[0])             \
     : (ndim) == 2 ? family##_2d(__VA_ARGS__, (point)[0], (point)[1]) \
                   : family##_3d(__VA_ARGS__, (point)[0], (point)[1], (point)[2]))

static ON_ANY_DEVICE vw_rgba sample_buffer(int form, int ndim, int interp, const vw_voxels *voxels,
                                           const vw_mask *mask, const float *point)
{
    switch (form) {
    case FLOATS: return in_all_channels(AT_POINT(vw_sample, ndim, point, voxels, interp));
    case RGBA: return AT_POINT(vw_sample_rgba, ndim, point, voxels, interp);
    case RGBA8: return AT_POINT(vw_sample_rgba8, ndim, point, voxels, interp);
    default: return in_all_channels(AT_POINT(vw_sample_masked, ndim, point, voxels, mask, interp));
    }
}

#endif
