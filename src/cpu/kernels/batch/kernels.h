/* The CPU's kernels for batches. Each cuts its stage up, and returns false without memory. */
#ifndef VW_CPU_KERNELS_BATCH_KERNELS_H
#define VW_CPU_KERNELS_BATCH_KERNELS_H

#include "cpu/kernels/common/variant.h"
#include "plan/batch/small_stages.h"

#include <stdlib.h>

bool vw_run_resizing(const vw_batch_stage *stage, int threads) VW_PER_VARIANT(vw_run_resizing);
bool vw_run_warp(const vw_batch_stage *stage, int threads) VW_PER_VARIANT(vw_run_warp);
bool vw_run_splat(const vw_batch_stage *stage, int threads) VW_PER_VARIANT(vw_run_splat);
bool vw_run_mapping_gradient(const vw_batch_stage *stage, int threads)
    VW_PER_VARIANT(vw_run_mapping_gradient);

/* The threads that share a stage, each with memory of its own. */
typedef struct vw_workers {
    vw_team team;
    char *memory; /* to release with free; NULL if there is none */
    int64_t bytes_of_each;
} vw_workers;

/* A small stage is not worth waking all the threads for. */
static inline int vw_threads_for(const vw_batch_stage *stage, int threads)
{
    enum { VALUES_FOR_A_THREAD = 1 << 14 };
    const int64_t values =
        vw_max(vw_tensor_count(&stage->tensor[VW_VALUES]),
               stage->kind == VW_BATCH_WARP ? 0 : vw_tensor_count(&stage->tensor[VW_IMAGE]));
    return (int)vw_clamp(values / VALUES_FOR_A_THREAD, 1, threads);
}

static inline vw_workers vw_hire_workers(int threads, int64_t bytes_of_each)
{
    const int64_t bytes = vw_round_up(bytes_of_each, VW_CACHE_LINE);
    return (vw_workers){{.threads = threads}, vw_alloc(threads * bytes), bytes};
}

static inline void *vw_memory_of_worker(const vw_workers *workers, int worker)
{
    return workers->memory + worker * workers->bytes_of_each;
}

/* The address of a voxel in one channel of one item. */
static inline char *vw_address_in(const vw_batch *batch, int role, int item, int channel,
                                  const vw_index voxel[3])
{
    return vw_channel_of(batch, role, item, channel) +
           vw_voxel_offset(&batch->job->layout[role], voxel) * vw_size_of(batch->form.type[role]);
}

/* The bytes from one value to the next along an axis. */
static inline int64_t vw_byte_stride(const vw_batch *batch, int role, int axis)
{
    return batch->job->layout[role].stride[axis] * vw_size_of(batch->form.type[role]);
}

#endif
