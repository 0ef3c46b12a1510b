/* The derivative of a linear field on its own nodes: central differences, a row at a time. */
#include "cpu/kernels/common/variant.h"
#include "plan/fields.h"

/* Some voxels of a row, whose nodes all have their neighbours on the same sides. */
typedef struct line {
    const char *node;
    int64_t step, count;        /* in bytes, and in voxels */
    int64_t below[3], above[3]; /* bytes to the neighbours along each axis */
    vw_real share[3];
    float *derivatives;
    int64_t across; /* floats from one entry of a derivative to the next */
} line;

/* As in vw_sample_of, a vector that is not finite has no derivative. */
VW_FN void subtract(vw_real *restrict to, const line *at, int axis, const char *from, int64_t step,
                    int64_t count, int type)
{
    const char *below = from + at->below[axis], *above = from + at->above[axis];
    const vw_real share = at->share[axis];
    for (int64_t i = 0; i < count; i++)
        to[i] = vw_fma(0, vw_value_in_memory(from + i * step, type),
                       share * (vw_value_in_memory(above + i * step, type) -
                                vw_value_in_memory(below + i * step, type)));
}

/* Interleaved vectors are subtracted as they lie, and are only then taken apart. */
VW_FN void differentiate(const vw_field *field, const vw_field_matrices *given, const line *at,
                         int type, bool is_packed)
{
    const int64_t size = vw_size_of(type), across = at->across, count = at->count;
    _Alignas(64) vw_real slopes[3][3 * VW_CHUNK];
    for (int a = 0; a < 3; a++) {
        if (is_packed)
            subtract(slopes[a], at, a, at->node, size, 3 * count, type);
        for (int64_t c = 0; !is_packed && c < 3; c++) {
            const char *component = at->node + c * field->component_stride;
            if (c >= field->form.axes)
                memset(slopes[a] + c * VW_CHUNK, 0, (size_t)count * sizeof(vw_real));
            else if (at->step == size)
                subtract(slopes[a] + c * VW_CHUNK, at, a, component, size, count, type);
            else
                subtract(slopes[a] + c * VW_CHUNK, at, a, component, at->step, count, type);
        }
    }
    const vw_field_matrices matrices = *given;
    float *restrict to = at->derivatives;
    VW_INDEPENDENT
    for (int64_t i = 0; i < count; i++) {
        vw_mat3 own;
        VW_EACH_AXIS(c)
            VW_EACH_AXIS(a)
                own.at[c][a] = slopes[a][is_packed ? 3 * i + c : c * VW_CHUNK + i];
        own = vw_chain_rule(&matrices, own, false, own, own);
        VW_UNROLL
        for (int k = 0; k < 9; k++)
            to[k * across + i] = (float)own.at[k / 3][k % 3];
    }
}

static void differentiate_line(const vw_field *field, const vw_field_matrices *matrices,
                               const line *at)
{
    const int64_t size = vw_size_of(field->type);
    const bool is_packed =
        field->form.axes == 3 && field->component_stride == size && at->step == 3 * size;
    if (field->type == VW_FLOAT32 && is_packed)
        differentiate(field, matrices, at, VW_FLOAT32, true);
    else if (field->type == VW_FLOAT32)
        differentiate(field, matrices, at, VW_FLOAT32, false);
    else if (field->type == VW_FLOAT64 && is_packed)
        differentiate(field, matrices, at, VW_FLOAT64, true);
    else if (field->type == VW_FLOAT64)
        differentiate(field, matrices, at, VW_FLOAT64, false);
    else
        differentiate(field, matrices, at, field->type, false);
}

/* How many voxels from one on `node` have the neighbours along an axis that it has, or are outside
 * as it is. */
static int64_t voxels_alike(int64_t node, int64_t step, int64_t length)
{
    if (step == 0)
        return INT64_MAX;
    if (step < 0)
        return voxels_alike(length - 1 - node, -step, length);
    return node < 0                          ? vw_ceil_div(-node, step)
           : node >= length                  ? INT64_MAX
           : node == 0 || node == length - 1 ? 1
                                             : vw_ceil_div(length - 1 - node, step);
}

/* Makes the derivatives from a voxel of the piece on, and returns how many. */
static int64_t differentiate_from(const vw_stage *piece, const vw_field *field,
                                  const int64_t voxel[3])
{
    const vw_view *target = &piece->target.view;
    const vw_window *window = piece->target.window;
    const int bits = piece->map.bits;
    line at = {.node = field->data,
               .count = vw_min(target->size[VW_X] - voxel[VW_X], VW_CHUNK),
               .derivatives = (float *)vw_value_at(target, voxel),
               .across = target->stride[VW_COMPONENT] / (int64_t)sizeof(float)};
    bool is_outside = false;
    for (int a = 0; a < 3; a++) {
        const int64_t position =
            vw_position(&piece->map, a, window[VW_X].start + voxel[VW_X],
                        window[VW_Y].start + voxel[VW_Y], window[VW_Z].start + voxel[VW_Z]);
        const int64_t node = vw_nearest(position, bits),
                      step = vw_nearest(piece->map.step[a][VW_X].head, bits);
        const int64_t length = field->window[a].length, held = vw_held_node(field, a, node);
        const int64_t reach = vw_field_blends(field->form, a);
        const int64_t below = vw_held_node(field, a, node - reach) - held,
                      above = vw_held_node(field, a, node + reach) - held;
        is_outside |= vw_is_outside(&field->window[a], position, position);
        at.count = vw_min(at.count, voxels_alike(node, step, length));
        at.node += held * field->stride[a];
        at.step += node >= 0 && node < length ? step * field->stride[a] : 0;
        at.below[a] = below * field->stride[a];
        at.above[a] = above * field->stride[a];
        at.share[a] = above - below == 2 ? VW_REAL(0.5) : 1;
    }
    if (!is_outside)
        differentiate_line(field, &piece->warp->matrices, &at);
    for (int64_t k = 0; is_outside && k < 9; k++)
        for (int64_t i = 0; i < at.count; i++)
            at.derivatives[k * at.across + i] = (float)vw_sample_outside(field->form).vector.at[0];
    return at.count;
}

bool vw_run_differences(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    const vw_field field = vw_field_in_view(piece->warp, &piece->source.view, piece->source.window);
    const int64_t *size = piece->target.view.size;
    int64_t voxel[3];
    for (voxel[VW_Z] = 0; voxel[VW_Z] < size[VW_Z]; voxel[VW_Z]++)
        for (voxel[VW_Y] = 0; voxel[VW_Y] < size[VW_Y]; voxel[VW_Y]++)
            for (voxel[VW_X] = 0; voxel[VW_X] < size[VW_X];)
                voxel[VW_X] += differentiate_from(piece, &field, voxel);
    return true;
}
