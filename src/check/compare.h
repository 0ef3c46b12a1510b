/* Comparing a device's output with the reference's, within the precision's error bound. */
#ifndef VW_CHECK_COMPARE_H
#define VW_CHECK_COMPARE_H

#include "check/images.h"
#include "plan/plan.h"

typedef struct vw_verdict {
    char mismatch[192]; /* empty if there is none */
    double error_share;
} vw_verdict;

/* Whether a value within `allowed` of the exact one could be stored as `found`. */
bool vw_could_round_to(vw_type type, vw_rounding rounding, double found, double exact,
                       double allowed);

/* Says that value number `index` of the view is wrong. */
void vw_describe_mismatch(vw_verdict *verdict, const vw_view *view, int64_t index, double found,
                          double exact);

/* Whether the reference's output is to have the plan's own type. Otherwise it has float64. */
bool vw_bits_must_match(const vw_plan *plan);

/* `expected` is the reference's output, and `also_right` another or NULL. `largest` is the input's
 * largest magnitude, and `steepness` the indices in a unit of a gradient's coordinates. */
vw_verdict vw_compare(const vw_plan *plan, const vw_guarded *found, const vw_guarded *expected,
                      const vw_guarded *also_right, double largest, double steepness);

/* Compares a job that ends a chain. */
vw_verdict vw_compare_fields(const vw_plan *plan, const vw_guarded *found,
                             const vw_guarded *expected);

/* Compares an argmax. `scores` holds each class's as float64, and NaN outside. */
vw_verdict vw_compare_classes(const vw_plan *plan, const vw_guarded *found,
                              const vw_guarded *expected, const vw_guarded *scores, double largest);

#endif
