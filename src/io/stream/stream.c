#include "io/stream/stream.h"

#include "core/scratch_file.h"
#include "core/view.h"
#include "io/fs/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct file_stream {
    vw_stream stream;
    int descriptor;
    vw_file_stamp stamp;
    bool records, has_lost_bytes;
    vw_spill_buffer recorded; /* all that was read from a pipe, or a substitute's bytes */
} file_stream;

static vw_status read_file_at(const vw_stream *stream, int64_t position, char *bytes, int64_t count,
                              int64_t *done, vw_error *err)
{
    const int descriptor = ((const file_stream *)stream)->descriptor;
    do
        *done = stream->length >= 0 ? pread(descriptor, bytes, (size_t)count, position)
                                    : read(descriptor, bytes, (size_t)count);
    while (*done < 0 && errno == EINTR);
    return *done < 0 ? vw_fail(err, VW_EIO, "cannot read: %s", strerror(errno)) : VW_OK;
}

static vw_status read_recording(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                                vw_error *err)
{
    vw_spill_buffer *recorded = &((file_stream *)stream)->recorded;
    *done = vw_max(vw_min(count, recorded->length - stream->made), 0);
    return *done ? vw_spill_read(recorded, stream->made, bytes, *done, err) : VW_OK;
}

static void release_recording(vw_stream *stream)
{
    vw_spill_release(&((file_stream *)stream)->recorded);
}

static vw_status read_file(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                           vw_error *err)
{
    file_stream *file = (file_stream *)stream;
    if (stream->made < file->recorded.length)
        return read_recording(stream, bytes, count, done, err);
    if (file->has_lost_bytes)
        return vw_fail(err, VW_EIO, "a part of the pipe could not be kept; open it again");
    VW_TRY(read_file_at(stream, stream->made, bytes, count, done, err));
    if (!file->records) {
        vw_spill_release(&file->recorded);
        return VW_OK;
    }
    const vw_status status = vw_spill_append(&file->recorded, bytes, *done, err);
    file->has_lost_bytes = status != VW_OK;
    return status;
}

static void close_file(vw_stream *stream)
{
    release_recording(stream);
    close(((file_stream *)stream)->descriptor);
}

static vw_status check_file_unchanged(const vw_stream *stream, vw_error *err)
{
    const file_stream *file = (const file_stream *)stream;
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return vw_fail(err, VW_EIO, "cannot read: %s", strerror(errno));
    return vw_stamp_of_status(&status) == file->stamp ? VW_OK : vw_fail_changed(err);
}

static const vw_stream_kind file_kind = {
    .make = read_file, .release = close_file, .check_unchanged = check_file_unchanged};

static vw_status adopt_file(int descriptor, vw_stream **stream, vw_error *err)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return vw_fail(err, VW_EIO, "cannot read: %s", strerror(errno));
    if (S_ISDIR(status.st_mode))
        return vw_fail(err, VW_EFORMAT, "this is a folder; name a file");
    file_stream *file = calloc(1, sizeof *file);
    if (!file)
        return vw_fail_memory(err);
    file->descriptor = descriptor;
    file->stamp = vw_stamp_of_status(&status);
    file->stream.kind = &file_kind;
    file->stream.length = S_ISREG(status.st_mode) ? status.st_size : -1;
    file->stream.most_bytes = S_ISREG(status.st_mode) ? status.st_size : INT64_MAX;
    *stream = &file->stream;
    return VW_OK;
}

static vw_status fail_missing(const char *path, vw_error *err)
{
    struct stat link;
    if (lstat(path, &link) == 0)
        return vw_fail(err, VW_EIO, "this link leads to no file; fetch or restore its target");
    return vw_fail(err, VW_EIO, "no such file; check the name and the folder");
}

vw_status vw_stream_open(const char *path, vw_stream **stream, vw_error *err)
{
    VW_TRY(vw_refuse_url(path, err));
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 && errno == ENOENT)
        return fail_missing(path, err);
    if (descriptor < 0)
        return vw_fail(err, VW_EIO, "cannot open: %s", strerror(errno));
    const vw_status status = adopt_file(descriptor, stream, err);
    if (status != VW_OK)
        close(descriptor);
    return status;
}

void vw_stream_close(vw_stream *stream)
{
    if (!stream)
        return;
    if (stream->kind->release)
        stream->kind->release(stream);
    vw_stream_close(stream->parent);
    free(stream);
}

vw_status vw_stream_stack(vw_stream **stream, const vw_stream_kind *kind, size_t size,
                          vw_error *err)
{
    vw_stream *parent = *stream, *decoder = calloc(1, size);
    if (!decoder)
        return vw_fail_memory(err);
    decoder->kind = kind;
    decoder->parent = parent;
    decoder->parent_start = parent->position;
    decoder->length = -1;
    const int64_t encoded = vw_max(parent->most_bytes - parent->position, 0);
    if (__builtin_mul_overflow(encoded, kind->expansion, &decoder->most_bytes))
        decoder->most_bytes = INT64_MAX;
    *stream = decoder;
    return VW_OK;
}

