/* Conversions between stored values and an image's. Nothing here needs aligned memory. */
#ifndef VW_IO_VALUES_H
#define VW_IO_VALUES_H

#include "io/storage.h"

/* One value, as the bits that vw_decode takes. */
uint64_t vw_value_bits(const char *value, vw_type type);

/* Reverses the bytes of each value. */
void vw_values_swap(char *values, size_t size, int64_t count);

/* Makes float32 or float64 values of stored ones, by their slope and intercept. */
void vw_values_scale(char *values, vw_type type, const char *stored, const vw_storage *storage,
                     int64_t count);

/* Converts values that the other type holds exactly. In place, it must be no wider. */
void vw_values_convert(char *to, vw_type to_type, const char *from, vw_type from_type,
                       int64_t count);

/* Widens the range to take in integers of 32 or 64 bits. */
void vw_values_extend_range(double range[2], const char *values, vw_type type, int64_t count);

/* float16 to float32, which loses nothing. */
void vw_values_widen_halves(char *singles, const char *halves, int64_t count);

/* Turns the sign of each float in a view. */
void vw_values_negate(const vw_view *view);

#endif
