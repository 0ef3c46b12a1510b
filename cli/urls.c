#include "urls.h"

#include <stdlib.h>
#include <string.h>
#include <voxwarp/io.h>

typedef struct hidden_url {
    struct hidden_url *next;
    const char *given, *shown; /* the URL in the old argument, and in the new one */
    char argument[];
} hidden_url;

static hidden_url *hidden;

bool hide_url_secrets(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *equals = argv[i][0] == '-' ? strchr(argv[i], '=') : NULL;
        const char *given = equals ? equals + 1 : argv[i];
        if (!vw_url_without_secrets(given, NULL, 0))
            continue;
        const size_t size = strlen(argv[i]) + 1, start = (size_t)(given - argv[i]);
        hidden_url *url = malloc(sizeof *url + size);
        if (!url)
            return false;
        *url = (hidden_url){hidden, given, url->argument + start};
        memcpy(url->argument, argv[i], start);
        vw_url_without_secrets(given, url->argument + start, size - start);
        argv[i] = url->argument;
        hidden = url;
    }
    return true;
}

const char *with_url_secrets(const char *path)
{
    for (const hidden_url *url = hidden; url; url = url->next)
        if (url->shown == path)
            return url->given;
    return path;
}

void forget_url_secrets(void)
{
    while (hidden) {
        hidden_url *next = hidden->next;
        free(hidden);
        hidden = next;
    }
}
