#include "ants/syntax.h"

#include "messages.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* ANTs takes any of these for a square bracket. */
static const char OPENERS[] = "[{(<", CLOSERS[] = "]})>";

static vw_status parse_switch(const char *text, bool *on, vw_error *err)
{
    *on = strcmp(text, "1") == 0;
    if (!*on && strcmp(text, "0") != 0)
        return fail(err, VW_EINVAL, "'%s' is neither 0 nor 1", text);
    return VW_OK;
}

/* ---- Words ----------------------------------------------------------------------------------- */

/* Steps on to the next word, unless it is a flag. */
static const char *take_value(char ***cursor)
{
    const char *next = (*cursor)[1];
    return next && !is_flag(next) ? *++*cursor : NULL;
}

static int brackets_opened(const char *word)
{
    int opened = 0;
    for (; *word; word++)
        opened += (strchr(OPENERS, *word) != NULL) - (strchr(CLOSERS, *word) != NULL);
    return opened;
}

/* The shell splits a term at its spaces. This takes the words up to the closing bracket. */
static vw_status join_term(char ***cursor, setting *given, vw_error *err)
{
    char **last = *cursor;
    size_t size = strlen(given->text) + 1;
    for (int open = brackets_opened(given->text); open > 0; open += brackets_opened(*last)) {
        if (!*++last)
            return fail(err, VW_EINVAL, "%s: the bracket in '%s' is never closed",
                        setting_name(given), given->text);
        size += strlen(*last);
    }
    given->joined = calloc(size, 1);
    if (!given->joined)
        return fail(err, VW_ENOMEM, "out of memory for the arguments");
    append(given->joined, size, "%s", given->text);
    while (*cursor < last)
        append(given->joined, size, "%s", *++*cursor);
    given->text = given->joined;
    return VW_OK;
}

static vw_status read_value(char ***cursor, setting given, arguments *args, vw_error *err)
{
    const value_kind kind = option_table[given.id].kind;
    if (kind == VALUE_NONE && given.text) {
        bool on;
        TRY(blame(setting_name(&given), parse_switch(given.text, &on, err), err));
        given = (setting){.id = given.id, .switched_off = !on};
    } else if (kind == VALUE_TERM && given.text) {
        TRY(join_term(cursor, &given, err));
    }
    return arguments_add(args, given, err);
}

vw_status ants_read_values(char ***cursor, setting flag, arguments *args, vw_error *err)
{
    if (!flag.text)
        flag.text = take_value(cursor);
    do
        TRY(read_value(cursor, flag, args, err));
    while (flag.id == OPT_ANTS_TRANSFORM && (flag.text = take_value(cursor)));
    return VW_OK;
}

/* ---- Terms ----------------------------------------------------------------------------------- */

/* Ends the string at `end`, and drops the spaces around it. */
static char *cut(char *start, char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return start;
}

vw_status ants_term_parse(const setting *given, ants_term *term, vw_error *err)
{
    const size_t length = strlen(given->text);
    if (length > LONGEST_TERM)
        return fail(err, VW_EINVAL, "%s: '%.20s...' is too long", setting_name(given), given->text);
    *term = (ants_term){.name = term->pieces};
    memcpy(term->pieces, given->text, length);
    char *delimiter = strpbrk(term->pieces, OPENERS), *closer = term->pieces + length - 1;
    if (!delimiter || !strchr(CLOSERS, *closer))
        return VW_OK; /* brackets elsewhere belong to a file's name */

    term->name = cut(term->pieces, delimiter);
    for (int i = 0; delimiter < closer; i++) {
        char *start = delimiter + 1, *comma = strchr(start, ',');
        delimiter = comma ? comma : closer;
        const char *parameter = cut(start, delimiter);
        if (i == MAX_TERM_PARAMETERS || !*parameter)
            return fail(err, VW_EINVAL, "%s: '%s' needs one or two values between its brackets",
                        setting_name(given), given->text);
        term->parameters[i] = parameter;
    }
    return VW_OK;
}

vw_status ants_term_switch(const setting *given, const ants_term *term, bool *on, vw_error *err)
{
    const char *text = term->parameters[1] ? term->parameters[1] : "0";
    return blame(setting_name(given), blame(given->text, parse_switch(text, on, err), err), err);
}
