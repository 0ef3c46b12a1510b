/* Reading a TIFF: list its pages, let the description arrange them, then decode those of a box. */
#include "io/formats/tiff/dialect.h"
#include "io/formats/tiff/mask.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct tiff_reader {
    vw_tiff tiff;
    vw_text directories; /* the uint64_t offset of each page */
    vw_stack stack;
    vw_geotiff geo;
    vw_tiff_mask mask;
    vw_image_info info, page_info; /* of the image, and of each of its pages */
    vw_tiff_page page;
    vw_palette_use palette_use;
    int64_t loaded;       /* the number of the page in `page`, or -1 */
    uint16_t orientation; /* the first plane's Orientation tag */
} tiff_reader;

static int64_t page_count(const tiff_reader *self)
{
    return (int64_t)(self->directories.length / sizeof(uint64_t));
}

/* Leaves out thumbnails, the lower levels of pyramids and masks, unless OME counts them. */
static vw_status list_pages(tiff_reader *self, vw_error *err)
{
    TIFF *handle = self->tiff.handle;
    const uint32_t left_out = vw_is_ome(vw_tiff_text(handle, TIFFTAG_IMAGEDESCRIPTION))
                                  ? 0
                                  : FILETYPE_REDUCEDIMAGE | FILETYPE_MASK;
    const uint64_t first = TIFFCurrentDirOffset(handle);
    for (int64_t seen = 1;; seen++) {
        uint32_t kind;
        const uint64_t offset = TIFFCurrentDirOffset(handle);
        if (!TIFFGetField(handle, TIFFTAG_SUBFILETYPE, &kind) || !(kind & left_out))
            vw_text_append(&self->directories, &offset, sizeof offset);
        else if ((kind & left_out) == FILETYPE_MASK)
            self->mask.directory = offset;
        if (TIFFLastDirectory(handle))
            break;
        if (seen == VW_MOST_PAGES)
            return vw_fail(err, VW_EFORMAT, "the file has more than %d pages; split it",
                           VW_MOST_PAGES);
        VW_TRY(vw_tiff_check(&self->tiff, TIFFReadDirectory(handle), err));
    }
    if (page_count(self) == 0)
        vw_text_append(&self->directories, &first, sizeof first);
    return self->directories.out_of_memory ? vw_fail_memory(err) : VW_OK;
}

static vw_status load_page(tiff_reader *self, int64_t number, vw_error *err)
{
    if (self->loaded == number)
        return VW_OK;
    self->loaded = -1;
    const uint64_t offset = ((const uint64_t *)self->directories.bytes)[number];
    VW_TRY(vw_tiff_check(&self->tiff, TIFFSetSubDirectory(self->tiff.handle, offset), err));
    VW_TRY(vw_tiff_page_load(&self->page, &self->tiff, self->palette_use, err));
    self->loaded = number;
    return VW_OK;
}

static int64_t page_of_plane(const tiff_reader *self, int64_t plane)
{
    return self->stack.page ? self->stack.page[plane] : plane;
}

static vw_status load_plane(tiff_reader *self, int64_t plane, vw_error *err)
{
    VW_TRY(load_page(self, page_of_plane(self, plane), err));
    if (vw_tiff_short(self->tiff.handle, TIFFTAG_ORIENTATION, self->orientation) !=
        self->orientation)
        return vw_fail(err, VW_EFORMAT,
                       "the pages make no stack: page %" PRId64
                       " has another Orientation than the first; take them apart with tiffsplit",
                       self->loaded + 1);
    if (vw_same_pixels(&self->page.info, &self->page_info))
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "the pages make no stack: page %" PRId64
                   " is %s, but the first is %s; take them apart with tiffsplit",
                   self->loaded + 1, vw_pixels_text(&self->page.info).text,
                   vw_pixels_text(&self->page_info).text);
}

static vw_status read_slice(void *context, const vw_part *slice, vw_error *err)
{
    tiff_reader *self = context;
    const vw_box *box = &slice->box;
    const int64_t *size = self->stack.size, samples = self->page_info.components;
    const int64_t first =
        (box->start[VW_FRAME] * size[VW_SLICES] + box->start[VW_Z]) * size[VW_CHANNELS];
    for (int64_t channel = 0; channel < size[VW_CHANNELS]; channel++) {
        vw_view view = vw_view_of_part(slice, &self->info);
        vw_view_narrow(&view, VW_COMPONENT, channel * samples, samples);
        VW_TRY(load_plane(self, first + channel, err));
        VW_TRY(vw_tiff_page_read(&self->page, &self->tiff, box->start, &view, err));
    }
    const vw_view whole = vw_view_of_part(slice, &self->info);
    return self->mask.directory ? vw_tiff_mask_apply(&self->mask, box->start, &whole, err) : VW_OK;
}

