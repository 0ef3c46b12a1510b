/* Expands a stage that needs several launches on a GPU into stages of one launch each. */
#include "gpu/launch/launch.h"

#include "core/error.h"
#include "core/slices.h"
#include "gpu/launch/shapes.h"
#include "math/blur.h"

#include <string.h>

/* A slice of this many voxels fills a GPU, and its displacements take under 200 MB. */
enum { WARPED_VOXELS = 1 << 22 };

typedef struct receiver {
    vw_stage_fn take;
    void *context;
    vw_scratch unused;    /* what lies beyond the displacements */
    int64_t scratch_ends; /* for the stage that took the most of it */
} receiver;

/* The stages that a warped stage expands into may have several textures or passes. */
static vw_status expand_further(void *context, const vw_stage *stage, vw_error *err)
{
    receiver *to = context;
    vw_scratch scratch = to->unused;
    VW_TRY(vw_gpu_expand(stage, &scratch, to->take, to->context, err));
    to->scratch_ends = vw_max(to->scratch_ends, scratch.offset);
    return VW_OK;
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
    receiver to = {take, context, *scratch, scratch->offset};
    for (int64_t i = 0; i < slices.count; i++) {
        vw_box box = vw_slice(&slices, i);
        box.start[VW_FRAME] = whole.start[VW_FRAME];
        box.size[VW_FRAME] = whole.size[VW_FRAME];
        const vw_stage part = vw_stage_crop(stage, &box);
        VW_TRY(vw_warped_expand(&part, displacements, expand_further, &to, err));
    }
    scratch->offset = to.scratch_ends;
    return VW_OK;
}

/* Lists the axes that need a pass. Those that shrink most come first, to leave less work. */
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

static bool pass_takes(const vw_stage *pass, int axis)
{
    return pass->kind == VW_STAGE_CONVOLVE ? axis != VW_Z : axis == pass->pass_axis;
}

/* Every pass but the last writes to scratch, keeps the source's other axes, and fills nothing. */
static void aim_at_scratch(vw_stage *pass, vw_scratch *scratch)
{
    const int64_t *size = pass->source.view.size;
    vw_box box = {.size[VW_FRAME] = size[VW_FRAME]};
    for (int a = 0; a < 3; a++)
        box.size[a] = pass_takes(pass, a) ? pass->target.view.size[a] : size[a];
    const vw_type type = pass->kind == VW_STAGE_FIELD_PASS ? VW_FLOAT_PAIR : pass->real;
    pass->target.view = vw_scratch_take(scratch, &box, type, size[VW_COMPONENT]).view;
    pass->clips = false;
    pass->outside = 0;
    for (int a = 0; a < 3; a++) {
        if (pass_takes(pass, a))
            continue;
        pass->target.window[a] = (vw_window){.size = size[a]};
        pass->source.window[a].lowest = -VW_ENDLESS;
        pass->source.window[a].highest = VW_ENDLESS;
        memset(pass->map.step[a], 0, sizeof pass->map.step[a]);
    }
}

/* A Gaussian has a faster pass of its own, and doubles would not fit in shared memory. The columns
 * that a group reads must lie together, and keep its threads busy. */
static bool suits_convolve_planes(const vw_stage *stage)
{
    enum { FEWEST_COLUMNS = 8, FEWEST_ROWS = 4, MOST_TAPS = 48, LONGEST_AXIS = 1 << 29 };
    const int64_t *from = stage->source.view.size, *to = stage->target.view.size;
    const vw_window *row = &stage->source.window[VW_X];
    if (stage->kind != VW_STAGE_CONVOLVE || stage->real != VW_FLOAT32 ||
        stage->kernel[VW_X].shape == VW_SAMPLED_GAUSSIAN ||
        stage->kernel[VW_Y].shape == VW_SAMPLED_GAUSSIAN)
        return false;
    return !row->period && row->boundary != VW_WRAP && vw_step_along(stage, VW_X) >= 1 &&
           vw_max(from[VW_X], from[VW_Y]) < LONGEST_AXIS && stage->taps[VW_Y] <= MOST_TAPS &&
           to[VW_Y] >= FEWEST_ROWS && vw_min(vw_convolved_width(stage), to[VW_X]) >= FEWEST_COLUMNS;
}

