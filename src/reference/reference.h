/* The slow, plain, double-precision implementation that every fast path is checked against. */
#ifndef VW_REFERENCE_REFERENCE_H
#define VW_REFERENCE_REFERENCE_H

#include "plan/backend.h"

vw_status vw_reference_open(vw_backend **backend, vw_error *err);

#endif
