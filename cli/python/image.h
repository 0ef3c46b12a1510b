/* An image's description and voxels, on their way to or from the assistant. */
#ifndef CLI_PYTHON_IMAGE_H
#define CLI_PYTHON_IMAGE_H

#include "python/assistant.h"

#include <voxwarp/io.h>

typedef struct remote_image {
    assistant *assistant;
    vw_image_info info;
    int64_t chunk[3];
    char format[16];
} remote_image;

vw_status send_description(const remote_image *self, const vw_metadata *metadata, vw_error *err);

/* Release the metadata with vw_metadata_free, or give NULL to have none. */
vw_status receive_description(remote_image *self, vw_metadata **metadata, vw_error *err);

/* A piece is a vw_box within the part, and then its values, packed. */
vw_status send_piece(const remote_image *self, const vw_part *part, const vw_box *piece,
                     vw_error *err);

/* Pieces, until the part is full. */
vw_status receive_part(const remote_image *self, const vw_part *part, vw_error *err);

#endif
