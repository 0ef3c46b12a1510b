/* The plain executable, which handles no external format itself. */
#include "ants/syntax.h"
#include "arguments.h"
#include "messages.h"
#include "program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_external(const char *path)
{
    return path && (vw_external_format(path) || vw_external_output_format(path, NULL));
}

static bool names_external_file(const setting *given)
{
    ants_term term;
    vw_error ignored;
    if (given->id == OPT_ANTS_OUTPUT && ants_term_parse(given, &term, &ignored) == VW_OK)
        return is_external(term.parameters[0] ? term.parameters[0] : term.name);
    if (given->id == OPT_FORMAT)
        return vw_external_output_format("", given->text);
    return option_table[given->id].kind == VALUE_FILE && is_external(given->text);
}

/* This is decided before the job starts, since what it has read of a pipe cannot be read again. */
static bool needs_python(int argc, char **argv)
{
    arguments args;
    vw_error ignored;
    bool needs = false;
    if (arguments_parse(argc, argv, &args, &ignored) == VW_OK) {
        for (int i = 0; i < args.operand_count; i++)
            needs |= is_external(args.operands[i]);
        for (int i = 0; i < args.setting_count; i++)
            needs |= names_external_file(&args.settings[i]);
    }
    arguments_free(&args);
    return needs;
}

/* Our own name is passed on, since a link's name picks the command. Returns only on failure. */
static int become_python(char *python, int argc, char **argv)
{
    char *start[] = {python, "-Pc",
                     "import sys; del sys.argv[0]; from voxwarp.__main__ import main; main()"};
    char **words = (char **)calloc((size_t)COUNT(start) + (size_t)argc + 1, sizeof *words);
    if (words) {
        memcpy((void *)words, (void *)start, sizeof start);
        memcpy((void *)(words + COUNT(start)), (void *)argv, (size_t)argc * sizeof *argv);
        execvp(python, words);
    }
    vw_error err;
    set_error(&err, VW_EIO, "cannot start %s: %s; check VOXWARP_PYTHON", python, strerror(errno));
    print_error(&err);
    free((void *)words);
    return EXIT_FAILED_JOB;
}

int main(int argc, char **argv)
{
    char *python = getenv("VOXWARP_PYTHON");
    if (python && *python && needs_python(argc, argv))
        return become_python(python, argc, argv);
    return run_program(argc, argv, NULL);
}
