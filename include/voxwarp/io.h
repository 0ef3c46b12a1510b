/* voxwarp's files: NRRD, NIfTI, MetaImage, MGH, TIFF, PNG, npy and raw, with ITK's geometry, and
 * ITK's transforms.
 *
 * The conventions of voxwarp.h hold. Error messages start with the file's name. A reader or
 * writer belongs to one thread at a time. */
#ifndef VOXWARP_IO_H
#define VOXWARP_IO_H

#include <voxwarp/voxwarp.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The libraries that this build uses, such as "zlib 1.2.13, ISA-L 2.30.0". */
VW_API const char *vw_io_libraries(void);

/* Hears one line about something that did not stop the call. */
typedef void (*vw_warning_fn)(void *context, const char *message);

/* What a file's header says beyond vw_image_info, such as NIfTI's space codes and intent, or
 * 3D Slicer's segments. */
typedef struct vw_metadata vw_metadata;

/* Metadata as a line of text, which outlives its reader. Like snprintf, it writes at most `room`
 * bytes and returns the whole text's length. */
VW_API size_t vw_metadata_to_text(const vw_metadata *metadata, char *text, size_t room);

/* The reverse. Release the result with vw_metadata_free. */
VW_API vw_status vw_metadata_from_text(const char *text, vw_metadata **metadata, vw_error *err);
VW_API void vw_metadata_free(vw_metadata *metadata);

/* What the header states that the values are; docs/formats.md lists the marks. These four take
 * NULL for a header that says nothing. */
VW_API vw_value_kind vw_metadata_value_kind(const vw_metadata *metadata);

/* Whether the components are RGB, perhaps with a fourth. */
VW_API bool vw_metadata_is_color(const vw_metadata *metadata);

/* Whether the last component is a straight alpha, and not a premultiplied one or other data. */
VW_API bool vw_metadata_has_alpha(const vw_metadata *metadata);

/* The colours that the values index, with a straight alpha. Returns their count, or 0 if there is
 * no palette. If there is one, it fills all of `rgba`, unless that is NULL: the entries past the
 * count are opaque black. */
VW_API int vw_metadata_palette(const vw_metadata *metadata, uint8_t rgba[256][4]);

/* The value of one of the header's keys, or NULL. It is valid as long as the metadata are. */
VW_API const char *vw_metadata_key(const vw_metadata *metadata, const char *name);

/* Whether the header states a value that stands for missing data, and which. */
VW_API bool vw_metadata_nodata(const vw_metadata *metadata, double *nodata);

/* Fails if both are of maps, such as GeoTIFF files, and state different coordinate reference
 * systems. The one cannot then be resampled onto the other's grid without a transform. */
VW_API vw_status vw_metadata_check_same_crs(const vw_metadata *input, const vw_metadata *like,
                                            vw_error *err);

/* If the voxels lie unevenly along axis VW_X, VW_Y or VW_Z, as a DICOM series' slices may: the
 * distance of each from the first, in the grid's unit. Else NULL. The grid then has the mean
 * spacing. Only an external image has such an axis. */
VW_API const double *vw_metadata_nodes(const vw_metadata *metadata, int axis);

/* What the last of several components is. */
typedef enum vw_alpha {
    VW_ALPHA_UNKNOWN = 0, /* then the fourth component of a colour is a straight alpha */
    VW_ALPHA_NONE,
    VW_ALPHA_STRAIGHT,
    VW_ALPHA_PREMULTIPLIED /* the other components have been multiplied by it */
} vw_alpha;

/* ---- Units ----------------------------------------------------------------------------------- */

/* The size of a named unit, such as "um", "micron" or "msec", or 0 if it is unknown. */
VW_API double vw_unit_in_mm(const char *name);
VW_API double vw_unit_in_seconds(const char *name);

typedef enum vw_unit_style {
    VW_UNIT_ASCII = 0, /* "um" */
    VW_UNIT_OME,       /* as OME-XML spells it, in UTF-8 */
    VW_UNIT_NGFF       /* "micrometer" */
} vw_unit_style;

/* The name of a unit of length, or NULL if it has none in that style. */
VW_API const char *vw_unit_name(double unit_mm, vw_unit_style style);

/* ---- Reading --------------------------------------------------------------------------------- */

typedef enum vw_nifti_form {
    VW_NIFTI_FORM_AUTO = 0, /* ITK's choice, with a warning if the two disagree */
    VW_NIFTI_FORM_SFORM,
    VW_NIFTI_FORM_QFORM
} vw_nifti_form;

