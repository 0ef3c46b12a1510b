/* A folder of PNG or TIFF slices, as one volume. */
#include "io/codec.h"
#include "io/fs/files.h"
#include "io/fs/path.h"
#include "io/metadata/geo_keys.h"
#include "io/metadata/palette.h"
#include "io/metadata/value_fields.h"
#include "io/reader.h"
#include "io/registry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct folder_reader {
    vw_listing slices; /* sorted by frame, z and channel */
    vw_slice_counts counts;
    vw_file_stamp *stamps; /* one for each slice, taken before any was opened */
    vw_image_info first;
    bool applies_palettes;
    vw_reader *open; /* the slice that was read last */
    int64_t open_z;
} folder_reader;

/* A file's suffix counts as well as its content, so that a damaged slice is an error, not a gap. */
static vw_status check_is_slice(const char *path, bool *is_slice, vw_error *err)
{
    *is_slice = vw_format_suffix(&vw_format_png, path) || vw_format_suffix(&vw_format_tiff, path);
    if (*is_slice)
        return VW_OK;
    vw_stream *stream = NULL;
    const char *head;
    int64_t count;
    const vw_status status = vw_stream_open_unpacked(path, &stream, &head, &count, err);
    if (status == VW_OK)
        *is_slice = vw_format_png.recognises(head, count) || vw_format_tiff.recognises(head, count);
    vw_stream_close(stream);
    return vw_name_file("", path, status, err);
}

static vw_status list_slices(const char *folder, vw_listing *slices, vw_error *err)
{
    VW_TRY(vw_list_folder(folder, slices, err));
    const int64_t files = slices->count;
    vw_status status = VW_OK;
    slices->count = 0;
    for (int64_t i = 0; i < files; i++) {
        bool is_slice = false;
        if (status == VW_OK)
            status = check_is_slice(slices->paths[i], &is_slice, err);
        if (is_slice)
            slices->paths[slices->count++] = slices->paths[i];
        else
            free(slices->paths[i]);
    }
    if (status == VW_OK && slices->count == 0)
        return vw_fail(
            err, VW_EFORMAT,
            "this is a folder, and no PNG, TIFF or DICOM slices lie directly in it; name "
            "an image file, or the folder that holds the slices");
    return status;
}

/* The listener may be NULL. */
static vw_status open_file(folder_reader *self, int64_t z, const vw_listener *listener,
                           vw_error *err)
{
    const char *path = self->slices.paths[z];
    const vw_read_options options = {.struct_size = sizeof options,
                                     .warn = listener ? listener->warn : NULL,
                                     .warn_context = listener ? listener->context : NULL,
                                     .apply_palette = self->applies_palettes};
    vw_reader_close(self->open);
    self->open_z = -1;
    const vw_status status = vw_reader_open_as(path, NULL, &options, &self->open, err);
    if (vw_stamp_of_path(path) != self->stamps[z])
        return vw_name_file("", path, vw_fail_changed(err), err);
    return status;
}

/* An index must mean the same in every slice, or else the volume is read as its colours. */
static vw_status find_shared_palette(folder_reader *self, vw_metadata *metadata, vw_error *err)
{
    vw_palette shared = {0}, own = {0};
    for (int64_t z = 0; z < self->slices.count && !self->applies_palettes; z++) {
        VW_TRY(open_file(self, z, NULL, err));
        own.count = vw_metadata_palette(vw_reader_metadata(self->open), own.rgba);
        if (z == 0)
            shared = own;
        self->applies_palettes = !vw_palette_merge(&shared, &own);
    }
    if (!self->applies_palettes)
        vw_palette_add_field(&shared, metadata);
    return VW_OK;
}

static vw_status open_slice(folder_reader *self, int64_t z, const vw_listener *listener,
                            vw_error *err)
{
    if (self->open && self->open_z == z)
        return VW_OK;
    const char *path = self->slices.paths[z];
    VW_TRY(open_file(self, z, listener, err));
    const vw_image_info *info = vw_reader_info(self->open);
    if (info->frames > 1 || (info->grid.ndim == 3 && info->grid.size[VW_Z] > 1))
        return vw_fail(err, VW_EFORMAT, "%.200s is a stack and not a slice; name it on its own",
                       vw_path_name(path));
    if (!self->first.type)
        self->first = *info;
    if (!vw_same_pixels(info, &self->first))
        return vw_fail(err, VW_EFORMAT,
                       "the slices differ: %.200s is %s, but %.200s is %s; move the pictures that "
                       "are no slices to another folder",
                       vw_path_name(path), vw_pixels_text(info).text,
                       vw_path_name(self->slices.paths[0]), vw_pixels_text(&self->first).text);
    self->open_z = z;
    return VW_OK;
}

static vw_status read_slice(void *context, const vw_part *slice, vw_error *err)
{
    folder_reader *self = context;
    const vw_slice_counts *counts = &self->counts;
    const int64_t plane = slice->box.start[VW_FRAME] * counts->slices + slice->box.start[VW_Z];
    vw_part whole = *slice;
    whole.box.start[VW_Z] = whole.box.start[VW_FRAME] = 0;
    for (int64_t c = 0; c < counts->channels; c++) {
        VW_TRY(open_slice(self, plane * counts->channels + c, NULL, err));
        VW_TRY(vw_reader_read(self->open, &whole, err));
        whole.buffer.offset += whole.buffer.stride[VW_COMPONENT];
    }
    return VW_OK;
}

static vw_status read_box(void *context, const vw_part *part, vw_error *err)
{
    return vw_read_by_slices(part, read_slice, context, err);
}

static void close_reader(void *context)
{
    folder_reader *self = context;
    vw_reader_close(self->open);
    vw_listing_release(&self->slices);
    free(self->stamps);
    free(self);
}

