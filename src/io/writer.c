/* Writing any format: let it make the header, store boxes, then put the files in place. */
#include "core/grid.h"
#include "core/slices.h"
#include "io/codec.h"
#include "io/diffusion/bvec.h"
#include "io/fs/path.h"
#include "io/metadata/header_fields.h"
#include "io/overwrite.h"
#include "io/registry.h"
#include "io/stream/output.h"

#include <voxwarp/threads.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct vw_writer {
    char *path;
    vw_image_info given; /* differs from the file's if tensors are converted */
    vw_writing file;
    vw_bvec_twin twin;
    vw_output data, header;      /* `header` is unused unless the data are detached */
    vw_external_output external; /* if `write` is set, it replaces both outputs */
    int64_t chunk[3];
    int64_t voxels_written;
    bool is_spent; /* committed, or broken by a failure */
};

static vw_status choose_named_format(vw_writing *file, const vw_format **format, vw_error *err)
{
    const char *name = file->options->format;
    char suffix[16];
    snprintf(suffix, sizeof suffix, ".%s", name + (name[0] == '.'));
    if (vw_format_of_name(suffix, format, &file->suffix, err) == VW_OK &&
        strlen(file->suffix) == strlen(suffix))
        return VW_OK;
    return vw_fail(err, VW_EINVAL,
                   "'%.40s' is no format that voxwarp writes; name one by its extension, such as "
                   "nii.gz or nrrd",
                   name);
}

/* A name without a known suffix may link to one that has it, as /dev/stdout does when redirected.
 */
static vw_status choose_format(vw_writing *file, const vw_format **format, vw_error *err)
{
    if (vw_external_output_format(file->path, file->options->format))
        return vw_ask_for_package("a Zarr store", "writes", "zarr", err);
    if (file->options->format)
        return choose_named_format(file, format, err);
    if (vw_format_of_name(file->path, format, &file->suffix, err) == VW_OK)
        return VW_OK;
    char *target = vw_follow_links(file->path);
    if (!target)
        return vw_fail_memory(err);
    const vw_status status = vw_format_of_name(target, format, &file->suffix, err);
    free(target);
    if (status == VW_OK || strchr(vw_path_name(file->path), '.') ||
        !vw_is_direct_output(file->path))
        return status;
    return vw_format_of_name(".nrrd", format, &file->suffix, err);
}

static vw_status take_image(vw_writing *file, const vw_image_info *info, vw_error *err)
{
    int64_t bytes;
    VW_TRY(vw_image_bytes(info, &bytes, err));
    if (info->type == VW_BFLOAT16)
        return vw_fail(err, VW_EINVAL, "no file format holds bfloat16; convert it to float32");
    if (!(info->time_step >= 0) || isinf(info->time_step) || !isfinite(info->time_origin))
        return vw_fail(err, VW_EINVAL, "the time step and origin must be finite, the step from 0");
    if (file->options->threads < 0)
        return vw_fail(err, VW_EINVAL, "threads is %d; it must be positive, or 0 for the default",
                       file->options->threads);
    file->info = vw_info_completed(info);
    if (file->options->components_as_frames)
        vw_writing_ungroup_frames(file);
    VW_TRY(vw_header_fields_choose(file, err));
    file->storage = vw_storage_packed(file->info.type);
    if (file->tensors.loss)
        vw_warn(&file->listener,
                "NIfTI's tensors leave out %s; write .nrrd, or give `tensors` none, to keep every "
                "component",
                file->tensors.loss);
    return VW_OK;
}

static vw_status refuse_components_as_frames(const vw_writing *file, vw_error *err)
{
    if (!file->options->components_as_frames)
        return VW_OK;
    return vw_fail(err, VW_EINVAL,
                   "tensors and vectors along the fourth axis are not written to a %s file; write "
                   ".nii, and convert that",
                   file->suffix);
}

