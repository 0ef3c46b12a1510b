/* The stages that make what is sampled: masks, coefficients and textures. */
#include "plan/aux_inputs.h"
#include "plan/builder.h"

/* The memory for prepared volumes, which for a sampler must outlast the tile. */
static vw_scratch *lasting(vw_builder *b)
{
    return b->tile->sampler_state ? &b->sampler_state : &b->scratch;
}

static void add_prefilter_pass(vw_builder *b, vw_stage_kind kind, const vw_volume *source,
                               const vw_volume *target, int reading)
{
    vw_stage *stage = vw_add_stage(b, kind, source, target);
    stage->prepare.reading = reading;
    for (int a = 0; a < 3; a++)
        if ((a == VW_Z) == (kind == VW_STAGE_PREFILTER_DEPTH))
            stage->prepare.order[a] = b->plan->axis[a].prefilter;
}

/* Adds the stages that make the B-spline coefficients, and returns where those will be. */
static vw_volume add_prefilter(vw_builder *b, vw_scratch *into, const vw_volume *voxels,
                               int reading)
{
    const vw_need *need = &b->tile->need;
    const int64_t components = voxels->view.size[VW_COMPONENT];
    const bool planes = b->plan->axis[VW_X].prefilter || b->plan->axis[VW_Y].prefilter;
    const bool both = planes && b->plan->axis[VW_Z].prefilter;
    const bool in_place = both && b->scratch.prefilters_in_place;

    vw_box room = need->taps;
    if (in_place)
        room.size[VW_Z] = vw_max(room.size[VW_Z], need->voxels.size[VW_Z]);
    vw_volume coefficients = vw_new_volume(b, into, &room, b->plan->real, components);
    vw_place_windows(&coefficients, b->plan, &need->taps);
    coefficients.border = vw_read_as(voxels->border, reading);
    if (!both) {
        add_prefilter_pass(b, planes ? VW_STAGE_PREFILTER_PLANES : VW_STAGE_PREFILTER_DEPTH, voxels,
                           &coefficients, reading);
        return coefficients;
    }

    vw_box halfway_box = need->taps;
    halfway_box.start[VW_Z] = need->voxels.start[VW_Z];
    halfway_box.size[VW_Z] = need->voxels.size[VW_Z];
    vw_scratch temporary = b->scratch;
    vw_volume halfway = coefficients;
    if (!in_place && !b->is_prepared)
        halfway = vw_new_volume(b, &temporary, &halfway_box, b->plan->real, components);
    b->stages->scratch_bytes = vw_max(b->stages->scratch_bytes, temporary.offset);
    vw_place_windows(&halfway, b->plan, &halfway_box);
    halfway.border = coefficients.border;
    add_prefilter_pass(b, VW_STAGE_PREFILTER_PLANES, voxels, &halfway, reading);
    add_prefilter_pass(b, VW_STAGE_PREFILTER_DEPTH, &halfway, &coefficients, VW_READ_VALUES);
    return coefficients;
}

/* A sampler outlives its input, and so takes a copy. */
static vw_volume keep(vw_builder *b, const vw_volume *volume)
{
    if (!b->tile->sampler_state)
        return *volume;
    const int64_t *size = volume->view.size;
    const vw_box box = {.size = {size[VW_X], size[VW_Y], size[VW_Z], size[VW_FRAME]}};
    vw_volume copy = *volume;
    copy.view =
        vw_scratch_take(&b->sampler_state, &box, volume->view.type, size[VW_COMPONENT]).view;
    *vw_add_stage(b, VW_STAGE_NEAREST, volume, &copy) = vw_stage_of_copy(volume, &copy);
    return copy;
}

/* The valid voxels as reals, with 0 for the others, or a mask of them. */
static vw_volume add_masking(vw_builder *b, const vw_volume *voxels, int reading,
                             int64_t components)
{
    const vw_plan *plan = b->plan;
    const vw_box *box = &b->tile->need.voxels;
    vw_volume masked = vw_new_volume(b, lasting(b), box, plan->real, components);
    masked.border = !vw_plan_constant_is_valid(plan) ? 0
                    : reading == VW_READ_MASK        ? 1
                                                     : plan->constant;
    vw_stage *stage = vw_add_stage(b, VW_STAGE_MASK, voxels, &masked);
    stage->prepare.reading = reading;
    stage->missing = &plan->missing;
    if (!b->is_prepared)
        stage->mask = vw_mask_of_box(plan, b->tile->aux_inputs, box);
    return masked;
}

