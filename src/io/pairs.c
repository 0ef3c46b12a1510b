#include "io/pairs.h"

#include <stdlib.h>
#include <string.h>

void vw_pairs_add(vw_text *pairs, const char *name, const char *value)
{
    vw_text_append(pairs, name, strlen(name) + 1);
    vw_text_append(pairs, value, strlen(value) + 1);
}

void vw_pairs_add_built(vw_text *pairs, const char *name, vw_text *value)
{
    pairs->out_of_memory |= value->out_of_memory;
    vw_pairs_add(pairs, name, value->bytes ? value->bytes : "");
    free(value->bytes);
    *value = (vw_text){0};
}

bool vw_pairs_next(const vw_text *pairs, vw_pair *pair)
{
    if (pairs->length == 0 || pairs->out_of_memory) /* which may have left half a pair */
        return false;
    const char *name = pair->value ? pair->value + strlen(pair->value) + 1 : pairs->bytes;
    if (name == pairs->bytes + pairs->length)
        return false;
    *pair = (vw_pair){name, name + strlen(name) + 1};
    return true;
}

const char *vw_pairs_find(const vw_text *pairs, const char *name)
{
    const char *found = NULL;
    for (vw_pair pair = {0}; vw_pairs_next(pairs, &pair);)
        if (strcmp(pair.name, name) == 0)
            found = pair.value;
    return found;
}
