/* A header and its data file are locked and replaced together. */
#ifndef VW_IO_FS_FILE_PAIR_H
#define VW_IO_FS_FILE_PAIR_H

#include "io/fs/direct_output.h"

#include <signal.h>
#include <stdbool.h>

/* The lock keeps two runs from changing or checking one pair of files at the same time. */

/* While the lock is held, the thread's signals are blocked, so that none leaves its file behind. */
typedef struct vw_pair_lock {
    char *path;
    int descriptor;
    sigset_t previous_signals;
} vw_pair_lock;

/* Waits for the lock of the pair whose header is at `header_path`. Fails as open does, or with
 * ECANCELED. */
bool vw_pair_lock_take(vw_pair_lock *lock, const char *header_path,
                       const vw_progress_monitor *monitor);
void vw_pair_lock_release(vw_pair_lock *lock);

/* Two names in the folder. */
typedef struct vw_replacement {
    const char *temporary, *target;
} vw_replacement;

/* Replaces two files of one folder in a single step, so that not even a kill can part them. It
 * works in a new subfolder named `work_folder`. Returns false, with nothing changed, if a target is
 * absent, or the disk is full or has no links. */
bool vw_swap_pair(const char *folder, const char *work_folder, vw_replacement data,
                  vw_replacement header);

#endif
