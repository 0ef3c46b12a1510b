#include "python/assistant.h"

#include "interrupt.h"
#include "messages.h"
#include "progress.h"
#include "urls.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <voxwarp/io.h>

struct assistant {
    const char *path;
    assistant_role role;
    pid_t process;
    int channel;
    int64_t data_left;        /* of the current message */
    int64_t budget, reserved; /* in bytes: for its pieces, and in all */
    progress_bar *bar;        /* while a long step is awaited */
};

enum { DATA, WARNING, BAD_FILE, BAD_USAGE, NO_MEMORY, PROGRESS };
enum { MS_BETWEEN_LOOKS = 100 };

static int64_t reserved_by_all;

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
    sigset_t heeded;
    sigemptyset(&heeded);
    sigaddset(&heeded, SIGTERM);
    int error = posix_spawn_file_actions_init(&files);
    if (error)
        return error;
    if (!(error = posix_spawnattr_init(&attributes))) {
        if (!(error = posix_spawnattr_setflags(&attributes,
                                               POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF)) &&
            !(error = posix_spawnattr_setsigdefault(&attributes, &heeded)) &&
            !(error = posix_spawn_file_actions_adddup2(&files, channel, STDIN_FILENO)) &&
            !(error = posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO)))
            error = posix_spawnp(process, words[0], &files, &attributes, words, environ);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/* It is the same under all low caps, so that the least cap does not depend on the one that failed.
 */
static int64_t budget_under(int64_t cap)
{
    enum { LEAST_BYTES = 16 << 20, SHARES = 64 };
    return !cap ? 0 : cap / SHARES > LEAST_BYTES ? cap / SHARES : LEAST_BYTES;
}

vw_status assistant_start(const arguments *args, assistant_role role, const char *format,
                          const char *path, assistant **started, vw_error *err)
{
    const char *verb = role == ASSISTANT_READS ? "read" : "write";
    /* -P keeps Python from importing files that lie in the working folder. */
    const char *words[] = {interpreter(),          "-Pm", "voxwarp._io._assistant", verb, format,
                           with_url_secrets(path), NULL};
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
    self->role = role;
    self->budget = budget_under(arg_whole(args, OPT_MAX_MEMORY));
    if (error) {
        close(ends[0]);
        free(self);
        *started = NULL;
        return fail(err, VW_EIO, "cannot start %s to %s %s: %s; check VOXWARP_PYTHON", words[0],
                    verb, format, strerror(error));
    }
    TRY(assistant_set_number(self, "threads", arg_int(args, OPT_THREADS), err));
    return assistant_set_number(self, "memory", self->budget, err);
}

static vw_status fail_ended(const assistant *self, vw_error *err)
{
    return fail(err, VW_EIO, "Python ended while it was %s may have stopped it",
                self->role == ASSISTANT_READS ? "reading this; a damaged file or a lack of memory"
                                              : "writing this; a lack of memory");
}

static vw_status take(const assistant *self, void *bytes, int64_t count, vw_error *err)
{
    for (char *next = bytes; count > 0;) {
        TRY(check_interrupt(err));
        if (poll(&(struct pollfd){self->channel, POLLIN, 0}, 1, MS_BETWEEN_LOOKS) <= 0)
            continue;
        const ssize_t taken = recv(self->channel, next, (size_t)count, 0);
        if (taken <= 0)
            return fail_ended(self, err);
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
        if (prefix.kind == PROGRESS) {
            double done = 0;
            TRY(take(self, &done, sizeof done, err));
            if (self->bar)
                progress_update(self->bar, done);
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

vw_status assistant_await(assistant *self, const char *label, vw_error *err)
{
    progress_bar bar = progress_start(label);
    char byte;
    self->bar = &bar;
    const vw_status status = assistant_receive(self, &byte, 1, err);
    self->bar = NULL;
    erase_status_line();
    return status;
}

vw_status assistant_send(assistant *self, const void *bytes, int64_t count, vw_error *err)
{
    for (const char *next = bytes; count > 0;) {
        TRY(check_interrupt(err));
        const ssize_t sent = send(self->channel, next, (size_t)count, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0) {
            next += sent;
            count -= sent;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){self->channel, POLLOUT, 0}, 1, MS_BETWEEN_LOOKS);
        } else {
            shutdown(self->channel, SHUT_WR);
            TRY(await_data(self, err)); /* its last words may say why it has gone */
            return fail_ended(self, err);
        }
    }
    return VW_OK;
}

static vw_status send_text(assistant *self, const char *text, vw_error *err)
{
    const int64_t length = (int64_t)strlen(text);
    TRY(assistant_send(self, &length, sizeof length, err));
    return assistant_send(self, text, length, err);
}

vw_status assistant_set(assistant *self, const char *name, const char *text, vw_error *err)
{
    if (!text)
        return VW_OK;
    TRY(send_text(self, name, err));
    return send_text(self, text, err);
}

vw_status assistant_set_number(assistant *self, const char *name, int64_t number, vw_error *err)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    return assistant_set(self, name, text, err);
}

vw_status assistant_end_settings(assistant *self, vw_error *err)
{
    return send_text(self, "", err);
}

/* Not measured, so that a job is cut into the same tiles each time, and so rounds alike. */
void assistant_reserve(assistant *self, int64_t chunk_bytes)
{
    enum { PYTHON_BYTES = 62 << 20, COPIES_OF_A_CHUNK = 4 }; /* see Budget in _boxes.py */
    const int64_t least = COPIES_OF_A_CHUNK * chunk_bytes;
    enum { URL_BYTES = 40 << 20 }; /* with the client for S3 loaded, Python took 34 MiB more */
    const int64_t python = PYTHON_BYTES + URL_BYTES * vw_url_without_secrets(self->path, NULL, 0);
    reserved_by_all -= self->reserved;
    self->reserved = python + (least > self->budget ? least : self->budget);
    reserved_by_all += self->reserved;
}

int64_t assistants_bytes(void)
{
    return reserved_by_all;
}

void assistant_stop(assistant *self)
{
    if (!self)
        return;
    reserved_by_all -= self->reserved;
    kill(self->process, self->role == ASSISTANT_WRITES ? SIGTERM : SIGKILL);
    shutdown(self->channel, SHUT_WR); /* Python may lose the signal, but then meets the end */
    waitpid(self->process, NULL, 0);
    close(self->channel);
    free(self);
}
