/* The chunks that a decoder has made for a look at the values, so that neither the next few rows
 * nor the job have them decoded again. */
#ifndef VW_IO_CHUNK_CACHE_H
#define VW_IO_CHUNK_CACHE_H

#include "io/format.h"
#include "io/stream/spill_buffer.h"

/* Starts zeroed. */
typedef struct vw_chunk_cache {
    struct vw_cached_box *boxes; /* of whole chunks; no two overlap */
    int count;
    vw_backlog voxels;
    bool is_full;
} vw_chunk_cache;

/* Fills a valid part from the cache and, where that has nothing, from the file's decoder. If it
 * `grows`, it first takes in the chunks that it lacks, as far as it has room. */
vw_status vw_chunk_cache_read(vw_chunk_cache *cache, const vw_reading *file, const vw_part *part,
                              bool grows, vw_error *err);

void vw_chunk_cache_release(vw_chunk_cache *cache);

#endif
