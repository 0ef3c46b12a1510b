#include "gpu/launch/shapes.h"
#include "math/convert.h"

#include <stdlib.h>
#include <string.h>

static vw_strides strides_of(const vw_view *view)
{
    const int64_t size = (int64_t)vw_type_size(view->type);
    vw_strides layout = {.offset = view->offset / size};
    for (int a = 0; a < VW_VIEW_AXES; a++)
        layout.stride[a] = view->size[a] > 1 ? view->stride[a] / size : 0;
    return layout;
}

/* Narrow indices use half the range of 32 bits, leaving room for periods, halos and runs. */
static bool is_narrow(int64_t index)
{
    return llabs(index) < (1 << 30) - (1 << 16);
}

static bool offsets_are_narrow(const vw_view *view)
{
    vw_view layer = *view;
    layer.size[VW_FRAME] = layer.size[VW_COMPONENT] = 1;
    int64_t low, high;
    vw_view_span(&layer, &low, &high);
    return is_narrow((high - low) / (int64_t)vw_type_size(view->type) / 2) &&
           is_narrow(view->size[VW_COMPONENT] * view->size[VW_FRAME]);
}

/* A kernel has one buffer beside its source and its target, and no stage needs more. */
static const vw_view *third_buffer(const vw_stage *stage)
{
    return stage->mask.type                    ? &stage->mask
           : stage->kind == VW_STAGE_NORMALIZE ? &stage->normalize.scales
                                               : &stage->points;
}

static bool stage_is_narrow(const vw_stage *stage)
{
    int64_t first[3], last[3];
    bool narrow = offsets_are_narrow(&stage->source.view) &&
                  offsets_are_narrow(&stage->target.view) &&
                  (!third_buffer(stage)->type || offsets_are_narrow(third_buffer(stage)));
    for (int a = 0; a < 3; a++) {
        first[a] = stage->target.window[a].start;
        last[a] = first[a] + stage->target.window[a].size - 1;
        const vw_window *window = &stage->source.window[a];
        narrow &= is_narrow(last[a]) && is_narrow(4 * window->length + stage->taps[a]) &&
                  is_narrow(window->far);
    }
    for (int a = 0; a < 3 && stage->map.bits; a++) {
        int64_t least, greatest;
        vw_position_range(&stage->map, a, first, last, &least, &greatest);
        narrow &= is_narrow(least >> stage->map.bits) && is_narrow(greatest >> stage->map.bits);
    }
    return narrow;
}

static uint64_t bits_of_pair(double value)
{
    const float high = (float)value;
    return vw_float_bits(high) | (uint64_t)vw_float_bits((float)(value - high)) << 32;
}

static void describe_in_pairs(const vw_affine *linear, vw_launch *launch)
{
    bool diagonal = true;
    for (int a = 0; a < 3; a++) {
        launch->arguments.linear[3][a] = bits_of_pair(linear->offset[a]);
        for (int c = 0; c < 3; c++) {
            launch->arguments.linear[a][c] = bits_of_pair(linear->matrix[a][c]);
            diagonal &= a == c || linear->matrix[a][c] == 0;
        }
    }
    launch->variant.in_pairs = true;
    launch->variant.diagonal = diagonal;
}

