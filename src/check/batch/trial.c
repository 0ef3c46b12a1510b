#include "check/batch/trial.h"

#include "check/batch/bounds.h"
#include "core/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One call on the device. Only the gradients by the mapping are two results. */
typedef struct call {
    vw_guarded result[2], scratch;
    vw_mirror result_mirror[2], scratch_mirror;
} call;

enum { OWN, REPEATED, FORWARD, CALL_COUNT };

typedef struct trial {
    vw_check_batch *job;
    vw_gpu *gpu;
    vw_batch_run run;
    vw_batch_data data;
    vw_batch_bounds bounds;
    vw_mirror mirror[VW_BATCH_INPUTS]; /* the first has the queue for all the work */
    vw_guarded expected[2];
    call calls[CALL_COUNT];
    vw_verdict *verdict;
} trial;

/* ---- Running --------------------------------------------------------------------------------- */

/* The reference writes float64, and so loses nothing. But copies must match in their own type, and
 * under PyTorch's rules the input's type sets the precision of the positions. */
static vw_status run_reference(trial *t, vw_error *err)
{
    vw_check_batch *job = t->job;
    const bool keeps_floats = job->scaling.as_pytorch && job->function == VW_RESIZE_GRADIENT &&
                              !vw_check_batch_is_double(job);
    for (int i = 0; i < 2; i++) {
        vw_tensor result = vw_check_batch_result(job, job->function, i);
        if (!result.type)
            continue;
        if (!vw_check_batch_copies(job))
            result.type = keeps_floats ? VW_FLOAT32 : VW_FLOAT64;
        VW_TRY(vw_guarded_alloc_tensor(&result, VW_PLANAR, NULL, &t->expected[i], err));
    }
    return vw_call_reference(job, job->function, t->data.input, t->expected, t->run.threads, err);
}

static vw_status hand_over(trial *t, const vw_guarded *guarded, vw_mirror *mirror,
                           vw_tensor *tensor, vw_error *err)
{
    *tensor = vw_tensor_of_view(&guarded->view);
    if (!guarded->view.type || !t->gpu)
        return VW_OK;
    if (!mirror->gpu) {
        void *queue = t->mirror[VW_IMAGE].queue;
        *mirror = (vw_mirror){t->gpu, guarded, .queue = queue, .borrows_queue = queue};
        VW_TRY(vw_mirror_upload(mirror, err));
    }
    tensor->data = mirror->memory;
    return VW_OK;
}

typedef struct scratch_request {
    trial *trial;
    call *call;
} scratch_request;

/* The memory starts at its allocation, as a cl_mem must, so all its guards come after it. */
static void *give_scratch(void *context, int64_t bytes)
{
    const scratch_request *request = context;
    call *made = request->call;
    vw_tensor scratch = {.type = VW_UINT8, .size = {bytes, 1, 1, 1, 1}};
    if (vw_guarded_alloc_tensor(&scratch, VW_PLANAR, NULL, &made->scratch, NULL) != VW_OK)
        return NULL;
    made->scratch.view.offset = 0;
    return hand_over(request->trial, &made->scratch, &made->scratch_mirror, &scratch, NULL) == VW_OK
               ? scratch.data
               : NULL;
}

static vw_status run_device(trial *t, vw_batch_function function, call *made, vw_error *err)
{
    vw_check_batch *job = t->job;
    vw_tensor input[VW_BATCH_INPUTS], result[2];
    for (int role = 0; role < VW_BATCH_INPUTS; role++)
        VW_TRY(hand_over(t, &t->data.input[role], &t->mirror[role], &input[role], err));
    const vw_layout layout = function == VW_MAPPING_GRADIENT ? job->field_layout : job->layout;
    for (int i = 0; i < 2; i++) {
        result[i] = vw_check_batch_result(job, function, i);
        if (result[i].type)
            VW_TRY(
                vw_guarded_alloc_tensor(&result[i], layout, &job->random, &made->result[i], err));
        VW_TRY(hand_over(t, &made->result[i], &made->result_mirror[i], &result[i], err));
    }
    vw_batch_run run = t->run;
    run.queue = t->mirror[VW_IMAGE].queue;
    run.get_scratch = job->gives_scratch ? give_scratch : NULL;
    run.scratch_context = &(scratch_request){t, made};
    VW_TRY(vw_call_batch(job, function, input, result, &run, err));
    for (int i = 0; i < 2; i++)
        VW_TRY(vw_mirror_download(&made->result_mirror[i], err));
    return vw_mirror_download(&made->scratch_mirror, err);
}

