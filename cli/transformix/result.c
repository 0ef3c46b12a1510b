/* The resampled image of transformix, with its types and its casts. */
#include "ants/input.h"
#include "job.h"
#include "messages.h"
#include "transformix/outputs.h"

#include <math.h>

/* ---- Casts ----------------------------------------------------------------------------------- */

static bool is_integer(vw_type type)
{
    return type < VW_FLOAT16;
}

static void truncate_floats(const vw_part *part, vw_type type)
{
    const int64_t *size = part->box.size, *stride = part->buffer.stride;
    char *first = (char *)part->buffer.data + part->buffer.offset;
    for (int64_t i = 0; i < size[VW_Y] * size[VW_Z]; i++) {
        char *voxel = first + i / size[VW_Y] * stride[VW_Z] + i % size[VW_Y] * stride[VW_Y];
        for (int64_t x = 0; x < size[VW_X]; x++, voxel += stride[VW_X]) {
            if (type == VW_FLOAT32)
                *(float *)voxel = truncf(*(float *)voxel);
            else if (type == VW_FLOAT64)
                *(double *)voxel = trunc(*(double *)voxel);
        }
    }
}

/* One frame on its way between the two files. */
typedef struct frame_job {
    const registration *work;
    job *run;
    const vw_sink *output;
    int64_t frame;
    vw_source input;
} frame_job;

static vw_status read_part(void *context, const vw_part *part, vw_error *err)
{
    const frame_job *each = context;
    TRY(each->input.read(each->input.context, part, err));
    if (is_integer(each->work->result.internal_type) && !is_integer(each->work->input_info.type))
        truncate_floats(part, each->work->input_info.type);
    return VW_OK;
}

static vw_status write_part(void *context, const vw_part *part, vw_error *err)
{
    const frame_job *each = context;
    const vw_elastix_result *result = &each->work->result;
    if (is_integer(result->internal_type) && !is_integer(result->info.type))
        truncate_floats(part, result->info.type);
    vw_part placed = *part;
    placed.box.start[VW_FRAME] = each->frame;
    return each->output->write(each->output->context, &placed, err);
}

/* ---- Resampling ------------------------------------------------------------------------------ */

static vw_status plan_frame(const arguments *args, const registration *work,
                            const vw_transform *transform, vw_plan **plan, vw_error *err)
{
    const vw_elastix_result *result = &work->result;
    const vw_type type = result->info.type;
    const bool truncates = is_integer(type) || is_integer(result->internal_type);
    const vw_resample_options options = {
        .struct_size = sizeof options,
        .transform = transform,
        .interp = {result->interp[VW_X], result->interp[VW_Y], result->interp[VW_Z]},
        .fill = truncates ? trunc(result->fill) : result->fill,
        .precision = result->internal_type == VW_FLOAT64 ? VW_DOUBLE : VW_SINGLE,
        .rounding = VW_ROUND_TRUNCATE,
    };
    vw_image_info frame = work->input_info;
    frame.frames = 1;
    return registration_blame(
        work, plan_job(args, &frame, &result->grid, type, &options, plan, err), err);
}

static vw_status stream_frame(void *context, int64_t frame, const vw_transform *transform,
                              vw_error *err)
{
    frame_job *each = context;
    each->frame = frame;
    const registration *work = each->work;
    /* ANTs' view of a file is ITK's, and so elastix's too. */
    ants_input input = {.reader = work->input, .info = work->input_info, .first_frame = frame};
    vw_source source = each->input = ants_input_source(&input);
    source.read = read_part;
    source.context = each;
    vw_sink sink = *each->output;
    sink.write = write_part;
    sink.context = each;
    vw_plan *plan = NULL;
    vw_status status = plan_frame(each->run->args, work, transform, &plan, err);
    if (status == VW_OK)
        status = job_stream(each->run, plan, &source, &sink, err);
    vw_plan_free(plan);
    return status;
}

static vw_status stream_frames(job *run, const vw_sink *output, void *context, vw_error *err)
{
    const registration *work = context;
    frame_job each = {work, run, .output = output};
    if (work->result.info.frames > 1) /* a frame's run need not read that frame to its end */
        TRY(vw_reader_spool(work->input, err));
    TRY(registration_each_frame(work, stream_frame, &each, err));
    return vw_reader_verify(work->input, err);
}

vw_status transformix_write_result(const arguments *args, const registration *work, vw_error *err)
{
    vw_image_info info = work->result.info;
    info.grid.unit_mm = work->input_info.grid.unit_mm;
    print_image("input", input_path(args), vw_reader_info(work->input));
    return write_image(args, &info, (provenance){.values = work->input}, stream_frames,
                       (void *)work, err);
}
