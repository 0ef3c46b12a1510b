#include "check/mirror.h"

#include "core/error.h"
#include "gpu/memory/workspace.h"

static vw_status upload(vw_mirror *mirror, vw_error *err)
{
    const vw_gpu *gpu = mirror->gpu;
    const vw_guarded *image = mirror->image;
    VW_TRY(gpu->driver->new_queue(&gpu->context, &mirror->queue, err));
    VW_TRY(gpu->driver->alloc(&gpu->context, image->bytes, &mirror->memory, err));
    return gpu->driver->upload(mirror->queue, mirror->memory, 0, image->view.base, image->bytes,
                               err);
}

vw_status vw_mirror_upload(vw_mirror *mirror, vw_error *err)
{
    const vw_gpu *gpu = mirror->gpu;
    if (!gpu)
        return VW_OK;
    VW_TRY(gpu->driver->enter(&gpu->context, err));
    const vw_status status = upload(mirror, err);
    gpu->driver->leave();
    return status;
}

vw_status vw_mirror_download(const vw_mirror *mirror, vw_error *err)
{
    const vw_gpu *gpu = mirror->gpu;
    if (!gpu)
        return VW_OK;
    VW_TRY(gpu->driver->enter(&gpu->context, err));
    vw_status status = gpu->driver->download(mirror->queue, mirror->image->view.base,
                                             mirror->memory, 0, mirror->image->bytes, err);
    if (status == VW_OK)
        status = gpu->driver->synchronize(mirror->queue, err);
    gpu->driver->leave();
    return status;
}

void vw_mirror_release(const vw_mirror *mirror)
{
    const vw_gpu *gpu = mirror->gpu;
    if (!mirror->queue || gpu->driver->enter(&gpu->context, NULL) != VW_OK)
        return;
    gpu->driver->synchronize(mirror->queue, NULL);
    if (mirror->memory)
        gpu->driver->release(mirror->memory);
    gpu->driver->release_queue(mirror->queue);
    gpu->driver->leave();
}

vw_buffer vw_mirror_buffer(const vw_mirror *mirror, const vw_view *view)
{
    vw_buffer buffer = vw_buffer_of_view(view);
    if (mirror->gpu) {
        buffer.memory = mirror->gpu->driver->memory;
        buffer.data = mirror->memory;
        buffer.queue = mirror->queue;
    }
    return buffer;
}
