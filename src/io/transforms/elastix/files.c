/* Reading a parameter file with all those that it names, and finding them after they have moved. */
#include "io/fs/path.h"
#include "io/transforms/elastix/elastix.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These bound a whole tree, in which a file counts as often as it is named. */
enum { MOST_FILES = 200, MOST_BYTES = 256 << 20 };

/* ---- Finding a file -------------------------------------------------------------------------- */

/* The files that are being read: one, the one that names it, and so on. */
typedef struct lineage {
    vw_file_stamp stamp;
    const struct lineage *parent;
} lineage;

static bool is_in_lineage(const lineage *line, const char *path)
{
    const vw_file_stamp stamp = vw_stamp_of_path(path);
    while (line && line->stamp != stamp)
        line = line->parent;
    return line != NULL;
}

/* The last `count` parts of a path, which may have been written on Windows. */
static const char *tail_of(const char *name, int count)
{
    const char *start = name + strlen(name);
    for (; start > name; start--)
        if (strchr("/\\", start[-1]) && *start && !strchr("/\\", *start) && --count == 0)
            break;
    return start;
}

/* In the order of the search. elastix knows the first two. The last is for a stage that has its own
 * folder, beside that of the stage before it. */
typedef enum place { AS_NAMED, FROM_FOLDER, IN_FOLDER, IN_SIBLING_FOLDER, PLACE_COUNT } place;

static char *path_at(place where, const char *from, const char *name)
{
    char sibling[PATH_MAX];
    snprintf(sibling, sizeof sibling, "../%s", tail_of(name, 2));
    const char *const relative[] = {name, name, tail_of(name, 1), sibling};
    return vw_path_as_found(where == AS_NAMED ? strdup(name)
                                              : vw_path_beside(from, relative[where]));
}

static vw_status warn_if_ambiguous(const vw_listener *listener, const char *name, vw_error *err)
{
    char *beside = vw_path_beside(listener->path, name);
    if (!beside)
        return vw_fail_memory(err);
    const vw_file_stamp other = vw_stamp_of_path(beside);
    if (other && other != vw_stamp_of_path(name))
        vw_warn(listener, "\"%s\" is taken from the working directory, as elastix does, and not %s",
                name, beside);
    free(beside);
    return VW_OK;
}

/* Only a regular file counts, since a pipe could block for ever. */
static vw_status find_file(const vw_read_options *options, const char *from, const char *key,
                           const char *name, const lineage *line, char **path, vw_error *err)
{
    const vw_listener listener = {options->warn, options->warn_context, from};
    bool leads_back = false;
    *path = NULL;
    for (place where = AS_NAMED; where < PLACE_COUNT && !(leads_back && where == IN_FOLDER);
         where++) {
        free(*path);
        if (!(*path = path_at(where, from, name)))
            return vw_fail_memory(err);
        if (!vw_stamp_of_path(*path))
            continue;
        if (is_in_lineage(line, *path)) {
            leads_back |= where < IN_FOLDER;
            continue;
        }
        if (where >= IN_FOLDER)
            vw_warn(&listener, "there is no \"%s\", so %s is taken for it", name, *path);
        return where == AS_NAMED ? warn_if_ambiguous(&listener, name, err) : VW_OK;
    }
    if (leads_back)
        return vw_fail(
            err, VW_EFORMAT,
            "%s names \"%.200s\", which leads back to this file, so the chain is a cycle", key,
            name);
    return vw_fail(err, VW_EIO,
                   "%s names \"%.200s\", but no other file is there or beside this one; put it "
                   "here, or correct the name",
                   key, name);
}

vw_status vw_elastix_find(const vw_elastix *elastix, const vw_elastix_file *file, const char *key,
                          char **path, vw_error *err)
{
    const char *name = "";
    *path = NULL;
    VW_TRY(vw_keys_require(&file->keys, key, err));
    VW_TRY(vw_keys_word(&file->keys, key, &name, err));
    return find_file(&elastix->options, file->path, key, name, NULL, path, err);
}

/* ---- One file -------------------------------------------------------------------------------- */

typedef struct loader {
    vw_elastix *elastix;
    int files;
    int64_t bytes_left;
} loader;

