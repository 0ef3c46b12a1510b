#include "cohort.h"

#include "commands/command.h"
#include "destination.h"
#include "interrupt.h"
#include "messages.h"
#include "progress.h"
#include "standard_streams.h"

#include <voxwarp/io.h>

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* An input and its output, which are the operands of one run of the command. */
typedef struct member {
    const char *input;
    char *output;
} member;

static arguments arguments_of(const arguments *args, const member *one, const char *operands[2])
{
    arguments own = *args;
    operands[0] = one->input;
    operands[1] = one->output;
    own.operands = operands;
    own.operand_count = 2;
    return own;
}

/* ---- Naming the outputs ---------------------------------------------------------------------- */

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Where the extension starts, or else the end. The numbers of a DICOM UID are no extension. */
static const char *extension_of(const char *name, const char *path)
{
    const char *known = vw_output_extension(name), *dot = strrchr(name, '.');
    if (known)
        return known;
    const bool has_one = dot && dot > name && isalpha((unsigned char)dot[1]) && !is_folder(path);
    return has_one ? dot : name + strlen(name);
}

static vw_status name_output(const arguments *args, member *one, vw_error *err)
{
    const char *end = one->input + strlen(one->input);
    while (end > one->input && end[-1] == '/')
        end--;
    const char *start = end;
    while (start > one->input && start[-1] != '/')
        start--;
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)(end - start), start);
    if (is_standard_stream(one->input) || !name[strspn(name, ".")])
        return fail(err, VW_EINVAL, "'%s' has no name that its output could take in --out-dir",
                    one->input);

    const char *own = extension_of(name, one->input);
    const char *format = args->command->format ? args->command->format : arg_text(args, OPT_FORMAT);
    if (!format && !vw_output_extension(name))
        return fail(err, VW_EINVAL,
                    "%s: its name gives no format that voxwarp writes; choose one for the "
                    "outputs, as with --format nii.gz",
                    one->input);
    format = format ? format + (*format == '.') : own + 1;
    /* A NIfTI pair goes by its header's name, so that its two names are seen to collide. */
    const bool names_data = strncasecmp(format, "img", 3) == 0;

    const char *folder = arg_text(args, OPT_OUT_DIR);
    const size_t size = strlen(folder) + strlen(name) + strlen(format) + sizeof "/.";
    one->output = malloc(size);
    if (!one->output)
        return fail(err, VW_ENOMEM, "out of memory for the names of the outputs");
    snprintf(one->output, size, "%s%s%.*s.%s%s", folder,
             folder[strlen(folder) - 1] == '/' ? "" : "/", (int)(own - name), name,
             names_data ? "hdr" : "", format + (names_data ? 3 : 0));
    if (!vw_output_extension(one->output))
        return fail(err, VW_EINVAL,
                    "--format: '%s' is no format that voxwarp writes; give an extension, such as "
                    "nii.gz, nrrd, tif or zarr",
                    format);
    const char *operands[2];
    const arguments alone = arguments_of(args, one, operands);
    return check_zarr_flags(&alone, err);
}

/* ---- Collisions ------------------------------------------------------------------------------ */

/* A file that the cohort reads or writes. One that exists is known by its inode, whatever links
 * lead to it, and any other by its path. */
typedef struct file_use {
    const char *path;
    const char *made_from; /* the input, if this is its output; else NULL */
    bool exists;
    dev_t device;
    ino_t inode;
} file_use;

static file_use use_of(const char *path, const char *made_from)
{
    struct stat status = {0};
    const bool exists = stat(path, &status) == 0;
    return (file_use){path, made_from, exists, status.st_dev, status.st_ino};
}

/* An input that lies deep in the outputs' folder, as a level of a store does, is lost with the
 * entry of that folder that holds it. */
static file_use use_of_input(const char *path, const char *folder)
{
    char real[PATH_MAX];
    const size_t length = strlen(folder);
    if (!length || !realpath(path, real) || strncmp(real, folder, length) != 0 ||
        real[length] != '/')
        return use_of(path, NULL);
    real[length + 1 + strcspn(real + length + 1, "/")] = '\0';
    file_use holder = use_of(real, NULL);
    holder.path = path;
    return holder;
}

