/* A cache of the chunks that were decoded to classify an image's values, so that the job does not
 * decode them again. */
#ifndef VW_IO_CHUNK_CACHE_H
#define VW_IO_CHUNK_CACHE_H

#include "io/format.h"
#include "io/stream/spill_buffer.h"

/* Starts zeroed. */
typedef struct vw_chunk_cache {
    struct vw_cached_box *boxes; /* each is made of whole chunks, and no two overlap */
    int count;
    vw_spill_buffer voxels;
    bool is_full;
} vw_chunk_cache;

/* Fills a valid part from the cache, and from the file's decoder where the cache has nothing. With
 * `grows`, missing chunks are first added to the cache, as far as it has space. */
vw_status vw_chunk_cache_read(vw_chunk_cache *cache, const vw_reading *file, const vw_part *part,
                              bool grows, vw_error *err);

void vw_chunk_cache_release(vw_chunk_cache *cache);

#endif
