/* A handle of libtiff that goes through our own streams and outputs, and never prints. */
#ifndef VW_IO_FORMATS_TIFF_HANDLE_H
#define VW_IO_FORMATS_TIFF_HANDLE_H

#include "io/formats/pictures.h"
#include "io/stream/output.h"

#include <tiffio.h>

/* Starts zeroed, but for `stream` or `output`. Close it even if opening it failed. */
typedef struct vw_tiff {
    vw_stream *stream; /* a regular file to read */
    vw_output *output; /* or one to write */
    TIFF *handle;
    int64_t position;
    int64_t end; /* the end of the file as libtiff sees it, where it writes next */
    vw_error first_error;
    bool has_guessed; /* a codec went on after damage */
} vw_tiff;

/* `mode` is that of TIFFOpen. */
vw_status vw_tiff_open(vw_tiff *tiff, const char *mode, vw_error *err);

/* Closes the handle without writing anything more. */
void vw_tiff_close(vw_tiff *tiff);

/* Takes whether a call of libtiff succeeded, and if not, fails with its cause. */
vw_status vw_tiff_check(vw_tiff *tiff, bool succeeded, vw_error *err);

/* Tags of the page that libtiff is at. A text is empty if it is absent. What these point to lasts
 * until libtiff goes to another page. */
uint16_t vw_tiff_short(TIFF *handle, uint32_t tag, uint16_t otherwise);
const char *vw_tiff_text(TIFF *handle, uint32_t tag);

/* The values of a tag that libtiff does not know, if each has `size` bytes. Returns their count. */
int64_t vw_tiff_private_tag(TIFF *handle, uint32_t tag, int size, const void **values);

/* The value of TIFF's SampleFormat for a type. */
uint16_t vw_tiff_sample_format(vw_type type);

/* What voxwarp's own files say in the Software tag, such as "voxwarp (3D int64 as int32)": the axes
 * of space and the type that the image had, neither of which OME can always state. */

typedef struct vw_software_tag {
    bool is_volume;
    vw_type type, stored;
} vw_software_tag;

bool vw_software_tag_set(TIFF *handle, vw_software_tag software);

/* Gives zeros if voxwarp did not write the page. */
vw_software_tag vw_software_tag_get(TIFF *handle);

#endif
