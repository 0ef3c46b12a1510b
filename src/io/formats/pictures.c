#include "io/formats/pictures.h"

#include "io/metadata/palette.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool starts_with(const char *head, int64_t count, const char magic[4])
{
    return count >= 4 && memcmp(head, magic, 4) == 0;
}

static bool is_png(const char *head, int64_t count)
{
    return starts_with(head, count, "\x89PNG");
}

/* The preamble of a DICOM file may be a TIFF header, which knows nothing of the geometry. */
static bool is_tiff(const char *head, int64_t count)
{
    return (starts_with(head, count, "II*\0") || starts_with(head, count, "MM\0*") ||
            starts_with(head, count, "II+\0") || starts_with(head, count, "MM\0+")) &&
           !vw_is_dicom(head, count);
}

static const char *field_of_note(const char *note)
{
    return strcmp(note, VW_PALETTE_KEY) == 0 ? "palette" : NULL;
}

static const char *const png_endings[] = {".png", NULL};
static const char *const tiff_endings[] = {".ome.tif", ".ome.tiff", ".tif", ".tiff", NULL};

const vw_format vw_format_png = {.recognises = is_png,
                                 .read_header = vw_png_read_header,
                                 .make_header = vw_png_make_header,
                                 .endings = png_endings,
                                 .field_of_note = field_of_note};
const vw_format vw_format_tiff = {.recognises = is_tiff,
                                  .read_header = vw_tiff_read_header,
                                  .make_header = vw_tiff_make_header,
                                  .endings = tiff_endings};

#define DEFINE_ABSENT(name, library, packages)                                             \
    static const char name##_is_absent[] =                                                 \
        "this voxwarp was built without " library "; install " packages " and rebuild it"; \
    vw_status vw_##name##_read_header(vw_reading *reading, vw_error *err)                  \
    {                                                                                      \
        (void)reading;                                                                     \
        return vw_fail(err, VW_EFORMAT, "%s", name##_is_absent);                           \
    }                                                                                      \
    vw_status vw_##name##_make_header(vw_writing *writing, vw_error *err)                  \
    {                                                                                      \
        (void)writing;                                                                     \
        return vw_fail(err, VW_EIO, "%s", name##_is_absent);                               \
    }

#ifndef VW_PNG_VERSION
DEFINE_ABSENT(png, "libpng", "libpng-dev")
#endif
#ifndef VW_TIFF_VERSION
DEFINE_ABSENT(tiff, "libtiff", "libtiff-dev, libexpat1-dev and libjansson-dev,")

bool vw_is_tiff_dialect(const char *path, const char *head, int64_t count)
{
    (void)path, (void)head, (void)count;
    return false;
}

vw_status vw_tiff_describe(const char *description, const double pixel[2], double unit_mm,
                           const vw_read_options *options, vw_image_info *info,
                           vw_metadata **metadata, vw_error *err)
{
    (void)description, (void)pixel, (void)unit_mm, (void)options, (void)info, (void)metadata;
    return vw_tiff_read_header(NULL, err);
}
#endif

bool vw_same_pixels(const vw_image_info *a, const vw_image_info *b)
{
    return a->grid.size[VW_X] == b->grid.size[VW_X] && a->grid.size[VW_Y] == b->grid.size[VW_Y] &&
           a->type == b->type && a->components == b->components;
}

vw_pixels_words vw_pixels_text(const vw_image_info *info)
{
    vw_pixels_words words;
    char components[40] = "";
    if (info->components > 1)
        snprintf(components, sizeof components, " (%" PRId64 " components)", info->components);
    snprintf(words.text, sizeof words.text, "%" PRId64 " x %" PRId64 " %s%s", info->grid.size[VW_X],
             info->grid.size[VW_Y], vw_type_name(info->type), components);
    return words;
}

vw_status vw_read_by_slices(const vw_part *part, vw_box_fn read, void *context, vw_error *err)
{
    for (int64_t t = 0; t < part->box.size[VW_FRAME]; t++) {
        for (int64_t z = 0; z < part->box.size[VW_Z]; z++) {
            vw_part slice = *part;
            slice.box.start[VW_Z] += z;
            slice.box.start[VW_FRAME] += t;
            slice.box.size[VW_Z] = slice.box.size[VW_FRAME] = 1;
            slice.buffer.offset +=
                z * part->buffer.stride[VW_Z] + t * part->buffer.stride[VW_FRAME];
            VW_TRY(read(context, &slice, err));
        }
    }
    return VW_OK;
}

void vw_keep_first_error(vw_error *kept, vw_status status, const char *message)
{
    if (kept->status == VW_OK)
        vw_error_set(kept, status, "%s", message);
}

void vw_keep_complaint(vw_error *kept, const char *library, const char *complaint)
{
    if (errno == ENOMEM)
        vw_keep_first_error(kept, VW_ENOMEM, "out of memory");
    else if (kept->status == VW_OK)
        vw_error_set(kept, VW_EFORMAT, "the file is damaged (%s: %s); copy or download it again",
                     library, complaint);
}

vw_status vw_fail_as_kept(vw_error *kept, vw_error *err)
{
    vw_keep_first_error(kept, VW_EFORMAT, "the file is damaged; copy or download it again");
    const vw_status status = kept->status;
    kept->status = VW_OK;
    vw_error_set(err, status, "%s", kept->message);
    return status;
}
