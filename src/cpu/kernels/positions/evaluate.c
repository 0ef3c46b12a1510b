/* A field's vectors with their derivatives, for inverses, spline kernels and Jacobians. A run of
 * voxels finds its taps as vectors; each voxel then sums its taps' components as one. */
#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/common/store.h"
#include "cpu/kernels/positions/placed.h"
#include "plan/fields.h"

#define EACH_LANE(i)                                        \
    VW_INDEPENDENT VW_KEEP_LOOP for (int i = 0; i < VW_RUN; \
                                     i++) /* NOLINT(bugprone-macro-parentheses) */

/* The values of a run, with the voxels last. */
typedef struct vectors {
    _Alignas(64) vw_real at[3][VW_RUN];
} vectors;

typedef struct samples {
    vectors vector, derivative[3];
} samples;

typedef struct places {
    int64_t cell[3][VW_RUN];
    int held_cell[3][VW_RUN]; /* counted in the part of the field that memory holds */
    vectors offset, first_node, last_node;
} places;

VW_FN vw_vec3 vector_of(const vectors *from, int i)
{
    return vw_vec3_of(from->at[0][i], from->at[1][i], from->at[2][i]);
}

VW_FN void set_vector(vectors *to, int i, vw_vec3 vector)
{
    VW_EACH_AXIS(c)
        to->at[c][i] = vector.at[c];
}

VW_FN vw_field_sample sample_of(const samples *from, int i)
{
    vw_field_sample sample = {vector_of(&from->vector, i), {{{0}}}};
    VW_EACH_AXIS(c)
        VW_EACH_AXIS(a)
            sample.derivative.at[c][a] = from->derivative[c].at[a][i];
    return sample;
}

VW_FN void set_sample(samples *to, int i, vw_field_sample sample)
{
    set_vector(&to->vector, i, sample.vector);
    VW_EACH_AXIS(c)
        set_vector(&to->derivative[c], i, vw_mat3_row(sample.derivative, c));
}

static uint32_t lanes_of(const int flags[VW_RUN])
{
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < VW_RUN; i++)
        lanes |= (uint32_t)flags[i] << i;
    return lanes;
}

static int next_lane(uint32_t *lanes)
{
    const int lane = __builtin_ctz(*lanes);
    *lanes &= *lanes - 1;
    return lane;
}

static void find_places(places *at, const vw_stage *piece, const vw_placed_run *run)
{
    const int bits = piece->map.bits;
    const int64_t far = 1 << 30;
    for (int a = 0; a < 3; a++) {
        const int64_t start = piece->source.window[a].start;
        const int length_held = (int)vw_min(piece->source.window[a].length - start, far);
        const vw_real first_node = -(vw_real)start;
        EACH_LANE(i)
        {
            at->cell[a][i] = vw_first_tap(run->position[a][i], bits, 2);
            at->held_cell[a][i] = (int)vw_clamp(at->cell[a][i] - start, -far + 1, far);
            at->offset.at[a][i] = vw_fraction(run->position[a][i], bits, 2);
            at->first_node.at[a][i] = first_node - (vw_real)at->held_cell[a][i];
            at->last_node.at[a][i] = (vw_real)(length_held - 1 - at->held_cell[a][i]);
        }
    }
}

/* ---- Sampling -------------------------------------------------------------------------------- */

typedef struct stencils {
    _Alignas(64) int held[3][VW_MAX_FIELD_TAPS][VW_RUN];
    vw_real weight[3][VW_MAX_FIELD_TAPS][VW_RUN], slope[3][VW_MAX_FIELD_TAPS][VW_RUN];
} stencils;