static vw_status fail_too_large(vw_error *err)
{
    return vw_fail(err, VW_EFORMAT,
                   "the chain's parameter files have more than %d MiB; make a field of it with "
                   "elastix's own transformix -def all",
                   MOST_BYTES >> 20);
}

static vw_status read_keys(loader *load, vw_stream *stream, vw_keys *keys, vw_error *err)
{
    if (stream->length >= load->bytes_left)
        return fail_too_large(err);
    vw_text text = {0};
    vw_text_append(&text, "", 0);
    vw_status status = vw_stream_append_to(stream, &load->bytes_left, &text, err);
    if (status == VW_OK)
        status = text.out_of_memory      ? vw_fail_memory(err)
                 : load->bytes_left == 0 ? fail_too_large(err)
                                         : vw_keys_parse(&text, keys, err);
    free(text.bytes);
    return status;
}

static vw_status read_class(vw_elastix_file *file, vw_error *err)
{
    const vw_keys *keys = &file->keys;
    if ((vw_keys_count(keys, "Registration") || vw_keys_count(keys, "Metric")) &&
        !vw_keys_count(keys, "Size") && !vw_keys_count(keys, "TransformParameters"))
        return vw_fail(err, VW_EFORMAT,
                       "these are the settings for a run of elastix, and not its result; name the "
                       "last TransformParameters file that it wrote");
    VW_TRY(vw_keys_require(keys, "Transform", err));
    return vw_keys_word(keys, "Transform", &file->class_name, err);
}

/* The first file says what the others need not repeat. */
static vw_status read_dimensions(vw_elastix *elastix, const vw_keys *keys, vw_error *err)
{
    const bool is_first = elastix->ndim == 0;
    if (is_first)
        VW_TRY(vw_keys_require(keys, "FixedImageDimension", err));
    int fixed = elastix->ndim;
    VW_TRY(vw_keys_integers(keys, "FixedImageDimension", 1, 2, 4, &fixed, err));
    int moving = fixed;
    VW_TRY(vw_keys_integers(keys, "MovingImageDimension", 1, 2, 4, &moving, err));
    if (moving != fixed)
        return vw_fail(err, VW_EFORMAT, "this maps %dD to %dD, which voxwarp does not apply", fixed,
                       moving);
    if (!is_first)
        return fixed == elastix->ndim
                   ? VW_OK
                   : vw_fail(err, VW_EFORMAT, "this is %dD, but the file that names it is %dD",
                             fixed, elastix->ndim);
    elastix->ndim = fixed;
    VW_TRY(vw_keys_flag(keys, "UseDirectionCosines", &elastix->uses_directions, err));
    return vw_keys_count(keys, "Size") ? vw_elastix_grid_read(keys, "", fixed, &elastix->grid, err)
                                       : VW_OK;
}

static vw_status alloc_parameters(vw_elastix_file *file, int64_t count, vw_error *err)
{
    file->parameter_count = count;
    file->parameters = calloc((size_t)count + 1, sizeof(double));
    return file->parameters ? VW_OK : vw_fail_memory(err);
}

static vw_status read_doubles(loader *load, vw_stream *stream, int count, vw_elastix_file *file,
                              vw_error *err)
{
    const int64_t bytes = count * (int64_t)sizeof(double);
    if (stream->length != bytes)
        return vw_fail(err, VW_EFORMAT, "it has %" PRId64 " bytes, which are not %d parameters",
                       stream->length, count);
    if (bytes >= load->bytes_left)
        return fail_too_large(err);
    load->bytes_left -= bytes;
    VW_TRY(alloc_parameters(file, count, err));
    VW_TRY(vw_stream_read(stream, file->parameters, bytes, err));
    for (int i = 0; i < count; i++)
        if (!isfinite(file->parameters[i]))
            return vw_fail(err, VW_EFORMAT, "parameter %d is not finite", i + 1);
    return VW_OK;
}

/* Any bytes pass for doubles, so this file has to lie where a header's detached data do. */
static vw_status read_binary(loader *load, const char *path, int count, vw_elastix_file *file,
                             vw_error *err)
{
    bool is_allowed = load->elastix->options.allow_outside_data;
    if (!is_allowed)
        VW_TRY(vw_path_is_in_tree(path, file->path, &is_allowed, err));
    if (!is_allowed)
        return vw_fail(err, VW_EFORMAT,
                       "it lies outside the parameter file's folder; move it there or, if you "
                       "trust that file, give `allow_outside_data`");
    vw_stream *stream = NULL;
    vw_status status = vw_stream_open(path, &stream, err);
    if (status == VW_OK)
        status = read_doubles(load, stream, count, file, err);
    vw_stream_close(stream);
    return status;
}

