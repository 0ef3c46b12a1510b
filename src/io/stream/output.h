/* Bytes to write: one file, made of a header and a body, plain or compressed. */
#ifndef VW_IO_STREAM_OUTPUT_H
#define VW_IO_STREAM_OUTPUT_H

#include "io/stream/deflate.h"

typedef struct vw_output_plan {
    const char *path;
    const char *access_of; /* see vw_staged_open_watched */
    const vw_text *header; /* or NULL */
    int64_t body_bytes;
    vw_compression compression;
    bool compress_header; /* as part of the body's stream */
    bool precompressed;   /* the body arrives compressed, from `body_bytes` */
    bool scattered;       /* the body comes out of order, even if the file cannot seek */
    bool revised;         /* `file` must be able to seek, for what is known only at the end */
    int threads;
    vw_watch watch;
} vw_output_plan;

/* Starts zeroed. Close it even if opening it failed. */
typedef struct vw_output {
    vw_staged_file *file;
    vw_staged_file *spool;  /* collects a scattered body for a file that cannot seek */
    vw_staged_file *outlet; /* where `file` goes in the end, if that only stands in for it */
    vw_deflater *deflater;
    vw_watch watch;
    int64_t body_start, body_bytes;
    double share_per_byte; /* of the work, for each byte that is moved */
    int64_t stored_bytes;  /* what the body takes in the file, once it is finished */
} vw_output;

/* Writes the header. Fails if the disk has no room for the body. */
vw_status vw_output_open(vw_output *output, const vw_output_plan *plan, vw_error *err);

/* If not, each write must continue the last. */
bool vw_output_can_seek(const vw_output *output);

/* `offset` counts from the start of the body. */
vw_status vw_output_write(vw_output *output, int64_t offset, const char *bytes, int64_t count,
                          vw_error *err);

/* Leaves `file` ready to publish. */
vw_status vw_output_finish(vw_output *output, vw_error *err);

/* Puts a finished output in place, with its detached header if that was opened. */
vw_status vw_output_publish(vw_output *data, vw_output *header, const vw_pair_check *check,
                            vw_error *err);
void vw_output_close(vw_output *output);

#endif
