/* Writing a TIFF as ImageJ does: a page for each channel, slice and frame, in that order.
 *
 * ImageJ reads only the first directory of an uncompressed stack, and takes the other pages to
 * follow without gaps. libtiff would put a directory after each. It appends whatever it writes, so
 * it is shown two ends of the file in turn: that of the pixels, and that of the directories, which
 * start where the last pixel will be. */
#include "core/system.h"
#include "io/alpha.h"
#include "io/palette.h"
#include "io/pictures/encoder.h"
#include "io/pictures/stack.h"
#include "io/pictures/tiff_file.h"

#include <stdlib.h>

enum { MOST_SAMPLES = 4 };

typedef struct tiff_writer {
    vw_encoder encoder;
    vw_tiff tiff;
    vw_stack stack;
    vw_text description; /* empty for a plain picture */
    int64_t samples, strip_rows, pixel_bytes;
    bool is_rgb;
    vw_alpha alpha;
    vw_palette palette;
    int64_t directories_end;
    int64_t pages_written;
    vw_reusable channel; /* a strip of one */
} tiff_writer;

static bool set_palette(TIFF *handle, const vw_palette *palette)
{
    uint16_t colour[3][VW_PALETTE_ENTRIES];
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < VW_PALETTE_ENTRIES; i++)
            colour[c][i] = (uint16_t)(palette->rgba[i][c] * (UINT16_MAX / UINT8_MAX));
    return TIFFSetField(handle, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE) &&
           TIFFSetField(handle, TIFFTAG_COLORMAP, colour[0], colour[1], colour[2]);
}

static bool set_colours(const tiff_writer *self)
{
    TIFF *handle = self->tiff.handle;
    if (self->palette.count)
        return set_palette(handle, &self->palette);
    const int extra_count = (int)self->samples - (self->is_rgb ? 3 : 1);
    uint16_t extra[MOST_SAMPLES] = {EXTRASAMPLE_UNSPECIFIED};
    if (extra_count > 0 && self->alpha != VW_ALPHA_NONE)
        extra[extra_count - 1] =
            self->alpha == VW_ALPHA_STRAIGHT ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_ASSOCALPHA;
    return TIFFSetField(handle, TIFFTAG_PHOTOMETRIC,
                        self->is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK) &&
           (extra_count == 0 || TIFFSetField(handle, TIFFTAG_EXTRASAMPLES, extra_count, extra));
}

static bool set_layout(const tiff_writer *self)
{
    TIFF *handle = self->tiff.handle;
    const vw_image_info *info = &self->encoder.info;
    return TIFFSetField(handle, TIFFTAG_IMAGEWIDTH, (uint32_t)info->grid.size[VW_X]) &&
           TIFFSetField(handle, TIFFTAG_IMAGELENGTH, (uint32_t)info->grid.size[VW_Y]) &&
           TIFFSetField(handle, TIFFTAG_ROWSPERSTRIP, (uint32_t)self->strip_rows) &&
           TIFFSetField(handle, TIFFTAG_SAMPLESPERPIXEL, (int)self->samples) &&
           TIFFSetField(handle, TIFFTAG_BITSPERSAMPLE, 8 * (int)vw_type_size(info->type)) &&
           TIFFSetField(handle, TIFFTAG_SAMPLEFORMAT, vw_tiff_sample_format(info->type)) &&
           TIFFSetField(handle, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) && set_colours(self) &&
           (!self->encoder.compresses ||
            (TIFFSetField(handle, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE) &&
             TIFFSetField(handle, TIFFTAG_ZIPQUALITY, 1)));
}

static bool set_geometry(const tiff_writer *self)
{
    TIFF *handle = self->tiff.handle;
    const char *description = self->description.bytes;
    const bool in_centimetres = !description && self->stack.unit_mm != 0;
    const double length = in_centimetres ? 10 : 1;
    return TIFFSetField(handle, TIFFTAG_RESOLUTIONUNIT,
                        in_centimetres ? RESUNIT_CENTIMETER : RESUNIT_NONE) &&
           TIFFSetField(handle, TIFFTAG_XRESOLUTION, length / self->stack.spacing[VW_X]) &&
           TIFFSetField(handle, TIFFTAG_YRESOLUTION, length / self->stack.spacing[VW_Y]) &&
           (!description || self->pages_written > 0 ||
            TIFFSetField(handle, TIFFTAG_IMAGEDESCRIPTION, description));
}

