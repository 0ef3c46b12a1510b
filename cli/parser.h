/* From the words of the command line to its arguments. */
#ifndef CLI_PARSER_H
#define CLI_PARSER_H

#include "arguments.h"

/* Checks as much as is possible without opening a file. Release `args` with arguments_free, after a
 * failure too. */
vw_status arguments_parse(int argc, char **argv, arguments *args, vw_error *err);

#endif
