#include "messages.h"

#include "options.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static verbosity current_verbosity = NORMAL;
static int status_line_width;

void set_error(vw_error *err, vw_status status, const char *format, ...)
{
    vw_error described = {.status = status}; /* an argument may be the old message */
    va_list args;
    va_start(args, format);
    vsnprintf(described.message, sizeof described.message, format, args);
    va_end(args);
    *err = described;
}

vw_status blame(const char *culprit, vw_status status, vw_error *err)
{
    if (status != VW_OK)
        set_error(err, status, "%s: %s", culprit, err->message);
    return status;
}

void set_verbosity(verbosity level)
{
    current_verbosity = level;
}

/* The library names an option as `min_weight`, and its flag --min-weight is as long. */
static void spell_as_flags(char *text)
{
    for (int id = 0; id < OPTION_COUNT; id++) {
        const char *flag = option_table[id].name;
        char quoted[64];
        snprintf(quoted, sizeof quoted, "`%s`", flag + 2);
        for (char *dash = quoted; (dash = strchr(dash, '-'));)
            *dash = '_';
        for (char *found = text; (found = strstr(found, quoted));)
            memcpy(found, flag, strlen(quoted));
    }
}

static void print_line(const char *prefix, char *text)
{
    spell_as_flags(text);
    /* A file name may hold a newline or a terminal's escape code. */
    for (char *c = text; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    erase_status_line();
    fprintf(stderr, "%s%s\n", prefix, text);
}

static void print_formatted(const char *prefix, const char *format, va_list args)
{
    char text[2048];
    vsnprintf(text, sizeof text, format, args);
    print_line(prefix, text);
}

void print_error(const vw_error *err)
{
    vw_error copy = *err;
    print_line("voxwarp: ", copy.message);
}

void print_warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (current_verbosity >= NORMAL)
        print_formatted("voxwarp: warning: ", format, args);
    va_end(args);
}

void print_note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (current_verbosity >= NORMAL)
        print_formatted("voxwarp: ", format, args);
    va_end(args);
}

void print_detail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (current_verbosity >= VERBOSE)
        print_formatted("", format, args);
    va_end(args);
}

void show_status_line(const char *text)
{
    if (current_verbosity < NORMAL || !isatty(STDERR_FILENO))
        return;
    status_line_width = fprintf(stderr, "\r%-*s", status_line_width, text) - 1;
}

void erase_status_line(void)
{
    /* Spaces work on every terminal. The two extra ones cover an echoed ^C. */
    if (status_line_width > 0)
        fprintf(stderr, "\r%*s\r", status_line_width + 2, "");
    status_line_width = 0;
}

void append(char *text, size_t size, const char *format, ...)
{
    const size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    vsnprintf(text + used, size - used, format, args);
    va_end(args);
}

void json_print_string(const char *text)
{
    putchar('"');
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c == '"' || *c == '\\')
            printf("\\u%04x", *c);
        else
            putchar(*c);
    }
    putchar('"');
}

void json_print_number(double number)
{
    char text[32] = "null";
    for (int digits = DBL_DIG; isfinite(number) && digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number == 0 ? 0 : number);
        if (strtod(text, NULL) == number)
            break;
    }
    fputs(text, stdout);
}

void json_print_numbers(const double *numbers, int count)
{
    putchar('[');
    for (int i = 0; i < count; i++) {
        fputs(i ? ", " : "", stdout);
        json_print_number(numbers[i]);
    }
    putchar(']');
}
