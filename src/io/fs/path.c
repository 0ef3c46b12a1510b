#include "io/fs/path.h"

#include "io/text/text.h"

#include <voxwarp/io.h>

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <unistd.h>

/* ---- Paths ----------------------------------------------------------------------------------- */

static char *join(const char *head, size_t head_length, const char *tail)
{
    char *joined;
    return asprintf(&joined, "%.*s%s", (int)head_length, head, tail) < 0 ? NULL : joined;
}

const char *vw_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool vw_path_ends_with(const char *path, const char *suffix)
{
    if (strlen(path) < strlen(suffix))
        return false;
    for (path += strlen(path) - strlen(suffix); *path; path++, suffix++)
        if (vw_lower_case(*path) != *suffix)
            return false;
    return true;
}

char *vw_path_with_suffix(const char *path, const char *suffix, const char *replacement)
{
    const size_t stem = strlen(path) - strlen(suffix);
    char *result = join(path, stem, replacement);
    if (result && strcmp(path + stem, suffix) != 0)
        for (char *c = result + stem; *c; c++)
            if (*c >= 'a' && *c <= 'z')
                *c = (char)(*c - 'a' + 'A');
    return result;
}

char *vw_path_beside(const char *path, const char *name)
{
    return join(path, name[0] == '/' ? 0 : (size_t)(vw_path_name(path) - path), name);
}

static bool folder_of(const char *path, char folder[PATH_MAX])
{
    return snprintf(folder, PATH_MAX, "%.*s.", (int)(vw_path_name(path) - path), path) < PATH_MAX;
}

static bool differ_only_in_case(const char *a, const char *b)
{
    while (*a && vw_lower_case(*a) == vw_lower_case(*b))
        a++, b++;
    return *a == *b;
}

/* If exactly one file has the path's name in some letter case, corrects the path and returns true.
 */
static bool match_case(char *path, bool *out_of_memory)
{
    char folder[PATH_MAX], match[NAME_MAX + 1], *name = path + (vw_path_name(path) - path);
    if (!folder_of(path, folder))
        return false;
    DIR *listing = opendir(folder);
    *out_of_memory = !listing && errno == ENOMEM;
    if (!listing)
        return false;
    int matches = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (differ_only_in_case(entry->d_name, name) && matches++ == 0)
            snprintf(match, sizeof match, "%s", entry->d_name);
    closedir(listing);
    if (matches == 1)
        memcpy(name, match, strlen(match) + 1);
    return matches == 1;
}

char *vw_path_as_found(char *path)
{
    if (!path || access(path, F_OK) == 0)
        return path;
    char *other = strdup(path);
    for (char *c = other; c && (c = strchr(c, '\\'));)
        *c = '/';
    bool out_of_memory = !other;
    const bool found = other && (access(other, F_OK) == 0 || match_case(other, &out_of_memory));
    char *kept = found ? other : path;
    free(found ? path : other);
    if (!out_of_memory)
        return kept;
    free(kept);
    return NULL;
}

/* `real_path` has no links, and `folder` may. */
static bool is_below(const char *real_path, const char *folder)
{
    char real[PATH_MAX];
    if (!realpath(folder, real))
        return false;
    const size_t length = strcmp(real, "/") == 0 ? 0 : strlen(real);
    return strncmp(real_path, real, length) == 0 && real_path[length] == '/';
}

vw_status vw_path_is_in_tree(const char *path, const char *header, bool *is_inside, vw_error *err)
{
    char real_path[PATH_MAX], real_header[PATH_MAX], folder[PATH_MAX];
    if (!realpath(path, real_path))
        return vw_fail(err, VW_EIO, "cannot follow the path %s: %s", path, strerror(errno));
    *is_inside = (folder_of(header, folder) && is_below(real_path, folder)) ||
                 (realpath(header, real_header) && folder_of(real_header, folder) &&
                  is_below(real_path, folder));
    return VW_OK;
}

/* ---- URLs ------------------------------------------------------------------------------------ */

/* After these one slash is enough, since Python's Path drops the second. Any other word before one
 * slash may be a transform's prefix, as in fsl:/data/a.mat. */
static bool has_usual_scheme(const char *path, size_t length)
{
    static const char *const schemes[] = {"http", "https", "s3",  "gs",   "gcs",  "az",
                                          "abfs", "abfss", "ftp", "ftps", "sftp", "file"};
    for (int i = 0; i < VW_COUNT(schemes); i++)
        if (strlen(schemes[i]) == length && strncasecmp(path, schemes[i], length) == 0)
            return true;
    return false;
}

/* What follows the scheme and its slashes. NULL if there is none, or a folder has its name. */
static const char *after_scheme(const char *path)
{
    const size_t scheme =
        strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-");
    if (scheme < 2 || strncmp(path + scheme, ":/", 2) != 0) /* a single letter names a drive */
        return NULL;
    if (path[scheme + 2] != '/' && !has_usual_scheme(path, scheme))
        return NULL;
    char folder[NAME_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s:", scheme < NAME_MAX ? (int)scheme : 0, path);
    return access(folder, F_OK) == 0 ? NULL : path + scheme + 2 + (path[scheme + 2] == '/');
}

/* A password may hold a slash that nobody has escaped, as keys for S3 often do. It then shows as a
 * colon with no port after it. */
static const char *after_credentials(const char *authority)
{
    const char *end = authority + strcspn(authority, "/?#");
    for (const char *c = end; c > authority; c--)
        if (c[-1] == '@')
            return c;
    const char *colon = authority[0] == '[' ? NULL : strchr(authority, ':');
    if (!colon || colon > end ||
        (colon + 1 < end && colon + 1 + strspn(colon + 1, "0123456789") == end))
        return authority;
    const char *at = strchr(end, '@');
    return at ? at + 1 : authority;
}

bool vw_url_without_secrets(const char *path, char *text, size_t size)
{
    const char *authority = path ? after_scheme(path) : NULL;
    if (!authority)
        return false;
    const char *host = after_credentials(authority);
    snprintf(text, size, "%.*s%.*s", (int)(authority - path), path, (int)strcspn(host, "?#"), host);
    return true;
}

vw_status vw_refuse_url(const char *path, vw_error *err)
{
    if (!after_scheme(path))
        return VW_OK;
    return vw_fail(err, VW_EIO,
                   "this is a URL, and voxwarp takes only local files, except to read Zarr over "
                   "http, https or s3; copy it to or from one, or mount its storage");
}
