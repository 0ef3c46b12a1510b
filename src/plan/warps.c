#include "plan/warps.h"

#include "core/error.h"

/* Whether the warp's vectors come from math/field.h, and not from sampling an image. */
static bool is_evaluated(const vw_warp *warp)
{
    return warp->form.inverted || warp->form.has_landmarks;
}

/* Whether each voxel of the box lies on one of the field's own, whose vectors kernels can read. */
static bool lies_on_field(const vw_warp *warp, const vw_box *box)
{
    const vw_plan *sampling = &warp->sampling;
    const vw_type type = warp->field->image.info.type;
    const int bits = sampling->positions.map.bits;
    bool lies = !is_evaluated(warp) && sampling->axis_aligned && vw_plan_is_nearest(sampling) &&
                !sampling->misses_input && (type == VW_FLOAT32 || type == VW_FLOAT64);
    for (int c = 0; lies && c < 3; c++) {
        const int a = sampling->along[c];
        const double step = sampling->positions.input_from_output.matrix[a][c];
        const vw_range at = vw_positions_of_box(&sampling->positions.map, a, box);
        lies = step == round(step) && vw_nearest(at.first, bits) >= 0 &&
               vw_nearest(at.last, bits) < sampling->axis[a].whole.length &&
               vw_is_within(&sampling->axis[a].whole, at.first, at.last);
    }
    return lies;
}

/* Views a field's own vectors as the displacements of an output box that lies on it. */
static vw_block vectors_in_place(const vw_plan *sampling, const vw_block *field, const vw_box *box)
{
    vw_block vectors = {*box, field->view};
    for (int c = 0; c < 3; c++) {
        const int a = sampling->along[c];
        const int64_t position =
            vw_position(&sampling->positions.map, a, box->start[0], box->start[1], box->start[2]);
        const int64_t stride = field->view.stride[a];
        vectors.view.offset +=
            (vw_nearest(position, sampling->positions.map.bits) - field->box.start[a]) * stride;
        vectors.view.stride[c] =
            (int64_t)sampling->positions.input_from_output.matrix[a][c] * stride;
        vectors.view.size[c] = box->size[c];
    }
    return vectors;
}

bool vw_field_is_displacements(const vw_tile *tile)
{
    return vw_plan_warp_count(tile->plan) == 1 && !vw_plan_differentiates_chain(tile->plan) &&
           lies_on_field(vw_plan_warp(tile->plan, 0), &tile->output.box);
}

typedef struct blocks {
    /* A warp reads the last one's displacements while it writes its own, so two take turns. */
    vw_block displacements[2];
    vw_block derivatives;
} blocks;

static blocks take_blocks(const vw_plan *plan, vw_scratch *scratch, const vw_box *box, vw_type type)
{
    blocks taken = {0};
    for (int i = 0; i < vw_min(vw_plan_warp_count(plan), 2); i++)
        taken.displacements[i] = vw_scratch_take(scratch, box, type, plan->input.grid.ndim);
    if (vw_plan_differentiates_chain(plan)) {
        /* Nine planes that lie a power of two apart would evict each other from the cache. */
        enum { STAGGER = 320 };
        taken.derivatives = vw_scratch_take(scratch, box, VW_FLOAT32, 9);
        taken.derivatives.view.stride[VW_COMPONENT] += STAGGER;
        scratch->offset += 9 * STAGGER;
    }
    return taken;
}

int64_t vw_warped_bytes(const vw_tile *tile, const int64_t size[3])
{
    enum { ALIGNMENT_SLACK = 256 };
    if (vw_field_is_displacements(tile))
        return 0;
    vw_scratch scratch = {0};
    take_blocks(tile->plan, &scratch, &(vw_box){.size = {size[0], size[1], size[2], 1}},
                VW_FLOAT64);
    return scratch.offset + ALIGNMENT_SLACK;
}

static vw_stage stage_of_field(const vw_warp *warp, const vw_block *field, const vw_block *before,
                               const vw_block *after)
{
    const vw_tile tile = {.plan = &warp->sampling,
                          .points = *before,
                          .output = *after,
                          .need = vw_plan_need(&warp->sampling, &after->box)};
    vw_stages stages;
    vw_stages_plan(&tile, field, (vw_scratch){0}, &stages);
    vw_stage stage = stages.stage[0];
    if (after->view.type != VW_FLOAT_PAIR)
        return stage;
    stage.outside = vw_encode(warp->sampling.fill, VW_FLOAT32, VW_ROUND_NEAREST, 0);
    if (!tile.need.nothing) {
        stage.kind = VW_STAGE_FIELD;
        stage.real = VW_FLOAT32;
        stage.in_pairs = true;
    }
    return stage;
}

/* Starts a stage that finds a warp's positions, and fills `after` from its field or table. */
static vw_stage stage_at_positions(vw_stage_kind kind, const vw_warp *warp, const vw_block *field,
                                   const vw_block *before, const vw_block *after)
{
    const bool is_displaced = vw_plan_displaced_by(&warp->sampling);
    vw_stage stage = {.kind = kind,
                      .source.view = field->view,
                      .target.view = after->view,
                      .points = is_displaced ? before->view : (vw_view){0},
                      .displacements = is_displaced,
                      .first_frame = after->box.start[VW_FRAME]};
    for (int a = 0; a < 3; a++) {
        stage.source.window[a] =
            (vw_window){field->box.start[a], field->box.size[a], .boundary = VW_CLAMP};
        stage.target.window[a] =
            (vw_window){.start = after->box.start[a], .size = after->box.size[a]};
    }
    vw_stage_take_positions(&stage, &warp->sampling);
    return stage;
}

