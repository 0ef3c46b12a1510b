/* What reading a point file keeps for writing it out again. */
#ifndef VW_IO_POINTS_POINTS_H
#define VW_IO_POINTS_POINTS_H

#include "io/points/layout.h"

struct vw_points {
    vw_image coordinates;
    vw_type stored_type; /* of an npy array's values */
    vw_text text;        /* empty for an npy array */
    vw_layout layout;
    int64_t width;       /* of the widest row */
    bool decimal_commas; /* the coordinates have them, or the delimiter suggests them */
};

#endif
