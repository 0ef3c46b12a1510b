/* "Did you mean ...?": the known name closest to a mistyped one. */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

#include <stdbool.h>

/* Set `typed`, leave the rest zero, and offer each known name in turn. */
typedef struct suggestion {
    const char *typed;
    const char *closest; /* NULL unless one name is close, and closer than all others */
    bool any_close;
    int distance;
} suggestion;

void suggestion_offer(suggestion *guess, const char *name);

#endif
