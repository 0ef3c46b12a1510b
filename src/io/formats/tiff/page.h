/* One page of a TIFF: how its pixels are stored, and decoding boxes of them. Strips are tiles as
 * wide as the page. */
#ifndef VW_IO_FORMATS_TIFF_PAGE_H
#define VW_IO_FORMATS_TIFF_PAGE_H

#include "core/system.h"
#include "io/formats/tiff/calibration.h"
#include "io/formats/tiff/geotiff.h"
#include "io/formats/tiff/handle.h"
#include "io/metadata/palette.h"

/* ---- Pages ----------------------------------------------------------------------------------- */

typedef enum vw_palette_use {
    VW_PALETTE_IGNORED, /* the palette is only for display */
    VW_PALETTE_KEPT,    /* the values are indices, unless the palette is grey */
    VW_PALETTE_APPLIED
} vw_palette_use;

/* How samples become values. */
typedef enum vw_conversion {
    VW_AS_STORED,
    VW_INVERT, /* white is zero */
    VW_CALIBRATE,
    VW_SCALE_BANDS, /* as GDAL does */
    VW_RESTORE,     /* back to the 64-bit integers that voxwarp stored as another type */
    VW_TO_LAB,
    VW_TO_RGB /* from YCbCr or CMYK */
} vw_conversion;

#define vw_fail_tiff_of(err, what) \
    vw_fail(err, VW_EFORMAT,       \
            "voxwarp does not read a TIFF of %s; save it as plain grey or RGB pages", what)

/* Starts zeroed, and serves one page after another. */
typedef struct vw_tiff_page {
    const vw_calibration *calibration; /* the reader sets it for ImageJ's files */
    const vw_geotiff *geo;             /* the reader sets it for files that follow GDAL */
    vw_software_tag software;          /* the reader sets it for voxwarp's own files */

    vw_image_info info; /* describes the pixels as they are delivered */
    bool is_color;
    vw_alpha alpha;

    int64_t tile[2];
    int64_t planes; /* 1, or the samples of a pixel if they are stored apart */
    uint16_t samples, bits, compression;
    vw_type type;   /* the samples' type, once they are unpacked */
    uint16_t model; /* the photometric interpretation */
    vw_conversion conversion;
    bool is_by_tifffile;     /* the first page's Software tag names tifffile */
    double black_plus_white; /* the sum from which inverted floats are subtracted */
    vw_palette palette;
    bool applies_palette; /* otherwise the samples are the values */

    int64_t held; /* the tile that is decoded, or -1 */
    vw_reusable stored, unpacked, converted;
} vw_tiff_page;

/* Describes the page that libtiff is at, and checks that the file can hold it. */
vw_status vw_tiff_page_load(vw_tiff_page *page, vw_tiff *tiff, vw_palette_use use, vw_error *err);

int64_t vw_tiff_page_tile_count(const vw_tiff_page *page);

/* Fills one slice, with the page's components, from the pixel at `start` on. */
vw_status vw_tiff_page_read(vw_tiff_page *page, vw_tiff *tiff, const int64_t start[2],
                            const vw_view *slice, vw_error *err);

/* Where the pixels start, if they lie in the file just as in a raw image; else -1. */
int64_t vw_tiff_page_raw_start(const vw_tiff_page *page, const vw_tiff *tiff);

void vw_tiff_page_release(vw_tiff_page *page);

/* ---- Values ---------------------------------------------------------------------------------- */

/* Sets the page's conversion, and the type and components of what it delivers. */
vw_status vw_tiff_values_choose(vw_tiff_page *page, TIFF *handle, vw_palette_use use,
                                vw_error *err);

/* Converts the samples of `pixels` pixels, which belong to one of the page's planes. Colours that
 * libtiff has converted are 32-bit words. */
void vw_tiff_values_convert(const vw_tiff_page *page, int64_t plane, const char *samples,
                            char *values, int64_t pixels);

#endif
