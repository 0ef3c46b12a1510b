#include "io/formats/tiff/page.h"

#include <inttypes.h>
#include <stdlib.h>

static int64_t long_tag(TIFF *handle, uint32_t tag, uint32_t otherwise)
{
    uint32_t value;
    return TIFFGetField(handle, tag, &value) ? value : otherwise;
}

static vw_status choose_type(vw_tiff_page *page, TIFF *handle, vw_error *err)
{
    uint16_t format = vw_tiff_short(handle, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    if (format == SAMPLEFORMAT_VOID)
        format = SAMPLEFORMAT_UINT;
    const bool is_packed = format == SAMPLEFORMAT_UINT && page->bits > 0 && page->bits < 16;
    const size_t bits = is_packed ? (size_t)vw_round_up(page->bits, 8) : page->bits;
    for (page->type = VW_UINT8; page->type <= VW_FLOAT64; page->type++)
        if (vw_tiff_sample_format(page->type) == format && 8 * vw_type_size(page->type) == bits)
            return VW_OK;
    if (format > SAMPLEFORMAT_VOID)
        return vw_fail_tiff_of(err, "complex values");
    return vw_fail(err, VW_EFORMAT,
                   "voxwarp does not read a TIFF of such %d-bit values; save it with 16 or 32",
                   page->bits);
}

static int64_t tiles_along(const vw_tiff_page *page, int axis)
{
    return vw_ceil_div(page->info.grid.size[axis], page->tile[axis]);
}

static int64_t tiles_in_plane(const vw_tiff_page *page)
{
    return tiles_along(page, VW_X) * tiles_along(page, VW_Y);
}

int64_t vw_tiff_page_tile_count(const vw_tiff_page *page)
{
    return tiles_in_plane(page) * page->planes;
}

static int64_t stored_row_bytes(const vw_tiff_page *page)
{
    return vw_ceil_div(page->tile[VW_X] * (page->samples / page->planes) * page->bits, 8);
}

/* The last strip is cut short, whereas tiles are padded. */
static int64_t stored_rows(const vw_tiff_page *page, TIFF *handle, int64_t tile)
{
    if (TIFFIsTiled(handle))
        return page->tile[VW_Y];
    const int64_t top = tile % tiles_along(page, VW_Y) * page->tile[VW_Y];
    return vw_min(page->tile[VW_Y], page->info.grid.size[VW_Y] - top);
}

/* The most bytes that one byte can decode to. Some codecs have no bound, and get a generous one. */
static double best_ratio(uint16_t compression)
{
    switch (compression) {
    case COMPRESSION_NONE: return 1;
    case COMPRESSION_PACKBITS: return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE: return VW_BEST_DEFLATE_RATIO;
    case COMPRESSION_LZW: return 4096;
    case COMPRESSION_JPEG:
    case COMPRESSION_LZMA:
    case COMPRESSION_ZSTD: return 1 << 15;
    default: return 1 << 20;
    }
}

/* GDAL leaves out the tiles that hold no data. In other files that is damage. */
static bool is_sparse(const vw_tiff_page *page, TIFF *handle, int64_t tile)
{
    return page->geo && !TIFFGetStrileOffset(handle, (uint32_t)tile) &&
           !TIFFGetStrileByteCount(handle, (uint32_t)tile);
}

static vw_status check_tiles(const vw_tiff_page *page, const vw_tiff *tiff, vw_error *err)
{
    TIFF *handle = tiff->handle;
    const uint64_t length = (uint64_t)tiff->stream->length;
    const int64_t count =
        TIFFIsTiled(handle) ? TIFFNumberOfTiles(handle) : TIFFNumberOfStrips(handle);
    const double most_subsampling = page->conversion == VW_TO_RGB ? 3 : 1;
    const double ratio = best_ratio(page->compression) * most_subsampling;
    const double row_bytes = (double)stored_row_bytes(page);
    double total = 0;
    bool fits = count > 0 && count == vw_tiff_page_tile_count(page);
    for (uint32_t i = 0; fits && i < count; i++) {
        if (is_sparse(page, handle, i))
            continue;
        const uint64_t start = TIFFGetStrileOffset(handle, i);
        const uint64_t bytes = TIFFGetStrileByteCount(handle, i);
        const double decoded = row_bytes * (double)stored_rows(page, handle, i);
        total += decoded;
        fits = start > 0 && start <= length && bytes <= length - start &&
               decoded <= ratio * (double)bytes && total <= ratio * (double)length;
    }
    if (fits)
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "the file is truncated, or its sizes are wrong: it does not hold a page of "
                   "%" PRId64 " x %" PRId64 " pixels; copy or download it again",
                   page->info.grid.size[VW_X], page->info.grid.size[VW_Y]);
}

