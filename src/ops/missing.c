#include "ops/missing.h"

#include "core/error.h"
#include "core/grid.h"
#include "math/vote.h"
#include "ops/describe.h"

#include <inttypes.h>

static vw_status describe_mask(vw_plan *plan, const vw_image *mask, vw_error *err)
{
    int64_t bytes;
    VW_TRY(vw_image_bytes(&mask->info, &bytes, err));
    VW_TRY(vw_check_same_size(&mask->info.grid, &plan->input.grid, "the input and its mask", err));
    const vw_image_info info = vw_info_completed(&mask->info), *input = &plan->input;
    if ((info.components != 1 && info.components != input->components) ||
        (info.frames != 1 && info.frames != input->frames))
        return vw_fail(err, VW_EINVAL,
                       "the mask has %" PRId64 " components and %" PRId64
                       " frames; it must have one of each, or the input's %" PRId64 " and %" PRId64,
                       info.components, info.frames, input->components, input->frames);
    if (!mask->buffer.data)
        return vw_fail(err, VW_EINVAL, "the mask's buffer is NULL");
    plan->missing.mask = (vw_image){info, mask->buffer};
    return VW_OK;
}

static vw_status describe_nodata(vw_plan *plan, double nodata, vw_error *err)
{
    if (vw_is_integer(plan->input.type) && isfinite(nodata) && fabs(nodata) >= 0x1p53 &&
        nodata != -0x1p63)
        return vw_fail(
            err, VW_EINVAL,
            "a no-data value of 2^53 or more cannot be told from its neighbours; give a mask");
    const vw_type types[] = {plan->input.type, plan->output.type};
    for (int i = 0; i < 2; i++)
        if (!vw_type_holds(types[i], nodata) &&
            (i == 0 || (vw_is_integer(types[i]) && !isnan(nodata))))
            return vw_fail(err, VW_EINVAL,
                           "%s, the %s's type, cannot hold the no-data value %.10g%s",
                           vw_type_name(types[i]), i ? "output" : "input", nodata,
                           i ? "; choose another type, or none as the no-data value" : "");
    plan->missing.has_nodata = !isnan(nodata);
    plan->missing.nodata = nodata;
    plan->missing.nodata_bits = vw_label_bits(nodata, plan->input.type);
    return VW_OK;
}

vw_status vw_describe_missing(vw_plan *plan, const vw_resample_options *options, vw_error *err)
{
    vw_missing *missing = &plan->missing;
    missing->applies = options->has_nodata || options->mask;
    missing->min_weight = options->has_min_weight ? options->min_weight : 0.5;
    if (!(missing->min_weight >= 0 && missing->min_weight <= 1))
        return vw_fail(err, VW_EINVAL, "the least weight is %g; it must be from 0 to 1",
                       missing->min_weight);
    if (options->mask)
        VW_TRY(describe_mask(plan, options->mask, err));
    if (options->has_nodata)
        VW_TRY(describe_nodata(plan, options->nodata, err));
    const vw_type type = plan->output.type;
    missing->keeps_nodata = missing->has_nodata && options->nodata_is_stated &&
                            !vw_is_integer(type) && vw_type_holds(type, missing->nodata);
    missing->result = vw_encode(!vw_is_integer(type) && !missing->keeps_nodata ? NAN
                                : missing->has_nodata                          ? missing->nodata
                                                                               : plan->fill,
                                type, VW_ROUND_NEAREST, 0);
    return VW_OK;
}
