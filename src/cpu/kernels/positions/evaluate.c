/* The stages that take a field's derivative with its vectors: inverses, spline kernels and
 * Jacobians. */
#include "cpu/kernels/common/store.h"
#include "cpu/kernels/positions/field_run.h"
#include "cpu/kernels/positions/placed.h"

static void find_places(vw_run_places *at, const vw_stage *piece, const vw_placed_run *run)
{
    const int bits = piece->map.bits;
    const int64_t far = 1 << 30;
    for (int a = 0; a < 3; a++) {
        const int64_t start = piece->source.window[a].start;
        const int length_held = (int)vw_min(piece->source.window[a].length - start, far);
        const vw_real first_node = -(vw_real)start;
        VW_EACH_LANE(i) {
            at->cell[a][i] = vw_first_tap(run->position[a][i], bits, 2);
            at->held_cell[a][i] = (int)vw_clamp(at->cell[a][i] - start, -far + 1, far);
            at->offset.at[a][i] = vw_fraction(run->position[a][i], bits, 2);
            at->first_node.at[a][i] = first_node - (vw_real)at->held_cell[a][i];
            at->last_node.at[a][i] = (vw_real)(length_held - 1 - at->held_cell[a][i]);
        }
    }
}

/* ---- Inverting ------------------------------------------------------------------------------- */

typedef struct solvers {
    vw_run_vectors shift, base, step, vector;
    vw_real error[VW_RUN], halvings[VW_RUN];
    int is_done[VW_RUN];
} solvers;

VW_FN vw_newton solver_of(const solvers *from, int i)
{
    return (vw_newton){vw_lane_vector(&from->shift, i),
                       vw_lane_vector(&from->base, i),
                       vw_lane_vector(&from->step, i),
                       from->error[i],
                       from->halvings[i],
                       vw_lane_vector(&from->vector, i),
                       from->is_done[i]};
}

VW_FN void set_solver(solvers *to, int i, vw_newton solver)
{
    vw_set_lane_vector(&to->shift, i, solver.shift);
    vw_set_lane_vector(&to->vector, i, solver.vector);
    vw_set_lane_vector(&to->base, i, solver.base);
    vw_set_lane_vector(&to->step, i, solver.step);
    to->error[i] = solver.error;
    to->halvings[i] = solver.halvings;
    to->is_done[i] = solver.is_done;
}

static uint32_t lanes_held(const vw_field *field, const vw_run_places *at,
                           const vw_run_vectors *offset)
{
    const vw_field_form form = field->form;
    uint32_t lanes = UINT32_MAX;
    for (int a = 0; vw_field_blends(form, a); a++) {
        int holds[VW_RUN];
        VW_EACH_LANE(i)
            holds[i] = vw_holds_along(form, offset->at[a][i], at->first_node.at[a][i],
                                      at->last_node.at[a][i]);
        lanes &= vw_lanes_of(holds);
    }
    return lanes;
}

/* Finds the offsets and the vectors of some lanes' solutions. The steps are taken in all lanes, so
 * each one's results are put aside as soon as it is done. */
static void solve(vw_run_vectors *restrict offset, vw_run_vectors *restrict vector,
                  vw_run_samples *restrict found, const vw_field *field, vw_cell_cache *cache,
                  const vw_field_matrices *given, const vw_run_places *at, uint32_t lanes)
{
    const vw_field_matrices matrices = *given;
    const vw_real tolerance = vw_newton_tolerance(field->form);
    const vw_vec3 last_node = vw_last_node(field);
    solvers all;
    vw_run_vectors trial;
    VW_EACH_LANE(i) {
        const vw_vec3 own = vw_lane_vector(&at->offset, i);
        const vw_newton start = vw_newton_start(
            &matrices, vw_vec3_plus(own, -1, vw_lane_vector(&at->first_node, i)), last_node);
        set_solver(&all, i, start);
        vw_set_lane_vector(&trial, i, vw_vec3_plus(own, 1, start.shift));
        vw_set_lane_vector(offset, i, own);
        vw_set_lane_vector(vector, i, vw_unsolved());
    }
    for (int step = 0; step < VW_MAX_NEWTON_STEPS && lanes; step++) {
        vw_sample_field_run(found, field, cache, at, &trial, lanes, false);
        VW_EACH_LANE(i) {
            const vw_newton next =
                vw_newton_step(solver_of(&all, i), &matrices, vw_lane_sample(found, i), tolerance);
            set_solver(&all, i, next);
            vw_set_lane_vector(&trial, i,
                               vw_vec3_plus(vw_lane_vector(&at->offset, i), 1, next.shift));
        }
        uint32_t done = lanes & vw_lanes_of(all.is_done);
        for (lanes &= ~done; done;) {
            const int i = vw_next_lane(&done);
            vw_set_lane_vector(offset, i, vw_lane_vector(&trial, i));
            vw_set_lane_vector(vector, i, vw_lane_vector(&all.vector, i));
        }
    }
}

