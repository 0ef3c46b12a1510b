/* Words and numbers in headers, read and written the same way in every locale. */
#ifndef VW_IO_TEXT_H
#define VW_IO_TEXT_H

#include "core/error.h"

/* ---- Text ------------------------------------------------------------------------------------ */

enum { VW_HEAD_BYTES = 4096 }; /* how much of a file's start tells its format */

#define vw_fail_memory(err) vw_fail(err, VW_ENOMEM, "out of memory")

/* Bytes that grow. Starts zeroed; `bytes` ends in a NUL and is released with free. Appending
 * cannot fail: check `out_of_memory` once, at the end. */
typedef struct vw_text {
    char *bytes;
    size_t length, capacity;
    bool out_of_memory;
} vw_text;

void vw_text_append(vw_text *text, const void *bytes, size_t count);
void vw_text_print(vw_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends `before`, then the number in as few digits as read back exactly. */
void vw_text_number(vw_text *text, const char *before, double number);

/* Appends a string on one line: each line end in it becomes "\n". A reader can tell that from the
 * same two characters only if backslashes are doubled. */
void vw_text_escaped(vw_text *text, const char *string, bool doubles_backslashes);

bool vw_is_space(char c);
int vw_hex_digit(char c); /* -1 if it is none */
char vw_lower_case(char c);
const char *vw_skip_spaces(const char *text);

/* Whether the bytes hold no control characters but white space. */
bool vw_is_text(const char *bytes, int64_t count);

/* Whether `text` starts with `start`, in any letter case. `start` is in lower case. */
bool vw_starts_with(const char *text, const char *start);

/* Cuts the white space off both ends. */
char *vw_trim(char *text);

/* Whether `name` is one of the `spellings` ("gzip|gz"). Case, spaces, '-' and '_' do not count. */
bool vw_name_is(const char *name, const char *spellings);

/* These skip white space and take one item from *cursor, or return false. */
bool vw_scan_char(const char **cursor, char wanted);
bool vw_scan_number(const char **cursor, double *number);
bool vw_scan_integer(const char **cursor, int64_t *integer);

/* Parses a text that is exactly `count` finite numbers, or returns false. */
bool vw_parse_numbers(const char *text, int count, double *numbers);

/* Scans a word, or a string in quotes. What exceeds `capacity` is cut off. */
bool vw_scan_word(const char **cursor, char *word, size_t capacity);

/* Alternatives for a message, as "a, b or c". Starts zeroed. */
typedef struct vw_word_list {
    char text[256];
    size_t last_joint; /* where " or " stands, or 0 */
} vw_word_list;

/* Appends `count` words, or those before the first NULL. */
void vw_word_list_add(vw_word_list *list, const char *const *words, int count);

/* A file's first bytes as a string, for telling its format. */
typedef struct vw_head_text {
    char text[VW_HEAD_BYTES + 1];
} vw_head_text;

vw_head_text vw_head_as_text(const char *head, int64_t count);

/* ---- Pairs ----------------------------------------------------------------------------------- */

/* A list of names and values, kept in one text: each of the two with its NUL. */

typedef struct vw_pair {
    const char *name, *value;
} vw_pair;

void vw_pairs_add(vw_text *pairs, const char *name, const char *value);

/* Adds a pair whose value was built as text, and releases that text. */
void vw_pairs_add_built(vw_text *pairs, const char *name, vw_text *value);

void vw_pairs_add_number(vw_text *pairs, const char *name, double number);
void vw_pairs_add_all(vw_text *pairs, const vw_text *others);
void vw_pairs_remove(vw_text *pairs, bool (*is_unwanted)(const char *name));
/* Steps on to the next pair, or returns false. `pair` starts zeroed. */
bool vw_pairs_next(const vw_text *pairs, vw_pair *pair);

/* The value of the last pair of exactly this name, or NULL. */
const char *vw_pairs_find(const vw_text *pairs, const char *name);

#endif
