/* A field's vector together with its derivative, at any place. Jacobians and inverses need both;
 * plain displacements are sampled as any image is. */
#ifndef VW_MATH_FIELD_H
#define VW_MATH_FIELD_H

#include "math/basis.h"
#include "math/boundary.h"
#include "math/convert.h"
#include "math/field_matrices.h"
#include "math/landmarks.h"
#include "math/position.h"

/* On the host the counts of taps are not constants, so unrolling would only add code. */
#ifdef VW_ON_HOST
#include <string.h>
#define VW_UNROLL_ON_GPU
#else
#define VW_UNROLL_ON_GPU VW_UNROLL
#endif

/* A place this near a node of a linear field is on it. Headers hold float32, which leaves a grid
 * that was meant to be the field's own a little off. */
#define VW_KINK_WIDTH VW_REAL(0x1p-10)

typedef struct vw_field {
    vw_field_form form;
    VW_GLOBAL const char *data;
    vw_index stride[3]; /* these two are in what VW_FIELD_VALUE takes */
    vw_i64 component_stride;
    const vw_window *window;
    int type;
    vw_index landmark_count;
    vw_real alpha;
} vw_field;

#ifdef VW_ON_HOST
VW_FN vw_real vw_value_in_memory(const char *bytes, int type)
{
    float narrow;
    double wide;
    if (type == VW_FLOAT32) /* these two ways vectorise */
        return *(const float *)memcpy(&narrow, bytes, sizeof narrow);
    if (type == VW_FLOAT64)
        return (vw_real)(*(const double *)memcpy(&wide, bytes, sizeof wide));
    vw_u64 bits = 0;
    memcpy(&bits, bytes, (size_t)vw_size_of(type));
    return vw_decode(bits, type);
}
#define VW_FIELD_VALUE(field, offset) vw_value_in_memory((field)->data + (offset), (field)->type)
#endif

/* An index, as a cell and any distance from that, so that a float will do on a long axis. */
typedef struct vw_field_place {
    vw_index cell[3];
    vw_vec3 offset;
} vw_field_place;

VW_FN vw_field_place vw_field_place_of(const vw_i64 position[3], int bits)
{
    vw_field_place place;
    VW_EACH_AXIS(a) {
        place.cell[a] = vw_first_tap(position[a], bits, 2);
        place.offset.at[a] = vw_fraction(position[a], bits, 2);
    }
    return place;
}

VW_FN bool vw_field_blends(vw_field_form form, int axis)
{
    return axis < form.axes - form.stacked;
}

/* Central differences at the kinks of a linear field take one more tap. */
VW_FN int vw_field_taps(vw_field_form form, bool heeds_kinks)
{
    return form.spline_order > 1 ? form.spline_order + 1 : heeds_kinks ? 3 : 2;
}

/* How far beyond its first and last nodes the field holds. An endless one is constant from there.
 */
VW_FN vw_real vw_field_margin(vw_field_form form)
{
    return form.outside == VW_FIELD_NEAREST ? 2
           : form.spline_order              ? (vw_real)(1 - form.spline_order) / 2
                                            : VW_REAL(0.5);
}

VW_FN vw_real vw_limited(vw_real x, vw_real least, vw_real greatest)
{
    const vw_real raised = x > least ? x : least;
    return raised < greatest ? raised : greatest;
}

typedef struct vw_field_taps_along {
    int first; /* from the cell */
    vw_real weight[VW_MAX_FIELD_TAPS], slope[VW_MAX_FIELD_TAPS];
} vw_field_taps_along;

/* On a node, the derivative is the mean of the sides that the field has. */
VW_FN vw_field_taps_along vw_taps_with_kinks(vw_real x, vw_real first_node, vw_real last_node)
{
    const vw_real node = VW_MATH(floor)(x + VW_KINK_WIDTH);
    const bool on_node = x - node <= VW_KINK_WIDTH;
    const vw_real fraction = on_node ? 0 : x - node;
    const vw_real below = (on_node & (node > first_node)) ? 1 : 0;
    const vw_real above = (on_node & (node >= last_node)) ? 0 : 1;
    const vw_real share = below + above > 1 ? VW_REAL(0.5) : 1;
    const vw_field_taps_along taps = {(int)node - 1,
                                      {0, 1 - fraction, fraction, 0},
                                      {-below * share, (below - above) * share, above * share, 0}};
    return taps;
}

