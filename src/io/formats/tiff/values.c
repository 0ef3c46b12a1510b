#include "io/formats/tiff/page.h"

#include "io/storage.h"
#include "math/half.h"

#include <string.h>

/* Some programs fill only the low byte of the entries. */
static void read_palette(vw_tiff_page *page, TIFF *handle)
{
    const uint16_t *colour[3];
    if (page->samples != 1 || page->type != VW_UINT8 ||
        !TIFFGetField(handle, TIFFTAG_COLORMAP, &colour[0], &colour[1], &colour[2]))
        return;
    vw_palette_reset(&page->palette, 1 << page->bits);
    int shift = 0;
    for (int i = 0; i < page->palette.count; i++)
        if ((colour[0][i] | colour[1][i] | colour[2][i]) > UINT8_MAX)
            shift = 8;
    for (int i = 0; i < page->palette.count; i++)
        for (int c = 0; c < 3; c++)
            page->palette.rgba[i][c] = (uint8_t)(colour[c][i] >> shift);
}

/* A palette of greys gives one component. */
static void use_palette(vw_tiff_page *page, vw_palette_use use)
{
    const bool is_grey = vw_palette_is_grey(&page->palette);
    if (page->geo && (is_grey || page->geo->bands)) /* GDAL uses such a palette only for display */
        page->palette.count = 0;
    page->applies_palette = page->palette.count && (is_grey || use == VW_PALETTE_APPLIED);
    if (page->applies_palette && !is_grey) {
        page->is_color = true;
        page->info.components = 3;
    }
}

static vw_alpha alpha_of(TIFF *handle)
{
    uint16_t count;
    const uint16_t *extra;
    if (!TIFFGetField(handle, TIFFTAG_EXTRASAMPLES, &count, &extra) || count == 0)
        return VW_ALPHA_NONE;
    return extra[count - 1] == EXTRASAMPLE_UNASSALPHA   ? VW_ALPHA_STRAIGHT
           : extra[count - 1] == EXTRASAMPLE_ASSOCALPHA ? VW_ALPHA_PREMULTIPLIED
                                                        : VW_ALPHA_NONE;
}

/* tifffile marks every array of booleans as white-is-zero, and means the bits as they are. */
static bool is_mask_by_tifffile(vw_tiff_page *page, TIFF *handle)
{
    page->is_by_tifffile |= vw_starts_with(vw_tiff_text(handle, TIFFTAG_SOFTWARE), "tifffile");
    return page->bits == 1 && page->is_by_tifffile;
}

/* To ImageJ and GDAL, white-is-zero is only a way to display the values. */
static void choose_for_grey(vw_tiff_page *page, TIFF *handle)
{
    if (page->calibration) {
        const vw_type type = vw_calibration_type(page->calibration, page->type);
        page->conversion = type && !page->applies_palette ? VW_CALIBRATE : VW_AS_STORED;
        page->info.type = page->conversion ? type : page->type;
        return;
    }
    if (page->model != PHOTOMETRIC_MINISWHITE || page->geo || is_mask_by_tifffile(page, handle))
        return;
    double least = 0, most = 1;
    TIFFGetField(handle, TIFFTAG_SMINSAMPLEVALUE, &least);
    TIFFGetField(handle, TIFFTAG_SMAXSAMPLEVALUE, &most);
    page->conversion = VW_INVERT;
    page->black_plus_white = least + most;
}

static vw_status choose_rgb_by_libtiff(vw_tiff_page *page, TIFF *handle, vw_error *err)
{
    const bool is_cmyk = page->model == PHOTOMETRIC_SEPARATED;
    char complaint[1024];
    if (page->bits != 8 || page->samples != 3 + is_cmyk || !TIFFRGBAImageOK(handle, complaint))
        return vw_fail_tiff_of(err, is_cmyk ? "CMYK colours, unless they are four 8-bit samples"
                                            : "YCbCr colours, unless they are three 8-bit samples");
    page->conversion = VW_TO_RGB;
    page->info.type = VW_UINT8;
    page->info.components = 3;
    page->is_color = true;
    page->alpha = VW_ALPHA_UNKNOWN;
    return VW_OK;
}

