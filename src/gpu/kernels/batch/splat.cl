/* The transpose of a warp.
 *
 * Atomic additions to global memory are slow, and a voxel has one for each tap. So a group finds
 * the box that its piece reaches, sums a channel there in shared memory, and adds each cell to the
 * image once. The cells are integers, since only those have quick atomics in shared memory. Their
 * scale comes from the piece's own values. A piece whose box is too large, or whose values are not
 * all finite, adds to the image directly. */
#include "gpu/kernels/batch/integer_sums.h"
#include "gpu/kernels/batch/stencil.h"

VW_FN void splat_directly(const vw_batch *batch, const vw_work *work, int first_channel,
                          int end_channel)
{
    VW_LOOP
    for (int r = 0; r < VW_RUN; r++) {
        vw_index voxel[3];
        if (!vw_voxel_of_run(batch->job, work, r, voxel))
            break;
        vw_voxel_taps taps;
        vw_find_taps(batch, work->item, voxel, false, &taps);
        VW_LOOP
        for (int c = first_channel; taps.mapped.is_inside && c < end_channel; c++) {
            const vw_real value = vw_get_value(batch, VW_VALUES, work->item, c, voxel);
            const vw_power scale = vw_scale_of_channel(batch, work->item, c, 1);
            VW_GLOBAL char *sums = vw_channel_of(batch, VW_IMAGE, work->item, c);
            int k[3];
            VW_EACH_TAP(vw_form_of(batch)->taps, k) {
                const vw_real share =
                    vw_share_of_tap(&taps, k, VW_NO_AXIS, vw_has_tangent(vw_form_of(batch)));
                vw_index offset;
                if (vw_tap_counts(batch, share) && vw_offset_of_tap(batch, &taps, k, &offset))
                    vw_add_to_sum(batch, sums, offset, share * value, scale);
            }
        }
    }
}

#if !VW_CELLS

VW_BATCH_KERNEL(vw_batch_job)
{
    const vw_batch batch = VW_THIS_BATCH;
    const vw_work work = vw_work_in_piece(batch.job, vw_group_number(batch.job));
    splat_directly(&batch, &work, work.channel, work.end_channel);
}

#else

#define FAR (1 << 29)

typedef struct box {
    int first[3], size[3];
    int cells; /* 0 if it is empty, and more than VW_CELLS if it is too large */
} box;

/* What a thread keeps of its voxels. One that is outside has no bit in `inside`. */
typedef struct run {
    vw_split position[VW_RUN][3];
    int first_tap[VW_RUN][3], cell[VW_RUN];
    vw_u32 inside;
} run;

VW_FN void place_run(const vw_batch *batch, const vw_work *work, run *own)
{
    const vw_matrix matrix = vw_matrix_of(batch, VW_MATRIX, work->item);
    vw_real vector[VW_RUN][3];
    vw_load_vectors(batch, work, vector);
    own->inside = 0;
    VW_EACH_OF_RUN(r) {
        vw_index voxel[3];
        const bool exists = vw_voxel_of_run(batch->job, work, r, voxel);
        const vw_mapped mapped = vw_map_voxel(batch, &matrix, voxel, vector[r]);
        own->inside |= (vw_u32)(exists && mapped.is_inside) << r;
        VW_EACH_AXIS(a) {
            vw_real unused[1][VW_TAP_ROOM];
            own->position[r][a] = mapped.position[a];
            own->first_tap[r][a] =
                vw_weigh_taps(&batch->job->axis[a], vw_form_of(batch)->shape[a],
                              vw_form_of(batch)->taps[a], mapped.position[a], 0, unused);
        }
    }
}

