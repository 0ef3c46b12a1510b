/* Inverting a field at one position y: Newton's method, with backtracking, finds the shift s for
 * which s = index_from_vector f(y + s). Each voxel starts from the field's overall shape, and
 * not from a neighbour, so tiles change nothing. */
#ifndef VW_MATH_INVERSE_H
#define VW_MATH_INVERSE_H

#include "math/field.h"

/* A gentle field takes three or four steps. */
#define VW_MAX_NEWTON_STEPS 200

/* The last step is shorter than this many of the field's voxels, and is still taken. The voxel of
 * a spline kernel spans all its landmarks. */
VW_FN vw_real vw_newton_tolerance(vw_field_form form)
{
    return form.has_landmarks ? VW_REAL(0x1p-16) : VW_REAL(0x1p-10);
}

typedef struct vw_newton {
    vw_vec3 shift;      /* where to sample next, and at the end the solution */
    vw_vec3 base, step; /* the last shift that was accepted, and the way from there to `shift` */
    vw_real error;      /* the squared residual at `base` */
    vw_real halvings;   /* of this step */
    vw_vec3 vector;     /* the field's at the solution. NaN until that is found */
    bool is_done;
} vw_newton;

VW_FN vw_vec3 vw_last_node(const vw_field *field)
{
    vw_vec3 last;
    VW_EACH_AXIS(a)
        last.at[a] = (vw_real)((vw_index)field->window[a].length - 1);
    return last;
}

VW_FN vw_vec3 vw_unsolved(void)
{
    return vw_vec3_of(vw_nan(), vw_nan(), vw_nan());
}

/* The search starts among the field's nodes, since a field that turns far, or mirrors, has false
 * solutions beyond them. */
VW_FN vw_newton vw_newton_start(const vw_field_matrices *matrices, vw_vec3 index, vw_vec3 last_node)
{
    vw_vec3 shift = vw_mat3_apply(vw_mat3_of_floats(matrices->guess), index);
    VW_EACH_AXIS(a) {
        const vw_real inside = vw_limited(shift.at[a] + matrices->guess_offset[a], -index.at[a],
                                          last_node.at[a] - index.at[a]);
        shift.at[a] = vw_limited(inside, -matrices->reach[a], matrices->reach[a]);
    }
    const vw_newton start = {shift,         shift, vw_vec3_of(0, 0, 0), VW_REAL_MAX, 0,
                             vw_unsolved(), false};
    return start;
}

/* The derivative of the residual s - index_from_vector f(y + s). */
VW_FN vw_mat3 vw_newton_matrix(const vw_field_matrices *matrices, vw_mat3 derivative)
{
    return vw_mat3_plus(
        vw_mat3_diagonal(1), -1,
        vw_mat3_product(vw_mat3_of_floats(matrices->index_from_vector), derivative));
}

/* The way to go on from a Newton step. Where a cell folds, that points into the fold, so Branin's
 * method turns it round. Near a fold it is also far too long. */
VW_FN vw_vec3 vw_safeguarded(const vw_field_matrices *matrices, vw_vec3 step, vw_real determinant,
                             vw_real error)
{
    const vw_real usual = vw_mat3_determinant(
        vw_mat3_plus(vw_mat3_diagonal(1), 1, vw_mat3_of_floats(matrices->guess)));
    const vw_real most_square = vw_fma(8, error, VW_REAL(0.5)), square = vw_vec3_dot(step, step);
    const vw_real share =
        VW_MATH(sqrt)(most_square / (square > most_square ? square : most_square));
    return vw_vec3_plus(vw_vec3_of(0, 0, 0), determinant * usual < 0 ? -share : share, step);
}

/* Takes in the field's sample at `now.shift`. */
VW_FN vw_newton vw_newton_step(vw_newton now, const vw_field_matrices *matrices,
                               vw_field_sample found, vw_real tolerance)
{
    /* At a kink or a fold no step may descend, so after this many halvings one is taken anyway. */
    const vw_real most_halvings = 3, enough_descent = VW_REAL(0.98);
    const vw_vec3 plain_step = vw_vec3_plus(
        vw_mat3_apply(vw_mat3_of_floats(matrices->index_from_vector), found.vector), -1, now.shift);
    const vw_mat3 slope = vw_newton_matrix(matrices, found.derivative);
    const vw_real determinant = vw_mat3_determinant(slope),
                  error = vw_vec3_dot(plain_step, plain_step);
    const vw_vec3 step =
        vw_vec3_either(VW_MATH(fabs)(determinant) > VW_REAL(1e-6),
                       vw_mat3_apply(vw_mat3_inverse(slope), plain_step), plain_step);
    const bool converges = vw_vec3_dot(step, step) < tolerance * tolerance;
    const bool accepts = converges | (error < enough_descent * now.error) |
                         (vw_is_finite(error) & (now.halvings >= most_halvings));

    vw_newton next;
    next.base = vw_vec3_either(accepts, now.shift, now.base);
    next.step =
        vw_vec3_either(accepts, vw_safeguarded(matrices, step, converges ? 0 : determinant, error),
                       vw_vec3_plus(now.step, VW_REAL(-0.5), now.step));
    next.error = accepts ? error : now.error;
    next.halvings = accepts ? 0 : now.halvings + 1;
    VW_EACH_AXIS(a) {
        const vw_real reach = matrices->reach[a];
        next.shift.at[a] = vw_limited(next.base.at[a] + next.step.at[a], -reach, reach);
        next.step.at[a] = next.shift.at[a] - next.base.at[a];
    }
    next.vector = vw_vec3_either(
        converges, vw_vec3_plus(found.vector, 1, vw_mat3_apply(found.derivative, step)),
        vw_unsolved());
    next.is_done = converges | (next.error == VW_REAL_MAX); /* or it starts on NaN */
    return next;
}