static vw_status read_box(void *context, const vw_part *part, vw_error *err)
{
    return vw_read_by_slices(part, read_slice, context, err);
}

static void close_reader(void *context)
{
    tiff_reader *self = context;
    vw_tiff_close(&self->tiff);
    vw_tiff_page_release(&self->page);
    free(self->directories.bytes);
    vw_stack_release(&self->stack);
    vw_geotiff_release(&self->geo);
    vw_tiff_mask_release(&self->mask);
    free(self);
}

static bool more_may_follow(const tiff_reader *self)
{
    const int64_t start = vw_tiff_page_raw_start(&self->page, &self->tiff);
    if (page_count(self) > 1 || start < (int64_t)TIFFCurrentDirOffset(self->tiff.handle))
        return false;
    const int64_t *size = self->page.info.grid.size;
    const int64_t bytes = size[VW_X] * size[VW_Y] * self->page.samples * (self->page.bits / 8);
    return start + bytes + 1 < self->tiff.stream->length; /* one byte may be padding */
}

/* Takes the origin from the XPosition and YPosition tags, if the resolution has a unit. */
static void apply_position(TIFF *handle, const vw_pages *pages, vw_stack *stack)
{
    for (int a = VW_X; a <= VW_Y && pages->unit_mm != 0 && stack->unit_mm != 0; a++) {
        float position;
        if (stack->origin[a] == 0 && TIFFGetField(handle, TIFFTAG_XPOSITION + a, &position))
            stack->origin[a] = position / pages->pixel[a] * stack->spacing[a];
    }
}

/* ITK reads only a resolution whose unit is stated, and no origin. */
static void place_as_itk(tiff_reader *self, const vw_pages *pages, const vw_listener *listener)
{
    vw_stack *stack = &self->stack;
    const bool has_unit =
        vw_tiff_short(self->tiff.handle, TIFFTAG_RESOLUTIONUNIT, 0) && pages->unit_mm != 0;
    bool differs = self->geo.is_placed;
    for (int a = 0; a < 3; a++) {
        const double spacing = has_unit && a != VW_Z ? pages->pixel[a] * pages->unit_mm : 1;
        if (a != VW_Z || stack->is_volume)
            differs |= fabs(stack->spacing[a] / spacing - 1) > 1e-6 || stack->origin[a] != 0;
        stack->spacing[a] = spacing;
        stack->origin[a] = 0;
    }
    stack->unit_mm = has_unit;
    self->geo.is_placed = false;
    if (differs)
        vw_warn(listener,
                "ITK does not read this TIFF's own spacing and origin; taking its pixels as %g x "
                "%g from 0, as ITK does",
                stack->spacing[VW_X], stack->spacing[VW_Y]);
}

/* The voxels stay as they are stored. Their axes are turned so that the picture lies upright. */
static void apply_orientation(uint16_t tag, vw_grid *grid)
{
    /* By the tag's value: whether rows run down the picture, and whether x and y run backward. */
    static const struct {
        bool transposed, reversed[2];
    } turns[] = {[ORIENTATION_TOPRIGHT] = {false, {true, false}},
                 [ORIENTATION_BOTRIGHT] = {false, {true, true}},
                 [ORIENTATION_BOTLEFT] = {false, {false, true}},
                 [ORIENTATION_LEFTTOP] = {true, {false, false}},
                 [ORIENTATION_RIGHTTOP] = {true, {false, true}},
                 [ORIENTATION_RIGHTBOT] = {true, {true, true}},
                 [ORIENTATION_LEFTBOT] = {true, {true, false}}};
    if (tag == ORIENTATION_TOPLEFT || tag >= VW_COUNT(turns))
        return;
    for (int a = VW_X; a <= VW_Y; a++) {
        const int along = turns[tag].transposed ? VW_Y - a : a;
        grid->direction[a][a] = 0;
        grid->direction[along][a] = turns[tag].reversed[a] ? -1 : 1;
        if (turns[tag].reversed[a])
            grid->origin[along] += (double)(grid->size[a] - 1) * grid->spacing[a];
    }
}

static vw_image_info describe_image(const tiff_reader *self)
{
    const vw_stack *stack = &self->stack;
    const int64_t *page_size = self->page_info.grid.size;
    const int64_t size[] = {page_size[VW_X], page_size[VW_Y], stack->size[VW_SLICES]};
    vw_image_info info = {.grid = vw_grid_of_size(stack->is_volume ? 3 : 2, size),
                          .type = self->page_info.type,
                          .components = self->page_info.components * stack->size[VW_CHANNELS],
                          .frames = stack->size[VW_TIMES]};
    vw_stack_place(stack, &info);
    apply_orientation(self->orientation, &info.grid);
    return info;
}