/* An axis that does not blend repeats its one tap, with weights of 0. */
VW_FN void weigh_axis(stencils *restrict to, const vw_field *field, const places *at,
                      const vectors *offset, int a, int taps, bool has_kinks)
{
    const int last = (int)vw_min(field->window[a].size - 1, INT32_MAX);
    const vw_real margin = vw_field_margin(field->form);
    const bool blends = vw_field_blends(field->form, a);
    EACH_LANE(i)
    {
        const vw_field_taps_along along =
            vw_field_taps_at(offset->at[a][i], at->first_node.at[a][i], at->last_node.at[a][i],
                             margin, taps, has_kinks);
        const int nearest = vw_nearest_slice(offset->at[a][i]);
        VW_UNROLL
        for (int k = 0; k < taps; k++) {
            const int node = at->held_cell[a][i] + (blends ? along.first + k : nearest);
            to->held[a][k][i] = node < 0 ? 0 : node > last ? last : node;
            to->weight[a][k][i] = blends ? along.weight[k] : k == 0;
            to->slope[a][k][i] = blends ? along.slope[k] : 0;
        }
    }
}

/* The fourth lane is spare. With two axes, the third repeats the first. */
VW_FN vw_quad load_vector(const char *from, const int64_t component[3], int type)
{
    return (vw_quad){vw_value_in_memory(from, type), vw_value_in_memory(from + component[1], type),
                     vw_value_in_memory(from + component[2], type), 0};
}

VW_FN vw_quad plus_weighted(vw_quad sum, vw_real weight, vw_quad value)
{
    vw_quad_add(&sum, weight, (const vw_real *)&value);
    return sum;
}

/* Gives each voxel its vector, and then the vector's slopes along x, y and z. */
VW_FN void sum_taps(vw_quad (*restrict sums)[VW_RUN], const vw_field *field, const stencils *by,
                    uint32_t lanes, int taps, int type, bool is_packed)
{
    const int64_t size = vw_size_of(type), across = field->component_stride;
    const int axes = field->form.axes, depth = vw_field_blends(field->form, VW_Z) ? taps : 1;
    const int64_t component[3] = {0,
                                  is_packed  ? size
                                  : axes > 1 ? across
                                             : 0,
                                  is_packed  ? 2 * size
                                  : axes > 2 ? 2 * across
                                             : 0};
    const int64_t stride[3] = {is_packed ? 3 * size : field->stride[VW_X], field->stride[VW_Y],
                               field->stride[VW_Z]};
    const char *data = field->data;
    while (lanes) {
        const int i = next_lane(&lanes);
        int64_t along_x[VW_MAX_FIELD_TAPS], along_y[VW_MAX_FIELD_TAPS];
        VW_UNROLL
        for (int k = 0; k < taps; k++) {
            along_x[k] = by->held[VW_X][k][i] * stride[VW_X];
            along_y[k] = by->held[VW_Y][k][i] * stride[VW_Y];
        }
        vw_quad vector = {0}, by_x = {0}, by_y = {0}, by_z = {0};
        for (int z = 0; z < depth; z++) {
            const char *slice = data + by->held[VW_Z][z][i] * stride[VW_Z];
            vw_quad plane = {0}, plane_by_x = {0}, plane_by_y = {0};
            VW_UNROLL
            for (int y = 0; y < taps; y++) {
                vw_quad row = {0}, row_by_x = {0};
                VW_UNROLL
                for (int x = 0; x < taps; x++) {
                    const vw_quad tap =
                        load_vector(slice + along_y[y] + along_x[x], component, type);
                    row = plus_weighted(row, by->weight[VW_X][x][i], tap);
                    row_by_x = plus_weighted(row_by_x, by->slope[VW_X][x][i], tap);
                }
                plane = plus_weighted(plane, by->weight[VW_Y][y][i], row);
                plane_by_x = plus_weighted(plane_by_x, by->weight[VW_Y][y][i], row_by_x);
                plane_by_y = plus_weighted(plane_by_y, by->slope[VW_Y][y][i], row);
            }
            vector = plus_weighted(vector, by->weight[VW_Z][z][i], plane);
            by_x = plus_weighted(by_x, by->weight[VW_Z][z][i], plane_by_x);
            by_y = plus_weighted(by_y, by->weight[VW_Z][z][i], plane_by_y);
            by_z = plus_weighted(by_z, by->slope[VW_Z][z][i], plane);
        }
        sums[0][i] = vector;
        sums[1 + VW_X][i] = by_x;
        sums[1 + VW_Y][i] = by_y;
        sums[1 + VW_Z][i] = by_z;
    }
}

