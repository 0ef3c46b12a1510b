/* What a format does: it turns a header into a description of the image and of how its values are
 * stored, and back. The reader and the writer do the rest, and put the file's name on errors. */
#ifndef VW_IO_FORMAT_H
#define VW_IO_FORMAT_H

#include "io/metadata/header_fields.h"
#include "io/storage.h"
#include "io/stream/deflate.h"
#include "io/stream/stream.h"

#include <voxwarp/io.h>

typedef struct vw_listener {
    vw_warning_fn warn;
    void *context;
    const char *path;
} vw_listener;

void vw_warn(const vw_listener *listener, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void vw_name_in_error(const char *role, const char *path, vw_status status, vw_error *err);

/* If `status` is a failure, starts its message with a file's name. Inline, so that analysers see
 * that it returns `status`. */
static inline vw_status vw_blame(const char *role, const char *path, vw_status status,
                                 vw_error *err)
{
    vw_name_in_error(role, path, status, err);
    return status;
}

/* Delivers voxels that are no run of bytes in a stream. */
typedef struct vw_decoder {
    vw_box_fn read;
    void (*close)(void *context); /* called with the reader's, also after a failed open */
    void *context;
    int64_t chunk[3];  /* as in vw_source */
    bool goes_by_rows; /* its image is one picture, which it decodes only as far down as is asked */
    bool rereads_freely; /* a chunk that is asked for again costs no more than a copy of it would */
} vw_decoder;

/* A file being opened for reading. */
typedef struct vw_reading {
    const char *path; /* of the header */
    const vw_read_options *options;
    vw_listener listener;
    vw_stream *stream; /* at the header's first byte; the format leaves it at the first value */

    const char *format_name;
    vw_image_info info; /* a spacing may be negative */
    vw_storage storage;
    vw_decoder decoder; /* if it has `read`, `storage` is unused and `stream` is its own affair */
    vw_metadata metadata;
    char *data_path; /* owned; NULL unless the data are detached */
    const char
        *unread;    /* what the file holds beside the image, such as "several images"; or NULL */
    bool is_survey; /* no voxel will be read, so data files may lie anywhere */
} vw_reading;

/* What the header of a file tells to someone who is about to replace it. */
typedef struct vw_survey {
    char *data_path;    /* owned; NULL unless it names one detached file */
    const char *unread; /* as in vw_reading */
} vw_survey;

/* Fails only without memory. A file that is absent or damaged tells what it can. */
vw_status vw_survey_file(const char *path, vw_survey *survey, vw_error *err);

/* The bytes that the stored values take. Fails if the header describes no valid image. */
vw_status vw_reading_bytes(vw_reading *reading, int64_t *bytes, vw_error *err);

typedef struct vw_encoder vw_encoder;

/* A file being opened for writing. */
typedef struct vw_writing {
    const char *path;
    const struct vw_format *format;
    const char *ending; /* the one of the format's that `path` has */
    const vw_write_options *options;
    vw_listener listener;
    vw_image_info info; /* with its grid completed, and at least one component and frame */
    vw_metadata like;   /* only its codes, and what it states of the values */
    vw_notes notes;

    vw_storage storage;  /* packed, unless the format changes it */
    vw_encoder *encoder; /* owned; NULL unless a library makes the file's bytes */
    vw_text header;
    vw_compression compression;
    bool compress_header;
    char *header_path, *data_path; /* owned; NULL unless the data are detached */
    bool path_is_data;             /* the user has named the data file, and not the header */
    vw_file_stamp partner_stamp;   /* of the other of the two, when it was found replaceable */
    char *old_data_path;           /* owned; what the header that is replaced names, or NULL */
    size_t size_field; /* where the header has VW_SIZE_FIELD blanks for the compressed size, or 0 */
} vw_writing;

enum { VW_SIZE_FIELD = 19 };

/* Splits the output into two files, named as `path` is but for their endings. If that would replace
 * an unrelated file, the data get another name, provided that the header can state it. */
vw_status vw_writing_detach(vw_writing *writing, const char *header_ending, const char *data_ending,
                            bool header_names_data, vw_error *err);

/* Appends the line of a text header that names the detached data. */
vw_status vw_writing_name_data(vw_writing *writing, const char *field, vw_error *err);

/* For a format with geometry: refuses lengths and times that would not survive a change of unit or
 * a reader's floats. */
vw_status vw_writing_check_range(const vw_writing *writing, vw_error *err);

/* For a format without float16: stores it as float32, and warns. */
void vw_writing_widen_halves(vw_writing *writing, const char *format_name);

/* For a format without geometry: warns if the image has some. */
void vw_writing_drop_geometry(const vw_writing *writing, const char *format_name);

typedef struct vw_format {
    /* Given the file's first bytes. NULL for a format that nothing gives away. */
    bool (*recognises)(const char *head, int64_t count);
    vw_status (*read_header)(vw_reading *reading, vw_error *err);
    vw_status (*make_header)(vw_writing *writing, vw_error *err);
    const char *const *endings; /* of the names that it is written under; the last is NULL */
    /* What its headers call a note that it keeps under another name, or NULL. Optional. */
    const char *(*field_of_note)(const char *note);
} vw_format;

extern const vw_format vw_format_metaimage, vw_format_nifti, vw_format_npy, vw_format_nrrd,
    vw_format_raw;
extern const vw_format vw_format_png, vw_format_tiff, vw_format_folder;

/* The format of a file that starts so, or NULL. */
const vw_format *vw_format_of_content(const char *head, int64_t count);

/* The format that an output's name asks for. */
vw_status vw_format_of_name(const char *path, const vw_format **format, const char **ending,
                            vw_error *err);

/* The name that a note has in the header of the format that made it. */
const char *vw_field_of_note(const char *note);

/* vw_stream_open and vw_stream_unwrap. Close the stream even after a failure. */
vw_status vw_open_head(const char *path, vw_stream **stream, const char **head, int64_t *count,
                       vw_error *err);

/* Fails, saying what a file of no known format seems to be. */
vw_status vw_refuse_foreign(const char *head, int64_t count, vw_error *err);

bool vw_is_dicom(const char *head, int64_t count);

/* Whether DICOM's prefix and first element follow the preamble, which may then hold anything. */
bool vw_has_dicom_prefix(const char *head, int64_t count);

/* Fails with "this is `what`, which only voxwarp's Python package `verb`", and what to install. */
vw_status vw_ask_for_package(const char *what, const char *verb, const char *extra, vw_error *err);

/* Fails, saying what to install, if vw_external_format knows the file or folder. */
vw_status vw_refuse_external(const char *path, vw_error *err);

/* The same for vw_external_output_format. */
vw_status vw_refuse_external_output(const char *path, const char *format, vw_error *err);

/* Gives the header that belongs to a NIfTI .img file, to release with free, or else NULL. */
vw_status vw_nifti_header_of_data(const char *path, char **header_path, vw_error *err);

#endif
