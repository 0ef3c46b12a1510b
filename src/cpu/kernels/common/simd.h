/* The few vector operations that compilers do not find in plain loops. */
#ifndef VW_CPU_KERNELS_COMMON_SIMD_H
#define VW_CPU_KERNELS_COMMON_SIMD_H

#include "cpu/kernels/common/variant.h"

#include <string.h>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(VW_USE_NEON)
#include <arm_neon.h>
#endif

/* The four taps of a cubic along x. */
typedef vw_real vw_quad __attribute__((vector_size(4 * sizeof(vw_real))));

typedef vw_quad vw_unaligned_quad __attribute__((aligned(sizeof(vw_real)), may_alias));

/* *sum += weight * values[0 ... 3] */
VW_FN void vw_quad_add(vw_quad *sum, vw_real weight, const vw_real *values)
{
    vw_quad quad;
    memcpy(&quad, values, sizeof quad);
#if defined(__AVX2__) && VW_REAL_IS_DOUBLE
    *sum = _mm256_fmadd_pd(_mm256_set1_pd(weight), quad, *sum);
#elif defined(__AVX2__)
    *sum = _mm_fmadd_ps(_mm_set1_ps(weight), quad, *sum);
#elif defined(VW_USE_NEON) && !VW_REAL_IS_DOUBLE
    *sum = vfmaq_n_f32(*sum, quad, weight);
#else
    *sum += weight * quad;
#endif
}

/* Eight taps of a wider kernel. */
typedef vw_real vw_octet __attribute__((vector_size(8 * sizeof(vw_real))));

VW_FN void vw_octet_add(vw_octet *sum, vw_real weight, const vw_real *values)
{
#if defined(__AVX512F__) && VW_REAL_IS_DOUBLE
    *sum = _mm512_fmadd_pd(_mm512_set1_pd(weight), _mm512_loadu_pd(values), *sum);
#elif defined(__AVX2__) && !VW_REAL_IS_DOUBLE
    *sum = _mm256_fmadd_ps(_mm256_set1_ps(weight), _mm256_loadu_ps(values), *sum);
#else
    vw_quad halves[2];
    memcpy(halves, sum, sizeof halves);
    vw_quad_add(&halves[0], weight, values);
    vw_quad_add(&halves[1], weight, values + 4);
    memcpy(sum, halves, sizeof halves);
#endif
}

/* Copies the first three lanes of each quad to three arrays. `count` is a multiple of eight. */
VW_FN void vw_split_quads(vw_real *restrict first, vw_real *restrict second,
                          vw_real *restrict third, const vw_quad *quads, int count)
{
#if defined(__AVX2__) && !VW_REAL_IS_DOUBLE
    for (int i = 0; i < count; i += 8) {
        __m256 two[4];
        VW_UNROLL
        for (int k = 0; k < 4; k++)
            two[k] = _mm256_set_m128(quads[i + k + 4], quads[i + k]);
        const __m256 low[2] = {_mm256_unpacklo_ps(two[0], two[1]),
                               _mm256_unpacklo_ps(two[2], two[3])};
        _mm256_storeu_ps(first + i, _mm256_shuffle_ps(low[0], low[1], 0x44));
        _mm256_storeu_ps(second + i, _mm256_shuffle_ps(low[0], low[1], 0xee));
        _mm256_storeu_ps(third + i, _mm256_shuffle_ps(_mm256_unpackhi_ps(two[0], two[1]),
                                                      _mm256_unpackhi_ps(two[2], two[3]), 0x44));
    }
#else
    for (int i = 0; i < count; i++) {
        first[i] = quads[i][0]; /* NOLINT(clang-analyzer-core.uninitialized.Assign) */
        second[i] = quads[i][1];
        third[i] = quads[i][2];
    }
#endif
}

/* Hides an index, so that the compiler does not turn a loop of loads into gather instructions. */
VW_FN int64_t vw_scalar_index(int index)
{
    int64_t wide = index;
    __asm__("" : "+r"(wide));
    return wide;
}

