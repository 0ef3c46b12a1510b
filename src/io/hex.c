/* The decoder of bytes that are written as two hexadecimal digits each, with any spaces between. */
#include "io/stream.h"

/* `digit` is -1 at the end of the text. */
static vw_status next_digit(vw_stream *text, int *digit, vw_error *err)
{
    const char *next;
    int64_t count;
    do {
        VW_TRY(vw_stream_peek(text, 1, &next, &count, err));
        text->position += count > 0;
    } while (count > 0 && vw_is_space(*next));
    *digit = count > 0 ? vw_hex_digit(*next) : -1;
    if (count > 0 && *digit < 0)
        return vw_fail(err, VW_EFORMAT,
                       "the header promises voxels in hexadecimal digits, but they are not");
    return VW_OK;
}

static vw_status make_byte(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                           vw_error *err)
{
    (void)count; /* One at a time, so that text after the last is never parsed. */
    int high, low;
    VW_TRY(next_digit(stream->parent, &high, err));
    VW_TRY(next_digit(stream->parent, &low, err));
    *bytes = (char)(16 * high + low);
    *done = low >= 0;
    return VW_OK;
}

vw_status vw_stream_parse_hex(vw_stream **stream, vw_error *err)
{
    static const vw_stream_kind kind = {.make = make_byte, .expansion = 1};
    return vw_stream_stack(stream, &kind, sizeof(vw_stream), err);
}
