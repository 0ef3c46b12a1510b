#include "gpu/memory/workspace.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

enum { READBACK_BYTES = VW_MAX_SCANNED_PIECES * sizeof(vw_scanned) };

vw_texture_shape vw_texture_shape_of(const vw_stage *bind)
{
    const vw_view *packed = &bind->source.view;
    return (vw_texture_shape){{packed->size[VW_X], packed->size[VW_Y], packed->size[VW_Z]},
                              .channels = (int)(packed->stride[VW_X] / (int64_t)sizeof(float)),
                              .axes = bind->texture.axes == 3 ? 3 : 2};
}

static vw_status make_room(vw_textures **list, int64_t count, vw_error *err)
{
    if (*list && count <= (*list)->count)
        return VW_OK;
    const int64_t before = *list ? (*list)->count : 0;
    vw_textures *longer = realloc(*list, sizeof *longer + (size_t)count * sizeof(vw_texture));
    if (!longer)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a list of textures");
    memset(longer->texture + before, 0, (size_t)(count - before) * sizeof(vw_texture));
    longer->count = count;
    *list = longer;
    return VW_OK;
}

vw_status vw_textures_bind(vw_textures **list, vw_gpu *gpu, void *queue, const vw_stage *bind,
                           vw_error *err)
{
    VW_TRY(make_room(list, bind->texture.first + 1, err));
    vw_texture *texture = &(*list)->texture[bind->texture.first];
    const vw_texture_shape shape = vw_texture_shape_of(bind);
    if (texture->object && memcmp(&texture->shape, &shape, sizeof shape) != 0) {
        VW_TRY(gpu->driver->synchronize(queue, err));
        gpu->driver->release_texture(texture);
        texture->object = NULL;
    }
    if (!texture->object) {
        vw_texture made = {.shape = shape};
        VW_TRY(gpu->driver->new_texture(&gpu->context, &made, err));
        *texture = made;
    }
    return gpu->driver->fill_texture(queue, texture, bind->source.view.base,
                                     bind->source.view.offset, err);
}

void vw_textures_free(vw_textures *list, const vw_gpu *gpu)
{
    for (int64_t i = 0; list && i < list->count; i++)
        if (list->texture[i].object)
            gpu->driver->release_texture(&list->texture[i]);
    free(list);
}

vw_status vw_queue_order(const vw_driver *driver, void *earlier, void *later, vw_error *err)
{
    if (earlier == later)
        return VW_OK;
    void *event;
    VW_TRY(driver->record_event(earlier, &event, err));
    const vw_status status = driver->wait_event(later, event, err);
    driver->release_event(event);
    return status;
}

void vw_workspace_drop_scratch(vw_workspace *workspace)
{
    if (workspace->scratch_bytes)
        workspace->gpu->driver->release(workspace->scratch);
    workspace->scratch_bytes = 0;
}

static void drop_pinned(vw_workspace *workspace)
{
    if (workspace->pinned_bytes)
        workspace->gpu->driver->unpin(workspace->upload_queue, &workspace->pinned);
    workspace->pinned_bytes = 0;
}

void vw_workspace_synchronize(const vw_workspace *workspace)
{
    void *queues[] = {workspace->upload_queue, workspace->compute_queue, workspace->download_queue};
    for (int i = 0; i < VW_COUNT(queues); i++)
        if (queues[i])
            workspace->gpu->driver->synchronize(queues[i], NULL);
}

static void destroy(vw_workspace *workspace)
{
    const vw_driver *driver = workspace->gpu->driver;
    vw_workspace_synchronize(workspace);
    if (workspace->last_use) {
        driver->synchronize_event(workspace->last_use, NULL);
        driver->release_event(workspace->last_use);
    }
    vw_textures_free(workspace->textures, workspace->gpu);
    vw_workspace_drop_scratch(workspace);
    drop_pinned(workspace);
    if (workspace->readback)
        driver->release(workspace->readback);
    if (workspace->readback_copy.data)
        driver->unpin(workspace->upload_queue, &workspace->readback_copy);
    void *queues[] = {workspace->upload_queue, workspace->compute_queue, workspace->download_queue};
    for (int i = 0; i < VW_COUNT(queues); i++)
        if (queues[i])
            driver->release_queue(queues[i]);
    free(workspace);
}

static vw_status create_resources(vw_workspace *workspace, vw_error *err)
{
    const vw_driver *driver = workspace->gpu->driver;
    const vw_context *context = &workspace->gpu->context;
    VW_TRY(driver->new_queue(context, &workspace->upload_queue, err));
    VW_TRY(driver->new_queue(context, &workspace->compute_queue, err));
    VW_TRY(driver->new_queue(context, &workspace->download_queue, err));
    void *queue = workspace->upload_queue;
    VW_TRY(driver->alloc(context, READBACK_BYTES, &workspace->readback, err));
    VW_TRY(driver->pin(context, queue, READBACK_BYTES, &workspace->readback_copy, err));
    memset(workspace->readback_copy.data, 0, READBACK_BYTES);
    VW_TRY(driver->upload(queue, workspace->readback, 0, workspace->readback_copy.data,
                          READBACK_BYTES, err));
    return driver->synchronize(queue, err);
}

