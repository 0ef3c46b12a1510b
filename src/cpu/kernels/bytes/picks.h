/* Vectors of reals that one shuffle picks from rows of bytes. */
#ifndef VW_CPU_KERNELS_BYTES_PICKS_H
#define VW_CPU_KERNELS_BYTES_PICKS_H

#include "cpu/kernels/common/simd.h"

/* One shuffle picks any of 16 bytes. Without such an instruction, picking does not pay. */
enum { VW_BYTES_IN_REACH = 16 };
#if (defined(__AVX2__) || defined(VW_USE_NEON)) && !VW_REAL_IS_DOUBLE
#define VW_PICKS_BYTES 1
#else
#define VW_PICKS_BYTES 0
#endif

/* The shuffle that widens the byte at an index: one that is out of reach gives 0. */
VW_FN int vw_place_of_byte(int index)
{
    return index - 256;
}

/* Each four lanes of a vector pick from their own 16 bytes. */
#if VW_PICKS_BYTES && defined(__AVX512F__)
enum { VW_QUADS = 4 };
#else
enum { VW_QUADS = 2 };
#endif
enum { VW_PICKS = 4 * VW_QUADS };

typedef vw_real vw_picks
    __attribute__((vector_size(VW_PICKS * sizeof(vw_real)), aligned(sizeof(vw_real)), may_alias));
typedef int vw_places __attribute__((vector_size(VW_PICKS * sizeof(int)), aligned(sizeof(int))));

/* (*sum)[i] += weight[i] * from[i / 4][place[i]]. If `shared`, all lanes take from[0]. */
VW_FN void vw_add_picks(vw_picks *sum, const vw_picks *weight, const uint8_t *const from[VW_QUADS],
                        const vw_places *place, bool shared)
{
#if VW_PICKS_BYTES && defined(__AVX512F__)
    __m512i bytes = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)from[0]));
    VW_UNROLL
    for (int q = 1; q < VW_QUADS; q++)
        if (!shared)
            bytes = _mm512_mask_broadcast_i32x4(bytes, (__mmask16)(15 << 4 * q),
                                                _mm_loadu_si128((const __m128i *)from[q]));
    const __m512i picked = _mm512_shuffle_epi8(bytes, (__m512i)*place);
    *sum = _mm512_fmadd_ps(*weight, _mm512_cvtepi32_ps(picked), *sum);
#elif VW_PICKS_BYTES && defined(__AVX2__)
    const __m128i *low = (const __m128i *)from[0];
    const __m256i bytes = shared ? _mm256_broadcastsi128_si256(_mm_loadu_si128(low))
                                 : _mm256_loadu2_m128i((const __m128i *)from[1], low);
    const __m256i picked = _mm256_shuffle_epi8(bytes, (__m256i)*place);
    *sum = _mm256_fmadd_ps(*weight, _mm256_cvtepi32_ps(picked), *sum);
#elif VW_PICKS_BYTES
    float32x4_t halves[2];
    memcpy(halves, sum, sizeof halves);
    for (int k = 0; k < 2; k++) {
        const uint8x16_t picked =
            vqtbl1q_u8(vld1q_u8(from[shared ? 0 : k]),
                       vreinterpretq_u8_s32(vld1q_s32((const int *)place + 4 * k)));
        halves[k] = vfmaq_f32(halves[k], vld1q_f32((const float *)weight + 4 * k),
                              vcvtq_f32_u32(vreinterpretq_u32_u8(picked)));
    }
    memcpy(sum, halves, sizeof halves);
#else
    for (int i = 0; i < VW_PICKS; i++)
        (*sum)[i] += (*weight)[i] * from[shared ? 0 : i / 4][(*place)[i] & (VW_BYTES_IN_REACH - 1)];
#endif
}

/* Stores the lanes that have a bit in `filled` side by side, and anything in the rest of a vector's
 * room. They must be the first lanes of each four. */
VW_FN void vw_store_picks(vw_real *to, const vw_picks *picks, unsigned filled)
{
#if VW_PICKS_BYTES && defined(__AVX512F__)
    _mm512_storeu_ps(to, _mm512_maskz_compress_ps((__mmask16)filled, *picks));
#else
    const vw_picks all = *picks;
    *(vw_unaligned_quad *)to = (vw_quad){all[0], all[1], all[2], all[3]};
    *(vw_unaligned_quad *)(to + __builtin_ctz(~filled | 16)) =
        (vw_quad){all[4], all[5], all[6], all[7]};
#endif
}

#endif
