/* Copies between the caller's memory and a GPU, through a small ring of pinned slots. While the
 * threads fill or empty one slot, the others are on the bus, in either direction. */
#ifndef VW_GPU_MEMORY_TRANSFER_H
#define VW_GPU_MEMORY_TRANSFER_H

#include "gpu/memory/workspace.h"

enum { VW_RING_SLOTS = 4 };

typedef struct vw_ring {
    vw_workspace *workspace; /* whose pinned memory holds the slots */
    int64_t slot_bytes;
    int threads;
    int next;
    struct vw_slot {
        void *event;     /* of the copy in flight, or NULL */
        vw_view arrives; /* where a download goes from here; no base for an upload */
        vw_view held;
    } slot[VW_RING_SLOTS];
} vw_ring;

/* These take a packed view of the device's memory that fits a slot. An upload begins by giving the
 * pinned view that the caller must fill before it ends. */
vw_status vw_ring_begin_upload(vw_ring *ring, const vw_view *to, vw_view *pinned, vw_error *err);
vw_status vw_ring_end_upload(vw_ring *ring, const vw_view *to, vw_error *err);
vw_status vw_ring_download(vw_ring *ring, const vw_view *to, const vw_view *from, vw_error *err);

/* Completes every copy. Call it after a failure too, since copies in flight use the slots. */
vw_status vw_ring_synchronize(vw_ring *ring, vw_error *err);

#endif
