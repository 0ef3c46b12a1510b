/* A piece whose positions are worked out once, and then serve all its frames and components. They
 * may come from the map, from points, or from both. */
#ifndef VW_CPU_KERNELS_POSITIONS_PLACED_H
#define VW_CPU_KERNELS_POSITIONS_PLACED_H

#include "cpu/kernels/positions/walk.h"

/* Up to VW_RUN voxels of one row. A shorter run repeats its last voxel. One that is all outside
 * may have no positions, if its kernel only fills it. */
typedef struct vw_placed_run {
    _Alignas(64) int64_t position[3][VW_RUN]; /* if outside, the nearest that is inside */
    int64_t offset;                           /* of the first voxel, in a layer of the target */
    int64_t points_offset;                    /* of the first voxel, in the points */
    int count;
    uint32_t outside, lost; /* a bit for each voxel; a point that is not finite sets both */
} vw_placed_run;

typedef struct vw_placed {
    const vw_stage *piece;
    const vw_placed_run *runs;
    int count;
    int64_t least[3], greatest[3]; /* positions, over the runs that are not all outside */
    bool all_outside;
    void *spare; /* the scratch memory after the runs */
} vw_placed;

vw_placed vw_place_piece(const vw_stage *piece, void *scratch) VW_PER_VARIANT(vw_place_piece);

/* A box of the extended source, in rows without gaps, and with a vector's room after the last. */
typedef struct vw_tap_box {
    int64_t first[3], size[3];
} vw_tap_box;

/* The values of a box that fit in spare memory: as much as stays in the second-level cache, and at
 * least one voxel's taps. */
static inline int64_t vw_box_room(const vw_stage *stage)
{
    return (int64_t)fmax((384 << 10) / (double)sizeof(vw_real), vw_stage_taps(stage));
}

/* A kernel that places its pieces, and has room for a box after `own_bytes` of spare memory. */
vw_cpu_kernel vw_placed_kernel(const vw_stage *stage, vw_piece_fn *run, int64_t own_bytes)
    VW_PER_VARIANT(vw_placed_kernel);

/* Finds the box that holds the taps of these positions. Returns whether it fits, and is worth
 * loading for `voxels` voxels. */
bool vw_box_of_taps(const vw_stage *piece, const int64_t least[3], const int64_t greatest[3],
                    int64_t voxels, vw_tap_box *box) VW_PER_VARIANT(vw_box_of_taps);

/* The steps of a kernel that samples only from boxes, for each layer of a piece. */
typedef struct vw_box_reader {
    void (*load)(void *self, const vw_stage *layer, const vw_tap_box *box);
    void (*begin_run)(void *self, const vw_placed_run *run);
    void (*sample)(void *self, const vw_tap_box *box, vw_span span);
    void (*end_run)(void *self, const vw_stage *layer, char *row, int count);
} vw_box_reader;

/* Loads a box for the whole piece if it can, else for each run, else for each voxel. */
void vw_visit_boxes(const vw_placed *placed, const vw_box_reader *reader, void *self)
    VW_PER_VARIANT(vw_visit_boxes);

/* The hardware prefetcher misses rows as short as a run's. `offset` may lie beyond the view. */
VW_FN void vw_prefetch_points(const vw_view *points, int64_t offset)
{
    const uintptr_t row = (uintptr_t)vw_view_data(points) + (uintptr_t)offset;
    const int64_t bytes = VW_RUN * points->stride[VW_X];
    const bool planar = points->stride[VW_COMPONENT] > bytes;
    for (int64_t c = 0; c < (planar ? points->size[VW_COMPONENT] : 1) && bytes <= 1024; c++)
        for (int64_t i = 0; i <= bytes; i += VW_CACHE_LINE)
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer could not leave its array */
            __builtin_prefetch(
                (const char *)(row + (uintptr_t)(c * points->stride[VW_COMPONENT] + i)), 0, 2);
}

static inline bool vw_run_is_outside(const vw_placed_run *run)
{
    return __builtin_popcount(run->outside) == run->count;
}

/* Clears and returns the first span of a run's bits that are set. */
static inline vw_span vw_take_span(uint64_t *bits)
{
    const int from = __builtin_ctzll(*bits), to = from + __builtin_ctzll(~(*bits >> from));
    *bits = *bits >> to << to;
    return (vw_span){from, to};
}

static inline void vw_fill_outside(const vw_stage *layer, char *row, const vw_placed_run *run)
{
    for (uint64_t left = run->outside; left;)
        vw_fill_row(layer, row, vw_take_span(&left));
}

static inline int64_t vw_layer_count(const vw_stage *piece)
{
    return piece->target.view.size[VW_FRAME] * piece->target.view.size[VW_COMPONENT];
}

/* Points a copy of the piece at one component of one frame. */
static inline void vw_select_layer(vw_stage *layer, const vw_stage *piece, int64_t index)
{
    const vw_view *source = &piece->source.view, *target = &piece->target.view;
    const int64_t frame = index / target->size[VW_COMPONENT],
                  c = index % target->size[VW_COMPONENT];
    layer->source.view.offset =
        source->offset + frame * source->stride[VW_FRAME] + c * source->stride[VW_COMPONENT];
    layer->target.view.offset =
        target->offset + frame * target->stride[VW_FRAME] + c * target->stride[VW_COMPONENT];
}

#endif
