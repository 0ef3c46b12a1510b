/* Where an output voxel of a warp lies in its image.
 *
 * A float holds an index of a few hundred to only 1e-5, which is all of single precision's error
 * bound. So a position is a whole number and a fraction, and each product adds to both exactly. */
#ifndef VW_MATH_BATCH_MAPPING_H
#define VW_MATH_BATCH_MAPPING_H

#include "math/batch/job.h"

typedef struct vw_split {
    vw_real whole, fraction; /* the fraction is from 0 to 1, both included */
} vw_split;

VW_FN vw_split vw_split_of(vw_real whole, vw_real rest)
{
    const vw_real carry = VW_MATH(floor)(rest);
    const vw_split split = {whole + carry, rest - carry};
    return split;
}

/* ---- Matrices and fields --------------------------------------------------------------------- */

/* The rows of [M | t], with t in the last column. `rest` is what a float cannot hold of an entry.
 */
typedef struct vw_matrix {
    vw_real entry[3][4], rest[3][4];
} vw_matrix;

VW_FN bool vw_has_matrix(vw_form_pointer form)
{
    return form->type[VW_MATRIX] || form->has_index_matrix;
}

/* Gives the place of an entry in a matrix's tensor, or returns false if it has none. */
VW_FN bool vw_place_of_entry(vw_form_pointer form, int row, int column, vw_index place[3])
{
    place[VW_X] = column == 3 ? form->axes : form->z_first ? form->axes - 1 - column : column;
    place[VW_Y] = form->z_first ? form->axes - 1 - row : row;
    place[VW_Z] = 0;
    return row < form->axes && (column < form->axes || column == 3);
}

/* An item's matrix or its tangent. An absent one is the identity, or zero. */
VW_GENERIC_FN vw_matrix vw_matrix_of(const vw_batch *batch, int role, int item)
{
    vw_matrix matrix;
    VW_EACH_AXIS(r) {
        VW_UNROLL
        for (int c = 0; c < 4; c++) {
            vw_index place[3];
            const bool exists = vw_place_of_entry(vw_form_of(batch), r, c, place);
            matrix.entry[r][c] = (vw_real)(role == VW_MATRIX && r == c);
            matrix.rest[r][c] = 0;
            if (exists && vw_form_of(batch)->type[role]) {
                matrix.entry[r][c] = vw_get_value(batch, role, item, 0, place);
            } else if (exists && role == VW_MATRIX && vw_form_of(batch)->has_index_matrix) {
                const vw_u64 bits = batch->job->index_matrix[r][c];
                matrix.entry[r][c] = vw_decode(bits, VW_REAL_TYPE);
                matrix.rest[r][c] = VW_REAL_IS_DOUBLE ? 0 : vw_decode(bits >> 32, VW_FLOAT32);
            }
        }
    }
    return matrix;
}

/* The field's vector at a voxel, or its tangent's. An absent one is zero. */
VW_GENERIC_FN void vw_vector_at(const vw_batch *batch, int role, int item, const vw_index voxel[3],
                                vw_real vector[3])
{
    vw_form_pointer form = vw_form_of(batch);
    const int last = form->axes - 1;
    const vw_table *table = &batch->job->table[last];
    vw_index at[3] = {voxel[VW_X], voxel[VW_Y], voxel[VW_Z]};
    VW_EACH_AXIS(a) {
        vector[a] = 0;
        if (!form->type[role] || a > last)
            continue;
        if (!form->field_taps)
            vector[a] = vw_get_value(batch, role, item, a, voxel);
        for (int k = 0; k < form->field_taps; k++) {
            at[last] = vw_first_taps(batch->data[VW_TABLES], table)[voxel[last]] + k;
            vector[a] = vw_plus_weighted(
                vector[a], vw_table_weight(batch->data[VW_TABLES], table, (int)voxel[last], k),
                vw_get_value(batch, role, item, a, at), false);
        }
    }
}

VW_FN vw_split vw_plus_product(vw_split sum, vw_real entry, vw_real x)
{
    const vw_real whole = VW_MATH(rint)(entry * x);
    sum.whole += whole;
    sum.fraction += VW_MATH(fma)(entry, x, -whole);
    return sum;
}

/* Row `a` of the matrix, applied to the sum of the voxel and the vector. The flags say which of the
 * three parts can be other than zero. */
VW_FN vw_split vw_apply_row(const vw_matrix *matrix, int a, int axes, const vw_real voxel[3],
                            bool by_voxel, const vw_real vector[3], bool by_vector, bool has_rest)
{
    vw_split sum = vw_split_of(0, matrix->entry[a][3]);
    vw_real rest = matrix->rest[a][3];
    VW_EACH_AXIS(c) {
        if (by_voxel && c < axes)
            sum = vw_plus_product(sum, matrix->entry[a][c], voxel[c]);
        if (by_vector && c < axes)
            sum = vw_plus_product(sum, matrix->entry[a][c], vector[c]);
        if (has_rest && c < axes)
            rest = vw_fma(matrix->rest[a][c], voxel[c] + vector[c], rest);
    }
    return vw_split_of(sum.whole, has_rest ? sum.fraction + rest : sum.fraction);
}

/* ---- PyTorch's grids ------------------------------------------------------------------------- */

VW_FN bool vw_has_grid(vw_form_pointer form)
{
    return form->field_kind == VW_GRID_TO_FACES || form->field_kind == VW_GRID_TO_CENTERS;
}

typedef struct vw_grid_rule {
    vw_real last, lowest, span; /* the last index; where -1 lies, and how far 1 lies from there */
    int boundary;
    bool fuses, in_single, is_nearest;
} vw_grid_rule;