VW_FN void sample_with_taps(vw_quad (*sums)[VW_RUN], const vw_field *field, const places *at,
                            const vectors *offset, uint32_t lanes, int taps, bool has_kinks)
{
    stencils by;
    for (int a = 0; a < 3; a++)
        weigh_axis(&by, field, at, offset, a, taps, has_kinks);
    const int64_t size = vw_size_of(field->type);
    const bool is_packed =
        field->form.axes == 3 && field->component_stride == size && field->stride[VW_X] == 3 * size;
    if (field->type == VW_FLOAT32 && is_packed)
        sum_taps(sums, field, &by, lanes, taps, VW_FLOAT32, true);
    else if (field->type == VW_FLOAT32)
        sum_taps(sums, field, &by, lanes, taps, VW_FLOAT32, false);
    else if (is_packed)
        sum_taps(sums, field, &by, lanes, taps, VW_FLOAT64, true);
    else
        sum_taps(sums, field, &by, lanes, taps, VW_FLOAT64, false);
}

/* Returns the lanes whose sums are not finite, which a tap of weight 0 may have caused. */
static uint32_t sample_floats(samples *restrict to, const vw_field *field, const places *at,
                              const vectors *offset, uint32_t lanes, bool heeds_kinks)
{
    _Alignas(64) vw_quad sums[4][VW_RUN];
    if (lanes != UINT32_MAX)
        memset(sums, 0, sizeof sums);
    if (field->form.spline_order == 3)
        sample_with_taps(sums, field, at, offset, lanes, 4, false);
    else if (field->form.spline_order == 2)
        sample_with_taps(sums, field, at, offset, lanes, 3, false);
    else if (heeds_kinks)
        sample_with_taps(sums, field, at, offset, lanes, 3, true);
    else
        sample_with_taps(sums, field, at, offset, lanes, 2, false);
    const vw_real(*reals)[VW_RUN][4] = (const void *)sums;
    for (int part = 0; part < 4; part++) {
        vw_real *const rows[3] = {part ? to->derivative[0].at[part - 1] : to->vector.at[0],
                                  part ? to->derivative[1].at[part - 1] : to->vector.at[1],
                                  part ? to->derivative[2].at[part - 1] : to->vector.at[2]};
        EACH_LANE(i)
        {
            VW_EACH_AXIS(c)
                rows[c][i] = reals[part][i][c];
        }
    }
    for (int c = field->form.axes; c < 3; c++) {
        memset(to->vector.at[c], 0, sizeof to->vector.at[c]);
        to->derivative[c] = (vectors){0};
    }
    int is_odd[VW_RUN];
    EACH_LANE(i)
    is_odd[i] = !vw_is_finite(to->vector.at[0][i] + to->vector.at[1][i] + to->vector.at[2][i]);
    return lanes & lanes_of(is_odd);
}

VW_FN void add_landmarks(samples *restrict to, const vw_field *field, const vectors *index,
                         int kernel)
{
    for (int64_t k = 0; k < field->landmark_count; k++) {
        const vw_vec3 landmark = vw_landmark_entry(field, k, false),
                      weight = vw_landmark_entry(field, k, true);
        const vw_real alpha = field->alpha;
        EACH_LANE(i)
        set_sample(to, i,
                   vw_plus_landmark(sample_of(to, i), kernel, alpha,
                                    vw_vec3_plus(vector_of(index, i), -1, landmark), weight));
    }
}

