/* What a voxel type can store. For the host alone. */
#ifndef VW_MATH_HOLDS_H
#define VW_MATH_HOLDS_H

#include "math/convert.h"

/* Whether a type can store a value, if need be rounded to a float. */
static inline bool vw_type_holds(vw_type type, double value)
{
    if (vw_is_integer(type))
        return value == floor(value) && value >= (double)vw_integer_min(type) &&
               value < vw_integer_limit(type);
    return !isfinite(value) || isfinite(vw_decode(vw_encode(value, type, 0, 0), type));
}

#endif
