/* Samples one row with plain B-splines, from a box or straight from the source. */
#ifndef VW_CPU_KERNELS_SAMPLE_ROWS_H
#define VW_CPU_KERNELS_SAMPLE_ROWS_H

#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/positions/walk.h"
#include "math/basis.h"

/* A box of the extended source as reals, in rows without gaps. */
typedef struct vw_real_box {
    const vw_real *values;
    int64_t first[3];
    int last_cell[3]; /* the last first tap that has room for vw_box_taps, counted from `first` */
    int pitch, plane;
} vw_real_box;

/* What a first tap adds to a voxel's offset in the box. It is clamped, so that any tap is safe. */
VW_FN int vw_cell_along(const vw_real_box *box, int axis, int64_t tap)
{
    const vw_u32 cell = (vw_u32)tap - (vw_u32)box->first[axis], last = (vw_u32)box->last_cell[axis];
    return (int)(cell < last ? cell : last) * (axis == VW_X   ? 1
                                               : axis == VW_Y ? box->pitch
                                                              : box->plane);
}

/* The values that vw_sample_box reads along an axis. Along x that can be whole vectors of four. */
static inline int vw_box_taps(const vw_stage *stage, int axis)
{
    const int *taps = stage->taps;
    const bool linear = taps[VW_X] == 2 && taps[VW_Y] == 2 && taps[VW_Z] <= 2;
    return axis != VW_X || linear ? taps[axis] : (int)vw_round_up(taps[axis], 4);
}

/* The length of a box's row that holds `reach` taps, and the last voxel's whole vector. */
static inline int64_t vw_box_row(const vw_stage *stage, int64_t reach)
{
    return reach + vw_box_taps(stage, VW_X) - stage->taps[VW_X];
}

/* The box that holds the taps of those positions, as yet without values, and its size. */
vw_real_box vw_box_around(const vw_stage *piece, const int64_t least[3], const int64_t greatest[3],
                          int64_t size[3]) VW_PER_VARIANT(vw_box_around);

/* Loads the box that vw_box_around describes into `values`. */
vw_real_box vw_load_taps(const vw_stage *piece, const int64_t least[3], const int64_t greatest[3],
                         vw_real *values) VW_PER_VARIANT(vw_load_taps);

/* Samples from a box, which is fastest. A voxel whose taps are not all in it gets a meaningless
 * value. Positions must have at least VW_SINGLE_BITS fraction bits. */
void vw_sample_box(vw_real values[VW_RUN], const vw_row *row, const vw_real_box *from)
    VW_PER_VARIANT(vw_sample_box);

/* The same bits for a 3D cubic of three boxes of one shape, which share their weights. Returns
 * false if a value is not finite, and so needs the care of vw_sample_box. */
bool vw_sample_three_boxes(vw_real values[3][VW_RUN], const vw_row *row, const vw_real_box from[3])
    VW_PER_VARIANT(vw_sample_three_boxes);

/* Sets a span of `values` straight from the source, whatever its type and boundary. */
void vw_sample_directly(vw_real values[VW_RUN], const vw_row *row, vw_span span)
    VW_PER_VARIANT(vw_sample_directly);

/* Copies the nearest voxels straight from the source into a span of the target's row. */
void vw_pick_directly(char *target, const vw_row *row, vw_span span)
    VW_PER_VARIANT(vw_pick_directly);

/* Sets a span of the target's row to the values, of the source's type, at those offsets. */
void vw_pick_row(const vw_stage *piece, char *row, const char *from, const int64_t *offsets,
                 vw_span span) VW_PER_VARIANT(vw_pick_row);

/* For each voxel of a row, where its first tap lies in a box, and its weights. */
typedef struct vw_stencils {
    _Alignas(64) int cell[VW_RUN];
    vw_real weight[3][VW_MAX_TAPS][VW_RUN];
} vw_stencils;

