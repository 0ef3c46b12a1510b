/* A pattern looks like a format of printf, but comes from a file, so it is only ever parsed. */
#include "io/file_pattern.h"

#include "core/view.h"

#include <inttypes.h>
#include <string.h>

enum { FIRST, LAST, STEP, WIDEST_NUMBER = 64 };

/* The name may have spaces, so the numbers are taken off the end. */
static void split_numbers(vw_file_pattern *pattern)
{
    const char *text = pattern->text;
    while (pattern->number_count < VW_COUNT(pattern->numbers)) {
        size_t start = pattern->length;
        while (start > 0 && !vw_is_space(text[start - 1]))
            start--;
        const char *cursor = text + start;
        int64_t number;
        if (start == 0 || !vw_scan_integer(&cursor, &number) || cursor != text + pattern->length)
            return;
        memmove(pattern->numbers + 1, pattern->numbers, sizeof pattern->numbers - sizeof number);
        pattern->numbers[0] = number;
        pattern->number_count++;
        for (pattern->length = start; pattern->length && vw_is_space(text[pattern->length - 1]);)
            pattern->length--;
    }
}

static int scan_width(const char **cursor)
{
    int width = 0;
    for (; **cursor >= '0' && **cursor <= '9' && width <= WIDEST_NUMBER; ++*cursor)
        width = 10 * width + **cursor - '0';
    return width;
}

/* Takes what follows a '%' if that stands for a whole number. */
static bool scan_conversion(const char **cursor, vw_file_pattern *pattern)
{
    pattern->pads_with_zeros = **cursor == '0';
    pattern->width = scan_width(cursor);
    pattern->digits = 1;
    if (**cursor == '.') {
        ++*cursor;
        pattern->digits = scan_width(cursor);
        pattern->pads_with_zeros = false;
    }
    const char letter = *(*cursor)++;
    return letter && strchr("diu", letter) && pattern->width <= WIDEST_NUMBER &&
           pattern->digits <= WIDEST_NUMBER;
}

static bool has_one_number(vw_file_pattern *pattern)
{
    const char *text = pattern->text;
    for (const char *c = text; c < text + pattern->length;) {
        if (*c++ != '%')
            continue;
        if (*c == '%') {
            c++;
            continue;
        }
        pattern->number_start = (size_t)(c - 1 - text);
        if (pattern->number_end || !scan_conversion(&c, pattern))
            return false;
        pattern->number_end = (size_t)(c - text);
    }
    return pattern->number_end != 0;
}

static bool has_valid_range(const vw_file_pattern *pattern)
{
    for (int i = 0; i < VW_COUNT(pattern->numbers); i++)
        if (pattern->numbers[i] < INT32_MIN || pattern->numbers[i] > INT32_MAX)
            return false;
    return pattern->numbers[STEP] != 0 && vw_file_pattern_count(pattern, 1) > 0;
}

vw_status vw_file_pattern_parse(const char *text, vw_file_pattern *pattern, bool *is_pattern,
                                vw_error *err)
{
    *pattern = (vw_file_pattern){.text = text, .length = strlen(text)};
    split_numbers(pattern);
    const bool is_valid = has_one_number(pattern);
    *is_pattern = is_valid || (strchr(text, '%') && pattern->number_count > 0);
    if (!*is_pattern)
        return VW_OK;
    if (pattern->number_count <= FIRST)
        pattern->numbers[FIRST] = 1;
    if (pattern->number_count <= STEP)
        pattern->numbers[STEP] = 1;
    if (is_valid && has_valid_range(pattern))
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "the pattern of data files \"%.120s\" must have one %%d, and then the first "
                   "number, the last, and a step that leads there, as in \"slice%%03d.raw 1 40 1\"",
                   text);
}

int64_t vw_file_pattern_count(const vw_file_pattern *pattern, int64_t open_ended)
{
    const int64_t *numbers = pattern->numbers;
    if (pattern->number_count <= LAST)
        return open_ended;
    return vw_max((numbers[LAST] - numbers[FIRST] + numbers[STEP]) / numbers[STEP], 0);
}

static void print_literal(vw_text *name, const char *text, size_t from, size_t to)
{
    for (size_t i = from; i < to; i += text[i] == '%' ? 2 : 1)
        vw_text_append(name, &text[i], 1);
}

void vw_file_pattern_print(const vw_file_pattern *pattern, int64_t index, vw_text *name)
{
    const int64_t number = pattern->numbers[FIRST] + index * pattern->numbers[STEP];
    print_literal(name, pattern->text, 0, pattern->number_start);
    if (pattern->pads_with_zeros)
        vw_text_print(name, "%0*" PRId64, pattern->width, number);
    else
        vw_text_print(name, "%*.*" PRId64, pattern->width, pattern->digits, number);
    print_literal(name, pattern->text, pattern->number_end, pattern->length);
}
