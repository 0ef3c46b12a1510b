#include "help.h"

#include <voxwarp/io.h>

#include <stdio.h>
#include <string.h>

enum { PAGE_WIDTH = 80, FLAG_COLUMN_WIDTH = 24 };

/* Finishes a line that has reached `column`, and breaks `text` between words into indented ones. */
static void print_wrapped(const char *text, int column, int indent)
{
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > PAGE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column <= indent ? indent - column : 1, "", length, text);
        text += length + strspn(text + length, " ");
    }
    putchar('\n');
}

static void print_flag(const option *flag)
{
    int column = printf("  ");
    if (flag->short_name)
        column += printf("%s, ", flag->short_name);
    column += printf("%s", flag->name);
    if (flag->placeholder)
        column += printf(" %s", flag->placeholder);
    if (column + 2 > FLAG_COLUMN_WIDTH) {
        putchar('\n');
        column = 0;
    }
    print_wrapped(flag->help, column, FLAG_COLUMN_WIDTH);

    char names[512], line[sizeof names + 2];
    list_choices(flag, names, sizeof names);
    snprintf(line, sizeof line, "(%s)", names);
    if (*names)
        print_wrapped(line, 0, FLAG_COLUMN_WIDTH);
}

static void print_example(const example *shown)
{
    printf("  # %s\n  voxwarp %s\n", shown->purpose, shown->words);
}

static void print_command_help(const command *chosen)
{
    printf("Usage: %s\n\n", command_usage(chosen).text);
    print_wrapped(chosen->description, 0, 0);
    option_group group = 0;
    for (const option *flag = next_flag(chosen, NULL); flag; flag = next_flag(chosen, flag)) {
        if (flag->group != group)
            printf("\n%s:\n", group_heading(flag->group));
        group = flag->group;
        print_flag(flag);
    }
    printf("\nExamples:\n");
    for (const example *shown = chosen->examples; shown->words; shown++)
        print_example(shown);
}

static void print_overview(void)
{
    printf("Usage: voxwarp COMMAND [operands] [flags]\n\n"
           "Resamples images and volumes on CPUs and GPUs, with ITK's results.\n\n"
           "Commands:\n");
    for (const command *const *known = command_table; *known; known++)
        printf("  %-12s %s\n", (*known)->name, (*known)->summary);
    printf("\nExamples:\n");
    for (const command *const *known = command_table; *known; known++)
        print_example((*known)->examples);
    printf("\n'voxwarp COMMAND --help' lists a command's flags, with more examples.\n"
           "The exit status is 0, 1 for a failed job, or 2 for wrong usage.\n");
}

void print_help(const command *chosen)
{
    if (chosen)
        print_command_help(chosen);
    else
        print_overview();
}

void print_version(void)
{
    printf("voxwarp %s\nwith %s\n", vw_version(), vw_io_libraries());
}
