/* 3D Slicer's markups in JSON (.mrk.json). */
#ifndef VW_IO_POINTS_MARKUPS_H
#define VW_IO_POINTS_MARKUPS_H

#include "io/points/points.h"

/* What Slicer's files hold of each point. */
typedef struct vw_fiducial {
    const char *label, *description;
    double position[3]; /* in LPS */
} vw_fiducial;

#ifdef VW_JANSSON_VERSION

/* Lists the control points of all the markups as a table, in the first one's space and unit. A
 * point that has not been placed is NaN. `layout` comes with its letters. */
vw_status vw_markups_list(const vw_text *json, vw_text *table, vw_table *layout, vw_error *err);

/* Prints the markups that `moved` was read from, with its coordinates. Counts the orientations that
 * are left out, and that were not the default. */
vw_status vw_markups_print_moved(const vw_points *moved, vw_text *json, int64_t *orientations,
                                 vw_error *err);

/* Prints a new list of points. */
vw_status vw_markups_print_new(const vw_fiducial *fiducials, int64_t count, vw_text *json,
                               vw_error *err);

#else

#define VW_WITHOUT_JANSSON(err) \
    vw_fail(err, VW_EFORMAT, "voxwarp was built without jansson, which .mrk.json needs; use .fcsv")
#define vw_markups_list(json, table, layout, err) VW_WITHOUT_JANSSON(err)
#define vw_markups_print_moved(moved, json, orientations, err) VW_WITHOUT_JANSSON(err)
#define vw_markups_print_new(fiducials, count, json, err) VW_WITHOUT_JANSSON(err)

#endif

#endif
