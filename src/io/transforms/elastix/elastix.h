/* A registration by elastix is a tree of parameter files. files.c reads them, and chain.c makes a
 * transform of them, of which each file's class gives one member. */
#ifndef VW_IO_TRANSFORMS_ELASTIX_H
#define VW_IO_TRANSFORMS_ELASTIX_H

#include "io/transforms/elastix/keys.h"
#include "io/transforms/format.h"

#include <voxwarp/elastix.h>

/* ---- Grids ----------------------------------------------------------------------------------- */

/* A grid of up to four axes, of which the last may be time. */
typedef struct vw_elastix_grid {
    int ndim;
    int size[4], index[4]; /* `index` is that of the first voxel, and `origin` is where 0 lies */
    double spacing[4], origin[4];
    double direction[4][4]; /* [row][column] */
} vw_elastix_grid;

/* Reads Size, Index, Spacing, Origin and Direction, whose names start with `prefix`. */
vw_status vw_elastix_grid_read(const vw_keys *keys, const char *prefix, int ndim,
                               vw_elastix_grid *grid, vw_error *err);

/* The grid's first `ndim` axes. Fails if they are not at right angles to one that is left out. */
vw_status vw_elastix_grid_space(const vw_elastix_grid *grid, int ndim, vw_grid *space,
                                vw_error *err);

/* The last coordinate of a frame, which is counted from 0. */
double vw_elastix_grid_time(const vw_elastix_grid *grid, int64_t frame);

/* ---- Files ----------------------------------------------------------------------------------- */

typedef struct vw_elastix_file {
    char *path;
    vw_keys keys;
    const char *class_name;
    double *parameters;
    int64_t parameter_count;
    bool has_itk_parameters; /* so ITK's fixed parameters stand for the centre or the grid */
    struct vw_elastix_file *initial;  /* or NULL */
    struct vw_elastix_file **members; /* of a weighted combination, one for each parameter */
    int member_count;
} vw_elastix_file;

struct vw_elastix {
    vw_read_options options;
    vw_elastix_file *last; /* the one that the caller has named, which has the grid */
    int ndim;
    bool uses_directions;
    vw_elastix_grid grid; /* `ndim` is 0 if the file has no Size */
};

/* vw_elastix_read of a file that is open as text. Release the result after a failure too. */
vw_status vw_elastix_read_stream(const char *path, vw_stream *stream,
                                 const vw_read_options *options, vw_elastix **elastix,
                                 vw_error *err);

/* If `status` is a failure of the file at `path`, starts its message with the name that the caller
 * gave, and then that file's if it is another. */
vw_status vw_elastix_blame(const vw_elastix *elastix, const char *path, vw_status status,
                           vw_error *err);

/* Finds the file that a key names. Release `path` with free, after a failure too. */
vw_status vw_elastix_find(const vw_elastix *elastix, const vw_elastix_file *file, const char *key,
                          char **path, vw_error *err);

/* The first `ndim` axes of the result's grid, as the file states it and as its transform has it. */
vw_status vw_elastix_result_grids(const vw_elastix *elastix, int ndim, vw_grid *stated,
                                  vw_grid *used, vw_error *err);

/* ---- Transforms ------------------------------------------------------------------------------ */

/* One file's own member of a chain. */
typedef struct vw_elastix_member {
    const vw_elastix *elastix;
    const vw_elastix_file *file;
    /* The transform's dimensions. If they are one fewer than the file's, it is that of the frame
     * whose last coordinate is `time`. */
    int ndim;
    double time;
} vw_elastix_member;

/* Makes the whole chain, for `ndim` and `time` as above. Errors start with a file's name. */
vw_status vw_elastix_chain(const vw_elastix *elastix, int ndim, double time,
                           vw_transform **transform, vw_error *err);

/* Fails unless the file has `count` parameters. */
vw_status vw_elastix_check_count(const vw_elastix_file *file, double count, vw_error *err);

typedef enum vw_elastix_linear {
    VW_ELASTIX_TRANSLATION,
    VW_ELASTIX_EULER,
    VW_ELASTIX_SIMILARITY,
    VW_ELASTIX_AFFINE,
    VW_ELASTIX_AFFINE_LOG,
    VW_ELASTIX_AFFINE_DTI
} vw_elastix_linear;

int vw_elastix_linear_count(vw_elastix_linear kind, int ndim);

/* Gives the `ndim` rows of [M | t] for a set of parameters, about the file's centre. */
vw_status vw_elastix_linear_rows(const vw_elastix_file *file, vw_elastix_linear kind, int ndim,
                                 const double *parameters, double *rows, vw_error *err);

/* The control points of a B-spline, without their values. */
typedef struct vw_elastix_spline {
    vw_elastix_grid grid;
    int order;
    double points; /* their count, which has not been checked and so may be beyond an integer */
} vw_elastix_spline;

vw_status vw_elastix_spline_read(const vw_elastix_file *file, int ndim, vw_elastix_spline *spline,
                                 vw_error *err);

/* Gives zeros for a field on a grid, with all its x components first, as elastix has them. */
vw_status vw_elastix_field_alloc(const vw_grid *grid, vw_image *field, vw_error *err);

/* Takes over such a field, after a failure too. A B-spline's upper faces are left out. */
vw_status vw_elastix_field_append(vw_image *field, vw_field_options options,
                                  vw_transform *transform, vw_error *err);

/* These append a member of their class. */
vw_status vw_elastix_append_spline(const vw_elastix_member *member, vw_transform *transform,
                                   vw_error *err);
vw_status vw_elastix_append_spline_stack(const vw_elastix_member *member, vw_transform *transform,
                                         vw_error *err);
vw_status vw_elastix_append_linear_stack(const vw_elastix_member *member, vw_elastix_linear kind,
                                         vw_transform *transform, vw_error *err);

#endif
