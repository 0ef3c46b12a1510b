#include "io/url.h"

#include "io/format.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* What follows the scheme and its slashes. NULL if there is none, or a folder has its name. */
static const char *after_scheme(const char *path)
{
    const size_t scheme =
        strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-");
    /* One slash is enough, since Python's Path drops the second. A single letter is a drive's. */
    if (scheme < 2 || strncmp(path + scheme, ":/", 2) != 0)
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

bool vw_is_zarr_url(const char *path)
{
    char url[PATH_MAX];
    if ((strncasecmp(path, "http:", 5) != 0 && strncasecmp(path, "https:", 6) != 0 &&
         strncasecmp(path, "s3:", 3) != 0) ||
        !vw_url_without_secrets(path, url, sizeof url))
        return false;
    const vw_format *format;
    const char *ending;
    return vw_format_of_name(url, &format, &ending, NULL) != VW_OK;
}

vw_status vw_refuse_url(const char *path, vw_error *err)
{
    if (!after_scheme(path))
        return VW_OK;
    return vw_fail(err, VW_EIO,
                   "this is a URL, and voxwarp takes only local files, except to read Zarr over "
                   "http, https or s3; copy it to or from one, or mount its storage");
}
