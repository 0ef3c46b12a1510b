/* voxwarp completion: the script that has a shell complete this command. */
#include "commands/command.h"
#include "messages.h"
#include "shell/scripts.h"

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
