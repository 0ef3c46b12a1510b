/* Naming the files that voxwarp does not read. */
#include "io/format.h"

#include <string.h>

#define MAGIC(offset, bytes) offset, bytes, sizeof(bytes) - 1

static const char convert[] = "convert it to NIfTI, NRRD or TIFF first";
static const char unpack[] = "unpack it first";
static const char name_image[] = "name a NIfTI, NRRD, MetaImage, TIFF, PNG or npy file";

static const struct {
    size_t offset;
    const char *magic;
    size_t length;
    const char *what, *advice;
} kinds[] = {
    {MAGIC(128, "DICM"), "a DICOM file",
     "name it as a plain file, to the voxwarp command that pip installs"},
    {MAGIC(0, "DICM"), "a DICOM file that has lost its preamble", "put 128 zero bytes before it"},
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
    {MAGIC(0, "%PDF"), "a PDF document", name_image},
    {MAGIC(0, "#Insight Transform"), "an ITK transform", name_image},
    {MAGIC(0, "version https://git-lfs"), "a Git LFS pointer", "fetch the image with git lfs pull"},
};

vw_status vw_refuse_foreign(const char *head, int64_t count, vw_error *err)
{
    if (count == 0)
        return vw_fail(err, VW_EFORMAT, "the file is empty; copy or download it again");
    for (int i = 0; i < VW_COUNT(kinds); i++)
        if ((size_t)count >= kinds[i].offset + kinds[i].length &&
            memcmp(head + kinds[i].offset, kinds[i].magic, kinds[i].length) == 0)
            return vw_fail(err, VW_EFORMAT, "this seems to be %s, which voxwarp does not read; %s",
                           kinds[i].what, kinds[i].advice);
    if (vw_is_text(head, count))
        return vw_fail(err, VW_EFORMAT, "this seems to be text, not an image; %s", name_image);
    return vw_fail(
        err, VW_EFORMAT,
        "this is no NIfTI, NRRD, MetaImage, TIFF, PNG or npy file; if it holds raw voxels, name "
        "its header, or give --raw-size and --raw-type");
}
