/* ---- The interface's functions --------------------------------------------------------------- */
#include "header/buffers.h"
#include "header/textures.h"

VW_FN float vw_sample_1d(const vw_voxels *voxels, int interp, float x)
{
    return vw_sample_buffer(voxels, VW_FORMAT_FLOAT, interp, 1, x, 0, 0).x;
}

VW_FN float vw_sample_2d(const vw_voxels *voxels, int interp, float x, float y)
{
    return vw_sample_buffer(voxels, VW_FORMAT_FLOAT, interp, 2, x, y, 0).x;
}

VW_FN float vw_sample_3d(const vw_voxels *voxels, int interp, float x, float y, float z)
{
    return vw_sample_buffer(voxels, VW_FORMAT_FLOAT, interp, 3, x, y, z).x;
}

VW_FN vw_rgba vw_sample_rgba_1d(const vw_voxels *voxels, int interp, float x)
{
    return vw_sample_buffer(voxels, VW_FORMAT_RGBA, interp, 1, x, 0, 0);
}

VW_FN vw_rgba vw_sample_rgba_2d(const vw_voxels *voxels, int interp, float x, float y)
{
    return vw_sample_buffer(voxels, VW_FORMAT_RGBA, interp, 2, x, y, 0);
}

VW_FN vw_rgba vw_sample_rgba_3d(const vw_voxels *voxels, int interp, float x, float y, float z)
{
    return vw_sample_buffer(voxels, VW_FORMAT_RGBA, interp, 3, x, y, z);
}

VW_FN vw_rgba vw_sample_rgba8_1d(const vw_voxels *voxels, int interp, float x)
{
    return vw_sample_buffer(voxels, VW_FORMAT_RGBA8, interp, 1, x, 0, 0);
}

VW_FN vw_rgba vw_sample_rgba8_2d(const vw_voxels *voxels, int interp, float x, float y)
{
    return vw_sample_buffer(voxels, VW_FORMAT_RGBA8, interp, 2, x, y, 0);
}

VW_FN vw_rgba vw_sample_rgba8_3d(const vw_voxels *voxels, int interp, float x, float y, float z)
{
    return vw_sample_buffer(voxels, VW_FORMAT_RGBA8, interp, 3, x, y, z);
}

VW_FN float vw_sample_masked_1d(const vw_voxels *voxels, const vw_mask *mask, int interp, float x)
{
    return vw_sample_masked(voxels, mask, interp, 1, x, 0, 0);
}

VW_FN float vw_sample_masked_2d(const vw_voxels *voxels, const vw_mask *mask, int interp, float x,
                                float y)
{
    return vw_sample_masked(voxels, mask, interp, 2, x, y, 0);
}

VW_FN float vw_sample_masked_3d(const vw_voxels *voxels, const vw_mask *mask, int interp, float x,
                                float y, float z)
{
    return vw_sample_masked(voxels, mask, interp, 3, x, y, z);
}

#ifdef VW_HAS_TEXTURES

VW_TEXTURE_FN float vw_sample_texture_1d(const vw_voxels *voxels, vw_texture_1d texture, int interp,
                                         float x)
{
    const vw_fetch_plan plan = vw_plan_fetches(voxels, interp, 1, x, 0, 0);
    return vw_run_fetches_1d(voxels, texture, false, plan).x;
}

VW_TEXTURE_FN float vw_sample_texture_2d(const vw_voxels *voxels, vw_texture_2d texture, int interp,
                                         float x, float y)
{
    const vw_fetch_plan plan = vw_plan_fetches(voxels, interp, 2, x, y, 0);
    return vw_run_fetches_2d(voxels, texture, false, plan).x;
}

VW_TEXTURE_FN float vw_sample_texture_3d(const vw_voxels *voxels, vw_texture_3d texture, int interp,
                                         float x, float y, float z)
{
    const vw_fetch_plan plan = vw_plan_fetches(voxels, interp, 3, x, y, z);
    return vw_run_fetches_3d(voxels, texture, false, plan).x;
}

VW_TEXTURE_FN vw_rgba vw_sample_texture_rgba_1d(const vw_voxels *voxels, vw_texture_1d texture,
                                                int interp, float x)
{
    const vw_fetch_plan plan = vw_plan_fetches(voxels, interp, 1, x, 0, 0);
    return vw_run_fetches_1d(voxels, texture, true, plan);
}

VW_TEXTURE_FN vw_rgba vw_sample_texture_rgba_2d(const vw_voxels *voxels, vw_texture_2d texture,
                                                int interp, float x, float y)
{
    const vw_fetch_plan plan = vw_plan_fetches(voxels, interp, 2, x, y, 0);
    return vw_run_fetches_2d(voxels, texture, true, plan);
}

VW_TEXTURE_FN vw_rgba vw_sample_texture_rgba_3d(const vw_voxels *voxels, vw_texture_3d texture,
                                                int interp, float x, float y, float z)
{
    const vw_fetch_plan plan = vw_plan_fetches(voxels, interp, 3, x, y, z);
    return vw_run_fetches_3d(voxels, texture, true, plan);
}

#endif
