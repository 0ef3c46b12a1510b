/* A run of voxels finds its taps as vectors. Each voxel then sums its taps' components together. */
#include "cpu/kernels/positions/field_run.h"

#include "cpu/kernels/common/simd.h"

typedef struct stencils {
    _Alignas(64) int first[3][VW_RUN]; /* counted as `held_cell` is */
    vw_real weight[3][VW_MAX_FIELD_TAPS][VW_RUN], slope[3][VW_MAX_FIELD_TAPS][VW_RUN];
} stencils;

/* Each voxel's vector, and then its slopes along x, y and z. The fourth lane of each is spare. */
typedef vw_quad sums[4][VW_RUN];

/* An axis that does not blend has one tap. The weights up to `room` are 0 where there is no tap. */
VW_FN void weigh_axes(stencils *restrict to, const vw_field *field, const vw_run_places *at,
                      const vw_run_vectors *offset, int taps, int room, bool has_kinks)
{
    const vw_real margin = vw_field_margin(field->form);
    int a = 0;
    for (; vw_field_blends(field->form, a); a++) {
        VW_EACH_LANE(i) {
            const vw_field_taps_along along =
                vw_field_taps_at(offset->at[a][i], at->first_node.at[a][i], at->last_node.at[a][i],
                                 margin, taps, has_kinks);
            to->first[a][i] = at->held_cell[a][i] + along.first;
            VW_UNROLL
            for (int k = 0; k < room; k++) {
                to->weight[a][k][i] = along.weight[k];
                to->slope[a][k][i] = along.slope[k];
            }
        }
    }
    for (; a < 3; a++) {
        VW_EACH_LANE(i) {
            to->first[a][i] = at->held_cell[a][i] + vw_nearest_slice(offset->at[a][i]);
            VW_UNROLL
            for (int k = 0; k < room; k++) {
                to->weight[a][k][i] = k == 0;
                to->slope[a][k][i] = 0;
            }
        }
    }
}

VW_FN int held_node(int node, int last)
{
    return node < 0 ? 0 : node > last ? last : node;
}

VW_FN int last_held(const vw_field *field, int axis)
{
    return (int)vw_min(field->window[axis].size - 1, INT32_MAX);
}

/* ---- Linear fields --------------------------------------------------------------------------- */

/* `is_whole` says that the vector is packed, and that one more value can be read after it. */
VW_FN vw_quad load_vector(const char *from, const int64_t component[3], int type, bool is_whole)
{
    typedef float floats __attribute__((vector_size(16), aligned(1), may_alias));
    typedef double doubles __attribute__((vector_size(32), aligned(1), may_alias));
    if (is_whole)
        return type == VW_FLOAT32 ? __builtin_convertvector(*(const floats *)from, vw_quad)
                                  : __builtin_convertvector(*(const doubles *)from, vw_quad);
    return (vw_quad){vw_value_in_memory(from, type), vw_value_in_memory(from + component[1], type),
                     vw_value_in_memory(from + component[2], type), 0};
}

VW_FN vw_quad plus_weighted(vw_quad sum, vw_real weight, vw_quad value)
{
    vw_quad_add(&sum, weight, (const vw_real *)&value);
    return sum;
}

typedef struct nodes {
    _Alignas(64) int held[3][3][VW_RUN];
    int64_t stride[3], component[3]; /* with two axes, the third component repeats the first */
    const char *data;
} nodes;

