/* What the files of the NIfTI format share. */
#ifndef VW_IO_FORMATS_NIFTI_H
#define VW_IO_FORMATS_NIFTI_H

#include "io/format.h"
#include "io/stream/stream.h"

/* ---- The header ------------------------------------------------------------------------------ */

/* The binary headers of NIfTI-1, NIfTI-2 and Analyze 7.5, as one struct. */

enum { VW_RAS_DISPLACEMENT_INTENT = 1006, VW_VECTOR_INTENT = 1007 };
/* The codes and masks of xyzt_units. */
enum { VW_NIFTI_METRES = 1, VW_NIFTI_MILLIMETRES, VW_NIFTI_MICRONS, VW_NIFTI_SPACE_BITS = 7 };
enum { VW_NIFTI_SECONDS = 8, VW_NIFTI_TIME_BITS = 56 };
enum { VW_NIFTI_LARGEST_HEADER = 540 };

typedef struct vw_nifti_place {
    size_t offset;
    vw_type type;
} vw_nifti_place;

/* The fields have the standard's names. */
typedef struct vw_nifti_header {
    int version;
    bool swapped;    /* the byte order is not the host's */
    bool detached;   /* the data are in an .img file */
    bool is_analyze; /* Analyze is version 1 without its newer fields */

    int64_t dim[8], datatype, bitpix, intent_code, xyzt_units, qform_code, sform_code;
    double pixdim[8], vox_offset, scl_slope, scl_inter, toffset;
    double quatern[3], qoffset[3], srow[3][4];

    char intent_name[17]; /* this and the next two are read, but written as header fields */
    double intent_p[3];
    char descrip[81];

    double vector_unit_mm; /* is written unless it is 0; see VW_VECTOR_UNIT */

    char bytes[VW_NIFTI_LARGEST_HEADER]; /* the header as it is in the file */
} vw_nifti_header;

/* 1 or 2 if the bytes start with the size of such a header, in either byte order; else 0. */
int vw_nifti_version(const char *head, int64_t count);

/* The bytes before the first extension, or before the data of a file without any. */
int64_t vw_nifti_header_bytes(int version);

/* These get and set a number in the header's `bytes`. */
double vw_nifti_number(const vw_nifti_header *header, const vw_nifti_place *place, int index);
void vw_nifti_set_number(vw_nifti_header *header, const vw_nifti_place *place, int index,
                         double number);

/* Whether the fourth axis is time rather than frequency, and its unit in seconds (by default 1). */
bool vw_nifti_unit_is_time(const vw_nifti_header *header);
double vw_nifti_seconds(const vw_nifti_header *header);

vw_status vw_nifti_header_read(vw_stream *stream, vw_nifti_header *header, vw_error *err);
void vw_nifti_header_append(vw_text *text, vw_nifti_header *header, bool has_extensions);

/* ---- Two forms ------------------------------------------------------------------------------- */

/* A qform and an sform that differ place one grid in two spaces, such as the scanner's and MNI. A
 * grid holds only one, so both are kept in this header field. */

#define VW_NIFTI_FORMS "nifti_forms"

/* ---- Geometry -------------------------------------------------------------------------------- */

/* NIfTI's qform and sform are in RAS, whereas a grid is in LPS. */

/* Sets the grid (in millimetres, unless it may be a field's), the times and the space codes. `dim`
 * and the image's type and components must be valid. */
vw_status vw_nifti_read_geometry(const vw_nifti_header *header, vw_reading *reading, vw_error *err);

/* Sets both forms, their codes, the spacings and the units. */
vw_status vw_nifti_set_geometry(vw_nifti_header *header, const vw_writing *writing, vw_error *err);

/* Whether `grid` is still the one that the value of VW_NIFTI_FORMS describes. */
bool vw_nifti_forms_hold(const char *forms, const vw_grid *grid);

/* The grid of the sform in the value of VW_NIFTI_FORMS, in LPS, and the pixdim beside it. Returns
 * false if the value is malformed. */
bool vw_nifti_sform_of_forms(const char *forms, vw_grid *sform, double pixdim[3]);

/* ---- Other fields ---------------------------------------------------------------------------- */

/* The intent name of SPM's deformations. */
#define VW_SPM_MAPPING "Mapping"

/* Fields that are known by a mark only while they have no intent code: whether the header describes
 * a deformation of SPM, and whether the bytes hold the labels of an AFNI warp's volumes. */
bool vw_describes_spm_deformation(const vw_nifti_header *header);
bool vw_has_afni_warp_labels(const char *bytes, size_t count);

/* Reads the descriptive fields and the extensions. The stream must be just past the header, and
 * goes no further than the first voxel. */
vw_status vw_nifti_read_fields(const vw_nifti_header *header, vw_reading *reading, vw_error *err);

/* Sets the fields of a header that is otherwise complete, and appends it with its extensions. */
void vw_nifti_print_header(vw_nifti_header *header, vw_writing *writing);

/* See vw_format.native_field_name. */
const char *vw_nifti_field_name(const char *name);

/* Gives the header that belongs to a NIfTI .img file, to release with free, or else NULL. */
vw_status vw_nifti_header_of_data(const char *path, char **header_path, vw_error *err);

#endif
