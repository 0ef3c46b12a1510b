/* Holding a device's output to the precision's promise. */
#ifndef VW_CHECK_COMPARE_H
#define VW_CHECK_COMPARE_H

#include "check/layout.h"
#include "plan/plan.h"

typedef struct vw_verdict {
    char mismatch[192]; /* empty if there is none */
    double error_share;
} vw_verdict;

/* `expected` is the reference's output: in the plan's type where that must match to the bit, and
 * else in float64. `largest` is the input's largest magnitude. */
vw_verdict vw_compare(const vw_plan *plan, const vw_guarded *found, const vw_guarded *expected,
                      double largest);

#endif
