/* The endpoints of a streamed run: a caller's source and sink, or scratch files in their place. */
#ifndef VW_RUN_ENDPOINTS_H
#define VW_RUN_ENDPOINTS_H

#include "plan/tile.h"

typedef struct vw_endpoint {
    const vw_image_info *info;
    vw_box_fn pass;
    void *context;
    bool sequential, rewinds;
    int64_t chunk[3]; /* from 1 to the image's size */
} vw_endpoint;

vw_status vw_endpoint_of_source(const vw_source *source, const vw_image_info *info,
                                vw_endpoint *endpoint, vw_error *err);

/* Also gives the box of the output that the sink asks for. */
vw_status vw_endpoint_of_sink(const vw_sink *sink, const vw_image_info *info, vw_endpoint *endpoint,
                              vw_box *box, vw_error *err);

/* Gives an image's source, treated as seekable. `pass` is NULL if the image is in memory. */
vw_status vw_endpoint_of_image(const vw_image *image, vw_endpoint *endpoint, vw_error *err);

/* Reads a block from a source or writes it to a sink, and adds the time taken to `seconds`. */
vw_status vw_endpoint_transfer(const vw_endpoint *endpoint, const vw_block *block, double *seconds,
                               vw_error *err);

static inline int64_t vw_endpoint_chunk_bytes(const vw_endpoint *endpoint)
{
    return endpoint->chunk[VW_X] * endpoint->chunk[VW_Y] * endpoint->chunk[VW_Z] *
           vw_bytes_per_voxel(endpoint->info);
}

/* A box of an image in a scratch file. It starts zeroed, and takes packed blocks. */
typedef struct vw_spool {
    const vw_image_info *info; /* NULL unless it is open */
    vw_box box;
    int descriptor, threads;
} vw_spool;

vw_status vw_spool_open(vw_spool *spool, const vw_image_info *info, const vw_box *box, int threads,
                        vw_error *err);
void vw_spool_close(vw_spool *spool);

/* A spool's endpoints may be made before it is open. */
vw_endpoint vw_spool_source(vw_spool *spool, const vw_image_info *info);
vw_endpoint vw_spool_sink(vw_spool *spool, const vw_image_info *info);

#endif
