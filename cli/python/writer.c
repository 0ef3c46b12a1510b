#include "python/writer.h"

#include "commands/command.h"
#include "interrupt.h"
#include "messages.h"
#include "python/cluster.h"
#include "python/image.h"
#include "urls.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct remote_output {
    remote_image image;
    const arguments *args;
    const char *format, *path;
    const char *input; /* the values' file, which may be the store that is replaced; or NULL */
    labels_job *labels;
    bool borrows_assistant; /* that of the image whose labels these are */
} remote_output;

static vw_status send_sides(const remote_output *self, const char *name, option_id id,
                            vw_error *err)
{
    const setting *given = arg_find(self->args, id);
    const int ndim = self->image.info.grid.ndim;
    value sides[3];
    TRY(setting_by_axis(given, ndim, sides, err));
    for (int a = 0; given && a < ndim; a++)
        TRY(assistant_set_number(self->image.assistant, name, sides[a].whole, err));
    return VW_OK;
}

static vw_status send_settings(const remote_output *self, vw_error *err)
{
    const arguments *args = self->args;
    assistant *other = self->image.assistant;
    TRY(send_sides(self, "chunk", OPT_CHUNKS, err));
    TRY(send_sides(self, "shard", OPT_SHARDS, err));
    TRY(assistant_set(other, "version", arg_text(args, OPT_OME_VERSION), err));
    TRY(assistant_set_number(other, "drop_labels", arg_find(args, OPT_DROP_LABELS) != NULL, err));
    TRY(assistant_set_number(other, "brings_labels", self->labels != NULL, err));
    TRY(assistant_set_number(other, "levels", arg_whole(args, OPT_LEVELS), err));
    TRY(assistant_set(other, "input", with_url_secrets(self->input), err));
    TRY(assistant_set(other, "level", arg_text(args, OPT_LEVEL), err));
    TRY(assistant_set(other, "draft", worker_share() ? worker_share()->draft : NULL, err));
    if (arg_find(args, OPT_SCHEDULER))
        TRY(send_cluster_job(args, other, err));
    return assistant_end_settings(other, err);
}

static vw_status start_output(void *context, vw_external_start *start, vw_error *err)
{
    remote_output *self = context;
    remote_image *image = &self->image;
    image->info = start->info;
    if (!self->borrows_assistant) {
        TRY(assistant_start(self->args, ASSISTANT_WRITES, self->format, self->path,
                            &image->assistant, err));
        TRY(send_settings(self, err));
    }
    TRY(send_description(image, start->metadata, err));
    if (worker_share())
        TRY(assistant_send(image->assistant, &worker_share()->box, sizeof(vw_box), err));
    TRY(receive_description(image, NULL, err));
    memcpy(start->chunk, image->chunk, sizeof start->chunk);
    return VW_OK;
}

/* Cuts `piece` where chunks meet along `axis`, and then along those below it. */
static vw_status send_by_chunks(const remote_image *image, const vw_part *part, vw_box piece,
                                int axis, vw_error *err)
{
    if (axis < VW_X)
        return send_piece(image, part, &piece, err);
    const int64_t step = axis == VW_FRAME ? 1 : image->chunk[axis];
    const int64_t end = piece.start[axis] + piece.size[axis];
    for (; piece.start[axis] < end; piece.start[axis] += piece.size[axis]) {
        const int64_t next = (piece.start[axis] / step + 1) * step;
        piece.size[axis] = (next < end ? next : end) - piece.start[axis];
        TRY(send_by_chunks(image, part, piece, axis - 1, err));
    }
    return VW_OK;
}

static vw_status write_box(void *context, const vw_part *part, vw_error *err)
{
    const remote_output *self = context;
    return send_by_chunks(&self->image, part, part->box, VW_FRAME, err);
}

/* Makes each of the labels that the assistant names, until it names none. */
static vw_status serve_labels(const remote_output *self, vw_error *err)
{
    assistant *other = self->image.assistant;
    for (;;) {
        char name[PATH_MAX] = "";
        int64_t length;
        TRY(assistant_receive(other, &length, sizeof length, err));
        if (length == 0)
            return VW_OK;
        if (length < 0 || length >= PATH_MAX || !self->labels)
            return fail(err, VW_EFORMAT,
                        "cannot take the input's labels along; give --drop-labels");
        TRY(assistant_receive(other, name, length, err));
        TRY(make_labels(self->labels, name, other, err));
    }
}

static vw_status commit_output(void *context, vw_error *err)
{
    const remote_output *self = context;
    assistant *other = self->image.assistant;
    const char *step = arg_find(self->args, OPT_SCHEDULER) ? self->args->command->name : "pyramid";
    TRY(assistant_send(other, &(vw_box){0}, sizeof(vw_box), err));
    TRY(assistant_await(other, step, err));
    if (worker_share() || self->borrows_assistant)
        return VW_OK;
    TRY(serve_labels(self, err));
    TRY(check_interrupt(err));
    TRY(assistant_send(other, "", 1, err));
    return assistant_await(other, step, err);
}

static void close_output(void *context)
{
    remote_output *self = context;
    if (!self->borrows_assistant)
        assistant_stop(self->image.assistant);
    free(self);
}

static vw_status create_remote(remote_output wanted, const vw_image_info *info,
                               const vw_write_options *options, vw_writer **writer, vw_error *err)
{
    *writer = NULL;
    remote_output *self = malloc(sizeof *self);
    if (!self)
        return fail(err, VW_ENOMEM, "%s: out of memory", wanted.path);
    *self = wanted;
    const vw_external_output output = {.struct_size = sizeof output,
                                       .start = start_output,
                                       .write = write_box,
                                       .commit = commit_output,
                                       .close = close_output,
                                       .context = self,
                                       .keeps_keys = true};
    return vw_writer_open_external(wanted.path, info, options, &output, writer, err);
}

vw_status create_any_format(const arguments *args, const char *path, const vw_image_info *info,
                            const vw_write_options *options, labels_job *labels, vw_writer **writer,
                            vw_error *err)
{
    const char *format = vw_external_output_format(path, options->format);
    if (!format || !assistant_is_available())
        return vw_writer_open(path, info, options, writer, err);
    const remote_output wanted = {.args = args,
                                  .format = format,
                                  .path = path,
                                  .input = options->source ? input_path(args) : NULL,
                                  .labels = labels};
    return create_remote(wanted, info, options, writer, err);
}

vw_status create_labels(const arguments *args, assistant *store, const vw_image_info *info,
                        const vw_write_options *options, vw_writer **writer, vw_error *err)
{
    const remote_output wanted = {.image.assistant = store,
                                  .args = args,
                                  .format = "Zarr",
                                  .path = output_path(args),
                                  .borrows_assistant = store != NULL};
    return create_remote(wanted, info, options, writer, err);
}
