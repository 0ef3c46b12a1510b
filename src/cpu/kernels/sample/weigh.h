/* The taps of a run of positions along one axis, for any kernel. */
#ifndef VW_CPU_KERNELS_SAMPLE_WEIGH_H
#define VW_CPU_KERNELS_SAMPLE_WEIGH_H

#include "cpu/kernels/positions/walk.h"

/* Loops along x take this many taps at a time, so the weights are padded with 0 to a multiple. */
enum { VW_TAP_GROUP = 8 };

typedef struct vw_axis_stencils {
    _Alignas(64) int64_t first[VW_RUN];
    int count[VW_RUN];
    vw_real weight[][VW_RUN]; /* [tap][voxel] */
} vw_axis_stencils;

static inline int64_t vw_stencils_bytes(int taps)
{
    return (int64_t)(sizeof(vw_axis_stencils) +
                     vw_round_up(taps, VW_TAP_GROUP) * sizeof(vw_real[VW_RUN]));
}

void vw_weigh(vw_axis_stencils *stencils, const vw_stage *piece, int axis,
              const int64_t position[VW_RUN]) VW_PER_VARIANT(vw_weigh);

/* As vw_weigh, and gives the weights' derivatives with respect to the position. */
void vw_weigh_with_derivatives(vw_axis_stencils *stencils, vw_axis_stencils *derivatives,
                               const vw_stage *piece, int axis, const int64_t position[VW_RUN])
    VW_PER_VARIANT(vw_weigh_with_derivatives);

/* The current run's stencils. They are reused along an axis whose positions have not changed. */
typedef struct vw_run_stencils {
    const vw_stage *piece;
    vw_axis_stencils *along[3];
    const int64_t *made_for[3];
} vw_run_stencils;

static inline int64_t vw_run_stencils_bytes(const vw_stage *stage)
{
    return vw_stencils_bytes(stage->taps[VW_X]) + vw_stencils_bytes(stage->taps[VW_Y]) +
           vw_stencils_bytes(stage->taps[VW_Z]);
}

static inline vw_run_stencils vw_run_stencils_in(char *memory, const vw_stage *piece)
{
    vw_run_stencils made = {.piece = piece};
    for (int a = 0; a < 3; memory += vw_stencils_bytes(piece->taps[a++]))
        made.along[a] = (vw_axis_stencils *)memory;
    return made;
}

static inline void vw_weigh_run(vw_run_stencils *stencils, const int64_t (*position)[VW_RUN])
{
    for (int a = 0; a < 3; a++) {
        const int64_t *before = stencils->made_for[a];
        if (!before || before[0] != position[a][0] ||
            __builtin_memcmp(before, position[a], sizeof position[a]) != 0)
            vw_weigh(stencils->along[a], stencils->piece, a, position[a]);
        stencils->made_for[a] = position[a];
    }
}

#endif
