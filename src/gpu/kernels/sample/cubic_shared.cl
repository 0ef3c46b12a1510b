/* The gather engine for a cubic in 3D, whose 64 taps come from shared memory.
 *
 * A group copies the box of the source that its piece reaches, as bricks of 4 x 4 x 2 values: one
 * value for each bank. The taps of any voxel cover each place in a brick exactly twice. So if every
 * thread of a warp starts from a different place and goes round in the same order, no two ever ask
 * for the same bank, whatever the transform. */
#include "gpu/kernels/sample/sample.h"

#define BRICK_QUADS 8
#define BRICK_VALUES 32

typedef struct box {
    vw_index first[3];
    int bricks[3];
    bool held, all_inside, all_outside;
} box;

VW_FN int brick_size(int axis)
{
    return axis == VW_Z ? 2 : 4;
}

VW_FN box find_box(const vw_arguments *job, const vw_index piece[3])
{
    vw_index first[3], last[3];
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        first[a] = (vw_index)job->start[a] + piece[a];
        last[a] = first[a] + vw_lesser(job->piece[a], (vw_index)job->size[a] - piece[a]) - 1;
    }
    box found;
    found.held = found.all_inside = true;
    found.all_outside = false;
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &job->window[a];
        vw_i64 least, greatest;
        vw_position_range(&job->map, a, first, last, &least, &greatest);
        found.first[a] = vw_first_tap(least, vw_bits(job), 4);
        if (a == VW_X) /* so that a brick's row is an aligned vector of the source */
            found.first[a] -= (found.first[a] - (vw_index)window->start) & 3;
        const vw_u32 size = (vw_u32)(vw_first_tap(greatest, vw_bits(job), 4) + 4 - found.first[a]);
        found.bricks[a] = (int)((size + brick_size(a) - 1) / brick_size(a));
        found.held &= vw_window_holds(window, found.first[a], found.bricks[a] * brick_size(a));
        found.all_inside &= vw_is_within(window, least, greatest);
        found.all_outside |= vw_is_outside(window, least, greatest);
    }
    return found;
}

VW_FN vw_quad load_held_quad(const vw_arguments *job, vw_source_pointer values)
{
    if (VW_ALIGNED_ROWS)
        return *(VW_GLOBAL const vw_quad *)values;
    const vw_index stride = vw_source_stride(job, VW_X);
    vw_quad quad;
    quad.x = vw_load(values);
    quad.y = vw_load(values + stride);
    quad.z = vw_load(values + 2 * stride);
    quad.w = vw_load(values + 3 * stride);
    return quad;
}

VW_FN vw_real load_extended(const vw_arguments *job, vw_source_pointer row, vw_index x)
{
    const vw_index held = vw_locate(&job->window[VW_X], x);
    return VW_HAS_BORDER && held < 0 ? vw_border(job)
                                     : vw_load(row + held * vw_source_stride(job, VW_X));
}

VW_FN vw_quad load_extended_quad(const vw_arguments *job, vw_source_pointer source,
                                 const vw_index index[3])
{
    const vw_index x = index[VW_X], y = vw_locate(&job->window[VW_Y], index[VW_Y]);
    const vw_index z = vw_locate(&job->window[VW_Z], index[VW_Z]);
    vw_quad quad;
    if (VW_HAS_BORDER && (y < 0 || z < 0)) {
        quad.x = quad.y = quad.z = quad.w = vw_border(job);
        return quad;
    }
    const vw_source_pointer row =
        source + (y * vw_source_stride(job, VW_Y) + z * vw_source_stride(job, VW_Z));
    if (vw_window_holds(&job->window[VW_X], x, 4))
        return load_held_quad(job, row + (x - (vw_index)job->window[VW_X].start) *
                                             vw_source_stride(job, VW_X));
    quad.x = load_extended(job, row, x);
    quad.y = load_extended(job, row, x + 1);
    quad.z = load_extended(job, row, x + 2);
    quad.w = load_extended(job, row, x + 3);
    return quad;
}

/* The source index of a quad's first value. For these small numbers a multiplication by
 * `reciprocal`, which is 2^20 / bricks rounded up, divides exactly. */
VW_FN void index_of_quad(const box *of, const int reciprocal[2], int quad, vw_index index[3])
{
    const int brick = quad >> 3, row = brick * reciprocal[VW_X] >> 20;
    const int layer = row * reciprocal[VW_Y] >> 20;
    index[VW_X] = of->first[VW_X] + 4 * (brick - row * of->bricks[VW_X]);
    index[VW_Y] = of->first[VW_Y] + 4 * (row - layer * of->bricks[VW_Y]) + (quad & 3);
    index[VW_Z] = of->first[VW_Z] + 2 * layer + (quad >> 2 & 1);
}

VW_FN void load_box(const vw_arguments *job, vw_source_pointer source, const box *of,
                    VW_LOCAL vw_quad *quads)
{
    const int count = of->bricks[VW_X] * of->bricks[VW_Y] * of->bricks[VW_Z] * BRICK_QUADS;
    const int reciprocal[2] = {(1 << 20) / of->bricks[VW_X] + 1, (1 << 20) / of->bricks[VW_Y] + 1};
    vw_index index[3];
    if (!of->held) {
        VW_LOOP
        for (int quad = VW_THREAD; quad < count; quad += VW_THREADS) {
            index_of_quad(of, reciprocal, quad, index);
            quads[quad] = load_extended_quad(job, source, index);
        }
        return;
    }
    _Pragma("unroll 4") for (int quad = VW_THREAD; quad < count; quad += VW_THREADS)
    {
        index_of_quad(of, reciprocal, quad, index);
        vw_index offset = 0;
        VW_UNROLL
        for (int a = 0; a < 3; a++)
            offset += (index[a] - (vw_index)job->window[a].start) * vw_source_stride(job, a);
        quads[quad] = load_held_quad(job, source + offset);
    }
}

