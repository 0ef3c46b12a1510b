/* Bytes to write: one file, made of a header and a body, plain or compressed. */
#ifndef VW_IO_STREAM_OUTPUT_H
#define VW_IO_STREAM_OUTPUT_H

#include "io/stream/deflate.h"

typedef struct vw_output_plan {
    const char *path;
    const char *access_of; /* see vw_atomic_open_cancellable */
    const vw_text *header; /* or NULL */
    int64_t body_bytes;
    vw_compression compression;
    bool compress_header; /* the header is part of the body's compressed stream */
    bool precompressed;   /* an encoder compresses the body, so it is under `body_bytes` */
    bool scattered;       /* the body comes out of order, even if the file cannot seek */
    bool revised;         /* the file is changed after it was written, so it must be able to seek */
    int threads;
    vw_progress_monitor monitor;
} vw_output_plan;

/* Starts zeroed. Close it even if opening it failed. */
typedef struct vw_output {
    vw_atomic_file *file;
    vw_atomic_file *spool;         /* collects a scattered body for a file that cannot seek */
    vw_atomic_file *direct_output; /* the final target, if `file` is a scratch file */
    vw_deflater *deflater;
    vw_progress_monitor monitor;
    int64_t body_start, body_bytes;
    double share_per_byte; /* the progress that each moved byte makes */
    int64_t stored_bytes;  /* what the body takes in the file, once it is finished */
} vw_output;

/* Writes the header. Fails if the disk has no room for the body. */
vw_status vw_output_open(vw_output *output, const vw_output_plan *plan, vw_error *err);

/* If the output cannot seek, each write must continue the last. */
bool vw_output_can_seek(const vw_output *output);

/* `offset` counts from the start of the body. */
vw_status vw_output_write(vw_output *output, int64_t offset, const char *bytes, int64_t count,
                          vw_error *err);

/* Writes what is spooled or buffered, and leaves `file` ready to commit. */
vw_status vw_output_finish(vw_output *output, vw_error *err);

/* Puts a finished output in place, with its detached header if that was opened. */
vw_status vw_output_commit(vw_output *data, vw_output *header, const vw_pair_check *check,
                           vw_error *err);
void vw_output_close(vw_output *output);

#endif