/* Pins a pointer in a register, so that a load at an index from it takes no addition. */
VW_FN const vw_real *vw_own_register(const vw_real *pointer)
{
    __asm__("" : "+r"(pointer));
    return pointer;
}

/* With AVX2, a shuffle across the middle of a vector is slow, and GCC uses many for plain loops. */
#if defined(__AVX2__) && !defined(__AVX512F__) && !VW_REAL_IS_DOUBLE
#define VW_SHUFFLES_BY_HAND 1
#else
#define VW_SHUFFLES_BY_HAND 0
#endif

/* As many pairs of floats as fill one vector, or two that are shuffled by hand. */
#if defined(__AVX2__) && !VW_REAL_IS_DOUBLE
enum { VW_PAIRS = 8 };
#else
enum { VW_PAIRS = 4 };
#endif

/* Where vw_load_pairs puts value `k` of pair `i`. */
VW_FN int vw_place_of_pair(int i, int k)
{
    return VW_SHUFFLES_BY_HAND ? k * VW_PAIRS + i : 2 * i + k;
}

#if defined(__AVX2__)
/* Pairs 0, 1, 4 and 5, which is the order that a shuffle of two such vectors wants. */
VW_FN __m256 vw_join_four_pairs(const char *const *pair)
{
    __m256i each[4];
    VW_UNROLL
    for (int k = 0; k < 4; k++)
        each[k] = _mm256_set1_epi64x((int64_t)vw_get_bits(pair[k / 2 * 4 + k % 2], 8));
    return (__m256)_mm256_blend_epi32(_mm256_blend_epi32(each[0], each[1], 0xcc),
                                      _mm256_blend_epi32(each[2], each[3], 0xcc), 0xf0);
}

/* Of eight pairs of 32-bit words, the first words and the second. */
VW_FN void vw_unzip_pairs(__m256 to[2], const char *const pair[8])
{
    const __m256 a = vw_join_four_pairs(pair), b = vw_join_four_pairs(pair + 2);
    to[0] = _mm256_shuffle_ps(a, b, 0x88);
    to[1] = _mm256_shuffle_ps(a, b, 0xdd);
}
#endif

#if VW_SHUFFLES_BY_HAND
VW_FN void vw_split_pairs(vw_real *restrict first, vw_real *restrict second, const vw_real *from,
                          const int64_t index[VW_PAIRS])
{
    const char *pair[VW_PAIRS];
    VW_UNROLL
    for (int k = 0; k < VW_PAIRS; k++)
        pair[k] = (const char *)(from + index[k]);
    __m256 split[2];
    vw_unzip_pairs(split, pair);
    _mm256_storeu_ps(first, split[0]);
    _mm256_storeu_ps(second, split[1]);
}
#endif

/* Copies the two values at each index. Floats are joined in a register, since loading a vector from
 * many small stores must wait for them. */
VW_FN void vw_load_pairs(vw_real *restrict to, const vw_real *from, const int64_t index[VW_PAIRS])
{
#if VW_SHUFFLES_BY_HAND
    vw_split_pairs(to, to + VW_PAIRS, from, index);
#elif defined(__AVX512F__) && !VW_REAL_IS_DOUBLE
    __m128 two[4];
    VW_UNROLL
    for (int k = 0; k < 4; k++)
        two[k] = _mm_loadh_pi((__m128)_mm_loadu_si64(from + index[2 * k]),
                              (const __m64 *)(from + index[2 * k + 1]));
    _mm512_storeu_ps(to, _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_set_m128(two[1], two[0])),
                                            _mm256_set_m128(two[3], two[2]), 1));
#elif VW_REAL_IS_DOUBLE
    VW_UNROLL
    for (int k = 0; k < 4; k++)
        memcpy(to + 2 * k, from + index[k], 2 * sizeof *to);
