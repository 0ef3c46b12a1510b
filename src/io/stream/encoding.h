/* How the values lie in a file that holds them: what precedes them, and how they are encoded. */
#ifndef VW_IO_STREAM_ENCODING_H
#define VW_IO_STREAM_ENCODING_H

#include "io/stream/stream.h"

typedef enum vw_encoding {
    VW_ENCODING_RAW,
    VW_ENCODING_DEFLATE, /* gzip or zlib */
    VW_ENCODING_BZIP2,
    VW_ENCODING_ZERO_RUNS,
    VW_ENCODING_HEX,
    VW_ENCODING_NUMBERS
} vw_encoding;

typedef struct vw_data_layout {
    vw_encoding encoding;
    vw_type type;
    int64_t line_skip;
    int64_t byte_skip;  /* bytes to skip after the lines; with -1, the values end the file */
    bool skips_decoded; /* `byte_skip` counts decoded bytes */
} vw_data_layout;

/* Moves a stream to its first value, and checks that it can hold `bytes` of values. */
vw_status vw_stream_to_values(vw_stream **stream, const vw_data_layout *form, int64_t bytes,
                              vw_error *err);

/* Does the same for a data file, which may have been gzipped since its header was written. Close
 * the stream even after a failure. */
vw_status vw_open_values(const char *path, const vw_data_layout *form, int64_t bytes,
                         vw_stream **stream, vw_error *err);

/* These three leave the stream at its content, and show the first bytes of that: VW_HEAD_BYTES or
 * more, if it has them. Close the stream even after a failure. */

/* Looks through gzip or bzip2 around a whole file. */
vw_status vw_stream_unpack(vw_stream **stream, const char **head, int64_t *count, vw_error *err);
vw_status vw_stream_open_unpacked(const char *path, vw_stream **stream, const char **head,
                                  int64_t *count, vw_error *err);
/* Gives a text reader its text: UTF-8 without a byte-order mark, also if the file is UTF-16. */
vw_status vw_stream_to_text(vw_stream **stream, const char **head, int64_t *count, vw_error *err);

#endif
