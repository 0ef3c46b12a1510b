/* Each group scans one piece of the source, in some of its frames. It leaves the range of the valid
 * values, and the box around the others, for the host to read back. */
#include "gpu/kernels/common/valid.h"

#define INSIDE_NO_PIECE 0x7fffffff

/* The least and the negated greatest of each, so that all are joined alike. */
typedef struct findings {
    vw_real value[2];
    int gap[3][2]; /* counted from the piece's first voxel */
} findings;

VW_FN int least_of(int a, int b)
{
    return a < b ? a : b;
}

VW_FN void note_gap(findings *found, int axis, int place, bool is_gap)
{
    found->gap[axis][0] = least_of(found->gap[axis][0], is_gap ? place : INSIDE_NO_PIECE);
    found->gap[axis][1] = least_of(found->gap[axis][1], is_gap ? -place : INSIDE_NO_PIECE);
}

VW_FN void scan_layer(const vw_arguments *job, vw_source_pointer source, vw_points_pointer mask,
                      const vw_index first[3], vw_index frame, vw_index c, findings *found)
{
    const int width = vw_piece_length(job, VW_X, first);
    for (int z = 0; z < vw_piece_length(job, VW_Z, first); z++) {
        for (int y = (int)vw_thread_along(VW_Y); y < vw_piece_length(job, VW_Y, first);
             y += VW_THREADS_Y) {
            bool has_gap = false;
            VW_UNROLL_BY(8)
            for (int x = (int)vw_thread_along(VW_X); x < width; x += VW_THREADS_X) {
                const vw_index voxel[3] = {first[VW_X] + x, first[VW_Y] + y, first[VW_Z] + z};
                vw_real value;
                const bool valid = vw_load_valid(job, source, mask, voxel, frame, c, &value);
                found->value[0] = fmin(found->value[0], valid ? value : VW_REAL_MAX);
                found->value[1] = fmin(found->value[1], valid ? -value : VW_REAL_MAX);
                note_gap(found, VW_X, x, !valid);
                has_gap |= !valid;
            }
            note_gap(found, VW_Y, y, has_gap);
            note_gap(found, VW_Z, z, has_gap);
        }
    }
}

VW_FN void join(VW_LOCAL findings *found, VW_LOCAL const findings *other)
{
    VW_UNROLL
    for (int end = 0; end < 2; end++) {
        found->value[end] = fmin(found->value[end], other->value[end]);
        VW_UNROLL
        for (int a = 0; a < 3; a++)
            found->gap[a][end] = least_of(found->gap[a][end], other->gap[a][end]);
    }
}

VW_KERNEL
{
    VW_SHARED findings of_thread[VW_THREADS];
    const vw_arguments *job = &arguments;
    vw_index first[3];
    const vw_i64 first_frame = vw_find_piece(job, first) * job->frames_in_turn;
    findings found = {{VW_REAL_MAX, VW_REAL_MAX}, {{0}}};
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        found.gap[a][0] = found.gap[a][1] = INSIDE_NO_PIECE;
    for (vw_i64 f = first_frame; f < first_frame + job->frames_in_turn && f < job->frames; f++)
        for (vw_index c = 0; c < (vw_index)job->components; c++)
            scan_layer(job, source, points, first, (vw_index)f, c, &found);

    of_thread[VW_THREAD] = found;
    for (int apart = VW_THREADS / 2; apart > 0; apart /= 2) {
        VW_BARRIER();
        if (VW_THREAD < apart)
            join(&of_thread[VW_THREAD], &of_thread[VW_THREAD + apart]);
    }
    if (VW_THREAD > 0)
        return;
    found = of_thread[0];
    VW_GLOBAL vw_scanned *left =
        (VW_GLOBAL vw_scanned *)readback +
        (VW_GROUP_X + job->pieces[VW_X] * (VW_GROUP_Y + job->pieces[VW_Y] * VW_GROUP_Z));
    left->least = vw_encode(found.value[0], VW_REAL_TYPE, VW_ROUND_NEAREST, 0);
    left->greatest = vw_encode(-found.value[1], VW_REAL_TYPE, VW_ROUND_NEAREST, 0);
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        left->first_gap[a] = found.gap[a][0];
        left->last_gap[a] = -found.gap[a][1];
    }
}
