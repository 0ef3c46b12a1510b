/* voxwarp completion: a script for bash, zsh or fish, from the tables of commands and flags. */
#include "commands/command.h"
#include "messages.h"

#include <stdio.h>
#include <string.h>

/* ---- All shells ------------------------------------------------------------------------------ */

static bool takes_file(const option *flag)
{
    return flag->kind == VALUE_FILE || flag->kind == VALUE_FOLDER ||
           (flag->kind == VALUE_TERM && !flag->choices);
}

static void print_choices(const option *flag)
{
    for (int i = 0; option_choice(flag, i).name; i++)
        printf("%s%s", i ? " " : "", option_choice(flag, i).name);
}

/* Prints `text` for the inside of single quotes, with a backslash before each of `special`. */
static void print_quoted(const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            printf("'\\''");
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

/* ---- bash, without the bash-completion package ----------------------------------------------- */

static const char bash_opening[] =
    "# Completion of voxwarp for bash.\n"
    "_voxwarp() {\n"
    "    local word=$2 flag=$3 command= each flags= choices= files= list= head=\n"
    "    # Bash makes three words of --flag=value.\n"
    "    [[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD-2]}\n"
    "    for each in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
    "        [[ \" $_voxwarp_commands \" == *\" $each \"* ]] && command=$each && break\n"
    "    done\n"
    "    case $command in\n";

static const char bash_closing[] =
    "    *) flags='--help --version' choices=$_voxwarp_commands ;;\n"
    "    esac\n"
    "    [[ $word == -* ]] && choices=$flags files=\n"
    "    [[ $list && $word == *,* ]] && head=${word%,*},\n"
    "    mapfile -t COMPREPLY < <(compgen -P \"$head\" -W \"$choices\" -- \"${word#\"$head\"}\")\n"
    "    [[ -z $files ]] || compopt -o default 2>/dev/null\n"
    "}\n"
    "complete -F _voxwarp voxwarp\n";

static void print_bash_offer(const option *flag)
{
    if (takes_file(flag)) {
        printf("files=1");
        return;
    }
    printf("%schoices='", flag->list_length ? "list=1 " : "");
    print_choices(flag);
    printf("'");
}

static void print_bash_command(const command *each)
{
    printf("    %s)\n        flags='", each->name);
    for (const option *flag = next_flag(each, NULL); flag; flag = next_flag(each, flag))
        printf(" %s", flag->name);
    printf("'\n        case $flag in\n");
    for (const option *flag = next_flag(each, NULL); flag; flag = next_flag(each, flag)) {
        if (flag->kind == VALUE_NONE)
            continue;
        printf("        %s", flag->name);
        if (flag->short_name)
            printf(" | %s", flag->short_name);
        printf(") ");
        print_bash_offer(flag);
        printf(" ;;\n");
    }
    printf("        *) ");
    if (each->operand_choices)
        print_bash_offer(each->operand_choices);
    else
        printf(each->operands[0] ? "files=1" : "choices=$flags");
    printf(" ;;\n        esac ;;\n");
}

static void print_bash_script(void)
{
    fputs(bash_opening, stdout);
    for (const command *const *known = command_table; *known; known++)
        print_bash_command(*known);
    fputs(bash_closing, stdout);
    printf("_voxwarp_commands='");
    for (const command *const *known = command_table; *known; known++)
        printf(" %s", (*known)->name);
    printf("'\n");
}

/* ---- zsh, as a file in $fpath or to be sourced ----------------------------------------------- */

static const char zsh_closing[] = "    esac\n"
                                  "}\n"
                                  "if [[ $funcstack[1] == _voxwarp ]]; then\n"
                                  "    _voxwarp \"$@\"\n"
                                  "else\n"
                                  "    compdef _voxwarp voxwarp\n"
                                  "fi\n";

/* The ":message:action" that ends a specification for _arguments. */
static void print_zsh_value(const option *flag)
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

/* The star lets a flag be repeated. */
static void print_zsh_flag(const option *flag, const char *name)
{
    const bool has_value = flag->kind != VALUE_NONE;
    printf(" \\\n        '*%s%s[", name, has_value && name[1] == '-' ? "=" : "");
    print_quoted(flag->help, "[]\\");
    printf("]");
    if (has_value)
        print_zsh_value(flag);
    printf("'");
}

static void print_zsh_command(const command *each)
{
    printf("    %s) _arguments -S", each->name);
    for (const option *flag = next_flag(each, NULL); flag; flag = next_flag(each, flag)) {
        print_zsh_flag(flag, flag->name);
        if (flag->short_name)
            print_zsh_flag(flag, flag->short_name);
    }
    for (int i = 0; i < MAX_OPERANDS && each->operands[i]; i++) {
        printf(" \\\n        '");
        if (each->operand_choices)
            print_zsh_value(each->operand_choices);
        else
            printf(":%s:_files", each->operands[i]);
        printf("'");
    }
    if (each->groups & GROUP_COHORT)
        printf(" \\\n        '*:IN:_files'");
    printf(" ;;\n");
}

static void print_zsh_script(void)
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
        print_zsh_command(*known);
    fputs(zsh_closing, stdout);
}