typedef struct vw_read_options {
    size_t struct_size;
    const vw_image_info *raw; /* the file has no header, and holds this image, packed */
    const char *layout;       /* the axes of an npy array, slowest first: "zyx", "tczyx", ... */
    vw_nifti_form nifti_form;
    vw_warning_fn warn;
    void *warn_context;
    bool allow_outside_data; /* a detached header may name files outside its own folder tree */
    int threads;             /* Default: vw_get_num_threads */
    /* A displacement field of more bytes stays in its file, as a VW_MEMORY_SOURCE, and its
     * transform then belongs to one thread at a time. Default: no limit. */
    int64_t max_field_bytes;
    /* An image with a palette gives its colours and not its indices: uint8 RGB, or RGBA if an entry
     * is transparent. */
    bool apply_palette;
    /* An image of one component gives its frames as the components of one frame. FSL and MRtrix
     * store vectors and tensors so. */
    bool frames_as_components;
    /* A TIFF lies where ITK has it: by its resolution alone, and not by what ImageJ, OME or GeoTIFF
     * add. A warning says if that differs. */
    bool tiff_as_itk;
    char reserved_bytes[5]; /* 0. A later member must not lie in what was padding */
    /* Which of several images in a TIFF: its number, from "0", or its name. */
    const char *tiff_series;
} vw_read_options;

typedef struct vw_reader vw_reader;

/* Opens a file, recognised by its content, or a folder of PNG or TIFF slices, and reads its header.
 */
VW_API vw_status vw_reader_open(const char *path, const vw_read_options *options,
                                vw_reader **reader, vw_error *err);
VW_API void vw_reader_close(vw_reader *reader);

/* These three are valid until the reader is closed. */
VW_API const vw_image_info *vw_reader_info(const vw_reader *reader);
VW_API const vw_metadata *vw_reader_metadata(const vw_reader *reader);
VW_API const char *vw_reader_format(const vw_reader *reader); /* "NRRD", "NIfTI-1", ... */

/* Reads a box into host memory. Any box works, but compressed files are fast only in order. Fails
 * with VW_EIO if a file has changed since the reader was opened, so boxes never mix two images. */
VW_API vw_status vw_reader_read(vw_reader *reader, const vw_part *part, vw_error *err);

/* vw_classify_values, with what the header states. Afterwards every voxel can still be read, also
 * from a pipe, if nothing had been read of that before. What the look has taken from a pipe, or has
 * had decoded of a picture or an external image, is kept: 4 MiB in memory, and the rest in a
 * scratch file (see vw_plan_stream). */
VW_API vw_status vw_reader_value_kind(vw_reader *reader, vw_value_kind *kind, vw_error *err);

/* Decodes a compressed file or a pipe, of which nothing has been read, into a scratch file (see
 * vw_plan_stream), after which any box is fast. Other files are left as they are. */
VW_API vw_status vw_reader_spool(vw_reader *reader, vw_error *err);

/* Decodes the rest of a compressed file and compares its checksum, as reading the last voxel does.
 * Call it before trusting boxes that stop short of that. */
VW_API vw_status vw_reader_verify(vw_reader *reader, vw_error *err);

/* Gives the reader as the source of vw_plan_stream. Set `struct_size` first. */
VW_API void vw_reader_source(vw_reader *reader, vw_source *source);

/* Reads a whole file into a new image. Release it with vw_image_free. */
VW_API vw_status vw_read(const char *path, const vw_read_options *options, vw_image *image,
                         vw_error *err);

/* "DICOM" or "Zarr" for such a file or folder, or "TIFF" for one in a microscope's dialect or in
 * several files, which the library recognises but cannot decode. Else NULL. */
VW_API const char *vw_external_format(const char *path);

/* Whether the path is a URL. If so, writes it as snprintf would, without its user, password, query
 * and fragment. Errors name it so. vw_external_format takes an http, https or s3 URL for Zarr,
 * unless it ends as another format's files do. */
VW_API bool vw_url_without_secrets(const char *path, char *text, size_t size);

/* For a TIFF that the caller decodes: what its description (ImageJ's, OME's, tifffile's or "") says
 * of the geometry, the times and the channels. `pixel` is the width and height that its resolution
 * gives, in units of `unit_mm`, which is 0 for none. `info` comes with its sizes and frames, and
 * gets the rest. Release the metadata with vw_metadata_free. */
VW_API vw_status vw_tiff_describe(const char *description, const double pixel[2], double unit_mm,
                                  const vw_read_options *options, vw_image_info *info,
                                  vw_metadata **metadata, vw_error *err);

typedef struct vw_slice_counts {
    int64_t channels, slices, frames;
} vw_slice_counts;

