/* --help and --version, on standard output. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "commands/command.h"

/* For one command or, given NULL, for the program. */
void print_help(const command *chosen);

void print_version(void);

#endif
