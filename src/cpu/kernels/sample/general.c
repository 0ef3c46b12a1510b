/* The gather engine for general kernels. Each voxel sums its rows of taps as vectors. */
#include "cpu/kernels/common/load.h"
#include "cpu/kernels/common/simd.h"
#include "cpu/kernels/positions/placed.h"
#include "cpu/kernels/sample/weigh.h"

typedef struct engine {
    _Alignas(64) vw_real results[VW_RUN];
    vw_run_stencils stencils;
    vw_real *values;
} engine;

static void load(void *self, const vw_stage *layer, const vw_tap_box *box)
{
    engine *e = self;
    vw_load_box(e->values, box->size[VW_X], &layer->source, box->first, box->size);
    memset(e->values + box->size[VW_X] * box->size[VW_Y] * box->size[VW_Z], 0,
           VW_PAD * sizeof *e->values);
}

static void begin_run(void *self, const vw_placed_run *run)
{
    vw_weigh_run(&((engine *)self)->stencils, run->position);
}

/* The sums along y and z of a group of one voxel's taps along x. */
VW_FN void sum_rows(vw_octet *sum, const engine *e, const vw_real *first, const vw_tap_box *box,
                    int64_t i, bool skips_zeros)
{
    const vw_axis_stencils *along_y = e->stencils.along[VW_Y], *along_z = e->stencils.along[VW_Z];
    const int64_t pitch = box->size[VW_X], plane = pitch * box->size[VW_Y];
    const int height = along_y->count[i], depth = along_z->count[i];
    *sum = (vw_octet){0};
    /* Two planes at a time share their weights along y. An odd last one is taken twice. */
    for (int z = 0; z < depth; z += 2) {
        const vw_real *row = first + z * plane;
        const int64_t next = z + 1 < depth ? plane : 0;
        vw_octet in_plane[2] = {{0}, {0}};
        for (int y = 0; y < height; y++, row += pitch) {
            const vw_real weight = along_y->weight[y][i];
            if (skips_zeros && weight == 0)
                continue;
            vw_octet_add(&in_plane[0], weight, row);
            vw_octet_add(&in_plane[1], weight, row + next);
        }
        for (int k = 0; k < 2; k++)
            if (!skips_zeros || along_z->weight[z + k][i] != 0)
                vw_octet_add(sum, along_z->weight[z + k][i], (const vw_real *)&in_plane[k]);
    }
}

VW_FN void sample_span(engine *e, const vw_tap_box *box, vw_span span, bool skips_zeros)
{
    vw_axis_stencils *const *along = e->stencils.along;
    const int64_t pitch = box->size[VW_X], plane = pitch * box->size[VW_Y];
    _Alignas(64) vw_real totals[VW_RUN] = {0};
    for (int tap = 0; tap < e->stencils.piece->taps[VW_X]; tap += VW_TAP_GROUP) {
        _Alignas(64) vw_octet sums[VW_RUN] = {0};
        for (int64_t i = span.from; i < span.to; i++) {
            const int64_t cell = along[VW_X]->first[i] - box->first[VW_X] + tap +
                                 (along[VW_Y]->first[i] - box->first[VW_Y]) * pitch +
                                 (along[VW_Z]->first[i] - box->first[VW_Z]) * plane;
            if (tap < along[VW_X]->count[i])
                sum_rows(&sums[i], e, e->values + cell, box, i, skips_zeros);
        }
        const vw_real *sum = (const vw_real *)sums;
        for (int i = 0; i < VW_RUN; i++) {
            VW_UNROLL
            for (int k = 0; k < VW_TAP_GROUP; k++) {
                const vw_real weight = along[VW_X]->weight[tap + k][i];
                const vw_real value = sum[i * VW_TAP_GROUP + k];
                totals[i] = vw_fma(weight, weight != 0 ? value : 0, totals[i]);
            }
        }
    }
    memcpy(e->results + span.from, totals + span.from,
           (size_t)(span.to - span.from) * sizeof *totals);
}

static void sample(void *self, const vw_tap_box *box, vw_span span)
{
    engine *e = self;
    sample_span(e, box, span, false);
    if (!vw_all_finite(e->results + span.from, span.to - span.from))
        sample_span(e, box, span, true);
}

static void end_run(void *self, const vw_stage *layer, char *row, int count)
{
    vw_store_row(layer, row, (vw_span){0, count}, ((engine *)self)->results);
}

static bool run_piece(const vw_stage *piece, void *scratch)
{
    static const vw_box_reader reader = {load, begin_run, sample, end_run};
    const vw_placed placed = vw_place_piece(piece, scratch);
    engine e = {.stencils = vw_run_stencils_in(placed.spare, piece),
                .values = (vw_real *)((char *)placed.spare + vw_run_stencils_bytes(piece))};
    vw_visit_boxes(&placed, &reader, &e);
    return true;
}

vw_cpu_kernel vw_general_kernel(const vw_stage *stage)
{
    return vw_placed_kernel(stage, run_piece, vw_run_stencils_bytes(stage));
}
