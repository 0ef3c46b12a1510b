/* A mean's last launch: the sums along x, and the division. A group lays a few rows end to end in
 * shared memory, where each step doubles the length of their sums. */
#include "gpu/kernels/filters/terms.h"

#define RUN (VW_MEAN_SLOTS / VW_THREADS)
#define EACH_SLOT(i) \
    VW_UNROLL for (int i = 0; i < RUN; i++) /* NOLINT(bugprone-macro-parentheses) */

/* Replaces the value in each of the thread's slots with the sum of `taps` from there on. Sums that
 * run into the next row, or off the end, are of no use to anyone. */
VW_FN void sum_along_x(vw_sum *values, int taps, VW_LOCAL vw_sum *shared)
{
    int bit = 0;
    while (taps >> bit > 1)
        bit++;
    vw_sum sums[RUN];
    EACH_SLOT(i)
    sums[i] = values[i];
    VW_LOCAL vw_sum *own = shared + VW_THREAD;
    for (; bit > 0; bit--) {
        const int reach = taps >> bit;
        VW_BARRIER();
        EACH_SLOT(i)
        own[i * VW_THREADS] = sums[i];
        VW_BARRIER();
        if (taps >> (bit - 1) & 1) {
            EACH_SLOT(i)
            sums[i] = values[i] + (own[i * VW_THREADS + 1] + own[i * VW_THREADS + 1 + reach]);
        } else {
            EACH_SLOT(i)
            sums[i] += own[i * VW_THREADS + reach];
        }
    }
    EACH_SLOT(i)
    values[i] = sums[i];
}

VW_FN int taps_on_voxels(const vw_arguments *job, int axis, vw_index voxel)
{
    return vw_taps_on_voxels(&job->window[axis],
                             vw_window_start((vw_index)job->start[axis] + voxel, job->taps[axis]),
                             job->taps[axis]);
}

VW_FN vw_target_bits mean_of_sums(const vw_arguments *job, vw_sum *sums, const int on_voxels[3])
{
    vw_sum found = 1, taps = 1;
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        found *= (vw_sum)on_voxels[a];
        taps *= (vw_sum)(job->sampling.kernels[a].crops ? on_voxels[a] : job->taps[a]);
    }
    if (VW_CONSTANT_COUNTS) {
        VW_EACH_PART(p)
        sums[p] = vw_with_terms(sums[p],
                                vw_term_of_constant(job->sampling.border_label, vw_border(job),
                                                    VW_VOXEL_TYPE, p, vw_term_scale(job)),
                                taps - found);
    }
    return vw_mean_result(job, sums, taps);
}

VW_KERNEL
{
    /* The last slots read half a window beyond the end. */
    VW_SHARED vw_sum shared[VW_MEAN_SLOTS + VW_MAX_DOUBLED_TAPS / 2 + 1];
    const vw_arguments *job = &arguments;
    vw_index first[3], component;
    const vw_index frame = vw_find_piece_in_row(job, VW_Y, first, &component);
    const int taps = job->pass_taps, width = vw_piece_length(job, VW_X, first);
    const int height = vw_piece_length(job, VW_Y, first), span = width + taps - 1;
    const int rows = VW_MEAN_SLOTS / span;
    for (int i = VW_MEAN_SLOTS + VW_THREAD; i <= VW_MEAN_SLOTS + taps / 2; i += VW_THREADS)
        shared[i] = 0;

    int row[RUN], column[RUN], on_voxels_x[RUN];
    vw_index held[RUN];
    int next_row = VW_THREAD / span, next_column = VW_THREAD % span;
    EACH_SLOT(i)
    {
        row[i] = next_row < rows ? next_row : height;
        column[i] = next_column;
        held[i] = vw_locate_voxel(job, VW_X, vw_window_start(first[VW_X] + column[i], taps));
        on_voxels_x[i] = taps_on_voxels(job, VW_X, first[VW_X] + column[i]);
        next_column += VW_THREADS % span;
        next_row += VW_THREADS / span + (next_column >= span);
        next_column -= next_column >= span ? span : 0;
    }
    const int on_voxels_z = taps_on_voxels(job, VW_Z, first[VW_Z]);
    const bool meets_edge = taps_on_voxels(job, VW_Y, first[VW_Y]) < job->taps[VW_Y] ||
                            taps_on_voxels(job, VW_Y, first[VW_Y] + height - 1) < job->taps[VW_Y];
    vw_cursor from = vw_cursor_of(job, source, points, frame, component);
    from = vw_moved_to(job, vw_moved_to(job, from, VW_Z, first[VW_Z]), VW_Y, first[VW_Y]);
    const vw_target_pointer to = target + vw_layer_offset(&job->target, frame, component) +
                                 vw_voxel_offset(&job->target, first);

    for (int done = 0; done < height; done += rows) {
        vw_sum sums[VW_PARTS][RUN], of_slot[VW_PARTS];
        EACH_SLOT(i)
        {
            const int y = done + row[i];
            vw_load_terms(job, vw_moved(job, vw_moved(job, from, VW_Y, y), VW_X, held[i]),
                          (y < height) & (held[i] >= 0), of_slot);
            VW_EACH_PART(p)
            sums[p][i] = of_slot[p];
        }
        VW_EACH_PART(p)
        sum_along_x(sums[p], taps, shared);
        EACH_SLOT(i)
        {
            const vw_index voxel[3] = {column[i], done + row[i], 0};
            if (voxel[VW_X] >= width || voxel[VW_Y] >= height)
                continue;
            int on_voxels[3] = {on_voxels_x[i], job->taps[VW_Y], on_voxels_z};
            if (meets_edge)
                on_voxels[VW_Y] = taps_on_voxels(job, VW_Y, first[VW_Y] + voxel[VW_Y]);
            VW_EACH_PART(p)
            of_slot[p] = sums[p][i];
            to[vw_voxel_offset(&job->target, voxel)] = mean_of_sums(job, of_slot, on_voxels);
        }
    }
}
