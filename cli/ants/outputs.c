#include "ants/outputs.h"

#include "ants/input.h"
#include "ants/interpolator.h"
#include "interrupt.h"
#include "job.h"
#include "messages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- The resampled image, with ANTs' types and its cast -------------------------------------- */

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

/* ---- The chain as one displacement field, a few rows at a time ------------------------------- */

enum { SLAB_VOXELS = 1 << 16 };

typedef struct field_job {
    const vw_transform *transform;
    vw_run_options run;
    vw_image_info info;
    int64_t slab_rows;
    double *points, *mapped; /* each has a slab's vectors */
} field_job;

static void list_points(const vw_grid *grid, const vw_box *slab, double *points)
{
    for (int64_t y = 0; y < slab->size[VW_Y]; y++)
        for (int64_t x = 0; x < slab->size[VW_X]; x++, points += grid->ndim) {
            const double index[3] = {(double)x, (double)(slab->start[VW_Y] + y),
                                     (double)slab->start[VW_Z]};
            double point[3];
            vw_grid_point(grid, index, point);
            memcpy(points, point, (size_t)grid->ndim * sizeof *point);
        }
}

/* Overwrites `field->points` with the slab's displacements, in the output's type. */
static vw_status make_slab(const field_job *field, const vw_box *slab, vw_error *err)
{
    const int64_t count = slab->size[VW_X] * slab->size[VW_Y];
    list_points(&field->info.grid, slab, field->points);
    TRY(vw_transform_points(field->transform, field->points, field->mapped, count, &field->run,
                            err));
    const size_t value_size = vw_type_size(field->info.type);
    for (size_t i = 0; i < (size_t)(count * field->info.components); i++) {
        const double shift = field->mapped[i] - field->points[i];
        const float narrow = (float)shift;
        memcpy((char *)field->points + i * value_size,
               value_size == sizeof shift ? (const void *)&shift : &narrow, value_size);
    }
    return VW_OK;
}

static vw_status stream_field(job *work, const vw_sink *sink, void *context, vw_error *err)
{
    const field_job *field = context;
    const vw_box whole = vw_box_of_image(&field->info);
    const int64_t height = whole.size[VW_Y], rows = height * whole.size[VW_Z];
    vw_report *report = &work->report;
    append(report->device, sizeof report->device, "cpu");
    append(report->device_name, sizeof report->device_name, "fields are always composed there");
    append(report->path, sizeof report->path, "points, double");

    for (int64_t row = 0; row < rows; report->tiles++) {
        const int64_t y = row % height;
        const int64_t count = height - y < field->slab_rows ? height - y : field->slab_rows;
        const vw_part slab = {{{0, y, row / height, 0}, {whole.size[VW_X], count, 1, 1}},
                              vw_buffer_packed(field->points, &field->info)};
        TRY(make_slab(field, &slab.box, err));
        report->work_seconds += job_lap(work);
        TRY(sink->write(sink->context, &slab, err));
        report->write_seconds += job_lap(work);
        row += count;
        progress_update(&work->bar, (double)row / (double)rows);
        TRY(check_interrupt(err));
    }
    erase_status_line();
    return VW_OK;
}

vw_status ants_write_field(const arguments *args, const vw_grid *grid,
                           const vw_transform *transform, vw_error *err)
{
    const char *device = arg_text(args, OPT_DEVICE);
    if (device && strcmp(device, "cpu") != 0 && strcmp(device, "auto") != 0)
        print_warning("--device %s is not used: fields are always composed on the CPU", device);
    const int ndim = vw_transform_ndim(transform);
    field_job field = {transform, run_options_from_flags(args),
                       .info = {*grid, .type = ants_real_type(args), .components = ndim}};
    field.run.device = "cpu"; /* on a GPU, each slab would upload the fields again */
    const int64_t width = field.info.grid.size[VW_X];
    field.slab_rows = width < SLAB_VOXELS ? SLAB_VOXELS / width : 1;
    field.points = calloc((size_t)(field.slab_rows * width), (size_t)ndim * sizeof(double));
    field.mapped = calloc((size_t)(field.slab_rows * width), (size_t)ndim * sizeof(double));
    const vw_status status =
        field.points && field.mapped
            ? write_image(args, &field.info, (provenance){0}, stream_field, &field, err)
            : fail(err, VW_ENOMEM, "out of memory for a row of the field");
    free(field.points);
    free(field.mapped);
    return status;
}
