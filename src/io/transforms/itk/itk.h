/* What ITK's transform files hold, whichever their container: a list of entries, each a class with
 * its parameters and its fixed parameters. */
#ifndef VW_IO_TRANSFORMS_ITK_H
#define VW_IO_TRANSFORMS_ITK_H

#include "io/format.h"
#include "io/stream/stream.h"

/* ---- Entries --------------------------------------------------------------------------------- */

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
    vw_numbers parameters, fixed;
} vw_entry;

bool vw_entry_is(const vw_entry *entry, const char *class_names);

/* Fails unless all the entry's numbers are finite. */
vw_status vw_entry_check_finite(const vw_entry *entry, vw_error *err);

/* Fails, saying that the entry's `parameters` or its `fixed` should be `expected` numbers. */
vw_status vw_entry_fail_count(const vw_entry *entry, const vw_numbers *numbers, int64_t expected,
                              vw_error *err);

/* If `status` is a failure, starts its message with the entry's place, and blames the file. */
vw_status vw_entry_blame(const vw_entry *entry, vw_status status, vw_error *err);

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

/* The entry's type, as vw_entries_add takes it. */
void vw_entry_print_type(const vw_entry *entry, vw_text *text);

/* ---- Linear classes -------------------------------------------------------------------------- */

/* The matrices of ITK's linear transform classes. */

enum { VW_MOST_ROW_VALUES = 3 * 4 };

bool vw_entry_is_linear(const vw_entry *entry);

/* Gives the `ndim` rows of a linear entry's [M | t], which is finite and can be inverted. */
vw_status vw_entry_rows(const vw_entry *entry, double *rows, vw_error *err);

/* Fails unless those rows are so. */
vw_status vw_check_rows(int ndim, const double *rows, vw_error *err);

/* ---- Transforms ------------------------------------------------------------------------------ */

/* Making a transform of the entries of an ITK file. */

/* There is at least one entry. Fields take their numbers away from it. Free the transform even
 * after a failure. */
vw_status vw_transform_of_entries(vw_entries *entries, const vw_listener *listener,
                                  vw_transform **transform, vw_error *err);

/* ---- Containers ------------------------------------------------------------------------------ */

/* The three containers of ITK's transforms. Each is recognised by a file's first bytes and read
 * into entries, which must be freed even after a failure. Two can print an entry of doubles. */

bool vw_is_itk_text(const char *head, int64_t count);
vw_status vw_itk_text_read(vw_stream *stream, vw_entries *entries, vw_error *err);
void vw_itk_text_print(const vw_entry *entry, vw_text *text);

bool vw_is_matlab(const char *head, int64_t count);
vw_status vw_matlab_read(vw_stream *stream, vw_entries *entries, vw_error *err);
void vw_matlab_print(const vw_entry *entry, vw_text *bytes);

/* The library opens the file a second time, so the stream must be a plain file's. */
bool vw_is_hdf5(const char *head, int64_t count);
vw_status vw_hdf5_read(const char *path, vw_stream *stream, vw_entries *entries, vw_error *err);

#endif
