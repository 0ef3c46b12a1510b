/* Vectors of 32-bit words, each of which holds a whole voxel or two. */
#ifndef VW_CPU_KERNELS_PLANE_WORDS_H
#define VW_CPU_KERNELS_PLANE_WORDS_H

#include "cpu/kernels/common/simd.h"

/* Wider vectors are slower, since their offsets do not fit the registers. */
#if defined(__AVX2__)
enum { VW_WORDS = 8 };
#else
enum { VW_WORDS = 4 };
#endif

typedef vw_u32 vw_words __attribute__((vector_size(4 * VW_WORDS)));
typedef int vw_ints __attribute__((vector_size(4 * VW_WORDS)));
typedef float vw_floats __attribute__((vector_size(4 * VW_WORDS)));

/* The word at each offset in bytes. Broadcasts and blends are quicker than gather instructions. */
VW_FN vw_words vw_gather_words(const char *from, const int *offset)
{
#if defined(__AVX2__)
    __m256i each[VW_WORDS];
    VW_UNROLL
    for (int k = 0; k < VW_WORDS; k++)
        each[k] = _mm256_set1_epi32((int)vw_get_bits(from + offset[k], 4));
    VW_UNROLL
    for (int k = 0; k < VW_WORDS; k += 2)
        each[k] = _mm256_blend_epi32(each[k], each[k + 1], 0xaa);
    return (vw_words)_mm256_blend_epi32(_mm256_blend_epi32(each[0], each[2], 0xcc),
                                        _mm256_blend_epi32(each[4], each[6], 0xcc), 0xf0);
#else
    vw_words words = {0};
    VW_UNROLL
    for (int k = 0; k < VW_WORDS; k++)
        words[k] = (vw_u32)vw_get_bits(from + offset[k], 4);
    return words;
#endif
}

/* The two words at each offset. */
VW_FN void vw_gather_pairs(vw_words to[2], const char *from, const int *offset)
{
#if defined(__AVX2__)
    const char *pair[VW_WORDS];
    VW_UNROLL
    for (int k = 0; k < VW_WORDS; k++)
        pair[k] = from + offset[k];
    __m256 split[2];
    vw_unzip_pairs(split, pair);
    to[0] = (vw_words)split[0];
    to[1] = (vw_words)split[1];
#else
    to[0] = vw_gather_words(from, offset);
    to[1] = vw_gather_words(from + 4, offset);
#endif
}

/* The `index`th value of a type in each word. */
VW_FN vw_floats vw_unpack(vw_words words, int index, vw_type type)
{
    const int bits = 8 * vw_size_of(type);
    if (type == VW_FLOAT32)
        return (vw_floats)words;
    const vw_ints whole = vw_is_signed_integer(type)
                              ? (vw_ints)(words << (32 - bits - index * bits)) >> (32 - bits)
                              : (vw_ints)(words >> index * bits & (vw_u32)vw_integer_max(type));
    return __builtin_convertvector(whole, vw_floats);
}

/* vw_blend for two taps. */
VW_FN vw_floats vw_lerp(vw_floats first, vw_floats second, vw_floats weight)
{
#if defined(__AVX2__)
    return _mm256_fmadd_ps(weight, second - first, first);
#elif defined(VW_USE_NEON)
    return vfmaq_f32(first, weight, second - first);
#else
    return weight * (second - first) + first;
#endif
}

/* Stores the low 1, 3 or 4 bytes of each word side by side, and may write 12 bytes after them. */
VW_FN void vw_store_low_bytes(char *to, vw_words words, int bytes)
{
    if (bytes == 4) {
        memcpy(to, &words, sizeof words);
        return;
    }
#if defined(__AVX2__)
    const __m128i kept = bytes == 3
                             ? _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0)
                             : _mm_set1_epi32(0x0c080400);
    __m128i quarters[VW_WORDS / 4];
    memcpy(quarters, &words, sizeof words);
    VW_UNROLL
    for (int k = 0; k < VW_WORDS / 4; k++)
        _mm_storeu_si128((__m128i *)(to + 4 * bytes * k), _mm_shuffle_epi8(quarters[k], kept));
#else
    for (int k = 0; k < VW_WORDS; k++)
        vw_put_bits(to + bytes * k, words[k], 4);
#endif
}

#endif
