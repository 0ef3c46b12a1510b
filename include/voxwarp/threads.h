/* How many threads of the CPU a call uses when its options name none. */
#ifndef VOXWARP_THREADS_H
#define VOXWARP_THREADS_H

#include <voxwarp/voxwarp.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gives the first of these that is set: vw_set_num_threads, $VOXWARP_THREADS, $OMP_NUM_THREADS (the
 * first number of its list), and the cores that this process may use. Each call looks anew. A
 * $VOXWARP_THREADS that is not from 1 to 1024 is an error; such an $OMP_NUM_THREADS is ignored. */
VW_API vw_status vw_get_num_threads(int *threads, vw_error *err);

/* Sets the count for later calls on every thread, and in the child of a fork. 0 unsets it. */
VW_API vw_status vw_set_num_threads(int threads, vw_error *err);

#ifdef __cplusplus
}
#endif

#endif
