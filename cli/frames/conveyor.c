/* Frame n uses slot n % frames_in_flight. Each stage counts the frames that it has finished, and
 * waits for its neighbours' counts. */
#include "frames/conveyor.h"

#include "cap.h"
#include "frames/standard.h"
#include "messages.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { READING, COMPUTING, WRITING, STAGE_COUNT };

typedef struct stage {
    struct conveyor *belt;
    int64_t frames_done;
    bool has_ended;
    vw_error error; /* VW_OK unless it failed */
} stage;

typedef struct conveyor {
    const conveyor_job *work;
    vw_image inputs[MOST_FRAMES_IN_FLIGHT], outputs[MOST_FRAMES_IN_FLIGHT];
    int64_t input_bytes, output_bytes;
    int stop[2]; /* a pipe, whose closing wakes a reader that waits for input */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    stage stages[STAGE_COUNT];
} conveyor;

/* Waits for a frame to take and a slot to put it in. False if one of them will never come. */
static bool await_turn(conveyor *belt, int index)
{
    const int64_t frame = belt->stages[index].frames_done;
    const stage *before = index > READING ? &belt->stages[index - 1] : NULL;
    const stage *after = index < WRITING ? &belt->stages[index + 1] : NULL;
    pthread_mutex_lock(&belt->lock);
    bool has_frame, has_slot, is_over;
    for (;; pthread_cond_wait(&belt->changed, &belt->lock)) {
        has_frame = !before || before->frames_done > frame;
        has_slot = !after || after->frames_done + belt->work->frames_in_flight > frame;
        is_over = belt->stages[WRITING].has_ended || (after && after->has_ended) ||
                  (!has_frame && before->has_ended);
        if (is_over || (has_frame && has_slot))
            break;
    }
    pthread_mutex_unlock(&belt->lock);
    return !is_over;
}

static void announce(stage *self, bool has_ended)
{
    pthread_mutex_lock(&self->belt->lock);
    self->has_ended = has_ended;
    self->frames_done += !has_ended;
    pthread_cond_broadcast(&self->belt->changed);
    pthread_mutex_unlock(&self->belt->lock);
}

/* False at the input's end. */
static bool read_frame(conveyor *belt, int64_t frame, char *bytes, vw_error *err)
{
    int64_t count;
    return read_standard_input(bytes, belt->input_bytes, belt->stop[0], &count, err) == VW_OK &&
           check_whole_frames(frame * belt->input_bytes + count, belt->input_bytes, err) == VW_OK &&
           count > 0;
}

/* False if the stage cannot go on. */
static bool do_frame(conveyor *belt, int index, int64_t frame, vw_error *err)
{
    const conveyor_job *work = belt->work;
    const vw_buffer *input = &belt->inputs[frame % work->frames_in_flight].buffer;
    const vw_buffer *output = &belt->outputs[frame % work->frames_in_flight].buffer;
    switch (index) {
    case READING: return read_frame(belt, frame, input->data, err);
    case COMPUTING: return work->compute(work->context, input, output, err) == VW_OK;
    default: return write_standard_output(output->data, belt->output_bytes, err) == VW_OK;
    }
}

static void *run_stage(void *context)
{
    stage *self = context;
    const int index = (int)(self - self->belt->stages);
    while (await_turn(self->belt, index)) {
        vw_error error = {VW_OK, ""};
        if (!do_frame(self->belt, index, self->frames_done, &error)) {
            self->error = error;
            break;
        }
        announce(self, false);
    }
    announce(self, true);
    return NULL;
}

static bool start_stage(stage *self, pthread_t *thread)
{
    const int failure = pthread_create(thread, NULL, run_stage, self);
    if (failure) {
        set_error(&self->error, VW_ENOMEM, "cannot start a thread: %s", strerror(failure));
        announce(self, true);
    }
    return !failure;
}

static vw_status run_stages(conveyor *belt, vw_error *err)
{
    if (pipe(belt->stop) != 0)
        return fail(err, VW_EIO, "cannot make a pipe: %s", strerror(errno));
    pthread_t reader, writer;
    const bool reads = start_stage(&belt->stages[READING], &reader);
    const bool writes = start_stage(&belt->stages[WRITING], &writer);
    run_stage(&belt->stages[COMPUTING]);
    close(belt->stop[1]);
    if (reads)
        pthread_join(reader, NULL);
    if (writes)
        pthread_join(writer, NULL);
    close(belt->stop[0]);
    /* A later stage's failure stops the reader in the middle of a frame, so it comes first. */
    for (int index = WRITING; index >= READING; index--)
        if (belt->stages[index].error.status != VW_OK) {
            *err = belt->stages[index].error;
            return err->status;
        }
    return VW_OK;
}

static vw_status allocate_slots(conveyor *belt, vw_error *err)
{
    const conveyor_job *work = belt->work;
    TRY(vw_image_bytes(&work->input, &belt->input_bytes, err));
    TRY(vw_image_bytes(&work->output, &belt->output_bytes, err));
    for (int slot = 0; slot < work->frames_in_flight; slot++) {
        TRY(vw_image_alloc(&work->input, &belt->inputs[slot], err));
        TRY(vw_image_alloc(&work->output, &belt->outputs[slot], err));
        count_against_cap(work->args, &belt->inputs[slot]);
        count_against_cap(work->args, &belt->outputs[slot]);
    }
    return VW_OK;
}

vw_status convey_frames(const conveyor_job *work, vw_error *err)
{
    conveyor belt = {
        .work = work, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    for (int index = 0; index < STAGE_COUNT; index++)
        belt.stages[index].belt = &belt;
    vw_status status = allocate_slots(&belt, err);
    if (status == VW_OK)
        status = run_stages(&belt, err);
    for (int slot = 0; slot < MOST_FRAMES_IN_FLIGHT; slot++) {
        vw_image_free(&belt.inputs[slot]);
        vw_image_free(&belt.outputs[slot]);
    }
    return status;
}