static vw_workspace *take_idle(vw_gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    vw_workspace *idle = gpu->workspaces;
    while (idle && !idle->is_idle)
        idle = idle->next;
    if (idle)
        idle->is_idle = false;
    pthread_mutex_unlock(&gpu->lock);
    return idle;
}

static void retire(vw_workspace *workspace)
{
    vw_gpu *gpu = workspace->gpu;
    if (workspace->last_use) /* a sampler that is freed must not overtake it */
        gpu->driver->synchronize_event(workspace->last_use, NULL);
    pthread_mutex_lock(&gpu->lock);
    vw_workspace **link = &gpu->workspaces;
    while (*link != workspace)
        link = &(*link)->next;
    *link = workspace->next;
    pthread_mutex_unlock(&gpu->lock);
    destroy(workspace);
}

vw_status vw_workspace_take(vw_gpu *gpu, vw_workspace **workspace, vw_error *err)
{
    *workspace = take_idle(gpu);
    if (*workspace)
        return VW_OK;
    vw_workspace *made = malloc(sizeof *made);
    if (!made)
        return vw_fail(err, VW_ENOMEM, "there is no memory for a run");
    /* Tickets are the bits of NaNs, so that no result of a range scan can match one. */
    *made = (vw_workspace){.gpu = gpu, .last_ticket = (uint64_t)0x7ff8 << 48};
    const vw_status status = create_resources(made, err);
    if (status != VW_OK) {
        destroy(made);
        return status;
    }
    pthread_mutex_lock(&gpu->lock);
    made->next = gpu->workspaces;
    gpu->workspaces = *workspace = made;
    pthread_mutex_unlock(&gpu->lock);
    return VW_OK;
}

void vw_workspace_give_back(vw_workspace *workspace, void *queue)
{
    vw_gpu *gpu = workspace->gpu;
    void *earlier_use = workspace->last_use, *use = NULL;
    if (gpu->driver->record_event(queue, &use, NULL) != VW_OK) {
        gpu->driver->synchronize(queue, NULL);
        retire(workspace);
        return;
    }
    pthread_mutex_lock(&gpu->lock);
    workspace->last_use = use;
    workspace->is_idle = true;
    pthread_mutex_unlock(&gpu->lock);
    if (earlier_use)
        gpu->driver->release_event(earlier_use);
}

void vw_workspace_give_back_unused(vw_workspace *workspace)
{
    pthread_mutex_lock(&workspace->gpu->lock);
    workspace->is_idle = true;
    pthread_mutex_unlock(&workspace->gpu->lock);
}

vw_status vw_workspace_reserve(vw_workspace *workspace, int64_t scratch_bytes, int64_t pinned_bytes,
                               vw_error *err)
{
    const vw_gpu *gpu = workspace->gpu;
    if (scratch_bytes > workspace->scratch_bytes) {
        vw_workspace_drop_scratch(workspace); /* both drivers let queued work finish first */
        VW_TRY(gpu->driver->alloc(&gpu->context, scratch_bytes, &workspace->scratch, err));
        workspace->scratch_bytes = scratch_bytes;
    }
    if (pinned_bytes > workspace->pinned_bytes) {
        drop_pinned(workspace);
        VW_TRY(gpu->driver->pin(&gpu->context, workspace->upload_queue, pinned_bytes,
                                &workspace->pinned, err));
        workspace->pinned_bytes = pinned_bytes;
    }
    return VW_OK;
}

vw_status vw_workspace_read_back(vw_workspace *workspace, void *queue, int64_t bytes,
                                 const void **readback, vw_error *err)
{
    const vw_driver *driver = workspace->gpu->driver;
    *readback = workspace->readback_copy.data;
    VW_TRY(
        driver->download(queue, workspace->readback_copy.data, workspace->readback, 0, bytes, err));
    return driver->synchronize(queue, err);
}

void vw_workspaces_wait(vw_gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    for (const vw_workspace *each = gpu->workspaces; each; each = each->next)
        if (each->last_use)
            gpu->driver->synchronize_event(each->last_use, NULL);
    pthread_mutex_unlock(&gpu->lock);
}

void vw_workspaces_release(vw_gpu *gpu)
{
    if (gpu->driver->enter(&gpu->context, NULL) != VW_OK)
        return;
    for (vw_workspace *idle = take_idle(gpu); idle; idle = take_idle(gpu))
        retire(idle);
    gpu->driver->leave();
}
