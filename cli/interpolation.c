#include "interpolation.h"

#include "messages.h"

static const struct {
    option_id id;
    vw_interp_trait trait;
} kernel_flags[] = {
    {OPT_KERNEL_RADIUS, VW_INTERP_TAKES_RADIUS},
    {OPT_KERNEL_SIGMA, VW_INTERP_TAKES_SIGMA},
    {OPT_KERNEL_ALPHA, VW_INTERP_TAKES_SIGMA},
    {OPT_KERNEL_A, VW_INTERP_TAKES_A},
};

/* A kernel flag that would do nothing most likely means that --interp was forgotten. */
static vw_status check_kernel_flags(const arguments *args, const vw_interp interp[3], vw_error *err)
{
    const unsigned traits =
        vw_interp_traits(interp[0]) | vw_interp_traits(interp[1]) | vw_interp_traits(interp[2]);
    for (int i = 0; i < COUNT(kernel_flags); i++) {
        const setting *given = arg_find(args, kernel_flags[i].id);
        if (!given || traits & kernel_flags[i].trait)
            continue;
        char names[256] = "";
        for (vw_interp each = 1; vw_interp_name(each); each++)
            if (vw_interp_traits(each) & kernel_flags[i].trait)
                append(names, sizeof names, "%s%s", *names ? " or " : "", vw_interp_name(each));
        return fail(err, VW_EINVAL, "%s would have no effect; it needs --interp %s",
                    setting_name(given), names);
    }
    if (arg_find(args, OPT_KERNEL_A) && arg_number(args, OPT_KERNEL_A) == 0)
        return fail(err, VW_EINVAL, "--kernel-a must be below 0");
    return VW_OK;
}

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
    return check_kernel_flags(args, options->interp, err);
}
