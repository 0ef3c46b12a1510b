/* Formats that the library recognises, but leaves to a decoder outside it. */
#include "io/format.h"
#include "io/listing.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Old files lack the preamble. They start with an early element of group 2 or 8, little-endian,
 * and then its type or a short length. */
static bool starts_with_element(const unsigned char *head)
{
    const bool has_tag = (head[0] == 2 || head[0] == 8) && !head[1] && head[2] <= 0x16 && !head[3];
    const bool has_type = memcmp(head + 4, "UL\4", 4) == 0 || memcmp(head + 4, "CS", 2) == 0 ||
                          memcmp(head + 4, "OB\0", 4) == 0 || memcmp(head + 4, "UI", 2) == 0;
    const bool has_length = head[4] > 0 && head[4] % 2 == 0 && memcmp(head + 5, "\0\0", 3) == 0;
    if (!has_tag || !(has_type || has_length))
        return false;
    /* Raw voxels could begin so too, but hardly go on with a later element of the same group. */
    const int length = has_length ? head[4] : head[4] == 'O' ? 4 + head[8] : head[6];
    const unsigned char *next = head + 8 + length;
    return next[0] == head[0] && !next[1] && next[2] > head[2] && !next[3];
}

bool vw_is_dicom(const char *head, int64_t count)
{
    enum { PREAMBLE = 128, TWO_ELEMENTS = 272 };
    return (count >= PREAMBLE + 4 && memcmp(head + PREAMBLE, "DICM", 4) == 0) ||
           (count >= TWO_ELEMENTS && starts_with_element((const unsigned char *)head));
}

/* Only a regular file can be looked into and then read again. */
static bool is_dicom_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    char head[VW_HEAD_BYTES];
    const int64_t count = read(descriptor, head, sizeof head);
    close(descriptor);
    return vw_is_dicom(head, count) && !vw_format_of_content(head, count);
}

static bool holds_dicom(const char *folder)
{
    vw_listing files;
    bool found = false;
    if (vw_list_folder(folder, &files, NULL) == VW_OK)
        for (int64_t i = 0; i < files.count && !found; i++)
            found = is_dicom_file(files.paths[i]);
    vw_listing_release(&files);
    return found;
}

const char *vw_external_format(const char *path)
{
    return path && (vw_is_folder(path) ? holds_dicom(path) : is_dicom_file(path)) ? "DICOM" : NULL;
}

vw_status vw_refuse_external(const char *path, vw_error *err)
{
    if (!vw_external_format(path))
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "this is a DICOM %s, which only voxwarp's Python package reads; run pip install "
                   "'voxwarp[dicom]', and use the voxwarp command that it installs",
                   vw_is_folder(path) ? "series" : "file");
}