VW_FN void vw_place_along(vw_stencils *restrict at, const vw_row *row, int axis,
                          const vw_real_box *from, int taps)
{
    const int bits = VW_REAL_IS_DOUBLE ? row->piece->map.bits : VW_SINGLE_BITS;
    const vw_real_box box = *from;
    const vw_basis basis = vw_stage_basis(row->piece, axis);
    /* In single precision a position's halves are its whole part and its fraction. */
    vw_u32 whole[VW_RUN] = {0}, fraction[VW_RUN];
#if VW_SHUFFLES_BY_HAND
    vw_split_sums(whole, fraction, row->position[axis], row->advance[axis], VW_RUN);
#endif
    for (int i = 0; i < VW_RUN; i++) {
        const int64_t position =
            VW_SHUFFLES_BY_HAND ? fraction[i] : row->position[axis] + row->advance[axis][i];
        const int cell =
            vw_cell_along(&box, axis, whole[i] + (vw_u32)vw_first_tap(position, bits, taps));
        at->cell[i] = axis == VW_X ? cell : at->cell[i] + cell;
        vw_real weight[VW_MAX_TAPS];
        vw_basis_weights(basis, vw_fraction(position, bits, taps), taps, weight);
        VW_UNROLL
        for (int k = 0; k < taps; k++)
            at->weight[axis][k][i] = weight[k];
    }
}

/* Places `taps` taps along x and y, and `depth` along z, which is `taps` or 1. */
VW_FN void vw_place_square(vw_stencils *at, const vw_row *row, const vw_real_box *from, int taps,
                           int depth)
{
    vw_place_along(at, row, VW_X, from, taps);
    vw_place_along(at, row, VW_Y, from, taps);
    if (depth > 1 || from->last_cell[VW_Z] > 0)
        vw_place_along(at, row, VW_Z, from, depth);
}

VW_FN vw_real vw_blend_along(const vw_stencils *at, int axis, int i, const vw_real *values,
                             int taps, bool careful)
{
    vw_real weight[VW_MAX_TAPS] = {0};
    VW_UNROLL
    for (int k = 0; k < taps; k++)
        weight[k] = at->weight[axis][k][i];
    return careful ? vw_blend_carefully(values, weight, taps) : vw_blend(values, weight, taps);
}

/* The linear blend of a voxel's corners, which are [z][y][x]. */
VW_FN vw_real vw_blend_corners(const vw_stencils *at, int i, vw_real corner[2][2][2], int depth,
                               bool careful)
{
    vw_real planes[2] = {0};
    VW_UNROLL
    for (int z = 0; z < depth; z++) {
        const vw_real rows[2] = {vw_blend_along(at, VW_X, i, corner[z][0], 2, careful),
                                 vw_blend_along(at, VW_X, i, corner[z][1], 2, careful)};
        planes[z] = vw_blend_along(at, VW_Y, i, rows, 2, careful);
    }
    return depth > 1 ? vw_blend_along(at, VW_Z, i, planes, depth, careful) : planes[0];
}

/* Prefetches the next piece's box while this piece is sampled, since copying a box would otherwise
 * stall on memory. A thread's next piece is usually the neighbour along x. */
typedef struct vw_lookahead {
    const char *plane;
    int64_t row_bytes, row_stride, plane_stride;
    int y, height, rows_left, rows_per_step;
} vw_lookahead;

/* Spreads the prefetching over `steps` steps. Does nothing if `loaded` has no values. */
VW_FN vw_lookahead vw_lookahead_begin(const vw_stage *piece, const vw_real_box *loaded,
                                      int64_t steps)
{
    const vw_view *source = &piece->source.view;
    const int64_t *stride = source->stride;
    if (!loaded->values || stride[VW_X] <= 0 || stride[VW_X] > VW_CACHE_LINE / 4)
        return (vw_lookahead){0};
    int64_t first[3], size[3];
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &piece->source.window[a];
        const int64_t moved = vw_advance(piece->map.step[a][VW_X], piece->target.view.size[VW_X]);
        const int64_t start = loaded->first[a] + vw_nearest(moved, piece->map.bits) - window->start;
        first[a] = vw_max(start, 0);
        size[a] = vw_min(start + loaded->last_cell[a] + piece->taps[a], window->size) - first[a];
        if (size[a] <= 0)
            return (vw_lookahead){0};
    }
    const int64_t rows = size[VW_Y] * size[VW_Z];
    return (vw_lookahead){vw_value_at(source, first),
                          size[VW_X] * stride[VW_X],
                          stride[VW_Y],
                          stride[VW_Z],
                          .height = (int)size[VW_Y],
                          .rows_left = (int)rows,
                          .rows_per_step = (int)vw_ceil_div(rows, steps)};
}

VW_FN void vw_prefetch_step(vw_lookahead *ahead)
{
    for (int i = 0; i < ahead->rows_per_step && ahead->rows_left > 0; i++, ahead->rows_left--) {
        vw_prefetch_bytes(ahead->plane + ahead->y * ahead->row_stride, ahead->row_bytes);
        if (++ahead->y == ahead->height) {
            ahead->y = 0;
            ahead->plane += ahead->plane_stride;
        }
    }
}

#endif
