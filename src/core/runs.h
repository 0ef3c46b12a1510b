/* Moving a box between memory and a file, one unbroken run of bytes at a time. */
#ifndef VW_CORE_RUNS_H
#define VW_CORE_RUNS_H

#include "core/view.h"

/* Moves bytes from or to `offset`. */
typedef vw_status (*vw_bytes_fn)(void *context, int64_t offset, char *bytes, int64_t count,
                                 vw_error *err);

typedef struct vw_mover {
    vw_bytes_fn move;
    void *context;
    int threads; /* that may call it at once. With one or none, offsets rise within a box */
} vw_mover;

/* `file` has the offset and strides of the box in the file, whose axes `order` lists from the
 * fastest. In `bytes` the values lie in the same order, without gaps. */
vw_status vw_move_runs(const vw_mover *mover, const vw_view *file, const int order[VW_VIEW_AXES],
                       char *bytes, vw_error *err);

#endif
