#include "io/encoding.h"

#include "core/view.h"
#include "io/path.h"

#include <stdlib.h>

static vw_status skip_lines(vw_stream *stream, int64_t count, vw_error *err)
{
    vw_text line = {0};
    vw_status status = VW_OK;
    for (bool found = true; status == VW_OK && found && count > 0; count--)
        status = vw_stream_line(stream, &line, &found, err);
    free(line.bytes);
    return status;
}

/* A decoded stream tells its length only at its end, which must come soon after `bytes`. */
static vw_status skip_to_last(vw_stream *stream, int64_t bytes, vw_error *err)
{
    const int64_t start = stream->position;
    int64_t length = stream->length;
    if (length < 0) {
        const char *next;
        int64_t more;
        VW_TRY(vw_stream_check_room(stream, bytes, err));
        stream->position += bytes + VW_LONGEST_HEADER;
        VW_TRY(vw_stream_peek(stream, 1, &next, &more, err));
        if (more)
            return vw_fail(err, VW_EFORMAT,
                           "a skip of -1 passes more than %d MiB of compressed data; give the "
                           "number of bytes to skip",
                           VW_LONGEST_HEADER >> 20);
        length = stream->most_bytes = stream->made;
    }
    stream->position = vw_max(length - bytes, start);
    return VW_OK;
}

static vw_status skip_bytes(vw_stream *stream, int64_t count, int64_t bytes, vw_error *err)
{
    return count == -1 ? skip_to_last(stream, bytes, err) : vw_stream_skip(stream, count, err);
}

static vw_status decode(vw_stream **stream, const vw_data_form *form, vw_error *err)
{
    switch (form->encoding) {
    case VW_ENCODING_DEFLATE: return vw_stream_inflate(stream, err);
    case VW_ENCODING_BZIP2: return vw_stream_unzip_bzip2(stream, err);
    case VW_ENCODING_ZERO_RUNS: return vw_stream_expand_zero_runs(stream, err);
    case VW_ENCODING_HEX: return vw_stream_parse_hex(stream, err);
    case VW_ENCODING_NUMBERS: return vw_stream_parse_numbers(stream, form->type, err);
    default: return VW_OK;
    }
}

static bool is_text(const vw_data_form *form)
{
    return form->encoding == VW_ENCODING_HEX || form->encoding == VW_ENCODING_NUMBERS;
}

vw_status vw_stream_to_values(vw_stream **stream, const vw_data_form *form, int64_t bytes,
                              vw_error *err)
{
    if (vw_stream_is_recoded(*stream) && !is_text(form))
        return vw_fail(err, VW_EFORMAT,
                       "the file was saved as text in UTF-16, which has spoilt its binary voxels; "
                       "go back to the original");
    VW_TRY(skip_lines(*stream, form->line_skip, err));
    if (!form->skips_decoded)
        VW_TRY(skip_bytes(*stream, form->byte_skip, bytes, err));
    VW_TRY(decode(stream, form, err));
    if (form->skips_decoded)
        VW_TRY(skip_bytes(*stream, form->byte_skip, bytes, err));
    return vw_stream_check_room(*stream, bytes, err);
}

/* Voxels may start like a gzip file by chance, so the name or the length must agree. */
static bool is_gzipped(const char *path, const vw_stream *file, const char *head, int64_t count,
                       int64_t bytes)
{
    return vw_is_gzip(head, count) &&
           (vw_path_ends_with(path, ".gz") || (file->length >= 0 && file->length < bytes));
}

vw_status vw_open_values(const char *path, const vw_data_form *form, int64_t bytes,
                         vw_stream **stream, vw_error *err)
{
    const char *head;
    int64_t count;
    VW_TRY(vw_stream_open(path, stream, err));
    VW_TRY(vw_stream_peek(*stream, 3, &head, &count, err));
    if (form->encoding == VW_ENCODING_RAW && is_gzipped(path, *stream, head, count, bytes))
        VW_TRY(vw_stream_inflate(stream, err));
    else if (is_text(form) && form->byte_skip == 0)
        VW_TRY(vw_stream_unwrap(stream, &head, &count, err));
    return vw_stream_to_values(stream, form, bytes, err);
}
