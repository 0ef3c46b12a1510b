/* From the words of the command line to its arguments. */
#include "arguments.h"

#include "ants/syntax.h"
#include "commands/command.h"
#include "messages.h"
#include "values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <voxwarp/io.h>

/* ---- Flags ----------------------------------------------------------------------------------- */

/* The first command that one of these words names, or NULL. */
static const command *command_among(char **words)
{
    for (; *words; words++)
        for (const command *const *known = command_table; *known; known++)
            if (strcmp(*words, (*known)->name) == 0)
                return *known;
    return NULL;
}

/* Flags of different commands may share a name. `rest` are the words that follow. */
static vw_status find_flag(const char *name, const command *chosen, char **rest, option_id *id,
                           vw_error *err)
{
    const command *meant = chosen ? chosen : command_among(rest);
    suggestion guess = {.typed = name};
    const char *our_name = NULL;
    *id = OPTION_COUNT;
    for (option_id each = 0; each < OPTION_COUNT; each++) {
        const option *flag = &option_table[each];
        /* ANTs uses some of our names for other things, so neither set of flags sees the other. */
        if (flag->group != GROUP_COMMON && (flag->group == GROUP_ANTS) != speaks_ants(chosen))
            continue;
        const bool matches = strcmp(name, flag->name) == 0 ||
                             (flag->short_name && strcmp(name, flag->short_name) == 0);
        if (matches && (*id == OPTION_COUNT || (meant && command_takes(meant, flag))))
            *id = each;
        if (chosen && !command_takes(chosen, flag))
            continue;
        suggestion_offer(&guess, flag->name);
        if (flag->known_as && strcmp(name, flag->known_as) == 0)
            our_name = flag->name;
    }
    if (*id < OPTION_COUNT)
        return VW_OK;
    if (our_name || guess.closest)
        return fail(err, VW_EINVAL, "unknown flag '%s'; did you mean '%s'?", name,
                    our_name ? our_name : guess.closest);
    return fail(err, VW_EINVAL, "unknown flag '%s'; see 'voxwarp %s --help'", name,
                chosen ? chosen->name : "COMMAND");
}

/* Reads the flag at `*cursor`, and steps on to its value if that is a word of its own. */
static vw_status read_flag(char ***cursor, arguments *args, vw_error *err)
{
    const char *word = (*cursor)[0], *next = (*cursor)[1];
    const size_t name_length = strcspn(word, "=");
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)name_length, word);

    setting given = {.text = word[name_length] ? word + name_length + 1 : NULL};
    TRY(find_flag(name, args->command, *cursor + 1, &given.id, err));
    if (speaks_ants(args->command))
        return ants_read_values(cursor, given, args, err);
    const bool is_switch = option_table[given.id].kind == VALUE_NONE;
    if (is_switch && given.text)
        return fail(err, VW_EINVAL, "%s takes no value; leave out '=%s'", name, given.text);
    /* One dash may start a negative number; two start the next flag. */
    if (!is_switch && !given.text && next && strncmp(next, "--", 2) != 0)
        given.text = *++*cursor;
    return arguments_add(args, given, err);
}

static vw_status check_flags(const arguments *args, vw_error *err)
{
    const char *verb = args->command->name;
    for (int i = 0; i < args->setting_count; i++) {
        const option *flag = &option_table[args->settings[i].id];
        if (!command_takes(args->command, flag))
            return fail(err, VW_EINVAL, "%s does not take %s; see 'voxwarp %s --help'", verb,
                        flag->name, verb);
    }
    return VW_OK;
}

vw_status check_zarr_flags(const arguments *args, vw_error *err)
{
    const bool writes_zarr =
        (args->command->groups & GROUP_ZARR) &&
        vw_external_output_format(output_path(args), arg_text(args, OPT_FORMAT));
    for (int i = 0; i < args->setting_count; i++) {
        const option *flag = &option_table[args->settings[i].id];
        if (flag->group == GROUP_ZARR && !writes_zarr)
            return fail(err, VW_EINVAL, "%s needs a Zarr output, which %s is not; end it in .zarr",
                        flag->name, output_path(args));
    }
    if (writes_zarr && strcmp(output_path(args), "-") == 0)
        return fail(err, VW_EINVAL,
                    "Zarr is a folder, which cannot go to standard output; name one");
    return VW_OK;
}

/* ---- The command and its operands ------------------------------------------------------------ */

static vw_status read_command(const char *word, arguments *args, vw_error *err)
{
    if (strcmp(word, "help") == 0) {
        args->settings[args->setting_count++] = (setting){.id = OPT_HELP};
        return VW_OK;
    }
    suggestion guess = {.typed = word};
    for (const command *const *known = command_table; *known; known++) {
        if (strcmp(word, (*known)->name) == 0) {
            args->command = *known;
            return VW_OK;
        }
        suggestion_offer(&guess, (*known)->name);
    }
    if (guess.closest)
        return fail(err, VW_EINVAL, "unknown command '%s'; did you mean '%s'?", word,
                    guess.closest);
    return fail(err, VW_EINVAL, "unknown command '%s'; see 'voxwarp --help'", word);
}

static vw_status check_operands(const arguments *args, vw_error *err)
{
    const command *chosen = args->command;
    const bool is_cohort = arg_find(args, OPT_OUT_DIR);
    int wanted = 0;
    while (wanted < MAX_OPERANDS && chosen->operands[wanted])
        wanted++;
    if (args->operand_count < (is_cohort ? 1 : wanted))
        return fail(err, VW_EINVAL, "%s is missing; usage: %s",
                    chosen->operands[args->operand_count], command_usage(chosen).text);
    if (is_cohort || args->operand_count == wanted)
        return VW_OK;
    const char *word = args->operands[wanted];
    return fail(err, VW_EINVAL, "unexpected '%s'; %susage: %s", word,
                starts_as_number(word)          ? "lists take commas, as in 1,1,2; "
                : chosen->groups & GROUP_COHORT ? "several inputs need --out-dir; "
                                                : "",
                command_usage(chosen).text);
}

/* The command that a symbolic link's name stands for, or NULL. */
static const command *command_of_program(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (strcmp(name, "antsApplyTransforms") == 0)
        return &ants_command;
    return strcmp(name, "transformix") == 0 ? &transformix_command : NULL;
}

vw_status arguments_parse(int argc, char **argv, arguments *args, vw_error *err)
{
    *args = (arguments){.settings = calloc((size_t)argc + 1, sizeof(setting)),
                        .operands = (const char **)calloc((size_t)argc + 1, sizeof(char *))};
    if (!args->settings || !args->operands)
        return fail(err, VW_ENOMEM, "out of memory for the arguments");
    args->command = argc > 0 ? command_of_program(argv[0]) : NULL;
    bool flags_ended = false;
    for (char **cursor = argv + 1; cursor < argv + argc; cursor++) {
        const char *word = *cursor;
        if (!flags_ended && strcmp(word, "--") == 0)
            flags_ended = true;
        else if (!flags_ended && is_flag(word))
            TRY(read_flag(&cursor, args, err));
        else if (!args->command)
            TRY(read_command(word, args, err));
        else
            args->operands[args->operand_count++] = word;
    }
    if (arg_find(args, OPT_HELP) || arg_find(args, OPT_VERSION))
        return VW_OK;
    if (!args->command)
        return fail(err, VW_EINVAL, "no command given; see 'voxwarp --help'");
    TRY(check_flags(args, err));
    TRY(check_operands(args, err));
    return arg_find(args, OPT_OUT_DIR) ? VW_OK : check_zarr_flags(args, err);
}
