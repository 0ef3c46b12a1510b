/* The gzip and zlib decoder, on ISA-L if the build has it and else on zlib. */
#include "io/stream/stream.h"

/* The buffers of one call of the library. The counts go in as offered, and come out as left over.
 */
typedef struct exchange {
    const char *in;
    char *out;
    int64_t in_count, out_count;
} exchange;

typedef enum outcome { GOING, FINISHED, DAMAGED, BAD_CHECKSUM, NO_MEMORY } outcome;

#ifdef VW_ISAL_VERSION

#include <isa-l/igzip_lib.h>

typedef struct inflate_state engine;

static bool engine_start(engine *state, bool gzip)
{
    isal_inflate_init(state);
    state->crc_flag = gzip ? ISAL_GZIP : ISAL_ZLIB;
    return true;
}

static outcome engine_step(engine *state, exchange *io)
{
    state->next_in = (uint8_t *)io->in;
    state->avail_in = (uint32_t)io->in_count;
    state->next_out = (uint8_t *)io->out;
    state->avail_out = (uint32_t)io->out_count;
    const int result = isal_inflate(state);
    io->in_count = state->avail_in;
    io->out_count = state->avail_out;
    if (result != ISAL_DECOMP_OK)
        return result == ISAL_INCORRECT_CHECKSUM ? BAD_CHECKSUM : DAMAGED;
    return state->block_state == ISAL_BLOCK_FINISH ? FINISHED : GOING;
}

static void engine_end(engine *state)
{
    (void)state;
}

#else

#include <string.h>
#include <zlib.h>

typedef z_stream engine;

static bool engine_start(engine *state, bool gzip)
{
    const int window_bits = gzip ? 16 + MAX_WBITS : MAX_WBITS;
    return (state->state ? inflateReset2(state, window_bits) : inflateInit2(state, window_bits)) ==
           Z_OK;
}

static outcome engine_step(engine *state, exchange *io)
{
    state->next_in = (Bytef *)io->in;
    state->avail_in = (uInt)io->in_count;
    state->next_out = (Bytef *)io->out;
    state->avail_out = (uInt)io->out_count;
    const int result = inflate(state, Z_NO_FLUSH);
    io->in_count = state->avail_in;
    io->out_count = state->avail_out;
    switch (result) {
    case Z_OK:
    case Z_BUF_ERROR: return GOING;
    case Z_STREAM_END: return FINISHED;
    case Z_MEM_ERROR: return NO_MEMORY;
    default: return state->msg && strstr(state->msg, " check") ? BAD_CHECKSUM : DAMAGED;
    }
}

static void engine_end(engine *state)
{
    inflateEnd(state);
}

#endif

/* A gzip file may be several members, one after the other. */
typedef struct inflater {
    vw_stream stream;
    bool started;
    outcome member;
    engine state;
} inflater;

bool vw_is_gzip(const char *bytes, int64_t count)
{
    return count >= 3 && bytes[0] == '\x1f' && bytes[1] == '\x8b' && bytes[2] == 8;
}

static vw_status check_outcome(outcome result, vw_error *err)
{
    if (result == NO_MEMORY)
        return vw_fail_memory(err);
    if (result == DAMAGED || result == BAD_CHECKSUM)
        return vw_fail(err, VW_EFORMAT, "the compressed data %s; copy or download the file again",
                       result == DAMAGED ? "are damaged" : "fail their checksum");
    return VW_OK;
}

static vw_status make_bytes(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                            vw_error *err)
{
    enum { WHOLE_HEADER = 4096 }; /* ISA-L needs a member's header in one piece */
    inflater *self = (inflater *)stream;
    for (*done = 0; *done == 0;) {
        VW_TRY(check_outcome(self->member, err));
        exchange io = {.out = bytes, .out_count = count};
        VW_TRY(vw_stream_peek(stream->parent, WHOLE_HEADER, &io.in, &io.in_count, err));
        const int64_t offered = io.in_count;
        if (!self->started || self->member == FINISHED) {
            const bool gzip = vw_is_gzip(io.in, offered);
            if (self->started && !gzip)
                return VW_OK;
            if (!engine_start(&self->state, gzip))
                return vw_fail_memory(err);
            self->started = true;
        }
        self->member = engine_step(&self->state, &io);
        stream->parent->position += offered - io.in_count;
        *done = count - io.out_count;
        if (self->member == GOING && *done == 0 && io.in_count == offered)
            return vw_fail_compressed_end(err);
    }
    return check_outcome(self->member, err);
}

static void restart(vw_stream *stream)
{
    ((inflater *)stream)->started = false;
    ((inflater *)stream)->member = GOING;
}

static void release(vw_stream *stream)
{
    engine_end(&((inflater *)stream)->state);
}

vw_status vw_stream_inflate(vw_stream **stream, vw_error *err)
{
    static const vw_stream_kind kind = {make_bytes, restart, release,
                                        .expansion = VW_BEST_DEFLATE_RATIO};
    return vw_stream_stack(stream, &kind, sizeof(inflater), err);
}
