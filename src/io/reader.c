/* The reader: a format reads the header, and the reader then fetches boxes of voxels. */
#include "io/reader.h"
#include "core/slices.h"
#include "core/system.h"
#include "io/diffusion/bvec.h"
#include "io/formats/data_files.h"
#include "io/formats/nifti/nifti.h"
#include "io/fs/files.h"
#include "io/metadata/value_fields.h"
#include "io/registry.h"

#include <voxwarp/diffusion.h>
#include <voxwarp/threads.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Opening --------------------------------------------------------------------------------- */

static vw_status name_files(const vw_reader *reader, vw_status status, vw_error *err)
{
    vw_name_file("data file ", reader->file.data_path, status, err);
    return vw_name_file("", reader->path, status, err);
}

/* Leaves the stream at the header. */
static vw_status open_stream(vw_reading *file, const vw_format **format, vw_error *err)
{
    VW_TRY(vw_stream_open(file->path, &file->stream, err));
    vw_stream_set_recording(file->stream, true); /* so that classifying does not use a pipe up */
    *format = &vw_format_raw;
    if (!file->options->raw)
        VW_TRY(vw_format_of_stream(&file->stream, format, err));
    if (*format)
        return VW_OK;
    VW_TRY(vw_refuse_external(file->path, err));
    return vw_refuse_unknown_format(file->stream, err);
}

static vw_status locate_data(vw_reader *reader, vw_error *err)
{
    if (reader->file.decoder.read)
        reader->file.storage = vw_storage_packed(reader->file.info.type);
    VW_TRY(vw_reading_bytes(&reader->file, &reader->data_bytes, err));
    if (reader->file.decoder.read) /* a decoder checks the file's length itself */
        return VW_OK;
    const vw_stream *stream = reader->file.stream;
    reader->data_start = stream->position;
    const bool lists_pages_last = reader->file.decoder.close != NULL; /* true of ImageJ's TIFFs */
    if (!lists_pages_last && !reader->file.has_trailer &&
        stream->length - stream->position - VW_LINE_END_BYTES > reader->data_bytes)
        reader->file.unread = "more bytes than its header describes";
    return vw_stream_check_room(reader->file.stream, reader->data_bytes, err);
}

static void normalise_frames(vw_image_info *info)
{
    info->components = vw_max(info->components, 1);
    info->frames = vw_max(info->frames, 1);
    if (!isfinite(info->time_step) || info->time_step < 0)
        info->time_step = 0;
    if (!isfinite(info->time_origin))
        info->time_origin = 0;
}

static void swap_frames_and_components(vw_reading *file)
{
    vw_image_info *info = &file->info;
    for (int *axis = file->storage.order; axis < file->storage.order + VW_VIEW_AXES; axis++)
        *axis = *axis == VW_FRAME ? VW_COMPONENT : *axis == VW_COMPONENT ? VW_FRAME : *axis;
    *info = (vw_image_info){info->grid, .type = info->type, .components = info->frames,
                            .frames = info->components};
}

void vw_reader_swap_frames_and_components(vw_reader *reader)
{
    swap_frames_and_components(&reader->file);
    reader->info = reader->file.info;
}

static vw_status take_frames_as_components(vw_reading *file, vw_error *err)
{
    vw_image_info *info = &file->info;
    if (info->components > 1 || info->frames == 1)
        return VW_OK;
    if (file->decoder.read)
        return vw_fail(err, VW_EFORMAT,
                       "the frames of %s cannot be taken as components; convert it to NIfTI",
                       file->format_name);
    swap_frames_and_components(file);
    return VW_OK;
}

static void apply_palette(vw_reader *reader)
{
    vw_metadata *metadata = &reader->file.metadata;
    reader->applied.count = vw_metadata_palette(metadata, reader->applied.rgba);
    if (!reader->applied.count)
        return;
    reader->info.type = VW_UINT8;
    reader->info.components = metadata->components = vw_palette_is_opaque(&reader->applied) ? 3 : 4;
    metadata->is_color = true;
    metadata->values = VW_VALUES_UNKNOWN;
    vw_metadata_fit_alpha(metadata);
}