/* ---- Comparing ------------------------------------------------------------------------------- */

static void object(trial *t, const char *mismatch)
{
    if (!*t->verdict->mismatch)
        snprintf(t->verdict->mismatch, sizeof t->verdict->mismatch, "%s", mismatch);
}

/* The error that value `i` of a result may have. It is infinite at a doubtful voxel. */
static double allowed_at(const trial *t, int number, int64_t i)
{
    const vw_check_batch *job = t->job;
    const vw_tensor *values = &job->tensor[VW_VALUES];
    if (job->function == VW_MAPPING_GRADIENT)
        return number ? vw_guarded_value(&t->bounds.of_field, i)
                      : t->bounds.of_matrix[vw_listed_axis(job, (int)(i % (job->ndim + 1)))];
    if (vw_check_batch_transposes(job))
        return t->bounds.of_image;
    if (t->bounds.is_doubtful &&
        t->bounds.is_doubtful[i % (vw_voxels_of_item(values) * values->size[VW_FRAME])])
        return INFINITY;
    return t->bounds.of_values;
}

/* The order of a sum decides between an infinity and NaN. */
static bool agrees(const trial *t, vw_type type, double found, double exact, double allowed)
{
    if (isfinite(exact))
        return vw_could_round_to(type, t->job->options.rounding, found, exact, allowed);
    return vw_is_integer(type) || !isfinite(found);
}

static void compare_result(trial *t, int number)
{
    const vw_guarded *found = &t->calls[OWN].result[number], *expected = &t->expected[number];
    const vw_type type = found->view.type;
    const bool copies = vw_check_batch_copies(t->job);
    const bool shows_error = !copies && (type == VW_FLOAT64 ||
                                         (type == VW_FLOAT32 && !vw_check_batch_is_double(t->job)));
    for (int64_t i = 0; i < vw_view_count(&found->view) && !*t->verdict->mismatch; i++) {
        const double value = vw_guarded_value(found, i), exact = vw_guarded_value(expected, i);
        const double allowed = allowed_at(t, number, i);
        if (isinf(allowed))
            continue;
        const bool is_right = copies ? vw_guarded_get(found, i) == vw_guarded_get(expected, i) ||
                                           (isnan(value) && isnan(exact))
                                     : agrees(t, type, value, exact, allowed);
        if (!is_right)
            vw_describe_mismatch(t->verdict, &found->view, i, value, exact);
        else if (shows_error && allowed > 0 && isfinite(value - exact))
            t->verdict->error_share = fmax(t->verdict->error_share, fabs(value - exact) / allowed);
    }
}

static void compare_repeat(trial *t)
{
    const vw_guarded *first = t->calls[OWN].result, *second = t->calls[REPEATED].result;
    for (int64_t i = vw_view_count(&first->view) - 1; i >= 0; i--)
        if (vw_guarded_get(first, i) != vw_guarded_get(second, i))
            object(t, "a second deterministic splat gave other bits");
}

/* The inner product of an input and a result. Adds up the squares of its terms' allowed errors,
 * which include the rounding to the result's type. */
