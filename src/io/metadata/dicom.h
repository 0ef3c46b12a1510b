/* Recognising DICOM files, and the tags that converters copy into other formats' headers. */
#ifndef VW_IO_METADATA_DICOM_H
#define VW_IO_METADATA_DICOM_H

#include "io/metadata/metadata.h"

bool vw_is_dicom(const char *head, int64_t count);
/* Whether DICOM's prefix and first element follow the preamble, which may then hold anything. */
bool vw_has_dicom_prefix(const char *head, int64_t count);

enum { VW_DICOM_EXTENSION = 2 }; /* DICOM's extension code in NIfTI */

/* Whether a header's key is a tag's number, such as "0010|0010", or names one. */
bool vw_is_dicom_key(const char *name);

/* Whether a NIfTI extension holds tags. `bytes` are all of it, from its head on. */
bool vw_is_dicom_extension(const vw_extension *extension, const char *bytes);

#endif
