/* The positions, weights and cells of a chunk's voxels. */
#include "cpu/kernels/batch/chunk.h"
#include "cpu/kernels/common/load.h"

/* ---- Positions ------------------------------------------------------------------------------- */

/* A segment lies in one row, so all its voxels have the same weights along the last axis. */
static void interpolate_field(vw_real *restrict to, vw_chunk *chunk, int component)
{
    const vw_batch *batch = chunk->batch;
    const int last = batch->form.axes - 1;
    const vw_table *table = &batch->job->table[last];
    char *tables = batch->data[VW_TABLES];
    vw_real *restrict loaded = chunk->values[0];
    memset(to, 0, sizeof(vw_reals));
    for (const vw_segment *row = chunk->segment; row < chunk->segment + chunk->segment_count; row++)
        for (int k = 0; k < table->width; k++) {
            const vw_real weight = vw_table_weight(tables, table, (int)row->voxel[last], k);
            vw_index at[3] = {row->voxel[VW_X], row->voxel[VW_Y], row->voxel[VW_Z]};
            at[last] = vw_first_taps(tables, table)[at[last]] + k;
            if (weight == 0)
                continue;
            vw_load_row(loaded, vw_address_in(batch, VW_FIELD, chunk->item, component, at),
                        vw_byte_stride(batch, VW_FIELD, VW_X), batch->form.type[VW_FIELD],
                        row->count);
            for (int i = 0; i < row->count; i++)
                to[row->at + i] = vw_fma(weight, loaded[i], to[row->at + i]);
        }
}

VW_FN void apply_matrix(vw_chunk *restrict chunk, int a, bool by_voxel, bool by_vector)
{
    const vw_matrix matrix = chunk->matrix;
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
        vw_real voxel[3], vector[3];
        VW_EACH_AXIS(c) {
            voxel[c] = by_voxel ? chunk->index[c][i] : 0;
            vector[c] = by_vector ? chunk->vector[c][i] : 0;
        }
        const vw_split at = vw_apply_row(&matrix, a, 3, voxel, by_voxel, vector, by_vector, true);
        chunk->whole[a][i] = at.whole;
        chunk->fraction[a][i] = at.fraction;
    }
}

VW_FN void apply_grid(vw_chunk *restrict chunk, int a, int boundary)
{
    vw_grid_rule rule = vw_grid_rule_of(chunk->batch, a);
    rule.boundary = boundary;
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
        vw_real slope;
        const vw_split at = vw_grid_position(rule, chunk->vector[a][i], &slope);
        chunk->whole[a][i] = at.whole;
        chunk->fraction[a][i] = at.fraction;
        chunk->slope[a][i] = slope;
    }
}

static void apply_field(vw_chunk *restrict chunk, int a, vw_real by_voxel)
{
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
        const vw_split at = vw_split_of(by_voxel * chunk->index[a][i], chunk->vector[a][i]);
        chunk->whole[a][i] = at.whole;
        chunk->fraction[a][i] = at.fraction;
    }
}

static void map_along(vw_chunk *chunk, int a)
{
    const vw_batch_form *form = &chunk->batch->form;
    const bool by_voxel = form->field_kind == VW_DISPLACEMENTS_FIELD;
    if (vw_has_grid(form) && !form->grid_boundary)
        apply_grid(chunk, a, 0);
    else if (vw_has_grid(form) && form->grid_boundary == VW_CLAMP)
        apply_grid(chunk, a, VW_CLAMP);
    else if (vw_has_grid(form))
        apply_grid(chunk, a, VW_MIRROR);
    else if (!vw_has_matrix(form))
        apply_field(chunk, a, by_voxel);
    else if (!form->type[VW_FIELD])
        apply_matrix(chunk, a, true, false);
    else if (by_voxel)
        apply_matrix(chunk, a, true, true);
    else
        apply_matrix(chunk, a, false, true);
}

VW_FN void settle_along(vw_chunk *restrict chunk, int a, int boundary, bool is_bounded)
{
    const vw_warp_axis axis = chunk->batch->job->axis[a];
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
        vw_split at = {chunk->whole[a][i], chunk->fraction[a][i]};
        chunk->state[i] |= vw_settle(&axis, boundary, is_bounded, &at) ? 0 : VW_IS_OUTSIDE;
        chunk->whole[a][i] = at.whole;
        chunk->fraction[a][i] = at.fraction;
    }
}

