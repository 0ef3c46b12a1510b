/* GeoTIFF's keys, which state a map's coordinate reference system (CRS). Each is a header field
 * under its name in GeoTIFF 1.0, so NRRD and MetaImage keep them too. */
#ifndef VW_IO_METADATA_GEO_KEYS_H
#define VW_IO_METADATA_GEO_KEYS_H

#include "io/metadata/metadata.h"

/* Every map has this key, even one without a CRS. Its value is one of the two that follow. */
#define VW_RASTER_TYPE_KEY "GTRasterTypeGeoKey"
#define VW_PIXEL_IS_AREA "1"
#define VW_PIXEL_IS_POINT "2"

/* A map with this key states the CRS of its heights too. */
#define VW_VERTICAL_CRS_KEY "VerticalCSTypeGeoKey"

/* The tag that holds a key's value: none for a code, which lies in the directory of keys itself. */
typedef enum vw_geo_location {
    VW_GEO_CODE = 0,
    VW_GEO_DOUBLES = 34736,
    VW_GEO_TEXT = 34737
} vw_geo_location;

typedef struct vw_geo_key {
    uint16_t id;
    vw_geo_location location;
    const char *name;
} vw_geo_key;

/* All keys, by rising id. The last row has no name. */
extern const vw_geo_key vw_geo_keys[];

/* The unit of the map's coordinates. It is 0 for degrees, and if the fields do not tell. */
double vw_geo_unit_mm(const vw_text *fields);

/* For a CRS in well-known text (WKT), these give its EPSG code and its projection's unit, or 0. */
int vw_wkt_epsg_code(const char *wkt);
double vw_wkt_unit_metres(const char *wkt);

bool vw_is_map(const vw_metadata *metadata);

/* Adds a map's keys to `fields`. */
void vw_geo_keys_copy(const vw_metadata *map, vw_text *fields);

/* Adds to `fields` the keys of an output: those of the file that gave the grid or, if that states
 * no CRS, those of the file that gave the values. Either file may be NULL. */
vw_status vw_geo_keys_choose(const vw_write_options *options, vw_text *fields, vw_error *err);

#endif
