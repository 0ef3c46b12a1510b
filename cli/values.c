#include "values.h"

#include "messages.h"

#include <voxwarp/io.h>

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_ENTRY = 128 };

const char *setting_name(const setting *given)
{
    return option_table[given->id].name;
}

void list_choices(const option *flag, char *text, size_t size)
{
    text[0] = '\0';
    for (int i = 0; option_choice(flag, i).name; i++) {
        const char *separator = option_choice(flag, i + 1).name ? ", " : " or ";
        append(text, size, "%s%s", i ? separator : "", option_choice(flag, i).name);
    }
}

/* ---- One entry ------------------------------------------------------------------------------- */

vw_status parse_choice(const option *flag, const char *text, value *parsed, vw_error *err)
{
    suggestion guess = {.typed = text};
    for (int i = 0; option_choice(flag, i).name; i++) {
        const choice known = option_choice(flag, i);
        if ((flag->any_case ? strcasecmp : strcmp)(text, known.name) == 0) {
            parsed->whole = known.value;
            return VW_OK;
        }
        suggestion_offer(&guess, known.name);
    }
    if (guess.closest)
        return fail(err, VW_EINVAL, "'%s' is unknown; did you mean '%s'?", text, guess.closest);
    char names[512];
    list_choices(flag, names, sizeof names);
    return fail(err, VW_EINVAL, "'%s' is unknown; choose %s", text, names);
}

/* Advises on an entry such as 4x4x2, of which a number was read up to `rest`. */
static const char *list_advice(const option *flag, const char *rest)
{
    const bool runs_on = *rest != '.' && strpbrk(rest, "0123456789");
    return flag->list_length && runs_on ? "; separate the numbers of a list with commas" : "";
}

static vw_status parse_whole(const option *flag, const char *text, value *parsed, vw_error *err)
{
    const int least = flag->positive ? 1 : 0;
    char *end;
    errno = 0;
    parsed->whole = strtoll(text, &end, 10);
    if (end == text || *end || parsed->whole < least)
        return fail(err, VW_EINVAL, "'%s' is not a whole number of %d or more%s", text, least,
                    list_advice(flag, end));
    if (errno == ERANGE)
        return fail(err, VW_EINVAL, "%s is too large; it must fit in 63 bits", text);
    return VW_OK;
}

static vw_status parse_bytes(const char *text, value *parsed, vw_error *err)
{
    static const char prefixes[] = "KMGT";
    char *suffix;
    double bytes = strtod(text, &suffix);
    const char *prefix = *suffix ? strchr(prefixes, toupper((unsigned char)*suffix)) : NULL;
    if (prefix) {
        bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
        suffix += suffix[1] == 'i' ? 2 : 1;
    }
    if (!(bytes >= 1 && bytes < 0x1p63) || (*suffix && strcasecmp(suffix, "B") != 0))
        return fail(err, VW_EINVAL, "'%s' is not an amount of memory such as 512M or 2G", text);
    parsed->whole = (int64_t)bytes;
    return VW_OK;
}

static vw_status parse_unit(const char *text, value *parsed, vw_error *err)
{
    parsed->unit_mm = vw_unit_in_mm(text);
    if (parsed->unit_mm == 0)
        return fail(err, VW_EINVAL, "'%s' is not a unit of length such as nm, um, mm, cm or m",
                    text);
    return VW_OK;
}

static vw_status parse_number(const option *flag, const char *text, value *parsed, vw_error *err)
{
    char *suffix;
    errno = 0;
    parsed->number = strtod(text, &suffix);
    const bool overflows = errno == ERANGE && isinf(parsed->number);
    const bool names_unit = flag->kind == VALUE_LENGTH && *suffix &&
                            !ispunct((unsigned char)*suffix) && !strpbrk(suffix, "0123456789");
    if (suffix == text || (*suffix && !names_unit))
        return fail(err, VW_EINVAL, "'%s' is not a number%s", text, list_advice(flag, suffix));
    if (overflows || (!isfinite(parsed->number) && flag->kind != VALUE_VOXEL &&
                      flag->kind != VALUE_NODATA && flag->kind != VALUE_FILL))
        return fail(err, VW_EINVAL, "'%s' is not a finite number", text);
    const bool underflows = errno == ERANGE && parsed->number == 0;
    if ((flag->positive && parsed->number <= 0) || (flag->not_negative && underflows))
        return fail(err, VW_EINVAL, "%s is not positive; give a number above 0", text);
    if (flag->not_negative && parsed->number < 0)
        return fail(err, VW_EINVAL, "%s is negative; give 0 or more", text);
    return names_unit ? parse_unit(suffix + strspn(suffix, " "), parsed, err) : VW_OK;
}

static vw_status parse_entry(const option *flag, const char *start, size_t length, value *parsed,
                             vw_error *err)
{
    for (; length > 0 && isspace((unsigned char)*start); length--)
        start++;
    while (length > 0 && isspace((unsigned char)start[length - 1]))
        length--;
    if (length == 0)
        return fail(err, VW_EINVAL, "an entry is empty; write a list as a,b,c without spaces");
    if (length > LONGEST_ENTRY)
        return fail(err, VW_EINVAL, "'%.20s...' is too long for one value", start);
    char text[LONGEST_ENTRY + 1];
    snprintf(text, sizeof text, "%.*s", (int)length, start);

    switch (flag->kind) {
    case VALUE_DEVICE:
    case VALUE_CHOICE: return parse_choice(flag, text, parsed, err);
    case VALUE_WHOLE: return parse_whole(flag, text, parsed, err);
    case VALUE_BYTES: return parse_bytes(text, parsed, err);
    case VALUE_NODATA:
    case VALUE_FILL:
        parsed->whole = strcmp(text, flag->kind == VALUE_FILL ? "min" : "none") == 0;
        return parsed->whole ? VW_OK : parse_number(flag, text, parsed, err);
    default: return parse_number(flag, text, parsed, err);
    }
}