/* For a folder of pictures that the caller decodes: sorts their paths by the numbers in the names,
 * so that channels change fastest, and frames slowest. Fails unless those give each picture a place
 * of its own, and leave no place empty. Warnings start with `folder`. */
VW_API vw_status vw_arrange_slices(const char *folder, char **paths, int64_t count,
                                   vw_warning_fn warn, void *warn_context, vw_slice_counts *counts,
                                   vw_error *err);

/* An image that the caller decodes. */
typedef struct vw_external_image {
    size_t struct_size;
    const char *format; /* for vw_reader_format. It must outlive the reader */
    vw_image_info info;
    bool is_color;                /* the components are RGB or RGBA */
    vw_box_fn read;               /* fills any part, whose strides are always set */
    void (*close)(void *context); /* optional. Called once, also if the reader cannot be made */
    void *context;
    int64_t chunk[3];     /* as in vw_source */
    vw_value_kind values; /* what its header states */
    vw_alpha alpha;
    /* Its header's keys and uneven axes, and what the members above leave unknown; or NULL. It is
     * read during the open. */
    const vw_metadata *metadata;
} vw_external_image;

/* Makes a reader of it, whose errors start with `name`. */
VW_API vw_status vw_reader_open_external(const char *name, const vw_external_image *image,
                                         vw_reader **reader, vw_error *err);

/* ---- Writing --------------------------------------------------------------------------------- */

/* What has been done to an image since it was read, which decides how much of its header still
 * holds. The writer sees for itself if the grid or the number of components differs. */
typedef enum vw_change {
    VW_CHANGE_NONE = 0,
    VW_CHANGE_VALUES, /* resampled, filtered or edited */
    VW_CHANGE_PLACE,  /* moved by a transform too */
    VW_CHANGE_MEANING /* made into another quantity, such as its gradient */
} vw_change;

typedef struct vw_write_options {
    size_t struct_size;
    bool compress;           /* in NRRD, MetaImage or TIFF; ".gz" asks for it in NIfTI */
    int threads;             /* for compression. Default: vw_get_num_threads */
    const char *layout;      /* the axes of an npy array. Default: "tzyxc", less those absent */
    const vw_metadata *like; /* of the file whose grid this image has. Read during the open */
    vw_warning_fn warn;
    void *warn_context;
    /* An extension, such as "nii.gz", to go by instead of the name's. Without either, a pipe or
     * /dev/stdout gets NRRD. */
    const char *format;
    /* Asked while voxels are written, while a pipe is waited for, and last of all just before the
     * commit replaces a file. It must stay valid until the writer is closed. */
    vw_progress_fn progress;
    void *progress_context;
    const vw_metadata *source; /* of the file whose values it has. Read during the open */
    vw_change change;
    int reserved; /* 0. A later member must not lie in what was padding */
    /* Passes on the DICOM tags among the source's keys and NIfTI extensions. They may identify a
     * patient, so by default they are left out, with a warning. */
    bool keep_dicom_tags;
    char reserved_bytes[7]; /* 0, for the same reason as `reserved` */
    /* These two default to what the source's header states. If that marks the values as labels,
     * another kind leaves the marks out. Four components that end in an alpha are a colour. */
    vw_value_kind values;
    vw_alpha alpha;
    /* The value that marks missing data, in place of the source's. It is left out if the type
     * cannot hold it, so NaN says of integers that there is none. */
    const double *nodata;
    /* Stores each component as a frame of its own, as FSL and MRtrix store tensors and vectors. */
    bool components_as_frames;
    char last_reserved_bytes[7]; /* 0, for the same reason as `reserved` */
} vw_write_options;

typedef struct vw_writer vw_writer;

/* Starts a file in the format that its extension names. Nothing appears under that name, and an
 * existing file stays as it is, until vw_writer_commit succeeds. A file that holds more than one
 * image is not replaced, and detached data never take the name of an unrelated file. Tensors that
 * the source's header states are stored in the format's own way, and a .bvec that lay beside the
 * source gets a twin beside this file. */
VW_API vw_status vw_writer_open(const char *path, const vw_image_info *info,
                                const vw_write_options *options, vw_writer **writer, vw_error *err);

/* Writes a box from host memory. A compressed file takes boxes in the order of a sequential
 * vw_sink. */
VW_API vw_status vw_writer_write(vw_writer *writer, const vw_part *part, vw_error *err);

/* Gives the writer as the sink of vw_plan_stream. Set `struct_size` first. */
VW_API void vw_writer_sink(vw_writer *writer, vw_sink *sink);

/* Puts the finished file in place, and flushes it to the disk first if it replaces another. Fails
 * unless every voxel has been written. */
