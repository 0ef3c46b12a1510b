/* From voxels to packed keys, and back. */
#include "math/pack.h"
#include "cpu/kernels/common/keys.h"
#include "cpu/kernels/common/load.h"

static bool pack(const vw_stage *piece, const int64_t voxel[3], int64_t count)
{
    const vw_view *source = &piece->source.view, *target = &piece->target.view;
    const vw_type type = source->type;
    const vw_key missing = (vw_key)VW_MISSING_KEY(vw_size_of(target->type));
    for (int64_t group = 0; group < target->size[VW_COMPONENT]; group++) {
        const int64_t first = group * piece->encode.channels;
        const char *from = vw_source_at(piece, voxel) + first * source->stride[VW_COMPONENT];
        vw_key packed[VW_CHUNK], keys[VW_CHUNK];
        vw_load_keys(packed, from, source->stride[VW_X], type, count);
        for (int c = 1; c < piece->encode.channels; c++) {
            vw_load_keys(keys, from + c * source->stride[VW_COMPONENT], source->stride[VW_X], type,
                         count);
            for (int64_t i = 0; i < count; i++)
                packed[i] = VW_WITH_CHANNEL(packed[i], keys[i], type);
        }
        if (piece->missing->applies) {
            vw_real gaps[VW_CHUNK];
            vw_find_gaps(gaps, piece, voxel, first, count);
            for (int64_t i = 0; i < count; i++)
                packed[i] = gaps[i] == 0 ? packed[i] : missing;
        }
        vw_store_bits(vw_value_at(target, voxel) + group * target->stride[VW_COMPONENT], target,
                      packed, count);
    }
    return true;
}

VW_FN void unpack_as(vw_key *restrict bits, const vw_key *restrict packed, int c, int channels,
                     int64_t count, vw_type type)
{
    for (int64_t i = 0; i < count; i++)
        bits[i] = vw_unpacked_bits(packed[i], c, channels, type);
}

static void unpack_channel(vw_key *bits, const vw_stage *piece, const vw_key *packed, int c,
                           int64_t count)
{
#define UNPACK(type)                                                         \
    case type:                                                               \
        if (vw_size_of(type) <= (int)sizeof *bits)                           \
            unpack_as(bits, packed, c, piece->encode.channels, count, type); \
        break;
    switch (piece->encode.voxel_type) {
        VW_EACH_TYPE(UNPACK)
    }
}

static void store_converted(const vw_stage *piece, char *row, const vw_key *packed,
                            const vw_key *bits, int64_t count)
{
    const vw_view *target = &piece->target.view;
    const vw_missing *missing = piece->missing;
    const int size = vw_size_of(piece->source.view.type);
    for (int64_t i = 0; i < count; i++) {
        const uint64_t value =
            packed[i] == VW_MISSING_KEY(size) ? missing->result
            : packed[i] == VW_OUTSIDE_KEY(size)
                ? piece->outside
                : vw_recode_valid(bits[i], piece->encode.voxel_type, target->type, piece->rounding,
                                  (vw_real)piece->tolerance,
                                  missing->has_nodata && piece->encode.channels == 1,
                                  missing->result, false);
        vw_put_bits(row + i * target->stride[VW_X], value, vw_size_of(target->type));
    }
}

static bool unpack(const vw_stage *piece, const int64_t voxel[3], int64_t count)
{
    const vw_view *source = &piece->source.view, *target = &piece->target.view;
    const int size = vw_size_of(source->type);
    const vw_key missing = (vw_key)piece->missing->result, outside = (vw_key)piece->outside;
    vw_key packed[VW_CHUNK], bits[VW_CHUNK] = {0};
    for (int64_t c = 0; c < target->size[VW_COMPONENT]; c++) {
        if (c % piece->encode.channels == 0)
            vw_load_keys(packed,
                         vw_source_at(piece, voxel) +
                             c / piece->encode.channels * source->stride[VW_COMPONENT],
                         source->stride[VW_X], source->type, count);
        unpack_channel(bits, piece, packed, (int)(c % piece->encode.channels), count);
        char *row = vw_value_at(target, voxel) + c * target->stride[VW_COMPONENT];
        if (target->type != piece->encode.voxel_type) {
            store_converted(piece, row, packed, bits, count);
            continue;
        }
        for (int64_t i = 0; i < count; i++)
            bits[i] = packed[i] == (vw_key)VW_MISSING_KEY(size)   ? missing
                      : packed[i] == (vw_key)VW_OUTSIDE_KEY(size) ? outside
                                                                  : bits[i];
        vw_store_bits(row, target, bits, count);
    }
    return true;
}

bool vw_run_pack(const vw_stage *piece, void *scratch)
{
    (void)scratch;
    return vw_visit_chunks(piece, piece->kind == VW_STAGE_PACK ? pack : unpack);
}
