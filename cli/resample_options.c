#include "resample_options.h"

#include "commands/command.h"
#include "defaults.h"
#include "files.h"
#include "messages.h"

#include <inttypes.h>
#include <math.h>

static vw_status check_mask(const arguments *args, const vw_image_info *mask,
                            const vw_image_info *input, bool compare_places, vw_error *err)
{
    const char *path = arg_text(args, OPT_MASK);
    const vw_grid ours = vw_grid_of_size(input->grid.ndim, input->grid.size);
    const vw_grid theirs = vw_grid_of_size(mask->grid.ndim, mask->grid.size);
    const bool sizes_agree = vw_grids_match(&ours, &theirs);
    if (!sizes_agree || (compare_places && !vw_grids_match(&input->grid, &mask->grid)))
        return fail(err, VW_EFORMAT,
                    "%s: the mask differs from %s in its %s; put it on that grid with 'voxwarp "
                    "resample %s mask.nrrd --like %s --interp nearest'",
                    path, input_path(args), sizes_agree ? "spacing, origin or direction" : "size",
                    path, input_path(args));
    if ((mask->components > 1 && mask->components != input->components) ||
        (mask->frames > 1 && mask->frames != input->frames))
        return fail(err, VW_EFORMAT,
                    "%s: the mask has %" PRId64 " components and %" PRId64
                    " frames; give it one of each, or as many as %s has",
                    path, mask->components, mask->frames, input_path(args));
    return VW_OK;
}

static vw_status read_mask(const arguments *args, const vw_image_info *input,
                           bool input_has_geometry, held_image *mask, vw_error *err)
{
    TRY(open_mask(args, OPT_MASK, &mask->reader, err));
    TRY(check_mask(args, vw_reader_info(mask->reader), input,
                   input_has_geometry && has_geometry(mask->reader), err));
    return hold_image(args, mask, err);
}

/* Scores and derivatives have no rule for missing data. NaN spreads through them, which shows. */
static vw_status take_stated_nodata(const arguments *args, const vw_metadata *header,
                                    vw_resample_options *options, vw_error *err)
{
    double nodata;
    if (!vw_metadata_nodata(header, &nodata))
        return VW_OK;
    if (command_takes(args->command, &option_table[OPT_NODATA]) && !arg_find(args, OPT_ARGMAX)) {
        options->has_nodata = options->nodata_is_stated = true;
        options->nodata = nodata;
    } else if (!isnan(nodata) && vw_metadata_value_kind(header) != VW_VALUES_CT) {
        return fail(err, VW_EINVAL,
                    "%s: its header says that %.17g is missing data, which this job would take for "
                    "a value; make those NaN first, with 'voxwarp resample IN OUT --nodata %.17g "
                    "--type float32'",
                    input_path(args), nodata, nodata);
    }
    return VW_OK;
}

vw_status missing_data_from_flags(const arguments *args, const vw_image_info *input,
                                  const vw_reader *reader, held_image *mask,
                                  vw_resample_options *options, vw_error *err)
{
    options->has_nodata = arg_find(args, OPT_NODATA) && !arg_whole(args, OPT_NODATA);
    options->nodata = arg_number(args, OPT_NODATA);
    if (!arg_find(args, OPT_NODATA))
        TRY(take_stated_nodata(args, vw_reader_metadata(reader), options, err));
    options->has_min_weight = arg_find(args, OPT_MIN_WEIGHT) != NULL;
    options->min_weight = arg_number(args, OPT_MIN_WEIGHT);
    options->mask = arg_find(args, OPT_MASK) ? &mask->image : NULL;
    TRY(vw_refuse_unused_options(options, err));
    return options->mask ? read_mask(args, input, has_geometry(reader), mask, err) : VW_OK;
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
    TRY(vw_refuse_unused_options(options, err));
    if (arg_find(args, OPT_KERNEL_A) && options->kernel_a == 0) /* which stands for the default */
        return fail(err, VW_EINVAL, "--kernel-a must be below 0");
    return VW_OK;
}
