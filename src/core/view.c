#include "core/view.h"

#include <stdlib.h>
#include <string.h>

int64_t vw_box_count(const vw_box *box)
{
    return box->size[VW_X] * box->size[VW_Y] * box->size[VW_Z] * box->size[VW_FRAME];
}

bool vw_box_contains(const vw_box *outer, const vw_box *inner)
{
    for (int a = 0; a < VW_BOX_AXES; a++)
        if (inner->size[a] < 1 || inner->start[a] < outer->start[a] ||
            inner->size[a] > outer->size[a] ||
            inner->start[a] - outer->start[a] > outer->size[a] - inner->size[a])
            return false;
    return true;
}

void vw_box_extend(vw_box *box, const vw_box *other)
{
    if (!vw_box_count(box))
        *box = *other;
    for (int a = 0; a < VW_BOX_AXES; a++) {
        const int64_t end = vw_max(box->start[a] + box->size[a], other->start[a] + other->size[a]);
        box->start[a] = vw_min(box->start[a], other->start[a]);
        box->size[a] = end - box->start[a];
    }
}

bool vw_box_intersect(const vw_box *a, const vw_box *b, vw_box *shared)
{
    for (int i = 0; i < VW_BOX_AXES; i++) {
        const int64_t end = vw_min(a->start[i] + a->size[i], b->start[i] + b->size[i]);
        shared->start[i] = vw_max(a->start[i], b->start[i]);
        shared->size[i] = end - shared->start[i];
        if (shared->size[i] < 1)
            return false;
    }
    return true;
}

vw_view vw_view_of_part(const vw_part *part, const vw_image_info *info)
{
    static const int64_t left_at_zero[VW_VIEW_AXES];
    vw_view view = vw_view_packed(part->buffer.data, &part->box, info);
    view.offset = part->buffer.offset;
    if (memcmp(part->buffer.stride, left_at_zero, sizeof left_at_zero) != 0)
        memcpy(view.stride, part->buffer.stride, sizeof view.stride);
    return view;
}

vw_part vw_part_with_strides(const vw_part *part, const vw_image_info *info)
{
    vw_part complete = *part;
    const vw_view view = vw_view_of_part(part, info);
    memcpy(complete.buffer.stride, view.stride, sizeof view.stride);
    return complete;
}

vw_view vw_view_packed(void *base, const vw_box *box, const vw_image_info *info)
{
    vw_view view = {.base = base, .type = info->type};
    memcpy(view.size, box->size, sizeof box->size);
    view.size[VW_COMPONENT] = vw_max(info->components, 1);
    view.stride[VW_COMPONENT] = (int64_t)vw_type_size(info->type);
    view.stride[VW_X] = view.stride[VW_COMPONENT] * view.size[VW_COMPONENT];
    for (int a = VW_Y; a < VW_BOX_AXES; a++)
        view.stride[a] = view.stride[a - 1] * view.size[a - 1];
    return view;
}

void vw_view_narrow(vw_view *view, int axis, int64_t first, int64_t size)
{
    view->offset += first * view->stride[axis];
    view->size[axis] = size;
}

vw_view vw_view_crop(const vw_view *view, const vw_box *outer, const vw_box *inner)
{
    vw_view piece = *view;
    for (int a = 0; a < VW_BOX_AXES; a++)
        vw_view_narrow(&piece, a, inner->start[a] - outer->start[a], inner->size[a]);
    return piece;
}

int64_t vw_view_count(const vw_view *view)
{
    int64_t count = 1;
    for (int a = 0; a < VW_VIEW_AXES; a++)
        count *= view->size[a];
    return count;
}

int64_t vw_view_bytes(const vw_view *view)
{
    return vw_view_count(view) * (int64_t)vw_type_size(view->type);
}

void vw_view_span(const vw_view *view, int64_t *low, int64_t *high)
{
    *low = view->offset;
    *high = view->offset + (int64_t)vw_type_size(view->type);
    for (int a = 0; a < VW_VIEW_AXES; a++) {
        const int64_t reach = (view->size[a] - 1) * view->stride[a];
        *(reach < 0 ? low : high) += reach;
    }
}

/* ---- Copying, on the thread pool ------------------------------------------------------------- */

/* A copy as nested loops, innermost first, after axes that continue each other are merged. */
typedef struct copy_job {
    char *to;
    const char *from;
    int64_t value_bytes, count, task_count;
    int depth;
    struct copy_loop {
        int64_t size, to_stride, from_stride;
    } loop[VW_VIEW_AXES];
} copy_job;

