/* Sampling through the texture unit: one linear fetch, or two along each axis for a cubic. The
 * texture is the source's window, with one more voxel of the extended image on every side. */
#include "gpu/kernels/positions/place.h"
#include "math/texture.h"

#define FETCHES (VW_TAPS_X / 2)

/* The texture's coordinate that lies `t` beyond the voxel at `index` of the extended image. */
VW_FN float coordinate_of(const vw_window *window, vw_index index, float t)
{
    vw_index held = index - (vw_index)window->start;
    if (!vw_window_holds(window, index, 2)) {
        const vw_index next = vw_locate(window, index + 1);
        held = vw_locate(window, index);
        if (held < 0 || next < 0)
            t = held == next ? 0 : t;
        else if (window->boundary != VW_WRAP)
            t *= (float)(next - held);
    }
    return (float)held + 1.5f + t;
}

VW_FN void place_fetches(const vw_arguments *job, int axis, vw_i64 position, float *at,
                         float *weight)
{
    const vw_index first = vw_first_tap(position, vw_bits(job), VW_TAPS_X);
    const float t = vw_fraction(position, vw_bits(job), VW_TAPS_X);
    const vw_fetches cubic = vw_cubic_fetches(t);
    VW_UNROLL
    for (int k = 0; k < FETCHES; k++) {
        at[k] =
            coordinate_of(&job->window[axis], first + 2 * k, FETCHES == 1 ? t : cubic.fraction[k]);
        weight[k] = FETCHES == 1 ? 1 : cubic.weight[k];
    }
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_i64 position[3];
    const bool inside = vw_place_inside(job, points, voxel, position);
    float at[3][2] = {{0.5f}, {0.5f}, {0.5f}}, weight[3][2], sum[4] = {0, 0, 0, 0};
    VW_UNROLL
    for (int a = 0; a < VW_TEXTURE_AXES; a++)
        place_fetches(job, a, inside ? vw_repeated(job, a, position[a]) : 0, at[a], weight[a]);
    VW_UNROLL
    for (int corner = 0; corner < (FETCHES == 1 ? 1 : 1 << VW_TEXTURE_AXES); corner++) {
        float share = 1;
        VW_UNROLL
        for (int a = 0; a < VW_TEXTURE_AXES; a++)
            share *= weight[a][corner >> a & 1];
        const float4 read = VW_READ_TEXEL(source, at[VW_X][corner & 1], at[VW_Y][corner >> 1 & 1],
                                          at[VW_Z][corner >> 2]);
        const float texel[4] = {read.x, read.y, read.z, read.w};
        VW_EACH_CHANNEL(c)
            sum[c] = vw_fma(share, texel[c], sum[c]);
    }
    vw_target_bits results[VW_CHANNELS];
    VW_EACH_CHANNEL(c)
        results[c] = inside ? vw_result(job, sum[c]) : (vw_target_bits)job->outside;
    vw_store_channels(job, target + job->target.offset + vw_voxel_offset(&job->target, voxel),
                      results);
}
