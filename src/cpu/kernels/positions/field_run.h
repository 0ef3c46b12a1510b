/* math/field.h for a run of voxels, each of which has a lane in the vectors. */
#ifndef VW_CPU_KERNELS_POSITIONS_FIELD_RUN_H
#define VW_CPU_KERNELS_POSITIONS_FIELD_RUN_H

#include "cpu/kernels/positions/walk.h"
#include "plan/fields.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name that the loop declares */
#define VW_EACH_LANE(i) VW_INDEPENDENT VW_KEEP_LOOP for (int i = 0; i < VW_RUN; i++)

/* The values of a run, with the voxels last. */
typedef struct vw_run_vectors {
    _Alignas(64) vw_real at[3][VW_RUN];
} vw_run_vectors;

typedef struct vw_run_samples {
    vw_run_vectors vector, derivative[3];
} vw_run_samples;

typedef struct vw_run_places {
    int64_t cell[3][VW_RUN];
    int held_cell[3][VW_RUN]; /* counted in the part of the field that memory holds */
    vw_run_vectors offset, first_node, last_node;
} vw_run_places;

VW_FN vw_vec3 vw_lane_vector(const vw_run_vectors *from, int i)
{
    return vw_vec3_of(from->at[0][i], from->at[1][i], from->at[2][i]);
}

VW_FN void vw_set_lane_vector(vw_run_vectors *to, int i, vw_vec3 vector)
{
    VW_EACH_AXIS(c)
        to->at[c][i] = vector.at[c];
}

VW_FN vw_field_sample vw_lane_sample(const vw_run_samples *from, int i)
{
    vw_field_sample sample = {vw_lane_vector(&from->vector, i), {{{0}}}};
    VW_EACH_AXIS(c)
        VW_EACH_AXIS(a)
            sample.derivative.at[c][a] = from->derivative[c].at[a][i];
    return sample;
}

VW_FN void vw_set_lane_sample(vw_run_samples *to, int i, vw_field_sample sample)
{
    vw_set_lane_vector(&to->vector, i, sample.vector);
    VW_EACH_AXIS(c)
        vw_set_lane_vector(&to->derivative[c], i, vw_mat3_row(sample.derivative, c));
}

static inline uint32_t vw_lanes_of(const int flags[VW_RUN])
{
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < VW_RUN; i++)
        lanes |= (uint32_t)flags[i] << i;
    return lanes;
}

static inline int vw_next_lane(uint32_t *lanes)
{
    const int lane = __builtin_ctz(*lanes);
    *lanes &= *lanes - 1;
    return lane;
}

/* The 4 x 4 x 4 control points of the cells of a B-spline that were used last, as reals.
 * Neighbouring voxels share them, so that types, strides and the field's faces cost next to
 * nothing. */
enum { VW_CACHED_CELLS = 256 };

typedef struct vw_cell_cache {
    _Alignas(64) vw_real points[VW_CACHED_CELLS][4][4][4][4]; /* by z, y, x and component */
    int first[VW_CACHED_CELLS][3];
} vw_cell_cache;

static inline void vw_clear_cells(vw_cell_cache *cache)
{
    for (int i = 0; i < VW_CACHED_CELLS; i++)
        cache->first[i][VW_X] = INT32_MIN;
}

/* Samples the field for some lanes, at these offsets from their cells. The others get any value. */
void vw_sample_field_run(vw_run_samples *to, const vw_field *field, vw_cell_cache *cache,
                         const vw_run_places *at, const vw_run_vectors *offset, uint32_t lanes,
                         bool heeds_kinks) VW_PER_VARIANT(vw_sample_field_run);

#endif
