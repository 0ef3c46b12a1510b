/* The text that names a transform file: [PREFIX:]PATH[,moving=PATH][,reference=PATH][,frame=N]. */
#include "io/transforms/registry.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct parsed_file {
    vw_transform_file file;
    int64_t frame;
    vw_text at_home[3]; /* the paths that began with ~/, in full */
    char text[];        /* a copy, cut into the paths */
} parsed_file;

enum { MOVING, REFERENCE, FRAME, KEYS };
static const char *const keys[KEYS] = {",moving=", ",reference=", ",frame="};

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

/* The last key in the text, or NULL. Any other comma is part of a name. */
static char *last_key(char *text, int *key)
{
    for (size_t i = strlen(text); i-- > 0;)
        for (*key = 0; *key < KEYS; ++*key)
            if (strncmp(text + i, keys[*key], strlen(keys[*key])) == 0)
                return text + i;
    return NULL;
}

static vw_status take_frame(const char *value, parsed_file *parsed, vw_error *err)
{
    const char *rest = value;
    if (!vw_scan_integer(&rest, &parsed->frame) || *rest || parsed->frame < 0)
        return vw_fail(err, VW_EINVAL, "frame= takes a whole number from 0, not \"%.40s\"", value);
    parsed->file.frame = &parsed->frame;
    return VW_OK;
}

static vw_status take_keys(char *path, parsed_file *parsed, vw_error *err)
{
    const char *values[KEYS] = {0};
    int key;
    for (char *found; !exists(path) && (found = last_key(path, &key)); *found = '\0') {
        if (values[key])
            return vw_fail(err, VW_EINVAL, "%s is given twice", keys[key] + 1);
        values[key] = found + strlen(keys[key]);
        if (!*values[key])
            return vw_fail(err, VW_EINVAL, "nothing follows %s", keys[key] + 1);
    }
    if (!*path && path != parsed->text)
        return vw_fail(err, VW_EINVAL, "the file's name must follow the prefix, without a space");
    parsed->file.path = path;
    parsed->file.moving.path = values[MOVING];
    parsed->file.reference.path = values[REFERENCE];
    return values[FRAME] ? take_frame(values[FRAME], parsed, err) : VW_OK;
}

/* Whether a file has the name that `path` starts with, up to one of its commas. */
static bool starts_with_file(char *path)
{
    bool found = false;
    for (char *comma = path; !found && (comma = strchr(comma, ',')); *comma++ = ',') {
        *comma = '\0';
        found = exists(path);
    }
    return found;
}

/* Tells a slip in the prefix or in a key from a missing file. */
static vw_status check_spelling(char *path, bool has_prefix, vw_error *err)
{
    if (exists(path))
        return VW_OK;
    const int length = (int)strcspn(path, ":/");
    if (!has_prefix && path[length] == ':' && exists(path + length + 1))
        return vw_fail(err, VW_EINVAL, "there is no prefix %.*s:; a matrix takes %s", length, path,
                       vw_list_prefixes(false).text);
    if (*path == '[' && starts_with_file(path + 1))
        return vw_fail(err, VW_EINVAL,
                       "only voxwarp ants takes ANTs' brackets; name the file alone, and for "
                       "[FILE,1] take its `inverse`");
    if (starts_with_file(path))
        return vw_fail(
            err, VW_EINVAL,
            "only moving=, reference= and frame= may follow the name, each after a comma "
            "and no space");
    return VW_OK;
}

/* A shell expands ~ only at the start of a word, and so not after a prefix or a key. */
static vw_status expand_home(const char **path, vw_text *full, vw_error *err)
{
    const char *home = getenv("HOME");
    if (!*path || strncmp(*path, "~/", 2) != 0 || !home || exists(*path))
        return VW_OK;
    vw_text_print(full, "%s%s", home, *path + 1);
    *path = full->bytes;
    return full->out_of_memory ? vw_fail_memory(err) : VW_OK;
}

static vw_status take_apart(parsed_file *parsed, vw_error *err)
{
    char *text = parsed->text;
    const size_t length = strcspn(text, ":");
    if (text[length] && !exists(text))
        parsed->file.format = vw_transform_prefix_named(text, length);
    vw_transform_file *file = &parsed->file;
    char *path = file->format ? text + length + 1 : text;
    VW_TRY(take_keys(path, parsed, err));
    VW_TRY(check_spelling(path, file->format != NULL, err));
    if (file->format)
        VW_TRY(expand_home(&file->path, &parsed->at_home[0], err));
    VW_TRY(expand_home(&file->moving.path, &parsed->at_home[1], err));
    return expand_home(&file->reference.path, &parsed->at_home[2], err);
}

vw_status vw_transform_file_parse(const char *text, vw_transform_file **file, vw_error *err)
{
    if (!text || !file)
        return vw_fail(err, VW_EINVAL, "the text or the place for the file is NULL");
    *file = NULL;
    const size_t bytes = strlen(text) + 1;
    parsed_file *parsed = calloc(1, sizeof *parsed + bytes);
    if (!parsed)
        return vw_name_file("", text, vw_fail_memory(err), err);
    parsed->file.struct_size = sizeof parsed->file;
    memcpy(parsed->text, text, bytes);
    const vw_status status = take_apart(parsed, err);
    if (status == VW_OK)
        *file = &parsed->file;
    else
        vw_transform_file_free(&parsed->file);
    return vw_name_file("", text, status, err);
}

void vw_transform_file_free(vw_transform_file *file)
{
    parsed_file *parsed = (parsed_file *)file;
    for (int i = 0; parsed && i < VW_COUNT(parsed->at_home); i++)
        free(parsed->at_home[i].bytes);
    free(parsed);
}
