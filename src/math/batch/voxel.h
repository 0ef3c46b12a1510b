/* One output voxel of a warp, tap by tap, for any kernel, values and tangent. The reference does
 * every voxel this way. The CPU and the GPUs have quicker ways, and leave the rare voxels to this.
 */
#ifndef VW_MATH_BATCH_VOXEL_H
#define VW_MATH_BATCH_VOXEL_H

#include "math/batch/weights.h"
#include "math/vote.h"

VW_FN bool vw_has_tangent(vw_form_pointer form)
{
    return form->type[VW_MATRIX_TANGENT] || form->type[VW_FIELD_TANGENT];
}

typedef struct vw_voxel_taps {
    vw_mapped mapped;
    vw_real vector_tangent[3], position_tangent[3];
    int voxel[3][VW_TAP_ROOM];         /* as vw_voxel_of_tap gives it */
    vw_real weight[3][3][VW_TAP_ROOM]; /* by axis, order of derivative and tap */
} vw_voxel_taps;

VW_FN void vw_find_tangent(const vw_batch *batch, const vw_matrix *matrix, int item,
                           const vw_index voxel[3], vw_voxel_taps *taps)
{
    const vw_matrix tangent = vw_matrix_of(batch, VW_MATRIX_TANGENT, item);
    vw_vector_at(batch, VW_FIELD_TANGENT, item, voxel, taps->vector_tangent);
    VW_EACH_AXIS(a) {
        vw_real sum = tangent.entry[a][3];
        VW_EACH_AXIS(c)
            sum += tangent.entry[a][c] * taps->mapped.point[c] +
                   matrix->entry[a][c] * taps->vector_tangent[c];
        taps->position_tangent[a] = sum * taps->mapped.slope[a];
    }
}

/* A position that is nearly a whole or half index votes as if it were one. */
VW_FN vw_real vw_snapped_fraction(vw_real fraction)
{
    const vw_real near = VW_MATH(rint)(2 * fraction) / 2;
    return VW_MATH(fabs)(fraction - near) <= VW_REAL(1.0) / (1 << VW_SNAP_BITS) ? near : fraction;
}

/* With `for_gradient`, it also finds what a derivative by the position needs. */
VW_GENERIC_FN void vw_find_taps(const vw_batch *batch, int item, const vw_index voxel[3],
                                bool for_gradient, vw_voxel_taps *taps)
{
    vw_form_pointer form = vw_form_of(batch);
    const vw_matrix matrix = vw_matrix_of(batch, VW_MATRIX, item);
    vw_real vector[3];
    vw_vector_at(batch, VW_FIELD, item, voxel, vector);
    taps->mapped = vw_map_voxel(batch, &matrix, voxel, vector);
    if (!taps->mapped.is_inside)
        return;
    if (vw_has_tangent(form))
        vw_find_tangent(batch, &matrix, item, voxel, taps);
    VW_EACH_AXIS(a) {
        const vw_warp_axis *axis = &batch->job->axis[a];
        vw_split *at = &taps->mapped.position[a];
        at->fraction = form->label_rule ? vw_snapped_fraction(at->fraction) : at->fraction;
        const int first = vw_weigh_taps(axis, form->shape[a], form->taps[a], *at,
                                        1 + for_gradient + vw_has_tangent(form), taps->weight[a]);
        VW_UNROLL_ON_GPU
        for (int k = 0; k < form->taps[a]; k++)
            taps->voxel[a][k] =
                a < form->axes ? vw_voxel_of_tap(first + k, axis->length, form->boundary[a]) : 0;
    }
}

/* Gives the offset of some voxel in the image, and returns false if it stands for the constant. */
VW_FN bool vw_offset_of_voxel(const vw_batch *batch, int x, int y, int z, vw_index *offset)
{
    const vw_index voxel[3] = {x, y, z};
    *offset = vw_voxel_offset(&batch->job->layout[VW_IMAGE], voxel);
    return (x | y | z) >= 0;
}

VW_FN bool vw_offset_of_tap(const vw_batch *batch, const vw_voxel_taps *taps, const int k[3],
                            vw_index *offset)
{
    return vw_offset_of_voxel(batch, taps->voxel[VW_X][k[VW_X]], taps->voxel[VW_Y][k[VW_Y]],
                              taps->voxel[VW_Z][k[VW_Z]], offset);
}

enum { VW_NO_AXIS = -1 };

/* A tap's weight, differentiated along up to two axes. */
VW_FN vw_real vw_weight_of_tap(const vw_voxel_taps *taps, const int k[3], int by, int also_by)
{
    vw_real product = 1;
    VW_EACH_AXIS(a)
        product *= taps->weight[a][(a == by) + (a == also_by)][k[a]];
    return product;
}

