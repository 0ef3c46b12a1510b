/* Standard input and output in the place of files, where an operand is "-". */
#ifndef CLI_STANDARD_STREAMS_H
#define CLI_STANDARD_STREAMS_H

#include "arguments.h"

bool is_standard_stream(const char *path);

/* Whether OUT is "-", and no --format asks for a header. */
bool writes_raw_frames(const arguments *args);

/* Whether both operands are "-", without --format. Never so for `sample` or `ants`. */
bool is_video_job(const arguments *args);

/* A pipe, a device or a link without an extension, such as /dev/stdout. */
bool is_nameless_stream(const char *path);

/* The path by which the library can open a file, or standard input. */
const char *readable_path(const char *path);

/* Binary data neither come from a terminal nor go to one. These also widen a pipe. */
vw_status prepare_standard_input(vw_error *err);
vw_status prepare_standard_output(vw_error *err);

/* The bytes left in standard input, or -1 if it is no regular file. */
int64_t standard_input_bytes(void);

/* Reads standard input to its end, and puts a scratch file with those bytes in its place. */
vw_status spool_standard_input(vw_error *err);

/* Fails for an input that ends within a frame. */
vw_status check_whole_frames(int64_t bytes, int64_t frame_bytes, vw_error *err);

/* Reads until `count` bytes have come, the input ends, or the descriptor `stop` (-1 for none) is
 * readable. */
vw_status read_standard_input(char *bytes, int64_t count, int stop, int64_t *done, vw_error *err);

/* If the reader has gone, the process dies by SIGPIPE, quietly, as shells expect. */
vw_status write_standard_output(const char *bytes, int64_t count, vw_error *err);

/* Sends an image to standard output as raw frames. `info` must outlive the sink. */
vw_sink standard_output_sink(const vw_image_info *info);

#endif
