/* The decoder of NRRD's "zrl". A zero byte is followed by how many it stands for: in one byte or,
 * after a second zero, in two, the low one first. Other bytes stand for themselves. */
#include "io/stream.h"

#include "core/view.h"

#include <string.h>

enum { LONGEST_CODE = 4 };

typedef struct run_decoder {
    vw_stream stream;
    int64_t zeros; /* that are still to make */
} run_decoder;

static vw_status make_bytes(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                            vw_error *err)
{
    run_decoder *self = (run_decoder *)stream;
    while (self->zeros == 0) {
        const char *next;
        int64_t available;
        VW_TRY(vw_stream_peek(stream->parent, LONGEST_CODE, &next, &available, err));
        *done = (int64_t)strnlen(next, (size_t)vw_min(available, count));
        memcpy(bytes, next, (size_t)*done);
        stream->parent->position += *done;
        if (*done > 0 || available < 2 || (!next[1] && available < LONGEST_CODE))
            return VW_OK;
        const unsigned char *code = (const unsigned char *)next;
        self->zeros = code[1] ? code[1] : code[2] + 256 * code[3];
        stream->parent->position += code[1] ? 2 : LONGEST_CODE;
    }
    *done = vw_min(self->zeros, count);
    memset(bytes, 0, (size_t)*done);
    self->zeros -= *done;
    return VW_OK;
}

static void restart(vw_stream *stream)
{
    ((run_decoder *)stream)->zeros = 0;
}

vw_status vw_stream_expand_zero_runs(vw_stream **stream, vw_error *err)
{
    static const vw_stream_kind kind = {make_bytes, restart, .expansion = 65536 / LONGEST_CODE};
    return vw_stream_stack(stream, &kind, sizeof(run_decoder), err);
}
