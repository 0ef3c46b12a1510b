/* ---- Sampling textures ----------------------------------------------------------------------- */
#include "header/load.h"
#include "math/texture.h"

#ifdef VW_HAS_TEXTURES

/* One linear fetch serves a pair of taps that are neighbours in memory. The boundaries are applied
 * here, since the hardware lacks some, and now and then they part a pair, as across the seam of
 * VW_WRAP. Its halves then take a fetch each. */
typedef struct vw_pair {
    float at[2], weight[2]; /* of each half. The first stands for a pair that is whole */
} vw_pair;

typedef struct vw_fetch_plan {
    vw_pair pair[3][2];
    int pairs;    /* along each axis */
    int parted;   /* a bit for each axis whose pairs are parted; -1 if there is nothing to fetch */
    float filled; /* the weight of the fill value */
} vw_fetch_plan;

typedef struct vw_fetch {
    float at[3], weight;
} vw_fetch;

/* The centre of texel i lies at i + 0.5. */
VW_FN float vw_texel_centre(vw_index voxel)
{
    return (float)voxel + 0.5f;
}

VW_FN bool vw_share_a_fetch(vw_index a, vw_index b)
{
    return a >= 0 && b >= 0 && a - b <= 1 && b - a <= 1;
}

VW_FN void vw_plan_whole_pairs(const vw_taps *along, int taps, vw_pair *pair)
{
    const vw_fetches linear = {{along->fraction, 0}, {1, 0}};
    const vw_fetches fetches = taps == VW_CUBIC_TAPS ? vw_cubic_fetches(along->fraction) : linear;
    VW_UNROLL
    for (int p = 0; p < 2; p++) {
        const vw_index from = along->voxel[2 * p], to = along->voxel[2 * p + 1];
        const float at = vw_fma(fetches.fraction[p], (float)(to - from), vw_texel_centre(from));
        const vw_pair whole = {{at, 0}, {fetches.weight[p], 0}};
        pair[p] = whole;
    }
}

/* Returns the weight that is left to the fill value. */
VW_FN float vw_plan_parted_pairs(const vw_taps *along, vw_pair *pair)
{
    float filled = 0;
    VW_UNROLL
    for (int k = 0; k < VW_CUBIC_TAPS; k++) {
        const bool is_border = along->voxel[k] < 0;
        pair[k / 2].at[k % 2] = vw_texel_centre(is_border ? 0 : along->voxel[k]);
        pair[k / 2].weight[k % 2] = is_border ? 0 : along->weight[k];
        filled += is_border ? along->weight[k] : 0;
    }
    return filled;
}

VW_FN vw_fetch_plan vw_plan_taps(const vw_voxels *voxels, int ndim, int taps, const float *point)
{
    const vw_stencil stencil = vw_stencil_at(voxels, ndim, taps, !voxels->no_prefilter, point);
    vw_fetch_plan plan;
    plan.pairs = (taps + 1) / 2;
    plan.parted = stencil.is_outside ? -1 : 0;
    plan.filled = stencil.is_outside ? 1 : 0;
    VW_UNROLL
    for (int a = 0; a < ndim; a++) {
        const vw_taps *along = &stencil.axis[a];
        if (taps > 1 && !along->has_tail && vw_share_a_fetch(along->voxel[0], along->voxel[1]) &&
            vw_share_a_fetch(along->voxel[2], along->voxel[3])) {
            vw_plan_whole_pairs(along, taps, plan.pair[a]);
        } else {
            plan.filled += (1 - plan.filled) * vw_plan_parted_pairs(along, plan.pair[a]);
            plan.parted |= taps > 1 ? 1 << a : 0;
        }
    }
    return plan;
}

VW_FN vw_fetch_plan vw_plan_fetches(const vw_voxels *voxels, int interp, int ndim, float x, float y,
                                    float z)
{
    const float point[3] = {x, y, z};
    switch (vw_taps_of(interp)) {
    case 1: return vw_plan_taps(voxels, ndim, 1, point);
    case 2: return vw_plan_taps(voxels, ndim, 2, point);
    default: return vw_plan_taps(voxels, ndim, 4, point);
    }
}

/* Bit a of `pairs` picks the pair along axis a, and that of `halves` its half. Returns false if the
 * plan has no such fetch. */