static vw_status make_header(vw_writing *file, const vw_image_info *info, vw_error *err)
{
    VW_TRY(choose_format(file, &file->format, err));
    VW_TRY(take_image(file, info, err));
    VW_TRY(file->format->make_header(file, err));
    if (file->data_suffix)
        VW_TRY(vw_name_pair(file, err));
    VW_TRY(vw_check_named_file(file, err));
    vw_warn_of_lost_fields(file);
    if (file->options->compress && !file->compression && !file->encoder)
        vw_warn(&file->listener, "%s files are not compressed; write .nii.gz, .nrrd or .mha",
                file->suffix);
    return file->header.out_of_memory || file->trailer.out_of_memory ? vw_fail_memory(err) : VW_OK;
}

static vw_status open_part(const vw_writer *writer, vw_output *output, const vw_output_plan *plan,
                           vw_error *err)
{
    const bool is_other_file = strcmp(plan->path, writer->path) != 0;
    return vw_name_file("", is_other_file ? plan->path : NULL, vw_output_open(output, plan, err),
                        err);
}

static vw_output *output_with_header(vw_writer *writer)
{
    return writer->file.header_path ? &writer->header : &writer->data;
}

static vw_status open_outputs(vw_writer *writer, vw_error *err)
{
    const vw_writing *file = &writer->file;
    const vw_progress_monitor monitor = {file->options->progress, file->options->progress_context,
                                         0};
    const vw_output_plan header = {
        .path = file->header_path,
        .access_of = file->data_path,
        .header = &file->header,
        .compression = file->compress_header ? file->compression : VW_UNCOMPRESSED,
        .compress_header = true,
        .revised = file->size_field != 0,
        .threads = 1,
        .monitor = monitor,
    };
    int threads = file->options->threads;
    if (!threads)
        VW_TRY(vw_get_num_threads(&threads, err));
    const vw_output_plan data = {
        .path = file->data_path ? file->data_path : file->path,
        .access_of = file->old_data_path ? file->old_data_path : file->header_path,
        .header = file->data_path ? NULL : &file->header,
        .body_bytes = vw_storage_bytes(&file->storage, &file->info) + (int64_t)file->trailer.length,
        .compression = file->compression,
        .compress_header = file->compress_header,
        .scattered = !vw_storage_is_sequential(&file->storage, &file->info),
        .revised = (file->size_field != 0 && !file->header_path) ||
                   (file->encoder && file->encoder->kind->seeks),
        .precompressed = file->encoder && file->encoder->compresses,
        .threads = threads,
        .monitor = monitor,
    };
    if (file->header_path)
        VW_TRY(open_part(writer, &writer->header, &header, err));
    VW_TRY(open_part(writer, &writer->data, &data, err));
    return file->encoder ? vw_encoder_start(file->encoder, &writer->data, err) : VW_OK;
}

/* Warnings are held back until the file has been opened, since a failure makes them moot. */
typedef struct held_warnings {
    vw_error line[8];
    int count;
} held_warnings;

static void hold_warning(void *context, const char *message)
{
    held_warnings *held = context;
    if (held->count < VW_COUNT(held->line))
        vw_error_set(&held->line[held->count++], VW_OK, "%s", message);
}

static vw_status start_files(vw_writer *writer, const vw_image_info *info, vw_error *err)
{
    vw_writing *file = &writer->file;
    VW_TRY(make_header(file, info, err));
    VW_TRY(vw_bvec_twin_open(&writer->twin, file, err));
    if (file->encoder)
        VW_TRY(refuse_components_as_frames(file, err));
    if (file->components_as_frames)
        vw_storage_group_frames(&file->storage, &file->info, vw_max(info->components, 1));
    return open_outputs(writer, err);
}

/* A callback may fail without a message, and the caller may have given no `err`. */
static vw_status pass_on(vw_status status, const vw_error *cause, vw_error *err)
{
    if (status == VW_OK)
        return VW_OK;
    return vw_fail(err, status, "%s", *cause->message ? cause->message : "the encoder failed");
}

