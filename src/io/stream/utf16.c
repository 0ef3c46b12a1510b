/* The decoder of text in UTF-16, as Notepad and PowerShell may save it, into UTF-8. */
#include "io/stream/stream.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

typedef struct recoder {
    vw_stream stream;
    iconv_t state;
    bool is_open;
} recoder;

bool vw_is_utf16(const char *bytes, int64_t count)
{
    return count >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

static vw_status make_text(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                           vw_error *err)
{
    enum { LONGEST_CHARACTER = 4 };
    const char *next;
    int64_t offered;
    VW_TRY(vw_stream_peek(stream->parent, LONGEST_CHARACTER, &next, &offered, err));
    char *from = (char *)next;
    size_t left = (size_t)offered, room = (size_t)count;
    iconv(((recoder *)stream)->state, &from, &left, &bytes, &room);
    stream->parent->position += from - next;
    *done = count - (int64_t)room;
    if (*done == 0 && offered > 0)
        return vw_fail(err, VW_EFORMAT,
                       "this starts as text in UTF-16, but does not go on so; save it as UTF-8 "
                       "or, if it holds raw voxels, give --raw-size and --raw-type");
    return VW_OK;
}

static void release(vw_stream *stream)
{
    if (((recoder *)stream)->is_open)
        iconv_close(((recoder *)stream)->state);
}

static const vw_stream_kind kind = {.make = make_text, .release = release, .expansion = 2};

vw_status vw_stream_recode_utf16(vw_stream **stream, bool big_endian, vw_error *err)
{
    VW_TRY(vw_stream_stack(stream, &kind, sizeof(recoder), err));
    recoder *self = (recoder *)*stream;
    self->state = iconv_open("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE");
    self->is_open = self->state != (iconv_t)-1;
    if (!self->is_open && errno == ENOMEM)
        return vw_fail_memory(err);
    if (!self->is_open)
        return vw_fail(err, VW_EFORMAT, "this system cannot decode UTF-16; save the file as UTF-8");
    return VW_OK;
}

bool vw_stream_is_recoded(const vw_stream *stream)
{
    return stream->kind == &kind;
}
