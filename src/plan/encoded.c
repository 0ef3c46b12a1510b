/* Jobs that work on an encoded copy of their input: packed keys, or premultiplied colours. One
 * stage encodes the input, an ordinary job's stages follow, and one more decodes their result. */
#include "math/normalize.h"
#include "math/pack.h"
#include "math/vote.h"
#include "plan/aux_inputs.h"
#include "plan/builder.h"
#include "plan/plan.h"

static vw_type narrowest_encoded_type(const vw_plan *plan)
{
    if (vw_plan_premultiplies(plan))
        return plan->real;
    const int64_t bytes = vw_plan_channels(plan) * (int64_t)vw_type_size(plan->input.type);
    const bool spares_nan = bytes == 4 && plan->input.type == VW_FLOAT32;
    return bytes == 1 ? VW_UINT16 : bytes < 4 || spares_nan ? VW_UINT32 : VW_UINT64;
}

/* VW_NEAREST may copy a constant that is no value of the input's type, as it does the fill. */
static uint64_t packed_constant(const vw_plan *plan, int size)
{
    const vw_type type = plan->input.type;
    if (plan->missing.applies && !vw_plan_constant_is_valid(plan))
        return VW_MISSING_KEY(size);
    if (plan->label_rule == VW_NEAREST_VALID && plan->constant == plan->fill)
        return VW_OUTSIDE_KEY(size);
    uint64_t packed = 0;
    for (int64_t c = 0; c < vw_plan_channels(plan); c++)
        packed = VW_WITH_CHANNEL(packed, vw_key_of(plan->constant_label, type), type);
    return packed;
}

vw_plan vw_plan_encoded_as(const vw_plan *plan, vw_type type)
{
    vw_plan inner = *plan;
    inner.input.type = inner.output.type = type;
    if (vw_plan_reduces(plan))
        inner.reduction.voxel_type = type;
    inner.is_color = inner.has_alpha = inner.clips = false;
    inner.missing = (vw_missing){.applies = plan->missing.applies,
                                 .min_weight = plan->missing.min_weight,
                                 .result = vw_encode(NAN, type, 0, 0)};
    if (plan->missing.applies && !vw_plan_constant_is_valid(plan))
        inner.constant = NAN;
    if (vw_plan_premultiplies(plan))
        return inner;
    const int size = (int)vw_type_size(type);
    inner.input.components = inner.output.components /= vw_plan_channels(plan);
    inner.missing.has_nodata = plan->missing.applies;
    inner.missing.nodata = NAN; /* no double can hold the key, so only the bits are compared */
    inner.missing.nodata_bits = inner.missing.result = VW_MISSING_KEY(size);
    inner.constant_label = packed_constant(plan, size);
    return inner;
}

static vw_stage *add_conversion(vw_builder *b, vw_stage_kind kind, const vw_block *from,
                                const vw_block *to)
{
    const vw_volume source = vw_volume_of_block(b, from), target = vw_volume_of_block(b, to);
    vw_stage *stage = vw_add_stage(b, kind, &source, &target);
    stage->missing = &b->plan->missing;
    stage->encode.voxel_type = b->plan->input.type;
    stage->encode.channels = (int)vw_plan_channels(b->plan);
    stage->encode.least_alpha = b->plan->least_alpha;
    if (!vw_plan_has_constant(b->plan))
        stage->source.border = 0;
    return stage;
}

void vw_add_encoded_job(vw_builder *b, const vw_block *input)
{
    const vw_tile *tile = b->tile;
    const bool packs = vw_plan_packs(b->plan);
    const vw_type type = narrowest_encoded_type(b->plan);
    vw_plan *plan = &b->stages->encoded_plan;
    *plan = vw_plan_encoded_as(b->plan, type);

    vw_block encoded = {0};
    if (!b->is_prepared) {
        encoded = vw_scratch_take(&b->scratch, &tile->need.voxels, type, plan->input.components);
        add_conversion(b, packs ? VW_STAGE_PACK : VW_STAGE_PREMULTIPLY, input, &encoded)->mask =
            vw_mask_of_box(b->plan, tile->aux_inputs, &tile->need.voxels);
    }

    vw_tile *inner = &b->stages->encoded_tile;
    *inner = *tile;
    inner->plan = plan;
    inner->output = vw_scratch_take(&b->scratch, &tile->output.box, type, plan->output.components);
    const vw_builder outer = *b;
    b->tile = inner;
    b->plan = plan;
    b->outside = packs ? VW_OUTSIDE_KEY(vw_type_size(type)) : VW_OUTSIDE_MARK(type == VW_FLOAT64);
    vw_operation_of(plan)->add_stages(b, &encoded);
    b->tile = outer.tile;
    b->plan = outer.plan;
    b->outside = outer.outside;

    if (vw_tile_makes_output(tile))
        add_conversion(b, packs ? VW_STAGE_UNPACK : VW_STAGE_UNPREMULTIPLY, &inner->output,
                       &tile->output)
            ->clips = b->plan->clips;
}
