#include "plan/stages.h"

enum { SCRATCH_ALIGNMENT = 256 };

vw_block vw_scratch_take(vw_scratch *scratch, const vw_box *box, vw_type type, int64_t components)
{
    vw_block block = vw_block_packed(scratch->base, box,
                                     &(vw_image_info){.type = type, .components = components});
    vw_view *view = &block.view;
    view->offset = vw_round_up(scratch->offset, SCRATCH_ALIGNMENT);
    view->stride[VW_X] = (int64_t)vw_type_size(type);
    view->stride[VW_Y] =
        view->stride[VW_X] * vw_round_up(box->size[VW_X], box->size[VW_X] < 128 ? 4 : 32);
    view->stride[VW_Z] = view->stride[VW_Y] * box->size[VW_Y];
    view->stride[VW_COMPONENT] = view->stride[VW_Z] * box->size[VW_Z];
    view->stride[VW_FRAME] = view->stride[VW_COMPONENT] * components;
    scratch->offset = view->offset + view->stride[VW_FRAME] * box->size[VW_FRAME];
    return block;
}

vw_stage_family vw_stage_family_of(const vw_stage *stage)
{
    /* clang-format off */
    switch (stage->kind) {
    case VW_STAGE_PREFILTER_PLANES: case VW_STAGE_PREFILTER_DEPTH: case VW_STAGE_MASK:
        return VW_PREPARES;
    case VW_STAGE_LOCATE: case VW_STAGE_COMPOSE: case VW_STAGE_RECTILINEAR:
        return VW_MAKES_POSITIONS;
    case VW_STAGE_EVALUATE: case VW_STAGE_JACOBIAN:
        return VW_EVALUATES_WARP;
    case VW_STAGE_QUANTITY: case VW_STAGE_REORIENT:
        return VW_ENDS_CHAIN;
    case VW_STAGE_NEAREST: case VW_STAGE_SEPARABLE: case VW_STAGE_GATHER: case VW_STAGE_POINTS:
    case VW_STAGE_CONVOLVE: case VW_STAGE_PASS: case VW_STAGE_GENERAL: case VW_STAGE_VOTE:
    case VW_STAGE_DERIVATIVES: case VW_STAGE_EXTRAPOLATE: case VW_STAGE_ARGMAX:
    case VW_STAGE_FIELD: case VW_STAGE_FIELD_PASS:
        return VW_SAMPLES;
    case VW_STAGE_BIND: case VW_STAGE_TEXTURE:
        return VW_USES_TEXTURES;
    case VW_STAGE_NORMALIZE:
        return VW_NORMALIZES;
    case VW_STAGE_PACK: case VW_STAGE_PREMULTIPLY: case VW_STAGE_UNPACK: case VW_STAGE_UNPREMULTIPLY:
        return VW_ENCODES;
    case VW_STAGE_GAUSSIAN_FUSED: case VW_STAGE_MEAN: case VW_STAGE_RUNNING_SUM: case VW_STAGE_SHRINK:
        return VW_SUMS_WINDOWS;
    case VW_STAGE_GRADIENT:
        return VW_DIFFERENTIATES;
    }
    /* clang-format on */
    __builtin_unreachable();
}

vw_stage vw_stage_of_copy(const vw_volume *source, const vw_volume *target)
{
    vw_stage copy = {.kind = VW_STAGE_NEAREST,
                     .real =
                         source->view.type == target->view.type || source->view.type != VW_FLOAT64
                             ? VW_FLOAT32
                             : VW_FLOAT64,
                     .source = *source,
                     .target = *target,
                     .map = {.bits = VW_SINGLE_BITS},
                     .taps = {1, 1, 1},
                     .sample.axis_aligned = true,
                     .outside = vw_encode(source->border, target->view.type, VW_ROUND_NEAREST, 0)};
    const int64_t one = (int64_t)1 << VW_SINGLE_BITS;
    for (int a = 0; a < 3; a++) {
        vw_window *window = &copy.source.window[a];
        const bool ends = window->boundary == VW_CONSTANT;
        window->lowest = ends ? window->start * one : -VW_ENDLESS;
        window->highest = ends ? (window->start + window->size - 1) * one : VW_ENDLESS;
        window->period = window->far = 0;
        copy.map.origin[a] = target->window[a].start * one;
        copy.map.step[a][a].head = one;
        copy.target.window[a].start = 0;
    }
    return copy;
}

vw_stage vw_stage_of_range_scan(const vw_view *view, vw_type real, const vw_missing *missing,
                                const vw_view *mask)
{
    static const vw_missing nothing = {0};
    vw_stage scan = {.kind = VW_STAGE_MASK,
                     .real = real,
                     .source = {.view = *view},
                     .target = {.view = *view},
                     .mask = *mask,
                     .missing = missing ? missing : &nothing};
    for (int a = 0; a < 3; a++)
        scan.source.window[a].size = scan.target.window[a].size = view->size[a];
    return scan;
}

vw_box vw_stage_box(const vw_stage *stage)
{
    const vw_window *window = stage->target.window;
    return (vw_box){
        {window[VW_X].start, window[VW_Y].start, window[VW_Z].start, stage->first_frame},
        {window[VW_X].size, window[VW_Y].size, window[VW_Z].size,
         stage->target.view.size[VW_FRAME]}};
}

