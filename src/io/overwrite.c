#include "io/overwrite.h"
#include "io/fs/direct_output.h"
#include "io/fs/file_pair.h"
#include "io/fs/path.h"
#include "io/reader.h"
#include "io/registry.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- What may be replaced -------------------------------------------------------------------- */

static bool holds_voxels_of(const vw_metadata *input, const char *path, const char *header_path)
{
    return input && input->data_stamp && input->data_stamp == vw_stamp_of_path(path) &&
           !(header_path && input->header_stamp == vw_stamp_of_path(header_path));
}

/* Whether `path` is the data file of an input, whose header is not replaced along with it. */
static bool holds_voxels_of_input(const vw_writing *writing, const char *path)
{
    return holds_voxels_of(writing->options->source, path, writing->header_path) ||
           holds_voxels_of(writing->options->like, path, writing->header_path);
}

vw_status vw_check_named_file(const vw_writing *writing, vw_error *err)
{
    if (vw_is_direct_output(writing->path))
        return VW_OK;
    if (holds_voxels_of_input(writing, writing->path))
        return vw_fail(err, VW_EIO,
                       "this file holds the voxels of an input, whose header would no longer fit "
                       "them; choose another name");
    if (writing->format == &vw_format_raw) /* raw voxels could look like any header */
        return VW_OK;
    vw_file_probe old;
    VW_TRY(vw_probe_file(writing->path, &old, err));
    const bool is_detached = old.data_path != NULL; /* then the unread bytes are in the data file */
    free(old.data_path);
    if (old.unread && !is_detached)
        return vw_fail(err, VW_EIO,
                       "this file holds %s, which would be lost; choose another name, or remove it "
                       "yourself",
                       old.unread);
    return VW_OK;
}

/* Whether the header at `header_path` describes `data_path`, and all of it. */
static vw_status describes(const char *header_path, const char *data_path, bool *does,
                           vw_error *err)
{
    vw_file_probe header;
    VW_TRY(vw_probe_file(header_path, &header, err));
    const vw_file_stamp data = vw_stamp_of_path(data_path);
    *does = header.data_path && !header.unread &&
            (data ? data == vw_stamp_of_path(header.data_path)
                  : strcmp(data_path, header.data_path) == 0);
    free(header.data_path);
    return VW_OK;
}

static const char *partner_of(const vw_writing *writing)
{
    return writing->path_is_data ? writing->header_path : writing->data_path;
}

/* Whether writing there loses nothing: no file has the path, or it is a pipe or a device. */
static bool is_vacant(const char *path)
{
    return access(path, F_OK) != 0 || vw_is_direct_output(path);
}

static vw_status partner_is_free(const vw_writing *writing, bool *is_free, vw_error *err)
{
    *is_free = is_vacant(partner_of(writing));
    return *is_free ? VW_OK : describes(writing->header_path, writing->data_path, is_free, err);
}

/* Both a.nhdr and a.mhd may describe a.raw. Release `*other`, which is NULL if there is no such
 * second header, with free. */
static vw_status find_second_header(const vw_writing *writing, char **other, vw_error *err)
{
    const char *suffix = writing->suffix;
    char *path = vw_path_with_suffix(writing->header_path, suffix,
                                     strcmp(suffix, ".mhd") == 0 ? ".nhdr" : ".mhd");
    bool shares = false;
    const vw_status status =
        path ? describes(path, writing->data_path, &shares, err) : vw_fail_memory(err);
    *other = shares ? path : NULL;
    if (!shares)
        free(path);
    return status;
}

/* If the data file's name is not free, `owner` gets the start of a message that says why. */
static vw_status check_data_name(const vw_writing *writing, bool *is_free, vw_error *owner,
                                 vw_error *err)
{
    char *other = NULL;
    VW_TRY(partner_is_free(writing, is_free, err));
    if (!is_vacant(writing->data_path))
        VW_TRY(find_second_header(writing, &other, err));
    *is_free &= !other && !holds_voxels_of_input(writing, writing->data_path);
    if (other)
        vw_error_set(owner, VW_OK, "%s holds the voxels of %s, so these", writing->data_path,
                     other);
    else
        vw_error_set(owner, VW_OK, "%s is not this header's own, so the voxels",
                     writing->data_path);
    free(other);
    return VW_OK;
}