static vw_status choose_lab(vw_tiff_page *page, vw_error *err)
{
    if ((page->bits != 8 && page->bits != 16) || page->type == VW_FLOAT16 || page->samples > 3)
        return vw_fail_tiff_of(err, "L*a*b* colours with an alpha, or of other than 8 or 16 bits");
    page->conversion = VW_TO_LAB;
    page->info.type = VW_FLOAT32;
    return VW_OK;
}

static vw_status choose_by_model(vw_tiff_page *page, TIFF *handle, vw_palette_use use,
                                 vw_error *err)
{
    page->model = vw_tiff_short(handle, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    if (page->model == PHOTOMETRIC_YCBCR && page->compression == COMPRESSION_JPEG &&
        page->planes == 1 && TIFFSetField(handle, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        page->model = PHOTOMETRIC_RGB;
    const bool is_rgb = page->model == PHOTOMETRIC_RGB;
    page->conversion = VW_AS_STORED;
    page->info.type = page->type;
    page->info.components = page->samples;
    page->is_color = is_rgb && (page->samples == 3 || page->samples == 4);
    page->alpha = page->samples > (is_rgb ? 3 : 1) ? alpha_of(handle) : VW_ALPHA_UNKNOWN;
    page->palette.count = 0;
    /* GDAL leaves a map marked as grey if it gets its palette after its pixels. */
    if ((page->model == PHOTOMETRIC_PALETTE || page->geo) && use != VW_PALETTE_IGNORED)
        read_palette(page, handle);
    use_palette(page, use);
    switch (page->model) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE: choose_for_grey(page, handle); return VW_OK;
    case PHOTOMETRIC_RGB:
    case PHOTOMETRIC_MASK: return VW_OK;
    case PHOTOMETRIC_SEPARATED: /* other inks than CMYK are components */
        if (vw_tiff_short(handle, TIFFTAG_INKSET, INKSET_CMYK) != INKSET_CMYK || page->samples < 4)
            return VW_OK;
        return choose_rgb_by_libtiff(page, handle, err);
    case PHOTOMETRIC_YCBCR: /* one sample is the luminance alone */
        return page->samples == 1 ? VW_OK : choose_rgb_by_libtiff(page, handle, err);
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB: return choose_lab(page, err);
    case PHOTOMETRIC_ITULAB: return vw_fail_tiff_of(err, "ITU's L*a*b* colours");
    case PHOTOMETRIC_LOGL:
    case PHOTOMETRIC_LOGLUV: return vw_fail_tiff_of(err, "LogLuv colours");
    case PHOTOMETRIC_CFA: return vw_fail_tiff_of(err, "a camera's raw colour mosaic (CFA)");
    default: return vw_fail_tiff_of(err, "an unknown photometric interpretation");
    }
}

/* Whether voxwarp stored 64-bit integers as this page's type. GDAL copies the Software tag even
 * when it changes the type, which is why the tag names both types. */
static bool is_narrowed(const vw_tiff_page *page)
{
    const vw_software_tag *software = &page->software;
    return (software->type == VW_INT64 || software->type == VW_UINT64) &&
           software->stored == page->type && software->type != page->type;
}

vw_status vw_tiff_values_choose(vw_tiff_page *page, TIFF *handle, vw_palette_use use, vw_error *err)
{
    VW_TRY(choose_by_model(page, handle, use, err));
    const bool is_wide = vw_type_size(page->type) >= 4 && page->type != VW_FLOAT32;
    if (page->geo && page->geo->bands) {
        if (page->conversion || page->samples != page->geo->band_count)
            return vw_fail_tiff_of(err, "scaled bands that are not grey or RGB throughout");
        page->conversion = VW_SCALE_BANDS;
        page->info.type = is_wide ? VW_FLOAT64 : VW_FLOAT32;
    } else if (is_wide && !page->conversion && is_narrowed(page)) {
        page->conversion = VW_RESTORE;
        page->info.type = page->software.type;
    }
    return VW_OK;
}

/* Only the first sample of a pixel is its grey. */
static void invert(const vw_tiff_page *page, char *values, int64_t pixels)
{
    const int64_t step = page->samples / page->planes, end = pixels * step;
    const unsigned white = (1U << vw_min(page->bits, 16)) - 1;
    const double sum = page->black_plus_white;
    uint8_t *bytes = (uint8_t *)values;
    uint16_t *shorts = (void *)values;
    for (int64_t i = 0; i < end; i += step) {
        if (page->type == VW_FLOAT16)
            shorts[i] = vw_half_narrow((float)(sum - vw_half_widen(shorts[i])));
        else if (page->type == VW_FLOAT32)
            ((float *)values)[i] = (float)(sum - ((float *)values)[i]);
        else if (page->type == VW_FLOAT64)
            ((double *)values)[i] = sum - ((double *)values)[i];
        else if (page->bits <= 8)
            bytes[i] ^= white;
        else if (page->bits <= 16)
            shorts[i] ^= white;
        else if (page->bits == 32)
            ((uint32_t *)values)[i] ^= UINT32_MAX;
        else
            ((uint64_t *)values)[i] ^= UINT64_MAX;
    }
}

static void calibrate(const vw_tiff_page *page, const char *samples, char *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        const double stored = page->type == VW_UINT8    ? ((const uint8_t *)samples)[i]
                              : page->type == VW_UINT16 ? ((const uint16_t *)samples)[i]
                                                        : ((const int16_t *)samples)[i];
        const double value = vw_calibration_value(page->calibration, page->type, stored,
                                                  page->model == PHOTOMETRIC_MINISWHITE);
        if (page->info.type == VW_INT16)
            ((int16_t *)values)[i] = (int16_t)value;
        else
            ((float *)values)[i] = (float)value;
    }
}

/* L* runs from 0 to 100. CIE's a* and b* are signed, and ICC's are 128 too great. */
static float lab_value(const vw_tiff_page *page, int64_t component, const char *sample)
{
    const double unit = page->bits == 8 ? 1 : 256,
                 stored = (double)vw_value_bits(sample, page->type);
    const bool is_icc = page->model == PHOTOMETRIC_ICCLAB;
    if (component == 0)
        return (float)(100 * stored / (is_icc ? 255 * unit : 256 * unit - 1));
    return (float)(stored / unit - (is_icc ? 128 : stored >= 128 * unit ? 256 : 0));
}

void vw_tiff_values_convert(const vw_tiff_page *page, int64_t plane, const char *samples,
                            char *values, int64_t pixels)
{
    const int64_t step = page->samples / page->planes, size = (int64_t)vw_type_size(page->type);
    switch (page->conversion) {
    case VW_AS_STORED: break;
    case VW_INVERT:
        memcpy(values, samples, (size_t)(pixels * step * size));
        if (plane == 0)
            invert(page, values, pixels);
        break;
    case VW_CALIBRATE: calibrate(page, samples, values, pixels * step); break;
    case VW_SCALE_BANDS:
        vw_geotiff_scale(page->geo, plane, step, samples, page->type, values, page->info.type,
                         pixels);
        break;
    case VW_RESTORE:
        vw_values_convert(values, page->info.type, samples, page->type, pixels * step);
        break;
    case VW_TO_LAB:
        for (int64_t i = 0; i < pixels * step; i++)
            ((float *)values)[i] = lab_value(page, plane + i % step, samples + i * size);
        break;
    case VW_TO_RGB:
        for (int64_t i = 0; i < 3 * pixels; i++) /* red is the lowest byte */
            values[i] = (char)(((const uint32_t *)samples)[i / 3] >> 8 * (i % 3));
        break;
    }
}
