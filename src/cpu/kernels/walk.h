/* Walking the rows of a piece whose positions move along several source axes at once. */
#ifndef VW_CPU_KERNELS_WALK_H
#define VW_CPU_KERNELS_WALK_H

#include "cpu/kernels/store.h"

/* The width of such pieces. Loops always do a whole row; a shorter one repeats its last voxel. */
enum { VW_RUN = 32, VW_MAX_ROWS = 64 /* along y and along z */ };

typedef struct vw_walk {
    const vw_stage *piece;
    int64_t advance[3][VW_RUN]; /* what each voxel of a row adds to the row's position */
    int64_t along_y[VW_MAX_ROWS][3], along_z[VW_MAX_ROWS][3]; /* the two halves of that position */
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

/* Gives the position of the piece's row (y, z), and returns its voxels that are inside. Those are
 * one span, since positions along a row only ever rise or fall. */
VW_FN vw_span vw_walk_row(const vw_walk *walk, int64_t y, int64_t z, int64_t position[3])
{
    const vw_stage *piece = walk->piece;
    const vw_window *target = piece->target.window;
    for (int a = 0; a < 3; a++)
        position[a] = walk->along_y[y][a] + walk->along_z[z][a];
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

/* Asks for the target's row a few steps on. The processor does not foresee such short rows. */
VW_FN void vw_walk_prefetch(const vw_walk *walk, int64_t y, int64_t z)
{
    enum { AHEAD = 4, CACHE_LINE = 64 };
    const vw_view *target = &walk->piece->target.view;
    const bool next_plane = y + AHEAD >= target->size[VW_Y];
    if (next_plane && (z + 1 == target->size[VW_Z] || target->size[VW_Y] < AHEAD))
        return;
    const char *row =
        vw_row_of(target, y + AHEAD - (next_plane ? target->size[VW_Y] : 0), z + next_plane);
    const int64_t bytes = (target->size[VW_X] - 1) * target->stride[VW_X];
    if (bytes > VW_RUN * 16)
        return;
    for (int64_t i = 0; i < bytes; i += CACHE_LINE)
        __builtin_prefetch(row + i, 1);
    __builtin_prefetch(row + bytes, 1);
}

/* In an aligned piece, the position along one axis of its voxel `i`. */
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

/* In an aligned piece, the voxels along one axis that are inside. */
VW_FN vw_span vw_aligned_inside(const vw_stage *piece, int axis)
{
    vw_span inside = {0, piece->target.window[axis].size};
    while (inside.to > 0 && vw_aligned_is_outside(piece, axis, inside.to - 1))
        inside.to--;
    while (inside.from < inside.to && vw_aligned_is_outside(piece, axis, inside.from))
        inside.from++;
    return inside;
}

VW_FN bool vw_span_has(vw_span span, int64_t i)
{
    return i >= span.from && i < span.to;
}

#endif