VW_FN vw_grid_rule vw_grid_rule_of(const vw_batch *batch, int a)
{
    vw_form_pointer form = vw_form_of(batch);
    const vw_real last =
        (vw_real)(batch->job->axis[a].length - 2 * (int)batch->job->axis[a].padding - 1);
    const bool to_faces = form->field_kind == VW_GRID_TO_FACES;
    const vw_grid_rule rule = {last,
                               to_faces ? VW_REAL(-0.5) : 0,
                               to_faces ? last + 1 : last,
                               form->grid_boundary,
                               form->fuses_grid != 0,
                               form->type[VW_FIELD] != VW_FLOAT64,
                               form->taps[a] == 1};
    return rule;
}

/* Arithmetic in doubles must round as that in floats does, if it is to meet the same ties. */
VW_FN vw_real vw_rounded_as(vw_real value, bool in_single)
{
    return in_single ? (vw_real)(float)value : value;
}

/* The position for a grid's value, rounded at the steps where PyTorch rounds, and its derivative.
 */
VW_FN vw_split vw_grid_position(vw_grid_rule rule, vw_real value, vw_real *slope)
{
    const vw_real raised = vw_rounded_as(value + 1, rule.in_single), half_span = rule.span / 2;
    const vw_real given =
        vw_rounded_as(rule.fuses ? VW_MATH(fma)(raised, half_span, rule.lowest)
                                 : vw_rounded_as(raised * half_span, rule.in_single) + rule.lowest,
                      rule.in_single);
    vw_real x = given;
    *slope = half_span;
    if (rule.boundary == VW_MIRROR || rule.boundary == VW_REFLECT) {
        const vw_real distance = VW_MATH(fabs)(vw_rounded_as(x - rule.lowest, rule.in_single));
        const vw_real folds = VW_MATH(floor)(distance / (rule.span > 0 ? rule.span : 1));
        const vw_real rest = VW_MATH(fma)(-folds, rule.span, distance);
        const bool is_odd = vw_sign_of_turns(folds) < 0;
        *slope = is_odd != (x < rule.lowest) ? -half_span : half_span;
        x = vw_rounded_as(is_odd ? rule.span - rest : rest, rule.in_single) + rule.lowest;
    }
    if (rule.boundary) {
        *slope = ((x > 0) & (x < rule.last)) ? *slope : 0;
        x = !vw_is_finite(given) ? given : x > rule.last ? rule.last : x > 0 ? x : 0;
    }
    return vw_split_of(0, rule.is_nearest ? VW_MATH(rint)(x) : x);
}

/* ---- Inside and outside ---------------------------------------------------------------------- */

/* Whether the nearest voxel is the next one. Ties go up. */
VW_FN bool vw_rounds_up(vw_real fraction)
{
    return fraction >= VW_REAL(0.5) - VW_REAL(1.0) / (1 << VW_SNAP_BITS);
}

/* Moves a position into the padded image, and near enough for an int without changing its value.
 * Returns false if it is outside, and then leaves it anywhere near. A position that is not finite
 * has a fraction of NaN. */
VW_FN bool vw_settle(const vw_warp_axis *axis, int boundary, bool is_bounded, vw_split *at)
{
    const bool is_finite = !isnan(at->fraction);
    vw_real whole = at->whole + axis->padding;
    const vw_real nearest = vw_rounds_up(at->fraction) ? whole + 1 : whole;
    const bool is_inside = is_bounded ? (nearest >= 0) & (nearest < axis->end)
                           : boundary == VW_CONSTANT
                               ? (whole > axis->lowest) & (whole < axis->highest)
                               : true;
    if (!is_bounded && boundary != VW_CONSTANT && boundary != VW_CLAMP)
        whole = VW_MATH(fma)(-VW_MATH(rint)(whole * (1 / (vw_real)axis->cycle)),
                             (vw_real)axis->cycle, whole);
#ifdef VW_ON_HOST /* fmin and fmax would not be vectorised */
    at->whole = whole > axis->highest ? axis->highest : whole > axis->lowest ? whole : axis->lowest;
#else
    at->whole = fmin(fmax(whole, (vw_real)axis->lowest), (vw_real)axis->highest);
#endif
    at->fraction = is_finite ? at->fraction : 0;
    return is_finite & is_inside;
}

typedef struct vw_mapped {
    vw_split position[3];
    vw_real point[3]; /* what the matrix multiplies */
    vw_real slope[3]; /* the derivative of the position by a grid's value */
    bool is_inside;
} vw_mapped;

VW_FN vw_mapped vw_map_voxel(const vw_batch *batch, const vw_matrix *matrix,
                             const vw_index voxel[3], const vw_real vector[3])
{
    vw_form_pointer form = vw_form_of(batch);
    const bool by_voxel = form->field_kind == VW_DISPLACEMENTS_FIELD;
    vw_real index[3];
    VW_EACH_AXIS(a)
        index[a] = by_voxel ? (vw_real)voxel[a] : 0;
    vw_mapped mapped;
    mapped.is_inside = true;
    VW_EACH_AXIS(a) {
        mapped.point[a] = index[a] + vector[a];
        mapped.slope[a] = 1;
        vw_split *position = &mapped.position[a];
        if (a >= form->axes)
            *position = vw_split_of(0, 0);
        else if (vw_has_grid(form))
            *position = vw_grid_position(vw_grid_rule_of(batch, a), vector[a], &mapped.slope[a]);
        else if (vw_has_matrix(form))
            *position = vw_apply_row(matrix, a, form->axes, index, by_voxel, vector,
                                     form->type[VW_FIELD] != 0, form->has_index_matrix != 0);
        else
            *position = vw_split_of(index[a], vector[a]);
        if (a < form->axes)
            mapped.is_inside &=
                vw_settle(&batch->job->axis[a], form->boundary[a], form->bounded[a] != 0, position);
    }
    return mapped;
}

#endif
