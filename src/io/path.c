#include "io/path.h"

#include "io/text.h"

#include <stdio.h>
#include <string.h>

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

bool vw_path_ends_with(const char *path, const char *ending)
{
    if (strlen(path) < strlen(ending))
        return false;
    for (path += strlen(path) - strlen(ending); *path; path++, ending++)
        if (vw_lower_case(*path) != *ending)
            return false;
    return true;
}

char *vw_path_with_ending(const char *path, const char *ending, const char *replacement)
{
    const size_t stem = strlen(path) - strlen(ending);
    char *result = join(path, stem, replacement);
    if (result && strcmp(path + stem, ending) != 0)
        for (char *c = result + stem; *c; c++)
            if (*c >= 'a' && *c <= 'z')
                *c = (char)(*c - 'a' + 'A');
    return result;
}

char *vw_path_beside(const char *path, const char *name)
{
    return join(path, name[0] == '/' ? 0 : (size_t)(vw_path_name(path) - path), name);
}
