#include "run/choose.h"

#include "core/error.h"
#include "cpu/cpu.h"
#include "plan/operations.h"
#include "reference/reference.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* "auto" tries the drivers in this order. */
static const vw_driver *const drivers[] = {&vw_cuda_driver, &vw_opencl_driver};

/* Parses what follows a driver's name: nothing, or ":N". */
static bool parse_index(const char *text, int *index)
{
    *index = -1;
    if (!*text)
        return true;
    if (text[0] != ':' || !isdigit((unsigned char)text[1]))
        return false;
    char *end;
    const long number = strtol(text + 1, &end, 10);
    *index = (int)vw_min(number, VW_MAX_GPUS);
    return !*end;
}

vw_status vw_device_parse(const char *text, vw_device_name *name, vw_error *err)
{
    static const char *const plain[] = {
        [VW_DEVICE_AUTO] = "auto", [VW_DEVICE_CPU] = "cpu", [VW_DEVICE_REFERENCE] = "reference"};
    const bool from_environment = !text;
    if (from_environment)
        text = getenv("VOXWARP_DEVICE");
    *name = (vw_device_name){.index = -1, .text = text && *text ? text : "auto"};
    for (name->kind = 0; name->kind < VW_DEVICE_GPU; name->kind++)
        if (strcmp(name->text, plain[name->kind]) == 0)
            return VW_OK;
    for (int i = 0; i < VW_COUNT(drivers); i++) {
        const size_t length = strlen(drivers[i]->name);
        name->driver = drivers[i];
        if (strncmp(name->text, drivers[i]->name, length) == 0 &&
            parse_index(name->text + length, &name->index))
            return VW_OK;
    }
    return vw_fail(err, VW_EINVAL, "'%s'%s is not a device; use auto, cpu, cuda[:N] or opencl[:N]",
                   name->text, from_environment ? " (from VOXWARP_DEVICE)" : "");
}

vw_status vw_device_start(const vw_device_name *name, vw_gpu **gpu, vw_error *err)
{
    vw_error cause;
    if (vw_gpu_start(name->driver, (int)vw_max(name->index, 0), gpu, &cause) != VW_OK)
        return vw_fail(err, cause.status, "device %s cannot be used: %s", name->text,
                       cause.message);
    return VW_OK;
}

static vw_status check_abilities(const vw_plan *plan, const vw_gpu_info *info, vw_error *err)
{
    if (vw_plan_needs_double(plan) && !info->has_double)
        return vw_fail(
            err, VW_EDEVICE, "%s lacks double precision, which this job needs%s", info->name,
            vw_plan_positions_need_double(plan)
                ? " for its positions; use another device"
                : "; use another device, or single precision and types other than float64");
    const int64_t *limit = info->largest_texture[plan->input.grid.ndim == 3];
    for (int a = 0; plan->textured && a < plan->input.grid.ndim; a++) {
        if (!limit[a])
            return vw_fail(err, VW_EDEVICE,
                           "%s has no textures; choose another device or precision", info->name);
        if (vw_plan_has_points(plan) && plan->input.grid.size[a] + 2 * (VW_MAX_HALO + 1) > limit[a])
            return vw_fail(
                err, VW_EDEVICE,
                "the image is too long along %c for the textures of %s; choose another precision",
                'x' + a, info->name);
    }
    return VW_OK;
}

static vw_status open_gpu(const vw_request *request, vw_gpu *gpu, vw_choice *choice, vw_error *err)
{
    VW_TRY(check_abilities(request->plan, gpu->context.info, err));
    return vw_gpu_open(gpu, &request->resident, &choice->backend, err);
}

static vw_status open_holder(const vw_request *request, const vw_device_name *name,
                             vw_choice *choice, vw_error *err)
{
    vw_gpu *holder = request->holder;
    const bool names_it = name->kind == VW_DEVICE_GPU && name->driver == holder->driver &&
                          (name->index < 0 || name->index == holder->index);
    /* $VOXWARP_DEVICE is a default for host memory, and does not bar other buffers. */
    if (request->device && name->kind != VW_DEVICE_AUTO && !names_it)
        return vw_fail(err, VW_EINVAL, "a buffer is on %s:%d, so the job cannot run on %s",
                       holder->driver->name, holder->index, name->text);
    return open_gpu(request, holder, choice, err);
}

