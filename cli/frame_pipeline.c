/* Video: one plan for every raw frame from standard input to standard output. While a frame is
 * computed, one thread reads the next and another writes the last. */

#include "commands/command.h"
#include "job.h"
#include "memory_budget.h"
#include "messages.h"
#include "standard_streams.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* ---- Three stages, each on a thread ---------------------------------------------------------- */

/* One frame for each of the three stages to work on. */
enum { MOST_FRAMES_IN_FLIGHT = 3 };

typedef struct pipeline_job {
    const arguments *args;
    vw_image_info input, output; /* of one frame */
    int frames_in_flight;
    /* Called in order, on the calling thread. */
    vw_status (*compute)(void *context, const vw_buffer *input, const vw_buffer *output,
                         vw_error *err);
    void *context;
} pipeline_job;

enum { READING, COMPUTING, WRITING, STAGE_COUNT };

typedef struct stage {
    struct pipeline *owner;
    int64_t frames_done;
    bool has_ended;
    vw_error error; /* VW_OK unless the stage failed */
} stage;

/* Frame n uses slot n % frames_in_flight. Each stage counts the frames that it has finished, and
 * waits for its neighbours' counts. */
typedef struct pipeline {
    const pipeline_job *work;
    vw_image inputs[MOST_FRAMES_IN_FLIGHT], outputs[MOST_FRAMES_IN_FLIGHT];
    int64_t input_bytes, output_bytes;
    int stop[2]; /* a pipe, whose closing wakes a reader that waits for input */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    stage stages[STAGE_COUNT];
} pipeline;

/* Waits for a frame to take and a slot to put it in. False if one of them will never come. */
static bool await_turn(pipeline *line, int index)
{
    const int64_t frame = line->stages[index].frames_done;
    const stage *before = index > READING ? &line->stages[index - 1] : NULL;
    const stage *after = index < WRITING ? &line->stages[index + 1] : NULL;
    pthread_mutex_lock(&line->lock);
    bool has_frame, has_slot, is_over;
    for (;; pthread_cond_wait(&line->changed, &line->lock)) {
        has_frame = !before || before->frames_done > frame;
        has_slot = !after || after->frames_done + line->work->frames_in_flight > frame;
        is_over = line->stages[WRITING].has_ended || (after && after->has_ended) ||
                  (!has_frame && before->has_ended);
        if (is_over || (has_frame && has_slot))
            break;
    }
    pthread_mutex_unlock(&line->lock);
    return !is_over;
}

static void announce(stage *self, bool has_ended)
{
    pthread_mutex_lock(&self->owner->lock);
    self->has_ended = has_ended;
    self->frames_done += !has_ended;
    pthread_cond_broadcast(&self->owner->changed);
    pthread_mutex_unlock(&self->owner->lock);
}

/* False at the input's end. */
static bool read_frame(pipeline *line, int64_t frame, char *bytes, vw_error *err)
{
    int64_t count;
    return read_standard_input(bytes, line->input_bytes, line->stop[0], &count, err) == VW_OK &&
           check_whole_frames(frame * line->input_bytes + count, line->input_bytes, err) == VW_OK &&
           count > 0;
}

/* False if the stage cannot go on. */
static bool do_frame(pipeline *line, int index, int64_t frame, vw_error *err)
{
    const pipeline_job *work = line->work;
    const vw_buffer *input = &line->inputs[frame % work->frames_in_flight].buffer;
    const vw_buffer *output = &line->outputs[frame % work->frames_in_flight].buffer;
    switch (index) {
    case READING: return read_frame(line, frame, input->data, err);
    case COMPUTING: return work->compute(work->context, input, output, err) == VW_OK;
    default: return write_standard_output(output->data, line->output_bytes, err) == VW_OK;
    }
}

