/* The gather engine for four to six taps along each of three axes, which come from shared memory.
 *
 * A group copies the box of the source that its piece reaches, as bricks of one value for each
 * bank. A voxel's taps, with some of weight 0 if need be, cover each place in a brick equally
 * often. So if every thread of a warp starts from a different place and goes round in the same
 * order, no two ever ask for the same bank, whatever the transform. The bricks lie in columns along
 * z, so that a thread reads each of its columns at fixed distances. */
#include "gpu/kernels/sample/sample.h"

#define BRICK_QUADS 8
#define BRICK_BYTES (32 * (int)sizeof(vw_real))
#define MOST_VISITS 8
#define AT_ONCE 4 /* quads that a thread has in flight */

typedef struct box {
    vw_index first[3];
    int bricks[3];
    bool all_inside, all_outside;
} box;

VW_FN int brick_size(int axis)
{
    return VW_BRICK_SIZE(axis, VW_TAPS_X);
}

VW_FN int visit_count(int axis)
{
    return (VW_TAPS_X + brick_size(axis) - 1) & -brick_size(axis);
}

VW_FN box find_box(const vw_arguments *job, const vw_index piece[3])
{
    box found;
    found.all_inside = true;
    found.all_outside = false;
    VW_UNROLL
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &job->window[a];
        vw_i64 least, greatest;
        vw_positions_of_piece(job, a, piece, &least, &greatest);
        found.all_inside &= vw_is_within(window, least, greatest);
        found.all_outside |= vw_is_outside(window, least, greatest);
        least = least < window->lowest ? window->lowest : least;
        greatest = greatest > window->highest ? window->highest : greatest;
        found.first[a] = vw_first_tap(least, vw_bits(job), VW_TAPS_X);
        if (a == VW_X) /* so that a brick's row is an aligned vector of the source */
            found.first[a] -= (found.first[a] - (vw_index)window->start) & 3;
        const vw_u32 size = (vw_u32)(vw_first_tap(greatest, vw_bits(job), VW_TAPS_X) +
                                     visit_count(a) - found.first[a]);
        found.bricks[a] = (int)((size + brick_size(a) - 1) / brick_size(a));
    }
    return found;
}

/* Where memory holds the four values of a quad, but for z. */
typedef struct quad_place {
    vw_index offset[4];
    bool is_border[4];
} quad_place;

VW_FN vw_quad load_quad(const vw_arguments *job, vw_source_pointer source, const quad_place *at,
                        vw_index z, bool is_vector)
{
    const bool is_border = VW_HAS_BORDER && z < 0;
    const vw_index plane = is_border ? 0 : z * vw_source_stride(job, VW_Z);
    vw_quad quad;
    if (is_vector) {
        quad = *(VW_GLOBAL const vw_quad *)(source + (plane + at->offset[0]));
    } else {
        quad.x = vw_load(source + (plane + at->offset[0]));
        quad.y = vw_load(source + (plane + at->offset[1]));
        quad.z = vw_load(source + (plane + at->offset[2]));
        quad.w = vw_load(source + (plane + at->offset[3]));
    }
    quad.x = is_border || at->is_border[0] ? vw_border(job) : quad.x;
    quad.y = is_border || at->is_border[1] ? vw_border(job) : quad.y;
    quad.z = is_border || at->is_border[2] ? vw_border(job) : quad.z;
    quad.w = is_border || at->is_border[3] ? vw_border(job) : quad.w;
    return quad;
}

/* A few planes are located before any is loaded, so that no load waits for a branch. */
VW_FN void load_column(const vw_arguments *job, vw_source_pointer source, const quad_place *at,
                       vw_index first_plane, int bricks, bool is_vector, VW_LOCAL vw_quad *to)
{
    const bool is_held = vw_window_holds(&job->window[VW_Z], first_plane, 2 * bricks - 1);
    VW_LOOP
    for (int done = 0; done < bricks; done += AT_ONCE) {
        vw_index z[AT_ONCE];
        VW_UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            z[i] = first_plane - (vw_index)job->window[VW_Z].start + 2 * (done + i);
        if (!is_held) {
            VW_UNROLL
            for (int i = 0; i < AT_ONCE; i++)
                z[i] = vw_locate(&job->window[VW_Z], first_plane + 2 * (done + i));
        }
        vw_quad quads[AT_ONCE];
        VW_UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            if (done + i < bricks)
                quads[i] = load_quad(job, source, at, z[i], is_vector);
        VW_UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            if (done + i < bricks)
                to[(done + i) * BRICK_QUADS] = quads[i];
    }
}

