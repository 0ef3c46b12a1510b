#include "run/value_range.h"

#include "core/error.h"
#include "core/system.h"
#include "cpu/cpu.h"
#include "math/convert.h"
#include "plan/aux_inputs.h"
#include "run/saturation.h"

bool vw_run_lacks_range(const vw_run *run)
{
    return run->plan->clips && !run->has_range;
}

bool vw_sampler_needs_range(const vw_plan *plan)
{
    return plan->clips || plan->rounding == VW_ROUND_TRUNCATE;
}

vw_status vw_run_find_range(vw_run *run, vw_input input, vw_limits *range, vw_error *err)
{
    const vw_plan *plan = run->plan;
    const vw_type real = plan->input.type == VW_FLOAT64 ? VW_FLOAT64 : plan->real;
    vw_backend *backend = run->choice.backend;
    const double start = vw_seconds();
    for (int b = 0; b < input.count; b++) {
        const vw_view mask = vw_mask_of_box(plan, run->aux_inputs, &input.blocks[b].box);
        const vw_stage scan =
            vw_stage_of_range_scan(&input.blocks[b].view, real, &plan->missing, &mask);
        vw_limits found;
        VW_TRY(run->input_on_gpu ? backend->methods->find_range(backend, &scan, &found, err)
                                 : vw_cpu_find_range(&scan, run->options.threads, &found, err));
        *range = vw_limits_joined(*range, found);
    }
    run->report.work_seconds += vw_seconds() - start;
    return VW_OK;
}

static bool truncates_fractions(const vw_plan *plan)
{
    return plan->rounding == VW_ROUND_TRUNCATE && vw_is_integer(plan->output.type) &&
           !(vw_plan_keeps_values(plan) && vw_is_integer(plan->input.type)) &&
           !vw_plan_sums_exactly(plan) && vw_operation_of(plan)->results != VW_RESULTS_ARE_CLASSES;
}

static bool is_all_of_input(const vw_plan *plan, vw_input input)
{
    const vw_box whole = vw_box_of_image(&plan->input);
    return vw_input_covers(plan, input, &whole);
}

vw_status vw_run_whole_tile(vw_run *run, vw_input input, vw_tile *tile, vw_error *err)
{
    const vw_plan *plan = run->plan;
    if (vw_run_lacks_range(run) && !is_all_of_input(plan, input))
        return vw_fail(err, VW_EINVAL, "to clip a part of the output, give the input's range");
    vw_limits range = run->range;
    if (!run->has_range &&
        (plan->clips || truncates_fractions(plan) || vw_run_counts_saturated(run)))
        VW_TRY(vw_run_find_range(run, input, &range, err));
    if (vw_plan_has_constant(plan) && vw_plan_constant_is_valid(plan))
        range = vw_limits_joined(range, (vw_limits){plan->constant, plan->constant});
    const double largest = fmax(fmax(-range.least, range.greatest), 0);
    *tile = (vw_tile){
        .plan = plan,
        .input = input,
        .aux_inputs = run->aux_inputs,
        .tolerance = vw_plan_sums_exactly(plan) ? 0 : fmin(largest * plan->error_bound / 10, 1),
        .range = range};
    return VW_OK;
}