static bool lie_alike(const vw_grid *a, const vw_grid *b)
{
    bool alike = a->unit_mm == b->unit_mm;
    for (int r = VW_X; r <= VW_Y; r++)
        alike &= fabs(a->spacing[r] / b->spacing[r] - 1) < 1e-4 &&
                 a->direction[r][VW_X] == b->direction[r][VW_X] &&
                 a->direction[r][VW_Y] == b->direction[r][VW_Y];
    return alike;
}

/* Whether a slice has the default geometry. Some programs calibrate only the first slice. */
static bool states_nothing(const vw_grid *grid)
{
    const vw_grid plain = vw_grid_of_size(grid->ndim, grid->size);
    return lie_alike(grid, &plain);
}

/* The volume keeps a kind of values or an alpha only if all its slices agree on it. */
static void keep_what_is_shared(vw_metadata *volume, const vw_metadata *slice)
{
    if (volume->values != slice->values)
        volume->values = VW_VALUES_UNKNOWN;
    if (volume->alpha != slice->alpha)
        volume->alpha = VW_ALPHA_NONE;
}

static bool share_nodata(const vw_metadata *volume, const vw_metadata *slice)
{
    double ours = NAN, theirs = NAN;
    vw_metadata_nodata(volume, &ours);
    vw_metadata_nodata(slice, &theirs);
    return ours == theirs || (isnan(ours) && isnan(theirs));
}

/* Maps of different places are the tiles of a mosaic, and do not make a stack. */
static bool cover_one_place(const vw_metadata *volume, const vw_grid *first, const vw_reader *slice)
{
    const vw_metadata *stated = vw_reader_metadata(slice);
    const double *origin = vw_reader_info(slice)->grid.origin;
    const double shift =
        hypot(origin[VW_X] - first->origin[VW_X], origin[VW_Y] - first->origin[VW_Y]);
    return !vw_is_map(stated) || (shift < 1e-3 * first->spacing[VW_X] &&
                                  vw_metadata_check_same_crs(volume, stated, NULL) == VW_OK);
}

static vw_status check_other_slices(folder_reader *self, vw_metadata *metadata, vw_error *err)
{
    for (int64_t z = 1; z < self->slices.count; z++) {
        VW_TRY(open_slice(self, z, NULL, err));
        keep_what_is_shared(metadata, vw_reader_metadata(self->open));
        if (!share_nodata(metadata, vw_reader_metadata(self->open)))
            return vw_fail(err, VW_EFORMAT,
                           "%.200s and %.200s state different no-data values; save them alike",
                           vw_path_name(self->slices.paths[z]),
                           vw_path_name(self->slices.paths[0]));
        const vw_grid *grid = &vw_reader_info(self->open)->grid, *first = &self->first.grid;
        if (!cover_one_place(metadata, first, self->open))
            return vw_fail(
                err, VW_EFORMAT,
                "%.200s and %.200s are maps of different places; join them with gdalwarp",
                vw_path_name(self->slices.paths[z]), vw_path_name(self->slices.paths[0]));
        if (!lie_alike(grid, first) && !states_nothing(grid))
            return vw_fail(err, VW_EFORMAT,
                           "the slices make no volume: %.200s differs in spacing or orientation "
                           "from %.200s; save them alike, or move it to another folder",
                           vw_path_name(self->slices.paths[z]),
                           vw_path_name(self->slices.paths[0]));
    }
    return VW_OK;
}

static vw_status read_header(vw_reading *reading, vw_error *err)
{
    VW_TRY(vw_refuse_external(reading->path, err));
    folder_reader *self = calloc(1, sizeof *self);
    if (!self)
        return vw_fail_memory(err);
    reading->decoder = (vw_decoder){.read = read_box, .close = close_reader, .context = self};
    VW_TRY(list_slices(reading->path, &self->slices, err));
    VW_TRY(vw_arrange_slices(reading->listener.path, self->slices.paths, self->slices.count,
                             reading->listener.warn, reading->listener.context, &self->counts,
                             err));
    self->stamps = calloc((size_t)self->slices.count, sizeof *self->stamps);
    if (!self->stamps)
        return vw_fail_memory(err);
    for (int64_t z = 0; z < self->slices.count; z++)
        self->stamps[z] = vw_stamp_of_path(self->slices.paths[z]);
    VW_TRY(find_shared_palette(self, &reading->metadata, err));
    VW_TRY(open_slice(self, 0, &reading->listener, err));
    const vw_metadata *stated = vw_reader_metadata(self->open);
    reading->metadata.is_color = stated->is_color;
    reading->metadata.alpha = stated->alpha;
    reading->metadata.values = stated->values;
    double nodata;
    if (vw_metadata_nodata(stated, &nodata))
        vw_nodata_add(&reading->metadata.header_fields, nodata, self->first.type);
    vw_geo_keys_copy(stated, &reading->metadata.header_fields);
    vw_source first = {.struct_size = sizeof first};
    vw_reader_source(self->open, &first);
    memcpy(reading->decoder.chunk, first.chunk, sizeof first.chunk);
    VW_TRY(check_other_slices(self, &reading->metadata, err));
    if (self->counts.channels > 1 && self->first.components > 1)
        return vw_fail(err, VW_EFORMAT,
                       "the names count channels, but each picture has several itself; move each "
                       "channel to a folder of its own");
    reading->format_name = "folder of slices";
    reading->info = self->first;
    reading->info.grid.ndim = 3;
    reading->info.grid.size[VW_Z] = self->counts.slices;
    reading->info.components *= self->counts.channels;
    reading->info.frames = self->counts.frames;
    return VW_OK;
}

const vw_format vw_format_folder = {.read_header = read_header};
