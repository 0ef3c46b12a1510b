/* Completion scripts, made from the tables of commands and flags, on standard output. */
#ifndef CLI_SHELL_SCRIPTS_H
#define CLI_SHELL_SCRIPTS_H

#include "commands/command.h"

void print_bash_script(void);
void print_zsh_script(void);
void print_fish_script(void);

/* Whether a flag's value is, or may be, a file's name. */
bool takes_file(const option *flag);

/* The names that a flag takes, with spaces between them. */
void print_choices(const option *flag);

/* Prints `text` for the inside of single quotes, with a backslash before each of `special`. */
void print_quoted(const char *text, const char *special);

#endif
