#include "ants/outputs.h"

#include "ants/directions.h"
#include "ants/input.h"
#include "ants/interpolator.h"
#include "job.h"
#include "messages.h"

#include <math.h>

typedef struct image_job {
    ants_input input;
    ants_directions directions;
    vw_plan *plan;
    vw_source voxels;
    const vw_sink *file;
} image_job;

static vw_status read_part(void *context, const vw_part *part, vw_error *err)
{
    const image_job *image = context;
    TRY(image->voxels.read(image->voxels.context, part, err));
    ants_directions_prepare(&image->directions, part, &image->input.info);
    return VW_OK;
}

static vw_status write_part(void *context, const vw_part *part, vw_error *err)
{
    const image_job *image = context;
    ants_directions_finish(&image->directions, part, vw_plan_output(image->plan));
    const vw_part stored = ants_stored_part(&image->input, part);
    return image->file->write(image->file->context, &stored, err);
}

static vw_status stream_image(job *work, const vw_sink *file, void *context, vw_error *err)
{
    image_job *image = context;
    image->file = file;
    vw_source source = image->voxels = ants_input_source(&image->input);
    source.read = read_part;
    source.context = image;
    vw_sink sink = *file;
    sink.write = write_part;
    sink.context = image;
    TRY(job_stream(work, image->plan, &source, &sink, err));
    return vw_reader_verify(image->input.reader, err);
}

static vw_status plan_image(const arguments *args, const vw_transform *transform, image_job *image,
                            vw_error *err)
{
    const vw_image_info *input = &image->input.info;
    const vw_type named = arg_int(args, OPT_ANTS_TYPE), real = ants_real_type(args);
    if (named && image->input.kind == ANTS_TENSOR)
        print_warning("-u is ignored with -e tensor, as it is in ANTs");
    const vw_type type = named && image->input.kind != ANTS_TENSOR ? named : real;
    const bool is_integer = type != VW_FLOAT32 && type != VW_FLOAT64;
    if (is_integer && ants_kind_turns(image->input.kind))
        return fail(err, VW_EINVAL, "-u %s is not supported for vectors; give float or double",
                    arg_text(args, OPT_ANTS_TYPE));
    const bool keeps_double = real == VW_FLOAT64 && (type == VW_FLOAT64 || type == VW_INT32);
    const double fill = arg_number(args, OPT_ANTS_FILL);
    vw_resample_options options = {
        .struct_size = sizeof options,
        .transform = transform,
        .fill = is_integer ? trunc(fill) : fill,
        .precision = keeps_double ? VW_DOUBLE : VW_SINGLE,
        .rounding = VW_ROUND_TRUNCATE,
    };
    vw_grid grid;
    TRY(ants_interpolator(args, &input->grid, &options, err));
    TRY(ants_reference_grid(args, input->grid.ndim, &grid, err));
    TRY(ants_directions_choose(&image->input, &grid, &options, &image->directions, err));
    return plan_job(args, input, &grid, type, &options, &image->plan, err);
}

vw_status ants_write_image(const arguments *args, const vw_transform *transform, vw_error *err)
{
    image_job image = {0};
    vw_status status = ants_input_open(args, vw_transform_ndim(transform), &image.input, err);
    if (status == VW_OK)
        status = plan_image(args, transform, &image, err);
    if (status == VW_OK) {
        print_image("input", input_path(args), vw_reader_info(image.input.reader));
        const vw_image_info stored = ants_stored_info(&image.input, vw_plan_output(image.plan));
        const provenance from = {.values = image.input.reader, .header = image.directions.header};
        status = write_image(args, &stored, from, stream_image, &image, err);
    }
    vw_plan_free(image.plan);
    vw_metadata_free(image.directions.header);
    vw_reader_close(image.input.reader);
    return status;
}