static vw_status expand_passes(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
                               void *context, vw_error *err)
{
    vw_stage rest = *stage;
    rest.kind = stage->kind == VW_STAGE_FIELD ? VW_STAGE_FIELD_PASS : VW_STAGE_PASS;
    rest.source = source_in_reach(stage);
    int order[3];
    int count = order_passes(&rest, order);
    const bool joins_planes = suits_convolve_planes(stage);
    if (joins_planes && --count == 2) /* z keeps its turn only if that is the first */
        order[1] = order[0] == VW_Z ? VW_X : VW_Z;
    for (int i = 0; i < count; i++) {
        vw_stage pass = rest;
        pass.pass_axis = order[i];
        if (joins_planes && order[i] != VW_Z)
            pass.kind = VW_STAGE_CONVOLVE;
        if (i < count - 1)
            aim_at_scratch(&pass, scratch);
        VW_TRY(take(context, &pass, err));
        rest.source.view = pass.target.view;
    }
    return VW_OK;
}

/* Passes pay where the field is coarse, so that all but the last are small. The more taps they
 * save, the less coarse it need be. */
static bool suits_field_passes(const vw_stage *field)
{
    const double taps = vw_stage_taps(field), longest_step = taps > 8 ? 1 : 0.5;
    bool suits = field->sample.axis_aligned && taps > 4 && field->outside == 0;
    for (int a = 0; a < 3; a++)
        suits &= vw_step_along(field, a) <= longest_step;
    return suits;
}

/* A float64 takes longer to split into a pair than to weigh, so a small field is split first. */
static vw_status expand_field(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
                              void *context, vw_error *err)
{
    if (suits_field_passes(stage))
        return expand_passes(stage, scratch, take, context, err);
    const vw_view *vectors = &stage->source.view;
    if (vectors->type != VW_FLOAT64 || vw_stage_taps(stage) < 8 ||
        8 * vw_view_count(vectors) > vw_view_count(&stage->target.view))
        return take(context, stage, err);
    const vw_box box = {.size = {vectors->size[VW_X], vectors->size[VW_Y], vectors->size[VW_Z], 1}};
    vw_stage rest = *stage;
    rest.source.view =
        vw_scratch_take(scratch, &box, VW_FLOAT_PAIR, vectors->size[VW_COMPONENT]).view;
    vw_stage split = vw_stage_of_copy(&stage->source, &rest.source);
    split.kind = VW_STAGE_FIELD;
    split.real = VW_FLOAT32;
    split.in_pairs = true;
    VW_TRY(take(context, &split, err));
    return take(context, &rest, err);
}

/* Crops the stage to the frame and components of its texture `number`. */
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
    const vw_scratch unused_scratch = *scratch;
    for (int64_t i = 0; i < stage->source.view.size[VW_FRAME] * vw_textures_of_frame(stage); i++) {
        vw_stage one = on_one_texture(stage, i);
        vw_scratch used = unused_scratch;
        VW_TRY(one.kind == VW_STAGE_BIND ? pack_and_bind(&one, &used, take, context, err)
                                         : take(context, &one, err));
        scratch->offset = vw_max(scratch->offset, used.offset);
    }
    return VW_OK;
}

/* gaussian_fused.cl takes many taps along x and one other axis, but few along the third. */
static bool fits_one_launch(const vw_stage *stage)
{
    enum { FEW_TAPS = 5 };
    return vw_min(stage->taps[VW_Y], stage->taps[VW_Z]) <= FEW_TAPS;
}

