#include "io/metadata/geo_keys.h"

#include "core/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define CODE(id, name) {id, VW_GEO_CODE, #name "GeoKey"}
#define REAL(id, name) {id, VW_GEO_DOUBLES, #name "GeoKey"}
#define TEXT(id, name) {id, VW_GEO_TEXT, #name "GeoKey"}

const vw_geo_key vw_geo_keys[] = {
    CODE(1024, GTModelType), CODE(1025, GTRasterType), TEXT(1026, GTCitation),

    CODE(2048, GeographicType), TEXT(2049, GeogCitation), CODE(2050, GeogGeodeticDatum),
    CODE(2051, GeogPrimeMeridian), CODE(2052, GeogLinearUnits), REAL(2053, GeogLinearUnitSize),
    CODE(2054, GeogAngularUnits), REAL(2055, GeogAngularUnitSize), CODE(2056, GeogEllipsoid),
    REAL(2057, GeogSemiMajorAxis), REAL(2058, GeogSemiMinorAxis), REAL(2059, GeogInvFlattening),
    CODE(2060, GeogAzimuthUnits), REAL(2061, GeogPrimeMeridianLong), REAL(2062, GeogTOWGS84),

    CODE(3059, ProjLinearUnitsInterpCorrect), CODE(3072, ProjectedCSType), TEXT(3073, PCSCitation),
    CODE(3074, Projection), CODE(3075, ProjCoordTrans), CODE(3076, ProjLinearUnits),
    REAL(3077, ProjLinearUnitSize), REAL(3078, ProjStdParallel1), REAL(3079, ProjStdParallel2),
    REAL(3080, ProjNatOriginLong), REAL(3081, ProjNatOriginLat), REAL(3082, ProjFalseEasting),
    REAL(3083, ProjFalseNorthing), REAL(3084, ProjFalseOriginLong), REAL(3085, ProjFalseOriginLat),
    REAL(3086, ProjFalseOriginEasting), REAL(3087, ProjFalseOriginNorthing),
    REAL(3088, ProjCenterLong), REAL(3089, ProjCenterLat), REAL(3090, ProjCenterEasting),
    REAL(3091, ProjCenterNorthing), REAL(3092, ProjScaleAtNatOrigin), REAL(3093, ProjScaleAtCenter),
    REAL(3094, ProjAzimuthAngle), REAL(3095, ProjStraightVertPoleLong),
    REAL(3096, ProjRectifiedGridAngle),

    CODE(4096, VerticalCSType), TEXT(4097, VerticalCitation), CODE(4098, VerticalDatum),
    CODE(4099, VerticalUnits), REAL(5120, CoordinateEpoch), {0}};
/* clang-format on */

enum { GEOGRAPHIC_MODEL = 2, FIRST_HORIZONTAL_KEY = 2048, FIRST_VERTICAL_KEY = 4096 };
enum { USER_DEFINED = 32767 };

/* What follows the last `start`, or "". */
static const char *after_last(const char *text, const char *start)
{
    const char *rest = "";
    while ((text = strstr(text, start)))
        rest = text += strlen(start);
    return rest;
}

/* An authority that is not the last item is that of a part, such as the datum. */
int vw_wkt_epsg_code(const char *wkt)
{
    char *end;
    const long code = strtol(after_last(wkt, "AUTHORITY[\"EPSG\",\""), &end, 10);
    return code > 0 && code < USER_DEFINED && vw_name_is(end, "\"]]") ? (int)code : 0;
}

double vw_wkt_unit_metres(const char *wkt)
{
    const char *precedes_unit = strstr(wkt, "PROJCRS[") ? "CS[Cartesian" : "PROJECTION[";
    const char *unit = strstr(after_last(wkt, precedes_unit), "UNIT[");
    char size[32];
    double metres;
    const bool is_stated =
        unit && sscanf(unit, "%*[^,],%31[^],]", size) == 1 && vw_parse_numbers(size, 1, &metres);
    return is_stated ? metres : 0;
}

/* A key's number, or 0 if the key is absent. */
static double number_of(const vw_text *fields, const char *name)
{
    const char *value = vw_pairs_find(fields, name);
    double number;
    return value && vw_parse_numbers(value, 1, &number) ? number : 0;
}

static bool is_geographic(const vw_text *fields)
{
    return number_of(fields, "GTModelTypeGeoKey") == GEOGRAPHIC_MODEL;
}