/* `limits` has room for the least and the greatest first tap along each axis. */
VW_FN box find_box(const vw_batch *batch, const run *own, VW_LOCAL int *limits)
{
    if (VW_THREAD < 6)
        limits[VW_THREAD] = VW_THREAD < 3 ? FAR : -FAR;
    VW_BARRIER();
    VW_EACH_AXIS(a) {
        int least = FAR, greatest = -FAR;
        VW_EACH_OF_RUN(r) {
            least = own->inside >> r & 1 ? min(least, own->first_tap[r][a]) : least;
            greatest = own->inside >> r & 1 ? max(greatest, own->first_tap[r][a]) : greatest;
        }
        if (a < vw_form_of(batch)->axes) {
            VW_ATOMIC_MIN(limits + a, least);
            VW_ATOMIC_MAX(limits + 3 + a, greatest);
        }
    }
    VW_BARRIER();
    box found;
    found.cells = 1;
    VW_EACH_AXIS(a) {
        const bool exists = a < vw_form_of(batch)->axes;
        found.first[a] = exists ? limits[a] : 0;
        found.size[a] = exists ? limits[3 + a] - limits[a] + vw_form_of(batch)->taps[a] : 1;
        /* An odd row spreads a column over the banks. The divisions below need a size above 1. */
        found.size[a] = found.size[a] <= 0    ? 0
                        : a == VW_X           ? max(found.size[a] | 1, 3)
                        : exists && a == VW_Y ? max(found.size[a], 2)
                                              : found.size[a];
        found.cells = min(found.cells * min(found.size[a], VW_CELLS + 1), VW_CELLS + 1);
    }
    return found;
}

VW_FN void scatter(const vw_batch *batch, const box *reached, const vw_split position[3],
                   vw_real value, VW_LOCAL int *cell)
{
    vw_real weight[3][1][VW_TAP_ROOM] = {{{0}}};
    VW_EACH_AXIS(a)
        vw_weigh_taps(&batch->job->axis[a], vw_form_of(batch)->shape[a], vw_form_of(batch)->taps[a],
                      position[a], 1, weight[a]);
    VW_ALONG_Z
    for (int k = 0; k < VW_TAPS_Z; k++) {
        VW_UNROLL
        for (int j = 0; j < VW_TAPS_Y; j++) {
            const vw_real of_row = value * weight[VW_Z][0][k] * weight[VW_Y][0][j];
            VW_LOCAL int *row = cell + (k * reached->size[VW_Y] + j) * reached->size[VW_X];
            VW_UNROLL
            for (int i = 0; i < VW_TAPS_X; i++)
                VW_ATOMIC_ADD(row + i, VW_NEAREST_INT(of_row * weight[VW_X][0][i]));
        }
    }
}

/* Adds the cells to the image, through its boundary, and clears them. */
VW_FN void flush(const vw_batch *batch, const box *reached, VW_LOCAL int *cells, vw_real unit,
                 int item, int channel)
{
    const vw_power scale = vw_scale_of_channel(batch, item, channel, 1);
    const vw_channels sums = vw_channels_of(batch, VW_IMAGE, item, channel);
    const vw_u32 width = (vw_u32)reached->size[VW_X], height = (vw_u32)reached->size[VW_Y];
    const vw_u32 by_width = 0xffffffffU / width + 1, by_height = 0xffffffffU / height + 1;
    for (vw_u32 i = (vw_u32)VW_THREAD; i < (vw_u32)reached->cells; i += VW_THREADS) {
        const int sum = cells[i];
        cells[i] = 0;
        const vw_u32 row = vw_form_of(batch)->axes > 1 ? VW_MUL_HIGH(i, by_width) : 0;
        const vw_u32 plane = vw_form_of(batch)->axes > 2 ? VW_MUL_HIGH(row, by_height) : 0;
        const vw_u32 place[3] = {i - row * width, row - plane * height, plane};
        int voxel[3];
        VW_EACH_AXIS(a)
            voxel[a] =
                a >= vw_form_of(batch)->axes
                    ? 0
                    : vw_voxel_of_tap(reached->first[a] + (int)place[a], batch->job->axis[a].length,
                                      vw_form_of(batch)->boundary[a]);
        vw_index offset;
        if (vw_offset_of_voxel(batch, voxel[VW_X], voxel[VW_Y], voxel[VW_Z], &offset) && sum)
            vw_add_to_sum(batch, sums.start[0], offset, (vw_real)sum * unit, scale);
    }
}

