#include "gpu/drivers/registry.h"

#include "core/error.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    pthread_mutex_t lock;
    bool listed[2];
    vw_gpu_list list[2];
    vw_gpu *_Atomic started;
    atomic_bool drivers_in_use;
    bool forked_since;
} registry = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Some drivers report a clock of 0 or 1 MHz. */
static const double slowest_lane_hertz = 3e10;

/* A driver's threads do not survive a fork, and calling it then hangs. Nor is our own lock safe. */
static void note_fork(void)
{
    registry.forked_since = registry.drivers_in_use;
    if (!registry.forked_since)
        pthread_mutex_init(&registry.lock, NULL);
}

static void watch_for_fork(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

vw_status vw_gpu_check_fork(vw_error *err)
{
    if (registry.forked_since)
        return vw_fail(err, VW_EDEVICE,
                       "this process was forked after its parent started a GPU driver; start "
                       "workers with spawn, or use the cpu");
    return VW_OK;
}

vw_status vw_gpu_list_of(const vw_driver *driver, const vw_gpu_list **list, vw_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_fork);
    VW_TRY(vw_gpu_check_fork(err));
    const int which = driver == &vw_opencl_driver;
    pthread_mutex_lock(&registry.lock);
    if (!registry.listed[which]) {
        registry.drivers_in_use = true;
        driver->list(&registry.list[which]);
        vw_gpu_info *info = registry.list[which].info;
        for (int i = 0; i < registry.list[which].count; i++)
            info[i].lane_hertz = fmax(info[i].lane_hertz, slowest_lane_hertz);
        registry.listed[which] = true;
        registry.drivers_in_use = registry.list[0].count + registry.list[1].count > 0;
    }
    pthread_mutex_unlock(&registry.lock);
    *list = &registry.list[which];
    return (*list)->count ? VW_OK : vw_fail(err, VW_EDEVICE, "%s", (*list)->absent.message);
}

static vw_status add_gpu(const vw_gpu *wanted, vw_gpu **gpu, vw_error *err)
{
    vw_gpu *added = malloc(sizeof *added);
    if (!added)
        return vw_fail(err, VW_ENOMEM, "there is no memory to start a device");
    *added = *wanted;
    snprintf(added->id, sizeof added->id, "%s:%d", added->driver->name, added->index);
    const vw_status status = added->driver->open(&added->context, err);
    if (status != VW_OK) {
        free(added);
        return status;
    }
    pthread_mutex_init(&added->lock, NULL);
    added->next = registry.started;
    registry.started = *gpu = added;
    return VW_OK;
}

/* A `context` of NULL asks for our own. */
static vw_status find_or_start(const vw_driver *driver, const vw_gpu_list *list, int index,
                               void *context, vw_gpu **gpu, vw_error *err)
{
    const vw_gpu wanted = {
        driver, index, {&list->info[index], context}, .adopted = context != NULL};
    pthread_mutex_lock(&registry.lock);
    for (*gpu = registry.started; *gpu; *gpu = (*gpu)->next)
        if ((*gpu)->context.info == wanted.context.info &&
            (context ? (*gpu)->context.handle == context : !(*gpu)->adopted))
            break;
    const vw_status status = *gpu ? VW_OK : add_gpu(&wanted, gpu, err);
    pthread_mutex_unlock(&registry.lock);
    return status;
}

vw_status vw_gpu_start(const vw_driver *driver, int index, vw_gpu **gpu, vw_error *err)
{
    const vw_gpu_list *list;
    VW_TRY(vw_gpu_list_of(driver, &list, err));
    if (index >= list->count)
        return vw_fail(err, VW_EDEVICE, "the last %s device is %s:%d", driver->name, driver->name,
                       list->count - 1);
    return find_or_start(driver, list, index, NULL, gpu, err);
}

vw_status vw_gpu_of_buffer(const vw_buffer *buffer, const vw_view *view, vw_gpu **gpu,
                           vw_error *err)
{
    const vw_driver *driver =
        buffer->memory == VW_MEMORY_CUDA ? &vw_cuda_driver : &vw_opencl_driver;
    const vw_gpu_list *list;
    VW_TRY(vw_gpu_list_of(driver, &list, err));
    int64_t low, high;
    vw_view_span(view, &low, &high);
    void *device, *context;
    VW_TRY(driver->find_owner(buffer, low, high, &device, &context, err));
    for (int i = 0; i < list->count; i++)
        if (list->info[i].handle == device)
            return find_or_start(driver, list, i, context, gpu, err);
    return vw_fail(err, VW_EDEVICE, "the buffer is on a device that voxwarp cannot use");
}

vw_gpu *vw_gpu_started(void)
{
    return registry.forked_since ? NULL : registry.started;
}
