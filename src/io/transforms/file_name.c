/* The text that names a transform file: [PREFIX:]PATH[,moving=PATH][,reference=PATH][,frame=N]. */
#include "io/transforms/registry.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct parsed_file {
    vw_transform_file file;
    int64_t frame;
    char text[]; /* a copy, cut into the paths */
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

static vw_status take_apart(parsed_file *parsed, vw_error *err)
{
    char *text = parsed->text;
    const size_t length = strcspn(text, ":");
    if (text[length] && !exists(text))
        parsed->file.format = vw_transform_prefix_named(text, length);
    return take_keys(parsed->file.format ? text + length + 1 : text, parsed, err);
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
        free(parsed);
    return vw_name_file("", text, status, err);
}

void vw_transform_file_free(vw_transform_file *file)
{
    free(file);
}