static vw_status read_header(vw_reader *reader, const vw_format *format, vw_error *err)
{
    vw_reading *file = &reader->file;
    if ((unsigned)file->options->nifti_form > VW_NIFTI_FORM_QFORM)
        return vw_fail(err, VW_EINVAL, "%d is not a vw_nifti_form", (int)file->options->nifti_form);
    if (file->options->threads < 0 || file->options->threads > VW_MAX_THREADS)
        return vw_fail(err, VW_EINVAL, "%d threads were asked for; the range is 1 to %d",
                       file->options->threads, VW_MAX_THREADS);
    reader->threads = file->options->threads;
    if (!reader->threads)
        VW_TRY(vw_get_num_threads(&reader->threads, err));
    if (!format)
        VW_TRY(open_stream(file, &format, err));
    if (file->options->tiff_series && format != &vw_format_tiff)
        return vw_fail(err, VW_EINVAL, "this is no TIFF file; leave `tiff_series` out");
    const vw_file_stamp header = file->stream ? vw_stream_stamp(file->stream) : 0;
    VW_TRY(format->read_header(file, err));
    /* A pair that was replaced between the two opens would give one's header the other's data. */
    if (header && header != vw_stream_stamp(file->stream) && header != vw_stamp_of_path(file->path))
        return vw_fail_changed(err);
    if (file->data_path) {
        file->metadata.header_stamp = header;
        file->metadata.data_stamp = vw_stream_stamp(file->stream);
    }
    normalise_frames(&file->info);
    vw_vector_unit_restore(&file->metadata, &file->info);
    if (file->options->frames_as_components)
        VW_TRY(take_frames_as_components(file, err));
    VW_TRY(locate_data(reader, err));
    vw_metadata_complete(&file->metadata, &file->info);
    VW_TRY(vw_bvec_read(file, err));
    reader->info = file->info;
    if (file->options->apply_palette)
        apply_palette(reader);
    return vw_metadata_is_whole(&file->metadata) ? VW_OK : vw_fail_memory(err);
}

/* Returns NULL without memory. */
static vw_reader *create(const char *path)
{
    vw_reader *self = calloc(1, sizeof *self);
    if (self)
        self->path = strdup(path);
    if (self && self->path)
        return self;
    free(self);
    return NULL;
}

vw_status vw_reader_open_as(const char *path, const vw_format *format,
                            const vw_read_options *options, vw_reader **reader, vw_error *err)
{
    *reader = NULL;
    char *header_path = NULL;
    if (!options->raw)
        VW_TRY(vw_name_file("", path, vw_nifti_header_of_data(path, &header_path, err), err));
    vw_reader *self = create(path);
    if (!self) {
        free(header_path);
        return vw_name_file("", path, vw_fail_memory(err), err);
    }
    self->file.path = header_path ? header_path : path;
    self->file.options = options;
    self->file.listener = (vw_listener){options->warn, options->warn_context, self->path};
    const vw_status status = name_files(self, read_header(self, format, err), err);
    self->file.path = NULL;
    self->file.options = NULL;
    free(header_path);
    if (status == VW_OK)
        *reader = self;
    else
        vw_reader_close(self);
    return status;
}

vw_status vw_probe_file(const char *path, vw_file_probe *probe, vw_error *err)
{
    *probe = (vw_file_probe){0};
    if (!vw_stamp_of_path(path)) /* probing a pipe would use up its bytes */
        return VW_OK;
    vw_reader *self = create(path);
    if (!self)
        return vw_fail_memory(err);
    self->file.path = path;
    self->file.options = &(vw_read_options){.threads = 1};
    self->file.is_probe = true;
    vw_error cause;
    const bool has_memory = read_header(self, NULL, &cause) != VW_ENOMEM;
    if (has_memory) {
        *probe = (vw_file_probe){self->file.data_path, self->file.unread};
        self->file.data_path = NULL;
    }
    vw_reader_close(self);
    return has_memory ? VW_OK : vw_fail_memory(err);
}

