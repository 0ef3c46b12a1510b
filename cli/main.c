/* The voxwarp command: parse the arguments, run one command, and report how it went. */
#include "commands/command.h"
#include "help.h"
#include "interrupt.h"
#include "messages.h"
#include "python/cluster.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { EXIT_DONE = 0, EXIT_FAILED_JOB = 1, EXIT_WRONG_USAGE = 2 };

static vw_status run(const arguments *args, vw_error *err)
{
    if (arg_find(args, OPT_QUIET))
        set_verbosity(QUIET);
    else if (arg_find(args, OPT_VERBOSE))
        set_verbosity(VERBOSE);
    TRY(accept_worker_share(err));

    if (arg_find(args, OPT_HELP))
        print_help(args->command);
    else if (arg_find(args, OPT_VERSION))
        print_version();
    else
        TRY(args->command->run(args, err));

    if (fflush(stdout) != 0 || ferror(stdout))
        return fail(err, VW_EIO, "cannot write to standard output: %s", strerror(errno));
    return VW_OK;
}

int main(int argc, char **argv)
{
    /* A limit on file size should fail a write, which gets tidied up, rather than kill. */
    signal(SIGXFSZ, SIG_IGN);
    /* A reader that has seen enough ends the command quietly, whatever our parent ignores. */
    signal(SIGPIPE, SIG_DFL);

    arguments args;
    vw_error err;
    vw_status status = arguments_parse(argc, argv, &args, &err);
    if (status == VW_OK)
        status = run(&args, &err);
    arguments_free(&args);

    obey_interrupt();
    if (status == VW_OK)
        return EXIT_DONE;
    print_error(&err);
    return status == VW_EINVAL ? EXIT_WRONG_USAGE : EXIT_FAILED_JOB;
}
