/* Validating a caller's buffer, and finding the GPU that holds it. */
#include "core/error.h"
#include "run/run.h"

vw_status vw_check_part(const vw_part *part, const vw_image_info *info, const char *role,
                        vw_block *block, vw_error *err)
{
    const vw_buffer *buffer = &part->buffer;
    const vw_box whole = vw_box_of_image(info);
    if (!vw_box_contains(&whole, &part->box))
        return vw_fail(err, VW_EINVAL, "the %s box is empty or reaches outside its image", role);
    if (!buffer->data)
        return vw_fail(err, VW_EINVAL, "the %s buffer is NULL", role);
    if (buffer->memory == VW_MEMORY_SOURCE)
        return vw_fail(err, VW_EINVAL, "this call needs the %s in memory, and takes no source",
                       role);
    if ((unsigned)buffer->memory > VW_MEMORY_OPENCL)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_memory", (int)buffer->memory);
    *block = (vw_block){part->box, vw_view_of_part(part, info)};
    double reach = fabs((double)buffer->offset);
    int64_t low_bits = buffer->offset;
    if (buffer->memory == VW_MEMORY_CUDA)
        low_bits |= (intptr_t)buffer->data;
    for (int a = 0; a < VW_VIEW_AXES; a++) {
        if (block->view.size[a] == 1) /* its stride means nothing, and may be anything */
            block->view.stride[a] = (int64_t)vw_type_size(info->type);
        reach += fabs((double)block->view.stride[a]) * (double)block->view.size[a];
        low_bits |= block->view.stride[a];
    }
    if (reach > 0x1p60)
        return vw_fail(err, VW_EINVAL, "the %s's strides reach beyond any memory", role);
    if (buffer->memory != VW_MEMORY_HOST && low_bits % (int64_t)vw_type_size(info->type))
        return vw_fail(err, VW_EINVAL,
                       "on a GPU, the %s's address and strides must be multiples of %zu bytes",
                       role, vw_type_size(info->type));
    return VW_OK;
}

vw_status vw_find_holder(vw_request *request, const vw_buffer *buffer, const vw_block *block,
                         const vw_buffer **resident, vw_error *err)
{
    if (buffer->memory == VW_MEMORY_HOST)
        return VW_OK;
    vw_gpu *holder;
    VW_TRY(vw_gpu_of_buffer(buffer, &block->view, &holder, err));
    if (request->holder && request->holder != holder)
        return vw_fail(err, VW_EINVAL, "the buffers are on different devices or contexts");
    request->holder = holder;
    *resident = buffer;
    return VW_OK;
}
