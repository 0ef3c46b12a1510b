/* Shrinking to the mean, the least or the greatest. The threads of a row reduce a few columns each,
 * down all the rows of their blocks, and then each reduces one block's columns. The columns of a
 * wide block wrap around. For the least and the greatest, the first part of a sum is a rank. */
#include "gpu/kernels/filters/terms.h"

#define COLUMNS (VW_RUN * VW_THREADS_X)
#define BATCH VW_TAPS_Y /* of rows that are loaded together */
#define RANKS (VW_REDUCE != VW_REDUCE_MEAN)
#define LEAST (VW_REDUCE == VW_REDUCE_MIN)
#define EACH_COLUMN(i) \
    VW_UNROLL for (int i = 0; i < VW_RUN; i++) /* NOLINT(bugprone-macro-parentheses) */

VW_FN vw_sum combined(int part, vw_sum a, vw_sum b)
{
    return !RANKS || part == VW_SUM_OF_VALID ? a + b : (vw_key)a > (vw_key)b ? a : b;
}

VW_FN void load_terms(const vw_arguments *job, vw_cursor at, bool exists, vw_sum *terms)
{
    vw_load_terms(job, at, exists, terms);
    if (RANKS && exists)
        terms[0] = VW_HAS_MISSING && !terms[VW_SUM_OF_VALID % VW_PARTS]
                       ? 0
                       : (vw_sum)vw_rank_of(*at.value, VW_SOURCE_TYPE, LEAST);
}

/* Adds a plane to the sums of the thread's columns, the first `width` of which exist. */
VW_FN void reduce_plane(const vw_arguments *job, vw_cursor at, vw_index width, int height,
                        vw_sum (*sums)[VW_PARTS])
{
    /* Floats are summed a plane at a time, which keeps their sums short. */
    vw_sum of_plane[VW_RUN][VW_PARTS] = {{0}};
    VW_LOOP
    for (int done = 0; done < height; done += BATCH) {
        vw_sum terms[BATCH][VW_RUN][VW_PARTS];
        VW_UNROLL
        for (int y = 0; y < BATCH; y++)
            EACH_COLUMN(i)
        load_terms(job, vw_moved(job, vw_moved(job, at, VW_Y, done + y), VW_X, i * VW_THREADS_X),
                   (done + y < height) & (i * VW_THREADS_X < width), terms[y][i]);
        VW_UNROLL
        for (int y = 0; y < BATCH; y++)
            EACH_COLUMN(i)
        VW_EACH_PART(p)
        of_plane[i][p] = combined(p, of_plane[i][p], terms[y][i][p]);
    }
    EACH_COLUMN(i)
    VW_EACH_PART(p)
    sums[i][p] = combined(p, sums[i][p], of_plane[i][p]);
}

VW_FN void reduce_columns(const vw_arguments *job, const vw_blocks *blocks,
                          VW_LOCAL vw_sum *columns)
{
    vw_sum sums[VW_RUN][VW_PARTS] = {{0}};
    for (vw_index x = vw_thread_along(VW_X); x < blocks->size[VW_X]; x += COLUMNS)
        for (vw_index z = 0; z < blocks->size[VW_Z]; z++)
            reduce_plane(job, vw_moved(job, vw_moved(job, blocks->first, VW_Z, z), VW_X, x),
                         blocks->size[VW_X] - x, (int)blocks->size[VW_Y], sums);
    EACH_COLUMN(i)
    VW_EACH_PART(p)
    columns[p * COLUMNS + i * VW_THREADS_X + vw_thread_along(VW_X)] = sums[i][p];
}

VW_FN vw_target_bits reduce_block(const vw_arguments *job, const vw_blocks *blocks, int number,
                                  VW_LOCAL const vw_sum *columns)
{
    const int first = number * job->taps[VW_X];
    const vw_index width = vw_lesser(job->taps[VW_X], blocks->size[VW_X] - first);
    vw_sum sums[VW_PARTS] = {0};
    for (int x = 0; x < vw_lesser(width, COLUMNS); x++)
        VW_EACH_PART(p)
    /* NOLINTNEXTLINE(clang-analyzer-core.*): other threads filled `columns` */
    sums[p] = combined(p, sums[p], columns[p * COLUMNS + first + x]);
    const vw_sum taps = (vw_sum)width * (vw_sum)blocks->size[VW_Y] * (vw_sum)blocks->size[VW_Z];
    if (!RANKS)
        return vw_mean_result(job, sums, taps);
    return vw_has_too_few(job, (vw_real)sums[VW_SUM_OF_VALID % VW_PARTS], (vw_real)taps)
               ? (vw_target_bits)job->sampling.missing
               : vw_recoded_result(job, vw_bits_of_rank((vw_key)sums[0], VW_SOURCE_TYPE, LEAST),
                                   false);
}

VW_KERNEL
{
    VW_SHARED vw_sum all_columns[VW_THREADS_Y][VW_PARTS * COLUMNS];
    const vw_arguments *job = &arguments;
    VW_LOCAL vw_sum *columns = all_columns[vw_thread_along(VW_Y)];
    vw_index first[3], component;
    const vw_index frame = vw_find_piece_in_row(job, VW_Y, first, &component);
    const vw_cursor layer = vw_cursor_of(job, source, points, frame, component);
    const int width = vw_piece_length(job, VW_X, first), height = vw_piece_length(job, VW_Y, first);
    for (int done = 0; done < height; done += VW_THREADS_Y) {
        const vw_index voxel[3] = {first[VW_X], first[VW_Y] + done + vw_thread_along(VW_Y),
                                   first[VW_Z]};
        const bool exists = voxel[VW_Y] < first[VW_Y] + height;
        const vw_blocks blocks = vw_blocks_at(job, layer, voxel, width);
        if (exists)
            reduce_columns(job, &blocks, columns);
        VW_BARRIER();
        const vw_target_pointer to = target + vw_layer_offset(&job->target, frame, component) +
                                     vw_voxel_offset(&job->target, voxel);
        for (int x = (int)vw_thread_along(VW_X); exists && x < width; x += VW_THREADS_X)
            to[x * (vw_index)job->target.stride[VW_X]] = reduce_block(job, &blocks, x, columns);
        VW_BARRIER();
    }
}
