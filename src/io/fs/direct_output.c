#include "io/fs/direct_output.h"

#include "io/fs/path.h"
#include "io/text/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_CHAIN = 40, POLL_MILLISECONDS = 20 };

bool vw_should_continue(const vw_progress_monitor *monitor)
{
    return !monitor || !monitor->progress || monitor->progress(monitor->context, monitor->done);
}

/* Turns the path of a symbolic link into that of its target. A link into the work folder of
 * vw_swap_pair is not followed, since it only stands in for the file of its own name. */
static bool follow_link(char path[PATH_MAX])
{
    char target[PATH_MAX];
    const ssize_t length = readlink(path, target, sizeof target);
    const ssize_t kept = length > 0 && target[0] != '/' ? vw_path_name(path) - path : 0;
    if (length <= 0 || kept + length >= PATH_MAX)
        return false;
    target[length] = '\0';
    if (vw_starts_with(target, VW_HIDDEN_PREFIX))
        return false;
    memcpy(path + kept, target, (size_t)length);
    path[kept + length] = '\0';
    return true;
}

char *vw_follow_links(const char *path)
{
    char current[PATH_MAX];
    if (snprintf(current, sizeof current, "%s", path) >= PATH_MAX)
        return strdup(path);
    for (int i = 0; i < LONGEST_CHAIN && follow_link(current); i++)
        ;
    return strdup(current);
}

static bool is_among_our_descriptors(const char *path)
{
    char folder[PATH_MAX];
    struct stat given, ours;
    snprintf(folder, sizeof folder, "%.*s.", (int)(vw_path_name(path) - path), path);
    return stat(folder, &given) == 0 && stat("/proc/self/fd", &ours) == 0 &&
           given.st_dev == ours.st_dev && given.st_ino == ours.st_ino;
}

/* The descriptor that the path leads to, or -1. Opening such a path afresh would lose the place in
 * a file, and cannot be done for a socket. */
static int descriptor_named(const char *path)
{
    char current[PATH_MAX];
    snprintf(current, sizeof current, "%s", path);
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        char *end;
        const long number = strtol(vw_path_name(current), &end, 10);
        if (end != vw_path_name(current) && !*end && is_among_our_descriptors(current))
            return number <= INT_MAX ? (int)number : -1;
        if (!follow_link(current))
            break;
    }
    return -1;
}

bool vw_is_direct_output(const char *path)
{
    struct stat status;
    return descriptor_named(path) >= 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* Polls briefly until the descriptor takes more. A blocking call would miss a Ctrl-C that another
 * thread handles, or whose handler restarts calls. */
static bool await_writable(int descriptor, const vw_progress_monitor *monitor, bool *has_room)
{
    *has_room = poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, POLL_MILLISECONDS) > 0;
    if (vw_should_continue(monitor))
        return true;
    errno = ECANCELED;
    return false;
}

int vw_direct_output_open(const char *path, const vw_progress_monitor *monitor)
{
    const int named = descriptor_named(path);
    if (named >= 0 && (fcntl(named, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        errno = EBADF;
        return -1;
    }
    if (named >= 0)
        return fcntl(named, F_DUPFD_CLOEXEC, 0);
    struct stat status;
    const bool is_pipe = stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
    for (;;) {
        const int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
        const bool lacks_reader = descriptor < 0 && errno == ENXIO && is_pipe;
        if (!lacks_reader || !await_writable(-1, monitor, &(bool){false}))
            return descriptor;
    }
}

bool vw_direct_output_write(int descriptor, const char *bytes, int64_t count,
                            const vw_progress_monitor *monitor)
{
    for (int64_t at = 0; at < count;) {
        bool has_room;
        if (!await_writable(descriptor, monitor, &has_room))
            return false;
        const ssize_t done = has_room ? write(descriptor, bytes + at, (size_t)(count - at)) : 0;
        if (done < 0 && errno != EINTR && errno != EAGAIN)
            return false;
        at += done > 0 ? done : 0;
    }
    return true;
}
