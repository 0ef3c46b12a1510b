#include "program.h"

#include "arguments.h"
#include "cohort.h"
#include "commands/command.h"
#include "help.h"
#include "interrupt.h"
#include "memory_budget.h"
#include "messages.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static vw_status run(const arguments *args, vw_error *err)
{
    if (arg_find(args, OPT_QUIET))
        set_verbosity(QUIET);
    else if (arg_find(args, OPT_VERBOSE))
        set_verbosity(VERBOSE);
    keep_heap_lean(args);

    if (arg_find(args, OPT_HELP))
        print_help(args->command);
    else if (arg_find(args, OPT_VERSION))
        print_version();
    else if (arg_find(args, OPT_OUT_DIR))
        TRY(run_cohort(args, err));
    else
        TRY(args->command->run(args, err));

    if (fflush(stdout) != 0 || ferror(stdout))
        return fail(err, VW_EIO, "cannot write to standard output: %s", strerror(errno));
    return VW_OK;
}

int run_program(int argc, char **argv, const external_formats *external)
{
    /* A limit on file size should fail a write, which gets tidied up, rather than kill. */
    signal(SIGXFSZ, SIG_IGN);
    /* A reader that has seen enough ends the command quietly, whatever our parent ignores. */
    signal(SIGPIPE, SIG_DFL);

    arguments args = {0};
    vw_error err;
    vw_status status = hide_url_secrets(argc, argv)
                           ? arguments_parse(argc, argv, &args, &err)
                           : fail(&err, VW_ENOMEM, "out of memory for the arguments");
    args.external = external;
    if (status == VW_OK)
        status = run(&args, &err);
    arguments_free(&args);
    forget_url_secrets();

    obey_interrupt();
    if (status == VW_OK)
        return EXIT_DONE;
    print_error(&err);
    return status == VW_EINVAL ? EXIT_WRONG_USAGE : EXIT_FAILED_JOB;
}
