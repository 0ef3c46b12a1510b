#include "ants/outputs.h"

#include "ants/input.h"
#include "ants/interpolator.h"
#include "job.h"
#include "messages.h"

#include <math.h>

typedef struct image_job {
    ants_input input;
    vw_plan *plan;
    const vw_sink *file;
} image_job;

static vw_status write_part(void *context, const vw_part *part, vw_error *err)
{
    const image_job *image = context;
    const vw_part stored = ants_stored_part(&image->input, part);
    return image->file->write(image->file->context, &stored, err);
}

static vw_status stream_image(job *work, const vw_sink *file, void *context, vw_error *err)
{
    image_job *image = context;
    image->file = file;
    const vw_source source = ants_input_source(&image->input);
    vw_sink sink = *file;
    sink.write = write_part;
    sink.context = image;
    TRY(job_stream(work, image->plan, &source, &sink, err));
    return vw_reader_verify(image->input.reader, err);
}

static vw_status plan_image(const arguments *args, const vw_image_info *input,
                            const vw_transform *transform, vw_plan **plan, vw_error *err)
{
    const vw_type named = arg_int(args, OPT_ANTS_TYPE), real = ants_real_type(args);
    const vw_type type = named ? named : real;
    const bool is_integer = type != VW_FLOAT32 && type != VW_FLOAT64;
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
    return plan_job(args, input, &grid, type, &options, plan, err);
}

vw_status ants_write_image(const arguments *args, const vw_transform *transform, vw_error *err)
{
    image_job image = {0};
    vw_status status = ants_input_open(args, vw_transform_ndim(transform), &image.input, err);
    if (status == VW_OK)
        status = plan_image(args, &image.input.info, transform, &image.plan, err);
    if (status == VW_OK) {
        print_image("input", input_path(args), vw_reader_info(image.input.reader));
        const vw_image_info stored = ants_stored_info(&image.input, vw_plan_output(image.plan));
        status = write_image(args, &stored, (provenance){.values = image.input.reader},
                             stream_image, &image, err);
    }
    vw_plan_free(image.plan);
    vw_reader_close(image.input.reader);
    return status;
}
