/* A list of names and values, kept in one text: each of the two with its NUL. */
#ifndef VW_IO_PAIRS_H
#define VW_IO_PAIRS_H

#include "io/text.h"

typedef struct vw_pair {
    const char *name, *value;
} vw_pair;

void vw_pairs_add(vw_text *pairs, const char *name, const char *value);

/* The same for a value that was built as text, which this releases. */
void vw_pairs_add_built(vw_text *pairs, const char *name, vw_text *value);

/* Steps on to the next pair, or returns false. `pair` starts zeroed. */
bool vw_pairs_next(const vw_text *pairs, vw_pair *pair);

/* The value of the last pair of exactly this name, or NULL. */
const char *vw_pairs_find(const vw_text *pairs, const char *name);

#endif
