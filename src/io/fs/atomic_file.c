#include "io/fs/atomic_file.h"
#include "core/error.h"
#include "core/scratch_file.h"
#include "io/fs/file_pair.h"
#include "io/fs/path.h"
#include "io/text/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The wheel is built with headers from before Linux 5.8, and runs on later kernels too. */
#ifndef STATX_ATTR_MOUNT_ROOT
#define STATX_ATTR_MOUNT_ROOT 0x2000
#endif

/* ---- Access rights --------------------------------------------------------------------------- */

static const char posix_acl[] = "system.posix_acl_access";

/* `value` holds XATTR_SIZE_MAX bytes. Only a lost ACL or a full disk is a failure, since most users
 * may not set attributes such as SELinux's. */
static bool copy_attribute(int descriptor, const char *path, const char *name, char *value)
{
    if (vw_name_is(name, "security.capability|security.ima|security.evm"))
        return true; /* these attributes certify the old content */
    const ssize_t length = getxattr(path, name, value, XATTR_SIZE_MAX);
    if (length >= 0 && fsetxattr(descriptor, name, value, (size_t)length, 0) == 0)
        return true;
    return strcmp(name, posix_acl) != 0 && errno != ENOSPC && errno != EDQUOT;
}

static bool copy_attributes(int descriptor, const char *path)
{
    char *names = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
    if (!names)
        return false;
    fremovexattr(descriptor, posix_acl); /* the folder's default may admit more than `path` does */
    const ssize_t length = listxattr(path, names, XATTR_LIST_MAX);
    bool done = true;
    for (ssize_t at = 0; done && at < length; at += (ssize_t)strlen(names + at) + 1)
        done = copy_attribute(descriptor, path, names + at, names + XATTR_LIST_MAX);
    free(names);
    return done;
}

/* Gives an open file the owner, mode, ACL and other extended attributes of `path`, whose status is
 * `old`. Returns false, and sets errno, if the file would be left with wider access than that. */
static bool inherit_access(int descriptor, const char *path, const struct stat *old)
{
    mode_t mode = old->st_mode & 0777;
    const bool same_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                            fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    if (!same_group) /* the new group gets no more rights than others had */
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    if (!copy_attributes(descriptor, path))
        return false;
    fchmod(descriptor, mode);
    return true;
}

