/* Telling a DICOM file by its first bytes, with or without its preamble. */
#include "io/format.h"

#include <string.h>

enum { PREAMBLE = 128, FILE_META_GROUP = 2, LAST_OPENING_GROUP = 0x28 };

static uint32_t number_at(const unsigned char *bytes, int count, bool is_big_endian)
{
    uint32_t number = 0;
    for (int i = 0; i < count; i++)
        number = number << 8 | bytes[is_big_endian ? i : count - 1 - i];
    return number;
}

static bool is_among(const unsigned char *vr, const char *names)
{
    for (; *names; names += 2)
        if (memcmp(vr, names, 2) == 0)
            return true;
    return false;
}

/* The bytes of the element that starts so, or UINT32_MAX and more if its length is undefined. */
static int64_t element_bytes(const unsigned char *element, bool is_big_endian)
{
    if (is_among(element + 4, "OBODOFOLOVOWSQSVUCUNURUTUV"))
        return 12 + (int64_t)number_at(element + 8, 4, is_big_endian);
    if (is_among(element + 4, "AEASATCSDADSDTFDFLISLOLTPNSHSLSSSTTMUIULUS"))
        return 8 + (int64_t)number_at(element + 6, 2, is_big_endian);
    return 8 + (int64_t)number_at(element + 4, 4, is_big_endian);
}

/* Raw voxels could begin as an element does, but hardly go on with others in rising order. */
static bool starts_with_elements(const unsigned char *head, int64_t count, bool is_big_endian)
{
    enum { ENOUGH = 4, LONGEST_START = 12 };
    int64_t last_tag = -1, at = 0;
    for (int found = 0; found < ENOUGH; found++) {
        if (at > count - LONGEST_START) /* a sequence, or a long value, hides the next */
            return found > 2 || (found == 2 && at > UINT32_MAX);
        const uint32_t group = number_at(head + at, 2, is_big_endian);
        const int64_t tag = (int64_t)group << 16 | number_at(head + at + 2, 2, is_big_endian);
        const int64_t bytes = element_bytes(head + at, is_big_endian);
        if (tag <= last_tag ||
            (found == 0 && (group % 2 || group > LAST_OPENING_GROUP || bytes == 8)))
            return false;
        last_tag = tag;
        at += bytes;
    }
    return true;
}

bool vw_has_dicom_prefix(const char *head, int64_t count)
{
    return count >= PREAMBLE + 6 && memcmp(head + PREAMBLE, "DICM", 4) == 0 &&
           number_at((const unsigned char *)head + PREAMBLE + 4, 2, false) == FILE_META_GROUP;
}

bool vw_is_dicom(const char *head, int64_t count)
{
    const unsigned char *bytes = (const unsigned char *)head;
    if (count >= PREAMBLE + 4 && memcmp(head + PREAMBLE, "DICM", 4) == 0)
        return true;
    return starts_with_elements(bytes, count, false) || starts_with_elements(bytes, count, true);
}
