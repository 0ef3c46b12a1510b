#include "ops/defaults.h"

#include "core/error.h"
#include "plan/encoded.h"

enum { AIR_HU = -1000 };

/* Up to a span of 2, the linear taps of neighbouring output voxels leave no input voxel between
 * them. The excess is for a rotation that was written with few digits. */
static const double WIDEST_LINEAR_SPAN = 2.0002;

static void choose_interpolator(vw_plan *plan, vw_resample_options *options)
{
    if (options->values == VW_VALUES_LABELS && !options->gradient) {
        const bool is_too_wide = options->is_color && !vw_colours_fit_keys(&plan->input);
        options->interp[0] = is_too_wide ? VW_NEAREST : VW_LABEL;
        options->precision = options->precision == VW_TEXTURE ? 0 : options->precision;
    } else if (!options->antialias) {
        plan->antialias_above = WIDEST_LINEAR_SPAN;
    }
}

/* The constant does not depend on the output's type, since a sampler serves any. */
static void choose_fill(vw_plan *plan, vw_resample_options *options)
{
    const vw_type type = plan->output.type;
    const bool is_ct = options->values == VW_VALUES_CT;
    const bool has_nodata = options->has_nodata && !(is_ct && options->nodata_is_stated);
    const bool has_missing = has_nodata || options->mask;
    const double empty = is_ct ? AIR_HU : 0;
    plan->constant = has_missing ? NAN : empty;
    if (has_nodata && (vw_is_integer(type) || options->nodata_is_stated) &&
        vw_type_holds(type, options->nodata))
        options->fill = options->nodata;
    else if (vw_is_integer(type))
        options->fill = fmax(empty, (double)vw_integer_min(type));
    else
        options->fill = has_missing || options->axes[0] ? NAN : empty;
}

vw_status vw_choose_defaults(vw_plan *plan, vw_resample_options *options, vw_error *err)
{
    if ((unsigned)options->values > VW_VALUES_CT)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_value_kind", (int)options->values);
    if (options->nodata_is_stated && options->values == VW_VALUES_CT)
        options->has_nodata &= vw_type_holds(plan->output.type, options->nodata);
    plan->antialias_above = options->antialias;
    plan->constant = options->fill;
    const bool chooses = options->values && !options->argmax;
    if (chooses && !options->interp[0] && !options->interp[1] && !options->interp[2])
        choose_interpolator(plan, options);
    if (chooses && !options->has_fill && options->fill == 0)
        choose_fill(plan, options);
    if (options->has_constant)
        plan->constant = options->constant;
    return VW_OK;
}
