#include "io/storage.h"
#include "core/system.h"
#include "math/convert.h"

#include <stdlib.h>
#include <string.h>

/* ---- Boxes ----------------------------------------------------------------------------------- */

/* Values that need converting or reordering pass through the cache in pieces of this many. */
enum { PIECE_VALUES = 128 << 10 };

vw_storage vw_storage_packed(vw_type type)
{
    return (vw_storage){.type = type, .order = {VW_COMPONENT, VW_X, VW_Y, VW_Z, VW_FRAME}};
}

void vw_storage_set_order(vw_storage *storage, const int *axes, int count)
{
    bool listed[VW_VIEW_AXES] = {false};
    for (int i = 0; i < count; i++) {
        storage->order[i] = axes[i];
        listed[axes[i]] = true;
    }
    for (int a = 0; a < VW_VIEW_AXES; a++)
        if (!listed[a])
            storage->order[count++] = a;
}

void vw_storage_group_frames(vw_storage *storage, vw_image_info *info, int64_t count)
{
    int axes[VW_VIEW_AXES], listed = 0;
    for (int i = 0; i < VW_VIEW_AXES; i++) {
        if (storage->order[i] == VW_FRAME)
            axes[listed++] = VW_COMPONENT;
        if (storage->order[i] != VW_COMPONENT)
            axes[listed++] = storage->order[i];
    }
    vw_storage_set_order(storage, axes, listed);
    info->components = count;
    info->frames /= count;
}

/* Gives a view the strides that its values have in a file. */
static vw_view laid_out(vw_view view, const vw_storage *storage, vw_type type, void *base)
{
    view.base = base;
    view.offset = 0;
    view.type = type;
    int64_t stride = (int64_t)vw_type_size(type);
    for (int i = 0; i < VW_VIEW_AXES; i++) {
        view.stride[storage->order[i]] = stride;
        stride *= view.size[storage->order[i]];
    }
    return view;
}

static vw_view view_of_file(const vw_storage *storage, const vw_image_info *info)
{
    const vw_box whole = vw_box_of_image(info);
    return laid_out(vw_view_packed(NULL, &whole, info), storage, storage->type, NULL);
}

static bool same_strides(const vw_view *a, const vw_view *b)
{
    for (int axis = 0; axis < VW_VIEW_AXES; axis++)
        if (a->size[axis] > 1 && a->stride[axis] != b->stride[axis])
            return false;
    return true;
}

int64_t vw_storage_bytes(const vw_storage *storage, const vw_image_info *info)
{
    const vw_view file = view_of_file(storage, info);
    return vw_view_bytes(&file);
}

bool vw_storage_is_sequential(const vw_storage *storage, const vw_image_info *info)
{
    const vw_storage packed = vw_storage_packed(storage->type);
    const vw_view ours = view_of_file(storage, info), sequential = view_of_file(&packed, info);
    return same_strides(&ours, &sequential);
}

vw_status vw_part_validate(const vw_part *part, const vw_image_info *info, vw_error *err)
{
    if (!part || !part->buffer.data || part->buffer.memory != VW_MEMORY_HOST)
        return vw_fail(err, VW_EINVAL, "the part must be a buffer in host memory");
    const vw_box whole = vw_box_of_image(info);
    if (!vw_box_contains(&whole, &part->box))
        return vw_fail(err, VW_EINVAL, "the box is empty or reaches outside the image");
    return VW_OK;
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

/* Turns the sign of each float in a view. */
static void negate_floats(const vw_view *view)
{
    const size_t sign_byte = VW_BIG_ENDIAN_HOST ? 0 : vw_type_size(view->type) - 1;
    flip_signs(view, vw_view_data(view) + sign_byte, VW_VIEW_AXES - 1);
}

/* Converts float16 to float32, which loses nothing. */
static void widen_halves(char *singles, const char *halves, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        uint16_t half;
        memcpy(&half, halves + i * sizeof half, sizeof half);
        const float single = vw_half_widen(half);
        memcpy(singles + i * sizeof single, &single, sizeof single);
    }
}

/* Moves a piece of the file from or to `bytes`, where it lies without gaps. */
static vw_status move_runs(const vw_transfer *transfer, const vw_view *file, char *bytes,
                           vw_error *err)
{
    return vw_move_runs(&transfer->mover, file, transfer->storage->order, bytes, err);
}

