/* Writing a PNG row by row. libpng reports a failure by a long jump, so each function that calls it
 * is reached through `guarded`. */
#include "io/codec.h"
#include "io/formats/pictures.h"
#include "io/metadata/palette.h"
#include "io/metadata/value_fields.h"

#include <inttypes.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

typedef struct png_writer {
    vw_encoder encoder;
    vw_error first_error;
    png_structp png;
    png_infop chunks;
    vw_text spacing[2]; /* the text of sCAL; empty if the spacing is 1 */
    vw_palette palette;
    bool inverts;
    int64_t rows; /* the rows in the current band */
    int64_t written;
} png_writer;

/* The image has been checked, so only memory is left to fail. */
static void on_error(png_structp png, png_const_charp message)
{
    (void)message;
    vw_keep_first_error(png_get_error_ptr(png), VW_ENOMEM, "out of memory");
    png_longjmp(png, 1);
}

static void put_bytes(png_structp png, png_bytep bytes, size_t count)
{
    png_writer *self = png_get_io_ptr(png);
    if (vw_output_write(self->encoder.output, self->written, (const char *)bytes, (int64_t)count,
                        &self->first_error) != VW_OK)
        png_longjmp(png, 1);
    self->written += (int64_t)count;
}

static void flush_nothing(png_structp png)
{
    (void)png;
}

static vw_status guarded(vw_encoder *encoder, void (*step)(png_writer *), vw_error *err)
{
    png_writer *self = (png_writer *)encoder;
    if (setjmp(png_jmpbuf(self->png)))
        return vw_fail_with_first_error(&self->first_error, err);
    step(self);
    return VW_OK;
}

/* A palette must have an entry for every value, but is written before the rows. It is padded with
 * black: up to the largest value if the first band is the whole picture, and else to 256 entries.
 */
static int entries_to_write(const png_writer *self)
{
    const vw_encoder *encoder = &self->encoder;
    if (self->rows < encoder->info.grid.size[VW_Y])
        return VW_PALETTE_ENTRIES;
    int count = self->palette.count;
    for (int64_t i = 0; i < self->rows * encoder->row_bytes; i++)
        count = (int)vw_max(count, (uint8_t)encoder->band[i] + 1);
    return count;
}

static void set_palette(png_writer *self)
{
    png_color colours[VW_PALETTE_ENTRIES];
    png_byte alphas[VW_PALETTE_ENTRIES];
    int alpha_count = 0;
    for (int i = 0; i < VW_PALETTE_ENTRIES; i++) {
        const uint8_t *rgba = self->palette.rgba[i];
        colours[i] = (png_color){rgba[0], rgba[1], rgba[2]};
        alphas[i] = rgba[3];
        if (alphas[i] != UINT8_MAX)
            alpha_count = i + 1;
    }
    png_set_PLTE(self->png, self->chunks, colours, entries_to_write(self));
    if (alpha_count)
        png_set_tRNS(self->png, self->chunks, alphas, alpha_count, NULL);
}

