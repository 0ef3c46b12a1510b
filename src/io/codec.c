#include "io/codec.h"

#include "core/system.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Encoding -------------------------------------------------------------------------------- */

vw_status vw_encoder_create(vw_writing *writing, const vw_encoder_kind *kind, size_t size,
                            vw_error *err)
{
    const vw_image_info *info = &writing->info;
    if (info->grid.size[VW_X] > INT32_MAX || info->grid.size[VW_Y] > INT32_MAX)
        return vw_fail(err, VW_EINVAL, "a picture has at most %d pixels a side; write .nrrd",
                       INT32_MAX);
    vw_encoder *encoder = writing->encoder = calloc(1, size);
    if (!encoder)
        return vw_fail_memory(err);
    encoder->kind = kind;
    encoder->info = *info;
    encoder->info.type = writing->storage.type;
    encoder->row_bytes =
        info->grid.size[VW_X] * info->components * (int64_t)vw_type_size(encoder->info.type);
    encoder->band_rows = 1;
    return VW_OK;
}

vw_status vw_encoder_start(vw_encoder *encoder, vw_output *output, vw_error *err)
{
    encoder->output = output;
    encoder->band = vw_alloc(encoder->band_rows * encoder->row_bytes);
    return encoder->band ? encoder->kind->start(encoder, err) : vw_fail_memory(err);
}

vw_status vw_encoder_write(vw_encoder *encoder, const char *bytes, int64_t count, vw_error *err)
{
    const int64_t height = encoder->info.grid.size[VW_Y];
    while (count > 0) {
        const int64_t rows = vw_min(encoder->band_rows, height - encoder->row);
        const int64_t taken = vw_min(count, rows * encoder->row_bytes - encoder->held);
        memcpy(encoder->band + encoder->held, bytes, (size_t)taken);
        encoder->held += taken;
        bytes += taken;
        count -= taken;
        if (encoder->held == rows * encoder->row_bytes) {
            VW_TRY(encoder->kind->encode(encoder, rows, err));
            encoder->held = 0;
            encoder->row = (encoder->row + rows) % height;
        }
    }
    return VW_OK;
}

void vw_encoder_free(vw_encoder *encoder)
{
    if (!encoder)
        return;
    encoder->kind->release(encoder);
    free(encoder->band);
    free(encoder);
}

void vw_writing_drop_placement(const vw_writing *writing, const char *format_name,
                               bool keeps_origin)
{
    const vw_image_info *info = &writing->info;
    bool is_turned = false, is_moved = false;
    for (int a = 0; a < 3; a++) {
        is_moved |= !keeps_origin && info->grid.origin[a] != 0;
        for (int c = 0; c < 3; c++)
            is_turned |= info->grid.direction[a][c] != (a == c);
    }
    if (is_turned || is_moved)
        vw_warn(&writing->listener, "%s cannot hold the %s; write .nrrd to keep the geometry",
                format_name,
                !is_moved   ? "direction"
                : is_turned ? "origin and direction"
                            : "origin");
}

/* ---- Decoding -------------------------------------------------------------------------------- */

bool vw_same_pixels(const vw_image_info *a, const vw_image_info *b)
{
    return a->grid.size[VW_X] == b->grid.size[VW_X] && a->grid.size[VW_Y] == b->grid.size[VW_Y] &&
           a->type == b->type && a->components == b->components;
}

vw_pixels_words vw_pixels_text(const vw_image_info *info)
{
    vw_pixels_words words;
    char components[40] = "";
    if (info->components > 1)
        snprintf(components, sizeof components, " (%" PRId64 " components)", info->components);
    snprintf(words.text, sizeof words.text, "%" PRId64 " x %" PRId64 " %s%s", info->grid.size[VW_X],
             info->grid.size[VW_Y], vw_type_name(info->type), components);
    return words;
}

vw_status vw_read_by_slices(const vw_part *part, vw_box_fn read, void *context, vw_error *err)
{
    for (int64_t t = 0; t < part->box.size[VW_FRAME]; t++) {
        for (int64_t z = 0; z < part->box.size[VW_Z]; z++) {
            vw_part slice = *part;
            slice.box.start[VW_Z] += z;
            slice.box.start[VW_FRAME] += t;
            slice.box.size[VW_Z] = slice.box.size[VW_FRAME] = 1;
            slice.buffer.offset +=
                z * part->buffer.stride[VW_Z] + t * part->buffer.stride[VW_FRAME];
            VW_TRY(read(context, &slice, err));
        }
    }
    return VW_OK;
}

void vw_keep_first_error(vw_error *first_error, vw_status status, const char *message)
{
    if (first_error->status == VW_OK)
        vw_error_set(first_error, status, "%s", message);
}

void vw_keep_complaint(vw_error *first_error, const char *library, const char *complaint)
{
    if (errno == ENOMEM)
        vw_keep_first_error(first_error, VW_ENOMEM, "out of memory");
    else if (first_error->status == VW_OK)
        vw_error_set(first_error, VW_EFORMAT,
                     "the file is damaged (%s: %s); copy or download it again", library, complaint);
}

vw_status vw_fail_with_first_error(vw_error *first_error, vw_error *err)
{
    vw_keep_first_error(first_error, VW_EFORMAT, "the file is damaged; copy or download it again");
    const vw_status status = first_error->status;
    first_error->status = VW_OK;
    vw_error_set(err, status, "%s", first_error->message);
    return status;
}
