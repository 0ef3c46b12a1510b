/* Reading a PNG row by row. libpng reports a failure by a long jump, so each function that calls it
 * is reached through `guarded`. */
#include "core/system.h"
#include "io/formats/pictures.h"
#include "io/metadata/palette.h"

#include <errno.h>
#include <inttypes.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

typedef struct png_reader {
    vw_stream *stream;
    int64_t start; /* where the PNG's signature is */
    vw_error first_error;
    png_structp png; /* NULL when the next read must start again */
    png_infop chunks;
    vw_image_info info;
    vw_palette palette; /* empty unless the values are indices of colours */
    bool is_grey_palette, is_bilevel;
    int passes;
    int64_t next_row;
    vw_reusable rows; /* the last decoded row, or all rows of an interlaced picture */
    const vw_part *wanted;
} png_reader;

static void on_error(png_structp png, png_const_charp message)
{
    vw_keep_complaint(png_get_error_ptr(png), "libpng", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png, (void)message;
}

static void take_bytes(png_structp png, png_bytep bytes, size_t count)
{
    png_reader *self = png_get_io_ptr(png);
    if (vw_stream_read(self->stream, bytes, (int64_t)count, &self->first_error) != VW_OK)
        png_longjmp(png, 1);
}

static void stop(png_reader *self)
{
    png_destroy_read_struct(&self->png, &self->chunks, NULL);
}

static vw_status guarded(png_reader *self, void (*step)(png_reader *), vw_error *err)
{
    errno = 0;
    if (setjmp(png_jmpbuf(self->png))) {
        stop(self);
        return vw_fail_with_first_error(&self->first_error, err);
    }
    step(self);
    return VW_OK;
}

static void read_palette(const png_reader *self, vw_palette *palette)
{
    png_colorp colours = NULL;
    png_bytep alphas = NULL;
    int count = 0, alpha_count = 0;
    if (png_get_color_type(self->png, self->chunks) == PNG_COLOR_TYPE_PALETTE) {
        png_get_PLTE(self->png, self->chunks, &colours, &count);
        png_get_tRNS(self->png, self->chunks, &alphas, &alpha_count, NULL);
    }
    vw_palette_reset(palette, count);
    for (int i = 0; i < count; i++) {
        const uint8_t alpha = i < alpha_count ? alphas[i] : UINT8_MAX;
        memcpy(palette->rgba[i],
               (uint8_t[]){colours[i].red, colours[i].green, colours[i].blue, alpha}, 4);
    }
}

/* Only the chunks that bear on the values or the spacing are decoded. */
static void read_chunks(png_reader *self)
{
    png_set_read_fn(self->png, self, take_bytes);
    png_set_user_limits(self->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_crc_action(self->png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_set_keep_unknown_chunks(self->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(self->png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "sCAL",
                                1);
    png_read_info(self->png, self->chunks);
}

static void choose_conversions(png_reader *self)
{
    read_palette(self, &self->palette);
    self->is_grey_palette = self->palette.count && vw_palette_is_grey(&self->palette);
    if (self->is_grey_palette)
        self->palette.count = 0;
    self->is_bilevel = png_get_bit_depth(self->png, self->chunks) == 1;
    if (self->palette.count)
        png_set_packing(self->png);
    else
        png_set_expand(self->png);
    if (!VW_BIG_ENDIAN_HOST)
        png_set_swap(self->png);
    self->passes = png_set_interlace_handling(self->png);
    png_read_update_info(self->png, self->chunks);
    png_set_benign_errors(self->png, 0); /* libpng takes a wrong checksum for benign */
}

/* Refuses sizes that the file cannot hold, before libpng allocates rows for them. */
static vw_status check_size(const png_reader *self, vw_error *err)
{
    const int64_t width = png_get_image_width(self->png, self->chunks);
    const int64_t height = png_get_image_height(self->png, self->chunks);
    const double bytes = (double)png_get_rowbytes(self->png, self->chunks) * (double)height;
    if (bytes / VW_BEST_DEFLATE_RATIO <=
        (double)(self->stream->most_bytes - self->stream->position))
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "the file is truncated, or its sizes are wrong: it cannot hold %" PRId64
                   " x %" PRId64 " pixels; copy or download it again",
                   width, height);
}

static vw_status start(png_reader *self, vw_error *err)
{
    stop(self);
    self->stream->position = self->start;
    self->next_row = 0;
    self->png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &self->first_error, on_error, on_warning);
    self->chunks = self->png ? png_create_info_struct(self->png) : NULL;
    if (!self->chunks) {
        stop(self);
        return vw_fail_memory(err);
    }
    VW_TRY(guarded(self, read_chunks, err));
    VW_TRY(check_size(self, err));
    return guarded(self, choose_conversions, err);
}

static vw_image_info describe(const png_reader *self)
{
    const int64_t size[] = {png_get_image_width(self->png, self->chunks),
                            png_get_image_height(self->png, self->chunks)};
    return (vw_image_info){
        .grid = vw_grid_of_size(2, size),
        .type = png_get_bit_depth(self->png, self->chunks) == 16 ? VW_UINT16 : VW_UINT8,
        .components = png_get_channels(self->png, self->chunks) - (self->is_grey_palette ? 2 : 0),
    };
}

static int64_t row_bytes(const png_reader *self)
{
    return (int64_t)png_get_rowbytes(self->png, self->chunks);
}

static char *place_of_row(const png_reader *self, int64_t y)
{
    return self->rows.data + (self->passes > 1 ? y * row_bytes(self) : 0);
}

static void decode_through(png_reader *self, int64_t last)
{
    const int64_t height = self->info.grid.size[VW_Y];
    if (last < self->next_row)
        return;
    if (self->passes > 1)
        last = height - 1;
    for (int pass = 0; pass < self->passes; pass++)
        for (int64_t y = self->next_row; y <= last; y++)
            png_read_row(self->png, (png_bytep)place_of_row(self, y), NULL);
    self->next_row = last + 1;
    if (self->next_row == height) {
        png_set_benign_errors(self->png, 1);
        png_read_end(self->png, NULL);
    }
}

static void copy_rows(png_reader *self)
{
    const vw_box *box = &self->wanted->box;
    const vw_view part = vw_view_of_part(self->wanted, &self->info);
    const vw_box one_row = {.size = {self->info.grid.size[VW_X], 1, 1, 1}};
    for (int64_t i = 0; i < box->size[VW_Y]; i++) {
        const int64_t y = box->start[VW_Y] + i;
        decode_through(self, y);
        vw_view to = part, from = vw_view_packed(place_of_row(self, y), &one_row, &self->info);
        if (self->is_grey_palette) { /* the red stands for the grey, and any alpha follows blue */
            from.stride[VW_X] += 2;
            from.stride[VW_COMPONENT] = 3;
        }
        vw_view_narrow(&from, VW_X, box->start[VW_X], box->size[VW_X]);
        vw_view_narrow(&to, VW_Y, i, 1);
        vw_view_copy(&to, &from, 1);
    }
}

static vw_status read_box(void *context, const vw_part *part, vw_error *err)
{
    png_reader *self = context;
    if (!self->png || (self->passes == 1 && part->box.start[VW_Y] < self->next_row - 1)) {
        vw_status status = start(self, err);
        if (status == VW_OK && !vw_same_pixels(&self->info, (vw_image_info[]){describe(self)}))
            status = vw_fail(err, VW_EIO, "the file changed while it was being read");
        if (status != VW_OK) {
            stop(self);
            return status;
        }
    }
    const int64_t rows = self->passes > 1 ? self->info.grid.size[VW_Y] : 1;
    VW_TRY(vw_reserve(&self->rows, rows * row_bytes(self), err));
    self->wanted = part;
    return guarded(self, copy_rows, err);
}

static void close_reader(void *context)
{
    png_reader *self = context;
    stop(self);
    free(self->rows.data);
    free(self);
}

/* ITK writes millimetres into the sCAL chunk as if they were metres, so its unit is ignored. */
static void read_spacing(const png_reader *self, vw_grid *grid)
{
    int unit;
    png_charp written[2];
    if (!png_get_sCAL_s(self->png, self->chunks, &unit, &written[VW_X], &written[VW_Y]))
        return;
    for (int a = VW_X; a <= VW_Y; a++)
        vw_scan_number((const char *[]){written[a]}, &grid->spacing[a]);
}

vw_status vw_png_read_header(vw_reading *reading, vw_error *err)
{
    const char *head;
    int64_t count;
    VW_TRY(vw_stream_peek(reading->stream, VW_HEAD_BYTES, &head, &count, err));
    if (memmem(head, (size_t)count, "\0\0\0\10acTL", 8)) {
        reading->unread = "an animation";
        vw_warn(&reading->listener, "this PNG is animated, and only its still picture is read");
    }

    png_reader *self = calloc(1, sizeof *self);
    if (!self)
        return vw_fail_memory(err);
    reading->decoder = (vw_decoder){.read = read_box, .close = close_reader, .context = self};
    self->stream = reading->stream;
    self->start = reading->stream->position;
    VW_TRY(start(self, err));
    reading->format_name = "PNG";
    reading->info = self->info = describe(self);
    reading->metadata.is_color = self->info.components >= 3;
    if (self->info.components % 2 == 0)
        reading->metadata.alpha = VW_ALPHA_STRAIGHT;
    if (self->is_bilevel)
        reading->metadata.values = VW_VALUES_LABELS;
    vw_palette_add_field(&self->palette, &reading->metadata);
    /* A row can be decoded only after all those above it. */
    reading->decoder.chunk[VW_X] = self->info.grid.size[VW_X];
    reading->decoder.chunk[VW_Y] = self->info.grid.size[VW_Y];
    reading->decoder.goes_by_rows = true;
    reading->decoder.rereads_freely = self->passes > 1; /* all rows stay in memory */
    read_spacing(self, &reading->info.grid);
    return VW_OK;
}
