#include "run/displacement_bounds.h"

#include "core/error.h"
#include "core/pool.h"
#include "core/slices.h"
#include "core/system.h"
#include "cpu/cpu.h"
#include "math/axis.h"
#include "plan/aux_inputs.h"
#include "run/endpoints.h"

#include <voxwarp/threads.h>

#include <stdlib.h>

vw_status vw_widen_by_vectors(const vw_view *vectors, int threads, vw_limits own[3], vw_error *err)
{
    for (int c = 0; c < vectors->size[VW_COMPONENT]; c++) {
        vw_view component = *vectors;
        vw_view_narrow(&component, VW_COMPONENT, c, 1);
        vw_limits found;
        const vw_stage scan = vw_stage_of_range_scan(&component, VW_FLOAT64, NULL, &(vw_view){0});
        VW_TRY(vw_cpu_find_range(&scan, threads, &found, err));
        own[c] = vw_limits_joined(own[c], found);
    }
    return VW_OK;
}

vw_status vw_widen_by_field(const vw_image *field, int threads, vw_limits own[3], vw_error *err)
{
    enum { SLICE_VOXELS = 1 << 16 }; /* small, since no cap on memory is known yet */
    const vw_part whole = vw_whole_part(field);
    vw_endpoint source;
    VW_TRY(vw_endpoint_of_image(field, &source, err));
    if (!source.pass) {
        const vw_view vectors = vw_view_of_part(&whole, &field->info);
        return vw_widen_by_vectors(&vectors, threads, own, err);
    }
    const vw_slices slices = vw_slices_of(&whole.box, SLICE_VOXELS);
    vw_reusable memory = {0};
    vw_status status = vw_reserve(&memory, SLICE_VOXELS * vw_bytes_per_voxel(&field->info), err);
    for (int64_t i = 0; i < slices.count && status == VW_OK; i++) {
        const vw_box box = vw_slice(&slices, i);
        const vw_block slice = vw_block_packed(memory.data, &box, &field->info);
        status = vw_endpoint_transfer(&source, &slice, &(double){0}, err);
        if (status == VW_OK)
            status = vw_widen_by_vectors(&slice.view, threads, own, err);
    }
    free(memory.data);
    return status;
}

/* The displacement is linear between two nodes, so its extremes lie on nodes. */
static void widen_by_nodes(const vw_shared_field *field, vw_limits own[3])
{
    for (int a = 0; a < field->table_grid.ndim; a++) {
        const double *nodes = vw_nodes_of(field->image.buffer.data, a);
        for (int64_t i = 0; i < field->table_grid.size[a]; i++)
            own[a] =
                vw_limits_joined(own[a], (vw_limits){(double)i - nodes[i], (double)i - nodes[i]});
    }
}

/* The bounds hold 0, which is the vector outside a field, and each of the field's vectors. A spline
 * kernel has none. */
static vw_status bound_warp(vw_warp *warp, int threads, vw_error *err)
{
    const vw_warp *before = warp->previous;
    vw_limits own[3] = {{0, 0}};
    switch (warp->field->content) {
    case VW_HOLDS_VECTORS: VW_TRY(vw_widen_by_field(&warp->field->image, threads, own, err)); break;
    case VW_HOLDS_NODES: widen_by_nodes(warp->field, own); break;
    case VW_HOLDS_LANDMARKS: own[0] = own[1] = own[2] = (vw_limits){-INFINITY, INFINITY}; break;
    }
    /* An inverse's last step is taken on trust, and may overshoot the field's vectors a little. */
    for (int c = 0; warp->form.inverted && c < 3; c++) {
        const double margin = (own[c].greatest - own[c].least) / 256;
        own[c] = (vw_limits){own[c].least - margin, own[c].greatest + margin};
    }
    for (int c = 0; c < warp->sampling.input.components; c++) {
        const vw_limits from_previous =
            before ? vw_limits_through(warp->from_previous.matrix[c], before->displacement)
                   : (vw_limits){0, 0};
        warp->displacement[c] = (vw_limits){own[c].least + from_previous.least,
                                            own[c].greatest + from_previous.greatest};
    }
    warp->bounded = true;
    return VW_OK;
}

vw_status vw_bound_warps(const vw_plan *plan, int threads, vw_error *err)
{
    /* Without an input, nothing is sampled where the last warp leads. */
    for (int i = 0; i < vw_plan_warp_count(plan) - !vw_plan_has_input(plan); i++) {
        vw_warp *warp = vw_plan_warp(plan, i);
        const vw_memory memory = warp->field->image.buffer.memory;
        if (memory != VW_MEMORY_HOST && memory != VW_MEMORY_SOURCE)
            break;
        if (warp->bounded)
            continue;
        if (!threads)
            VW_TRY(vw_get_num_threads(&threads, err));
        VW_TRY(bound_warp(warp, threads, err));
    }
    return VW_OK;
}

static double values_in(const vw_image_info *info)
{
    const vw_box whole = vw_box_of_image(info);
    return (double)vw_box_count(&whole) * (double)info->components;
}

static vw_need need_unless_displaced(const vw_plan *plan)
{
    vw_plan undisplaced = *plan;
    undisplaced.positions.chain.displaced_by = &(vw_warp){0};
    undisplaced.frames = NULL;
    const vw_box everything = vw_box_of_image(&plan->output);
    return vw_plan_need(&undisplaced, &everything);
}

vw_bounding vw_gain_of_bounding(const vw_plan *plan)
{
    if (!vw_plan_displaced_by(plan) || vw_plan_displaced_by(plan)->bounded)
        return VW_GAINS_NOTHING;
    double in_fields = 0;
    for (int i = 0; i < vw_plan_warp_count(plan); i++)
        in_fields += values_in(&vw_plan_warp(plan, i)->field->image.info);
    const vw_need least = need_unless_displaced(plan);
    const vw_box whole = vw_box_of_image(&plan->input);
    const bool reads_most = vw_box_count(&least.voxels) > vw_box_count(&whole) / 4 * 3;
    const bool prepares =
        vw_plan_prefilters(plan) || plan->missing.applies || vw_plan_encodes(plan);
    if (!least.nothing && in_fields > values_in(&plan->input))
        return VW_GAINS_NOTHING;
    return least.nothing || prepares || !reads_most ? VW_PAYS : VW_PAYS_IF_COPIED;
}
