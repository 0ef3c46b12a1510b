/* Passing GeoTIFF's and GDAL's tags through libtiff. libtiff may know a tag already, from its own
 * table or from a GDAL in this process, so the code asks it how each tag is passed. */
#include "io/formats/tiff/geotiff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define FIELD(tag, type, name) \
    {tag, TIFF_VARIABLE2, TIFF_VARIABLE2, type, FIELD_CUSTOM, true, true, (char[]){name}}
/* clang-format on */

static const TIFFFieldInfo fields[VW_GEO_TAG_COUNT] = {
    [VW_TAG_PIXEL_SCALE] = FIELD(33550, TIFF_DOUBLE, "ModelPixelScale"),
    [VW_TAG_TIEPOINTS] = FIELD(33922, TIFF_DOUBLE, "ModelTiepoint"),
    [VW_TAG_TRANSFORMATION] = FIELD(34264, TIFF_DOUBLE, "ModelTransformation"),
    [VW_TAG_KEY_DIRECTORY] = FIELD(34735, TIFF_SHORT, "GeoKeyDirectory"),
    [VW_TAG_KEY_DOUBLES] = FIELD(VW_GEO_DOUBLES, TIFF_DOUBLE, "GeoDoubleParams"),
    [VW_TAG_KEY_TEXT] = FIELD(VW_GEO_TEXT, TIFF_ASCII, "GeoAsciiParams"),
    [VW_TAG_GDAL_METADATA] = FIELD(42112, TIFF_ASCII, "GDAL_METADATA"),
    [VW_TAG_GDAL_NODATA] = FIELD(42113, TIFF_ASCII, "GDAL_NODATA"),
    [VW_TAG_RPC] = FIELD(50844, TIFF_DOUBLE, "RPCCoefficient")};

/* Gives the count of values, which is 0 if the page lacks the tag. */
static size_t get_values(TIFF *handle, const TIFFField *field, const char **values)
{
    const uint32_t tag = TIFFFieldTag(field);
    uint32_t count;
    uint16_t short_count;
    if (!TIFFFieldPassCount(field))
        return TIFFFieldDataType(field) == TIFF_ASCII && TIFFGetField(handle, tag, values)
                   ? strlen(*values)
                   : 0;
    if (TIFFFieldReadCount(field) == TIFF_VARIABLE2)
        return TIFFGetField(handle, tag, &count, values) ? count : 0;
    return TIFFGetField(handle, tag, &short_count, values) ? short_count : 0;
}

vw_status vw_geo_tags_get(vw_geo_tags *tags, TIFF *handle, vw_error *err)
{
    for (int i = 0; i < VW_GEO_TAG_COUNT; i++) {
        const TIFFDataType type = fields[i].field_type;
        const TIFFField *field = TIFFFindField(handle, fields[i].field_tag, TIFF_ANY);
        const char *values = NULL;
        const size_t count = field ? get_values(handle, field, &values) : 0;
        if (!count || !values)
            continue;
        if (TIFFFieldDataType(field) != type)
            return vw_fail(err, VW_EFORMAT,
                           "the tag %s holds the wrong type; save the file again with GDAL",
                           fields[i].field_name);
        vw_text_append(&tags->of[i], values,
                       type == TIFF_ASCII ? strnlen(values, count) : count * TIFFDataWidth(type));
    }
    return vw_geo_tags_are_whole(tags) ? VW_OK : vw_fail_memory(err);
}

static bool set_values(TIFF *handle, const TIFFFieldInfo *info, const vw_text *values)
{
    const uint32_t tag = info->field_tag;
    if (!TIFFFindField(handle, tag, TIFF_ANY) && TIFFMergeFieldInfo(handle, info, 1) != 0)
        return false;
    if (!TIFFFieldPassCount(TIFFFindField(handle, tag, TIFF_ANY)))
        return TIFFSetField(handle, tag, values->bytes);
    const size_t count = info->field_type == TIFF_ASCII
                             ? values->length + 1
                             : values->length / TIFFDataWidth(info->field_type);
    return TIFFSetField(handle, tag, (uint32_t)count, values->bytes);
}

bool vw_geo_tags_set(const vw_geo_tags *tags, TIFF *handle)
{
    for (int i = 0; i < VW_GEO_TAG_COUNT; i++)
        if (tags->of[i].length && !set_values(handle, &fields[i], &tags->of[i]))
            return false;
    return true;
}

bool vw_geo_tags_are_whole(const vw_geo_tags *tags)
{
    for (int i = 0; i < VW_GEO_TAG_COUNT; i++)
        if (tags->of[i].out_of_memory)
            return false;
    return true;
}

void vw_geo_tags_release(vw_geo_tags *tags)
{
    for (int i = 0; i < VW_GEO_TAG_COUNT; i++)
        free(tags->of[i].bytes);
}

/* ---- What the tags and the sidecar files both set -------------------------------------------- */

void vw_geotiff_place(vw_geotiff *geo, const double steps[2][2], const double index[2],
                      const double point[2])
{
    geo->is_placed = true;
    for (int row = VW_X; row <= VW_Y; row++) {
        double *to = geo->map_from_index[row];
        to[VW_X] = steps[row][VW_X];
        to[VW_Y] = steps[row][VW_Y];
        to[2] = point[row] - index[VW_X] * to[VW_X] - index[VW_Y] * to[VW_Y];
    }
}

vw_status vw_geotiff_set_band(vw_geotiff *geo, int64_t band, vw_band given, vw_error *err)
{
    const bool scales = !isnan(given.scale), shifts = !isnan(given.offset);
    if (!geo->bands && !(scales && given.scale != 1) && !(shifts && given.offset != 0))
        return VW_OK;
    if (!geo->bands) {
        geo->bands = malloc((size_t)geo->band_count * sizeof *geo->bands);
        if (!geo->bands)
            return vw_fail_memory(err);
        for (int64_t i = 0; i < geo->band_count; i++)
            geo->bands[i] = (vw_band){1, 0};
    }
    if (scales)
        geo->bands[band].scale = given.scale;
    if (shifts)
        geo->bands[band].offset = given.offset;
    return VW_OK;
}

vw_status vw_gdal_read_nodata(vw_geotiff *geo, const char *text, vw_error *err)
{
    if (!text || !*vw_skip_spaces(text))
        return VW_OK;
    geo->has_nodata = true;
    geo->nodata = NAN;
    if (strstr(text, "1.#QNAN") || strstr(text, "1.#IND")) /* old Windows programs print NaN so */
        return VW_OK;
    const char *cursor = text;
    if (vw_scan_number(&cursor, &geo->nodata) && !*vw_skip_spaces(cursor))
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "the no-data value \"%.40s\" is no number; set it with gdal_edit -a_nodata",
                   text);
}

void vw_geotiff_release(vw_geotiff *geo)
{
    vw_geo_tags_release(&geo->tags);
    free(geo->keys.bytes);
    free(geo->band_names.bytes);
    free(geo->bands);
}
