#include "arguments.h"

#include "messages.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <voxwarp/io.h>

/* ---- Looking up ------------------------------------------------------------------------------ */

const char *input_path(const arguments *args)
{
    return args->operands[0];
}

const char *output_path(const arguments *args)
{
    return args->operands[args->operand_count - 1];
}

const setting *arg_find(const arguments *args, option_id id)
{
    for (int i = args->setting_count - 1; i >= 0; i--)
        if (args->settings[i].id == id)
            return args->settings[i].switched_off ? NULL : &args->settings[i];
    return NULL;
}

const setting *arg_of_group(const arguments *args, option_group group)
{
    for (int i = 0; i < args->setting_count; i++)
        if (option_table[args->settings[i].id].group == group)
            return &args->settings[i];
    return NULL;
}

const char *arg_text(const arguments *args, option_id id)
{
    const setting *given = arg_find(args, id);
    return given ? given->text : NULL;
}

double arg_number(const arguments *args, option_id id)
{
    const setting *given = arg_find(args, id);
    return given ? given->values[0].number : 0;
}

int64_t arg_whole(const arguments *args, option_id id)
{
    const setting *given = arg_find(args, id);
    return given ? given->values[0].whole : 0;
}

int arg_int(const arguments *args, option_id id)
{
    const int64_t whole = arg_whole(args, id);
    return whole < INT_MAX ? (int)whole : INT_MAX;
}

/* ---- Building -------------------------------------------------------------------------------- */

bool starts_as_number(const char *word)
{
    return isdigit((unsigned char)word[strspn(word, "+-.")]);
}

bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !starts_as_number(word);
}

vw_status arguments_add(arguments *args, setting given, vw_error *err)
{
    const option *flag = &option_table[given.id];
    setting *added = &args->settings[args->setting_count++];
    *added = given;
    if (flag->kind != VALUE_NONE && (!given.text || !*given.text))
        return fail(err, VW_EINVAL, "%s needs a value: %s %s", flag->name, flag->name,
                    flag->placeholder);
    return setting_parse(added, err);
}

void arguments_free(arguments *args)
{
    for (int i = 0; i < args->setting_count; i++)
        free(args->settings[i].joined);
    free(args->settings);
    free((void *)args->operands);
}

/* ---- URLs' secrets --------------------------------------------------------------------------- */

typedef struct hidden_url {
    struct hidden_url *next;
    const char *given, *shown; /* the URL in the old argument, and in the new one */
    char argument[];
} hidden_url;

static hidden_url *hidden;

bool hide_url_secrets(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *equals = argv[i][0] == '-' ? strchr(argv[i], '=') : NULL;
        const char *given = equals ? equals + 1 : argv[i];
        if (!vw_url_without_secrets(given, NULL, 0))
            continue;
        const size_t size = strlen(argv[i]) + 1, start = (size_t)(given - argv[i]);
        hidden_url *url = malloc(sizeof *url + size);
        if (!url)
            return false;
        *url = (hidden_url){hidden, given, url->argument + start};
        memcpy(url->argument, argv[i], start);
        vw_url_without_secrets(given, url->argument + start, size - start);
        argv[i] = url->argument;
        hidden = url;
    }
    return true;
}

const char *with_url_secrets(const char *path)
{
    for (const hidden_url *url = hidden; url; url = url->next)
        if (url->shown == path)
            return url->given;
    return path;
}

void forget_url_secrets(void)
{
    while (hidden) {
        hidden_url *next = hidden->next;
        free(hidden);
        hidden = next;
    }
}
