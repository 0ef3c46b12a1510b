/* Completion for zsh, as a file in $fpath or to be sourced. */
#include "shell/scripts.h"

#include <stdio.h>

static const char closing[] = "    esac\n"
                              "}\n"
                              "if [[ $funcstack[1] == _voxwarp ]]; then\n"
                              "    _voxwarp \"$@\"\n"
                              "else\n"
                              "    compdef _voxwarp voxwarp\n"
                              "fi\n";

/* The ":message:action" that ends a specification for _arguments. */
static void print_value(const option *flag)
{
    printf(":");
    print_quoted(flag->placeholder, ":");
    if (option_choice(flag, 0).name) {
        printf(flag->list_length ? ":_sequence -d compadd - " : ":compadd ");
        print_choices(flag);
    } else {
        printf(takes_file(flag) ? ":_files" : ": ");
    }
}

/* Any flag may come again, hence the star. */
static void print_flag(const option *flag, const char *name)
{
    const bool has_value = flag->kind != VALUE_NONE;
    printf(" \\\n        '*%s%s[", name, has_value && name[1] == '-' ? "=" : "");
    print_quoted(flag->help, "[]\\");
    printf("]");
    if (has_value)
        print_value(flag);
    printf("'");
}

static void print_command(const command *each)
{
    printf("    %s) _arguments -S", each->name);
    for (const option *flag = next_flag(each, NULL); flag; flag = next_flag(each, flag)) {
        print_flag(flag, flag->name);
        if (flag->short_name)
            print_flag(flag, flag->short_name);
    }
    for (int i = 0; i < MAX_OPERANDS && each->operands[i]; i++) {
        printf(" \\\n        '");
        if (each->operand_choices)
            print_value(each->operand_choices);
        else
            printf(":%s:_files", each->operands[i]);
        printf("'");
    }
    printf(" ;;\n");
}

void print_zsh_script(void)
{
    printf("#compdef voxwarp\n"
           "_voxwarp() {\n"
           "    local -a verbs=(\n");
    for (const command *const *known = command_table; *known; known++) {
        printf("        '%s:", (*known)->name);
        print_quoted((*known)->summary, "");
        printf("'\n");
    }
    printf("    )\n"
           "    if (( CURRENT == 2 )); then\n"
           "        _describe command verbs || compadd -- --help --version\n"
           "        return\n"
           "    fi\n"
           "    shift words\n"
           "    (( CURRENT-- ))\n"
           "    case $words[1] in\n");
    for (const command *const *known = command_table; *known; known++)
        print_command(*known);
    fputs(closing, stdout);
}
