/* Reading where a map lies and what its values mean, by the same rules as GDAL. */
#include "io/formats/tiff/geotiff.h"
#include "io/metadata/value_fields.h"
#include "io/storage.h"
#include "math/convert.h"

#include <math.h>
#include <string.h>

#define fail_damaged(err, what) \
    vw_fail(err, VW_EFORMAT, "GeoTIFF's %s is damaged; export the map again", what)

/* Points `values` at a tag's doubles, and returns their count. */
static size_t doubles_of(const vw_geotiff *geo, vw_geo_tag tag, const double **values)
{
    *values = (const void *)geo->tags.of[tag].bytes;
    return geo->tags.of[tag].length / sizeof(double);
}

/* ---- Keys ------------------------------------------------------------------------------------ */

/* Returns false if the entry points beyond its tag. A text that does so is cut short, as in GDAL.
 */
static bool print_value(const vw_geotiff *geo, const vw_geo_entry *entry, vw_text *value)
{
    const size_t first = entry->value;
    if (entry->location == VW_GEO_CODE) {
        vw_text_print(value, "%d", entry->value);
    } else if (entry->location == VW_GEO_DOUBLES) {
        const double *doubles;
        if (!entry->count || first + entry->count > doubles_of(geo, VW_TAG_KEY_DOUBLES, &doubles))
            return false;
        for (size_t i = 0; i < entry->count; i++)
            vw_text_number(value, i ? " " : "", doubles[first + i]);
    } else if (first < geo->tags.of[VW_TAG_KEY_TEXT].length) {
        const char *text = geo->tags.of[VW_TAG_KEY_TEXT].bytes + first;
        const size_t length = strnlen(text, entry->count);
        vw_text_append(value, text, length - (length && text[length - 1] == '|'));
    }
    return true;
}

/* Keys that the standard lacks are private, and mean nothing to GDAL either. */
static vw_status read_keys(vw_geotiff *geo, vw_error *err)
{
    const vw_text *directory = &geo->tags.of[VW_TAG_KEY_DIRECTORY];
    const vw_geo_entry *entries = (const void *)directory->bytes;
    const size_t room = directory->length / sizeof *entries;
    if (directory->length == 0)
        return VW_OK;
    if (room == 0 || entries[0].value >= room)
        return fail_damaged(err, "directory of keys");
    for (const vw_geo_key *key = vw_geo_keys; key->name; key++) {
        const vw_geo_entry *entry = entries + entries[0].value;
        while (entry > entries && entry->id != key->id)
            entry--;
        if (entry == entries)
            continue;
        vw_text value = {0};
        const bool is_whole = entry->location == key->location && print_value(geo, entry, &value);
        vw_pairs_add_built(&geo->keys, key->name, &value);
        if (!is_whole)
            return fail_damaged(err, key->name);
    }
    return VW_OK;
}

/* ---- The place ------------------------------------------------------------------------------- */

/* A negative scale along y would put south up. Programs that write one mean north up, and GDAL
 * reads it so. */
static vw_status read_place(vw_geotiff *geo, vw_error *err)
{
    const char *raster_type = vw_pairs_find(&geo->keys, VW_RASTER_TYPE_KEY);
    const double corner = raster_type && strcmp(raster_type, VW_PIXEL_IS_POINT) == 0 ? 0 : -0.5;
    const double *scale, *tie, *matrix;
    const bool has_scale = doubles_of(geo, VW_TAG_PIXEL_SCALE, &scale) >= 2 && scale[0] && scale[1];
    const size_t tie_count = doubles_of(geo, VW_TAG_TIEPOINTS, &tie);
    const size_t matrix_count = doubles_of(geo, VW_TAG_TRANSFORMATION, &matrix);
    if (tie_count % 6 != 0)
        return fail_damaged(err, "tie point");
    if (has_scale && (tie_count || !matrix_count)) {
        static const double at_zero[6];
        tie = tie_count ? tie : at_zero;
        vw_geotiff_place(geo, (const double[2][2]){{scale[0], 0}, {0, -fabs(scale[1])}},
                         (double[]){tie[0] + corner, tie[1] + corner}, tie + 3);
    } else if (matrix_count == 16) {
        vw_geotiff_place(geo, (const double[2][2]){{matrix[0], matrix[1]}, {matrix[4], matrix[5]}},
                         (double[]){corner, corner}, (double[]){matrix[3], matrix[7]});
    } else if (matrix_count) {
        return fail_damaged(err, "transformation");
    }
    geo->warp = tie_count                         ? "ground control points"
                : geo->tags.of[VW_TAG_RPC].length ? "rational polynomial coefficients (RPCs)"
                                                  : NULL;
    return VW_OK;
}

/* ---- Values ---------------------------------------------------------------------------------- */

/* With a CRS for heights, the third numbers of the scale and the tie point apply to the values. */
static vw_status read_height_scale(vw_geotiff *geo, vw_error *err)
{
    const double *scale, *tie;
    if (geo->band_count > 1 || !vw_pairs_find(&geo->keys, VW_VERTICAL_CRS_KEY) ||
        doubles_of(geo, VW_TAG_PIXEL_SCALE, &scale) < 3 ||
        doubles_of(geo, VW_TAG_TIEPOINTS, &tie) < 6 || scale[2] == 0)
        return VW_OK;
    return vw_geotiff_set_band(geo, 0, (vw_band){scale[2], tie[5] - tie[2] * scale[2]}, err);
}