static vw_stage stage_of_nodes(const vw_warp *warp, const vw_block *table, const vw_block *before,
                               const vw_block *after)
{
    vw_stage stage = stage_at_positions(VW_STAGE_RECTILINEAR, warp, table, before, after);
    stage.real = VW_FLOAT64;
    stage.coordinates = VW_ON_AXES;
    stage.axes_table = table->view;
    return stage;
}

/* A spline kernel's terms cancel each other, and so need doubles. */
static vw_stage stage_of_warp(vw_stage_kind kind, const vw_warp *warp, const vw_block *field,
                              const vw_block *before, const vw_block *after, bool in_pairs)
{
    vw_stage stage = stage_at_positions(kind, warp, field, before, after);
    stage.real = warp->form.has_landmarks ? VW_FLOAT64 : VW_FLOAT32;
    stage.in_pairs = in_pairs;
    stage.warp = warp;
    if (!vw_plan_need(&warp->sampling, &after->box).nothing)
        return stage;
    /* Memory may hold none of the field, so every position is made to lie outside it. */
    stage.source.view = (vw_view){.base = after->view.base, .type = warp->field->image.info.type};
    stage.map = (vw_position_map){.bits = VW_SINGLE_BITS};
    for (int a = 0; a < 3; a++)
        stage.source.window[a] = (vw_window){.boundary = VW_CLAMP, .lowest = VW_ENDLESS};
    return stage;
}

/* Fills `after` with a warp's displacements, given those of the warp before it, if there is one. */
static vw_status displace_by(const vw_warp *warp, const vw_block *field, const vw_block *before,
                             const vw_block *after, vw_stage_fn take, void *context, vw_error *err)
{
    const bool in_pairs = after->view.type == VW_FLOAT_PAIR;
    const vw_stage own =
        is_evaluated(warp) ? stage_of_warp(VW_STAGE_EVALUATE, warp, field, before, after, in_pairs)
        : vw_field_is_rectilinear(warp->field) ? stage_of_nodes(warp, field, before, after)
                                               : stage_of_field(warp, field, before, after);
    VW_TRY(take(context, &own, err));
    if (!warp->previous)
        return VW_OK;
    const vw_stage compose = {.kind = VW_STAGE_COMPOSE,
                              .real = in_pairs ? VW_FLOAT32 : VW_FLOAT64,
                              .in_pairs = in_pairs,
                              .source = own.target,
                              .target = own.target,
                              .points = before->view,
                              .displacements = true,
                              .linear = warp->from_previous};
    return take(context, &compose, err);
}

static vw_status sample_frames(const vw_stage *displaced, const vw_plan *frames, vw_stage_fn take,
                               void *context, vw_error *err)
{
    vw_box box = vw_stage_box(displaced);
    const int64_t end = box.start[VW_FRAME] + box.size[VW_FRAME];
    for (box.size[VW_FRAME] = 1; box.start[VW_FRAME] < end; box.start[VW_FRAME]++) {
        vw_stage frame = vw_stage_crop(displaced, &box);
        vw_stage_take_positions(&frame, &frames[box.start[VW_FRAME]]);
        VW_TRY(take(context, &frame, err));
    }
    return VW_OK;
}

vw_status vw_warped_expand(const vw_stage *stage, vw_scratch scratch, vw_stage_fn take,
                           void *context, vw_error *err)
{
    const vw_tile *tile = stage->warped;
    const vw_plan *plan = tile->plan;
    const vw_box frames = vw_stage_box(stage), box = vw_box_of_one_frame(&frames);
    const blocks room =
        take_blocks(plan, &scratch, &box, stage->in_pairs ? VW_FLOAT_PAIR : VW_FLOAT64);
    const bool differentiates = vw_stage_takes_derivatives(stage);
    vw_block displacements = {0};
    for (int i = 0, count = vw_plan_warp_count(plan); i < count; i++) {
        const vw_warp *warp = vw_plan_warp(plan, i);
        const vw_block *field = &tile->aux_inputs[i], *own = &room.displacements[i % 2];
        if (differentiates) {
            const vw_stage jacobian = stage_of_warp(VW_STAGE_JACOBIAN, warp, field, &displacements,
                                                    &room.derivatives, stage->in_pairs);
            VW_TRY(take(context, &jacobian, err));
        }
        if (differentiates && i == count - 1)
            break;
        if (i == 0 && lies_on_field(warp, &tile->output.box)) {
            displacements = vectors_in_place(&warp->sampling, field, &box);
        } else {
            VW_TRY(displace_by(warp, field, &displacements, own, take, context, err));
            displacements = *own;
        }
    }
    vw_stage displaced = *stage;
    displaced.warped = NULL;
    displaced.points = differentiates ? room.derivatives.view : displacements.view;
    return plan->frames ? sample_frames(&displaced, plan->frames, take, context, err)
                        : take(context, &displaced, err);
}
