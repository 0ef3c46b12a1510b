#include "io/transforms/read.h"

#include "io/transforms/field_image.h"
#include "io/transforms/foreign.h"
#include "io/transforms/itk/itk.h"

#include <stdlib.h>

/* Images and HDF5 files are opened a second time, by their own readers. */
static vw_status check_not_pipe(const vw_stream *stream, vw_error *err)
{
    while (stream->parent)
        stream = stream->parent;
    if (stream->length < 0)
        return vw_fail(err, VW_EIO, "this kind of transform cannot come from a pipe; use a file");
    return VW_OK;
}

static vw_status read_container(const char *path, vw_stream **opened, vw_entries *entries,
                                vw_error *err)
{
    const char *head;
    int64_t count;
    VW_TRY(vw_open_head(path, opened, &head, &count, err));
    vw_stream *stream = *opened;
    if (vw_is_itk_text(head, count)) {
        VW_TRY(vw_itk_text_read(stream, entries, err));
    } else if (vw_is_matlab(head, count)) {
        VW_TRY(vw_matlab_read(stream, entries, err));
    } else if (vw_is_hdf5(head, count)) {
        VW_TRY(check_not_pipe(stream, err));
        if (stream->parent)
            return vw_fail(err, VW_EFORMAT, "this is a compressed HDF5 file; unpack it first");
        VW_TRY(vw_hdf5_read(path, stream, entries, err));
    } else if (vw_format_of_content(head, count)) {
        VW_TRY(check_not_pipe(stream, err));
        return vw_check_field_signature(head, count, err);
    } else {
        return vw_refuse_transform_file(head, count, err);
    }
    if (entries->count == 0)
        return vw_fail(err, VW_EFORMAT, "the file holds no transform; it may be truncated");
    return VW_OK;
}

static vw_status check_same_ndim(const vw_entries *entries, vw_error *err)
{
    for (int64_t i = 1; i < entries->count; i++) {
        const vw_entry *entry = &entries->items[i];
        if (entry->ndim != entries->items[0].ndim)
            return vw_fail(err, VW_EFORMAT, "%s: the %s is %dD, but the first transform is %dD",
                           entry->place, entry->class_name, entry->ndim, entries->items[0].ndim);
    }
    return VW_OK;
}

vw_status vw_entries_read(const char *path, vw_entries *entries, vw_error *err)
{
    char *header_path;
    VW_TRY(vw_blame("", path, vw_nifti_header_of_data(path, &header_path, err), err));
    vw_stream *stream = NULL;
    vw_status status = read_container(header_path ? header_path : path, &stream, entries, err);
    vw_stream_close(stream);
    free(header_path);
    if (status == VW_OK)
        status = check_same_ndim(entries, err);
    return vw_blame("", path, status, err);
}

vw_status vw_transform_read(const char *path, const vw_read_options *options,
                            vw_transform **transform, vw_error *err)
{
    if (!path || !transform)
        return vw_fail(err, VW_EINVAL, "the path or the place for the transform is NULL");
    *transform = NULL;
    vw_read_options ours;
    VW_TRY(vw_options_read(&ours, sizeof ours, options, "vw_read_options", err));
    ours.struct_size = sizeof ours; /* they are passed on */
    const vw_listener listener = {ours.warn, ours.warn_context, path};
    vw_entries entries = {0};
    vw_status status = ours.raw ? VW_OK : vw_entries_read(path, &entries, err);
    if (status == VW_OK && entries.count == 0)
        status = vw_transform_of_image(path, &ours, transform, err);
    else if (status == VW_OK)
        status =
            vw_blame("", path, vw_transform_of_entries(&entries, &listener, transform, err), err);
    vw_entries_free(&entries);
    if (status != VW_OK) {
        vw_transform_free(*transform);
        *transform = NULL;
    }
    return status;
}
