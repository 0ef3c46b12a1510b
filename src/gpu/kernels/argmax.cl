/* The class with the highest score. The voxels of a column that lie between the same two planes
 * share all their taps, so the thread of the first makes them all, VW_RUN at a time. */
#include "gpu/kernels/sample.h"
#include "math/score.h"

#define EACH_OF_RUN(i) \
    VW_UNROLL for (int i = 0; i < VW_RUN; i++) /* NOLINT(bugprone-macro-parentheses) */

VW_FN bool shares_taps(const vw_arguments *job, vw_index z, vw_i64 position)
{
    const vw_i64 own = vw_aligned_position(job, VW_Z, z);
    return z >= 0 && z < (vw_index)job->size[VW_Z] && !vw_falls_outside(job, VW_Z, own) &&
           vw_first_tap(own, vw_bits(job), VW_TAPS_Z) ==
               vw_first_tap(position, vw_bits(job), VW_TAPS_Z);
}

VW_FN vw_real blend(const vw_real *value, const vw_real *weight, int taps, bool carefully)
{
    return carefully ? vw_blend_carefully(value, weight, taps) : vw_blend(value, weight, taps);
}

VW_FN void score_planes(vw_source_pointer scores, const vw_stencil *at, bool carefully,
                        vw_real *planes)
{
    VW_UNROLL
    for (int z = 0; z < VW_TAPS_Z; z++) {
        vw_real rows[VW_TAPS_Y], row[VW_TAPS_X];
        VW_UNROLL
        for (int y = 0; y < VW_TAPS_Y; y++) {
            VW_UNROLL
            for (int x = 0; x < VW_TAPS_X; x++)
                row[x] = vw_load(scores +
                                 (at[VW_Z].offset[z] + at[VW_Y].offset[y] + at[VW_X].offset[x]));
            rows[y] = blend(row, at[VW_X].weight, VW_TAPS_X, carefully);
        }
        planes[z] = blend(rows, at[VW_Y].weight, VW_TAPS_Y, carefully);
    }
}

/* Returns false if a score was not finite, so that it must be done again, carefully. */
VW_FN bool elect(const vw_arguments *job, vw_source_pointer scores, const vw_stencil *at,
                 vw_real (*weights)[VW_TAPS_Z], bool carefully, int *winner)
{
    vw_real best[VW_RUN], zero = 0;
    EACH_OF_RUN(i)
    {
        best[i] = -2 * VW_REAL_MAX;
        winner[i] = 0;
    }
    _Pragma("unroll 2") for (int c = 0; c < (int)job->source_components; c++)
    {
        vw_real planes[VW_TAPS_Z];
        score_planes(scores + c * job->source.stride[VW_COMPONENT], at, carefully, planes);
        zero = vw_fma(planes[VW_TAPS_Z - 1] - planes[0], 0, zero);
        EACH_OF_RUN(i)
        {
            const vw_real score =
                vw_rounded_score(blend(planes, weights[i], VW_TAPS_Z, carefully), VW_SCORE_TYPE);
            const bool beats = carefully ? vw_score_beats(score, best[i]) : score > best[i];
            winner[i] = beats ? c : winner[i];
            best[i] = beats ? score : best[i];
        }
    }
    return zero == 0;
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_i64 position[3];
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        position[a] = vw_aligned_position(job, a, voxel[a]);
    const vw_target_pointer labels = target + vw_layer_offset(&job->target, frame, 0);
    if (vw_any_outside(job, position)) {
        labels[vw_voxel_offset(&job->target, voxel)] = (vw_target_bits)job->outside;
        return;
    }
    if (shares_taps(job, voxel[VW_Z] - 1, position[VW_Z]))
        return;

    vw_stencil at[3];
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        vw_place_stencil(job, a, position[a], &at[a]);
    const vw_source_pointer scores = source + vw_layer_offset(&job->source, frame, 0);
    do {
        vw_real weights[VW_RUN][VW_TAPS_Z];
        EACH_OF_RUN(i)
        vw_weights(
            vw_fraction(vw_aligned_position(job, VW_Z, voxel[VW_Z] + i), vw_bits(job), VW_TAPS_Z),
            VW_TAPS_Z, weights[i]);
        int winner[VW_RUN];
        if (!elect(job, scores, at, weights, false, winner))
            elect(job, scores, at, weights, true, winner);
        EACH_OF_RUN(i)
        {
            if (shares_taps(job, voxel[VW_Z], position[VW_Z]))
                labels[vw_voxel_offset(&job->target, voxel)] = (vw_target_bits)winner[i];
            voxel[VW_Z]++;
        }
    } while (shares_taps(job, voxel[VW_Z], position[VW_Z]));
}
