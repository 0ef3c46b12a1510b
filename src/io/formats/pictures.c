#include "io/formats/pictures.h"

#include "io/metadata/palette.h"

static bool is_png(const char *head, int64_t count)
{
    return count >= 4 && memcmp(head, "\x89PNG", 4) == 0;
}

static const char *native_field_name(const char *name)
{
    return strcmp(name, VW_PALETTE_KEY) == 0 ? "palette" : NULL;
}

const vw_format vw_format_png = {.name = "PNG",
                                 .suffixes = {".png"},
                                 .recognises = is_png,
                                 .read_header = vw_png_read_header,
                                 .make_header = vw_png_make_header,
                                 .native_field_name = native_field_name};
const vw_format vw_format_tiff = {.name = "TIFF",
                                  .suffixes = {".tif"},
                                  .other_suffixes = {".tiff", ".ome.tif", ".ome.tiff"},
                                  .recognises = vw_is_tiff,
                                  .read_header = vw_tiff_read_header,
                                  .make_header = vw_tiff_make_header};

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
