#include "gpu/launch/expand.h"

#include "core/error.h"
#include "core/slices.h"
#include "gpu/launch/expand_filters.h"

#include <string.h>

/* Enough to fill a GPU, with displacements of under 200 MB. */
enum { WARPED_VOXELS = 1 << 22 };

typedef struct receiver {
    vw_stage_fn take;
    void *context;
} receiver;

/* What a warped stage unfolds into may have several textures, but takes no more memory. */
static vw_status expand_further(void *context, const vw_stage *stage, vw_error *err)
{
    const receiver *to = context;
    return vw_gpu_expand(stage, &(vw_scratch){0}, to->take, to->context, err);
}

static vw_status expand_warped(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
                               void *context, vw_error *err)
{
    const vw_box whole = vw_stage_box(stage), voxels = vw_box_of_one_frame(&whole);
    const vw_slices slices = vw_slices_of(
        &voxels, vw_field_is_displacements(stage->warped) ? vw_box_count(&voxels) : WARPED_VOXELS);
    const vw_scratch displacements = *scratch;
    const vw_box largest = vw_slice(&slices, 0);
    scratch->offset += vw_warped_bytes(stage->warped, largest.size);
    for (int64_t i = 0; i < slices.count; i++) {
        vw_box box = vw_slice(&slices, i);
        box.start[VW_FRAME] = whole.start[VW_FRAME];
        box.size[VW_FRAME] = whole.size[VW_FRAME];
        const vw_stage part = vw_stage_crop(stage, &box);
        VW_TRY(vw_warped_expand(&part, displacements, expand_further, &(receiver){take, context},
                                err));
    }
    return VW_OK;
}

/* Lists the axes that need a pass, and first those that leave the least for the others. */
static int order_passes(const vw_stage *stage, int order[3])
{
    const int64_t *from = stage->source.view.size, *to = stage->target.view.size;
    int count = 0;
    for (int a = 0; a < 3; a++) {
        if (stage->taps[a] == 1 && from[a] == 1 && to[a] == 1 &&
            stage->source.window[a].boundary != VW_CONSTANT)
            continue;
        int place = count++;
        for (; place > 0 && (double)to[a] * (double)from[order[place - 1]] <
                                0.9 * (double)from[a] * (double)to[order[place - 1]];
             place--)
            order[place] = order[place - 1];
        order[place] = a;
    }
    return count;
}

static vw_volume source_in_reach(const vw_stage *stage)
{
    vw_stage narrowed = *stage;
    const vw_box box = vw_stage_box(stage);
    for (int a = 0; a < 3; a++) {
        const vw_window *window = &stage->source.window[a];
        const vw_range at = vw_positions_of_box(&stage->map, a, &box);
        vw_stage_narrow_source(
            &narrowed, a,
            vw_kernel_taps_used(&stage->kernel[a], window, &stage->map,
                                vw_clamp(at.first, window->lowest, window->highest),
                                vw_clamp(at.last, window->lowest, window->highest)));
    }
    return narrowed.source;
}

/* A pass but the last leaves the other axes as the source has them, and nothing is outside yet. */
static void aim_at_scratch(vw_stage *pass, vw_scratch *scratch)
{
    const int64_t *size = pass->source.view.size;
    vw_box box = {.size = {size[VW_X], size[VW_Y], size[VW_Z], size[VW_FRAME]}};
    box.size[pass->pass_axis] = pass->target.view.size[pass->pass_axis];
    pass->target.view = vw_scratch_take(scratch, &box, pass->real, size[VW_COMPONENT]).view;
    pass->clips = false;
    pass->outside = 0;
    for (int a = 0; a < 3; a++) {
        if (a == pass->pass_axis)
            continue;
        pass->target.window[a] = (vw_window){.size = size[a]};
        pass->source.window[a].lowest = -VW_ENDLESS;
        pass->source.window[a].highest = VW_ENDLESS;
        memset(pass->map.step[a], 0, sizeof pass->map.step[a]);
    }
}

