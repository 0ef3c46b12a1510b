/* The values of flags: names, numbers, lengths, amounts of memory, and lists of them. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "options.h"

#include <stdbool.h>
#include <voxwarp/voxwarp.h>

/* One entry of a list. */
typedef struct value {
    int64_t whole;  /* a whole number, a number of bytes, or a choice's value */
    double number;  /* any other number */
    double unit_mm; /* of a length that names its unit; else 0 */
} value;

/* One flag as it was given. */
typedef struct setting {
    option_id id;
    const char *text;  /* NULL for a switch */
    char *joined;      /* owns the text, if that was put together from several words */
    bool switched_off; /* as by "--float 0" */
    int count;
    value values[MAX_LIST_LENGTH];
} setting;

/* "--spacing". */
const char *setting_name(const setting *given);

/* Fills in the values from the text, as the flag's entry in the table describes them. */
vw_status setting_parse(setting *given, vw_error *err);

/* Looks `text` up among the names that a flag takes. */
vw_status parse_choice(const option *flag, const char *text, value *parsed, vw_error *err);

/* One value for each of `ndim` axes, where a single one stands for all. Zeros for NULL. */
vw_status setting_by_axis(const setting *given, int ndim, value by_axis[3], vw_error *err);

/* The same for lengths, converted to an image's unit (0 if unknown). */
vw_status setting_lengths(const setting *given, int ndim, double unit_mm, double lengths[3],
                          vw_error *err);

/* Writes the names that a flag takes, as "a, b or c". */
void list_choices(const option *flag, char *text, size_t size);

/* Finds the name closest to a mistyped one. Set `typed` alone, and offer each known name. */
typedef struct suggestion {
    const char *typed;
    const char *closest; /* NULL unless one name is close, and closer than all others */
    bool any_close;
    int distance;
} suggestion;

void suggestion_offer(suggestion *guess, const char *name);

#endif
