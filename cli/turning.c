#include "turning.h"

#include "messages.h"

#include <string.h>

static vw_turning_options options_from_flags(const arguments *args)
{
    return (vw_turning_options){.struct_size = sizeof(vw_turning_options),
                                .tensors = arg_text(args, OPT_TENSORS),
                                .vector_axes = arg_text(args, OPT_VECTOR_AXES),
                                .vectors = arg_find(args, OPT_VECTORS) != NULL};
}

bool names_directions(const arguments *args)
{
    const vw_turning_options said = options_from_flags(args);
    return said.vectors || said.vector_axes || (said.tensors && strcmp(said.tensors, "none") != 0);
}

vw_status group_frames(const arguments *args, vw_reader *input, input_turning *turning,
                       vw_error *err)
{
    const vw_turning_options said = options_from_flags(args);
    int count;
    TRY(blame(input_path(args), vw_frames_per_value(vw_reader_info(input), &said, &count, err),
              err));
    turning->groups_frames = count > 1;
    return turning->groups_frames ? vw_reader_group_frames(input, count, err) : VW_OK;
}

vw_status choose_turning(const arguments *args, const vw_reader *input, const vw_image_info *info,
                         const vw_grid *output, vw_resample_options *options,
                         input_turning *turning, vw_error *err)
{
    const vw_turning_options said = options_from_flags(args);
    const vw_status status = vw_turning_choose(vw_reader_metadata(input), info, output, options,
                                               &said, &turning->chosen, err);
    options->reorientation = vw_turning_reorientation(turning->chosen);
    return blame(input_path(args), status, err);
}
