/* GDAL's two XML documents: the tag GDAL_METADATA, and the .aux.xml file in which it keeps what it
 * could not write into the TIFF. */
#include "io/pictures/geotiff.h"
#include "io/pictures/xml.h"
#include "io/pictures/xml_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define fail_number(err, name, text) \
    vw_fail(err, VW_EFORMAT, "GDAL's %s is \"%.40s\"; correct it with gdal_edit", name, text)

/* Either text may be NULL. */
static vw_status scale_band(vw_geotiff *geo, int64_t band, const char *scale, const char *offset,
                            vw_error *err)
{
    vw_band given = {NAN, NAN};
    if (scale && !vw_parse_numbers(scale, 1, &given.scale))
        return fail_number(err, "scale", scale);
    if (offset && !vw_parse_numbers(offset, 1, &given.offset))
        return fail_number(err, "offset", offset);
    return vw_geotiff_set_band(geo, band, given, err);
}

static void name_band(vw_geotiff *geo, int64_t band, vw_text *name)
{
    char note[48];
    snprintf(note, sizeof note, "channel%" PRId64 "_name", band);
    vw_pairs_add_built(&geo->band_names, note, name);
}

/* The band that an attribute names, counting from `first`. -1 if the image has no such band. */
static int64_t band_of(const vw_geotiff *geo, const vw_xml_element *element, const char *attribute,
                       int first)
{
    const char *text = vw_xml_attribute(element, attribute, "");
    int64_t number;
    const bool exists =
        vw_scan_integer(&text, &number) && number >= first && number < geo->band_count + first;
    return exists ? number - first : -1;
}

static vw_status refuse_nodata_colour(const char *name, vw_error *err)
{
    if (strcmp(name, "NODATA_VALUES") != 0)
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "voxwarp does not read a colour that marks missing pixels (NODATA_VALUES); "
                   "make an alpha of it with gdalwarp -dstalpha");
}

typedef vw_status (*root_fn)(vw_geotiff *geo, const vw_xml_element *root, vw_error *err);

static vw_status read_document(vw_geotiff *geo, const char *text, const char *role, root_fn read,
                               vw_error *err)
{
    vw_xml xml;
    vw_status status = vw_xml_parse(text, role, &xml, err);
    if (status == VW_OK)
        status = read(geo, xml.root, err);
    vw_xml_release(&xml);
    return status;
}

/* ---- GDAL_METADATA --------------------------------------------------------------------------- */

static vw_status read_items(vw_geotiff *geo, const vw_xml_element *root, vw_error *err)
{
    VW_XML_EACH(item, root, "Item") {
        const char *role = vw_xml_attribute(item, "role", "");
        const int64_t band = band_of(geo, item, "sample", 0);
        VW_TRY(refuse_nodata_colour(vw_xml_attribute(item, "name", ""), err));
        if (band < 0)
            continue;
        VW_TRY(scale_band(geo, band, vw_name_is(role, "scale") ? item->text : NULL,
                          vw_name_is(role, "offset") ? item->text : NULL, err));
        if (vw_name_is(role, "description")) {
            vw_text name = {0};
            vw_text_from_xml(&name, item->text); /* GDAL escapes it twice */
            name_band(geo, band, &name);
        }
    }
    return VW_OK;
}

vw_status vw_gdal_read_metadata(vw_geotiff *geo, const char *text, vw_error *err)
{
    return read_document(geo, text, "GDAL_METADATA", read_items, err);
}

/* ---- .aux.xml -------------------------------------------------------------------------------- */

/* NULL if there is no such child. */
static const char *text_of(const vw_xml_element *parent, const char *name)
{
    const vw_xml_element *child = vw_xml_child(parent, name, NULL);
    return child && *child->text ? child->text : NULL;
}

static void add_number(vw_text *keys, const char *name, double number)
{
    vw_text value = {0};
    vw_text_number(&value, "", number);
    vw_pairs_add_built(keys, name, &value);
}

/* A CRS in WKT becomes keys: its EPSG code, or else the whole
 * text as a citation, which is how ArcGIS and GDAL state what the keys cannot. */
