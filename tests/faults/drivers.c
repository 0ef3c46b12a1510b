/* The GPUs' drivers, as libstarved sees them. Any call that may allocate can be refused. */
#include "core/error.h"
#include "gpu/drivers/driver.h"
#include "shortage.h"

extern const vw_driver __real_vw_cuda_driver, __real_vw_opencl_driver;
vw_driver __wrap_vw_cuda_driver, __wrap_vw_opencl_driver;

/* That of the context which the thread opened or entered last. */
static _Thread_local const vw_driver *real;
static const vw_gpu_list *cuda_list;
static bool cpus_are_gpus;

enum { MOST_QUEUES = 64 };
static void *queues_with_stray_copies[MOST_QUEUES];
static int stray_count;

int count_stray_copies(void)
{
    return stray_count;
}

/* Passes the status of a call on. If that went well, it has settled whether the queue has any. */
static vw_status note_stray(void *queue, bool has_stray, vw_status status)
{
    if (status != VW_OK)
        return status;
    for (int i = 0; i < stray_count; i++)
        if (queues_with_stray_copies[i] == queue)
            queues_with_stray_copies[i] = queues_with_stray_copies[--stray_count];
    if (has_stray && stray_count < MOST_QUEUES)
        queues_with_stray_copies[stray_count++] = queue;
    return VW_OK;
}

static vw_status ask(vw_error *err)
{
    return refused(DEVICE) ? vw_fail(err, VW_ENOMEM, "the device is out of memory") : VW_OK;
}

static vw_status counted(vw_status status)
{
    note_held(status == VW_OK);
    return status;
}

static void list_cuda(vw_gpu_list *list)
{
    cuda_list = list;
    __real_vw_cuda_driver.list(list);
}

void pass_cpus_off_as_gpus(void)
{
    cpus_are_gpus = true;
}

static void list_opencl(vw_gpu_list *list)
{
    __real_vw_opencl_driver.list(list);
    for (int i = 0; i < list->count && cpus_are_gpus; i++) {
        list->info[i].is_gpu = true;
        list->info[i].lane_hertz = 1e13;
    }
}

static void choose_real(const vw_context *context)
{
    real = &__real_vw_opencl_driver;
    for (int i = 0; cuda_list && i < cuda_list->count; i++)
        if (context->info == &cuda_list->info[i])
            real = &__real_vw_cuda_driver;
}

static vw_status open_context(vw_context *context, vw_error *err)
{
    choose_real(context);
    VW_TRY(ask(err));
    return real->open(context, err);
}

static vw_status enter(const vw_context *context, vw_error *err)
{
    choose_real(context);
    return real->enter(context, err);
}

static vw_status compile(const vw_context *context, const char *source, int registers,
                         void **kernel, vw_binary *binary, vw_error *err)
{
    VW_TRY(ask(err));
    return real->compile(context, source, registers, kernel, binary, err);
}

static vw_status load(const vw_context *context, const vw_binary *binary, int registers,
                      void **kernel, vw_error *err)
{
    VW_TRY(ask(err));
    return real->load(context, binary, registers, kernel, err);
}

static vw_status launch(void *queue, const vw_kernel_call *call, vw_error *err)
{
    VW_TRY(ask(err));
    return real->launch(queue, call, err);
}

static vw_status alloc(const vw_context *context, int64_t bytes, void **buffer, vw_error *err)
{
    VW_TRY(ask(err));
    return counted(real->alloc(context, bytes, buffer, err));
}

static void release(void *buffer)
{
    note_held(-1);
    real->release(buffer);
}

static vw_status pin(const vw_context *context, void *queue, int64_t bytes, vw_pinned *pinned,
                     vw_error *err)
{
    VW_TRY(ask(err));
    return counted(real->pin(context, queue, bytes, pinned, err));
}

static void unpin(void *queue, const vw_pinned *pinned)
{
    note_held(-1);
    real->unpin(queue, pinned);
}

static vw_status upload(void *queue, void *buffer, int64_t offset, const void *from, int64_t bytes,
                        vw_error *err)
{
    VW_TRY(ask(err));
    return note_stray(queue, true, real->upload(queue, buffer, offset, from, bytes, err));
}

static vw_status download(void *queue, void *to, void *buffer, int64_t offset, int64_t bytes,
                          vw_error *err)
{
    VW_TRY(ask(err));
    return note_stray(queue, true, real->download(queue, to, buffer, offset, bytes, err));
}

static vw_status new_texture(const vw_context *context, vw_texture *texture, vw_error *err)
{
    VW_TRY(ask(err));
    return counted(real->new_texture(context, texture, err));
}

static vw_status fill_texture(void *queue, const vw_texture *texture, void *buffer, int64_t offset,
                              vw_error *err)
{
    VW_TRY(ask(err));
    return real->fill_texture(queue, texture, buffer, offset, err);
}

static void release_texture(const vw_texture *texture)
{
    note_held(-1);
    real->release_texture(texture);
}

static vw_status new_queue(const vw_context *context, void **queue, vw_error *err)
{
    VW_TRY(ask(err));
    return counted(real->new_queue(context, queue, err));
}

static void release_queue(void *queue)
{
    note_held(-1);
    real->release_queue(queue);
}

static vw_status synchronize(void *queue, vw_error *err)
{
    return note_stray(queue, false, real->synchronize(queue, err));
}

static vw_status record_event(void *queue, void **event, vw_error *err)
{
    VW_TRY(ask(err));
    return note_stray(queue, false, counted(real->record_event(queue, event, err)));
}

static vw_status wait_event(void *queue, void *event, vw_error *err)
{
    VW_TRY(ask(err));
    return real->wait_event(queue, event, err);
}

static void release_event(void *event)
{
    note_held(-1);
    real->release_event(event);
}

static vw_driver starved(vw_driver driver, void (*list)(vw_gpu_list *))
{
    driver.list = list;
    driver.open = open_context;
    driver.enter = enter;
    driver.compile = compile;
    driver.load = load;
    driver.launch = launch;
    driver.alloc = alloc;
    driver.release = release;
    driver.pin = pin;
    driver.unpin = unpin;
    driver.upload = upload;
    driver.download = download;
    driver.new_texture = new_texture;
    driver.fill_texture = fill_texture;
    driver.release_texture = release_texture;
    driver.new_queue = new_queue;
    driver.release_queue = release_queue;
    driver.synchronize = synchronize;
    driver.record_event = record_event;
    driver.wait_event = wait_event;
    driver.release_event = release_event;
    return driver;
}

__attribute__((constructor)) static void starve_drivers(void)
{
    __wrap_vw_cuda_driver = starved(__real_vw_cuda_driver, list_cuda);
    __wrap_vw_opencl_driver = starved(__real_vw_opencl_driver, list_opencl);
}
