/* Taking in a caller's buffer. */
#ifndef VW_RUN_PARTS_H
#define VW_RUN_PARTS_H

#include "run/choose.h"

/* Validates a part of an image, and gives it as a block. `role` names it in a message. */
vw_status vw_check_part(const vw_part *part, const vw_image_info *info, const char *role,
                        vw_block *block, vw_error *err);

/* If a block's buffer is on a GPU, notes that GPU in the request, and the buffer in `resident`. */
vw_status vw_find_holder(vw_request *request, const vw_buffer *buffer, const vw_block *block,
                         const vw_buffer **resident, vw_error *err);

#endif
