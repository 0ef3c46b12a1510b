#include "python/image.h"

#include "messages.h"

#include <stdlib.h>
#include <string.h>

/* As in python/voxwarp/_io/_channel.py. The metadata's text follows it. */
typedef struct description {
    int64_t ndim, size[3], type, components, frames, chunk[3], metadata_bytes;
    double spacing[3], origin[3], direction[3][3], unit_mm, time_step, time_origin;
    char format[16];
} description;

vw_status send_description(const remote_image *self, const vw_metadata *metadata, vw_error *err)
{
    const vw_image_info *info = &self->info;
    description said = {.ndim = info->grid.ndim,
                        .type = info->type,
                        .components = info->components,
                        .frames = info->frames,
                        .metadata_bytes = (int64_t)vw_metadata_to_text(metadata, NULL, 0),
                        .unit_mm = info->grid.unit_mm,
                        .time_step = info->time_step,
                        .time_origin = info->time_origin};
    memcpy(said.size, info->grid.size, sizeof said.size);
    memcpy(said.spacing, info->grid.spacing, sizeof said.spacing);
    memcpy(said.origin, info->grid.origin, sizeof said.origin);
    memcpy(said.direction, info->grid.direction, sizeof said.direction);
    TRY(assistant_send(self->assistant, &said, sizeof said, err));
    char *text = malloc((size_t)said.metadata_bytes + 1);
    if (!text)
        return fail(err, VW_ENOMEM, "out of memory for the header");
    vw_metadata_to_text(metadata, text, (size_t)said.metadata_bytes + 1);
    const vw_status status = assistant_send(self->assistant, text, said.metadata_bytes, err);
    free(text);
    return status;
}

static vw_status receive_metadata(const remote_image *self, int64_t bytes, vw_metadata **metadata,
                                  vw_error *err)
{
    char *text = calloc((size_t)bytes + 1, 1);
    if (!text)
        return fail(err, VW_ENOMEM, "out of memory for the header");
    vw_status status = assistant_receive(self->assistant, text, bytes, err);
    if (status == VW_OK && metadata)
        status = vw_metadata_from_text(text, metadata, err);
    free(text);
    return status;
}

vw_status receive_description(remote_image *self, vw_metadata **metadata, vw_error *err)
{
    description said;
    TRY(assistant_receive(self->assistant, &said, sizeof said, err));
    self->info = (vw_image_info){.grid = {.ndim = (int)said.ndim, .unit_mm = said.unit_mm},
                                 .type = (vw_type)said.type,
                                 .components = said.components,
                                 .frames = said.frames,
                                 .time_step = said.time_step,
                                 .time_origin = said.time_origin};
    vw_grid *grid = &self->info.grid;
    memcpy(grid->size, said.size, sizeof said.size);
    memcpy(grid->spacing, said.spacing, sizeof said.spacing);
    memcpy(grid->origin, said.origin, sizeof said.origin);
    memcpy(grid->direction, said.direction, sizeof said.direction);
    memcpy(self->chunk, said.chunk, sizeof said.chunk);
    memcpy(self->format, said.format, sizeof said.format - 1);
    const int64_t values = said.chunk[VW_X] * said.chunk[VW_Y] * said.chunk[VW_Z] * said.components;
    assistant_reserve(self->assistant, values * (int64_t)vw_type_size(self->info.type));
    return receive_metadata(self, said.metadata_bytes, metadata, err);
}

/* The rows of a piece, which cross the socket in batches. */
typedef struct transfer {
    const remote_image *image;
    const vw_part *part;
    const vw_box *piece;
    bool sends;
    int64_t value_bytes, row_bytes;
} transfer;

static int64_t row_count(const vw_box *box)
{
    return box->size[VW_Y] * box->size[VW_Z] * box->size[VW_FRAME];
}