static vw_status start_external(vw_writer *writer, const vw_image_info *info, vw_error *err)
{
    vw_writing *file = &writer->file;
    const char *format = vw_external_output_format(file->path, file->options->format);
    file->suffix = format ? format : "caller's";
    VW_TRY(refuse_components_as_frames(file, err));
    VW_TRY(take_image(file, info, err));
    VW_TRY(vw_writing_check_range(file, err));
    VW_TRY(vw_bvec_twin_open(&writer->twin, file, err));
    for (size_t i = 0; writer->external.keeps_keys && i < file->header_fields.count; i++)
        file->header_fields.items[i].is_lost = false;
    vw_warn_of_lost_fields(file);
    if (!writer->external.start)
        return VW_OK;
    vw_metadata metadata = file->like;
    metadata.header_fields = file->header_fields.pairs;
    vw_external_start start = {.struct_size = sizeof start,
                               .info = file->info,
                               .is_color = metadata.is_color,
                               .values = metadata.values,
                               .alpha = metadata.alpha,
                               .metadata = &metadata};
    vw_error cause = {0};
    VW_TRY(pass_on(writer->external.start(writer->external.context, &start, &cause), &cause, err));
    memcpy(writer->chunk, start.chunk, sizeof start.chunk);
    return VW_OK;
}

/* Leaves `*writer` for the caller to close, after a failure too. */
static vw_status open_writer(const char *path, const vw_image_info *info,
                             const vw_write_options *options, const vw_external_output *external,
                             vw_writer **writer, vw_error *err)
{
    vw_write_options ours;
    VW_TRY(vw_options_read(&ours, sizeof ours, options, "vw_write_options", err));
    static const char zeros[sizeof ours.reserved_bytes];
    if (ours.reserved || memcmp(ours.reserved_bytes, zeros, sizeof zeros) != 0 ||
        memcmp(ours.last_reserved_bytes, zeros, sizeof zeros) != 0)
        return vw_fail_newer_option(err, "vw_write_options");
    VW_TRY(vw_name_file("", path, vw_refuse_url(path, err), err));
    vw_writer *self = *writer = calloc(1, sizeof *self);
    if (self)
        self->path = strdup(path);
    if (!self || !self->path)
        return vw_name_file("", path, vw_fail_memory(err), err);
    self->file.path = self->path;
    self->file.options = &ours;
    if (external)
        self->external = *external;
    held_warnings held = {.count = 0};
    self->file.listener = (vw_listener){hold_warning, &held, self->path};
    const vw_status status = (external ? start_external : start_files)(self, info, err);
    if (status == VW_OK)
        self->given = vw_info_completed(info);
    self->file.options = NULL;
    self->file.listener = (vw_listener){ours.warn, ours.warn_context, self->path};
    for (int i = 0; status == VW_OK && ours.warn && i < held.count; i++)
        ours.warn(ours.warn_context, held.line[i].message);
    return vw_name_file("", path, status, err);
}

static vw_status close_if_failed(vw_status status, vw_writer **writer)
{
    if (status != VW_OK) {
        vw_writer_close(*writer);
        *writer = NULL;
    }
    return status;
}

vw_status vw_writer_open(const char *path, const vw_image_info *info,
                         const vw_write_options *options, vw_writer **writer, vw_error *err)
{
    if (!path || !writer)
        return vw_fail(err, VW_EINVAL, "the path or the writer is NULL");
    *writer = NULL;
    return close_if_failed(open_writer(path, info, options, NULL, writer, err), writer);
}

vw_status vw_writer_open_external(const char *name, const vw_image_info *info,
                                  const vw_write_options *options, const vw_external_output *output,
                                  vw_writer **writer, vw_error *err)
{
    vw_external_output ours;
    if (writer)
        *writer = NULL;
    VW_TRY(vw_options_read(&ours, sizeof ours, output, "vw_external_output", err));
    /* The writer takes over `close` only after it has opened, so that `close` is called once. */
    void (*const close)(void *) = ours.close;
    ours.close = NULL;
    const vw_status status =
        name && writer && ours.write
            ? close_if_failed(open_writer(name, info, options, &ours, writer, err), writer)
            : vw_fail(err, VW_EINVAL, "the name, the writer or `write` is NULL");
    if (status == VW_OK)
        (*writer)->external.close = close;
    else if (close)
        close(ours.context);
    return status;
}

