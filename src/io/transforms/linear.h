/* The matrices of ITK's linear transform classes. */
#ifndef VW_IO_TRANSFORMS_LINEAR_H
#define VW_IO_TRANSFORMS_LINEAR_H

#include "io/transforms/entries.h"

enum { VW_MOST_ROW_VALUES = 3 * 4 };

bool vw_entry_is_linear(const vw_entry *entry);

/* Gives the `ndim` rows of a linear entry's [M | t], which is finite and can be inverted. */
vw_status vw_entry_rows(const vw_entry *entry, double *rows, vw_error *err);

/* Fails unless those rows are so. */
vw_status vw_check_rows(int ndim, const double *rows, vw_error *err);

#endif
