#include "plan/operations.h"

#include "math/vote.h"
#include "plan/builder.h"

static double taps_along_axes(const vw_plan *plan)
{
    return plan->axis[0].taps + plan->axis[1].taps + plan->axis[2].taps;
}

static double general_ns(const vw_plan *plan)
{
    return (vw_plan_taps(plan) > 8 ? 30 : 6) + 0.1 * vw_plan_taps(plan);
}

static double interpolation_ns(const vw_plan *plan)
{
    const double taps = vw_plan_taps(plan);
    if (plan->general_kernel)
        return plan->axis_aligned ? 1 + 0.1 * taps_along_axes(plan) : general_ns(plan);
    return vw_plan_has_points(plan) ? 4 + taps
           : plan->axis_aligned     ? 0.6 + 0.03 * taps
                                    : 4.5 + 0.15 * taps;
}

static double gaussian_ns(const vw_plan *plan)
{
    return 0.5 + 0.04 * taps_along_axes(plan);
}

/* The warps, which are counted apart, take most of the time. */
static double field_ns(const vw_plan *plan)
{
    return plan->end.quantity == VW_DISPLACEMENT ? 1 : 4;
}

static double gradient_ns(const vw_plan *plan)
{
    return 3 + 0.4 * vw_gradient_length(&plan->gradient);
}

static double mean_ns(const vw_plan *plan)
{
    (void)plan;
    return 2;
}

static double shrink_ns(const vw_plan *plan)
{
    return vw_plan_taps(plan) * (plan->reduction.reduce == VW_REDUCE_MODE ? 1.5 : 0.15);
}

/* clang-format off */
static const vw_operation operations[VW_OP_COUNT] = {
    [VW_OP_INTERPOLATE] = {NULL,       vw_taps_of_positions, vw_add_sampling, interpolation_ns, 3e4,
                           .results = VW_RESULTS_LIKE_INPUT},
    [VW_OP_VOTE]        = {NULL,       vw_taps_of_positions, vw_add_sampling, general_ns, 3e4,
                           .results = VW_RESULTS_LIKE_INPUT},
    [VW_OP_DERIVATIVES] = {NULL,       vw_taps_of_positions, vw_add_sampling, general_ns, 3e4,
                           .results = VW_RESULTS_OF_ANY_SIZE},
    [VW_OP_ARGMAX]      = {"argmax",   vw_taps_of_positions, vw_add_sampling, interpolation_ns, 3e4,
                           .results = VW_RESULTS_ARE_CLASSES},
    [VW_OP_GAUSSIAN]    = {"gaussian", vw_taps_of_positions, vw_add_sampling, gaussian_ns, 4e5,
                           .is_filter = true},
    [VW_OP_FIELD]       = {"field",    vw_taps_of_positions, vw_add_field, field_ns, 3e4,
                           .results = VW_RESULTS_OF_ANY_SIZE},
    [VW_OP_GRADIENT]    = {"gradient", vw_taps_of_windows, vw_add_gradient, gradient_ns, 3e4,
                           .is_filter = true, .results = VW_RESULTS_OF_ANY_SIZE},
    [VW_OP_MEAN]        = {"mean",     vw_taps_of_windows, vw_add_reduction, mean_ns, 4e5,
                           .is_filter = true},
    [VW_OP_SHRINK]      = {"shrink",   vw_taps_of_windows, vw_add_reduction, shrink_ns, 4e5,
                           .is_filter = true, .reads_disjoint = true},
};
/* clang-format on */

const vw_operation *vw_operation_of(const vw_plan *plan)
{
    return &operations[plan->kind];
}

static const char *arithmetic_of(const vw_plan *plan)
{
    if (plan->kind == VW_OP_VOTE && plan->label_rule != VW_NEAREST_VALID)
        return "label vote";
    if (vw_plan_keeps_values(plan) || vw_plan_sums_exactly(plan))
        return "exact";
    return plan->textured             ? "textures"
           : plan->real == VW_FLOAT64 ? "double precision"
                                      : "single precision";
}

/* Text that is cut short where its room ends. Formatting it with snprintf would take a fifth of the
 * time that a small job spends in the library. */
typedef struct line {
    char *text;
    size_t length, room;
} line;

static void append(line *self, const char *words)
{
    while (*words && self->length + 1 < self->room)
        self->text[self->length++] = *words++;
    self->text[self->length] = '\0';
}

static void append_count(line *self, const char *before, int count)
{
    char digits[12] = "", *first = &digits[sizeof digits - 1];
    do
        *--first = (char)('0' + count % 10);
    while (count /= 10);
    append(self, before);
    append(self, first);
}

void vw_plan_describe(const vw_plan *plan, char *text, size_t room)
{
    line said = {text, 0, room};
    if (plan->misses_input) {
        append(&said, "fill");
        return;
    }
    const char *engine = vw_plan_has_points(plan) ? "points"
                         : plan->axis_aligned     ? "separable"
                                                  : "gather";
    const char *name = vw_operation_of(plan)->name;
    append(&said, name ? name : engine);
    const int warps = vw_plan_warp_count(plan);
    if (warps) {
        append_count(&said, " through ", warps);
        append(&said, warps > 1 ? " warps" : " warp");
    }
    if (!vw_plan_has_input(plan))
        return;
    for (int a = 0; a < plan->input.grid.ndim; a++)
        append_count(&said, a ? "x" : ", ", plan->axis[a].taps);
    const bool widened = plan->axis[0].widened || plan->axis[1].widened || plan->axis[2].widened;
    append(&said, widened ? " taps, antialiased" : " taps");
    append(&said, vw_plan_prefilters(plan) ? " after the prefilter" : "");
    append(&said, plan->missing.applies ? ", with missing data" : "");
    append(&said, vw_plan_reorients(plan) ? ", reoriented" : "");
    append(&said, vw_plan_premultiplies(plan) ? ", by alpha, " : ", ");
    append(&said, arithmetic_of(plan));
}