/* The same, differentiated along one axis or none, and then in the tangent's direction or not. */
VW_FN vw_real vw_share_of_tap(const vw_voxel_taps *taps, const int k[3], int by, bool by_tangent)
{
    if (!by_tangent)
        return vw_weight_of_tap(taps, k, by, VW_NO_AXIS);
    vw_real sum = 0;
    VW_EACH_AXIS(a)
        sum = vw_fma(taps->position_tangent[a], vw_weight_of_tap(taps, k, by, a), sum);
    return sum;
}

/* Whether a tap of that share counts. PyTorch lets one of 0 pass on a NaN. */
VW_FN bool vw_tap_counts(const vw_batch *batch, vw_real share)
{
    return share != 0 || vw_has_grid(vw_form_of(batch));
}

VW_FN vw_real vw_plus_tap_if_it_counts(const vw_batch *batch, vw_real sum, vw_real share,
                                       vw_real value)
{
    return vw_fma(share, vw_tap_counts(batch, share) ? value : 0, sum);
}

VW_FN vw_real vw_value_of_tap(const vw_batch *batch, const vw_voxel_taps *taps,
                              VW_GLOBAL const char *channel, const int k[3])
{
    vw_index offset;
    const bool is_in_image = vw_offset_of_tap(batch, taps, k, &offset);
    const vw_real value =
        vw_read_real(channel, is_in_image ? offset : 0, vw_form_of(batch)->type[VW_IMAGE]);
    return is_in_image ? value : vw_fill_value(batch);
}

VW_GENERIC_FN vw_real vw_sum_taps(const vw_batch *batch, const vw_voxel_taps *taps,
                                  VW_GLOBAL const char *channel)
{
    vw_real sum = 0;
    int k[3];
    VW_EACH_TAP(vw_form_of(batch)->taps, k)
        sum = vw_plus_tap_if_it_counts(
            batch, sum, vw_share_of_tap(taps, k, VW_NO_AXIS, vw_has_tangent(vw_form_of(batch))),
            vw_value_of_tap(batch, taps, channel, k));
    return sum;
}

/* ---- Votes ----------------------------------------------------------------------------------- */

#ifdef VW_ON_HOST
#define VW_BALLOTS VW_MAX_BALLOTS
#else
#define VW_BALLOTS (VW_TAPS_Z > 1 ? 8 : VW_TAPS_Y > 1 ? 4 : 2)
#endif

VW_GENERIC_FN vw_key vw_key_at(const vw_batch *batch, VW_GLOBAL const char *channel,
                               vw_index offset, bool is_in_image)
{
    const int type = vw_form_of(batch)->type[VW_IMAGE];
    return vw_key_of(
        (vw_key)(is_in_image ? vw_read_bits(channel, offset, type) : batch->job->fill_label), type);
}

VW_FN vw_key vw_key_of_tap(const vw_batch *batch, const vw_voxel_taps *taps,
                           VW_GLOBAL const char *channel, const int k[3])
{
    vw_index offset;
    const bool is_in_image = vw_offset_of_tap(batch, taps, k, &offset);
    return vw_key_at(batch, channel, offset, is_in_image);
}

/* `count` is a constant, of at least the taps that there are. Any others get no weight. */
VW_FN vw_key vw_linear_vote(const vw_batch *batch, const vw_voxel_taps *taps,
                            VW_GLOBAL const char *channel, int count)
{
    vw_key key[VW_MAX_BALLOTS], differences = 0;
    vw_real weight[VW_MAX_BALLOTS];
    VW_UNROLL
    for (int i = 0; i < count; i++) {
        const int tap = i & ((1 << vw_form_of(batch)->axes) - 1),
                  k[3] = {tap & 1, tap >> 1 & 1, tap >> 2};
        key[i] = vw_key_of_tap(batch, taps, channel, k);
        weight[i] = tap == i ? vw_weight_of_tap(taps, k, VW_NO_AXIS, VW_NO_AXIS) : 0;
        differences |= key[i] ^ key[0];
    }
    if (!differences)
        return key[0];
    return vw_vote_of_few(key, weight, count, vw_form_of(batch)->label_rule,
                          vw_key_of(0, vw_form_of(batch)->type[VW_IMAGE]));
}

