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

/* vw_blame, with the names of the reader's files. */
vw_status vw_reader_blame(const vw_reader *reader, vw_status status, vw_error *err);

#endif
