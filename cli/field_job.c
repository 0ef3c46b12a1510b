#include "field_job.h"

#include "job.h"
#include "messages.h"

static vw_status stream_field(job *work, const vw_sink *sink, void *plan, vw_error *err)
{
    return job_stream(work, plan, NULL, sink, err);
}

vw_status write_transform_field(const arguments *args, const vw_transform *transform,
                                vw_field_quantity quantity, const vw_grid *grid, vw_type type,
                                const vw_reader *like, vw_error *err)
{
    vw_plan *plan;
    TRY(blame(output_path(args),
              vw_plan_transform_field(transform, quantity, grid, type, &plan, err), err));
    const vw_status status = write_image(args, vw_plan_output(plan), (provenance){.grid = like},
                                         stream_field, plan, err);
    vw_plan_free(plan);
    return status;
}
