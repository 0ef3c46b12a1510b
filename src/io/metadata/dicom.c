#include "io/metadata/dicom.h"
#include "io/storage.h"

#include <string.h>

/* ---- Files ----------------------------------------------------------------------------------- */

/* Telling a DICOM file by its first bytes, with or without its preamble. */

enum { PREAMBLE = 128, FILE_META_GROUP = 2, LAST_OPENING_GROUP = 0x28 };

static bool is_among(const unsigned char *vr, const char *names)
{
    for (; *names; names += 2)
        if (memcmp(vr, names, 2) == 0)
            return true;
    return false;
}

/* The length of a data element in bytes, which exceeds UINT32_MAX if it is undefined. */
static int64_t element_bytes(const unsigned char *element, bool is_big_endian)
{
    if (is_among(element + 4, "OBODOFOLOVOWSQSVUCUNURUTUV"))
        return 12 + (int64_t)vw_load_uint(element + 8, 4, is_big_endian);
    if (is_among(element + 4, "AEASATCSDADSDTFDFLISLOLTPNSHSLSSSTTMUIULUS"))
        return 8 + (int64_t)vw_load_uint(element + 6, 2, is_big_endian);
    return 8 + (int64_t)vw_load_uint(element + 4, 4, is_big_endian);
}

/* Raw voxels could look like one data element, but hardly like several with rising tags. */
static bool starts_with_elements(const unsigned char *head, int64_t count, bool is_big_endian)
{
    enum { ENOUGH = 4, LONGEST_START = 12 };
    int64_t last_tag = -1, at = 0;
    for (int found = 0; found < ENOUGH; found++) {
        if (at > count - LONGEST_START) /* a sequence or a long value hides the next element */
            return found > 2 || (found == 2 && at > UINT32_MAX);
        const uint64_t group = vw_load_uint(head + at, 2, is_big_endian);
        const int64_t tag = (int64_t)(group << 16 | vw_load_uint(head + at + 2, 2, is_big_endian));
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
           vw_load_uint(head + PREAMBLE + 4, 2, false) == FILE_META_GROUP;
}

bool vw_is_dicom(const char *head, int64_t count)
{
    const unsigned char *bytes = (const unsigned char *)head;
    if (count >= PREAMBLE + 4 && memcmp(head + PREAMBLE, "DICM", 4) == 0)
        return true;
    if (count >= 6 && memcmp(head, "DICM\2\0", 6) == 0)
        return true;
    return starts_with_elements(bytes, count, false) || starts_with_elements(bytes, count, true);
}

/* ---- Tags ------------------------------------------------------------------------------------ */

/* Beside those that start with "Patient", the keywords that most often identify a person. */
static const char keywords[] =
    "AccessionNumber|AcquisitionDate|AcquisitionDateTime|AdditionalPatientHistory|AdmissionID|"
    "ContentDate|DeviceSerialNumber|EthnicGroup|FrameOfReferenceUID|ImageComments|"
    "InstitutionAddress|InstitutionName|InstitutionalDepartmentName|IssuerOfPatientID|"
    "MedicalRecordLocator|NameOfPhysiciansReadingStudy|OperatorsName|OtherPatientIDs|"
    "OtherPatientNames|PerformingPhysicianName|PhysiciansOfRecord|ReferringPhysicianName|"
    "RequestingPhysician|SOPInstanceUID|SeriesDate|SeriesDescription|SeriesInstanceUID|StationName|"
    "StudyDate|StudyDescription|StudyID|StudyInstanceUID|StudyTime";

/* DWIConvert adds these settings of the scanner to each diffusion image, for the programs that fit
 * it. They tell nothing about a person. */
static const char scanner_settings[] =
    "DICOM_0008_0060_Modality|DICOM_0008_0070_Manufacturer|DICOM_0008_1090_ManufacturerModelName|"
    "DICOM_0018_0022_ScanOptions|DICOM_0018_0023_MRAcquisitionType|DICOM_0018_0080_RepetitionTime|"
    "DICOM_0018_0081_EchoTime|DICOM_0018_0083_NumberOfAverages|"
    "DICOM_0018_0087_MagneticFieldStrength|DICOM_0018_1020_SoftwareVersions|"
    "DICOM_0018_1314_FlipAngle";

static bool scan_four_digits(const char **cursor)
{
    *cursor = vw_skip_spaces(*cursor);
    if (vw_starts_with(*cursor, "0x"))
        *cursor += 2;
    for (int i = 0; i < 4; i++, ++*cursor)
        if (vw_hex_digit(**cursor) < 0)
            return false;
    return true;
}

/* ITK writes "0010|0010", and the standard "(0010,0010)". Without such a mark between the group and
 * the element, only a group that starts with 00 counts, since the key could be a date. */
static bool is_tag_number(const char *name)
{
    vw_scan_char(&name, '(');
    const bool is_low_group = vw_starts_with(name, "00") || vw_starts_with(name, "0x00");
    if (!scan_four_digits(&name))
        return false;
    const bool has_mark = *name == '|' || *name == ',';
    name += *name && strchr("|,_-.:", *name);
    return (has_mark || is_low_group) && scan_four_digits(&name) && vw_hex_digit(*name) < 0;
}

bool vw_is_dicom_key(const char *name)
{
    name = vw_skip_spaces(name);
    if (vw_name_is(name, scanner_settings))
        return false;
    return is_tag_number(name) || vw_starts_with(name, "dicom") ||
           vw_starts_with(name, "patient") || vw_name_is(name, keywords);
}

/* dcmstack and SPM's hMRI toolbox store the tags as JSON, under codes that tell nothing. */
bool vw_is_dicom_extension(const vw_extension *extension, const char *bytes)
{
    static const char *const marks[] = {"\"dcmmeta_", "\"Patient"};
    for (int i = 0; i < VW_COUNT(marks); i++)
        if (memmem(bytes, (size_t)extension->bytes, marks[i], strlen(marks[i])))
            return true;
    return extension->code == VW_DICOM_EXTENSION;
}