static vw_status read_parameters(loader *load, vw_elastix_file *file, vw_error *err)
{
    const vw_keys *keys = &file->keys;
    file->has_itk_parameters = vw_keys_count(keys, "ITKTransformParameters") > 0;
    const char *key = file->has_itk_parameters ? "ITKTransformParameters" : "TransformParameters";
    const int listed = (int)vw_keys_count(keys, key);
    int stated = listed;
    bool is_binary = false;
    if (!file->has_itk_parameters) {
        VW_TRY(vw_keys_integers(keys, "NumberOfParameters", 1, 0, INT_MAX, &stated, err));
        VW_TRY(vw_keys_flag(keys, "UseBinaryFormatForTransformationParameters", &is_binary, err));
    }
    if (is_binary && stated > 0) {
        char *path;
        vw_status status = vw_elastix_find(load->elastix, file, key, &path, err);
        if (status == VW_OK)
            status = vw_name_file("", path, read_binary(load, path, stated, file, err), err);
        free(path);
        return status;
    }
    /* A field has no parameters of its own, but elastix gives it a count or a zero. */
    if (stated != listed && strcmp(file->class_name, "DeformationFieldTransform") != 0)
        return vw_fail(err, VW_EFORMAT, "NumberOfParameters is %d, but %s has %d", stated, key,
                       listed);
    VW_TRY(alloc_parameters(file, listed, err));
    return vw_keys_numbers(keys, key, listed, file->parameters, err);
}

static vw_status read_own(loader *load, vw_stream *stream, vw_elastix_file *file, vw_error *err)
{
    VW_TRY(read_keys(load, stream, &file->keys, err));
    VW_TRY(read_class(file, err));
    VW_TRY(read_dimensions(load->elastix, &file->keys, err));
    return read_parameters(load, file, err);
}

/* ---- The tree -------------------------------------------------------------------------------- */

/* Close the stream even after a failure. Nothing of any other kind of file reaches a message. */
static vw_status open_parameter_file(const char *path, vw_stream **stream, vw_error *err)
{
    const char *head;
    int64_t count;
    VW_TRY(vw_stream_open_unpacked(path, stream, &head, &count, err));
    VW_TRY(vw_stream_to_text(stream, &head, &count, err));
    return vw_keys_recognise(head, count)
               ? VW_OK
               : vw_fail(err, VW_EFORMAT, "this is no parameter file of elastix");
}

static vw_status read_tree(loader *load, const char *path, vw_stream *stream, const lineage *parent,
                           vw_elastix_file **made, vw_error *err);

static vw_status read_named(loader *load, const vw_elastix_file *from, const char *key,
                            const char *name, const lineage *line, vw_elastix_file **made,
                            vw_error *err)
{
    char *path = NULL;
    vw_stream *stream = NULL;
    vw_status status =
        ++load->files < MOST_FILES
            ? find_file(&load->elastix->options, from->path, key, name, line, &path, err)
            : vw_fail(err, VW_EFORMAT, "the chain has more than %d parameter files", MOST_FILES);
    if (vw_elastix_blame(load->elastix, from->path, status, err) == VW_OK)
        status =
            vw_elastix_blame(load->elastix, path, open_parameter_file(path, &stream, err), err);
    if (status == VW_OK)
        status = read_tree(load, path, stream, line, made, err);
    vw_stream_close(stream);
    free(path);
    return status;
}

static vw_status read_initial(loader *load, vw_elastix_file *file, const lineage *line,
                              vw_error *err)
{
    const char *key = "InitialTransformParameterFileName", *name = "";
    if (!vw_keys_count(&file->keys, key))
        key = "InitialTransformParametersFileName"; /* as it was spelt up to elastix 5.1 */
    VW_TRY(vw_elastix_blame(load->elastix, file->path, vw_keys_word(&file->keys, key, &name, err),
                            err));
    if (!*name || strcmp(name, "NoInitialTransform") == 0)
        return VW_OK;
    return read_named(load, file, key, name, line, &file->initial, err);
}

