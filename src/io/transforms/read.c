/* Reading a transform file: finding its images, and giving the result the form that is wanted. */
#include "io/fs/path.h"
#include "io/transforms/registry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- The images that were registered --------------------------------------------------------- */

static bool is_given(const vw_image_header *header)
{
    return header->path || header->grid;
}

static vw_status find_image(const vw_image_header *header, const vw_read_options *options,
                            bool takes_any_unit, const char *role, vw_registered_image *image,
                            vw_error *err)
{
    if (!is_given(header))
        return VW_OK;
    const vw_grid *grid = header->grid;
    const vw_metadata *metadata = header->metadata;
    vw_reader *reader = NULL;
    vw_status status = VW_OK;
    if (header->path) {
        const vw_read_options of_image = {sizeof of_image, .nifti_form = options->nifti_form,
                                          .warn = options->warn,
                                          .warn_context = options->warn_context,
                                          .allow_outside_data = options->allow_outside_data};
        status = vw_reader_open(header->path, &of_image, &reader, err);
        grid = status == VW_OK ? &vw_reader_info(reader)->grid : NULL;
        metadata = vw_reader_metadata(reader);
    }
    if (status == VW_OK) {
        vw_grid seen = *grid;
        seen.unit_mm = takes_any_unit ? 0 : grid->unit_mm;
        image->has_other_unit = grid->unit_mm != 0 && grid->unit_mm != 1;
        status = vw_describe_registered_image(&seen, metadata, image, err);
    }
    vw_reader_close(reader);
    return vw_name_file("", role, status, err);
}

static vw_status find_images(const vw_transform_file *file, const vw_transform_format *format,
                             vw_transform_reading *reading, vw_error *err)
{
    const bool names_moving = is_given(&file->moving), names_reference = is_given(&file->reference);
    if (!format->takes_images && (names_moving || names_reference))
        return vw_fail(err, VW_EINVAL, "this is %s, which needs no %s image; leave that out",
                       format->name, names_moving ? "moving" : "reference");
    if (!format->takes_images)
        return VW_OK;
    reading->moving.is_named = names_moving;
    reading->reference.is_named = names_reference;
    const vw_image_header *moving = file->inverse ? &file->output : &file->input;
    const vw_image_header *reference = file->inverse ? &file->input : &file->output;
    VW_TRY(find_image(names_moving ? &file->moving : moving, reading->options,
                      format->takes_any_unit, "the moving image", &reading->moving, err));
    return find_image(names_reference ? &file->reference : reference, reading->options,
                      format->takes_any_unit, "the reference image", &reading->reference, err);
}

/* ---- Reading --------------------------------------------------------------------------------- */

static vw_status prepare(const vw_transform_file *file, vw_transform_reading *reading,
                         vw_nifti_header *nifti, const vw_transform_format **format, vw_error *err)
{
    if (file->format) {
        const bool has_colon = vw_path_ends_with(file->format, ":"); /* as messages list it */
        reading->prefix = vw_transform_prefix_named(file->format, strlen(file->format) - has_colon);
        if (!reading->prefix)
            return vw_fail(err, VW_EINVAL, "there is no format \"%.40s\"; a matrix takes %s",
                           file->format, vw_list_prefixes(false).text);
    }
    VW_TRY(vw_transform_format_find(reading, nifti, format, err));
    if (reading->per_frame && !(*format)->holds_frames)
        return vw_fail(err, VW_EFORMAT, "this is %s, which holds no list of transforms",
                       (*format)->name);
    return find_images(file, *format, reading, err);
}

static vw_status read_file(const vw_transform_file *file, const vw_read_options *options,
                           bool per_frame, vw_transform_reading *reading, vw_error *err)
{
    vw_read_options ours;
    VW_TRY(vw_options_read(&ours, sizeof ours, options, "vw_read_options", err));
    ours.struct_size = sizeof ours; /* a field's reader gets them too */
    const char *path = file->path;
    *reading = (vw_transform_reading){.path = path,
                                      .options = &ours,
                                      .listener = {ours.warn, ours.warn_context, path},
                                      .per_frame = per_frame};
    vw_nifti_header nifti;
    const vw_transform_format *format;
    vw_status status = vw_name_file("", path, prepare(file, reading, &nifti, &format, err), err);
    if (status == VW_OK)
        status =
            vw_name_file("", format->names_path ? NULL : path, format->read(reading, err), err);
    vw_stream_close(reading->stream);
    reading->stream = NULL;
    reading->options = NULL;
    reading->nifti = NULL;
    return status;
}

