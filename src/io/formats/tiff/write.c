/* Writing the pages of a TIFF, as its plan says.
 *
 * ImageJ reads only the first directory of an uncompressed stack, and takes the other pages to
 * follow without gaps. libtiff would put a directory after each. It appends whatever it writes, so
 * it is shown two ends of the file in turn: that of the pixels, and that of the directories, which
 * start where the last pixel will be. */
#include "core/system.h"
#include "io/codec.h"
#include "io/formats/tiff/handle.h"
#include "io/formats/tiff/plan.h"
#include "io/storage.h"

#include <stdlib.h>

typedef struct tiff_writer {
    vw_encoder encoder;
    vw_writing *writing;
    vw_tiff_plan plan;
    vw_tiff tiff;
    int64_t directories_end;
    int64_t pages_written;
    uint16_t *extra_samples; /* the ExtraSamples tag: the kind of each further sample */
    vw_reusable channel;     /* one channel of a strip */

    /* The values are spooled to a scratch file until their range is known. */
    vw_atomic_file *spool;
    int64_t spooled_bytes;
    double range[2];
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

static bool set_colours(tiff_writer *self)
{
    TIFF *handle = self->tiff.handle;
    const vw_tiff_plan *plan = &self->plan;
    if (plan->palette.count)
        return set_palette(handle, &plan->palette);
    const int extra_count = (int)plan->samples - (plan->is_rgb ? 3 : 1);
    if (extra_count > 0 && plan->alpha > VW_ALPHA_NONE)
        self->extra_samples[extra_count - 1] =
            plan->alpha == VW_ALPHA_STRAIGHT ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_ASSOCALPHA;
    return TIFFSetField(handle, TIFFTAG_PHOTOMETRIC,
                        plan->is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK) &&
           (extra_count == 0 ||
            TIFFSetField(handle, TIFFTAG_EXTRASAMPLES, extra_count, self->extra_samples));
}

static bool set_layout(tiff_writer *self)
{
    TIFF *handle = self->tiff.handle;
    const vw_image_info *info = &self->plan.stored;
    return TIFFSetField(handle, TIFFTAG_IMAGEWIDTH, (uint32_t)info->grid.size[VW_X]) &&
           TIFFSetField(handle, TIFFTAG_IMAGELENGTH, (uint32_t)info->grid.size[VW_Y]) &&
           TIFFSetField(handle, TIFFTAG_ROWSPERSTRIP, (uint32_t)self->plan.strip_rows) &&
           TIFFSetField(handle, TIFFTAG_SAMPLESPERPIXEL, (int)self->plan.samples) &&
           TIFFSetField(handle, TIFFTAG_BITSPERSAMPLE, 8 * (int)vw_type_size(info->type)) &&
           TIFFSetField(handle, TIFFTAG_SAMPLEFORMAT, vw_tiff_sample_format(info->type)) &&
           TIFFSetField(handle, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) && set_colours(self) &&
           (!self->encoder.compresses ||
            (TIFFSetField(handle, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE) &&
             TIFFSetField(handle, TIFFTAG_ZIPQUALITY, 1)));
}

static bool set_resolution(TIFF *handle, const vw_tiff_plan *plan)
{
    return plan->resolution[VW_X] == 0 ||
           (TIFFSetField(handle, TIFFTAG_RESOLUTIONUNIT, plan->resolution_unit) &&
            TIFFSetField(handle, TIFFTAG_XRESOLUTION, plan->resolution[VW_X]) &&
            TIFFSetField(handle, TIFFTAG_YRESOLUTION, plan->resolution[VW_Y]));
}

static bool set_tags(tiff_writer *self)
{
    TIFF *handle = self->tiff.handle;
    const vw_tiff_plan *plan = &self->plan;
    if (!set_layout(self) || !set_resolution(handle, plan) || !vw_geo_tags_set(&plan->geo, handle))
        return false;
    if (self->pages_written > 0)
        return true;
    const vw_software_tag software = {plan->stack.is_volume, self->encoder.info.type,
                                      plan->stored.type};
    return (plan->is_map || vw_software_tag_set(handle, software)) &&
           (!plan->description.bytes ||
            TIFFSetField(handle, TIFFTAG_IMAGEDESCRIPTION, plan->description.bytes));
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
static vw_status write_strip(tiff_writer *self, const vw_view *band, int64_t channel, int64_t first,
                             vw_error *err)
{
    const vw_tiff_plan *plan = &self->plan;
    const int64_t y = self->encoder.row + first;
    const int64_t rows = vw_min(plan->strip_rows, band->size[VW_Y] - first);
    vw_view strip = *band;
    vw_view_narrow(&strip, VW_Y, first, rows);
    if (plan->stack.size[VW_CHANNELS] > 1) {
        const vw_box box = {.size = {band->size[VW_X], rows, 1, 1}};
        vw_view_narrow(&strip, VW_COMPONENT, channel, 1);
        VW_TRY(vw_reserve(&self->channel, vw_view_bytes(&strip), err));
        const vw_view packed = vw_view_packed(
            self->channel.data, &box, &(vw_image_info){.type = strip.type, .components = 1});
        vw_view_copy(&packed, &strip, 1);
        strip = packed;
    }
    if (y == 0)
        VW_TRY(vw_tiff_check(&self->tiff, set_tags(self), err));
    const int64_t done = TIFFWriteEncodedStrip(self->tiff.handle, (uint32_t)(y / plan->strip_rows),
                                               vw_view_data(&strip), vw_view_bytes(&strip));
    VW_TRY(vw_tiff_check(&self->tiff, done >= 0, err));
    return y + rows == plan->stored.grid.size[VW_Y] ? end_page(self, err) : VW_OK;
}

static vw_status spool_band(tiff_writer *self, int64_t bytes, vw_error *err)
{
    const vw_encoder *encoder = &self->encoder;
    const vw_type type = encoder->info.type;
    vw_values_extend_range(self->range, encoder->band, type, bytes / (int64_t)vw_type_size(type));
    self->spooled_bytes += bytes;
    return vw_atomic_write(self->spool, self->spooled_bytes - bytes, encoder->band, bytes, err);
}

static vw_status encode(vw_encoder *encoder, int64_t rows, vw_error *err)
{
    tiff_writer *self = (tiff_writer *)encoder;
    const vw_tiff_plan *plan = &self->plan;
    if (plan->awaits_range)
        return spool_band(self, rows * encoder->row_bytes, err);
    const vw_box box = {.size = {plan->stored.grid.size[VW_X], rows, 1, 1}};
    const vw_view band = vw_view_packed(encoder->band, &box, &plan->stored);
    if (band.type != encoder->info.type)
        vw_values_convert(encoder->band, band.type, encoder->band, encoder->info.type,
                          vw_view_count(&band));
    for (int64_t channel = 0; channel < plan->stack.size[VW_CHANNELS]; channel++)
        for (int64_t first = 0; first < rows; first += plan->strip_rows)
            VW_TRY(write_strip(self, &band, channel, first, err));
    return VW_OK;
}

static vw_status start(vw_encoder *encoder, vw_error *err)
{
    tiff_writer *self = (tiff_writer *)encoder;
    if (self->plan.awaits_range)
        return vw_atomic_open_scratch(encoder->output->file, &self->spool, err);
    self->tiff.output = encoder->output;
    VW_TRY(vw_tiff_open(&self->tiff, self->plan.is_big ? "w8" : "w", err));
    self->directories_end = self->tiff.end + vw_tiff_plan_pixel_bytes(&self->plan);
    return VW_OK;
}

/* Encodes the spooled values, in the same bands as they came. */
static vw_status finish(vw_encoder *encoder, vw_error *err)
{
    tiff_writer *self = (tiff_writer *)encoder;
    if (!self->spool)
        return VW_OK;
    VW_TRY(vw_tiff_plan_finish(&self->plan, self->range, self->writing, err));
    VW_TRY(start(encoder, err));
    const int64_t height = encoder->info.grid.size[VW_Y];
    for (int64_t at = 0, rows; at < self->spooled_bytes; at += rows * encoder->row_bytes) {
        encoder->row = at / encoder->row_bytes % height;
        rows = vw_min(encoder->band_rows, height - encoder->row);
        VW_TRY(vw_atomic_read(self->spool, at, encoder->band, rows * encoder->row_bytes, err));
        VW_TRY(encode(encoder, rows, err));
    }
    return VW_OK;
}

static void release(vw_encoder *encoder)
{
    tiff_writer *self = (tiff_writer *)encoder;
    vw_tiff_close(&self->tiff);
    vw_atomic_close(self->spool);
    vw_tiff_plan_release(&self->plan);
    free(self->extra_samples);
    free(self->channel.data);
}

vw_status vw_tiff_make_header(vw_writing *writing, vw_error *err)
{
    static const vw_encoder_kind kind = {start, encode, finish, release, .seeks = true};
    vw_writing_widen_halves(writing, "ImageJ's TIFF");
    VW_TRY(vw_encoder_create(writing, &kind, sizeof(tiff_writer), err));
    vw_encoder *encoder = writing->encoder;
    tiff_writer *self = (tiff_writer *)encoder;
    self->writing = writing;
    encoder->compresses = writing->options->compress;
    VW_TRY(vw_tiff_plan_make(&self->plan, writing, err));
    const bool has_channels = self->plan.stack.size[VW_CHANNELS] > 1;
    encoder->band_rows = has_channels ? writing->info.grid.size[VW_Y] : self->plan.strip_rows;
    self->extra_samples = calloc((size_t)self->plan.samples, sizeof *self->extra_samples);
    return self->extra_samples ? VW_OK : vw_fail_memory(err);
}
