/* Completion for fish. */
#include "shell/scripts.h"

#include <stdio.h>

/* Only the first name counts, since "gradient" or "info" may also be a file's. */
static const char opening[] =
    "function __voxwarp_runs\n"
    "    for word in (commandline -opc)\n"
    "        if contains -- $word $__voxwarp_commands\n"
    "            test $word = \"$argv\"\n"
    "            return\n"
    "        end\n"
    "    end\n"
    "    test -z \"$argv\"\n"
    "end\n"
    "function __voxwarp_list\n"
    "    set -l head (commandline -ct | string replace -r -- '^-[^=]*=' '' |\n"
    "        string replace -r '[^,]*$' '')\n"
    "    printf '%s\\n' \"$head\"$argv\n"
    "end\n"
    "complete -c voxwarp -f\n"
    "complete -c voxwarp -n __voxwarp_runs -l help\n"
    "complete -c voxwarp -n __voxwarp_runs -l version\n";

static void start_rule(const command *each)
{
    printf("complete -c voxwarp -n '__voxwarp_runs %s'", each->name);
}

static void end_rule(const char *description)
{
    printf(" -d '");
    print_quoted(description, "\\");
    printf("'\n");
}

static void print_offer(const option *flag)
{
    printf(" -a '%s", flag->list_length ? "(__voxwarp_list " : "");
    print_choices(flag);
    printf("%s'", flag->list_length ? ")" : "");
}

static void print_command(const command *each)
{
    printf("complete -c voxwarp -n __voxwarp_runs -a %s", each->name);
    end_rule(each->summary);
    if (each->operands[0]) {
        start_rule(each);
        if (each->operand_choices)
            print_offer(each->operand_choices);
        printf("%s\n", each->operand_choices ? "" : " -F");
    }
    for (const option *flag = next_flag(each, NULL); flag; flag = next_flag(each, flag)) {
        start_rule(each);
        printf(" -l %s", flag->name + 2);
        if (flag->short_name)
            printf(" -s %s", flag->short_name + 1);
        if (flag->kind != VALUE_NONE)
            printf(takes_file(flag) ? " -r -F" : " -x");
        if (option_choice(flag, 0).name)
            print_offer(flag);
        end_rule(flag->help);
    }
}

void print_fish_script(void)
{
    printf("# Completion of voxwarp for fish.\nset -g __voxwarp_commands");
    for (const command *const *known = command_table; *known; known++)
        printf(" %s", (*known)->name);
    printf("\n%s", opening);
    for (const command *const *known = command_table; *known; known++)
        print_command(*known);
}