vw_status vw_reader_open_external(const char *name, const vw_external_image *image,
                                  vw_reader **reader, vw_error *err)
{
    vw_external_image ours;
    VW_TRY(vw_options_read(&ours, sizeof ours, image, "vw_external_image", err));
    if (reader)
        *reader = NULL;
    int64_t bytes;
    vw_status status = name && reader && ours.format && ours.read
                           ? vw_name_file("", name, vw_image_bytes(&ours.info, &bytes, err), err)
                           : vw_fail(err, VW_EINVAL, "the name, reader, format or `read` is NULL");
    if (status == VW_OK)
        status = vw_name_file("", name, vw_check_stated(ours.values, ours.alpha, err), err);
    if (status == VW_OK && !(*reader = create(name)))
        status = vw_name_file("", name, vw_fail_memory(err), err);
    if (status != VW_OK) {
        if (ours.close)
            ours.close(ours.context);
        return status;
    }
    vw_reading *file = &(*reader)->file;
    file->format_name = ours.format;
    file->info = ours.info;
    file->metadata =
        (vw_metadata){.is_color = ours.is_color, .alpha = ours.alpha, .values = ours.values};
    file->decoder = (vw_decoder){.read = ours.read, .close = ours.close, .context = ours.context};
    memcpy(file->decoder.chunk, ours.chunk, sizeof ours.chunk);
    normalise_frames(&file->info);
    if (ours.metadata)
        status = vw_metadata_adopt(&file->metadata, ours.metadata, &file->info.grid, err);
    vw_metadata_complete(&file->metadata, &file->info);
    (*reader)->info = file->info;
    if (status != VW_OK) {
        vw_reader_close(*reader);
        *reader = NULL;
    }
    return vw_name_file("", name, status, err);
}

void vw_reader_close(vw_reader *reader)
{
    if (!reader)
        return;
    if (reader->file.decoder.close)
        reader->file.decoder.close(reader->file.decoder.context);
    vw_stream_close(reader->file.stream);
    vw_chunk_cache_release(&reader->decoded);
    vw_metadata_release(&reader->file.metadata);
    free(reader->file.data_path);
    free(reader->path);
    free(reader);
}

const vw_image_info *vw_reader_info(const vw_reader *reader)
{
    return reader ? &reader->info : NULL;
}

const vw_metadata *vw_reader_metadata(const vw_reader *reader)
{
    return reader ? &reader->file.metadata : NULL;
}

const char *vw_reader_format(const vw_reader *reader)
{
    return reader ? reader->file.format_name : NULL;
}

vw_status vw_reader_group_frames(vw_reader *reader, int count, vw_error *err)
{
    if (!reader || count < 1 || reader->info.components > 1 || reader->info.frames % count != 0)
        return vw_fail(err, VW_EINVAL,
                       "the reader must have one component, and whole groups of %d frames", count);
    vw_reading *file = &reader->file;
    if (file->decoder.read)
        return vw_fail(
            err, VW_EFORMAT,
            "%s: the volumes of %s are not read as tensors or vectors; convert it to .nii",
            reader->path, file->format_name);
    vw_storage_group_frames(&file->storage, &file->info, count);
    reader->info = file->info;
    return VW_OK;
}

/* ---- Reading boxes --------------------------------------------------------------------------- */

static vw_status read_bytes(void *context, int64_t offset, char *bytes, int64_t count,
                            vw_error *err)
{
    vw_reader *reader = context;
    vw_stream *stream = reader->file.stream;
    stream->position = reader->data_start + offset;
    VW_TRY(vw_stream_read(stream, bytes, count, err));
    if (offset + count < reader->data_bytes || reader->is_verified)
        return VW_OK;
    VW_TRY(vw_stream_verify(stream, err));
    reader->is_verified = true;
    return VW_OK;
}

static vw_status read_plain_bytes(void *context, int64_t offset, char *bytes, int64_t count,
                                  vw_error *err)
{
    const vw_reader *reader = context;
    return vw_stream_read_at(reader->file.stream, reader->data_start + offset, bytes, count, err);
}

static bool can_seek(const vw_reader *reader)
{
    return reader->file.decoder.read || reader->file.stream->length >= 0;
}

vw_status vw_reader_spool(vw_reader *reader, vw_error *err)
{
    if (!reader)
        return vw_fail(err, VW_EINVAL, "the reader is NULL");
    if (can_seek(reader))
        return VW_OK;
    vw_stream_set_recording(reader->file.stream, false);
    reader->file.stream->position = reader->data_start;
    VW_TRY(name_files(reader, vw_stream_spool(&reader->file.stream, reader->data_bytes, err), err));
    reader->data_start = 0;
    return VW_OK;
}

/* Whether a box needs spooling. If a voxel's values lie far apart, as in NIfTI's vectors, each box
 * would otherwise decode the whole stream again. */
static bool goes_back_and_forth(const vw_reader *reader, const vw_box *box)
{
    const vw_reading *file = &reader->file;
    const vw_box whole = vw_box_of_image(&file->info);
    return !can_seek(reader) && !vw_storage_is_sequential(&file->storage, &file->info) &&
           !vw_box_contains(box, &whole) &&
           (reader->has_read || reader->is_classifying || !vw_stream_can_restart(file->stream));
}

