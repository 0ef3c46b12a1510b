#include "io/stream/spill_buffer.h"

#include "core/scratch_file.h"
#include "core/view.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_IN_MEMORY = 4 << 20 };

vw_status vw_backlog_append(vw_backlog *backlog, const char *bytes, int64_t count, vw_error *err)
{
    if (!backlog->has_file && backlog->length + count <= MOST_IN_MEMORY) {
        vw_text_append(&backlog->first, bytes, (size_t)count);
        if (backlog->first.out_of_memory)
            return vw_fail_memory(err);
    } else {
        if (!backlog->has_file)
            VW_TRY(vw_scratch_file_open(count, &backlog->descriptor, err));
        backlog->has_file = true;
        const int64_t offset = backlog->length - (int64_t)backlog->first.length;
        VW_TRY(vw_scratch_file_write(&backlog->descriptor, offset, (char *)bytes, count, err));
    }
    backlog->length += count;
    return VW_OK;
}

vw_status vw_backlog_read(vw_backlog *backlog, int64_t offset, char *bytes, int64_t count,
                          vw_error *err)
{
    const int64_t in_memory = (int64_t)backlog->first.length;
    const int64_t copied = vw_min(vw_max(in_memory - offset, 0), count);
    if (copied > 0)
        memcpy(bytes, backlog->first.bytes + offset, (size_t)copied);
    return vw_scratch_file_read(&backlog->descriptor, offset + copied - in_memory, bytes + copied,
                                count - copied, err);
}

void vw_backlog_release(vw_backlog *backlog)
{
    free(backlog->first.bytes);
    if (backlog->has_file)
        close(backlog->descriptor);
    *backlog = (vw_backlog){0};
}