VW_FN vw_key vw_general_vote(const vw_batch *batch, const vw_voxel_taps *taps,
                             VW_GLOBAL const char *channel)
{
    int nearest[3];
    VW_EACH_AXIS(a) {
        const vw_split at = taps->mapped.position[a];
        nearest[a] = vw_voxel_of_tap((int)at.whole + vw_rounds_up(at.fraction),
                                     batch->job->axis[a].length, vw_form_of(batch)->boundary[a]);
    }
    vw_index offset;
    const bool is_in_image =
        vw_offset_of_voxel(batch, nearest[VW_X], nearest[VW_Y], nearest[VW_Z], &offset);
    vw_tally tally = vw_tally_open(vw_key_at(batch, channel, offset, is_in_image));
    for (bool goes_on = true; goes_on;) {
        vw_key to_next = VW_KEYS_BETWEEN(tally.candidate, tally.first);
        vw_real total = 0;
        int k[3];
        VW_EACH_TAP(vw_form_of(batch)->taps, k) {
            const vw_key key = vw_key_of_tap(batch, taps, channel, k);
            const vw_key between = VW_KEYS_BETWEEN(tally.candidate, key);
            to_next = between < to_next ? between : to_next;
            total += key == tally.candidate ? vw_weight_of_tap(taps, k, VW_NO_AXIS, VW_NO_AXIS) : 0;
        }
        goes_on = vw_tally_count(&tally, total, to_next);
    }
    return vw_tally_winner(&tally, vw_form_of(batch)->label_rule);
}

/* ---- Values ---------------------------------------------------------------------------------- */

VW_FN vw_u64 vw_warped_bits(const vw_batch *batch, const vw_voxel_taps *taps,
                            VW_GLOBAL const char *channel)
{
    vw_form_pointer form = vw_form_of(batch);
    const int type = form->type[VW_IMAGE];
    if (!taps->mapped.is_inside)
        return vw_has_tangent(form) ? 0 : batch->job->outside;
    if (form->label_rule) {
        const vw_key winner = form->shape[VW_X] == VW_BSPLINE1
                                  ? vw_linear_vote(batch, taps, channel, VW_BALLOTS)
                                  : vw_general_vote(batch, taps, channel);
        return vw_copied_bits(batch, vw_bits_of_key(winner, type));
    }
    if (form->copies) {
        const int only[3] = {0, 0, 0};
        vw_index offset;
        vw_offset_of_tap(batch, taps, only, &offset);
        return vw_copied_bits(batch, vw_read_bits(channel, offset, type));
    }
    return vw_bits_of_value(batch, VW_VALUES, vw_sum_taps(batch, taps, channel));
}

/* Writes the voxel's values in the channels from `first` up to `end`. */
VW_GENERIC_FN void vw_warp_voxel(const vw_batch *batch, int item, const vw_index voxel[3],
                                 int first, int end)
{
    vw_voxel_taps taps;
    vw_find_taps(batch, item, voxel, false, &taps);
    for (int c = first; c < end; c++)
        vw_set_bits(batch, VW_VALUES, item, c, voxel,
                    vw_warped_bits(batch, &taps, vw_channel_of(batch, VW_IMAGE, item, c)));
}

#ifdef VW_ON_HOST
/* Adds one channel's value to those of its taps whose offsets are from `low` up to `high`. */
VW_GENERIC_FN void vw_splat_voxel(const vw_batch *batch, int item, const vw_index voxel[3],
                                  int channel, vw_index low, vw_index high)
{
    vw_voxel_taps taps;
    vw_find_taps(batch, item, voxel, false, &taps);
    if (!taps.mapped.is_inside)
        return;
    const vw_real value = vw_get_value(batch, VW_VALUES, item, channel, voxel);
    vw_real *sums = (vw_real *)vw_channel_of(batch, VW_IMAGE, item, channel);
    int k[3];
    VW_EACH_TAP(vw_form_of(batch)->taps, k) {
        const vw_real share =
            vw_share_of_tap(&taps, k, VW_NO_AXIS, vw_has_tangent(vw_form_of(batch)));
        vw_index offset;
        if (vw_tap_counts(batch, share) && vw_offset_of_tap(batch, &taps, k, &offset) &&
            offset >= low && offset < high)
            sums[offset] += share * value;
    }
}
#endif

/* ---- Gradients by the mapping ---------------------------------------------------------------- */

/* The sums over voxels that make the gradient by a matrix. */
typedef struct vw_matrix_sums {
    vw_real entry[3][4];
} vw_matrix_sums;

enum { VW_MATRIX_ENTRIES = 12 };

/* Writes one of those sums to the tensor VW_MATRIX, if that has such an entry. */
VW_FN void vw_set_matrix_entry(const vw_batch *batch, int item, int entry, vw_real sum)
{
    vw_index place[3];
    if (vw_place_of_entry(vw_form_of(batch), entry / 4, entry % 4, place))
        vw_set_bits(batch, VW_MATRIX, item, 0, place, vw_bits_of_value(batch, VW_MATRIX, sum));
}