static void describe_values(const tiff_reader *self, vw_metadata *metadata)
{
    static const char *const lab[][2] = {
        {"channel0_name", "L*"}, {"channel1_name", "a*"}, {"channel2_name", "b*"}};
    for (int c = 0; c < 3 && self->page.conversion == VW_TO_LAB && self->info.components == 3; c++)
        vw_pairs_add(&metadata->header_fields, lab[c][0], lab[c][1]);
    if (self->page.bits == 1)
        metadata->values = VW_VALUES_LABELS;
    if (self->stack.size[VW_CHANNELS] == 1) {
        metadata->is_color = self->page.is_color;
        metadata->alpha = self->page.alpha;
    }
}

/* ImageJ's pages follow the first without gaps, so they are read as any raw image. */
static vw_status read_as_raw(tiff_reader *self, vw_reading *reading, vw_error *err)
{
    if (self->page.samples > 1 && self->stack.size[VW_CHANNELS] > 1)
        return vw_fail(err, VW_EFORMAT,
                       "voxwarp does not read unlisted pages of several colour channels; save each "
                       "channel on its own");
    reading->storage = vw_storage_packed(self->page.type);
    if (self->page.conversion) {
        const vw_calibration *calibration = &self->stack.calibration;
        if (self->page.conversion != VW_CALIBRATE || !vw_calibration_is_linear(calibration))
            return vw_fail(err, VW_EFORMAT,
                           "voxwarp does not read unlisted pages whose calibration is no straight "
                           "line; save the image from ImageJ as 32-bit");
        reading->info.type = VW_FLOAT32;
        reading->storage.scaled = true;
        reading->storage.slope = calibration->coefficients[1];
        reading->storage.intercept = vw_calibration_value(calibration, self->page.type, 0, false);
    }
    reading->storage.swapped = TIFFIsByteSwapped(self->tiff.handle);
    if (self->page.samples == 1)
        vw_storage_set_order(&reading->storage, (const int[]){VW_X, VW_Y, VW_COMPONENT}, 3);
    reading->stream->position = vw_tiff_page_raw_start(&self->page, &self->tiff);
    reading->decoder.read = NULL;
    return VW_OK;
}

/* An index must mean the same on every page, or else the image is read as its colours. */
static vw_status choose_palette_use(tiff_reader *self, vw_metadata *metadata, vw_error *err)
{
    if (self->stack.is_measured)
        return VW_OK;
    self->palette_use = VW_PALETTE_KEPT;
    self->loaded = -1;
    const int64_t planes = vw_min(vw_stack_planes(self->stack.size), page_count(self));
    vw_palette shared = {0};
    bool is_shared = self->stack.size[VW_CHANNELS] == 1;
    for (int64_t plane = 0; plane < planes && is_shared; plane++) {
        VW_TRY(load_page(self, page_of_plane(self, plane), err));
        if (plane == 0)
            shared = self->page.palette;
        is_shared = !self->page.applies_palette && vw_palette_merge(&shared, &self->page.palette);
    }
    if (is_shared)
        vw_palette_add_field(&shared, metadata);
    else
        self->palette_use = VW_PALETTE_APPLIED;
    self->loaded = -1;
    return VW_OK;
}

static void read_imagej_channels(tiff_reader *self)
{
    enum { PART_LENGTHS = 50838, PARTS = 50839 };
    const void *lengths = NULL, *bytes = NULL;
    const int64_t count = vw_tiff_private_tag(self->tiff.handle, PART_LENGTHS, 4, &lengths);
    const int64_t length = vw_tiff_private_tag(self->tiff.handle, PARTS, 1, &bytes);
    if (self->page.samples == 1)
        vw_imagej_read_channels(bytes, length, lengths, count, &self->stack);
}

