#include "io/text/text.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Text ------------------------------------------------------------------------------------ */

static locale_t c_locale;

static void make_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

/* Switches this thread to the C locale. Returns what to hand to uselocale afterwards. */
static locale_t use_c_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return uselocale(c_locale);
}

void vw_text_append(vw_text *text, const void *bytes, size_t count)
{
    if (text->out_of_memory)
        return;
    if (text->length + count >= text->capacity) {
        const size_t capacity = 2 * (text->length + count) + 256;
        char *grown = realloc(text->bytes, capacity);
        if (!grown) {
            text->out_of_memory = true;
            return;
        }
        text->bytes = grown;
        text->capacity = capacity;
    }
    if (count) /* an empty text has no bytes to point to */
        memcpy(text->bytes + text->length, bytes, count);
    text->length += count;
    text->bytes[text->length] = '\0';
}

void vw_text_print(vw_text *text, const char *format, ...)
{
    char *printed;
    va_list args;
    va_start(args, format);
    const locale_t previous = use_c_locale();
    const int length = vasprintf(&printed, format, args);
    uselocale(previous);
    va_end(args);
    if (length < 0) {
        text->out_of_memory = true;
        return;
    }
    vw_text_append(text, printed, (size_t)length);
    free(printed);
}

void vw_text_number(vw_text *text, const char *before, double number)
{
    char printed[32];
    const locale_t previous = use_c_locale();
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(printed, sizeof printed, "%.*g", digits, number == 0 ? 0 : number); /* no -0 */
        if (strtod(printed, NULL) == number)
            break;
    }
    uselocale(previous);
    vw_text_append(text, before, strlen(before));
    vw_text_append(text, printed, strlen(printed));
}

void vw_text_escaped(vw_text *text, const char *string, bool doubles_backslashes)
{
    for (;; string++) {
        const size_t plain = strcspn(string, doubles_backslashes ? "\r\n\\" : "\r\n");
        vw_text_append(text, string, plain);
        string += plain;
        if (!*string)
            return;
        vw_text_append(text, *string == '\\' ? "\\\\" : "\\n", 2);
    }
}

int vw_hex_digit(char c)
{
    c = vw_lower_case(c);
    return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

bool vw_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

char vw_lower_case(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

const char *vw_skip_spaces(const char *text)
{
    while (vw_is_space(*text))
        text++;
    return text;
}

bool vw_is_text(const char *bytes, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if ((unsigned char)bytes[i] < ' ' && !vw_is_space(bytes[i]))
            return false;
    return true;
}

bool vw_starts_with(const char *text, const char *start)
{
    while (*start && vw_lower_case(*text) == *start)
        text++, start++;
    return !*start;
}

char *vw_trim(char *text)
{
    text += vw_skip_spaces(text) - text;
    for (size_t end = strlen(text); end > 0 && vw_is_space(text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

static bool matches_first_spelling(const char *name, const char *spellings)
{
    for (;; name++, spellings++) {
        name += strspn(name, " \t-_");
        spellings += strspn(spellings, " -_");
        if (!*spellings || *spellings == '|')
            return !*name;
        if (vw_lower_case(*name) != vw_lower_case(*spellings))
            return false;
    }
}

bool vw_name_is(const char *name, const char *spellings)
{
    while (!matches_first_spelling(name, spellings)) {
        spellings = strchr(spellings, '|');
        if (!spellings)
            return false;
        spellings++;
    }
    return true;
}

bool vw_scan_char(const char **cursor, char wanted)
{
    const char *next = vw_skip_spaces(*cursor);
    if (*next != wanted)
        return false;
    *cursor = next + 1;
    return true;
}

/* Steps over a number unless it runs into other text: "1.5.2" is not 1.5 and .2. */
static bool accept_number(const char **cursor, const char *end)
{
    if (end == *cursor || !(vw_is_space(*end) || strchr(",)", *end)))
        return false;
    *cursor = end;
    return true;
}

bool vw_scan_number(const char **cursor, double *number)
{
    char *end;
    const locale_t previous = use_c_locale();
    *number = strtod(*cursor, &end);
    uselocale(previous);
    return accept_number(cursor, end);
}

bool vw_scan_integer(const char **cursor, int64_t *integer)
{
    char *end;
    errno = 0;
    *integer = strtoll(*cursor, &end, 10);
    if (end != *cursor && *end == '.') /* scripts write 64.0 */
        end += 1 + strspn(end + 1, "0");
    return errno == 0 && accept_number(cursor, end);
}

bool vw_parse_numbers(const char *text, int count, double *numbers)
{
    for (int i = 0; i < count; i++)
        if (!vw_scan_number(&text, &numbers[i]) || !isfinite(numbers[i]))
            return false;
    return !*vw_skip_spaces(text);
}

bool vw_scan_word(const char **cursor, char *word, size_t capacity)
{
    const char *start = vw_skip_spaces(*cursor);
    const char *end;
    if (*start == '"' || *start == '\'') {
        end = strchr(start + 1, *start);
        if (!end)
            return false;
        start++;
        *cursor = end + 1;
    } else {
        end = start + strcspn(start, " \t");
        if (end == start)
            return false;
        *cursor = end;
    }
    snprintf(word, capacity, "%.*s", (int)(end - start), start);
    return true;
}

void vw_word_list_add(vw_word_list *list, const char *const *words, int count)
{
    for (int i = 0; i < count && words[i]; i++) {
        char *joint = list->text + list->last_joint;
        if (list->last_joint) {
            memmove(joint + 2, joint + 4, strlen(joint + 4) + 1);
            joint[0] = ',', joint[1] = ' ';
        }
        const size_t length = strlen(list->text);
        list->last_joint = length + 4 < sizeof list->text ? length : 0;
        snprintf(list->text + length, sizeof list->text - length, "%s%s", length ? " or " : "",
                 words[i]);
    }
}

vw_head_text vw_head_as_text(const char *head, int64_t count)
{
    vw_head_text start = {""};
    memcpy(start.text, head, count < VW_HEAD_BYTES ? (size_t)count : VW_HEAD_BYTES);
    return start;
}

/* ---- Pairs ----------------------------------------------------------------------------------- */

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

void vw_pairs_add_number(vw_text *pairs, const char *name, double number)
{
    vw_text value = {0};
    vw_text_number(&value, "", number);
    vw_pairs_add_built(pairs, name, &value);
}

void vw_pairs_add_all(vw_text *pairs, const vw_text *others)
{
    for (vw_pair pair = {0}; vw_pairs_next(others, &pair);)
        vw_pairs_add(pairs, pair.name, pair.value);
}

void vw_pairs_remove(vw_text *pairs, bool (*is_unwanted)(const char *name))
{
    vw_text kept = {.out_of_memory = pairs->out_of_memory};
    for (vw_pair pair = {0}; vw_pairs_next(pairs, &pair);)
        if (!is_unwanted(pair.name))
            vw_pairs_add(&kept, pair.name, pair.value);
    free(pairs->bytes);
    *pairs = kept;
}

bool vw_pairs_next(const vw_text *pairs, vw_pair *pair)
{
    if (pairs->length == 0 || pairs->out_of_memory) /* a failed append may have left half a pair */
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
