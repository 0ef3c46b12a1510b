/* The bzip2 decoder, if the build has libbz2. */
#include "io/stream/stream.h"

#include <string.h>

bool vw_is_bzip2(const char *bytes, int64_t count)
{
    return count >= 4 && memcmp(bytes, "BZh", 3) == 0 && bytes[3] >= '1' && bytes[3] <= '9';
}

#ifdef VW_BZIP2_VERSION

#include <bzlib.h>

/* A file may be several streams, one after the other, as parallel compressors write it. */
typedef struct unzipper {
    vw_stream stream;
    int result; /* the result of the last call */
    bool started;
    bz_stream state;
} unzipper;

static void end_member(vw_stream *stream)
{
    unzipper *self = (unzipper *)stream;
    if (self->started)
        BZ2_bzDecompressEnd(&self->state);
    self->started = false;
    self->result = BZ_OK;
}

static vw_status check_result(int result, vw_error *err)
{
    if (result == BZ_MEM_ERROR)
        return vw_fail_memory(err);
    if (result != BZ_OK && result != BZ_STREAM_END)
        return vw_fail(err, VW_EFORMAT,
                       "the compressed data are damaged or fail their checksum; copy or download "
                       "the file again");
    return VW_OK;
}

static vw_status make_bytes(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                            vw_error *err)
{
    unzipper *self = (unzipper *)stream;
    bz_stream *state = &self->state;
    for (*done = 0; *done == 0;) {
        const char *next;
        int64_t offered;
        VW_TRY(check_result(self->result, err));
        VW_TRY(vw_stream_peek(stream->parent, 4, &next, &offered, err));
        if (self->result == BZ_STREAM_END) {
            if (!vw_is_bzip2(next, offered))
                return VW_OK;
            end_member(stream);
        }
        if (!self->started)
            VW_TRY(check_result(BZ2_bzDecompressInit(state, 0, 0), err));
        self->started = true;
        state->next_in = (char *)next;
        state->avail_in = (unsigned)offered;
        state->next_out = bytes;
        state->avail_out = (unsigned)count;
        self->result = BZ2_bzDecompress(state);
        stream->parent->position += offered - state->avail_in;
        *done = count - state->avail_out;
        if (self->result == BZ_OK && *done == 0 && state->avail_in == offered)
            return vw_fail_compressed_end(err);
    }
    return check_result(self->result, err);
}

vw_status vw_stream_unzip_bzip2(vw_stream **stream, vw_error *err)
{
    /* A block holds up to 46 MB of one value, and takes more than 20 bytes. */
    static const vw_stream_kind kind = {make_bytes, end_member, end_member, .expansion = 2300000};
    return vw_stream_stack(stream, &kind, sizeof(unzipper), err);
}

#else

vw_status vw_stream_unzip_bzip2(vw_stream **stream, vw_error *err)
{
    (void)stream;
    return vw_fail(err, VW_EFORMAT,
                   "this voxwarp was built without bzip2; install libbz2-dev and build it again, "
                   "or save the image with gzip");
}

#endif