/* If a.raw is taken, tries a.mhd.raw, a.mhd.2.raw, and so on. */
static vw_status find_data_name(vw_writing *writing, vw_error *err)
{
    bool is_free;
    vw_error owner;
    VW_TRY(check_data_name(writing, &is_free, &owner, err));
    if (is_free)
        return VW_OK;
    for (int number = 1; !is_free; number++) {
        vw_text path = {0};
        vw_text_print(&path, "%s", writing->header_path);
        if (number > 1)
            vw_text_print(&path, ".%d", number);
        vw_text_print(&path, "%s", writing->data_suffix);
        free(writing->data_path);
        writing->data_path = path.bytes;
        if (path.out_of_memory)
            return vw_fail_memory(err);
        VW_TRY(check_data_name(writing, &is_free, NULL, err));
    }
    if (is_vacant(writing->data_path))
        vw_warn(&writing->listener, "%s go to %s", owner.message, writing->data_path);
    return VW_OK;
}

static vw_status require_free_partner(const vw_writing *writing, vw_error *err)
{
    bool is_free;
    VW_TRY(partner_is_free(writing, &is_free, err));
    if (is_free)
        return VW_OK;
    return vw_fail(err, VW_EIO,
                   "the other file of the pair would replace %.200s, which is not part of it; "
                   "choose another name, or remove that file yourself",
                   partner_of(writing));
}

static vw_status choose_partner(vw_writing *writing, vw_error *err)
{
    VW_TRY(writing->data_field ? find_data_name(writing, err) : require_free_partner(writing, err));
    if (holds_voxels_of_input(writing, writing->data_path))
        return vw_fail(err, VW_EIO,
                       "%.200s holds the voxels of an input with another header; choose another "
                       "name",
                       writing->data_path);
    writing->partner_stamp = vw_stamp_of_path(partner_of(writing));
    vw_file_probe old;
    VW_TRY(vw_probe_file(writing->header_path, &old, err));
    writing->old_data_path = old.data_path;
    return VW_OK;
}

static vw_status choose_partner_locked(vw_writing *writing, vw_error *err)
{
    if (vw_is_direct_output(writing->header_path) || is_vacant(partner_of(writing)))
        return choose_partner(writing, err);
    /* Another run may have put its data in place, and not yet the header that names them. */
    const vw_progress_monitor monitor = {writing->options->progress,
                                         writing->options->progress_context, 0};
    vw_pair_lock lock;
    if (!vw_pair_lock_take(&lock, writing->header_path, &monitor))
        return vw_fail_output("create the file", err);
    const vw_status status = choose_partner(writing, err);
    vw_pair_lock_release(&lock);
    return status;
}

vw_status vw_check_partner(const vw_writing *writing, vw_error *err)
{
    if (writing->partner_stamp == vw_stamp_of_path(partner_of(writing)))
        return VW_OK;
    return require_free_partner(writing, err);
}

/* ---- Naming a pair --------------------------------------------------------------------------- */

static vw_status name_files(vw_writing *writing, const char *path, vw_error *err)
{
    const char *suffixes[] = {writing->header_suffix, writing->data_suffix};
    char **paths[] = {&writing->header_path, &writing->data_path};
    for (int i = 0; i < 2; i++) {
        free(*paths[i]);
        *paths[i] = strcmp(writing->suffix, suffixes[i]) == 0
                        ? strdup(path)
                        : vw_path_with_suffix(path, writing->suffix, suffixes[i]);
    }
    return writing->header_path && writing->data_path ? VW_OK : vw_fail_memory(err);
}

/* A symbolic link stands for the whole pair, unless the partner lies beside the link. */
static vw_status follow_lone_link(vw_writing *writing, vw_error *err)
{
    if (access(partner_of(writing), F_OK) == 0 || readlink(partner_of(writing), &(char){0}, 1) > 0)
        return VW_OK;
    char *target = vw_follow_links(writing->path);
    vw_status status = target ? VW_OK : vw_fail_memory(err);
    if (target && vw_path_ends_with(target, writing->suffix))
        status = name_files(writing, target, err);
    free(target);
    return status;
}

vw_status vw_name_pair(vw_writing *writing, vw_error *err)
{
    if (!vw_path_ends_with(writing->path, writing->suffix))
        return vw_fail(err, VW_EINVAL,
                       "a %s is one of two files, and needs a name that ends so; choose a format "
                       "of one file, such as nrrd or nii",
                       writing->suffix);
    writing->path_is_data = strcmp(writing->suffix, writing->data_suffix) == 0;
    VW_TRY(name_files(writing, writing->path, err));
    VW_TRY(follow_lone_link(writing, err));
    VW_TRY(choose_partner_locked(writing, err));
    if (!writing->data_field)
        return VW_OK;

    const char *name = vw_path_name(writing->data_path);
    if (strpbrk(name, "\r\n"))
        return vw_fail(err, VW_EINVAL, "a header cannot name a file with a line break; rename it");
    const bool misleads = vw_is_space(name[0]) || vw_starts_with(name, "list");
    vw_text_print(&writing->header, "%s%s%s\n", writing->data_field, misleads ? "./" : "", name);
    return VW_OK;
}