/* A B-spline's derivative is the difference of two of the order below. */
VW_FN vw_field_taps_along vw_taps_of_spline(vw_real x, int count)
{
    const vw_real centred = x + (count % 2 ? VW_REAL(0.5) : 0), whole = VW_MATH(floor)(centred);
    vw_field_taps_along taps = {(int)whole - (count - 1) / 2, {0}, {0}};
    vw_real lower[VW_MAX_FIELD_TAPS] = {0};
    vw_spline_weights(centred - whole, count, taps.weight);
    vw_spline_weights(centred - whole, count - 1, lower);
    VW_UNROLL
    for (int k = 0; k < count; k++)
        taps.slope[k] = (k > 0 ? lower[k - 1] : 0) - lower[k];
    return taps;
}

/* The nodes count from the cell, as `offset` does. Beyond where it holds, the field is taken to be
 * constant, so that its inverse is continuous there. */
VW_FN vw_field_taps_along vw_field_taps_at(vw_real offset, vw_real first_node, vw_real last_node,
                                           vw_real margin, int count, bool has_kinks)
{
    const vw_real x = vw_limited(offset, first_node - margin, last_node + margin);
    vw_field_taps_along taps =
        has_kinks ? vw_taps_with_kinks(x, first_node, last_node) : vw_taps_of_spline(x, count);
    const vw_real varies = VW_MATH(fabs)(x - offset) <= VW_KINK_WIDTH ? 1 : 0;
    VW_UNROLL
    for (int k = 0; k < count; k++)
        taps.slope[k] *= varies;
    return taps;
}

/* The slice of a stack. Ties go up, as in vw_nearest. */
VW_FN int vw_nearest_slice(vw_real offset)
{
    return (int)VW_MATH(floor)(offset + (VW_REAL(0.5) + (vw_real)1 / (1 << VW_SNAP_BITS)));
}

VW_FN vw_index vw_held_node(const vw_field *field, int axis, vw_index node)
{
    const vw_window *window = &field->window[axis];
    return vw_clamp(node - (vw_index)window->start, 0, (vw_index)window->size - 1);
}

VW_FN vw_vec3 vw_field_vector(const vw_field *field, vw_index offset)
{
    vw_vec3 vector;
    VW_EACH_AXIS(c)
        vector.at[c] =
            c < field->form.axes ? VW_FIELD_VALUE(field, offset + c * field->component_stride) : 0;
    return vector;
}

/* sum + weight * value, where a weight of 0 has no effect even on what is not finite. */
VW_FN vw_vec3 vw_plus_tap(vw_vec3 sum, vw_real weight, vw_vec3 value)
{
    return vw_vec3_either(weight != 0, vw_vec3_plus(sum, weight, value), sum);
}

/* A vector that is not finite has no derivative. */
VW_FN vw_field_sample vw_sample_of(vw_vec3 vector, const vw_vec3 slope[3])
{
    vw_field_sample sample = {vector, {{{0}}}};
    VW_EACH_AXIS(c)
        VW_EACH_AXIS(a)
            sample.derivative.at[c][a] = vw_fma(0, vector.at[c], slope[a].at[c]);
    return sample;
}

VW_FN vw_field_sample vw_sample_taps(const vw_field *field, vw_field_place place, bool heeds_kinks)
{
    const vw_field_form form = field->form;
    vw_field_taps_along along[3];
    int count[3];
    VW_EACH_AXIS(a) {
        const vw_real first_node = -(vw_real)place.cell[a];
        const vw_real last_node = (vw_real)((vw_index)field->window[a].length - 1 - place.cell[a]);
        const vw_field_taps_along one = {vw_nearest_slice(place.offset.at[a]), {1}, {0}};
        count[a] = vw_field_blends(form, a) ? vw_field_taps(form, heeds_kinks) : 1;
        along[a] = count[a] == 1 ? one
                                 : vw_field_taps_at(place.offset.at[a], first_node, last_node,
                                                    vw_field_margin(form), count[a],
                                                    heeds_kinks && form.spline_order <= 1);
    }
    vw_index offset[3][VW_MAX_FIELD_TAPS];
    VW_EACH_AXIS(a) {
        VW_UNROLL
        for (int k = 0; k < VW_MAX_FIELD_TAPS; k++)
            offset[a][k] =
                vw_held_node(field, a, place.cell[a] + along[a].first + k) * field->stride[a];
    }
    const vw_vec3 zero = vw_vec3_of(0, 0, 0);
    vw_vec3 vector = zero, slope[3] = {zero, zero, zero};
    VW_UNROLL_ON_GPU
    for (int z = 0; z < count[VW_Z]; z++) {
        vw_vec3 plane = zero, plane_by_x = zero, plane_by_y = zero;
        VW_UNROLL_ON_GPU
        for (int y = 0; y < count[VW_Y]; y++) {
            vw_vec3 row = zero, row_by_x = zero;
            VW_UNROLL_ON_GPU
            for (int x = 0; x < count[VW_X]; x++) {
                const vw_vec3 tap =
                    vw_field_vector(field, offset[VW_X][x] + offset[VW_Y][y] + offset[VW_Z][z]);
                row = vw_plus_tap(row, along[VW_X].weight[x], tap);
                row_by_x = vw_plus_tap(row_by_x, along[VW_X].slope[x], tap);
            }
            plane = vw_plus_tap(plane, along[VW_Y].weight[y], row);
            plane_by_x = vw_plus_tap(plane_by_x, along[VW_Y].weight[y], row_by_x);
            plane_by_y = vw_plus_tap(plane_by_y, along[VW_Y].slope[y], row);
        }
        vector = vw_plus_tap(vector, along[VW_Z].weight[z], plane);
        slope[VW_X] = vw_plus_tap(slope[VW_X], along[VW_Z].weight[z], plane_by_x);
        slope[VW_Y] = vw_plus_tap(slope[VW_Y], along[VW_Z].weight[z], plane_by_y);
        slope[VW_Z] = vw_plus_tap(slope[VW_Z], along[VW_Z].slope[z], plane);
    }
    return vw_sample_of(vector, slope);
}

