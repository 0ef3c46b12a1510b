/* The deformation field and the two Jacobians of transformix. */
#include "job.h"
#include "messages.h"
#include "transformix/outputs.h"

#include <stdlib.h>
#include <string.h>

enum { SERIES_COMPONENTS = 4 };

typedef struct field_job {
    const registration *work;
    vw_field_quantity quantity;
    job *run;
    const vw_sink *output;
    int64_t frame;
} field_job;

/* The vectors of a series have a fourth component, along time, which is 0. */
static vw_status write_widened(const field_job *field, const vw_part *part, vw_error *err)
{
    const int64_t *size = part->box.size, *stride = part->buffer.stride;
    const vw_image_info info = {vw_grid_of_size(2, size), VW_FLOAT32,
                                .components = SERIES_COMPONENTS};
    float *vectors = calloc((size_t)(size[VW_X] * size[VW_Y]), SERIES_COMPONENTS * sizeof(float));
    vw_part plane = {part->box, vw_buffer_packed(vectors, &info)};
    plane.box.size[VW_Z] = 1;
    vw_status status = vectors ? VW_OK : fail(err, VW_ENOMEM, "out of memory for the field");
    for (int64_t z = 0; z < size[VW_Z] && status == VW_OK; z++, plane.box.start[VW_Z]++) {
        const char *first = (char *)part->buffer.data + part->buffer.offset + z * stride[VW_Z];
        for (int64_t y = 0, voxel = 0; y < size[VW_Y]; y++)
            for (int64_t x = 0; x < size[VW_X]; x++, voxel++)
                for (int c = 0; c < 3; c++)
                    memcpy(&vectors[voxel * SERIES_COMPONENTS + c],
                           first + y * stride[VW_Y] + x * stride[VW_X] + c * stride[VW_COMPONENT],
                           sizeof(float));
        status = field->output->write(field->output->context, &plane, err);
    }
    free(vectors);
    return status;
}

static bool has_time_component(const field_job *field)
{
    return field->work->result.ndim == 4 && field->quantity == VW_DISPLACEMENT;
}

static vw_status write_part(void *context, const vw_part *part, vw_error *err)
{
    const field_job *field = context;
    vw_part placed = *part;
    placed.box.start[VW_FRAME] = field->frame;
    return has_time_component(field) ? write_widened(field, &placed, err)
                                     : field->output->write(field->output->context, &placed, err);
}

static vw_status stream_frame(void *context, int64_t frame, const vw_transform *transform,
                              vw_error *err)
{
    field_job *field = context;
    field->frame = frame;
    vw_sink sink = *field->output;
    sink.write = write_part;
    sink.context = field;
    vw_plan *plan;
    TRY(registration_blame(field->work,
                           vw_plan_transform_field(transform, field->quantity,
                                                   &field->work->result.grid, VW_FLOAT32, &plan,
                                                   err),
                           err));
    const vw_status status = job_stream(field->run, plan, NULL, &sink, err);
    vw_plan_free(plan);
    return status;
}

static vw_status stream_frames(job *run, const vw_sink *output, void *context, vw_error *err)
{
    field_job *field = context;
    field->run = run;
    field->output = output;
    return registration_each_frame(field->work, stream_frame, field, err);
}

vw_status transformix_write_field(const arguments *args, const registration *work,
                                  vw_field_quantity quantity, vw_error *err)
{
    const int ndim = work->result.ndim;
    vw_image_info info = work->result.info;
    info.type = VW_FLOAT32;
    info.components = quantity == VW_DISPLACEMENT      ? ndim
                      : quantity == VW_JACOBIAN_MATRIX ? ndim * ndim
                                                       : 1;
    field_job field = {work, .quantity = quantity};
    return write_image(args, &info, (provenance){0}, stream_frames, &field, err);
}