static char *place_of_row(const transfer *self, int64_t row)
{
    const vw_buffer *buffer = &self->part->buffer;
    int64_t offset = buffer->offset;
    for (int a = VW_X; a <= VW_FRAME; a++) {
        const int64_t size = a == VW_X ? 1 : self->piece->size[a];
        offset +=
            (self->piece->start[a] - self->part->box.start[a] + row % size) * buffer->stride[a];
        row /= size;
    }
    return (char *)buffer->data + offset;
}

static void copy(const transfer *self, char *placed, char *packed, int64_t bytes)
{
    memcpy(self->sends ? packed : placed, self->sends ? placed : packed, (size_t)bytes);
}

static void copy_row(const transfer *self, char *row, char *packed)
{
    const int64_t *stride = self->part->buffer.stride, components = self->image->info.components;
    if (stride[VW_X] == components * self->value_bytes &&
        (components == 1 || stride[VW_COMPONENT] == self->value_bytes)) {
        copy(self, row, packed, self->row_bytes);
        return;
    }
    for (int64_t x = 0; x < self->piece->size[VW_X]; x++)
        for (int64_t c = 0; c < components; c++, packed += self->value_bytes)
            copy(self, row + x * stride[VW_X] + c * stride[VW_COMPONENT], packed,
                 self->value_bytes);
}

static vw_status move_rows(const transfer *self, char *batch, int64_t batch_rows, vw_error *err)
{
    assistant *other = self->image->assistant;
    const int64_t rows = row_count(self->piece);
    for (int64_t first = 0; first < rows; first += batch_rows) {
        const int64_t count = rows - first < batch_rows ? rows - first : batch_rows;
        if (!self->sends)
            TRY(assistant_receive(other, batch, count * self->row_bytes, err));
        for (int64_t i = 0; i < count; i++)
            copy_row(self, place_of_row(self, first + i), batch + i * self->row_bytes);
        if (self->sends)
            TRY(assistant_send(other, batch, count * self->row_bytes, err));
    }
    return VW_OK;
}

static vw_status move_values(const remote_image *image, const vw_part *part, const vw_box *piece,
                             bool sends, vw_error *err)
{
    enum { BATCH_BYTES = 64 << 10 };
    const int64_t value_bytes = (int64_t)vw_type_size(image->info.type);
    const int64_t row_bytes = piece->size[VW_X] * image->info.components * value_bytes;
    const transfer self = {image, part, piece, sends, value_bytes, row_bytes};
    const int64_t batch_rows = BATCH_BYTES / row_bytes + 1;
    char *batch = malloc((size_t)(batch_rows * row_bytes));
    if (!batch)
        return fail(err, VW_ENOMEM, "out of memory for a row");
    const vw_status status = move_rows(&self, batch, batch_rows, err);
    free(batch);
    return status;
}

vw_status send_piece(const remote_image *self, const vw_part *part, const vw_box *piece,
                     vw_error *err)
{
    TRY(assistant_send(self->assistant, piece, sizeof *piece, err));
    return move_values(self, part, piece, true, err);
}

static bool lies_within(const vw_box *piece, const vw_box *box)
{
    for (int a = VW_X; a <= VW_FRAME; a++)
        if (piece->start[a] < box->start[a] || piece->size[a] < 1 ||
            piece->size[a] > box->size[a] - (piece->start[a] - box->start[a]))
            return false;
    return true;
}

vw_status receive_part(const remote_image *self, const vw_part *part, vw_error *err)
{
    for (int64_t left = part->box.size[VW_X] * row_count(&part->box); left > 0;) {
        vw_box piece;
        TRY(assistant_receive(self->assistant, &piece, sizeof piece, err));
        if (!lies_within(&piece, &part->box))
            return fail(err, VW_EIO,
                        "the Python package is of another version than this command; check "
                        "VOXWARP_PYTHON");
        TRY(move_values(self, part, &piece, false, err));
        left -= piece.size[VW_X] * row_count(&piece);
    }
    return VW_OK;
}
