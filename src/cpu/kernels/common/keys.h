/* From stored values to keys, which sort as they do, and back. Values wider than a key go to the
 * kernels of double precision. */
#ifndef VW_CPU_KERNELS_COMMON_KEYS_H
#define VW_CPU_KERNELS_COMMON_KEYS_H

#include "cpu/kernels/common/variant.h"
#include "math/rank.h"

void vw_load_keys(vw_key *to, const char *from, int64_t stride, vw_type type, int64_t count)
    VW_PER_VARIANT(vw_load_keys);
void vw_load_ranks(vw_key *to, const char *from, int64_t stride, vw_type type, int64_t count,
                   bool least) VW_PER_VARIANT(vw_load_ranks);

void vw_widen_key_range(vw_key *least, vw_key *greatest, const char *from, int64_t stride,
                        vw_type type, int64_t count) VW_PER_VARIANT(vw_widen_key_range);

/* Stores a row of values that are in the target's type. */
void vw_store_bits(char *row, const vw_view *target, const vw_key *bits, int64_t count)
    VW_PER_VARIANT(vw_store_bits);

/* Stores a row of values that are in the source's type. With missing data, `valid_fractions` says
 * how much of each one's block is valid. */
void vw_store_selected(const vw_stage *layer, char *row, const vw_key *bits,
                       const vw_real *valid_fractions, int64_t count)
    VW_PER_VARIANT(vw_store_selected);

#endif