#else
    double pair[4];
    VW_UNROLL
    for (int k = 0; k < 4; k++)
        memcpy(&pair[k], from + index[k], sizeof *pair);
    const double joined
        __attribute__((vector_size(sizeof pair))) = {pair[0], pair[1], pair[2], pair[3]};
    memcpy(to, &joined, sizeof joined);
#endif
}

#if !VW_SHUFFLES_BY_HAND
/* The same, with the first value of each pair in one array and the second in another. */
VW_FN void vw_split_pairs(vw_real *restrict first, vw_real *restrict second, const vw_real *from,
                          const int64_t index[VW_PAIRS])
{
    _Alignas(64) vw_real pairs[2 * VW_PAIRS];
    vw_load_pairs(pairs, from, index);
    VW_KEEP_LOOP
    for (int i = 0; i < VW_PAIRS; i++) {
        first[i] = pairs[2 * i];
        second[i] = pairs[2 * i + 1];
    }
}
#endif

/* Hides a constant. GCC would branch on a clamp to it, where a minimum or a maximum will do. */
VW_FN vw_real vw_opaque(vw_real constant)
{
    const volatile vw_real copy = constant;
    return copy;
}

/* A cast that AVX2 can do in vectors too. Adding 1.5 * 2^52 to a double leaves its nearest integer
 * in the low bits, which converts the high and the low 32 bits in turn. */
VW_FN int64_t vw_whole_part(double value)
{
#if defined(__AVX2__) && !defined(__AVX512DQ__)
    const double bias = 0x1.8p52, whole = trunc(value);
    const double high = fma(whole, 0x1p-32, bias), low = fma(high - bias, -0x1p32, whole) + bias;
    return (int64_t)((vw_double_bits(high) << 32) + vw_double_bits(low) - vw_double_bits(bias));
#else
    return (int64_t)value;
#endif
}

#if VW_SHUFFLES_BY_HAND
/* Splits base + added[i] into its high and low 32 bits. `count` is a multiple of eight. */
VW_FN void vw_split_sums(vw_u32 *restrict high, vw_u32 *restrict low, int64_t base,
                         const int64_t *added, int count)
{
    for (int i = 0; i < count; i += 8) {
        const __m128i *pairs = (const __m128i *)(added + i);
        const __m256i bases = _mm256_set1_epi64x(base);
        const __m256 a = (__m256)_mm256_add_epi64(bases, _mm256_loadu2_m128i(pairs + 2, pairs));
        const __m256 b = (__m256)_mm256_add_epi64(bases, _mm256_loadu2_m128i(pairs + 3, pairs + 1));
        _mm256_storeu_si256((__m256i *)(high + i), (__m256i)_mm256_shuffle_ps(a, b, 0xdd));
        _mm256_storeu_si256((__m256i *)(low + i), (__m256i)_mm256_shuffle_ps(a, b, 0x88));
    }
}

