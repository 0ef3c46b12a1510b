/* Filling a table of functions from a library that is loaded at run time. */
#ifndef VW_CORE_SYMBOLS_H
#define VW_CORE_SYMBOLS_H

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

/* A library's functions are listed once, as `apply(result, name, parameters)`. These make the
 * table's members and its vw_symbol entries from that list. */
#define VW_DECLARE_SYMBOL(result, name, parameters) result(*name) parameters; /* NOLINT */
#define VW_LIST_SYMBOL(result, name, parameters) {#name, &api.name},

typedef struct vw_symbol {
    const char *name;
    void *member;
} vw_symbol;

/* Returns the name of a function that the library lacks, or NULL. */
static inline const char *vw_load_symbols(void *library, const vw_symbol *symbols, int count)
{
    for (int i = 0; i < count; i++) {
        const void *address = dlsym(library, symbols[i].name);
        if (!address)
            return symbols[i].name;
        memcpy(symbols[i].member, &address, sizeof address);
    }
    return NULL;
}

#endif