vw_stage vw_stage_crop(const vw_stage *stage, const vw_box *box)
{
    vw_stage part = *stage;
    for (int a = 0; a < 3; a++) {
        const int64_t first = box->start[a] - stage->target.window[a].start;
        part.target.window[a].start = box->start[a];
        part.target.window[a].size = box->size[a];
        vw_view_narrow(&part.target.view, a, first, box->size[a]);
        vw_view_narrow(&part.points, a, first, box->size[a]);
        if (!vw_stage_has_windows(stage))
            vw_view_narrow(&part.mask, a, first, box->size[a]);
        if (stage->kind == VW_STAGE_NORMALIZE)
            vw_view_narrow(&part.normalize.scales, a, first, box->size[a]);
    }
    const int64_t first = box->start[VW_FRAME] - stage->first_frame;
    part.first_frame = box->start[VW_FRAME];
    vw_view_narrow(&part.source.view, VW_FRAME, first, box->size[VW_FRAME]);
    vw_view_narrow(&part.target.view, VW_FRAME, first, box->size[VW_FRAME]);
    vw_view_narrow(&part.mask, VW_FRAME, first, box->size[VW_FRAME]);
    if (vw_stage_family_of(stage) == VW_USES_TEXTURES)
        part.texture.first += first * vw_textures_of_frame(stage);
    return part;
}

vw_stage vw_stage_slab(const vw_stage *stage, int64_t first, int64_t depth)
{
    vw_box box = vw_stage_box(stage);
    box.start[VW_Z] += first;
    box.size[VW_Z] = vw_min(depth, box.size[VW_Z] - first);
    vw_stage slab = vw_stage_crop(stage, &box);
    if (stage->kind == VW_STAGE_NORMALIZE)
        slab.source.window[VW_Z].start += first;
    else
        slab.target.view.offset = stage->target.view.offset;
    return slab;
}

void vw_stage_narrow_source(vw_stage *stage, int axis, vw_range taps)
{
    vw_window *window = &stage->source.window[axis];
    taps = vw_range_to_hold(taps, window, VW_MAX_HALO);
    const int64_t first = vw_max(taps.first, window->start);
    const int64_t size = vw_min(taps.last + 1, window->start + window->size) - first;
    if (size < 1 || (window->boundary == VW_WRAP && size <= taps.last - taps.first))
        return;
    vw_view_narrow(&stage->source.view, axis, first - window->start, size);
    vw_view_narrow(&stage->mask, axis, first - window->start, size);
    window->start = first;
    window->size = size;
}

vw_stage vw_stage_narrowed_to_windows(const vw_stage *stage)
{
    vw_stage narrowed = *stage;
    for (int a = 0; a < 3; a++) {
        const vw_window *target = &stage->target.window[a];
        const int64_t first = vw_window_start(target->start, stage->taps[a]);
        vw_stage_narrow_source(&narrowed, a,
                               (vw_range){first, first + target->size + stage->taps[a] - 2});
    }
    return narrowed;
}

vw_stage vw_stage_split_off(vw_stage *rest, int axis, vw_scratch *scratch, vw_type type, int parts)
{
    vw_stage pass = *rest;
    vw_box box = vw_stage_box(rest);
    for (int a = 0; a < 3; a++) {
        if (a != axis)
            pass.target.window[a] = rest->source.window[a];
        box.size[a] = pass.target.window[a].size;
    }
    pass.pass_axis = axis;
    pass.target.view =
        vw_scratch_take(scratch, &box, type, parts * rest->target.view.size[VW_COMPONENT]).view;
    rest->source.view = pass.target.view;
    rest->source.window[axis].start = box.start[axis];
    rest->source.window[axis].size = box.size[axis];
    rest->mask = (vw_view){0};
    return pass;
}

vw_stage vw_stage_component(const vw_stage *stage, int64_t component)
{
    vw_stage one = *stage;
    const int64_t made = stage->kind == VW_STAGE_GRADIENT ? vw_gradient_length(stage->gradient) : 1;
    vw_view_narrow(&one.source.view, VW_COMPONENT, component, 1);
    vw_view_narrow(&one.mask, VW_COMPONENT, component, 1);
    vw_view_narrow(&one.target.view, VW_COMPONENT, component * made, made);
    return one;
}

void vw_stage_take_positions(vw_stage *stage, const vw_plan *plan)
{
    if (vw_stage_family_of(stage) == VW_ENDS_CHAIN) {
        stage->end = &plan->end;
        stage->linear = plan->end.world_from_displacement;
        return;
    }
    stage->map = plan->positions.map;
    if (vw_plan_displaced_by(plan))
        stage->linear = plan->positions.chain.index_from_displacement;
    for (int a = 0; a < 3; a++) {
        const vw_window held = stage->source.window[a];
        stage->source.window[a] = plan->axis[a].whole;
        stage->source.window[a].start = held.start;
        stage->source.window[a].size = held.size;
        stage->source.window[a].boundary = held.boundary;
        stage->kernel[a] = plan->axis[a].kernel;
    }
}

double vw_stage_reach(const vw_stage *stage, int axis, const int64_t size[3])
{
    double span = 0;
    for (int c = 0; c < 3; c++)
        span += (fabs((double)stage->map.step[axis][c].head) + 1) * (double)(size[c] - 1);
    return ceil(span / (double)((int64_t)1 << stage->map.bits)) + stage->taps[axis];
}