/* `scratch` has room for two pieces: one as the file stores it, and one in the image's type. */
static vw_status move_piece(const vw_transfer *transfer, const vw_view *file, const vw_view *memory,
                            char *scratch, vw_error *err)
{
    const vw_storage *storage = transfer->storage;
    const bool converts = storage->scaled || file->type != memory->type;
    const int64_t count = vw_view_count(file);
    vw_view values = laid_out(*memory, storage, memory->type, scratch);
    /* Vectors in RAS are stored by component, and each piece holds one component. */
    const bool negates = storage->ras_vectors && file->offset < 2 * file->stride[VW_COMPONENT];
    const bool would_change_source = transfer->to_file && (negates || storage->swapped);
    const bool in_place = !would_change_source && same_strides(&values, memory);
    if (in_place)
        values = *memory;
    char *stored = converts ? scratch + count * (int64_t)sizeof(double) : vw_view_data(&values);
    if (transfer->to_file) {
        if (!in_place)
            vw_view_copy(&values, memory, 1);
        if (negates)
            negate_floats(&values);
        if (converts)
            widen_halves(stored, vw_view_data(&values), count);
        if (storage->swapped)
            vw_values_swap(stored, vw_type_size(file->type), count);
        return move_runs(transfer, file, stored, err);
    }
    VW_TRY(move_runs(transfer, file, stored, err));
    if (storage->swapped)
        vw_values_swap(stored, vw_type_size(file->type), count);
    if (storage->boolean)
        for (int64_t i = 0; i < count; i++)
            stored[i] = (char)(stored[i] != 0);
    if (converts)
        vw_values_scale(vw_view_data(&values), values.type, stored, storage, count);
    if (negates)
        negate_floats(&values);
    if (!in_place)
        vw_view_copy(memory, &values, 1);
    return VW_OK;
}

/* Cuts along the file's slowest axis until the pieces fit the scratch memory. */
static vw_status move_pieces(const vw_transfer *transfer, const vw_view *file,
                             const vw_view *memory, char *scratch, vw_error *err)
{
    const int64_t count = vw_view_count(file);
    const bool mixes_signs = transfer->storage->ras_vectors && file->size[VW_COMPONENT] > 1;
    if (count <= PIECE_VALUES && !mixes_signs)
        return move_piece(transfer, file, memory, scratch, err);
    int slowest = VW_VIEW_AXES - 1;
    while (file->size[transfer->storage->order[slowest]] == 1)
        slowest--;
    const int axis = transfer->storage->order[slowest];
    const int64_t size = file->size[axis],
                  step = mixes_signs ? 1 : vw_max(PIECE_VALUES / (count / size), 1);
    for (int64_t first = 0; first < size; first += step) {
        vw_view file_piece = *file, memory_piece = *memory;
        vw_view_narrow(&file_piece, axis, first, vw_min(step, size - first));
        vw_view_narrow(&memory_piece, axis, first, vw_min(step, size - first));
        VW_TRY(move_pieces(transfer, &file_piece, &memory_piece, scratch, err));
    }
    return VW_OK;
}

vw_status vw_transfer_part(const vw_transfer *transfer, const vw_part *part, vw_error *err)
{
    const vw_storage *storage = transfer->storage;
    const vw_box whole = vw_box_of_image(transfer->info);
    const vw_view whole_file = view_of_file(storage, transfer->info);
    const vw_view file = vw_view_crop(&whole_file, &whole, &part->box);
    vw_view memory = vw_view_of_part(part, transfer->info);
    const vw_view as_stored = laid_out(memory, storage, storage->type, NULL);
    vw_status status;
    if (file.type == memory.type && !storage->swapped && !storage->scaled &&
        !storage->ras_vectors && !storage->boolean && same_strides(&memory, &as_stored)) {
        status = move_runs(transfer, &file, vw_view_data(&memory), err);
    } else {
        char *scratch = vw_alloc(2 * vw_min(vw_view_count(&file), PIECE_VALUES) * sizeof(double));
        status =
            scratch ? move_pieces(transfer, &file, &memory, scratch, err) : vw_fail_memory(err);
        free(scratch);
    }
    return status;
}

/* ---- Values ---------------------------------------------------------------------------------- */

/* Inlined with a constant type or size, these functions lose their switch, and their loops
 * vectorise. */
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

uint64_t vw_load_uint(const void *bytes, int count, bool is_big_endian)
{
    uint64_t number = 0;
    for (int i = 0; i < count; i++)
        number = number << 8 | ((const uint8_t *)bytes)[is_big_endian ? i : count - 1 - i];
    return number;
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