static void write_chunks(png_writer *self)
{
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    const vw_image_info *info = &self->encoder.info;
    png_set_write_fn(self->png, self, put_bytes, flush_nothing);
    png_set_user_limits(self->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(self->png, self->chunks, (png_uint_32)info->grid.size[VW_X],
                 (png_uint_32)info->grid.size[VW_Y], info->type == VW_UINT16 ? 16 : 8,
                 self->palette.count ? PNG_COLOR_TYPE_PALETTE : colour_types[info->components - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (self->palette.count)
        set_palette(self);
    if (self->spacing[VW_X].bytes) /* the unit is not converted, as in ITK */
        png_set_sCAL_s(self->png, self->chunks, PNG_SCALE_METER, self->spacing[VW_X].bytes,
                       self->spacing[VW_Y].bytes);
    png_write_info(self->png, self->chunks);
    if (self->inverts)
        png_set_invert_mono(self->png);
    if (!VW_BIG_ENDIAN_HOST)
        png_set_swap(self->png);
}

static void write_rows(png_writer *self)
{
    const vw_encoder *encoder = &self->encoder;
    if (encoder->row == 0)
        write_chunks(self);
    for (int64_t y = 0; y < self->rows; y++)
        png_write_row(self->png, (png_const_bytep)encoder->band + y * encoder->row_bytes);
}

static void write_end(png_writer *self)
{
    png_write_end(self->png, NULL);
}

/* libpng only warns when it leaves a chunk out for lack of memory. */
static void on_warning(png_structp png, png_const_charp message)
{
    (void)message;
    vw_keep_first_error(png_get_error_ptr(png), VW_ENOMEM, "out of memory");
}

static vw_status start(vw_encoder *encoder, vw_error *err)
{
    png_writer *self = (png_writer *)encoder;
    self->png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, &self->first_error, on_error, on_warning);
    self->chunks = self->png ? png_create_info_struct(self->png) : NULL;
    return self->chunks ? VW_OK : vw_fail_memory(err);
}

static vw_status encode(vw_encoder *encoder, int64_t rows, vw_error *err)
{
    png_writer *self = (png_writer *)encoder;
    self->rows = rows;
    VW_TRY(guarded(encoder, write_rows, err));
    return self->first_error.status == VW_OK ? VW_OK
                                             : vw_fail_with_first_error(&self->first_error, err);
}

static vw_status finish(vw_encoder *encoder, vw_error *err)
{
    return guarded(encoder, write_end, err);
}

static void release(vw_encoder *encoder)
{
    png_writer *self = (png_writer *)encoder;
    png_destroy_write_struct(&self->png, &self->chunks);
    free(self->spacing[VW_X].bytes);
    free(self->spacing[VW_Y].bytes);
}

static vw_status check_fits(const vw_image_info *info, vw_error *err)
{
    if (info->grid.size[VW_Z] > 1 || info->frames > 1)
        return vw_fail(err, VW_EINVAL,
                       "a PNG holds one slice, but this image has %" PRId64
                       "; write .tif, or draw it with 'voxwarp preview'",
                       info->grid.size[VW_Z] * info->frames);
    if (info->components > 4)
        return vw_fail(err, VW_EINVAL,
                       "a PNG holds up to 4 components, not %" PRId64 "; write .tif",
                       info->components);
    if (info->type != VW_UINT8 && info->type != VW_UINT16)
        return vw_fail(
            err, VW_EINVAL,
            "a PNG holds uint8 or uint16, not %s; write .tif, or make the `type` one of those",
            vw_type_name(info->type));
    return VW_OK;
}

/* A caller who says that there is no alpha, and asks for a PNG, needs no warning. */
static void warn_of_alpha(const vw_writing *writing)
{
    const vw_alpha alpha = writing->like.alpha;
    if (writing->info.components % 2 != 0)
        vw_writing_drop_alpha(writing, "PNG");
    else if (alpha == VW_ALPHA_PREMULTIPLIED ||
             (alpha == VW_ALPHA_NONE && !writing->options->alpha))
        vw_warn(&writing->listener,
                "PNG takes the last component for a straight alpha, but this image's is %s; write "
                ".tif or .nrrd to keep its meaning",
                alpha == VW_ALPHA_NONE ? "no alpha" : "premultiplied");
}

/* PNG has no way to say that the least value is white. */
static bool takes_negative(vw_writing *writing)
{
    vw_header_field *field = vw_find_field(&writing->header_fields, "photometric_interpretation");
    if (!field || strcmp(field->value, "MONOCHROME1") != 0 || writing->info.components > 1)
        return false;
    field->is_lost = false;
    vw_warn(&writing->listener, "the values are inverted, so that the least is white as in the "
                                "input (MONOCHROME1); write .nrrd to keep them");
    return true;
}

vw_status vw_png_make_header(vw_writing *writing, vw_error *err)
{
    enum { MOST_HELD_PIXELS = 16 << 20 };
    static const vw_encoder_kind kind = {start, encode, finish, release, .seeks = false};
    const vw_grid *grid = &writing->info.grid;
    VW_TRY(check_fits(&writing->info, err));
    VW_TRY(vw_encoder_create(writing, &kind, sizeof(png_writer), err));
    png_writer *self = (png_writer *)writing->encoder;
    self->encoder.compresses = true;
    vw_writing_take_palette(writing, "PNG", &self->palette);
    if (self->palette.count && self->palette.count < VW_PALETTE_ENTRIES &&
        grid->size[VW_X] * grid->size[VW_Y] <= MOST_HELD_PIXELS)
        self->encoder.band_rows = grid->size[VW_Y];
    vw_writing_drop_placement(writing, "PNG", false);
    warn_of_alpha(writing);
    self->inverts = !self->palette.count && takes_negative(writing);
    if ((grid->unit_mm != 0 && grid->unit_mm != 1) || grid->spacing[VW_Z] != 1)
        vw_warn(&writing->listener, "PNG cannot hold the %s; write .tif to keep it",
                grid->spacing[VW_Z] != 1 ? "slice's thickness" : "unit of length");
    if (grid->spacing[VW_X] == 1 && grid->spacing[VW_Y] == 1)
        return VW_OK;
    for (int a = VW_X; a <= VW_Y; a++) {
        vw_text_number(&self->spacing[a], "", grid->spacing[a]);
        if (self->spacing[a].out_of_memory)
            return vw_fail_memory(err);
    }
    return VW_OK;
}
