/* Applies narrow tables along all axes at once. A thread marches along VW_RUN_AXIS, and keeps the
 * last few planes of its column in registers, each summed across the other two axes. */
#include "gpu/kernels/batch/group.h"
#include "math/batch/table.h"

#define ACROSS (VW_Y + VW_Z - VW_RUN_AXIS)
#define TAPS_ACROSS (ACROSS == VW_Y ? VW_TAPS_Y : VW_TAPS_Z)
#define PLANES (ACROSS == VW_Y ? VW_TAPS_Z : VW_TAPS_Y)

typedef struct table_row {
    int first;
    vw_real weight[VW_TAP_ROOM], fill_share;
} table_row;

VW_FN table_row row_of(const vw_batch *batch, int a, vw_index index)
{
    const vw_table *table = &batch->job->table[a];
    VW_GLOBAL char *tables = batch->data[VW_TABLES];
    table_row row = {(int)index, {1}, 0};
    if (!vw_form_of(batch)->taps[a])
        return row;
    row.first = vw_first_taps(tables, table)[index];
    VW_UNROLL
    for (int k = 0; k < VW_TAP_ROOM; k++)
        if (k < vw_form_of(batch)->taps[a])
            row.weight[k] = vw_table_weight(tables, table, (int)index, k);
    if (vw_form_of(batch)->has_fill)
        row.fill_share = vw_table_column(tables, table, VW_FILL_COLUMN)[index];
    return row;
}

VW_FN vw_index offset_of_tap(const vw_batch *batch, int a, int tap)
{
    const int voxel = vw_form_of(batch)->boundary[a] == VW_WRAP
                          ? vw_wrapped_tap(&batch->job->table[a], tap)
                          : tap;
    return voxel *
           (a == VW_X && VW_UNIT_STRIDE ? 1 : (vw_index)batch->job->layout[VW_IMAGE].stride[a]);
}

VW_FN vw_real plus_tap(vw_real sum, int k, vw_real weight, vw_real value)
{
    return k == 0 ? weight * value : vw_fma(weight, value, sum);
}

VW_FN void sum_plane(const vw_batch *batch, const vw_channels *from, vw_index plane,
                     const table_row *x, const table_row *across, vw_real *sum)
{
    VW_UNROLL
    for (int j = 0; j < TAPS_ACROSS; j++) {
        const vw_index offset = plane + offset_of_tap(batch, ACROSS, across->first + j);
        vw_real row[VW_CHANNELS] = {0}, value[VW_CHANNELS];
        VW_UNROLL
        for (int i = 0; i < VW_TAPS_X; i++) {
            vw_read_image(batch, from, offset + offset_of_tap(batch, VW_X, x->first + i), value);
            VW_EACH_CHANNEL(c)
                row[c] = plus_tap(row[c], i, x->weight[i], value[c]);
        }
        VW_EACH_CHANNEL(c)
            sum[c] = plus_tap(sum[c], j, across->weight[j], row[c]);
    }
}

/* Returns false if a result was not finite, and so may have been spoilt by a tap of weight 0. */
VW_FN bool march(const vw_batch *batch, const vw_work *work, vw_index end)
{
    const vw_channels from = vw_channels_of(batch, VW_IMAGE, work->item, work->channel);
    const vw_channels to = vw_channels_of(batch, VW_VALUES, work->item, work->channel);
    const table_row x = row_of(batch, VW_X, work->voxel[VW_X]),
                    across = row_of(batch, ACROSS, work->voxel[ACROSS]);
    vw_index voxel[3] = {work->voxel[VW_X], work->voxel[VW_Y], work->voxel[VW_Z]};
    vw_real planes[PLANES][VW_CHANNELS] = {{0}};
    int held = -(1 << 30);
    bool is_finite = true;
    table_row next = row_of(batch, VW_RUN_AXIS, voxel[VW_RUN_AXIS]);
    VW_LOOP
    for (; voxel[VW_RUN_AXIS] < end; voxel[VW_RUN_AXIS]++) {
        const table_row along = next;
        next = row_of(batch, VW_RUN_AXIS, voxel[VW_RUN_AXIS] + (voxel[VW_RUN_AXIS] + 1 < end));
        /* The planes shift along, since indexing a ring would move them out of registers. */
        VW_LOOP
        for (int k = PLANES - (int)min((vw_u32)(along.first - held), (vw_u32)PLANES); k < PLANES;
             k++) {
            VW_UNROLL
            for (int older = 0; older < PLANES - 1; older++)
                VW_EACH_CHANNEL(c)
                    planes[older][c] = planes[older + 1][c];
            sum_plane(batch, &from, offset_of_tap(batch, VW_RUN_AXIS, along.first + k), &x, &across,
                      planes[PLANES - 1]);
        }
        held = along.first;
        const vw_real share =
            vw_joined_share(vw_joined_share(x.fill_share, across.fill_share), along.fill_share);
        vw_real value[VW_CHANNELS] = {0};
        VW_EACH_CHANNEL(c) {
            VW_UNROLL
            for (int k = 0; k < PLANES; k++)
                value[c] = plus_tap(value[c], k, along.weight[k], planes[k][c]);
            is_finite &= vw_is_finite(value[c]);
            if (vw_form_of(batch)->has_fill && share != 0)
                value[c] = vw_fma(share, vw_fill_value(batch), value[c]);
        }
        vw_write_values(batch, &to, vw_voxel_offset(&batch->job->layout[VW_VALUES], voxel), value);
    }
    return is_finite;
}

VW_BATCH_KERNEL(vw_batch_job)
{
    const vw_batch batch = VW_THIS_BATCH;
    const vw_work work = vw_work_in_piece(batch.job, vw_group_number(batch.job));
    vw_index voxel[3];
    if (!vw_voxel_of_run(batch.job, &work, 0, voxel) || work.channel >= work.end_channel)
        return;
    const vw_index end = min((int)voxel[VW_RUN_AXIS] + arguments.groups.piece[VW_RUN_AXIS],
                             arguments.size[VW_RUN_AXIS]);
    if (!vw_copies_wide_bits(vw_form_of(&batch)) && march(&batch, &work, end))
        return;
    VW_LOOP
    for (; voxel[VW_RUN_AXIS] < end; voxel[VW_RUN_AXIS]++) {
        VW_LOOP
        for (int c = 0; c < VW_CHANNELS; c++)
            vw_resize_voxel(&batch, work.item, work.channel + c, voxel);
    }
}