/* Whether the field holds at an offset along one axis. The nodes count as in vw_field_taps_at. */
VW_FN bool vw_holds_along(vw_field_form form, vw_real offset, vw_real first_node, vw_real last_node)
{
    const vw_real margin = vw_field_margin(form) + VW_KINK_WIDTH;
    return (offset >= first_node - margin) & (offset <= last_node + margin);
}

/* Where a field ends, its transform tears. A position that no point of the field reaches is left
 * alone if it is outside too, and else takes the solution in the field's extension. */
VW_FN bool vw_solution_counts(vw_field_form form, bool holds_at_position, bool holds_at_solution)
{
    return (form.outside == VW_FIELD_NEAREST) | holds_at_solution |
           ((form.outside != VW_FIELD_UNDEFINED) & holds_at_position);
}

/* From the field's derivative at the solution to that of its vector there by the position. */
VW_FN vw_field_sample vw_inverted_sample(const vw_field_matrices *matrices, vw_vec3 vector,
                                         vw_mat3 derivative)
{
    const vw_mat3 inverted =
        vw_mat3_product(derivative, vw_mat3_inverse(vw_newton_matrix(matrices, derivative)));
    const vw_field_sample sample = {vector,
                                    vw_mat3_plus(inverted, 0, vw_mat3_diagonal(vector.at[0]))};
    return sample;
}

VW_FN bool vw_field_holds(const vw_field *field, vw_field_place place)
{
    bool holds = true;
    VW_EACH_AXIS(a)
        holds &= !vw_field_blends(field->form, a) ||
                 vw_holds_along(field->form, place.offset.at[a], -(vw_real)place.cell[a],
                                (vw_real)((vw_index)field->window[a].length - 1 - place.cell[a]));
    return holds;
}

/* The vector of an inverted field and, if `differentiates`, its derivative. Both are NaN if no
 * solution is found. */
VW_FN vw_field_sample vw_sample_inverse(const vw_field *field, const vw_field_matrices *matrices,
                                        vw_field_place place, bool differentiates)
{
    vw_newton solver = vw_newton_start(matrices, vw_index_of_place(place), vw_last_node(field));
    vw_field_place trial = place;
    trial.offset = vw_vec3_plus(place.offset, 1, solver.shift);
    for (int i = 0; i < VW_MAX_NEWTON_STEPS && !solver.is_done; i++) {
        solver = vw_newton_step(solver, matrices, vw_sample_field(field, trial, false),
                                vw_newton_tolerance(field->form));
        trial.offset = vw_vec3_plus(place.offset, 1, solver.shift);
    }
    if (vw_is_finite(solver.vector.at[0]) &&
        !vw_solution_counts(field->form, vw_field_holds(field, place),
                            vw_field_holds(field, trial)))
        return vw_sample_outside(field->form);
    return vw_inverted_sample(matrices, solver.vector,
                              differentiates ? vw_sample_field(field, trial, true).derivative
                                             : vw_mat3_diagonal(0));
}

/* What any warp that math/field.h evaluates finds at a position inside. */
VW_FN vw_field_sample vw_sample_warp(const vw_field *field, const vw_field_matrices *matrices,
                                     const vw_i64 position[3], int bits, bool differentiates)
{
    if (field->form.on_nodes) {
        const vw_index node[3] = {vw_nearest(position[VW_X], bits),
                                  vw_nearest(position[VW_Y], bits),
                                  vw_nearest(position[VW_Z], bits)};
        return vw_sample_node(field, node);
    }
    const vw_field_place place = vw_field_place_of(position, bits);
    return field->form.inverted ? vw_sample_inverse(field, matrices, place, differentiates)
                                : vw_sample_field(field, place, true);
}

#endif