void vw_launch_describe(const vw_stage *stage, vw_launch *launch)
{
    const vw_view *source = &stage->source.view, *target = &stage->target.view,
                  *third = third_buffer(stage);
    const bool votes = stage->kind == VW_STAGE_VOTE;
    const vw_stage_family family = vw_stage_family_of(stage);
    *launch = (vw_launch){
        .source = source->base,
        .target = target->base,
        .points = third->base,
        .table = stage->axes_table.base,
        .variant = {.source_type = source->type,
                    .target_type = target->type,
                    .real_is_double = stage->real == VW_FLOAT64,
                    .rounding = vw_is_integer(target->type) ? stage->rounding : VW_ROUND_NEAREST,
                    .long_indices = !stage_is_narrow(stage),
                    .votes = votes,
                    .label_rule = votes ? stage->sample.label_rule : 0,
                    .mode = votes && stage->missing->applies ? VW_NORMALIZE_MISSING
                                                             : VW_NORMALIZE_NOTHING,
                    .constant_counts = family == VW_SUMS_WINDOWS && stage->window.constant_counts,
                    .clips = stage->clips,
                    .points_type = third->type,
                    .point_axes = (int)third->size[VW_COMPONENT],
                    .displacements = stage->displacements,
                    .locates = stage->kind == VW_STAGE_NORMALIZE ? 0 : (int)stage->coordinates,
                    .usual_bits = stage->map.bits == VW_SINGLE_BITS,
                    .components = stage->map.bits && target->size[VW_COMPONENT] > 1,
                    .unit_stride = source->stride[VW_X] == (int64_t)vw_type_size(source->type),
                    .finite = stage->source.is_finite},
        .arguments = {.source = strides_of(source),
                      .target = strides_of(target),
                      .table_offset = stage->axes_table.offset / (int64_t)sizeof(double),
                      .components = target->size[VW_COMPONENT],
                      .frames = target->size[VW_FRAME],
                      .frames_in_turn = 1,
                      .sampling.border_label = stage->source.border_label,
                      .range = {vw_encode(stage->range.least, stage->real, 0, 0),
                                vw_encode(stage->range.greatest, stage->real, 0, 0)},
                      .map = stage->map,
                      .outside = stage->outside,
                      .border = vw_encode(stage->source.border, stage->real, 0, 0),
                      .tolerance = vw_encode(stage->tolerance, stage->real, 0, 0),
                      .reading = family == VW_PREPARES ? stage->prepare.reading : 0}};
    /* Derivatives go beyond the target's own components. */
    launch->arguments.target.stride[VW_COMPONENT] =
        target->stride[VW_COMPONENT] / (int64_t)vw_type_size(target->type);
    if (stage->missing) {
        launch->arguments.has_nodata = stage->missing->has_nodata;
        launch->arguments.sampling.nodata = stage->missing->nodata_bits;
        launch->arguments.sampling.missing = stage->missing->result;
        launch->arguments.sampling.min_weight =
            vw_encode(stage->missing->min_weight, stage->real, 0, 0);
    }
    if (third->type)
        launch->arguments.points = strides_of(third);
    if (stage->in_pairs)
        describe_in_pairs(&stage->linear, launch);
    else
        memcpy(launch->arguments.linear, &stage->linear, sizeof stage->linear);
    for (int a = 0; a < 3; a++) {
        launch->arguments.fraction[a] = (unsigned char)stage->fraction[a];
        launch->arguments.sampling.kernels[a] = stage->kernel[a];
        if (family == VW_SAMPLES && stage->taps[a] == 4) /* only cubics differ in basis */
            launch->variant.shape[a] = stage->kernel[a].shape;
        launch->variant.taps[a] = launch->arguments.taps[a] = stage->taps[a];
        launch->variant.has_border |= stage->source.window[a].boundary == VW_CONSTANT;
        launch->variant.repeats |= stage->source.window[a].period != 0;
        launch->arguments.window[a] = stage->source.window[a];
        launch->arguments.start[a] = stage->target.window[a].start;
        launch->arguments.size[a] = stage->target.window[a].size;
    }
}

void vw_launch_shape(vw_launch *launch, vw_program program, const int threads[3],
                     const int piece[3])
{
    launch->variant.program = program;
    for (int a = 0; a < 3; a++) {
        launch->variant.threads[a] = threads[a];
        launch->arguments.piece[a] = piece[a];
        launch->groups[a] = vw_ceil_div(launch->arguments.size[a], piece[a]);
        launch->arguments.pieces[a] = (int)launch->groups[a];
    }
    launch->groups[VW_Z] *= launch->arguments.frames;
}

void vw_launch_shape_march(vw_launch *launch, vw_program program)
{
    enum { GROUPS_TO_FILL_A_GPU = 4096 };
    const int width = launch->arguments.size[VW_Y] < 4 ? 128 : 32;
    const int height = launch->arguments.size[VW_Y] < 4 ? 1 : 8;
    /* A longer march reads fewer planes twice, but leaves fewer groups. */
    const int64_t depth = launch->arguments.size[VW_Z];
    for (int march = VW_MAX_MARCH; march >= 8; march /= 2) {
        vw_launch_shape(launch, program, (int[]){width, height, 1},
                        (int[]){width, height, (int)vw_ceil_div(depth, vw_ceil_div(depth, march))});
        if (launch->groups[0] * launch->groups[1] * launch->groups[2] >= GROUPS_TO_FILL_A_GPU)
            break;
    }
}

