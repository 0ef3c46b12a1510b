#include "io/fs/file_pair.h"
#include "io/fs/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- The lock -------------------------------------------------------------------------------- */

/* The lock is a hidden file beside the header. A lock on the folder would not reach across NFS, and
 * would wait forever under `flock FOLDER voxwarp ...`. */

enum { MILLISECONDS_BETWEEN_TRIES = 5, LONGEST_STEM = 200 };

/* The lock is named after the header's stem, since a.mhd and a.nhdr compete for a.raw. */
static char *path_of_lock(const char *header_path)
{
    char *header = vw_follow_links(header_path);
    if (!header)
        return NULL;
    char name[NAME_MAX + 1];
    const size_t stem = strcspn(vw_path_name(header), ".");
    snprintf(name, sizeof name, VW_HIDDEN_PREFIX "%.*s.lock",
             stem < LONGEST_STEM ? (int)stem : LONGEST_STEM, vw_path_name(header));
    char *path = vw_path_beside(header, name);
    free(header);
    return path;
}

/* Returns 0, or an errno: EWOULDBLOCK if another run has the lock. */
static int try_to_take(vw_pair_lock *lock)
{
    lock->descriptor = open(lock->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (lock->descriptor < 0 && errno == EACCES && access(lock->path, F_OK) == 0)
        lock->descriptor = open(lock->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (lock->descriptor < 0)
        return errno;
    /* Any other failure means a disk without locks, which must still take the output. */
    const bool is_busy = flock(lock->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    /* The run before may have removed the file between our open and our lock. */
    struct stat opened, named;
    if (!is_busy && fstat(lock->descriptor, &opened) == 0 && lstat(lock->path, &named) == 0 &&
        opened.st_ino == named.st_ino)
        return 0;
    close(lock->descriptor);
    return EWOULDBLOCK;
}

bool vw_pair_lock_take(vw_pair_lock *lock, const char *header_path,
                       const vw_progress_monitor *monitor)
{
    lock->path = path_of_lock(header_path);
    int error = lock->path ? EWOULDBLOCK : ENOMEM;
    sigset_t all;
    sigfillset(&all);
    while (error == EWOULDBLOCK) {
        pthread_sigmask(SIG_BLOCK, &all, &lock->previous_signals);
        error = try_to_take(lock);
        if (!error)
            return true;
        pthread_sigmask(SIG_SETMASK, &lock->previous_signals, NULL);
        poll(NULL, 0, MILLISECONDS_BETWEEN_TRIES);
        if (!vw_should_continue(monitor))
            error = ECANCELED;
    }
    free(lock->path);
    errno = error;
    return false;
}

void vw_pair_lock_release(vw_pair_lock *lock)
{
    unlink(lock->path);
    flock(lock->descriptor, LOCK_UN); /* a child of a fork may share the descriptor */
    close(lock->descriptor);
    free(lock->path);
    pthread_sigmask(SIG_SETMASK, &lock->previous_signals, NULL);
}

/* ---- The swap -------------------------------------------------------------------------------- */

/* The work folder holds hard links to both pairs, in old/ and new/, and a symbolic link now -> old.
 * Each target becomes a symbolic link through `now`, which changes nothing for a reader. Pointing
 * `now` at new/ replaces both at once, and the new files then take the links' places. */

enum { DATA, HEADER, FILE_COUNT };

typedef struct pair_swap {
    int folder;
    const char *work_folder;
    vw_replacement files[FILE_COUNT];
} pair_swap;

typedef struct inner_path {
    char text[3 * NAME_MAX];
} inner_path;

/* The path of an entry of the work folder, or of the file `name` in that entry. */
static inner_path inside(const pair_swap *self, const char *entry, const char *name)
{
    inner_path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s%s", self->work_folder, entry, name ? "/" : "",
             name ? name : "");
    return path;
}

static bool create_links(const pair_swap *self)
{
    const int at = self->folder;
    bool done = mkdirat(at, inside(self, "old", NULL).text, 0777) == 0 &&
                mkdirat(at, inside(self, "new", NULL).text, 0777) == 0 &&
                symlinkat("old", at, inside(self, "now", NULL).text) == 0;
    for (int i = 0; i < FILE_COUNT && done; i++) {
        const vw_replacement *file = &self->files[i];
        /* A target is still a link if an earlier run was killed here. */
        done = linkat(at, file->target, at, inside(self, "old", file->target).text,
                      AT_SYMLINK_FOLLOW) == 0 &&
               linkat(at, file->temporary, at, inside(self, "new", file->target).text, 0) == 0;
    }
    return done;
}

static void remove_work_folder(const pair_swap *self)
{
    const int at = self->folder;
    static const char *const sides[] = {"old", "new"};
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < FILE_COUNT; i++)
            unlinkat(at, inside(self, sides[side], self->files[i].target).text, 0);
        unlinkat(at, inside(self, sides[side], NULL).text, AT_REMOVEDIR);
    }
    unlinkat(at, inside(self, "now", NULL).text, 0);
    unlinkat(at, inside(self, "next", NULL).text, 0);
    unlinkat(at, self->work_folder, AT_REMOVEDIR);
}

static bool replace_by_link(const pair_swap *self, const char *name, const char *leads_to)
{
    const inner_path next = inside(self, "next", NULL);
    return symlinkat(leads_to, self->folder, next.text) == 0 &&
           renameat(self->folder, next.text, self->folder, name) == 0;
}

/* A plain rename makes ext4 write the whole file out, which is so slow that a kill would often
 * leave the work folder behind. An exchange avoids that. */
static bool move_over(const pair_swap *self, const char *from, const char *to)
{
    if (renameat2(self->folder, from, self->folder, to, RENAME_EXCHANGE) != 0)
        return renameat(self->folder, from, self->folder, to) == 0;
    unlinkat(self->folder, from, 0);
    return true;
}

static bool swap_in_work_folder(const pair_swap *self)
{
    const vw_replacement *files = self->files;
    const bool has_links = create_links(self);
    int linked = 0;
    while (
        has_links && linked < FILE_COUNT &&
        replace_by_link(self, files[linked].target, inside(self, "now", files[linked].target).text))
        linked++;
    const bool swapped =
        linked == FILE_COUNT && replace_by_link(self, inside(self, "now", NULL).text, "new");
    bool is_needed = false; /* a link that could not be replaced still needs the work folder */
    while (linked-- > 0) {
        const vw_replacement *file = &files[linked];
        const inner_path old = inside(self, "old", file->target);
        is_needed |= !move_over(self, swapped ? file->temporary : old.text, file->target);
    }
    if (!is_needed)
        remove_work_folder(self);
    return swapped;
}

bool vw_swap_pair(const char *folder, const char *work_folder, vw_replacement data,
                  vw_replacement header)
{
    const pair_swap self = {open(folder, O_PATH | O_CLOEXEC), work_folder, {data, header}};
    if (self.folder < 0)
        return false;
    /* Freeing a large file is slow, so the old data stay open until the work folder is gone. */
    const int old_data = openat(self.folder, data.target, O_PATH | O_CLOEXEC);
    const bool swapped =
        old_data >= 0 && mkdirat(self.folder, work_folder, 0777) == 0 && swap_in_work_folder(&self);
    if (old_data >= 0)
        close(old_data);
    close(self.folder);
    return swapped;
}
