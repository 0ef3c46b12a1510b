/* The gather engine for three or four channels side by side, as in RGB, RGBA and vector fields. */
#ifndef VW_CPU_KERNELS_SAMPLE_COLOURS_H
#define VW_CPU_KERNELS_SAMPLE_COLOURS_H

#include "cpu/kernels/common/variant.h"

#define vw_gathers_colours VW_OF_VARIANT(vw_gathers_colours)
#define vw_gather_colours VW_OF_VARIANT(vw_gather_colours)

bool vw_gathers_colours(const vw_stage *stage);

/* Does all of a piece's channels. It needs room for their box, for one more plane of it, and for
 * VW_PAD values. */
bool vw_gather_colours(const vw_stage *piece, void *scratch);

#endif
