/* Keeping the command under --max-memory. That flag caps all that the process has resident, or only
 * a run's own buffers if $VOXWARP_CAP is "buffers". */
#ifndef CLI_MEMORY_BUDGET_H
#define CLI_MEMORY_BUDGET_H

#include "arguments.h"

#include <voxwarp/io.h>

/* The device, the threads and the memory caps. */
vw_run_options run_options_from_flags(const arguments *args);

/* Under a cap, makes the allocator return freed blocks to the system. */
void keep_heap_lean(const arguments *args);

/* Under a cap, makes a new image resident, so that a run counts it. */
void count_against_cap(const arguments *args, const vw_image *image);

/* The most that a mask, a field or a sampled image may take if it is to be read whole. */
int64_t most_bytes_to_hold(const arguments *args);

/* --threads, or else the library's default. 0 if that is invalid, which the library then reports.
 */
int thread_count(const arguments *args);

/* The threads that may compress, each with its own buffers. */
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
