/* Replacing two files of one folder in a single step, so that not even a kill can part them. */
#ifndef VW_IO_SWITCHOVER_H
#define VW_IO_SWITCHOVER_H

#include <stdbool.h>

/* Two names in the folder. */
typedef struct vw_replacement {
    const char *draft, *target;
} vw_replacement;

/* Moves each draft over its target, working in a new subfolder named `workshop`. Returns false,
 * with nothing changed, if a target is absent, or the disk is full or has no links. */
bool vw_switch_over(const char *folder, const char *workshop, vw_replacement data,
                    vw_replacement header);

#endif
