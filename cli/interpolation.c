#include "interpolation.h"

#include "messages.h"

vw_status interpolation_from_flags(const arguments *args, int ndim, vw_resample_options *options,
                                   vw_error *err)
{
    value interp[3], boundary[3], sigma[3];
    TRY(setting_by_axis(arg_find(args, OPT_INTERP), ndim, interp, err));
    TRY(setting_by_axis(arg_find(args, OPT_BOUNDARY), ndim, boundary, err));
    TRY(setting_by_axis(arg_find(args, OPT_KERNEL_SIGMA), ndim, sigma, err));
    *options = (vw_resample_options){
        .struct_size = sizeof *options,
        .precision = arg_int(args, OPT_PRECISION),
        .rounding = arg_int(args, OPT_ROUNDING),
        .no_prefilter = arg_find(args, OPT_NO_PREFILTER) != NULL,
        .kernel_radius = arg_int(args, OPT_KERNEL_RADIUS),
        .kernel_alpha = arg_number(args, OPT_KERNEL_ALPHA),
        .kernel_a = arg_number(args, OPT_KERNEL_A),
        .antialias = arg_find(args, OPT_ANTIALIAS) != NULL,
        .extrapolate = arg_find(args, OPT_EXTRAPOLATE) != NULL,
        .argmax = arg_find(args, OPT_ARGMAX) != NULL,
        .clip = arg_find(args, OPT_CLIP) != NULL,
    };
    for (int a = 0; a < ndim; a++) {
        options->interp[a] = (vw_interp)interp[a].whole;
        options->boundary[a] = (vw_boundary)boundary[a].whole;
        options->kernel_sigma[a] = sigma[a].number;
    }
    TRY(vw_refuse_unused_options(options, err));
    if (arg_find(args, OPT_KERNEL_A) && options->kernel_a == 0) /* which stands for the default */
        return fail(err, VW_EINVAL, "--kernel-a must be below 0");
    return VW_OK;
}
