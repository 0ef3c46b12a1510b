/* Keeping the command under --max-memory. */
#ifndef CLI_CAP_H
#define CLI_CAP_H

#include "arguments.h"

#include <voxwarp/io.h>

/* Has a run count all that is resident, and not just its own buffers.
 * Like the next two, it does nothing without the flag, or if $VOXWARP_CAP is "buffers". */
void count_all_memory(const arguments *args, vw_run_options *run);

/* Has the allocator give large blocks back as they are freed. */
void keep_heap_lean(const arguments *args);

/* Makes a new image resident, so that a run leaves room for it. */
void count_against_cap(const arguments *args, const vw_image *image);

/* The most that a mask, a field or a sampled image may take if it is to be read whole. */
int64_t most_bytes_to_hold(const arguments *args);

/* The threads that may compress, each with its own buffers. 0 stands for all cores. */
int compressing_threads(const arguments *args);

/* An image in memory or, if it is too large, in its file. It starts zeroed, and must not move. */
typedef struct held_image {
    vw_image image;
    vw_reader *reader;
    vw_source source;
} held_image;

/* Reads the image of `reader`, or readies it to be read in parts. */
vw_status hold_image(const arguments *args, held_image *held, vw_error *err);

/* Closes the reader too. */
void held_image_release(held_image *held);

#endif
