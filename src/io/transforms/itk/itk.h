/* What ITK's transform files hold, whichever their container: a list of entries, each a class with
 * its parameters and its fixed parameters. */
#ifndef VW_IO_TRANSFORMS_ITK_H
#define VW_IO_TRANSFORMS_ITK_H

#include "io/transforms/format.h"

typedef struct vw_numbers {
    void *values; /* released with free */
    vw_type type; /* VW_FLOAT32 or VW_FLOAT64; 0 if the file lacks them */
    int64_t count;
} vw_numbers;

double vw_number(const vw_numbers *numbers, int64_t index);

/* Makes uninitialised room, unless that would be more than the `most_bytes` the file can hold. */
vw_status vw_numbers_alloc(vw_numbers *numbers, vw_type type, int64_t count, int64_t most_bytes,
                           vw_error *err);

enum { VW_LONGEST_TYPE_NAME = 127 };

typedef struct vw_entry {
    char place[32];                            /* for messages: "line 3" */
    char class_name[VW_LONGEST_TYPE_NAME + 1]; /* "BSplineTransform" */
    int ndim;                                  /* 2 or 3 */
    int spline_order;                          /* 3 unless the type's name says otherwise */
    bool is_inverse;                           /* 3D Slicer has put "Inverse" before the class */
    vw_numbers parameters, fixed;
} vw_entry;

bool vw_entry_is(const vw_entry *entry, const char *class_names);

/* Fails unless all the entry's numbers are finite. */
vw_status vw_entry_check_finite(const vw_entry *entry, vw_error *err);

/* Fails, saying that the entry's `parameters` or its `fixed` should be `expected` numbers. */
vw_status vw_entry_fail_count(const vw_entry *entry, const vw_numbers *numbers, int64_t expected,
                              vw_error *err);

/* If `status` is a failure, starts its message with the entry's place, and makes it VW_EFORMAT if
 * it was VW_EINVAL. */
vw_status vw_name_entry(const vw_entry *entry, vw_status status, vw_error *err);

/* Starts zeroed. */
typedef struct vw_entries {
    vw_entry *items;
    int64_t count, capacity;
} vw_entries;

/* Adds an entry without numbers, for a type such as "AffineTransform_double_3_3" that the file has
 * at that `place` ("line") and `number`. `entry` is valid until the next one is added. */
vw_status vw_entries_add(vw_entries *entries, const char *type_name, const char *place,
                         int64_t number, vw_entry **entry, vw_error *err);
void vw_entries_free(vw_entries *entries);

/* Appends the entry's type, in the form that vw_entries_add takes. */
void vw_entry_print_type(const vw_entry *entry, vw_text *text);

/* A right-handed rotation. */
vw_affine vw_rotation_about(int axis, double radians);

bool vw_entry_is_linear(const vw_entry *entry);
/* Gives the `ndim` rows of a linear entry's [M | t], which is finite and can be inverted. */
vw_status vw_entry_rows(const vw_entry *entry, double *rows, vw_error *err);
/* The AffineTransform about the origin that has such rows. It keeps its numbers in `parameters`. */
vw_entry vw_entry_of_rows(int ndim, const double *rows, double parameters[VW_MOST_ROW_VALUES]);

bool vw_entry_has_landmarks(const vw_entry *entry);
vw_status vw_entry_append_landmarks(const vw_entry *entry, vw_transform *transform, vw_error *err);

/* Reads a file of any container, given the function that parses its entries. */
typedef vw_status (*vw_entries_fn)(const vw_transform_reading *reading, vw_entries *entries,
                                   vw_error *err);
vw_status vw_itk_read(vw_transform_reading *reading, vw_entries_fn parse, vw_error *err);

#endif
