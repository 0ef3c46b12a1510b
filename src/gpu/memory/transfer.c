#include "gpu/memory/transfer.h"

#include "core/error.h"

static vw_status complete(const vw_ring *ring, struct vw_slot *slot, vw_error *err)
{
    const vw_driver *driver = ring->workspace->gpu->driver;
    if (!slot->event)
        return VW_OK;
    const vw_status status = driver->synchronize_event(slot->event, err);
    driver->release_event(slot->event);
    slot->event = NULL;
    if (status == VW_OK && slot->arrives.base)
        vw_view_copy(&slot->arrives, &slot->held, ring->threads);
    return status;
}

/* Takes the oldest slot, and lays it out like `on_device`. */
static vw_status take_slot(vw_ring *ring, const vw_view *on_device, struct vw_slot **taken,
                           vw_error *err)
{
    *taken = &ring->slot[ring->next];
    VW_TRY(complete(ring, *taken, err));
    **taken = (struct vw_slot){.held = *on_device};
    (*taken)->held.base = ring->workspace->pinned.data;
    (*taken)->held.offset = ring->next * ring->slot_bytes;
    ring->next = (ring->next + 1) % VW_RING_SLOTS;
    return VW_OK;
}

vw_status vw_ring_begin_upload(vw_ring *ring, const vw_view *to, vw_view *pinned, vw_error *err)
{
    struct vw_slot *slot;
    VW_TRY(take_slot(ring, to, &slot, err));
    *pinned = slot->held;
    return VW_OK;
}

vw_status vw_ring_end_upload(vw_ring *ring, const vw_view *to, vw_error *err)
{
    const vw_driver *driver = ring->workspace->gpu->driver;
    void *queue = ring->workspace->upload_queue;
    struct vw_slot *slot = &ring->slot[(ring->next + VW_RING_SLOTS - 1) % VW_RING_SLOTS];
    VW_TRY(driver->upload(queue, to->base, to->offset, vw_view_data(&slot->held), vw_view_bytes(to),
                          err));
    return driver->record_event(queue, &slot->event, err);
}

vw_status vw_ring_download(vw_ring *ring, const vw_view *to, const vw_view *from, vw_error *err)
{
    const vw_driver *driver = ring->workspace->gpu->driver;
    void *queue = ring->workspace->download_queue;
    struct vw_slot *slot;
    VW_TRY(take_slot(ring, from, &slot, err));
    slot->arrives = *to;
    VW_TRY(driver->download(queue, vw_view_data(&slot->held), from->base, from->offset,
                            vw_view_bytes(from), err));
    return driver->record_event(queue, &slot->event, err);
}

vw_status vw_ring_synchronize(vw_ring *ring, vw_error *err)
{
    vw_status first_failure = VW_OK;
    for (int i = 0; i < VW_RING_SLOTS; i++) {
        struct vw_slot *slot = &ring->slot[(ring->next + i) % VW_RING_SLOTS];
        const vw_status status = complete(ring, slot, first_failure ? NULL : err);
        first_failure = first_failure ? first_failure : status;
    }
    return first_failure;
}
