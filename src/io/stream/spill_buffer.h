/* Bytes that are kept to be read again: in memory while they are few, and the rest in a scratch
 * file. */
#ifndef VW_IO_STREAM_SPILL_BUFFER_H
#define VW_IO_STREAM_SPILL_BUFFER_H

#include "io/text/text.h"

/* Starts zeroed. */
typedef struct vw_backlog {
    int64_t length;
    vw_text first; /* the bytes before those in the file */
    bool has_file;
    int descriptor;
} vw_backlog;

/* After a failure it holds what it did before. */
vw_status vw_backlog_append(vw_backlog *backlog, const char *bytes, int64_t count, vw_error *err);

/* The range must lie within its length. */
vw_status vw_backlog_read(vw_backlog *backlog, int64_t offset, char *bytes, int64_t count,
                          vw_error *err);

/* Leaves it empty. */
void vw_backlog_release(vw_backlog *backlog);

#endif
