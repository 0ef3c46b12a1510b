/* Compression on many threads into one gzip or zlib stream, the same for any number of them. */
#ifndef VW_IO_STREAM_DEFLATE_H
#define VW_IO_STREAM_DEFLATE_H

#include "io/fs/atomic_file.h"

typedef enum vw_compression { VW_UNCOMPRESSED = 0, VW_GZIP, VW_ZLIB } vw_compression;

/* Free a deflater even if starting it failed. */
typedef struct vw_deflater vw_deflater;

/* Starts a stream at `offset` of a file, for about `expected_bytes` of input. */
vw_status vw_deflater_start(vw_atomic_file *file, int64_t offset, vw_compression compression,
                            int64_t expected_bytes, int threads, vw_deflater **deflater,
                            vw_error *err);
vw_status vw_deflater_write(vw_deflater *deflater, const char *bytes, int64_t count, vw_error *err);

/* Ends the stream, and gives the offset after it. */
vw_status vw_deflater_finish(vw_deflater *deflater, int64_t *end, vw_error *err);
void vw_deflater_free(vw_deflater *deflater);

#endif