static vw_status read_members(loader *load, vw_elastix_file *file, const lineage *line,
                              vw_error *err)
{
    static const char key[] = "SubTransforms";
    const int64_t count = vw_keys_count(&file->keys, key);
    VW_TRY(
        vw_elastix_blame(load->elastix, file->path, vw_keys_require(&file->keys, key, err), err));
    VW_TRY(vw_elastix_blame(load->elastix, file->path,
                            vw_elastix_check_count(file, (double)count, err), err));
    file->members = (vw_elastix_file **)calloc((size_t)count, sizeof(vw_elastix_file *));
    if (!file->members)
        return vw_elastix_blame(load->elastix, file->path, vw_fail_memory(err), err);
    for (const char *name = vw_keys_first(&file->keys, key); file->member_count < count;
         name = vw_next_word(name))
        VW_TRY(read_named(load, file, key, name, line, &file->members[file->member_count++], err));
    return VW_OK;
}

static vw_status read_tree(loader *load, const char *path, vw_stream *stream, const lineage *parent,
                           vw_elastix_file **made, vw_error *err)
{
    vw_elastix_file *file = *made = calloc(1, sizeof *file);
    if (!file || !(file->path = strdup(path)))
        return vw_name_file("", parent ? load->elastix->last->path : path, vw_fail_memory(err),
                            err);
    VW_TRY(vw_elastix_blame(load->elastix, path, read_own(load, stream, file, err), err));
    const lineage line = {vw_stamp_of_path(path), parent};
    VW_TRY(read_initial(load, file, &line, err));
    return strcmp(file->class_name, "WeightedCombinationTransform") == 0
               ? read_members(load, file, &line, err)
               : VW_OK;
}

static void free_tree(vw_elastix_file *file)
{
    if (!file)
        return;
    free_tree(file->initial);
    for (int i = 0; i < file->member_count; i++)
        free_tree(file->members[i]);
    free((void *)file->members);
    free(file->parameters);
    vw_keys_free(&file->keys);
    free(file->path);
    free(file);
}

vw_status vw_elastix_read_stream(const char *path, vw_stream *stream,
                                 const vw_read_options *options, vw_elastix **elastix,
                                 vw_error *err)
{
    if (!(*elastix = malloc(sizeof **elastix)))
        return vw_name_file("", path, vw_fail_memory(err), err);
    **elastix = (vw_elastix){*options, .uses_directions = true};
    (*elastix)->options.struct_size = sizeof *options;
    loader load = {*elastix, .bytes_left = MOST_BYTES + 1};
    return read_tree(&load, path, stream, NULL, &(*elastix)->last, err);
}

vw_status vw_elastix_read(const char *path, const vw_read_options *options, vw_elastix **elastix,
                          vw_error *err)
{
    if (!path || !elastix)
        return vw_fail(err, VW_EINVAL, "the path or the place for the result is NULL");
    *elastix = NULL;
    vw_read_options ours;
    VW_TRY(vw_options_read(&ours, sizeof ours, options, "vw_read_options", err));
    vw_stream *stream = NULL;
    vw_status status = vw_name_file("", path, open_parameter_file(path, &stream, err), err);
    if (status == VW_OK)
        status = vw_elastix_read_stream(path, stream, &ours, elastix, err);
    vw_stream_close(stream);
    if (status != VW_OK) {
        vw_elastix_free(*elastix);
        *elastix = NULL;
    }
    return status;
}

void vw_elastix_free(vw_elastix *elastix)
{
    if (elastix)
        free_tree(elastix->last);
    free(elastix);
}

vw_status vw_elastix_check_count(const vw_elastix_file *file, double count, vw_error *err)
{
    if ((double)file->parameter_count == count)
        return VW_OK;
    return vw_fail(err, VW_EFORMAT, "this %s needs %.15g parameters, but has %" PRId64,
                   file->class_name, count, file->parameter_count);
}

vw_status vw_elastix_blame(const vw_elastix *elastix, const char *path, vw_status status,
                           vw_error *err)
{
    if (status == VW_OK)
        return VW_OK;
    status = status == VW_EINVAL ? VW_EFORMAT : status; /* the wrong arguments came from a file */
    if (strcmp(path, elastix->last->path) != 0)
        vw_name_file("", path, status, err);
    return vw_name_file("", elastix->last->path, status, err);
}
