#include "io/transforms/elastix/keys.h"

#include "io/registry.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_KEYS = 1000 };

#define fail_at(line, err, format, ...) \
    vw_fail(err, VW_EFORMAT, "line %" PRId64 ": " format, line, __VA_ARGS__)

static size_t name_length(const char *text)
{
    return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
}

static const char *after_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

static bool starts_comment(const char *text)
{
    return text[0] == '#' || (text[0] == '/' && text[1] == '/');
}

/* ---- Recognising ----------------------------------------------------------------------------- */

/* elastix writes its keys either with "Transform" first or in alphabetical order, so one of these
 * comes before any long line. The last two are in the settings of a registration. */
static const char *const early_names[] = {
    "Transform",           "TransformParameters", "NumberOfParameters", "CompressResultImage",
    "FixedImageDimension", "DefaultPixelValue",   "Registration",       "Metric"};

static bool starts_early_key(const char *line)
{
    const bool is_text = *line == '(';
    const char *name = after_blanks(line + is_text);
    const size_t length = name_length(name);
    if (!is_text && *after_blanks(name + length) != '=')
        return false;
    for (int i = 0; i < VW_COUNT(early_names); i++)
        if (strlen(early_names[i]) == length && memcmp(name, early_names[i], length) == 0)
            return true;
    return false;
}

bool vw_keys_recognise(const char *head, int64_t count)
{
    if (vw_format_of_content(head, count)) /* MetaImage has lines like TOML's, of any name */
        return false;
    const vw_head_text start = vw_head_as_text(head, count);
    for (const char *line = start.text; *(line = vw_skip_spaces(line));
         line += strcspn(line, "\r\n"))
        if (starts_early_key(line))
            return true;
    return false;
}

/* ---- Parsing --------------------------------------------------------------------------------- */

typedef struct parser {
    const char *next;
    int64_t line;
    vw_keys *keys;
} parser;

static bool at_line_end(const parser *in)
{
    return *in->next == '\0' || *in->next == '\n' || *in->next == '\r';
}

/* Skips blanks and any comment, up to the end of the line. */
static void skip_in_line(parser *in)
{
    in->next = after_blanks(in->next);
    if (starts_comment(in->next))
        in->next += strcspn(in->next, "\r\n");
}

static void skip_across_lines(parser *in)
{
    for (skip_in_line(in); *in->next && at_line_end(in); skip_in_line(in)) {
        in->next += in->next[0] == '\r' && in->next[1] == '\n' ? 2 : 1;
        in->line++;
    }
}

static bool take(parser *in, char wanted)
{
    const bool is_next = *in->next == wanted;
    in->next += is_next;
    return is_next;
}

static void copy_up_to(parser *in, const char *stops)
{
    const size_t length = strcspn(in->next, stops);
    vw_text_append(&in->keys->words, in->next, length);
    in->next += length;
}

/* Only TOML has single quotes, and it has escapes only in double ones. */
static vw_status copy_string(parser *in, bool is_toml, vw_error *err)
{
    const char quote = *in->next++;
    const char *stops = quote == '\'' ? "'\r\n" : is_toml ? "\"\\\r\n" : "\"\r\n";
    for (copy_up_to(in, stops); take(in, '\\'); copy_up_to(in, stops)) {
        if (*in->next != '\\' && *in->next != '"')
            return fail_at(in->line, err, "%s",
                           "a backslash in double quotes must be doubled, or escape a quote");
        vw_text_append(&in->keys->words, in->next++, 1);
    }
    return take(in, quote) ? VW_OK : fail_at(in->line, err, "%s", "a quote is never closed");
}

static vw_status take_value(parser *in, bool is_toml, vw_key *key, vw_error *err)
{
    const char *start = in->next;
    if (*start == '"' || (is_toml && *start == '\''))
        VW_TRY(copy_string(in, is_toml, err));
    else
        copy_up_to(in, is_toml ? " \t\r\n,[]{#" : " \t\r\n()\"");
    if (in->next == start)
        return fail_at(in->line, err, "%s",
                       "a value is missing, or is no word, number or flat list of those");
    vw_text_append(&in->keys->words, "", 1);
    key->count++;
    return VW_OK;
}

static vw_status take_text_values(parser *in, vw_key *key, vw_error *err)
{
    for (skip_in_line(in); !take(in, ')'); skip_in_line(in)) {
        if (at_line_end(in))
            return fail_at(in->line, err, "%s",
                           "the bracket is not closed in its line; the file may be truncated");
        VW_TRY(take_value(in, false, key, err));
    }
    return key->count ? VW_OK : fail_at(in->line, err, "%s", "the key has no value");
}

static vw_status take_toml_values(parser *in, vw_key *key, vw_error *err)
{
    skip_in_line(in);
    if (!take(in, '='))
        return fail_at(in->line, err, "%s", "this is neither (Name value) nor Name = value");
    skip_in_line(in);
    if (!take(in, '['))
        return take_value(in, true, key, err);
    for (skip_across_lines(in); !take(in, ']'); skip_across_lines(in)) {
        if (!*in->next)
            return fail_at(key->line, err, "%s",
                           "the list is never closed; the file may be truncated");
        VW_TRY(take_value(in, true, key, err));
        skip_across_lines(in);
        if (!take(in, ',') && *in->next && *in->next != ']')
            return fail_at(in->line, err, "%s", "a comma or the list's closing bracket is missing");
    }
    return VW_OK;
}

