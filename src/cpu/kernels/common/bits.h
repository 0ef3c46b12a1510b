/* Stored values of any size, at any alignment, and one function for each type. */
#ifndef VW_CPU_KERNELS_COMMON_BITS_H
#define VW_CPU_KERNELS_COMMON_BITS_H

#include "math/convert.h"

#include <string.h>

#define VW_EACH_TYPE(apply)                                                                  \
    apply(VW_UINT8) apply(VW_INT8) apply(VW_UINT16) apply(VW_INT16) apply(VW_UINT32)         \
        apply(VW_INT32) apply(VW_UINT64) apply(VW_INT64) apply(VW_FLOAT16) apply(VW_FLOAT32) \
            apply(VW_FLOAT64) apply(VW_BFLOAT16)

VW_FN uint64_t vw_get_bits(const char *from, int size)
{
    uint8_t one;
    uint16_t two;
    uint32_t four;
    uint64_t eight;
    switch (size) {
    case 1: memcpy(&one, from, 1); return one;
    case 2: memcpy(&two, from, 2); return two;
    case 4: memcpy(&four, from, 4); return four;
    default: memcpy(&eight, from, 8); return eight;
    }
}

VW_FN void vw_put_bits(char *to, uint64_t bits, int size)
{
    switch (size) {
    case 1: memcpy(to, &(uint8_t){(uint8_t)bits}, 1); break;
    case 2: memcpy(to, &(uint16_t){(uint16_t)bits}, 2); break;
    case 4: memcpy(to, &(uint32_t){(uint32_t)bits}, 4); break;
    default: memcpy(to, &bits, 8); break;
    }
}

#endif
