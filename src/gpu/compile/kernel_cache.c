#include "gpu/compile/kernel_cache.h"

#include "core/error.h"
#include "core/system.h"
#include "gpu/compile/disk_cache.h"

#include <stdlib.h>
#include <string.h>

typedef struct vw_loaded_kernel {
    vw_variant variant;
    void *kernel;
    struct vw_loaded_kernel *next;
} vw_loaded_kernel;

static vw_status load_or_compile(const vw_gpu *gpu, const char *source, int registers,
                                 void **kernel, vw_error *err)
{
    const vw_cache_key key = vw_cache_key_of(gpu->context.info, source);
    vw_binary cached = {0}, compiled = {0};
    const bool loaded = vw_cache_read(&key, &cached) &&
                        gpu->driver->load(&gpu->context, &cached, registers, kernel, NULL) == VW_OK;
    free(cached.data);
    if (loaded)
        return VW_OK;
    const vw_status status =
        gpu->driver->compile(&gpu->context, source, registers, kernel, &compiled, err);
    if (status == VW_OK && compiled.data)
        vw_cache_write(&key, &compiled);
    free(compiled.data);
    return status;
}

static vw_status add_kernel(vw_gpu *gpu, const vw_variant *variant, void **kernel, vw_error *err)
{
    vw_loaded_kernel *added = malloc(sizeof *added);
    char *source = vw_variant_source(variant);
    const vw_status status = added && source
                                 ? load_or_compile(gpu, source, variant->registers, kernel, err)
                                 : vw_fail(err, VW_ENOMEM, "there is no memory for a kernel");
    free(source);
    if (status != VW_OK) {
        free(added);
        return status;
    }
    *added = (vw_loaded_kernel){*variant, *kernel, gpu->kernels};
    gpu->kernels = added;
    return VW_OK;
}

vw_status vw_gpu_kernel(vw_gpu *gpu, const vw_variant *variant, void **kernel, double *seconds,
                        vw_error *err)
{
    vw_status status = VW_OK;
    pthread_mutex_lock(&gpu->lock);
    const vw_loaded_kernel *known = gpu->kernels;
    while (known && memcmp(&known->variant, variant, sizeof *variant) != 0)
        known = known->next;
    if (known) {
        *kernel = known->kernel;
    } else {
        const double start = vw_seconds();
        status = add_kernel(gpu, variant, kernel, err);
        *seconds += vw_seconds() - start;
    }
    pthread_mutex_unlock(&gpu->lock);
    return status;
}
