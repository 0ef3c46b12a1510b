/* The files of a folder, in the order of their names. */
#ifndef VW_IO_LISTING_H
#define VW_IO_LISTING_H

#include "io/text.h"

typedef struct vw_listing {
    char **paths;
    int64_t count;
} vw_listing;

bool vw_is_folder(const char *path);

/* Leaves out subfolders, hidden files, and pipes or devices. "2" comes before "10", and letter case
 * does not count. Release the listing after a failure too. */
vw_status vw_list_folder(const char *folder, vw_listing *listing, vw_error *err);
void vw_listing_release(vw_listing *listing);

#endif