void vw_geotiff_scale(const vw_geotiff *geo, int64_t first, int64_t samples, const char *stored,
                      vw_type stored_type, char *values, vw_type type, int64_t count)
{
    const double stated = geo->has_nodata ? geo->nodata : NAN; /* NaN matches no value */
    const double nodata = stored_type == VW_FLOAT32 ? (float)stated : stated;
    const size_t size = vw_type_size(stored_type);
    for (int64_t i = 0; i < count * samples; i++) {
        const vw_band *band = &geo->bands[first + i % samples];
        const double raw = vw_decode(vw_value_bits(stored + i * size, stored_type), stored_type);
        const double value = raw == nodata ? NAN : raw * band->scale + band->offset;
        if (type == VW_FLOAT64)
            ((double *)values)[i] = value;
        else
            ((float *)values)[i] = (float)value;
    }
}

void vw_geotiff_fill(const vw_geotiff *geo, int64_t first, const vw_view *view)
{
    for (int64_t c = 0; c < view->size[VW_COMPONENT]; c++) {
        const double marked = geo->bands ? NAN : geo->nodata;
        const double zero = geo->bands ? geo->bands[first + c].offset : 0;
        char value[sizeof(double)];
        vw_values_convert(value, view->type, (const char *)(geo->has_nodata ? &marked : &zero),
                          VW_FLOAT64, 1);
        vw_view band = *view, repeated = {.base = value, .type = view->type};
        vw_view_narrow(&band, VW_COMPONENT, c, 1);
        memcpy(repeated.size, band.size, sizeof band.size);
        vw_view_copy(&band, &repeated, 1);
    }
}

/* ---- The whole ------------------------------------------------------------------------------- */

vw_status vw_geotiff_read(vw_geotiff *geo, TIFF *handle, const char *path, vw_error *err)
{
    geo->band_count = vw_tiff_short(handle, TIFFTAG_SAMPLESPERPIXEL, 1);
    VW_TRY(vw_geo_tags_get(&geo->tags, handle, err));
    VW_TRY(read_keys(geo, err));
    VW_TRY(read_place(geo, err));
    VW_TRY(read_height_scale(geo, err));
    VW_TRY(vw_gdal_read_nodata(geo, geo->tags.of[VW_TAG_GDAL_NODATA].bytes, err));
    if (geo->tags.of[VW_TAG_GDAL_METADATA].length)
        VW_TRY(vw_gdal_read_metadata(geo, geo->tags.of[VW_TAG_GDAL_METADATA].bytes, err));
    VW_TRY(vw_gdal_read_sidecars(geo, path, err));
    if (geo->warp && !geo->is_placed)
        return vw_fail(err, VW_EFORMAT,
                       "voxwarp does not place a map by %s; put it on a grid with gdalwarp",
                       geo->warp);
    return geo->keys.out_of_memory || geo->band_names.out_of_memory ? vw_fail_memory(err) : VW_OK;
}

/* A later page may omit the first page's tags. GDAL_METADATA matters only if it scales the values.
 */
static bool agrees(const vw_geotiff *geo, vw_geo_tag tag, const vw_text *own)
{
    const vw_text *first = &geo->tags.of[tag];
    if (own->length == 0)
        return true;
    if (tag == VW_TAG_GDAL_METADATA && !geo->bands && !strstr(own->bytes, "role=\"scale\"") &&
        !strstr(own->bytes, "role=\"offset\""))
        return true;
    return own->length == first->length && memcmp(own->bytes, first->bytes, own->length) == 0;
}

vw_status vw_geotiff_check_page(const vw_geotiff *geo, TIFF *handle, vw_error *err)
{
    vw_geo_tags tags = {0};
    vw_status status = vw_geo_tags_get(&tags, handle, err);
    for (vw_geo_tag tag = 0; status == VW_OK && tag < VW_GEO_TAG_COUNT; tag++)
        if (!agrees(geo, tag, &tags.of[tag]))
            status = vw_fail(err, VW_EFORMAT,
                             "the pages make no stack: they are maps that differ in place, scale "
                             "or no-data value; take them apart with gdal_translate -sds");
    vw_geo_tags_release(&tags);
    return status;
}

static void place_grid(const vw_geotiff *geo, vw_grid *grid)
{
    const double(*map)[3] = geo->map_from_index;
    grid->unit_mm = vw_geo_unit_mm(&geo->keys);
    for (int a = VW_X; a <= VW_Y; a++) {
        grid->origin[a] = map[a][2];
        grid->spacing[a] = hypot(map[VW_X][a], map[VW_Y][a]);
        for (int row = VW_X; row <= VW_Y; row++)
            grid->direction[row][a] = map[row][a] / grid->spacing[a];
    }
}

void vw_geotiff_apply(const vw_geotiff *geo, vw_reading *reading)
{
    vw_text *fields = &reading->metadata.header_fields;
    if (geo->is_placed) {
        reading->format_name = "GeoTIFF";
        place_grid(geo, &reading->info.grid);
        vw_pairs_add_all(fields, &geo->keys);
        if (!vw_pairs_find(&geo->keys, VW_RASTER_TYPE_KEY))
            vw_pairs_add(fields, VW_RASTER_TYPE_KEY, VW_PIXEL_IS_AREA);
    }
    if (reading->info.components == geo->band_count)
        vw_pairs_add_all(fields, &geo->band_names);
    if (geo->has_nodata)
        vw_nodata_add(fields, geo->bands ? NAN : geo->nodata, reading->info.type);
}
