/* The tables that resize one axis, and their transposes. A device fills them itself, so that a job
 * needs nothing from the host's memory. */
#ifndef VW_MATH_BATCH_TABLE_H
#define VW_MATH_BATCH_TABLE_H

#include "math/batch/weights.h"
#include "math/prefilter.h"

typedef enum vw_table_rule {
    VW_TABLE_OF_MAP,       /* any kernel, at fixed-point positions */
    VW_TABLE_OF_PREFILTER, /* the impulse response of a B-spline's prefilter */
    /* The rest are PyTorch's. Positions are scale * (row + before) - after, rounded as it does. */
    VW_TABLE_OF_SCALE,
    VW_TABLE_OF_SCALE_UNFUSED,
    VW_TABLE_OF_FLOOR, /* one tap, below the position */
    VW_TABLE_OF_POOLING
} vw_table_rule;

typedef struct vw_table_recipe {
    vw_table table, transposed; /* one without rows is not made */
    vw_kernel weighing;
    vw_i64 origin; /* these four are as in a vw_position_map */
    vw_step step;
    int bits, spare_bits;
    vw_i64 lowest, highest; /* the positions that are inside */
    vw_u64 scale;           /* the bits of a vw_real */
    float before, after;
    int rule, in_single, boundary;
    int order;   /* of the prefilter */
    int padding; /* what a prefilter adds at each end: to its own rows, and to the next columns */
    int halo;
} vw_table_recipe;

/* Its fields have the same layout in C, CUDA and OpenCL C. */
typedef struct vw_table_job {
    vw_table_recipe recipe[3];
} vw_table_job;

VW_FN vw_real vw_response_of_pole(vw_real pole, int distance)
{
    vw_real response = (1 - pole) / (1 + pole);
    for (int i = 0; i < distance; i++)
        response *= pole;
    return response;
}

/* Two poles in a row are a sum of both, by partial fractions. */
VW_FN vw_real vw_prefilter_response(int order, int distance)
{
    const vw_real p = vw_pole(order, 0), q = vw_pole(order, 1);
    if (VW_POLE_COUNT(order) == 1)
        return vw_response_of_pole(p, distance);
    const vw_real of_p = p / ((1 - p) * (1 - p)), of_q = q / ((1 - q) * (1 - q));
    return (of_p * vw_response_of_pole(p, distance) - of_q * vw_response_of_pole(q, distance)) /
           (of_p - of_q);
}

VW_FN vw_i64 vw_position_of_row(const vw_table_recipe *recipe, int row)
{
    if (recipe->rule == VW_TABLE_OF_MAP)
        return recipe->origin + vw_advance(recipe->step, row);
    const bool in_single = recipe->in_single != 0;
    const vw_real scale = vw_decode(recipe->scale, VW_REAL_TYPE), x = (vw_real)row + recipe->before;
    const vw_real scaled =
        recipe->rule == VW_TABLE_OF_SCALE
            ? vw_rounded_as(VW_MATH(fma)(scale, x, (vw_real)-recipe->after), in_single)
            : vw_rounded_as(scale * x, in_single) - recipe->after;
    const vw_real position = recipe->rule == VW_TABLE_OF_FLOOR ? VW_MATH(floor)(scaled) : scaled;
    return (vw_i64)(position * (vw_real)((vw_i64)1 << recipe->bits));
}

VW_FN vw_support vw_support_of_row(const vw_table_recipe *recipe, int row, bool *is_inside)
{
    const vw_i64 columns = recipe->table.columns, rows = recipe->table.rows;
    vw_support support = {row - recipe->padding - recipe->halo, 2 * recipe->halo + 1, 0, 0};
    *is_inside = true;
    if (recipe->rule == VW_TABLE_OF_POOLING) {
        support.first = (vw_index)(row * columns / rows);
        support.count = (int)(((row + 1) * columns + rows - 1) / rows - support.first);
    } else if (recipe->rule != VW_TABLE_OF_PREFILTER) {
        const vw_position_map map = {{0}, {{{0, 0}}}, recipe->bits, recipe->spare_bits};
        const vw_i64 position = vw_position_of_row(recipe, row);
        *is_inside = position >= recipe->lowest && position <= recipe->highest;
        support = vw_support_at(&recipe->weighing, recipe->weighing.shape, &map,
                                recipe->table.columns, position);
        support.first += recipe->padding;
    }
    return support;
}

VW_FN vw_real vw_weight_in_row(const vw_table_recipe *recipe, const vw_support *support, int k)
{
    if (recipe->rule == VW_TABLE_OF_PREFILTER)
        return vw_prefilter_response(recipe->order,
                                     k < recipe->halo ? recipe->halo - k : k - recipe->halo);
    return recipe->rule == VW_TABLE_OF_POOLING
               ? 1
               : vw_tap_weight(&recipe->weighing, recipe->weighing.shape, support, k);
}

/* The band holds every tap once the boundary has folded it, and never starts before the last row's.
 */