void vw_launch_line_up(vw_launch *launch)
{
    int64_t *groups = launch->groups;
    groups[VW_X] *= groups[VW_Y] * groups[VW_Z] * launch->arguments.components;
    groups[VW_Y] = groups[VW_Z] = 1;
}

bool vw_lies_in_quads(const vw_view *view)
{
    const int64_t size = (int64_t)vw_type_size(view->type), quad = 4 * size;
    bool aligned = view->size[VW_COMPONENT] == 4 && view->stride[VW_COMPONENT] == size &&
                   (intptr_t)view->base % quad == 0 && view->offset % quad == 0;
    for (int a = 0; a < VW_BOX_AXES; a++)
        aligned &= view->size[a] == 1 || view->stride[a] % quad == 0;
    return aligned;
}

void vw_launch_take_channels(const vw_stage *stage, vw_launch *launch)
{
    const vw_view *source = &stage->source.view, *target = &stage->target.view;
    const int64_t count = target->size[VW_COMPONENT];
    const bool interleaved = source->stride[VW_COMPONENT] == (int64_t)vw_type_size(source->type) ||
                             target->stride[VW_COMPONENT] == (int64_t)vw_type_size(target->type);
    if (count < 3 || count > 4 || !interleaved || stage->kind == VW_STAGE_VOTE ||
        vw_stage_taps(stage) > 64)
        return;
    launch->variant.channels = (int)count;
    launch->variant.source_quads = vw_lies_in_quads(source);
    launch->variant.target_quads = vw_lies_in_quads(target);
    launch->variant.components = false;
    launch->arguments.components = 1;
}

bool vw_has_interleaved_layers(const vw_stage *stage, const vw_launch *launch)
{
    const vw_view *source = &stage->source.view;
    return launch->arguments.components > 4 &&
           source->stride[VW_COMPONENT] == (int64_t)vw_type_size(source->type);
}

int vw_densest_axis(const vw_view *view)
{
    int densest = VW_X;
    for (int a = VW_Y; a <= VW_Z; a++)
        if (view->size[a] > 1 && view->stride[a] &&
            llabs(view->stride[a]) < llabs(view->stride[densest]))
            densest = a;
    return densest;
}

int64_t vw_convolved_width(const vw_stage *stage)
{
    const int taps = stage->taps[VW_X];
    const double step = vw_step_along(stage, VW_X) + ldexp(1, -stage->map.bits);
    const int64_t with_weights = vw_min(VW_CONVOLVED_X_TAPS / taps, VW_CONVOLVED_SPAN);
    return (int64_t)fmin((VW_CONVOLVED_SPAN - taps - 1) / step + 1, (double)with_weights);
}

#define SWAP(a, b)                        \
    do {                                  \
        const __typeof__(a) before = (a); \
        (a) = (b);                        \
        (b) = before;                     \
    } while (0)

static void swap_view_axes(vw_view *view, int a, int b)
{
    SWAP(view->size[a], view->size[b]);
    SWAP(view->stride[a], view->stride[b]);
}

void vw_stage_swap_source_axes(vw_stage *stage, int a, int b)
{
    swap_view_axes(&stage->source.view, a, b);
    swap_view_axes(&stage->mask, a, b);
    SWAP(stage->source.window[a], stage->source.window[b]);
    SWAP(stage->taps[a], stage->taps[b]);
    SWAP(stage->kernel[a], stage->kernel[b]);
    SWAP(stage->map.origin[a], stage->map.origin[b]);
    for (int along = 0; along < 3; along++)
        SWAP(stage->map.step[a][along], stage->map.step[b][along]);
}

void vw_stage_swap_target_axes(vw_stage *stage, int a, int b)
{
    swap_view_axes(&stage->target.view, a, b);
    SWAP(stage->target.window[a], stage->target.window[b]);
    for (int axis = 0; axis < 3; axis++)
        SWAP(stage->map.step[axis][a], stage->map.step[axis][b]);
}

vw_stage vw_stage_swap_yz(const vw_stage *flat)
{
    vw_stage upright = *flat;
    vw_stage_swap_source_axes(&upright, VW_Y, VW_Z);
    vw_stage_swap_target_axes(&upright, VW_Y, VW_Z);
    return upright;
}