/* Makes the stack, from the first page. */
static vw_status read_description(tiff_reader *self, vw_reading *reading, vw_error *err)
{
    TIFF *handle = self->tiff.handle;
    vw_stack *stack = &self->stack;
    VW_TRY(load_page(self, 0, err));
    const char *text = vw_tiff_text(handle, TIFFTAG_IMAGEDESCRIPTION);
    vw_pages pages = vw_tiff_describe_page(handle);
    pages.count = page_count(self);
    pages.more_may_follow = vw_is_imagej(text) && more_may_follow(self);
    pages.series = reading->options->tiff_series;
    const vw_status status = vw_stack_of_description(text, &pages, &reading->listener, stack, err);
    reading->unread = self->mask.directory ? "a mask beside its image" : stack->unread;
    VW_TRY(status);
    if (stack->dialect) /* the first page alone did not show it */
        return vw_fail(err, VW_EFORMAT,
                       "this is %s, which voxwarp reads only if no other image is in the file; "
                       "take it out with Bio-Formats' bfconvert -series",
                       stack->dialect);
    if (pages.series && !stack->has_chosen && strcmp(pages.series, "0") != 0)
        return vw_fail(err, VW_EINVAL, "the file holds one image; leave `tiff_series` out");
    apply_position(handle, &pages, stack);
    if (self->page.software.type) { /* voxwarp writes no palette that is only for display */
        stack->is_volume |= self->page.software.is_volume;
        stack->is_measured = false;
    }
    if (reading->options->tiff_as_itk)
        place_as_itk(self, &pages, &reading->listener);
    if (vw_is_imagej(text)) {
        read_imagej_channels(self);
        self->page.calibration = &stack->calibration;
    }
    self->loaded = -1;
    return VW_OK;
}

static vw_status check_page_size(const tiff_reader *self, vw_error *err)
{
    const int64_t *expected = self->stack.page_size, *size = self->page.info.grid.size;
    for (int a = VW_X; a <= VW_Y; a++)
        if (expected[a] && expected[a] != size[a])
            return vw_fail(err, VW_EFORMAT,
                           "the OME description has planes of %" PRId64 " x %" PRId64
                           " pixels, but a page is %s; export the image again",
                           expected[VW_X], expected[VW_Y], vw_pixels_text(&self->page.info).text);
    return VW_OK;
}

static vw_status arrange_pages(tiff_reader *self, vw_reading *reading, vw_error *err)
{
    VW_TRY(read_description(self, reading, err));
    VW_TRY(choose_palette_use(self, &reading->metadata, err));
    VW_TRY(load_page(self, page_of_plane(self, 0), err));
    VW_TRY(check_page_size(self, err));
    self->orientation = vw_tiff_short(self->tiff.handle, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    self->page_info = self->page.info;
    reading->format_name = self->stack.format_name;
    reading->info = self->info = describe_image(self);
    VW_TRY(vw_metadata_adopt(&reading->metadata, &self->stack.metadata, &self->info.grid, err));
    describe_values(self, &reading->metadata);
    vw_geotiff_apply(&self->geo, reading);
    const int64_t planes = vw_stack_planes(self->stack.size);
    if (self->mask.directory && planes > 1)
        return vw_fail_tiff_of(err, "several pages with transparency masks");
    if (self->mask.directory)
        VW_TRY(vw_tiff_mask_open(&self->mask, reading, err));
    self->info = reading->info;
    if (planes > page_count(self))
        return read_as_raw(self, reading, err);
    for (int a = VW_X; a <= VW_Y; a++) /* a strip or tile is read whole, compressed or not */
        reading->decoder.chunk[a] = vw_min(self->page.tile[a], self->page_info.grid.size[a]);
    reading->decoder.rereads_freely = /* the last tile that was decoded is held */
        self->page.compression == COMPRESSION_NONE ||
        (planes == 1 && vw_tiff_page_tile_count(&self->page) == 1);
    for (int64_t plane = 1; plane < planes; plane++) {
        VW_TRY(load_plane(self, plane, err));
        VW_TRY(vw_geotiff_check_page(&self->geo, self->tiff.handle, err));
    }
    return VW_OK;
}

vw_status vw_tiff_read_header(vw_reading *reading, vw_error *err)
{
    if (reading->stream->length < 0)
        return vw_fail(err, VW_EFORMAT, "a TIFF cannot be read in order, so %s",
                       reading->stream->parent ? "unpack it first" : "save it as a file first");
    VW_TRY(vw_tiff_refuse_dialect(reading, err));
    tiff_reader *self = calloc(1, sizeof *self);
    if (!self)
        return vw_fail_memory(err);
    reading->decoder = (vw_decoder){.read = read_box, .close = close_reader, .context = self};
    self->tiff.stream = reading->stream;
    self->loaded = -1;
    VW_TRY(vw_tiff_open(&self->tiff, "rm", err));
    VW_TRY(vw_geotiff_read(&self->geo, self->tiff.handle, reading->path, err));
    self->page.geo = vw_geotiff_is_stated(&self->geo) ? &self->geo : NULL;
    self->page.software = vw_software_tag_get(self->tiff.handle);
    VW_TRY(list_pages(self, err));
    return arrange_pages(self, reading, err);
}
