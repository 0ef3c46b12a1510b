/* What GDAL adds to a GeoTIFF: XML in a tag, and sidecar files. */
#include "io/formats/tiff/geotiff.h"
#include "io/formats/tiff/xml.h"
#include "io/fs/path.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- XML ------------------------------------------------------------------------------------- */

/* GDAL's two XML documents: the tag GDAL_METADATA, and the .aux.xml file in which it keeps what it
 * could not write into the TIFF. */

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
    char key[48];
    snprintf(key, sizeof key, "channel%" PRId64 "_name", band);
    vw_pairs_add_built(&geo->band_names, key, name);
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

/* The text of a child element, or NULL if it is absent or empty. */
static const char *text_of(const vw_xml_element *parent, const char *name)
{
    const vw_xml_element *child = vw_xml_child(parent, name, NULL);
    return child && *child->text ? child->text : NULL;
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
        vw_pairs_add_number(&geo->keys, "GTModelTypeGeoKey", is_projected ? PROJECTED : GEOGRAPHIC);
        vw_pairs_add_number(&geo->keys,
                            is_projected ? "ProjectedCSTypeGeoKey" : "GeographicTypeGeoKey", code);
    } else {
        vw_text citation = {0};
        vw_text_print(&citation, "ESRI PE String = %s", wkt);
        vw_pairs_add_number(&geo->keys, "GTModelTypeGeoKey", USER_DEFINED);
        vw_pairs_add_built(&geo->keys, "PCSCitationGeoKey", &citation);
    }
    if (vw_wkt_unit_metres(wkt) != 0)
        vw_pairs_add_number(&geo->keys, "ProjLinearUnitSizeGeoKey", vw_wkt_unit_metres(wkt));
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
    if (has_control_points) { /* control points outrank the TIFF's own tags */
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

/* ---- Sidecar files --------------------------------------------------------------------------- */

/* GDAL also looks in files beside a TIFF for its place, its mask and the meaning of its values. */

typedef vw_status (*read_fn)(vw_geotiff *geo, char *text, vw_error *err);

/* A world file has six lines: the step along x, the step along y, and the first pixel's centre. */
static vw_status read_world_file(vw_geotiff *geo, char *text, vw_error *err)
{
    for (char *comma = text; (comma = strchr(comma, ','));) /* the decimal sign of some locales */
        *comma = '.';
    double n[6];
    const char *cursor = text;
    for (int i = 0; i < 6; i++)
        if (!vw_scan_number(&cursor, &n[i]))
            return vw_fail(err, VW_EFORMAT, "a world file has six numbers; correct or remove it");
    vw_geotiff_place(geo, (const double[2][2]){{n[0], n[2]}, {n[1], n[3]}}, (double[2]){0}, n + 4);
    return VW_OK;
}

static vw_status read_aux_xml(vw_geotiff *geo, char *text, vw_error *err)
{
    return *vw_trim(text) ? read_document(geo, text, "the XML", read_dataset, err) : VW_OK;
}

static vw_status refuse(vw_geotiff *geo, char *text, vw_error *err)
{
    (void)geo, (void)text;
    return vw_fail(
        err, VW_EFORMAT,
        "voxwarp does not read a map's place or mask from such a file; put that into the "
        "TIFF with gdalwarp");
}

typedef struct sidecar {
    const char *suffixes[2]; /* in both letter cases */
    bool is_appended;        /* the suffix follows the TIFF's, instead of replacing it */
    bool outranks_tags;      /* otherwise the file counts only for a map that is not placed yet */
    const char *start;       /* how the file starts, in lower case, if its suffix is ambiguous */
    read_fn read;
} sidecar;

static const sidecar sidecars[] = {
    {{".tfw", ".TFW"}, .read = read_world_file},
    {{".tifw", ".TIFW"}, .read = read_world_file},
    {{".tiffw", ".TIFFW"}, .read = read_world_file},
    {{".wld", ".WLD"}, .read = read_world_file},
    {{".aux.xml"}, .is_appended = true, .outranks_tags = true, .read = read_aux_xml},
    {{".msk", ".MSK"}, .is_appended = true, .outranks_tags = true, .read = refuse},
    {{".tab", ".TAB"}, .start = "!table", .read = refuse},          /* MapInfo's */
    {{".aux", ".AUX"}, .start = "ehfa_header_tag", .read = refuse}, /* ERDAS's */
    {{".rpb", ".RPB"}, .read = refuse},
    {{"_rpc.txt", "_RPC.TXT"}, .read = refuse}};

/* Of a file that will be refused, only the start is read. */
static vw_status read_stream(vw_geotiff *geo, const sidecar *kind, vw_stream *stream, vw_error *err)
{
    const int64_t length =
        kind->read == refuse ? vw_min(stream->length, VW_HEAD_BYTES) : stream->length;
    if (length < 0 || length > VW_LONGEST_HEADER)
        return vw_fail(err, VW_EFORMAT, "voxwarp reads at most %d MiB of it; shorten or remove it",
                       VW_LONGEST_HEADER >> 20);
    char *text = calloc((size_t)length + 1, 1);
    vw_status status = text ? vw_stream_read(stream, text, length, err) : vw_fail_memory(err);
    if (status == VW_OK && (!kind->start || vw_starts_with(text, kind->start)))
        status = kind->read(geo, text, err);
    free(text);
    return status;
}

/* `name` gets the file's path, or stays empty if there is none. */
static vw_status find(const sidecar *kind, const char *path, vw_text *name, vw_error *err)
{
    const char *dot = kind->is_appended ? NULL : strrchr(vw_path_name(path), '.');
    const int stem = (int)(dot ? dot - path : (ptrdiff_t)strlen(path));
    for (int i = 0; i < 2 && kind->suffixes[i]; i++) {
        vw_text_print(name, "%.*s%s", stem, path, kind->suffixes[i]);
        if (name->out_of_memory)
            return vw_fail_memory(err);
        if (vw_stamp_of_path(name->bytes) && strcmp(name->bytes, path) != 0)
            return VW_OK;
        name->length = 0;
    }
    return VW_OK;
}

static vw_status read_sidecar(vw_geotiff *geo, const sidecar *kind, const char *path, vw_error *err)
{
    vw_text name = {0};
    vw_stream *stream = NULL;
    vw_status status = find(kind, path, &name, err);
    if (status == VW_OK && name.length) {
        status = vw_stream_open(name.bytes, &stream, err);
        if (status == VW_OK)
            status = read_stream(geo, kind, stream, err);
        vw_name_file("", vw_path_name(name.bytes), status, err);
    }
    vw_stream_close(stream);
    free(name.bytes);
    return status;
}

vw_status vw_gdal_read_sidecars(vw_geotiff *geo, const char *path, vw_error *err)
{
    for (const sidecar *kind = sidecars; kind < sidecars + VW_COUNT(sidecars); kind++)
        if (kind->outranks_tags || !geo->is_placed)
            VW_TRY(read_sidecar(geo, kind, path, err));
    return VW_OK;
}

vw_status vw_gdal_check_sidecars(const vw_writing *writing, bool is_map, vw_error *err)
{
    for (const sidecar *kind = sidecars; kind < sidecars + VW_COUNT(sidecars); kind++) {
        if (is_map && !kind->outranks_tags)
            continue;
        vw_geotiff geo = {.band_count = vw_min(writing->info.components, UINT16_MAX)};
        const vw_status status = read_sidecar(&geo, kind, writing->path, NULL);
        const bool counts =
            status != VW_OK || vw_geotiff_is_stated(&geo) || geo.keys.length || geo.warp;
        vw_geotiff_release(&geo);
        if (status == VW_ENOMEM)
            return vw_fail_memory(err);
        if (counts && kind->outranks_tags)
            return vw_fail(err, VW_EIO,
                           "the %s file beside it would change the new image's place or values; "
                           "remove that, or use another name",
                           kind->suffixes[0]);
        if (counts)
            vw_warn(&writing->listener,
                    "the %s file beside it will be taken for its place on a map",
                    kind->suffixes[0]);
    }
    return VW_OK;
}