static vw_status end_page(tiff_writer *self, vw_error *err)
{
    vw_tiff *tiff = &self->tiff;
    const int64_t pixels_end = tiff->end;
    if (!self->encoder.compresses)
        tiff->end = self->directories_end;
    VW_TRY(vw_tiff_check(tiff, TIFFWriteDirectory(tiff->handle), err));
    self->directories_end = tiff->end;
    if (!self->encoder.compresses)
        tiff->end = pixels_end;
    self->pages_written++;
    return VW_OK;
}

/* Writes one channel of the band's rows from `first` on. */
static vw_status write_strip(tiff_writer *self, int64_t channel, int64_t first, int64_t rows,
                             vw_error *err)
{
    const vw_encoder *encoder = &self->encoder;
    const int64_t y = encoder->row + first;
    const vw_box box = {.size = {encoder->info.grid.size[VW_X], rows, 1, 1}};
    vw_view strip =
        vw_view_packed(encoder->band + first * encoder->row_bytes, &box, &encoder->info);
    if (self->stack.size[VW_CHANNELS] > 1) {
        vw_view_narrow(&strip, VW_COMPONENT, channel, 1);
        VW_TRY(vw_reserve(&self->channel, vw_view_bytes(&strip), err));
        const vw_view packed = vw_view_packed(
            self->channel.data, &box, &(vw_image_info){.type = strip.type, .components = 1});
        vw_view_copy(&packed, &strip, 1);
        strip = packed;
    }
    if (y == 0)
        VW_TRY(vw_tiff_check(&self->tiff, set_layout(self) && set_geometry(self), err));
    const int64_t done = TIFFWriteEncodedStrip(self->tiff.handle, (uint32_t)(y / self->strip_rows),
                                               vw_view_data(&strip), vw_view_bytes(&strip));
    VW_TRY(vw_tiff_check(&self->tiff, done >= 0, err));
    return y + rows == encoder->info.grid.size[VW_Y] ? end_page(self, err) : VW_OK;
}

static vw_status encode(vw_encoder *encoder, int64_t rows, vw_error *err)
{
    tiff_writer *self = (tiff_writer *)encoder;
    for (int64_t channel = 0; channel < self->stack.size[VW_CHANNELS]; channel++)
        for (int64_t first = 0; first < rows; first += self->strip_rows)
            VW_TRY(write_strip(self, channel, first, vw_min(self->strip_rows, rows - first), err));
    return VW_OK;
}

/* Whether offsets may pass 32 bits. Noise grows a little when it is compressed. */
static bool needs_bigtiff(const tiff_writer *self)
{
    enum { PAGE_OVERHEAD = 300, STRIP_OVERHEAD = 32, DESCRIPTION_BYTES = 1024 };
    const int64_t strips = vw_ceil_div(self->encoder.info.grid.size[VW_Y], self->strip_rows);
    const int64_t pages = vw_stack_planes(self->stack.size);
    const int64_t growth = self->encoder.compresses ? self->pixel_bytes / 100 : 0;
    return self->pixel_bytes > UINT32_MAX - DESCRIPTION_BYTES - growth -
                                   pages * (PAGE_OVERHEAD + strips * STRIP_OVERHEAD);
}

static vw_status start(vw_encoder *encoder, vw_error *err)
{
    tiff_writer *self = (tiff_writer *)encoder;
    self->tiff.output = encoder->output;
    VW_TRY(vw_tiff_open(&self->tiff, needs_bigtiff(self) ? "w8" : "w", err));
    self->directories_end = self->tiff.end + self->pixel_bytes;
    return VW_OK;
}

static void release(vw_encoder *encoder)
{
    tiff_writer *self = (tiff_writer *)encoder;
    vw_tiff_close(&self->tiff);
    free(self->description.bytes);
    free(self->channel.data);
}

static bool is_rgb(const vw_writing *writing)
{
    const vw_image_info *info = &writing->info;
    if (info->components == 3)
        return !vw_writing_has_alpha(writing) && (info->type == VW_UINT8 || writing->like.is_color);
    return info->components == 4 && writing->like.is_color;
}