static double inner_product(const vw_guarded *input, const vw_guarded *result, double allowed,
                            double *squares)
{
    const vw_type type = result->view.type;
    const double rounding = type == VW_BFLOAT16  ? 0x1p-8
                            : type == VW_FLOAT16 ? 0x1p-11
                            : type == VW_FLOAT32 ? 0x1p-24
                                                 : 0x1p-53;
    const double least_normal = type == VW_FLOAT16 ? 0x1p-14 : 0;
    double sum = 0;
    for (int64_t i = vw_view_count(&input->view) - 1; i >= 0; i--) {
        const double factor = vw_guarded_value(input, i), value = vw_guarded_value(result, i);
        const double error = factor * (allowed + rounding * fmax(fabs(value), least_normal));
        sum += factor != 0 ? factor * value : 0;
        *squares += factor != 0 ? error * error : 0;
    }
    return sum;
}

/* <Ax, y> = <x, A^T y>. Independent errors pass six times the root of their bounds' squares less
 * than once in thirty million times (Hoeffding). */
static void compare_products(trial *t)
{
    double squares = 0;
    const double forward = inner_product(&t->data.input[VW_VALUES], t->calls[FORWARD].result,
                                         t->bounds.of_values, &squares);
    const double backward =
        inner_product(&t->data.input[VW_IMAGE], t->calls[OWN].result, t->bounds.of_image, &squares);
    char words[sizeof t->verdict->mismatch];
    snprintf(words, sizeof words, "<Ax, y> is %.17g, but <x, A^T y> is %.17g", forward, backward);
    if (fabs(forward - backward) > 6 * sqrt(squares))
        object(t, words);
}

static void inspect_guards(trial *t, const call *made)
{
    for (int i = 0; i < 2; i++)
        if (!vw_guarded_is_intact(&made->result[i]))
            object(t, "memory beside the output's values was written");
    if (!vw_guarded_is_intact_from(&made->scratch, made->scratch.view.size[VW_X]))
        object(t, "memory beyond the scratch memory was written");
}

/* ---- All of a job ---------------------------------------------------------------------------- */

static vw_status run_trial(trial *t, vw_error *err)
{
    vw_check_batch *job = t->job;
    VW_TRY(vw_batch_data_make(job, &t->data, err));
    VW_TRY(vw_batch_bounds_find(job, &t->data, t->run.threads, &t->bounds, err));
    VW_TRY(run_reference(t, err));
    VW_TRY(run_device(t, job->function, &t->calls[OWN], err));
    for (int i = 0; i < 2; i++)
        compare_result(t, i);
    if (job->deterministic) {
        VW_TRY(run_device(t, job->function, &t->calls[REPEATED], err));
        compare_repeat(t);
    }
    /* A stride of 0 repeats the errors, which are then not independent. */
    if (vw_check_batch_transposes(job) && !job->non_finite && job->broadcast < 0) {
        VW_TRY(run_device(t, vw_check_batch_resizes(job) ? VW_RESIZE_BATCH : VW_WARP_BATCH,
                          &t->calls[FORWARD], err));
        compare_products(t);
    }
    for (int i = 0; i < CALL_COUNT; i++)
        inspect_guards(t, &t->calls[i]);
    return VW_OK;
}

static void end_trial(trial *t)
{
    for (call *made = t->calls; made < t->calls + CALL_COUNT; made++) {
        vw_mirror_release(&made->scratch_mirror);
        free(made->scratch.view.base);
        for (int i = 0; i < 2; i++) {
            vw_mirror_release(&made->result_mirror[i]);
            free(made->result[i].view.base);
        }
    }
    for (int role = VW_BATCH_INPUTS - 1; role >= 0; role--)
        vw_mirror_release(&t->mirror[role]);
    for (int i = 0; i < 2; i++)
        free(t->expected[i].view.base);
    vw_batch_bounds_release(&t->bounds);
    vw_batch_data_release(&t->data);
}

vw_status vw_try_batch(vw_check_batch *job, vw_gpu *gpu, const vw_batch_run *run,
                       vw_verdict *verdict, vw_error *err)
{
    trial t = {job, gpu, *run, .verdict = verdict};
    t.run.memory = gpu ? gpu->driver->memory : VW_MEMORY_HOST;
    t.run.deterministic = job->deterministic;
    const vw_status status = run_trial(&t, err);
    end_trial(&t);
    return status;
}