/* Truncates and saturates 32 values to integers of one or two bytes. NaN gives 0. */
VW_FN void vw_pack_32(char *restrict to, const float *restrict from, int size, bool is_signed)
{
    __m256i whole[4], shorts[2];
    VW_UNROLL
    for (int k = 0; k < 4; k++) {
        /* NaN passes this minimum, and converts to the least integer. */
        __m256 value = _mm256_min_ps(_mm256_set1_ps(0x1p16f), _mm256_loadu_ps(from + 8 * k));
        if (is_signed)
            value = _mm256_and_ps(value, _mm256_cmp_ps(value, value, _CMP_ORD_Q));
        whole[k] = _mm256_cvttps_epi32(value);
    }
    VW_UNROLL
    for (int k = 0; k < 2; k++) {
        shorts[k] = size == 2 && !is_signed ? _mm256_packus_epi32(whole[2 * k], whole[2 * k + 1])
                                            : _mm256_packs_epi32(whole[2 * k], whole[2 * k + 1]);
        if (size == 2)
            _mm256_storeu_si256((__m256i *)to + k, _mm256_permute4x64_epi64(shorts[k], 0xd8));
    }
    if (size == 2)
        return;
    const __m256i bytes = is_signed ? _mm256_packs_epi16(shorts[0], shorts[1])
                                    : _mm256_packus_epi16(shorts[0], shorts[1]);
    const __m256i in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_storeu_si256((__m256i *)to, _mm256_permutevar8x32_epi32(bytes, in_order));
}
#elif defined(__AVX512F__) && !VW_REAL_IS_DOUBLE
VW_FN void vw_pack_32(char *restrict to, const float *restrict from, int size, bool is_signed)
{
    __m512i whole[2];
    VW_UNROLL
    for (int k = 0; k < 2; k++) {
        const __m512 value = _mm512_min_ps(_mm512_set1_ps(0x1p16f), _mm512_loadu_ps(from + 16 * k));
        whole[k] =
            is_signed
                ? _mm512_maskz_cvttps_epi32(_mm512_cmp_ps_mask(value, value, _CMP_ORD_Q), value)
                : _mm512_cvttps_epi32(value);
    }
    const __m512i shorts = size == 2 && !is_signed ? _mm512_packus_epi32(whole[0], whole[1])
                                                   : _mm512_packs_epi32(whole[0], whole[1]);
    if (size == 2) {
        _mm512_storeu_si512(
            to, _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), shorts));
        return;
    }
    const __m512i bytes =
        is_signed ? _mm512_packs_epi16(shorts, shorts) : _mm512_packus_epi16(shorts, shorts);
    const __m512i in_order = _mm512_zextsi256_si512(_mm256_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13));
    _mm256_storeu_si256((__m256i *)to,
                        _mm512_castsi512_si256(_mm512_permutexvar_epi32(in_order, bytes)));
}
#endif

/* Truncates and saturates 32 values to a type of one or two bytes. Narrowing comes last, so that
 * the rest of the work is in full vectors. */
VW_FN void vw_saturate_32(char *restrict to, const vw_real *restrict from, vw_type type)
{
    const int size = vw_size_of(type);
#if defined(__AVX2__) && !VW_REAL_IS_DOUBLE
    vw_pack_32(to, from, size, vw_is_signed_integer(type));
#else
    const vw_real least = vw_opaque((vw_real)vw_integer_min(type));
    const vw_real most = vw_opaque((vw_real)vw_integer_max(type));
    int whole[32];
    for (int i = 0; i < 32; i++)
        whole[i] = vw_saturate_short(from[i], least, most);
    for (int i = 0; i < 32; i++)
        vw_put_bits(to + i * size, (uint64_t)whole[i], size);
#endif
}

/* to[i] = from[i * stride] for eight unsigned bytes that are 3 or 4 apart. */
VW_FN void vw_widen_eight_bytes(vw_real *restrict to, const char *restrict from, int stride)
{
#if defined(__AVX2__)
    typedef int eight_ints __attribute__((vector_size(8 * sizeof(int))));
    enum { THREE_ZEROS = -256 };
    const int upper = 7 * stride - 15; /* the load for the upper four ends with the last byte */
    const eight_ints places = (eight_ints){0, 1, 2, 3, 4, 5, 6, 7} * stride -
                              (eight_ints){0, 0, 0, 0, 1, 1, 1, 1} * upper;
    const __m256i bytes =
        _mm256_loadu2_m128i((const __m128i *)(from + upper), (const __m128i *)from);
    const vw_octet values = __builtin_convertvector(
        (eight_ints)_mm256_shuffle_epi8(bytes, (__m256i)(places | THREE_ZEROS)), vw_octet);
    memcpy(to, &values, sizeof values);
#else
    for (int i = 0; i < 8; i++)
        to[i] = (unsigned char)from[i * stride];
#endif
}