static void sample_landmarks(samples *to, const vw_field *field, const places *at,
                             const vectors *offset)
{
    vectors index;
    for (int a = 0; a < 3; a++)
        EACH_LANE(i)
    index.at[a][i] = offset->at[a][i] - at->first_node.at[a][i];
    *to = (samples){0};
    switch ((vw_spline_kernel)field->form.spline_kernel) {
    case VW_THIN_PLATE: add_landmarks(to, field, &index, VW_THIN_PLATE); break;
    case VW_THIN_PLATE_R2LOGR: add_landmarks(to, field, &index, VW_THIN_PLATE_R2LOGR); break;
    case VW_VOLUME_SPLINE: add_landmarks(to, field, &index, VW_VOLUME_SPLINE); break;
    case VW_ELASTIC_BODY: add_landmarks(to, field, &index, VW_ELASTIC_BODY); break;
    case VW_ELASTIC_BODY_RECIPROCAL:
        add_landmarks(to, field, &index, VW_ELASTIC_BODY_RECIPROCAL);
        break;
    }
}

/* Samples the field for some lanes, at these offsets from their cells. The others get any value. */
static void sample_run(samples *to, const vw_field *field, const places *at, const vectors *offset,
                       uint32_t lanes, bool heeds_kinks)
{
    if (VW_REAL_IS_DOUBLE) { /* only a spline kernel has doubles */
        sample_landmarks(to, field, at, offset);
        return;
    }
    const bool has_floats = field->type == VW_FLOAT32 || field->type == VW_FLOAT64;
    for (uint32_t left = has_floats ? sample_floats(to, field, at, offset, lanes, heeds_kinks)
                                    : lanes;
         left;) {
        const int i = next_lane(&left);
        const vw_field_place place = {{at->cell[0][i], at->cell[1][i], at->cell[2][i]},
                                      vector_of(offset, i)};
        set_sample(to, i, vw_sample_taps(field, place, heeds_kinks));
    }
}

/* ---- Inverting ------------------------------------------------------------------------------- */

typedef struct solvers {
    vectors shift, base, step, vector;
    vw_real error[VW_RUN], halvings[VW_RUN];
    int is_done[VW_RUN];
} solvers;

VW_FN vw_newton solver_of(const solvers *from, int i)
{
    return (vw_newton){vector_of(&from->shift, i),
                       vector_of(&from->base, i),
                       vector_of(&from->step, i),
                       from->error[i],
                       from->halvings[i],
                       vector_of(&from->vector, i),
                       from->is_done[i]};
}

/* A lane that was done keeps its results. */
VW_FN void set_solver(solvers *to, int i, vw_newton solver, bool was_done)
{
    set_vector(&to->shift, i, vw_vec3_either(was_done, vector_of(&to->shift, i), solver.shift));
    set_vector(&to->vector, i, vw_vec3_either(was_done, vector_of(&to->vector, i), solver.vector));
    set_vector(&to->base, i, solver.base);
    set_vector(&to->step, i, solver.step);
    to->error[i] = solver.error;
    to->halvings[i] = solver.halvings;
    to->is_done[i] = was_done | solver.is_done;
}

static uint32_t lanes_held(const vw_field *field, const places *at, const vectors *offset)
{
    const vw_field_form form = field->form;
    uint32_t lanes = UINT32_MAX;
    for (int a = 0; vw_field_blends(form, a); a++) {
        int holds[VW_RUN];
        EACH_LANE(i)
        holds[i] =
            vw_holds_along(form, offset->at[a][i], at->first_node.at[a][i], at->last_node.at[a][i]);
        lanes &= lanes_of(holds);
    }
    return lanes;
}