static vw_status take_one_matrix(const int64_t *frame, vw_transform_reading *reading, vw_error *err)
{
    if (!frame && reading->frames != 1)
        return vw_fail(err, VW_EFORMAT,
                       "this is a list of %" PRId64 " matrices; give each frame its own with "
                       "`frame_transforms`, or pick one, as in FILE,frame=0",
                       reading->frames);
    if (frame && (*frame < 0 || *frame >= reading->frames))
        return vw_fail(err, VW_EINVAL,
                       "there is no frame %" PRId64 "; the matrices are numbered 0 to %" PRId64,
                       *frame, reading->frames - 1);
    VW_TRY(vw_transform_create(reading->ndim, &reading->transform, err));
    return vw_transform_append_matrix(reading->transform,
                                      vw_frame_rows(reading, frame ? *frame : 0), err);
}

static vw_status finish(const vw_transform_file *file, vw_transform_reading *reading, vw_error *err)
{
    if (reading->moving.is_named)
        reading->moving_grid = reading->moving.grid;
    if (reading->reference.is_named)
        reading->reference_grid = reading->reference.grid;
    if (!reading->transform)
        VW_TRY(take_one_matrix(file->frame, reading, err));
    return file->inverse ? vw_invert_file_transform(&reading->transform, err) : VW_OK;
}

static vw_status copy_file(const vw_transform_file *given, vw_transform_file *file, vw_error *err)
{
    VW_TRY(vw_options_read(file, sizeof *file, given, "vw_transform_file", err));
    static const char zeros[sizeof file->reserved_bytes];
    if (memcmp(file->reserved_bytes, zeros, sizeof zeros) != 0)
        return vw_fail_newer_option(err, "vw_transform_file");
    return file->path ? VW_OK : vw_fail(err, VW_EINVAL, "the transform's path is NULL");
}

vw_status vw_transform_file_read(const vw_transform_file *file, const vw_read_options *options,
                                 vw_transform **transform, vw_grid *output_grid,
                                 vw_grid *input_grid, vw_error *err)
{
    if (!transform)
        return vw_fail(err, VW_EINVAL, "the place for the transform is NULL");
    *transform = NULL;
    vw_transform_file ours;
    VW_TRY(copy_file(file, &ours, err));
    vw_transform_reading reading = {0};
    vw_status status = read_file(&ours, options, ours.frame != NULL, &reading, err);
    if (status == VW_OK)
        status = vw_name_file("", ours.path, finish(&ours, &reading, err), err);
    free(reading.rows);
    if (status != VW_OK) {
        vw_transform_free(reading.transform);
        return status;
    }
    *transform = reading.transform;
    if (output_grid)
        *output_grid = ours.inverse ? reading.moving_grid : reading.reference_grid;
    if (input_grid)
        *input_grid = ours.inverse ? reading.reference_grid : reading.moving_grid;
    return VW_OK;
}

vw_status vw_transform_read(const char *path, const vw_read_options *options,
                            vw_transform **transform, vw_error *err)
{
    const vw_transform_file file = {sizeof file, .path = path};
    return vw_transform_file_read(&file, options, transform, NULL, NULL, err);
}

vw_status vw_transform_file_read_frames(const vw_transform_file *file,
                                        const vw_read_options *options, int *ndim, int64_t *count,
                                        double **rows, vw_error *err)
{
    if (!ndim || !count || !rows)
        return vw_fail(err, VW_EINVAL, "a place for the frames' matrices is NULL");
    *ndim = 0;
    *count = 0;
    *rows = NULL;
    vw_transform_file ours;
    VW_TRY(copy_file(file, &ours, err));
    if (ours.frame || ours.inverse)
        return vw_name_file("", ours.path,
                            vw_fail(err, VW_EINVAL, "a list is taken whole, and as it is; leave %s",
                                    ours.frame ? "frame= out" : "`inverse` out"),
                            err);
    if (!is_given(&ours.output))
        ours.output = ours.input;
    vw_transform_reading reading = {0};
    const vw_status status = read_file(&ours, options, true, &reading, err);
    vw_transform_free(reading.transform);
    if (status != VW_OK) {
        free(reading.rows);
        return status;
    }
    *ndim = reading.ndim;
    *count = reading.frames;
    *rows = reading.rows;
    return VW_OK;
}

vw_status vw_frame_matrices_read(const char *path, int *ndim, int64_t *count, double **rows,
                                 vw_error *err)
{
    const vw_transform_file file = {sizeof file, .path = path};
    return vw_transform_file_read_frames(&file, NULL, ndim, count, rows, err);
}

void vw_frame_matrices_free(double *rows)
{
    free(rows);
}