VW_FN void vw_set_partial(const vw_batch *batch, int item, int partial, int entry, vw_real sum)
{
    ((VW_GLOBAL vw_real *)vw_channel_of(batch, VW_PARTIALS, item, entry))[partial] = sum;
}

/* The chain rule, from the gradient by M (point, 1) to those by the point and by M. `offset` is the
 * 1, or 0 for a tangent. Both gradients are added to. */
VW_GENERIC_FN void vw_pull_back(const vw_batch *batch, const vw_matrix *matrix,
                                const vw_real point[3], vw_real offset,
                                const vw_real by_position[3], vw_real by_point[3],
                                vw_matrix_sums *sums)
{
    VW_EACH_AXIS(a) {
        if (a >= vw_form_of(batch)->axes)
            continue;
        VW_EACH_AXIS(c) {
            if (c < vw_form_of(batch)->axes && (a == c || vw_has_matrix(vw_form_of(batch))))
                by_point[c] = vw_fma(matrix->entry[a][c], by_position[a], by_point[c]);
            sums->entry[a][c] = vw_fma(by_position[a], point[c], sums->entry[a][c]);
        }
        sums->entry[a][3] += by_position[a] * offset;
    }
}

VW_FN void vw_set_field_gradient(const vw_batch *batch, int item, const vw_index voxel[3],
                                 const vw_real by_point[3])
{
    VW_EACH_AXIS(a)
        if (a < vw_form_of(batch)->axes && vw_form_of(batch)->type[VW_FIELD_GRADIENT])
            vw_set_bits(batch, VW_FIELD_GRADIENT, item, a, voxel,
                        vw_bits_of_value(batch, VW_FIELD_GRADIENT, by_point[a]));
}

/* The gradient by the position, or that gradient's derivative in the tangent's direction. */
VW_GENERIC_FN void vw_sum_channels(const vw_batch *batch, const vw_voxel_taps *taps, int item,
                                   const vw_index voxel[3], bool by_tangent, vw_real by_position[3])
{
    vw_real sum[3] = {0, 0, 0};
    for (int c = 0; c < batch->job->size[VW_COMPONENT]; c++) {
        const vw_real by_value = vw_get_value(batch, VW_VALUES, item, c, voxel);
        VW_GLOBAL const char *channel = vw_channel_of(batch, VW_IMAGE, item, c);
        vw_real slope[3] = {0, 0, 0};
        int k[3];
        VW_EACH_TAP(vw_form_of(batch)->taps, k) {
            const vw_real value = vw_value_of_tap(batch, taps, channel, k);
            VW_EACH_AXIS(a)
                slope[a] = vw_plus_tap_if_it_counts(batch, slope[a],
                                                    vw_share_of_tap(taps, k, a, by_tangent), value);
        }
        VW_EACH_AXIS(a)
            sum[a] = vw_fma(by_value, slope[a], sum[a]);
    }
    VW_EACH_AXIS(a)
        by_position[a] = a < vw_form_of(batch)->axes ? sum[a] * taps->mapped.slope[a] : 0;
}

/* Writes the voxel's gradient by the field, and adds to the sums for the one by the matrix. */
VW_GENERIC_FN void vw_differentiate_voxel(const vw_batch *batch, int item, const vw_index voxel[3],
                                          vw_matrix_sums *sums)
{
    const bool has_tangent = vw_has_tangent(vw_form_of(batch));
    vw_real by_position[3], by_point[3] = {0, 0, 0};
    vw_voxel_taps taps;
    vw_find_taps(batch, item, voxel, true, &taps);
    if (taps.mapped.is_inside) {
        const vw_matrix matrix = vw_matrix_of(batch, VW_MATRIX, item);
        vw_sum_channels(batch, &taps, item, voxel, has_tangent, by_position);
        vw_pull_back(batch, &matrix, taps.mapped.point, 1, by_position, by_point, sums);
    }
    /* The position is a product of the matrix and the field, so its tangent depends on both. */
    if (taps.mapped.is_inside && has_tangent && vw_has_matrix(vw_form_of(batch))) {
        const vw_matrix tangent = vw_matrix_of(batch, VW_MATRIX_TANGENT, item);
        vw_sum_channels(batch, &taps, item, voxel, false, by_position);
        vw_pull_back(batch, &tangent, taps.vector_tangent, 0, by_position, by_point, sums);
    }
    vw_set_field_gradient(batch, item, voxel, by_point);
}

#endif
