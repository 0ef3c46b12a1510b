#include "check/images.h"

#include "core/error.h"
#include "core/system.h"
#include "plan/batch/stage.h"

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

/* Allocates for a view that has no gaps. */
static vw_status surround(vw_guarded *image, bool scrambled, vw_random *random, vw_error *err)
{
    image->view.offset = GUARD_BYTES;
    image->bytes = 2 * GUARD_BYTES +
                   (scrambled ? scramble(&image->view, random) : vw_view_bytes(&image->view));
    image->view.base = vw_alloc(image->bytes);
    if (!image->view.base)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a job's images");
    memset(image->view.base, GUARD, (size_t)image->bytes);
    return VW_OK;
}

vw_status vw_guarded_alloc(const vw_image_info *info, bool scrambled, vw_random *random,
                           vw_guarded *image, vw_error *err)
{
    const vw_box box = vw_box_of_image(info);
    image->view = vw_view_packed(NULL, &box, info);
    return surround(image, scrambled, random, err);
}

vw_status vw_guarded_alloc_tensor(const vw_tensor *like, vw_layout layout, vw_random *random,
                                  vw_guarded *image, vw_error *err)
{
    vw_view *view = &image->view;
    *view = (vw_view){.type = like->type};
    for (int a = 0; a < VW_VIEW_AXES; a++)
        view->size[a] = vw_max(like->size[a], 1);
    const vw_tensor packed =
        vw_tensor_laid_out(NULL, view->type, view->size, layout == VW_INTERLEAVED);
    memcpy(view->stride, packed.stride, sizeof view->stride);
    VW_TRY(surround(image, layout == VW_SCRAMBLED, random, err));
    memcpy(view->size, like->size, sizeof view->size);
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

double vw_guarded_value(const vw_guarded *image, int64_t index)
{
    return vw_decode(vw_guarded_get(image, index), image->view.type);
}

void vw_guarded_set_value(const vw_guarded *image, int64_t index, double value)
{
    vw_guarded_set(image, index, vw_encode(value, image->view.type, 0, 0));
}

void vw_guarded_make_labels(const vw_guarded *image, vw_random *random)
{
    const int64_t count = vw_view_count(&image->view);
    const int labels = (int)vw_min(vw_random_one_in(random, 4) ? 40 : 4, count);
    const int run = vw_random_one_in(random, 3) ? 3000 : 3;
    for (int64_t i = labels, label = 0; i < count; i++) {
        label = vw_random_one_in(random, run) ? vw_random_int(random, 0, labels - 1) : label;
        vw_guarded_set(image, i, vw_guarded_get(image, label));
    }
}

bool vw_guarded_is_intact(const vw_guarded *image)
{
    for (int64_t i = vw_view_count(&image->view) - 1; i >= 0; i--)
        vw_guarded_set(image, i, UINT64_MAX);
    return vw_guarded_is_intact_from(image, 0);
}

bool vw_guarded_is_intact_from(const vw_guarded *image, int64_t first)
{
    const unsigned char *bytes = image->view.base;
    for (int64_t i = first; i < image->bytes; i++)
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

vw_tensor vw_tensor_of_view(const vw_view *view)
{
    vw_tensor tensor = {view->base, view->offset, .type = view->type};
    memcpy(tensor.size, view->size, sizeof tensor.size);
    memcpy(tensor.stride, view->stride, sizeof tensor.stride);
    return tensor;
}

static vw_status upload(vw_mirror *mirror, vw_error *err)
{
    const vw_gpu *gpu = mirror->gpu;
    const vw_guarded *image = mirror->image;
    if (!mirror->borrows_queue)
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
    if (!mirror->borrows_queue)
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