static void sum_up_states(vw_chunk *chunk)
{
    int any = 0, all = -1;
    for (int i = 0; i < chunk->count; i++) {
        any |= chunk->state[i];
        all &= chunk->state[i];
    }
    chunk->any_state = any;
    chunk->all_state = all;
}

void vw_place_chunk(vw_chunk *chunk, int first_axis)
{
    const vw_batch_form *form = &chunk->batch->form;
    const bool has_matrix = vw_has_matrix(form);
    for (int c = has_matrix ? 0 : first_axis; c < (has_matrix ? 3 : form->axes); c++) {
        if (!form->type[VW_FIELD] || c >= form->axes)
            memset(chunk->vector[c], 0, sizeof chunk->vector[c]);
        else if (form->field_taps)
            interpolate_field(chunk->vector[c], chunk, c);
        else
            vw_load_chunk(chunk->vector[c], chunk, VW_FIELD, c);
    }
    memset(chunk->state, 0, sizeof chunk->state);
    for (int a = first_axis; a < form->axes; a++) {
        map_along(chunk, a);
        if (form->bounded[a])
            settle_along(chunk, a, VW_CLAMP, true);
        else if (form->boundary[a] == VW_CONSTANT)
            settle_along(chunk, a, VW_CONSTANT, false);
        else if (form->boundary[a] == VW_CLAMP)
            settle_along(chunk, a, VW_CLAMP, false);
        else
            settle_along(chunk, a, VW_WRAP, false);
    }
    for (int i = chunk->count; i < chunk->padded_count; i++)
        chunk->state[i] = VW_IS_OUTSIDE;
    sum_up_states(chunk);
}

/* ---- Weights --------------------------------------------------------------------------------- */

VW_FN void weigh_by_basis(vw_chunk *restrict chunk, int a, vw_basis basis, int order, int taps)
{
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
        vw_real t, weight[VW_MAX_TAPS];
        const int first =
            vw_first_of_basis((vw_split){chunk->whole[a][i], chunk->fraction[a][i]}, taps, &t);
        vw_basis_derivatives(basis, t, taps, order, weight);
        if (order == 0)
            chunk->first[a][i] = first;
        VW_UNROLL
        for (int k = 0; k < taps; k++)
            chunk->weight[k][a][order][i] = weight[k];
    }
}

VW_FN void weigh_raw_tap(vw_chunk *restrict chunk, int a, int k, int shape, int order)
{
    const vw_warp_axis axis = chunk->batch->job->axis[a];
    const int taps = chunk->batch->form.taps[a];
    for (int i = 0, count = vw_lanes_of(chunk); i < count; i++) {
        const vw_support support = vw_support_of(
            &axis, shape, taps, (vw_split){chunk->whole[a][i], chunk->fraction[a][i]});
        chunk->first[a][i] = (int)support.first;
        chunk->values[order][i] += chunk->weight[k][a][order][i] =
            vw_raw_weight(&axis, shape, support, k, order);
    }
}

static void weigh_generally(vw_chunk *restrict chunk, int a, int orders)
{
    const int taps = chunk->batch->form.taps[a], shape = chunk->batch->form.shape[a];
    const vw_real *sum = chunk->values[0], *derivatives = chunk->values[1];
    memset(chunk->values, 0, 2 * sizeof *chunk->values);
#define WEIGH(each, weight, derivative)                             \
    if (!vw_shape_has_basis(each) && shape == (each))               \
        weigh_raw_tap(chunk, a, k, each, 0);                        \
    if (!vw_shape_has_basis(each) && shape == (each) && orders > 1) \
        weigh_raw_tap(chunk, a, k, each, 1);
    for (int k = 0; k < taps; k++) {
        VW_EACH_KERNEL(WEIGH)
    }
    for (int k = 0; k < taps && chunk->batch->job->axis[a].weighing.normalizes; k++) {
        vw_real *weight = chunk->weight[k][a][0], *slope = chunk->weight[k][a][1];
        for (int i = 0; i < chunk->padded_count; i++)
            weight[i] *= 1 / sum[i];
        for (int i = 0; orders > 1 && i < chunk->padded_count; i++)
            slope[i] = vw_normalized_derivative(slope[i], weight[i], sum[i], derivatives[i]);
    }
}

