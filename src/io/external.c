/* Formats that the library recognises, but leaves to a decoder or encoder outside it. */
#include "io/formats/pictures.h"
#include "io/fs/files.h"
#include "io/fs/path.h"
#include "io/metadata/dicom.h"
#include "io/registry.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* Reads the start of a regular file. A pipe is left alone, since it could not be read again. */
static int64_t read_head(const char *path, char head[VW_HEAD_BYTES])
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    const int64_t count = read(descriptor, head, VW_HEAD_BYTES);
    close(descriptor);
    return vw_max(count, 0);
}

static bool starts_as_dicom(const char *head, int64_t count)
{
    return vw_is_dicom(head, count) && !vw_format_of_content(head, count);
}

static const char *format_of_file(const char *path)
{
    char head[VW_HEAD_BYTES];
    const int64_t count = read_head(path, head);
    return starts_as_dicom(head, count)            ? "DICOM"
           : vw_is_tiff_dialect(path, head, count) ? "TIFF"
                                                   : NULL;
}

/* One DICOM file makes a folder a series. Otherwise its first TIFF stands for all. */
static const char *format_of_slices(const char *folder)
{
    static const char *const suffixes[] = {".tif", ".tiff", ".stk", ".lsm"};
    vw_listing files;
    char head[VW_HEAD_BYTES];
    const char *format = NULL, *first_tiff = NULL;
    const bool is_listed = vw_list_folder(folder, &files, NULL) == VW_OK;
    for (int64_t i = 0; is_listed && i < files.count && !format; i++) {
        format = starts_as_dicom(head, read_head(files.paths[i], head)) ? "DICOM" : NULL;
        for (int e = 0; e < VW_COUNT(suffixes) && !first_tiff; e++)
            first_tiff = vw_path_ends_with(files.paths[i], suffixes[e]) ? files.paths[i] : NULL;
    }
    if (!format && first_tiff)
        format = format_of_file(first_tiff);
    vw_listing_release(&files);
    return format;
}

/* If the path's first `*length` bytes end in `suffix` and any slashes, takes those off it. */
static bool strip_suffix(const char *path, size_t *length, const char *suffix)
{
    size_t end = *length;
    while (end > 0 && path[end - 1] == '/')
        end--;
    const size_t count = strlen(suffix);
    if (end < count || strncasecmp(path + end - count, suffix, count) != 0)
        return false;
    *length = end - count;
    return true;
}

/* The suffix .zarr counts too, so that a store which has lost its metadata is called a store. */
static bool is_zarr(const char *folder)
{
    static const char *const names[] = {"zarr.json", ".zarray", ".zgroup"};
    for (int i = 0; i < VW_COUNT(names); i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s", folder, names[i]) < PATH_MAX &&
            access(path, F_OK) == 0)
            return true;
    }
    return strip_suffix(folder, &(size_t){strlen(folder)}, ".zarr");
}

/* Whether the path is like "cells.zarr/1" but absent. The store may name that level differently,
 * which only the Python package can tell. */
static bool names_absent_level(const char *path)
{
    size_t length = strlen(path);
    strip_suffix(path, &length, "");
    const size_t end = length;
    while (length > 0 && path[length - 1] >= '0' && path[length - 1] <= '9')
        length--;
    if (length == 0 || length == end || path[length - 1] != '/' || access(path, F_OK) == 0)
        return false;
    char image[PATH_MAX];
    snprintf(image, sizeof image, "%.*s", (int)vw_min((int64_t)length, PATH_MAX), path);
    return vw_is_folder(image) && is_zarr(image);
}

bool vw_is_zarr_url(const char *path)
{
    char url[PATH_MAX];
    if ((strncasecmp(path, "http:", 5) != 0 && strncasecmp(path, "https:", 6) != 0 &&
         strncasecmp(path, "s3:", 3) != 0) ||
        !vw_url_without_secrets(path, url, sizeof url))
        return false;
    const vw_format *format;
    const char *suffix;
    return vw_format_of_name(url, &format, &suffix, NULL) != VW_OK;
}

const char *vw_external_format(const char *path)
{
    if (!path)
        return NULL;
    if (vw_is_zarr_url(path) || names_absent_level(path))
        return "Zarr";
    if (!vw_is_folder(path))
        return format_of_file(path);
    return is_zarr(path) ? "Zarr" : format_of_slices(path);
}

/* Whether the path is like "cells.zarr/labels/nuclei". A name with a suffix means another format.
 */
static bool names_zarr_labels(const char *path)
{
    size_t length = strlen(path);
    strip_suffix(path, &length, "");
    for (; length > 0 && path[length - 1] != '/'; length--)
        if (path[length - 1] == '.')
            return false;
    if (!strip_suffix(path, &length, "/labels"))
        return false;
    char image[PATH_MAX];
    snprintf(image, sizeof image, "%.*s", (int)vw_min((int64_t)length, PATH_MAX), path);
    return is_zarr(image);
}

const char *vw_external_output_format(const char *path, const char *format)
{
    if (format)
        return strcasecmp(format + (format[0] == '.'), "zarr") == 0 ? "Zarr" : NULL;
    return path && (strip_suffix(path, &(size_t){strlen(path)}, ".zarr") || names_zarr_labels(path))
               ? "Zarr"
               : NULL;
}

const char *vw_output_extension(const char *path)
{
    const vw_format *format;
    const char *suffix;
    if (vw_format_of_name(path, &format, &suffix, NULL) == VW_OK)
        return path + strlen(path) - strlen(suffix);
    const char *dot = strrchr(path, '.');
    return dot && vw_external_output_format(NULL, dot) ? dot : NULL;
}

vw_status vw_refuse_external(const char *path, vw_error *err)
{
    const char *format = vw_external_format(path);
    if (!format)
        return VW_OK;
    if (strcmp(format, "TIFF") == 0) /* the TIFF reader names the dialect of a single file */
        return vw_ask_for_package(vw_is_folder(path) ? "a folder of TIFF files in a dialect"
                                                     : "the companion of some OME-TIFF files",
                                  "reads", "tiff", err);
    if (strcmp(format, "Zarr") == 0)
        return vw_ask_for_package("a Zarr store", "reads", vw_is_zarr_url(path) ? "remote" : "zarr",
                                  err);
    return vw_ask_for_package(vw_is_folder(path) ? "a DICOM series" : "a DICOM file", "reads",
                              "dicom", err);
}
