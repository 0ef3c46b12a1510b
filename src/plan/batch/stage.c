#include "plan/batch/stage.h"

#include <stdlib.h>

vw_tensor vw_tensor_laid_out(void *data, vw_type type, const int64_t size[5], bool interleaved)
{
    static const int orders[2][5] = {{VW_X, VW_Y, VW_Z, VW_COMPONENT, VW_FRAME},
                                     {VW_COMPONENT, VW_X, VW_Y, VW_Z, VW_FRAME}};
    vw_tensor tensor = {data, .type = type};
    int64_t stride = (int64_t)vw_type_size(type);
    for (int i = 0; i < 5; i++) {
        const int a = orders[interleaved][i];
        tensor.size[a] = size[a];
        tensor.stride[a] = stride;
        stride *= size[a];
    }
    return tensor;
}

vw_tensor vw_tensor_packed(void *data, vw_type type, const int64_t size[5])
{
    return vw_tensor_laid_out(data, type, size, false);
}

vw_view vw_view_of_tensor(const vw_tensor *tensor)
{
    vw_view view = {tensor->data, tensor->offset, .type = tensor->type};
    for (int a = 0; a < VW_VIEW_AXES; a++) {
        view.size[a] = tensor->size[a];
        view.stride[a] = tensor->size[a] > 1 ? tensor->stride[a] : vw_size_of(tensor->type);
    }
    return view;
}

bool vw_is_packed(const vw_tensor *tensor)
{
    const vw_tensor packed = vw_tensor_packed(NULL, tensor->type, tensor->size);
    for (int a = 0; a < 5; a++)
        if (tensor->size[a] > 1 && tensor->stride[a] != packed.stride[a])
            return false;
    return true;
}

vw_tensor vw_take_tensor(vw_batch_builder *b, vw_type type, const int64_t size[5], bool interleaved)
{
    enum { ALIGNMENT = 256 };
    vw_tensor tensor = vw_tensor_laid_out(b->scratch, type, size, interleaved);
    tensor.offset = b->used;
    b->used += vw_round_up(vw_tensor_count(&tensor) * vw_size_of(type), ALIGNMENT);
    b->peak = vw_max(b->peak, b->used);
    return tensor;
}

bool vw_has_short_offsets(const vw_batch_stage *stage)
{
    for (int role = 0; role < VW_TABLES; role++) {
        int64_t span = 0;
        for (int a = 0; a < 3 && stage->tensor[role].type; a++)
            span += llabs(stage->job.layout[role].stride[a]) * stage->tensor[role].size[a];
        if (span > INT32_MAX)
            return false;
    }
    return true;
}

void vw_set_fill(vw_batch_stage *stage, vw_type real, double fill)
{
    stage->job.fill = vw_encode(fill, real, VW_ROUND_NEAREST, 0);
    stage->job.outside = vw_encode(fill, stage->tensor[VW_VALUES].type, VW_ROUND_NEAREST, 0);
    const vw_type type = stage->tensor[VW_IMAGE].type;
    stage->job.fill_label =
        vw_encode(fill, type, VW_ROUND_NEAREST, 0) & UINT64_MAX >> (64 - 8 * vw_size_of(type));
}

/* An axis of one voxel gets a stride of 0, so that one frame serves all items. */
static void describe_tensors(vw_batch_stage *stage)
{
    for (int role = 0; role < VW_TABLES; role++) {
        const vw_tensor *tensor = &stage->tensor[role];
        vw_strides *layout = &stage->job.layout[role];
        stage->form.type[role] = tensor->type;
        if (!tensor->type)
            continue;
        const int shift = __builtin_ctz(vw_size_of(tensor->type));
        layout->offset = tensor->offset >> shift;
        for (int a = 0; a < 5; a++)
            layout->stride[a] = tensor->size[a] > 1 ? tensor->stride[a] >> shift : 0;
    }
    for (int a = 0; a < 5; a++)
        stage->job.size[a] = (int)stage->tensor[VW_VALUES].size[a];
}

void vw_add_batch_stage(vw_batch_builder *b, vw_batch_stage *stage, vw_batch_kind kind)
{
    if (!b->run || b->status != VW_OK)
        return;
    stage->kind = kind;
    stage->real = b->real;
    if (kind != VW_BATCH_TABULATE && kind != VW_BATCH_TRANSPOSE)
        describe_tensors(stage);
    stage->tensor[VW_TABLES].data = b->scratch;
    b->status = b->run(b->context, stage, b->err);
}
