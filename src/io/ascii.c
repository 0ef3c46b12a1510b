/* The decoder of voxels that are written out as numbers in text. */
#include "io/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 128 };

typedef struct number_parser {
    vw_stream stream;
    vw_type type;
} number_parser;

static bool is_separator(char c)
{
    return vw_is_space(c) || c == ',';
}

/* The word is empty at the end of the text. */
static vw_status next_word(vw_stream *text, char word[LONGEST_NUMBER], vw_error *err)
{
    const char *next;
    int64_t count, length = 0;
    for (;; text->position++) {
        VW_TRY(vw_stream_peek(text, LONGEST_NUMBER, &next, &count, err));
        if (count == 0 || !is_separator(*next))
            break;
    }
    for (; length < count && !is_separator(next[length]); length++)
        if (length == LONGEST_NUMBER - 1 || next[length] == '\0')
            return vw_fail(err, VW_EFORMAT, "the header promises voxels in text, but they are not");
    memcpy(word, next, (size_t)length);
    word[length] = '\0';
    text->position += length;
    return VW_OK;
}

static bool parse_float(const char *word, vw_type type, char *value)
{
    double number;
    if (!vw_scan_number(&word, &number) || *word)
        return false;
    const float single = (float)number;
    memcpy(value, type == VW_FLOAT32 ? (const void *)&single : &number, vw_type_size(type));
    return true;
}

static bool parse_integer(const char *word, vw_type type, char *value)
{
    const size_t size = vw_type_size(type);
    const bool is_signed =
        type == VW_INT8 || type == VW_INT16 || type == VW_INT32 || type == VW_INT64;
    const bool negative = word[0] == '-';
    const uint64_t largest = UINT64_MAX >> (64 - 8 * size + is_signed);
    const uint64_t limit = !negative ? largest : is_signed ? largest + 1 : 0;
    char *end;
    errno = 0;
    const uint64_t magnitude = strtoull(word + negative, &end, 10);
    if (errno || end == word + negative || *end || magnitude > limit)
        return false;
    const uint64_t bits = negative ? -magnitude : magnitude;
    const size_t low_end = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof bits - size : 0;
    memcpy(value, (const char *)&bits + low_end, size);
    return true;
}

static vw_status make_values(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                             vw_error *err)
{
    (void)count; /* One value at a time, so that text after the last is never parsed. */
    const vw_type type = ((number_parser *)stream)->type;
    char word[LONGEST_NUMBER];
    VW_TRY(next_word(stream->parent, word, err));
    *done = *word ? (int64_t)vw_type_size(type) : 0;
    const bool is_float = type == VW_FLOAT32 || type == VW_FLOAT64;
    if (*word && !(is_float ? parse_float : parse_integer)(word, type, bytes))
        return vw_fail(err, VW_EFORMAT, "the voxel \"%s\" is no %s; correct it or the type", word,
                       vw_type_name(type));
    return VW_OK;
}

vw_status vw_stream_parse_numbers(vw_stream **stream, vw_type type, vw_error *err)
{
    static const vw_stream_kind kind = {.make = make_values, .expansion = sizeof(double)};
    VW_TRY(vw_stream_stack(stream, &kind, sizeof(number_parser), err));
    ((number_parser *)*stream)->type = type;
    return VW_OK;
}
