/* GeoTIFF, and what GDAL adds to it. A map's grid is in its own coordinates, x east and y north, so
 * the y axis of a north-up map points to -y. */
#ifndef VW_IO_FORMATS_TIFF_GEOTIFF_H
#define VW_IO_FORMATS_TIFF_GEOTIFF_H

#include "io/formats/tiff/handle.h"
#include "io/metadata/geo_keys.h"

typedef enum vw_geo_tag {
    VW_TAG_PIXEL_SCALE, /* these three place the pixels, and hold doubles */
    VW_TAG_TIEPOINTS,
    VW_TAG_TRANSFORMATION,
    VW_TAG_KEY_DIRECTORY, /* uint16_t */
    VW_TAG_KEY_DOUBLES,
    VW_TAG_KEY_TEXT,
    VW_TAG_GDAL_METADATA,
    VW_TAG_GDAL_NODATA,
    VW_TAG_RPC,
    VW_GEO_TAG_COUNT
} vw_geo_tag;

/* The values of each tag of a page, or nothing if it is absent. Starts zeroed. */
typedef struct vw_geo_tags {
    vw_text of[VW_GEO_TAG_COUNT];
} vw_geo_tags;

/* The directory of keys is a list of these. The first states the version and the count of keys. */
typedef struct vw_geo_entry {
    uint16_t id, location, count, value;
} vw_geo_entry;

/* These two work on the page that libtiff is at. */
vw_status vw_geo_tags_get(vw_geo_tags *tags, TIFF *handle, vw_error *err);
bool vw_geo_tags_set(const vw_geo_tags *tags, TIFF *handle);

/* Returns false if memory ran out while the tags were built. */
bool vw_geo_tags_are_whole(const vw_geo_tags *tags);
void vw_geo_tags_release(vw_geo_tags *tags);

/* ---- Reading --------------------------------------------------------------------------------- */

/* A band's values are the stored ones times the scale, plus the offset. */
typedef struct vw_band {
    double scale, offset;
} vw_band;

/* What GDAL would make of a TIFF and the files beside it. Starts zeroed. */
typedef struct vw_geotiff {
    vw_geo_tags tags; /* of the first page */
    bool is_placed;
    double map_from_index[2][3];
    const char *warp;         /* names a placement that is not affine, or is NULL */
    vw_text keys, band_names; /* pairs that become header fields */

    int64_t band_count;
    vw_band *bands; /* NULL unless some band is scaled */
    bool has_nodata;
    double nodata; /* as stored */
} vw_geotiff;

/* Reads the page that libtiff is at. Release the result after a failure too. */
vw_status vw_geotiff_read(vw_geotiff *geo, TIFF *handle, const char *path, vw_error *err);
void vw_geotiff_release(vw_geotiff *geo);

/* Whether the file follows GDAL's conventions, which then hold for its values too. */
static inline bool vw_geotiff_is_stated(const vw_geotiff *geo)
{
    return geo->is_placed || geo->bands || geo->has_nodata;
}

/* Fails if libtiff's current page differs from the first in its place or its scaling. */
vw_status vw_geotiff_check_page(const vw_geotiff *geo, TIFF *handle, vw_error *err);

/* Adds the map's place and header fields to an image that has been described without them. */
void vw_geotiff_apply(const vw_geotiff *geo, vw_reading *reading);

/* Scales `count` pixels of `samples` each, which are those of the bands from `first` on, into
 * floats of `type`. Missing values become NaN. */
void vw_geotiff_scale(const vw_geotiff *geo, int64_t first, int64_t samples, const char *stored,
                      vw_type stored_type, char *values, vw_type type, int64_t count);

/* Fills a view of the bands from `first` on with what stands for no data. */
void vw_geotiff_fill(const vw_geotiff *geo, int64_t first, const vw_view *view);

/* Each of the following overrides what has been read before. */

/* Places the pixels by the map coordinates of one point, whose index along x and y is `index`. */
void vw_geotiff_place(vw_geotiff *geo, const double steps[2][2], const double index[2],
                      const double point[2]);

/* Gives an existing band a scale or an offset. A NaN leaves the old number. */
vw_status vw_geotiff_set_band(vw_geotiff *geo, int64_t band, vw_band given, vw_error *err);

vw_status vw_gdal_read_nodata(vw_geotiff *geo, const char *text, vw_error *err);
vw_status vw_gdal_read_metadata(vw_geotiff *geo, const char *text, vw_error *err);
vw_status vw_gdal_read_sidecars(vw_geotiff *geo, const char *path, vw_error *err);

/* ---- Writing --------------------------------------------------------------------------------- */

/* Makes the tags of a map whose grid is `in_map_units`, and marks their header fields as written.
 */
vw_status vw_geotiff_describe(vw_writing *writing, const vw_grid *in_map_units, vw_geo_tags *tags,
                              vw_error *err);

/* Fails if a sidecar file beside the output would change the output's meaning. */
vw_status vw_gdal_check_sidecars(const vw_writing *writing, bool is_map, vw_error *err);

/* Any TIFF gets GDAL's tag for the no-data value. */
void vw_geotiff_take_nodata(vw_writing *writing, vw_geo_tags *tags);

#endif
