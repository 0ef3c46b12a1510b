#include "python/assistant.h"

#include "interrupt.h"
#include "messages.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct assistant {
    const char *path;
    pid_t process;
    int channel;
    int64_t data_left; /* of the current message */
};

enum { DATA, WARNING, BAD_FILE, BAD_USAGE, NO_MEMORY };

static char *interpreter(void)
{
    return getenv("VOXWARP_PYTHON");
}

bool assistant_is_available(void)
{
    return interpreter() && *interpreter();
}

/* It prints nothing into our standard output, which may be an image. In a process group of its own
 * it does not hear Ctrl-C, which would make it print a traceback. Returns an errno. */
static int spawn(char *const *words, int channel, pid_t *process)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    int error = posix_spawn_file_actions_init(&files);
    if (error)
        return error;
    if (!(error = posix_spawnattr_init(&attributes))) {
        if (!(error = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP)) &&
            !(error = posix_spawn_file_actions_adddup2(&files, channel, STDIN_FILENO)) &&
            !(error = posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO)))
            error = posix_spawnp(process, words[0], &files, &attributes, words, environ);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&files);
    return error;
}

vw_status assistant_start(const char *format, const char *path, const char *part,
                          assistant **started, vw_error *err)
{
    /* -P keeps Python from importing files that lie in the working folder. */
    const char *words[] = {interpreter(), "-Pm", "voxwarp._assistant", format, path, part, NULL};
    assistant *self = *started = calloc(1, sizeof *self);
    if (!self)
        return fail(err, VW_ENOMEM, "out of memory");
    int ends[2] = {-1, -1};
    const int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0
                          ? spawn((char *const *)words, ends[1], &self->process)
                          : errno;
    close(ends[1]);
    self->channel = ends[0];
    self->path = path;
    if (!error)
        return VW_OK;
    close(ends[0]);
    free(self);
    *started = NULL;
    return fail(err, VW_EIO, "cannot start %s to read %s: %s; check VOXWARP_PYTHON", words[0],
                format, strerror(error));
}

static vw_status fail_ended(vw_error *err)
{
    return fail(err, VW_EIO,
                "Python ended while it was reading this; a damaged file or a lack of memory may "
                "have stopped it");
}

vw_status assistant_send(assistant *self, const void *bytes, int64_t count, vw_error *err)
{
    for (const char *next = bytes; count > 0;) {
        const ssize_t sent = send(self->channel, next, (size_t)count, MSG_NOSIGNAL);
        if (sent < 0)
            return fail_ended(err);
        next += sent;
        count -= sent;
    }
    return VW_OK;
}

static vw_status take(const assistant *self, void *bytes, int64_t count, vw_error *err)
{
    enum { MS_BETWEEN_LOOKS = 100 };
    for (char *next = bytes; count > 0;) {
        TRY(check_interrupt(err));
        if (poll(&(struct pollfd){self->channel, POLLIN, 0}, 1, MS_BETWEEN_LOOKS) <= 0)
            continue;
        const ssize_t taken = recv(self->channel, next, (size_t)count, 0);
        if (taken <= 0)
            return fail_ended(err);
        next += taken;
        count -= taken;
    }
    return VW_OK;
}

/* Keeps as much as a message has room for. */
static vw_status take_words(const assistant *self, int64_t count, vw_error *words, vw_error *err)
{
    const int64_t room = sizeof words->message - 1;
    *words = (vw_error){0};
    TRY(take(self, words->message, count < room ? count : room, err));
    for (char excess; count > room; count--)
        TRY(take(self, &excess, 1, err));
    return VW_OK;
}

static vw_status await_data(assistant *self, vw_error *err)
{
    while (self->data_left == 0) {
        struct {
            int64_t kind, bytes;
        } prefix = {0};
        vw_error words;
        TRY(take(self, &prefix, sizeof prefix, err));
        if (prefix.kind == DATA) {
            self->data_left = prefix.bytes;
            continue;
        }
        TRY(take_words(self, prefix.bytes, &words, err));
        const vw_status status = prefix.kind == BAD_USAGE   ? VW_EINVAL
                                 : prefix.kind == NO_MEMORY ? VW_ENOMEM
                                                            : VW_EFORMAT;
        if (prefix.kind != WARNING)
            return fail(err, status, "%s", words.message);
        print_warning("%s: %s", self->path, words.message);
    }
    return VW_OK;
}

vw_status assistant_receive(assistant *self, void *bytes, int64_t count, vw_error *err)
{
    for (char *next = bytes; count > 0;) {
        TRY(await_data(self, err));
        const int64_t some = count < self->data_left ? count : self->data_left;
        TRY(take(self, next, some, err));
        self->data_left -= some;
        next += some;
        count -= some;
    }
    return VW_OK;
}

void assistant_stop(assistant *self)
{
    if (!self)
        return;
    kill(self->process, SIGKILL);
    waitpid(self->process, NULL, 0);
    close(self->channel);
    free(self);
}
