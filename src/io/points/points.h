/* Point tables: their delimiter, their header, and the columns of the coordinates. */
#ifndef VW_IO_POINTS_H
#define VW_IO_POINTS_H

#include "io/format.h"
#include "io/points/csv.h"

typedef struct vw_unit_text {
    char text[40];
} vw_unit_text;

/* Where the parts of a table are. The pointers lead into `text`. */
typedef struct vw_table {
    const char *text;
    const char *letters; /* the coordinates' names, such as "xy" */
    const char *header;  /* NULL if there is none */
    const char *body;    /* the first row of numbers */
    char header_delimiter, delimiter;
    int64_t cell_count; /* the most cells that a row may have */
    int64_t column[3];
    /* Without column names, this counts the first row's numbers, from column[0] on. */
    int64_t number_count;
    double unit_mm;       /* the unit that the header gives the coordinates, or 0 */
    vw_unit_text unit[3]; /* the units as the header spells them, lengths or not */
    vw_point_space space;
    vw_point_space header_space; /* the space that the columns' names state */
    bool has_row_names;          /* the rows start with a name, which has no heading */
    bool is_fcsv;                /* the table is a list of 3D Slicer's fiducials */
} vw_table;

/* Fills in a layout that has its text and letters, from the lines at `start`. `row` is scratch. */
vw_status vw_table_find(vw_table *layout, const char *start, vw_row *row, vw_error *err);

/* What a header calls coordinate `axis` of the layout in that space. */
const char *vw_coordinate_name(const vw_table *layout, vw_point_space space, int axis);

/* The axis whose coordinates are in that column, or -1. */
int vw_axis_in_column(const vw_table *layout, int64_t column);

/* The first column whose heading is one of the `spellings` ("label|name"), or -1. `row` is scratch.
 */
vw_status vw_table_column(const vw_table *layout, const char *spellings, vw_row *row,
                          int64_t *column, vw_error *err);

/* Splits the first row from `*cursor` on that is neither empty nor a comment, and moves the cursor
 * to its start. The row's width is 0 if the text ends first. */
vw_status vw_table_next_row(const vw_table *layout, const char **cursor, vw_row *row,
                            vw_error *err);

/* What a table says of its coordinates outside its header: 3D Slicer's comments, and the lines that
 * start a list of elastix. */

/* Where the table starts in the layout's text. For a list of elastix, it also sets the space and
 * gives the count that the list states; else that is -1. */
const char *vw_skip_elastix_lines(vw_table *layout, int64_t *count);

/* Sets the space of a file of Slicer's, and its columns if no header names them. */
vw_status vw_apply_slicer_comments(vw_table *layout, const char *path, vw_error *err);

/* What reading a point file keeps for writing it out again. */

struct vw_points {
    vw_image coordinates;
    vw_type stored_type; /* the type of an npy array's values */
    vw_text text;        /* empty for an npy array */
    vw_table layout;
    int64_t width;       /* the cells in the widest row */
    bool decimal_commas; /* the coordinates have them, or the delimiter suggests them */
    bool assumes_ras;    /* the caller has said so of a file that states no space */
    /* The text of a .mrk.json file, if that is what was read. `text` then lists its control points.
     */
    vw_text markups;
};

static inline int64_t vw_points_count(const vw_points *points)
{
    return points->coordinates.info.grid.size[VW_X];
}

static inline bool vw_points_are_ras(const vw_points *points)
{
    return points->layout.space == VW_SPACE_RAS || points->assumes_ras;
}

/* The factor between a coordinate in LPS and the same in RAS, or in LPS again. */
static inline double vw_space_sign(bool is_ras, int axis)
{
    return is_ras && axis != VW_Z ? -1 : 1;
}

/* Writes the points' columns as CSV, and then those of `values`, which may be NULL. */
vw_status vw_points_write_csv(const char *path, const vw_points *points, const vw_image *values,
                              const char *const *names, vw_error *err);

#endif