vw_status vw_stream_substitute(vw_stream **stream, vw_spill_buffer *bytes, vw_error *err)
{
    static const vw_stream_kind kind = {.make = read_recording, .release = release_recording};
    VW_TRY(vw_stream_stack(stream, &kind, sizeof(file_stream), err));
    (*stream)->length = (*stream)->most_bytes = bytes->length;
    (*stream)->is_substitute = true;
    ((file_stream *)*stream)->recorded = *bytes;
    *bytes = (vw_spill_buffer){0};
    return VW_OK;
}

/* Brings `position` into the window or to its end, unless the stream ends before it. */
static vw_status catch_up(vw_stream *stream, vw_error *err)
{
    const bool behind = stream->position < stream->made - stream->held;
    const bool is_recorded =
        stream->kind == &file_kind && ((file_stream *)stream)->recorded.length > 0;
    const bool seeks = stream->length >= 0 && (behind || stream->position > stream->made);
    if (seeks || (behind && is_recorded)) {
        stream->made = stream->position;
        stream->held = 0;
    } else if (behind) {
        if (stream->parent)
            stream->parent->position = stream->parent_start;
        else if (!stream->kind->restart)
            return vw_fail(err, VW_EIO, "this job cannot read a pipe in order; use a file");
        stream->made = stream->held = 0;
        if (stream->kind->restart)
            stream->kind->restart(stream);
    }
    while (stream->made < stream->position) {
        int64_t done;
        stream->held = 0;
        VW_TRY(stream->kind->make(stream, stream->window, VW_STREAM_WINDOW, &done, err));
        if (done == 0)
            break;
        stream->made += done;
        stream->held = done;
    }
    return VW_OK;
}

vw_status vw_stream_peek(vw_stream *stream, int64_t wanted, const char **bytes, int64_t *count,
                         vw_error *err)
{
    VW_TRY(catch_up(stream, err));
    int64_t ahead = vw_max(stream->made - stream->position, 0);
    if (ahead < wanted && stream->position <= stream->made) {
        memmove(stream->window, stream->window + stream->held - ahead, (size_t)ahead);
        stream->held = ahead;
        for (int64_t done = 1; done > 0 && ahead < wanted;) {
            VW_TRY(stream->kind->make(stream, stream->window + ahead, VW_STREAM_WINDOW - ahead,
                                      &done, err));
            stream->made += done;
            stream->held = ahead += done;
        }
    }
    *bytes = stream->window + stream->held - ahead;
    *count = ahead;
    return VW_OK;
}

/* Reads up to `count` bytes. Long stretches go past the window, straight to their place. */
static vw_status read_some(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                           vw_error *err)
{
    enum { LONG_STRETCH = 4096, LONGEST_CALL = 1 << 30 };
    const int64_t long_stretch = stream->length >= 0 ? VW_SHORTEST_DIRECT_READ : LONG_STRETCH;
    VW_TRY(catch_up(stream, err));
    if (stream->position == stream->made && count >= long_stretch) {
        stream->held = 0;
        VW_TRY(stream->kind->make(stream, bytes, vw_min(count, LONGEST_CALL), done, err));
        stream->made += *done;
    } else {
        const char *next;
        VW_TRY(vw_stream_peek(stream, 1, &next, done, err));
        *done = vw_min(*done, count);
        memcpy(bytes, next, (size_t)*done);
    }
    stream->position += *done;
    return VW_OK;
}

static vw_status fail_truncated(vw_error *err)
{
    return vw_fail(
        err, VW_EFORMAT,
        "the file is truncated: it ends before the image does; copy or download it again");
}

vw_status vw_stream_read(vw_stream *stream, void *bytes, int64_t count, vw_error *err)
{
    for (int64_t at = 0, done; at < count; at += done) {
        VW_TRY(read_some(stream, (char *)bytes + at, count - at, &done, err));
        if (done == 0)
            return fail_truncated(err);
    }
    return VW_OK;
}

vw_status vw_stream_append_to(vw_stream *stream, int64_t *left, vw_text *text, vw_error *err)
{
    for (int64_t count = 1; *left > 0 && count > 0 && !text->out_of_memory; *left -= count) {
        const char *next;
        VW_TRY(vw_stream_peek(stream, 1, &next, &count, err));
        count = vw_min(count, *left);
        vw_text_append(text, next, (size_t)count);
        stream->position += count;
    }
    return VW_OK;
}

bool vw_stream_is_plain_file(const vw_stream *stream)
{
    return stream->kind == &file_kind && stream->length >= 0;
}

static const vw_stream *root_of(const vw_stream *stream)
{
    while (stream->parent)
        stream = stream->parent;
    return stream;
}