/* Fails if the system would refuse a rename over `target`, a file that is no link. */
static vw_status check_renamable(const char *target, vw_error *err)
{
    struct statx file;
    if (statx(AT_FDCWD, target, 0, STATX_UID, &file) != 0)
        return VW_OK;
    if (file.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return vw_fail(err, VW_EIO,
                       "this file is a mount point, which cannot be replaced; mount its folder "
                       "instead, or write to /dev/stdout and redirect that");
    if (file.stx_attributes & STATX_ATTR_APPEND)
        return vw_fail(err, VW_EIO, "this file is append-only; choose another name");
    char *folder_path = vw_path_beside(target, ".");
    if (!folder_path)
        return vw_fail_memory(err);
    struct stat folder;
    const bool is_sticky = stat(folder_path, &folder) == 0 && folder.st_mode & S_ISVTX;
    free(folder_path);
    const uid_t user = geteuid();
    if (is_sticky && user != 0 && user != file.stx_uid && user != folder.st_uid)
        return vw_fail(err, VW_EIO,
                       "in this folder only its owner may replace the file; choose another name");
    return VW_OK;
}

/* ---- The file -------------------------------------------------------------------------------- */

struct vw_atomic_file {
    int descriptor;
    char *target;    /* the name to take; NULL for a pipe or a device */
    char *temporary; /* a name to remove on closing; NULL while the file has none */
    const vw_progress_monitor *monitor;
    bool is_flushed;
};

vw_status vw_fail_output(const char *action, vw_error *err)
{
    const char *advice = "";
    if (errno == ECANCELED)
        return vw_fail(err, VW_ECANCELLED, "cancelled");
    if (errno == ENOMEM)
        return vw_fail_memory(err);
    if (errno == ENOENT)
        return vw_fail(err, VW_EIO, "its folder does not exist; create it or check the name");
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
        advice = "; free some space or write to another disk";
    if (errno == EACCES || errno == EPERM || errno == EROFS)
        advice = "; check the permissions or write somewhere else";
    return vw_fail(err, VW_EIO, "cannot %s: %s%s", action, strerror(errno), advice);
}

typedef struct short_name {
    char text[48];
} short_name;

/* An unprivileged process can link an unnamed file only through its path in /proc. */
static short_name path_of_descriptor(int descriptor)
{
    short_name path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

static short_name hidden_name(void)
{
    static atomic_uint serial;
    short_name name;
    snprintf(name.text, sizeof name.text, VW_HIDDEN_PREFIX "%ld-%u.part", (long)getpid(), serial++);
    return name;
}

/* Gives the open file an unused name beside its target, or creates the file under such a name. */
static bool take_temporary_name(vw_atomic_file *file, mode_t mode)
{
    for (;;) {
        char *path = vw_path_beside(file->target, hidden_name().text);
        if (!path)
            return false;
        int result;
        if (file->descriptor >= 0)
            result = linkat(AT_FDCWD, path_of_descriptor(file->descriptor).text, AT_FDCWD, path,
                            AT_SYMLINK_FOLLOW);
        else
            result = file->descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (result >= 0) {
            file->temporary = path;
            return true;
        }
        free(path);
        if (errno != EEXIST)
            return false;
    }
}

/* An unnamed file (O_TMPFILE) leaves nothing behind after a kill, but not every disk offers one. */
static bool create_beside_target(vw_atomic_file *file, mode_t mode)
{
    char *folder = file->target ? vw_path_beside(file->target, ".") : NULL;
    if (!folder)
        return false;
    file->descriptor = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
    free(folder);
    if (file->descriptor >= 0) {
        if (access(path_of_descriptor(file->descriptor).text, F_OK) == 0)
            return true;
        close(file->descriptor);
        file->descriptor = -1;
    }
    return take_temporary_name(file, mode);
}

static vw_status open_replacement(vw_atomic_file *file, const char *path, const char *access_of,
                                  vw_error *err)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT)
        return vw_fail_output("create the file", err);
    if (exists && S_ISDIR(old.st_mode))
        return vw_fail(err, VW_EIO, "this is a folder; name a file to write");
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return vw_fail_output("replace the file", err);
    file->target = vw_follow_links(path);
    if (!file->target)
        return vw_fail_memory(err);
    if (exists)
        VW_TRY(check_renamable(file->target, err));
    const bool inherits =
        exists || (access_of && stat(access_of, &old) == 0 && S_ISREG(old.st_mode));
    if (!create_beside_target(file, inherits ? 0600 : 0666))
        return vw_fail_output("create the file", err);
    if (inherits && !inherit_access(file->descriptor, exists ? path : access_of, &old))
        return vw_fail_output("keep the old file's ACL and attributes", err);
    return VW_OK;
}

static vw_atomic_file *new_file(void)
{
    vw_atomic_file *file = calloc(1, sizeof *file);
    if (file)
        file->descriptor = -1;
    return file;
}

vw_status vw_atomic_open_cancellable(const char *path, const char *access_of,
                                     const vw_progress_monitor *monitor, vw_atomic_file **file,
                                     vw_error *err)
{
    *file = new_file();
    if (!*file)
        return vw_fail_memory(err);
    (*file)->monitor = monitor;
    if (!vw_is_direct_output(path))
        return open_replacement(*file, path, access_of, err);
    (*file)->descriptor = vw_direct_output_open(path, monitor);
    return (*file)->descriptor < 0 ? vw_fail_output("open", err) : VW_OK;
}

vw_status vw_atomic_open(const char *path, vw_atomic_file **file, vw_error *err)
{
    return vw_atomic_open_cancellable(path, NULL, NULL, file, err);
}

vw_status vw_atomic_open_stdout(vw_atomic_file **file, vw_error *err)
{
    *file = new_file();
    if (!*file)
        return vw_fail_memory(err);
    (*file)->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return (*file)->descriptor < 0 ? vw_fail_output("open", err) : VW_OK;
}

