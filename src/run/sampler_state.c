#include "run/sampler_state.h"

#include "core/error.h"
#include "run/memory_budget.h"
#include "run/parts.h"
#include "run/value_range.h"

#include <stdlib.h>

void vw_sampler_state_release(vw_sampler_state *state)
{
    if (state->gpu)
        vw_gpu_release_sampler(state);
    else
        free(state->memory);
    state->memory = NULL;
}

static vw_status make_state(vw_run *run, const vw_tile *tile, vw_sampler_state *state,
                            bool *needs_mask, vw_error *err)
{
    vw_backend *backend = run->choice.backend;
    const vw_footprint needed = backend->methods->footprint(backend, tile);
    VW_TRY(vw_check_fit(run, &needed, "the sampler", err));
    VW_TRY(backend->methods->keep(backend, needed.sampler_bytes, state, err));
    return backend->methods->run(backend, tile, &needed, needs_mask, err);
}

static vw_status prepare(vw_run *run, const vw_block *input, vw_sampler_state *state, vw_error *err)
{
    const vw_plan *plan = run->plan;
    if (!run->choice.backend->methods->keep)
        return vw_fail(err, VW_EINVAL, "the reference has no samplers; choose another device");
    const vw_input whole = {input, 1};
    state->range = run->range;
    if (!run->has_range && vw_sampler_needs_range(plan))
        VW_TRY(vw_run_find_range(run, whole, &state->range, err));
    if (state->range.least > state->range.greatest)
        state->range = (vw_limits){0, 0};

    vw_tile tile = {
        .plan = plan, .input = whole, .aux_inputs = run->aux_inputs, .sampler_state = state};
    const vw_box point = {.size = {1, 1, 1, plan->input.frames}};
    tile.output = vw_block_packed(NULL, &point, &plan->output);
    tile.need = vw_plan_need(plan, &point);
    VW_TRY(make_state(run, &tile, state, &state->masked, err));
    if (state->masked) {
        vw_sampler_state_release(state);
        tile.masked = true;
        VW_TRY(make_state(run, &tile, state, &(bool){false}, err));
    }
    state->ready = true;
    return VW_OK;
}

vw_status vw_run_prepare_sampler(const vw_plan *plan, const vw_buffer *input,
                                 const vw_run_options *options, vw_sampler_state *state,
                                 vw_error *err)
{
    enum { LIKELY_CALLS = 10 };
    vw_run_options own;
    VW_TRY(vw_options_read(&own, sizeof own, options, "vw_run_options", err));
    own.struct_size = sizeof own;
    own.wait = true;
    own.repeats = own.repeats ? own.repeats : LIKELY_CALLS;
    const vw_part part = {vw_box_of_image(&plan->input), *input};
    vw_block block;
    vw_request request = {.plan = plan, .box = vw_box_of_image(&plan->output)};
    VW_TRY(vw_check_part(&part, &plan->input, "input", &block, err));
    VW_TRY(vw_find_holder(&request, input, &block, &request.resident.input, err));
    vw_run run;
    VW_TRY(vw_run_begin(&run, request, &own, err));
    const vw_status status = prepare(&run, &block, state, err);
    vw_run_end(&run);
    return status;
}
