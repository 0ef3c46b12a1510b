/* Completion for bash. It needs nothing of the bash-completion package. */
#include "shell/scripts.h"

#include <stdio.h>

static const char opening[] =
    "# Completion of voxwarp for bash.\n"
    "_voxwarp() {\n"
    "    local word=$2 flag=$3 command= each flags= choices= files= list= head=\n"
    "    # Bash makes three words of --flag=value.\n"
    "    [[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD-2]}\n"
    "    for each in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
    "        [[ \" $_voxwarp_commands \" == *\" $each \"* ]] && command=$each && break\n"
    "    done\n"
    "    case $command in\n";

static const char closing[] =
    "    *) flags='--help --version' choices=$_voxwarp_commands ;;\n"
    "    esac\n"
    "    [[ $word == -* ]] && choices=$flags files=\n"
    "    [[ $list && $word == *,* ]] && head=${word%,*},\n"
    "    mapfile -t COMPREPLY < <(compgen -P \"$head\" -W \"$choices\" -- \"${word#\"$head\"}\")\n"
    "    [[ -z $files ]] || compopt -o default 2>/dev/null\n"
    "}\n"
    "complete -F _voxwarp voxwarp\n";

static void print_offer(const option *flag)
{
    if (takes_file(flag)) {
        printf("files=1");
        return;
    }
    printf("%schoices='", flag->list_length ? "list=1 " : "");
    print_choices(flag);
    printf("'");
}

static void print_command(const command *each)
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
        print_offer(flag);
        printf(" ;;\n");
    }
    printf("        *) ");
    if (each->operand_choices)
        print_offer(each->operand_choices);
    else
        printf(each->operands[0] ? "files=1" : "choices=$flags");
    printf(" ;;\n        esac ;;\n");
}

void print_bash_script(void)
{
    fputs(opening, stdout);
    for (const command *const *known = command_table; *known; known++)
        print_command(*known);
    fputs(closing, stdout);
    printf("_voxwarp_commands='");
    for (const command *const *known = command_table; *known; known++)
        printf(" %s", (*known)->name);
    printf("'\n");
}
