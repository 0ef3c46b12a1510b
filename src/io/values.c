#include "io/values.h"

#include "math/convert.h"

#include <string.h>

/* With a constant type or size, these lose their switch, and the loops around them vectorise. */
#define SPECIALISED static inline __attribute__((always_inline))

typedef union any_value {
    uint8_t u8;
    int8_t i8;
    uint16_t u16;
    int16_t i16;
    uint32_t u32;
    int32_t i32;
    uint64_t u64;
    int64_t i64;
    float f32;
    double f64;
} any_value;

SPECIALISED void swap_values(char *values, size_t size, int64_t count)
{
    for (int64_t i = 0; i < count; i++, values += size) {
        any_value value;
        memcpy(&value, values, size);
        switch (size) {
        case 2: value.u16 = __builtin_bswap16(value.u16); break;
        case 4: value.u32 = __builtin_bswap32(value.u32); break;
        default: value.u64 = __builtin_bswap64(value.u64); break;
        }
        memcpy(values, &value, size);
    }
}

uint64_t vw_value_bits(const char *value, vw_type type)
{
    any_value bits;
    memcpy(&bits, value, vw_type_size(type));
    switch (vw_type_size(type)) {
    case 1: return bits.u8;
    case 2: return bits.u16;
    case 4: return bits.u32;
    default: return bits.u64;
    }
}

void vw_values_swap(char *values, size_t size, int64_t count)
{
    switch (size) {
    case 2: swap_values(values, 2, count); break;
    case 4: swap_values(values, 4, count); break;
    case 8: swap_values(values, 8, count); break;
    default: break;
    }
}

SPECIALISED double load(const char *stored, vw_type type, size_t size)
{
    any_value value;
    memcpy(&value, stored, size);
    switch (type) {
    case VW_UINT8: return value.u8;
    case VW_INT8: return value.i8;
    case VW_UINT16: return value.u16;
    case VW_INT16: return value.i16;
    case VW_UINT32: return value.u32;
    case VW_INT32: return value.i32;
    case VW_UINT64: return (double)value.u64;
    case VW_INT64: return (double)value.i64;
    case VW_FLOAT32: return value.f32;
    default: return value.f64;
    }
}

typedef struct scaling {
    char *values;
    const char *stored;
    int64_t count;
    double slope, intercept;
    bool to_double;
} scaling;

SPECIALISED void scale_values(scaling job, vw_type stored_type, size_t size)
{
    for (int64_t i = 0; i < job.count; i++) {
        const double value =
            load(job.stored + i * size, stored_type, size) * job.slope + job.intercept;
        const float single = (float)value;
        if (job.to_double)
            memcpy(job.values + i * sizeof value, &value, sizeof value);
        else
            memcpy(job.values + i * sizeof single, &single, sizeof single);
    }
}

void vw_values_scale(char *values, vw_type type, const char *stored, const vw_storage *storage,
                     int64_t count)
{
    const scaling job = {
        values, stored, count, storage->slope, storage->intercept, type == VW_FLOAT64};
    switch (storage->type) {
    case VW_UINT8: scale_values(job, VW_UINT8, 1); break;
    case VW_INT8: scale_values(job, VW_INT8, 1); break;
    case VW_UINT16: scale_values(job, VW_UINT16, 2); break;
    case VW_INT16: scale_values(job, VW_INT16, 2); break;
    case VW_UINT32: scale_values(job, VW_UINT32, 4); break;
    case VW_INT32: scale_values(job, VW_INT32, 4); break;
    case VW_UINT64: scale_values(job, VW_UINT64, 8); break;
    case VW_INT64: scale_values(job, VW_INT64, 8); break;
    case VW_FLOAT32: scale_values(job, VW_FLOAT32, 4); break;
    default: scale_values(job, VW_FLOAT64, 8); break;
    }
}

SPECIALISED char *low_bytes(uint64_t *bits, size_t count)
{
    return (char *)bits + (VW_BIG_ENDIAN_HOST ? sizeof *bits - count : 0);
}

SPECIALISED void convert_values(char *to, vw_type to_type, size_t to_size, const char *from,
                                vw_type from_type, size_t from_size, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(low_bytes(&bits, from_size), from + i * from_size, from_size);
        bits = vw_recode(bits, from_type, to_type, VW_ROUND_NEAREST, 0);
        memcpy(to + i * to_size, low_bytes(&bits, to_size), to_size);
    }
}

void vw_values_convert(char *to, vw_type to_type, const char *from, vw_type from_type,
                       int64_t count)
{
    /* NumPy's labels are int64 by default, and nearly always fit in int32. */
    if (to_type == VW_INT32 && from_type == VW_INT64)
        convert_values(to, VW_INT32, 4, from, VW_INT64, 8, count);
    else if (to_type == VW_INT64 && from_type == VW_INT32)
        convert_values(to, VW_INT64, 8, from, VW_INT32, 4, count);
    else
        convert_values(to, to_type, vw_type_size(to_type), from, from_type, vw_type_size(from_type),
                       count);
}

SPECIALISED void extend_range(double range[2], const char *values, vw_type type, size_t size,
                              int64_t count)
{
    double least = range[0], greatest = range[1];
    for (int64_t i = 0; i < count; i++) {
        const double value = load(values + i * size, type, size);
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
    }
    range[0] = least;
    range[1] = greatest;
}

void vw_values_extend_range(double range[2], const char *values, vw_type type, int64_t count)
{
    switch (type) {
    case VW_UINT32: extend_range(range, values, VW_UINT32, 4, count); break;
    case VW_INT32: extend_range(range, values, VW_INT32, 4, count); break;
    case VW_UINT64: extend_range(range, values, VW_UINT64, 8, count); break;
    default: extend_range(range, values, VW_INT64, 8, count); break;
    }
}

void vw_values_widen_halves(char *singles, const char *halves, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        uint16_t half;
        memcpy(&half, halves + i * sizeof half, sizeof half);
        const float single = vw_half_widen(half);
        memcpy(singles + i * sizeof single, &single, sizeof single);
    }
}

static void flip_signs(const vw_view *view, char *sign_byte, int axis)
{
    for (int64_t i = 0; i < view->size[axis]; i++, sign_byte += view->stride[axis]) {
        if (axis == 0)
            *sign_byte ^= (char)0x80;
        else
            flip_signs(view, sign_byte, axis - 1);
    }
}

void vw_values_negate(const vw_view *view)
{
    const size_t sign_byte = VW_BIG_ENDIAN_HOST ? 0 : vw_type_size(view->type) - 1;
    flip_signs(view, vw_view_data(view) + sign_byte, VW_VIEW_AXES - 1);
}
