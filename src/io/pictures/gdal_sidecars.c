/* The files beside a TIFF in which GDAL looks for its place, its mask and the meaning of its
 * values.
 */
#include "io/path.h"
#include "io/pictures/geotiff.h"

#include <stdlib.h>
#include <string.h>

typedef vw_status (*read_fn)(vw_geotiff *geo, char *text, vw_error *err);

/* Six lines: the step along x, that along y, and the first pixel's centre. */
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
    return *vw_trim(text) ? vw_gdal_read_aux_xml(geo, text, err) : VW_OK;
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
    const char *endings[2]; /* in both letter cases */
    bool is_appended;       /* to the TIFF's name. The others replace its extension */
    bool outranks_tags;     /* the others count only if nothing before has placed the map */
    const char *start;      /* in lower case, if other files have such endings too */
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
    for (int i = 0; i < 2 && kind->endings[i]; i++) {
        vw_text_print(name, "%.*s%s", stem, path, kind->endings[i]);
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
        vw_blame("", vw_path_name(name.bytes), status, err);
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
                           kind->endings[0]);
        if (counts)
            vw_warn(&writing->listener,
                    "the %s file beside it will be taken for its place on a map", kind->endings[0]);
    }
    return VW_OK;
}