/* vw_sample_inverse for some lanes. Returns those that count as outside. */
static uint32_t invert_run(samples *restrict to, const vw_field *field,
                           const vw_field_matrices *given, const places *at, uint32_t lanes,
                           bool differentiates)
{
    const vw_field_matrices matrices = *given;
    const vw_real tolerance = vw_newton_tolerance(field->form);
    solvers all = {0};
    vectors trial = at->offset;
    EACH_LANE(i)
    set_solver(&all, i, vw_newton_start(), false);
    uint32_t left = lanes;
    for (int step = 0; step < VW_MAX_NEWTON_STEPS && left; step++) {
        sample_run(to, field, at, &trial, left, false);
        EACH_LANE(i)
        {
            set_solver(&all, i,
                       vw_newton_step(solver_of(&all, i), &matrices, sample_of(to, i), tolerance),
                       all.is_done[i]);
            set_vector(&trial, i,
                       vw_vec3_plus(vector_of(&at->offset, i), 1, vector_of(&all.shift, i)));
        }
        left &= ~lanes_of(all.is_done);
    }
    if (differentiates) {
        sample_run(to, field, at, &trial, lanes, true);
        EACH_LANE(i)
        {
            const vw_vec3 vector = vector_of(&all.vector, i);
            set_sample(to, i, vw_inverted_sample(&matrices, vector, sample_of(to, i).derivative));
        }
    }
    to->vector = all.vector;
    const uint32_t at_position = lanes_held(field, at, &at->offset),
                   at_solution = lanes_held(field, at, &trial);
    uint32_t outside = 0;
    for (uint32_t doubtful = lanes & ~at_solution; doubtful;) {
        const int i = next_lane(&doubtful);
        const bool counts = isnan(all.vector.at[0][i]) ||
                            vw_solution_counts(field->form, at_position >> i & 1, false);
        outside |= (uint32_t)!counts << i;
    }
    return outside;
}

/* ---- The stages ------------------------------------------------------------------------------ */

/* `derivatives` is the row of the target that holds the earlier warp's, and gets this one's. Rows
 * in scratch memory are floats, with room for whole vectors. */
static void apply_chain_rule(const vw_stage *piece, char *derivatives, const samples *found,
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
        const vw_mat3 own = vw_chain_rule(&matrices, sample_of(found, i).derivative, true,
                                          index_from_earlier, earlier);
        VW_UNROLL
        for (int k = 0; k < 9; k++)
            row[k * across + i] = (float)own.at[k / 3][k % 3];
    }
    VW_INDEPENDENT
    for (int i = 0; !has_earlier && i < count; i++) {
        const vw_mat3 own = vw_chain_rule(&matrices, sample_of(found, i).derivative, false,
                                          index_from_earlier, index_from_earlier);
        VW_UNROLL
        for (int k = 0; k < 9; k++)
            row[k * across + i] = (float)own.at[k / 3][k % 3];
    }
}

static void set_outside(samples *to, const vw_field *field, uint32_t lanes)
{
    while (lanes)
        set_sample(to, next_lane(&lanes), vw_sample_outside(field->form));
}

static bool run_at_positions(const vw_stage *piece, void *scratch)
{
    const vw_field field = vw_field_in_view(piece->warp, &piece->source.view, piece->source.window);
    const vw_placed placed = vw_place_piece(piece, scratch);
    const vw_view *target = &piece->target.view;
    const bool differentiates = piece->kind == VW_STAGE_JACOBIAN;
    samples found = {0};
    for (const vw_placed_run *run = placed.runs; run < placed.runs + placed.count; run++) {
        const uint32_t lanes = ~run->outside & UINT32_MAX >> (VW_RUN - run->count);
        uint32_t outside = run->outside;
        if (lanes) {
            places at;
            find_places(&at, piece, run);
            if (field.form.inverted)
                outside |=
                    invert_run(&found, &field, &piece->warp->matrices, &at, lanes, differentiates);
            else
                sample_run(&found, &field, &at, &at.offset, lanes, true);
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
    return vw_placed_kernel(stage, run_at_positions, 0);
}
