/* Naming the two files of an output whose data are detached. */
#include "io/format.h"
#include "io/outlet.h"
#include "io/path.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static vw_status name_files(vw_writing *writing, const char *path, const char *header_ending,
                            const char *data_ending, vw_error *err)
{
    const char *ending = writing->ending;
    const bool is_header = strcmp(ending, header_ending) == 0;
    const bool is_data = strcmp(ending, data_ending) == 0;
    free(writing->header_path);
    free(writing->data_path);
    writing->header_path =
        is_header ? strdup(path) : vw_path_with_ending(path, ending, header_ending);
    writing->data_path = is_data ? strdup(path) : vw_path_with_ending(path, ending, data_ending);
    return writing->header_path && writing->data_path ? VW_OK : vw_fail_memory(err);
}

/* Whether a header names the file, in its first bytes. */
static vw_status header_names(const char *header, const char *name, bool *names, vw_error *err)
{
    vw_stream *stream = NULL;
    const char *text;
    int64_t count = 0;
    vw_status status = vw_is_outlet(header) ? VW_EIO : vw_stream_open(header, &stream, NULL);
    if (status == VW_OK)
        status = vw_stream_peek(stream, VW_STREAM_WINDOW, &text, &count, NULL);
    *names = status == VW_OK && memmem(text, (size_t)count, name, strlen(name));
    vw_stream_close(stream);
    return status == VW_ENOMEM ? vw_fail_memory(err) : VW_OK;
}

/* Both a.nhdr and a.mhd would keep their data in a.raw. The one that came first keeps that name. */
static vw_status spare_other_pair(vw_writing *writing, vw_error *err)
{
    const char *ending = writing->ending;
    if (!vw_path_ends_with(writing->data_path, ".raw") || access(writing->data_path, F_OK) != 0)
        return VW_OK;
    char *other = vw_path_with_ending(writing->header_path, ending,
                                      strcmp(ending, ".mhd") == 0 ? ".nhdr" : ".mhd");
    bool is_taken = false;
    vw_status status = other ? header_names(other, vw_path_name(writing->data_path), &is_taken, err)
                             : vw_fail_memory(err);
    if (is_taken) {
        vw_warn(&writing->listener, "%s holds the voxels of %s, so these go to %s.raw",
                writing->data_path, other, writing->header_path);
        free(writing->data_path);
        writing->data_path = vw_path_with_ending(writing->header_path, "", ".raw");
        status = writing->data_path ? VW_OK : vw_fail_memory(err);
    }
    free(other);
    return status;
}

/* A link stands for the whole pair, unless its partner lies beside it. */
static vw_status follow_lone_link(vw_writing *writing, const char *header_ending,
                                  const char *data_ending, vw_error *err)
{
    const bool is_header = strcmp(writing->header_path, writing->path) == 0;
    char unused;
    const char *partner = is_header ? writing->data_path : writing->header_path;
    if (access(partner, F_OK) == 0 || readlink(partner, &unused, 1) > 0)
        return VW_OK;
    char *target = vw_follow_links(writing->path);
    vw_status status = target ? VW_OK : vw_fail_memory(err);
    if (target && vw_path_ends_with(target, writing->ending))
        status = name_files(writing, target, header_ending, data_ending, err);
    free(target);
    return status;
}

vw_status vw_writing_detach(vw_writing *writing, const char *header_ending, const char *data_ending,
                            vw_error *err)
{
    if (!vw_path_ends_with(writing->path, writing->ending))
        return vw_fail(err, VW_EINVAL,
                       "a %s is one of two files, and needs a name that ends so; choose a format "
                       "of one file, such as nrrd or nii",
                       writing->ending);
    VW_TRY(name_files(writing, writing->path, header_ending, data_ending, err));
    VW_TRY(follow_lone_link(writing, header_ending, data_ending, err));
    return spare_other_pair(writing, err);
}
