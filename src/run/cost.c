/* The figures are rounded from the benchmark. They leave out the first touch of the output's pages,
 * which every device pays. */
#include "run/cost.h"

#include "plan/operations.h"

static const double prefilter_ns = 4;

/* Bytes a second: what one thread copies into pinned memory, and what the bus then carries. */
static const double thread_copy_rate = 5e9, bus_rate = 30e9;

static const double cpu_call_seconds = 6e-5, gpu_call_seconds = 7e-5;
static const double cores_in_a_gpu = 500;

/* A small job has few pieces, and many threads share their cores and the memory. */
static double useful_cores(const vw_plan *plan, double values, int threads)
{
    return fmin(pow(threads, 0.75), 1 + values / vw_operation_of(plan)->values_per_task);
}

/* A small copy keeps few threads busy. */
static double transfer_seconds(double bytes, int threads)
{
    return bytes / fmin(fmin(threads, 1 + bytes / 1e6) * thread_copy_rate, bus_rate);
}

vw_costs vw_estimate_costs(const vw_plan *plan, const vw_box *output, int threads)
{
    const vw_need need = vw_plan_need(plan, output);
    const double components = (double)plan->input.components;
    const double inputs = (double)vw_box_count(&need.voxels) * components;
    const double outputs = (double)vw_box_count(output) * components;
    double core_seconds = (plan->real == VW_FLOAT64 ? 2e-9 : 1e-9) *
                          (plan->missing.applies || vw_plan_encodes(plan) ? 3 : 1) *
                          (outputs * vw_operation_of(plan)->nanoseconds(plan) +
                           (vw_plan_prefilters(plan) ? inputs * prefilter_ns : 0));
    double bytes = inputs * (double)vw_type_size(plan->input.type) +
                   (double)(vw_box_count(output) * plan->output.components) *
                       (double)vw_type_size(plan->output.type);
    if (vw_plan_has_points(plan))
        bytes += (double)vw_box_count(output) * plan->input.grid.ndim *
                 (double)vw_type_size(plan->positions.points.type);
    for (int i = 0; i < vw_plan_warp_count(plan); i++) {
        const vw_plan *field = &vw_plan_warp(plan, i)->sampling;
        const vw_box voxels = vw_box_of_one_frame(output),
                     used = vw_plan_need(field, &voxels).voxels;
        core_seconds += 2e-9 * (double)vw_box_count(&voxels) * field->input.grid.ndim *
                        vw_operation_of(field)->nanoseconds(field);
        bytes += (double)vw_box_count(&used) * field->input.grid.ndim *
                 (double)vw_type_size(field->input.type);
    }
    return (vw_costs){
        cpu_call_seconds + core_seconds / useful_cores(plan, fmax(inputs, outputs), threads),
        gpu_call_seconds + transfer_seconds(bytes, threads) + core_seconds / cores_in_a_gpu};
}