static void weigh_along(vw_chunk *chunk, int a, int orders)
{
    const vw_batch_form *form = &chunk->batch->form;
    const vw_basis basis = vw_basis_of(&chunk->batch->job->axis[a].weighing, form->shape[a]);
    for (int i = 0; form->label_rule && i < chunk->padded_count; i++)
        chunk->fraction[a][i] = vw_snapped_fraction(chunk->fraction[a][i]);
    if (!vw_shape_has_basis(form->shape[a])) {
        weigh_generally(chunk, a, orders);
        return;
    }
    VW_WITH_TAPS(form->taps[a], weigh_by_basis, chunk, a, basis, 0)
    if (orders > 1)
        VW_WITH_TAPS(form->taps[a], weigh_by_basis, chunk, a, basis, 1)
}

/* Moves the weights of a voxel's taps to the voxels of the image that stand for them. */
VW_FN void fold_taps(vw_chunk *chunk, int a, int i, int orders, int taps)
{
    const vw_batch_form *form = &chunk->batch->form;
    const int length = chunk->batch->job->axis[a].length, width = chunk->width[a];
    int voxel[VW_MAX_WARP_TAPS], least = length - width, greatest = 0;
    bool meets_constant = false;
    for (int k = 0; k < taps; k++) {
        voxel[k] = vw_voxel_of_tap(chunk->first[a][i] + k, length, form->boundary[a]);
        meets_constant |= voxel[k] < 0;
        least = voxel[k] >= 0 && voxel[k] < least ? voxel[k] : least;
        greatest = voxel[k] > greatest ? voxel[k] : greatest;
    }
    chunk->first[a][i] = least;
    if (greatest - least >= width || (meets_constant && (form->has_fill || form->label_rule))) {
        chunk->state[i] |= VW_IS_STRAY;
        return;
    }
    chunk->state[i] |= VW_IS_FOLDED;
    for (int order = 0; order < orders; order++) {
        vw_real weight[VW_MAX_WARP_TAPS];
        for (int k = 0; k < taps; k++) {
            weight[k] = chunk->weight[k][a][order][i];
            chunk->weight[k][a][order][i] = 0;
        }
        for (int k = 0; k < taps; k++)
            if (voxel[k] >= 0)
                chunk->weight[voxel[k] - least][a][order][i] += weight[k];
    }
}

static void fold_along(vw_chunk *restrict chunk, int a, int orders)
{
    const int taps = chunk->batch->form.taps[a], last = chunk->batch->job->axis[a].length - taps;
    const int count = vw_lanes_of(chunk);
    _Alignas(64) unsigned char at_edge[VW_CHUNK];
    for (int i = 0; i < count; i++) {
        const int if_inside = (chunk->state[i] & VW_IS_OUTSIDE) - 1, first = chunk->first[a][i];
        at_edge[i] = (unsigned char)((vw_u32)((first | (last - first)) & if_inside) >> 31);
        chunk->first[a][i] = first & if_inside;
    }
    for (int group = 0; group < count; group += 8)
        for (uint64_t bytes = vw_get_bits((const char *)at_edge + group, 8); bytes;
             bytes &= bytes - 1) {
            const int i = group + __builtin_ctzll(bytes) / 8;
            if (taps == 2)
                fold_taps(chunk, a, i, orders, 2);
            else
                fold_taps(chunk, a, i, orders, taps);
        }
}

void vw_weigh_chunk(vw_chunk *chunk, int orders)
{
    const vw_batch *batch = chunk->batch;
    const int count = vw_lanes_of(chunk);
    memset(chunk->cell, 0, sizeof chunk->cell);
    for (int a = 0; a < batch->form.axes; a++) {
        weigh_along(chunk, a, orders);
        fold_along(chunk, a, orders);
        const int stride = (int)batch->job->layout[VW_IMAGE].stride[a];
        for (int i = 0; i < count; i++)
            chunk->cell[i] += chunk->first[a][i] * stride;
    }
    for (int a = batch->form.axes; a < 3; a++)
        for (int i = 0; i < count; i++) {
            chunk->weight[0][a][0][i] = 1;
            chunk->weight[0][a][1][i] = 0;
        }
    sum_up_states(chunk);
}