/* Rough times for a job on host memory. The figures are rounded from the benchmark, and leave out
 * the first touch of the output's pages, which every device pays. */
typedef struct estimate {
    double cpu_seconds;
    double transfer_seconds; /* with the call, on a GPU that is already started */
    double kernel_seconds;   /* on a GPU of speed 1 */
} estimate;

static const double prefilter_ns = 4;

/* In bytes a second: one thread's copying into pinned memory, and the bus. */
static const double thread_copy_rate = 5e9, bus_rate = 30e9;

static const double cpu_call_seconds = 6e-5, gpu_call_seconds = 7e-5;
static const double cores_in_a_gpu = 500;

/* A small job has few tasks, and many threads compete for cores and memory bandwidth. */
static double useful_cores(const vw_plan *plan, double values, int threads)
{
    return fmin(pow(threads, 0.75), 1 + values / vw_operation_of(plan)->values_per_task);
}

/* A small copy keeps few threads busy. */
static double transfer_seconds(double bytes, int threads)
{
    return bytes / fmin(fmin(threads, 1 + bytes / 1e6) * thread_copy_rate, bus_rate);
}

/* How many times the cost of sampling its field a warp takes. */
static double samplings_of(const vw_warp *warp)
{
    const double landmarks = (double)warp->field->image.info.grid.size[VW_X];
    return (warp->form.inverted ? 4 : 1) * (warp->form.has_landmarks ? 1 + landmarks / 8 : 1);
}

static estimate estimate_costs(const vw_plan *plan, const vw_box *output, int threads)
{
    const vw_need need = vw_plan_need(plan, output);
    const double components = (double)plan->input.components;
    const double inputs = (double)vw_box_count(&need.voxels) * components;
    const double outputs = (double)vw_box_count(output) * components;
    double core_seconds = (plan->real == VW_FLOAT64 ? 2e-9 : 1e-9) *
                          (plan->missing.applies || vw_plan_encodes(plan) ? 3 : 1) *
                          (outputs * vw_operation_of(plan)->nanoseconds(plan) +
                           (vw_plan_prefilters(plan) ? inputs * prefilter_ns : 0));
    double bytes = inputs * (double)vw_type_size(plan->input.type) +
                   (double)(vw_box_count(output) * plan->output.components) *
                       (double)vw_type_size(plan->output.type);
    if (vw_plan_has_points(plan))
        bytes += (double)vw_box_count(output) * plan->input.grid.ndim *
                 (double)vw_type_size(plan->positions.points.type);
    for (int i = 0; i < vw_plan_warp_count(plan); i++) {
        const vw_plan *field = &vw_plan_warp(plan, i)->sampling;
        const vw_box voxels = vw_box_of_one_frame(output),
                     used = vw_plan_need(field, &voxels).voxels;
        core_seconds += 2e-9 * (double)vw_box_count(&voxels) * field->input.grid.ndim *
                        samplings_of(vw_plan_warp(plan, i)) *
                        vw_operation_of(field)->nanoseconds(field);
        bytes += (double)vw_box_count(&used) * field->input.grid.ndim *
                 (double)vw_type_size(field->input.type);
    }
    return (estimate){
        cpu_call_seconds + core_seconds / useful_cores(plan, fmax(inputs, outputs), threads),
        gpu_call_seconds + transfer_seconds(bytes, threads), core_seconds / cores_in_a_gpu};
}

static bool is_started(const vw_driver *driver)
{
    for (const vw_gpu *gpu = vw_gpu_started(); gpu; gpu = gpu->next)
        if (gpu->driver == driver && !gpu->adopted)
            return true;
    return false;
}

