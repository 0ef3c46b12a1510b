/* Decoding a compressed file takes one thread. This gives it its own, so that the others can work
 * on the planes that have come. */
#ifndef CLI_READ_AHEAD_H
#define CLI_READ_AHEAD_H

#include <voxwarp/io.h>

typedef struct read_ahead read_ahead;

/* Has `source`, which is that of an unread `reader`, go through a thread. Returns NULL, and leaves
 * it as it is, where that would not pay or cannot be done. */
read_ahead *read_ahead_start(vw_reader *reader, vw_source *source);

/* Gives the reader back. Accepts NULL. */
void read_ahead_end(read_ahead *self);

#endif
