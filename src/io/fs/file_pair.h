/* A header and its data file are locked and replaced together. */
#ifndef VW_IO_FS_FILE_PAIR_H
#define VW_IO_FS_FILE_PAIR_H

#include "io/fs/direct_output.h"

#include <signal.h>
#include <stdbool.h>

/* ---- The lock -------------------------------------------------------------------------------- */

/* Keeping two runs that write one pair of files from changing or judging it at the same time. */

/* While it is held, the thread's signals wait, so that none can leave the lock's file behind. */
typedef struct vw_pair_lock {
    char *path;
    int descriptor;
    sigset_t previous_signals;
} vw_pair_lock;

/* Waits for the lock of the pair whose header is at `header_path`. Fails as open does, and with
 * ECANCELED once the watch says so. */
bool vw_pair_lock_take(vw_pair_lock *lock, const char *header_path, const vw_watch *watch);
void vw_pair_lock_release(vw_pair_lock *lock);

/* ---- The swap -------------------------------------------------------------------------------- */

/* Replacing two files of one folder in a single step, so that not even a kill can part them. */

/* Two names in the folder. */
typedef struct vw_replacement {
    const char *draft, *target;
} vw_replacement;

/* Moves each draft over its target, working in a new subfolder named `workshop`. Returns false,
 * with nothing changed, if a target is absent, or the disk is full or has no links. */
bool vw_switch_over(const char *folder, const char *workshop, vw_replacement data,
                    vw_replacement header);

#endif