/* ---- Lists ----------------------------------------------------------------------------------- */

/* In 0.5,0.5,2um the unit is meant for all three. A zero needs none. */
static vw_status share_unit(setting *given, vw_error *err)
{
    int named = 0, bare = 0;
    for (int i = 0; i < given->count; i++) {
        named += given->values[i].unit_mm != 0;
        bare += given->values[i].unit_mm == 0 && given->values[i].number != 0;
    }
    if (named == 0 || bare == 0)
        return VW_OK;
    const double last_unit_mm = given->values[given->count - 1].unit_mm;
    if (named > 1 || last_unit_mm == 0)
        return fail(err, VW_EINVAL,
                    "name a unit after every length in '%s', or only after the last", given->text);
    for (int i = 0; i < given->count; i++)
        given->values[i].unit_mm = last_unit_mm;
    return VW_OK;
}

static vw_status parse_list(const option *flag, setting *given, vw_error *err)
{
    for (const char *entry = given->text;; entry++) {
        if (given->count == flag->list_length)
            return fail(err, VW_EINVAL, "'%s' has too many entries; give at most %d", given->text,
                        flag->list_length);
        const size_t length = strcspn(entry, ",");
        TRY(parse_entry(flag, entry, length, &given->values[given->count++], err));
        entry += length;
        if (!*entry)
            return share_unit(given, err);
    }
}

vw_status setting_parse(setting *given, vw_error *err)
{
    const option *flag = &option_table[given->id];
    if (flag->kind == VALUE_NONE || flag->kind == VALUE_TEXT || flag->kind == VALUE_FILE ||
        flag->kind == VALUE_FOLDER || flag->kind == VALUE_TERM)
        return VW_OK;
    if (flag->list_length)
        return blame(flag->name, parse_list(flag, given, err), err);
    /* What follows a back end's name is for the library to judge. */
    const size_t length = strcspn(given->text, flag->kind == VALUE_DEVICE ? ":" : "");
    given->count = 1;
    return blame(flag->name, parse_entry(flag, given->text, length, given->values, err), err);
}

vw_status setting_by_axis(const setting *given, int ndim, value by_axis[3], vw_error *err)
{
    if (given && given->count != 1 && given->count != ndim)
        return fail(err, VW_EINVAL,
                    "%s: %d values do not suit a %dD image; give one for all axes, or one for each",
                    setting_name(given), given->count, ndim);
    for (int a = 0; a < 3; a++)
        by_axis[a] = given && a < ndim ? given->values[given->count == 1 ? 0 : a] : (value){0};
    return VW_OK;
}

vw_status setting_lengths(const setting *given, int ndim, double unit_mm, double lengths[3],
                          vw_error *err)
{
    value by_axis[3];
    TRY(setting_by_axis(given, ndim, by_axis, err));
    for (int a = 0; a < 3; a++) {
        lengths[a] = by_axis[a].number;
        /* To ITK a bare length is in millimetres. But a scan from a microscope often states no unit
         * either, so any other would be a guess, and wrong by a factor of 1000. */
        if (by_axis[a].unit_mm == 0 || (by_axis[a].unit_mm == 1 && unit_mm == 0))
            continue;
        if (unit_mm == 0)
            return fail(err, VW_EINVAL,
                        "%s: the image states no unit to convert '%s' to; give bare numbers, in "
                        "the unit of its spacing",
                        setting_name(given), given->text);
        lengths[a] *= by_axis[a].unit_mm / unit_mm;
    }
    return VW_OK;
}

enum { LONGEST_WORD = 32 };

typedef struct word {
    char letters[LONGEST_WORD + 1];
    int length;
} word;

/* Drops case and leading dashes, so that neither counts as a typo. */
static word word_of(const char *text)
{
    word result = {0};
    for (text += strspn(text, "-"); *text && result.length < LONGEST_WORD; text++)
        result.letters[result.length++] = (char)tolower((unsigned char)*text);
    return result;
}

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

/* The Damerau-Levenshtein distance: letters to insert, delete, replace or swap with a neighbour. */
static int edit_distance(const word *from, const word *to)
{
    const char *a = from->letters, *b = to->letters;
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (int i = 0; i <= from->length; i++)
        for (int j = 0; j <= to->length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[from->length][to->length];
}

void suggestion_offer(suggestion *guess, const char *name)
{
    const word typed = word_of(guess->typed), known = word_of(name);
    const int distance = edit_distance(&typed, &known);
    const int shorter = smaller(typed.length, known.length);
    /* An abbreviation, or a longer form such as --interpolation or trilinear. */
    const bool one_holds_the_other = shorter >= 3 && (strstr(known.letters, typed.letters) ||
                                                      strstr(typed.letters, known.letters));
    /* Three letters are too few to guess the first: whoever types gpu does not mean cpu. */
    const int typos = shorter <= 3 && *typed.letters != *known.letters ? 0 : (shorter + 1) / 3;
    if (distance > typos && !one_holds_the_other)
        return;
    if (!guess->any_close || distance < guess->distance)
        *guess = (suggestion){guess->typed, name, true, distance};
    else if (distance == guess->distance)
        guess->closest = NULL;
}
