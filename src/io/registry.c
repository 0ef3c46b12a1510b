/* The table of image formats. Every message that lists formats is made from it. */
#include "io/registry.h"

#include "io/metadata/dicom.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

extern const vw_format vw_format_metaimage, vw_format_mgh, vw_format_nifti, vw_format_nrrd;

/* The first format that recognises a file reads it. MetaImage has no magic number, so it comes
 * after those that have one. */
static const vw_format *const formats[] = {&vw_format_nifti,     &vw_format_tiff, &vw_format_png,
                                           &vw_format_npy,       &vw_format_nrrd, &vw_format_mgh,
                                           &vw_format_metaimage, &vw_format_raw};

const vw_format *vw_format_of_content(const char *head, int64_t count)
{
    if (vw_has_dicom_prefix(head, count))
        return NULL;
    for (int i = 0; i < VW_COUNT(formats); i++)
        if (formats[i]->recognises && formats[i]->recognises(head, count))
            return formats[i];
    return NULL;
}

vw_status vw_format_of_stream(vw_stream **stream, const vw_format **format, vw_error *err)
{
    const char *head;
    int64_t count;
    *format = NULL;
    VW_TRY(vw_stream_peek(*stream, VW_HEAD_BYTES, &head, &count, err));
    if (vw_has_dicom_prefix(head, count)) /* its preamble may look like any other file */
        return VW_OK;
    VW_TRY(vw_stream_unpack(stream, &head, &count, err));
    *format = vw_format_of_content(head, count);
    if (*format && !(*format)->is_text)
        return VW_OK;
    VW_TRY(vw_stream_to_text(stream, &head, &count, err));
    *format = vw_format_of_content(head, count);
    return VW_OK;
}

vw_status vw_format_of_name(const char *path, const vw_format **format, const char **suffix,
                            vw_error *err)
{
    vw_word_list known = {0};
    for (int i = 0; i < VW_COUNT(formats); i++) {
        *format = formats[i];
        *suffix = vw_format_suffix(*format, path);
        if (*suffix)
            return VW_OK;
        vw_word_list_add(&known, formats[i]->suffixes, VW_MOST_SUFFIXES);
    }
    vw_word_list_add(&known, (const char *[]){".zarr"}, 1);
    return vw_fail(err, VW_EINVAL, "the extension names no format that voxwarp writes; use %s",
                   known.text);
}

const char *vw_native_field_name(const char *name)
{
    for (int i = 0; i < VW_COUNT(formats); i++) {
        const char *own =
            formats[i]->native_field_name ? formats[i]->native_field_name(name) : NULL;
        if (own)
            return own;
    }
    return name;
}

const char *vw_io_libraries(void)
{
    return "zlib " ZLIB_VERSION
#ifdef VW_ISAL_VERSION
           ", ISA-L " VW_ISAL_VERSION
#endif
#ifdef VW_BZIP2_VERSION
           ", bzip2 " VW_BZIP2_VERSION
#endif
#ifdef VW_HDF5_VERSION
           ", HDF5 " VW_HDF5_VERSION
#endif
#ifdef VW_PNG_VERSION
           ", libpng " VW_PNG_VERSION
#endif
#ifdef VW_TIFF_VERSION
           ", libtiff " VW_TIFF_VERSION ", expat " VW_EXPAT_VERSION
#endif
#ifdef VW_JANSSON_VERSION
           ", jansson " VW_JANSSON_VERSION
#endif
        ;
}

/* ---- Formats that voxwarp does not read ------------------------------------------------------ */

#define MAGIC(offset, bytes) offset, bytes, sizeof(bytes) - 1

static const char convert[] = "convert it to NIfTI, NRRD or TIFF first";
static const char unpack[] = "unpack it first";
static const char packed_dicom[] = "a DICOM file inside gzip, bzip2 or a pipe";
static const char save_plain[] = "unpack or save it as a plain file first";

static const struct {
    size_t offset;
    const char *magic;
    size_t length;
    const char *what, *advice; /* without advice, the message lists the formats */
} kinds[] = {
    {MAGIC(128, "DICM"), packed_dicom, save_plain},
    {MAGIC(0, "DICM"), packed_dicom, save_plain},
    {MAGIC(0, "\xff\xd8\xff"), "a JPEG picture", convert},
    {MAGIC(0, "GIF8"), "a GIF picture", convert},
    {MAGIC(0, "\x89HDF"), "an HDF5 file", convert},
    {MAGIC(0, "CDF\x01"), "a MINC or NetCDF file", convert},
    {MAGIC(208, "MAP "), "an MRC file", convert},
    {MAGIC(0, "# vtk"), "a VTK file", convert},
    {MAGIC(0, "MATLAB"), "a MATLAB file", convert},
    {MAGIC(0, "PK\x03\x04"), "a zip or npz archive", unpack},
    {MAGIC(257, "ustar"), "a tar archive", unpack},
    {MAGIC(0, "BZh"), "a file that was compressed twice", unpack},
    {MAGIC(0, "\xfd"
              "7zXZ"),
     "an xz file", unpack},
    {MAGIC(0, "\x28\xb5\x2f\xfd"), "a Zstandard file", unpack},
    {MAGIC(0, "\x1f\x8b\x08"), "a file that was gzipped twice", unpack},
    {MAGIC(0, "%PDF"), "a PDF document", NULL},
    {MAGIC(0, "#Insight Transform"), "an ITK transform", NULL},
    {MAGIC(0, "version https://git-lfs"), "a Git LFS pointer", "fetch the image with git lfs pull"},
};

vw_status vw_refuse_unknown_format(vw_stream *stream, vw_error *err)
{
    const char *head;
    int64_t count;
    VW_TRY(vw_stream_peek(stream, VW_HEAD_BYTES, &head, &count, err));
    if (count == 0)
        return vw_fail(err, VW_EFORMAT, "the file is empty; copy or download it again");
    vw_word_list known = {0};
    for (int i = 0; i < VW_COUNT(formats); i++)
        vw_word_list_add(&known, &formats[i]->name, formats[i]->recognises != NULL);

    char name_image[sizeof known.text + 16];
    snprintf(name_image, sizeof name_image, "name a %s file", known.text);

    for (int i = 0; i < VW_COUNT(kinds); i++)
        if ((size_t)count >= kinds[i].offset + kinds[i].length &&
            memcmp(head + kinds[i].offset, kinds[i].magic, kinds[i].length) == 0)
            return vw_fail(err, VW_EFORMAT, "this seems to be %s, which voxwarp does not read; %s",
                           kinds[i].what, kinds[i].advice ? kinds[i].advice : name_image);
    if (vw_is_text(head, count))
        return vw_fail(err, VW_EFORMAT, "this seems to be text, not an image; %s", name_image);
    return vw_fail(err, VW_EFORMAT,
                   "this is no %s file; if it holds raw voxels, name its header, or give "
                   "`raw_size` and `raw_type`",
                   known.text);
}
