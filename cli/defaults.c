#include "defaults.h"

#include "commands/command.h"
#include "memory_budget.h"
#include "messages.h"
#include "turning.h"

#include <math.h>
#include <string.h>

static vw_status refuse_both(const arguments *args, option_id yes, option_id no, vw_error *err)
{
    if (arg_find(args, yes) && arg_find(args, no))
        return fail(err, VW_EINVAL, "%s and %s contradict each other; give only one",
                    option_table[yes].name, option_table[no].name);
    return VW_OK;
}

vw_status find_kind(const arguments *args, vw_reader *input, bool looks, input_values *found,
                    vw_error *err)
{
    TRY(refuse_both(args, OPT_LABELS, OPT_NO_LABELS, err));
    const vw_value_kind stated = names_directions(args)
                                     ? VW_VALUES_PLAIN
                                     : vw_metadata_value_kind(vw_reader_metadata(input));
    vw_value_kind kind = stated;
    if (arg_find(args, OPT_LABELS))
        kind = VW_VALUES_LABELS;
    else if (input && looks && !names_directions(args))
        TRY(vw_reader_value_kind(input, &kind, err));
    if (!kind || (kind == VW_VALUES_LABELS && arg_find(args, OPT_NO_LABELS)))
        kind = VW_VALUES_PLAIN;
    *found = (input_values){.kind = kind,
                            .is_from_voxels = kind != stated && !arg_find(args, OPT_LABELS),
                            .is_marked_as_labels = stated == VW_VALUES_LABELS};
    return VW_OK;
}

bool has_geometry(const vw_reader *reader)
{
    const char *format = reader ? vw_reader_format(reader) : "raw";
    return strcmp(format, "raw") != 0 && strcmp(format, "npy") != 0 && strcmp(format, "Zarr") != 0;
}

static bool is_unsigned(vw_type type)
{
    return *vw_type_name(type) == 'u';
}

/* NumPy holds a picture as (H, W, 3), which without a layout would be read as a thin volume. */
static vw_status refuse_bare_picture(const arguments *args, const vw_reader *input, vw_error *err)
{
    enum { LEAST_SIDE = 16 };
    if (!input || has_geometry(input) || arg_find(args, OPT_LAYOUT) || arg_find(args, OPT_RAW_SIZE))
        return VW_OK;
    const vw_image_info *info = vw_reader_info(input);
    const int64_t *size = info->grid.size;
    if (info->type == VW_UINT8 && info->grid.ndim == 3 && (size[VW_X] == 3 || size[VW_X] == 4) &&
        size[VW_Y] >= LEAST_SIDE && size[VW_Z] >= LEAST_SIDE)
        return fail(err, VW_EINVAL,
                    "%s: its last axis of %d may hold colours; give --layout yxc for a picture, or "
                    "zyx for a volume",
                    input_path(args), (int)size[VW_X]);
    return VW_OK;
}

/* Without a header to tell, three or four bytes are a colour. */
static vw_status describe_colours(const arguments *args, const vw_metadata *header,
                                  const vw_image_info *info, vw_resample_options *options,
                                  vw_error *err)
{
    TRY(refuse_both(args, OPT_ALPHA, OPT_NO_ALPHA, err));
    const bool takes_alpha = !arg_find(args, OPT_NO_ALPHA) && !arg_find(args, OPT_GRADIENT) &&
                             !arg_find(args, OPT_ARGMAX);
    options->has_alpha =
        arg_find(args, OPT_ALPHA) || (takes_alpha && vw_metadata_has_alpha(header));
    options->is_color =
        vw_metadata_is_color(header) ||
        (info->type == VW_UINT8 && (info->components == 3 || info->components == 4) &&
         vw_metadata_value_kind(header) != VW_VALUES_LABELS);
    return VW_OK;
}

static vw_status fill_with_least(const arguments *args, vw_reader *input,
                                 vw_resample_options *options, vw_error *err)
{
    if (!input)
        return fail(err, VW_EINVAL,
                    "--fill min needs all of the input first; name a file as IN, "
                    "or give a number");
    vw_source source = {.struct_size = sizeof source};
    vw_reader_source(input, &source);
    if (source.sequential && !source.rewinds)
        TRY(vw_reader_spool(input, err));
    vw_reader_source(input, &source);
    const vw_image image = {*vw_reader_info(input), {.memory = VW_MEMORY_SOURCE, .data = &source}};
    vw_run_options run = run_options_from_flags(args);
    run.device = "cpu";
    double range[2];
    TRY(vw_find_range(&image, options, &run, range, err));
    options->has_fill = isfinite(range[0]);
    options->fill = options->has_fill ? range[0] : 0;
    return VW_OK;
}