/* Whether the box is the next stretch of voxels in (frame, z, y, x) order. */
static bool continues_output(const vw_writer *writer, const vw_box *box)
{
    const vw_box whole = vw_box_of_image(&writer->file.info);
    const vw_box stretch = vw_stretch_around(box, &whole);
    return vw_voxels_before(box, &whole) == writer->voxels_written &&
           vw_box_count(&stretch) == vw_box_count(box);
}

static bool is_sequential(const vw_writer *writer)
{
    return !writer->external.write && (writer->file.encoder || !vw_output_can_seek(&writer->data));
}

static vw_status write_bytes(void *context, int64_t offset, char *bytes, int64_t count,
                             vw_error *err)
{
    vw_writer *writer = context;
    if (writer->file.encoder)
        return vw_encoder_write(writer->file.encoder, bytes, count, err);
    return vw_output_write(&writer->data, offset, bytes, count, err);
}

static vw_status check_usable(const vw_writer *writer, vw_error *err)
{
    if (writer->is_spent)
        return vw_fail(err, VW_EINVAL,
                       "the writer has failed or committed, and can only be closed");
    return VW_OK;
}

static vw_status store_part(vw_writer *writer, const vw_part *part, vw_error *err)
{
    const vw_transfer transfer = {.storage = &writer->file.storage,
                                  .info = &writer->file.info,
                                  .to_file = true,
                                  .mover = {write_bytes, writer, 1}};
    return vw_transfer_part(&transfer, part, err);
}

static vw_status store_tensors(vw_writer *writer, const vw_part *part, vw_error *err)
{
    enum { SLICE_VOXELS = 1 << 14 };
    const vw_image_info *info = &writer->file.info;
    const vw_slices slices = vw_slices_of(&part->box, SLICE_VOXELS);
    const vw_view whole = vw_view_of_part(part, &writer->given);
    void *values = malloc((size_t)(SLICE_VOXELS * vw_bytes_per_voxel(info)));
    vw_status status = values ? VW_OK : vw_fail_memory(err);
    for (int64_t i = 0; i < slices.count && status == VW_OK; i++) {
        const vw_box box = vw_slice(&slices, i);
        const vw_view given = vw_view_crop(&whole, &part->box, &box);
        const vw_view stored = vw_view_packed(values, &box, info);
        vw_tensors_convert(&writer->file.tensors, &given, &stored);
        status = store_part(writer, &(vw_part){box, {.data = values}}, err);
    }
    free(values);
    return status;
}

static vw_status write_part(vw_writer *writer, const vw_part *part, vw_error *err)
{
    const vw_writing *file = &writer->file;
    VW_TRY(check_usable(writer, err));
    VW_TRY(vw_part_validate(part, &file->info, err));
    if (is_sequential(writer) && !continues_output(writer, &part->box))
        return vw_fail(
            err, VW_EINVAL,
            "a picture, a compressed file or a pipe takes boxes in (frame, z, y, x) order, each "
            "continuing the last");
    vw_error cause = {0};
    const vw_external_output *external = &writer->external;
    const vw_part complete = vw_part_with_strides(part, &file->info);
    const vw_status status =
        external->write
            ? pass_on(external->write(external->context, &complete, &cause), &cause, err)
            : (file->tensors.components ? store_tensors : store_part)(writer, part, err);
    writer->voxels_written += vw_box_count(&part->box);
    writer->is_spent = status != VW_OK;
    return status;
}

vw_status vw_writer_write(vw_writer *writer, const vw_part *part, vw_error *err)
{
    if (!writer)
        return vw_fail(err, VW_EINVAL, "the writer is NULL");
    return vw_name_file("", writer->path, write_part(writer, part, err), err);
}

static vw_status write_box(void *writer, const vw_part *part, vw_error *err)
{
    return vw_writer_write(writer, part, err);
}