vw_status vw_atomic_open_scratch(const vw_atomic_file *neighbour, vw_atomic_file **file,
                                 vw_error *err)
{
    *file = new_file();
    if (!*file)
        return vw_fail_memory(err);
    vw_text target = {0};
    if (neighbour->target)
        vw_text_print(&target, "%s", neighbour->target);
    else
        vw_text_print(&target, "%s/", vw_scratch_folder());
    (*file)->target = target.bytes;
    return create_beside_target(*file, 0600) ? VW_OK : vw_fail_output("create a scratch file", err);
}

static void drop_temporary_name(vw_atomic_file *file)
{
    if (!file->temporary)
        return;
    unlink(file->temporary);
    free(file->temporary);
    file->temporary = NULL;
}

void vw_atomic_close(vw_atomic_file *file)
{
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    drop_temporary_name(file);
    free(file->target);
    free(file);
}

bool vw_atomic_can_seek(const vw_atomic_file *file)
{
    return file->target != NULL;
}

int64_t vw_atomic_length(const vw_atomic_file *file)
{
    return lseek(file->descriptor, 0, SEEK_END);
}

int64_t vw_atomic_free_space(const vw_atomic_file *file)
{
    return file->target ? vw_disk_room(file->descriptor) : INT64_MAX;
}

vw_status vw_atomic_write(vw_atomic_file *file, int64_t offset, const void *bytes, int64_t count,
                          vw_error *err)
{
    if (!file->target)
        return vw_direct_output_write(file->descriptor, bytes, count, file->monitor)
                   ? VW_OK
                   : vw_fail_output("write", err);
    for (int64_t at = 0; at < count;) {
        const ssize_t done =
            pwrite(file->descriptor, (const char *)bytes + at, (size_t)(count - at), offset + at);
        if (done < 0 && errno != EINTR)
            return vw_fail_output("write", err);
        at += done > 0 ? done : 0;
    }
    return VW_OK;
}

vw_status vw_atomic_read(vw_atomic_file *file, int64_t offset, void *bytes, int64_t count,
                         vw_error *err)
{
    errno = EIO; /* stands for a short read */
    if (pread(file->descriptor, bytes, (size_t)count, offset) != count)
        return vw_fail_output("read the scratch file", err);
    return VW_OK;
}

static bool replaces_a_file(const vw_atomic_file *file)
{
    return file->target && access(file->target, F_OK) == 0;
}

/* Without fsync, a power cut soon after the rename could leave neither the old file nor the new. */
static vw_status flush(vw_atomic_file *file, vw_error *err)
{
    if (!file->target || file->is_flushed)
        return VW_OK;
    file->is_flushed = true;
    /* A file system without fsync answers EINVAL. */
    return fsync(file->descriptor) == 0 || errno == EINVAL ? VW_OK : vw_fail_output("write", err);
}

static vw_status flush_pair(vw_atomic_file *data, vw_atomic_file *header, vw_error *err)
{
    if (!replaces_a_file(data) && !replaces_a_file(header))
        return VW_OK;
    VW_TRY(flush(data, err));
    return flush(header, err);
}

/* A flush can take so long that the user cancels meanwhile. */
static vw_status check_not_cancelled(const vw_atomic_file *file, vw_error *err)
{
    if (file->is_flushed && !vw_should_continue(file->monitor))
        return vw_fail(err, VW_ECANCELLED, "cancelled");
    return VW_OK;
}

/* Does every step that can fail on a full disk. Network disks report that as late as the close. */
static vw_status finish(vw_atomic_file *file, vw_error *err)
{
    if (file->target && !file->temporary && !take_temporary_name(file, 0))
        return vw_fail_output("create the file", err);
    const int result = close(file->descriptor);
    file->descriptor = -1;
    return result == 0 ? VW_OK : vw_fail_output("write", err);
}

static vw_status take_name(vw_atomic_file *file, vw_error *err)
{
    if (file->target && rename(file->temporary, file->target) != 0)
        return vw_fail_output("put the file in place", err);
    free(file->temporary);
    file->temporary = NULL;
    return VW_OK;
}

/* Gives the file at `target`, if there is one, the hidden name `aside`. */
static vw_status move_aside(const char *target, const char *aside, bool *has_moved, vw_error *err)
{
    *has_moved = rename(target, aside) == 0;
    return *has_moved || errno == ENOENT ? VW_OK : vw_fail_output("replace the file", err);
}