static vw_status read_crs(vw_geotiff *geo, const char *wkt, vw_error *err)
{
    enum { PROJECTED = 1, GEOGRAPHIC = 2, USER_DEFINED = 32767 };
    if (!strchr(wkt, '['))
        return vw_fail(
            err, VW_EFORMAT,
            "voxwarp reads its CRS only as WKT; put it into the TIFF with gdal_translate");
    const bool is_projected = vw_starts_with(wkt, "projcs[");
    const int code = vw_wkt_epsg_code(wkt);
    geo->keys.length = 0;
    if ((is_projected || vw_starts_with(wkt, "geogcs[")) && code) {
        add_number(&geo->keys, "GTModelTypeGeoKey", is_projected ? PROJECTED : GEOGRAPHIC);
        add_number(&geo->keys, is_projected ? "ProjectedCSTypeGeoKey" : "GeographicTypeGeoKey",
                   code);
    } else {
        vw_text citation = {0};
        vw_text_print(&citation, "ESRI PE String = %s", wkt);
        add_number(&geo->keys, "GTModelTypeGeoKey", USER_DEFINED);
        vw_pairs_add_built(&geo->keys, "PCSCitationGeoKey", &citation);
    }
    if (vw_wkt_unit_metres(wkt) != 0)
        add_number(&geo->keys, "ProjLinearUnitSizeGeoKey", vw_wkt_unit_metres(wkt));
    return VW_OK;
}

/* The numbers are the x of the first pixel's corner and its steps along x and y, then those of y.
 */
static vw_status read_geotransform(vw_geotiff *geo, const char *text, vw_error *err)
{
    double n[6];
    const char *cursor = text;
    for (int i = 0; i < 6; i++)
        if ((i > 0 && !vw_scan_char(&cursor, ',')) || !vw_scan_number(&cursor, &n[i]))
            return fail_number(err, "GeoTransform", text);
    vw_geotiff_place(geo, (const double[2][2]){{n[1], n[2]}, {n[4], n[5]}}, (double[]){-0.5, -0.5},
                     (double[]){n[0], n[3]});
    return VW_OK;
}

static vw_status read_bands(vw_geotiff *geo, const vw_xml_element *root, vw_error *err)
{
    const char *shared_nodata = NULL;
    int64_t with_nodata = 0;
    VW_XML_EACH(element, root, "PAMRasterBand") {
        const int64_t band = band_of(geo, element, "band", 1);
        const char *description = text_of(element, "Description");
        const char *nodata = text_of(element, "NoDataValue");
        if (band < 0)
            continue;
        VW_TRY(scale_band(geo, band, text_of(element, "Scale"), text_of(element, "Offset"), err));
        if (description) {
            vw_text name = {0};
            vw_text_print(&name, "%s", description);
            name_band(geo, band, &name);
        }
        shared_nodata = shared_nodata ? shared_nodata : nodata;
        with_nodata += nodata && strcmp(nodata, shared_nodata) == 0;
    }
    if (shared_nodata && with_nodata < geo->band_count)
        return vw_fail(err, VW_EFORMAT,
                       "the bands have different no-data values; give them one with gdalwarp "
                       "-dstnodata");
    return vw_gdal_read_nodata(geo, shared_nodata, err);
}

static vw_status read_dataset(vw_geotiff *geo, const vw_xml_element *root, vw_error *err)
{
    bool has_control_points = vw_xml_child(root, "GCPList", NULL) != NULL;
    VW_XML_EACH(metadata, root, "Metadata") {
        const vw_xml_element *by_arcgis = vw_xml_child(metadata, "GeodataXform", NULL);
        has_control_points |= vw_xml_child(by_arcgis, "SourceGCPs", NULL) != NULL;
        if (vw_name_is(vw_xml_attribute(metadata, "domain", ""), "rpc"))
            geo->warp = "rational polynomial coefficients (RPCs)";
        VW_XML_EACH(item, metadata, "MDI")
            VW_TRY(refuse_nodata_colour(vw_xml_attribute(item, "key", ""), err));
    }
    if (has_control_points) { /* they outrank the TIFF's own place */
        geo->warp = "ground control points";
        geo->is_placed = false;
    }
    const char *crs = text_of(root, "SRS"), *geotransform = text_of(root, "GeoTransform");
    if (crs)
        VW_TRY(read_crs(geo, crs, err));
    if (geotransform)
        VW_TRY(read_geotransform(geo, geotransform, err));
    return read_bands(geo, root, err);
}

vw_status vw_gdal_read_aux_xml(vw_geotiff *geo, const char *text, vw_error *err)
{
    return read_document(geo, text, "the XML", read_dataset, err);
}