VW_API vw_status vw_writer_commit(vw_writer *writer, vw_error *err);

/* Frees the writer, and discards the file unless it was committed. Accepts NULL. */
VW_API void vw_writer_close(vw_writer *writer);

/* Writes a whole image from host memory. */
VW_API vw_status vw_write(const char *path, const vw_image *image, const vw_write_options *options,
                          vw_error *err);

/* "Zarr" if the name, or else vw_write_options.format, asks for that, which the library cannot
 * encode. Else NULL. */
VW_API const char *vw_external_output_format(const char *path, const char *format);

/* The end of `path` that picks an output's format, such as ".nii.gz" or ".zarr", or NULL. */
VW_API const char *vw_output_extension(const char *path);

/* What an external encoder is told before the first voxel, and what it answers. */
typedef struct vw_external_start {
    size_t struct_size;
    vw_image_info info; /* checked, with at least one component and frame */
    bool is_color;      /* the components are RGB or RGBA */
    int64_t chunk[3];   /* its answer, as in vw_sink */
    /* The options' own, or else what still holds of the source's header. */
    vw_value_kind values;
    vw_alpha alpha;
    const vw_metadata *metadata; /* the same, with the keys that still hold; for this call only */
} vw_external_start;

/* An image that the caller encodes. All but `write` are optional. */
typedef struct vw_external_output {
    size_t struct_size;
    vw_status (*start)(void *context, vw_external_start *start, vw_error *err);
    vw_box_fn write;                                   /* takes any part, with its strides set */
    vw_status (*commit)(void *context, vw_error *err); /* judges whether the image is whole */
    void (*close)(void *context); /* called once, also if the writer cannot be made */
    void *context;
    bool keeps_keys;        /* it stores the keys that `start` is given */
    char reserved_bytes[7]; /* 0. A later member must not lie in what was padding */
} vw_external_output;

/* Makes a writer of it, whose errors start with `name`. Those of the input's header fields that
 * it does not keep draw a warning. */
VW_API vw_status vw_writer_open_external(const char *name, const vw_image_info *info,
                                         const vw_write_options *options,
                                         const vw_external_output *output, vw_writer **writer,
                                         vw_error *err);

/* ---- Transforms ------------------------------------------------------------------------------ */

/* Reads a transform, recognised by its content: ITK's text (.tfm, .txt), MATLAB 4 (.mat) or HDF5
 * (.h5), a displacement field in any image format, or another program's file that says what it is
 * and needs no image. A list of several that is no composite is refused. The options describe a
 * field's file; an npy array is "zyxc" or "yxc" by default. Release the result with
 * vw_transform_free. */
VW_API vw_status vw_transform_read(const char *path, const vw_read_options *options,
                                   vw_transform **transform, vw_error *err);

/* Writes a linear transform of 2 or 3 dimensions as ITK's AffineTransform, in the format that the
 * extension names: .mat, .tfm or .txt. After a failure an existing file is as it was. */
VW_API vw_status vw_transform_write(const char *path, const vw_transform *transform, vw_error *err);

/* Reads one linear transform for each frame, as vw_resample_options.frame_matrices takes them:
 * `count` times the `ndim` rows of [M | t]. The file is a list of ITK transforms, or an npy array
 * of n x 4 x 4 (in 2D, n x 3 x 3) that maps output points to input points in LPS. */
VW_API vw_status vw_frame_matrices_read(const char *path, int *ndim, int64_t *count, double **rows,
                                        vw_error *err);
VW_API void vw_frame_matrices_free(double *rows);

/* An image of which only the header counts: a file's, or else a grid. All NULL stands for none. */
typedef struct vw_image_header {
    const char *path;
    const vw_grid *grid;
    const vw_metadata *metadata; /* of the file that `grid` came from, or NULL */
} vw_image_header;

/* A transform file of any program, with what it does not say itself. docs/registrations.md has the
 * formats and their prefixes. */
typedef struct vw_transform_file {
    size_t struct_size;
    const char *path;
    const char *format;   /* a prefix, such as "fsl"; NULL if the file says what it is */
    const int64_t *frame; /* which matrix of a list, from 0; or NULL */
    /* The images that were registered, for a format that holds only for their grids. */
    vw_image_header moving, reference;
    /* The input, if the file is the last of its chain, and the image that gives the output's grid,
     * if it is the first. They stand in for `moving` and `reference`, or under `inverse` for
     * `reference` and `moving`. */
    vw_image_header input, output;
    bool inverse;
    char reserved_bytes[7]; /* 0. A later member must not lie in what was padding */
} vw_transform_file;