VW_FN void sum_voxel(sums to, const nodes *from, const stencils *by, int i, int taps, int type,
                     bool is_whole)
{
    int64_t offset[3][3];
    VW_EACH_AXIS(a) {
        VW_UNROLL
        for (int k = 0; k < taps; k++)
            offset[a][k] = from->held[a][k][i] * from->stride[a];
    }
    vw_quad vector = {0}, by_x = {0}, by_y = {0}, by_z = {0};
    VW_UNROLL
    for (int z = 0; z < taps; z++) {
        vw_quad plane = {0}, plane_by_x = {0}, plane_by_y = {0};
        VW_UNROLL
        for (int y = 0; y < taps; y++) {
            const char *line = from->data + offset[VW_Z][z] + offset[VW_Y][y];
            vw_quad row = {0}, row_by_x = {0};
            VW_UNROLL
            for (int x = 0; x < taps; x++) {
                const vw_quad tap =
                    load_vector(line + offset[VW_X][x], from->component, type, is_whole);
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
    to[0][i] = vector;
    to[1 + VW_X][i] = by_x;
    to[1 + VW_Y][i] = by_y;
    to[1 + VW_Z][i] = by_z;
}

/* Two taps along each axis need only the fractions, and give the slopes as differences. */
VW_FN void sum_corners(sums to, const nodes *from, const stencils *by, int i, int type,
                       bool is_whole)
{
    const int64_t left = from->held[VW_X][0][i] * from->stride[VW_X],
                  right = from->held[VW_X][1][i] * from->stride[VW_X];
    const vw_real x = by->weight[VW_X][1][i], y = by->weight[VW_Y][1][i],
                  z = by->weight[VW_Z][1][i];
    vw_quad plane[2], plane_by_x[2], plane_by_y[2];
    VW_UNROLL
    for (int k = 0; k < 2; k++) {
        vw_quad row[2], rise[2];
        VW_UNROLL
        for (int j = 0; j < 2; j++) {
            const char *line = from->data + from->held[VW_Z][k][i] * from->stride[VW_Z] +
                               from->held[VW_Y][j][i] * from->stride[VW_Y];
            const vw_quad first = load_vector(line + left, from->component, type, is_whole);
            rise[j] = load_vector(line + right, from->component, type, is_whole) - first;
            row[j] = plus_weighted(first, x, rise[j]);
        }
        plane_by_y[k] = row[1] - row[0];
        plane[k] = plus_weighted(row[0], y, plane_by_y[k]);
        plane_by_x[k] = plus_weighted(rise[0], y, rise[1] - rise[0]);
    }
    const vw_quad by_z = plane[1] - plane[0];
    to[0][i] = plus_weighted(plane[0], z, by_z);
    to[1 + VW_X][i] =
        by->slope[VW_X][1][i] * plus_weighted(plane_by_x[0], z, plane_by_x[1] - plane_by_x[0]);
    to[1 + VW_Y][i] =
        by->slope[VW_Y][1][i] * plus_weighted(plane_by_y[0], z, plane_by_y[1] - plane_by_y[0]);
    to[1 + VW_Z][i] = by->slope[VW_Z][1][i] * by_z;
}

VW_FN void sum_lanes(sums to, const nodes *from, const stencils *by, uint32_t lanes, int taps,
                     int type, bool is_whole)
{
    while (lanes) {
        if (taps == 2)
            sum_corners(to, from, by, vw_next_lane(&lanes), type, is_whole);
        else
            sum_voxel(to, from, by, vw_next_lane(&lanes), taps, type, is_whole);
    }
}

VW_FN void sum_linear(sums to, const vw_field *field, const stencils *by, uint32_t lanes, int taps)
{
    const int64_t size = vw_size_of(field->type), across = field->component_stride;
    const int axes = field->form.axes;
    nodes from;
    from.data = field->data;
    for (int a = 0; a < 3; a++) {
        from.stride[a] = field->stride[a];
        from.component[a] = a < axes ? a * across : 0;
        const int last = last_held(field, a), step = vw_field_blends(field->form, a);
        VW_EACH_LANE(i) {
            VW_UNROLL
            for (int k = 0; k < taps; k++)
                from.held[a][k][i] = held_node(by->first[a][i] + k * step, last);
        }
    }
    /* A packed vector is loaded with what follows it, which the last of a row may lack. */
    int is_whole[VW_RUN];
    const int last_whole = across == size && field->stride[VW_X] == 3 * size && axes == 3
                               ? last_held(field, VW_X) - 1
                               : -1;
    VW_EACH_LANE(i)
        is_whole[i] = from.held[VW_X][taps - 1][i] <= last_whole;
    const uint32_t whole = lanes & vw_lanes_of(is_whole);
    if (field->type == VW_FLOAT32) {
        sum_lanes(to, &from, by, whole, taps, VW_FLOAT32, true);
        sum_lanes(to, &from, by, lanes & ~whole, taps, VW_FLOAT32, false);
    } else {
        sum_lanes(to, &from, by, whole, taps, VW_FLOAT64, true);
        sum_lanes(to, &from, by, lanes & ~whole, taps, VW_FLOAT64, false);
    }
}

/* ---- B-splines ------------------------------------------------------------------------------- */

VW_FN void load_cell_of(vw_real to[4][4][4][4], const vw_field *field, const int first[3], int type)
{
    int64_t offset[3][4], component[3];
    for (int a = 0; a < 3; a++) {
        component[a] = a < field->form.axes ? a * field->component_stride : 0;
        for (int k = 0; k < 4; k++)
            offset[a][k] =
                field->stride[a] *
                held_node(first[a] + k * vw_field_blends(field->form, a), last_held(field, a));
    }
    for (int z = 0; z < (vw_field_blends(field->form, VW_Z) ? 4 : 1); z++) {
        for (int k = 0; k < 4 * 4; k++) {
            const vw_quad point = load_vector(field->data + offset[VW_Z][z] + offset[VW_Y][k / 4] +
                                                  offset[VW_X][k % 4],
                                              component, type, false);
            memcpy(to[z][k / 4][k % 4], &point, sizeof point);
        }
    }
}

static void load_cell(vw_cell_cache *cache, int slot, const vw_field *field, const int first[3])
{
    memcpy(cache->first[slot], first, sizeof cache->first[slot]);
    if (field->type == VW_FLOAT64)
        load_cell_of(cache->points[slot], field, first, VW_FLOAT64);
    else
        load_cell_of(cache->points[slot], field, first, VW_FLOAT32);
}

/* The sum of a row of four control points, which lie in two vectors, under four weights. */
VW_FN vw_quad sum_row(const vw_octet row[2], const vw_real (*weight)[VW_RUN], int i)
{
    vw_quad points[4], sum = {0};
    memcpy(points, row, sizeof points);
    VW_UNROLL
    for (int x = 0; x < 4; x++)
        sum = plus_weighted(sum, weight[x][i], points[x]);
    return sum;
}

VW_FN void sum_cells(sums to, const vw_field *field, vw_cell_cache *cache, const stencils *by,
                     uint32_t lanes, int depth)
{
    while (lanes) {
        const int i = vw_next_lane(&lanes);
        const int first[3] = {by->first[VW_X][i], by->first[VW_Y][i], by->first[VW_Z][i]};
        const int slot = (first[VW_X] & 15) | (first[VW_Y] & 3) << 4 | (first[VW_Z] & 3) << 6;
        const int *held = cache->first[slot];
        if ((held[0] != first[0]) | (held[1] != first[1]) | (held[2] != first[2]))
            load_cell(cache, slot, field, first);
        vw_octet row[2] = {0}, row_by_y[2] = {0}, row_by_z[2] = {0};
        VW_UNROLL
        for (int y = 0; y < 4; y++) {
            VW_UNROLL
            for (int half = 0; half < 2; half++) {
                vw_octet line = {0}, line_by_z = {0};
                VW_UNROLL
                for (int z = 0; z < depth; z++) {
                    const vw_real *pair = cache->points[slot][z][y][2 * half];
                    vw_octet_add(&line, by->weight[VW_Z][z][i], pair);
                    vw_octet_add(&line_by_z, by->slope[VW_Z][z][i], pair);
                }
                vw_octet_add(&row[half], by->weight[VW_Y][y][i], (const vw_real *)&line);
                vw_octet_add(&row_by_y[half], by->slope[VW_Y][y][i], (const vw_real *)&line);
                vw_octet_add(&row_by_z[half], by->weight[VW_Y][y][i], (const vw_real *)&line_by_z);
            }
        }
        to[0][i] = sum_row(row, by->weight[VW_X], i);
        to[1 + VW_X][i] = sum_row(row, by->slope[VW_X], i);
        to[1 + VW_Y][i] = sum_row(row_by_y, by->weight[VW_X], i);
        to[1 + VW_Z][i] = sum_row(row_by_z, by->weight[VW_X], i);
    }
}

/* ---- Any field ------------------------------------------------------------------------------- */

static void sum_taps(sums to, const vw_field *field, vw_cell_cache *cache, const vw_run_places *at,
                     const vw_run_vectors *offset, uint32_t lanes, bool heeds_kinks)
{
    stencils by;
    if (field->form.spline_order > 1) {
        if (field->form.spline_order == 3)
            weigh_axes(&by, field, at, offset, 4, 4, false);
        else
            weigh_axes(&by, field, at, offset, 3, 4, false);
        if (vw_field_blends(field->form, VW_Z))
            sum_cells(to, field, cache, &by, lanes, 4);
        else
            sum_cells(to, field, cache, &by, lanes, 1);
        return;
    }
    /* Only a voxel on a kink needs a third tap. */
    uint32_t on_kinks = 0;
    for (int a = 0; heeds_kinks && vw_field_blends(field->form, a); a++) {
        int is_near[VW_RUN];
        VW_EACH_LANE(i)
            is_near[i] =
                VW_MATH(fabs)(offset->at[a][i] - VW_MATH(floor)(offset->at[a][i] + VW_REAL(0.5))) <=
                2 * VW_KINK_WIDTH;
        on_kinks |= lanes & vw_lanes_of(is_near);
    }
    if (on_kinks) {
        weigh_axes(&by, field, at, offset, 3, 3, true);
        sum_linear(to, field, &by, on_kinks, 3);
    }
    if (lanes & ~on_kinks) {
        weigh_axes(&by, field, at, offset, 2, 2, false);
        sum_linear(to, field, &by, lanes & ~on_kinks, 2);
    }
}

/* Returns the lanes whose sums are not finite, which a tap of weight 0 may have caused. */
static uint32_t sample_floats(vw_run_samples *restrict to, const vw_field *field,
                              vw_cell_cache *cache, const vw_run_places *at,
                              const vw_run_vectors *offset, uint32_t lanes, bool heeds_kinks)
{
    _Alignas(64) sums found;
    for (uint32_t idle = ~lanes; idle;) {
        const int i = vw_next_lane(&idle);
        found[0][i] = found[1][i] = found[2][i] = found[3][i] = (vw_quad){0};
    }
    sum_taps(found, field, cache, at, offset, lanes, heeds_kinks);
    vw_split_quads(to->vector.at[0], to->vector.at[1], to->vector.at[2], found[0], VW_RUN);
    for (int a = 0; a < 3; a++)
        vw_split_quads(to->derivative[0].at[a], to->derivative[1].at[a], to->derivative[2].at[a],
                       found[1 + a], VW_RUN);
    for (int c = field->form.axes; c < 3; c++) {
        memset(to->vector.at[c], 0, sizeof to->vector.at[c]);
        to->derivative[c] = (vw_run_vectors){0};
    }
    if (vw_vectors_are_finite(to->vector.at[0], 3 * VW_RUN))
        return 0;
    int is_odd[VW_RUN];
    VW_EACH_LANE(i)
        is_odd[i] = !vw_is_finite(to->vector.at[0][i] + to->vector.at[1][i] + to->vector.at[2][i]);
    return lanes & vw_lanes_of(is_odd);
}

VW_FN void add_landmarks(vw_run_samples *restrict to, const vw_field *field,
                         const vw_run_vectors *index, int kernel)
{
    for (int64_t k = 0; k < field->landmark_count; k++) {
        const vw_vec3 landmark = vw_landmark_entry(field, k, false),
                      weight = vw_landmark_entry(field, k, true);
        const vw_real alpha = field->alpha;
        VW_EACH_LANE(i)
            vw_set_lane_sample(
                to, i,
                vw_plus_landmark(vw_lane_sample(to, i), kernel, alpha,
                                 vw_vec3_plus(vw_lane_vector(index, i), -1, landmark), weight));
    }
}

static void sample_landmarks(vw_run_samples *to, const vw_field *field, const vw_run_places *at,
                             const vw_run_vectors *offset)
{
    vw_run_vectors index;
    for (int a = 0; a < 3; a++)
        VW_EACH_LANE(i)
            index.at[a][i] = offset->at[a][i] - at->first_node.at[a][i];
    *to = (vw_run_samples){0};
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

void vw_sample_field_run(vw_run_samples *to, const vw_field *field, vw_cell_cache *cache,
                         const vw_run_places *at, const vw_run_vectors *offset, uint32_t lanes,
                         bool heeds_kinks)
{
    if (VW_REAL_IS_DOUBLE) { /* only a spline kernel has doubles */
        sample_landmarks(to, field, at, offset);
        return;
    }
    const bool has_floats = field->type == VW_FLOAT32 || field->type == VW_FLOAT64;
    uint32_t left =
        has_floats ? sample_floats(to, field, cache, at, offset, lanes, heeds_kinks) : lanes;
    while (left) {
        const int i = vw_next_lane(&left);
        const vw_field_place place = {{at->cell[0][i], at->cell[1][i], at->cell[2][i]},
                                      vw_lane_vector(offset, i)};
        vw_set_lane_sample(to, i, vw_sample_taps(field, place, heeds_kinks));
    }
}
