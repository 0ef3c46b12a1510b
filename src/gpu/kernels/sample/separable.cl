/* The separable engine. A thread keeps its taps along x and y, and marches along z with the last
 * few source planes' values in registers, so that it interpolates each plane once. A vote keeps the
 * planes' labels instead. */
#if VW_TAPS_X == 4 && VW_TAPS_Y == 4 && VW_CHANNELS == 1 && !VW_REAL_IS_DOUBLE && !VW_LONG_INDICES
#define VW_RESIDENT_THREADS 1024 /* left alone, the compiler saves registers by loading in turn */
#endif
#include "gpu/kernels/labels/label_keys.h"

/* One stop of the march, which the whole group shares. */
typedef struct __attribute__((aligned(16))) stop {
    vw_real weight[VW_TAPS_Z];
    int reused; /* taps that the previous stop has read already, or -1 if outside */
    vw_index target_offset, offset[VW_TAPS_Z];
    bool is_border[VW_TAPS_Z];
} stop;

VW_FN vw_i64 position_along(const vw_arguments *job, int axis, vw_index voxel)
{
    const vw_i64 position = vw_aligned_position(job, axis, voxel);
    return VW_VOTES && !vw_falls_outside(job, axis, position) ? vw_snapped(position, vw_bits(job))
                                                              : position;
}

/* What is kept of the last few planes, and how it becomes a result. */
#if VW_VOTES
typedef vw_key recent_planes[VW_TAPS_Z * VW_CORNERS];

VW_FN void push_plane(const vw_arguments *job, vw_source_pointer plane, bool is_border,
                      const vw_stencil *along_x, const vw_stencil *along_y, vw_key *keys)
{
    VW_UNROLL
    for (int k = 0; k < (VW_TAPS_Z - 1) * VW_CORNERS; k++)
        keys[k] = keys[k + VW_CORNERS];
    vw_load_corners(job, plane, is_border, along_x, along_y, keys + (VW_TAPS_Z - 1) * VW_CORNERS);
}
#define COMBINE(job, planes, x, y, weight, result) \
    (*(result) = vw_vote_of_corners(job, planes, x, y, weight))
#else
typedef vw_real recent_planes[VW_CHANNELS][VW_TAPS_Z];
#define push_plane vw_push_plane
#define COMBINE(job, planes, x, y, weight, result) vw_blend_planes(job, planes, weight, result)
#endif

VW_FN void plan_stop(const vw_arguments *job, vw_index z, vw_index z_before, VW_LOCAL stop *planned)
{
    const vw_i64 position = position_along(job, VW_Z, z);
    const vw_i64 before = position_along(job, VW_Z, z_before);
    vw_stencil at;
    vw_place_stencil(job, VW_Z, position, &at);
    VW_UNROLL
    for (int k = 0; k < VW_TAPS_Z; k++) {
        planned->weight[k] = at.weight[k];
        planned->offset[k] = at.offset[k];
        planned->is_border[k] = at.is_border[k];
    }
    planned->target_offset = z * (vw_index)job->target.stride[VW_Z];
    const vw_index moved = vw_first_tap(position, vw_bits(job), VW_TAPS_Z) -
                           vw_first_tap(before, vw_bits(job), VW_TAPS_Z);
    const bool starts = z == z_before || moved < 0 || vw_falls_outside(job, VW_Z, before);
    planned->reused = vw_falls_outside(job, VW_Z, position) ? -1
                      : starts                              ? 0
                               : VW_TAPS_Z - vw_lesser(moved, VW_TAPS_Z);
}

/* Folds the plane's offset into the rows', so that a tap's offset is one narrow sum. */
VW_FN vw_stencil rows_in_plane(vw_stencil rows, vw_index plane)
{
    VW_UNROLL
    for (int k = 0; k < VW_TAPS_Y; k++)
        rows.offset[k] += plane;
    return rows;
}

VW_FN void march(const vw_arguments *job, vw_source_pointer source, vw_target_pointer column,
                 VW_LOCAL const stop *stops, int count, const vw_stencil *along_x,
                 const vw_stencil *along_y, bool outside)
{
    recent_planes planes = {0};
    VW_LOOP
    for (int i = 0; i < count; i++) {
        vw_real weight[VW_TAPS_Z];
        VW_UNROLL
        for (int k = 0; k < VW_TAPS_Z; k++)
            weight[k] = stops[i].weight[k];
        const int reused = stops[i].reused;
        VW_LOOP
        for (vw_u32 fresh = reused; fresh < VW_TAPS_Z; fresh++) {
            const vw_stencil rows = rows_in_plane(*along_y, stops[i].offset[fresh]);
            push_plane(job, source, VW_HAS_BORDER && stops[i].is_border[fresh], along_x, &rows,
                       planes);
        }
        vw_target_bits result[VW_CHANNELS];
        COMBINE(job, planes, along_x, along_y, weight, result);
        if (reused < 0 || outside)
            vw_make_outside(job, result);
        vw_store_channels(job, column + stops[i].target_offset, result);
    }
}

VW_KERNEL
{
    VW_SHARED stop stops[VW_MAX_MARCH];
    const vw_arguments *job = &arguments;
    vw_index voxel[3];
    const vw_index frame = vw_find_piece(job, voxel);
    const int count = vw_piece_length(job, VW_Z, voxel);
    /* The march always rises through the source, so a flip takes the target backwards. */
    const int direction = job->map.step[VW_Z][VW_Z].head < 0 ? -1 : 1;
    voxel[VW_Z] += direction < 0 ? count - 1 : 0;
    for (int i = VW_THREAD; i < count; i += VW_THREADS)
        plan_stop(job, voxel[VW_Z] + direction * i, voxel[VW_Z] + direction * (i - (i > 0)),
                  &stops[i]);
    VW_BARRIER();

    voxel[VW_X] += vw_thread_along(VW_X);
    voxel[VW_Y] += vw_thread_along(VW_Y);
    if (voxel[VW_X] >= (vw_index)job->size[VW_X] || voxel[VW_Y] >= (vw_index)job->size[VW_Y])
        return;
    const vw_i64 x = position_along(job, VW_X, voxel[VW_X]);
    const vw_i64 y = position_along(job, VW_Y, voxel[VW_Y]);
    const bool outside = vw_falls_outside(job, VW_X, x) || vw_falls_outside(job, VW_Y, y);
    vw_stencil along_x, along_y;
    vw_place_stencil(job, VW_X, x, &along_x);
    vw_place_stencil(job, VW_Y, y, &along_y);

    voxel[VW_Z] = 0;
    VW_EACH_OWN_LAYER(c, vw_components(job))
        march(job, vw_source_layer(job, source, frame, c),
              vw_target_in_layer(job, target, frame, c, voxel), stops, count, &along_x, &along_y,
              outside);
}
