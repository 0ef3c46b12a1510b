/* Making a transform of the entries of an ITK file. */
#ifndef VW_IO_TRANSFORMS_CHAIN_H
#define VW_IO_TRANSFORMS_CHAIN_H

#include "io/format.h"
#include "io/transforms/entries.h"

/* There is at least one entry. Fields take their numbers away from it. Free the transform even
 * after a failure. */
vw_status vw_transform_of_entries(vw_entries *entries, const vw_listener *listener,
                                  vw_transform **transform, vw_error *err);

#endif
