/* From a coordinate on a rectilinear grid to a continuous index. */
#ifndef VW_MATH_AXIS_H
#define VW_MATH_AXIS_H

#include "math/boundary.h"
#include "math/position.h"

/* A grid's table starts with one of these for each axis. The axis's nodes, times its sign, rise
 * from `first` to `last`. After them come its bins, which cut it evenly: for each, and for one
 * more, the last cell that begins in an earlier one. So a coordinate's cell is one of a few,
 * usually two. */
typedef struct vw_grid_axis {
    double sign, first, last, bins_per_unit, share_per_unit;
    vw_i64 nodes_at; /* counted in doubles from the table's start */
} vw_grid_axis;

VW_FN VW_GLOBAL const double *vw_nodes_of(VW_GLOBAL const vw_grid_axis *table, int axis)
{
    return (VW_GLOBAL const double *)table + (vw_index)table[axis].nodes_at;
}

VW_FN vw_index vw_bin_of(VW_GLOBAL const vw_grid_axis *along, double x)
{
    return (vw_index)((x - along->first) * along->bins_per_unit);
}

/* The index is -1 or `length` outside. `scale` is its derivative. */
typedef struct vw_on_axis {
    double index, scale;
} vw_on_axis;

/* How a fraction of a cell is taken. A gradient belongs to the cell that its scale does. */
enum {
    VW_FRACTION_AS_IT_IS,
    VW_FRACTION_ROUNDED,
    VW_FRACTION_BELOW_SINGLE_1,
    VW_FRACTION_BELOW_DOUBLE_1
};

VW_FN vw_on_axis vw_in_cell(VW_GLOBAL const double *nodes, vw_index cell, double sign, double x,
                            int fraction)
{
    const double width = nodes[cell + 1] - nodes[cell];
    double t = (x - nodes[cell]) / width;
    if (fraction == VW_FRACTION_ROUNDED) /* ties go to the smaller coordinate, as in SciPy */
        t = sign > 0 ? t > 0.5 : (nodes[cell + 1] - x) / width <= 0.5;
    else if (fraction != VW_FRACTION_AS_IT_IS)
        t = fmin(t, fraction == VW_FRACTION_BELOW_SINGLE_1 ? 1 - 0x1p-23 : 1 - 0x1p-40);
    const vw_on_axis found = {(double)cell + t, sign / width};
    return found;
}

/* How far along the axis a coordinate lies: from 0 to 1, if it is inside. */
VW_FN double vw_share_of_axis(VW_GLOBAL const vw_grid_axis *along, double coordinate)
{
    return (coordinate * along->sign - along->first) * along->share_per_unit;
}

VW_FN vw_on_axis vw_find_on_axis(VW_GLOBAL const vw_grid_axis *table, int axis, vw_index length,
                                 double coordinate, int fraction)
{
    VW_GLOBAL const vw_grid_axis *along = &table[axis];
    VW_GLOBAL const double *nodes = vw_nodes_of(table, axis);
    VW_GLOBAL const vw_i64 *bins = (VW_GLOBAL const vw_i64 *)(nodes + length);
    const double x = coordinate * along->sign;
    if (!((x >= along->first) & (x <= along->last)) || length == 1) {
        const vw_on_axis beyond = {!isfinite(x)       ? x
                                   : x < along->first ? -1
                                   : x > along->first ? (double)length
                                                      : 0,
                                   0};
        return beyond;
    }
    const vw_index bin = vw_bin_of(along, x);
    vw_index cell = (vw_index)bins[bin], last = (vw_index)bins[bin + 1];
    do { /* one step is usually all, and does no harm, so it costs no branch */
        const vw_index middle = (cell + last + 1) >> 1;
        const bool reached = nodes[middle] <= x;
        cell = reached ? middle : cell;
        last = reached ? last : middle - 1;
    } while (cell < last);
    return vw_in_cell(nodes, cell, along->sign, x, fraction);
}

/* A position as a continuous index, without the bit that the map adds for rounding. */
VW_FN double vw_index_of(const vw_position_map *map, vw_i64 position)
{
    return (double)(position - ((vw_i64)1 << (map->spare_bits - 1))) /
           (double)((vw_i64)1 << map->bits);
}

/* The displacement from a coordinate on a rising axis to its index, constant beyond each end. */
VW_FN double vw_displacement_to_index(VW_GLOBAL const vw_grid_axis *table, int axis,
                                      vw_index length, double coordinate)
{
    const double x = fmin(fmax(coordinate, table[axis].first), table[axis].last);
    return vw_find_on_axis(table, axis, length, x, VW_FRACTION_AS_IT_IS).index - x;
}

#endif