/* vw_sample_taps on a node of a linear field, where only its neighbours along the axes count. */
VW_FN vw_field_sample vw_sample_node(const vw_field *field, const vw_index node[3])
{
    vw_index held[3], centre = 0;
    VW_EACH_AXIS(a) {
        held[a] = vw_held_node(field, a, node[a]);
        centre += held[a] * field->stride[a];
    }
    vw_vec3 slope[3];
    VW_EACH_AXIS(a) {
        slope[a] = vw_vec3_of(0, 0, 0);
        if (!vw_field_blends(field->form, a))
            continue;
        const vw_index below = vw_held_node(field, a, node[a] - 1) - held[a];
        const vw_index above = vw_held_node(field, a, node[a] + 1) - held[a];
        const vw_vec3 rise =
            vw_vec3_plus(vw_field_vector(field, centre + above * field->stride[a]), -1,
                         vw_field_vector(field, centre + below * field->stride[a]));
        slope[a] = vw_vec3_plus(slope[a], above - below == 2 ? VW_REAL(0.5) : 1, rise);
    }
    return vw_sample_of(vw_field_vector(field, centre), slope);
}

/* A landmark's index has three components, and its weight follows. */
VW_FN vw_vec3 vw_landmark_entry(const vw_field *field, vw_index landmark, bool is_weight)
{
    return vw_field_vector(field, landmark * field->stride[VW_X] +
                                      (is_weight ? 3 : 0) * field->component_stride);
}

VW_FN vw_vec3 vw_index_of_place(vw_field_place place)
{
    VW_EACH_AXIS(a)
        place.offset.at[a] += (vw_real)place.cell[a];
    return place.offset;
}

VW_FN vw_field_sample vw_sample_landmarks(const vw_field *field, vw_field_place place)
{
    const vw_vec3 index = vw_index_of_place(place);
    vw_field_sample sum = vw_constant_sample(0);
    for (vw_index i = 0; i < field->landmark_count; i++)
        sum = vw_plus_landmark(sum, field->form.spline_kernel, field->alpha,
                               vw_vec3_plus(index, -1, vw_landmark_entry(field, i, false)),
                               vw_landmark_entry(field, i, true));
    return sum;
}

/* Without `heeds_kinks`, the derivative at a kink is that toward the next node. */
VW_FN vw_field_sample vw_sample_field(const vw_field *field, vw_field_place place, bool heeds_kinks)
{
    return field->form.has_landmarks ? vw_sample_landmarks(field, place)
                                     : vw_sample_taps(field, place, heeds_kinks);
}

VW_FN vw_field_sample vw_sample_outside(vw_field_form form)
{
    const vw_real value = form.outside == VW_FIELD_UNDEFINED ? vw_nan() : 0;
    const vw_field_sample sample = {{{value, value, value}}, vw_mat3_diagonal(value)};
    return sample;
}

/* The derivative of a warp's displacement, from its field's and from the earlier warp's.
 * `index_from_earlier` takes that warp's displacement to this field's indices. */
VW_FN vw_mat3 vw_chain_rule(const vw_field_matrices *matrices, vw_mat3 field, bool has_earlier,
                            vw_mat3 index_from_earlier, vw_mat3 earlier)
{
    const vw_mat3 linear = vw_mat3_of_floats(matrices->index_from_world);
    if (!has_earlier)
        return vw_mat3_product(field, linear);
    const vw_mat3 position = vw_mat3_plus(linear, 1, vw_mat3_product(index_from_earlier, earlier));
    return vw_mat3_plus(vw_mat3_product(vw_mat3_of_floats(matrices->from_previous), earlier), 1,
                        vw_mat3_product(field, position));
}

#endif
