#include "io/fs/files.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* ---- Stamps ---------------------------------------------------------------------------------- */

vw_file_stamp vw_stamp_of_status(const struct stat *status)
{
    if (!S_ISREG(status->st_mode))
        return 0;
    const uint64_t parts[] = {status->st_ino, (uint64_t)status->st_size,
                              (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec};
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (size_t i = 0; i < sizeof parts; i++)
        hash = (hash ^ (uint8_t)(parts[i / 8] >> i % 8 * 8)) * 0x100000001b3;
    return hash ? hash : 1;
}

vw_file_stamp vw_stamp_of_path(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? vw_stamp_of_status(&status) : 0;
}

/* ---- Folders --------------------------------------------------------------------------------- */

bool vw_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int is_shown(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* A broken link stays in, so that a lost slice is noticed. */
static bool add_file(vw_listing *listing, const char *folder, const char *name)
{
    vw_text path = {0};
    struct stat status;
    vw_text_print(&path, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
    if (!path.out_of_memory && (stat(path.bytes, &status) != 0 || S_ISREG(status.st_mode)))
        listing->paths[listing->count++] = path.bytes;
    else
        free(path.bytes);
    return !path.out_of_memory;
}

vw_status vw_list_folder(const char *folder, vw_listing *listing, vw_error *err)
{
    *listing = (vw_listing){0};
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_shown, compare_entries);
    if (count < 0)
        return errno == ENOMEM ? vw_fail_memory(err)
                               : vw_fail(err, VW_EIO, "cannot open: %s", strerror(errno));
    listing->paths = calloc((size_t)count + 1, sizeof *listing->paths);
    bool has_memory = listing->paths != NULL;
    for (int i = 0; i < count; i++) {
        has_memory = has_memory && add_file(listing, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return has_memory ? VW_OK : vw_fail_memory(err);
}

void vw_listing_release(vw_listing *listing)
{
    for (int64_t i = 0; i < listing->count; i++)
        free(listing->paths[i]);
    free(listing->paths);
}
