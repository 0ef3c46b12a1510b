/* Bytes that are kept to be read again: in memory while they are few, and the rest in a scratch
 * file. */
#ifndef VW_IO_STREAM_SPILL_BUFFER_H
#define VW_IO_STREAM_SPILL_BUFFER_H

#include "io/text/text.h"

/* Starts zeroed. */
typedef struct vw_spill_buffer {
    int64_t length;
    vw_text first; /* the first bytes, which stay in memory */
    bool has_file;
    int descriptor;
} vw_spill_buffer;

/* A failure leaves the buffer as it was. */
vw_status vw_spill_append(vw_spill_buffer *buffer, const char *bytes, int64_t count, vw_error *err);

/* The range must lie within the buffer's length. */
vw_status vw_spill_read(vw_spill_buffer *buffer, int64_t offset, char *bytes, int64_t count,
                        vw_error *err);

/* Leaves the buffer empty. */
void vw_spill_release(vw_spill_buffer *buffer);

#endif