static void plan_loops(copy_job *job, const vw_view *to, const vw_view *from)
{
    struct copy_loop sorted[VW_VIEW_AXES];
    int count = 0;
    for (int a = 0; a < VW_VIEW_AXES; a++) {
        if (to->size[a] == 1)
            continue;
        int at = count++;
        for (; at > 0 && llabs(sorted[at - 1].to_stride) > llabs(to->stride[a]); at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = (struct copy_loop){to->size[a], to->stride[a], from->stride[a]};
    }
    job->loop[0] = count ? sorted[0] : (struct copy_loop){1, 0, 0};
    job->depth = 1;
    for (int i = 1; i < count; i++) {
        struct copy_loop *inner = &job->loop[job->depth - 1];
        if (sorted[i].to_stride == inner->to_stride * inner->size &&
            sorted[i].from_stride == inner->from_stride * inner->size)
            inner->size *= sorted[i].size;
        else
            job->loop[job->depth++] = sorted[i];
    }
    /* Starting a run costs more than striding does, so the few values of a voxel come second. */
    if (job->depth > 1 && job->loop[0].size <= 4 && job->loop[1].size >= 64) {
        const struct copy_loop few = job->loop[0];
        job->loop[0] = job->loop[1];
        job->loop[1] = few;
    }
}

static inline void copy_strided(char *to, const char *from, const struct copy_loop *loop,
                                int64_t count, size_t bytes)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * loop->to_stride, from + i * loop->from_stride, bytes);
}

static void copy_run(const copy_job *job, char *to, const char *from, int64_t count)
{
    const struct copy_loop *loop = &job->loop[0];
    if (loop->to_stride == job->value_bytes && loop->from_stride == job->value_bytes) {
        memcpy(to, from, (size_t)(count * job->value_bytes));
        return;
    }
    switch (job->value_bytes) {
    case 1: copy_strided(to, from, loop, count, 1); break;
    case 2: copy_strided(to, from, loop, count, 2); break;
    case 4: copy_strided(to, from, loop, count, 4); break;
    default: copy_strided(to, from, loop, count, 8); break;
    }
}

static void copy_task(void *context, int64_t index, int worker)
{
    (void)worker;
    const copy_job *job = context;
    const int64_t end = vw_min((index + 1) * job->task_count, job->count);
    for (int64_t at = index * job->task_count; at < end;) {
        char *to = job->to;
        const char *from = job->from;
        int64_t rest = at;
        for (int i = 0; i < job->depth; i++) {
            to += rest % job->loop[i].size * job->loop[i].to_stride;
            from += rest % job->loop[i].size * job->loop[i].from_stride;
            rest /= job->loop[i].size;
        }
        const int64_t run = vw_min(job->loop[0].size - at % job->loop[0].size, end - at);
        copy_run(job, to, from, run);
        at += run;
    }
}

void vw_view_copy(const vw_view *to, const vw_view *from, int threads)
{
    enum { TASK_BYTES = 512 << 10 };
    copy_job job = {.to = vw_view_data(to),
                    .from = vw_view_data(from),
                    .value_bytes = (int64_t)vw_type_size(to->type),
                    .count = vw_view_count(to)};
    job.task_count = TASK_BYTES / job.value_bytes;
    plan_loops(&job, to, from);
    const vw_team team = {.threads = threads};
    vw_parallel_for(&team, vw_ceil_div(job.count, job.task_count), copy_task, &job);
}

enum { PAGE_BYTES = 4096, TOUCH_BYTES = 2 << 20 };

typedef struct stretch {
    char *begin, *end;
} stretch;

/* Tasks end where huge pages do, so that no two threads wait for the same one. */
static void touch_task(void *context, int64_t index, int worker)
{
    (void)worker;
    const stretch *all = context;
    const int64_t first = index * TOUCH_BYTES - (int64_t)((uintptr_t)all->begin % TOUCH_BYTES);
    const int64_t end = vw_min(first + TOUCH_BYTES, all->end - all->begin);
    for (int64_t at = vw_max(first, 0); at < end; at += PAGE_BYTES)
        all->begin[at] = 0;
}

void vw_view_touch(const vw_view *view, int threads)
{
    copy_job job;
    plan_loops(&job, view, view);
    const int64_t bytes = vw_view_bytes(view);
    if (bytes < 2 * TOUCH_BYTES || job.depth > 1 ||
        job.loop[0].to_stride != (int64_t)vw_type_size(view->type))
        return;
    stretch all = {vw_view_data(view), vw_view_data(view) + bytes};
    vw_parallel_for(&(vw_team){.threads = threads}, bytes / TOUCH_BYTES + 2, touch_task, &all);
}
