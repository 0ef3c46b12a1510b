#include "preview/picture.h"

#include "messages.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#ifdef HAVE_PNG
#include <png.h>

const char *picture_library_version(void)
{
    return png_get_libpng_ver(NULL);
}

static bool encode(const picture *sheet, FILE *file)
{
    png_image header = {.version = PNG_IMAGE_VERSION,
                        .width = (png_uint_32)sheet->width,
                        .height = (png_uint_32)sheet->height,
                        .format = PNG_FORMAT_RGB};
    return png_image_write_to_stdio(&header, file, 0, sheet->pixels, 0, NULL);
}
#else
const char *picture_library_version(void)
{
    return NULL;
}

static bool encode(const picture *sheet, FILE *file)
{
    (void)sheet;
    (void)file;
    errno = ENOTSUP;
    return false;
}
#endif

vw_status picture_create(int width, int height, colour backdrop, picture *sheet, vw_error *err)
{
    const size_t count = (size_t)width * (size_t)height;
    *sheet = (picture){width, height, malloc(count * sizeof(colour))};
    if (!sheet->pixels)
        return fail(err, VW_ENOMEM, "out of memory for a picture of %d x %d", width, height);
    for (size_t i = 0; i < count; i++)
        sheet->pixels[i] = backdrop;
    return VW_OK;
}

void picture_free(picture *sheet)
{
    free(sheet->pixels);
}

vw_status picture_check_path(const char *path, vw_error *err)
{
    const char *extension = strrchr(path, '.');
    if (!extension || strcasecmp(extension, ".png") != 0)
        return fail(err, VW_EINVAL, "%s: a preview is a PNG; give a name that ends in .png", path);
    if (!picture_library_version())
        return fail(err, VW_EIO,
                    "%s: this voxwarp was built without libpng; install libpng-dev and rebuild it",
                    path);
    return VW_OK;
}

/* Returns 0 or an errno. */
static int write_and_close(const picture *sheet, FILE *file)
{
    errno = EIO; /* libpng can fail without setting it */
    const int failure = encode(sheet, file) ? 0 : errno;
    return fclose(file) == 0 || failure ? failure : errno;
}

vw_status picture_write(const picture *sheet, const char *path, vw_error *err)
{
    char draft[PATH_MAX + 32];
    snprintf(draft, sizeof draft, "%s.%ld.part", path, (long)getpid());
    FILE *file = fopen(draft, "wbx");
    if (!file)
        return fail(err, VW_EIO, "%s: cannot create it: %s", path, strerror(errno));
    int failure = write_and_close(sheet, file);
    if (!failure && rename(draft, path) != 0)
        failure = errno;
    if (!failure)
        return VW_OK;
    unlink(draft);
    return fail(err, VW_EIO, "%s: cannot write it: %s", path, strerror(failure));
}
