#include "gpu/memory/textures.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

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
