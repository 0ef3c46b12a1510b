/* A copy of a host image on a GPU, as a caller would hand one over. */
#ifndef VW_CHECK_MIRROR_H
#define VW_CHECK_MIRROR_H

#include "check/layout.h"
#include "gpu/drivers/registry.h"

typedef struct vw_mirror {
    vw_gpu *gpu; /* NULL: the image stays on the host */
    const vw_guarded *image;
    void *memory, *queue;
} vw_mirror;

/* The upload is only queued, so a run that ignores the buffer's queue goes wrong. */
vw_status vw_mirror_upload(vw_mirror *mirror, vw_error *err);
vw_status vw_mirror_download(const vw_mirror *mirror, vw_error *err);
void vw_mirror_release(const vw_mirror *mirror);

/* The buffer for a view of the host image. */
vw_buffer vw_mirror_buffer(const vw_mirror *mirror, const vw_view *view);

#endif
