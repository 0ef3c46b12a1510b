#include "json.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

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
