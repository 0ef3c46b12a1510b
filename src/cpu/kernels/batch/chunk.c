/* Going through a piece in chunks, and moving their values in and out of tensors. */
#include "cpu/kernels/batch/chunk.h"

#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/common/store.h"

/* Long rows suit the prefetcher. A matrix may turn them, so its pieces are nearer to cubes. */
vw_pieces vw_pieces_of(const vw_batch_stage *stage)
{
    enum { VOXELS = 8192, LONG_ROW = 1024, TURNED_ROW = 64, TURNED_HEIGHT = 16 };
    const int *size = stage->job.size;
    const bool may_turn = vw_has_matrix(&stage->form) && stage->form.axes > 1;
    vw_pieces pieces = {.count = 1};
    int64_t room = VOXELS;
    for (int a = 0; a < 3; a++) {
        const bool is_last = a == VW_Z || (int64_t)size[VW_Z] * (a == VW_X ? size[VW_Y] : 1) == 1;
        const int64_t most = is_last     ? room
                             : a == VW_X ? (may_turn ? TURNED_ROW : LONG_ROW)
                             : may_turn  ? TURNED_HEIGHT
                                         : room;
        pieces.size[a] = vw_even_piece(size[a], most, a == VW_X ? VW_PAD : 1);
        pieces.along[a] = vw_ceil_div(size[a], pieces.size[a]);
        pieces.count *= pieces.along[a];
        room = vw_max(room / vw_min(pieces.size[a], size[a]), 1);
    }
    return pieces;
}

void vw_open_piece(vw_chunk *chunk, const vw_batch_stage *stage, const vw_batch *batch,
                   const vw_pieces *pieces, int item, int64_t piece)
{
    const vw_batch_form *form = &batch->form;
    chunk->batch = batch;
    chunk->item = item;
    chunk->matrix = vw_matrix_of(batch, VW_MATRIX, item);
    chunk->all_stray = vw_has_tangent(form) || !vw_has_short_offsets(stage) ||
                       (form->label_rule && form->shape[VW_X] != VW_BSPLINE1);
    for (int a = 0; a < 3; a++) {
        chunk->width[a] = (int)vw_min(form->taps[a], batch->job->axis[a].length);
        chunk->next[a] = chunk->piece.start[a] = piece % pieces->along[a] * pieces->size[a];
        chunk->piece.size[a] = vw_min(pieces->size[a], batch->job->size[a] - chunk->next[a]);
        piece /= pieces->along[a];
    }
}

bool vw_next_chunk(vw_chunk *chunk)
{
    const int64_t *start = chunk->piece.start, *size = chunk->piece.size;
    vw_index *next = chunk->next;
    chunk->count = chunk->segment_count = 0;
    while (chunk->count < VW_CHUNK && next[VW_Z] < start[VW_Z] + size[VW_Z]) {
        const int at = chunk->count,
                  count = (int)vw_min(VW_CHUNK - at, start[VW_X] + size[VW_X] - next[VW_X]);
        const int x = (int)next[VW_X];
        const vw_real y = (vw_real)next[VW_Y], z = (vw_real)next[VW_Z];
        chunk->segment[chunk->segment_count++] =
            (vw_segment){{next[VW_X], next[VW_Y], next[VW_Z]}, at, count};
        for (int i = 0; i < (int)vw_known_padded(count + VW_PAD - 1); i++) {
            chunk->index[VW_X][at + i] = (vw_real)(x + i);
            chunk->index[VW_Y][at + i] = y;
            chunk->index[VW_Z][at + i] = z;
        }
        chunk->count += count;
        next[VW_X] += count;
        for (int a = VW_X; a < VW_Z && next[a] == start[a] + size[a]; a++) {
            next[a] = start[a];
            next[a + 1]++;
        }
    }
    chunk->padded_count = (int)vw_round_up(chunk->count, VW_PAD);
    for (int a = 0; a < 3; a++)
        memset(chunk->index[a] + chunk->count, 0, VW_PAD * sizeof(vw_real));
    return chunk->count > 0;
}

void vw_load_chunk(vw_real *to, const vw_chunk *chunk, int role, int channel)
{
    const vw_batch *batch = chunk->batch;
    for (const vw_segment *row = chunk->segment; row < chunk->segment + chunk->segment_count; row++)
        vw_load_row(to + row->at, vw_address_in(batch, role, chunk->item, channel, row->voxel),
                    vw_byte_stride(batch, role, VW_X), batch->form.type[role], row->count);
    memset(to + chunk->count, 0, VW_PAD * sizeof *to);
}

void vw_store_chunk(const vw_real *from, const vw_chunk *chunk, int role, int channel)
{
    const vw_batch *batch = chunk->batch;
    for (const vw_segment *row = chunk->segment; row < chunk->segment + chunk->segment_count; row++)
        vw_store_reals(vw_address_in(batch, role, chunk->item, channel, row->voxel),
                       vw_byte_stride(batch, role, VW_X), batch->form.type[role],
                       batch->form.rounding, 0, from + row->at, row->count);
}

static void load_neighbouring_reals(vw_real *restrict first, vw_real *restrict second,
                                    const vw_real *from, const int *restrict cell, int count)
{
    for (int i = 0; i < count; i += VW_PAIRS) {
        int64_t cells[VW_PAIRS];
        _Alignas(64) vw_real pairs[2 * VW_PAIRS];
        VW_UNROLL
        for (int k = 0; k < VW_PAIRS; k++)
            cells[k] = vw_scalar_index(cell[i + k]);
        vw_load_pairs(pairs, from, cells);
        VW_KEEP_LOOP
        for (int k = 0; k < VW_PAIRS; k++) {
            first[i + k] = pairs[vw_place_of_pair(k, 0)];
            second[i + k] = pairs[vw_place_of_pair(k, 1)];
        }
    }
}

/* The bits are gathered first, so that they are converted in vectors. */
VW_FN void load_any_taps(vw_real *restrict to, const char *from, const int *restrict cell,
                         int count, vw_type type)
{
    const int size = vw_size_of(type);
    char bits[VW_CHUNK * sizeof(uint64_t)];
    for (int i = 0; i < count; i++)
        memcpy(bits + i * size, from + vw_scalar_index(cell[i]) * size, size);
    for (int i = 0; i < count; i++)
        to[i] = vw_decode(vw_get_bits(bits + i * size, size), type);
}

static void load_taps(vw_real *to, const char *from, const int *cell, int count, vw_type type)
{
#define LOAD_TAPS(each) \
    case each: load_any_taps(to, from, cell, (int)vw_known_padded(count), each); break;
    switch (type) {
        VW_EACH_TYPE(LOAD_TAPS)
    }
}

void vw_load_tap_pair(vw_real *first, vw_real *second, const vw_chunk *chunk, const char *channel,
                      const int tap[3], bool is_single)
{
    const vw_type type = chunk->batch->form.type[VW_IMAGE];
    const char *from = channel + (int64_t)vw_offset_of_block_tap(chunk, tap) * vw_size_of(type);
    const int64_t step = vw_byte_stride(chunk->batch, VW_IMAGE, VW_X);
    const int count = vw_lanes_of(chunk);
    if (!is_single && type == VW_REAL_TYPE && step == sizeof(vw_real)) {
        load_neighbouring_reals(first, second, (const vw_real *)from, chunk->cell, count);
        return;
    }
    load_taps(first, from, chunk->cell, count, type);
    if (is_single)
        memset(second, 0, (size_t)count * sizeof *second);
    else
        load_taps(second, from + step, chunk->cell, count, type);
}
