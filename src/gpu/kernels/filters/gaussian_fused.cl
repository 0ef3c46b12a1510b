/* A short Gaussian or mean. A thread sums a run of one column along z and y in its registers. For
 * x, the group transposes its tile in shared memory and does the same along the rows. Another
 * kernel may have summed along z, whose taps the arguments then still count. */
#if VW_SUMS_ARE_WHOLE && !VW_REAL_IS_DOUBLE && VW_TAPS_Y <= 32
#define VW_RESIDENT_THREADS 1024
#endif

#include "gpu/kernels/common/access.h"
#include "math/blur.h"
#include "math/sum.h"
#include "math/window.h"

#define ROWS (VW_RUN + VW_TAPS_Y - 1)
#define PITCH (VW_THREADS + 1) /* odd, so that a column lies in every bank */

/* The weight of a window's taps inside the image, the weight to divide by, and its reciprocal. */
typedef struct mean_divisor {
    vw_real found, counted, scale;
} mean_divisor;

VW_FN mean_divisor divisor_of(const vw_arguments *job, int axis, vw_real found, vw_real total)
{
    const vw_real counted = job->sampling.kernels[axis].crops ? found : total;
    const mean_divisor made = {found, counted, 1 / counted};
    return made;
}

/* The divisor along one axis for one of the target's voxels, if each tap weighs 1. */
VW_FN mean_divisor unweighted_divisor(const vw_arguments *job, int axis, vw_index voxel)
{
    const int taps = job->taps[axis];
    const vw_index first = vw_window_start((vw_index)job->start[axis] + voxel, taps);
    return divisor_of(job, axis, (vw_real)vw_taps_on_voxels(&job->window[axis], first, taps),
                      (vw_real)taps);
}

VW_FN mean_divisor divisor_product(mean_divisor a, mean_divisor b)
{
    const mean_divisor product = {a.found * b.found, a.counted * b.counted, a.scale * b.scale};
    return product;
}

VW_FN vw_real divided(const vw_arguments *job, vw_sum sum, mean_divisor all)
{
    if (VW_CONSTANT_COUNTS)
        sum = vw_with_terms(sum, (vw_sum)vw_border(job), (vw_sum)(all.counted - all.found));
    if (VW_SUMS_ARE_WHOLE && !VW_SUMS_ARE_SMALL)
        return vw_mean(sum, (vw_sum)all.counted, 1, vw_is_integer(VW_TARGET_TYPE));
    const vw_real real = (vw_real)sum, quotient = real * all.scale;
    /* One Newton step makes a whole or half result exact. */
    return VW_SUMS_ARE_WHOLE ? vw_fma(vw_fma(-quotient, all.counted, real), all.scale, quotient)
                             : quotient;
}

VW_FN vw_target_bits mean_result(const vw_arguments *job, vw_sum sum, mean_divisor all)
{
    /* A mean of bytes is a half or at least two nudges from one, beyond any rounding error. */
    const vw_real nudge = VW_REAL(0.25) / VW_MAX_BYTES_IN_MEAN;
    if (VW_MEANS_BYTES)
        return (vw_target_bits)(int)VW_MATH(floor)(
            vw_fma((vw_real)sum, all.scale, VW_REAL(0.5) + nudge));
    return vw_result(job, divided(job, sum, all));
}

typedef struct tables {
    vw_real weight[3][VW_MAX_FUSED_TAPS];
    vw_i64 rows[ROWS]; /* their offsets in memory */
    int has_row[ROWS]; /* one that is beyond the image has another's offset */
    mean_divisor of_row[VW_RUN];
} tables;

VW_FN vw_real weight_of(VW_LOCAL const tables *table, int axis, int k)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.*): other threads filled the table */
    return vw_taps(axis) == 1 ? 1 : table->weight[axis][k];
}

VW_FN mean_divisor divisor_at(const vw_arguments *job, VW_LOCAL const tables *table, int axis,
                              vw_index voxel)
{
    if (VW_SUMS_ARE_WHOLE)
        return unweighted_divisor(job, axis, voxel);
    const vw_index centre = (vw_index)job->start[axis] + voxel;
    vw_real found = 0, total = 0;
    VW_LOOP
    for (int k = 0; k < vw_taps(axis); k++) {
        const bool finds =
            !VW_HAS_BORDER || vw_tap_is_on_voxel(&job->window[axis], centre, vw_taps(axis), k);
        total += weight_of(table, axis, k);
        found += finds ? weight_of(table, axis, k) : 0;
    }
    return divisor_of(job, axis, found, total);
}

VW_FN void fill_tables(const vw_arguments *job, const vw_index first[3], VW_LOCAL tables *table)
{
    /* Weights that sum to less than 1 cannot overflow. */
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        if (!VW_SUMS_ARE_WHOLE && VW_THREAD < vw_taps(a))
            table->weight[a][VW_THREAD] =
                vw_blur_weight(&job->sampling.kernels[a], vw_taps(a), VW_THREAD) /
                (vw_real)(vw_taps(a) + 1);
    if (VW_THREAD < ROWS) {
        const vw_index y =
            vw_locate_voxel(job, VW_Y, vw_window_start(first[VW_Y] + VW_THREAD, VW_TAPS_Y));
        table->rows[VW_THREAD] = y < 0 ? 0 : y * vw_source_stride(job, VW_Y);
        table->has_row[VW_THREAD] = y >= 0;
    }
    VW_BARRIER();
    if (VW_THREAD < VW_RUN)
        table->of_row[VW_THREAD] =
            divisor_product(divisor_at(job, table, VW_Y, first[VW_Y] + VW_THREAD),
                            divisor_at(job, table, VW_Z, first[VW_Z]));
}

