/* How a file stores an image's values, and moving them between the file and memory. */
#ifndef VW_IO_STORAGE_H
#define VW_IO_STORAGE_H

#include "core/runs.h"
#include "io/text/text.h"

#define VW_BIG_ENDIAN_HOST (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* Values lie without gaps. Files are written without scaling. */
typedef struct vw_storage {
    vw_type type;
    int order[VW_VIEW_AXES]; /* VW_X ... VW_COMPONENT, fastest first */
    bool swapped;            /* the byte order is not the host's */
    bool scaled;             /* the image's values, floats, are stored * slope + intercept */
    double slope, intercept;
    bool ras_vectors; /* the first two components, floats, have the opposite sign */
    bool boolean;     /* the values are bytes, of which all but 0 mean 1 */
} vw_storage;

/* The storage with components fastest, then x, y, z and frames. */
vw_storage vw_storage_packed(vw_type type);

/* Puts the given axes first, and after them the others, which have length 1. */
void vw_storage_set_order(vw_storage *storage, const int *axes, int count);

/* Describes the same bytes of an image of one component, with each `count` frames as the components
 * of one frame. */
void vw_storage_group_frames(vw_storage *storage, vw_image_info *info, int64_t count);

/* Bytes in the file, for an image that vw_image_bytes accepts. */
int64_t vw_storage_bytes(const vw_storage *storage, const vw_image_info *info);

/* Whether whole voxels follow each other in (frame, z, y, x) order. */
bool vw_storage_is_sequential(const vw_storage *storage, const vw_image_info *info);

typedef struct vw_transfer {
    const vw_storage *storage;
    const vw_image_info *info;
    bool to_file;
    vw_mover mover; /* its offsets count from the first value */
} vw_transfer;

/* Fails unless the part is a box of the image, in host memory. */
vw_status vw_part_validate(const vw_part *part, const vw_image_info *info, vw_error *err);

/* Reads or writes a valid part. */
vw_status vw_transfer_part(const vw_transfer *transfer, const vw_part *part, vw_error *err);

/* Conversions between stored values and an image's. Nothing here needs aligned memory. */

/* One value, as the bits that vw_decode takes. */
uint64_t vw_value_bits(const char *value, vw_type type);

/* An unsigned integer of up to eight bytes. */
uint64_t vw_load_uint(const void *bytes, int count, bool is_big_endian);
/* Reverses the bytes of each value. */
void vw_values_swap(char *values, size_t size, int64_t count);

/* Makes float32 or float64 values of stored ones, by their slope and intercept. */
void vw_values_scale(char *values, vw_type type, const char *stored, const vw_storage *storage,
                     int64_t count);

/* Converts values that `to_type` holds exactly. In place, `to_type` must be no wider. */
void vw_values_convert(char *to, vw_type to_type, const char *from, vw_type from_type,
                       int64_t count);

/* Widens the range to take in integers of 32 or 64 bits. */
void vw_values_extend_range(double range[2], const char *values, vw_type type, int64_t count);

#endif
