/* What the scripts of all shells have in common. */
#include "shell/scripts.h"

#include <stdio.h>
#include <string.h>

bool takes_file(const option *flag)
{
    return flag->kind == VALUE_FILE || (flag->kind == VALUE_TERM && !flag->choices);
}

void print_choices(const option *flag)
{
    for (int i = 0; option_choice(flag, i).name; i++)
        printf("%s%s", i ? " " : "", option_choice(flag, i).name);
}

void print_quoted(const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            printf("'\\''");
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}
