#include "standard_streams.h"

#include "commands/command.h"
#include "messages.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USUAL_PIPE_BYTES = 64 << 10, WIDEST_PIPE_BYTES = 4 << 20 };

bool is_standard_stream(const char *path)
{
    return strcmp(path, "-") == 0;
}

bool writes_raw_frames(const arguments *args)
{
    return is_standard_stream(output_path(args)) && !arg_find(args, OPT_FORMAT);
}

bool is_video_job(const arguments *args)
{
    return !(args->command->groups & (GROUP_POINTS | GROUP_ANTS | GROUP_ELASTIX)) &&
           !args->command->takes_chain_alone && is_standard_stream(input_path(args)) &&
           writes_raw_frames(args);
}

bool is_nameless_stream(const char *path)
{
    const char *slash = strrchr(path, '/');
    struct stat status;
    if (strchr(slash ? slash : path, '.') || lstat(path, &status) != 0)
        return false;
    return !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

const char *readable_path(const char *path)
{
    return is_standard_stream(path) ? "/dev/stdin" : path;
}

/* A frame of video fills a default pipe hundreds of times, each of which costs a context switch.
 * A refusal is ignored, since a narrow pipe is only slower. */
static void widen_pipe(int descriptor)
{
#ifdef F_SETPIPE_SZ
    const int current = fcntl(descriptor, F_GETPIPE_SZ);
    for (int bytes = WIDEST_PIPE_BYTES; current > 0 && bytes > current; bytes /= 2)
        if (fcntl(descriptor, F_SETPIPE_SZ, bytes) >= 0)
            return;
#else
    (void)descriptor;
#endif
}

vw_status prepare_standard_input(vw_error *err)
{
    if (isatty(STDIN_FILENO))
        return fail(err, VW_EINVAL,
                    "standard input is a terminal; pipe the image in, or name a file");
    if (fcntl(STDIN_FILENO, F_GETFD) < 0)
        return fail(err, VW_EIO, "standard input is closed; pipe the image in, or name a file");
    widen_pipe(STDIN_FILENO);
    return VW_OK;
}

vw_status prepare_standard_output(vw_error *err)
{
    if (isatty(STDOUT_FILENO))
        return fail(err, VW_EINVAL,
                    "raw voxels would garble this terminal; pipe or redirect standard output, or "
                    "name a file");
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0)
        return fail(err, VW_EIO, "standard output is closed; pipe or redirect it, or name a file");
    widen_pipe(STDOUT_FILENO);
    return VW_OK;
}

int64_t standard_input_bytes(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return status.st_size - lseek(STDIN_FILENO, 0, SEEK_CUR);
}

vw_status check_whole_frames(int64_t bytes, int64_t frame_bytes, vw_error *err)
{
    if (bytes % frame_bytes == 0)
        return VW_OK;
    return fail(err, VW_EFORMAT,
                "standard input: frame %" PRId64 " is cut short, at %" PRId64 " of its %" PRId64
                " bytes; check --raw-size, --raw-type and --raw-components",
                bytes / frame_bytes + 1, bytes % frame_bytes, frame_bytes);
}

/* Whoever made the pipe may have made it non-blocking. */
static bool should_retry(void)
{
    return errno == EINTR || errno == EAGAIN;
}

vw_status read_standard_input(char *bytes, int64_t count, int stop, int64_t *done, vw_error *err)
{
    for (*done = 0; *done < count;) {
        struct pollfd waits[] = {{STDIN_FILENO, POLLIN, 0}, {stop, POLLIN, 0}};
        ssize_t got = poll(waits, COUNT(waits), -1);
        if (got > 0)
            got = waits[1].revents ? 0 : read(STDIN_FILENO, bytes + *done, (size_t)(count - *done));
        if (got == 0)
            break;
        if (got < 0 && !should_retry())
            return fail(err, VW_EIO, "cannot read standard input: %s", strerror(errno));
        *done += got > 0 ? got : 0;
    }
    return VW_OK;
}

static bool write_all(int descriptor, const char *bytes, int64_t count)
{
    for (int64_t done = 0; done < count;) {
        const ssize_t put = write(descriptor, bytes + done, (size_t)(count - done));
        if (put >= 0)
            done += put;
        else if (should_retry())
            poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, -1);
        else
            return false;
    }
    return true;
}

vw_status write_standard_output(const char *bytes, int64_t count, vw_error *err)
{
    if (!write_all(STDOUT_FILENO, bytes, count))
        return fail(err, VW_EIO, "cannot write to standard output: %s", strerror(errno));
    return VW_OK;
}

static vw_status copy_standard_input(int to, const char *folder, vw_error *err)
{
    char bytes[USUAL_PIPE_BYTES];
    for (int64_t count = 1; count > 0;) {
        TRY(read_standard_input(bytes, sizeof bytes, -1, &count, err));
        if (!write_all(to, bytes, count))
            return fail(err, VW_EIO, "cannot hold standard input in %s: %s; set TMPDIR", folder,
                        strerror(errno));
    }
    lseek(to, 0, SEEK_SET);
    dup2(to, STDIN_FILENO);
    return VW_OK;
}

vw_status spool_standard_input(vw_error *err)
{
    if (standard_input_bytes() >= 0 && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0)
        return VW_OK;
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : P_tmpdir;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/voxwarp-XXXXXX", folder);
    const int scratch = mkstemp(path);
    if (scratch < 0)
        return fail(err, VW_EIO, "cannot create a scratch file in %s: %s; set TMPDIR", folder,
                    strerror(errno));
    unlink(path);
    const vw_status status = copy_standard_input(scratch, folder, err);
    close(scratch);
    return status;
}

/* Writes the longest stretches that lie packed, which as a rule is the whole part. */
static vw_status write_part(void *context, const vw_part *part, vw_error *err)
{
    const vw_image_info *info = context;
    const int64_t *box = part->box.size, *stride = part->buffer.stride;
    const int axes[] = {VW_COMPONENT, VW_X, VW_Y, VW_Z, VW_FRAME};
    const int64_t sizes[] = {info->components, box[VW_X], box[VW_Y], box[VW_Z], box[VW_FRAME]};
    int64_t stretch = (int64_t)vw_type_size(info->type), stretches = 1;
    int packed = 0;
    for (; packed < COUNT(axes) && (sizes[packed] == 1 || stride[axes[packed]] == stretch);
         packed++)
        stretch *= sizes[packed];
    for (int i = packed; i < COUNT(axes); i++)
        stretches *= sizes[i];
    for (int64_t s = 0; s < stretches; s++) {
        int64_t offset = part->buffer.offset, rest = s;
        for (int i = packed; i < COUNT(axes); rest /= sizes[i++])
            offset += rest % sizes[i] * stride[axes[i]];
        TRY(write_standard_output((const char *)part->buffer.data + offset, stretch, err));
    }
    return VW_OK;
}

vw_sink standard_output_sink(const vw_image_info *info)
{
    return (vw_sink){.struct_size = sizeof(vw_sink),
                     .write = write_part,
                     .context = (void *)info,
                     .sequential = true};
}
