#include "ops/labels.h"

#include "core/error.h"
#include "plan/encoded.h"
#include "plan/kernels.h"

#include <inttypes.h>

static vw_status describe_argmax(vw_plan *plan, const vw_resample_options *options, vw_type type,
                                 vw_error *err)
{
    bool suits = plan->kind != VW_OP_VOTE && !options->antialias && !plan->extrapolates &&
                 !vw_plan_has_constant(plan) && !options->has_nodata && !options->mask &&
                 options->precision != VW_TEXTURE;
    for (int a = 0; a < 3; a++)
        suits &= plan->axis[a].taps <= 2 && !vw_axis_is_general(&plan->axis[a]) &&
                 !plan->axis[a].interpolator->averages &&
                 plan->axis[a].domain != VW_DOMAIN_REPEATED;
    if (!suits)
        return vw_fail(err, VW_EINVAL,
                       "argmax takes nearest or linear interpolation, without antialiasing, "
                       "extrapolation, missing data, textures or the boundary constant");
    const int64_t classes = plan->input.components;
    if (!type)
        type = classes <= 1 << 8 ? VW_UINT8 : classes <= 1 << 16 ? VW_UINT16 : VW_UINT32;
    if (!vw_is_integer(type) || classes > 1 << 24 || !vw_type_holds(type, (double)classes - 1))
        return vw_fail(err, VW_EINVAL,
                       "the labels of %" PRId64 " classes cannot be %s; they need an integer type "
                       "that holds them, and may be up to 2^24",
                       classes, vw_type_name(type));
    plan->kind = VW_OP_ARGMAX;
    plan->score_type = options->score_type;
    plan->output.type = type;
    plan->output.components = 1;
    return VW_OK;
}

vw_status vw_check_colour_vote(const vw_plan *plan, vw_error *err)
{
    if (!plan->is_color || vw_colours_fit_keys(&plan->input))
        return VW_OK;
    return vw_fail(err, VW_EINVAL,
                   "a vote takes whole colours of up to 64 bits, and these are %" PRId64
                   " of %s; convert them to uint8 or uint16 first",
                   plan->input.components, vw_type_name(plan->input.type));
}

vw_status vw_describe_labels(vw_plan *plan, const vw_resample_options *options, vw_type type,
                             vw_error *err)
{
    if ((unsigned)options->label_rule > VW_TIES_TO_SMALLEST)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_label_rule", (int)options->label_rule);
    if (options->label_rule == VW_HALF_OR_ZERO &&
        (options->interp[0] != VW_LABEL || options->antialias || options->has_nodata ||
         options->mask || plan->is_color))
        return vw_fail(err, VW_EINVAL,
                       "that label rule is for the interpolator label, without antialiasing, "
                       "missing data or colours");
    plan->label_rule = (int)(options->label_rule ? options->label_rule : VW_TIES_TO_NEAREST);
    if (plan->kind == VW_OP_VOTE)
        VW_TRY(vw_check_colour_vote(plan, err));
    const vw_type rounded = options->score_type;
    if (rounded && !(options->argmax && (rounded == VW_FLOAT16 || rounded == VW_BFLOAT16)))
        return vw_fail(err, VW_EINVAL, "score_type is for argmax, and is float16 or bfloat16");
    return options->argmax ? describe_argmax(plan, options, type, err) : VW_OK;
}
