/* What the samples of a page stand for, by its photometric interpretation or ImageJ's calibration.
 */
#ifndef VW_IO_PICTURES_TIFF_VALUES_H
#define VW_IO_PICTURES_TIFF_VALUES_H

#include "io/pictures/tiff_page.h"

/* Sets the page's conversion, and the type and components of what it delivers. */
vw_status vw_tiff_values_choose(vw_tiff_page *page, TIFF *handle, vw_palette_use use,
                                vw_error *err);

/* Converts the samples of `pixels` pixels, which belong to one of the page's planes. Colours that
 * libtiff has converted are 32-bit words. */
void vw_tiff_values_convert(const vw_tiff_page *page, int64_t plane, const char *samples,
                            char *values, int64_t pixels);

#endif