static void *run_stage(void *context)
{
    stage *self = context;
    const int index = (int)(self - self->owner->stages);
    while (await_turn(self->owner, index)) {
        vw_error error = {VW_OK, ""};
        if (!do_frame(self->owner, index, self->frames_done, &error)) {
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

static vw_status run_stages(pipeline *line, vw_error *err)
{
    if (pipe(line->stop) != 0)
        return fail(err, VW_EIO, "cannot make a pipe: %s", strerror(errno));
    pthread_t reader, writer;
    const bool reads = start_stage(&line->stages[READING], &reader);
    const bool writes = start_stage(&line->stages[WRITING], &writer);
    run_stage(&line->stages[COMPUTING]);
    close(line->stop[1]);
    if (reads)
        pthread_join(reader, NULL);
    if (writes)
        pthread_join(writer, NULL);
    close(line->stop[0]);
    /* A later stage's failure stops the reader in the middle of a frame, so it is the cause. */
    for (int index = WRITING; index >= READING; index--)
        if (line->stages[index].error.status != VW_OK) {
            *err = line->stages[index].error;
            return err->status;
        }
    return VW_OK;
}

static vw_status allocate_slots(pipeline *line, vw_error *err)
{
    const pipeline_job *work = line->work;
    TRY(vw_image_bytes(&work->input, &line->input_bytes, err));
    TRY(vw_image_bytes(&work->output, &line->output_bytes, err));
    for (int slot = 0; slot < work->frames_in_flight; slot++) {
        TRY(vw_image_alloc(&work->input, &line->inputs[slot], err));
        TRY(vw_image_alloc(&work->output, &line->outputs[slot], err));
        count_against_cap(work->args, &line->inputs[slot]);
        count_against_cap(work->args, &line->outputs[slot]);
    }
    return VW_OK;
}

/* Runs until the input ends or a stage fails. All frames before the failure are written. */
static vw_status run_pipeline(const pipeline_job *work, vw_error *err)
{
    pipeline line = {
        .work = work, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    for (int index = 0; index < STAGE_COUNT; index++)
        line.stages[index].owner = &line;
    vw_status status = allocate_slots(&line, err);
    if (status == VW_OK)
        status = run_stages(&line, err);
    for (int slot = 0; slot < MOST_FRAMES_IN_FLIGHT; slot++) {
        vw_image_free(&line.inputs[slot]);
        vw_image_free(&line.outputs[slot]);
    }
    return status;
}

/* ---- The job --------------------------------------------------------------------------------- */

/* "auto" weighs a GPU's start against the frames to come, which for a pipe must be guessed. */
enum { FRAMES_EXPECTED_OF_A_PIPE = 1000 };

typedef struct video {
    const vw_plan *plan;
    vw_run_options run;
    vw_report report;
    int64_t frames, saturated;
    double start_seconds, work_seconds;
} video;

vw_status video_frame_from_flags(const arguments *args, vw_image_info *frame, vw_error *err)
{
    if (arg_find(args, OPT_FRAME_TRANSFORMS))
        return fail(
            err, VW_EINVAL,
            "--frame-transforms needs to know the number of frames; name a file as IN or OUT");
    return raw_frame_from_flags(args, frame, err);
}

static vw_status compute_frame(void *context, const vw_buffer *input, const vw_buffer *output,
                               vw_error *err)
{
    video *clip = context;
    TRY(vw_plan_run(clip->plan, input, output, &clip->run, err));
    if (clip->frames++ == 0 || clip->report.fell_back)
        print_device(&clip->report);
    /* "auto" must not try again, for every frame, a GPU that it has passed over or given up. */
    if (strcmp(clip->report.device, "cpu") == 0)
        clip->run.device = "cpu";
    clip->saturated += clip->report.saturated;
    clip->start_seconds += clip->report.start_seconds;
    clip->work_seconds += clip->report.work_seconds;
    return VW_OK;
}

/* Frames in flight get at most half of the cap, though one always fits. A run gets the rest. */
static vw_status share_memory(pipeline_job *work, int64_t frame_bytes, vw_run_options *run,
                              vw_error *err)
{
    work->frames_in_flight = MOST_FRAMES_IN_FLIGHT;
    if (!run->max_memory)
        return VW_OK;
    int64_t output_bytes;
    TRY(vw_image_bytes(&work->output, &output_bytes, err));
    if (run->max_memory - frame_bytes <= output_bytes)
        return fail(err, VW_ENOMEM,
                    "a frame takes %" PRId64 " bytes, and its result %" PRId64
                    "; raise --max-memory above their sum",
                    frame_bytes, output_bytes);
    const int64_t slot_bytes = frame_bytes + output_bytes;
    while (work->frames_in_flight > 1 && slot_bytes > run->max_memory / 2 / work->frames_in_flight)
        work->frames_in_flight--;
    if (!run->whole_process) /* a cap on the whole process counts the slots already */
        run->reserved_memory += work->frames_in_flight * slot_bytes;
    return VW_OK;
}

vw_status run_video_job(const arguments *args, const vw_plan *plan, const vw_image_info *frame,
                        vw_error *err)
{
    TRY(prepare_standard_input(err));
    TRY(prepare_standard_output(err));
    int64_t frame_bytes;
    TRY(vw_image_bytes(frame, &frame_bytes, err));
    const int64_t input_bytes = standard_input_bytes();
    video clip = {.plan = plan,
                  .run = run_options_from_flags(args),
                  .report = {.struct_size = sizeof(vw_report)}};
    clip.run.report = &clip.report;
    clip.run.repeats = input_bytes < 0 ? FRAMES_EXPECTED_OF_A_PIPE : input_bytes / frame_bytes;
    pipeline_job work = {.args = args,
                         .input = *frame,
                         .output = *vw_plan_output(plan),
                         .compute = compute_frame,
                         .context = &clip};
    TRY(share_memory(&work, frame_bytes, &clip.run, err));
    print_image("input", input_path(args), &work.input);
    print_image("output", output_path(args), &work.output);

    const progress_bar clock = progress_start(args->command->name);
    TRY(run_pipeline(&work, err));
    const double seconds = progress_seconds(&clock);
    if (clip.frames == 0)
        print_warning("standard input ended before the first frame");
    warn_of_saturated(args, clip.saturated, (double)clip.frames * count_values(&work.output));
    print_detail("time    start %.3f s, compute %.3f s, total %.3f s", clip.start_seconds,
                 clip.work_seconds, seconds);
    print_detail("frames  %" PRId64 ", %.1f a second", clip.frames, (double)clip.frames / seconds);
    return VW_OK;
}
