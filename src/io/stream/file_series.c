#include "io/stream/file_series.h"

#include "io/format.h"

#include <stdlib.h>

typedef struct member {
    char *path;
    vw_file_stamp stamp; /* taken when the file was first opened */
} member;

typedef struct file_series {
    vw_stream stream;
    vw_data_layout form;
    int64_t file_bytes, count;
    vw_stream *file; /* the one that is open, or NULL */
    int64_t file_index, file_start;
    member members[];
} file_series;

static void close_file(vw_stream *stream)
{
    file_series *self = (file_series *)stream;
    vw_stream_close(self->file);
    self->file = NULL;
}

static vw_status check_open_file(const vw_stream *stream, vw_error *err)
{
    const file_series *self = (const file_series *)stream;
    if (!self->file)
        return VW_OK;
    return vw_name_file("data file ", self->members[self->file_index].path,
                        vw_stream_check_unchanged(self->file, err), err);
}

static vw_status open_file(file_series *self, int64_t index, vw_error *err)
{
    if (self->file && self->file_index == index)
        return VW_OK;
    VW_TRY(check_open_file(&self->stream, err));
    close_file(&self->stream);
    member *wanted = &self->members[index];
    vw_stream *file = NULL;
    vw_status status = vw_open_values(wanted->path, &self->form, self->file_bytes, &file, err);
    if (status == VW_OK && wanted->stamp && wanted->stamp != vw_stream_stamp(file))
        status = vw_fail_changed(err);
    if (status != VW_OK) {
        vw_stream_close(file);
        return vw_name_file("data file ", wanted->path, status, err);
    }
    wanted->stamp = vw_stream_stamp(file);
    self->file = file;
    self->file_index = index;
    self->file_start = file->position;
    return VW_OK;
}

static vw_status read_file(file_series *self, int64_t offset, char *bytes, int64_t count,
                           vw_error *err)
{
    self->file->position = self->file_start + offset;
    VW_TRY(vw_stream_read(self->file, bytes, count, err));
    return offset + count == self->file_bytes ? vw_stream_verify(self->file, err) : VW_OK;
}

static vw_status make_bytes(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                            vw_error *err)
{
    file_series *self = (file_series *)stream;
    const int64_t index = stream->made / self->file_bytes, offset = stream->made % self->file_bytes;
    *done = index < self->count ? vw_min(count, self->file_bytes - offset) : 0;
    if (*done == 0)
        return VW_OK;
    VW_TRY(open_file(self, index, err));
    return vw_name_file("data file ", self->members[index].path,
                        read_file(self, offset, bytes, *done, err), err);
}

static void release(vw_stream *stream)
{
    file_series *self = (file_series *)stream;
    close_file(stream);
    for (int64_t i = 0; i < self->count; i++)
        free(self->members[i].path);
}

vw_status vw_series_start(const vw_data_layout *form, int64_t count, int64_t bytes,
                          vw_stream **series, vw_error *err)
{
    static const vw_stream_kind kind = {make_bytes, close_file, release, .expansion = 1,
                                        check_open_file};
    file_series *self = calloc(1, sizeof *self + (size_t)count * sizeof *self->members);
    if (!self)
        return vw_fail_memory(err);
    self->stream.kind = &kind;
    self->stream.length = self->stream.most_bytes = count * bytes;
    self->form = *form;
    self->file_bytes = bytes;
    *series = &self->stream;
    return VW_OK;
}

vw_status vw_series_add(vw_stream *series, char *path, vw_error *err)
{
    file_series *self = (file_series *)series;
    self->members[self->count++].path = path;
    VW_TRY(open_file(self, self->count - 1, err));
    if (self->file->length < 0)
        series->length = -1;
    return VW_OK;
}
