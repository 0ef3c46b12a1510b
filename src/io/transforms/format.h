/* What a format of transform files does. The registry opens the file and picks the format. */
#ifndef VW_IO_TRANSFORMS_FORMAT_H
#define VW_IO_TRANSFORMS_FORMAT_H

#include "core/affine.h"
#include "io/formats/nifti/nifti.h"

enum { VW_MOST_ROW_VALUES = 3 * 4, VW_MOST_PREFIXES = 3 };

/* The moving or the reference image of a registration. Lengths are in millimetres, and the world is
 * LPS. The transform that a format makes must map between the worlds of `world_from_index`. */
typedef struct vw_registered_image {
    vw_grid grid;               /* completed; `ndim` is 0 if the image is unknown */
    vw_affine world_from_index; /* where voxwarp has the image, which is `grid` */
    /* Where programs have it that always prefer NIfTI's sform to its qform. */
    vw_affine sform_from_index;
    double pixdim[3];    /* the voxel sizes that the header lists beside the forms */
    bool has_other_unit; /* than millimetres, which only a format that `takes_any_unit` sees */
    bool is_orientated;  /* false if a header places it nowhere, as NIfTI without either form */
    bool is_named;       /* the user has named it, and it does not just lie at the chain's end */
} vw_registered_image;

/* A transform file being read. The registry releases the results, also after a failure. */
typedef struct vw_transform_reading {
    const char *path;   /* without the prefix and what follows the name */
    const char *prefix; /* one of the format's, or NULL */
    const vw_read_options *options;
    vw_listener listener;
    vw_stream *stream;                     /* at the first byte; NULL for a raw field or a folder */
    const vw_nifti_header *nifti;          /* NULL unless the file is NIfTI */
    bool per_frame;                        /* the caller wants `rows`, and not `transform` */
    vw_registered_image moving, reference; /* for a format that `takes_images` */

    /* The result is a transform or else `rows`. The registry makes a transform of a single
     * matrix. */
    vw_transform *transform;
    int ndim;
    int64_t frames;
    double *rows; /* for each frame, the `ndim` rows of [M | t] */
    /* The grids that the file itself states, if any: the output's, and that of its inverse. */
    vw_grid reference_grid, moving_grid;
} vw_transform_reading;

typedef struct vw_transform_prefix {
    const char *name;    /* without the colon */
    const char *meaning; /* for the message that lists them; NULL if another format explains it */
} vw_transform_prefix;

/* A file goes to the first format that recognises it, and a prefix must then be one of that
 * format's. Any other file goes to the first format that has its prefix and reads its kind: images,
 * folders or text. Several formats may so share a prefix. */
typedef struct vw_transform_format {
    const char *name;                       /* for messages */
    const char *suffixes[VW_MOST_SUFFIXES]; /* these select the format for writing */
    vw_transform_prefix prefixes[VW_MOST_PREFIXES];
    bool is_text;        /* the format gets the file as UTF-8 */
    bool is_image;       /* the format opens the file again as an image, so it cannot be a pipe */
    bool reads_folders;  /* as well as files */
    bool takes_images;   /* it looks at `moving` and `reference` */
    bool takes_any_unit; /* so those need not be in millimetres */
    bool holds_frames;   /* `read` heeds `per_frame`, or always gives `rows` */
    bool reopens_path;   /* the format opens the file again, so it cannot be a pipe */
    bool names_path;     /* its errors start with the file's name already */
    /* Both are optional: whether the file says that it has this format. A NIfTI file must satisfy
     * the second and, if there is one, the first, which then gets a whole window of its bytes. */
    bool (*recognises)(const char *head, int64_t count);
    bool (*recognises_nifti)(const vw_nifti_header *header);
    vw_status (*read)(vw_transform_reading *reading, vw_error *err);
    /* Optional: appends the file of a linear transform, given the `ndim` rows of [M | t]. */
    void (*print)(int ndim, const double *rows, vw_text *bytes);
} vw_transform_format;

#define vw_refuse_transform(what, advice, err) \
    vw_fail(err, VW_EFORMAT, "this seems to be %s, which voxwarp does not apply; %s", what, advice)

/* Sets all but `has_other_unit` and `is_named`. The metadata may be NULL. */
vw_status vw_describe_registered_image(const vw_grid *grid, const vw_metadata *metadata,
                                       vw_registered_image *image, vw_error *err);

/* Fail, saying how to name the image, unless it is known. */
vw_status vw_need_moving(const vw_transform_reading *reading, vw_error *err);
vw_status vw_need_reference(const vw_transform_reading *reading, vw_error *err);

/* Negates x and y, and so also takes LPS to RAS. */
extern const vw_affine vw_lps_from_ras;

/* The product a b c, in which `c` acts first. */
vw_affine vw_affine_product(const vw_affine *a, const vw_affine *b, const vw_affine *c);

/* The `ndim` rows of [M | t]. */
void vw_rows_of_affine(int ndim, const vw_affine *map, double *rows);

/* Appends a matrix of a file, or fails as vw_check_rows does. */
vw_status vw_append_affine(vw_transform *transform, const vw_affine *map, vw_error *err);
/* Appends a matrix to the reading's transform of three dimensions, which it makes if need be. */
vw_status vw_reading_append(vw_transform_reading *reading, const vw_affine *map, vw_error *err);

/* Allocates `rows` for so many frames. */
vw_status vw_frames_alloc(vw_transform_reading *reading, int ndim, int64_t frames, vw_error *err);
double *vw_frame_rows(const vw_transform_reading *reading, int64_t frame);
/* Fails unless the `ndim` rows of [M | t] are finite and can be inverted. */
vw_status vw_check_rows(int ndim, const double *rows, vw_error *err);
/* Checks a map from output points to input points in LPS, and makes it that frame's. */
vw_status vw_frame_set(vw_transform_reading *reading, int64_t frame, const vw_affine *map,
                       vw_error *err);
/* Inverts a matrix of the file, or fails as vw_check_rows does. */
vw_status vw_invert_stated(const vw_affine *map, vw_affine *inverse, vw_error *err);
/* Replaces a file's transform with its inverse. Release that after a failure too. */
vw_status vw_invert_file_transform(vw_transform **transform, vw_error *err);

#endif
