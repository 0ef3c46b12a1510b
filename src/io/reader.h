/* An open image, for the files that make up the reader. */
#ifndef VW_IO_READER_H
#define VW_IO_READER_H

#include "io/chunk_cache.h"
#include "io/metadata/palette.h"

struct vw_reader {
    char *path;
    vw_reading file;
    vw_image_info info; /* as it is delivered: the file's, unless a palette is applied */
    vw_palette applied; /* to the file's values, if it has entries */
    int64_t data_start, data_bytes; /* in the stream */
    int threads;
    bool has_read, is_verified;
    bool is_looking; /* at the values, so what is read now will be wanted again */
    vw_chunk_cache decoded;
};

/* vw_reader_open for options that are complete. Without a `format`, the file's content tells it. */
vw_status vw_reader_open_as(const char *path, const vw_format *format,
                            const vw_read_options *options, vw_reader **reader, vw_error *err);

/* What the header of a file tells to someone who is about to replace it. */
typedef struct vw_survey {
    char *data_path;    /* owned; NULL unless it names one detached file */
    const char *unread; /* as in vw_reading */
} vw_survey;

/* Fails only without memory. A file that is absent or damaged tells what it can. */
vw_status vw_survey_file(const char *path, vw_survey *survey, vw_error *err);

#endif
