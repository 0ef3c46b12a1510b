/* What the formats share whose voxels pass through a library. For writing, the image's packed bytes
 * are gathered into bands of whole rows, which the format encodes in order. */
#ifndef VW_IO_CODEC_H
#define VW_IO_CODEC_H

#include "io/format.h"
#include "io/stream/output.h"

typedef struct vw_encoder_kind {
    vw_status (*start)(vw_encoder *encoder, vw_error *err);
    vw_status (*encode)(vw_encoder *encoder, int64_t rows, vw_error *err); /* encodes `band` */
    vw_status (*finish)(vw_encoder *encoder, vw_error *err);               /* optional */
    void (*release)(vw_encoder *encoder);
    bool seeks; /* the encoder seeks in its output and reads it back */
} vw_encoder_kind;

/* The first member of each kind's own struct. */
struct vw_encoder {
    const vw_encoder_kind *kind;
    vw_image_info info; /* has the type that is stored in the file */
    bool compresses;
    int64_t row_bytes, band_rows; /* a band also ends where its slice does */
    vw_output *output;
    char *band;
    int64_t row;  /* the band's first row within its slice */
    int64_t held; /* bytes in the band */
};

/* Gives `writing` an encoder: a zeroed struct of `size` bytes, with bands of one row. */
vw_status vw_encoder_create(vw_writing *writing, const vw_encoder_kind *kind, size_t size,
                            vw_error *err);

vw_status vw_encoder_start(vw_encoder *encoder, vw_output *output, vw_error *err);

/* Takes the next bytes of the packed image. */
vw_status vw_encoder_write(vw_encoder *encoder, const char *bytes, int64_t count, vw_error *err);

/* Accepts NULL. */
void vw_encoder_free(vw_encoder *encoder);

/* Warns that a picture loses the direction and, unless it `keeps_origin`, the origin. */
void vw_writing_drop_placement(const vw_writing *writing, const char *format_name,
                               bool keeps_origin);

/* Whether two pictures have the same size, type and components. */
bool vw_same_pixels(const vw_image_info *a, const vw_image_info *b);

/* For messages: vw_pixels_text(info).text is "64 x 48 uint8 (3 components)". */
typedef struct vw_pixels_words {
    char text[100];
} vw_pixels_words;
vw_pixels_words vw_pixels_text(const vw_image_info *info);

/* Reads a part by calling `read` for each of its slices. */
vw_status vw_read_by_slices(const vw_part *part, vw_box_fn read, void *context, vw_error *err);

/* Records the first error in a library's callback, which cannot return a status. */
void vw_keep_first_error(vw_error *first_error, vw_status status, const char *message);

/* Records a library's complaint about a damaged file as the first error. */
void vw_keep_complaint(vw_error *first_error, const char *library, const char *complaint);

/* Fails with the recorded error, and clears it. */
vw_status vw_fail_with_first_error(vw_error *first_error, vw_error *err);

#endif
