/* A reference is the string's length (4 bytes), a heap's address (8) and an index (4). A heap is
 * "GCOL", a version (4) and its size (8), then objects: an index (2), 6 other bytes, a size (8),
 * and the contents, padded to a multiple of 8. */
#include "io/transforms/itk/hdf5_heap.h"
#include "io/storage.h"

#include <string.h>

enum { HEADER_BYTES = 16 }; /* the header of a heap, and that of an object */

static bool read_at(vw_stream *stream, uint64_t offset, void *bytes, uint64_t count)
{
    if (offset > (uint64_t)stream->length)
        return false;
    stream->position = (int64_t)offset;
    return vw_stream_read(stream, bytes, (int64_t)count, NULL) == VW_OK;
}

bool vw_hdf5_heap_string(vw_stream *stream, uint64_t offset, char *text, size_t capacity)
{
    unsigned char reference[4 + 8 + 4], header[HEADER_BYTES];
    if (!read_at(stream, offset, reference, sizeof reference))
        return false;
    const uint64_t length = vw_load_uint(reference, 4, false),
                   heap = vw_load_uint(reference + 4, 8, false),
                   index = vw_load_uint(reference + 12, 4, false);
    if (length >= capacity || !read_at(stream, heap, header, sizeof header) ||
        memcmp(header, "GCOL", 4) != 0)
        return false;
    text[length] = '\0';
    const uint64_t heap_bytes = vw_load_uint(header + 8, 8, false);
    for (uint64_t at = HEADER_BYTES; at < heap_bytes;) {
        if (!read_at(stream, heap + at, header, sizeof header))
            return false;
        at += HEADER_BYTES;
        const uint64_t size = vw_load_uint(header + 8, 8, false);
        if (vw_load_uint(header, 2, false) == index)
            return size == length && read_at(stream, heap + at, text, length);
        if (size > (uint64_t)stream->length)
            return false;
        at += (size + 7) / 8 * 8;
    }
    return false;
}