vw_file_stamp vw_stream_stamp(const vw_stream *stream)
{
    stream = root_of(stream);
    return stream->kind == &file_kind ? ((const file_stream *)stream)->stamp : 0;
}

vw_status vw_stream_check_unchanged(const vw_stream *stream, vw_error *err)
{
    stream = root_of(stream);
    return stream->kind->check_unchanged ? stream->kind->check_unchanged(stream, err) : VW_OK;
}

bool vw_stream_can_restart(const vw_stream *stream)
{
    stream = root_of(stream);
    return stream->length >= 0 || stream->kind->restart;
}

void vw_stream_set_recording(vw_stream *stream, bool records)
{
    const vw_stream *root = stream ? root_of(stream) : NULL;
    if (root && root->kind == &file_kind && root->length < 0)
        ((file_stream *)root)->records = records;
}

bool vw_stream_is_recording(const vw_stream *stream)
{
    stream = root_of(stream);
    return stream->kind == &file_kind && ((const file_stream *)stream)->records;
}

vw_status vw_stream_read_at(const vw_stream *stream, int64_t position, char *bytes, int64_t count,
                            vw_error *err)
{
    for (int64_t at = 0, done; at < count; at += done) {
        VW_TRY(read_file_at(stream, position + at, bytes + at, count - at, &done, err));
        if (done == 0)
            return fail_truncated(err);
    }
    return VW_OK;
}

static vw_status copy_to_scratch(vw_stream *stream, int64_t count, int descriptor, vw_error *err)
{
    enum { STEP_BYTES = 1 << 20 };
    char *bytes = malloc(STEP_BYTES);
    vw_status status = bytes ? VW_OK : vw_fail_memory(err);
    for (int64_t at = 0; at < count && status == VW_OK; at += STEP_BYTES) {
        const int64_t step = vw_min(STEP_BYTES, count - at);
        status = vw_stream_read(stream, bytes, step, err);
        if (status == VW_OK)
            status = vw_scratch_file_write(&descriptor, at, bytes, step, err);
    }
    free(bytes);
    VW_TRY(vw_stream_check_unchanged(stream, err));
    return status == VW_OK ? vw_stream_verify(stream, err) : status;
}

vw_status vw_stream_spool(vw_stream **stream, int64_t count, vw_error *err)
{
    int descriptor;
    VW_TRY(vw_scratch_file_open(count, &descriptor, err));
    vw_stream *encoded = *stream;
    vw_status status = copy_to_scratch(encoded, count, descriptor, err);
    if (status == VW_OK)
        status = adopt_file(descriptor, stream, err);
    if (status == VW_OK)
        vw_stream_close(encoded);
    else
        close(descriptor);
    return status;
}

vw_status vw_stream_skip(vw_stream *stream, int64_t count, vw_error *err)
{
    if (count > vw_min(stream->most_bytes, INT64_MAX / 2) - stream->position)
        return vw_fail(err, VW_EFORMAT,
                       "the file is truncated: it ends before its voxels begin; copy or download "
                       "it again");
    stream->position += count;
    return VW_OK;
}

vw_status vw_stream_check_room(const vw_stream *stream, int64_t bytes, vw_error *err)
{
    const int64_t room = stream->most_bytes - stream->position;
    if (bytes <= room)
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "the file is truncated, or its sizes are wrong: the voxels need %" PRId64
                   " bytes, but it holds %s%" PRId64 "; copy or download it again",
                   bytes, stream->parent ? "at most " : "", room);
}

vw_status vw_stream_line(vw_stream *stream, vw_text *line, bool *found, vw_error *err)
{
    line->length = 0;
    *found = false;
    for (;;) {
        const char *next;
        int64_t count;
        VW_TRY(vw_stream_peek(stream, 1, &next, &count, err));
        const char *end = memchr(next, stream->has_old_line_ends ? '\r' : '\n', (size_t)count);
        vw_text_append(line, next, (size_t)(end ? end - next : count));
        stream->position += end ? end + 1 - next : count;
        if (line->out_of_memory)
            return vw_fail_memory(err);
        if (stream->position > VW_LONGEST_HEADER)
            return vw_fail(err, VW_EFORMAT,
                           "the header does not end within %d MiB, which is the most that voxwarp "
                           "reads; shorten it",
                           VW_LONGEST_HEADER >> 20);
        *found |= count > 0;
        if (end || count == 0)
            return VW_OK;
    }
}

vw_status vw_stream_verify(vw_stream *stream, vw_error *err)
{
    /* The checksum follows the data, which damage can lengthen a little. A longer tail is not
     * decoded. */
    enum { LONGEST_TAIL = 1 << 20 };
    for (; stream->parent; stream = stream->parent) {
        if (!stream->kind->restart) /* a decoder without state has no checksum */
            continue;
        stream->position += LONGEST_TAIL;
        VW_TRY(catch_up(stream, err));
    }
    return VW_OK;
}
