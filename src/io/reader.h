/* An open image, for the files that make up the reader. */
#ifndef VW_IO_READER_H
#define VW_IO_READER_H

#include "io/chunk_cache.h"
#include "io/metadata/palette.h"

struct vw_reader {
    char *path;
    vw_reading file;
    vw_image_info info; /* the image as delivered: the file's, unless a palette is applied */
    vw_palette applied; /* the palette that is applied to the values, if it has entries */
    int64_t data_start, data_bytes; /* where the voxels are in the stream */
    int threads;
    bool has_read, is_verified;
    bool is_classifying; /* what is read now will be read again by the job */
    vw_chunk_cache decoded;
};

/* vw_reader_open for options that are complete. Without a `format`, the file's content tells it. */
vw_status vw_reader_open_as(const char *path, const vw_format *format,
                            const vw_read_options *options, vw_reader **reader, vw_error *err);

/* For a file that has neither a decoder nor a palette, and has not been read from. */
void vw_reader_swap_frames_and_components(vw_reader *reader);

/* What the writer must know of a file before it replaces it. */
typedef struct vw_file_probe {
    char *data_path;    /* owned; NULL unless it names one detached file */
    const char *unread; /* as in vw_reading */
} vw_file_probe;

/* Fails only without memory. An absent or damaged file gives what could be read of it. */
vw_status vw_probe_file(const char *path, vw_file_probe *probe, vw_error *err);

#endif