/* A data file that is a pipe is not recorded, so classifying would use it up. */
static bool would_use_up_pipe(const vw_reader *reader)
{
    const vw_stream *stream = reader->file.stream;
    return reader->is_classifying && !vw_stream_can_restart(stream) &&
           !vw_stream_is_recording(stream);
}

vw_status vw_reader_verify(vw_reader *reader, vw_error *err)
{
    if (!reader)
        return vw_fail(err, VW_EINVAL, "the reader is NULL");
    if (reader->is_verified || can_seek(reader))
        return VW_OK;
    vw_stream_set_recording(reader->file.stream, false);
    char last;
    return name_files(reader, read_bytes(reader, reader->data_bytes - 1, &last, 1, err), err);
}

static vw_status read_part(vw_reader *reader, const vw_part *part, vw_error *err)
{
    const vw_reading *file = &reader->file;
    if (!reader->is_classifying)
        vw_stream_set_recording(file->stream, false);
    if (file->decoder.read)
        return name_files(
            reader, vw_chunk_cache_read(&reader->decoded, file, part, reader->is_classifying, err),
            err);
    if (goes_back_and_forth(reader, &part->box) || would_use_up_pipe(reader))
        VW_TRY(vw_reader_spool(reader, err));
    reader->has_read = true;
    const int64_t row_bytes = part->box.size[VW_X] * vw_bytes_per_voxel(&file->info);
    const bool is_direct =
        vw_stream_is_plain_file(file->stream) && row_bytes >= VW_SHORTEST_DIRECT_READ;
    const vw_transfer transfer = {
        .storage = &file->storage,
        .info = &file->info,
        .mover = is_direct ? (vw_mover){read_plain_bytes, reader, reader->threads}
                           : (vw_mover){read_bytes, reader, 1}};
    return name_files(reader, vw_transfer_part(&transfer, part, err), err);
}

static vw_status read_colours(vw_reader *reader, const vw_part *part, vw_error *err)
{
    enum { SLICE_VOXELS = 1 << 20 };
    const vw_image_info *stored = &reader->file.info;
    const int64_t *given = reader->file.decoder.chunk;
    const int64_t chunk[3] = {vw_max(given[VW_X], 1), vw_max(given[VW_Y], 1), 1};
    const vw_slices slices = vw_slices_in_chunks(&part->box, chunk, SLICE_VOXELS);
    const vw_view whole = vw_view_of_part(part, &reader->info);
    vw_reusable indices = {0};
    vw_status status = VW_OK;
    for (int64_t i = 0; i < slices.count && status == VW_OK; i++) {
        const vw_box box = vw_slice(&slices, i);
        const vw_view colours = vw_view_crop(&whole, &part->box, &box);
        status = name_files(
            reader, vw_reserve(&indices, vw_box_count(&box) * vw_bytes_per_voxel(stored), err),
            err);
        if (status == VW_OK)
            status = read_part(reader, &(vw_part){box, {.data = indices.data}}, err);
        if (status == VW_OK)
            vw_palette_apply(&reader->applied, indices.data, stored->type, &colours);
    }
    free(indices.data);
    return status;
}

vw_status vw_reader_read(vw_reader *reader, const vw_part *part, vw_error *err)
{
    if (!reader)
        return vw_fail(err, VW_EINVAL, "the reader is NULL");
    VW_TRY(vw_name_file("", reader->path, vw_part_validate(part, &reader->info, err), err));
    const vw_status status = (reader->applied.count ? read_colours : read_part)(reader, part, err);
    /* A change is looked for after a failure too, since a file that is being rewritten looks
     * damaged. */
    if (reader->file.stream)
        VW_TRY(name_files(reader, vw_stream_check_unchanged(reader->file.stream, err), err));
    return status;
}

static vw_status read_box(void *reader, const vw_part *part, vw_error *err)
{
    return vw_reader_read(reader, part, err);
}

void vw_reader_source(vw_reader *reader, vw_source *source)
{
    vw_source ours = {.struct_size = sizeof ours, .read = read_box, .context = reader};
    if (reader) {
        const vw_stream *stream = reader->file.stream;
        ours.sequential = stream && stream->length < 0;
        ours.rewinds = !stream || vw_stream_can_restart(stream);
        memcpy(ours.chunk, reader->file.decoder.chunk, sizeof ours.chunk);
    }
    if (source)
        vw_options_write(source, &ours, sizeof ours);
}
