/* The public list of devices. */
#include "core/error.h"
#include "core/system.h"
#include "cpu/cpu.h"
#include "gpu/memory/workspace.h"

#include <voxwarp/threads.h>

#include <stdio.h>

static void describe_cpu(vw_device_info *info)
{
    *info = (vw_device_info){.id = "cpu", .has_double = true, .memory = vw_memory_size()};
    vw_backend *cpu;
    vw_error cause;
    int threads;
    if (vw_get_num_threads(&threads, &cause) != VW_OK ||
        vw_cpu_open(threads, &cpu, &cause) != VW_OK) {
        snprintf(info->absent, sizeof info->absent, "%.255s", cause.message);
        return;
    }
    snprintf(info->name, sizeof info->name, "%s", cpu->name);
    cpu->methods->close(cpu);
}

/* Counts `*index` down past the driver's entries, unless it is one of them. */
static bool describe_gpu(const vw_driver *driver, int *index, vw_device_info *info)
{
    const vw_gpu_list *list;
    vw_error cause;
    const bool present = vw_gpu_list_of(driver, &list, &cause) == VW_OK;
    const int entries = present ? list->count : 1;
    if (*index >= entries) {
        *index -= entries;
        return false;
    }
    if (!present) {
        snprintf(info->id, sizeof info->id, "%s", driver->name);
        snprintf(info->absent, sizeof info->absent, "%.255s", cause.message);
        return true;
    }
    const vw_gpu_info *gpu = &list->info[*index];
    snprintf(info->id, sizeof info->id, "%s:%d", driver->name, *index);
    snprintf(info->name, sizeof info->name, "%s", gpu->name);
    info->is_gpu = gpu->is_gpu;
    info->has_double = gpu->has_double;
    info->memory = gpu->memory;
    return true;
}

bool vw_device_describe(int index, vw_device_info *info)
{
    if (index < 0 || !info)
        return false;
    vw_device_info described = {0};
    if (index-- == 0)
        describe_cpu(&described);
    else if (!describe_gpu(&vw_cuda_driver, &index, &described) &&
             !describe_gpu(&vw_opencl_driver, &index, &described))
        return false;
    vw_options_write(info, &described, sizeof described);
    return true;
}

void vw_device_release_memory(void)
{
    for (vw_gpu *gpu = vw_gpu_started(); gpu; gpu = gpu->next)
        vw_workspaces_release(gpu);
}
