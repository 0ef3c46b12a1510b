#include "python/reader.h"

#include "commands/command.h"
#include "messages.h"
#include "python/image.h"

#include <stdlib.h>
#include <string.h>

static vw_status read_box(void *context, const vw_part *part, vw_error *err)
{
    const remote_image *self = context;
    TRY(assistant_send(self->assistant, &part->box, sizeof part->box, err));
    return receive_part(self, part, err);
}

static void close_image(void *context)
{
    remote_image *self = context;
    assistant_stop(self->assistant);
    free(self);
}

static vw_status describe(remote_image *self, const char *series, const char *level,
                          const vw_read_options *options, vw_metadata **metadata, vw_error *err)
{
    TRY(assistant_set(self->assistant, "series", series, err));
    TRY(assistant_set(self->assistant, "level", level, err));
    TRY(assistant_set(self->assistant, "layout", options->layout, err));
    TRY(assistant_set(self->assistant, "tiff_series", options->tiff_series, err));
    TRY(assistant_set(self->assistant, "outside", options->allow_outside_data ? "1" : NULL, err));
    TRY(assistant_end_settings(self->assistant, err));
    return receive_description(self, metadata, err);
}

vw_status open_any_format(const arguments *args, const char *path, bool is_input,
                          const vw_read_options *options, vw_reader **reader, vw_error *err)
{
    const char *format = options->raw ? NULL : vw_external_format(path);
    const char *series = is_input ? arg_text(args, OPT_DICOM_SERIES) : NULL;
    const char *level = is_input ? arg_text(args, OPT_LEVEL) : NULL;
    if (level && (!format || strcmp(format, "Zarr") != 0))
        return fail(err, VW_EINVAL, "%s: this is no OME-Zarr; leave --level out", path);
    if (series && (!format || strcmp(format, "DICOM") != 0))
        return fail(err, VW_EINVAL, "%s: this is no DICOM; leave --dicom-series out", path);
    if (!format || !assistant_is_available())
        return vw_reader_open(path, options, reader, err);

    *reader = NULL;
    remote_image *self = calloc(1, sizeof *self);
    if (!self)
        return fail(err, VW_ENOMEM, "%s: out of memory", path);
    vw_metadata *metadata = NULL;
    vw_status status = assistant_start(args, ASSISTANT_READS, format, path, &self->assistant, err);
    if (status == VW_OK && is_input && args->command->takes_uneven)
        status = assistant_set_number(self->assistant, "takes_uneven", 1, err);
    if (status == VW_OK)
        status = describe(self, series, level, options, &metadata, err);
    if (status != VW_OK) {
        close_image(self);
        return blame(path, status, err);
    }
    vw_external_image image = {.struct_size = sizeof image,
                               .format = self->format,
                               .info = self->info,
                               .read = read_box,
                               .close = close_image,
                               .context = self,
                               .metadata = metadata};
    memcpy(image.chunk, self->chunk, sizeof image.chunk);
    status = vw_reader_open_external(path, &image, reader, err);
    vw_metadata_free(metadata);
    return status;
}