vw_status describe_values(const arguments *args, vw_reader *input, const vw_image_info *info,
                          option_id fill_flag, bool needs_kind, vw_resample_options *options,
                          input_values *found, vw_error *err)
{
    TRY(refuse_bare_picture(args, input, err));
    const setting *fill = arg_find(args, fill_flag);
    const bool may_need_air =
        !fill && command_takes(args->command, &option_table[fill_flag]) && !is_unsigned(info->type);
    const bool may_take_modes = makes_pyramid(args, input) && !blends_values(args);
    TRY(find_kind(args, input, needs_kind || may_need_air || may_take_modes, found, err));
    TRY(describe_colours(args, vw_reader_metadata(input), info, options, err));
    options->values = found->kind;
    options->label_rule = arg_int(args, OPT_TIES);
    options->has_fill = fill != NULL;
    options->fill = arg_number(args, fill_flag);
    return arg_whole(args, fill_flag) ? fill_with_least(args, input, options, err) : VW_OK;
}

bool makes_pyramid(const arguments *args, const vw_reader *input)
{
    if (!(args->command->groups & GROUP_ZARR) ||
        !vw_external_output_format(output_path(args), arg_text(args, OPT_FORMAT)))
        return false;
    const char *inherited = vw_metadata_key(vw_reader_metadata(input), "zarr_levels");
    return strstr(output_path(args), ".zarr/labels/") ||
           (arg_find(args, OPT_LEVELS) ? arg_whole(args, OPT_LEVELS) > 1
                                       : inherited && strcmp(inherited, "1") != 0);
}

bool blends_values(const arguments *args)
{
    const setting *interp = arg_find(args, OPT_INTERP), *reduce = arg_find(args, OPT_REDUCE);
    bool blends = args->command == &smooth_command || args->command == &gradient_command ||
                  arg_find(args, OPT_GRADIENT) ||
                  (reduce && reduce->values->whole == VW_REDUCE_MEAN);
    for (int a = 0; interp && a < interp->count; a++)
        blends |= vw_interp_traits(interp->values[a].whole) & VW_INTERP_BLENDS;
    return blends;
}

bool needs_colours(const arguments *args)
{
    if (args->command == &preview_command)
        return !arg_find(args, OPT_LABELS) || arg_find(args, OPT_OVERLAY);
    return !arg_find(args, OPT_LABELS) && (arg_find(args, OPT_NO_LABELS) || blends_values(args));
}

vw_value_kind kind_of_output(const arguments *args, input_values input)
{
    const bool gives_labels = arg_find(args, OPT_ARGMAX) || arg_find(args, OPT_LABELS) ||
                              (input.kind == VW_VALUES_LABELS && !blends_values(args));
    if (gives_labels && !arg_find(args, OPT_NO_LABELS))
        return VW_VALUES_LABELS;
    const bool keeps_values = (arg_find(args, OPT_INTERP) || arg_find(args, OPT_REDUCE)) &&
                              !blends_values(args) && !arg_find(args, OPT_NO_LABELS);
    return input.is_marked_as_labels && !keeps_values ? VW_VALUES_PLAIN : VW_VALUES_UNKNOWN;
}

void tell_of_labels(const arguments *args, input_values found, const char *method)
{
    if (found.is_from_voxels && found.kind == VW_VALUES_LABELS)
        print_note("the voxels of %s look like labels, so it takes %s; if they are not, give "
                   "--no-labels",
                   input_path(args), method);
}

void tell_of_air(const arguments *args, input_values found, const vw_resample_options *options,
                 const vw_plan *plan)
{
    const vw_type type = vw_plan_output(plan)->type;
    const bool is_missing = (options->has_nodata && !options->nodata_is_stated) ||
                            (options->mask && type >= VW_FLOAT16);
    if (found.is_from_voxels && found.kind == VW_VALUES_CT && !options->has_fill && !is_missing &&
        !is_unsigned(type) && vw_plan_uses_fill(plan))
        print_note("the voxels of %s look like a CT scan, so the outside is air (--fill -1000); "
                   "if they are not, give --fill 0",
                   input_path(args));
}
