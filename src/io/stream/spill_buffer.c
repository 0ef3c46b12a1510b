#include "io/stream/spill_buffer.h"

#include "core/scratch_file.h"
#include "core/view.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_IN_MEMORY = 4 << 20 };

vw_status vw_spill_append(vw_spill_buffer *buffer, const char *bytes, int64_t count, vw_error *err)
{
    if (!buffer->has_file && buffer->length + count <= MOST_IN_MEMORY) {
        vw_text_append(&buffer->first, bytes, (size_t)count);
        if (buffer->first.out_of_memory)
            return vw_fail_memory(err);
    } else {
        if (!buffer->has_file)
            VW_TRY(vw_scratch_file_open(count, &buffer->descriptor, err));
        buffer->has_file = true;
        const int64_t offset = buffer->length - (int64_t)buffer->first.length;
        VW_TRY(vw_scratch_file_write(&buffer->descriptor, offset, (char *)bytes, count, err));
    }
    buffer->length += count;
    return VW_OK;
}

vw_status vw_spill_read(vw_spill_buffer *buffer, int64_t offset, char *bytes, int64_t count,
                        vw_error *err)
{
    const int64_t in_memory = (int64_t)buffer->first.length;
    const int64_t copied = vw_min(vw_max(in_memory - offset, 0), count);
    if (copied > 0)
        memcpy(bytes, buffer->first.bytes + offset, (size_t)copied);
    return vw_scratch_file_read(&buffer->descriptor, offset + copied - in_memory, bytes + copied,
                                count - copied, err);
}

void vw_spill_release(vw_spill_buffer *buffer)
{
    free(buffer->first.bytes);
    if (buffer->has_file)
        close(buffer->descriptor);
    *buffer = (vw_spill_buffer){0};
}
