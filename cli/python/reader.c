#include "python/reader.h"

#include "messages.h"
#include "python/assistant.h"

#include <stdlib.h>
#include <string.h>

/* What the assistant sends first. */
typedef struct description {
    int64_t ndim, size[3], type, components, frames, is_colour;
    double spacing[3], origin[3], direction[3][3], unit_mm, time_step;
} description;

typedef struct remote_image {
    assistant *assistant;
    int64_t components, value_bytes;
} remote_image;

static void spread_row(const remote_image *self, const char *packed, int64_t width, char *row,
                       const int64_t *stride)
{
    const int64_t voxel_bytes = self->components * self->value_bytes;
    if (stride[VW_X] == voxel_bytes &&
        (self->components == 1 || stride[VW_COMPONENT] == self->value_bytes)) {
        memcpy(row, packed, (size_t)(width * voxel_bytes));
        return;
    }
    for (int64_t x = 0; x < width; x++)
        for (int64_t c = 0; c < self->components; c++, packed += self->value_bytes)
            memcpy(row + x * stride[VW_X] + c * stride[VW_COMPONENT], packed,
                   (size_t)self->value_bytes);
}

static vw_status receive_slices(const remote_image *self, const vw_part *part, char *packed,
                                int64_t row_bytes, vw_error *err)
{
    const int64_t *size = part->box.size, *stride = part->buffer.stride;
    char *first = (char *)part->buffer.data + part->buffer.offset;
    TRY(assistant_send(self->assistant, &part->box, sizeof part->box, err));
    for (int64_t t = 0; t < size[VW_FRAME]; t++) {
        for (int64_t z = 0; z < size[VW_Z]; z++) {
            char *slice = first + t * stride[VW_FRAME] + z * stride[VW_Z];
            TRY(assistant_receive(self->assistant, packed, size[VW_Y] * row_bytes, err));
            for (int64_t y = 0; y < size[VW_Y]; y++)
                spread_row(self, packed + y * row_bytes, size[VW_X], slice + y * stride[VW_Y],
                           stride);
        }
    }
    return VW_OK;
}

static vw_status read_box(void *context, const vw_part *part, vw_error *err)
{
    const remote_image *self = context;
    const int64_t row_bytes = part->box.size[VW_X] * self->components * self->value_bytes;
    char *packed = malloc((size_t)(part->box.size[VW_Y] * row_bytes));
    if (!packed)
        return fail(err, VW_ENOMEM, "out of memory for a slice");
    const vw_status status = receive_slices(self, part, packed, row_bytes, err);
    free(packed);
    return status;
}

static void close_image(void *context)
{
    remote_image *self = context;
    assistant_stop(self->assistant);
    free(self);
}

static vw_status describe(remote_image *self, vw_external_image *image, vw_error *err)
{
    description said;
    TRY(assistant_receive(self->assistant, &said, sizeof said, err));
    image->is_colour = said.is_colour;
    image->info = (vw_image_info){.grid = {.ndim = (int)said.ndim, .unit_mm = said.unit_mm},
                                  .type = (vw_type)said.type,
                                  .components = said.components,
                                  .frames = said.frames,
                                  .time_step = said.time_step};
    vw_grid *grid = &image->info.grid;
    memcpy(grid->size, said.size, sizeof said.size);
    memcpy(grid->spacing, said.spacing, sizeof said.spacing);
    memcpy(grid->origin, said.origin, sizeof said.origin);
    memcpy(grid->direction, said.direction, sizeof said.direction);
    self->components = said.components;
    self->value_bytes = (int64_t)vw_type_size(image->info.type);
    return VW_OK;
}

vw_status open_any_format(const char *path, const char *part, const vw_read_options *options,
                          vw_reader **reader, vw_error *err)
{
    const char *format = options->raw ? NULL : vw_external_format(path);
    if (!format && part)
        return fail(err, VW_EINVAL, "%s: this is no DICOM; leave --dicom-series out", path);
    if (!format || !assistant_is_available())
        return vw_reader_open(path, options, reader, err);

    *reader = NULL;
    remote_image *self = calloc(1, sizeof *self);
    if (!self)
        return fail(err, VW_ENOMEM, "%s: out of memory", path);
    vw_external_image image = {.struct_size = sizeof image,
                               .format = format,
                               .read = read_box,
                               .close = close_image,
                               .context = self};
    vw_status status = assistant_start(format, path, part, &self->assistant, err);
    if (status == VW_OK)
        status = describe(self, &image, err);
    if (status == VW_OK)
        return vw_reader_open_external(path, &image, reader, err);
    close_image(self);
    return blame(path, status, err);
}