/* Components are channels, a page each, unless only the tags of one page can say what they are. */
static void choose_samples(tiff_writer *self, const vw_writing *writing)
{
    const int64_t components = writing->info.components;
    self->is_rgb = is_rgb(writing);
    self->alpha = writing->like.alpha;
    const bool is_pixel =
        self->is_rgb || (vw_writing_has_alpha(writing) && components <= MOST_SAMPLES);
    self->samples = is_pixel ? components : 1;
    if (!is_pixel)
        vw_writing_drop_alpha(writing, "ImageJ's TIFF");
}

/* A resolution is a ratio of two 32-bit numbers. */
static vw_status plan_stack(const vw_writing *writing, int64_t samples, vw_stack *stack,
                            vw_error *err)
{
    const vw_image_info *info = &writing->info;
    const vw_grid *grid = &info->grid;
    const bool keeps_unit = grid->unit_mm == 0 || vw_unit_name(grid->unit_mm, VW_UNIT_ASCII);
    const double scale = keeps_unit ? 1 : grid->unit_mm;
    *stack = (vw_stack){.is_volume = grid->ndim == 3,
                        .size = {info->components / samples, grid->size[VW_Z], info->frames},
                        .unit_mm = keeps_unit ? grid->unit_mm : 1,
                        .time_step = info->frames > 1 ? info->time_step : 0};
    for (int a = 0; a < 3; a++) {
        stack->spacing[a] = scale * grid->spacing[a];
        stack->origin[a] = scale * grid->origin[a];
        if (a != VW_Z && !(stack->spacing[a] > 1e-8 && stack->spacing[a] < 1e8))
            return vw_fail(err, VW_EINVAL,
                           "TIFF cannot hold a spacing of %g; use another unit, or write .nrrd",
                           stack->spacing[a]);
    }
    if (vw_stack_planes(stack->size) > VW_MOST_PAGES)
        return vw_fail(err, VW_EINVAL, "a TIFF of more than %d pages cannot be read; write .nrrd",
                       VW_MOST_PAGES);
    return VW_OK;
}

/* Where the standard tags say all, every program understands them. */
static bool needs_description(const vw_stack *stack)
{
    const bool has_spacing = stack->spacing[VW_X] != 1 || stack->spacing[VW_Y] != 1;
    return stack->is_volume || vw_stack_planes(stack->size) > 1 || stack->origin[VW_X] != 0 ||
           stack->origin[VW_Y] != 0 || (stack->unit_mm == 0 ? has_spacing : stack->unit_mm != 1);
}

vw_status vw_tiff_make_header(vw_writing *writing, vw_error *err)
{
    enum { STRIP_BYTES = 256 << 10 };
    static const vw_encoder_kind kind = {start, encode, NULL, release, .seeks = true};
    vw_writing_widen_halves(writing, "ImageJ's TIFF");
    vw_writing_drop_placement(writing, "TIFF", true);
    VW_TRY(vw_encoder_create(writing, &kind, sizeof(tiff_writer), err));
    vw_encoder *encoder = writing->encoder;
    tiff_writer *self = (tiff_writer *)encoder;
    choose_samples(self, writing);
    VW_TRY(plan_stack(writing, self->samples, &self->stack, err));
    vw_writing_take_palette(writing, "TIFF", &self->palette);
    self->stack.has_palette = self->palette.count > 0;
    if (!vw_palette_is_opaque(&self->palette))
        vw_warn(&writing->listener,
                "TIFF cannot hold the palette's transparency; write .png or .nrrd to keep it");

    const int64_t channels = self->stack.size[VW_CHANNELS], height = writing->info.grid.size[VW_Y];
    self->pixel_bytes = vw_storage_bytes(&writing->storage, &writing->info);
    self->strip_rows = vw_min(vw_ceil_div(STRIP_BYTES, encoder->row_bytes / channels), height);
    encoder->band_rows = channels > 1 ? height : self->strip_rows;
    encoder->compresses = writing->options->compress;
    if (needs_description(&self->stack))
        vw_imagej_describe(&self->stack, &self->description);
    return self->description.out_of_memory ? vw_fail_memory(err) : VW_OK;
}