/* The fastest GPU that can do the job and is not among the `passed` bits, or -1. */
static int fastest_gpu(const vw_plan *plan, const vw_gpu_list *list, uint32_t passed, vw_error *err)
{
    int fastest = -1;
    for (int i = 0; i < list->count && list->info[i].is_gpu; i++)
        if (!(passed >> i & 1) && check_abilities(plan, &list->info[i], err) == VW_OK &&
            (fastest < 0 || vw_gpu_speed(&list->info[i], plan->real) >
                                vw_gpu_speed(&list->info[fastest], plan->real)))
            fastest = i;
    return fastest;
}

/* A GPU that does not start, as when another process holds it, gives way to the next. */
static vw_status open_fastest_gpu(const vw_request *request, const vw_driver *driver,
                                  const estimate *costs, vw_choice *choice, vw_error *err)
{
    const vw_plan *plan = request->plan;
    const vw_gpu_list *list;
    VW_TRY(vw_gpu_list_of(driver, &list, err));
    vw_error_set(err, VW_EDEVICE, "no device is a GPU");
    uint32_t passed = 0;
    for (int i; (i = fastest_gpu(plan, list, passed, err)) >= 0; passed |= 1U << i) {
        const double seconds = costs->transfer_seconds +
                               costs->kernel_seconds / vw_gpu_speed(&list->info[i], plan->real);
        if (seconds >= costs->cpu_seconds && !plan->textured)
            return vw_fail(err, VW_EDEVICE, "by estimate, the cpu is faster than %s",
                           list->info[i].name);
        vw_gpu *gpu;
        if (vw_gpu_start(driver, i, &gpu, err) == VW_OK &&
            open_gpu(request, gpu, choice, err) == VW_OK)
            return VW_OK;
    }
    return VW_EDEVICE;
}

/* A driver is not even loaded unless a fast GPU of it could win. */
static vw_status open_cheapest(const vw_request *request, vw_choice *choice, vw_error *err)
{
    if (request->spares_gpus && !request->plan->textured) {
        strcpy(choice->note, "the cap on memory leaves no room for a GPU's driver");
        return vw_cpu_open(request->threads, &choice->backend, err);
    }
    const estimate costs = estimate_costs(request->plan, &request->box, request->threads);
    for (int i = 0; i < VW_COUNT(drivers); i++) {
        const double start =
            is_started(drivers[i]) ? 0 : drivers[i]->start_seconds / (double)request->repeats;
        vw_error cause;
        if (start + costs.transfer_seconds + costs.kernel_seconds >= costs.cpu_seconds &&
            !request->plan->textured)
            continue;
        if (open_fastest_gpu(request, drivers[i], &costs, choice, &cause) == VW_OK) {
            choice->may_fall_back = !request->plan->textured;
            return VW_OK;
        }
        const size_t used = strlen(choice->note);
        snprintf(choice->note + used, sizeof choice->note - used, "%s%.8s: %.110s",
                 used ? "; " : "", drivers[i]->name, cause.message);
    }
    if (request->plan->textured)
        return vw_fail(err, VW_EDEVICE, "texture precision needs a GPU (%s)", choice->note);
    if (!*choice->note)
        strcpy(choice->note, "by estimate, no GPU would repay its start-up and transfers");
    return vw_cpu_open(request->threads, &choice->backend, err);
}

vw_status vw_device_choose(const vw_request *request, vw_choice *choice, vw_error *err)
{
    *choice = (vw_choice){0};
    vw_device_name name;
    VW_TRY(vw_device_parse(request->device, &name, err));
    if (request->holder)
        return open_holder(request, &name, choice, err);
    if (request->plan->textured && name.kind == VW_DEVICE_CPU)
        return vw_fail(err, VW_EDEVICE,
                       "the cpu has no texture unit; choose a GPU, or another precision");
    vw_gpu *gpu;
    switch (name.kind) {
    case VW_DEVICE_AUTO: return open_cheapest(request, choice, err);
    case VW_DEVICE_CPU: return vw_cpu_open(request->threads, &choice->backend, err);
    case VW_DEVICE_REFERENCE: return vw_reference_open(&choice->backend, err);
    default: VW_TRY(vw_device_start(&name, &gpu, err)); return open_gpu(request, gpu, choice, err);
    }
}
