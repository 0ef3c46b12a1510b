/* Finding the format of an image, by a file's content or by its name. */
#ifndef VW_IO_REGISTRY_H
#define VW_IO_REGISTRY_H

#include "io/format.h"

/* These formats have uses outside the table too. */
extern const vw_format vw_format_folder, vw_format_npy, vw_format_png, vw_format_raw,
    vw_format_tiff;

/* The format of a file that starts with these bytes, or NULL. */
const vw_format *vw_format_of_content(const char *head, int64_t count);
/* Gives the format of a newly opened stream, or NULL, and leaves the stream at the unpacked header.
 */
vw_status vw_format_of_stream(vw_stream **stream, const vw_format **format, vw_error *err);
/* Gives the format that an output's name asks for. */
vw_status vw_format_of_name(const char *path, const vw_format **format, const char **suffix,
                            vw_error *err);
/* The name that a header field has in the format that it came from. */
const char *vw_native_field_name(const char *name);
/* Fails, saying what a stream of no known format seems to be. */
vw_status vw_refuse_unknown_format(vw_stream *stream, vw_error *err);

/* Fails, saying what to install, if vw_external_format knows the file or folder. */
vw_status vw_refuse_external(const char *path, vw_error *err);
/* Whether the path is an http, https or s3 URL without another format's suffix. */
bool vw_is_zarr_url(const char *path);

#endif
