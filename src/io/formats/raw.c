/* Raw files: packed values in the host's byte order, and nothing else. */
#include "io/format.h"

#include <inttypes.h>

static vw_status read_header(vw_reading *reading, vw_error *err)
{
    int64_t bytes;
    VW_TRY(vw_image_bytes(reading->options->raw, &bytes, err));
    reading->format_name = "raw";
    reading->info = *reading->options->raw;
    reading->storage = vw_storage_packed(reading->info.type);
    /* The file's length is the only check on the caller's description. */
    const int64_t length = reading->stream->length;
    if (length >= 0 && length != bytes)
        return vw_fail(err, VW_EFORMAT,
                       "the file has %" PRId64 " bytes, but the raw image described takes %" PRId64
                       "; check its size, type and components",
                       length, bytes);
    return VW_OK;
}

static vw_status make_header(vw_writing *writing, vw_error *err)
{
    (void)err;
    vw_writing_drop_geometry(writing, "a raw file");
    return VW_OK;
}

const vw_format vw_format_raw = {
    .name = "raw", .suffixes = {".raw"}, .read_header = read_header, .make_header = make_header};
