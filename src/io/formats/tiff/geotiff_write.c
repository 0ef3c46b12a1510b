/* The tags that put an output on the map. */
#include "io/formats/tiff/geotiff.h"
#include "io/formats/tiff/xml.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Raster coordinates count from the first pixel's corner, or from its centre if pixels are points.
 * Most programs know only the scale and the tie point, which cannot turn or flip a map. */
static void describe_place(const vw_grid *grid, const vw_text *fields, vw_geo_tags *tags)
{
    const bool is_point = strcmp(vw_pairs_find(fields, VW_RASTER_TYPE_KEY), VW_PIXEL_IS_POINT) == 0;
    const double first_centre = is_point ? 0 : 0.5;
    double map_from_raster[4][4] = {[3][3] = 1};
    for (int row = VW_X; row <= VW_Y; row++) {
        double *to = map_from_raster[row];
        for (int a = VW_X; a <= VW_Y; a++)
            to[a] = grid->direction[row][a] * grid->spacing[a];
        to[3] = grid->origin[row] - first_centre * (to[VW_X] + to[VW_Y]);
    }
    const double *east = map_from_raster[VW_X], *north = map_from_raster[VW_Y];
    if (east[VW_X] > 0 && east[VW_Y] == 0 && north[VW_X] == 0 && north[VW_Y] < 0) {
        const bool has_heights = vw_pairs_find(fields, VW_VERTICAL_CRS_KEY) != NULL;
        const double scale[] = {east[VW_X], -north[VW_Y], has_heights};
        const double tiepoint[] = {0, 0, 0, east[3], north[3], 0};
        vw_text_append(&tags->of[VW_TAG_PIXEL_SCALE], scale, sizeof scale);
        vw_text_append(&tags->of[VW_TAG_TIEPOINTS], tiepoint, sizeof tiepoint);
    } else {
        vw_text_append(&tags->of[VW_TAG_TRANSFORMATION], map_from_raster, sizeof map_from_raster);
    }
}

/* Returns false if the text is no value of that key, or lies beyond what 16 bits can index. */
static bool add_key(const vw_geo_key *key, const char *text, vw_geo_tags *tags)
{
    vw_text *doubles = &tags->of[VW_TAG_KEY_DOUBLES], *letters = &tags->of[VW_TAG_KEY_TEXT];
    int64_t count = 0, value = 0; /* `value` is a code, or the index of the first value */
    switch (key->location) {
    case VW_GEO_CODE: count = vw_scan_integer(&text, &value); break;
    case VW_GEO_DOUBLES:
        value = (int64_t)(doubles->length / sizeof(double));
        for (double number; vw_scan_number(&text, &number); count++)
            vw_text_append(doubles, &number, sizeof number);
        break;
    case VW_GEO_TEXT:
        value = (int64_t)letters->length;
        count = (int64_t)strlen(text) + 1;
        vw_text_print(letters, "%s|", text);
        text = "";
        break;
    }
    const vw_geo_entry entry = {key->id, key->location, (uint16_t)count, (uint16_t)value};
    vw_text_append(&tags->of[VW_TAG_KEY_DIRECTORY], &entry, sizeof entry);
    return count > 0 && entry.count == count && entry.value == value && !*vw_skip_spaces(text);
}

static vw_status describe_crs(vw_header_fields *fields, vw_geo_tags *tags, vw_error *err)
{
    /* GDAL reports the CRS of the heights only for GeoTIFF 1.1. */
    const uint16_t minor_revision = vw_find_field(fields, VW_VERTICAL_CRS_KEY) != NULL;
    uint16_t count = 0;
    for (const vw_geo_key *key = vw_geo_keys; key->name; key++)
        count += vw_find_field(fields, key->name) != NULL;
    const vw_geo_entry first = {1, 1, minor_revision, count};
    vw_text_append(&tags->of[VW_TAG_KEY_DIRECTORY], &first, sizeof first);
    for (const vw_geo_key *key = vw_geo_keys; key->name; key++) {
        vw_header_field *field = vw_find_field(fields, key->name);
        if (!field)
            continue;
        field->is_lost = false;
        if (!add_key(key, field->value, tags))
            return vw_fail(err, VW_EFORMAT,
                           "GeoTIFF cannot hold \"%.40s\" as %s; correct the input's header",
                           field->value, key->name);
    }
    /* GDAL reads a directory that holds only the raster type as an unnamed CRS, so it is left out.
     */
    if (count == 1 &&
        strcmp(vw_find_field(fields, VW_RASTER_TYPE_KEY)->value, VW_PIXEL_IS_POINT) != 0)
        tags->of[VW_TAG_KEY_DIRECTORY].length = 0;
    return VW_OK;
}

/* GDAL escapes an item's text, and then once more as it writes the XML. */
static void describe_bands(vw_writing *writing, vw_text *xml)
{
    for (int64_t band = 0; band < writing->info.components; band++) {
        vw_header_field *name = vw_find_channel_field(&writing->header_fields, band, "name");
        if (!name)
            continue;
        name->is_lost = false;
        vw_text once = {0};
        vw_text_xml(&once, name->value);
        vw_text_print(xml,
                      "%s<Item name=\"DESCRIPTION\" sample=\"%" PRId64 "\" role=\"description\">",
                      xml->length ? "" : "<GDALMetadata>\n", band);
        vw_text_xml(xml, once.bytes ? once.bytes : "");
        vw_text_print(xml, "</Item>\n");
        xml->out_of_memory |= once.out_of_memory;
        free(once.bytes);
    }
    if (xml->length)
        vw_text_print(xml, "</GDALMetadata>\n");
}

vw_status vw_geotiff_describe(vw_writing *writing, const vw_grid *in_map_units, vw_geo_tags *tags,
                              vw_error *err)
{
    const double(*direction)[3] = in_map_units->direction;
    for (int a = 0; a < 3; a++)
        if (fabs(direction[a][VW_Z] - (a == VW_Z)) > 1e-12 ||
            fabs(direction[VW_Z][a] - (a == VW_Z)) > 1e-12)
            return vw_fail(err, VW_EINVAL,
                           "GeoTIFF cannot hold slices that are tilted against the map, or whose z "
                           "falls; write .nrrd");
    describe_place(in_map_units, &writing->header_fields.pairs, tags);
    describe_bands(writing, &tags->of[VW_TAG_GDAL_METADATA]);
    return describe_crs(&writing->header_fields, tags, err);
}

void vw_geotiff_take_nodata(vw_writing *writing, vw_geo_tags *tags)
{
    double nodata;
    if (!vw_metadata_nodata(&(vw_metadata){.header_fields = writing->header_fields.pairs}, &nodata))
        return;
    vw_find_field(&writing->header_fields, VW_NODATA_KEY)->is_lost = false;
    if (nodata == round(nodata) && fabs(nodata) <= 0x1p64) /* GDAL wants integers' digits in full */
        vw_text_print(&tags->of[VW_TAG_GDAL_NODATA], "%.0f", nodata);
    else
        vw_text_number(&tags->of[VW_TAG_GDAL_NODATA], "", nodata);
}
