/* The B-spline prefilter. A thread filters a run of one column along VW_RUN_AXIS in its registers,
 * with a halo at both ends. For x, the group then transposes its tile in shared memory and does the
 * same along the rows. */
#include "gpu/kernels/common/access.h"

#define RUN VW_STRIP_RUN(VW_REAL_IS_DOUBLE)
#define RUN_HALO VW_HALO(VW_RUN_ORDER)
#define ROW_HALO VW_HALO(VW_ROW_ORDER)
#define MARGIN VW_PREFILTER_MARGIN(VW_ROW_ORDER, VW_REAL_IS_DOUBLE)
#define OTHER_AXIS (VW_Y + VW_Z - VW_RUN_AXIS)
#define PITCH (VW_THREADS + 1) /* odd, so that a column lies in every bank */

/* Filters a run that has a halo on both sides. */
VW_FN void filter_line(vw_real *line, int order)
{
    VW_UNROLL
    for (int p = 0; p < VW_POLE_COUNT(order); p++) {
        VW_UNROLL
        for (int i = 1; i < RUN + 2 * VW_HALO(order); i++)
            line[i] = vw_prefilter_step(line[i - 1], line[i], vw_pole(order, p));
    }
    VW_UNROLL
    for (int p = 0; p < VW_POLE_COUNT(order); p++) {
        VW_UNROLL
        for (int i = RUN + 2 * VW_HALO(order) - 2; i >= VW_HALO(order); i--)
            line[i] = vw_prefilter_step(line[i + 1], line[i], vw_pole(order, p));
    }
}

/* `rows` are where memory holds each voxel of the run and its halos. */
VW_FN void load_column(const vw_arguments *job, vw_source_pointer source, const vw_index first[3],
                       VW_LOCAL const vw_index *rows, vw_real *line)
{
    const vw_index x = vw_locate_voxel(job, VW_X, first[VW_X] + VW_THREAD - MARGIN);
    const vw_index other = vw_locate_voxel(job, OTHER_AXIS, first[OTHER_AXIS]);
    const bool all_border = VW_HAS_BORDER && (x < 0 || other < 0);
    const vw_index column =
        x * vw_source_stride(job, VW_X) + other * vw_source_stride(job, OTHER_AXIS);
    VW_UNROLL
    for (int i = 0; i < RUN + 2 * RUN_HALO; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.*): other threads filled `rows` */
        const bool is_border = all_border || (VW_HAS_BORDER && rows[i] < 0);
        const vw_index offset =
            is_border ? 0 : column + rows[i] * vw_source_stride(job, VW_RUN_AXIS);
        const vw_real value = vw_load(source + offset);
        line[i] = is_border ? vw_border(job) : value;
    }
    if (job->reading != VW_READ_VALUES) {
        VW_UNROLL
        for (int i = 0; i < RUN + 2 * RUN_HALO; i++)
            line[i] = vw_read_as(line[i], job->reading);
    }
}

/* Puts 0 for what is not finite, which the recursion would spread. Returns whether there was any.
 */
VW_FN bool close_gaps(vw_real *line)
{
    vw_real sum = 0;
    VW_UNROLL
    for (int i = 0; i < RUN + 2 * RUN_HALO; i++)
        sum += line[i];
    if (vw_is_finite(sum))
        return false;
    bool has_gaps = false;
    VW_UNROLL
    for (int i = 0; i < RUN + 2 * RUN_HALO; i++) {
        has_gaps |= !vw_is_finite(line[i]);
        line[i] = vw_is_finite(line[i]) ? line[i] : 0;
    }
    return has_gaps;
}

/* Takes each thread's column, and gives the first VW_STRIP_WIDTH threads a filtered one. */
VW_FN void filter_rows(vw_real *column, VW_LOCAL vw_real *tile)
{
    VW_UNROLL
    for (int i = 0; i < RUN; i++)
        tile[i * PITCH + VW_THREAD] = column[i];
    VW_BARRIER();
    const bool works = VW_THREAD < VW_STRIP_WIDTH;
    VW_LOCAL vw_real *part = tile + VW_THREAD % RUN * PITCH + MARGIN + VW_THREAD / RUN * RUN;
    vw_real line[RUN + 2 * ROW_HALO];
    if (works) {
        VW_UNROLL
        for (int i = 0; i < RUN + 2 * ROW_HALO; i++)
            line[i] = part[i - ROW_HALO];
        filter_line(line, VW_ROW_ORDER);
    }
    VW_BARRIER();
    if (works) {
        VW_UNROLL
        for (int i = 0; i < RUN; i++)
            part[i] = line[ROW_HALO + i];
    }
    VW_BARRIER();
    if (works) {
        VW_UNROLL
        for (int i = 0; i < RUN; i++)
            column[i] = tile[i * PITCH + MARGIN + VW_THREAD];
    }
}

VW_KERNEL
{
    VW_SHARED vw_index rows[RUN + 2 * RUN_HALO];
    VW_SHARED vw_real tile[VW_ROW_ORDER ? RUN * PITCH : 1];
    const vw_arguments *job = &arguments;
    vw_index first[3], component;
    const vw_index frame = vw_find_piece_in_row(job, VW_RUN_AXIS, first, &component);
    if (VW_THREAD < RUN + 2 * RUN_HALO)
        rows[VW_THREAD] =
            vw_locate_voxel(job, VW_RUN_AXIS, first[VW_RUN_AXIS] + VW_THREAD - RUN_HALO);
    VW_BARRIER();

    vw_real line[RUN + 2 * RUN_HALO];
    vw_real *column = line + RUN_HALO;
    load_column(job, source + vw_layer_offset(&job->source, frame, component), first, rows, line);
    if (job->ticket && close_gaps(line))
        readback[VW_FLAG_WRONG_AT_GAPS] = job->ticket;
    filter_line(line, VW_RUN_ORDER);
    if (VW_ROW_ORDER)
        filter_rows(column, tile);

    first[VW_X] += VW_THREAD;
    if (VW_THREAD >= VW_STRIP_WIDTH || first[VW_X] >= (vw_index)job->size[VW_X])
        return;
    bool finite = true; /* the recursion spreads an overflow over the whole run */
    VW_UNROLL
    for (int i = 0; i < (VW_ROW_ORDER ? RUN : 1); i++)
        finite &= vw_is_finite(column[i]);
    if (!finite && job->ticket)
        readback[VW_FLAG_NEEDS_MASK] = job->ticket;
    const vw_target_pointer to = target + vw_layer_offset(&job->target, frame, component) +
                                 vw_voxel_offset(&job->target, first);
    const vw_index count = (vw_index)job->size[VW_RUN_AXIS] - first[VW_RUN_AXIS];
    VW_UNROLL
    for (int i = 0; i < RUN; i++)
        if (i < count)
            VW_STORE_ONCE(to + i * (vw_index)job->target.stride[VW_RUN_AXIS],
                          vw_result(job, column[i]));
}
