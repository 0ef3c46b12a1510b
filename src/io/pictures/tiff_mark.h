/* What voxwarp's own files say in the Software tag, such as "voxwarp (3D int64 as int32)": the axes
 * of space and the type that the image had, neither of which OME can always state. */
#ifndef VW_IO_PICTURES_TIFF_MARK_H
#define VW_IO_PICTURES_TIFF_MARK_H

#include "io/pictures/tiff_file.h"

typedef struct vw_tiff_mark {
    bool is_volume;
    vw_type type, stored;
} vw_tiff_mark;

bool vw_tiff_mark_set(TIFF *handle, vw_tiff_mark mark);

/* Zeros if the page has none. */
vw_tiff_mark vw_tiff_mark_get(TIFF *handle);

#endif