/* The taps along one axis in the order that this thread visits them. */
typedef struct visits {
    int offset[4]; /* bytes */
    vw_real weight[4];
} visits;

/* weight[k] becomes weight[(k + by) % 4]. */
VW_FN void rotate_if(bool wanted, vw_real weight[4], int by)
{
    const vw_real before[4] = {weight[0], weight[1], weight[2], weight[3]};
    VW_UNROLL
    for (int k = 0; k < 4; k++)
        weight[k] = wanted ? before[(k + by) & 3] : before[k];
}

VW_FN void plan_visits(const vw_arguments *job, const box *in, int axis, vw_i64 position,
                       visits *planned)
{
    const int within = axis == VW_X ? 1 : axis == VW_Y ? 4 : 16;
    const int between = axis == VW_X   ? BRICK_VALUES
                        : axis == VW_Y ? BRICK_VALUES * in->bricks[VW_X]
                                       : BRICK_VALUES * in->bricks[VW_X] * in->bricks[VW_Y];
    const int size = brick_size(axis), place = VW_THREAD >> 2 * axis & (size - 1);
    const int first = (int)(vw_first_tap(position, vw_bits(job), 4) - in->first[axis]);
    const int turn = (place - first) & (size - 1);
    vw_weigh_position(job, axis, position, planned->weight);
    rotate_if(turn & 1, planned->weight, 1);
    rotate_if(turn & 2, planned->weight, 2);
    VW_UNROLL
    for (int k = 0; k < 4; k++) {
        const vw_u32 tap = first + ((turn + k) & 3);
        planned->offset[k] = (int)(tap / size * between + ((place + k) & (size - 1)) * within) *
                             (int)sizeof(vw_real);
    }
}

VW_FN vw_real interpolate(const vw_arguments *job, const box *in, VW_LOCAL const char *bricks,
                          const vw_i64 position[3])
{
    visits x, y, z;
    plan_visits(job, in, VW_X, position[VW_X], &x);
    plan_visits(job, in, VW_Y, position[VW_Y], &y);
    plan_visits(job, in, VW_Z, position[VW_Z], &z);
    vw_real values[4], rows[4], planes[4];
    VW_UNROLL
    for (int k = 0; k < 4; k++) {
        VW_UNROLL
        for (int j = 0; j < 4; j++) {
            VW_UNROLL
            for (int i = 0; i < 4; i++)
                values[i] =
                    *(VW_LOCAL const vw_real *)(bricks + (z.offset[k] + y.offset[j] + x.offset[i]));
            rows[j] = vw_blend(values, x.weight, 4);
        }
        planes[k] = vw_blend(rows, y.weight, 4);
    }
    return vw_blend(planes, z.weight, 4);
}

VW_FN vw_target_bits sample(const vw_arguments *job, vw_source_pointer source, const box *in,
                            VW_LOCAL const vw_quad *quads, const vw_i64 position[3])
{
    if (!in->all_inside && vw_any_outside(job, position))
        return (vw_target_bits)job->outside;
    const vw_real value = interpolate(job, in, (VW_LOCAL const char *)quads, position);
    if (VW_FINITE || vw_is_finite(value))
        return vw_result(job, value);
    vw_target_bits result;
    vw_sample_anywhere(job, source, position, &result);
    return result;
}

VW_FN void sample_piece(const vw_arguments *job, vw_source_pointer source, vw_target_pointer target,
                        const vw_index piece[3], const box *in, VW_LOCAL const vw_quad *quads)
{
    vw_index voxel[3], end[3];
    VW_UNROLL
    for (int a = 0; a < 3; a++)
        end[a] = vw_lesser(piece[a] + job->piece[a], (vw_index)job->size[a]);
    voxel[VW_X] = piece[VW_X] + vw_thread_along(VW_X);
    if (voxel[VW_X] >= end[VW_X])
        return;
    VW_LOOP
    for (voxel[VW_Z] = piece[VW_Z] + vw_thread_along(VW_Z); voxel[VW_Z] < end[VW_Z];
         voxel[VW_Z] += VW_THREADS_Z) {
        VW_LOOP
        for (voxel[VW_Y] = piece[VW_Y] + vw_thread_along(VW_Y); voxel[VW_Y] < end[VW_Y];
             voxel[VW_Y] += VW_THREADS_Y) {
            vw_i64 position[3];
            VW_UNROLL
            for (int a = 0; a < 3; a++)
                position[a] = vw_position(&job->map, a, (vw_index)job->start[VW_X] + voxel[VW_X],
                                          (vw_index)job->start[VW_Y] + voxel[VW_Y],
                                          (vw_index)job->start[VW_Z] + voxel[VW_Z]);
            VW_STORE_ONCE(target + vw_voxel_offset(&job->target, voxel),
                          sample(job, source, in, quads, position));
        }
    }
}

VW_KERNEL
{
    VW_SHARED vw_quad quads[VW_BRICK_BYTES / sizeof(vw_quad)];
    const vw_arguments *job = &arguments;
    vw_index piece[3];
    const vw_index frame = vw_find_piece(job, piece);
    const box reached = find_box(job, piece);
    VW_LOOP
    for (vw_index c = 0; c < vw_components(job); c++) {
        const vw_source_pointer layer = source + vw_layer_offset(&job->source, frame, c);
        if (!reached.all_outside)
            load_box(job, layer, &reached, quads);
        VW_BARRIER();
        sample_piece(job, layer, target + vw_layer_offset(&job->target, frame, c), piece, &reached,
                     quads);
        if (VW_COMPONENTS)
            VW_BARRIER();
    }
}
