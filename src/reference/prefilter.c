/* The prefilter as a convolution, where the engines use a recursion. */
#include "core/system.h"
#include "reference/layer.h"

#include <stdlib.h>

enum { RADIUS = 48 }; /* where the response of the largest pole falls to 3e-18 */

typedef struct convolution {
    vw_layer from, to;
    int axis;
    double response[RADIUS + 1];
    double *lines; /* one for each worker */
} convolution;

static void convolve_line(void *context, int64_t number, int worker)
{
    const convolution *job = context;
    const vw_window *window = job->to.window;
    const int a = job->axis, b = (a + 1) % 3, c = (a + 2) % 3;
    const int64_t length = window[a].size + 2 * RADIUS;
    const int64_t along_b = number % window[b].size, along_c = number / window[b].size;
    double *line = job->lines + worker * length;
    int64_t index[3];
    index[b] = window[b].start + along_b;
    index[c] = window[c].start + along_c;
    for (int64_t i = 0; i < length; i++) {
        index[a] = window[a].start - RADIUS + i;
        line[i] = vw_layer_value(&job->from, index);
    }
    for (int64_t i = 0; i < window[a].size; i++) {
        double sum = 0;
        for (int k = RADIUS; k > 0; k--)
            sum += job->response[k] * (line[i + RADIUS - k] + line[i + RADIUS + k]);
        const int64_t offset =
            i * job->to.stride[a] + along_b * job->to.stride[b] + along_c * job->to.stride[c];
        job->to.owned[offset / (int64_t)sizeof(double)] = sum + job->response[0] * line[i + RADIUS];
    }
}

/* Filters a layer along one axis for one pole. Returns false without memory. */
static bool apply_pole(vw_layer *image, int axis, double pole, int threads)
{
    convolution job = {.from = *image, .to = *image, .axis = axis};
    for (int k = 0; k <= RADIUS; k++)
        job.response[k] = (1 - pole) / (1 + pole) * pow(pole, k);
    vw_window *window = &job.to.window[axis];
    if (window->boundary == VW_CLAMP || window->boundary == VW_CONSTANT) {
        window->start -= RADIUS;
        window->size += 2 * RADIUS;
    }
    int64_t bytes = sizeof(double);
    for (int a = 0; a < 3; a++) {
        job.to.stride[a] = bytes;
        bytes *= job.to.window[a].size;
    }
    job.to.type = VW_FLOAT64;
    job.to.border = vw_read_as(image->border, image->reading);
    job.to.reading = VW_READ_VALUES;
    job.to.missing = NULL;
    job.to.mask = NULL;
    job.to.owned = vw_alloc(bytes);
    job.to.data = (const char *)job.to.owned;
    job.lines = vw_alloc(threads * (window->size + 2 * RADIUS) * (int64_t)sizeof(double));
    const bool allocated = job.to.owned && job.lines;
    if (allocated)
        vw_parallel_for(&(vw_team){.threads = threads},
                        bytes / (int64_t)sizeof(double) / window->size, convolve_line, &job);
    free(job.lines);
    free(image->owned);
    *image = job.to;
    return allocated;
}

bool vw_layer_prefilter(vw_layer *image, const vw_plan *plan, int threads)
{
    for (int a = 0; a < 3; a++)
        for (int p = 0; p < VW_POLE_COUNT(plan->axis[a].prefilter); p++)
            if (!apply_pole(image, a, vw_pole(plan->axis[a].prefilter, p), threads))
                return false;
    return true;
}