/* A thread copies the same quad of each brick in a column. */
VW_FN void load_box(const vw_arguments *job, vw_source_pointer source, const box *of,
                    VW_LOCAL vw_quad *quads)
{
    const int quad = VW_THREAD % BRICK_QUADS, in_row = brick_size(VW_X) / 4;
    const int reciprocal = (1 << 20) / of->bricks[VW_X] + 1; /* exact for these small numbers */
    VW_LOOP
    for (int column = VW_THREAD / BRICK_QUADS; column < of->bricks[VW_X] * of->bricks[VW_Y];
         column += VW_THREADS / BRICK_QUADS) {
        const int row = column * reciprocal >> 20;
        const vw_index x = of->first[VW_X] + (column - row * of->bricks[VW_X]) * brick_size(VW_X) +
                           quad % in_row * 4;
        const vw_index y = vw_locate(&job->window[VW_Y],
                                     of->first[VW_Y] + row * brick_size(VW_Y) + quad % 4 / in_row);
        const bool is_held = vw_window_holds(&job->window[VW_X], x, 4);
        quad_place at;
        VW_UNROLL
        for (int i = 0; i < 4; i++) {
            const vw_index held = is_held ? x + i - (vw_index)job->window[VW_X].start
                                          : vw_locate(&job->window[VW_X], x + i);
            at.is_border[i] = VW_HAS_BORDER && (held < 0 || y < 0);
            at.offset[i] = at.is_border[i] ? 0
                                           : held * vw_source_stride(job, VW_X) +
                                                 y * vw_source_stride(job, VW_Y);
        }
        VW_LOCAL vw_quad *to = quads + column * of->bricks[VW_Z] * BRICK_QUADS + quad;
        if (VW_ALIGNED_ROWS && is_held)
            load_column(job, source, &at, of->first[VW_Z] + quad / 4, of->bricks[VW_Z], true, to);
        else
            load_column(job, source, &at, of->first[VW_Z] + quad / 4, of->bricks[VW_Z], false, to);
    }
}

/* The taps along one axis in the order that this thread visits them. */
typedef struct visits {
    int offset[MOST_VISITS]; /* bytes */
    vw_real weight[MOST_VISITS];
} visits;

/* Within each brick's worth of weights, weight[k] becomes weight[k + turn], going round. */
VW_FN void rotate_weights(int axis, int turn, vw_real weight[MOST_VISITS])
{
    const int size = brick_size(axis);
    VW_UNROLL
    for (int by = 1; by < size; by *= 2) {
        vw_real before[MOST_VISITS];
        VW_UNROLL
        for (int k = 0; k < visit_count(axis); k++)
            before[k] = weight[k];
        VW_UNROLL
        for (int k = 0; k < visit_count(axis); k++)
            /* NOLINTNEXTLINE(clang-analyzer-core.*): the visits are whole bricks */
            weight[k] = turn & by ? before[(k & -size) + (k + by) % size] : before[k];
    }
}

VW_FN visits plan_visits(const vw_arguments *job, const box *in, int axis, vw_i64 position)
{
    const int size = brick_size(axis);
    const int within = axis == VW_X ? 1 : axis == VW_Y ? brick_size(VW_X) : 16;
    const int between =
        BRICK_BYTES * (axis == VW_Z ? 1 : in->bricks[VW_Z]) * (axis == VW_Y ? in->bricks[VW_X] : 1);
    const int start = (int)((vw_u32)VW_THREAD / within);
    const int first = (int)(vw_first_tap(position, vw_bits(job), VW_TAPS_X) - in->first[axis]);
    visits planned = {{0}, {0}};
    vw_weigh_position(job, axis, position, planned.weight);
    rotate_weights(axis, start - first, planned.weight);
    VW_UNROLL
    for (int k = 0; k < visit_count(axis); k++) {
        const int place = (start + k) & (size - 1);
        planned.offset[k] = k < size ? (int)((vw_u32)(first + size - 1 - place) / size) * between +
                                           place * within * (int)sizeof(vw_real)
                                     : planned.offset[k - size] + between;
    }
    return planned;
}

VW_FN vw_real interpolate(const vw_arguments *job, const box *in, VW_LOCAL const char *bricks,
                          const vw_i64 position[3])
{
    const visits x = plan_visits(job, in, VW_X, position[VW_X]),
                 y = plan_visits(job, in, VW_Y, position[VW_Y]),
                 z = plan_visits(job, in, VW_Z, position[VW_Z]);
    vw_real values[MOST_VISITS], rows[MOST_VISITS], planes[MOST_VISITS];
    VW_UNROLL
    for (int j = 0; j < visit_count(VW_Y); j++) {
        VW_UNROLL
        for (int k = 0; k < visit_count(VW_Z); k++) {
            VW_UNROLL
            for (int i = 0; i < visit_count(VW_X); i++)
                values[i] =
                    *(VW_LOCAL const vw_real *)(bricks +
                                                (x.offset[i] + y.offset[j] + z.offset[k % 2]) +
                                                k / 2 * BRICK_BYTES);
            rows[k] = vw_blend(values, x.weight, visit_count(VW_X));
        }
        planes[j] = vw_blend(rows, z.weight, visit_count(VW_Z));
    }
    return vw_blend(planes, y.weight, visit_count(VW_Y));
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
        voxel[VW_Y] = piece[VW_Y] + vw_thread_along(VW_Y);
        vw_index index[3];
        vw_walk walk[3];
        VW_UNROLL
        for (int a = 0; a < 3; a++)
            index[a] = (vw_index)job->start[a] + voxel[a];
        VW_UNROLL
        for (int a = 0; a < 3; a++)
            walk[a] = vw_walk_from(&job->map, a, index, VW_Y);
        VW_LOOP
        for (; voxel[VW_Y] < end[VW_Y]; voxel[VW_Y] += VW_THREADS_Y) {
            vw_i64 position[3];
            VW_UNROLL
            for (int a = 0; a < 3; a++) {
                position[a] = walk[a].position;
                vw_walk_on(&walk[a], job->map.step[a][VW_Y], VW_THREADS_Y);
            }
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
        const vw_source_pointer layer = vw_source_layer(job, source, frame, c);
        if (!reached.all_outside)
            load_box(job, layer, &reached, quads);
        VW_BARRIER();
        sample_piece(job, layer, target + vw_layer_offset(&job->target, frame, c), piece, &reached,
                     quads);
        if (VW_COMPONENTS)
            VW_BARRIER();
    }
}
