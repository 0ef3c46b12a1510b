/* The class with the highest score. The voxels between the same two rows and the same two planes
 * share all their taps, so a thread makes a patch of VW_RUN_ROWS by VW_RUN of them at a time. */
#include "gpu/kernels/sample/sample.h"
#include "math/score.h"

#define EACH(i, count) \
    VW_UNROLL for (int i = 0; i < (count); i++) /* NOLINT(bugprone-macro-parentheses) */

/* The voxels along y or z that share their taps, and are all inside or all outside. */
typedef struct run {
    vw_index first;
    int length;
    bool outside;
    vw_real weights[VW_RUN > VW_RUN_ROWS ? VW_RUN : VW_RUN_ROWS][2];
} run;

VW_FN int longest_run(int axis)
{
    return axis == VW_Y ? VW_RUN_ROWS : VW_RUN;
}

VW_FN run run_from(const vw_arguments *job, int axis, vw_index first)
{
    const vw_i64 start = vw_aligned_position(job, axis, first);
    const vw_index tap = vw_first_tap(start, vw_bits(job), vw_taps(axis));
    run made = {first, 0, vw_falls_outside(job, axis, start)};
    EACH(i, longest_run(axis))
    {
        const vw_i64 own = vw_aligned_position(job, axis, first + i);
        vw_spline_weights(vw_fraction(own, vw_bits(job), vw_taps(axis)), vw_taps(axis),
                          made.weights[i]);
        made.length += (made.length == i) & (first + i < (vw_index)job->size[axis]) &
                       (vw_falls_outside(job, axis, own) == made.outside) &
                       (vw_first_tap(own, vw_bits(job), vw_taps(axis)) == tap);
    }
    return made;
}

/* Where one thread's part of an axis ends: at the end of a run, if one is near. */
VW_FN vw_index handover(const vw_arguments *job, int axis, vw_index share)
{
    const vw_index at = vw_lesser(share * longest_run(axis), (vw_index)job->size[axis]);
    return at == 0 ? 0 : at - 1 + run_from(job, axis, at - 1).length;
}

VW_FN vw_real blend(const vw_real *value, const vw_real *weight, int taps, bool carefully)
{
    return carefully ? vw_blend_carefully(value, weight, taps) : vw_blend(value, weight, taps);
}

/* Returns false if a score was not finite. The caller must then try again `carefully`. */
VW_FN bool find_winners(const vw_arguments *job, vw_source_pointer scores, const vw_stencil *at,
                        const run *rows, const run *planes, bool carefully, int (*winner)[VW_RUN])
{
    vw_real best[VW_RUN_ROWS][VW_RUN], zero = 0;
    EACH(j, VW_RUN_ROWS) EACH(k, VW_RUN)
    {
        best[j][k] = -2 * VW_REAL_MAX;
        winner[j][k] = 0;
    }
    VW_UNROLL_BY(2)
    for (int c = 0; c < (int)job->source_components; c++) {
        vw_real corner[VW_TAPS_Z][VW_TAPS_Y], row[VW_TAPS_X], edge[VW_TAPS_Z];
        EACH(z, VW_TAPS_Z) EACH(y, VW_TAPS_Y)
        {
            EACH(x, VW_TAPS_X)
            row[x] =
                vw_load(scores + (at[VW_Z].offset[z] + at[VW_Y].offset[y] + at[VW_X].offset[x]));
            corner[z][y] = blend(row, at[VW_X].weight, VW_TAPS_X, carefully);
        }
        scores += job->source.stride[VW_COMPONENT];
        EACH(j, VW_RUN_ROWS)
        {
            EACH(z, VW_TAPS_Z)
            edge[z] = blend(corner[z], rows->weights[j], VW_TAPS_Y, carefully);
            zero = vw_fma(edge[VW_TAPS_Z - 1] - edge[0], 0, zero);
            EACH(k, VW_RUN)
            {
                const vw_real score = vw_rounded_score(
                    blend(edge, planes->weights[k], VW_TAPS_Z, carefully), VW_SCORE_TYPE);
                const bool beats =
                    carefully ? vw_score_beats(score, best[j][k]) : score > best[j][k];
                winner[j][k] = beats ? c : winner[j][k];
                best[j][k] = beats ? score : best[j][k];
            }
        }
    }
    return zero == 0;
}

VW_FN void make_patch(const vw_arguments *job, vw_source_pointer scores, vw_target_pointer labels,
                      vw_index x, const run *rows, const run *planes)
{
    const vw_index first[3] = {x, rows->first, planes->first};
    const bool outside = rows->outside || planes->outside ||
                         vw_falls_outside(job, VW_X, vw_aligned_position(job, VW_X, x));
    int winner[VW_RUN_ROWS][VW_RUN] = {{0}};
    if (!outside) {
        vw_stencil at[3];
        EACH(a, 3)
        vw_place_stencil(job, a, vw_aligned_position(job, a, first[a]), &at[a]);
        if (!find_winners(job, scores, at, rows, planes, false, winner))
            find_winners(job, scores, at, rows, planes, true, winner);
    }
    EACH(j, VW_RUN_ROWS) EACH(k, VW_RUN)
    {
        const vw_index voxel[3] = {x, rows->first + j, planes->first + k};
        if (j < rows->length && k < planes->length)
            labels[vw_voxel_offset(&job->target, voxel)] =
                outside ? (vw_target_bits)job->outside : (vw_target_bits)winner[j][k];
    }
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index first[3];
    const vw_index frame = vw_find_piece(job, first), x = first[VW_X] + vw_thread_along(VW_X);
    if (x >= (vw_index)job->size[VW_X])
        return;
    const vw_index row_share = first[VW_Y] / VW_RUN_ROWS + vw_thread_along(VW_Y);
    const vw_index first_row = handover(job, VW_Y, row_share);
    const vw_index end_row = handover(job, VW_Y, row_share + 1);
    const vw_index end_plane = handover(job, VW_Z, first[VW_Z] / VW_RUN + 1);
    for (vw_index z = handover(job, VW_Z, first[VW_Z] / VW_RUN); z < end_plane;) {
        run planes = run_from(job, VW_Z, z);
        planes.length = (int)vw_lesser(planes.length, end_plane - z);
        for (vw_index y = first_row; y < end_row;) {
            run rows = run_from(job, VW_Y, y);
            rows.length = (int)vw_lesser(rows.length, end_row - y);
            make_patch(job, source + vw_layer_offset(&job->source, frame, 0),
                       target + vw_layer_offset(&job->target, frame, 0), x, &rows, &planes);
            y += rows.length;
        }
        z += planes.length;
    }
}