static int compare_files(const void *first, const void *second)
{
    const file_use *a = first, *b = second;
    if (a->exists != b->exists)
        return a->exists - b->exists;
    if (!a->exists)
        return strcmp(a->path, b->path);
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static vw_status check_apart(const file_use *a, const file_use *b, vw_error *err)
{
    if (compare_files(a, b) != 0 || !(a->made_from || b->made_from))
        return VW_OK;
    if (a->made_from && b->made_from)
        return fail(err, VW_EINVAL,
                    "%s and %s would both be written to %s; rename one, or give each its own "
                    "--out-dir",
                    a->made_from, b->made_from, a->path);
    return fail(err, VW_EINVAL, "%s would replace the input %s; choose another --out-dir",
                (a->made_from ? a : b)->path, (a->made_from ? b : a)->path);
}

enum { FILES_OF_SETTING = 3 }; /* a transform, and its two images */

/* `*parsed` holds the names, and is to be freed. */
static vw_status list_flag_files(const setting *given, const char *folder,
                                 vw_transform_file **parsed, file_use *uses, size_t *count,
                                 vw_error *err)
{
    if (option_table[given->id].kind != VALUE_FILE)
        return VW_OK;
    const char *paths[FILES_OF_SETTING] = {given->text};
    if (names_transform_file(given)) {
        TRY(vw_transform_file_parse(given->text, parsed, err));
        paths[0] = (*parsed)->path;
        paths[1] = (*parsed)->moving.path;
        paths[2] = (*parsed)->reference.path;
    }
    for (int i = 0; i < FILES_OF_SETTING; i++)
        if (paths[i])
            uses[(*count)++] = use_of_input(paths[i], folder);
    return VW_OK;
}

static vw_status compare_uses(const arguments *args, const member *members, file_use *uses,
                              vw_transform_file **parsed, vw_error *err)
{
    char folder[PATH_MAX];
    if (!realpath(arg_text(args, OPT_OUT_DIR), folder))
        *folder = '\0';
    size_t count = 0;
    for (int i = 0; i < args->operand_count; i++) {
        uses[count++] = use_of_input(members[i].input, folder);
        uses[count++] = use_of(members[i].output, members[i].input);
    }
    for (int i = 0; i < args->setting_count; i++)
        TRY(list_flag_files(&args->settings[i], folder, &parsed[i], uses, &count, err));
    qsort(uses, count, sizeof *uses, compare_files);
    for (size_t i = 1; i < count; i++)
        TRY(check_apart(&uses[i - 1], &uses[i], err));
    return VW_OK;
}

static vw_status check_collisions(const arguments *args, const member *members, vw_error *err)
{
    const size_t settings = (size_t)args->setting_count;
    file_use *uses =
        calloc(2 * (size_t)args->operand_count + FILES_OF_SETTING * settings, sizeof *uses);
    vw_transform_file **parsed = calloc(settings, sizeof(vw_transform_file *));
    const vw_status status =
        uses && parsed ? compare_uses(args, members, uses, parsed, err)
                       : fail(err, VW_ENOMEM, "out of memory for the names of the outputs");
    for (size_t i = 0; parsed && i < settings; i++)
        vw_transform_file_free(parsed[i]);
    free(parsed);
    free(uses);
    return status;
}

/* ---- Running --------------------------------------------------------------------------------- */

static vw_status make_folders(const char *path, vw_error *err)
{
    char partial[PATH_MAX];
    for (size_t length = 1; length <= strlen(path); length++) {
        if (path[length] && path[length] != '/')
            continue;
        snprintf(partial, sizeof partial, "%.*s", (int)length, path);
        const int cause = mkdir(partial, 0777) == 0 ? 0 : errno;
        if (cause && !is_folder(partial))
            return fail(err, VW_EIO, "--out-dir: cannot make the folder %s: %s", partial,
                        strerror(cause));
    }
    return VW_OK;
}

static vw_status run_members(const arguments *args, const member *members, vw_error *err)
{
    const int count = args->operand_count;
    int failed = 0, misused = 0;
    for (int i = 0; i < count; i++) {
        const char *operands[2];
        arguments alone = arguments_of(args, &members[i], operands);
        alone.inputs_left = count - i;
        progress_next_input(args->command->name, i, count);
        const vw_status status = args->command->run(&alone, err);
        if (interrupted())
            return check_interrupt(err);
        if (status == VW_OK)
            continue;
        if (strncmp(err->message, members[i].input, strlen(members[i].input)) != 0)
            blame(members[i].input, status, err);
        if (count == 1)
            return status;
        print_error(err);
        failed++;
        misused += status == VW_EINVAL;
    }
    if (failed)
        return fail(err, misused == count ? VW_EINVAL : VW_EIO, "%d of the %d inputs failed",
                    failed, count);
    return VW_OK;
}

static vw_status prepare_and_run(const arguments *args, member *members, vw_error *err)
{
    for (int i = 0; i < args->operand_count; i++) {
        members[i].input = args->operands[i];
        TRY(name_output(args, &members[i], err));
    }
    TRY(check_collisions(args, members, err));
    TRY(make_folders(arg_text(args, OPT_OUT_DIR), err));
    return run_members(args, members, err);
}

vw_status run_cohort(const arguments *args, vw_error *err)
{
    member *members = calloc((size_t)args->operand_count, sizeof *members);
    if (!members)
        return fail(err, VW_ENOMEM, "out of memory for the names of the outputs");
    const vw_status status = prepare_and_run(args, members, err);
    erase_status_line();
    for (int i = 0; i < args->operand_count; i++)
        free(members[i].output);
    free(members);
    return status;
}
