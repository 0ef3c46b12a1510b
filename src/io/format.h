/* What a format does: it turns a header into a description of the image and of how its values are
 * stored, and back. The reader and the writer do the rest, and put the file's name on errors. */
#ifndef VW_IO_FORMAT_H
#define VW_IO_FORMAT_H

#include "io/diffusion/tensors.h"
#include "io/metadata/metadata.h"
#include "io/storage.h"
#include "io/stream/deflate.h"
#include "io/stream/encoding.h"

#include <voxwarp/io.h>

typedef struct vw_listener {
    vw_warning_fn warn;
    void *context;
    const char *path;
} vw_listener;

void vw_warn(const vw_listener *listener, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void vw_prefix_error(const char *role, const char *path, vw_status status, vw_error *err);

/* If `status` is a failure, starts its message with a file's name, unless `path` is NULL. It is
 * inline so that analysers see that it returns `status`. */
static inline vw_status vw_name_file(const char *role, const char *path, vw_status status,
                                     vw_error *err)
{
    vw_prefix_error(role, path, status, err);
    return status;
}

/* Delivers the voxels of a format that does not store them as one run of bytes. */
typedef struct vw_decoder {
    vw_box_fn read;
    void (*close)(void *context); /* is called even after a failed open */
    void *context;
    int64_t chunk[3];    /* as in vw_source */
    bool goes_by_rows;   /* the image is one picture, decoded only down to the requested row */
    bool rereads_freely; /* decoding a chunk again costs no more than copying it */
} vw_decoder;

/* A file being opened for reading. */
typedef struct vw_reading {
    const char *path; /* the header's path */
    const vw_read_options *options;
    vw_listener listener;
    vw_stream *stream; /* at the header's first byte; the format leaves it at the first value */

    const char *format_name;
    vw_image_info info; /* a spacing may be negative */
    vw_storage storage;
    vw_decoder decoder; /* if `read` is set, it replaces `storage` and alone uses `stream` */
    vw_metadata metadata;
    char *data_path;    /* owned; NULL unless the data are detached */
    const char *unread; /* content beside the image, such as "several images", or NULL */
    bool has_trailer;   /* the format has read what follows the values */
    bool is_probe;      /* only the header is read, so data files may lie anywhere */
} vw_reading;

/* The bytes that the stored values take. Fails if the header describes no valid image. */
vw_status vw_reading_bytes(vw_reading *reading, int64_t *bytes, vw_error *err);

typedef struct vw_encoder vw_encoder;

/* A file being opened for writing. */
typedef struct vw_writing {
    const char *path;
    const struct vw_format *format;
    const char *suffix; /* the format's suffix that `path` has */
    const vw_write_options *options;
    vw_listener listener;
    vw_image_info info; /* with its grid completed, and at least one component and frame */
    vw_metadata like;   /* holds only the space codes and the meaning of the values */
    vw_header_fields header_fields;
    vw_tensor_conversion tensors;
    vw_bvec bvec_of_keys; /* the source's gradients, if the format has no place for their keys */
    bool components_as_frames;

    vw_storage storage;  /* packed, unless the format changes it */
    vw_encoder *encoder; /* owned; NULL unless a library makes the file's bytes */
    vw_text header;
    vw_text trailer; /* what follows the values, in the same stream */
    vw_compression compression;
    bool compress_header;
    size_t size_field; /* where the header has VW_SIZE_FIELD blanks for the compressed size, or 0 */
    /* A format sets these to split the output into a header and a data file. If `data_field` is set
     * too, the writer ends the header with that text and the data file's name. */
    const char *header_suffix, *data_suffix, *data_field;

    /* The writer sets the rest, and only for such a pair of files. */
    char *header_path, *data_path; /* owned */
    bool path_is_data;             /* the user has named the data file, and not the header */
    vw_file_stamp partner_stamp;   /* the stamp of the file that the user has not named */
    char *old_data_path; /* owned; the data file of the header that is replaced, or NULL */
} vw_writing;

enum { VW_SIZE_FIELD = 19 };

/* For a format with geometry: refuses lengths and times that would not survive a change of unit or
 * a reader's floats. */
vw_status vw_writing_check_range(const vw_writing *writing, vw_error *err);

/* Describes each component to the format as a frame of its own. */
void vw_writing_ungroup_frames(vw_writing *writing);

/* For a format without float16: stores it as float32, and warns. */
void vw_writing_widen_halves(vw_writing *writing, const char *format_name);

/* For a format without geometry: warns if the image has some. */
void vw_writing_drop_geometry(const vw_writing *writing, const char *format_name);

enum { VW_MOST_SUFFIXES = 3 };

typedef struct vw_format {
    const char *name; /* for messages */
    /* Lower-case suffixes that select the format for writing. Messages list only the first kind. */
    const char *suffixes[VW_MOST_SUFFIXES], *other_suffixes[VW_MOST_SUFFIXES];
    bool is_text; /* the header is text, which the format gets as UTF-8 */
    vw_tensor_storage tensors;
    /* Tells from a file's first bytes whether it has this format. NULL for a headerless one. */
    bool (*recognises)(const char *head, int64_t count);
    vw_status (*read_header)(vw_reading *reading, vw_error *err);
    vw_status (*make_header)(vw_writing *writing, vw_error *err);
    /* Optional: the format's own name for a header field that voxwarp renames, or NULL. */
    const char *(*native_field_name)(const char *name);
} vw_format;

/* The longest of the format's suffixes that the path has, or NULL. */
const char *vw_format_suffix(const vw_format *format, const char *path);
/* Fails with "this is `what`, which only voxwarp's Python package `verb`", and what to install. */
vw_status vw_ask_for_package(const char *what, const char *verb, const char *extra, vw_error *err);

#endif