void vw_writer_sink(vw_writer *writer, vw_sink *sink)
{
    vw_sink ours = {.struct_size = sizeof ours, .write = write_box, .context = writer};
    if (writer) {
        ours.sequential = is_sequential(writer);
        memcpy(ours.chunk, writer->chunk, sizeof ours.chunk);
    }
    if (sink)
        vw_options_write(sink, &ours, sizeof ours);
}

static vw_status commit_external(vw_writer *writer, vw_error *err)
{
    const vw_external_output *external = &writer->external;
    vw_error cause = {0};
    writer->is_spent = true;
    return external->commit ? pass_on(external->commit(external->context, &cause), &cause, err)
                            : VW_OK;
}

static vw_status check_partner(const void *writing, vw_error *err)
{
    return vw_check_partner(writing, err);
}

static vw_status commit(vw_writer *writer, vw_error *err)
{
    VW_TRY(check_usable(writer, err));
    if (writer->external.write)
        return commit_external(writer, err);
    const vw_box whole = vw_box_of_image(&writer->file.info);
    if (writer->voxels_written != vw_box_count(&whole))
        return vw_fail(err, VW_EINVAL,
                       "%" PRId64 " voxels were written, of %" PRId64 "; write each one once",
                       writer->voxels_written, vw_box_count(&whole));
    writer->is_spent = true;
    vw_encoder *encoder = writer->file.encoder;
    if (encoder && encoder->kind->finish)
        VW_TRY(encoder->kind->finish(encoder, err));
    const int64_t trailer_bytes = (int64_t)writer->file.trailer.length;
    VW_TRY(vw_output_write(&writer->data, writer->data.body_bytes - trailer_bytes,
                           writer->file.trailer.bytes, trailer_bytes, err));
    VW_TRY(vw_output_finish(&writer->data, err));
    if (writer->header.file)
        VW_TRY(vw_output_finish(&writer->header, err));
    if (writer->file.size_field) {
        char digits[VW_SIZE_FIELD + 2];
        const int length = snprintf(digits, sizeof digits, "%" PRId64, writer->data.stored_bytes);
        VW_TRY(vw_atomic_write(output_with_header(writer)->file, (int64_t)writer->file.size_field,
                               digits, length, err));
    }
    VW_TRY(vw_bvec_twin_prepare(&writer->twin, err));
    VW_TRY(vw_output_commit(&writer->data, &writer->header,
                            &(vw_pair_check){check_partner, &writer->file}, err));
    return vw_bvec_twin_commit(&writer->twin, err);
}

vw_status vw_writer_commit(vw_writer *writer, vw_error *err)
{
    if (!writer)
        return vw_fail(err, VW_EINVAL, "the writer is NULL");
    return vw_name_file("", writer->path, commit(writer, err), err);
}

void vw_writer_close(vw_writer *writer)
{
    if (!writer)
        return;
    if (writer->external.close)
        writer->external.close(writer->external.context);
    vw_encoder_free(writer->file.encoder);
    vw_output_close(&writer->data);
    vw_output_close(&writer->header);
    vw_bvec_twin_close(&writer->twin);
    vw_bvec_release(&writer->file.bvec_of_keys);
    vw_header_fields_release(&writer->file.header_fields);
    free(writer->file.header.bytes);
    free(writer->file.trailer.bytes);
    free(writer->file.header_path);
    free(writer->file.data_path);
    free(writer->file.old_data_path);
    free(writer->path);
    free(writer);
}

vw_status vw_write(const char *path, const vw_image *image, const vw_write_options *options,
                   vw_error *err)
{
    if (!image)
        return vw_fail(err, VW_EINVAL, "the image is NULL");
    vw_writer *writer;
    VW_TRY(vw_writer_open(path, &image->info, options, &writer, err));
    vw_status status =
        vw_writer_write(writer, &(vw_part){vw_box_of_image(&image->info), image->buffer}, err);
    if (status == VW_OK)
        status = vw_writer_commit(writer, err);
    vw_writer_close(writer);
    return status;
}
