/* A chunk of a warp: a few hundred output voxels, whose taps are found once for all channels.
 *
 * The boundary is folded into the weights, so that every voxel's taps are one block of the image at
 * fixed distances from its cell. Loops over a chunk then have no branches. The few voxels that do
 * not fit this are strays, which math/batch/voxel.h does one by one. */
#ifndef VW_CPU_KERNELS_BATCH_CHUNK_H
#define VW_CPU_KERNELS_BATCH_CHUNK_H

#include "cpu/kernels/batch/kernels.h"
#include "cpu/kernels/common/simd.h"

/* The pitch is not a power of two, so that a chunk's arrays spread over the cache's sets. */
enum { VW_CHUNK_PITCH = VW_CHUNK + VW_PAD };
typedef vw_real vw_reals[VW_CHUNK_PITCH];
typedef int vw_ints[VW_CHUNK_PITCH];

/* What a voxel is, as bits. A plain one has none. */
enum { VW_IS_OUTSIDE = 1, VW_IS_STRAY = 2, VW_IS_FOLDED = 4 };

/* The voxels of a chunk that lie in one row. */
typedef struct vw_segment {
    vw_index voxel[3];
    int at, count;
} vw_segment;

typedef struct vw_chunk {
    _Alignas(64) vw_reals index[3], vector[3], slope[3], whole[3], fraction[3];
    vw_ints first[3], state;
    vw_ints cell;                            /* the offset of the first tap in a channel */
    vw_reals values[6];                      /* for the kernel's own use */
    vw_reals weight[VW_MAX_WARP_TAPS][3][2]; /* by tap, axis and order of derivative */

    const vw_batch *batch;
    vw_matrix matrix;
    int item, width[3]; /* of the block of taps */
    int step[3];        /* from a tap to the next */
    bool all_stray;     /* the job has no quick way */
    int count, padded_count;
    int any_state, all_state; /* the bits that some voxel has, and that all have */

    vw_box piece;
    vw_index next[3]; /* the piece's first voxel that no chunk has had */
    int segment_count;
    vw_segment segment[VW_CHUNK];
} vw_chunk;

/* The values of an item, cut into blocks whose taps stay in the cache. */
typedef struct vw_pieces {
    int64_t size[3], along[3], count;
} vw_pieces;

vw_pieces vw_pieces_of(const vw_batch_stage *stage) VW_PER_VARIANT(vw_pieces_of);

/* Starts on one piece of an item. */
void vw_open_piece(vw_chunk *chunk, const vw_batch_stage *stage, const vw_batch *batch,
                   const vw_pieces *pieces, int item, int64_t piece) VW_PER_VARIANT(vw_open_piece);

/* Moves to the piece's next chunk. Returns false at its end. */
bool vw_next_chunk(vw_chunk *chunk) VW_PER_VARIANT(vw_next_chunk);

/* Finds the positions along the axes from `first_axis` on, and marks the voxels that are outside.
 */
void vw_place_chunk(vw_chunk *chunk, int first_axis) VW_PER_VARIANT(vw_place_chunk);

/* Finds the cells, and the weights' derivatives of each order below `orders`. */
void vw_weigh_chunk(vw_chunk *chunk, int orders) VW_PER_VARIANT(vw_weigh_chunk);

/* The processor looks only a few voxels ahead, and so would wait for each line of the image. */
void vw_prefetch_taps(const vw_chunk *chunk, const char *channel) VW_PER_VARIANT(vw_prefetch_taps);

/* Loads two neighbouring taps along x of each voxel, or with `is_single` one and zeros. */
void vw_load_tap_pair(vw_real *first, vw_real *second, const vw_chunk *chunk, const char *channel,
                      const int tap[3], bool is_single) VW_PER_VARIANT(vw_load_tap_pair);

/* These load and store the chunk's voxels in one channel of a tensor. Loading zeroes the padding.
 */
void vw_load_chunk(vw_real *to, const vw_chunk *chunk, int role, int channel)
    VW_PER_VARIANT(vw_load_chunk);
void vw_store_chunk(const vw_real *from, const vw_chunk *chunk, int role, int channel)
    VW_PER_VARIANT(vw_store_chunk);
/* Stores a component for each axis. */
void vw_store_chunk_vectors(vw_reals *from, const vw_chunk *chunk, int role)
    VW_PER_VARIANT(vw_store_chunk_vectors);

static inline int vw_offset_of_block_tap(const vw_chunk *chunk, const int tap[3])
{
    return (int)vw_voxel_offset(&chunk->batch->job->layout[VW_IMAGE],
                                (vw_index[]){tap[0], tap[1], tap[2]});
}

/* Whether the taps are the corners of a square or a cube, in pairs of reals that lie side by side.
 * A voxel's sums can then stay in registers. */
static inline bool vw_has_corner_pairs(const vw_chunk *chunk)
{
    return chunk->batch->form.type[VW_IMAGE] == VW_REAL_TYPE &&
           vw_byte_stride(chunk->batch, VW_IMAGE, VW_X) == sizeof(vw_real) &&
           chunk->width[VW_X] == 2 && chunk->width[VW_Y] == 2 && chunk->width[VW_Z] <= 2;
}

/* The corners of a few voxels, by z, y and x. */
typedef vw_real vw_corners[2][2][2][VW_PAIRS];

VW_FN void vw_load_corners(vw_corners to, const vw_real *image, const int step[3], const int *cell,
                           int depth)
{
    int64_t cells[VW_PAIRS];
    VW_UNROLL
    for (int k = 0; k < VW_PAIRS; k++)
        cells[k] = vw_scalar_index(cell[k]);
    VW_UNROLL
    for (int row = 0; row < 2 * depth; row++) {
        const int y = row % 2, z = row / 2;
        vw_split_pairs(to[z][y][0], to[z][y][1],
                       vw_own_register(image + y * step[VW_Y] + z * step[VW_Z]), cells);
    }
}

/* The functions of math/batch/voxel.h, for voxel `i` of a chunk. */
void vw_warp_stray(const vw_chunk *chunk, int i, int first_channel, int end_channel)
    VW_PER_VARIANT(vw_warp_stray);
void vw_splat_stray(const vw_chunk *chunk, int i, int channel, int64_t low, int64_t high)
    VW_PER_VARIANT(vw_splat_stray);
void vw_differentiate_stray(const vw_chunk *chunk, int i, vw_matrix_sums *sums)
    VW_PER_VARIANT(vw_differentiate_stray);

/* The count of voxels that loops may go to. */
VW_FN int vw_lanes_of(const vw_chunk *chunk)
{
    return (int)vw_known_padded(chunk->padded_count);
}

#endif
