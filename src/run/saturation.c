#include "run/saturation.h"

#include "core/error.h"
#include "core/system.h"
#include "run/halve.h"
#include "run/memory_budget.h"

#include <float.h>
#include <stdlib.h>

static bool saturates(double value, vw_type type, vw_rounding rounding)
{
    return !isnan(value) &&
           !vw_type_holds(type, vw_is_integer(type) ? vw_round(value, (int)rounding, 0) : value);
}

static vw_limits range_of_type(vw_type type)
{
    if (vw_is_integer(type))
        return (vw_limits){(double)vw_integer_min(type), (double)vw_integer_max(type)};
    const double most = type == VW_FLOAT16 ? 65504 : type == VW_FLOAT64 ? DBL_MAX : FLT_MAX;
    return (vw_limits){-most, most};
}

static bool may_saturate(const vw_plan *plan, vw_limits input)
{
    const vw_type type = plan->output.type;
    if (vw_operation_of(plan)->results == VW_RESULTS_OF_ANY_SIZE)
        return vw_is_integer(type) || type == VW_FLOAT16;
    return vw_operation_of(plan)->results == VW_RESULTS_LIKE_INPUT && type != plan->input.type &&
           input.least <= input.greatest &&
           (saturates(input.least, type, plan->rounding) ||
            saturates(input.greatest, type, plan->rounding));
}

bool vw_run_counts_saturated(const vw_run *run)
{
    return run->options.count_saturated && !run->output_on_gpu &&
           may_saturate(run->plan, range_of_type(run->plan->input.type));
}

bool vw_tile_may_saturate(const vw_tile *tile)
{
    return !tile->need.nothing && may_saturate(tile->plan, tile->range);
}

typedef struct counting {
    vw_run *run;
    vw_status (*make)(vw_run *, const vw_tile *, vw_error *);
    vw_type narrow;
    vw_reusable floats;
} counting;

static vw_status count_in(counting *self, const vw_tile *tile, const vw_box *box, vw_error *err)
{
    const vw_plan *plan = tile->plan;
    if (vw_box_bytes(box, &plan->output) > self->floats.bytes && vw_box_count(box) > 1) {
        vw_box halves[2];
        const vw_halving by_need = vw_halving_by_need(plan);
        vw_halve(&by_need, box, halves);
        VW_TRY(count_in(self, tile, &halves[0], err));
        return count_in(self, tile, &halves[1], err);
    }
    VW_TRY(vw_reserve(&self->floats, vw_box_bytes(box, &plan->output), err));
    vw_tile piece = vw_tile_crop(tile, box);
    piece.output = vw_block_packed(self->floats.data, box, &plan->output);
    VW_TRY(self->make(self->run, &piece, err));
    const void *values = self->floats.data;
    for (int64_t i = vw_view_count(&piece.output.view) - 1; i >= 0; i--)
        self->run->report.saturated += saturates(
            plan->real == VW_FLOAT64 ? ((const double *)values)[i] : ((const float *)values)[i],
            self->narrow, plan->rounding);
    return VW_OK;
}

vw_status vw_count_saturated(vw_run *run, const vw_tile *tile,
                             vw_status (*make)(vw_run *, const vw_tile *, vw_error *),
                             vw_error *err)
{
    enum { LEAST_BYTES = 256 << 10, AMPLE_BYTES = 16 << 20 };
    vw_plan plan = *tile->plan;
    plan.output.type = plan.real;
    vw_missing_end_as_nan(&plan.missing, plan.real);
    vw_tile again = *tile;
    again.plan = &plan;

    counting self = {run, make, tile->plan->output.type, {0}};
    const int64_t bytes = vw_min(vw_box_bytes(&tile->output.box, &plan.output),
                                 vw_clamp(vw_memory_budget(run) / 4, LEAST_BYTES, AMPLE_BYTES));
    VW_TRY(vw_reserve(&self.floats, bytes, err));
    const int64_t held = bytes > LEAST_BYTES ? bytes : 0; /* the least is within VW_GRACE_BYTES */
    run->held_bytes += held;
    run->is_counting = true;
    const vw_status status = count_in(&self, &again, &tile->output.box, err);
    run->is_counting = false;
    run->held_bytes -= held;
    free(self.floats.data);
    return status;
}
