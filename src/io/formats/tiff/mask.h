/* A transparency mask: a page of its own that is 0 where the picture has no data. The picture gets
 * its no-data value there, or NaN. If it has neither, the mask becomes its alpha. */
#ifndef VW_IO_FORMATS_TIFF_MASK_H
#define VW_IO_FORMATS_TIFF_MASK_H

#include "io/formats/tiff/page.h"

/* Starts zeroed. Release it after a failure too. */
typedef struct vw_tiff_mask {
    uint64_t directory; /* the offset of its page, or 0 if there is no mask */
    vw_tiff tiff;       /* a handle of its own, so that both pages stay loaded */
    vw_tiff_page page;
    vw_reusable box; /* of the mask */
    bool is_alpha;
    char missing[sizeof(double)]; /* the value of masked pixels, unless `is_alpha` */
} vw_tiff_mask;

/* Changes the description of the image to that of the masked one. */
vw_status vw_tiff_mask_open(vw_tiff_mask *mask, vw_reading *reading, vw_error *err);

/* Masks a slice, with all its components, that has been read from the pixel at `start` on. */
vw_status vw_tiff_mask_apply(vw_tiff_mask *mask, const int64_t start[2], const vw_view *slice,
                             vw_error *err);

void vw_tiff_mask_release(vw_tiff_mask *mask);

#endif
