/* Several files that each hold an equal share of an image's values, read as one stream. */
#ifndef VW_IO_STREAM_FILE_SERIES_H
#define VW_IO_STREAM_FILE_SERIES_H

#include "io/stream/encoding.h"

/* Starts a series of `count` files, of `bytes` each. It has one file open at a time. */
vw_status vw_series_start(const vw_data_layout *form, int64_t count, int64_t bytes,
                          vw_stream **series, vw_error *err);

/* Checks the next file, and takes over its path. */
vw_status vw_series_add(vw_stream *series, char *path, vw_error *err);

#endif
