/* Choosing the header fields and NIfTI extensions of an input that are still true of an output. */
#ifndef VW_IO_METADATA_HEADER_FIELDS_H
#define VW_IO_METADATA_HEADER_FIELDS_H

#include "io/format.h"

/* Sets a writing's `header_fields` and `like` from its options. For tensors and diffusion
 * gradients, it may change its `info` too. */
vw_status vw_header_fields_choose(vw_writing *writing, vw_error *err);

/* Warns of the header fields that the format has not written. */
void vw_warn_of_lost_fields(const vw_writing *writing);

void vw_header_fields_release(vw_header_fields *fields);

#endif
