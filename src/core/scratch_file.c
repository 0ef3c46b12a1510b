#include "core/scratch_file.h"

#include "core/error.h"
#include "core/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define WAY_OUT "set TMPDIR to another folder, or raise the cap on memory"

const char *vw_scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : P_tmpdir;
}

int64_t vw_disk_room(int descriptor)
{
    struct statvfs disk;
    int64_t room;
    if (fstatvfs(descriptor, &disk) != 0 || disk.f_blocks == 0 ||
        __builtin_mul_overflow(disk.f_bavail, disk.f_frsize, &room))
        return INT64_MAX;
    return room;
}

static vw_status fail_to(const char *action, vw_error *err)
{
    return vw_fail(err, VW_EIO, "cannot %s a scratch file in %s: %s; " WAY_OUT, action,
                   vw_scratch_folder(), strerror(errno));
}

/* Not every disk offers files without a name. */
static int create_nameless(const char *folder)
{
    int descriptor = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        return descriptor;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/voxwarp-XXXXXX", folder);
    descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

/* Where the disk can, it sets the room aside, so that a second file does not count on it too. */
static vw_status claim_room(int descriptor, int64_t bytes, vw_error *err)
{
    const int64_t room = vw_disk_room(descriptor);
    if (bytes > room)
        return vw_fail(err, VW_EIO,
                       "this job needs a scratch file of %s, but %s has %s free; " WAY_OUT,
                       vw_bytes_text((double)bytes).text, vw_scratch_folder(),
                       vw_bytes_text((double)room).text);
    if (fallocate(descriptor, 0, 0, bytes) != 0 && (errno == ENOSPC || errno == EDQUOT))
        return fail_to("make room for", err);
    return VW_OK;
}

vw_status vw_scratch_file_open(int64_t bytes, int *descriptor, vw_error *err)
{
    *descriptor = create_nameless(vw_scratch_folder());
    if (*descriptor < 0)
        return fail_to("create", err);
    const vw_status status = claim_room(*descriptor, bytes, err);
    if (status != VW_OK) {
        close(*descriptor);
        *descriptor = -1;
    }
    return status;
}

static vw_status move_bytes(int descriptor, bool writes, int64_t offset, char *bytes, int64_t count,
                            vw_error *err)
{
    for (int64_t at = 0; at < count;) {
        const size_t left = (size_t)(count - at);
        errno = EIO; /* stands if the file ends early */
        const ssize_t done = writes ? pwrite(descriptor, bytes + at, left, offset + at)
                                    : pread(descriptor, bytes + at, left, offset + at);
        if (done > 0)
            at += done;
        else if (errno != EINTR)
            return fail_to(writes ? "write" : "read", err);
    }
    return VW_OK;
}

vw_status vw_scratch_file_write(void *descriptor, int64_t offset, char *bytes, int64_t count,
                                vw_error *err)
{
    return move_bytes(*(int *)descriptor, true, offset, bytes, count, err);
}

vw_status vw_scratch_file_read(void *descriptor, int64_t offset, char *bytes, int64_t count,
                               vw_error *err)
{
    return move_bytes(*(int *)descriptor, false, offset, bytes, count, err);
}
