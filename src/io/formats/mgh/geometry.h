/* How FreeSurfer describes a grid, in an MGH header, in an LTA and in a warp's tags. */
#ifndef VW_IO_FORMATS_MGH_GEOMETRY_H
#define VW_IO_FORMATS_MGH_GEOMETRY_H

#include <voxwarp/voxwarp.h>

/* Directions and positions are in RAS, and lengths in millimetres. */
typedef struct vw_volume_geometry {
    int64_t size[3];
    double voxel_size[3];
    double axis[3][3]; /* [axis][coordinate] */
    double centre[3];  /* the place of the index size / 2, which is half a voxel off the middle */
} vw_volume_geometry;

/* From the 15 big-endian floats that follow the size in a header or a tag. */
vw_volume_geometry vw_geometry_of_floats(const int64_t size[3], const char *bytes);

/* The grid need not be valid. */
vw_grid vw_grid_of_geometry(const vw_volume_geometry *geometry);

/* `grid` is completed, and in millimetres. */
vw_volume_geometry vw_geometry_of_grid(const vw_grid *grid);

/* The same voxels in FreeSurfer's surface ("tkr") coordinates: coronal, and about the origin. */
vw_volume_geometry vw_coronal_geometry(const int64_t size[3], const double voxel_size[3]);

#endif
