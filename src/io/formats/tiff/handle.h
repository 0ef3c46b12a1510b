/* A handle of libtiff that goes through our own streams and outputs, and never prints. */
#ifndef VW_IO_FORMATS_TIFF_HANDLE_H
#define VW_IO_FORMATS_TIFF_HANDLE_H

#include "io/formats/pictures.h"
#include "io/stream/output.h"

#include <tiffio.h>

/* ---- The handle ------------------------------------------------------------------------------ */

/* Starts zeroed, but for `stream` or `output`. Close it even if opening it failed. */
typedef struct vw_tiff {
    vw_stream *stream; /* a regular file to read */
    vw_output *output; /* or one to write */
    TIFF *handle;
    int64_t position;
    int64_t end; /* where libtiff takes the file to end, and so puts what it writes next */
    vw_error kept;
    bool has_guessed; /* a codec went on after damage */
} vw_tiff;

/* `mode` is that of TIFFOpen. */
vw_status vw_tiff_open(vw_tiff *tiff, const char *mode, vw_error *err);

/* Writes nothing more. */
void vw_tiff_close(vw_tiff *tiff);

/* Takes whether a call of libtiff succeeded, and if not, fails with its cause. */
vw_status vw_tiff_check(vw_tiff *tiff, bool succeeded, vw_error *err);

/* Tags of the page that libtiff is at. A text is empty if it is absent. What these point to lasts
 * until libtiff goes to another page. */
uint16_t vw_tiff_short(TIFF *handle, uint32_t tag, uint16_t otherwise);
const char *vw_tiff_text(TIFF *handle, uint32_t tag);

/* The values of a tag that libtiff does not know, if each has `size` bytes. Returns their count. */
int64_t vw_tiff_private_tag(TIFF *handle, uint32_t tag, int size, const void **values);

/* The flavours of value that TIFF's SampleFormat tells apart. */
uint16_t vw_tiff_sample_format(vw_type type);

/* ---- The Software tag ------------------------------------------------------------------------ */

/* What voxwarp's own files say in the Software tag, such as "voxwarp (3D int64 as int32)": the axes
 * of space and the type that the image had, neither of which OME can always state. */

typedef struct vw_tiff_mark {
    bool is_volume;
    vw_type type, stored;
} vw_tiff_mark;

bool vw_tiff_mark_set(TIFF *handle, vw_tiff_mark mark);

/* Zeros if the page has none. */
vw_tiff_mark vw_tiff_mark_get(TIFF *handle);

#endif