static void remove_or_restore(const char *aside, const char *target, bool is_replaced)
{
    if (is_replaced)
        unlink(aside);
    else
        rename(aside, target);
}

/* The old files are moved to hidden names, and restored if the new ones cannot both follow. The
 * header leaves first and arrives last, so that it never lies beside another header's data. */
static vw_status commit_in_turn(vw_atomic_file *data, vw_atomic_file *header, vw_error *err)
{
    char *old_data = vw_path_beside(data->target, hidden_name().text);
    char *old_header = vw_path_beside(header->target, hidden_name().text);
    bool had_data = false, had_header = false;
    vw_status status = old_data && old_header ? VW_OK : vw_fail_memory(err);
    if (status == VW_OK && replaces_a_file(data))
        status = move_aside(header->target, old_header, &had_header, err);
    if (status == VW_OK)
        status = move_aside(data->target, old_data, &had_data, err);
    if (status == VW_OK)
        status = take_name(data, err);
    const bool has_new_data = status == VW_OK;
    if (has_new_data)
        status = take_name(header, err);
    if (had_data)
        remove_or_restore(old_data, data->target, status == VW_OK);
    else if (has_new_data && status != VW_OK)
        unlink(data->target);
    if (had_header)
        remove_or_restore(old_header, header->target, status == VW_OK);
    free(old_data);
    free(old_header);
    return status;
}

static vw_replacement replacement_by(const vw_atomic_file *file)
{
    return (vw_replacement){vw_path_name(file->temporary), vw_path_name(file->target)};
}

static vw_status commit_under_lock(vw_atomic_file *data, vw_atomic_file *header,
                                   const vw_pair_check *check, vw_error *err)
{
    VW_TRY(check->passes(check->context, err));
    VW_TRY(flush_pair(data, header, err)); /* another run may have made the pair meanwhile */
    VW_TRY(finish(data, err));
    VW_TRY(finish(header, err));
    char *folder = vw_path_beside(data->target, ".");
    if (!folder)
        return vw_fail_memory(err);
    /* The swap declines if the header lies in another folder. */
    const bool swapped =
        vw_swap_pair(folder, hidden_name().text, replacement_by(data), replacement_by(header));
    free(folder);
    return swapped ? VW_OK : commit_in_turn(data, header, err);
}

vw_status vw_atomic_prepare(vw_atomic_file *file, vw_error *err)
{
    VW_TRY(flush(file, err));
    return finish(file, err);
}

vw_status vw_atomic_commit(vw_atomic_file *file, vw_error *err)
{
    if (replaces_a_file(file))
        VW_TRY(flush(file, err));
    VW_TRY(check_not_cancelled(file, err));
    /* Signals are blocked until no temporary name is left. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    vw_status status = file->descriptor < 0 ? VW_OK : finish(file, err);
    if (status == VW_OK)
        status = take_name(file, err);
    drop_temporary_name(file);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return status;
}

vw_status vw_atomic_commit_pair(vw_atomic_file *data, vw_atomic_file *header,
                                const vw_pair_check *check, vw_error *err)
{
    if (!data->target || !header->target) {
        VW_TRY(check->passes(check->context, err));
        VW_TRY(vw_atomic_commit(data, err));
        return vw_atomic_commit(header, err);
    }
    VW_TRY(flush_pair(data, header, err));
    VW_TRY(check_not_cancelled(data, err));
    /* The lock also blocks signals until both files are in place. */
    vw_pair_lock lock;
    if (!vw_pair_lock_take(&lock, header->target, data->monitor))
        return vw_fail_output("put the file in place", err);
    const vw_status status = commit_under_lock(data, header, check, err);
    drop_temporary_name(data);
    drop_temporary_name(header);
    vw_pair_lock_release(&lock);
    return status;
}

vw_status vw_atomic_write_text(const char *path, const vw_text *text, vw_error *err)
{
    if (text->out_of_memory)
        return vw_fail_memory(err);
    vw_atomic_file *file;
    vw_status status = vw_atomic_open(path, &file, err);
    if (status == VW_OK)
        status = vw_atomic_write(file, 0, text->bytes, (int64_t)text->length, err);
    if (status == VW_OK)
        status = vw_atomic_commit(file, err);
    vw_atomic_close(file);
    return status;
}
