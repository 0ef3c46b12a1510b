/* voxwarp manual: the man page, made from the tables of commands and flags. */
#include "commands/command.h"

#include <stdio.h>

static const char name_section[] =
    ".SH NAME\n"
    "voxwarp \\- resample and filter images and volumes on CPUs and GPUs\n";

static const char description_section[] =
    ".SH DESCRIPTION\n"
    "Axes are listed x, y, z, and positions are in LPS space, as in ITK.\n"
    "Lists are comma-separated, and one value stands for every axis.\n"
    "Lengths are in the image's own unit unless they name one.\n"
    "An input is recognised by its content, and an output's extension picks its format.\n"
    "A failed job leaves an existing output as it was.\n";

static const char last_sections[] = ".SH ENVIRONMENT\n"
                                    ".TP\n.B VOXWARP_DEVICE\n"
                                    "The default of \\fB\\-\\-device\\fR.\n"
                                    ".TP\n.B VOXWARP_SIMD\n"
                                    "Forces a CPU path: scalar, avx2, avx512 or neon.\n"
                                    ".TP\n.B VOXWARP_CACHE\n"
                                    "The folder for compiled GPU kernels.\n"
                                    ".TP\n.B TMPDIR\n"
                                    "The folder for scratch files, which is otherwise /var/tmp.\n"
                                    ".SH EXIT STATUS\n"
                                    "0, 1 for a failed job, or 2 for wrong usage.\n";

/* Escapes `text`, so that it is no request and what is copied from the page can be typed. */
static void print_text(const char *text)
{
    if (*text == '.')
        printf("\\&");
    for (; *text; text++) {
        switch (*text) {
        case '\\': printf("\\e"); break;
        case '-': printf("\\-"); break;
        case '\'': printf("\\(aq"); break;
        default: putchar(*text); break;
        }
    }
}

static void print_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_text(text);
    fputs(after, stdout);
}

static void print_flag(const option *flag)
{
    printf(".TP\n");
    if (flag->short_name)
        print_between("\\fB", flag->short_name, "\\fR, ");
    print_between("\\fB", flag->name, "\\fR");
    if (flag->placeholder)
        print_between(" \\fI", flag->placeholder, "\\fR");
    print_between("\n", flag->help, "\n");
    char names[512];
    list_choices(flag, names, sizeof names);
    if (*names)
        print_between(".br\n(", names, ")\n");
}

static void print_command(const command *each)
{
    print_between(".SS ", command_usage(each).text, "\n");
    print_between("", each->description, "\n");
    option_group group = 0;
    for (const option *flag = next_flag(each, NULL); flag; flag = next_flag(each, flag)) {
        if (flag->group == GROUP_COMMON)
            continue;
        if (flag->group != group)
            print_between(".PP\n", group_heading(flag->group), ":\n");
        group = flag->group;
        print_flag(flag);
    }
    printf(".PP\nExamples:\n.PP\n.nf\n");
    for (const example *shown = each->examples; shown->words; shown++) {
        print_between("# ", shown->purpose, "\n");
        print_between("voxwarp ", shown->words, "\n");
    }
    printf(".fi\n");
}

static vw_status run(const arguments *args, vw_error *err)
{
    (void)args, (void)err;
    /* No date, so that builds are reproducible. No hyphenation, which would split flags. */
    printf(".TH VOXWARP 1 \"\" \"voxwarp %s\"\n.nh\n.ad l\n%s.SH SYNOPSIS\n.nf\n", vw_version(),
           name_section);
    for (const command *const *known = command_table; *known; known++)
        print_between("", command_usage(*known).text, "\n");
    printf(".fi\n%s.SH COMMANDS\n", description_section);
    for (const command *const *known = command_table; *known; known++)
        print_command(*known);
    printf(".SH COMMON FLAGS\n");
    for (const option *flag = option_table; flag < option_table + OPTION_COUNT; flag++)
        if (flag->group == GROUP_COMMON)
            print_flag(flag);
    fputs(last_sections, stdout);
    return VW_OK;
}

static const example examples[] = {
    {"Print the page, to pipe into 'man -l -'", "manual"},
    {0},
};

const command manual_command = {
    .name = "manual",
    .summary = "Print the man page",
    .description = "Prints the man page of all commands, as roff. 'voxwarp manual | man -l -' "
                   "shows it.",
    .examples = examples,
    .run = run,
};
