/* The keys in which a NRRD lists its diffusion gradients, along its measurement frame. */
#ifndef VW_IO_DIFFUSION_KEYS_H
#define VW_IO_DIFFUSION_KEYS_H

#include "io/metadata/metadata.h"

/* Each of these starts a key that ends in the number of a volume. */
#define VW_GRADIENT_KEY "DWMRI_gradient_"
#define VW_B_MATRIX_KEY "DWMRI_B-matrix_"
#define VW_REPEATS_KEY "DWMRI_NEX_" /* so many volumes, from that one on, share its gradient */

/* That number, or -1 if the name does not have this start. */
int64_t vw_volume_of_key(const char *name, const char *start);

/* If the header fields give a gradient for each of so many volumes, moves those into `bvec`, which
 * starts zeroed. */
vw_status vw_keys_to_bvec(vw_text *fields, int64_t volumes, vw_bvec *bvec, vw_error *err);

#endif
