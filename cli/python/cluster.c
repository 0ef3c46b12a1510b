#include "python/cluster.h"

#include "commands/command.h"
#include "frames/standard.h"
#include "messages.h"
#include "urls.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <voxwarp/io.h>

static bool is_ours_alone(const char *path)
{
    struct stat status;
    return is_standard_stream(path) || strcmp(path, "/dev/stdin") == 0 ||
           strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/", 6) == 0 ||
           (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

/* The assistant makes it absolute, unless it is a URL. */
static vw_status send_path(assistant *other, const char *path, vw_error *err)
{
    if (is_ours_alone(path))
        return fail(err, VW_EINVAL,
                    "the workers of --scheduler cannot read %s; name a file that they share", path);
    const bool is_url = vw_url_without_secrets(path, NULL, 0);
    return assistant_set(other, is_url ? "word" : "path", with_url_secrets(path), err);
}

static vw_value_kind kind_for_workers;

void share_kind_with_workers(vw_value_kind kind)
{
    kind_for_workers = kind;
}

vw_status send_cluster_job(const arguments *args, assistant *other, vw_error *err)
{
    TRY(assistant_set(other, "scheduler", arg_text(args, OPT_SCHEDULER), err));
    TRY(assistant_set_number(other, "kind", kind_for_workers, err));
    TRY(assistant_set(other, "word", args->command->name, err));
    for (int i = 0; i < args->operand_count; i++)
        TRY(send_path(other, args->operands[i], err));
    TRY(assistant_set(other, "read", input_path(args), err));
    for (int i = 0; i < args->setting_count; i++) {
        const setting *given = &args->settings[i];
        if (given->id == OPT_SCHEDULER || given->id == OPT_VERBOSE)
            continue;
        TRY(assistant_set(other, "word", setting_name(given), err));
        const bool is_file = option_table[given->id].kind == VALUE_FILE;
        TRY(is_file ? send_path(other, given->text, err)
                    : assistant_set(other, "word", given->text, err));
        TRY(assistant_set(other, "read", is_file ? given->text : NULL, err));
    }
    return VW_OK;
}

static share accepted;

/* The box's four starts and four sizes and the kind, each with a comma after it, and then the
 * draft. */
vw_status accept_worker_share(vw_error *err)
{
    char *text = getenv("VOXWARP_SHARE");
    if (!text)
        return VW_OK;
    int64_t numbers[9];
    for (int i = 0; i < COUNT(numbers); i++) {
        numbers[i] = strtoll(text, &text, 10);
        if (*text++ != ',')
            return fail(err, VW_EINVAL, "VOXWARP_SHARE is for a cluster's workers; unset it");
    }
    memcpy(accepted.box.start, numbers, sizeof accepted.box.start);
    memcpy(accepted.box.size, numbers + 4, sizeof accepted.box.size);
    accepted.kind = (vw_value_kind)numbers[8];
    accepted.draft = text;
    const char *labels = getenv("VOXWARP_SHARE_LABELS");
    accepted.labels = labels && *labels ? labels : NULL;
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* if the worker dies, another gets its share */
    return VW_OK;
}

const share *worker_share(void)
{
    return accepted.draft ? &accepted : NULL;
}
