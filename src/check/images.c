#include "check/images.h"

#include "core/error.h"
#include "core/system.h"

#include <string.h>

/* As any float type, a value of these bytes is NaN, which shows if it is read. */
enum { GUARD = 0xff, GUARD_BYTES = 256 };

static int64_t scramble(vw_view *view, vw_random *random)
{
    int order[VW_VIEW_AXES];
    for (int i = 0; i < VW_VIEW_AXES; i++) {
        const int j = vw_random_int(random, 0, i);
        order[i] = i;
        order[i] = order[j];
        order[j] = i;
    }
    int64_t bytes = (int64_t)vw_type_size(view->type) * vw_random_int(random, 1, 2);
    for (int i = 0; i < VW_VIEW_AXES; i++) {
        const int a = order[i];
        const bool reversed = vw_random_one_in(random, 3);
        view->stride[a] = reversed ? -bytes : bytes;
        view->offset += reversed ? (view->size[a] - 1) * bytes : 0;
        bytes =
            bytes * view->size[a] + (int64_t)vw_type_size(view->type) * vw_random_int(random, 0, 1);
    }
    return bytes;
}

vw_status vw_guarded_alloc(const vw_image_info *info, bool scrambled, vw_random *random,
                           vw_guarded *image, vw_error *err)
{
    const vw_box box = vw_box_of_image(info);
    image->view = vw_view_packed(NULL, &box, info);
    image->view.offset = GUARD_BYTES;
    image->bytes = 2 * GUARD_BYTES +
                   (scrambled ? scramble(&image->view, random) : vw_view_bytes(&image->view));
    image->view.base = vw_alloc(image->bytes);
    if (!image->view.base)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a job's images");
    memset(image->view.base, GUARD, (size_t)image->bytes);
    return VW_OK;
}

static char *value_at(const vw_view *view, int64_t index)
{
    char *value = vw_view_data(view);
    for (int a = 0; index > 0; a++) {
        value += index % view->size[a] * view->stride[a];
        index /= view->size[a];
    }
    return value;
}

uint64_t vw_guarded_get(const vw_guarded *image, int64_t index)
{
    uint64_t bits = 0;
    memcpy(&bits, value_at(&image->view, index), vw_type_size(image->view.type));
    return bits;
}

void vw_guarded_set(const vw_guarded *image, int64_t index, uint64_t bits)
{
    memcpy(value_at(&image->view, index), &bits, vw_type_size(image->view.type));
}

bool vw_guarded_is_intact(const vw_guarded *image)
{
    for (int64_t i = vw_view_count(&image->view) - 1; i >= 0; i--)
        vw_guarded_set(image, i, UINT64_MAX);
    const unsigned char *bytes = image->view.base;
    for (int64_t i = 0; i < image->bytes; i++)
        if (bytes[i] != GUARD)
            return false;
    return true;
}

vw_buffer vw_buffer_of_view(const vw_view *view)
{
    vw_buffer buffer = {.data = view->base, .offset = view->offset};
    memcpy(buffer.stride, view->stride, sizeof buffer.stride);
    return buffer;
}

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