#if defined(__AVX512F__)
enum { VW_LANES = 64 / sizeof(vw_real) };
#elif defined(__AVX2__)
enum { VW_LANES = 8 };
#else
enum { VW_LANES = 4 };
#endif

/* As vw_quad_add, for the widest vector that serves. */
#if defined(__AVX512F__) && !VW_REAL_IS_DOUBLE
typedef __m512 vw_vector;
#define vw_vector_add(sum, weight, values) \
    (*(sum) = _mm512_fmadd_ps(_mm512_set1_ps(weight), _mm512_loadu_ps(values), *(sum)))
#elif defined(__AVX512F__) || (defined(__AVX2__) && !VW_REAL_IS_DOUBLE)
typedef vw_octet vw_vector;
#define vw_vector_add vw_octet_add
#else
typedef vw_quad vw_vector;
#define vw_vector_add vw_quad_add
#endif

/* As vw_all_finite for whole vectors, without joining their lanes one by one. */
VW_FN bool vw_vectors_are_finite(const vw_real *values, int count)
{
#if defined(__AVX512F__) && !VW_REAL_IS_DOUBLE
    enum { NAN_OR_INFINITE = 0x99 };
    __mmask16 not_finite = 0;
    for (int i = 0; i < count; i += VW_LANES)
        not_finite |= _mm512_fpclass_ps_mask(_mm512_loadu_ps(values + i), NAN_OR_INFINITE);
    return !not_finite;
#elif defined(__AVX2__) && !VW_REAL_IS_DOUBLE
    __m256 not_finite = _mm256_setzero_ps(); /* x - x is 0 or NaN */
    for (int i = 0; i < count; i += VW_LANES)
        not_finite =
            _mm256_or_ps(not_finite, _mm256_loadu_ps(values + i) - _mm256_loadu_ps(values + i));
    return _mm256_testz_si256((__m256i)not_finite, (__m256i)not_finite);
#else
    return vw_all_finite(values, count);
#endif
}

/* to[i] = from[index[i]] for VW_LANES indices below 2 * VW_LANES, or below VW_LANES if `near`.
 * Either way, 2 * VW_LANES values must be readable. */
VW_FN void vw_pick(vw_real *restrict to, const vw_real *from, const int *index, bool near)
{
    (void)near;
#if defined(__AVX512F__) && VW_REAL_IS_DOUBLE
    const __m512i lanes = _mm512_cvtepi32_epi64(_mm256_loadu_si256((const __m256i *)index));
    _mm512_storeu_pd(
        to, _mm512_permutex2var_pd(_mm512_loadu_pd(from), lanes, _mm512_loadu_pd(from + 8)));
#elif defined(__AVX512F__)
    const __m512i lanes = _mm512_loadu_si512(index);
    _mm512_storeu_ps(
        to, _mm512_permutex2var_ps(_mm512_loadu_ps(from), lanes, _mm512_loadu_ps(from + 16)));
#elif defined(__AVX2__) && !VW_REAL_IS_DOUBLE
    const __m256i lanes = _mm256_loadu_si256((const __m256i *)index);
    const __m256 low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(from), lanes);
    const __m256 high = _mm256_permutevar8x32_ps(_mm256_loadu_ps(from + 8), lanes);
    const __m256 is_high = (__m256)_mm256_slli_epi32(lanes, 28);
    _mm256_storeu_ps(to, near ? low : _mm256_blendv_ps(low, high, is_high));
#elif defined(VW_USE_NEON) && !VW_REAL_IS_DOUBLE
    const int32x4_t bytes = vmlaq_n_s32(vdupq_n_s32(0x03020100), vld1q_s32(index), 0x04040404);
    const uint8x16x2_t table = vld1q_u8_x2((const uint8_t *)from);
    vst1q_f32(to, vreinterpretq_f32_u8(vqtbl2q_u8(table, vreinterpretq_u8_s32(bytes))));
#else
    for (int i = 0; i < VW_LANES; i++)
        to[i] = from[index[i]];
#endif
}

#endif