VW_FN void load_values(const vw_batch *batch, const vw_work *work, int channel, vw_real *value)
{
    const vw_channels from = vw_channels_of(batch, VW_VALUES, work->item, channel);
    VW_EACH_OF_RUN(r) {
        vw_index voxel[3];
        vw_voxel_of_run(batch->job, work, r, voxel);
        value[r] =
            vw_read_real(from.start[0], vw_voxel_offset(&batch->job->layout[VW_VALUES], voxel),
                         vw_form_of(batch)->type[VW_VALUES]);
    }
}

VW_BATCH_KERNEL(vw_batch_job)
{
    VW_SHARED int cells[VW_CELLS], limits[6];
    VW_SHARED vw_u32 largest[2]; /* the bits of any thread's sum; channels take turns at the two */
    const vw_batch batch = VW_THIS_BATCH;
    const vw_work work = vw_work_in_piece(batch.job, vw_group_number(batch.job));
    if (VW_THREAD < 2)
        largest[VW_THREAD] = 0;
    vw_real value[VW_RUN];
    load_values(&batch, &work, work.channel, value);
    run own;
    place_run(&batch, &work, &own);
    const box reached = find_box(&batch, &own, limits);
    const bool fits = reached.cells <= VW_CELLS;
    for (int i = VW_THREAD; fits && i < reached.cells; i += VW_THREADS)
        cells[i] = 0;
    VW_EACH_OF_RUN(r) {
        own.cell[r] = 0;
        VW_UNROLL
        for (int a = VW_Z; a >= VW_X; a--)
            own.cell[r] = (int)((vw_u32)own.cell[r] * (vw_u32)reached.size[a]) +
                          own.first_tap[r][a] - reached.first[a];
    }

    vw_u32 is_direct = !fits;
    VW_LOOP
    for (int c = work.channel; fits && reached.cells && c < work.end_channel; c++) {
        vw_real magnitudes = 0;
        VW_EACH_OF_RUN(r)
            magnitudes += own.inside >> r & 1 ? fabs(value[r]) : 0;
        VW_ATOMIC_MAX(largest + (c & 1), vw_float_bits(fabs(magnitudes)));
        VW_BARRIER();
        /* No cell overflows, even if all the values land on it with a weight a little above 1. The
         * unit is rounded up to a power of two, so that values of few bits stay exact. */
        const vw_real bound = vw_float_from_bits(largest[c & 1]);
        const vw_u32 least_unit = vw_float_bits(bound * (VW_THREADS / (0.9f * 0x1p31f)));
        const vw_real unit = vw_float_from_bits((least_unit + 0x7fffff) & 0x7f800000),
                      scale = 1 / unit;
        const bool has_scale = vw_is_finite(bound) && unit > 0x1p-120f;
        is_direct |= (vw_u32)(!has_scale && bound != 0) << (c - work.channel);
        if (VW_THREAD == 0)
            largest[~c & 1] = 0;
        VW_EACH_OF_RUN(r)
            if (has_scale && own.inside >> r & 1)
                scatter(&batch, &reached, own.position[r], value[r] * scale, cells + own.cell[r]);
        if (c + 1 < work.end_channel) /* these arrive during the flush */
            load_values(&batch, &work, c + 1, value);
        VW_BARRIER();
        if (has_scale)
            flush(&batch, &reached, cells, unit, work.item, c);
    }
    VW_LOOP
    for (int c = work.channel; is_direct; c++, is_direct >>= 1)
        if (is_direct & 1)
            splat_directly(&batch, &work, c, fits ? c + 1 : work.end_channel);
}

#endif