VW_FN bool vw_next_fetch(const vw_fetch_plan *plan, int ndim, int halves, int pairs,
                         vw_fetch *fetch)
{
    if ((halves & ~plan->parted) || (pairs && plan->pairs == 1))
        return false;
    fetch->weight = 1;
    VW_UNROLL
    for (int a = 0; a < ndim; a++) {
        const vw_pair *pair = &plan->pair[a][pairs >> a & 1];
        fetch->at[a] = halves >> a & 1 ? pair->at[1] : pair->at[0];
        fetch->weight *= halves >> a & 1 ? pair->weight[1] : pair->weight[0];
    }
    return true;
}

VW_FN vw_rgba vw_start_sum(const vw_fetch_plan *plan, const vw_voxels *voxels)
{
    return vw_rgba_of_all(plan->filled != 0 ? plan->filled * voxels->fill : 0);
}

VW_FN vw_rgba vw_add_weighted(vw_rgba sum, float weight, vw_rgba texel)
{
    return vw_rgba_of(vw_fma(weight, texel.x, sum.x), vw_fma(weight, texel.y, sum.y),
                      vw_fma(weight, texel.z, sum.z), vw_fma(weight, texel.w, sum.w));
}

#ifdef VW_IN_OPENCL
__constant sampler_t vw_linear_sampler =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
#define VW_READ_1D(texture, is_rgba, at) \
    ((void)(is_rgba), read_imagef(texture, vw_linear_sampler, (at)[0]))
#define VW_READ_2D(texture, is_rgba, at) \
    ((void)(is_rgba), read_imagef(texture, vw_linear_sampler, (float2)((at)[0], (at)[1])))
#define VW_READ_3D(texture, is_rgba, at) \
    ((void)(is_rgba),                    \
     read_imagef(texture, vw_linear_sampler, (float4)((at)[0], (at)[1], (at)[2], 0)))
#else
#define VW_READ(fetch, is_rgba, ...) \
    ((is_rgba) ? fetch<float4>(__VA_ARGS__) : vw_rgba_of(fetch<float>(__VA_ARGS__), 0, 0, 0))
#define VW_READ_1D(texture, is_rgba, at) VW_READ(tex1D, is_rgba, texture, (at)[0])
#define VW_READ_2D(texture, is_rgba, at) VW_READ(tex2D, is_rgba, texture, (at)[0], (at)[1])
#define VW_READ_3D(texture, is_rgba, at) VW_READ(tex3D, is_rgba, texture, (at)[0], (at)[1], (at)[2])
#endif

/* Once for each number of axes, as OpenCL has a type of image for each. */
VW_TEXTURE_FN vw_rgba vw_run_fetches_1d(const vw_voxels *voxels, vw_texture_1d texture,
                                        bool is_rgba, vw_fetch_plan plan)
{
    vw_rgba sum = vw_start_sum(&plan, voxels);
    vw_fetch fetch;
    for (int halves = 0; halves <= plan.parted; halves++) {
        VW_UNROLL
        for (int pairs = 0; pairs < 2; pairs++)
            if (vw_next_fetch(&plan, 1, halves, pairs, &fetch))
                sum = vw_add_weighted(sum, fetch.weight, VW_READ_1D(texture, is_rgba, fetch.at));
    }
    return sum;
}

VW_TEXTURE_FN vw_rgba vw_run_fetches_2d(const vw_voxels *voxels, vw_texture_2d texture,
                                        bool is_rgba, vw_fetch_plan plan)
{
    vw_rgba sum = vw_start_sum(&plan, voxels);
    vw_fetch fetch;
    for (int halves = 0; halves <= plan.parted; halves++) {
        VW_UNROLL
        for (int pairs = 0; pairs < 4; pairs++)
            if (vw_next_fetch(&plan, 2, halves, pairs, &fetch))
                sum = vw_add_weighted(sum, fetch.weight, VW_READ_2D(texture, is_rgba, fetch.at));
    }
    return sum;
}

VW_TEXTURE_FN vw_rgba vw_run_fetches_3d(const vw_voxels *voxels, vw_texture_3d texture,
                                        bool is_rgba, vw_fetch_plan plan)
{
    vw_rgba sum = vw_start_sum(&plan, voxels);
    vw_fetch fetch;
    for (int halves = 0; halves <= plan.parted; halves++) {
        VW_UNROLL
        for (int pairs = 0; pairs < 8; pairs++)
            if (vw_next_fetch(&plan, 3, halves, pairs, &fetch))
                sum = vw_add_weighted(sum, fetch.weight, VW_READ_3D(texture, is_rgba, fetch.at));
    }
    return sum;
}

#endif
