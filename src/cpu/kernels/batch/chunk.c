/* Going through a piece in chunks, and moving their values in and out of tensors. */
#include "cpu/kernels/batch/chunk.h"

#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/common/store.h"

/* Long rows suit the prefetcher, and some depth lets planes share their taps in the cache. A matrix
 * may turn the rows, so its pieces are nearer to cubes. */
vw_pieces vw_pieces_of(const vw_batch_stage *stage)
{
    enum { VOXELS = 1 << 14, LONG_ROW = 512, TURNED_ROW = 64, DEPTH = 8 };
    const int *size = stage->job.size;
    const int64_t depth = vw_min(size[VW_Z], DEPTH);
    const int64_t longest = size[VW_Y] * depth == 1       ? VOXELS
                            : vw_has_matrix(&stage->form) ? TURNED_ROW
                                                          : LONG_ROW;
    vw_pieces pieces = {{vw_even_piece(size[VW_X], longest, VW_PAD)}, .count = 1};
    const int64_t rows = VOXELS / vw_min(pieces.size[VW_X], size[VW_X]);
    pieces.size[VW_Y] = vw_even_piece(size[VW_Y], vw_max(rows / depth, 1), 1);
    pieces.size[VW_Z] = vw_even_piece(size[VW_Z], vw_max(rows / pieces.size[VW_Y], 1), 1);
    for (int a = 0; a < 3; a++) {
        pieces.along[a] = vw_ceil_div(size[a], pieces.size[a]);
        pieces.count *= pieces.along[a];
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
        chunk->step[a] = (int)batch->job->layout[VW_IMAGE].stride[a];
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

/* A chunk reads in bursts, which the hardware does not run far enough ahead of. */
VW_FN void prefetch_later_row(const vw_chunk *chunk, const vw_segment *row, int role, int channel)
{
    const vw_batch *batch = chunk->batch;
    const int64_t stride = vw_byte_stride(batch, role, VW_X), height = chunk->piece.size[VW_Y];
    const int64_t y = row->voxel[VW_Y] - chunk->piece.start[VW_Y] + chunk->segment_count;
    const vw_index later[3] = {row->voxel[VW_X], chunk->piece.start[VW_Y] + y % height,
                               row->voxel[VW_Z] + y / height};
    const bool shares_lines =
        channel > 0 && llabs(vw_byte_stride(batch, role, VW_COMPONENT)) < stride;
    if (later[VW_Z] < batch->job->size[VW_Z] && stride > 0 && stride <= VW_CACHE_LINE &&
        !shares_lines)
        vw_prefetch_bytes(vw_address_in(batch, role, chunk->item, channel, later),
                          row->count * stride);
}

void vw_load_chunk(vw_real *to, const vw_chunk *chunk, int role, int channel)
{
    const vw_batch *batch = chunk->batch;
    for (const vw_segment *row = chunk->segment; row < chunk->segment + chunk->segment_count;
         row++) {
        prefetch_later_row(chunk, row, role, channel);
        vw_load_row(to + row->at, vw_address_in(batch, role, chunk->item, channel, row->voxel),
                    vw_byte_stride(batch, role, VW_X), batch->form.type[role], row->count);
    }
    memset(to + chunk->count, 0, VW_PAD * sizeof *to);
}

void vw_prefetch_taps(const vw_chunk *chunk, const char *channel)
{
    enum { VOXELS_APART = 4 };
    const int64_t size = vw_size_of(chunk->batch->form.type[VW_IMAGE]);
    const int last_y = chunk->width[VW_Y] - 1, last_z = chunk->width[VW_Z] - 1;
    const int corners[3][3] = {{0, last_y, last_z}, {0, 0, last_z}, {0, last_y, 0}};
    for (int k = 0; k < (last_z ? 3 : 1); k++) {
        const char *row = channel + vw_offset_of_block_tap(chunk, corners[k]) * size;
        for (int i = 0; i < chunk->count; i += VOXELS_APART)
            __builtin_prefetch(row + chunk->cell[i] * size);
    }
}

void vw_store_chunk(const vw_real *from, const vw_chunk *chunk, int role, int channel)
{
    const vw_batch *batch = chunk->batch;
    for (const vw_segment *row = chunk->segment; row < chunk->segment + chunk->segment_count; row++)
        vw_store_reals(vw_address_in(batch, role, chunk->item, channel, row->voxel),
                       vw_byte_stride(batch, role, VW_X), batch->form.type[role],
                       batch->form.rounding, 0, from + row->at, row->count);
}

void vw_store_chunk_vectors(vw_reals *from, const vw_chunk *chunk, int role)
{
    const vw_batch *batch = chunk->batch;
    const int axes = batch->form.axes;
    int64_t stride[2] = {vw_byte_stride(batch, role, VW_X),
                         vw_byte_stride(batch, role, VW_COMPONENT)};
    /* Tensors of PyTorch may list the components from the last axis to the first. */
    const bool is_reversed = stride[1] < 0;
    stride[1] = llabs(stride[1]);
    bool is_stored = true;
    for (const vw_segment *row = chunk->segment;
         is_stored && row < chunk->segment + chunk->segment_count; row++) {
        const vw_real *values[3];
        for (int c = 0; c < axes; c++)
            values[c] = from[is_reversed ? axes - 1 - c : c] + row->at;
        char *to = vw_address_in(batch, role, chunk->item, is_reversed ? axes - 1 : 0, row->voxel);
        is_stored = vw_store_vectors(to, stride, batch->form.type[role], values, axes, row->count);
    }
    for (int c = 0; !is_stored && c < axes; c++)
        vw_store_chunk(from[c], chunk, role, c);
}

static void load_neighbouring_reals(vw_real *restrict first, vw_real *restrict second,
                                    const vw_real *from, const int *restrict cell, int count)
{
    for (int i = 0; i < count; i += VW_PAIRS) {
        int64_t cells[VW_PAIRS];
        VW_UNROLL
        for (int k = 0; k < VW_PAIRS; k++)
            cells[k] = vw_scalar_index(cell[i + k]);
        vw_split_pairs(first + i, second + i, from, cells);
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
