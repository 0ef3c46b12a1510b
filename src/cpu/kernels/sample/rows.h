/* The ways to sample one row with plain B-splines. */
#ifndef VW_CPU_KERNELS_SAMPLE_ROWS_H
#define VW_CPU_KERNELS_SAMPLE_ROWS_H

#include "cpu/kernels/positions/walk.h"

#define vw_box_around VW_OF_VARIANT(vw_box_around)
#define vw_load_taps VW_OF_VARIANT(vw_load_taps)
#define vw_pick_row VW_OF_VARIANT(vw_pick_row)
#define vw_sample_box VW_OF_VARIANT(vw_sample_box)
#define vw_sample_directly VW_OF_VARIANT(vw_sample_directly)
#define vw_pick_directly VW_OF_VARIANT(vw_pick_directly)

/* A box of the extended source as reals, in rows without gaps. */
typedef struct vw_real_box {
    const vw_real *values;
    int64_t first[3];
    int last_cell[3]; /* the last first tap that has room for vw_box_taps, counted from `first` */
    int pitch, plane;
} vw_real_box;

/* What a first tap adds to a voxel's place in the box. Any tap stays within it. */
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

/* The length of a box's row that reaches so many taps, with room for that at its last voxel. */
static inline int64_t vw_box_row(const vw_stage *stage, int64_t reach)
{
    return reach + vw_box_taps(stage, VW_X) - stage->taps[VW_X];
}

/* The box that holds the taps of those positions, as yet without values, and its size. */
vw_real_box vw_box_around(const vw_stage *piece, const int64_t least[3], const int64_t greatest[3],
                          int64_t size[3]);

/* Makes that box in `values`. */
vw_real_box vw_load_taps(const vw_stage *piece, const int64_t least[3], const int64_t greatest[3],
                         vw_real *values);

/* The fast way. A voxel whose taps are not all in the box gets a meaningless value. Positions must
 * have at least VW_SINGLE_BITS fraction bits. */
void vw_sample_box(vw_real values[VW_RUN], const vw_row *row, const vw_real_box *from);

/* Sets a span of `values` straight from the source, whatever its type and boundary. */
void vw_sample_directly(vw_real values[VW_RUN], const vw_row *row, vw_span span);

/* The same for one tap, into the target's row. */
void vw_pick_directly(char *target, const vw_row *row, vw_span span);

/* Sets a span of the target's row to the values, of the source's type, at those offsets. */
void vw_pick_row(const vw_stage *piece, char *row, const char *from, const int64_t *offsets,
                 vw_span span);

#endif
