/* The command sees a URL only without its credentials and query, so that no message can show them.
 */
#ifndef CLI_URLS_H
#define CLI_URLS_H

#include <stdbool.h>

/* Replaces each such argument, or value after a flag's "=". False without memory. */
bool hide_url_secrets(int argc, char **argv);

/* An argument's URL as it was given, or else `path` itself, which may be NULL. */
const char *with_url_secrets(const char *path);

void forget_url_secrets(void);

#endif