/* vw_sample_inverse for some lanes. Returns those that count as outside. */
static uint32_t invert_run(vw_run_samples *restrict to, const vw_field *field, vw_cell_cache *cache,
                           const vw_field_matrices *given, const vw_run_places *at, uint32_t lanes,
                           bool differentiates)
{
    const vw_field_matrices matrices = *given;
    vw_run_vectors solution, vector;
    solve(&solution, &vector, to, field, cache, given, at, lanes);
    if (differentiates) {
        vw_sample_field_run(to, field, cache, at, &solution, lanes, true);
        VW_EACH_LANE(i)
            vw_set_lane_sample(to, i,
                               vw_inverted_sample(&matrices, vw_lane_vector(&vector, i),
                                                  vw_lane_sample(to, i).derivative));
    }
    VW_EACH_LANE(i)
        vw_set_lane_vector(&to->vector, i, vw_lane_vector(&vector, i));
    const uint32_t at_solution = lanes_held(field, at, &solution);
    const uint32_t at_position = lanes & ~at_solution ? lanes_held(field, at, &at->offset) : 0;
    uint32_t outside = 0;
    for (uint32_t doubtful = lanes & ~at_solution; doubtful;) {
        const int i = vw_next_lane(&doubtful);
        const bool counts =
            isnan(vector.at[0][i]) || vw_solution_counts(field->form, at_position >> i & 1, false);
        outside |= (uint32_t)!counts << i;
    }
    return outside;
}

/* ---- The stages ------------------------------------------------------------------------------ */

/* `derivatives` is the row of the target that holds the earlier warp's, and gets this one's. Rows
 * in scratch memory are floats, with room for whole vectors. */
static void apply_chain_rule(const vw_stage *piece, char *derivatives, const vw_run_samples *found,
                             int count)
{
    const vw_field_matrices matrices = piece->warp->matrices;
    const vw_mat3 index_from_earlier = vw_mat3_of_affine(&piece->linear);
    const int64_t across = piece->target.view.stride[VW_COMPONENT] / (int64_t)sizeof(float);
    float *restrict row = (float *)derivatives;
    const bool has_earlier = piece->warp->form.has_earlier;
    VW_INDEPENDENT
    for (int i = 0; has_earlier && i < count; i++) {
        vw_mat3 earlier;
        VW_UNROLL
        for (int k = 0; k < 9; k++)
            earlier.at[k / 3][k % 3] = row[k * across + i];
        const vw_mat3 own = vw_chain_rule(&matrices, vw_lane_sample(found, i).derivative, true,
                                          index_from_earlier, earlier);
        VW_UNROLL
        for (int k = 0; k < 9; k++)
            row[k * across + i] = (float)own.at[k / 3][k % 3];
    }
    VW_INDEPENDENT
    for (int i = 0; !has_earlier && i < count; i++) {
        const vw_mat3 own = vw_chain_rule(&matrices, vw_lane_sample(found, i).derivative, false,
                                          index_from_earlier, index_from_earlier);
        VW_UNROLL
        for (int k = 0; k < 9; k++)
            row[k * across + i] = (float)own.at[k / 3][k % 3];
    }
}

static void set_outside(vw_run_samples *to, const vw_field *field, uint32_t lanes)
{
    while (lanes)
        vw_set_lane_sample(to, vw_next_lane(&lanes), vw_sample_outside(field->form));
}

static bool run_at_positions(const vw_stage *piece, void *scratch)
{
    const vw_field field = vw_field_in_view(piece->warp, &piece->source.view, piece->source.window);
    const vw_placed placed = vw_place_piece(piece, scratch);
    const vw_view *target = &piece->target.view;
    const bool differentiates = piece->kind == VW_STAGE_JACOBIAN;
    vw_cell_cache *cache = placed.spare;
    if (field.form.spline_order > 1)
        vw_clear_cells(cache);
    vw_run_samples found = {0};
    for (const vw_placed_run *run = placed.runs; run < placed.runs + placed.count; run++) {
        const uint32_t lanes = ~run->outside & UINT32_MAX >> (VW_RUN - run->count);
        uint32_t outside = run->outside;
        if (lanes) {
            vw_run_places at;
            find_places(&at, piece, run);
            if (field.form.inverted)
                outside |= invert_run(&found, &field, cache, &piece->warp->matrices, &at, lanes,
                                      differentiates);
            else
                vw_sample_field_run(&found, &field, cache, &at, &at.offset, lanes, true);
        }
        set_outside(&found, &field, outside);
        char *row = vw_view_data(target) + run->offset;
        if (differentiates)
            apply_chain_rule(piece, row, &found, run->count);
        for (int c = 0; !differentiates && c < field.form.axes; c++)
            vw_store_reals(row + c * target->stride[VW_COMPONENT], target->stride[VW_X],
                           target->type, VW_ROUND_NEAREST, 0, found.vector.at[c], run->count);
    }
    return true;
}

vw_cpu_kernel vw_evaluate_kernel(const vw_stage *stage)
{
    /* The cache lies in the room for a box. Doubles are for spline kernels, which leave it alone.
     */
    return vw_placed_kernel(stage, run_at_positions, 0);
}
