/* The slow, plain, double-precision implementation that every fast path is checked against. */
#ifndef VW_REFERENCE_REFERENCE_H
#define VW_REFERENCE_REFERENCE_H

#include "plan/backend.h"
#include "plan/batch/stage.h"

vw_status vw_reference_open(vw_backend **backend, vw_error *err);

/* Runs a stage of a job on batches, in double precision. */
void vw_reference_batch(const vw_batch_stage *stage, int threads);

#endif
