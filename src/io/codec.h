/* Writing through a library: the image's packed bytes are gathered into bands of whole rows, which
 * the format encodes in order. */
#ifndef VW_IO_CODEC_H
#define VW_IO_CODEC_H

#include "io/format.h"
#include "io/stream/output.h"

typedef struct vw_encoder_kind {
    vw_status (*start)(vw_encoder *encoder, vw_error *err);
    vw_status (*encode)(vw_encoder *encoder, int64_t rows, vw_error *err); /* those in `band` */
    vw_status (*finish)(vw_encoder *encoder, vw_error *err);               /* optional */
    void (*release)(vw_encoder *encoder);
    bool seeks; /* in the output, which it also reads back */
} vw_encoder_kind;

/* The first member of each kind's own struct. */
struct vw_encoder {
    const vw_encoder_kind *kind;
    vw_image_info info; /* with the type that is stored */
    bool compresses;
    int64_t row_bytes, band_rows; /* a band also ends where its slice does */
    vw_output *output;
    char *band;
    int64_t row;  /* of its slice, at which the band starts */
    int64_t held; /* bytes in the band */
};

/* Gives `writing` an encoder: a zeroed struct of `size` bytes, with bands of one row. */
vw_status vw_encoder_create(vw_writing *writing, const vw_encoder_kind *kind, size_t size,
                            vw_error *err);

vw_status vw_encoder_start(vw_encoder *encoder, vw_output *output, vw_error *err);

/* Takes the bytes that continue the last. */
vw_status vw_encoder_write(vw_encoder *encoder, const char *bytes, int64_t count, vw_error *err);

/* Accepts NULL. */
void vw_encoder_free(vw_encoder *encoder);

/* Warns of the geometry that a picture loses. It keeps the spacing. */
void vw_writing_drop_placement(const vw_writing *writing, const char *format_name,
                               bool keeps_origin);

#endif
