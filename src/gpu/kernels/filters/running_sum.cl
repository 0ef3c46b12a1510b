/* A mean's sums along one axis. A thread slides along a stretch of one line, and loads a batch of
 * voxels at a time so that they travel together. */
#include "gpu/kernels/filters/terms.h"

#define AXIS VW_PASS_AXIS
#define BATCH (VW_PARTS * VW_SUM_SIZE > 8 ? 4 : 8)
#define EACH_OF_BATCH(i) \
    VW_UNROLL for (int i = 0; i < BATCH; i++) /* NOLINT(bugprone-macro-parentheses) */

typedef vw_sum batch[BATCH][VW_PARTS];

VW_FN void locate_batch(const vw_window *window, vw_index first, vw_index *held)
{
    EACH_OF_BATCH(i)
    held[i] = first - (vw_index)window->start + i;
    if (vw_window_holds(window, first, BATCH))
        return;
    /* A loop keeps the code short. Shifting the array along keeps it in registers. */
    VW_LOOP
    for (int k = 0; k < BATCH; k++) {
        const vw_index last = vw_locate(window, first + k);
        EACH_OF_BATCH(i)
        held[i] = i == BATCH - 1 ? last : held[(i + 1) % BATCH];
    }
}

/* The terms from index `first` on, and zeros after `count` of them. */
VW_FN void load_batch(const vw_arguments *job, vw_cursor line, vw_index first, int count,
                      batch terms)
{
    vw_index held[BATCH];
    locate_batch(&job->window[AXIS], first, held);
    EACH_OF_BATCH(i)
    vw_load_terms(job, vw_moved(job, line, AXIS, held[i]),
                  (i < count) & (!VW_HAS_BORDER || held[i] >= 0), terms[i]);
}

VW_FN vw_target_pointer place_of(const vw_arguments *job, vw_target_pointer sums, int step,
                                 int part)
{
    return sums + step * (vw_index)job->target.stride[AXIS] +
           part * job->target.stride[VW_COMPONENT];
}

#if VW_SUMS_ARE_WHOLE
/* Makes `count` sums, of which the first is that of the window from index `first`. */
VW_FN void sum_windows(const vw_arguments *job, vw_cursor line, vw_index first, int count,
                       vw_target_pointer sums)
{
    const int taps = job->taps[AXIS];
    vw_sum sum[VW_PARTS] = {0};
    batch entering, leaving;
    for (int done = 0; done < taps - 1; done += BATCH) {
        load_batch(job, line, first + done, taps - 1 - done, entering);
        EACH_OF_BATCH(i)
        VW_EACH_PART(p)
        sum[p] += entering[i][p];
    }
    for (int done = 0; done < count; done += BATCH) {
        load_batch(job, line, first + done + taps - 1, count - done, entering);
        load_batch(job, line, first + done, count - done, leaving);
        EACH_OF_BATCH(i)
        {
            VW_EACH_PART(p)
            {
                sum[p] += entering[i][p];
                if (i < count - done)
                    *place_of(job, sums, done + i, p) = (vw_target_bits)sum[p];
                sum[p] -= leaving[i][p];
            }
        }
    }
}
#else
/* Subtracting would never recover from a NaN or a huge value. So a window is the end of one block
 * of `taps` voxels plus the start of the next. The ends wait in the target. */
VW_FN void sum_ends(const vw_arguments *job, vw_cursor line, vw_index block, int count,
                    vw_target_pointer sums)
{
    const int taps = job->taps[AXIS];
    vw_sum sum[VW_PARTS] = {0};
    batch terms;
    for (int left = (taps - 1) / BATCH * BATCH; left >= 0; left -= BATCH) {
        load_batch(job, line, block + left, taps - left, terms);
        EACH_OF_BATCH(back)
        {
            const int i = BATCH - 1 - back;
            VW_EACH_PART(p)
            {
                sum[p] += terms[i][p];
                if (left + i < count)
                    *place_of(job, sums, left + i, p) = vw_result(job, sum[p]);
            }
        }
    }
}

VW_FN void add_starts(const vw_arguments *job, vw_cursor line, vw_index next_block, int count,
                      vw_target_pointer sums)
{
    vw_sum sum[VW_PARTS] = {0};
    batch terms, ends;
    for (int done = 1; done < count; done += BATCH) {
        load_batch(job, line, next_block + done - 1, count - done, terms);
        EACH_OF_BATCH(i)
        VW_EACH_PART(p)
        ends[i][p] =
            done + i < count ? vw_decode(*place_of(job, sums, done + i, p), VW_TARGET_TYPE) : 0;
        EACH_OF_BATCH(i)
        {
            VW_EACH_PART(p)
            {
                sum[p] += terms[i][p];
                if (done + i < count)
                    *place_of(job, sums, done + i, p) = vw_result(job, ends[i][p] + sum[p]);
            }
        }
    }
}

VW_FN void sum_windows(const vw_arguments *job, vw_cursor line, vw_index first, int count,
                       vw_target_pointer sums)
{
    const int taps = job->taps[AXIS];
    for (int done = 0; done < count; done += taps) {
        const int length = (int)vw_lesser(taps, count - done);
        sum_ends(job, line, first + done, length, place_of(job, sums, done, 0));
        add_starts(job, line, first + done + taps, length, place_of(job, sums, done, 0));
    }
}
#endif

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], component;
    const vw_index frame = vw_find_piece_in_row(job, VW_Y, voxel, &component);
    if (!vw_enter_piece(job, voxel))
        return;
    vw_cursor line = vw_cursor_of(job, source, points, frame, component);
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        if (a != AXIS)
            line = vw_moved_to(job, line, a, voxel[a]);
    sum_windows(job, line,
                vw_window_start((vw_index)job->start[AXIS] + voxel[AXIS], job->taps[AXIS]),
                vw_piece_length(job, AXIS, voxel),
                target + vw_layer_offset(&job->target, frame, component * VW_PARTS) +
                    vw_voxel_offset(&job->target, voxel));
}
