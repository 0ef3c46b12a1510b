/* What a format of transform files does. The registry opens the file and picks the format. */
#ifndef VW_IO_TRANSFORMS_FORMAT_H
#define VW_IO_TRANSFORMS_FORMAT_H

#include "io/format.h"

enum { VW_MOST_ROW_VALUES = 3 * 4 };

/* A transform file being read. The registry releases the results, also after a failure. */
typedef struct vw_transform_reading {
    const char *path;
    const vw_read_options *options;
    vw_listener listener;
    vw_stream *stream; /* at the first byte; NULL for a raw field */
    bool per_frame;    /* the caller wants `rows`, and not `transform` */

    vw_transform *transform;
    int ndim;
    int64_t frames;
    double *rows; /* for each frame, the `ndim` rows of [M | t] */
} vw_transform_reading;

typedef struct vw_transform_format {
    const char *name;                       /* for messages */
    const char *suffixes[VW_MOST_SUFFIXES]; /* these select the format for writing */
    bool is_text;                           /* the format gets the file as UTF-8 */
    bool holds_frames;                      /* `read` heeds `per_frame` */
    bool reopens_path; /* the format opens the file again, so it cannot be a pipe */
    bool names_path;   /* its errors start with the file's name already */
    bool (*recognises)(const char *head, int64_t count);
    vw_status (*read)(vw_transform_reading *reading, vw_error *err);
    /* Optional: appends the file of a linear transform, given the `ndim` rows of [M | t]. */
    void (*print)(int ndim, const double *rows, vw_text *bytes);
} vw_transform_format;

#define vw_refuse_transform(what, advice, err) \
    vw_fail(err, VW_EFORMAT, "this seems to be %s, which voxwarp does not apply; %s", what, advice)

/* Allocates `rows` for so many frames. */
vw_status vw_frames_alloc(vw_transform_reading *reading, int ndim, int64_t frames, vw_error *err);
double *vw_frame_rows(const vw_transform_reading *reading, int64_t frame);
/* Fails unless the `ndim` rows of [M | t] are finite and can be inverted. */
vw_status vw_check_rows(int ndim, const double *rows, vw_error *err);

#endif
