/* voxwarp check: holds devices to the reference implementation. */
#include "commands/command.h"
#include "interrupt.h"
#include "messages.h"
#include "progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Compiling the kernels of all the jobs can take a quarter of an hour. */
enum { DEFAULT_SECONDS = 90 };

/* The results of one device so far. */
typedef struct tally {
    progress_bar bar;
    double seconds; /* after which no job starts */
    int jobs, mismatches;
    bool is_out_of_time;
    double worst_error_share;
} tally;

static bool note_result(void *context, const vw_check_result *result)
{
    tally *so_far = context;
    so_far->jobs++;
    so_far->worst_error_share = fmax(so_far->worst_error_share, result->error_share);
    print_detail("%s: job %d: %s", result->device, result->index, result->job);
    if (result->mismatch) {
        so_far->mismatches++;
        erase_status_line();
        printf("%s: job %d (%s): %s\n", result->device, result->index, result->job,
               result->mismatch);
    }
    const double of_jobs = (result->index + 1.0) / result->count;
    const double of_time = progress_seconds(&so_far->bar) / so_far->seconds;
    if (!progress_update(&so_far->bar, fmin(fmax(of_jobs, of_time), 1)))
        return false;
    so_far->is_out_of_time = of_time >= 1 && of_jobs < 1;
    return !so_far->is_out_of_time;
}

/* Adds the device's mismatches to `*total`. */
static vw_status check_device(const arguments *args, const char *device, int *total, vw_error *err)
{
    tally result = {.bar = progress_start(device),
                    .seconds = arg_int(args, OPT_JOBS) ? INFINITY : (double)DEFAULT_SECONDS};
    const vw_check_options options = {
        .struct_size = sizeof options,
        .device = device,
        .threads = arg_int(args, OPT_THREADS),
        .seed = (uint64_t)arg_whole(args, OPT_SEED),
        .jobs = arg_int(args, OPT_JOBS),
        .report = note_result,
        .report_context = &result,
    };
    const vw_status status = vw_check(&options, &(int){0}, err);
    erase_status_line();
    if (!result.is_out_of_time)
        TRY(status);
    printf("%s: %d of %d jobs match the reference (seed %" PRIu64
           "); the worst error is %.1f%% of what is allowed\n",
           device, result.jobs - result.mismatches, result.jobs, options.seed,
           100 * result.worst_error_share);
    if (result.is_out_of_time)
        printf("%s: stopped after %d seconds; a second check finds these kernels compiled and goes "
               "further, and one with --jobs runs to its end\n",
               device, DEFAULT_SECONDS);
    fflush(stdout);
    *total += result.mismatches;
    return VW_OK;
}

static vw_status run(const arguments *args, vw_error *err)
{
    const char *named = arg_text(args, OPT_DEVICE);
    if (!named)
        named = getenv("VOXWARP_DEVICE");

    defer_interrupts();
    int mismatches = 0;
    if (named && *named && strcmp(named, "auto") != 0) {
        TRY(check_device(args, named, &mismatches, err));
    } else {
        vw_device_info device = {.struct_size = sizeof device};
        for (int i = 0; vw_device_describe(i, &device); i++)
            if (!*device.absent)
                TRY(check_device(args, device.id, &mismatches, err));
    }
    if (mismatches)
        return fail(err, VW_EDEVICE,
                    "%d of the jobs gave wrong results; use another --device, and please report it",
                    mismatches);
    return VW_OK;
}

static const example examples[] = {
    {"Check every device", "check --jobs 20"},
    {"Check one, on other jobs", "check --device cpu --seed 7"},
    {0},
};

const command check_command = {
    .name = "check",
    .groups = GROUP_CHECK,
    .summary = "Compare a device's results with the reference",
    .description = "Runs seeded random jobs of every operation on a device, or on every usable one "
                   "if none is named, and compares the results with a slow, plain reference. "
                   "Prints each mismatch, and exits with 1 if there is any.",
    .examples = examples,
    .run = run,
};
