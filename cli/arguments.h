/* The parsed command line. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "values.h"

enum { MAX_OPERANDS = 3 };

typedef struct arguments {
    const struct command *command; /* NULL if none was named */
    const char **operands;         /* under --out-dir, all are inputs */
    int operand_count;
    int inputs_left;   /* for one input of --out-dir, itself and those that follow; else 0 */
    setting *settings; /* in the order typed */
    int setting_count;
    const struct external_formats *external; /* NULL in the plain executable */
} arguments;

void arguments_free(arguments *args);

/* Whether a digit follows any signs and decimal point. */
bool starts_as_number(const char *word);

/* Whether the word starts with a dash, and is neither a negative number nor "-". */
bool is_flag(const char *word);

/* Parses a setting and makes it the last. There is room for one for each word, and two more. */
vw_status arguments_add(arguments *args, setting given, vw_error *err);

/* The first operand and the last. */
const char *input_path(const arguments *args);
const char *output_path(const arguments *args);

/* The last setting of a flag, which overrides earlier ones, or NULL. */
const setting *arg_find(const arguments *args, option_id id);

/* The first setting of any flag in the group, or NULL. */
const setting *arg_of_group(const arguments *args, option_group group);

/* A flag's text or first value. An absent flag gives NULL or 0, which the library takes as default.
 */
const char *arg_text(const arguments *args, option_id id);
double arg_number(const arguments *args, option_id id);
int64_t arg_whole(const arguments *args, option_id id);
int arg_int(const arguments *args, option_id id); /* saturates */

/* The command sees a URL only without its credentials and query, so that no message can show them.
 * This replaces each such word, or value after a flag's "=". It returns false without memory. */
bool hide_url_secrets(int argc, char **argv);

/* An argument's URL as it was given, or else `path` itself, which may be NULL. */
const char *with_url_secrets(const char *path);

void forget_url_secrets(void);

/* Fails if the flags for a Zarr output do not suit the last operand. */
vw_status check_zarr_flags(const arguments *args, vw_error *err);

/* Checks as much as is possible without opening a file. Release `args` with arguments_free, after a
 * failure too. */
vw_status arguments_parse(int argc, char **argv, arguments *args, vw_error *err);

#endif
