/* From stored values to keys, which sort as they do, and back. Values wider than a key go to the
 * kernels of double precision. */
#ifndef VW_CPU_KERNELS_COMMON_KEYS_H
#define VW_CPU_KERNELS_COMMON_KEYS_H

#include "cpu/kernels/common/variant.h"
#include "math/rank.h"

#define vw_load_keys VW_OF_VARIANT(vw_load_keys)
#define vw_load_ranks VW_OF_VARIANT(vw_load_ranks)
#define vw_widen_key_range VW_OF_VARIANT(vw_widen_key_range)
#define vw_store_bits VW_OF_VARIANT(vw_store_bits)
#define vw_store_kept VW_OF_VARIANT(vw_store_kept)

void vw_load_keys(vw_key *to, const char *from, int64_t stride, vw_type type, int64_t count);
void vw_load_ranks(vw_key *to, const char *from, int64_t stride, vw_type type, int64_t count,
                   bool least);

void vw_widen_key_range(vw_key *least, vw_key *greatest, const char *from, int64_t stride,
                        vw_type type, int64_t count);

/* Stores a row of values that are in the target's type. */
void vw_store_bits(char *row, const vw_view *target, const vw_key *bits, int64_t count);

/* Stores a row of values that are in the source's type. With missing data, `shares` has the valid
 * share of each. */
void vw_store_kept(const vw_stage *layer, char *row, const vw_key *bits, const vw_real *shares,
                   int64_t count);

#endif
