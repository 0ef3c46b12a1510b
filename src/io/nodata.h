/* The value that a header states for missing data. It is kept as a key. */
#ifndef VW_IO_NODATA_H
#define VW_IO_NODATA_H

#include "io/metadata.h"

/* Makes the key the value that voxels of this type have, or empties it if they cannot have it. */
void vw_nodata_settle(vw_metadata *metadata, vw_type type);

/* Adds the key to an output's, if its type can hold the value. */
void vw_nodata_add(vw_text *pairs, double nodata, vw_type type);

#endif