/* Parses [PREFIX:]PATH[,moving=PATH][,reference=PATH][,frame=N]. Text that names an existing file,
 * with or without the prefix, is that file's name. After a prefix or a key, ~/ is $HOME. Release
 * the result with vw_transform_file_free, which accepts NULL. */
VW_API vw_status vw_transform_file_parse(const char *text, vw_transform_file **file, vw_error *err);
VW_API void vw_transform_file_free(vw_transform_file *file);

/* As vw_transform_read. Unless they are NULL, `output_grid` and `input_grid` get the grids that the
 * file states or that were named with it, as elastix's files and LTAs do; else an `ndim` of 0. */
VW_API vw_status vw_transform_file_read(const vw_transform_file *file,
                                        const vw_read_options *options, vw_transform **transform,
                                        vw_grid *output_grid, vw_grid *input_grid, vw_error *err);

/* As vw_frame_matrices_read, without `frame` or `inverse`. If there is no `output`, `input` stands
 * in for both images, since a series is corrected for motion on its own grid. */
VW_API vw_status vw_transform_file_read_frames(const vw_transform_file *file,
                                               const vw_read_options *options, int *ndim,
                                               int64_t *count, double **rows, vw_error *err);

/* ---- Points ---------------------------------------------------------------------------------- */

/* The points of a file, with its header and its other columns. */
typedef struct vw_points vw_points;

/* Reads points of `ndim` coordinates from an npy array of n x ndim, from 3D Slicer's markups, or
 * from a table in text: the columns named x, y and z (or r, a, s; l, p, s; index_x and so on), or
 * without a header those that hold numbers. No option counts so far. Release the result with
 * vw_points_free. */
VW_API vw_status vw_points_read(const char *path, int ndim, const vw_read_options *options,
                                vw_points **points, vw_error *err);
VW_API void vw_points_free(vw_points *points);

/* Reads a list as transformix does: the word "point" or "index" (the default), the count, and the
 * coordinates, with any white space between them. */
VW_API vw_status vw_points_read_elastix(const char *path, int ndim, vw_points **points,
                                        vw_error *err);

/* What a file says that its coordinates are. */
typedef enum vw_point_space {
    VW_SPACE_UNSTATED = 0,
    VW_SPACE_LPS,
    VW_SPACE_RAS,
    VW_SPACE_INDEX
} vw_point_space;

VW_API vw_point_space vw_points_space(const vw_points *points);

/* Takes the points of a file that states no space as RAS. Fails if it states another. */
VW_API vw_status vw_points_assume_ras(vw_points *points, vw_error *err);

/* The unit that the header gives coordinate VW_X, VW_Y or VW_Z, as it spells it; else "". It need
 * not be a length. Valid until the points are freed. */
VW_API const char *vw_points_unit(const vw_points *points, int axis);

/* The points as vw_sample takes them, so those in RAS as LPS: a packed float64 image of one axis.
 * Its `unit_mm` is the length that the header names, as in "x (um)". Valid until the points are
 * freed. */
VW_API const vw_image *vw_points_coordinates(const vw_points *points);

/* Writes CSV: each point's columns, then the components of its voxel in `values`. If the points had
 * a header or state their space, there is a header that names that space, and `names` continues it
 * with one for each component. A NULL path stands for standard output. After a failure an existing
 * file is as it was. */
VW_API vw_status vw_points_write(const char *path, const vw_points *points, const vw_image *values,
                                 const char *const *names, vw_error *err);

/* Writes the points at new `places`, which are LPS world points laid out as vw_points_coordinates
 * has them. The name ends in .csv, .txt, .tsv, .npy, .fcsv or .json. Without an extension it gets
 * CSV, and NULL is CSV on standard output. A file of the points' own kind keeps their space and all
 * else, but for Slicer's orientations and measurements, which would be wrong. `warn` may be NULL.
 */
VW_API vw_status vw_points_write_moved(const char *path, const vw_points *points,
                                       const double *places, vw_warning_fn warn, void *warn_context,
                                       vw_error *err);

/* Reads the nodes of axis VW_X, VW_Y or VW_Z of a rectilinear grid, as a packed float64 image of
 * one axis. The file is an npy vector, or text: one row, one column, or a table with a column named
 * after the axis. Release the result with vw_image_free. */
VW_API vw_status vw_axis_read(const char *path, int axis, const vw_read_options *options,
                              vw_image *nodes, vw_error *err);

/* The same, in the unit of `points`. Fails if both name a unit, and those cannot be converted. */
VW_API vw_status vw_axis_read_for(const vw_points *points, const char *path, int axis,
                                  vw_image *nodes, vw_error *err);

#ifdef __cplusplus
}
#endif

#endif