static vw_status expand_passes(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
                               void *context, vw_error *err)
{
    vw_stage rest = *stage;
    rest.kind = VW_STAGE_PASS;
    rest.source = source_in_reach(stage);
    int order[3];
    const int count = order_passes(&rest, order);
    for (int i = 0; i < count; i++) {
        vw_stage pass = rest;
        pass.pass_axis = order[i];
        if (i < count - 1)
            aim_at_scratch(&pass, scratch);
        VW_TRY(take(context, &pass, err));
        rest.source.view = pass.target.view;
    }
    return VW_OK;
}

/* The stage on texture `number` of its own alone. */
static vw_stage on_one_texture(const vw_stage *stage, int64_t number)
{
    const int64_t of_frame = vw_textures_of_frame(stage),
                  first = number % of_frame * VW_TEXTURE_CHANNELS;
    vw_box box = vw_stage_box(stage);
    box.start[VW_FRAME] += number / of_frame;
    box.size[VW_FRAME] = 1;
    vw_stage one = vw_stage_crop(stage, &box);
    one.texture.first = stage->texture.first + number;
    const int64_t count =
        vw_min(VW_TEXTURE_CHANNELS, stage->source.view.size[VW_COMPONENT] - first);
    vw_view_narrow(&one.source.view, VW_COMPONENT, first, count);
    vw_view_narrow(&one.target.view, VW_COMPONENT, first, count);
    return one;
}

/* A texture is filled from floats without gaps, with one channel or four. */
static vw_status pack_and_bind(vw_stage *bind, vw_scratch *scratch, vw_stage_fn take, void *context,
                               vw_error *err)
{
    enum { ALIGNMENT = 512 };
    vw_volume packed = bind->source;
    vw_box box = {.size = {1, 1, 1, 1}};
    for (int a = 0; a < bind->texture.axes; a++) {
        packed.window[a].start -= 1;
        box.size[a] = packed.window[a].size += 2;
    }
    const int64_t components = bind->source.view.size[VW_COMPONENT];
    const vw_image_info texels = {.type = VW_FLOAT32,
                                  .components = components > 1 ? VW_TEXTURE_CHANNELS : 1};
    packed.view = vw_view_packed(scratch->base, &box, &texels);
    packed.view.offset = vw_round_up(scratch->offset, ALIGNMENT);
    scratch->offset = packed.view.offset + vw_view_bytes(&packed.view);
    packed.view.size[VW_COMPONENT] = components;
    const vw_stage pack = vw_stage_of_copy(&bind->source, &packed);
    VW_TRY(take(context, &pack, err));
    bind->source = packed;
    return take(context, bind, err);
}

static vw_status expand_textures(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
                                 void *context, vw_error *err)
{
    const vw_scratch free_part = *scratch;
    for (int64_t i = 0; i < stage->source.view.size[VW_FRAME] * vw_textures_of_frame(stage); i++) {
        vw_stage one = on_one_texture(stage, i);
        vw_scratch used = free_part;
        VW_TRY(one.kind == VW_STAGE_BIND ? pack_and_bind(&one, &used, take, context, err)
                                         : take(context, &one, err));
        scratch->offset = vw_max(scratch->offset, used.offset);
    }
    return VW_OK;
}

vw_status vw_gpu_expand(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take, void *context,
                        vw_error *err)
{
    if (stage->warped)
        return expand_warped(stage, scratch, take, context, err);
    if (vw_stage_family_of(stage) == VW_USES_TEXTURES)
        return expand_textures(stage, scratch, take, context, err);
    if (stage->kind == VW_STAGE_GAUSSIAN_FUSED)
        return vw_gpu_expand_gaussian(stage, scratch, take, context, err);
    if (stage->kind == VW_STAGE_MEAN)
        return vw_gpu_expand_mean(stage, scratch, take, context, err);
    if (stage->kind == VW_STAGE_CONVOLVE)
        return expand_passes(stage, scratch, take, context, err);
    return take(context, stage, err);
}