static vw_status expand_gaussian(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
                                 void *context, vw_error *err)
{
    if (fits_one_launch(stage))
        return take(context, stage, err);
    vw_stage rest = vw_stage_narrowed_to_windows(stage);
    vw_stage along_z = vw_stage_split_off(&rest, VW_Z, scratch, stage->real, 1);
    along_z.taps[VW_X] = along_z.taps[VW_Y] = rest.taps[VW_Z] = 1;
    VW_TRY(take(context, &along_z, err));
    return take(context, &rest, err);
}

/* Floats cannot use running sums in registers, but adding every tap wins while memory-bound. */
static bool suits_gaussian_fused(const vw_stage *mean)
{
    enum { MAX_REAL_TAPS = 25, MAX_COUNT = 1 << 23 };
    const vw_reduction_plan *filter = mean->window.reduction;
    const int64_t in_plane = vw_max(mean->taps[VW_X], mean->taps[VW_Y]);
    if (filter->parts > 1)
        return false;
    if (!vw_is_integer(filter->sum_type))
        return vw_max(in_plane, mean->taps[VW_Z]) <= MAX_REAL_TAPS;
    return in_plane <= VW_MAX_FUSED_TAPS && vw_stage_taps(mean) <= MAX_COUNT &&
           vw_type_size(filter->sum_type) <= vw_type_size(mean->real);
}

/* The narrowest type that holds sums of so many voxels. */
static vw_type type_of_sums(const vw_reduction_plan *filter, double voxels)
{
    const bool is_signed = vw_is_signed_integer(filter->voxel_type);
    if (!vw_is_integer(filter->sum_type))
        return filter->sum_type;
    if (vw_largest_sum(filter, voxels) <= (is_signed ? 0x1p15 : 0x1p16))
        return is_signed ? VW_INT16 : VW_UINT16;
    return vw_largest_sum(filter, voxels) <= 0x1p31 ? VW_INT32 : filter->sum_type;
}

static vw_status expand_mean(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take,
                             void *context, vw_error *err)
{
    enum { FEW_TAPS = 3 };
    const int *taps = stage->taps;
    vw_stage rest = vw_stage_narrowed_to_windows(stage);
    const bool fused = suits_gaussian_fused(stage);
    if (fused) {
        rest.kind = VW_STAGE_GAUSSIAN_FUSED;
        if (!vw_is_integer(stage->window.reduction->sum_type) ||
            (vw_min(taps[VW_Y], taps[VW_Z]) <= FEW_TAPS && taps[VW_Z] <= VW_MAX_FUSED_TAPS))
            return expand_gaussian(&rest, scratch, take, context, err);
    }
    double voxels = 1;
    for (int a = VW_Z; a >= (fused ? VW_Z : VW_X); a--) {
        if (taps[a] <= (a == VW_X ? VW_MAX_DOUBLED_TAPS : 1))
            continue;
        voxels *= taps[a];
        vw_stage running_sum =
            vw_stage_split_off(&rest, a, scratch, type_of_sums(stage->window.reduction, voxels),
                               stage->window.reduction->parts);
        running_sum.kind = VW_STAGE_RUNNING_SUM;
        VW_TRY(take(context, &running_sum, err));
        rest.window.reads_sums = true;
        rest.window.summed_along_x = a == VW_X;
    }
    return take(context, &rest, err);
}

vw_status vw_gpu_expand(const vw_stage *stage, vw_scratch *scratch, vw_stage_fn take, void *context,
                        vw_error *err)
{
    if (stage->warped)
        return expand_warped(stage, scratch, take, context, err);
    if (vw_stage_family_of(stage) == VW_USES_TEXTURES)
        return expand_textures(stage, scratch, take, context, err);
    if (stage->kind == VW_STAGE_GAUSSIAN_FUSED)
        return expand_gaussian(stage, scratch, take, context, err);
    if (stage->kind == VW_STAGE_MEAN)
        return expand_mean(stage, scratch, take, context, err);
    if (stage->kind == VW_STAGE_FIELD)
        return expand_field(stage, scratch, take, context, err);
    if (stage->kind == VW_STAGE_CONVOLVE)
        return expand_passes(stage, scratch, take, context, err);
    return take(context, stage, err);
}