static const vw_key *find(const vw_keys *keys, const char *name)
{
    for (int i = 0; i < keys->count; i++)
        if (strcmp(keys->words.bytes + keys->items[i].start, name) == 0)
            return &keys->items[i];
    return NULL;
}

static vw_status take_key(parser *in, vw_error *err)
{
    vw_keys *keys = in->keys;
    if (keys->count == MOST_KEYS)
        return fail_at(in->line, err, "the file has more than %d keys", MOST_KEYS);
    const bool is_text = take(in, '(');
    in->next = after_blanks(in->next);
    const size_t length = name_length(in->next);
    if (length == 0)
        return fail_at(in->line, err, "%s", "this is neither (Name value) nor Name = value");
    vw_key key = {.start = keys->words.length, .line = in->line};
    vw_text_append(&keys->words, in->next, length);
    vw_text_append(&keys->words, "", 1);
    in->next += length;
    VW_TRY(is_text ? take_text_values(in, &key, err) : take_toml_values(in, &key, err));
    if (keys->words.out_of_memory)
        return vw_fail_memory(err);

    const char *name = keys->words.bytes + key.start;
    const vw_key *earlier = find(keys, name);
    if (earlier)
        return fail_at(key.line, err, "%.80s is in line %" PRId64 " too; keep only one", name,
                       earlier->line);
    skip_in_line(in);
    if (!at_line_end(in))
        return fail_at(in->line, err, "more follows %.80s; give each key a line of its own", name);
    keys->items[keys->count++] = key;
    return VW_OK;
}

vw_status vw_keys_parse(const vw_text *text, vw_keys *keys, vw_error *err)
{
    if (strlen(text->bytes) != text->length)
        return vw_fail(err, VW_EFORMAT, "the file is damaged: it holds a zero byte");
    keys->items = calloc(MOST_KEYS, sizeof *keys->items);
    if (!keys->items)
        return vw_fail_memory(err);
    parser in = {text->bytes, .line = 1, keys};
    for (skip_across_lines(&in); *in.next; skip_across_lines(&in))
        VW_TRY(take_key(&in, err));
    return VW_OK;
}

void vw_keys_free(vw_keys *keys)
{
    free(keys->words.bytes);
    free(keys->items);
}

/* ---- Values ---------------------------------------------------------------------------------- */

int64_t vw_keys_count(const vw_keys *keys, const char *name)
{
    const vw_key *key = find(keys, name);
    return key ? key->count : 0;
}

const char *vw_next_word(const char *word)
{
    return word + strlen(word) + 1;
}

const char *vw_keys_first(const vw_keys *keys, const char *name)
{
    const vw_key *key = find(keys, name);
    return key && key->count ? vw_next_word(keys->words.bytes + key->start) : NULL;
}

vw_status vw_keys_require(const vw_keys *keys, const char *name, vw_error *err)
{
    if (vw_keys_count(keys, name) > 0)
        return VW_OK;
    return vw_fail(err, VW_EFORMAT, "the key %s is missing; the file may be incomplete", name);
}

static vw_status check_count(const vw_keys *keys, const char *name, int64_t count, vw_error *err)
{
    const vw_key *key = find(keys, name);
    if (!key || key->count == count)
        return VW_OK;
    return fail_at(key->line, err, "%s needs %" PRId64 " value%s, but has %" PRId64, name, count,
                   count == 1 ? "" : "s", key->count);
}

vw_status vw_keys_word(const vw_keys *keys, const char *name, const char **word, vw_error *err)
{
    VW_TRY(check_count(keys, name, 1, err));
    if (find(keys, name))
        *word = vw_keys_first(keys, name);
    return VW_OK;
}

vw_status vw_keys_flag(const vw_keys *keys, const char *name, bool *flag, vw_error *err)
{
    const char *word = *flag ? "true" : "false";
    VW_TRY(vw_keys_word(keys, name, &word, err));
    *flag = strcmp(word, "true") == 0;
    if (*flag || strcmp(word, "false") == 0)
        return VW_OK;
    return vw_fail(err, VW_EFORMAT, "%s is \"%.40s\", and must be true or false", name, word);
}

vw_status vw_keys_numbers(const vw_keys *keys, const char *name, int64_t count, double *numbers,
                          vw_error *err)
{
    VW_TRY(check_count(keys, name, count, err));
    const char *word = vw_keys_first(keys, name);
    for (int64_t i = 0; word && i < count; i++, word = vw_next_word(word))
        if (!vw_parse_numbers(word, 1, &numbers[i]))
            return vw_fail(err, VW_EFORMAT,
                           "value %" PRId64 " of %s is \"%.40s\", which is no finite number", i + 1,
                           name, word);
    return VW_OK;
}

vw_status vw_keys_integers(const vw_keys *keys, const char *name, int count, int least, int most,
                           int *integers, vw_error *err)
{
    VW_TRY(check_count(keys, name, count, err));
    const char *word = vw_keys_first(keys, name);
    for (int i = 0; word && i < count; i++, word = vw_next_word(word)) {
        double number;
        if (!vw_parse_numbers(word, 1, &number) || number != floor(number) || number < least ||
            number > most)
            return vw_fail(err, VW_EFORMAT, "%s has \"%.40s\", which is no integer from %d to %d",
                           name, word, least, most);
        integers[i] = (int)number;
    }
    return VW_OK;
}