/* ---- fish ------------------------------------------------------------------------------------ */

/* Only the first name counts, since "gradient" or "info" may also be a file's. */
static const char fish_opening[] =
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

static void start_fish_rule(const command *each)
{
    printf("complete -c voxwarp -n '__voxwarp_runs %s'", each->name);
}

static void end_fish_rule(const char *description)
{
    printf(" -d '");
    print_quoted(description, "\\");
    printf("'\n");
}

static void print_fish_offer(const option *flag)
{
    printf(" -a '%s", flag->list_length ? "(__voxwarp_list " : "");
    print_choices(flag);
    printf("%s'", flag->list_length ? ")" : "");
}

static void print_fish_command(const command *each)
{
    printf("complete -c voxwarp -n __voxwarp_runs -a %s", each->name);
    end_fish_rule(each->summary);
    if (each->operands[0]) {
        start_fish_rule(each);
        if (each->operand_choices)
            print_fish_offer(each->operand_choices);
        printf("%s\n", each->operand_choices ? "" : " -F");
    }
    for (const option *flag = next_flag(each, NULL); flag; flag = next_flag(each, flag)) {
        start_fish_rule(each);
        const bool has_one_dash = flag->name[1] != '-';
        printf(has_one_dash ? " -o %s" : " -l %s", flag->name + 2 - has_one_dash);
        if (flag->short_name)
            printf(" -s %s", flag->short_name + 1);
        if (flag->kind != VALUE_NONE)
            printf(takes_file(flag) ? " -r -F" : " -x");
        if (option_choice(flag, 0).name)
            print_fish_offer(flag);
        end_fish_rule(flag->help);
    }
}

static void print_fish_script(void)
{
    printf("# Completion of voxwarp for fish.\nset -g __voxwarp_commands");
    for (const command *const *known = command_table; *known; known++)
        printf(" %s", (*known)->name);
    printf("\n%s", fish_opening);
    for (const command *const *known = command_table; *known; known++)
        print_fish_command(*known);
}

/* ---- The command ----------------------------------------------------------------------------- */

enum { BASH, ZSH, FISH };

static const choice shells[] = {{"bash", BASH}, {"zsh", ZSH}, {"fish", FISH}, {0}};
static const option shell_operand = {
    .name = "SHELL", .placeholder = "SHELL", .kind = VALUE_CHOICE, .choices = shells};

static vw_status run(const arguments *args, vw_error *err)
{
    value shell;
    TRY(parse_choice(&shell_operand, args->operands[0], &shell, err));
    switch (shell.whole) {
    case BASH: print_bash_script(); break;
    case ZSH: print_zsh_script(); break;
    default: print_fish_script(); break;
    }
    return VW_OK;
}

static const example examples[] = {
    {"Print the script for bash", "completion bash"},
    {0},
};

const command completion_command = {
    .name = "completion",
    .operands = {"SHELL"},
    .operand_choices = &shell_operand,
    .summary = "Print a completion script for bash, zsh or fish",
    .description = "Prints the script that has SHELL complete commands, flags and their choices. "
                   "For bash or zsh, put 'source <(voxwarp completion SHELL)' in its start-up "
                   "file, in zsh after compinit. For fish, 'voxwarp completion fish | source'.",
    .examples = examples,
    .run = run,
};
