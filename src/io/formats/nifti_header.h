/* The binary headers of NIfTI-1 and NIfTI-2, as one struct. */
#ifndef VW_IO_NIFTI_HEADER_H
#define VW_IO_NIFTI_HEADER_H

#include "io/stream.h"

enum { VW_RAS_DISPLACEMENT_INTENT = 1006, VW_VECTOR_INTENT = 1007 };

/* The fields have the standard's names. */
typedef struct vw_nifti_header {
    int version;
    bool swapped;  /* the byte order is not the host's */
    bool detached; /* the data are in an .img file */

    int64_t dim[8], datatype, bitpix, intent_code, xyzt_units, qform_code, sform_code;
    double pixdim[8], vox_offset, scl_slope, scl_inter, toffset;
    double quatern[3], qoffset[3], srow[3][4];
} vw_nifti_header;

/* 1 or 2 if the bytes start with the size of such a header, in either byte order; else 0. */
int vw_nifti_version(const char *head, int64_t count);

/* The bytes before the first extension, or before the data of a file without any. */
int64_t vw_nifti_header_bytes(int version);

vw_status vw_nifti_header_read(vw_stream *stream, vw_nifti_header *header, vw_error *err);
void vw_nifti_header_append(vw_text *bytes, const vw_nifti_header *header);

#endif
