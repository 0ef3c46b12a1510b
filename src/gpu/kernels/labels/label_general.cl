/* Interpolates labels by a weighted vote among many taps, with a thread for each voxel. */
#include "gpu/kernels/labels/label_keys.h"
#include "gpu/kernels/sample/weigh.h"

/* Sums the weight of one candidate. Keys beside the taps may become candidates, with weight 0. */
VW_FN bool count_candidate(const vw_arguments *job, const vw_general_taps *taps,
                           vw_source_pointer source, vw_tally *tally)
{
    vw_key to_next = ~(vw_key)0;
    vw_real total = 0;
    VW_LOOP
    for (int k = 0; k < taps->count[VW_Z]; k++) {
        vw_real plane = 0;
        VW_LOOP
        for (int j = 0; j < taps->count[VW_Y]; j++) {
            vw_index row;
            const bool is_border = !vw_find_row(job, taps, j, k, &row);
            vw_key keys[VW_TAPS_X];
            if (taps->x_held) {
                const vw_source_pointer first = vw_first_of_row(job, taps, source + row);
                VW_ALONG_X
                for (int i = 0; i < VW_TAPS_X; i++)
                    keys[i] = vw_load_key(job, first + i * vw_source_stride(job, VW_X), is_border);
            } else {
                VW_ALONG_X
                for (int i = 0; i < VW_TAPS_X; i++) {
                    const vw_index x = vw_locate(&job->window[VW_X], taps->first[VW_X] + i);
                    keys[i] = vw_load_key(job, source + row + x * vw_source_stride(job, VW_X),
                                          is_border || (VW_HAS_BORDER && x < 0));
                }
            }
            vw_real in_row = 0;
            VW_ALONG_X
            for (int i = 0; i < VW_TAPS_X; i++) {
                const vw_key between = VW_KEYS_BETWEEN(tally->candidate, keys[i]);
                to_next = between < to_next ? between : to_next;
                in_row += keys[i] == tally->candidate ? taps->x[i] : 0;
            }
            plane = vw_fma(taps->y[j], in_row, plane);
        }
        total = vw_fma(taps->z[k], plane, total);
    }
    return vw_tally_count(tally, total, to_next);
}

VW_FN vw_target_bits find_winner(const vw_arguments *job, const vw_general_taps *taps,
                                 const vw_i64 position[3], vw_source_pointer source)
{
    vw_index row;
    const bool is_border =
        !vw_find_row(job, taps, (int)(vw_nearest(position[VW_Y], vw_bits(job)) - taps->first[VW_Y]),
                     (int)(vw_nearest(position[VW_Z], vw_bits(job)) - taps->first[VW_Z]), &row);
    const vw_index x = vw_locate(&job->window[VW_X], vw_nearest(position[VW_X], vw_bits(job)));
    vw_tally tally = vw_tally_open(vw_load_key(job, source + row + x * vw_source_stride(job, VW_X),
                                               is_border || (VW_HAS_BORDER && x < 0)));
    if (VW_HAS_MISSING) {
        vw_tally of_missing = vw_tally_open((vw_key)job->sampling.nodata);
        count_candidate(job, taps, source, &of_missing);
        if (!vw_tally_leave_out(&tally, &of_missing, vw_min_weight(job)))
            return (vw_target_bits)job->sampling.missing;
    }
    while (count_candidate(job, taps, source, &tally))
        ;
    return vw_winner(job, vw_tally_winner(&tally, VW_LABEL_RULE));
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], frame;
    if (!vw_find_voxel(job, voxel, &frame))
        return;
    vw_i64 position[3];
    const bool inside = vw_place_inside(job, points, voxel, position);
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        position[a] = vw_snapped(position[a], vw_bits(job));

    vw_real x[VW_TAPS_X], y[VW_TAPS_Y], z[VW_TAPS_Z];
    vw_general_taps taps = {{0}, {0}, false, x, y, z};
    if (inside)
        vw_weigh(job, position, &taps);
    VW_LOOP
    for (vw_index layer = 0; layer < vw_layers(job); layer++) {
        const vw_source_pointer from = source + vw_offset_of_layer(job, &job->source, frame, layer);
        vw_target_bits result = (vw_target_bits)job->outside;
        if (inside)
            result = find_winner(job, &taps, position, from);
        VW_STORE_ONCE(target + vw_offset_of_layer(job, &job->target, frame, layer) +
                          vw_voxel_offset(&job->target, voxel),
                      result);
    }
}
