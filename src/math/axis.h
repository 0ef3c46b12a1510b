/* From a coordinate on a rectilinear grid to a continuous index. */
#ifndef VW_MATH_AXIS_H
#define VW_MATH_AXIS_H

#include "math/boundary.h"

/* A grid's table starts with these for each axis. The axis's nodes, times its sign, rise from
 * VW_AXIS_START. After them come its bins, which cut it evenly: for each, and for the end, the last
 * cell that begins in an earlier one. So a coordinate's cell is one of a few, usually two. */
enum { VW_AXIS_START, VW_AXIS_SIGN, VW_AXIS_BINS_PER_UNIT, VW_AXIS_BINS, VW_AXIS_HEADER };

VW_FN vw_index vw_bin_of(double from_first, double bins_per_unit, double bins)
{
    const double bin = from_first * bins_per_unit;
    return (vw_index)(bin < bins - 1 ? bin : bins - 1);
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
VW_FN double vw_share_of_axis(VW_GLOBAL const double *table, int axis, double coordinate)
{
    VW_GLOBAL const double *header = table + axis * VW_AXIS_HEADER;
    return (coordinate * header[VW_AXIS_SIGN] - table[(vw_index)header[VW_AXIS_START]]) *
           ((float)header[VW_AXIS_BINS_PER_UNIT] / (float)header[VW_AXIS_BINS]);
}

VW_FN vw_on_axis vw_find_on_axis(VW_GLOBAL const double *table, int axis, vw_index length,
                                 double coordinate, int fraction)
{
    VW_GLOBAL const double *header = table + axis * VW_AXIS_HEADER;
    VW_GLOBAL const double *nodes = table + (vw_index)header[VW_AXIS_START], *bins = nodes + length;
    const double x = coordinate * header[VW_AXIS_SIGN];
    if (!(x >= nodes[0] && x <= nodes[length - 1]) || length == 1) {
        const vw_on_axis beyond = {!isfinite(x)   ? x
                                   : x < nodes[0] ? -1
                                   : x > nodes[0] ? (double)length
                                                  : 0,
                                   0};
        return beyond;
    }
    const vw_index bin =
        vw_bin_of(x - nodes[0], header[VW_AXIS_BINS_PER_UNIT], header[VW_AXIS_BINS]);
    vw_index cell = (vw_index)bins[bin], last = (vw_index)bins[bin + 1];
    do { /* one step is usually all, and does no harm, so it costs no branch */
        const vw_index middle = (cell + last + 1) >> 1;
        const bool reached = nodes[middle] <= x;
        cell = reached ? middle : cell;
        last = reached ? last : middle - 1;
    } while (cell < last);
    return vw_in_cell(nodes, cell, header[VW_AXIS_SIGN], x, fraction);
}

#endif
