/* "Did you mean ...?": the known name closest to a mistyped one. */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

/* Set `typed`, leave the rest zero, and offer each known name in turn. */
typedef struct suggestion {
    const char *typed;
    const char *closest; /* NULL while no name has come close enough */
    int distance;
} suggestion;

void suggestion_offer(suggestion *guess, const char *name);

#endif