/* Loads the thread's column, summed along z. Loading a voxel in place of one that is beyond the
 * image, and then leaving it out, is cheaper than a condition on each load. */
VW_FN void load_column(const vw_arguments *job, vw_source_pointer source, const vw_index first[3],
                       VW_LOCAL const tables *table, vw_sum *line)
{
    const vw_index place = vw_lesser(VW_THREAD, VW_STRIP_WIDTH + VW_TAPS_X - 2);
    const vw_index x = vw_locate_voxel(job, VW_X, vw_window_start(first[VW_X] + place, VW_TAPS_X));
    vw_source_pointer column[VW_TAPS_Z];
    bool exists[VW_TAPS_Z];
    VW_UNROLL
    for (int k = 0; k < VW_TAPS_Z; k++) {
        const vw_index z = vw_locate_voxel(job, VW_Z, vw_window_start(first[VW_Z] + k, VW_TAPS_Z));
        exists[k] = !VW_HAS_BORDER || (x >= 0 && z >= 0);
        column[k] =
            source +
            (exists[k] ? x * vw_source_stride(job, VW_X) + z * vw_source_stride(job, VW_Z) : 0);
    }
    VW_UNROLL
    for (int i = 0; i < ROWS; i++) {
        vw_sum sum = 0;
        VW_UNROLL
        for (int k = 0; k < VW_TAPS_Z; k++) {
            /* NOLINTNEXTLINE(clang-analyzer-core.*): other threads filled the table */
            const vw_source_bits bits = column[k][table->rows[i]];
            const vw_sum term = VW_SUMS_ARE_WHOLE ? vw_whole_of(bits, VW_SOURCE_TYPE)
                                                  : vw_term(bits, VW_SOURCE_TYPE, VW_SUM_OF_VALUES,
                                                            weight_of(table, VW_Z, k));
            const vw_sum counted = VW_SUMS_ARE_WHOLE ? term * exists[k] : exists[k] ? term : 0;
            sum = k ? sum + counted : counted;
        }
        line[i] = !VW_HAS_BORDER || table->has_row[i] ? sum : 0;
    }
}

VW_FN void sum_line(VW_LOCAL const tables *table, int axis, const vw_sum *line, vw_sum *sums)
{
#if VW_SUMS_ARE_WHOLE
    sums[0] = 0;
    VW_UNROLL
    for (int k = 0; k < vw_taps(axis); k++)
        sums[0] += line[k];
    VW_UNROLL
    for (int i = 1; i < VW_RUN; i++)
        sums[i] = sums[i - 1] - line[i - 1] + line[i - 1 + vw_taps(axis)];
    (void)table;
#else
    VW_UNROLL
    for (int k = 0; k < vw_taps(axis); k++) {
        const vw_real weight = weight_of(table, axis, k);
        VW_UNROLL
        for (int i = 0; i < VW_RUN; i++)
            sums[i] = k ? vw_fma(weight, line[i + k], sums[i]) : weight * line[i];
    }
#endif
}

/* Takes each thread's column, and gives the first VW_STRIP_WIDTH threads a summed one. */
VW_FN void sum_rows(VW_LOCAL const tables *table, vw_sum *column, VW_LOCAL vw_sum *tile)
{
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++)
        tile[i * PITCH + VW_THREAD] = column[i];
    VW_BARRIER();
    const bool works = VW_THREAD < VW_STRIP_WIDTH;
    VW_LOCAL vw_sum *part = tile + VW_THREAD % VW_RUN * PITCH + VW_THREAD / VW_RUN * VW_RUN;
    if (works) {
        vw_sum line[VW_RUN + VW_TAPS_X - 1];
        VW_UNROLL
        for (int i = 0; i < VW_RUN + VW_TAPS_X - 1; i++)
            line[i] = part[i];
        sum_line(table, VW_X, line, column);
    }
    VW_BARRIER();
    if (works) {
        VW_UNROLL
        for (int i = 0; i < VW_RUN; i++)
            part[i] = column[i];
    }
    VW_BARRIER();
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++)
        column[i] = tile[i * PITCH + VW_THREAD];
}

VW_KERNEL
{
    VW_SHARED tables table;
    VW_SHARED vw_sum tile[VW_TAPS_X > 1 ? VW_RUN * PITCH : 1];
    const vw_arguments *job = &arguments;
    vw_index first[3], component;
    const vw_index frame = vw_find_piece_in_row(job, VW_Y, first, &component);
    fill_tables(job, first, &table);

    vw_sum line[ROWS], column[VW_RUN];
    load_column(job, source + vw_layer_offset(&job->source, frame, component), first, &table, line);
    sum_line(&table, VW_Y, line, column);
    if (VW_TAPS_X > 1)
        sum_rows(&table, column, tile);
    else
        VW_BARRIER();

    const int count = vw_piece_length(job, VW_Y, first);
    if (VW_THREAD >= vw_piece_length(job, VW_X, first))
        return;
    first[VW_X] += VW_THREAD;
    const mean_divisor of_column = divisor_at(job, &table, VW_X, first[VW_X]);
    vw_target_pointer to = target + vw_layer_offset(&job->target, frame, component) +
                           vw_voxel_offset(&job->target, first);
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++, to += job->target.stride[VW_Y]) {
        if (i == count)
            return;
        VW_STORE_ONCE(to, mean_result(job, column[i], divisor_product(of_column, table.of_row[i])));
    }
}
