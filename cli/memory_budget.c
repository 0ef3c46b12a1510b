#include "memory_budget.h"

#include "external.h"
#include "messages.h"
#include "standard_streams.h"

#include <voxwarp/threads.h>

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

static bool caps_whole_process(const arguments *args)
{
    const char *counted = getenv("VOXWARP_CAP");
    return arg_find(args, OPT_MAX_MEMORY) && !(counted && strcmp(counted, "buffers") == 0);
}

vw_run_options run_options_from_flags(const arguments *args)
{
    const bool whole_process = caps_whole_process(args);
    return (vw_run_options){
        .struct_size = sizeof(vw_run_options),
        .device = arg_text(args, OPT_DEVICE),
        .threads = arg_int(args, OPT_THREADS),
        .max_memory = arg_whole(args, OPT_MAX_MEMORY),
        .max_device_memory = arg_whole(args, OPT_MAX_DEVICE_MEMORY),
        .repeats = args->inputs_left,
        .whole_process = whole_process,
        .reserved_memory = whole_process && args->external ? args->external->reserved_bytes() : 0,
        .count_saturated = arg_find(args, OPT_TYPE) != NULL,
    };
}

void keep_heap_lean(const arguments *args)
{
#ifdef M_MMAP_THRESHOLD
    if (!caps_whole_process(args))
        return;
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
    mallopt(M_ARENA_MAX, 1); /* or each of a decoder's threads keeps the chunks that it has freed */
#else
    (void)args;
#endif
}

void count_against_cap(const arguments *args, const vw_image *image)
{
    int64_t bytes;
    if (caps_whole_process(args) && vw_image_bytes(&image->info, &bytes, NULL) == VW_OK)
        memset(image->buffer.data, 0, (size_t)bytes);
}

int64_t most_bytes_to_hold(const arguments *args)
{
    enum { SHARES = 8 };    /* a job may hold several such images */
    if (is_video_job(args)) /* each frame of a video needs the whole mask and field */
        return INT64_MAX;
    if (arg_find(args, OPT_MAX_MEMORY))
        return arg_whole(args, OPT_MAX_MEMORY) / SHARES + 1;
    vw_device_info cpu = {.struct_size = sizeof cpu};
    vw_device_describe(0, &cpu);
    return cpu.memory / 2 / SHARES;
}

int thread_count(const arguments *args)
{
    int threads = arg_int(args, OPT_THREADS);
    if (!threads)
        vw_get_num_threads(&threads, NULL);
    return threads;
}

int compressing_threads(const arguments *args)
{
    enum { CAP_PER_THREAD = 96 << 20 };
    const int asked = thread_count(args);
    const int64_t allowed = 1 + arg_whole(args, OPT_MAX_MEMORY) / CAP_PER_THREAD;
    if (!caps_whole_process(args) || allowed >= asked)
        return asked;
    return (int)allowed;
}

vw_status hold_image(const arguments *args, held_image *held, vw_error *err)
{
    const vw_image_info *info = vw_reader_info(held->reader);
    int64_t bytes;
    TRY(vw_image_bytes(info, &bytes, err));
    if (bytes <= most_bytes_to_hold(args)) {
        TRY(vw_image_alloc(info, &held->image, err));
        const vw_part all = {vw_box_of_image(info), held->image.buffer};
        return vw_reader_read(held->reader, &all, err);
    }
    TRY(vw_reader_spool(held->reader, err));
    held->source.struct_size = sizeof held->source;
    vw_reader_source(held->reader, &held->source);
    held->image = (vw_image){*info, {.memory = VW_MEMORY_SOURCE, .data = &held->source}};
    return VW_OK;
}

void held_image_release(held_image *held)
{
    if (held->image.buffer.memory == VW_MEMORY_HOST)
        vw_image_free(&held->image);
    vw_reader_close(held->reader);
}
