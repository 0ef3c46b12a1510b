/* Where a piece's voxels lie in the source under an affine map. A vw_walk serves any such map, and
 * the vw_aligned functions one that moves each axis of the target along one axis of the source. */
#ifndef VW_CPU_KERNELS_POSITIONS_WALK_H
#define VW_CPU_KERNELS_POSITIONS_WALK_H

#include "cpu/kernels/common/store.h"

/* The size of a walked piece. Loops always do a whole row; a shorter one repeats its last voxel. */
enum { VW_RUN = 32, VW_MAX_ROWS = 64 /* along y and along z */ };

/* A row's voxel `i` lies at position[axis] + advance[axis][i]. */
typedef struct vw_row {
    const vw_stage *piece;
    const int64_t (*advance)[VW_RUN];
    int64_t position[3];
} vw_row;

typedef struct vw_walk {
    const vw_stage *piece;
    int64_t advance[3][VW_RUN]; /* what each voxel of a row adds to the row's position */
    int64_t along_y[VW_MAX_ROWS][3], along_z[VW_MAX_ROWS][3]; /* whose sum is a row's position */
    int64_t least[3], greatest[3];                            /* positions over the piece */
    bool all_inside, all_outside;
    bool repeats; /* some positions must go through vw_repeat */
} vw_walk;

VW_FN void vw_walk_begin(vw_walk *walk, const vw_stage *piece)
{
    const vw_window *target = piece->target.window;
    int64_t first[3], last[3];
    for (int c = 0; c < 3; c++) {
        first[c] = target[c].start;
        last[c] = target[c].start + target[c].size - 1;
    }
    walk->piece = piece;
    walk->all_inside = true;
    walk->all_outside = walk->repeats = false;
    for (int a = 0; a < 3; a++) {
        for (int i = 0; i < VW_RUN; i++)
            walk->advance[a][i] =
                vw_advance(piece->map.step[a][VW_X], vw_min(first[VW_X] + i, last[VW_X]));
        for (int64_t y = 0; y < target[VW_Y].size; y++)
            walk->along_y[y][a] = vw_position(&piece->map, a, 0, first[VW_Y] + y, 0);
        for (int64_t z = 0; z < target[VW_Z].size; z++)
            walk->along_z[z][a] = vw_advance(piece->map.step[a][VW_Z], first[VW_Z] + z);
        vw_position_range(&piece->map, a, first, last, &walk->least[a], &walk->greatest[a]);
        const vw_window *window = &piece->source.window[a];
        const bool within = vw_is_within(window, walk->least[a], walk->greatest[a]);
        walk->all_outside |= vw_is_outside(window, walk->least[a], walk->greatest[a]);
        walk->all_inside &= within || window->period;
        walk->repeats |= !within && window->period;
    }
}

/* A row's voxels that are inside are one span, since its positions only ever rise or fall. */
VW_FN vw_span vw_walk_inside(const vw_walk *walk, const int64_t position[3])
{
    const vw_stage *piece = walk->piece;
    const vw_window *target = piece->target.window;
    vw_span inside = {0, walk->all_outside ? 0 : target[VW_X].size};
    for (int a = 0; a < 3 && !walk->all_inside; a++) {
        const vw_window *window = &piece->source.window[a];
        const int64_t first = position[a] + walk->advance[a][0];
        const int64_t last = position[a] + walk->advance[a][VW_RUN - 1];
        if (window->period || vw_is_within(window, vw_min(first, last), vw_max(first, last)))
            continue;
        int64_t below = 0, above = 0;
        for (int i = 0; i < VW_RUN; i++) {
            below += position[a] + walk->advance[a][i] < window->lowest;
            above += position[a] + walk->advance[a][i] > window->highest;
        }
        inside.from = vw_max(inside.from, first <= last ? below : above);
        inside.to = vw_min(inside.to, VW_RUN - (first <= last ? above : below));
    }
    return inside.from < inside.to ? inside : (vw_span){0, 0};
}

/* Rows of the target are prefetched this many steps early, since they are too short for the
 * hardware prefetcher. */
enum { VW_ROWS_AHEAD = 4 };

VW_FN void vw_prefetch_target(const vw_stage *piece, const char *row, int64_t count)
{
    const int64_t bytes = (count - 1) * piece->target.view.stride[VW_X];
    if (bytes > VW_RUN * 16)
        return;
    for (int64_t i = 0; i < bytes; i += VW_CACHE_LINE)
        __builtin_prefetch(row + i, 1);
    __builtin_prefetch(row + bytes, 1);
}

/* Gives where the piece's row (y, z) lies, and returns its voxels that are inside. */
VW_FN vw_span vw_walk_to(const vw_walk *walk, int64_t y, int64_t z, vw_row *row)
{
    const vw_view *target = &walk->piece->target.view;
    const int64_t height = target->size[VW_Y], ahead = y + VW_ROWS_AHEAD;
    if (ahead < height)
        vw_prefetch_target(walk->piece, vw_row_of(target, ahead, z), target->size[VW_X]);
    else if (z + 1 < target->size[VW_Z] && height >= VW_ROWS_AHEAD)
        vw_prefetch_target(walk->piece, vw_row_of(target, ahead - height, z + 1),
                           target->size[VW_X]);
    *row = (vw_row){walk->piece, walk->advance, {0}};
    for (int a = 0; a < 3; a++)
        row->position[a] = walk->along_y[y][a] + walk->along_z[z][a];
    return vw_walk_inside(walk, row->position);
}

/* As vw_walk_to, and fills the voxels that are outside. */
VW_FN vw_span vw_walk_row(const vw_walk *walk, int64_t y, int64_t z, vw_row *row)
{
    const vw_span inside = vw_walk_to(walk, y, z, row);
    vw_fill_around(walk->piece, vw_row_of(&walk->piece->target.view, y, z), inside);
    return inside;
}

/* The source position along one axis of the piece's voxel `i`. */
VW_FN int64_t vw_aligned_position(const vw_stage *piece, int axis, int64_t i)
{
    return vw_repeat(&piece->source.window[axis],
                     piece->map.origin[axis] + vw_advance(piece->map.step[axis][axis],
                                                          piece->target.window[axis].start + i));
}

VW_FN bool vw_aligned_is_outside(const vw_stage *piece, int axis, int64_t i)
{
    const int64_t position = vw_aligned_position(piece, axis, i);
    return vw_is_outside(&piece->source.window[axis], position, position);
}

/* The voxels along one axis that are inside. */
VW_FN vw_span vw_aligned_inside(const vw_stage *piece, int axis)
{
    vw_span inside = {0, piece->target.window[axis].size};
    while (inside.to > 0 && vw_aligned_is_outside(piece, axis, inside.to - 1))
        inside.to--;
    while (inside.from < inside.to && vw_aligned_is_outside(piece, axis, inside.from))
        inside.from++;
    return inside;
}

/* Fills the voxels of a plane that are outside: all of them, unless it `crosses` the source. */
VW_FN void vw_aligned_fill_around(const vw_stage *piece, int64_t z, const vw_span inside[3],
                                  bool crosses)
{
    for (int64_t y = 0; y < piece->target.view.size[VW_Y]; y++)
        vw_fill_around(piece, vw_row_of(&piece->target.view, y, z),
                       crosses && vw_span_has(inside[VW_Y], y) ? inside[VW_X] : (vw_span){0, 0});
}

#endif
