/* The names and sizes of the voxel types. */
#include "core/error.h"

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [VW_UINT8] = {"uint8", 1},     [VW_INT8] = {"int8", 1},       [VW_UINT16] = {"uint16", 2},
    [VW_INT16] = {"int16", 2},     [VW_UINT32] = {"uint32", 4},   [VW_INT32] = {"int32", 4},
    [VW_UINT64] = {"uint64", 8},   [VW_INT64] = {"int64", 8},     [VW_FLOAT16] = {"float16", 2},
    [VW_FLOAT32] = {"float32", 4}, [VW_FLOAT64] = {"float64", 8}, [VW_BFLOAT16] = {"bfloat16", 2},
};

size_t vw_type_size(vw_type type)
{
    return (unsigned)type < VW_COUNT(types) ? types[type].size : 0;
}

const char *vw_type_name(vw_type type)
{
    return (unsigned)type < VW_COUNT(types) ? types[type].name : NULL;
}