static vw_status check_codec(uint16_t compression, vw_error *err)
{
    if (TIFFIsCODECConfigured(compression))
        return VW_OK;
    const TIFFCodec *codec = TIFFFindCODEC(compression);
    return vw_fail(err, VW_EFORMAT,
                   "this libtiff cannot decode compression %d (%s); save the image uncompressed or "
                   "with Deflate",
                   compression, codec ? codec->name : "unknown to it");
}

vw_status vw_tiff_page_load(vw_tiff_page *page, vw_tiff *tiff, vw_palette_use use, vw_error *err)
{
    TIFF *handle = tiff->handle;
    const int64_t size[] = {long_tag(handle, TIFFTAG_IMAGEWIDTH, 0),
                            long_tag(handle, TIFFTAG_IMAGELENGTH, 0)};
    const bool is_tiled = TIFFIsTiled(handle);
    page->held = -1;
    page->info.grid = vw_grid_of_size(2, size);
    page->tile[VW_X] = is_tiled ? long_tag(handle, TIFFTAG_TILEWIDTH, 0) : size[VW_X];
    page->tile[VW_Y] = is_tiled
                           ? long_tag(handle, TIFFTAG_TILELENGTH, 0)
                           : vw_min(long_tag(handle, TIFFTAG_ROWSPERSTRIP, UINT32_MAX), size[VW_Y]);
    page->samples = vw_tiff_short(handle, TIFFTAG_SAMPLESPERPIXEL, 1);
    page->bits = vw_tiff_short(handle, TIFFTAG_BITSPERSAMPLE, 1);
    page->compression = vw_tiff_short(handle, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    page->planes =
        vw_tiff_short(handle, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE ? page->samples : 1;
    if (!size[VW_X] || !size[VW_Y] || !page->tile[VW_X] || !page->tile[VW_Y] || !page->samples)
        return vw_fail(err, VW_EFORMAT, "the file is damaged: a page is empty; copy it again");
    if (long_tag(handle, TIFFTAG_IMAGEDEPTH, 1) != 1 || long_tag(handle, TIFFTAG_TILEDEPTH, 1) != 1)
        return vw_fail_tiff_of(err, "pages with a depth after one without");
    VW_TRY(check_codec(page->compression, err));
    VW_TRY(choose_type(page, handle, err));
    VW_TRY(vw_tiff_values_choose(page, handle, use, err));
    return check_tiles(page, tiff, err);
}

static bool needs_unpacking(const vw_tiff_page *page)
{
    return page->bits % 8 != 0 || page->applies_palette;
}

/* Samples follow each other without gaps, highest bit first. */
static void unpack_row(const vw_tiff_page *page, const uint8_t *stored, char *values)
{
    uint32_t pending = 0;
    int pending_bits = 0;
    for (int64_t i = 0; i < page->tile[VW_X] * (page->samples / page->planes); i++) {
        for (; pending_bits < page->bits; pending_bits += 8)
            pending = pending << 8 | *stored++;
        pending_bits -= page->bits;
        const uint32_t sample = pending >> pending_bits & ((1U << page->bits) - 1);
        if (page->applies_palette)
            for (int c = 0; c < page->info.components; c++)
                *values++ = (char)page->palette.rgba[sample][c];
        else if (page->type == VW_UINT8)
            values[i] = (char)sample;
        else
            ((uint16_t *)values)[i] = (uint16_t)sample;
    }
}

/* libtiff's conversion to RGB joins the separate planes into one. */
static int64_t delivered_planes(const vw_tiff_page *page)
{
    return page->conversion == VW_TO_RGB ? 1 : page->planes;
}

static char *samples_of_tile(const vw_tiff_page *page)
{
    return needs_unpacking(page) || page->conversion == VW_TO_RGB ? page->unpacked.data
                                                                  : page->stored.data;
}

static vw_view view_of_tile(const vw_tiff_page *page, const vw_box *tile)
{
    const vw_image_info info = {.type = page->info.type,
                                .components = page->info.components / delivered_planes(page)};
    return vw_view_packed(page->conversion ? page->converted.data : samples_of_tile(page), tile,
                          &info);
}

static vw_status read_encoded(vw_tiff *tiff, int64_t index, void *to, int64_t bytes, vw_error *err)
{
    const int64_t done = (TIFFIsTiled(tiff->handle) ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
        tiff->handle, (uint32_t)index, to, bytes);
    return vw_tiff_check(tiff, done == bytes && !tiff->has_guessed, err);
}

static vw_status decode_samples(vw_tiff_page *page, vw_tiff *tiff, int64_t index, int64_t rows,
                                vw_error *err)
{
    const int64_t bytes = rows * stored_row_bytes(page);
    VW_TRY(vw_reserve(&page->stored, bytes, err));
    VW_TRY(read_encoded(tiff, index, page->stored.data, bytes, err));
    if (!needs_unpacking(page))
        return VW_OK;
    const int64_t row_bytes = page->tile[VW_X] * (page->info.components / page->planes) *
                              (int64_t)vw_type_size(page->type);
    VW_TRY(vw_reserve(&page->unpacked, rows * row_bytes, err));
    for (int64_t y = 0; y < rows; y++)
        unpack_row(page, (uint8_t *)page->stored.data + y * stored_row_bytes(page),
                   page->unpacked.data + y * row_bytes);
    return VW_OK;
}

/* libtiff's own routine turns the samples, which may be subsampled, into a word for each pixel. */
static vw_status decode_colours(vw_tiff_page *page, vw_tiff *tiff, int64_t index, int64_t rows,
                                vw_error *err)
{
    TIFF *handle = tiff->handle;
    const uint32_t width = (uint32_t)page->tile[VW_X], height = (uint32_t)rows;
    const int64_t bytes =
        TIFFIsTiled(handle) ? TIFFTileSize(handle) : TIFFVStripSize(handle, height);
    VW_TRY(vw_tiff_check(tiff, bytes > 0, err));
    VW_TRY(vw_reserve(&page->stored, page->planes * bytes, err));
    VW_TRY(vw_reserve(&page->unpacked, rows * width * (int64_t)sizeof(uint32_t), err));
    uint8_t *plane[4] = {0};
    for (int64_t p = 0; p < page->planes; p++) {
        plane[p] = (uint8_t *)page->stored.data + p * bytes;
        VW_TRY(read_encoded(tiff, index + p * tiles_in_plane(page), plane[p], bytes, err));
    }
    TIFFRGBAImage image;
    char complaint[1024];
    VW_TRY(vw_tiff_check(tiff, TIFFRGBAImageBegin(&image, handle, true, complaint), err));
    uint32_t *words = (void *)page->unpacked.data;
    if (page->planes == 1)
        image.put.contig(&image, words, 0, 0, width, height, 0, 0, plane[0]);
    else
        image.put.separate(&image, words, 0, 0, width, height, 0, 0, plane[0], plane[1], plane[2],
                           plane[3]);
    TIFFRGBAImageEnd(&image);
    return VW_OK;
}

static vw_status decode(vw_tiff_page *page, vw_tiff *tiff, int64_t index, vw_error *err)
{
    if (page->held == index)
        return VW_OK;
    page->held = -1;
    const int64_t rows = stored_rows(page, tiff->handle, index);
    VW_TRY((page->conversion == VW_TO_RGB ? decode_colours : decode_samples)(page, tiff, index,
                                                                             rows, err));
    if (page->conversion) {
        const vw_view tile = view_of_tile(page, &(vw_box){.size = {page->tile[VW_X], rows, 1, 1}});
        VW_TRY(vw_reserve(&page->converted, vw_view_bytes(&tile), err));
        vw_tiff_values_convert(page, index / tiles_in_plane(page), samples_of_tile(page),
                               page->converted.data, rows * page->tile[VW_X]);
    }
    page->held = index;
    return VW_OK;
}

static vw_status read_plane(vw_tiff_page *page, vw_tiff *tiff, int64_t plane, const vw_box *wanted,
                            const vw_view *view, vw_error *err)
{
    const int64_t width = page->tile[VW_X], height = page->tile[VW_Y];
    const int64_t *start = wanted->start, *size = wanted->size;
    for (int64_t y = start[VW_Y] / height; y * height < start[VW_Y] + size[VW_Y]; y++) {
        for (int64_t x = start[VW_X] / width; x * width < start[VW_X] + size[VW_X]; x++) {
            const int64_t row = plane * tiles_along(page, VW_Y) + y;
            const int64_t index = row * tiles_along(page, VW_X) + x;
            const vw_box tile = {{x * width, y * height}, {width, height, 1, 1}};
            vw_box shared;
            vw_box_intersect(&tile, wanted, &shared);
            const vw_view to = vw_view_crop(view, wanted, &shared);
            if (is_sparse(page, tiff->handle, index)) {
                vw_geotiff_fill(page->geo, plane, &to);
                continue;
            }
            VW_TRY(decode(page, tiff, index, err));
            const vw_view pixels = view_of_tile(page, &tile);
            const vw_view from = vw_view_crop(&pixels, &tile, &shared);
            vw_view_copy(&to, &from, 1);
        }
    }
    return VW_OK;
}

vw_status vw_tiff_page_read(vw_tiff_page *page, vw_tiff *tiff, const int64_t start[2],
                            const vw_view *slice, vw_error *err)
{
    const vw_box wanted = {{start[VW_X], start[VW_Y]},
                           {slice->size[VW_X], slice->size[VW_Y], 1, 1}};
    const int64_t components = page->info.components / delivered_planes(page);
    for (int64_t plane = 0; plane < delivered_planes(page); plane++) {
        vw_view view = *slice;
        vw_view_narrow(&view, VW_COMPONENT, plane * components, components);
        VW_TRY(read_plane(page, tiff, plane, &wanted, &view, err));
    }
    return VW_OK;
}

int64_t vw_tiff_page_raw_start(const vw_tiff_page *page, const vw_tiff *tiff)
{
    TIFF *handle = tiff->handle;
    if (page->compression != COMPRESSION_NONE || TIFFIsTiled(handle) || page->planes > 1 ||
        page->bits % 8 != 0 || page->conversion == VW_TO_RGB || page->conversion == VW_TO_LAB)
        return -1;
    const int64_t start = (int64_t)TIFFGetStrileOffset(handle, 0);
    for (uint32_t i = 1; i < vw_tiff_page_tile_count(page); i++)
        if ((int64_t)TIFFGetStrileOffset(handle, i) !=
            start + i * page->tile[VW_Y] * stored_row_bytes(page))
            return -1;
    return start;
}

void vw_tiff_page_release(vw_tiff_page *page)
{
    free(page->stored.data);
    free(page->unpacked.data);
    free(page->converted.data);
}
