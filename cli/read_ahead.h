/* A compressed file is decoded serially. This does so on a thread of its own, so that the other
 * threads can meanwhile work on the planes that have arrived. */
#ifndef CLI_READ_AHEAD_H
#define CLI_READ_AHEAD_H

#include <voxwarp/io.h>

typedef struct read_ahead read_ahead;

/* Has `source`, which is that of an unread `reader`, go through a thread. Returns NULL, and leaves
 * it as it is, where that would not pay or cannot be done. */
read_ahead *read_ahead_start(vw_reader *reader, vw_source *source);

/* Stops the thread, after which the reader may be used directly again. Accepts NULL. */
void read_ahead_end(read_ahead *self);

#endif
