/* The GPU variants that vw_check's jobs on batches would launch. A program that uses this is linked
 * with --wrap=vw_list_on_gpu. */
#ifndef VW_TESTS_ENGINE_BATCH_VARIANTS_H
#define VW_TESTS_ENGINE_BATCH_VARIANTS_H

#include "check/batch/job.h"
#include "gpu/compile/variant.h"

typedef void (*variant_visitor)(void *context, const vw_variant *variant);

/* It needs no GPU, and runs nothing. */
void visit_batch_variants(const vw_check_batch *job, variant_visitor visit, void *context);

#endif
