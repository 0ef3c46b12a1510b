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

/* What to read of the file. Any may be NULL. */
typedef struct request {
    const char *series, *level, *layout, *labels, *tiff_series;
    bool allows_outside_data, takes_uneven;
} request;

static vw_status describe(remote_image *self, request wanted, vw_metadata **metadata, vw_error *err)
{
    TRY(assistant_set(self->assistant, "series", wanted.series, err));
    TRY(assistant_set(self->assistant, "level", wanted.level, err));
    TRY(assistant_set(self->assistant, "layout", wanted.layout, err));
    TRY(assistant_set(self->assistant, "labels", wanted.labels, err));
    TRY(assistant_set(self->assistant, "tiff_series", wanted.tiff_series, err));
    TRY(assistant_set(self->assistant, "outside", wanted.allows_outside_data ? "1" : NULL, err));
    TRY(assistant_set_number(self->assistant, "takes_uneven", wanted.takes_uneven, err));
    TRY(assistant_end_settings(self->assistant, err));
    return receive_description(self, metadata, err);
}

static vw_status open_external(const arguments *args, const char *format, const char *path,
                               request wanted, vw_reader **reader, vw_error *err)
{
    *reader = NULL;
    remote_image *self = calloc(1, sizeof *self);
    if (!self)
        return fail(err, VW_ENOMEM, "%s: out of memory", path);
    vw_metadata *metadata = NULL;
    vw_status status = assistant_start(args, ASSISTANT_READS, format, path, &self->assistant, err);
    if (status == VW_OK)
        status = describe(self, wanted, &metadata, err);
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
    const request wanted = {.series = series,
                            .level = level,
                            .layout = options->layout,
                            .tiff_series = options->tiff_series,
                            .allows_outside_data = options->allow_outside_data,
                            .takes_uneven = is_input && args->command->takes_uneven};
    return open_external(args, format, path, wanted, reader, err);
}

vw_status open_input_labels(const arguments *args, const char *name, vw_reader **reader,
                            vw_error *err)
{
    const request wanted = {.level = arg_text(args, OPT_LEVEL), .labels = name};
    return open_external(args, "Zarr", input_path(args), wanted, reader, err);
}
