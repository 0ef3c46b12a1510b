/* The entry points of PNG and TIFF, whose voxels pass through libraries that a build may lack. */
#ifndef VW_IO_FORMATS_PICTURES_H
#define VW_IO_FORMATS_PICTURES_H

#include "io/codec.h"
#include "io/metadata/dicom.h"

#include <string.h>

/* In a build without the library, these say what to install. */
vw_status vw_png_read_header(vw_reading *reading, vw_error *err);
vw_status vw_png_make_header(vw_writing *writing, vw_error *err);
vw_status vw_tiff_read_header(vw_reading *reading, vw_error *err);
vw_status vw_tiff_make_header(vw_writing *writing, vw_error *err);

/* Whether the file is a TIFF dialect, or an OME companion file, that only the Python package reads.
 */
bool vw_is_tiff_dialect(const char *path, const char *head, int64_t count);

/* The preamble of a DICOM file may be a TIFF header, which lacks the geometry. */
static inline bool vw_is_tiff(const char *head, int64_t count)
{
    return count >= 4 &&
           (!memcmp(head, "II*\0", 4) || !memcmp(head, "MM\0*", 4) || !memcmp(head, "II+\0", 4) ||
            !memcmp(head, "MM\0+", 4)) &&
           !vw_is_dicom(head, count);
}

#endif
