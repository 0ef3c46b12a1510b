/* Files as ANTs sees them, given -d, -e and --time-index. */
#ifndef CLI_ANTS_INPUT_H
#define CLI_ANTS_INPUT_H

#include "files.h"

/* The axes of space: 2 or 3. */
vw_status ants_ndim(const arguments *args, int *ndim, vw_error *err);

/* The grid of -r, with `ndim` axes. */
vw_status ants_reference_grid(const arguments *args, int ndim, vw_grid *grid, vw_error *err);

/* The values of -e. */
typedef enum ants_kind {
    ANTS_SCALAR,
    ANTS_VECTOR,
    ANTS_TENSOR,
    ANTS_TIME_SERIES,
    ANTS_MULTICHANNEL,
    ANTS_FIVE_DIMENSIONAL,
    ANTS_PHYSICAL_VECTOR
} ants_kind;

static inline bool ants_kind_turns(ants_kind kind)
{
    return kind == ANTS_VECTOR || kind == ANTS_TENSOR || kind == ANTS_PHYSICAL_VECTOR;
}

typedef struct ants_input {
    vw_reader *reader;
    ants_kind kind;
    vw_image_info info;     /* the image to resample */
    int64_t first_frame;    /* the file's frame that is its frame 0 */
    bool slices_are_frames; /* as in a 2D series, which ANTs keeps in a 3D file */
} ants_input;

/* Opens the first operand. Close `input->reader`, after a failure too. */
vw_status ants_input_open(const arguments *args, int ndim, ants_input *input, vw_error *err);

vw_source ants_input_source(ants_input *input);

/* Stores a result in the way that the input is stored: what its file holds, and where a part of it
 * goes in there. */
vw_image_info ants_stored_info(const ants_input *input, const vw_image_info *result);
vw_part ants_stored_part(const ants_input *input, const vw_part *part);

#endif
