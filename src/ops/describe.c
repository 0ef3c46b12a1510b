#include "ops/describe.h"

#include "core/error.h"
#include "core/grid.h"
#include "math/convert.h"

#include <inttypes.h>

static vw_status describe_images(vw_plan *plan, const vw_image_info *input, const vw_grid *grid,
                                 vw_type type, vw_error *err)
{
    int64_t bytes;
    VW_TRY(vw_image_bytes(input, &bytes, err));
    VW_TRY(vw_grid_validate(grid, err));
    plan->input = plan->output = vw_info_completed(input);
    plan->output.grid = vw_grid_completed(grid);
    plan->output.type = type ? type : input->type;
    return vw_image_bytes(&plan->output, &bytes, err);
}

static int order_of(vw_interp interp)
{
    switch (interp) {
    case VW_NEAREST: return 0;
    case VW_CUBIC: return 3;
    default: return interp >= VW_BSPLINE0 ? (int)(interp - VW_BSPLINE0) : 1;
    }
}

static vw_status describe_axis(vw_plan *plan, int a, const vw_resample_options *options,
                               vw_error *err)
{
    const int64_t length = plan->input.grid.size[a];
    const vw_interp interp = options->interp[a] ? options->interp[a] : options->interp[0];
    vw_boundary boundary = options->boundary[a] ? options->boundary[a] : options->boundary[0];
    vw_domain domain = options->domain[a] ? options->domain[a] : options->domain[0];
    plan->axis[a] =
        (vw_axis){.taps = 1, .whole = {.size = length, .length = length, .boundary = VW_CLAMP}};
    if (a >= plan->input.grid.ndim)
        return VW_OK;
    if ((unsigned)interp > VW_BSPLINE5)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_interp", (int)interp);
    if ((unsigned)boundary > VW_CONSTANT)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_boundary", (int)boundary);
    if ((unsigned)domain > VW_DOMAIN_REPEATED)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_domain", (int)domain);

    if (!boundary || boundary == VW_FILL) { /* ITK's rule */
        boundary = interp >= VW_CUBIC ? VW_MIRROR : VW_CLAMP;
        domain = domain ? domain : VW_DOMAIN_FACES;
    }
    if (domain == VW_DOMAIN_REPEATED && length == 1) /* there is only the one value to repeat */
        return VW_OK;
    const int order = order_of(interp);
    plan->axis[a].taps = order + 1;
    plan->axis[a].prefilter = order > 1 && !options->no_prefilter ? order : 0;
    plan->axis[a].domain = domain;
    plan->axis[a].whole.boundary = boundary;
    return VW_OK;
}

static bool type_holds(vw_type type, double value)
{
    if (vw_is_integer(type))
        return value == floor(value) && value >= (double)vw_integer_min(type) &&
               value < vw_integer_limit(type);
    return !isfinite(value) || isfinite(vw_decode(vw_encode(value, type, 0, 0), type));
}

static bool single_suffices(vw_type type)
{
    return vw_type_size(type) <= (vw_is_integer(type) ? 2 : 4);
}

static vw_status describe_values(vw_plan *plan, vw_resample_options *options, vw_error *err)
{
    if ((unsigned)options->precision > VW_DOUBLE)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_precision", (int)options->precision);
    if ((unsigned)options->rounding > VW_ROUND_HALF_AWAY)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_rounding", (int)options->rounding);
    if (!type_holds(plan->output.type, options->fill))
        return vw_fail(err, VW_EINVAL,
                       "%s cannot hold the fill value %.10g; choose another value or output type",
                       vw_type_name(plan->output.type), options->fill);
    if (!options->precision)
        options->precision = single_suffices(plan->input.type) && single_suffices(plan->output.type)
                                 ? VW_SINGLE
                                 : VW_DOUBLE;
    const bool high_order =
        plan->axis[0].taps > 4 || plan->axis[1].taps > 4 || plan->axis[2].taps > 4;
    plan->error_bound = options->precision == VW_DOUBLE ? 1e-11 : high_order ? 1e-4 : 1e-5;
    plan->rounding = options->rounding;
    plan->fill = options->fill;
    return VW_OK;
}

vw_status vw_describe_job(vw_plan *plan, const vw_image_info *input, const vw_grid *grid,
                          vw_type type, const vw_resample_options *given,
                          vw_resample_options *options, vw_error *err)
{
    VW_TRY(vw_options_read(options, sizeof *options, given, "vw_resample_options", err));
    *plan = (vw_plan){0};
    VW_TRY(describe_images(plan, input, grid, type, err));
    for (int a = 0; a < 3; a++)
        VW_TRY(describe_axis(plan, a, options, err));
    return describe_values(plan, options, err);
}

vw_status vw_check_image_pair(const vw_image *input, const vw_image *output, vw_error *err)
{
    if (!input || !output)
        return vw_fail(err, VW_EINVAL, "the %s image is NULL", input ? "output" : "input");
    int64_t bytes;
    VW_TRY(vw_image_bytes(&input->info, &bytes, err));
    VW_TRY(vw_image_bytes(&output->info, &bytes, err));
    const vw_image_info from = vw_info_completed(&input->info),
                        to = vw_info_completed(&output->info);
    if (from.components != to.components || from.frames != to.frames)
        return vw_fail(err, VW_EINVAL,
                       "the input has %" PRId64 " components and %" PRId64
                       " frames, but the output has %" PRId64 " and %" PRId64,
                       from.components, from.frames, to.components, to.frames);
    return VW_OK;
}

vw_status vw_check_same_size(const vw_grid *a, const vw_grid *b, const char *names, vw_error *err)
{
    bool same = a->ndim == b->ndim;
    for (int i = 0; same && i < a->ndim; i++)
        same = a->size[i] == b->size[i];
    return same ? VW_OK : vw_fail(err, VW_EINVAL, "%s must have the same size", names);
}
