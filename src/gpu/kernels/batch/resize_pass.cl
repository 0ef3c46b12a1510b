/* Applies a table of any width along VW_PASS_AXIS. A thread's run lies along another axis, so that
 * its voxels share their weights. */
#include "gpu/kernels/batch/group.h"

VW_BATCH_KERNEL(vw_batch_job)
{
    const vw_batch batch = VW_THIS_BATCH;
    const vw_work work = vw_work_in_piece(batch.job, vw_group_number(batch.job));
    const vw_table *table = &arguments.table[VW_PASS_AXIS];
    const vw_strides *layout = &arguments.layout[VW_IMAGE];
    vw_index voxel[3], line[VW_RUN];
    if (!vw_voxel_of_run(batch.job, &work, 0, voxel) || work.channel >= work.end_channel)
        return;
    const int row = (int)voxel[VW_PASS_AXIS], first = vw_first_taps(tables, table)[row];
    VW_EACH_OF_RUN(r) {
        vw_voxel_of_run(batch.job, &work, r, voxel);
        voxel[VW_PASS_AXIS] = 0;
        line[r] = vw_voxel_offset(layout, voxel);
    }
    const vw_channels from = vw_channels_of(&batch, VW_IMAGE, work.item, work.channel);
    const vw_real share =
        vw_form_of(&batch)->has_fill ? vw_table_column(tables, table, VW_FILL_COLUMN)[row] : 0;
    vw_real sum[VW_RUN][VW_CHANNELS], value[VW_CHANNELS];
    VW_EACH_OF_RUN(r)
        VW_EACH_CHANNEL(c)
            sum[r][c] = share != 0 ? share * vw_fill_value(&batch) : 0;
    VW_UNROLL_BY(4)
    for (int k = 0; k < table->width; k++) {
        const vw_real weight = vw_table_weight(tables, table, row, k);
        const int tap = vw_form_of(&batch)->boundary[VW_PASS_AXIS] == VW_WRAP
                            ? vw_wrapped_tap(table, first + k)
                            : first + k;
        VW_EACH_OF_RUN(r) {
            vw_read_image(&batch, &from, line[r] + tap * (vw_index)layout->stride[VW_PASS_AXIS],
                          value);
            VW_EACH_CHANNEL(c)
                sum[r][c] = weight != 0 ? vw_fma(weight, value[c], sum[r][c]) : sum[r][c];
        }
    }
    const vw_channels to = vw_channels_of(&batch, VW_VALUES, work.item, work.channel);
    VW_EACH_OF_RUN(r)
        if (vw_voxel_of_run(batch.job, &work, r, voxel))
            vw_write_values(&batch, &to, vw_voxel_offset(&arguments.layout[VW_VALUES], voxel),
                            sum[r]);
}
