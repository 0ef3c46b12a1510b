/* Matrices as bare text: rows of numbers, as FSL, AFNI and NiftyReg write them. */
#ifndef VW_IO_TRANSFORMS_TEXT_MATRIX_H
#define VW_IO_TRANSFORMS_TEXT_MATRIX_H

#include "core/affine.h"
#include "io/stream/stream.h"

enum { VW_MOST_TEXT_COLUMNS = 16, VW_MOST_TEXT_ROWS = 1 << 20 };

/* Starts zeroed. */
typedef struct vw_text_matrix {
    double *values; /* row by row, and finite. Release them with free, after a failure too */
    int64_t rows;
    int columns;
} vw_text_matrix;

/* Reads at least one row. White space or commas part the numbers, and '#' begins a comment. */
vw_status vw_text_matrix_read(vw_stream *stream, vw_text_matrix *matrix, vw_error *err);

/* Takes a square matrix of `ndim` + 1 rows, and fails unless the last is 0 ... 0 1. */
vw_status vw_affine_of_homogeneous(int ndim, const double *values, vw_affine *map, vw_error *err);

/* Whether a file's first bytes hold numbers, and beside those only comments. */
bool vw_is_text_matrix(const char *head, int64_t count);

/* Whether a comment before the numbers starts with these words, which are in lower case. */
bool vw_has_comment(const char *head, int64_t count, const char *words);

#endif
