/* What the files of the NRRD format share. */
#ifndef VW_IO_FORMATS_NRRD_H
#define VW_IO_FORMATS_NRRD_H

#include "io/format.h"
#include "io/text/text_header.h"

enum { VW_NRRD_MOST_AXES = 16, VW_NRRD_MOST_COORDINATES = 4, VW_NO_ROLE = -1 };

typedef char vw_nrrd_word[40];

/* The fields as the header has them. Absent numbers are NaN, and absent words are empty. */
typedef struct vw_nrrd_axes {
    int count;
    int64_t size[VW_NRRD_MOST_AXES];
    vw_nrrd_word kind[VW_NRRD_MOST_AXES], centring[VW_NRRD_MOST_AXES], unit[VW_NRRD_MOST_AXES];
    double spacing[VW_NRRD_MOST_AXES], min[VW_NRRD_MOST_AXES], max[VW_NRRD_MOST_AXES];

    int coordinates;    /* the world's dimensions, including time; 0 if none are named */
    bool is_anatomical; /* the space is named for the sides of a body */
    double lps_sign[VW_NRRD_MOST_COORDINATES];
    vw_nrrd_word space_unit[VW_NRRD_MOST_COORDINATES];
    double origin[VW_NRRD_MOST_COORDINATES];
    double vector[VW_NRRD_MOST_AXES][VW_NRRD_MOST_COORDINATES];
    bool has_vector[VW_NRRD_MOST_AXES], has_vectors;

    int role[VW_NRRD_MOST_AXES]; /* VW_X ... VW_COMPONENT, or none for a spare axis of length 1 */
} vw_nrrd_axes;

/* Takes "(1,2,3)" from the cursor. */
bool vw_nrrd_scan_vector(const char **cursor, int coordinates, double *vector);

/* Sets `axes`, and the grid, components, frames, times and the order of the stored axes. */
vw_status vw_nrrd_read_axes(const vw_text_header *header, vw_nrrd_axes *axes, vw_reading *reading,
                            vw_error *err);

/* Appends the fields for a packed image. */
void vw_nrrd_print_axes(vw_writing *writing, const char *component_kind);

/* If a header's line is "key:=value", adds that key and returns true. The line is changed. */
bool vw_nrrd_take_key(char *line, vw_metadata *metadata);

void vw_nrrd_read_fields(const vw_text_header *header, const vw_nrrd_axes *axes,
                         vw_reading *reading);

/* The kind of the axis of components. */
const char *vw_nrrd_component_kind(vw_writing *writing);

/* Appends the fields, which must follow those of the axes, and the keys. */
void vw_nrrd_print_fields(vw_writing *writing);

/* See vw_format.native_field_name. */
const char *vw_nrrd_field_name(const char *name);

#endif