static void prepare_missing(vw_builder *b, const vw_volume *voxels, vw_prepared *made)
{
    const int64_t components = b->plan->input.components;
    const bool one_mask = !b->tile->masked && b->plan->missing.mask.info.components <= 1;
    vw_volume *plain = &made->term[VW_TERM_PLAIN_VALUES];
    plain[VW_TERM_MASK] = add_masking(b, voxels, VW_READ_MASK, one_mask ? 1 : components);
    plain[VW_TERM_VALUES] = add_masking(b, voxels, VW_READ_MASKED_VALUES, components);
    for (int p = VW_TERM_VALUES; p <= VW_TERM_MASK; p++)
        made->term[p] = vw_plan_prefilters(b->plan)
                            ? add_prefilter(b, lasting(b), &plain[p], VW_READ_VALUES)
                            : plain[p];
    made->mode = VW_NORMALIZE_MISSING;
    for (int p = 0; p < VW_TERM_COUNT; p++)
        made->term[p].is_finite = true;
}

static void prepare_non_finite(vw_builder *b, const vw_volume *voxels, vw_prepared *made)
{
    made->mode = VW_NORMALIZE_NON_FINITE;
    made->term[VW_TERM_VALUES] = add_prefilter(b, lasting(b), voxels, VW_READ_MASKED_VALUES);
    made->term[VW_TERM_MASK] = add_prefilter(b, lasting(b), voxels, VW_READ_MASK);
    made->term[VW_TERM_PLAIN_VALUES] = made->voxels = keep(b, voxels);
    made->term[VW_TERM_VALUES].is_finite = made->term[VW_TERM_MASK].is_finite = true;
}

/* A prefilter would carry what a gap holds beyond its halo, so it reads 0 there. */
static void prepare_without_gaps(vw_builder *b, const vw_volume *voxels, vw_prepared *made)
{
    const vw_plan *plan = b->plan;
    vw_volume *values = &made->term[VW_TERM_VALUES];
    *values = made->voxels = *voxels;
    if (!vw_plan_prefilters(plan))
        return;
    const vw_volume valid = add_masking(b, voxels, VW_READ_MASKED_VALUES, plan->input.components);
    *values = add_prefilter(b, &b->scratch, &valid, VW_READ_VALUES);
    values->is_finite = true;
}

static bool border_is_finite(const vw_plan *plan)
{
    return isfinite(plan->constant) || !vw_plan_has_constant(plan);
}

static void prepare_values(vw_builder *b, const vw_volume *voxels, vw_prepared *made)
{
    const vw_plan *plan = b->plan;
    const bool prefilters = vw_plan_prefilters(plan);
    if (plan->extrapolates || !(prefilters || plan->textured))
        made->voxels = keep(b, voxels);
    vw_volume *values = &made->term[VW_TERM_VALUES];
    *values = plan->textured ? *voxels : made->voxels;
    if (prefilters) {
        vw_scratch unused = {0}; /* a texture holds a copy of its own */
        *values = add_prefilter(b,
                                !plan->textured  ? lasting(b)
                                : b->is_prepared ? &unused
                                                 : &b->scratch,
                                voxels, VW_READ_VALUES);
    }
    made->term[VW_TERM_VALUES].is_finite =
        prefilters || (vw_is_integer(plan->input.type) && border_is_finite(plan));
    if (plan->textured)
        vw_add_stage(b, VW_STAGE_BIND, values, values)->texture.axes = plan->input.grid.ndim;
}

static vw_volume axes_table(vw_builder *b)
{
    const vw_image_info *info = &b->plan->positions.points.axes_table.info;
    const vw_box box = vw_box_of_image(info);
    vw_volume table = {.view = b->is_prepared ? vw_view_packed(NULL, &box, info)
                                              : b->tile->aux_inputs[VW_AUX_AXES].view};
    for (int a = 0; a < 3; a++)
        table.window[a] =
            (vw_window){.size = box.size[a], .length = box.size[a], .boundary = VW_CLAMP};
    return keep(b, &table);
}

vw_prepared vw_add_preparation(vw_builder *b, const vw_block *input)
{
    const vw_plan *plan = b->plan;
    const vw_box whole = vw_box_of_image(&plan->input);
    const vw_block absent = vw_block_packed(NULL, &whole, &plan->input);
    const vw_volume voxels = vw_volume_of_block(b, b->is_prepared ? &absent : input);
    vw_prepared made = {.mode = VW_NORMALIZE_NOTHING};
    if (b->tile->gaps == VW_IGNORES_GAPS)
        prepare_without_gaps(b, &voxels, &made);
    else if (plan->missing.applies && plan->kind != VW_OP_VOTE)
        prepare_missing(b, &voxels, &made);
    else if (vw_plan_prefilters(plan) && (b->tile->masked || !border_is_finite(plan)))
        prepare_non_finite(b, &voxels, &made);
    else
        prepare_values(b, &voxels, &made);
    if (vw_plan_coordinates(plan) == VW_ON_AXES)
        made.axes_table = axes_table(b);
    return made;
}