/* The EPSG code of the CRS, or 0 if it has none. */
static int epsg_code(const vw_text *fields)
{
    const double code =
        number_of(fields, is_geographic(fields) ? "GeographicTypeGeoKey" : "ProjectedCSTypeGeoKey");
    return code > 0 && code < USER_DEFINED ? (int)code : 0;
}

/* GeoTIFF 1.1 leaves the unit to the EPSG code. These are Web Mercator and WGS 84's UTM zones. */
static bool is_known_to_be_metric(int code)
{
    return code == 3857 || (code > 32600 && code <= 32660) || (code > 32700 && code <= 32760);
}

double vw_geo_unit_mm(const vw_text *fields)
{
    static const struct {
        int code;
        double mm;
    } epsg_units[] = {{9001, 1e3}, {9002, 304.8}, {9003, 1.2e6 / 3937}, {9036, 1e6}};
    if (is_geographic(fields))
        return 0;
    const double code = number_of(fields, "ProjLinearUnitsGeoKey");
    for (int i = 0; i < VW_COUNT(epsg_units); i++)
        if (code == epsg_units[i].code)
            return epsg_units[i].mm;
    if (code == 0 && is_known_to_be_metric(epsg_code(fields)))
        return 1e3;
    const char *citation = vw_pairs_find(fields, "PCSCitationGeoKey");
    const double stated = number_of(fields, "ProjLinearUnitSizeGeoKey");
    const double metres = stated == 0 && citation ? vw_wkt_unit_metres(citation) : stated;
    return metres > 1e-9 && metres < 1e9 ? 1e3 * metres : 0;
}

/* A citation only names the CRS, unless it is the WKT of one that the other keys cannot state. */
static const char *defining_value(const vw_text *fields, const vw_geo_key *key)
{
    const char *value = vw_pairs_find(fields, key->name);
    if (!value || key->id < FIRST_HORIZONTAL_KEY || key->id >= FIRST_VERTICAL_KEY)
        return "";
    return key->location != VW_GEO_TEXT || vw_starts_with(value, "esri pe string") ? value : "";
}

static bool have_same_definition(const vw_text *a, const vw_text *b)
{
    for (const vw_geo_key *key = vw_geo_keys; key->name; key++)
        if (strcmp(defining_value(a, key), defining_value(b, key)) != 0)
            return false;
    return true;
}

static bool has_crs(const vw_metadata *metadata)
{
    return metadata && !have_same_definition(&metadata->header_fields, &(vw_text){0});
}

static vw_short_text crs_name(int code)
{
    vw_short_text name = {"one of its own"};
    if (code)
        snprintf(name.text, sizeof name.text, "EPSG:%d", code);
    return name;
}

vw_status vw_metadata_check_same_crs(const vw_metadata *input, const vw_metadata *like,
                                     vw_error *err)
{
    if (!has_crs(input) || !has_crs(like))
        return VW_OK;
    const int ours = epsg_code(&input->header_fields), theirs = epsg_code(&like->header_fields);
    if (ours == theirs &&
        (ours || have_same_definition(&input->header_fields, &like->header_fields)))
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "the input and the reference are maps in different coordinate reference "
                   "systems (%s and %s), and voxwarp does not reproject; do that with gdalwarp",
                   crs_name(ours).text, crs_name(theirs).text);
}

bool vw_is_map(const vw_metadata *metadata)
{
    return vw_metadata_key(metadata, VW_RASTER_TYPE_KEY) != NULL;
}

void vw_geo_keys_copy(const vw_metadata *map, vw_text *fields)
{
    for (const vw_geo_key *key = vw_geo_keys; key->name; key++) {
        const char *value = vw_metadata_key(map, key->name);
        if (value)
            vw_pairs_add(fields, key->name, value);
    }
}

vw_status vw_geo_keys_choose(const vw_write_options *options, vw_text *fields, vw_error *err)
{
    const vw_metadata *like = options->like, *source = options->source;
    const bool stays_in_place = options->change < VW_CHANGE_PLACE;
    if (stays_in_place)
        VW_TRY(vw_metadata_check_same_crs(source, like, err));
    /* After a transform, the output lies in the reference's CRS, if its grid came from a file. */
    const bool shares_world = stays_in_place || !like || !like->grid_stamp;
    const vw_metadata *map = !has_crs(like) && vw_is_map(source) && shares_world ? source : like;
    vw_geo_keys_copy(map, fields);
    return VW_OK;
}