VW_GENERIC_FN void vw_fill_table_row(VW_GLOBAL char *tables, const vw_table_recipe *recipe, int row)
{
    const vw_table *table = &recipe->table;
    bool is_inside;
    const vw_support support = vw_support_of_row(recipe, row, &is_inside);
    int first = (int)support.first;
    if (table->width == 1 && recipe->boundary != VW_CONSTANT && !table->wraps)
        first = vw_voxel_of_tap(first, table->columns, recipe->boundary);
    first = table->wraps ? first : (int)vw_clamp(first, 0, table->columns - table->width);
    vw_first_taps(tables, table)[row] = first;
    for (int k = 0; k <= table->width; k++)
        vw_table_column(tables, table, VW_FILL_COLUMN + k)[row] = (vw_real)(k == 0 && !is_inside);
    vw_real sum = 0;
    for (int k = 0; is_inside && k < support.count; k++) {
        const int tap = (int)support.first + k;
        const int voxel =
            table->wraps ? tap : vw_voxel_of_tap(tap, table->columns, recipe->boundary);
        const int column =
            voxel < 0 && !table->wraps
                ? VW_FILL_COLUMN
                : VW_WEIGHT_COLUMN + (int)vw_clamp(voxel - first, 0, table->width - 1);
        const vw_real weight = vw_weight_in_row(recipe, &support, k);
        vw_table_column(tables, table, column)[row] += weight;
        sum += weight;
    }
    for (int k = 0; is_inside && recipe->weighing.normalizes && k <= table->width; k++)
        vw_table_column(tables, table, VW_FILL_COLUMN + k)[row] /= sum;
}

/* The weight that a row gives to one voxel. */
VW_FN vw_real vw_table_entry(VW_GLOBAL char *tables, const vw_table *table, int row, int voxel)
{
    const int from_first = voxel - vw_first_taps(tables, table)[row];
    const int tap = table->wraps ? (int)vw_modulo(from_first, table->columns) : from_first;
    return tap >= 0 && tap < table->width ? vw_table_weight(tables, table, row, tap) : 0;
}

/* The first row whose band ends at or after a tap, or the count of rows. */
VW_FN int vw_first_row_to_reach(VW_GLOBAL char *tables, const vw_table *table, int tap)
{
    int low = 0, high = table->rows;
    while (low < high) {
        const int middle = (low + high) / 2;
        if (vw_first_taps(tables, table)[middle] + table->width > tap)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Fills a row of the transpose from the finished table. */
VW_GENERIC_FN void vw_fill_transposed_row(VW_GLOBAL char *tables, const vw_table_recipe *recipe,
                                          int voxel)
{
    const vw_table *table = &recipe->table, *transposed = &recipe->transposed;
    VW_GLOBAL const int *first_taps = vw_first_taps(tables, table);
    int first = vw_first_row_to_reach(tables, table, voxel);
    if (transposed->wraps) {
        const int from_the_end = vw_first_row_to_reach(tables, table, voxel + table->columns);
        first = from_the_end < table->rows ? from_the_end - table->rows : first;
    } else {
        /* A band that was moved to fit the axis has zeros, for which the transpose has no room. */
        while (first < table->rows && first_taps[first] <= voxel &&
               vw_table_entry(tables, table, first, voxel) == 0)
            first++;
        first = (int)vw_clamp(first, 0, table->rows - transposed->width);
    }
    vw_first_taps(tables, transposed)[voxel] = first;
    vw_table_column(tables, transposed, VW_FILL_COLUMN)[voxel] = 0;
    for (int k = 0; k < transposed->width; k++)
        vw_table_column(tables, transposed, VW_WEIGHT_COLUMN + k)[voxel] =
            vw_table_entry(tables, table, vw_wrapped_tap(transposed, first + k), voxel);
}

/* Applies the tables at one voxel, tap by tap. A tap of weight 0 has no effect. */
VW_GENERIC_FN void vw_resize_voxel(const vw_batch *batch, int item, int channel,
                                   const vw_index voxel[3])
{
    VW_GLOBAL char *tables = batch->data[VW_TABLES];
    const vw_table *table = batch->job->table;
    const int type = vw_form_of(batch)->type[VW_IMAGE];
    int taps[3];
    vw_real sum = 0, share = 0;
    VW_EACH_AXIS(a) {
        taps[a] = vw_form_of(batch)->taps[a] ? vw_form_of(batch)->taps[a] : 1;
        if (vw_form_of(batch)->taps[a])
            share = vw_joined_share(share,
                                    vw_table_column(tables, &table[a], VW_FILL_COLUMN)[voxel[a]]);
    }
    vw_u64 bits = 0;
    int k[3];
    VW_EACH_TAP(taps, k) {
        vw_index tap[3] = {voxel[VW_X], voxel[VW_Y], voxel[VW_Z]};
        vw_real weight = 1;
        VW_EACH_AXIS(a) {
            if (!vw_form_of(batch)->taps[a])
                continue;
            tap[a] = vw_wrapped_tap(&table[a], vw_first_taps(tables, &table[a])[voxel[a]] + k[a]);
            weight *= vw_table_weight(tables, &table[a], (int)voxel[a], k[a]);
        }
        bits = vw_read_bits(vw_channel_of(batch, VW_IMAGE, item, channel),
                            vw_voxel_offset(&batch->job->layout[VW_IMAGE], tap), type);
        sum = vw_plus_weighted(sum, weight, vw_decode(bits, type), false);
    }
    sum = vw_plus_weighted(sum, share, vw_fill_value(batch), false);
    vw_set_bits(batch, VW_VALUES, item, channel, voxel,
                !vw_form_of(batch)->copies ? vw_bits_of_value(batch, VW_VALUES, sum)
                : share != 0               ? batch->job->outside
                                           : vw_copied_bits(batch, bits));
}

#endif
