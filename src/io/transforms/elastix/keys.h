/* The keys of one parameter file of elastix. Its text has lines of `(Name value value)`, and its
 * TOML lines of `Name = [value, value]`. Either way a key is a name with a flat list of words. */
#ifndef VW_IO_TRANSFORMS_ELASTIX_KEYS_H
#define VW_IO_TRANSFORMS_ELASTIX_KEYS_H

#include "io/text/text.h"

typedef struct vw_key {
    size_t start;  /* where the name is among the `words`; its values follow it */
    int64_t count; /* of values */
    int64_t line;
} vw_key;

/* Starts zeroed. Release it with vw_keys_free, after a failure too. */
typedef struct vw_keys {
    vw_text words; /* each with its NUL */
    vw_key *items;
    int count;
} vw_keys;

/* Whether a file that starts so is one of elastix's. */
bool vw_keys_recognise(const char *head, int64_t count);

vw_status vw_keys_parse(const vw_text *text, vw_keys *keys, vw_error *err);
void vw_keys_free(vw_keys *keys);

/* The number of a key's values, which is 0 if it is absent. */
int64_t vw_keys_count(const vw_keys *keys, const char *name);

/* A key's first value, or NULL. vw_next_word steps on to the others. */
const char *vw_keys_first(const vw_keys *keys, const char *name);
const char *vw_next_word(const char *word);

/* Fails if the key is absent. */
vw_status vw_keys_require(const vw_keys *keys, const char *name, vw_error *err);

/* These leave the result as it is if the key is absent, and fail if it has another count of values,
 * or values of another kind. Numbers are finite. */
vw_status vw_keys_word(const vw_keys *keys, const char *name, const char **word, vw_error *err);
vw_status vw_keys_flag(const vw_keys *keys, const char *name, bool *flag, vw_error *err);
vw_status vw_keys_numbers(const vw_keys *keys, const char *name, int64_t count, double *numbers,
                          vw_error *err);
vw_status vw_keys_integers(const vw_keys *keys, const char *name, int count, int least, int most,
                           int *integers, vw_error *err);

#endif
